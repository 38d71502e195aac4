#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tannin::runtime {

/// Which bytes of a buffer are taken at which steps. It is a segment tree over the steps, so that finding room for a
/// block looks only at those that are alive with it, and a long model is planned in nearly linear time.
class Occupancy {
 public:
  /// The bytes from `begin` up to `end`, from step `first` to step `last`.
  struct Area {
    size_t begin;
    size_t end;
    int first;
    int last;
  };

  explicit Occupancy(int steps);

  /// The lowest offset at which so many bytes are free for all of those steps. It is 0 or the end of an area.
  size_t lowest_gap(size_t bytes, int first, int last);
  void add(const Area& area);

 private:
  /// Both lists are ordered by offset.
  struct Period {
    /// The areas that last for all of it, but not for all of its parent. In a leaf, also those that last for a part.
    std::vector<Area> own;
    /// The bytes that this period or one within it holds at any time.
    std::vector<Area> ever;
  };

  template <typename Visit>
  void descend(int first, int last, const Visit& visit, size_t index = 1, int start = 0);

  /// The halves of period i are 2i and 2i + 1.
  std::vector<Period> periods_;
  std::vector<std::span<const Area>> lists_;
};

}  // namespace tannin::runtime
