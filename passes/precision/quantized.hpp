#pragma once

// The one form of a quantized tensor: (RoundTo(x * gain + shift) - zero) * step + offset, all in f32.

#include "passes/precision/tables.hpp"

namespace tannin::passes {

/// centred * step + offset, where `centred` holds u8 codes less their zero point, and the steps are positive.
struct Dequantized {
  Value centred;
  Table step = 1;
  Table offset = 0;

  /// The same from the codes themselves, if they are at hand.
  Dequantized uncentred() const;
  Value add_to(Graph& graph) const;
};

std::optional<Dequantized> dequantized_of(Value value);

/// x * factor + term, without what is neutral.
Value affine(Graph& graph, Value x, const Table& factor, const Table& term);

}  // namespace tannin::passes
