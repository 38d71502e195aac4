#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::passes {

/// Describes a value by how it is computed. Copies of a Pattern are one variable: wherever it occurs in a larger
/// pattern, it stands for the same value. The operands of a commutative op match in either order.
class Pattern {
 public:
  struct Term {
    /// If set, the value's op must pass it, and the op's first inputs must match `operands`.
    std::function<bool(const ir::Op&)> op;
    std::vector<Pattern> operands;
    /// If there are any, one of them must match.
    std::vector<Pattern> choices;
    std::function<bool(ir::Value)> test;
    bool is_shared = false;
  };

  /// Any value.
  Pattern() : Pattern(Term{}) {}
  /// A constant with one element, which is `number` as nearly as a float can be.
  Pattern(double number);
  explicit Pattern(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}

  /// An op inside a match may have no user outside it, since its work would be done twice. This lifts that condition.
  Pattern shared() const;
  const Term& term() const { return *term_; }
  bool may_match(const ir::Op& op) const;

 private:
  std::shared_ptr<const Term> term_;
};

Pattern op(std::string_view name, std::vector<Pattern> operands = {});
Pattern any_op_of(std::vector<std::string_view> names, std::vector<Pattern> operands = {});
Pattern op_if(bool (*is_wanted)(const ir::Op&), std::vector<Pattern> operands = {});
Pattern view(const Pattern& x);
Pattern one_of(std::vector<Pattern> choices);
Pattern constant();
/// A constant with one element.
Pattern scalar();
/// A constant with one element, which is `number` to the six digits or so that people write it with.
Pattern about(double number);

inline Pattern operator+(const Pattern& a, const Pattern& b) { return op("Add", {a, b}); }
inline Pattern operator-(const Pattern& a, const Pattern& b) { return op("Subtract", {a, b}); }
inline Pattern operator*(const Pattern& a, const Pattern& b) { return op("Multiply", {a, b}); }
inline Pattern operator/(const Pattern& a, const Pattern& b) { return op("Divide", {a, b}); }
/// a * b * c, however it is bracketed.
inline Pattern product(const Pattern& a, const Pattern& b, const Pattern& c) {
  return one_of({a * b * c, a * c * b, b * c * a});
}

/// The value that each term of a pattern stands for.
using Bindings = std::vector<std::pair<const Pattern::Term*, ir::Value>>;

/// Offers each way in which `value` matches `pattern` to `accept`, until that returns true.
bool find_match(const Pattern& pattern, ir::Value value, const std::function<bool(const Bindings&)>& accept);

}  // namespace tannin::passes
