// The last layer of a single-shot detector: it decodes offsets against priors and suppresses overlapping boxes.
// Each output row is [image, label, score, left, top, right, bottom], and an image of -1 ends the list.

#include <algorithm>
#include <cmath>

#include "ir/ops/boxes.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

struct Sizes {
  Dim images;
  Dim priors;
  Dim classes;
};

// A prior that is not normalized has an index in front of its corners.
int64_t prior_length(const Attributes& attributes) { return attributes.flag("normalized") ? 4 : 5; }

Sizes sizes_of(const Call& call) {
  const Attributes& attributes = call.attributes();
  const Dims scores = dims_of_rank(call, 1, 2, "the scores");
  const Dims priors = dims_of_rank(call, 2, 3, "the priors");
  const Dim count = floor_div(priors[2], prior_length(attributes));
  require(!count.is(0), "there are no priors");
  const Dim classes = floor_div(scores[1], count);
  const Dims offsets{scores[0], count * 4 * (attributes.flag("share_location") ? 1 : classes)};
  dims_like(call, 0, offsets, "the box offsets");
  dims_like(call, 1, {scores[0], count * classes}, "the scores");
  dims_like(call, 2,
            {priors[0].may_be(1) ? priors[0] : scores[0],
             attributes.flag("variance_encoded_in_target") ? Dim::between(1, 2) : 2, count * prior_length(attributes)},
            "the priors");
  if (call.input_count() > 3) {
    dims_like(call, 3, {scores[0], count * 2}, "the objectness scores");
    dims_like(call, 4, offsets, "the first box offsets");
  }
  return {scores[0], count, classes};
}

int64_t most_per_image(const Attributes& attributes) {
  return attributes.ints("keep_top_k").empty() ? -1 : attributes.ints("keep_top_k")[0];
}

Facts infer_detection_output(const Call& call) {
  const Sizes sizes = sizes_of(call);
  const int64_t kept = most_per_image(call.attributes());
  const int64_t top = call.attributes().integer("top_k");
  const Dim count = kept > 0 ? kept : sizes.classes * (kept == -1 && top > 0 ? top : sizes.priors);
  return {{shared_real_type(call, {0, 1}), Dims{1, 1, sizes.images * count, 7}}};
}

class Detector {
 public:
  Detector(const Call& call, Inputs inputs)
      : attributes_(call.attributes()),
        priors_(sizes_of(call).priors.value()),
        classes_(sizes_of(call).classes.value()),
        prior_sizes_(call.input(2).sizes()),
        is_centred_(attributes_.choice<bool>(
            "code_type", {"caffe.priorboxparameter.corner", "caffe.priorboxparameter.center_size"})),
        is_normalized_(attributes_.flag("normalized")),
        has_variances_(!attributes_.flag("variance_encoded_in_target")),
        shares_boxes_(attributes_.flag("share_location")),
        clips_first_(attributes_.flag("clip_before_nms")),
        inputs_(inputs),
        scores_(to_reals(inputs[1])) {
    if (inputs.size() <= 3) return;
    // A prior that a first stage takes for background is background.
    const Reals objectness = to_reals(inputs[3]);
    const double threshold = attributes_.real("objectness_score");
    const int64_t background = attributes_.integer("background_label_id");
    for (int64_t i = 0; i < std::ssize(scores_); ++i) {
      if (objectness[i / classes_ * 2 + 1] < threshold) scores_[i] = i % classes_ == background ? 1 : 0;
    }
  }

  void detect(int64_t image, Reals& rows) const {
    const bool is_exclusive = attributes_.flag("decrease_label_id");
    Candidates found;
    if (is_exclusive) found = survivors(best_of_each_prior(image));
    for (int64_t label = 0; label < classes_ && !is_exclusive; ++label) {
      if (label == attributes_.integer("background_label_id")) continue;
      std::ranges::copy(survivors(above_threshold(image, label)), std::back_inserter(found));
    }
    keep_best(found, most_per_image(attributes_));
    std::ranges::stable_sort(found, {}, &Candidate::label);
    for (const Candidate& each : found) {
      rows.insert(rows.end(), {1.0 * image, each.label - (is_exclusive ? 1.0 : 0.0), each.score});
      (attributes_.flag("clip_after_nms") ? box_of(each).clipped(1, 1) : box_of(each)).append_to(rows);
    }
  }

 private:
  double score_of(int64_t image, int64_t prior, int64_t label) const {
    return scores_[(image * priors_ + prior) * classes_ + label];
  }

  // Few boxes are ever looked at, so they are read where they lie.
  Box box_at(size_t input, int64_t first) const {
    double corners[4];
    load<double>(inputs_[input].get_element_type(), inputs_[input].data(), first, corners);
    return Box::at(corners);
  }

