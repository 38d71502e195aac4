#include "ir/ops/matmul.hpp"

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// An operand of MatMul as a batch of matrices: `free` is the axis that reaches the output, `summed` the other.
struct Matrices {
  Dims batch;
  std::optional<Dim> free;
  Dim summed;
  bool transposed = false;
};

Matrices matrices_of(const Call& call, int index) {
  const Dims& dims = call.input(index).dims();
  require(!dims.empty(), "input {} is a scalar, but must be a vector or a matrix", index);
  if (dims.size() == 1) return {.batch = {}, .free = std::nullopt, .summed = dims[0]};
  const bool transposed = call.attributes().flag(index == 0 ? "transpose_a" : "transpose_b");
  const bool sums_last = (index == 0) != transposed;
  return {Dims(dims.begin(), dims.end() - 2), dims.end()[sums_last ? -2 : -1], dims.end()[sums_last ? -1 : -2],
          transposed};
}

Facts infer_matmul(const Call& call) {
  const Matrices a = matrices_of(call, 0);
  const Matrices b = matrices_of(call, 1);
  require(merge(a.summed, b.summed).has_value(),
          "{}{} cannot be multiplied by {}{}: the summed axes have sizes {} and {}", call.input(0),
          a.transposed ? " transposed" : "", call.input(1), b.transposed ? " transposed" : "", a.summed, b.summed);
  Dims output = broadcast(a.batch, b.batch);
  if (a.free) output.push_back(*a.free);
  if (b.free) output.push_back(*b.free);
  return {{shared_type(call, {0, 1}), std::move(output)}};
}

double multiply_add(double a, double b, double c) { return a * b + c; }
int64_t multiply_add(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b) + static_cast<uint64_t>(c));
}

/// c[m][n] += sum over k of a[m][k] * b[k][n], for one matrix of each. The inner loop runs along the rows of b.
template <typename Wide>
void multiply(const MatMul& p, const Wide* a, const Wide* b, Wide* c) {
  const int64_t a_step = p.transpose_a ? p.m : 1;
  for (int64_t m = 0; m < p.m; ++m, a += p.transpose_a ? 1 : p.k, c += p.n) {
    if (p.transpose_b) {
      for (int64_t n = 0; n < p.n; ++n) {
        Wide sum = c[n];
        for (int64_t k = 0; k < p.k; ++k) sum = multiply_add(a[k * a_step], b[n * p.k + k], sum);
        c[n] = sum;
      }
    } else {
      for (int64_t k = 0; k < p.k; ++k) {
        for (int64_t n = 0; n < p.n; ++n) c[n] = multiply_add(a[k * a_step], b[k * p.n + n], c[n]);
      }
    }
  }
}

template <typename Wide>
void multiply_batch(const MatMul& p, const std::vector<Wide>& a, const std::vector<Wide>& b, const Tensor& output) {
  std::vector<Wide> c(output.get_size());
  const Ints a_positions = broadcast_positions(p.batch, p.a_batch);
  const Ints b_positions = broadcast_positions(p.batch, p.b_batch);
  for (int64_t i = 0; i < std::ssize(a_positions) && p.k > 0; ++i) {
    multiply(p, &a[a_positions[i] * p.m * p.k], &b[b_positions[i] * p.k * p.n], &c[i * p.m * p.n]);
  }
  assign(output, c);
}

void evaluate_matmul(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  if (outputs[0].get_size() == 0) return;
  if (outputs[0].get_element_type().is_real()) {
    multiply_batch(matmul_of(call), to_reals(inputs[0]), to_reals(inputs[1]), outputs[0]);
  } else {
    multiply_batch(matmul_of(call), to_ints(inputs[0]), to_ints(inputs[1]), outputs[0]);
  }
}

const Rows rows{
    {.name = "MatMul",
     .inputs = {2},
     .attributes = {{"transpose_a", false}, {"transpose_b", false}},
     .infer = infer_matmul,
     .evaluate = evaluate_matmul},
};

}  // namespace

Ints broadcast_positions(std::span<const int64_t> batch, std::span<const int64_t> operand_batch) {
  const Ints strides = dense_strides(operand_batch);
  const size_t missing = batch.size() - operand_batch.size();
  Ints positions(product(batch));
  Ints index(batch.size());
  for (int64_t& position : positions) {
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      if (operand_batch[axis] != 1) position += index[missing + axis] * strides[axis];
    }
    advance(index, batch);
  }
  return positions;
}

MatMul matmul_of(const Call& call) {
  const Matrices a = matrices_of(call, 0);
  const Matrices b = matrices_of(call, 1);
  return {.batch = to_ints(broadcast(a.batch, b.batch)),
          .a_batch = to_ints(a.batch),
          .b_batch = to_ints(b.batch),
          .m = a.free.value_or(1).value(),
          .n = b.free.value_or(1).value(),
          .k = a.summed.value(),
          .transpose_a = a.transposed,
          .transpose_b = b.transposed};
}

}  // namespace tannin::ir
