#include "ir/region.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tannin::ir {
namespace {

struct Run {
  int64_t first;
  int64_t stride;
};

template <size_t Bytes>
void copy_strided(const std::byte* source, Run from, std::byte* destination, Run to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(destination + (to.first + i * to.stride) * Bytes, source + (from.first + i * from.stride) * Bytes,
                Bytes);
  }
}

void copy_run(element::Type type, const std::byte* source, Run from, std::byte* destination, Run to, int64_t count) {
  const size_t bits = type.bitwidth();
  if (bits >= 8 && from.stride == 1 && to.stride == 1) {
    std::memcpy(destination + to.first * bits / 8, source + from.first * bits / 8, count * bits / 8);
    return;
  }
  switch (bits) {
    case 8: return copy_strided<1>(source, from, destination, to, count);
    case 16: return copy_strided<2>(source, from, destination, to, count);
    case 32: return copy_strided<4>(source, from, destination, to, count);
    case 64: return copy_strided<8>(source, from, destination, to, count);
    default:
      for (int64_t i = 0; i < count; ++i) {
        float value = 0;
        load<float>(type, source, from.first + i * from.stride, {&value, 1});
        store<float>(type, destination, to.first + i * to.stride, {&value, 1});
      }
  }
}

Run run_at(const Walk& walk, const Ints& index) {
  return {std::inner_product(index.begin(), index.end(), walk.strides.begin(), walk.offset), walk.strides.back()};
}

}  // namespace

Walk with_row_stride(const Walk& walk, int64_t row_length, int64_t row_stride) {
  if (row_length == row_stride || row_length == 0) return walk;
  Walk padded = walk;
  padded.offset = walk.offset / row_length * row_stride + walk.offset % row_length;
  for (int64_t& stride : padded.strides) {
    if (stride % row_length == 0) stride = stride / row_length * row_stride;
  }
  return padded;
}

Region collapsed(const Region& region) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < region.sizes.size(); ++axis) {
    if (region.sizes[axis] != 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::greater{}, [&](size_t axis) { return region.destination.strides[axis]; });

  Region result{
      {}, {region.source.tensor, region.source.offset}, {region.destination.tensor, region.destination.offset}};
  Ints& from = result.source.strides;
  Ints& to = result.destination.strides;
  for (const size_t axis : axes) {
    const int64_t size = region.sizes[axis];
    if (from.empty() || from.back() != region.source.strides[axis] * size ||
        to.back() != region.destination.strides[axis] * size) {
      result.sizes.push_back(1);
      from.emplace_back();
      to.emplace_back();
    }
    result.sizes.back() *= size;
    from.back() = region.source.strides[axis];
    to.back() = region.destination.strides[axis];
  }
  if (axes.empty()) result.sizes = from = to = {1};
  return result;
}

void copy_regions(const Regions& regions, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  for (const Region& given : regions) {
    if (product(given.sizes) == 0) continue;
    const Region region = collapsed(given);
    const Tensor& output = outputs[region.destination.tensor];
    const auto* source = static_cast<const std::byte*>(inputs[region.source.tensor].data());
    auto* destination = static_cast<std::byte*>(output.data());
    const element::Type type = output.get_element_type();
    Ints index(region.sizes.size() - 1);
    do {
      copy_run(type, source, run_at(region.source, index), destination, run_at(region.destination, index),
               region.sizes.back());
    } while (advance(index, region.sizes));
  }
}

Tensor transposed(const Tensor& tensor, std::span<const int64_t> order) {
  const Ints sizes = sizes_of(tensor);
  const Ints strides = dense_strides(sizes);
  Region region;
  for (const int64_t axis : order) {
    region.sizes.push_back(sizes[axis]);
    region.source.strides.push_back(strides[axis]);
  }
  region.destination.strides = dense_strides(region.sizes);
  Tensor result = make_tensor(tensor.get_element_type(), region.sizes);
  copy_regions({region}, {&tensor, 1}, {&result, 1});
  return result;
}

}  // namespace tannin::ir
