#pragma once

// What every reader does alike as it puts a graph together: limits, constants, names and unsupported ops.

#include <map>
#include <span>
#include <string>

#include "ir/graph.hpp"

namespace tannin::frontend {

constexpr int64_t max_elements = int64_t{1} << 48;
/// How deep bodies, functions and sections of notes may lie inside each other. Readers recurse on nothing else.
constexpr int max_nesting = 32;

/// Constants up to this size are copied into memory; larger ones stay in their file. It holds any tensor whose contents
/// inference needs, and below it a system call costs more than the bytes do.
constexpr size_t small_constant_bytes = 4096;

void check_nesting(int depth);
/// Throws if a shape is past the limits. Below them no size, stride or byte count overflows.
void check_limits(std::span<const ir::Dim> dims);
/// The bytes that a constant takes. Throws if a size is negative or past the limits.
size_t checked_bytes(element::Type type, const ir::Ints& sizes);
ir::Constant copy_constant(element::Type type, const ir::Ints& sizes, const void* bytes);

/// Marks the nodes from position `first` on as made for one layer of the file, and checks their shapes' limits.
/// The node that gives `main` takes the layer's name.
void credit_layer(const ir::Graph& graph, size_t first, const std::string& layer, ir::Value main);
void add_name(ir::Value value, const std::string& name);
/// Makes `value` the next output. The Result's own tensor carries the port's names: `names`, which must be sorted, or
/// those of `value` if there are none.
ir::Node& add_output(ir::Graph& graph, ir::Value value, std::vector<std::string> names);

/// A parameter of a body, with the type and shape of `fact`.
ir::Value add_parameter_like(ir::Graph& body, const ir::Fact& fact);
std::shared_ptr<const ir::Graph> finished_body(ir::Graph body, const ir::Values& results);

/// Gathers the ops that cannot be read, so that one error lists them all.
class UnsupportedOps {
 public:
  void add(const std::string& op, std::string_view layer);
  void throw_if_any() const;

 private:
  struct Uses {
    std::string first_layer;
    size_t count = 0;
  };
  std::map<std::string, Uses> ops_;
};

}  // namespace tannin::frontend
