// The anchors of single-shot detectors: the same boxes around every cell of a feature map, as fractions of the image.
// Row 0 of the output holds their corners and row 1 their variances.

#include <algorithm>
#include <cmath>

#include "ir/ops/boxes.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

constexpr size_t most_priors_per_cell = 1 << 16;

/// In pixels, from the cell's centre.
struct Prior {
  double width;
  double height;
  double x = 0;
  double y = 0;
  bool is_clipped = false;
};

struct Priors {
  void add(const Prior& prior) {
    require(list.size() < most_priors_per_cell, "it asks for more than {} boxes in each cell", most_priors_per_cell);
    list.push_back(prior);
  }
  void add_shaped(double size, const Reals& ratios) {
    for (const double ratio : ratios) add({size * std::sqrt(ratio), size / std::sqrt(ratio)});
  }

  std::vector<Prior> list;
  double offset = 0;
  /// Zero spreads the cells over the image.
  double step_x = 0;
  double step_y = 0;
};

// The distinct aspect ratios other than 1.
Reals other_ratios(const Attributes& attributes) {
  Reals ratios{1};
  require(attributes.reals("aspect_ratio").size() <= 1024, "it lists more than 1024 aspect ratios");
  for (const double ratio : attributes.reals("aspect_ratio")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; })) continue;
    ratios.push_back(ratio);
    if (attributes.flag("flip")) ratios.push_back(1 / ratio);
  }
  return {ratios.begin() + 1, ratios.end()};
}

// Each fixed size is repeated on a grid of density x density whole-pixel shifts.
void add_dense(Priors& priors, const Attributes& attributes, Reals ratios) {
  const Reals& sizes = attributes.reals("fixed_size");
  const Reals& densities = attributes.reals("density");
  require(sizes.size() <= densities.size(), "there are {} fixed sizes, but {} densities", sizes.size(),
          densities.size());
  ratios.insert(ratios.begin(), 1);
  if (!attributes.reals("fixed_ratio").empty()) ratios = attributes.reals("fixed_ratio");
  for (size_t i = 0; i < sizes.size(); ++i) {
    require(densities[i] >= 1 && densities[i] <= 256, "a density is {}, but must be from 1 to 256", densities[i]);
    const int density = static_cast<int>(densities[i]);
    const double shift = std::trunc(sizes[i] / density);
    const double first = shift / 2 - std::trunc(sizes[i] / 2);
    for (const double ratio : ratios) {
      for (int row = 0; row < density; ++row) {
        for (int column = 0; column < density; ++column) {
          priors.add({sizes[i] * std::sqrt(ratio), sizes[i] / std::sqrt(ratio), first + column * shift,
                      first + row * shift, true});
        }
      }
    }
  }
}

// Without `scale_all_sizes`, sizes and step are fractions of the image's height, and only the first size takes ratios.
Priors listed_priors(const Attributes& attributes, double cells_high, double image_high) {
  const bool scales_all = attributes.flag("scale_all_sizes");
  const double unit = scales_all ? 1 : image_high;
  const double step = !scales_all && attributes.real("step") == -1 ? unit / cells_high : attributes.real("step") * unit;
  Priors priors{.offset = step == 0 ? 0.5 : attributes.real("offset"), .step_x = step, .step_y = step};
  const Reals ratios = other_ratios(attributes);
  add_dense(priors, attributes, ratios);
  const Reals& least = attributes.reals("min_size");
  const Reals& most = attributes.reals("max_size");
  const bool is_largest_second = attributes.flag("min_max_aspect_ratios_order");
  for (size_t i = 0; i < least.size(); ++i) {
    const double size = least[i] * unit;
    const bool has_largest = scales_all && i < most.size();
    priors.add({size, size});
    if (has_largest && is_largest_second) priors.add_shaped(std::sqrt(size * most[i]), {1});
    if (scales_all || i + 1 == least.size()) priors.add_shaped(scales_all ? size : least[0] * unit, ratios);
    if (has_largest && !is_largest_second) priors.add_shaped(std::sqrt(size * most[i]), {1});
  }
  return priors;
}

