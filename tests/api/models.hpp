#pragma once

#include "runtime/api/model.hpp"
#include "tannin/tannin.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"
#include "tests/support/sketch.hpp"

namespace tannin::test {

/// Calls the inputs x0, x1, ... and the outputs y0, y1, ...
inline std::shared_ptr<Model> model_of(ir::Graph graph) {
  const auto model = runtime::make_model(std::move(graph));
  for (size_t i = 0; i < model->inputs().size(); ++i) model->input(i).set_names({"x" + std::to_string(i)});
  for (size_t i = 0; i < model->outputs().size(); ++i) model->output(i).set_names({"y" + std::to_string(i)});
  return model;
}

/// The same, with layers named as a file's are: MatMul1, MatMul2, Add1 and so on.
inline std::shared_ptr<Model> named_model(ir::Graph graph) {
  std::map<std::string_view, int> counts;
  for (const auto& node : graph.nodes()) {
    node->name = std::string(node->op->name) + std::to_string(++counts[node->op->name]);
    node->origins = {node->name};
  }
  return model_of(std::move(graph));
}

/// y0 = 2 x0
inline std::shared_ptr<Model> doubling(const PartialShape& shape) {
  Sketch sketch;
  return model_of(sketch.giving({sketch.input(shape) * 2}));
}

inline Tensor floats(const ir::Ints& sizes, const ir::Reals& values) {
  return ir::make_tensor(element::f32, sizes, values);
}

/// The first output.
inline Tensor infer(const std::shared_ptr<Model>& model, const TensorVector& inputs,
                    const std::string& device = "CPU") {
  InferRequest request = Core().compile_model(model, device).create_infer_request();
  for (size_t i = 0; i < inputs.size(); ++i) request.set_input_tensor(i, inputs[i]);
  request.infer();
  return request.get_output_tensor(0);
}

}  // namespace tannin::test
