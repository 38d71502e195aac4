// Ops that sort, search or accumulate along an axis. NaN counts as larger than any number.

#include <algorithm>
#include <cmath>
#include <map>

#include "ir/ops/gather.hpp"
#include "ir/ops/reduction.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

constexpr auto is_before = [](auto a, auto b) { return std::isnan(b) ? !std::isnan(a) : a < b; };

Extents along(const Tensor& tensor, int64_t axis) {
  axis = normalize_axis(axis, std::ssize(tensor.get_shape()));
  return extents_of(sizes_of(tensor), {axis, axis + 1});
}

Facts infer_top_k(const Call& call) {
  const element::Type indices = index_type(call, "index_element_type");
  std::optional<Dims> dims = call.input(0).shape;
  if (dims) {
    Dim& size = (*dims)[normalize_axis(call.attributes().integer("axis"), std::ssize(*dims))];
    size = minimum(size, integer_list(call, 1, 1, "k")[0].as_size());
  }
  return {{call.input(0).type, dims}, {indices, dims}};
}

// Of equal elements, the first comes first.
void evaluate_top_k(const Call& call, Inputs inputs, Outputs outputs) {
  const bool takes_largest = call.attributes().choice<bool>("mode", {"min", "max"});
  const bool by_index = call.attributes().choice<int>("sort", {"index", "value", "none"}) == 0;
  const Extents in = along(inputs[0], call.attributes().integer("axis"));
  const int64_t k = std::min(call.ints(1)[0], in.middle);
  Ints indices(outputs[0].get_size());
  Ints positions(indices.size());
  with_elements(inputs[0], [&](const auto& x) {
    for (int64_t line = 0; line < in.outer * in.inner && k > 0; ++line) {
      const auto at = [&](int64_t i, int64_t size) {
        return (line / in.inner * size + i) * in.inner + line % in.inner;
      };
      const auto* first = &x[at(0, in.middle)];
      Ints order = ints_between(0, in.middle);
      std::ranges::partial_sort(order, order.begin() + k, [&](int64_t i, int64_t j) {
        const auto a = first[(takes_largest ? j : i) * in.inner], b = first[(takes_largest ? i : j) * in.inner];
        return is_before(a, b) || (i < j && !is_before(b, a));
      });
      if (by_index) std::sort(order.begin(), order.begin() + k);
      for (int64_t i = 0; i < k; ++i) positions[at(i, k)] = at(indices[at(i, k)] = order[i], in.middle);
    }
  });
  take(inputs[0], positions, outputs[0]);
  if (outputs.size() > 1) assign(outputs[1], indices);
}

Facts infer_scan(const Call& call) {
  if (call.input_count() > 1) axis_input(call, 1, call.input(0).rank());
  return infer_like_input(call);
}

template <Formula Step>
void evaluate_scan(const Call& call, Inputs inputs, Outputs outputs) {
  const Extents in = along(inputs[0], inputs.size() > 1 ? call.ints(1)[0] : 0);
  const bool is_exclusive = call.attributes().flag("exclusive");
  const bool is_reversed = call.attributes().flag("reverse");
  with_elements(inputs[0], [&]<typename T>(std::vector<T> x) {
    for (int64_t line = 0; line < in.outer * in.inner && !x.empty(); ++line) {
      T total = Step == Formula::multiply ? 1 : 0;
      for (int64_t i = 0; i < in.middle; ++i) {
        T& value =
            x[(line / in.inner * in.middle + (is_reversed ? in.middle - 1 - i : i)) * in.inner + line % in.inner];
        const T before = total;
        total = applied(Step, total, value);
        value = is_exclusive ? before : total;
      }
    }
    assign(outputs[0], x);
  });
}

template <Formula Step>
Op scan(std::string_view name) {
  return {.name = name,
          .inputs = {1, 2},
          .attributes = {{"exclusive", false}, {"reverse", false}},
          .host_inputs = {1},
          .infer = infer_scan,
          .evaluate = evaluate_scan<Step>,
          .is_internal = Step != Formula::add};
}

// A scalar counts as a vector of one element.
Facts infer_non_zero(const Call& call) {
  const std::optional<Dims>& shape = call.input(0).shape;
  const Dim rank = shape ? Dim(std::max<int64_t>(std::ssize(*shape), 1)) : Dim::any_size();
  return {
      {index_type(call, "output_type"), Dims{rank, Dim::between(0, shape ? product(*shape).max() : Dim::infinity)}}};
}

void evaluate_non_zero(const Call& /*call*/, Inputs inputs, Outputs outputs) {
  const Ints sizes = inputs[0].get_shape().empty() ? Ints{1} : sizes_of(inputs[0]);
  const Reals x = to_reals(inputs[0]);
  const int64_t count = std::ssize(x) - std::ranges::count(x, 0.0);
  Ints indices(count * sizes.size());
  Ints index(sizes.size());
  for (int64_t i = 0, found = 0; found < count; ++i, advance(index, sizes)) {
    for (size_t axis = 0; axis < sizes.size(); ++axis) indices[axis * count + found] = index[axis];
    found += x[i] != 0 ? 1 : 0;
  }
  give(outputs, 0, {std::ssize(sizes), count}, indices);
}

