#include "ir/fact.hpp"

#include "ir/contents.hpp"

namespace tannin::ir {

Fact::Fact(const Constant& contents) : Fact(known_fact(std::make_shared<const Constant>(contents))) {}

const Dims& Fact::dims() const {
  if (!shape) throw UnknownRank("The rank of a tensor must be known here, but it is not.");
  return *shape;
}

std::optional<Ints> Fact::ints() const {
  if (values && ir::is_static(*values)) return to_ints(*values);
  if (constant) return to_ints(constant->tensor());
  return std::nullopt;
}

std::optional<Reals> Fact::reals() const {
  if (constant) return to_reals(constant->tensor());
  return std::nullopt;
}

std::optional<Dims> Fact::partial_ints() const {
  if (values) return values;
  if (constant) return to_dims(*ints());
  if (!is_static() || product(*shape).value() > small_tensor_elements) return std::nullopt;
  return Dims(product(*shape).value(), Dim::any_value());
}

std::string Fact::to_string() const { return type.to_string() + (shape ? ir::to_string(*shape) : "[...]"); }

}  // namespace tannin::ir
