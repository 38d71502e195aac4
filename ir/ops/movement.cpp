// Ops that rearrange or repeat all elements of one tensor.

#include <algorithm>

#include "ir/ops/signature.hpp"
#include "ir/ops/stretches.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// An empty order reverses the axes.
std::optional<Ints> transpose_order(const Call& call) {
  require_integers(call, 1, "the order");
  std::optional<Ints> order = call.input(1).ints();
  if (!order) return std::nullopt;
  const int64_t rank = call.input(0).shape || order->empty() ? call.input(0).rank() : std::ssize(*order);
  if (order->empty()) {
    order = ints_between(0, rank);
    std::ranges::reverse(*order);
  }
  require(std::ssize(*order) == rank, "the order lists {} axes, but the input is {}", order->size(), call.input(0));
  return distinct_axes(*order, rank);
}

Facts infer_transpose(const Call& call) {
  const Fact& input = call.input(0);
  const std::optional<Ints> order = transpose_order(call);
  Dims dims(order ? std::ssize(*order) : input.rank(), Dim::any_size());
  for (size_t axis = 0; order && input.shape && axis < dims.size(); ++axis) dims[axis] = input.dims()[(*order)[axis]];
  return {{input.type, dims}};
}

Regions transpose_regions(const Call& call, std::span<const Fact> outputs) {
  Region region = whole_region(outputs[0].sizes());
  const Ints strides = dense_strides(call.input(0).sizes());
  std::ranges::transform(*transpose_order(call), region.source.strides.begin(),
                         [&](int64_t axis) { return strides[axis]; });
  return {region};
}

enum class Broadcasting { numpy, bidirectional, mapped };

Broadcasting broadcasting_of(const Call& call) {
  return call.attributes().choice<Broadcasting>("mode", {"numpy", "bidirectional", "explicit"});
}

// The output's axis for each of the input's.
std::optional<Ints> broadcast_axes(const Call& call, int64_t rank) {
  const int64_t own = call.input(0).rank();
  require(own <= rank, "{} cannot be broadcast to rank {}", call.input(0), rank);
  if (own == 0 || broadcasting_of(call) != Broadcasting::mapped) return ints_between(rank - own, rank);
  const Dims axes = integer_list(call, 2, own, "the axes mapping");
  return is_static(axes) ? std::optional(distinct_axes(to_ints(axes), rank)) : std::nullopt;
}

Facts infer_broadcast(const Call& call) {
  const Fact& input = call.input(0);
  require_integers(call, 1, "the target shape");
  std::optional<Dims> dims = call.input(1).partial_ints();
  if (!dims) return {{input.type, std::nullopt}};
  std::ranges::transform(*dims, dims->begin(), &Dim::as_size);
  if (broadcasting_of(call) == Broadcasting::bidirectional) return {{input.type, broadcast(input.dims(), *dims)}};
  const std::optional<Ints> axes = input.shape ? broadcast_axes(call, std::ssize(*dims)) : std::nullopt;
  for (size_t axis = 0; axes && axis < axes->size(); ++axis) {
    const Dim own = input.dims()[axis];
    if (own.may_be(1)) continue;
    const std::optional<Dim> merged = merge((*dims)[(*axes)[axis]], own);
    if (!merged) fail("{} cannot be broadcast to {}", input, to_string(*dims));
    (*dims)[(*axes)[axis]] = *merged;
  }
  return {{input.type, dims}};
}

Regions broadcast_regions(const Call& call, std::span<const Fact> outputs) {
  Region region = whole_region(outputs[0].sizes());
  const Ints sizes = call.input(0).sizes();
  const Ints strides = dense_strides(sizes);
  const Ints axes = *broadcast_axes(call, outputs[0].rank());
  std::ranges::fill(region.source.strides, 0);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (sizes[axis] != 1) region.source.strides[axes[axis]] = strides[axis];
  }
  return {region};
}

