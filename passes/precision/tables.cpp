#include "passes/precision/tables.hpp"

#include <algorithm>
#include <cmath>

#include "ir/ops/matmul.hpp"

namespace tannin::passes {

Table::Table(Ints sizes, ir::Reals values) : sizes(std::move(sizes)), values(std::move(values)) {
  if (this->values.empty() || std::ranges::count(this->values, this->values[0]) != std::ssize(this->values)) return;
  this->sizes.clear();
  this->values.resize(1);
}

// A NaN fails every test that is made of these two.
double Table::least() const {
  const bool is_numbers = !values.empty() && std::ranges::none_of(values, [](double x) { return std::isnan(x); });
  return is_numbers ? std::ranges::min(values) : NAN;
}

double Table::most() const { return std::isnan(least()) ? NAN : std::ranges::max(values); }

ir::Reals Table::spread(const Ints& full) const {
  ir::Reals result;
  for (const int64_t position : ir::broadcast_positions(full, sizes)) result.push_back(values[position]);
  return result;
}

Value Table::add_to(Graph& graph) const { return graph.add_constant(ir::make_tensor(element::f32, sizes, values)); }

Table combined(const Table& a, const Table& b, const std::function<double(double, double)>& f) {
  Ints sizes = ir::to_ints(broadcast(ir::to_dims(a.sizes), ir::to_dims(b.sizes)));
  ir::Reals values = a.spread(sizes);
  std::ranges::transform(values, b.spread(sizes), values.begin(), f);
  return {std::move(sizes), std::move(values)};
}

std::optional<Grid> grid_of(const Node& fake_quantize) {
  const Values& inputs = fake_quantize.inputs;
  const int64_t levels = fake_quantize.attributes.integer("levels");
  if (inputs[0].fact().type != element::f32 || levels > 256) return std::nullopt;
  if (!std::ranges::all_of(std::span(inputs).subspan(1), is_constant)) return std::nullopt;
  const auto steps = static_cast<double>(levels - 1);
  const Table low(inputs[1]), out_low(inputs[3]);
  const Table gain = steps / (Table(inputs[2]) - low);
  const Table step = (Table(inputs[4]) - out_low) / steps;
  const auto is_ordinary = [](const Table& table) { return table.least() > 1e-30 && table.most() < 1e30; };
  if (!is_ordinary(gain) || !is_ordinary(step)) return std::nullopt;
  return Grid{levels, low, gain, (0 - out_low) / step, step};
}

}  // namespace tannin::passes
