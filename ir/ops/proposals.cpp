// The stages of two-stage detectors that refine anchors or regions by predicted deltas, and keep the best.

#include <algorithm>
#include <cmath>

#include "ir/graph.hpp"
#include "ir/ops/boxes.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// Moves the centre by fractions of the size, and scales the size by exponentials. `pixel` is as in `overlap`.
Box refined(const Box& box, const Box& delta, double pixel, double most_growth) {
  const double width = box.right - box.left + pixel, height = box.bottom - box.top + pixel;
  return Box::around(box.left + width * (0.5 + delta.left), box.top + height * (0.5 + delta.top),
                     width * std::exp(std::min(delta.right, most_growth)),
                     height * std::exp(std::min(delta.bottom, most_growth)));
}

Box without_last_pixel(const Box& box, double pixel) {
  return {box.left, box.top, box.right - pixel, box.bottom - pixel};
}

bool is_at_least(const Box& box, double width, double height, double pixel) {
  return box.right - box.left + pixel >= width && box.bottom - box.top + pixel >= height;
}

Candidates apart(const Candidates& sorted, const std::vector<Box>& boxes, int64_t limit, double threshold,
                 double pixel) {
  return suppress(sorted, limit, [&](const Candidate& a, const Candidate& b) {
    return overlap(boxes[a.box], boxes[b.box], pixel) > threshold;
  });
}

/// A box's four deltas, which lie in planes of `cells` elements.
Box deltas_at(const Reals& deltas, int64_t box, int64_t cell, int64_t cells) {
  const double* first = &deltas[box * 4 * cells + cell];
  return {first[0], first[cells], first[2 * cells], first[3 * cells]};
}

// (scores [images, 2 * anchors, height, width], deltas, [height, width, scales...]) give rows of
// [image, left, top, right, bottom], where an image of -1 ends that image's list, and their scores.
Facts infer_proposal(const Call& call) {
  const Attributes& attributes = call.attributes();
  const Dim anchors = std::ssize(attributes.reals("ratio")) * std::ssize(attributes.reals("scale"));
  Dims dims = dims_like(call, 0, {Dim::any_size(), anchors * 2, Dim::any_size(), Dim::any_size()}, "the scores");
  dims_like(call, 1, {dims[0], anchors * 4, dims[2], dims[3]}, "the deltas");
  require(!call.input(2).shape || product(call.input(2).dims()).max() >= 3,
          "the image's shape must hold 3 or 4 numbers");
  const Dim count = dims[0] * bounded_integer(call, "post_nms_topn", 1);
  return {{call.input(0).type, Dims{count, 5}}, {call.input(0).type, Dims{count}}};
}

std::vector<Box> anchors_of(const Attributes& attributes, bool is_caffe) {
  const double base = attributes.integer("base_size"), pixel = is_caffe ? 1 : 0, centre = is_caffe ? (base - 1) / 2 : 0;
  const auto rounded = [&](double x) { return is_caffe ? std::round(x) : x; };
  std::vector<Box> anchors;
  for (const double ratio : attributes.reals("ratio")) {
    const double width = rounded(base / std::sqrt(ratio)), height = rounded(width * ratio);
    for (const double scale : attributes.reals("scale"))
      anchors.push_back(Box::around(centre, centre, width * scale - pixel, height * scale - pixel));
  }
  return anchors;
}

// TensorFlow's boxes have y first, and do not include their last pixel.
void evaluate_proposal(const Call& call, Inputs inputs, Outputs outputs) {
  const Attributes& a = call.attributes();
  const bool is_caffe = a.text("framework") != "tensorflow";
  const std::vector<Box> anchors = anchors_of(a, is_caffe);
  const Ints sizes = sizes_of(inputs[0]);
  const int64_t cells = sizes[2] * sizes[3], kinds = std::ssize(anchors), limit = a.integer("post_nms_topn");
  const Reals scores = to_reals(inputs[0]), deltas = to_reals(inputs[1]), shape = to_reals(inputs[2]);
  const double pixel = is_caffe ? 1 : 0, width = shape[is_caffe ? 1 : 0], height = shape[is_caffe ? 0 : 1];
  const double stride = a.integer("feat_stride"), least = a.integer("min_size");
  const double shift = a.real("box_coordinate_scale"), growth = a.real("box_size_scale");
  Reals rows, kept_scores;
  for (int64_t image = 0; image < sizes[0]; ++image) {
    std::vector<Box> boxes;
    Candidates candidates;
    for (int64_t i = 0; i < cells * kinds; ++i) {
      const int64_t cell = i / kinds, row = cell / sizes[3], column = cell % sizes[3];
      const double x = (is_caffe ? column : row) * stride, y = (is_caffe ? row : column) * stride;
      const Box &at = anchors[i % kinds], d = deltas_at(deltas, image * kinds + i % kinds, cell, cells);
      const Box anchor{x + at.left, y + at.top, x + at.right, y + at.bottom};
      Box box = refined(is_caffe ? anchor : anchor.clipped(width, height),
                        {d.left / shift, d.top / shift, d.right / growth, d.bottom / growth}, pixel, HUGE_VAL);
      if (a.flag("clip_before_nms")) box = box.clipped(width - pixel, height - pixel);
      const bool is_large = is_at_least(box, least * shape[shape.size() == 4 ? 3 : 2], least * shape[2], pixel);
      candidates.push_back({is_large ? scores[((2 * image + 1) * kinds + i % kinds) * cells + cell] : 0, i});
      boxes.push_back(box);
    }
    keep_best(candidates, a.integer("pre_nms_topn"));
    for (const Candidate& each : apart(candidates, boxes, limit, a.real("nms_thresh"), pixel)) {
      Box box = a.flag("clip_after_nms") ? boxes[each.box].clipped(width, height) : boxes[each.box];
      if (a.flag("normalize")) box = {box.left / width, box.top / height, box.right / width, box.bottom / height};
      rows.push_back(image);
      box.append_to(rows);
      kept_scores.push_back(each.score);
    }
    rows.push_back(-1);
    rows.resize((image + 1) * limit * 5);
    kept_scores.resize((image + 1) * limit);
  }
  assign(outputs[0], rows);
  assign(outputs[1], kept_scores);
}

