#include "tests/support/trial.hpp"

#include <algorithm>

#include "system/text.hpp"

namespace tannin::test {

ir::Term Trial::input(const ir::Ints& sizes, element::Type type) {
  ir::Dims dims;
  for (const int64_t size : sizes) dims.push_back(size == any ? ir::Dim::any_size() : size);
  return {graph,
          graph.add_parameter("input" + std::to_string(graph.parameters.size()), type, ir::to_partial_shape(dims))};
}

ir::Term Trial::weights(const ir::Ints& sizes, element::Type stored) {
  const double reach = stored.is_real() ? 1 : 7;
  return {graph,
          graph.add_constant(ir::Constant(random_tensor(stored, sizes, ++seed_, -reach, reach)).widened(element::f32))};
}

std::vector<Tensor> Trial::random(const std::vector<ir::Ints>& sizes) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const element::Type type = graph.parameters[i]->outputs[0].fact.type;
    const double reach = type.is_real() ? 1 : 9;
    const Tensor values = random_tensor(type == element::f32 ? precision : type, sizes[i], ++seed_, -reach, reach);
    inputs.push_back(values.get_element_type() == type ? values : ir::Constant(values).widened(type).tensor());
  }
  return inputs;
}

testing::AssertionResult Trial::matches(const std::vector<ir::Ints>& sizes, double tolerance) {
  return matches_on(random(sizes), tolerance);
}

testing::AssertionResult Trial::matches_on(const std::vector<Tensor>& inputs, double tolerance) {
  if (!runner_) {
    settings.profiling = true;
    runner_.emplace(compile(graph, device_, settings, {precision}));
    reference_.emplace(is_held_to_emulation ? compile(graph, device_, {.accuracy = true}, {precision, true})
                                            : compile(graph, "REFERENCE"));
  }
  const std::vector<Tensor> outputs = runner_->run(inputs);
  steps_ = 0;
  std::string algorithms;
  for (const runtime::StepProfile& step : runner_->executor().profile()) {
    if (step.placement == runtime::Placement::host) {
      return testing::AssertionFailure() << step.node->to_string() << " ran on the host";
    }
    if (!step.executed) continue;
    ++steps_;
    algorithms_.insert(step.algorithm);
    algorithms += step.algorithm + "; ";
  }
  const auto shape_of = [](const Tensor& tensor) { return tensor.get_shape().to_string(); };
  return is_close(outputs, reference_->run(inputs), tolerance)
         << " (" << algorithms << join(inputs, " ", shape_of) << ")";
}

testing::AssertionResult Trial::used(std::string_view words) const {
  const auto has_words = [&](const std::string& name) { return name.contains(words); };
  return testing::AssertionResult(std::ranges::any_of(algorithms_, has_words)) << "it used " << join(algorithms_, "; ");
}

void Gpu::SetUp() {
  if (!std::ranges::contains(device_names(), "GPU")) GTEST_SKIP() << "This machine has no OpenCL device.";
}

}  // namespace tannin::test
