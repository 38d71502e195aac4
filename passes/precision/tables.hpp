#pragma once

// Scales and zero points, which rules must compute with before they know what to add to the graph.

#include <functional>

#include "passes/queries.hpp"

namespace tannin::passes {

/// The numbers of a constant. Arithmetic broadcasts them, and makes a scalar of a result whose numbers are all equal.
struct Table {
  Table(double number) : values{number} {}
  Table(Ints sizes, ir::Reals values);
  explicit Table(Value constant) : Table(constant.fact().sizes(), *constant.fact().reals()) {}

  bool is_scalar() const { return values.size() == 1; }
  double least() const;
  double most() const;
  /// Whether every number is within `distance` of `number`.
  bool is_near(double number, double distance) const {
    return least() >= number - distance && most() <= number + distance;
  }
  /// A number for each element of a tensor of these sizes.
  ir::Reals spread(const Ints& full) const;
  /// As f32.
  Value add_to(Graph& graph) const;

  Ints sizes;
  ir::Reals values;
};

Table combined(const Table& a, const Table& b, const std::function<double(double, double)>& f);
inline Table operator+(const Table& a, const Table& b) { return combined(a, b, std::plus()); }
inline Table operator-(const Table& a, const Table& b) { return combined(a, b, std::minus()); }
inline Table operator*(const Table& a, const Table& b) { return combined(a, b, std::multiplies()); }
inline Table operator/(const Table& a, const Table& b) { return combined(a, b, std::divides()); }

/// The constant bounds of a FakeQuantize of f32 with at most 256 levels, as
/// code = round((x - low) * gain), saturated to [0, levels), and y = (code - zero) * step.
struct Grid {
  int64_t levels;
  Table low;
  Table gain;
  Table zero;
  Table step;
};

/// Nothing for any other FakeQuantize, nor for one whose ranges are empty or reversed.
std::optional<Grid> grid_of(const Node& fake_quantize);

}  // namespace tannin::passes
