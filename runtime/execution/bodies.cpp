#include "runtime/execution/bodies.hpp"

#include "ir/ops/control.hpp"
#include "runtime/execution/routine.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

// `parameters` stand for the node's inputs from 1 on.
Body compile_body(const ir::Node& node, std::string_view name, const ir::Facts& parameters, Backend& backend,
                  const ProgramOptions& options) {
  Body body;
  ir::Graph graph;
  ir::Values arguments;
  for (const ir::Fact& fact : parameters) {
    const int input = static_cast<int>(arguments.size()) + 1;
    if (is_built_in(node, input)) {
      arguments.push_back(graph.add_constant(*fact.constant));
      continue;
    }
    // Its sizes keep their symbols.
    arguments.emplace_back(graph.add_parameter("", fact.type, ir::to_partial_shape(fact.shape))).output().fact.shape =
        fact.shape;
    body.arguments.push_back(input);
  }
  try {
    for (const ir::Value result : inline_body(body_of(node.attributes, name), graph, arguments))
      graph.add_result(result);
  } catch (const Exception& error) {
    return {.error = error.what()};
  }
  body.routine = std::make_shared<Routine>(std::move(graph), backend, options, Ports::on_device);
  require(body.routine->variables().empty(), "A variable cannot be read inside a body. Pass its value in instead.");
  return body;
}

}  // namespace

std::vector<Body> compile_bodies(const ir::Node& node, Backend& backend, const ProgramOptions& options) {
  return with_context([&] { return node.to_string(); },
                      [&]() -> std::vector<Body> {
                        if (node.is("Loop"))
                          return {compile_body(node, "body", loop_parameters(ir::Call(node)), backend, options)};
                        if (!node.is("If")) return {};
                        ir::Facts parameters;
                        for (const ir::Value input : std::span(node.inputs).subspan(1))
                          parameters.push_back(input.fact());
                        return {compile_body(node, "then_body", parameters, backend, options),
                                compile_body(node, "else_body", parameters, backend, options)};
                      });
}

bool is_built_in(const ir::Node& node, size_t input) {
  if (!node.is("If") && !node.is("Loop")) return false;
  const size_t first_fixed = node.is("Loop") ? 2 + node.attributes.integer("carried") : 1;
  return input >= first_fixed && node.inputs[input].fact().constant != nullptr;
}

}  // namespace tannin::runtime
