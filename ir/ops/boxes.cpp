#include "ir/ops/boxes.hpp"

#include <algorithm>
#include <cmath>

namespace tannin::ir {

Box Box::clipped(double width, double height) const {
  const auto inside = [](double x, double limit) { return std::max(std::min(x, limit), 0.0); };
  return {inside(left, width), inside(top, height), inside(right, width), inside(bottom, height)};
}

double overlap(const Box& a, const Box& b, double pixel) {
  const double width = std::min(a.right, b.right) - std::max(a.left, b.left) + pixel;
  const double height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top) + pixel;
  if (!(width > 0 && height > 0)) return 0;
  const auto area = [&](const Box& box) { return (box.right - box.left + pixel) * (box.bottom - box.top + pixel); };
  return width * height / (area(a) + area(b) - width * height);
}

void keep_best(Candidates& candidates, int64_t limit) {
  std::ranges::stable_sort(candidates, std::greater{},
                           [](const Candidate& each) { return std::isnan(each.score) ? -HUGE_VAL : each.score; });
  if (limit >= 0 && limit < std::ssize(candidates)) candidates.resize(limit);
}

Candidates suppress(const Candidates& candidates, int64_t limit,
                    const std::function<bool(const Candidate&, const Candidate&)>& suppresses) {
  Candidates taken;
  for (const Candidate& next : candidates) {
    if (std::ssize(taken) == limit) break;
    if (std::ranges::none_of(taken, [&](const Candidate& old) { return suppresses(old, next); })) taken.push_back(next);
  }
  return taken;
}

}  // namespace tannin::ir
