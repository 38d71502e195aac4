// Non-maximum suppression of upright and of rotated boxes, for each image and class. The outputs are the rows
// [image, class, box], the rows [image, class, score], and their number.

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/graph.hpp"
#include "ir/ops/boxes.hpp"
#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

using Overlap = std::function<double(int64_t first_box, int64_t second_box)>;

Facts infer_suppression(const Call& call) {
  const Dims scores = dims_of_rank(call, 1, 3, "the scores");
  dims_like(call, 0, {scores[0], scores[2], call.node().is("NMSRotated") ? 5 : 4}, "the boxes");
  const Dim limit = call.input_count() > 2 ? maximum(integer_list(call, 2, 1, "the most boxes of a class")[0], 0) : 0;
  const Dim count = Dim::between(0, (scores[0] * scores[1] * minimum(scores[2], limit)).max()).with_symbol();
  const element::Type type = index_type(call, "output_type");
  return {{type, Dims{count, 3}}, {element::f32, Dims{count, 3}}, {type, Dims{1}}};
}

// Taking a box multiplies the score of each other by exp(-overlap^2 / (2 * sigma)).
Candidates soften(Candidates rest, int64_t limit, double least_score, double sigma, double most_overlap,
                  const Overlap& overlap_of) {
  Candidates taken;
  while (!rest.empty() && std::ssize(taken) < limit) {
    const auto best = std::ranges::max_element(rest, {}, &Candidate::score);
    taken.push_back(*best);
    rest.erase(best);
    for (Candidate& each : rest) {
      const double shared = overlap_of(taken.back().box, each.box);
      each.score = shared > most_overlap ? -HUGE_VAL : each.score * std::exp(-shared * shared / (2 * sigma));
    }
    std::erase_if(rest, [&](const Candidate& each) { return !(each.score > least_score); });
  }
  return taken;
}

/// `overlap_of` takes positions among the boxes of all images. `upright` has those boxes, unless they are rotated.
void select_boxes(const Call& call, Inputs inputs, Outputs outputs, const Overlap& overlap_of,
                  std::span<const Box> upright = {}) {
  const Ints sizes = sizes_of(inputs[1]);
  const Reals scores = to_reals(inputs[1]);
  const int64_t limit = inputs.size() > 2 ? std::max<int64_t>(call.ints(2)[0], 0) : 0;
  const double most_overlap = scalar_or(inputs, 3, 0), least_score = scalar_or(inputs, 4, 0);
  const double sigma = scalar_or(inputs, 5, 0);
  Candidates all;
  for (int64_t row = 0; row < sizes[0] * sizes[1] && !scores.empty(); ++row) {
    const int64_t image = row / sizes[1];
    Candidates candidates;
    for (int64_t box = 0; box < sizes[2]; ++box) {
      const double score = scores[row * sizes[2] + box];
      if (score > least_score) candidates.push_back({score, image * sizes[2] + box, row % sizes[1], image});
    }
    keep_best(candidates);
    if (sigma > 0) {
      const double bound = call.attributes().flag("limits_soft_overlap") ? most_overlap : HUGE_VAL;
      candidates = soften(candidates, limit, least_score, sigma, bound, overlap_of);
    } else if (!upright.empty() && most_overlap >= 0) {
      std::vector<Box> boxes;
      for (const Candidate& each : candidates) boxes.push_back(upright[each.box]);
      candidates = suppress_nearby(candidates, boxes, limit, [&](size_t a, size_t b) {
        return static_cast<float>(overlap(boxes[a], boxes[b])) > most_overlap;
      });
    } else {
      candidates = suppress(candidates, limit, [&](const Candidate& a, const Candidate& b) {
        return static_cast<float>(overlap_of(a.box, b.box)) > most_overlap;
      });
    }
    all.append_range(candidates);
  }
  if (call.attributes().flag("sort_result_descending")) keep_best(all);
  Ints indices;
  Reals kept_scores;
  for (const Candidate& each : all) {
    indices.insert(indices.end(), {each.image, each.label, each.box % sizes[2]});
    kept_scores.insert(kept_scores.end(), {1.0 * each.image, 1.0 * each.label, each.score});
  }
  give(outputs, 0, {std::ssize(all), 3}, indices);
  give(outputs, 1, {std::ssize(all), 3}, kept_scores);
  give(outputs, 2, {1}, Ints{std::ssize(all)});
}

