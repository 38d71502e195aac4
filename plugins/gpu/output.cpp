#include "plugins/gpu/output.hpp"

#include <algorithm>
#include <map>

#include "plugins/gpu/parameters.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::gpu {
namespace {

// With eight operands, the strides for more axes would not fit the 1024 bytes of arguments that every device takes.
constexpr int64_t highest_rank = 8;

std::map<int, element::Type> inputs_of(const ir::Chain& chain) {
  std::map<int, element::Type> inputs;
  for (const ir::Instruction& step : chain) {
    for (const ir::Operand& argument : step.arguments) {
      if (argument.kind == ir::Operand::Kind::input) inputs.emplace(argument.index, argument.type);
    }
  }
  return inputs;
}

/// The name that a parameter's declaration ends with, or what passes a MEMORY on.
std::string argument_for(const std::string& parameter) {
  return parameter.starts_with("MEMORY") ? "PASS" + parameter.substr(6) : parameter.substr(parameter.find(' ') + 1);
}

}  // namespace

bool Output::can_apply(const ir::Node& node, const ir::Chain& chain) {
  const ir::Fact& output = node.outputs[0].fact;
  const auto has_rank = [&](const auto& input) { return node.inputs[input.first].fact().shape.has_value(); };
  return output.shape && output.rank() <= highest_rank && can_print(chain) &&
         std::ranges::all_of(inputs_of(chain), has_rank);
}

Output::Output() : chain_({}) {}

Output::Output(const ir::Node& node, element::Type head, Quads quads)
    : head_(head), type_(node.outputs[0].fact.type), quads_(quads), chain_(node.epilogue) {
  for (const auto& [input, type] : inputs_of(node.epilogue)) {
    operands_.push_back({input, type, node.inputs[input].fact().constant != nullptr, {}});
  }
  if (!operands_.empty()) find_runs(node);
}

bool Output::Operand::serves_all_rows() const {
  return is_constant &&
         std::all_of(reaches.begin(), reaches.end() - 1, [](Reach reach) { return reach == Reach::repeats; });
}

void Output::find_runs(const ir::Node& node) {
  const ir::Dims& full = node.outputs[0].fact.dims();
  const int64_t rank = std::ssize(full);
  const auto reaches_along = [&](int64_t axis) {
    std::vector<Reach> reaches;
    for (const Operand& operand : operands_) {
      const ir::Dims& dims = node.inputs[operand.input].fact().dims();
      const ir::Dim own = rank - axis <= std::ssize(dims) ? dims.end()[axis - rank] : 1;
      const bool follows = !own.may_be(1) || (!own.is(1) && same(own, full[axis]));
      reaches.push_back(own.is(1) ? Reach::repeats : follows ? Reach::follows : Reach::unknown);
    }
    return reaches;
  };
  const auto append = [&](const std::vector<Reach>& reaches) {
    for (size_t i = 0; i < reaches.size(); ++i) operands_[i].reaches.push_back(reaches[i]);
  };
  std::vector<Reach> previous;
  for (int64_t axis = 0; axis < rank - 1; ++axis) {
    if (full[axis].is(1)) continue;
    const std::vector<Reach> reaches = reaches_along(axis);
    if (reaches != previous || std::ranges::contains(reaches, Reach::unknown)) {
      append(reaches);
      run_ends_.emplace_back();
    }
    run_ends_.back() = axis + 1;
    previous = reaches;
  }
  append(reaches_along(rank - 1));
}

std::string Output::print_load(const Operand& operand, std::vector<std::string>& parameters) const {
  const std::string name = fmt::format("input{}", operand.input);
  parameters.push_back(fmt::format("MEMORY({})", name));
  std::string start = "0";
  for (size_t run = 0; run < run_ends_.size(); ++run) {
    if (operand.reaches[run] == Reach::repeats) continue;
    parameters.push_back(fmt::format("int {}_stride{}", name, run));
    start += fmt::format(" + at{1} * {0}_stride{1}", name, run);
  }
  const std::string quad = fmt::format("fetch4_{0}(AT({0}), {1} + column, 1, count)", name, start);
  const std::string one = fmt::format("fetch4_{0}(AT({0}), {1}, 0, 4)", name, start);
  std::string value = operand.reaches.back() == Reach::follows ? quad : one;
  if (operand.reaches.back() == Reach::unknown) {
    parameters.push_back(fmt::format("int {}_follows", name));
    value = fmt::format("{}_follows ? {} : {}", name, quad, one);
  }
  return fmt::format("  inputs->{} = {};\n", name, value);
}