Priors clustered_priors(const Attributes& attributes, double /*cells_high*/, double /*image_high*/) {
  const Reals& widths = attributes.reals("width");
  const Reals& heights = attributes.reals("height");
  require(widths.size() == heights.size(), "there are {} widths, but {} heights", widths.size(), heights.size());
  const auto step = [&](std::string_view name) { return attributes.real(attributes.real(name) == 0 ? "step" : name); };
  Priors priors{.offset = attributes.real("offset"), .step_x = step("step_w"), .step_y = step("step_h")};
  for (size_t i = 0; i < widths.size(); ++i) priors.add({widths[i], heights[i]});
  return priors;
}

using PriorsOf = Priors (*)(const Attributes& attributes, double cells_high, double image_high);

template <PriorsOf Make>
Facts infer_priors(const Call& call) {
  const Dims cells = integer_list(call, 0, 2, "the feature map's size");
  integer_list(call, 1, 2, "the image's size");
  const size_t variances = call.attributes().reals("variance").size();
  require(variances <= 1 || variances == 4, "there are {} variances, but must be 1 or 4", variances);
  const Dim count = cells[0].as_size() * cells[1].as_size() * std::ssize(Make(call.attributes(), 1, 1).list);
  return {{element::f32, Dims{2, count * 4}}};
}

template <PriorsOf Make>
void evaluate_priors(const Call& call, Inputs /*inputs*/, Outputs outputs) {
  const Reals cells = call.reals(0);
  const Reals image = call.reals(1);
  const Priors priors = Make(call.attributes(), cells[0], image[0]);
  const bool is_spread = priors.step_x == 0 && priors.step_y == 0;
  const double step_x = is_spread ? image[1] / cells[1] : priors.step_x;
  const double step_y = is_spread ? image[0] / cells[0] : priors.step_y;
  const bool clips = call.attributes().flag("clip");
  Reals values;
  for (int64_t row = 0; row < cells[0] && outputs[0].get_size() > 0; ++row) {
    for (int64_t column = 0; column < cells[1]; ++column) {
      for (const Prior& prior : priors.list) {
        const Box box = Box::around(((column + priors.offset) * step_x + prior.x) / image[1],
                                    ((row + priors.offset) * step_y + prior.y) / image[0], prior.width / image[1],
                                    prior.height / image[0]);
        (clips || prior.is_clipped ? box.clipped(1, 1) : box).append_to(values);
      }
    }
  }
  const Reals& variances = call.attributes().reals("variance");
  for (size_t i = 0, count = values.size(); i < count; ++i) {
    values.push_back(variances.empty() ? 0.1 : variances[i % variances.size()]);
  }
  assign(outputs[0], values);
}

const Rows rows{
    {.name = "PriorBox",
     .inputs = {2},
     .attributes = {{"min_size", Reals{}},
                    {"max_size", Reals{}},
                    {"aspect_ratio", Reals{}},
                    {"density", Reals{}},
                    {"fixed_ratio", Reals{}},
                    {"fixed_size", Reals{}},
                    {"clip", false},
                    {"flip", false},
                    {"step", 0.0},
                    {"offset", 0.0},
                    {"variance", Reals{}},
                    {"scale_all_sizes", true},
                    {"min_max_aspect_ratios_order", true}},
     .host_inputs = {0, 1},
     .infer = infer_priors<listed_priors>,
     .evaluate = evaluate_priors<listed_priors>},
    {.name = "PriorBoxClustered",
     .inputs = {2},
     .attributes = {{"width", Reals{}},
                    {"height", Reals{}},
                    {"clip", true},
                    {"step", 0.0},
                    {"step_w", 0.0},
                    {"step_h", 0.0},
                    {"offset", 0.0},
                    {"variance", Reals{}}},
     .host_inputs = {0, 1},
     .infer = infer_priors<clustered_priors>,
     .evaluate = evaluate_priors<clustered_priors>},
};

}  // namespace
}  // namespace tannin::ir
