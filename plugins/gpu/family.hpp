#pragma once

// A family is the kernels for one kind of node: host code in families/, and OpenCL C in kernels/.

#include "plugins/gpu/output.hpp"
#include "plugins/gpu/parameters.hpp"
#include "plugins/gpu/workshop.hpp"

namespace tannin::gpu {

class Kernel : public runtime::Kernel {
 public:
  std::unique_ptr<runtime::Task> prepare(const runtime::Operands& operands) const final;
  bool takes_row_strides() const override { return true; }

 protected:
  explicit Kernel(const Workshop& workshop) : context_(workshop.context()) {}
  const Context& context() const { return context_; }

  /// Adds the launches for one set of shapes.
  virtual void plan(const runtime::Operands& operands, Task& task) const = 0;

 private:
  const Context& context_;
};

/// A kernel that ends with its node's epilogue.
class FusedKernel : public Kernel {
 public:
  /// The work-item that writes an element is the only one to read it from an operand of the epilogue.
  bool may_overwrite(int index) const override { return index >= own_inputs_; }

 protected:
  /// `stored` is what the kernel promises of its results, and `head` their type before the epilogue.
  FusedKernel(const ir::Node& node, const Workshop& workshop, Quads stored = Quads::any,
              element::Type head = element::f32)
      : Kernel(workshop), output_(node, head, stored), own_inputs_(std::ssize(node.inputs) - node.epilogue_inputs) {}

  const Output& output() const { return output_; }
  /// A source that has the epilogue, and input 0 as the tensor `x`.
  Source start_source(std::string name, const ir::Node& node, Quads read = Quads::any) const;
  /// A grid with a work-item for each quad of the output.
  static Grid quad_grid(const runtime::Operands& operands, double accesses_per_element);

 private:
  Output output_;
  int own_inputs_;
};

/// Which nodes a family is asked about, by their `channels_last`.
enum class Layout : uint8_t { plain, channels_last, either };

struct Family {
  bool (*supports)(const ir::Node& node);
  std::unique_ptr<Kernel> (*create)(const ir::Node& node, Workshop& workshop);
  Layout layout = Layout::plain;
  bool takes_epilogue = true;
};

template <typename ConcreteKernel>
std::unique_ptr<Kernel> make_kernel(const ir::Node& node, Workshop& workshop) {
  return std::make_unique<ConcreteKernel>(node, workshop);
}

/// Whether the first `count` inputs have known ranks, and elements that are computed as float.
bool has_float_inputs(const ir::Node& node, int count);

/// What PLACES stands for, if the items start `step` apart.
Arguments evenly_spaced(int64_t step);
/// The same in general: where each item of `batch` starts in an operand that broadcasts to it, and whose own items
/// start `step` apart.
Arguments places(Task& task, const ir::Ints& batch, const ir::Ints& operand_batch, int64_t step);

extern const Family attention_family, chain_family, convolution_family, copy_family, depthwise_family, gather_family,
    gather_blocks_family, grid_sample_family, matmul_family, normalize_family, pooling_family, reduce_family,
    resize_family, roi_align_family, scan_family, scatter_family, softmax_family, top_k_family;

/// Null if no family supports the node.
const Family* family_of(const ir::Node& node);

}  // namespace tannin::gpu
