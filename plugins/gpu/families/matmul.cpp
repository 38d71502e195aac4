#include "ir/ops/matmul.hpp"

#include "plugins/gpu/gemm.hpp"

namespace tannin::gpu {
namespace {

/// An operand as a batch of matrices: `free` is the axis that reaches the output.
struct Matrices {
  Matrices(const ir::Node& node, int index) {
    const ir::Dims& dims = node.inputs[index].fact().dims();
    is_vector = dims.size() == 1;
    is_transposed = !is_vector && node.attributes.flag(index == 0 ? "transpose_a" : "transpose_b");
    const bool sums_last = is_vector || (index == 0) != is_transposed;
    summed = dims.end()[sums_last ? -1 : -2];
    if (is_vector) return;
    free = dims.end()[sums_last ? -2 : -1];
    count = ir::product(std::span(dims).first(dims.size() - 2));
  }

  ir::Dim count = 1;
  ir::Dim free = 1;
  ir::Dim summed;
  bool is_vector;
  bool is_transposed;
};

class MatMulKernel final : public FusedKernel {
 public:
  MatMulKernel(const ir::Node& node, Workshop& workshop)
      : FusedKernel(node, workshop, quads_in(Matrices(node, 1).free)), a_(node, 0), b_(node, 1) {
    MatrixForm form{.type = node.inputs[1].fact().type, .is_transposed = b_.is_transposed};
    if (node.inputs[1].fact().constant) {
      const Packing packing{b_.count.value(), b_.summed.value(), b_.free.value(), b_.is_transposed};
      form = weights_.emplace(node, packing, workshop, b_.count.is(1)).form();
    }
    form.is_vector = b_.is_vector;
    const GemmBounds bounds{joins_rows() ? 1 : maximum(a_.count, b_.count), joins_rows() ? a_.count * a_.free : a_.free,
                            b_.free, b_.summed};
    const Source source = start_source("matmul", node, a_.is_transposed ? Quads::any : quads_in(a_.summed));
    product_.emplace(with_matrices(source, a_.summed, form, a_.is_transposed), bounds, factor_type(node), workshop);
  }

  bool keeps_input(int index) const override { return index == 1 && weights_; }

 private:
  /// With one B for the whole batch, the matrices of A are one tall matrix.
  bool joins_rows() const { return b_.count.is(1) && !a_.is_transposed; }

  void plan(const runtime::Operands& operands, Task& task) const override {
    const ir::MatMul p = ir::matmul_of(operands.call);
    const int64_t count = ir::product(p.batch);
    const GemmSizes sizes{joins_rows() ? 1 : count, joins_rows() ? count * p.m : p.m, p.n, p.k};

    const runtime::View& a = *operands.inputs[0];
    Arguments arguments{sizes.m, p.k, a, a.row_stride,
                        places(task, p.batch, p.a_batch, (p.transpose_a ? p.k : p.m) * a.row_stride)};
    if (weights_) {
      const int64_t stride = weights_->stride();
      arguments.add(
          Arguments{weights_->locate(operands, task), stride, places(task, p.batch, p.b_batch, p.k * stride)});
    } else {
      const runtime::View& b = *operands.inputs[1];
      const int64_t stride = b_.is_vector ? 1 : b.row_stride;
      arguments.add(Arguments{b, stride, places(task, p.batch, p.b_batch, (p.transpose_b ? p.n : p.k) * stride)});
    }
    task.describe(product_->launch(task, sizes, {arguments, output().arguments(operands)}));
  }

  Matrices a_;
  Matrices b_;
  std::optional<Weights> weights_;
  std::optional<Product> product_;
};

bool supports(const ir::Node& node) { return node.is("MatMul") && has_float_inputs(node, 2); }

}  // namespace

const Family matmul_family{supports, make_kernel<MatMulKernel>};

}  // namespace tannin::gpu
