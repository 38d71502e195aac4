#include "ir/ops/control.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "ir/evaluation.hpp"
#include "ir/inference.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// A fact that holds for both. A size in which they differ may be any, so that repeating this soon changes nothing.
Fact covering(const Fact& a, const Fact& b) {
  require(a.type == b.type, "one value is {} on one path and {} on another", a, b);
  if (!a.shape || !b.shape || a.rank() != b.rank()) return {a.type, std::nullopt};
  Dims dims = a.dims();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!same(dims[axis], b.dims()[axis])) dims[axis] = Dim::any_size();
  }
  return {a.type, dims};
}

Facts facts_from(const Call& call, int first) {
  Facts facts;
  for (int i = first; i < call.input_count(); ++i) facts.push_back(call.input(i));
  return facts;
}

/// Nothing while the condition is unknown.
const Graph* taken_branch(const Call& call) {
  require(!call.input(0).shape || product(call.input(0).dims()).may_be(1), "the condition must be one value, but is {}",
          call.input(0));
  const std::optional<Ints> condition = call.input(0).ints();
  return condition ? &body_of(call.attributes(), condition->front() != 0 ? "then_body" : "else_body") : nullptr;
}

// A branch that does not fit these shapes is not the one that will be taken, or it fails then.
Facts infer_if(const Call& call) {
  const Facts arguments = facts_from(call, 1);
  if (const Graph* taken = taken_branch(call)) return infer_body(*taken, arguments);
  Facts facts;
  try {
    facts = infer_body(body_of(call.attributes(), "then_body"), arguments);
  } catch (const Exception&) {
    return infer_body(body_of(call.attributes(), "else_body"), arguments);
  }
  Facts others = facts;
  try {
    others = infer_body(body_of(call.attributes(), "else_body"), arguments);
  } catch (const Exception&) {
    others = facts;
  }
  require(facts.size() == others.size(), "its branches give {} and {} results", facts.size(), others.size());
  std::ranges::transform(facts, others, facts.begin(), covering);
  return facts;
}

void evaluate_if(const Call& call, Inputs inputs, Outputs outputs) {
  const std::vector<Tensor> results = evaluate(*taken_branch(call), inputs.subspan(1));
  for (size_t i = 0; i < outputs.size(); ++i) results[i].copy_to(outputs[i]);
}

Values decompose_if(const Call& call, Graph& graph, const Values& inputs) {
  const Graph* taken = taken_branch(call);
  return taken != nullptr ? inline_body(*taken, graph, {inputs.begin() + 1, inputs.end()}) : Values{};
}

struct LoopFacts {
  Facts parameters;
  Facts results;
};

/// Each pass over a body settles the loops in it again, and if those started afresh the passes would multiply with
/// the depth. So until the outermost loop has settled, each one keeps what it has given up knowing.
class Concessions {
 public:
  Concessions() { ++depth; }
  Concessions(const Concessions&) = delete;
  Concessions& operator=(const Concessions&) = delete;
  ~Concessions() {
    if (--depth == 0) settled.clear();
  }

  static void keep(const Node& loop, std::span<const Fact> carried) {
    settled[&loop].assign(carried.begin(), carried.end());
  }

  static void apply(const Node& loop, std::span<Fact> carried) {
    const Facts& before = settled[&loop];
    for (size_t i = 0; i < std::min(before.size(), carried.size()); ++i) {
      std::optional<Dims>& shape = carried[i].shape;
      if (!before[i].shape) shape.reset();
      if (!shape || shape->size() != before[i].shape->size()) continue;
      for (size_t axis = 0; axis < shape->size(); ++axis) {
        if (before[i].dims()[axis] == Dim::any_size()) (*shape)[axis] = Dim::any_size();
      }
    }
  }

 private:
  static inline thread_local int depth = 0;
  static inline thread_local std::map<const Node*, Facts> settled;
};

LoopFacts settle_loop(const Call& call) {
  const Graph& body = body_of(call.attributes(), "body");
  const int64_t carried = bounded_integer(call, "carried", 0);
  require(carried + 2 <= call.input_count() && carried < std::ssize(body.results), "it cannot carry {} values",
          carried);
  LoopFacts loop{facts_from(call, 1)};
  loop.parameters[0] = {element::i64, Dims{}};
  const std::span<Fact> state = std::span(loop.parameters).subspan(1, carried);
  for (Fact& fact : state) fact = {fact.type, fact.shape};
  const Concessions concessions;
  Concessions::apply(call.node(), state);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    loop.results = infer_body(body, loop.parameters);
    for (int64_t i = 1; i <= carried; ++i) {
      Fact wider = covering(loop.parameters[i], loop.results[i]);
      has_changed |= wider.shape != loop.parameters[i].shape;
      loop.parameters[i] = std::move(wider);
    }
    Concessions::keep(call.node(), state);
  }
  return loop;
}

Facts infer_loop(const Call& call) {
  const auto [parameters, results] = settle_loop(call);
  const int64_t carried = call.attributes().integer("carried");
  const Dim limit = integer_list(call, 0, 1, "the limit")[0];
  const bool never_stops_early = call.input(1).ints() == Ints{1} && results[0].ints() == Ints{1};
  const Dim rounds = limit.min() < 0 ? Dim::any_size() : never_stops_early ? limit : Dim::between(0, limit.max());
  Facts facts(parameters.begin() + 1, parameters.begin() + 1 + carried);
  for (const Fact& scanned : std::span(results).subspan(1 + carried)) {
    Fact& stacked = facts.emplace_back(scanned.type, scanned.shape);
    if (stacked.shape) stacked.shape->insert(stacked.shape->begin(), rounds);
  }
  return facts;
}

