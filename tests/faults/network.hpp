#pragma once

#include "tests/api/models.hpp"

namespace tannin::test {

/// Takes [?,4,6,6]. Its weights are the same for every `factor` but for one element, which no sample would meet.
inline std::shared_ptr<Model> small_network(float factor = 1) {
  Sketch sketch;
  const ir::Term x = sketch.convolution(sketch.input({-1, 4, 6, 6}), 8).apply("Relu").viewed({0, 288});
  const Tensor weights = random_tensor(element::f32, {288, 10}, 1);
  weights.data<float>()[707] *= factor;
  return model_of(sketch.giving({x.matmul(x.graph->add_constant(weights)).apply("Softmax")}));
}

inline Tensor images(int64_t batch) { return random_tensor(element::f32, {batch, 4, 6, 6}, batch); }

}  // namespace tannin::test