void Output::add_to(Source& source) const {
  source.include("formulas.cl").tensor("head", head_).tensor("result", type_, quads_);
  std::vector<std::string> parameters{"MEMORY(result)", "Plane output"};
  std::string for_column;
  std::string body = "  int at0 = row;\n";
  for (size_t run = run_ends_.size(); run-- > 1;) {
    parameters.push_back(fmt::format("Divisor run{}", run));
    body += fmt::format("  const int at{0} = peel(&at0, run{0});\n", run);
  }
  std::string element_parameters = "head_value head";
  std::string lane = "head.lane";
  std::string members = " char none;";
  for (const Operand& operand : operands_) {
    source.tensor(fmt::format("input{}", operand.input), operand.type, quads_);
    (operand.serves_all_rows() ? for_column : body) += print_load(operand, parameters);
    element_parameters += fmt::format(", input{0}_value input{0}", operand.input);
    members += fmt::format(" input{0}_stored4 input{0};", operand.input);
    lane += fmt::format(", widen_input{0}(inputs.input{0}).lane", operand.input);
  }
  for (size_t i = 0; i < chain_.literals.size(); ++i) {
    parameters.push_back(fmt::format("float literal{}", i));
    element_parameters += ", " + parameters.back();
    lane += ", " + argument_for(parameters.back());
  }
  source.append(fmt::format(R"(#define OUTPUT_PARAMETERS {}
#define OUTPUT_ARGUMENTS {}
#define LANE(lane) finish_element({})
INLINE result_value finish_element({}) {{
{}}}
typedef struct {{{} }} Inputs;
INLINE void fetch_for_column(Inputs* inputs, int column, int count, OUTPUT_PARAMETERS) {{
{}}}
INLINE void fetch_for_row(Inputs* inputs, int row, int column, int count, OUTPUT_PARAMETERS) {{
{}}}
INLINE void finish_quad(int row, int column, int count, head_value4 head, Inputs inputs, OUTPUT_PARAMETERS) {{
  store4_result(AT(result), row * output.row_stride + column, count, (result_value4)(LANE(x), LANE(y), LANE(z), LANE(w)));
}}
)",
                            join(parameters, ", "), join(parameters, ", ", argument_for), lane, element_parameters,
                            chain_.statements, members, for_column, body));
  source.include("output.cl");
}

Arguments Output::arguments(const runtime::Operands& operands) const {
  const runtime::View& output = *operands.outputs[0];
  const std::span<const int64_t> sizes = output.sizes;
  Arguments arguments{output, plane_of(output)};
  for (size_t run = run_ends_.size(); run-- > 1;) {
    arguments.add(divisor(ir::product(sizes.subspan(run_ends_[run - 1], run_ends_[run] - run_ends_[run - 1]))));
  }
  for (const Operand& operand : operands_) {
    const runtime::View& view = *operands.inputs[operand.input];
    ir::Ints padded = view.sizes;
    if (!padded.empty()) padded.back() = view.row_stride;
    const ir::Ints strides = ir::dense_strides(padded);
    arguments.add(view);
    for (size_t run = 0; run < run_ends_.size(); ++run) {
      if (operand.reaches[run] == Reach::repeats) continue;
      const int64_t axis = run_ends_[run] - 1 - (std::ssize(sizes) - std::ssize(padded));
      arguments.add(operand.reaches[run] == Reach::unknown && view.sizes[axis] == 1 ? 0 : strides[axis]);
    }
    if (operand.reaches.back() == Reach::unknown) arguments.add(view.row_length() != 1);
  }
  for (const float literal : chain_.literals) arguments.add(literal);
  return arguments;
}

}  // namespace tannin::gpu
