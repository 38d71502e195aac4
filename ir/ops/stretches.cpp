#include "ir/ops/stretches.hpp"

#include "system/error.hpp"

namespace tannin::ir {

Region whole_region(const Ints& sizes) {
  const Walk walk{.strides = dense_strides(sizes)};
  return {sizes, walk, walk};
}

std::vector<Stretches> whole_stretches(const Ints& sizes) {
  std::vector<Stretches> axes;
  for (const int64_t size : sizes) axes.push_back({{.length = size}});
  return axes;
}

Regions stretch_regions(const Ints& input, const Ints& output, const std::vector<Stretches>& axes, int source,
                        int destination) {
  // Padding eight axes on both sides makes 3^8 regions.
  constexpr size_t most_regions = 1 << 16;
  const Ints from = dense_strides(input);
  const Ints to = dense_strides(output);
  Regions regions{{{}, {source}, {destination, 0, to}}};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    Regions longer;
    for (const Region& region : regions) {
      for (const Stretch& stretch : axes[axis]) {
        if (stretch.length <= 0) continue;
        Region& next = longer.emplace_back(region);
        next.sizes.push_back(stretch.length);
        next.source.offset += stretch.from * from[axis];
        next.source.strides.push_back(stretch.length > 1 ? stretch.step * from[axis] : from[axis]);
        next.destination.offset += stretch.to * to[axis];
      }
    }
    require(longer.size() <= most_regions, "it cuts its input into more than {} pieces", most_regions);
    regions = std::move(longer);
  }
  return regions;
}

}  // namespace tannin::ir
