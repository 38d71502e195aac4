// Ops that read their input at positions that a tensor gives. A negative index counts from the end, and one that is
// still out of range gives zeros.

#include "ir/ops/gather.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

constexpr int64_t nowhere = -1;

int64_t wrapped(int64_t index, int64_t size) {
  return index < -size || index >= size ? nowhere : index + (index < 0 ? size : 0);
}

/// Row i of the output, of `length` elements, is row `source_of(i)` of the input, or zeros.
template <typename SourceOf>
void copy_rows(const Tensor& input, const Tensor& output, int64_t length, const SourceOf& source_of) {
  const element::Type type = output.get_element_type();
  const int64_t count = length == 0 ? 0 : output.get_size() / length;
  const size_t bytes = byte_size(type, length);
  const bool is_packed = type.bitwidth() * length % 8 != 0;
  const auto* from = static_cast<const std::byte*>(input.data());
  auto* to = static_cast<std::byte*>(output.data());
  Reals values(is_packed ? length : 0);
  for (int64_t row = 0; row < count; ++row) {
    const int64_t source = source_of(row);
    if (is_packed) {
      std::ranges::fill(values, 0);
      if (source != nowhere) load<double>(type, from, source * length, values);
      store<double>(type, to, row * length, values);
    } else if (source == nowhere) {
      std::memset(to + row * bytes, 0, bytes);
    } else {
      std::memcpy(to + row * bytes, from + source * bytes, bytes);
    }
  }
}

int64_t batch_dims_of(const Call& call) {
  const int64_t given = call.attributes().integer("batch_dims");
  const int64_t count = given < 0 ? given + call.input(1).rank() : given;
  require(count >= 0 && count <= call.input(1).rank() && count < call.input(0).rank(),
          "batch_dims is {}, but the data is {} and the indices are {}", given, call.input(0), call.input(1));
  return count;
}

Dims batch_of(const Call& call) {
  Dims dims(batch_dims_of(call));
  for (size_t i = 0; i < dims.size(); ++i)
    dims[i] = agreed(call.input(0).dims()[i], call.input(1).dims()[i], "the batch");
  return dims;
}

Facts infer_gather(const Call& call) {
  require_integers(call, 1, "the indices");
  const Dims& data = call.input(0).dims();
  const Dims& indices = call.input(1).dims();
  const std::optional<int64_t> axis = axis_input(call, 2, std::ssize(data));
  Dims dims = batch_of(call);
  const int64_t batch = std::ssize(dims);
  if (!axis) return {{call.input(0).type, Dims(data.size() + indices.size() - batch - 1, Dim::any_size())}};
  require(batch <= *axis, "batch_dims is {}, but must not be above the axis, {}", batch, *axis);
  dims.insert(dims.end(), data.begin() + batch, data.begin() + *axis);
  dims.insert(dims.end(), indices.begin() + batch, indices.end());
  dims.insert(dims.end(), data.begin() + *axis + 1, data.end());
  return {{call.input(0).type, dims}};
}

void evaluate_gather(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Gather g = gather_of(call);
  const Ints indices = to_ints(inputs[1]);
  copy_rows(inputs[0], outputs[0], g.inner, [&](int64_t row) {
    const int64_t block = row / g.indices;
    const int64_t index = wrapped(indices[block / g.outer * g.indices + row % g.indices], g.rows);
    return index == nowhere ? nowhere : block * g.rows + index;
  });
}

Facts infer_gather_elements(const Call& call) {
  require_integers(call, 1, "the indices");
  const Dims& data = call.input(0).dims();
  const Dims dims = dims_of_rank(call, 1, std::ssize(data), "the indices");
  const int64_t gathered = normalize_axis(call.attributes().integer("axis"), std::ssize(data));
  for (int64_t axis = 0; axis < std::ssize(data); ++axis) {
    require(axis == gathered || dims[axis].min() <= data[axis].max(), "the indices {} are larger than the data {}",
            call.input(1), call.input(0));
  }
  return {{call.input(0).type, dims}};
}

