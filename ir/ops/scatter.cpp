// Ops that copy their input and write updates into it at positions that a tensor gives. A negative index counts from
// the end, and one that is still out of range is an error. Of two updates to one element, the later wins.

#include <algorithm>
#include <cstring>

#include "ir/ops/gather.hpp"
#include "ir/ops/reduction.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

struct Combination {
  /// Absent where an update replaces the element.
  std::optional<Formula> formula;
  bool averages = false;
  bool uses_old_value = true;
};

Combination combination_of(const Attributes& attributes) {
  using enum Formula;
  if (attributes.find("reduction") == nullptr) return {};
  const int kind = attributes.choice<int>("reduction", {"none", "sum", "sub", "prod", "min", "max", "mean"});
  const std::optional<Formula> formulas[] = {std::nullopt, add, subtract, multiply, minimum, maximum, add};
  return {formulas[kind], attributes.text("reduction") == "mean",
          attributes.find("use_init_val") == nullptr || attributes.flag("use_init_val")};
}

/// Row i of the updates, of `length` elements, goes to row `rows[i]`.
void scatter(const Call& call, Inputs inputs, const Tensor& output, const Ints& rows, int64_t length) {
  require(!std::ranges::contains(rows, -1), "an index is out of range for the data {}", call.input(0));
  if (output.get_size() == 0) return;
  const Combination how = combination_of(call.attributes());
  if (const size_t bits = output.get_element_type().bitwidth() * length; !how.formula && bits % 8 == 0) {
    std::memmove(output.data(), inputs[0].data(), output.get_byte_size());
    for (size_t i = 0; i < rows.size(); ++i) {
      std::memcpy(static_cast<std::byte*>(output.data()) + rows[i] * bits / 8,
                  static_cast<const std::byte*>(inputs[2].data()) + i * bits / 8, bits / 8);
    }
    return;
  }
  with_elements(inputs[0], [&]<typename T>(std::vector<T> data) {
    const std::vector<T> updates = elements_like(data, inputs[2]);
    Ints counts(data.size(), how.uses_old_value ? 1 : 0);
    for (size_t i = 0; i < updates.size(); ++i) {
      const int64_t at = rows[i / length] * length + i % length;
      data[at] = how.formula && counts[at]++ > 0 ? applied(*how.formula, data[at], updates[i]) : updates[i];
    }
    const Formula division = std::is_integral_v<T> ? Formula::floor_divide : Formula::divide;
    for (size_t i = 0; i < data.size() && how.averages; ++i) {
      if (counts[i] > 1) data[i] = applied(division, data[i], static_cast<T>(counts[i]));
    }
    assign(output, data);
  });
}

Facts checked_result(const Call& call) {
  require_integers(call, 1, "the indices");
  combination_of(call.attributes());
  return {{shared_type(call, {0, 2}), call.input(0).shape}};
}

bool has_ranks(const Call& call) { return call.input(0).shape && call.input(1).shape; }

Facts infer_scatter_update(const Call& call) {
  if (const auto axis = has_ranks(call) ? axis_input(call, 3, call.input(0).rank()) : std::nullopt) {
    Dims dims = call.input(0).dims();
    dims.insert(dims.erase(dims.begin() + *axis), call.input(1).dims().begin(), call.input(1).dims().end());
    dims_like(call, 2, dims, "the updates");
  }
  return checked_result(call);
}

void evaluate_scatter_update(const Call& call, Inputs inputs, Outputs outputs) {
  const int64_t axis = *axis_input(call, 3, call.input(0).rank());
  const auto [outer, size, inner] = extents_of(sizes_of(inputs[0]), {axis, axis + 1});
  const Ints indices = to_ints(inputs[1]);
  Ints rows;
  for (int64_t block = 0; block < outer; ++block) {
    for (const int64_t i : indices) rows.push_back(i < -size || i >= size ? -1 : block * size + (i + size) % size);
  }
  scatter(call, inputs, outputs[0], rows, inner);
}

Facts infer_scatter_elements(const Call& call) {
  if (const auto axis = has_ranks(call) ? axis_input(call, 3, call.input(0).rank()) : std::nullopt) {
    const Dims& data = call.input(0).dims();
    const Dims dims = dims_like(call, 2, dims_of_rank(call, 1, std::ssize(data), "the indices"), "the updates");
    for (int64_t i = 0; i < std::ssize(data); ++i) {
      require(i == *axis || dims[i].min() <= data[i].max(), "the indices {} are larger than the data {}", call.input(1),
              call.input(0));
    }
  }
  return checked_result(call);
}

void evaluate_scatter_elements(const Call& call, Inputs inputs, Outputs outputs) {
  scatter(call, inputs, outputs[0], element_positions(sizes_of(inputs[0]), inputs[1], call.ints(3)[0]), 1);
}

Facts infer_scatter_nd(const Call& call) {
  if (has_ranks(call)) {
    const Dims& data = call.input(0).dims();
    Dims dims = call.input(1).dims();
    require(!dims.empty() && dims.back().min() <= std::ssize(data), "the indices {} do not fit the data {}",
            call.input(1), call.input(0));
    const Dim depth = dims.back();
    dims.pop_back();
    dims.insert(dims.end(), data.begin() + depth.min(), data.end());
    // One update may be a scalar or a vector.
    const bool is_single = dims.empty() && call.input(2).shape == Dims{1};
    if (depth.is_static() && !is_single) dims_like(call, 2, dims, "the updates");
  }
  return checked_result(call);
}

void evaluate_scatter_nd(const Call& call, Inputs inputs, Outputs outputs) {
  const Ints sizes = sizes_of(inputs[0]);
  scatter(call, inputs, outputs[0], tuple_positions(sizes, inputs[1], 0),
          product(std::span(sizes).subspan(inputs[1].get_shape().back())));
}

const Rows rows{
    {.name = "ScatterUpdate",
     .inputs = {4},
     .host_inputs = {3},
     .infer = infer_scatter_update,
     .evaluate = evaluate_scatter_update},
    {.name = "ScatterElementsUpdate",
     .inputs = {4},
     .attributes = {{"reduction", std::string("none")}, {"use_init_val", true}},
     .host_inputs = {3},
     .infer = infer_scatter_elements,
     .evaluate = evaluate_scatter_elements},
    {.name = "ScatterNDUpdate",
     .inputs = {3},
     .attributes = {{"reduction", std::string("none")}},
     .infer = infer_scatter_nd,
     .evaluate = evaluate_scatter_nd},
};

}  // namespace
}  // namespace tannin::ir
