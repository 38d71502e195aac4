// MulticlassNms and MatrixNms. Both give rows of [class, score, box], each row's position among the boxes, and the
// number of rows for each image.

#include <algorithm>
#include <cmath>
#include <tuple>

#include "ir/graph.hpp"
#include "ir/ops/boxes.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// Boxes [images, boxes, 4] and scores [images, classes, boxes]; or boxes [classes, boxes, 4], scores [classes, boxes]
// and the number of boxes in each image.
Facts infer_selection(const Call& call) {
  const bool has_counts = call.input_count() > 2;
  const Dims scores = dims_of_rank(call, 1, has_counts ? 2 : 3, "the scores");
  dims_like(call, 0, {scores[0], scores.back(), 4}, "the boxes");
  const Dim images = has_counts ? dims_of_rank(call, 2, 1, "the numbers of boxes")[0] : scores[0];
  const Dim count = Dim::between(0, product(scores).max()).with_symbol();
  const element::Type type = index_type(call, "output_type");
  return {{call.input(0).type, Dims{count, 6}}, {type, Dims{count, 1}}, {type, Dims{images}}};
}

double overlap_of(const Attributes& attributes, const Reals& boxes, const Candidate& a, const Candidate& b) {
  return overlap(Box::at(&boxes[a.box * 4]), Box::at(&boxes[b.box * 4]), attributes.flag("normalized") ? 0 : 1);
}

// Each box that is taken lowers a threshold above 1/2 by the factor eta.
Candidates greedy(const Attributes& attributes, const Reals& boxes, const Candidates& sorted) {
  double threshold = attributes.real("iou_threshold");
  Candidates taken;
  for (const Candidate& next : sorted) {
    if (std::ranges::any_of(
            taken, [&](const Candidate& old) { return overlap_of(attributes, boxes, old, next) >= threshold; }))
      continue;
    taken.push_back(next);
    if (threshold > 0.5) threshold *= std::min(attributes.real("nms_eta"), 1.0);
  }
  return taken;
}

// A score decays by its worst overlap with a better box, relative to that box's own worst overlap.
Candidates decayed(const Attributes& attributes, const Reals& boxes, const Candidates& sorted) {
  const bool is_gaussian = attributes.choice<bool>("decay_function", {"linear", "gaussian"});
  const double sigma = attributes.real("gaussian_sigma");
  Reals worst(sorted.size());
  Candidates kept;
  for (size_t i = 0; i < sorted.size(); ++i) {
    double decay = 1;
    for (size_t j = 0; j < i; ++j) {
      const double shared = overlap_of(attributes, boxes, sorted[i], sorted[j]);
      worst[i] = std::max(worst[i], shared);
      decay = std::min(decay, is_gaussian ? std::exp((worst[j] * worst[j] - shared * shared) * sigma)
                                          : (1 - shared) / (1 - worst[j] + 1e-10));
    }
    Candidate next = sorted[i];
    next.score *= decay;
    if (next.score > attributes.real("post_threshold")) kept.push_back(next);
  }
  return kept;
}

void sort_results(const Attributes& attributes, Candidates& all) {
  const bool by_class = attributes.choice<int>("sort_result_type", {"classid", "score", "none"}) == 0;
  const bool mixes = attributes.flag("sort_result_across_batch") && attributes.text("sort_result_type") != "none";
  std::ranges::sort(all, {}, [&](const Candidate& c) {
    return std::tuple(mixes ? 0 : c.image, by_class ? c.label : 0, by_class ? c.image : 0, -c.score, c.image, c.label,
                      c.box);
  });
}

void evaluate_selection(const Call& call, Inputs inputs, Outputs outputs) {
  const Attributes& attributes = call.attributes();
  const bool has_counts = inputs.size() > 2, is_matrix = call.node().is("MatrixNms");
  const Ints sizes = sizes_of(inputs[1]);
  const int64_t classes = sizes.end()[-2], total = sizes.back();
  const Reals boxes = to_reals(inputs[0]), scores = to_reals(inputs[1]);
  const auto least = static_cast<float>(attributes.real("score_threshold"));
  Ints counts = has_counts ? to_ints(inputs[2]) : Ints(sizes[0], total);
  Candidates all;
  for (int64_t image = 0, first = 0; image < std::ssize(counts); ++image) {
    require(counts[image] >= 0 && counts[image] <= total - first, "the numbers of boxes add up to more than {}", total);
    Candidates found;
    for (int64_t label = 0; label < classes; ++label) {
      Candidates candidates;
      for (int64_t box = first; box < first + counts[image] && label != attributes.integer("background_class"); ++box) {
        const double score = scores[((has_counts ? 0 : image) * classes + label) * total + box];
        if (is_matrix ? score > least : score >= least)
          candidates.push_back({score, (has_counts ? label : image) * total + box, label, image});
      }
      keep_best(candidates, attributes.integer("nms_top_k"));
      std::ranges::copy((is_matrix ? decayed : greedy)(attributes, boxes, candidates), std::back_inserter(found));
    }
    keep_best(found, attributes.integer("keep_top_k"));
    all.append_range(found);
    if (has_counts) first += counts[image];
    counts[image] = std::ssize(found);
  }
  sort_results(attributes, all);
  Reals rows;
  Ints positions;
  for (const Candidate& each : all) {
    rows.insert(rows.end(), {1.0 * each.label, each.score});
    Box::at(&boxes[each.box * 4]).append_to(rows);
    positions.push_back(has_counts ? each.box % total * classes + each.label : each.box);
  }
  give(outputs, 0, {std::ssize(all), 6}, rows);
  give(outputs, 1, {std::ssize(all), 1}, positions);
  give(outputs, 2, {std::ssize(counts)}, counts);
}

Op selection(std::string_view name, Op::Arity inputs, const Attributes& own) {
  Attributes attributes{{"sort_result_type", std::string("none")},
                        {"sort_result_across_batch", false},
                        {"output_type", element::i64},
                        {"score_threshold", 0.0},
                        {"nms_top_k", int64_t{-1}},
                        {"keep_top_k", int64_t{-1}},
                        {"background_class", int64_t{-1}},
                        {"normalized", true}};
  for (const Attribute& attribute : own) attributes.set(attribute.name, attribute.value);
  return {.name = name,
          .inputs = inputs,
          .outputs = 3,
          .attributes = attributes,
          .infer = infer_selection,
          .evaluate = evaluate_selection,
          .is_data_sized = true};
}

const Rows rows{
    selection("MulticlassNms", {2, 3}, {{"iou_threshold", 0.0}, {"nms_eta", 1.0}}),
    selection("MatrixNms", {2},
              {{"decay_function", std::string("linear")}, {"gaussian_sigma", 2.0}, {"post_threshold", 0.0}}),
};

}  // namespace
}  // namespace tannin::ir
