#include "ir/ops/signature.hpp"

#include <algorithm>

#include "system/error.hpp"

namespace tannin::ir {

Dims dims_of_rank(const Call& call, int index, int64_t rank, std::string_view what) {
  const Fact& input = call.input(index);
  if (!input.shape) return Dims(rank, Dim::any_size());
  require(input.rank() == rank, "{} (input {}) must have rank {}, but found {}", what, index, rank, input);
  return input.dims();
}

Dims dims_like(const Call& call, int index, const Dims& expected, std::string_view what) {
  const Fact& input = call.input(index);
  if (!input.shape) return expected;
  const std::optional<Dims> merged =
      input.dims().size() == expected.size() ? merge(input.dims(), expected) : std::nullopt;
  if (!merged) fail("{} (input {}) must have the shape {}, but found {}", what, index, to_string(expected), input);
  return *merged;
}

Dim agreed(const Dim& a, const Dim& b, std::string_view what) {
  const std::optional<Dim> merged = merge(a, b);
  require(merged.has_value(), "the inputs disagree on {}: {} against {}", what, a, b);
  return *merged;
}

element::Type shared_type(const Call& call, std::initializer_list<int> indices) {
  element::Type type;
  for (const int index : indices) {
    if (index >= call.input_count()) continue;
    const element::Type own = call.input(index).type;
    if (type.is_dynamic()) type = own;
    require(own.is_dynamic() || own == type, "input {} is {}, but must be {} like the inputs before it", index, own,
            type);
  }
  return type;
}

element::Type shared_real_type(const Call& call, std::initializer_list<int> indices) {
  const element::Type type = shared_type(call, indices);
  require(!type.is_integral(), "input {} must be floating-point, but is {}", *indices.begin(), type);
  return type;
}

void require_integers(const Call& call, int index, std::string_view what) {
  const element::Type type = call.input(index).type;
  require(type.is_dynamic() || type.is_integral_number(), "{} (input {}) must be integers, not {}", what, index, type);
}

Ints distinct_axes(Ints axes, int64_t rank) {
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    require(!seen[axis], "axis {} is listed twice", axis);
    seen[axis] = true;
  }
  return axes;
}

std::optional<int64_t> axis_input(const Call& call, int index, int64_t rank) {
  const Dim axis = integer_list(call, index, 1, "the axis")[0];
  return axis.is_static() ? std::optional(normalize_axis(axis.value(), rank)) : std::nullopt;
}

Dims integer_list(const Call& call, int index, int64_t count, std::string_view what) {
  require_integers(call, index, what);
  const Fact& input = call.input(index);
  require(!input.shape || product(input.dims()).may_be(count), "{} (input {}) must hold {} numbers, but is {}", what,
          index, count, input);
  return input.partial_ints().value_or(Dims(count, Dim::any_value()));
}

Dim steps_within(const Dim& distance, int64_t step) {
  if (step == 1 || step == -1) return distance;
  return floor_div(distance - 1, std::abs(std::max(step, -Dim::infinity))) + 1;
}

int64_t bounded_integer(const Call& call, std::string_view name, int64_t least) {
  const int64_t value = call.attributes().integer(name);
  require(least <= value && value <= largest_attribute, "{} is {}, but must be from {} to {}", name, value, least,
          largest_attribute);
  return value;
}

element::Type index_type(const Call& call, std::string_view name) {
  const element::Type type = call.attributes().type(name);
  require(type == element::i32 || type == element::i64, "{} is {}, but must be i32 or i64", name, type);
  return type;
}

}  // namespace tannin::ir
