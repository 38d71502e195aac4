// The ops that give a graph its inputs, outputs and constants, and the fused element-wise chain.

#include "ir/contents.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

Facts infer_parameter(const Call& call) {
  return {{call.attributes().type("element_type"), to_dims(call.attributes().get<PartialShape>("shape"))}};
}

Facts infer_constant(const Call& call) {
  const auto& contents = call.attributes().get<std::shared_ptr<const Constant>>("value");
  require(contents != nullptr, "The constant has no value.");
  Facts facts;
  facts.push_back(known_fact(contents));
  return facts;
}

const Rows rows{
    {.name = "Parameter",
     .inputs = {0},
     .attributes = {{"element_type", element::f32}, {"shape", PartialShape::dynamic()}},
     .infer = infer_parameter},
    {.name = "Constant",
     .inputs = {0},
     .attributes = {{"value", std::shared_ptr<const Constant>()}},
     .infer = infer_constant},
    {.name = "Result", .infer = [](const Call& call) { return Facts{call.input(0)}; }},
    {.name = "Chain",
     .inputs = {0, Op::any_number},
     .chain = [](const Call& call) { return call.node().epilogue; },
     .is_internal = true},
};

}  // namespace
}  // namespace tannin::ir