void evaluate_gather_elements(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  take(inputs[0], element_positions(sizes_of(inputs[0]), inputs[1], call.attributes().integer("axis")), outputs[0]);
}

Facts infer_gather_nd(const Call& call) {
  require_integers(call, 1, "the indices");
  const Dims& data = call.input(0).dims();
  const Dims& indices = call.input(1).dims();
  Dims dims = batch_of(call);
  const int64_t batch = std::ssize(dims);
  require(batch < std::ssize(indices) && indices.back().min() <= std::ssize(data) - batch,
          "the indices {} do not fit the data {}", call.input(1), call.input(0));
  if (!indices.back().is_static()) return {{call.input(0).type, std::nullopt}};
  dims.insert(dims.end(), indices.begin() + batch, indices.end() - 1);
  dims.insert(dims.end(), data.begin() + batch + indices.back().value(), data.end());
  return {{call.input(0).type, dims}};
}

void evaluate_gather_nd(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Ints sizes = sizes_of(inputs[0]);
  const int64_t batch = batch_dims_of(call);
  const Ints rows = tuple_positions(sizes, inputs[1], batch);
  const int64_t length = product(std::span(sizes).subspan(batch + inputs[1].get_shape().back()));
  copy_rows(inputs[0], outputs[0], length, [&](int64_t row) { return rows[row]; });
}

const Rows rows{
    {.name = "Gather",
     .inputs = {3},
     .attributes = {{"batch_dims", int64_t{0}}},
     .host_inputs = {2},
     .infer = infer_gather,
     .evaluate = evaluate_gather},
    {.name = "GatherElements",
     .inputs = {2},
     .attributes = {{"axis", int64_t{0}}},
     .infer = infer_gather_elements,
     .evaluate = evaluate_gather_elements},
    {.name = "GatherND",
     .inputs = {2},
     .attributes = {{"batch_dims", int64_t{0}}},
     .infer = infer_gather_nd,
     .evaluate = evaluate_gather_nd},
};

}  // namespace

Gather gather_of(const Call& call) {
  const Ints data = call.input(0).sizes();
  const Ints indices = call.input(1).sizes();
  const int64_t batch = batch_dims_of(call);
  const int64_t axis = axis_input(call, 2, std::ssize(data)).value();
  return {.batch = product(std::span(data).first(batch)),
          .outer = product(std::span(data).subspan(batch, axis - batch)),
          .rows = data[axis],
          .indices = product(std::span(indices).subspan(batch)),
          .inner = product(std::span(data).subspan(axis + 1))};
}

void take(const Tensor& input, const Ints& positions, const Tensor& output) {
  copy_rows(input, output, 1, [&](int64_t row) { return positions[row]; });
}

Ints element_positions(const Ints& sizes, const Tensor& indices, int64_t axis) {
  axis = normalize_axis(axis, std::ssize(sizes));
  const Ints strides = dense_strides(sizes);
  const Ints own = sizes_of(indices);
  Ints positions = to_ints(indices);
  Ints at(own.size());
  for (int64_t& position : positions) {
    const int64_t index = wrapped(position, sizes[axis]);
    position = std::inner_product(at.begin(), at.end(), strides.begin(), (index - at[axis]) * strides[axis]);
    if (index == nowhere) position = nowhere;
    advance(at, own);
  }
  return positions;
}

Ints tuple_positions(const Ints& sizes, const Tensor& indices, int64_t batch_dims) {
  const Ints own = sizes_of(indices);
  const Ints tuples = to_ints(indices);
  const int64_t depth = own.back();
  const std::span<const int64_t> leading = std::span(own).first(own.size() - 1);
  const int64_t per_batch = product(leading.subspan(batch_dims));
  Ints positions(product(leading));
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    int64_t& position = positions[i] = i / per_batch;
    for (int64_t k = 0; k < depth && position != nowhere; ++k) {
      const int64_t index = wrapped(tuples[i * depth + k], sizes[batch_dims + k]);
      position = index == nowhere ? nowhere : position * sizes[batch_dims + k] + index;
    }
  }
  return positions;
}

}  // namespace tannin::ir
