// A file ties a body to its layer with a port map. Here each body is wrapped in a graph that takes and gives its values
// in the op table's order, and that does the map's slicing.

#include "frontend/openvino/bodies.hpp"

#include <algorithm>
#include <map>

#include "frontend/assembly.hpp"
#include "frontend/openvino/versions.hpp"
#include "ir/ops/control.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::frontend::openvino {
namespace {

using ir::Term;
using ir::Terms;
using ir::Values;

int64_t integer_or(pugi::xml_node element, const char* name, int64_t otherwise) {
  return element.attribute(name).empty() ? otherwise : integer_attribute(element, name);
}

/// A body as the file has it, with its parameters and results known by their layers' ids.
class Body {
 public:
  Body(const Network& network, const Context& context) : network_(network), graph_(translate(network, context)) {
    require(graph_.sinks.empty(), "State inside a body is not supported.");
    int parameters = 0, results = 0;
    for (const Layer& layer : network.layers) {
      ranks_.push_back(layer.is("Parameter") ? parameters++ : layer.is("Result") ? results++ : -1);
    }
    arguments_.resize(parameters);
  }

  const ir::Fact& declared(int64_t id) const { return graph_.parameters[rank_of(id, "Parameter")]->outputs[0].fact; }
  void feed(int64_t id, ir::Value value) { arguments_[rank_of(id, "Parameter")] = value; }
  void add_to(ir::Graph& graph) {
    require(!std::ranges::contains(arguments_, ir::Value{}), "Its port map leaves a parameter of a body unconnected.");
    results_ = ir::inline_body(graph_, graph, arguments_);
  }
  ir::Value result(int64_t id) const { return results_[rank_of(id, "Result")]; }

 private:
  int rank_of(int64_t id, std::string_view op) const {
    const int position = network_.position_of(id);
    require(network_.layers[position].is(op), "Its port map needs a {}, but names {}.", op, network_.layers[position]);
    return ranks_[position];
  }

  const Network& network_;
  ir::Graph graph_;
  /// For each layer, its place among the parameters or among the results.
  std::vector<int> ranks_;
  Values arguments_;
  Values results_;
};

int64_t inner_id(pugi::xml_node entry) { return integer_attribute(entry, "internal_layer_id"); }

// OpenVINO writes ports' ids in the map of a loop, and their positions in that of an If.
int outer_position(pugi::xml_node entry, const Ports& ports, bool is_position = false) {
  const int64_t id = integer_attribute(entry, "external_port_id");
  return is_position && id >= 0 && id < ports.size() ? static_cast<int>(id) : ports.position_of(id);
}

std::shared_ptr<const ir::Graph> branch(const Layer& layer, const Network& network, pugi::xml_node map,
                                        const Values& inputs, const Context& context) {
  // The condition may be an argument too.
  ir::Graph graph;
  Values arguments;
  for (const ir::Value input : inputs) arguments.push_back(add_parameter_like(graph, input.fact()));
  Body body(network, context);
  for (const pugi::xml_node entry : map.children("input")) {
    // A branch that is not taken need not fit the arguments' shapes, so it keeps its own.
    const ir::Value argument = arguments[outer_position(entry, layer.inputs)];
    argument.output().fact = body.declared(inner_id(entry));
    argument.node->attributes.set("shape", ir::to_partial_shape(argument.fact().shape));
    body.feed(inner_id(entry), argument);
  }
  body.add_to(graph);
  const auto entries = map.children("output");
  const bool has_positions = std::any_of(entries.begin(), entries.end(), [&](pugi::xml_node entry) {
    return integer_attribute(entry, "external_port_id") == 0;
  });
  Values results(layer.outputs.size());
  for (const pugi::xml_node entry : entries) {
    results[outer_position(entry, layer.outputs, has_positions)] = body.result(inner_id(entry));
  }
  require(!std::ranges::contains(results, ir::Value{}), "Its port map leaves an output unconnected.");
  return finished_body(std::move(graph), results);
}

Values add_if(ir::Graph& graph, const Layer& layer, Values inputs, const Context& context) {
  require(layer.bodies.size() == 2 && !inputs.empty(), "It needs a condition, a then_body and an else_body.");
  const ir::Attributes bodies{
      {"then_body", branch(layer, layer.bodies[0], layer.xml.child("then_port_map"), inputs, context)},
      {"else_body", branch(layer, layer.bodies[1], layer.xml.child("else_port_map"), inputs, context)}};
  const Terms outputs = Term(graph, inputs[0]).apply_all("If", inputs, bodies, layer.outputs.size());
  return {outputs.begin(), outputs.end()};
}

/// How an entry of the port map walks along an axis. `start` and `end` lie between elements, and -1 after the last.
struct Slicing {
  explicit Slicing(pugi::xml_node entry)
      : axis(integer_attribute(entry, "axis")),
        start(integer_or(entry, "start", 0)),
        end(integer_or(entry, "end", -1)),
        stride(integer_or(entry, "stride", 1)),
        part(integer_or(entry, "part_size", 1)) {
    require(part > 0 && part <= max_elements && (stride == part || stride == -part),
            "Its port map takes parts of {} with the stride {}, but they must touch.", part, stride);
  }

  Term boundary(const Term& x, int64_t given) const {
    return given < 0 ? x.size(axis) + x.integer(given + 1) : x.ints({given});
  }
  Term rounds(const Term& x) const { return (boundary(x, end) - boundary(x, start)).apply("Abs") / x.integer(part); }

  // Gathering keeps the part's size known.
  Term part_of(const Term& x, const Term& round) const {
    const Term first = boundary(x, start) + round * x.integer(stride) - x.integer(stride < 0 ? part : 0);
    return x.gather(first + x.integer(part).iota(), axis);
  }

