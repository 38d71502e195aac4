// Connectionist temporal classification, and the back-tracking of a beam search.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

int64_t checked_length(int64_t length, int64_t steps) {
  require(length >= 0 && length <= steps, "a sequence has the length {}, but there are {} steps", length, steps);
  return length;
}

// (scores [batch, steps, classes], lengths, blank) give the labels, followed by -1, and their number.
Facts infer_greedy(const Call& call) {
  const Dims dims = dims_of_rank(call, 0, 3, "the scores");
  dims_like(call, 1, {dims[0]}, "the lengths");
  return {{index_type(call, "classes_index_type"), Dims{dims[0], dims[1]}},
          {index_type(call, "sequence_length_type"), Dims{dims[0]}}};
}

void evaluate_greedy(const Call& call, Inputs inputs, Outputs outputs) {
  const Ints sizes = sizes_of(inputs[0]), lengths = to_ints(inputs[1]);
  const int64_t steps = sizes[1], classes = sizes[2];
  const double blank = scalar_or(inputs, 2, classes - 1);
  const Reals scores = to_reals(inputs[0]);
  Ints labels(sizes[0] * steps, -1), counts(sizes[0]);
  for (int64_t row = 0; row < sizes[0]; ++row) {
    for (int64_t t = 0, last = -1; t < checked_length(lengths[row], steps); ++t) {
      const auto step = std::span(scores).subspan((row * steps + t) * classes, classes);
      const int64_t best = std::ranges::max_element(step) - step.begin();
      if (best != blank && (best != last || !call.attributes().flag("merge_repeated")))
        labels[row * steps + counts[row]++] = best;
      last = best;
    }
  }
  assign(outputs[0], labels);
  assign(outputs[1], counts);
}

// (scores [steps, batch, classes], mask [steps, batch]): a sequence ends at the first 0 of its mask.
Values decompose_masked_greedy(const Call& call, Graph& graph, const Values& inputs) {
  const Terms in = terms_of(graph, inputs);
  const Term ends = in[1].apply("Equal", {in[1].like(0)}).to(element::i64).apply("CumSum");
  const Term lengths = ends.apply("Equal", {ends.like(0)}).to(element::i64).reduce("ReduceSum", {0});
  const Term labels = in[0].moved(0, 1).apply("CTCGreedyDecoderSeqLen", {lengths},
                                              {{"merge_repeated", call.attributes().flag("ctc_merge_repeated")}});
  return {labels.to(in[0].type()).unsqueezed({2, 3})};
}

// (logits [batch, steps, classes], their lengths, labels, their lengths, blank)
Facts infer_loss(const Call& call) {
  const Dims dims = dims_of_rank(call, 0, 3, "the logits");
  dims_like(call, 1, {dims[0]}, "the logits' lengths");
  dims_like(call, 2, {dims[0], Dim::any_size()}, "the labels");
  dims_like(call, 3, {dims[0]}, "the labels' lengths");
  return {{shared_real_type(call, {0}), Dims{dims[0]}}};
}

