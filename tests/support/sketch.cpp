#include "tests/support/sketch.hpp"

#include <cmath>

#include "ir/evaluation.hpp"

namespace tannin::test {

using ir::Ints;
using ir::Term;

Term Sketch::input(const PartialShape& shape, element::Type type) {
  return {graph_, graph_.add_parameter("x" + std::to_string(graph_.parameters.size()), type, shape)};
}

Term Sketch::weights(const Ints& sizes, double low, double high) {
  return {graph_, graph_.add_constant(random_tensor(element::f32, sizes, ++seed_, low, high))};
}

Term Sketch::convolution(const Term& x, int64_t channels, int64_t kernel, int64_t stride) {
  const size_t axes = x.rank() - 2;
  Ints sizes{channels, x.dims()[1].value()};
  sizes.resize(x.rank(), kernel);
  const double bound = std::sqrt(3.0 * channels / ir::product(sizes));
  Ints per_channel(axes + 1, 1);
  per_channel[0] = channels;
  const Ints pads(axes, kernel / 2);
  const Term sum = x.apply("Convolution", {weights(sizes, -bound, bound)},
                           {{"strides", Ints(axes, stride)}, {"pads_begin", pads}, {"pads_end", pads}});
  return sum + weights(per_channel);
}

Term Sketch::linear(const Term& x, int64_t width) {
  const int64_t depth = x.dims().back().value();
  const double bound = std::sqrt(3.0 / depth);
  const Term sum = x.matmul(weights({width, depth}, -bound, bound), true);
  return sum + weights({width});
}

Term Sketch::read(const std::string& variable, const Term& initial, const PartialShape& shape) {
  return {graph_, graph_.add("ReadValue", {initial}, {{"variable_id", variable}, {"variable_shape", shape}})};
}

void Sketch::assign(const std::string& variable, const Term& value) {
  graph_.sinks.push_back(&graph_.add_node("Assign", {value}, {{"variable_id", variable}}));
}

ir::Graph Sketch::giving(const ir::Terms& outputs) const {
  ir::Graph graph = graph_.clone();
  for (const Term& output : outputs) graph.add_result(graph.nodes()[output.node->id]->output(output.index));
  graph.sort();
  return graph;
}

namespace {

testing::AssertionResult runs_alike(const std::vector<std::string>& devices, const ir::Graph& graph,
                                    const std::vector<std::vector<Tensor>>& runs, double tolerance) {
  Toy toy;
  Toy picky{.declined = {"Softmax", "MaxPool", "Pad", "Normalize", "ReduceMax", "Split"}};
  std::vector<std::pair<std::string, std::shared_ptr<const runtime::Program>>> programs{
      {"the toy", toy.compile(graph)},
      {"the checked toy", toy.compile(graph, {.checked = true})},
      {"the picky toy", picky.compile(graph)},
      {"the checked picky toy", picky.compile(graph, {.checked = true})}};
  for (const std::string& device : devices) programs.emplace_back(device, compile(graph, device));
  std::vector<std::vector<Tensor>> expected;
  expected.reserve(runs.size());
  for (const std::vector<Tensor>& inputs : runs) expected.push_back(ir::evaluate(graph, inputs));

  for (const auto& [name, program] : programs) {
    Runner runner(program);
    for (size_t run = 0; run < runs.size(); ++run) {
      const std::vector<Tensor> actual = runner.run(runs[run]);
      for (size_t i = 0; i < actual.size(); ++i) {
        double largest = 1;
        for (const double x : ir::to_reals(expected[run][i]))
          largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
        const testing::AssertionResult match = elements_match(actual[i], expected[run][i], 0, tolerance * largest);
        if (match) continue;
        return testing::AssertionFailure()
               << "On " << name << ", run " << run << ", output " << i << ": " << match.message() << "\n"
               << to_string(graph) << "became\n"
               << to_string(program->graph());
      }
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult runs_alike_everywhere(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                                               double tolerance) {
  return runs_alike(device_names(), graph, runs, tolerance);
}

testing::AssertionResult runs_alike_on_the_host(const ir::Graph& graph, const std::vector<std::vector<Tensor>>& runs,
                                                double tolerance) {
  std::vector<std::string> devices = device_names();
  std::erase(devices, "GPU");
  return runs_alike(devices, graph, runs, tolerance);
}

std::vector<Tensor> tensors_of(const std::vector<Ints>& shapes) {
  std::vector<Tensor> tensors;
  tensors.reserve(shapes.size());
  for (const Ints& sizes : shapes)
    tensors.push_back(random_tensor(element::f32, sizes, 100 * ir::product(sizes) + tensors.size()));
  return tensors;
}

}  // namespace tannin::test
