#include "passes/pattern.hpp"

#include <algorithm>
#include <cmath>

#include "passes/queries.hpp"

namespace tannin::passes {
namespace {

using Term = Pattern::Term;

bool commutes(const Node& node) {
  return node.is("Add") || node.is("Multiply") || node.is("Minimum") || node.is("Maximum") ||
         node.is("SquaredDifference");
}

Term number_within(double number, double tolerance) {
  return {.test = [=](Value value) {
    const std::optional<double> found = scalar_of(value);
    if (!found) return false;
    const double expected = value.fact().type == element::f32 ? static_cast<float>(number) : number;
    return std::abs(*found - expected) <= tolerance * std::abs(expected);
  }};
}

// A backtracking search. It recurses over the pattern, never over the graph.
class Search {
 public:
  Search(const Node& root, const std::function<bool(const Bindings&)>& accept) : root_(root), accept_(accept) {}

  // Whether the term matches, together with all the goals that are still open.
  bool solve(const Term& term, Value value) {
    for (const auto& [bound, known] : bindings_) {
      if (bound == &term) return known == value && solve_rest();
    }
    const Node& node = *value.node;
    if (term.op && (!term.op(*node.op) || node.inputs.size() < term.operands.size())) return false;
    if (term.test && !term.test(value)) return false;
    bindings_.emplace_back(&term, value);
    const bool solved =
        term.choices.empty()
            ? solve_operands(term, node, false) ||
                  (term.operands.size() == 2 && commutes(node) && solve_operands(term, node, true))
            : std::ranges::any_of(term.choices, [&](const Pattern& choice) { return solve(choice.term(), value); });
    bindings_.pop_back();
    return solved;
  }

 private:
  bool solve_operands(const Term& term, const Node& node, bool swapped) {
    const size_t count = term.operands.size();
    for (size_t i = count; i-- > 0;) goals_.emplace_back(&term.operands[i].term(), node.inputs[swapped ? 1 - i : i]);
    const bool solved = solve_rest();
    goals_.resize(goals_.size() - count);
    return solved;
  }

  bool solve_rest() {
    if (goals_.empty()) return is_self_contained() && accept_(bindings_);
    const auto goal = goals_.back();
    goals_.pop_back();
    const bool solved = solve(*goal.first, goal.second);
    goals_.push_back(goal);
    return solved;
  }

  bool is_self_contained() const {
    const auto is_inside = [&](const ir::Use& use) {
      return std::ranges::any_of(bindings_, [&](const auto& b) { return b.first->op && b.second.node == use.node; });
    };
    return std::ranges::all_of(bindings_, [&](const auto& binding) {
      const auto& [term, value] = binding;
      return !term->op || term->is_shared || value.node == &root_ ||
             std::ranges::all_of(value.output().uses, is_inside);
    });
  }

  const Node& root_;
  const std::function<bool(const Bindings&)>& accept_;
  Bindings bindings_;
  Bindings goals_;
};

}  // namespace

Pattern::Pattern(double number) : Pattern(number_within(number, 0)) {}

Pattern Pattern::shared() const {
  Term copy = term();
  copy.is_shared = true;
  return Pattern(std::move(copy));
}

bool Pattern::may_match(const ir::Op& op) const {
  if (term_->choices.empty()) return !term_->op || term_->op(op);
  return std::ranges::any_of(term_->choices, [&](const Pattern& choice) { return choice.may_match(op); });
}

Pattern op(std::string_view name, std::vector<Pattern> operands) { return any_op_of({name}, std::move(operands)); }

Pattern any_op_of(std::vector<std::string_view> names, std::vector<Pattern> operands) {
  return Pattern(
      Term{.op = [names = std::move(names)](const ir::Op& op) { return std::ranges::contains(names, op.name); },
           .operands = std::move(operands)});
}

Pattern op_if(bool (*is_wanted)(const ir::Op&), std::vector<Pattern> operands) {
  return Pattern(Term{.op = is_wanted, .operands = std::move(operands)});
}

Pattern view(const Pattern& x) {
  return op_if([](const ir::Op& op) { return op.is_view; }, {x});
}

Pattern one_of(std::vector<Pattern> choices) { return Pattern(Term{.choices = std::move(choices)}); }
Pattern constant() { return Pattern(Term{.test = is_constant}); }
Pattern scalar() { return Pattern(Term{.test = is_scalar_constant}); }
Pattern about(double number) { return Pattern(number_within(number, 1e-5)); }

bool find_match(const Pattern& pattern, Value value, const std::function<bool(const Bindings&)>& accept) {
  return Search(*value.node, accept).solve(pattern.term(), value);
}

}  // namespace tannin::passes
