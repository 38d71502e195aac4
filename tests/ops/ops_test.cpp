#include <set>

#include "frontend/onnx/step.hpp"
#include "ir/evaluation.hpp"
#include "system/error.hpp"
#include "tests/ops/recorded.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/ir_file.hpp"

namespace tannin::test {
namespace {

void expect_match(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    const double relative = expected[i].get_element_type() == element::f16 ? 1e-3 : 5e-5;
    EXPECT_TRUE(elements_match(actual[i], expected[i], relative, 2e-5)) << "output " << i;
  }
}

/// The arguments that share the first one's first size get `size` instead, and repeat their elements to fill it.
std::vector<Tensor> with_first_size(std::vector<Tensor> arguments, int64_t size) {
  const Shape model = arguments.empty() ? Shape() : arguments[0].get_shape();
  for (Tensor& tensor : arguments) {
    ir::Ints sizes = ir::sizes_of(tensor);
    if (model.empty() || sizes.empty() || sizes[0] != model[0] || tensor.get_size() == 0) continue;
    sizes[0] = size;
    const ir::Reals old = ir::to_reals(tensor);
    ir::Reals values(ir::product(sizes));
    for (size_t i = 0; i < values.size(); ++i) values[i] = old[i % old.size()];
    tensor = ir::make_tensor(tensor.get_element_type(), sizes, values);
  }
  return arguments;
}

/// Nothing if the op does not take these shapes.
std::optional<std::vector<Tensor>> reference_answer(const ir::Graph& graph, const std::vector<Tensor>& arguments) {
  try {
    return ir::evaluate(graph, arguments);
  } catch (const Exception&) {
    return std::nullopt;
  }
}

class Op : public testing::TestWithParam<size_t> {
 protected:
  const OpCase& op_case_ = op_cases()[GetParam()];
};

TEST_P(Op, ReferenceGivesTheRecordedAnswer) {
  SCOPED_TRACE(op_case_.label());
  expect_match(ir::evaluate(op_case_.graph(false), op_case_.arguments()), op_case_.outputs);
}

TEST_P(Op, InferredShapesCoverTheAnswer) {
  for (const bool is_dynamic : {false, true}) {
    const ir::Graph graph = op_case_.graph(is_dynamic);
    for (size_t i = 0; i < op_case_.outputs.size(); ++i) {
      const ir::Fact& fact = graph.results[i]->outputs[0].fact;
      EXPECT_EQ(fact.type, op_case_.outputs[i].get_element_type());
      EXPECT_TRUE(!fact.shape || ir::merge(*fact.shape, ir::to_dims(ir::sizes_of(op_case_.outputs[i]))))
          << fact.to_string() << " against " << op_case_.outputs[i].get_shape();
    }
  }
}

TEST_P(Op, RunsWithStaticShapes) {
  for (const std::string& device : device_names()) {
    SCOPED_TRACE(device + op_case_.label());
    expect_match(run(op_case_.graph(false), device, op_case_.arguments()), op_case_.outputs);
  }
}

TEST_P(Op, RunsAsShapesGrowShrinkAndRepeat) {
  const ir::Graph graph = op_case_.graph(true);
  for (const std::string& device : device_names()) {
    SCOPED_TRACE(device + op_case_.label());
    Runner runner(graph, device);
    expect_match(runner.run(op_case_.arguments()), op_case_.outputs);
    for (const int64_t size : {5, 1, 0}) {
      SCOPED_TRACE(size);
      const std::vector<Tensor> arguments = with_first_size(op_case_.arguments(), size);
      if (const auto expected = reference_answer(graph, arguments)) expect_match(runner.run(arguments), *expected);
    }
    expect_match(runner.run(op_case_.arguments()), op_case_.outputs);
  }
}

INSTANTIATE_TEST_SUITE_P(, Op, testing::Range<size_t>(0, op_cases().size()), [](const auto& entry) {
  const OpCase& op_case = op_cases()[entry.param];
  return fmt::format("{}{}_{}", op_case.is_onnx ? "Onnx" : "", op_case.op.substr(op_case.op.rfind('.') + 1),
                     entry.param);
});

// total += x, in both versions: with an initial value, and with only a type and a shape.
TEST(Variables, KeepTheirValueBetweenRuns) {
  const auto pair = [](double a, double b) { return ir::make_tensor(element::f32, {2}, ir::Reals{a, b}); };
  for (const int opset : {3, 6}) {
    IrFile file;
    const IrFile::Port old =
        opset == 3 ? file.layer("ReadValue", 3, {file.constant(pair(0, 0))}, R"(<data variable_id="Total"/>)")[0]
                   : file.layer("ReadValue", 6, {},
                                R"(<data variable_id="Total" variable_type="f32" variable_shape="2"/>)")[0];
    const IrFile::Port sum = file.layer("Add", 1, {old, file.parameter(element::f32, {2})})[0];
    file.layer("Assign", opset, {sum}, R"(<data variable_id="Total"/>)");
    file.result(sum);
    for (const std::string& device : device_names()) {
      Runner runner(file.read(), device);
      expect_match(runner.run({pair(1, 2)}), {pair(1, 2)});
      expect_match(runner.run({pair(10, 20)}), {pair(11, 22)});
    }
  }
}

TEST(OpTable, EveryOnnxOpHasACase) {
  std::set<std::string> covered;
  for (const OpCase& op_case : op_cases()) {
    if (op_case.is_onnx) covered.insert(op_case.op);
  }
  // These are in tests/frontend: their answers are random, or they need more than one node.
  const auto is_elsewhere = [](const std::string& name) {
    return name.starts_with("Random") || name == "Bernoulli" || name.contains("Sequence");
  };
  for (const std::string& name : frontend::onnx::translator_names()) {
    EXPECT_TRUE(covered.contains(name) || is_elsewhere(name)) << name;
  }
}

TEST(OpTable, EveryOpThatAFileMayHoldHasACase) {
  std::set<std::string_view> covered{"ReadValue", "Assign"};
  for (const OpCase& op_case : op_cases()) {
    if (op_case.is_onnx) continue;
    const ir::Graph graph = op_case.graph(false);
    for (const auto& node : graph.nodes()) {
      if (!node->name.contains('/') || node->is("Loop")) covered.insert(node->op->name);
    }
  }
  for (const ir::Op& op : ir::all_ops()) EXPECT_TRUE(op.is_internal || covered.contains(op.name)) << op.name;
}

}  // namespace
}  // namespace tannin::test
