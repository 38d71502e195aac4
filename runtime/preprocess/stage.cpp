#include "runtime/preprocess/stage.hpp"

#include <algorithm>
#include <array>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::runtime {
namespace {

using ir::Ints;
using ir::Term;

/// One value for each position along `axis` of `x`.
Term along(const Term& x, int64_t axis, const ir::Reals& values) {
  Ints sizes(x.rank(), 1);
  sizes[axis] = std::ssize(values);
  return {*x.graph, x.graph->add_constant(ir::make_tensor(x.type(), sizes, values))};
}

/// Computes on integers as floats, and rounds the result.
template <typename Compute>
Term in_floats(const Term& x, const Compute& compute) {
  return x.type().is_real() ? compute(x) : compute(x.to(element::f32)).apply("Round").to(x.type());
}

}  // namespace

bool is_yuv(ColorFormat format) {
  return format >= ColorFormat::NV12_SINGLE_PLANE && format <= ColorFormat::I420_THREE_PLANES;
}

std::string_view name_of(ColorFormat format) {
  constexpr std::array names{"UNDEFINED", "NV12", "NV12", "I420", "I420", "RGB", "BGR", "GRAY", "RGBX", "BGRX"};
  return names.at(static_cast<size_t>(format));
}

std::vector<std::string> axis_names(const Layout& layout, size_t usual_rank) {
  const std::string text = layout.to_string();
  const bool is_open = text.contains("...");
  return layout.names_for_rank(is_open ? usual_rank : std::ranges::count(text, ',') + (text == "[]" ? 0 : 1));
}

Ints match_axes(const std::vector<std::string>& from, const std::vector<std::string>& to) {
  Ints sources(to.size(), -1);
  for (const bool by_name : {true, false}) {
    for (size_t i = 0; i < to.size(); ++i) {
      for (size_t j = 0; j < from.size() && sources[i] < 0; ++j) {
        const bool has_blank = from[j] == "?" || to[i] == "?";
        const bool fits = by_name ? !has_blank && from[j] == to[i] : has_blank;
        if (fits && !std::ranges::contains(sources, j)) sources[i] = static_cast<int64_t>(j);
      }
    }
  }
  return sources;
}

Layout permuted(const Layout& layout, const Ints& order) {
  require(std::ranges::is_permutation(order, ir::ints_between(0, std::ssize(order))),
          "{} does not name each axis once.", ir::to_string(order));
  if (layout.empty()) return layout;
  const std::vector<std::string> names = layout.names_for_rank(order.size());
  return "[" + join(order, ",", [&](int64_t axis) { return names[axis]; }) + "]";
}

Term& Stage::tensor() {
  require(!is_yuv(color), "The frame is still {}. Call convert_color first.", name_of(color));
  return planes.front();
}

int64_t Stage::axis(const std::string& name) {
  require(layout.has_name(name),
          "It needs an axis {}, but the layout is {}. Call set_layout, as in set_layout(\"NCHW\").", name, layout);
  return ir::normalize_axis(layout.get_index_by_name(name), tensor().rank());
}

std::string Stage::to_string() const {
  return fmt::format("{} {}{}{}", join(planes, " + ", [](const Term& plane) { return plane.fact().to_string(); }),
                     layout, color == ColorFormat::UNDEFINED ? "" : " ",
                     color == ColorFormat::UNDEFINED ? "" : name_of(color));
}

void Stage::convert_type(element::Type type) {
  if (type.is_dynamic()) type = goal.type;
  for (Term& plane : planes) plane = type.is_dynamic() ? plane : plane.to(type);
}

void Stage::convert_layout(const Layout& wanted) {
  const Layout target = wanted.empty() ? goal.layout : wanted;
  if (target.empty() || target == layout) return;
  if (!layout.empty()) {
    Term& x = tensor();
    const std::vector<std::string> names = layout.names_for_rank(x.rank());
    const Ints sources = match_axes(names, axis_names(target, x.rank()));
    // An axis that the target lacks must have size 1, and one that only the target has gets it.
    Ints order;
    Ints added;
    for (int64_t i = 0; i < std::ssize(sources); ++i) sources[i] < 0 ? added.push_back(i) : order.push_back(sources[i]);
    const int64_t kept = std::ssize(order);
    for (int64_t i = 0; i < x.rank(); ++i) {
      if (std::ranges::contains(sources, i)) continue;
      require(x.dims()[i].is(1), "The layout {} has no place for axis {} of {}.", target, names[i], layout);
      order.push_back(i);
    }
    if (!std::ranges::is_sorted(order)) x = x.transposed(order);
    if (kept < x.rank()) x = x.squeezed(ir::ints_between(kept, x.rank()));
    if (!added.empty()) x = x.unsqueezed(added);
  }
  layout = target;
}

void Stage::transpose(const Ints& order) {
  layout = permuted(layout, order);
  tensor() = tensor().transposed(order);
}

void Stage::reverse_channels() {
  tensor() = tensor().slice(axis("C"), -1, -ir::Dim::infinity, -1);
  if (color == ColorFormat::RGB || color == ColorFormat::BGR) {
    color = color == ColorFormat::RGB ? ColorFormat::BGR : ColorFormat::RGB;
  }
}

