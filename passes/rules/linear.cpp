#include <algorithm>
#include <utility>

#include "passes/axes.hpp"
#include "passes/shaping.hpp"
#include "passes/stages.hpp"
#include "passes/traces.hpp"

namespace tannin::passes {
namespace {

// An empty list stands for zeros, and the lists count for nothing unless padding is explicit.
Ints explicit_pads(const Node& node, std::string_view name) {
  Ints pads = node.attributes.text("auto_pad") == "valid" ? Ints() : node.attributes.ints(name);
  pads.resize(rank_of(node.inputs[0]) - 2);
  return pads;
}

// convolution(pad(x) with zeros) = convolution(x) with more padding
Replacement padded_convolution(Match& m) {
  const Node& pad = *m.input(0).node;
  if (pad.attributes.text("pad_mode") != "constant" || !is_filled_with(pad.inputs[3], 0)) return {};
  if (m.root.attributes.text("auto_pad").starts_with("same")) return {};
  ir::Attributes changes{{"auto_pad", std::string("explicit")}};
  for (const int side : {1, 2}) {
    std::optional<Ints> added = pad.inputs[side].fact().ints();
    if (!added) return {};
    if (m.root.channels_last) added = picked(*added, to_channels_first(std::ssize(*added)));
    // A window's attributes are bounded more tightly than a tensor's sizes.
    const auto is_usable = [](int64_t amount) { return amount >= 0 && amount < (1 << 16); };
    if ((*added)[0] != 0 || (*added)[1] != 0 || !std::ranges::all_of(*added, is_usable)) return {};
    const std::string_view name = side == 1 ? "pads_begin" : "pads_end";
    Ints pads = explicit_pads(m.root, name);
    for (size_t axis = 0; axis < pads.size(); ++axis) pads[axis] += (*added)[axis + 2];
    changes.set(name, pads);
  }
  return m.remake({pad.inputs[0], m.input(1)}, changes);
}

// An average whose one window is the whole image is a mean.
Replacement global_average(Match& m) {
  const int64_t rank = rank_of(m.input(0));
  const Ints space = ir::ints_between(2, rank);
  if (m.root.channels_last || !same(picked(dims_of(m.output()), space), Dims(space.size(), 1))) return {};
  if (m.root.is("AvgPool")) {
    const ir::Attributes& attributes = m.root.attributes;
    const Ints none(space.size(), 0);
    if (!same(picked(dims_of(m.input(0)), space), ir::to_dims(attributes.ints("kernel"))) ||
        explicit_pads(m.root, "pads_begin") != none || explicit_pads(m.root, "pads_end") != none ||
        ir::product(attributes.ints("dilations")) != 1) {
      return {};
    }
  }
  return m.make("ReduceMean", {m.input(0), m.graph.add_ints(space)}, {{"keep_dims", true}});
}

// An adaptive pool whose windows are evenly spaced and of one size is a plain pool.
Replacement even_pool(Match& m) {
  if (m.root.outputs.size() > 1 && !m.root.outputs[1].uses.empty()) return {};
  Ints kernel;
  Ints strides;
  for (const int64_t axis : ir::ints_between(2, rank_of(m.input(0)))) {
    const Dim input = dims_of(m.input(0))[axis];
    const Dim output = dims_of(m.output())[axis];
    if (!input.is_static() || !output.is_static() || output.is(0) || input.value() < output.value()) return {};
    if (input.value() % output.value() > 1) return {};
    strides.push_back(input.value() / output.value());
    kernel.push_back(ir::ceil_div(input.value(), output.value()));
  }
  if (std::ranges::count(kernel, 1) == std::ssize(kernel)) return m.input(0);
  return m.make(m.root.is("AdaptiveMaxPool") ? "MaxPool" : "AvgPool", {m.input(0)},
                {{"kernel", kernel}, {"strides", strides}});
}

// The same numbers as f32, if they are 8-bit integers or differences of those.
Value bytes_as_floats(Graph& graph, Value value, int depth = 2) {
  const Node& node = *value.node;
  const auto converted = [&](Value x) { return graph.add("Convert", {x}, {{"destination_type", element::f32}}); };
  if (is_constant(value)) {
    const ir::Constant& contents = *value.fact().constant;
    if (contents.stored_type().bitwidth() <= 8 || contents.compression() != nullptr)
      return graph.add_constant(contents.widened(element::f32));
    return std::ranges::all_of(*value.fact().ints(), [](int64_t x) { return x > -256 && x < 256; }) ? converted(value)
                                                                                                    : Value{};
  }
  if (node.is("Convert")) {
    const element::Type type = node.inputs[0].fact().type;
    return type.is_integral() && type.bitwidth() <= 8 ? converted(node.inputs[0]) : Value{};
  }
  if (depth == 0 || !(node.is("Subtract") || node.op->is_view)) return {};
  Values inputs = node.inputs;
  for (Value& input : std::span(inputs).first(node.op->is_view ? 1 : 2)) {
    input = bytes_as_floats(graph, input, depth - 1);
    if (!input) return {};
  }
  return graph.add_like(node, inputs).output();
}

// f32(a b + bias) = f32(a) f32(b) + f32(bias) for quantized operands. Their products are exact in f32, and the sum is
// rounded either way.
Rule integer_product() {
  const Pattern product = any_op_of({"MatMul", "Convolution", "GroupConvolution"});
  const Pattern bias;
  return {"integer product", op("Convert", {one_of({product, product + bias})}), [=](Match& m) -> Replacement {
            if (m.output().fact().type != element::f32 || m.input(0).fact().type != element::i32) return {};
            const Node& node = *m[product].node;
            const Values operands{bytes_as_floats(m.graph, node.inputs[0]), bytes_as_floats(m.graph, node.inputs[1])};
            if (!operands[0] || !operands[1]) return {};
            const Value y = m.graph.add_like(node, operands).output();
            return m[bias] ? m.make("Add", {y, m.remake({m[bias]}).output()}) : y;
          }};
}

Replacement max_pool_without_indices(Match& m) {
  if (m.root.outputs.size() == 1 || !m.root.outputs[1].uses.empty()) return {};
  return m.make("MaxPool", m.root.inputs, m.root.attributes);
}

// matmul(transpose(a), b) = matmul(a, b) with transpose_a, and likewise for b.
Replacement transposed_operand(Match& m, bool (*is_wanted)(Value)) {
  for (const int side : {0, 1}) {
    const Node& node = *m.input(side).node;
    const std::optional<Ints> order = order_of(node);
    if (!order || order->size() < 2 || order != matrix_transposition(std::ssize(*order))) continue;
    if (!is_wanted(node.inputs[0])) continue;
    const std::string flag = side == 0 ? "transpose_a" : "transpose_b";
    Values inputs = m.root.inputs;
    inputs[side] = node.inputs[0];
    return m.remake(inputs, {{flag, !m.root.attributes.flag(flag)}});
  }
  return {};
}

// view(matmul(view(x), w) + b) = matmul(view(x), w) + b, with x seen with the result's leading axes.
Rule unflattened_matmul() {
  const Pattern x;
  const Pattern rows = view(x).shared();
  const Pattern weights = constant();
  const Pattern bias = constant();
  const Pattern matmul = op("MatMul", {rows, weights});
  return {"unflattened matmul", view(one_of({matmul + bias, matmul})), [=](Match& m) -> Replacement {
            const Node& old = *m[matmul].node;
            if (rank_of(m.output()) < 3 || rank_of(m[rows]) != 2 || rank_of(m[weights]) != 2) return {};
            Dims dims = dims_of(m.output());
            if (old.attributes.flag("transpose_a") || !same(dims.back(), dims_of(m[matmul]).back())) return {};
            dims.back() = dims_of(m[rows]).back();
            const Value unflattened = simple_reshape(m.graph, m[x], dims);
            if (!unflattened) return {};
            const Value y = m.make("MatMul", {unflattened, m[weights]}, old.attributes);
            if (!m[bias]) return y;
            const Dim& columns = dims_of(y).back();
            if (rank_of(m[bias]) == 0 || !same(dims_of(m[bias]).back(), columns)) return {};
            if (!columns.is(m[bias].fact().constant->count())) return {};
            return m.make("Add", {y, simple_reshape(m.graph, m[bias], {columns})});
          }};
}

// rows * weights + bias, which nothing but the one user reads.
struct Projection {
  const Node* matmul;
  const Node* add;
  Value bias;

