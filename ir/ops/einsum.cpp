// Einsum, as diagonals, sums and one MatMul for each further operand.

#include <algorithm>
#include <cctype>
#include <utility>

#include "ir/ops/table.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::ir {
namespace {

/// A letter stands for itself. The axes under an ellipsis are -1 for the last, -2 for the one before, and so on.
using Labels = Ints;

Labels joined(Labels first, const Labels& second) {
  first.append_range(second);
  return first;
}

int64_t letters_in(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char each) { return std::isalpha(each) != 0; });
}

Labels labels_of(std::string_view text, int64_t hidden_axes) {
  Labels labels;
  for (bool has_ellipsis = false; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("...") && !std::exchange(has_ellipsis, true)) {
      labels = joined(labels, ints_between(-hidden_axes, 0));
      text.remove_prefix(2);
    } else if (text[0] != ' ') {
      require(letters_in(text.substr(0, 1)) == 1, "the equation cannot hold '{}' there", text[0]);
      labels.push_back(text[0]);
    }
  }
  return labels;
}

/// A tensor with a label for each axis.
struct Factor {
  int64_t axis_of(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  Ints axes_of(Labels wanted) const {
    for (int64_t& label : wanted) label = axis_of(label);
    return wanted;
  }
  Term sizes_of(const Labels& wanted) const { return term.shape().gather(term.ints(axes_of(wanted))); }
  Term count_of(const Labels& wanted) const { return sizes_of(wanted).reduce("ReduceProd", {0}, true); }

  /// Takes the diagonal wherever a label repeats.
  void drop_repeats() {
    for (int64_t axis = std::ssize(labels); axis-- > 0;) {
      const int64_t first = axis_of(labels[axis]);
      if (first == axis) continue;
      const Term size = term.size(axis), pair = term.moved(axis, first + 1);
      term = pair.reshaped({pair.sizes(0, first), size * size, pair.sizes(first + 2)});
      term = term.gather(size.iota() * (size + 1), first);
      labels.erase(labels.begin() + axis);
    }
  }

  void sum_all_but(const Labels& needed) {
    Labels gone = labels;
    std::erase_if(gone, [&](int64_t label) { return std::ranges::contains(needed, label); });
    if (!gone.empty()) term = term.reduce("ReduceSum", axes_of(gone));
    std::erase_if(labels, [&](int64_t label) { return std::ranges::contains(gone, label); });
  }

  /// As [batch..., rows, columns].
  Term as_matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    const Term ordered = term.transposed(axes_of(joined(joined(batch, rows), columns)));
    if (rows.size() == 1 && columns.size() == 1) return ordered;
    return ordered.reshaped({sizes_of(batch), count_of(rows), count_of(columns)});
  }

  Term term;
  Labels labels;
};

Factor contracted(const Factor& a, const Factor& b, const Labels& needed) {
  Labels batch, inner, rows, columns;
  for (const int64_t label : a.labels)
    (!std::ranges::contains(b.labels, label) ? rows
     : std::ranges::contains(needed, label)  ? batch
                                             : inner)
        .push_back(label);
  std::ranges::copy_if(b.labels, std::back_inserter(columns),
                       [&](int64_t label) { return !std::ranges::contains(a.labels, label); });
  const Term product = a.as_matrices(batch, rows, inner).matmul(b.as_matrices(batch, columns, inner), true);
  return {product.reshaped({product.sizes(0, std::ssize(batch)), a.sizes_of(rows), b.sizes_of(columns)}),
          joined(joined(batch, rows), columns)};
}

// Without an arrow, the result has the ellipsis and then the letters that occur once, sorted.
Values decompose_einsum(const Call& call, Graph& graph, const Values& inputs) {
  const std::string_view equation = call.attributes().text("equation");
  const size_t arrow = equation.find("->");
  std::vector<std::string_view> subscripts = split(equation.substr(0, arrow), ',');
  if (subscripts.empty()) subscripts.emplace_back();
  require(subscripts.size() == inputs.size(), "the equation has {} operands, but there are {} inputs",
          subscripts.size(), inputs.size());
  std::vector<Factor> factors;
  Labels all;
  int64_t hidden_axes = 0;
  for (const Term& input : terms_of(graph, inputs)) {
    const std::string_view text = subscripts[factors.size()];
    hidden_axes = std::max(hidden_axes, input.rank() - letters_in(text));
    Factor& factor = factors.emplace_back(Factor{input, labels_of(text, input.rank() - letters_in(text))});
    require(std::ssize(factor.labels) == input.rank(), "'{}' does not fit the input {}", text, input.fact());
    all = joined(all, factor.labels);
    factor.drop_repeats();
  }
  Labels result = labels_of(arrow == std::string_view::npos ? "..." : equation.substr(arrow + 2), hidden_axes);
  for (int64_t letter = 'A'; letter <= 'z' && arrow == std::string_view::npos; ++letter) {
    if (std::ranges::count(all, letter) == 1) result.push_back(letter);
  }
  for (const int64_t label : result)
    require(std::ranges::contains(all, label), "the result has a label that no operand has");

  Factor total = factors[0];
  for (size_t i = 1; i < factors.size(); ++i) {
    Labels needed = result;
    for (size_t later = i + 1; later < factors.size(); ++later) needed = joined(needed, factors[later].labels);
    total.sum_all_but(joined(needed, factors[i].labels));
    factors[i].sum_all_but(joined(needed, total.labels));
    total = contracted(total, factors[i], needed);
  }
  total.sum_all_but(result);
  return {total.term.transposed(total.axes_of(result))};
}

const Rows rows{
    {.name = "Einsum", .inputs = {1, 64}, .attributes = {{"equation", std::string()}}, .decompose = decompose_einsum},
};

}  // namespace
}  // namespace tannin::ir