void Stage::convert_color(ColorFormat format) {
  using enum ColorFormat;
  if (format == color) return;
  require(color != UNDEFINED, "The colour format is unknown. Call set_color_format first.");
  require(format == RGB || format == BGR || format == GRAY, "It converts to RGB, BGR or GRAY, not to {}.",
          name_of(format));
  if (is_yuv(color)) {
    const std::string op = fmt::format("{}to{}", name_of(color), format == BGR ? "BGR" : "RGB");
    planes = {planes[0].apply(op, {planes.begin() + 1, planes.end()})};
    color = format == BGR ? BGR : RGB;
  }
  const int64_t channels = axis("C");
  Term& x = tensor();
  const int64_t expected = color == GRAY ? 1 : (color == RGBX || color == BGRX ? 4 : 3);
  require(x.dims()[channels].may_be(expected), "{} has {} channels, not {}.", name_of(color), expected,
          x.dims()[channels]);
  if (expected == 4) {
    x = x.slice(channels, 0, 3);
    color = color == RGBX ? RGB : BGR;
  }
  if (color == GRAY) {
    x = ir::concat({x, x, x}, channels);
  } else if (format == GRAY) {
    // ITU-R BT.601 luma.
    const ir::Reals weights = color == RGB ? ir::Reals{0.299, 0.587, 0.114} : ir::Reals{0.114, 0.587, 0.299};
    x = in_floats(
        x, [&](const Term& y) { return (y * along(y, channels, weights)).reduce("ReduceSum", {channels}, true); });
  } else if (format != color) {
    reverse_channels();
  }
  color = format;
}

void Stage::normalize(std::string_view op, const std::vector<float>& values) {
  Term& x = tensor();
  require(x.type().is_real(), "It needs floats, not {}. Call convert_element_type(element::f32) first.", x.type());
  require(op != "Divide" || !std::ranges::contains(values, 0), "It divides by its values, so none may be 0.");
  if (values.size() == 1) {
    x = x.apply(op, {x.like(values[0])});
    return;
  }
  const int64_t channels = axis("C");
  require(!values.empty() && x.dims()[channels].may_be(std::ssize(values)), "It has {} values for {} channels.",
          values.size(), x.dims()[channels]);
  x = x.apply(op, {along(x, channels, {values.begin(), values.end()})});
}

void Stage::clamp(double min, double max) { tensor() = tensor().apply("Clamp", {}, {{"min", min}, {"max", max}}); }

void Stage::resize(preprocess::ResizeAlgorithm algorithm, Ints sizes) {
  constexpr std::array modes{"linear", "cubic", "nearest", "bilinear_pillow", "bicubic_pillow"};
  const Ints axes{axis("H"), axis("W")};
  for (const char* name : {"H", "W"}) {
    if (sizes.size() == 2) break;
    require(goal.layout.has_name(name) && goal.shape.rank().is_static() &&
                goal.shape[goal.layout.get_index_by_name(name)].is_static(),
            "The model's input {} {} has no fixed height and width. Call model().set_layout, or give resize the sizes.",
            goal.shape, goal.layout);
    sizes.push_back(goal.shape[goal.layout.get_index_by_name(name)].get_length());
  }
  // Devices resize the last two axes of NCHW; where the data is NHWC already, the transposes cancel.
  Ints order = ir::ints_between(0, tensor().rank());
  std::erase_if(order, [&](int64_t i) { return i == axes[0] || i == axes[1]; });
  order.append_range(axes);
  Ints back(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  const bool is_in_order = std::ranges::is_sorted(order);

  ir::Attributes attributes{{"mode", std::string(modes.at(static_cast<size_t>(algorithm)))}};
  if (algorithm == preprocess::ResizeAlgorithm::RESIZE_BICUBIC_PILLOW) attributes.set("cube_coeff", -0.5);
  tensor() = in_floats(tensor(), [&](Term x) {
    if (!is_in_order) x = x.transposed(order);
    x = x.apply("Interpolate", {x.ints(sizes), x.ints({x.rank() - 2, x.rank() - 1})}, attributes);
    return is_in_order ? x : x.transposed(back);
  });
}

void Stage::crop(const Ints& begin, const Ints& end) {
  Term& x = tensor();
  require(begin.size() == end.size() && std::ssize(begin) == x.rank(),
          "It needs a begin and an end for each of {} axes.", x.rank());
  x = x.apply("Slice", {x.ints(begin), x.ints(end), x.ints(Ints(begin.size(), 1))});
}

void Stage::pad(const Ints& before, const Ints& after, double value, preprocess::PaddingMode mode) {
  constexpr std::array modes{"constant", "reflect", "symmetric", "edge"};
  Term& x = tensor();
  x = x.apply("Pad", {x.ints(before), x.ints(after), x.like(value)},
              {{"pad_mode", std::string(modes.at(static_cast<size_t>(mode)))}});
}

}  // namespace tannin::runtime
