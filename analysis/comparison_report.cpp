#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/difference.hpp"
#include "tannin/printable.hpp"

namespace tannin::analysis {
namespace {

using Json = nlohmann::ordered_json;

std::string label_of(const LayerDifference& layer) {
  return fmt::format("'{}' ({})", printable(layer.name), layer.type);
}

std::string some_of(std::span<const std::string> names) {
  const size_t shown = std::min<size_t>(names.size(), 4);
  return printable(fmt::format("'{}'{}", fmt::join(names.first(shown), "', '"),
                               shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : ""));
}

std::string divergence_at(const LayerDifference& layer, double tolerance) {
  if (layer.own_error <= tolerance)
    return fmt::format("No layer is at fault by itself: small errors add up, and first exceed the tolerance at {}.",
                       label_of(layer));
  const std::string first = "The first layer to diverge is " + label_of(layer);
  return std::isinf(layer.own_error) ? first + ": its size, NaNs or infinities are not the baseline's."
                                     : fmt::format("{}, which adds an error of {:.1e}.", first, layer.own_error);
}

std::string row(std::string_view number, std::string_view own, const Difference& difference, std::string_view name) {
  return fmt::format("{:>5}  {:>9}  {:>9}  {:>11}  {}{}\n", number, own, error_text(difference.error),
                     correlation_text(difference.correlation), name,
                     difference.first_non_finite ? ", has NaN or Inf" : "");
}

// JSON has neither infinity nor NaN, so those become null.
Json json_of(const std::string& name, const Difference& difference) {
  return {{"name", name},
          {"error", difference.error},
          {"correlation", difference.correlation},
          {"first_non_finite", difference.first_non_finite ? Json(*difference.first_non_finite) : Json()}};
}

}  // namespace

std::string error_text(double error) { return std::isinf(error) ? "differs" : fmt::format("{:.1e}", error); }

std::string correlation_text(double correlation) {
  return std::isnan(correlation) ? "-" : fmt::format("{:.6f}", correlation);
}

std::vector<std::string> ComparisonReport::verdict() const {
  std::vector<std::string> lines{
      fmt::format("The tolerance of {:g} {}.", tolerance, comparison.holds(tolerance) ? "holds" : "does not hold")};
  if (comparison.layers.empty())
    lines.emplace_back(
        "Only the outputs were compared, since the baseline has no layer or tensor with a matching name.");
  if (const LayerDifference* layer = comparison.first_divergent(tolerance)) {
    lines.push_back(divergence_at(*layer, tolerance));
    if (!layer->fused.empty() && layer->own_error > tolerance)
      lines.push_back(fmt::format("Its kernel also computes {}.", some_of(layer->fused)));
  }
  if (const LayerDifference* layer = comparison.first_non_finite())
    lines.push_back(
        fmt::format("The first NaN or Inf is element {} of {}.", *layer->first_non_finite, label_of(*layer)));
  return lines;
}

std::string ComparisonReport::table(bool has_all_layers) const {
  constexpr size_t most_rows = 10;
  std::vector<const LayerDifference*> shown;
  shown.reserve(comparison.layers.size());
  for (const LayerDifference& layer : comparison.layers) shown.push_back(&layer);
  std::string text = printable("Baseline:  " + baseline) + "\n" + printable("Candidate: " + candidate) + "\n\n";
  if (!has_all_layers && shown.size() > most_rows) {
    const LayerDifference* const named[]{comparison.first_divergent(tolerance), comparison.first_non_finite()};
    const auto weight = [&](const LayerDifference* layer) {
      return std::pair(std::ranges::count(named, layer), layer->own_error);
    };
    std::ranges::stable_sort(shown, std::greater(), weight);
    shown.resize(most_rows);
    std::ranges::sort(shown);
    text += fmt::format("The {} of {} layers that matter most:\n", most_rows, comparison.layers.size());
  }
  text += "    #  Own error      Error  Correlation  Layer\n";
  for (const LayerDifference* layer : shown)
    text += row(std::to_string(layer - comparison.layers.data() + 1), error_text(layer->own_error), *layer,
                label_of(*layer));
  for (const OutputDifference& output : comparison.outputs)
    text += row("", "", output, fmt::format("'{}' (output)", printable(output.name)));
  return text + fmt::format("\n{}\n", fmt::join(verdict(), "\n"));
}

std::string ComparisonReport::json() const {
  const auto name_of = [](const LayerDifference* layer) { return layer != nullptr ? Json(layer->name) : Json(); };
  Json all{{"baseline", baseline},
           {"candidate", candidate},
           {"tolerance", tolerance},
           {"holds", comparison.holds(tolerance)},
           {"first_divergent", name_of(comparison.first_divergent(tolerance))},
           {"first_non_finite", name_of(comparison.first_non_finite())},
           {"outputs", Json::array()},
           {"layers", Json::array()}};
  for (const OutputDifference& output : comparison.outputs) all["outputs"].push_back(json_of(output.name, output));
  for (const LayerDifference& layer : comparison.layers) {
    all["layers"]
        .emplace_back(json_of(layer.name, layer))
        .update(
            {{"own_error", layer.own_error}, {"type", layer.type}, {"fused", layer.fused}, {"tensor", layer.tensor}});
  }
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tannin::analysis
