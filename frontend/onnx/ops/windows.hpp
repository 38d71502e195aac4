#pragma once

#include "frontend/onnx/step.hpp"

namespace tannin::frontend::onnx {

/// A Conv with the step's attributes. `bias` may be null.
Term convolution(const Step& step, const Term& x, const Term& weights, const Term& bias);

}  // namespace tannin::frontend::onnx