void evaluate_upright(const Call& call, Inputs inputs, Outputs outputs) {
  const bool is_centred = call.attributes().choice<bool>("box_encoding", {"corner", "center"});
  const Reals values = to_reals(inputs[0]);
  std::vector<Box> boxes;
  for (size_t i = 0; i < values.size(); i += 4) {
    const double* v = &values[i];
    const Box b = is_centred ? Box::around(v[0], v[1], v[2], v[3]) : Box::at(v);
    boxes.push_back(
        {std::min(b.left, b.right), std::min(b.top, b.bottom), std::max(b.left, b.right), std::max(b.top, b.bottom)});
  }
  select_boxes(call, inputs, outputs, [&](int64_t a, int64_t b) { return overlap(boxes[a], boxes[b]); }, boxes);
}

using Point = std::array<double, 2>;
using Polygon = std::vector<Point>;

/// Twice the signed area of a triangle.
double turn(const Point& a, const Point& b, const Point& c) {
  return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

double area_of(const Polygon& polygon) {
  double sum = 0;
  for (size_t i = 2; i < polygon.size(); ++i) sum += turn(polygon[0], polygon[i - 1], polygon[i]);
  return sum / 2;
}

// Sutherland and Hodgman's clipping: cut by each edge in turn.
Polygon intersection(Polygon polygon, const Polygon& other) {
  for (size_t edge = 0; edge < other.size(); ++edge) {
    const auto side = [&](const Point& p) { return turn(other[edge], other[(edge + 1) % other.size()], p); };
    Polygon inside;
    for (size_t i = 0; i < polygon.size(); ++i) {
      const Point &p = polygon[i], &q = polygon[(i + 1) % polygon.size()];
      if (side(p) >= 0) inside.push_back(p);
      if (side(p) * side(q) >= 0) continue;
      const double t = side(p) / (side(p) - side(q));
      inside.push_back({std::lerp(p[0], q[0], t), std::lerp(p[1], q[1], t)});
    }
    polygon = std::move(inside);
  }
  return polygon;
}

// A box is [x, y, width, height, angle].
void evaluate_rotated(const Call& call, Inputs inputs, Outputs outputs) {
  const Reals values = to_reals(inputs[0]);
  std::vector<Polygon> boxes;
  for (size_t i = 0; i < values.size(); i += 5) {
    const double* v = &values[i];
    const double angle = call.attributes().flag("clockwise") ? v[4] : -v[4];
    Polygon& corners = boxes.emplace_back(Polygon{{-1, -1}, {1, -1}, {1, 1}, {-1, 1}});
    for (Point& p : corners) {
      const double x = p[0] * v[2] / 2, y = p[1] * v[3] / 2;
      p = {v[0] + x * std::cos(angle) - y * std::sin(angle), v[1] + x * std::sin(angle) + y * std::cos(angle)};
    }
  }
  select_boxes(call, inputs, outputs, [&](int64_t a, int64_t b) {
    const double first = area_of(boxes[a]), second = area_of(boxes[b]);
    const double shared = area_of(intersection(boxes[a], boxes[b]));
    return first > 0 && second > 0 ? shared / (first + second - shared) : 0;
  });
}

const Rows rows{
    // Version 5 has `limits_soft_overlap`: the overlap threshold holds in soft suppression too.
    {.name = "NonMaxSuppression",
     .inputs = {2, 6},
     .outputs = 3,
     .attributes = {{"box_encoding", std::string("corner")},
                    {"sort_result_descending", true},
                    {"output_type", element::i64},
                    {"limits_soft_overlap", false}},
     .host_inputs = {2},
     .infer = infer_suppression,
     .evaluate = evaluate_upright,
     .is_data_sized = true},
    {.name = "NMSRotated",
     .inputs = {5},
     .outputs = 3,
     .attributes = {{"sort_result_descending", true}, {"output_type", element::i64}, {"clockwise", true}},
     .host_inputs = {2},
     .infer = infer_suppression,
     .evaluate = evaluate_rotated,
     .is_data_sized = true},
};

}  // namespace
}  // namespace tannin::ir
