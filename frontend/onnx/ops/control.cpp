// If, Loop and Scan, in the form of ir/ops/control.hpp, and the sequences and optionals that exist while reading.

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/onnx/scope.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using ir::Values;
using S = const Step&;

ir::Fact with_any_sizes(const ir::Fact& fact) {
  return {fact.type, fact.shape ? std::optional(ir::Dims(fact.rank(), ir::Dim::any_size())) : std::nullopt};
}

/// A graph under construction that takes what it reads from outside as its last parameters.
class Body {
 public:
  explicit Body(S step) : step_(step), scope_(step.scope(), graph_) {}

  Term parameter(const ir::Fact& fact) { return {graph_, add_parameter_like(graph_, fact)}; }

  /// Appends the values of the names to `arguments`, except for constants, which are copied.
  void capture(const std::set<std::string_view>& names, Values& arguments, bool keeps_sizes = true) {
    for (const std::string_view name : names) {
      Results value = step_.scope().find(name);
      for (Term& term : value.terms) {
        if (!term.node->is("Constant")) arguments.push_back(term);
        term = term.node->is("Constant") ? Term(graph_, graph_.add_constant(*term.fact().constant))
                                         : parameter(keeps_sizes ? term.fact() : with_any_sizes(term.fact()));
      }
      scope_.define(name, value);
    }
  }

  Terms add(const GraphMessage& message, const Terms& inputs) {
    require(inputs.size() == message.inputs.size(), "Its body has {} inputs, but is given {}.", message.inputs.size(),
            inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) scope_.define(message.inputs[i].name, inputs[i]);
    Terms outputs;
    for (const Results& output : scope_.add(message)) {
      require(!output.is_sequence && !output.terms.empty(),
              "A body gives a sequence, but only tensors are supported there.");
      outputs.push_back(output.terms[0]);
    }
    return outputs;
  }

  std::shared_ptr<const ir::Graph> finish(const Terms& results) {
    return finished_body(std::move(graph_), values_of(results));
  }

 private:
  const Step& step_;
  ir::Graph graph_;
  Scope scope_;
};

std::set<std::string_view> outer_names(S s, std::initializer_list<std::string_view> bodies) {
  std::set<std::string_view> names;
  for (const std::string_view body : bodies) add_outer_names(s.graph(body), names);
  return names;
}

// A branch that will not be taken need not fit the sizes that are known, so it gets a second try without them.
Terms branch(S s) {
  const std::set<std::string_view> names = outer_names(s, {"then_branch", "else_branch"});
  Values arguments;
  const auto translated = [&](std::string_view name, bool keeps_sizes) {
    Body body(s);
    arguments.clear();
    body.capture(names, arguments, keeps_sizes);
    return body.finish(body.add(s.graph(name), {}));
  };
  ir::Attributes bodies;
  // An error deep inside doubles the tries with each branch round it.
  constexpr int most_failed_tries = 256;
  int& failed_tries = s.scope().context().failed_tries;
  for (const auto& [from, to] : {std::pair("then_branch", "then_body"), {"else_branch", "else_body"}}) {
    try {
      bodies.set(to, translated(from, true));
    } catch (const Exception&) {
      if (++failed_tries > most_failed_tries) throw;
      bodies.set(to, translated(from, false));
      failed_tries = 0;
    }
  }
  return s[0].apply_all("If", arguments, bodies, s.output_count());
}

// (limit, condition, carried...). The body takes (round, condition, carried...), and the condition it sees is true.
Terms loop(S s) {
  Body body(s);
  const Term round = body.parameter({element::i64, ir::Dims{}}), always = round.integer(1).to(element::boolean);
  Values arguments{s.has(1) ? s[1] : s.scalar(element::boolean, 1)};
  Terms inputs{round, always};
  for (const Term& initial : s.inputs(2)) {
    arguments.push_back(initial);
    inputs.push_back(body.parameter(with_any_sizes(initial.fact())));
  }
  body.capture(outer_names(s, {"body"}), arguments);
  Terms results = body.add(s.graph("body"), inputs);
  require(!results.empty(), "Its body gives no condition.");
  if (!s.has(1)) results[0] = always;
  const Term limit = s.has(0) ? s[0] : s.scalar(element::i64, -1);
  return limit.apply_all("Loop", arguments, {{"body", body.finish(results)}, {"carried", std::ssize(inputs) - 2}},
                         s.output_count());
}

