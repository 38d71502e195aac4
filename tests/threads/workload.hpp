#pragma once

#include <thread>

#include "tests/api/models.hpp"

namespace tannin::test {

/// A model whose layers are large enough for threads to share, and the references' answers at several batch sizes.
class Workload : public testing::TestWithParam<std::string> {
 protected:
  static constexpr size_t batches = 4;

  Workload() {
    Sketch sketch;
    const ir::Term skip = sketch.convolution(sketch.input({-1, 3, 24, 24}), 16).apply("Relu");
    const ir::Term joined = ir::concat({sketch.convolution(skip, 16) + skip, skip}, 1);
    model_ = model_of(sketch.giving({sketch.linear(joined.reduce("ReduceMax", {2, 3}), 10).apply("Softmax")}));
    for (size_t i = 0; i < batches; ++i) {
      inputs_.push_back(random_tensor(element::f32, {static_cast<int64_t>(i + 1), 3, 24, 24}, i));
      answers_.push_back(infer(model_, {inputs_.back()}, "REFERENCE"));
    }
  }

  CompiledModel compile(const AnyMap& properties = {}) { return core_.compile_model(model_, GetParam(), properties); }

  InferRequest request_of(const CompiledModel& compiled, size_t input) const {
    InferRequest request = compiled.create_infer_request();
    request.set_input_tensor(inputs_[input % batches]);
    return request;
  }

  testing::AssertionResult has_answer(InferRequest& request) const {
    return is_close(request.get_output_tensor(), answers_[request.get_input_tensor().get_shape()[0] - 1], 1e-4);
  }

  testing::AssertionResult answers(InferRequest request) const {
    request.infer();
    return has_answer(request);
  }

  Core core_;
  std::shared_ptr<Model> model_;
  /// All threads read these.
  TensorVector inputs_;
  TensorVector answers_;
};

/// Calls `work` with each number below `count`, all at once.
inline void on_threads(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::jthread> threads(count);
  for (size_t i = 0; i < count; ++i) threads[i] = std::jthread(work, i);
}

/// Whether it ended without being cancelled.
inline bool completes(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Cancelled&) {
    return false;
  }
}

}  // namespace tannin::test