// The shorter of a Tile's shape and repeats gets ones in front.
Dims with_ones(Dims dims, size_t rank) {
  dims.insert(dims.begin(), std::max(rank, dims.size()) - dims.size(), 1);
  return dims;
}

Facts infer_tile(const Call& call) {
  const Fact& input = call.input(0);
  require_integers(call, 1, "the repeats");
  const std::optional<Dims> listed = call.input(1).partial_ints();
  if (!listed) return {{input.type, std::nullopt}};
  Dims dims = with_ones(input.dims(), listed->size());
  const Dims repeats = with_ones(*listed, dims.size());
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * maximum(repeats[axis], 0);
  return {{input.type, dims}};
}

// Each axis of the output splits into (repeat, position in the input).
Regions tile_regions(const Call& call, std::span<const Fact> outputs) {
  const Ints full = outputs[0].sizes();
  if (product(full) == 0) return {};
  const Ints sizes = to_ints(with_ones(call.input(0).dims(), full.size()));
  const Ints from = dense_strides(sizes);
  const Ints to = dense_strides(full);
  Region region;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    region.sizes.insert(region.sizes.end(), {full[axis] / sizes[axis], sizes[axis]});
    region.source.strides.insert(region.source.strides.end(), {0, from[axis]});
    region.destination.strides.insert(region.destination.strides.end(), {to[axis] * sizes[axis], to[axis]});
  }
  return {region};
}

Regions reverse_regions(const Call& call, std::span<const Fact> outputs) {
  const Ints sizes = outputs[0].sizes();
  const Ints listed = call.ints(1);
  const bool is_mask = call.attributes().choice<bool>("mode", {"index", "mask"});
  std::vector<Stretches> axes = whole_stretches(sizes);
  for (int64_t i = 0; i < std::ssize(listed); ++i) {
    const int64_t axis = normalize_axis(is_mask ? i : listed[i], std::ssize(sizes));
    if (!is_mask || listed[i] != 0) axes[axis] = {{.length = sizes[axis], .from = sizes[axis] - 1, .step = -1}};
  }
  return stretch_regions(sizes, sizes, axes);
}

// Shifts along one axis add up, and a single shift applies to all the axes.
Regions roll_regions(const Call& call, std::span<const Fact> outputs) {
  const Ints sizes = outputs[0].sizes();
  if (product(sizes) == 0) return {};
  const Ints shifts = call.ints(1);
  const Ints listed = call.ints(2);
  require(shifts.size() == 1 || shifts.size() == listed.size(), "there are {} shifts for {} axes", shifts.size(),
          listed.size());
  Ints totals(sizes.size());
  std::vector<Stretches> axes = whole_stretches(sizes);
  for (size_t i = 0; i < listed.size(); ++i) {
    const int64_t axis = normalize_axis(listed[i], std::ssize(sizes));
    const int64_t size = sizes[axis];
    const int64_t shift = totals[axis] = (totals[axis] + shifts[i % shifts.size()] % size + size) % size;
    axes[axis] = {{.length = shift, .from = size - shift}, {.to = shift, .length = size - shift}};
  }
  return stretch_regions(sizes, sizes, axes);
}

const Rows rows{
    {.name = "Transpose", .inputs = {2}, .host_inputs = {1}, .infer = infer_transpose, .regions = transpose_regions},
    {.name = "Broadcast",
     .inputs = {2, 3},
     .attributes = {{"mode", std::string("numpy")}},
     .host_inputs = {1, 2},
     .infer = infer_broadcast,
     .regions = broadcast_regions},
    {.name = "Tile", .inputs = {2}, .host_inputs = {1}, .infer = infer_tile, .regions = tile_regions},
    {.name = "Reverse",
     .inputs = {2},
     .attributes = {{"mode", std::string("index")}},
     .host_inputs = {1},
     .infer = infer_like_input,
     .regions = reverse_regions},
    {.name = "Roll", .inputs = {3}, .host_inputs = {1, 2}, .infer = infer_like_input, .regions = roll_regions},
};

}  // namespace
}  // namespace tannin::ir
