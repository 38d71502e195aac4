#include "frontend/onnx/step.hpp"

#include <algorithm>

#include "frontend/onnx/scope.hpp"
#include "ir/ops/signature.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::frontend::onnx {
namespace {

// Only written while the library loads.
std::map<std::string, Translator>& translators() {
  static std::map<std::string, Translator> table;
  return table;
}

[[noreturn]] void missing(std::string_view name) { fail("The attribute '{}' is missing or of another kind.", name); }

}  // namespace

Translators::Translators(std::initializer_list<std::pair<const std::string, Translator>> rows) {
  translators().insert(rows);
}

const Translator* find_translator(const std::string& name) {
  const auto found = translators().find(name);
  return found == translators().end() ? nullptr : &found->second;
}

std::vector<std::string> translator_names() {
  std::vector<std::string> names;
  for (const auto& row : translators()) names.push_back(row.first);
  return names;
}

Term saturated(const Term& x, element::Type type) {
  const double largest = type == element::f8e4m3 ? 448 : type == element::f8e5m2 ? 57344 : 0;
  if (largest == 0) return x.to(type);
  return x.to(element::f32).apply("Clamp", {}, {{"min", -largest}, {"max", largest}}).to(type);
}

Translator as(std::string_view op, const ir::Attributes& attributes) {
  return [=](const Step& step) { return step[0].apply_all(op, values_of(step.inputs(1)), attributes); };
}

Step::Step(Scope& scope, const NodeMessage& node) : scope_(scope), node_(node), opset_(scope.opset(node.domain)) {
  for (const std::string_view name : node.inputs) inputs_.push_back(name.empty() ? Results() : scope.find(name));
  while (!inputs_.empty() && !has(input_count() - 1)) inputs_.pop_back();
}

bool Step::has(int input) const {
  return input < input_count() && (inputs_[input].is_sequence || !inputs_[input].terms.empty());
}

const Results& Step::given(int input) const {
  require(has(input), "Input {} is missing.", input);
  return inputs_[input];
}

Term Step::operator[](int input) const {
  require(!given(input).is_sequence, "Input {} is a sequence, but only a tensor is supported there.", input);
  return given(input).terms[0];
}

Terms Step::inputs(int first) const {
  Terms terms;
  for (int i = first; i < input_count(); ++i) terms.push_back((*this)[i]);
  return terms;
}

Ints Step::known(int input) const {
  const std::optional<Ints> values = (*this)[input].fact().ints();
  require(values.has_value(), "Input {} is computed while running, but only a constant is supported there.", input);
  return *values;
}

Term Step::list(int input, std::string_view name) const {
  if (has(input)) return (*this)[input].to(element::i64);
  return attribute(name) != nullptr ? vector(ints(name)) : Term();
}

Term Step::list(int input, std::string_view name, const Ints& otherwise) const {
  const Term found = list(input, name);
  return found ? found : vector(otherwise);
}

const AttributeMessage* Step::attribute(std::string_view name) const {
  const auto found = std::ranges::find(node_.attributes, name, &AttributeMessage::name);
  if (found == node_.attributes.end()) return nullptr;
  return found->reference.empty() ? &*found : scope_.function_attribute(found->reference);
}

int64_t Step::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  const Ints values = ints(name, otherwise ? Ints{*otherwise} : Ints{});
  if (values.size() != 1) missing(name);
  return values[0];
}

int64_t Step::count(std::string_view name, std::optional<int64_t> otherwise) const {
  const int64_t value = integer(name, otherwise);
  require(value > 0 && value <= ir::largest_attribute, "'{}' is {}, but must be from 1 to {}.", name, value,
          ir::largest_attribute);
  return value;
}

double Step::real(std::string_view name, double otherwise) const {
  const AttributeMessage* found = attribute(name);
  if (found != nullptr && found->reals.size() != 1) missing(name);
  return found != nullptr ? found->reals[0] : otherwise;
}

std::string Step::text(std::string_view name, std::string_view otherwise) const {
  const AttributeMessage* found = attribute(name);
  return found != nullptr ? lower_case(join(found->texts, ",")) : std::string(otherwise);
}

Ints Step::ints(std::string_view name, const Ints& otherwise) const {
  const AttributeMessage* found = attribute(name);
  return found != nullptr ? found->ints : otherwise;
}

element::Type Step::type(std::string_view name, element::Type otherwise) const {
  const int64_t code = integer(name, 0);
  if (code == 0 && otherwise.is_dynamic()) missing(name);
  return code == 0 ? otherwise : type_of(code);
}

Term Step::tensor(std::string_view name) const {
  const AttributeMessage* found = attribute(name);
  if (found == nullptr || !found->tensor) missing(name);
  return scope_.constant(*found->tensor);
}

const GraphMessage& Step::graph(std::string_view name) const {
  const AttributeMessage* found = attribute(name);
  if (found == nullptr || !found->graph) missing(name);
  return *found->graph;
}

Terms Step::translated_as(const std::string& op, const Terms& inputs, int64_t opset) const {
  Step other = *this;
  other.inputs_.clear();
  for (const Term& input : inputs) other.inputs_.push_back(input ? Results(input) : Results());
  other.opset_ = opset;
  return translators().at(op)(other).terms;
}

Term Step::constant(element::Type type, const Ints& sizes, const ir::Reals& values) const {
  return {scope_.graph(), scope_.graph().add_constant(ir::make_tensor(type, sizes, values))};
}

Term Step::vector(const Ints& values) const { return {scope_.graph(), scope_.graph().add_ints(values)}; }

}  // namespace tannin::frontend::onnx
