// The page of a comparison: plain HTML and SVG, with no script.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/difference.hpp"
#include "analysis/html.hpp"

namespace tannin::analysis {
namespace {

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tannin compare</title>
<style>
:root { color-scheme: light dark; --own: #c2570c; --sum: #2563c9; --bad: #d42a2a; --faint: #8884 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.4em } h2 { font-size: 1.1em; margin-top: 1.8em } p { margin: .3em 0 }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1em; margin: 1em 0 } dd { margin: 0 }
dt, small { color: GrayText }
svg { width: 100%; font-size: 12px } text { fill: currentColor } line { stroke: var(--faint) }
.limit { stroke: var(--bad); stroke-dasharray: 6 4 } polyline { fill: none; stroke: var(--sum); stroke-width: 2 }
circle { fill: var(--own) } circle.bad { fill: var(--bad) }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; border-bottom: 1px solid var(--faint); text-align: right; vertical-align: top; white-space: nowrap }
th { position: sticky; top: 0; background: Canvas } tr { scroll-margin-top: 3em }
tr > :nth-child(2) { text-align: left; white-space: normal; width: 100% }
tr.bad { background: #d42a2a22 } tr:target { outline: 2px solid var(--sum) }
</style>
)";

/// Layers from left to right, and errors upwards by powers of ten. Zero lies on the floor, and infinity on the ceiling.
class Plot {
 public:
  Plot(const std::vector<LayerDifference>& layers, double tolerance) : layers_(layers), tolerance_(tolerance) {
    include(tolerance);
    for (const LayerDifference& layer : layers) {
      include(layer.error);
      include(layer.own_error);
    }
    low_ = std::min(low_, high_ - 2);
  }

  std::string svg() const {
    std::string text = R"(<svg viewBox="0 0 1000 340" role="img" aria-label="The error of each layer">)";
    for (int power = high_; power >= low_; power -= (high_ - low_) / 12 + 1) {
      text += fmt::format(
          R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{3}" y="{4:.1f}" text-anchor="end">1e{5}</text>)",
          left, right, y(std::pow(10.0, power)), left - 10, y(std::pow(10.0, power)) + 4, power);
    }
    for (size_t i = 0; i < layers_.size(); i += layers_.size() / 12 + 1)
      text += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(i), bottom + 22, i + 1);
    text += fmt::format(R"(<line class="limit" x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><polyline points=")", left,
                        right, y(tolerance_));
    for (size_t i = 0; i < layers_.size(); ++i) text += fmt::format("{:.1f},{:.1f} ", x(i), y(layers_[i].error));
    text += "\"/>\n";
    for (size_t i = 0; i < layers_.size(); ++i) {
      const bool is_bad = layers_[i].own_error > tolerance_;
      text += fmt::format(
          R"(<a href="#layer{}"><circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}: {}</title></circle></a>)",
          i + 1, is_bad ? "bad" : "", x(i), y(layers_[i].own_error), is_bad ? 5 : 3, escaped(layers_[i].name),
          error_text(layers_[i].own_error));
    }
    return text + "</svg>\n";
  }

 private:
  static constexpr int left = 56, right = 988, top = 14, bottom = 310;

  void include(double error) {
    if (error <= 0 || !std::isfinite(error)) return;
    const double power = std::clamp(std::log10(error), -9.0, 9.0);
    low_ = std::min(low_, static_cast<int>(std::floor(power)));
    high_ = std::max(high_, static_cast<int>(std::ceil(power)));
  }
  double x(size_t layer) const {
    return left + (right - left) * (static_cast<double>(layer) + 0.5) / static_cast<double>(layers_.size());
  }
  double y(double error) const {
    return bottom - (bottom - top) * std::clamp((std::log10(error) - low_) / (high_ - low_), 0.0, 1.0);
  }

  const std::vector<LayerDifference>& layers_;
  double tolerance_;
  int low_ = 9;
  int high_ = -9;
};

std::string cells_of(const Difference& difference) {
  return fmt::format("<td>{}<td>{}<td>{}\n", error_text(difference.error), correlation_text(difference.correlation),
                     difference.first_non_finite ? fmt::format("element {}", *difference.first_non_finite) : "");
}

}  // namespace

std::string ComparisonReport::html() const {
  const std::vector<std::string> lines = verdict();
  std::string page = fmt::format("{}<h1>{}</h1>\n", head, escaped(lines.front()));
  for (const std::string& line : std::span(lines).subspan(1)) page += fmt::format("<p>{}</p>\n", escaped(line));
  page += fmt::format("<dl><dt>Baseline<dd>{}<dt>Candidate<dd>{}</dl>\n", escaped(baseline), escaped(candidate));
  page += R"html(<h2>Relative error of each layer, in the order of running</h2>
<p><b style="color: var(--sum)">&#9473;</b> accumulated &emsp; <b style="color: var(--own)">&#9679;</b> added by the layer itself &emsp;
<b style="color: var(--bad)">&#9477;</b> tolerance</p>
)html" + Plot(comparison.layers, tolerance).svg();
  page += "<h2>Outputs</h2>\n<table><tr><th>#<th>Output<th>Error<th>Correlation<th>First NaN or Inf\n";
  for (size_t i = 0; const OutputDifference& output : comparison.outputs)
    page += fmt::format(R"(<tr class="{}"><td>{}<td>{}{})", output.error > tolerance ? "bad" : "", ++i,
                        escaped(output.name), cells_of(output));
  page +=
      "</table>\n<h2>Layers</h2>\n<table><tr><th>#<th>Layer<th>Own error<th>Error<th>Correlation<th>First NaN or Inf\n";
  for (size_t i = 0; const LayerDifference& layer : comparison.layers) {
    const std::string fused = layer.fused.empty() ? "" : fmt::format(", with {}", fmt::join(layer.fused, ", "));
    page += fmt::format(R"(<tr id="layer{0}" class="{1}"><td>{0}<td>{2}<br><small>{3}</small><td>{4}{5})", ++i,
                        layer.own_error > tolerance ? "bad" : "", escaped(layer.name), escaped(layer.type + fused),
                        error_text(layer.own_error), cells_of(layer));
  }
  return page + "</table></html>\n";
}

}  // namespace tannin::analysis