  // [rounds, ..., part, ...] becomes [..., rounds * part, ...].
  Term joined(Term stacked) const {
    if (stride < 0) stacked = stacked.apply("Reverse", {stacked.ints({0})});
    const int64_t at = ir::normalize_axis(axis, stacked.rank() - 1);
    const Term moved = stacked.moved(0, at);
    return moved.reshaped({moved.sizes(0, at), moved.size(at) * moved.size(at + 1), moved.sizes(at + 2)});
  }

  int64_t axis, start, end, stride, part;
};

bool is_sliced(pugi::xml_node entry) { return !entry.attribute("axis").empty(); }
bool is_special(pugi::xml_node entry) { return integer_attribute(entry, "external_port_id") < 0; }

class LoopBuilder {
 public:
  LoopBuilder(ir::Graph& graph, const Layer& layer, const Values& inputs, const Context& context)
      : layer_(layer),
        map_(layer.xml.child("port_map")),
        inputs_(ir::terms_of(graph, inputs)),
        body_(layer.bodies[0], context),
        round_(inner_, inner_.add_parameter("", element::i64, Shape{})) {
    for (const pugi::xml_node edge : layer.xml.child("back_edges").children("edge")) {
      back_edges_[integer_attribute(edge, "to-layer")] = integer_attribute(edge, "from-layer");
    }
  }

  Values add() && {
    const Term& any = inputs_[0];
    const bool is_counted = layer_.opset == iterator_opset;
    require(is_counted || inputs_.size() >= 2, "It needs a trip count and a condition.");
    limit_ = is_counted ? Term() : inputs_[0].to(element::i64);
    Values arguments{is_counted ? any.integer(1).to(element::boolean) : inputs_[1]};
    for (const bool takes_carried : {true, false}) {
      for (const pugi::xml_node entry : map_.children("input")) {
        if (is_special(entry) || back_edges_.contains(inner_id(entry)) != takes_carried) continue;
        arguments.push_back(connect(entry));
      }
    }
    require(bool{limit_}, "It slices none of its inputs, so its number of rounds is unknown.");
    for (const pugi::xml_node entry : map_.children("input")) {
      if (!is_special(entry)) continue;
      const ir::Fact& declared = body_.declared(inner_id(entry));
      body_.feed(inner_id(entry), round_.to(declared.type).viewed(ir::Ints(declared.shape ? declared.rank() : 0, 1)));
    }
    body_.add_to(inner_);

    const auto carried = std::ssize(given_);
    Values results{round_.integer(1).to(element::boolean)};
    for (const pugi::xml_node entry : map_.children("output")) {
      if (is_special(entry)) results[0] = body_.result(inner_id(entry));
      if (!is_special(entry) && !is_carried(entry, carried)) given_.push_back(inner_id(entry));
    }
    for (const int64_t id : given_) results.push_back(body_.result(id));
    const ir::Attributes attributes{{"body", finished_body(std::move(inner_), results)}, {"carried", carried}};
    return outputs_of(limit_.apply_all("Loop", arguments, attributes, std::ssize(given_)), carried);
  }

 private:
  Term connect(pugi::xml_node entry) {
    const Term& outer = inputs_[outer_position(entry, layer_.inputs)];
    const int64_t id = inner_id(entry);
    const bool is_carried = back_edges_.contains(id);
    Term inner(inner_, add_parameter_like(inner_, is_carried ? body_.declared(id) : outer.fact()));
    if (is_carried) given_.push_back(back_edges_[id]);
    if (is_sliced(entry)) {
      const Slicing slicing(entry);
      const Term rounds = slicing.rounds(outer);
      limit_ =
          !limit_ ? rounds : limit_.apply("Less", {limit_.like(0)}).select(rounds, limit_.apply("Minimum", {rounds}));
      inner = slicing.part_of(inner, round_);
    }
    body_.feed(id, inner);
    return outer;
  }

  bool is_carried(pugi::xml_node output, int64_t carried) const {
    return !is_sliced(output) && std::count(given_.begin(), given_.begin() + carried, inner_id(output)) > 0;
  }

  Values outputs_of(const Terms& given, int64_t carried) const {
    Values outputs(layer_.outputs.size());
    auto scanned = given.begin() + carried;
    for (const pugi::xml_node entry : map_.children("output")) {
      if (is_special(entry)) continue;
      ir::Value& output = outputs[outer_position(entry, layer_.outputs)];
      if (is_carried(entry, carried)) {
        output = given[std::ranges::find(given_, inner_id(entry)) - given_.begin()].apply("Identity");
      } else {
        output = is_sliced(entry) ? Slicing(entry).joined(*scanned++) : scanned++->at(0, -1);
      }
    }
    require(!std::ranges::contains(outputs, ir::Value{}), "Its port map leaves an output unconnected.");
    return outputs;
  }

  const Layer& layer_;
  pugi::xml_node map_;
  Terms inputs_;
  Body body_;
  ir::Graph inner_;
  Term round_;
  Term limit_;
  /// From a parameter's id to that of the result that feeds it.
  std::map<int64_t, int64_t> back_edges_;
  /// The ids of the results that the Loop gives, carried ones first.
  ir::Ints given_;
};

}  // namespace

Values add_layer_with_bodies(ir::Graph& graph, const Layer& layer, const Values& inputs, const Context& context) {
  if (layer.is("If")) return add_if(graph, layer, inputs, context);
  require(layer.bodies.size() == 1 && !inputs.empty(), "It needs inputs and a body.");
  return LoopBuilder(graph, layer, inputs, context).add();
}

}  // namespace tannin::frontend::openvino