  Value rows() const { return matmul->inputs[0]; }
  const ir::Constant& weights() const { return *matmul->inputs[1].fact().constant; }
  bool is_transposed() const { return matmul->attributes.flag("transpose_b"); }
  int64_t width() const { return weights().sizes()[is_transposed() ? 0 : 1]; }
};

std::optional<Projection> projection_of(Value value) {
  Projection found{value.node, nullptr, {}};
  if (value.node->is("Add") && has_one_use(value)) {
    const int side = is_constant(value.node->inputs[0]) ? 0 : 1;
    found = {value.node->inputs[1 - side].node, value.node, value.node->inputs[side]};
  }
  const Node& matmul = *found.matmul;
  if (!matmul.is("MatMul") || matmul.outputs[0].uses.size() != 1 || !is_constant(matmul.inputs[1])) return std::nullopt;
  const ir::Constant& weights = found.weights();
  // Weights that are joined as they are read would no longer be known as codes.
  if (matmul.attributes.flag("transpose_a") || (!found.is_transposed() && weights.compression() != nullptr))
    return std::nullopt;
  if (weights.sizes().size() != 2 || weights.stored_type().size() > sizeof(float) || weights.count() == 0 ||
      weights.count() * weights.stored_type().bitwidth() % 8 != 0)
    return std::nullopt;
  if (found.bias) {
    const bool is_row =
        is_constant(found.bias) && rank_of(found.bias) > 0 && dims_of(found.bias).back().is(found.width());
    if (!is_row || found.bias.fact().constant->count() != found.width()) return std::nullopt;
  }
  return rank_of(value) == rank_of(found.rows()) ? std::optional(found) : std::nullopt;
}

// Matrices side by side, joined as they are read.
ir::Constant beside(const std::vector<ir::Constant>& parts) {
  int64_t width = 0;
  for (const ir::Constant& part : parts) width += part.sizes()[1];
  const auto read = [=](int64_t first, std::span<float> values) {
    const int64_t last = first + std::ssize(values);
    const int64_t first_row = first / width;
    const int64_t rows = ir::ceil_div(last, width) - first_row;
    std::vector<float> block;
    int64_t left = 0;
    for (const ir::Constant& part : parts) {
      const int64_t own = part.sizes()[1];
      block.resize(rows * own);
      part.read(first_row * own, block);
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t start = (first_row + row) * width + left;
        const int64_t from = std::max(start, first);
        if (const int64_t to = std::min(start + own, last); from < to)
          std::copy_n(&block[row * own + from - start], to - from, &values[from - first]);
      }
      left += own;
    }
  };
  return ir::Constant(parts[0].stored_type(), {parts[0].sizes()[0], width}, read).widened(parts[0].type());
}

// (x a + p, x b + q) = split(x [a, b] + [p, q])
Values merged(Graph& graph, const std::vector<Projection>& projections) {
  const size_t first = graph.nodes().size();
  std::vector<ir::Constant> weights;
  Values biases;
  Ints widths;
  for (const Projection& each : projections) {
    weights.push_back(each.weights());
    widths.push_back(each.width());
    biases.push_back(
        each.bias ? simple_reshape(graph, each.bias, {each.width()})
                  : graph.add_constant(ir::make_tensor(each.weights().type(), {each.width()}, Ints(each.width()))));
  }
  const Node& model = *projections.front().matmul;
  const ir::Constant joined = projections.front().is_transposed() ? ir::Constant::stack(weights) : beside(weights);
  Value all = graph.add("MatMul", {model.inputs[0], graph.add_constant(joined)}, model.attributes);
  if (std::ranges::any_of(projections, [](const Projection& each) { return each.add != nullptr; })) {
    all = graph.add("Add", {all, graph.add("Concat", biases, {{"axis", int64_t{0}}})});
  }
  Node& split = graph.add_node("VariadicSplit", {all, graph.add_scalar(element::i64, -1), graph.add_ints(widths)}, {},
                               static_cast<int>(widths.size()));
  for (const auto& node : graph.nodes().subspan(first)) {
    node->name = model.name;
    for (const Projection& each : projections) {
      inherit_origins(*node, *each.matmul);
      if (each.add != nullptr) inherit_origins(*node, *each.add);
    }
  }
  return Replacement(split).values;
}

// Queries, keys and values that are projections of one tensor come from one MatMul.
Replacement merged_projections(Match& m) {
  const std::optional<Projection> values = projection_of(m.input(2));
  if (!values) return {};
  std::vector<Projection> siblings;
  Ints places;
  for (const int i : {0, 1, 2}) {
    const std::optional<Projection> each = projection_of(m.input(i));
    if (each && has_one_use(m.input(i)) && each->rows() == values->rows() &&
        each->is_transposed() == values->is_transposed() &&
        each->weights().stored_type() == values->weights().stored_type()) {
      siblings.push_back(*each);
      places.push_back(i);
    }
  }
  if (siblings.size() < 2) return {};
  Values inputs = m.root.inputs;
  const Values parts = merged(m.graph, siblings);
  for (size_t i = 0; i < parts.size(); ++i)
    copy_traces_to_part(std::exchange(inputs[places[i]], parts[i]), parts[i], *siblings[i].matmul);
  return m.remake(inputs);
}

}  // namespace

const Rules& linear_rules() {
  static const Rules rules{
      {"padded convolution", any_op_of({"Convolution", "GroupConvolution"}, {op("Pad").shared()}), padded_convolution},
      {"global average", any_op_of({"AvgPool", "AdaptiveAvgPool"}), global_average},
      {"even pool", any_op_of({"AdaptiveAvgPool", "AdaptiveMaxPool"}), even_pool},
      integer_product(),
      {"max pool without indices", op("MaxPool"), max_pool_without_indices},
      {"transposed weights", op("MatMul"), [](Match& m) { return transposed_operand(m, is_constant); }},
      unflattened_matmul(),
  };
  return rules;
}

const Rules& projection_rules() {
  static const Rules rules{
      {"transposed operand", op("MatMul"), [](Match& m) { return transposed_operand(m, [](Value) { return true; }); }},
      {"merged projections", op("Attention"), merged_projections},
  };
  return rules;
}

}  // namespace tannin::passes
