#pragma once

#include <unordered_map>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::passes {

/// Finds common subexpressions. Constants count as equal if their contents are.
class Duplicates {
 public:
  /// An earlier node that computes the same. If there is none, returns null and remembers this one.
  /// A remembered node may lose its inputs, and is then never returned, but it must stay in memory.
  ir::Node* find_or_add(ir::Node& node);

 private:
  ir::Node* find_or_add_by_hash(ir::Node& node);

  /// By node id.
  std::vector<bool> is_remembered_;
  /// Those that are not found among the first few users of their input.
  std::unordered_multimap<size_t, ir::Node*> by_hash_;
};

}  // namespace tannin::passes