  Candidates above_threshold(int64_t image, int64_t label) const {
    const auto threshold = static_cast<float>(attributes_.real("confidence_threshold"));
    Candidates candidates;
    for (int64_t prior = 0; prior < priors_; ++prior) {
      const double score = score_of(image, prior, label);
      if (score > threshold) candidates.push_back({score, prior, label, image});
    }
    return candidates;
  }

  Candidates best_of_each_prior(int64_t image) const {
    const auto threshold = static_cast<float>(attributes_.real("confidence_threshold"));
    Candidates candidates;
    for (int64_t prior = 0; prior < priors_; ++prior) {
      Candidate best{-1, prior, 0, image};
      for (int64_t label = 1; label < classes_; ++label) {
        if (const double score = score_of(image, prior, label); score > best.score) best = {score, prior, label, image};
      }
      if (best.label > 0 && best.score >= threshold) candidates.push_back(best);
    }
    return candidates;
  }

  Candidates survivors(Candidates candidates) const {
    keep_best(candidates, attributes_.integer("top_k"));
    std::vector<Box> boxes;
    for (const Candidate& each : candidates) boxes.push_back(box_of(each));
    const double threshold = attributes_.real("nms_threshold");
    return suppress_nearby(candidates, boxes, -1, [&](size_t a, size_t b) {
      return candidates[a].label == candidates[b].label && overlap(boxes[a], boxes[b]) > threshold;
    });
  }

  Box box_of(const Candidate& each) const {
    const int64_t length = is_normalized_ ? 4 : 5;
    const int64_t priors = (prior_sizes_[0] == 1 ? 0 : each.image) * prior_sizes_[1] * prior_sizes_[2];
    Box box = box_at(2, priors + (each.box + 1) * length - 4);
    if (!is_normalized_) {
      const double width = attributes_.integer("input_width"), height = attributes_.integer("input_height");
      box = {box.left / width, box.top / height, box.right / width, box.bottom / height};
    }
    const Box variance = has_variances_ ? box_at(2, priors + prior_sizes_[2] + each.box * 4) : Box{1, 1, 1, 1};
    const int64_t prior = each.image * priors_ + each.box;
    const int64_t at = 4 * (shares_boxes_ ? prior : prior * classes_ + each.label);
    if (inputs_.size() > 3) box = decoded(box, variance, box_at(4, at));
    return decoded(box, variance, box_at(0, at));
  }

  Box decoded(const Box& prior, const Box& variance, const Box& offsets) const {
    const Box shift{offsets.left * variance.left, offsets.top * variance.top, offsets.right * variance.right,
                    offsets.bottom * variance.bottom};
    const double width = prior.right - prior.left, height = prior.bottom - prior.top;
    const Box box = is_centred_
                        ? Box::around(prior.left + width * (0.5 + shift.left), prior.top + height * (0.5 + shift.top),
                                      width * std::exp(shift.right), height * std::exp(shift.bottom))
                        : Box{prior.left + shift.left, prior.top + shift.top, prior.right + shift.right,
                              prior.bottom + shift.bottom};
    return clips_first_ ? box.clipped(1, 1) : box;
  }

  const Attributes& attributes_;
  int64_t priors_;
  int64_t classes_;
  Ints prior_sizes_;
  bool is_centred_;
  bool is_normalized_;
  bool has_variances_;
  bool shares_boxes_;
  bool clips_first_;
  Inputs inputs_;
  Reals scores_;
};

void evaluate_detection_output(const Call& call, Inputs inputs, Outputs outputs) {
  const Detector detector(call, inputs);
  Reals rows;
  for (int64_t image = 0; image < call.input(1).sizes()[0]; ++image) detector.detect(image, rows);
  rows.push_back(-1);
  rows.resize(outputs[0].get_size());
  assign(outputs[0], rows);
}

const Rows rows{
    {.name = "DetectionOutput",
     .inputs = {3, 5},
     .attributes = {{"background_label_id", int64_t{0}},
                    {"top_k", int64_t{-1}},
                    {"variance_encoded_in_target", false},
                    {"keep_top_k", Ints{}},
                    {"code_type", std::string("caffe.priorboxparameter.corner")},
                    {"share_location", true},
                    {"nms_threshold", 0.0},
                    {"confidence_threshold", 0.0},
                    {"clip_after_nms", false},
                    {"clip_before_nms", false},
                    {"decrease_label_id", false},
                    {"normalized", false},
                    {"input_height", int64_t{1}},
                    {"input_width", int64_t{1}},
                    {"objectness_score", 0.0}},
     .infer = infer_detection_output,
     .evaluate = evaluate_detection_output},
};

}  // namespace
}  // namespace tannin::ir
