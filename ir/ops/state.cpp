// Variables, which keep their value from one run of a request to the next. Only an executor can run these ops.

#include "ir/graph.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// The declared shape covers every value that the variable takes, the initial one among them.
Facts infer_read_value(const Call& call) {
  const Fact& initial = call.input(0);
  const element::Type declared = call.attributes().type("variable_type");
  const Fact variable(declared.is_static() ? declared : initial.type,
                      to_dims(call.attributes().get<PartialShape>("variable_shape")));
  require(
      variable.type == initial.type && (!variable.shape || !initial.shape || merge(*variable.shape, *initial.shape)),
      "the variable is {}, but its initial value is {}", variable, initial);
  return {variable};
}

const Rows rows{
    {.name = "ReadValue",
     .attributes = {{"variable_id", std::string()},
                    {"variable_type", element::dynamic},
                    {"variable_shape", PartialShape::dynamic()}},
     .infer = infer_read_value,
     .is_impure = true},
    {.name = "Assign", .attributes = {{"variable_id", std::string()}}, .infer = infer_like_input, .is_impure = true},
};

}  // namespace
}  // namespace tannin::ir
