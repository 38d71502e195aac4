// Concat, the splits and Pad.

#include <algorithm>

#include "ir/graph.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/stretches.hpp"
#include "ir/ops/table.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

Facts infer_concat(const Call& call) {
  std::optional<Dims> dims;
  int64_t axis = 0;
  Dim total = 0;
  for (int i = 0; i < call.input_count(); ++i) {
    const Fact& part = call.input(i);
    shared_type(call, {0, i});
    if (!part.shape) {
      total = total + Dim::any_size();
      continue;
    }
    if (!dims) {
      dims = part.shape;
      axis = normalize_axis(call.attributes().integer("axis"), part.rank());
    }
    (*dims)[axis] = Dim::any_size();
    dims = dims_like(call, i, *dims, "a part");
    total = total + part.dims()[axis];
  }
  if (dims) (*dims)[axis] = total;
  return {{call.input(0).type, dims}};
}

Regions concat_regions(const Call& call, std::span<const Fact> outputs) {
  const Ints strides = dense_strides(outputs[0].sizes());
  const int64_t axis = normalize_axis(call.attributes().integer("axis"), std::ssize(strides));
  Regions regions;
  int64_t offset = 0;
  for (int i = 0; i < call.input_count(); ++i) {
    Region& region = regions.emplace_back(whole_region(call.input(i).sizes()));
    region.source.tensor = i;
    region.destination = {0, offset, strides};
    offset += region.sizes[axis] * strides[axis];
  }
  return regions;
}

Facts parts_of(const Call& call, Dims (*lengths_of)(const Call& call, const Dim& size)) {
  const Fact& input = call.input(0);
  const std::optional<int64_t> axis = axis_input(call, 1, input.rank());
  Facts parts;
  for (const Dim& length : lengths_of(call, axis ? input.dims()[*axis] : Dim::any_size())) {
    Dims dims = axis ? input.dims() : Dims(input.rank(), Dim::any_size());
    if (axis) dims[*axis] = length;
    parts.emplace_back(input.type, std::move(dims));
  }
  return parts;
}

Dims equal_lengths(const Call& call, const Dim& size) {
  const int64_t count = call.attributes().integer("num_splits");
  require(count == call.output_count(), "num_splits is {}, but there are {} outputs", count, call.output_count());
  require(!size.is_static() || size.value() % count == 0, "an axis of size {} does not split into {} equal parts", size,
          count);
  return Dims(count, floor_div(size, count));
}

// One length may be -1, and takes what is left.
Dims listed_lengths(const Call& call, const Dim& size) {
  Dims lengths = integer_list(call, 2, call.output_count(), "the lengths");
  const auto rest = std::ranges::find(lengths, Dim(-1));
  Dim total = 0;
  for (auto length = lengths.begin(); length != lengths.end(); ++length) {
    if (length == rest) continue;
    *length = length->as_size();
    total = total + *length;
  }
  if (rest != lengths.end()) *rest = size - total;
  require(rest != lengths.end() ? rest->max() >= 0 : merge(total, size).has_value(),
          "the lengths add up to {}, but the axis has the size {}", total, size);
  return lengths;
}

Regions split_regions(const Call& call, std::span<const Fact> outputs) {
  const Ints strides = dense_strides(call.input(0).sizes());
  const int64_t axis = *axis_input(call, 1, std::ssize(strides));
  Regions regions;
  int64_t offset = 0;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    Region& region = regions.emplace_back(whole_region(outputs[i].sizes()));
    region.source = {0, offset, strides};
    region.destination.tensor = i;
    offset += region.sizes[axis] * strides[axis];
  }
  return regions;
}

enum class Padding { constant, edge, reflect, symmetric };

Padding padding_of(const Call& call) {
  return call.attributes().choice<Padding>("pad_mode", {"constant", "edge", "reflect", "symmetric"});
}