// With no rounds, what is unknown of the sizes is 0.
void stack(const std::vector<Tensor>& rounds, const Fact& fact, Tensor& output) {
  Shape shape = rounds.empty() ? Shape() : rounds[0].get_shape();
  if (rounds.empty() && fact.shape) {
    for (const Dim& dim : *fact.shape) shape.push_back(dim.min());
  }
  shape.insert(shape.begin(), rounds.size());
  output.set_shape(shape);
  for (size_t i = 0; i < rounds.size(); ++i) {
    require(rounds[i].get_shape() == rounds[0].get_shape(), "a scanned value is {} in one round and {} in another",
            rounds[0].get_shape(), rounds[i].get_shape());
    const size_t bytes = rounds[i].get_byte_size();
    require(output.get_element_type().bitwidth() >= 8, "values of {} cannot be scanned", output.get_element_type());
    if (bytes > 0) std::memcpy(static_cast<std::byte*>(output.data()) + i * bytes, rounds[i].data(), bytes);
  }
}

void evaluate_loop(const Call& call, Inputs inputs, Outputs outputs) {
  const Graph& body = body_of(call.attributes(), "body");
  const size_t carried = call.attributes().integer("carried");
  const int64_t limit = call.ints(0)[0];
  std::vector<Tensor> arguments(inputs.begin() + 1, inputs.end());
  std::vector<std::vector<Tensor>> scanned(body.results.size());
  bool goes_on = scalar_or(inputs, 1, 1) != 0;
  for (int64_t round = 0; goes_on && round != limit; ++round) {
    arguments[0] = make_tensor(element::i64, {}, Ints{round});
    const std::vector<Tensor> results = evaluate(body, arguments);
    goes_on = scalar_or(results, 0, 1) != 0;
    std::copy_n(results.begin() + 1, carried, arguments.begin() + 1);
    for (size_t i = 1 + carried; i < results.size(); ++i) scanned[i].push_back(results[i]);
  }
  const Facts facts = settle_loop(call).results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i < carried) {
      arguments[i + 1].copy_to(outputs[i]);
    } else {
      stack(scanned[i + 1], facts[i + 1], outputs[i]);
    }
  }
}

const std::shared_ptr<const Graph> no_body;

const Rows rows{
    {.name = "If",
     .inputs = {1, Op::any_number},
     .attributes = {{"then_body", no_body}, {"else_body", no_body}},
     .host_inputs = {0},
     .infer = infer_if,
     .evaluate = evaluate_if,
     .decompose = decompose_if,
     .is_data_sized = true},
    {.name = "Loop",
     .inputs = {2, Op::any_number},
     .attributes = {{"body", no_body}, {"carried", int64_t{0}}},
     .host_inputs = {0, 1},
     .infer = infer_loop,
     .evaluate = evaluate_loop,
     .is_data_sized = true},
};

}  // namespace

const Graph& body_of(const Attributes& attributes, std::string_view name) {
  const auto& body = attributes.get<std::shared_ptr<const Graph>>(name);
  require(body != nullptr, "its {} is missing", name);
  return *body;
}

Facts infer_body(const Graph& body, const Facts& parameters) {
  require(parameters.size() == body.parameters.size(), "a body has {} parameters, but is given {} values",
          body.parameters.size(), parameters.size());
  std::vector<Facts> facts(body.nodes().size());
  for (size_t i = 0; i < parameters.size(); ++i) facts[body.parameters[i]->id] = {parameters[i]};
  for (const auto& node : body.nodes()) {
    if (node->is("Parameter")) continue;
    std::vector<const Fact*> inputs;
    for (const Value input : node->inputs) inputs.push_back(&facts[input.node->id][input.index]);
    facts[node->id] = infer(*node, inputs);
  }
  Facts results;
  for (const Node* result : body.results) results.push_back(facts[result->id][0]);
  return results;
}

Facts loop_parameters(const Call& call) { return settle_loop(call).parameters; }

Values inline_body(const Graph& body, Graph& graph, const Values& arguments) {
  require(arguments.size() == body.parameters.size(), "a body has {} parameters, but is given {} values",
          body.parameters.size(), arguments.size());
  std::vector<Values> copies(body.nodes().size());
  for (size_t i = 0; i < arguments.size(); ++i) copies[body.parameters[i]->id] = {arguments[i]};
  for (const auto& node : body.nodes()) {
    if (node->is("Parameter")) continue;
    Values inputs;
    for (const Value input : node->inputs) inputs.push_back(copies[input.node->id][input.index]);
    if (node->is("Result")) {
      copies[node->id] = inputs;
      continue;
    }
    Node& copy = graph.add_like(*node, inputs);
    for (int i = 0; i < std::ssize(copy.outputs); ++i) copies[node->id].push_back(copy.output(i));
  }
  Values results;
  for (const Node* result : body.results) results.push_back(copies[result->id][0]);
  return results;
}

}  // namespace tannin::ir
