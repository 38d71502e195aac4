// The inverse and the determinant of a batch of square matrices.

#include <algorithm>
#include <cmath>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// Gauss-Jordan elimination with partial pivoting: destroys `a`, fills `inverse` and returns the determinant.
double eliminate(double* a, double* inverse, int64_t n) {
  for (int64_t i = 0; i < n * n; ++i) inverse[i] = i % (n + 1) == 0 ? 1 : 0;
  double determinant = 1;
  for (int64_t k = 0; k < n; ++k) {
    int64_t best = k;
    for (int64_t row = k + 1; row < n; ++row) best = std::abs(a[row * n + k]) > std::abs(a[best * n + k]) ? row : best;
    const double pivot = a[best * n + k];
    if (determinant != 0) determinant *= best == k ? pivot : -pivot;
    for (double* m : {inverse, a}) {
      if (best != k) std::swap_ranges(m + k * n, m + (k + 1) * n, m + best * n);
      for (int64_t column = 0; column < n; ++column) m[k * n + column] /= pivot;
    }
    for (int64_t row = 0; row < n; ++row) {
      const double factor = a[row * n + k];
      for (int64_t column = 0; column < n && row != k; ++column) {
        a[row * n + column] -= factor * a[k * n + column];
        inverse[row * n + column] -= factor * inverse[k * n + column];
      }
    }
  }
  return determinant;
}

template <bool GivesInverse>
Facts infer_square(const Call& call) {
  Dims dims = call.input(0).dims();
  require(dims.size() >= 2, "the input is {}, but must hold matrices", call.input(0));
  agreed(dims.end()[-2], dims.back(), "the side of a square matrix");
  if (!GivesInverse) dims.resize(dims.size() - 2);
  return {{shared_real_type(call, {0}), dims}};
}

// With `adjoint`, the inverse of the transpose.
void evaluate_inverse(const Call& call, Inputs inputs, Outputs outputs) {
  const int64_t n = inputs[0].get_shape().back();
  Reals a = to_reals(inputs[0]), result(a.size());
  for (size_t at = 0; at < a.size(); at += n * n) {
    eliminate(&a[at], &result[at], n);
    for (int64_t i = 0; i < n * n && call.attributes().flag("adjoint"); ++i) {
      if (i / n < i % n) std::swap(result[at + i], result[at + i % n * n + i / n]);
    }
  }
  assign(outputs[0], result);
}

void evaluate_determinant(const Call& /*call*/, Inputs inputs, Outputs outputs) {
  const int64_t n = inputs[0].get_shape().back();
  Reals a = to_reals(inputs[0]), inverse(a.empty() ? 0 : n * n), result(outputs[0].get_size());
  for (size_t i = 0; i < result.size(); ++i) result[i] = eliminate(a.data() + i * n * n, inverse.data(), n);
  assign(outputs[0], result);
}

const Rows rows{
    {.name = "Inverse", .attributes = {{"adjoint", false}}, .infer = infer_square<true>, .evaluate = evaluate_inverse},
    {.name = "Determinant", .infer = infer_square<false>, .evaluate = evaluate_determinant, .is_internal = true},
};

}  // namespace
}  // namespace tannin::ir
