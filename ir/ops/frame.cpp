#include "ir/ops/frame.hpp"

#include "ir/ops/table.hpp"
#include "ir/term.hpp"

namespace tannin::ir {
namespace {

/// The Interpolate, which is channels-first.
Term resized(const Call& call, Terms planes) {
  const Attributes& own = call.attributes();
  for (Term& plane : planes) plane = own.flag("rounds") ? plane : plane.to(element::f32);
  Term picture = planes[0];
  if (const std::string& conversion = own.text("conversion"); !conversion.empty()) {
    picture = picture.apply(conversion, {planes.begin() + 1, planes.end()});
  }
  Attributes method;
  for (const Attribute& attribute : interpolate_attributes()) method.set(attribute.name, *own.find(attribute.name));
  return picture.to(element::f32)
      .moved(3, 1)
      .apply("Interpolate", {picture.ints(own.ints("sizes")), picture.ints({2, 3})}, method);
}

Values decompose(const Call& call, Graph& graph, const Values& inputs) {
  return {resized(call, terms_of(graph, inputs)).moved(1, 3)};
}

Attributes frame_attributes() {
  Attributes attributes = interpolate_attributes();
  attributes.set("sizes", Ints{});
  attributes.set("conversion", std::string());
  attributes.set("rounds", false);
  return attributes;
}

const Rows rows{
    {.name = "ResizeFrame",
     .inputs = {1, 3},
     .attributes = frame_attributes(),
     .decompose = decompose,
     .is_internal = true},
};

}  // namespace

std::array<AxisFilter, 2> frame_filters(const Call& call) {
  Graph graph;
  Terms planes;
  for (int i = 0; i < call.input_count(); ++i) {
    planes.emplace_back(graph, graph.add_parameter("", element::u8, to_partial_shape(call.input(i).shape)));
  }
  const Call resize(*resized(call, planes).node);
  const std::vector<std::optional<AxisFilter>> filters = filters_of(resize);
  const auto along = [&](int axis) { return filters[axis].value_or(identity_filter(resize.input(0).sizes()[axis])); };
  return {along(2), along(3)};
}

}  // namespace tannin::ir