// (carried..., scanned...): a Loop whose rounds each take one slice of every scanned input.
Terms scan(S s) {
  require(s.opset() >= 9, "Scan is supported from opset 9 on. Convert the model with `onnx.version_converter`.");
  const int64_t carried = s.input_count() - s.count("num_scan_inputs");
  require(carried >= 0, "It has fewer inputs than num_scan_inputs.");
  const auto entry = [&](std::string_view name, size_t i) { return i < s.ints(name).size() ? s.ints(name)[i] : 0; };
  Body body(s);
  const Term round = body.parameter({element::i64, ir::Dims{}});
  Values arguments{s.scalar(element::boolean, 1)};
  Terms inputs;
  for (int i = 0; i < s.input_count(); ++i) {
    arguments.push_back(s[i]);
    inputs.push_back(body.parameter(s[i].fact()));
    if (i < carried) continue;
    const Term index = entry("scan_input_directions", i - carried) != 0 ? -1 - round : round;
    inputs.back() = inputs.back().gather(index, entry("scan_input_axes", i - carried));
  }
  body.capture(outer_names(s, {"body"}), arguments);
  Terms results = body.add(s.graph("body"), inputs);
  results.insert(results.begin(), round.integer(1).to(element::boolean));
  Terms outputs =
      s[carried]
          .size(entry("scan_input_axes", 0))
          .apply_all("Loop", arguments, {{"body", body.finish(results)}, {"carried", carried}}, s.output_count());
  for (int64_t i = carried; i < std::ssize(outputs); ++i) {
    if (entry("scan_output_directions", i - carried) != 0) outputs[i] = outputs[i].apply("Reverse", {s.vector({0})});
    if (const int64_t axis = entry("scan_output_axes", i - carried)) outputs[i] = outputs[i].moved(0, axis);
  }
  return outputs;
}

/// Input `index` as a position among `count` items; a negative one counts from `size`.
int64_t position_in(S s, int index, int64_t size, int64_t count) {
  const Ints given = s.known(index);
  require(given.size() == 1 && given[0] >= -size && given[0] < count, "The position is out of range for {} items.",
          size);
  return given[0] < 0 ? given[0] + size : given[0];
}

Results sequence_insert(S s) {
  Terms items = s.given(0).terms;
  const int64_t size = std::ssize(items);
  items.insert(items.begin() + (s.has(2) ? position_in(s, 2, size, size + 1) : size), s[1]);
  return {items, true};
}

Results sequence_erase(S s) {
  Terms items = s.given(0).terms;
  const int64_t size = std::ssize(items);
  require(size > 0, "The sequence is empty.");
  items.erase(items.begin() + (s.has(1) ? position_in(s, 1, size, size) : size - 1));
  return {items, true};
}

Term sequence_at(S s) {
  const Terms& items = s.given(0).terms;
  return items[position_in(s, 1, std::ssize(items), std::ssize(items))];
}

Term concat_from_sequence(S s) {
  Terms items = s.given(0).terms;
  require(!items.empty(), "The sequence is empty.");
  for (Term& item : items) item = s.flag("new_axis") ? item.unsqueezed({s.integer("axis")}) : item;
  return concat(items, s.integer("axis"));
}

// The second input lists the lengths, or is one length for all parts; without it they have the length 1.
Results split_to_sequence(S s) {
  constexpr int64_t most_parts = 1 << 16;
  const Term x = s[0];
  const int64_t axis = ir::normalize_axis(s.integer("axis", 0), x.rank());
  Term lengths = s.optional(1);
  if (!lengths || lengths.rank() == 0) {
    const int64_t length = lengths ? s.known(1)[0] : 1;
    require(length > 0 && x.dims()[axis].is_static(), "The number of its parts must be known as the model is read.");
    Ints each(std::min(ir::ceil_div(x.dims()[axis].value(), std::min(length, max_elements)), most_parts + 1), length);
    if (!each.empty()) each.back() = -1;
    lengths = s.vector(each);
  }
  const int64_t count = ir::product(lengths.dims()).value();
  require(count > 0 && count <= most_parts, "It must give from 1 to {} parts.", most_parts);
  Terms parts = x.apply_all("VariadicSplit", {x.integer(axis), lengths}, {}, count);
  for (Term& part : parts) part = s.has(1) || s.flag("keepdims", true) ? part : part.squeezed({axis});
  return {parts, true};
}

const Translators rows{
    {"ConcatFromSequence", concat_from_sequence},
    {"If", branch},
    {"Loop", loop},
    {"OptionalGetElement", [](S s) { return s.given(0); }},
    {"OptionalHasElement", [](S s) { return s.scalar(element::boolean, s.has(0)); }},
    {"Scan", scan},
    {"SequenceAt", sequence_at},
    {"SequenceConstruct", [](S s) { return Results(s.inputs(), true); }},
    {"SequenceEmpty", [](S) { return Results({}, true); }},
    {"SequenceErase", sequence_erase},
    {"SequenceInsert", sequence_insert},
    {"SequenceLength", [](S s) { return s.scalar(element::i64, s.given(0).terms.size()); }},
    {"SplitToSequence", split_to_sequence},
};

}  // namespace
}  // namespace tannin::frontend::onnx