double log_sum(double a, double b) {
  return std::min(a, b) == -HUGE_VAL ? std::max(a, b) : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// The labels with a blank before, between and after them.
Ints states_of(const Attributes& attributes, std::span<const int64_t> labels, int64_t blank) {
  Ints states{blank};
  for (size_t i = 0; i < labels.size(); ++i) {
    if (attributes.flag("unique") && std::ranges::contains(labels.first(i), labels[i])) continue;
    if (attributes.flag("preprocess_collapse_repeated") && i > 0 && labels[i] == labels[i - 1]) continue;
    states.insert(states.end(), {labels[i], blank});
  }
  return states;
}

// The forward algorithm: paths[s] is the log of the probability of all paths that have reached state s.
void evaluate_loss(const Call& call, Inputs inputs, Outputs outputs) {
  const Ints sizes = sizes_of(inputs[0]), lengths = to_ints(inputs[1]), labels = to_ints(inputs[2]),
             counts = to_ints(inputs[3]);
  const int64_t steps = sizes[1], classes = sizes[2], width = sizes_of(inputs[2])[1];
  const int64_t blank = inputs.size() > 4 ? to_ints(inputs[4]).at(0) : classes - 1;
  const bool merges = call.attributes().flag("ctc_merge_repeated");
  const Reals logits = to_reals(inputs[0]);
  Reals losses;
  for (int64_t row = 0; row < sizes[0]; ++row) {
    const Ints states =
        states_of(call.attributes(), std::span(labels).subspan(row * width, checked_length(counts[row], width)), blank);
    require(std::ranges::min(states) >= 0 && std::ranges::max(states) < classes, "a label is not one of the {} classes",
            classes);
    Reals paths(states.size(), -HUGE_VAL);
    paths[0] = 0;
    for (int64_t t = 0; t < checked_length(lengths[row], steps); ++t) {
      const double* step = &logits[(row * steps + t) * classes];
      const double total = std::accumulate(step, step + classes, -HUGE_VAL, log_sum);
      for (size_t s = states.size(); s-- > 0;) {
        const bool is_label = s % 2 == 1;
        double sum = merges || !is_label ? paths[s] : -HUGE_VAL;
        if (s > 0) sum = log_sum(sum, paths[s - 1]);
        if (s > 1 && is_label && (!merges || states[s] != states[s - 2])) sum = log_sum(sum, paths[s - 2]);
        paths[s] = sum + step[states[s]] - total;
      }
    }
    losses.push_back(-log_sum(paths.back(), paths.size() > 1 ? paths.end()[-2] : -HUGE_VAL));
  }
  assign(outputs[0], losses);
}

// (tokens [steps, batch, beams], parents, lengths, end token)
Facts infer_gather_tree(const Call& call) {
  const Dims dims = dims_like(call, 1, dims_of_rank(call, 0, 3, "the tokens"), "the parents");
  dims_like(call, 2, {dims[1]}, "the lengths");
  return {{call.input(0).type, dims}};
}

void evaluate_gather_tree(const Call& /*call*/, Inputs inputs, Outputs outputs) {
  const Ints sizes = sizes_of(inputs[0]), tokens = to_ints(inputs[0]), parents = to_ints(inputs[1]),
             lengths = to_ints(inputs[2]);
  const int64_t beams = sizes[2], width = sizes[1] * beams, end = to_ints(inputs[3]).at(0);
  Ints paths(tokens.size(), end);
  for (int64_t line = 0; line < width && !paths.empty(); ++line) {
    int64_t beam = line % beams;
    for (int64_t t = std::clamp<int64_t>(lengths[line / beams], 0, sizes[0]); t-- > 0;) {
      require(beam >= 0 && beam < beams, "a parent is {}, but there are {} beams", beam, beams);
      paths[t * width + line] = tokens[t * width + line / beams * beams + beam];
      beam = parents[t * width + line / beams * beams + beam];
    }
    for (int64_t t = 1; t < sizes[0]; ++t) {
      if (paths[(t - 1) * width + line] == end) paths[t * width + line] = end;
    }
  }
  assign(outputs[0], paths);
}

const Rows rows{
    {.name = "CTCGreedyDecoderSeqLen",
     .inputs = {2, 3},
     .outputs = 2,
     .attributes = {{"merge_repeated", true},
                    {"classes_index_type", element::i32},
                    {"sequence_length_type", element::i32}},
     .infer = infer_greedy,
     .evaluate = evaluate_greedy},
    {.name = "CTCGreedyDecoder",
     .inputs = {2},
     .attributes = {{"ctc_merge_repeated", true}},
     .decompose = decompose_masked_greedy},
    {.name = "CTCLoss",
     .inputs = {4, 5},
     .attributes = {{"preprocess_collapse_repeated", false}, {"ctc_merge_repeated", true}, {"unique", false}},
     .infer = infer_loss,
     .evaluate = evaluate_loss},
    {.name = "GatherTree", .inputs = {4}, .infer = infer_gather_tree, .evaluate = evaluate_gather_tree},
};

}  // namespace
}  // namespace tannin::ir
