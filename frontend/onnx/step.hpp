#pragma once

// What the translation of one ONNX op sees and gives.

#include <functional>

#include "frontend/onnx/messages.hpp"
#include "ir/term.hpp"

namespace tannin::frontend::onnx {

using ir::Ints;
using ir::Term;
using ir::Terms;

/// A node's outputs in order, or with `is_sequence` the items of its one output. A sequence exists only while reading,
/// so its length must be known then.
struct Results {
  Results(Term term) : terms{term} {}
  Results(Terms terms = {}, bool is_sequence = false) : terms(std::move(terms)), is_sequence(is_sequence) {}

  Terms terms;
  bool is_sequence = false;
};

class Scope;

/// A node with its inputs translated. The getters throw if what they need is missing.
class Step {
 public:
  Step(Scope& scope, const NodeMessage& node);

  int64_t opset() const { return opset_; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool has(int input) const;
  bool wants(int output) const { return output < output_count() && !node_.outputs[output].empty(); }

  Term operator[](int input) const;
  /// Null if the input is left out.
  Term optional(int input) const { return has(input) ? (*this)[input] : Term(); }
  /// The inputs from `first` on.
  Terms inputs(int first = 0) const;
  const Results& given(int input) const;
  /// The contents of an input that must be constant.
  Ints known(int input) const;
  /// An i64 vector that is an input in newer opsets and an attribute in older ones; null if it is neither.
  Term list(int input, std::string_view attribute) const;
  Term list(int input, std::string_view attribute, const Ints& otherwise) const;

  /// Null if the node lacks it.
  const AttributeMessage* attribute(std::string_view name) const;
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  /// An integer attribute that is a count: positive, and small enough to compute with.
  int64_t count(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  double real(std::string_view name, double otherwise) const;
  /// In lower case.
  std::string text(std::string_view name, std::string_view otherwise) const;
  Ints ints(std::string_view name, const Ints& otherwise = {}) const;
  element::Type type(std::string_view name, element::Type otherwise = {}) const;
  Term tensor(std::string_view name) const;
  const GraphMessage& graph(std::string_view name) const;

  Term constant(element::Type type, const Ints& sizes, const ir::Reals& values) const;
  Term scalar(element::Type type, double value) const { return constant(type, {}, {value}); }
  /// An i64 vector.
  Term vector(const Ints& values) const;

  /// The standard's op with this node's attributes, on other inputs, of which null ones are left out.
  Terms translated_as(const std::string& op, const Terms& inputs, int64_t opset) const;

  Scope& scope() const { return scope_; }

 private:
  Scope& scope_;
  const NodeMessage& node_;
  int64_t opset_;
  std::vector<Results> inputs_;
};

using Translator = std::function<Results(const Step&)>;

/// Adds translators as the library loads. Outside the standard's domain, a name is as in "com.microsoft.Gelu".
/// Each file in ops/ ends with one.
struct Translators {
  Translators(std::initializer_list<std::pair<const std::string, Translator>> rows);
};

/// Null if there is none.
const Translator* find_translator(const std::string& name);

std::vector<std::string> translator_names();

/// x as `type`. An 8-bit float takes its largest value for all that lie beyond.
Term saturated(const Term& x, element::Type type);

/// The translator of an op that is `op` on the same inputs.
Translator as(std::string_view op, const ir::Attributes& attributes = {});

}  // namespace tannin::frontend::onnx