// A negative amount crops.
Facts infer_pad(const Call& call) {
  const Padding padding = padding_of(call);
  Dims dims = call.input(0).dims();
  const Dims before = integer_list(call, 1, std::ssize(dims), "pads_begin");
  const Dims after = integer_list(call, 2, std::ssize(dims), "pads_end");
  if (padding == Padding::constant) {
    shared_type(call, {0, 3});
    require(!call.input(3).shape || product(call.input(3).dims()).may_be(1), "the value must be a scalar, but is {}",
            call.input(3));
  }
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t most = std::max(before[axis].min(), after[axis].min());
    const int64_t needed = padding == Padding::edge ? 1 : most;
    require(
        padding == Padding::constant || most <= 0 || dims[axis].max() - (padding == Padding::reflect ? 1 : 0) >= needed,
        "axis {} has the size {}, too small for {} padding of {}", axis, dims[axis], call.attributes().text("pad_mode"),
        most);
    dims[axis] = dims[axis] + (before[axis] + after[axis]);
  }
  return {{call.input(0).type, dims}};
}

// The stretches before, in and after the input, on an output axis whose element i stands at i - before of the input.
Stretches pad_stretches(Padding padding, int64_t size, int64_t before, int64_t length) {
  const int64_t first = std::clamp<int64_t>(before, 0, length);
  const int64_t last = std::clamp<int64_t>(before + size, 0, length);
  const Stretch inside{first, last - first, first - before};
  if (padding == Padding::constant) return {{0, first, 0, 0}, inside, {last, length - last, 0, 0}};
  if (padding == Padding::edge) return {{0, first, 0, 0}, inside, {last, length - last, size - 1, 0}};
  const int64_t repeat = padding == Padding::symmetric ? 1 : 0;
  return {{0, first, before - repeat, -1}, inside, {last, length - last, 2 * size - 2 + repeat - (last - before), -1}};
}

Regions pad_regions(const Call& call, std::span<const Fact> outputs) {
  const Padding padding = padding_of(call);
  const Ints input = call.input(0).sizes();
  const Ints output = outputs[0].sizes();
  const Ints before = call.ints(1);
  std::vector<Stretches> axes;
  axes.reserve(input.size());
  for (size_t axis = 0; axis < input.size(); ++axis) {
    axes.push_back(pad_stretches(padding, input[axis], before[axis], output[axis]));
  }
  if (padding != Padding::constant) return stretch_regions(input, output, axes);

  // Axis by axis, two slabs are filled and the box shrinks to what lies between them.
  Regions regions;
  std::vector<Stretches> box = whole_stretches(output);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    box[axis] = {axes[axis][0], axes[axis][2]};
    for (Region& slab : stretch_regions(input, output, box)) {
      slab.source = {3, 0, Ints(input.size())};
      regions.push_back(std::move(slab));
    }
    box[axis] = {axes[axis][1]};
  }
  std::ranges::move(stretch_regions(input, output, box), std::back_inserter(regions));
  return regions;
}

const Rows rows{
    {.name = "Concat",
     .inputs = {1, Op::any_number},
     .attributes = {{"axis", int64_t{0}}},
     .infer = infer_concat,
     .regions = concat_regions},
    {.name = "Split",
     .inputs = {2},
     .attributes = {{"num_splits", int64_t{1}}},
     .host_inputs = {1},
     .infer = [](const Call& call) { return parts_of(call, equal_lengths); },
     .regions = split_regions},
    {.name = "VariadicSplit",
     .inputs = {3},
     .host_inputs = {1, 2},
     .infer = [](const Call& call) { return parts_of(call, listed_lengths); },
     .regions = split_regions},
    {.name = "Pad",
     .inputs = {4},
     .attributes = {{"pad_mode", std::string("constant")}},
     .host_inputs = {1, 2},
     .infer = infer_pad,
     .regions = pad_regions},
};

}  // namespace
}  // namespace tannin::ir
