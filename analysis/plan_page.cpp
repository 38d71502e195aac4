// The page has no script. Hovering shows a block's <title>.

#include <algorithm>
#include <bit>
#include <span>

#include "analysis/html.hpp"
#include "system/error.hpp"
#include "system/room.hpp"
#include "system/text.hpp"
#include "tannin/analysis.hpp"

namespace tannin::analysis {
namespace {

using Block = MemoryPlan::Block;
using system::in_units;

// More would make a browser slow, and be too small to see.
constexpr size_t most_drawn = 5000;
constexpr size_t most_listed = 12;
// The plot, and its margins for labels.
constexpr double width = 1000, height = 460, left = 76, top = 14;

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: #8885; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.5em; } h2 { font-size: 1.1em; margin-top: 1.8em; }
pre { font-size: 13px; overflow-x: auto; } .shortage { border-left: 4px solid #d1495b; padding-left: 1em; }
dl { display: flex; flex-wrap: wrap; gap: .5em 2.5em; } dt { opacity: .7; } dd { margin: 0; font-size: 1.25em; }
table { border-collapse: collapse; width: 100%; font-size: 13px; }
th, td { text-align: left; padding: .25em 1em .25em 0; border-bottom: 1px solid var(--faint); }
td + td { white-space: nowrap; }
svg { width: 100%; font-size: 12px; } text { fill: currentColor; } line { stroke: var(--faint); }
rect { stroke: Canvas; stroke-width: .4; } rect:hover { fill: #d1495b; }
polyline { fill: none; stroke: currentColor; pointer-events: none; }
.activations { fill: #4a86c5; color: #4a86c5; } .scratch { fill: #e69f3a; color: #e69f3a; }
.inputs_outputs { fill: #3fa37a; color: #3fa37a; }
</style>
)";

std::string contents_of(const Block& block) { return escaped(block.tensor.empty() ? block.purpose : block.tensor); }

// The least of 1, 2, 5, 10, 20, ... that cuts the range into at most ten parts.
size_t round_step(size_t range) {
  size_t step = 1;
  for (int i = 0; range > 10 * step; ++i) step = i % 3 == 1 ? step / 2 * 5 : step * 2;
  return step;
}

class Plot {
 public:
  explicit Plot(const MemoryPlan& plan) : plan_(plan), steps_(std::max<size_t>(plan.steps.size(), 1)) {}

  std::string axes() const {
    std::string svg;
    for (uint64_t bytes = 0; bytes <= plan_.arena_bytes; bytes += std::bit_ceil(plan_.arena_bytes / 8 + 1)) {
      svg += fmt::format(
          R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{0}" y="{2:.1f}" dx="-6" dy="4" text-anchor="end">{3}</text>)",
          left, left + width, y(bytes), bytes == 0 ? "0" : in_units(bytes));
    }
    for (size_t step = 0; step < steps_; step += round_step(steps_)) {
      svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", (x(step) + x(step + 1)) / 2,
                         top + height + 18, step);
    }
    return svg +
           fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">step</text>)", left + width / 2, top + height + 36);
  }

  std::string rectangle(const Block& block) const {
    const double roof = y(block.offset + block.bytes);
    return fmt::format(R"(<rect class="{}" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}"><title>{})"
                       "\n{}, {} at offset {}\nsteps {} to {}{}</title></rect>\n",
                       escaped(block.purpose), x(block.first), roof, x(block.last + 1) - x(block.first),
                       y(block.offset) - roof, escaped(block.layer), contents_of(block), in_units(block.bytes),
                       in_units(block.offset), block.first, block.last,
                       block.last < plan_.steps.size() ? ", last used by " + escaped(plan_.steps[block.last]) : "");
  }

  std::string line_of_use() const {
    // What comes to life at each step, less what has just died.
    std::map<size_t, uint64_t> changes;
    for (const Block& block : plan_.blocks) {
      changes[block.first] += block.bytes;
      changes[block.last + 1] -= block.bytes;
    }
    std::string points;
    uint64_t alive = 0;
    for (const auto& [step, change] : changes) {
      points += fmt::format("{0:.1f},{1:.1f} {0:.1f},{2:.1f} ", x(step), y(alive), y(alive + change));
      alive += change;
    }
    return fmt::format(R"(<polyline points="{}"/>)", points);
  }

 private:
  double x(size_t step) const { return left + width * static_cast<double>(step) / static_cast<double>(steps_); }
  double y(uint64_t bytes) const {
    return top + height * (1 - static_cast<double>(bytes) / static_cast<double>(plan_.arena_bytes));
  }

  const MemoryPlan& plan_;
  size_t steps_;
};

std::string arena_section(const MemoryPlan& plan) {
  if (plan.blocks.empty()) return "<p>The arena is empty, or its shapes are not known yet.</p>\n";
  std::vector<Block> blocks = plan.blocks;
  std::ranges::stable_sort(blocks, std::greater(), &Block::bytes);
  blocks.resize(std::min(blocks.size(), most_drawn));
  const Plot plot(plan);
  std::string html = fmt::format(
      R"(<h2>The arena: {}, for at most {} in use at once</h2>
<p><span class="activations">■</span> activations &ensp; <span class="scratch">■</span> scratch &ensp;
<span class="inputs_outputs">■</span> inputs and outputs &ensp; ― bytes in use. Point at a block for its layer.{}</p>
<svg viewBox="0 0 {} {}" role="img" aria-label="Blocks of the arena, by step and offset">{})",
      in_units(plan.arena_bytes), in_units(plan.live_bytes),
      blocks.size() < plan.blocks.size() ? fmt::format(" The largest {} are drawn.", most_drawn) : "",
      left + width + 10, top + height + 42, plot.axes());
  for (const Block& block : blocks) html += plot.rectangle(block);
  html += plot.line_of_use() + "</svg>\n<h2>The largest blocks</h2>\n";
  html += "<table><tr><th>Layer<th>Holds<th>Size<th>Steps\n";
  for (const Block& block : std::span(blocks).first(std::min(blocks.size(), most_listed))) {
    html += fmt::format("<tr><td>{}<td>{}<td>{}<td>{} to {}\n", escaped(block.layer), contents_of(block),
                        in_units(block.bytes), block.first, block.last);
  }
  return html + "</table>\n";
}

}  // namespace

std::string to_html(const Summary& summary, const MemoryPlan& plan) {
  std::string html = fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n<dl>", head,
                                 escaped(fmt::format("Memory of {} on {}", summary.name, plan.device)));
  for (const auto& [key, label] : {std::pair("total", "Total, with one request"),
                                   {"weights", "Weights"},
                                   {"activations", "Activations"},
                                   {"scratch", "Scratch"},
                                   {"inputs_outputs", "Inputs and outputs"},
                                   {"state", "State"}}) {
    if (plan.bytes.contains(key)) html += fmt::format("<div><dt>{}<dd>{}</div>", label, in_units(plan.bytes.at(key)));
  }
  html += "</dl>\n";
  if (!plan.is_exact) html += "<p>Some sizes are dynamic or depend on data, so these figures are an estimate.</p>\n";
  if (!plan.shortage.empty()) html += fmt::format("<p class=\"shortage\">{}</p>\n", escaped(plan.shortage));
  const std::string report = summary.to_string();
  return html + arena_section(plan) + "<h2>The model</h2>\n<pre>" + join(split(report, '\n'), "\n", escaped) +
         "</pre></html>\n";
}

}  // namespace tannin::analysis
