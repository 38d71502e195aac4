// Ops that move blocks between axes. Each splits axes, transposes and merges, so its Transpose can join its
// neighbours'.

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

void require_multiple(const Term& x, int64_t axis, const Dim& factor) {
  const Dim size = x.dims()[axis];
  require(!size.is_static() || !factor.is_static() || (factor.value() > 0 && size.value() % factor.value() == 0),
          "axis {} of {} is not a multiple of {}", axis, x.fact(), factor);
}

struct Blocks {
  explicit Blocks(const Call& call)
      : size(bounded_integer(call, "block_size", 1)),
        space(call.input(0).rank() - 2),
        is_depth_first(call.attributes().choice<bool>("mode", {"blocks_first", "depth_first"})) {
    require(space >= 1, "the input is {}, but must have a batch, channels and space", call.input(0));
  }

  int64_t size;
  int64_t space;
  bool is_depth_first;
};

// [N, b..., C, D...] or [N, C, b..., D...] becomes [N, C, D1, b, D2, b, ...].
Values decompose_depth_to_space(const Call& call, Graph& graph, const Values& inputs) {
  const Term x(graph, inputs[0]);
  const auto [size, space, is_depth_first] = Blocks(call);
  const Ints block(space, size);
  require_multiple(x, 1, product(block));
  const Term channels = x.size(1) / x.integer(product(block));
  const Term depth = is_depth_first ? concat({channels, x.ints(block)}) : concat({x.ints(block), channels});
  Ints order{0, is_depth_first ? 1 : space + 1};
  for (int64_t i = 0; i < space; ++i) order.insert(order.end(), {space + 2 + i, (is_depth_first ? 2 : 1) + i});
  const Term blocks = x.reshaped({x.size(0), depth, x.sizes(2)}).transposed(order);
  return {blocks.reshaped({x.size(0), channels, x.sizes(2) * x.integer(size)})};
}

Values decompose_space_to_depth(const Call& call, Graph& graph, const Values& inputs) {
  const Term x(graph, inputs[0]);
  const auto [size, space, is_depth_first] = Blocks(call);
  Terms split{x.sizes(0, 2)};
  Ints order{0};
  for (int64_t i = 0; i < space; ++i) {
    require_multiple(x, i + 2, size);
    split.insert(split.end(), {x.size(i + 2) / x.integer(size), x.ints({size})});
    order.push_back(3 + 2 * i);
  }
  order.insert(is_depth_first ? order.begin() + 1 : order.end(), 1);
  for (int64_t i = 0; i < space; ++i) order.push_back(2 + 2 * i);
  const Term channels = x.size(1) * x.integer(product(Ints(space, size)));
  return {x.reshaped(split).transposed(order).reshaped({x.size(0), channels, x.sizes(2) / x.integer(size)})};
}

// The axis is split into [group, rest], and those two change places.
Values decompose_shuffle_channels(const Call& call, Graph& graph, const Values& inputs) {
  const Term x(graph, inputs[0]);
  const int64_t axis = normalize_axis(call.attributes().integer("axis"), x.rank());
  const int64_t group = bounded_integer(call, "group", 1);
  require_multiple(x, axis, group);
  const Term split =
      x.reshaped({x.sizes(0, axis), x.ints({group}), x.size(axis) / x.integer(group), x.sizes(axis + 1)});
  return {split.moved(axis, axis + 1).reshaped({x.shape()})};
}

// [N, D1 / b1, b1, ...] becomes [b1, ..., N, D1 / b1, ...].
Values decompose_space_to_batch(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term x = in[0].padded(in[2], in[3]);
  const Term block = in[1].to(element::i64);
  const Dims sizes = integer_list(call, 1, x.rank(), "the block shape");
  Terms split{x.size(0)};
  Ints blocks;
  Ints positions{0};
  for (int64_t axis = 1; axis < x.rank(); ++axis) {
    require_multiple(x, axis, sizes[axis]);
    const Term size = block.slice(0, axis, axis + 1);
    split.insert(split.end(), {x.size(axis) / size, size});
    blocks.push_back(2 * axis);
    positions.push_back(2 * axis - 1);
  }
  blocks.append_range(positions);
  const Term batch = x.size(0) * block.reduce("ReduceProd", {0});
  return {x.reshaped(split).transposed(blocks).reshaped({batch, (x.shape() / block).slice(0, 1, x.rank())})};
}

Values decompose_batch_to_space(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term& x = in[0];
  const int64_t rank = x.rank();
  require(rank >= 2, "the input is {}, but must have a batch and space", call.input(0));
  require_multiple(x, 0, product(integer_list(call, 1, rank, "the block shape")));
  const Term block = in[1].to(element::i64).slice(0, 1, rank);
  const Term batch = x.size(0) / block.reduce("ReduceProd", {0});
  Ints order{rank - 1};
  for (int64_t axis = 1; axis < rank; ++axis) order.insert(order.end(), {rank - 1 + axis, axis - 1});
  const Term whole = x.reshaped({block, batch, x.sizes(1)}).transposed(order).reshaped({batch, x.sizes(1) * block});
  return {whole.padded(-in[2].to(element::i64), -in[3].to(element::i64))};
}

// Darknet reads the input as [N, C / s^2, H * s, W * s] and moves that tensor's space into its depth.
Values decompose_reorg_yolo(const Call& call, Graph& graph, const Values& inputs) {
  const Term x(graph, inputs[0]);
  dims_of_rank(call, 0, 4, "the input");
  const Ints& strides = call.attributes().ints("stride");
  require(!strides.empty() && strides[0] > 0 && strides[0] <= largest_attribute, "the stride must be positive");
  const int64_t s = strides[0];
  require_multiple(x, 1, s * s);
  const Term wide = x.reshaped({x.size(0), x.size(1) / x.integer(s * s), x.sizes(2) * x.integer(s)});
  const Term moved = wide.apply("SpaceToDepth", {}, {{"block_size", s}});
  return {moved.reshaped({x.size(0), x.size(1) * x.integer(s * s), x.sizes(2) / x.integer(s)})};
}

Op block_op(std::string_view name, decltype(Op::decompose) decompose) {
  return {.name = name,
          .attributes = {{"block_size", int64_t{1}}, {"mode", std::string("blocks_first")}},
          .decompose = decompose};
}

const Rows rows{
    block_op("DepthToSpace", decompose_depth_to_space),
    block_op("SpaceToDepth", decompose_space_to_depth),
    {.name = "ShuffleChannels",
     .attributes = {{"axis", int64_t{1}}, {"group", int64_t{1}}},
     .decompose = decompose_shuffle_channels},
    {.name = "SpaceToBatch", .inputs = {4}, .host_inputs = {1, 2, 3}, .decompose = decompose_space_to_batch},
    {.name = "BatchToSpace", .inputs = {4}, .host_inputs = {1, 2, 3}, .decompose = decompose_batch_to_space},
    {.name = "ReorgYolo", .attributes = {{"stride", Ints{}}}, .decompose = decompose_reorg_yolo},
};

}  // namespace
}  // namespace tannin::ir