bool is_batched(const Call& call) { return call.node().is("GenerateProposals"); }

// ([height, width, scales...], anchors, deltas, scores [anchors, height, width]). GenerateProposals has a batch axis on
// all but the anchors, and gives only what it finds; the other op fills a fixed number of rows with zeros.
Facts infer_generated(const Call& call) {
  Dims scores = dims_of_rank(call, 3, is_batched(call) ? 4 : 3, "the scores"), deltas = scores;
  deltas.end()[-3] = deltas.end()[-3] * 4;
  dims_like(call, 2, deltas, "the deltas");
  const element::Type type = call.input(3).type;
  const Dim limit = bounded_integer(call, "post_nms_count", 0);
  if (!is_batched(call)) {
    dims_like(call, 0, {3}, "the image's shape");
    dims_like(call, 1, {product(scores), 4}, "the anchors");
    return {{type, Dims{limit, 4}}, {type, Dims{limit}}};
  }
  require(call.attributes().real("nms_eta") == 1, "an nms_eta other than 1 is not supported");
  dims_like(call, 0, {scores[0], Dim::between(3, 4)}, "the images' shapes");
  dims_like(call, 1, {scores[2], scores[3], scores[1], 4}, "the anchors");
  const Dim count = Dim::between(0, (scores[0] * limit).max()).with_symbol();
  return {{type, Dims{count, 4}}, {type, Dims{count}}, {index_type(call, "roi_num_type"), Dims{scores[0]}}};
}

void evaluate_generated(const Call& call, Inputs inputs, Outputs outputs) {
  const Attributes& a = call.attributes();
  const bool batched = is_batched(call);
  const Ints sizes = sizes_of(inputs[3]);
  const int64_t kinds = sizes.end()[-3], cells = sizes.end()[-2] * sizes.back(), limit = a.integer("post_nms_count");
  const int64_t shape_length = inputs[0].get_shape().back();
  const Reals shapes = to_reals(inputs[0]), anchors = to_reals(inputs[1]), deltas = to_reals(inputs[2]),
              scores = to_reals(inputs[3]);
  const double pixel = batched && a.flag("normalized") ? 0 : 1, least = a.real("min_size");
  Reals corners, kept_scores;
  Ints counts;
  for (int64_t image = 0; image < (batched ? sizes[0] : 1); ++image) {
    const double* shape = &shapes[image * shape_length];
    std::vector<Box> boxes;
    Candidates candidates;
    const auto is_small = [&](const Candidate& each) {
      return !is_at_least(boxes[each.box], least * (batched ? shape[shape_length - 1] : 1),
                          least * (batched ? shape[2] : 1), pixel);
    };
    for (int64_t i = 0; i < cells * kinds; ++i) {
      const int64_t plane = image * kinds + i % kinds;
      const Box box =
          refined(Box::at(&anchors[i * 4]), deltas_at(deltas, plane, i / kinds, cells), pixel, std::log(1000.0 / 16));
      boxes.push_back(without_last_pixel(box, pixel).clipped(shape[1] - pixel, shape[0] - pixel));
      candidates.push_back({scores[plane * cells + i / kinds], i});
      if (!batched && is_small(candidates.back())) candidates.back().score = 0;
    }
    keep_best(candidates, a.integer("pre_nms_count"));
    if (batched) std::erase_if(candidates, is_small);
    candidates = apart(candidates, boxes, limit, a.real("nms_threshold"), batched ? pixel : 0);
    for (const Candidate& each : candidates) {
      boxes[each.box].append_to(corners);
      kept_scores.push_back(each.score);
    }
    counts.push_back(std::ssize(candidates));
  }
  if (!batched) kept_scores.resize(limit);
  corners.resize(kept_scores.size() * 4);
  give(outputs, 0, {std::ssize(kept_scores), 4}, corners);
  give(outputs, 1, {std::ssize(kept_scores)}, kept_scores);
  give(outputs, 2, {std::ssize(counts)}, counts);
}

