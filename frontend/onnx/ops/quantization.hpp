#pragma once

#include "frontend/onnx/step.hpp"

namespace tannin::frontend::onnx {

/// (a - a_zero) (b - b_zero), in `type`. A zero point is null, one number, or one for each row of a or column of b.
Term centred_product(const Term& a, const Term& a_zero, const Term& b, const Term& b_zero,
                     element::Type type = element::f32);

}  // namespace tannin::frontend::onnx
