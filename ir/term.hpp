#pragma once

// A short notation for adding nodes, in which decompositions and translations read like their formulas.

#include "ir/graph.hpp"

namespace tannin::ir {

/// A value together with its graph. Every method that returns a Term adds nodes; sizes may be unknown in all of them.
struct Term : Value {
  Term() = default;
  Term(Graph& graph, Value value) : Value(value), graph(&graph) {}

  element::Type type() const { return fact().type; }
  const Dims& dims() const { return fact().dims(); }
  int64_t rank() const { return fact().rank(); }

  /// The op with this as its first input.
  Term apply(std::string_view op, Values others = {}, Attributes attributes = {}) const;
  std::vector<Term> apply_all(std::string_view op, Values others, Attributes attributes = {}, int outputs = 0) const;

  /// Constants in the same graph: a scalar of this term's type, an i64 scalar, and an i64 vector.
  Term like(double value) const;
  Term integer(int64_t value) const;
  Term ints(const Ints& values) const;

  /// The i64 vector of all sizes, of those from `first` up to `last`, or of one. They are read while running,
  /// so that the graph stays right when it is reshaped.
  Term shape() const;
  Term sizes(int64_t first, int64_t last = Dim::infinity) const;
  Term size(int64_t axis) const;
  /// 0, 1, ... up to this one-element count, as i64.
  Term iota() const;

  Term to(element::Type type) const;
  /// The target is the vectors, joined.
  Term reshaped(const std::vector<Term>& target) const;
  /// In `target`, 0 keeps a size and -1 takes what is left.
  Term viewed(const Ints& target) const;
  Term squeezed(const Ints& axes) const;
  Term unsqueezed(const Ints& axes) const;
  Term transposed(const Ints& order) const;
  /// With axis `from` moved to position `to`.
  Term moved(int64_t from, int64_t to) const;
  Term slice(int64_t axis, int64_t begin, int64_t end, int64_t step = 1) const;
  Term slice(int64_t axis, Value begin, Value end) const;
  /// Element `index` along `axis`, which goes.
  Term at(int64_t axis, int64_t index) const;
  std::vector<Term> split(int64_t axis, int parts) const;
  Term gather(Value indices, int64_t axis = 0) const;
  /// Broadcast both ways with `shape`.
  Term expanded(Value shape) const;
  Term padded(Value before, Value after, double value = 0) const;
  Term reduce(std::string_view op, const Ints& axes, bool keep_dims = false) const;
  Term matmul(Value other, bool transpose_other = false) const;
  /// With this as the condition.
  Term select(Value then, Value otherwise) const { return apply("Select", {then, otherwise}); }

  Graph* graph = nullptr;
};

using Terms = std::vector<Term>;

Terms terms_of(Graph& graph, const Values& values);
inline Values values_of(const Terms& terms) { return {terms.begin(), terms.end()}; }
Term concat(const Terms& parts, int64_t axis = 0);
/// first, first + 1, ... up to `last`, exclusive.
Ints ints_between(int64_t first, int64_t last);

/// Division of integers rounds down.
Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);
inline Term operator+(const Term& a, double b) { return a + a.like(b); }
inline Term operator-(const Term& a, double b) { return a - a.like(b); }
inline Term operator*(const Term& a, double b) { return a * a.like(b); }
inline Term operator/(const Term& a, double b) { return a / a.like(b); }
inline Term operator-(double a, const Term& b) { return b.like(a) - b; }
inline Term operator/(double a, const Term& b) { return b.like(a) / b; }
inline Term operator-(const Term& a) { return a.apply("Negative"); }

}  // namespace tannin::ir