// (regions, deltas [regions, classes * 4], scores [regions, classes], the image's shape) give boxes, classes and
// scores.
Facts infer_detections(const Call& call) {
  const Dims scores = dims_of_rank(call, 2, 2, "the scores");
  dims_like(call, 0, {scores[0], 4}, "the regions");
  dims_like(call, 1, {scores[0], scores[1] * 4}, "the deltas");
  require(call.attributes().reals("deltas_weights").size() == 4, "deltas_weights must hold four numbers");
  const Dim count = bounded_integer(call, "max_detections_per_image", 0);
  return {{call.input(0).type, Dims{count, 4}}, {element::i32, Dims{count}}, {call.input(0).type, Dims{count}}};
}

void evaluate_detections(const Call& call, Inputs inputs, Outputs outputs) {
  const Attributes& a = call.attributes();
  const Reals regions = to_reals(inputs[0]), deltas = to_reals(inputs[1]), scores = to_reals(inputs[2]);
  const Reals& weights = a.reals("deltas_weights");
  const int64_t classes = sizes_of(inputs[2])[1], limit = a.integer("max_detections_per_image");
  std::vector<Box> boxes(scores.size());
  Candidates found;
  for (int64_t label = 1; label < classes; ++label) {
    Candidates candidates;
    for (int64_t i = label; i < std::ssize(scores); i += classes) {
      const Box &region = Box::at(&regions[i / classes * 4]), d = Box::at(&deltas[i * 4]);
      if (!(scores[i] > a.real("score_threshold")) || region.right <= region.left || region.bottom <= region.top)
        continue;
      const Box delta{d.left / weights[0], d.top / weights[1], d.right / weights[2], d.bottom / weights[3]};
      boxes[i] =
          without_last_pixel(refined(region, delta, 1, a.real("max_delta_log_wh")), 1).clipped(HUGE_VAL, HUGE_VAL);
      candidates.push_back({scores[i], i, label});
    }
    keep_best(candidates);
    std::ranges::copy(apart(candidates, boxes, a.integer("post_nms_count"), a.real("nms_threshold"), 1),
                      std::back_inserter(found));
  }
  if (std::ssize(found) > limit) keep_best(found, limit);
  Reals corners, labels(limit), kept_scores(limit);
  for (size_t i = 0; i < found.size(); ++i) {
    boxes[found[i].box].append_to(corners);
    labels[i] = found[i].label;
    kept_scores[i] = found[i].score;
  }
  corners.resize(limit * 4);
  assign(outputs[0], corners);
  assign(outputs[1], labels);
  assign(outputs[2], kept_scores);
}

Op generator(std::string_view name, int outputs, Attributes attributes) {
  for (const char* real : {"min_size", "nms_threshold"}) attributes.set(real, 0.0);
  for (const char* count : {"pre_nms_count", "post_nms_count"}) attributes.set(count, int64_t{0});
  return {.name = name,
          .inputs = {4},
          .outputs = outputs,
          .attributes = attributes,
          .infer = infer_generated,
          .evaluate = evaluate_generated,
          .is_data_sized = outputs == 3};
}

const Rows rows{
    {.name = "Proposal",
     .inputs = {3},
     .outputs = 2,
     .attributes = {{"base_size", int64_t{1}},
                    {"pre_nms_topn", int64_t{1}},
                    {"post_nms_topn", int64_t{1}},
                    {"nms_thresh", 0.0},
                    {"feat_stride", int64_t{1}},
                    {"min_size", int64_t{1}},
                    {"ratio", Reals{}},
                    {"scale", Reals{}},
                    {"clip_before_nms", true},
                    {"clip_after_nms", false},
                    {"normalize", false},
                    {"box_size_scale", 1.0},
                    {"box_coordinate_scale", 1.0},
                    {"framework", std::string()}},
     .infer = infer_proposal,
     .evaluate = evaluate_proposal},
    generator("GenerateProposals", 3, {{"normalized", true}, {"nms_eta", 1.0}, {"roi_num_type", element::i64}}),
    generator("ExperimentalDetectronGenerateProposalsSingleImage", 2, {}),
    {.name = "ExperimentalDetectronDetectionOutput",
     .inputs = {4},
     .outputs = 3,
     .attributes = {{"score_threshold", 0.0},
                    {"nms_threshold", 0.0},
                    {"post_nms_count", int64_t{0}},
                    {"max_detections_per_image", int64_t{0}},
                    {"num_classes", int64_t{0}},
                    {"max_delta_log_wh", 0.0},
                    {"deltas_weights", Reals{}}},
     .infer = infer_detections,
     .evaluate = evaluate_detections},
};

}  // namespace
}  // namespace tannin::ir