/// Where each value would go in its row of `sorted`, before or after the elements that equal it.
void search(const Tensor& sorted, const Tensor& values, bool goes_after, const Tensor& output) {
  const int64_t length = sorted.get_shape().back();
  const int64_t per_row = sorted.get_shape().size() > 1 ? values.get_shape().back() : values.get_size();
  Ints places(output.get_size());
  with_elements(values.get_element_type().is_real() ? values : sorted, [&](const auto& kind) {
    const auto bounds = elements_like(kind, sorted), x = elements_like(kind, values);
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      const auto row = std::span(bounds).subspan(i / per_row * length, length);
      places[i] = (goes_after ? std::ranges::upper_bound(row, x[i], is_before)
                              : std::ranges::lower_bound(row, x[i], is_before)) -
                  row.begin();
    }
  });
  assign(output, places);
}

Facts infer_search_sorted(const Call& call) {
  if (call.input(0).shape && call.input(0).rank() != 1) {
    Dims dims = call.input(0).dims();
    require(!dims.empty(), "the sorted input must not be a scalar");
    dims.back() = Dim::any_size();
    dims_like(call, 1, dims, "the values");
  }
  return {{index_type(call, "output_type"), call.input(1).shape}};
}

Facts infer_bucketize(const Call& call) {
  dims_of_rank(call, 1, 1, "the buckets");
  return {{index_type(call, "output_type"), call.input(0).shape}};
}

// The distinct elements or slices, where each first stands, which one each element is, and how often each occurs.
Facts infer_unique(const Call& call) {
  const Fact& input = call.input(0);
  const bool has_axis = call.input_count() > 1;
  std::optional<Dims> dims = has_axis ? input.shape : Dims{input.shape ? product(*input.shape) : Dim::any_size()};
  const std::optional<int64_t> axis = !has_axis ? 0 : dims ? axis_input(call, 1, input.rank()) : std::nullopt;
  const Dim size = axis ? (*dims)[*axis] : Dim::any_size();
  const Dim count = Dim::between(0, size.max()).with_symbol();
  if (axis) (*dims)[*axis] = count;
  const element::Type indices = index_type(call, "index_element_type");
  return {{input.type, axis ? dims : std::nullopt},
          {indices, Dims{count}},
          {indices, Dims{size}},
          {index_type(call, "count_element_type"), Dims{count}}};
}

void evaluate_unique(const Call& call, Inputs inputs, Outputs outputs) {
  Ints sizes = inputs.size() > 1 ? sizes_of(inputs[0]) : Ints{product(sizes_of(inputs[0]))};
  const int64_t axis = inputs.size() > 1 ? *axis_input(call, 1, std::ssize(sizes)) : 0;
  const Extents in = extents_of(sizes, {axis, axis + 1});
  const auto at = [&](int64_t slice, int64_t i) {
    return (i / in.inner * in.middle + slice) * in.inner + i % in.inner;
  };
  std::vector<Ints> groups;
  with_elements(inputs[0], [&](const auto& x) {
    const auto is_less = [&](int64_t a, int64_t b) {
      for (int64_t i = 0; i < in.outer * in.inner; ++i) {
        if (is_before(x[at(a, i)], x[at(b, i)])) return true;
        if (is_before(x[at(b, i)], x[at(a, i)])) return false;
      }
      return false;
    };
    std::map<int64_t, Ints, decltype(is_less)> equals(is_less);
    for (int64_t slice = 0; slice < in.middle; ++slice) equals[slice].push_back(slice);
    for (auto& entry : equals) groups.push_back(std::move(entry.second));
  });
  if (!call.attributes().flag("sorted")) std::ranges::sort(groups);
  const int64_t count = sizes[axis] = std::ssize(groups);
  Ints firsts, counts, kinds(in.middle), positions(product(sizes));
  for (const Ints& group : groups) {
    for (const int64_t slice : group) kinds[slice] = std::ssize(firsts);
    firsts.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    positions[i] = at(firsts[i / in.inner % count], i / in.inner / count * in.inner + i % in.inner);
  }
  outputs[0].set_shape(to_shape(sizes));
  take(inputs[0], positions, outputs[0]);
  give(outputs, 1, {count}, firsts);
  give(outputs, 2, {in.middle}, kinds);
  give(outputs, 3, {count}, counts);
}

const Rows rows{
    {.name = "TopK",
     .inputs = {2},
     .outputs = 2,
     .attributes = {{"axis", int64_t{-1}},
                    {"mode", std::string("max")},
                    {"sort", std::string("value")},
                    {"index_element_type", element::i32},
                    {"stable", false}},
     .host_inputs = {1},
     .infer = infer_top_k,
     .evaluate = evaluate_top_k},
    scan<Formula::add>("CumSum"),
    scan<Formula::multiply>("CumProd"),
    {.name = "NonZero",
     .attributes = {{"output_type", element::i64}},
     .infer = infer_non_zero,
     .evaluate = evaluate_non_zero,
     .is_data_sized = true},
    {.name = "SearchSorted",
     .inputs = {2},
     .attributes = {{"right_mode", false}, {"output_type", element::i64}},
     .infer = infer_search_sorted,
     .evaluate = [](const Call& call, Inputs in,
                    Outputs out) { search(in[0], in[1], call.attributes().flag("right_mode"), out[0]); }},
    {.name = "Bucketize",
     .inputs = {2},
     .attributes = {{"with_right_bound", true}, {"output_type", element::i64}},
     .infer = infer_bucketize,
     .evaluate = [](const Call& call, Inputs in,
                    Outputs out) { search(in[1], in[0], !call.attributes().flag("with_right_bound"), out[0]); }},
    {.name = "Unique",
     .inputs = {1, 2},
     .outputs = 4,
     .attributes = {{"sorted", true}, {"index_element_type", element::i64}, {"count_element_type", element::i64}},
     .host_inputs = {1},
     .infer = infer_unique,
     .evaluate = evaluate_unique,
     .is_data_sized = true},
};

}  // namespace
}  // namespace tannin::ir
