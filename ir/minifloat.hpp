#pragma once

// Floats of 8 bits or fewer have so few values that a table defines each type.

#include <cstdint>

#include "tannin/element_type.hpp"

namespace tannin::ir {

float decode_minifloat(element::Type type, uint8_t code);

/// The nearest value, ties to the even code. Past the largest, f8e5m2 gives infinity, f8e4m3 NaN, and the rest
/// saturate.
uint8_t encode_minifloat(element::Type type, double value);

}  // namespace tannin::ir
