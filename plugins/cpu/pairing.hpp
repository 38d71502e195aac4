#pragma once

#include <optional>
#include <vector>

#include "plugins/cpu/packing.hpp"

namespace tannin::cpu {

/// What paired products (simd.hpp) need to know of a matrix of weights. Their rounding error goes with the typical
/// weight, and not with the weights at hand, so those must all be of about one size.
struct Pairing {
  /// Whether pairs save enough on each row of a product to pay for balancing it.
  static bool pays(int64_t depth, int64_t columns);
  /// Nothing if the weights are too uneven, as in a sparse or banded matrix.
  static std::optional<Pairing> of(const Packing& packing, const std::byte* data);

  /// A block of a panel as f32, evened out: the weights themselves if that changes nothing, or else a copy in `room`.
  const float* block(const Packing& packing, const std::byte* data, int64_t panel, Range depths, float* room) const;

  /// Powers of two that even out weak inputs and outputs, which trained models often have. The weights are divided by
  /// them, and the rows and the results multiplied. Zero stands for weights that are all zero.
  std::vector<float> input_factors;
  std::vector<float> column_factors;
  bool has_factors = false;
  std::vector<float> column_terms;
  float typical_weight = 0;
};

}  // namespace tannin::cpu
