#include "analysis/difference.hpp"

#include <algorithm>
#include <cmath>

#include "ir/elements.hpp"

namespace tannin::analysis {

Floats to_floats(const Tensor& tensor) {
  Floats values(tensor.get_size());
  ir::load<float>(tensor.get_element_type(), tensor.data(), 0, values);
  return values;
}

Difference difference_of(std::span<const float> actual, std::span<const float> expected) {
  Difference difference{.error = HUGE_VAL, .correlation = NAN};
  const auto non_finite = std::ranges::find_if_not(actual, [](float x) { return std::isfinite(x); });
  if (non_finite != actual.end()) difference.first_non_finite = non_finite - actual.begin();
  if (actual.size() != expected.size()) return difference;

  bool is_alike = true;
  const auto for_finite_pairs = [&](const auto& visit) {
    for (size_t i = 0; i < actual.size(); ++i) {
      const double a = actual[i], e = expected[i];
      if (std::isfinite(a) && std::isfinite(e)) {
        visit(a, e);
      } else if (a != e && !(std::isnan(a) && std::isnan(e))) {
        is_alike = false;
      }
    }
  };
  double count = 0, sum_a = 0, sum_e = 0, errors = 0, squares = 0;
  for_finite_pairs([&](double a, double e) {
    count += 1;
    sum_a += a;
    sum_e += e;
    errors += (a - e) * (a - e);
    squares += e * e;
  });
  const double mean_a = sum_a / count, mean_e = sum_e / count;
  double covariance = 0, spread_a = 0, spread_e = 0;
  for_finite_pairs([&](double a, double e) {
    covariance += (a - mean_a) * (e - mean_e);
    spread_a += (a - mean_a) * (a - mean_a);
    spread_e += (e - mean_e) * (e - mean_e);
  });
  difference.correlation = std::clamp(covariance / std::sqrt(spread_a) / std::sqrt(spread_e), -1.0, 1.0);
  // Against a baseline of zeros, the error is the root mean square.
  if (is_alike) difference.error = errors == 0 ? 0 : std::sqrt(errors / (squares > 0 ? squares : count));
  return difference;
}

bool Comparison::holds(double tolerance) const {
  const auto is_within = [&](double error) { return error <= tolerance; };
  return std::ranges::all_of(outputs, is_within, &Difference::error) &&
         std::ranges::all_of(layers, is_within, &LayerDifference::own_error);
}

const LayerDifference* Comparison::first_divergent(double tolerance) const {
  const auto is_above = [&](double error) { return error > tolerance; };
  auto found = std::ranges::find_if(layers, is_above, &LayerDifference::own_error);
  if (found == layers.end() && !holds(tolerance)) found = std::ranges::find_if(layers, is_above, &Difference::error);
  return found == layers.end() ? nullptr : &*found;
}

const LayerDifference* Comparison::first_non_finite() const {
  const auto found =
      std::ranges::find_if(layers, [](const Difference& layer) { return layer.first_non_finite.has_value(); });
  return found == layers.end() ? nullptr : &*found;
}

}  // namespace tannin::analysis
