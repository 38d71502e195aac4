#pragma once

// Inference with concrete sizes, which also does a segment's shape arithmetic.

#include <vector>

#include "runtime/execution/segment.hpp"

namespace tannin::runtime {

/// What has not changed since the shapes before is the very same object, so that comparing pointers finds it.
struct Shapes {
  /// By slot. Null for the outputs of a step that sizes itself.
  std::vector<SharedFact> facts;
  /// By step. Null for all but movement kernels.
  std::vector<std::shared_ptr<const ir::Regions>> regions;

  /// Whether each of these slots has the fact that it has in `other`.
  bool agree(const Shapes& other, std::span<const int> slots) const;
};

/// `known` has, by value number, the facts of all that was there before the segment.
Shapes infer_shapes(const Segment& segment, std::span<const SharedFact> known, const Shapes* before);

/// Type, shape and contents.
bool same_fact(const SharedFact& a, const SharedFact& b);

/// For a concrete fact.
int64_t count_of(const ir::Fact& fact);
inline size_t bytes_of(const ir::Fact& fact) { return ir::byte_size(fact.type, count_of(fact)); }
inline int64_t row_length_of(const ir::Fact& fact) { return fact.shape->empty() ? 1 : fact.shape->back().min(); }

}  // namespace tannin::runtime
