#include "runtime/execution/occupancy.hpp"

#include <algorithm>
#include <bit>

namespace tannin::runtime {
namespace {

using Area = Occupancy::Area;

// Scanning the areas of this many steps is quicker than descending further.
constexpr int leaf_steps = 64;

// For a list of areas that all have the same steps. Those that touch become one, which keeps it short.
void unite(std::vector<Area>& areas, Area area) {
  const auto first = std::ranges::lower_bound(areas, area.begin, {}, &Area::end);
  auto last = first;
  for (; last != areas.end() && last->begin <= area.end; ++last) {
    area.begin = std::min(area.begin, last->begin);
    area.end = std::max(area.end, last->end);
  }
  areas.insert(areas.erase(first, last), area);
}

}  // namespace

Occupancy::Occupancy(int steps) : periods_(2 * std::bit_ceil<size_t>((steps + leaf_steps - 1) / leaf_steps)) {}

// Calls `visit(period, its first step, its last, is_leaf)` for those that the steps meet, but none inside one that they
// cover.
template <typename Visit>
void Occupancy::descend(int first, int last, const Visit& visit, size_t index, int start) {
  const int length = leaf_steps * static_cast<int>(periods_.size() >> std::bit_width(index));
  const int end = start + length - 1;
  if (last < start || first > end) return;
  visit(periods_[index], start, end, length == leaf_steps);
  if (length == leaf_steps || (first <= start && end <= last)) return;
  descend(first, last, visit, 2 * index, start);
  descend(first, last, visit, 2 * index + 1, start + length / 2);
}

size_t Occupancy::lowest_gap(size_t bytes, int first, int last) {
  lists_.clear();
  descend(first, last, [&](const Period& period, int start, int end, bool /*is_leaf*/) {
    lists_.emplace_back(first <= start && end <= last ? period.ever : period.own);
  });
  size_t offset = 0;
  for (bool has_risen = true; has_risen;) {
    const size_t before = offset;
    for (std::span<const Area>& list : lists_) {
      for (; !list.empty() && list.front().begin < offset + bytes; list = list.subspan(1)) {
        if (list.front().first <= last && first <= list.front().last) offset = std::max(offset, list.front().end);
      }
    }
    has_risen = offset != before;
  }
  return offset;
}

void Occupancy::add(const Area& area) {
  descend(area.first, area.last, [&](Period& period, int start, int end, bool is_leaf) {
    const Area throughout{area.begin, area.end, start, end};
    unite(period.ever, throughout);
    if (is_leaf) {
      period.own.insert(std::ranges::upper_bound(period.own, area.begin, {}, &Area::begin), area);
    } else if (area.first <= start && end <= area.last) {
      unite(period.own, throughout);
    }
  });
}

}  // namespace tannin::runtime
