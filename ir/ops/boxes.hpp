#pragma once

// What the detection ops share: boxes, their overlap, and greedy suppression.

#include <functional>

#include "ir/elements.hpp"

namespace tannin::ir {

struct Box {
  static Box at(const double* corners) { return {corners[0], corners[1], corners[2], corners[3]}; }
  static Box around(double x, double y, double width, double height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }

  /// Inside [0, width] x [0, height].
  Box clipped(double width, double height) const;
  void append_to(Reals& values) const { values.insert(values.end(), {left, top, right, bottom}); }

  double left;
  double top;
  double right;
  double bottom;
};

/// Intersection over union. `pixel` is 1 where a box includes its last row and column, and otherwise 0.
double overlap(const Box& a, const Box& b, double pixel = 0);

struct Candidate {
  double score;
  int64_t box;
  int64_t label = 0;
  int64_t image = 0;
};

using Candidates = std::vector<Candidate>;

/// Sorts by falling score, keeping the order of equals, and keeps at most `limit` unless that is negative.
void keep_best(Candidates& candidates, int64_t limit = -1);

/// Takes the candidates in order, but for those that one taken before suppresses, until `limit` are taken.
Candidates suppress(const Candidates& candidates, int64_t limit,
                    const std::function<bool(const Candidate& taken, const Candidate& next)>& suppresses);

/// The same for upright boxes, one for each candidate. It is much faster, since boxes that lie apart never suppress
/// each other and are not asked about.
Candidates suppress_nearby(const Candidates& candidates, std::span<const Box> boxes, int64_t limit,
                           const std::function<bool(size_t taken, size_t next)>& suppresses);

}  // namespace tannin::ir
