#include "ir/ops/boxes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace tannin::ir {
namespace {

/// Some boxes side by side, so that the compiler compares them all at once. Rounding to float keeps the order of edges.
struct Shelf {
  static constexpr size_t size = 32;
  std::array<float, size> left{}, top{}, right{}, bottom{};
  std::array<size_t, size> candidates{};

  /// Bit i says whether box i may touch this one.
  uint32_t touching(float l, float t, float r, float b) const {
    static constexpr auto bits = [] {
      std::array<uint32_t, size> all{};
      for (size_t i = 0; i < size; ++i) all[i] = 1U << i;
      return all;
    }();
    uint32_t found = 0;
    for (size_t i = 0; i < size; ++i) {
      found |= bits[i] & -(static_cast<uint32_t>(left[i] <= r) & (right[i] >= l) & (top[i] <= b) & (bottom[i] >= t));
    }
    return found;
  }
};

}  // namespace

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
  const auto rank = [](const Candidate& each) { return std::isnan(each.score) ? -HUGE_VAL : each.score; };
  const bool has_too_many = limit >= 0 && limit < std::ssize(candidates);
  if (has_too_many) {
    Reals ranks(candidates.size());
    std::ranges::transform(candidates, ranks.begin(), rank);
    std::ranges::nth_element(ranks, ranks.begin() + limit, std::greater{});
    std::erase_if(candidates, [&](const Candidate& each) { return rank(each) < ranks[limit]; });
  }
  std::ranges::stable_sort(candidates, std::greater{}, rank);
  if (has_too_many) candidates.resize(limit);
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

Candidates suppress_nearby(const Candidates& candidates, std::span<const Box> boxes, int64_t limit,
                           const std::function<bool(size_t, size_t)>& suppresses) {
  Candidates taken;
  std::vector<Shelf> shelves;
  const auto is_suppressed = [&](size_t next) {
    const Box& box = boxes[next];
    for (size_t first = 0; first < taken.size(); first += Shelf::size) {
      const Shelf& shelf = shelves[first / Shelf::size];
      for (uint32_t near = shelf.touching(box.left, box.top, box.right, box.bottom); near != 0; near &= near - 1) {
        const size_t place = std::countr_zero(near);
        if (first + place < taken.size() && suppresses(shelf.candidates[place], next)) return true;
      }
    }
    return false;
  };
  for (size_t next = 0; next < candidates.size() && std::ssize(taken) != limit; ++next) {
    if (is_suppressed(next)) continue;
    const size_t place = taken.size() % Shelf::size;
    Shelf& shelf = place == 0 ? shelves.emplace_back() : shelves.back();
    std::tie(shelf.left[place], shelf.top[place], shelf.right[place], shelf.bottom[place]) =
        std::tie(boxes[next].left, boxes[next].top, boxes[next].right, boxes[next].bottom);
    shelf.candidates[place] = next;
    taken.push_back(candidates[next]);
  }
  return taken;
}

}  // namespace tannin::ir
