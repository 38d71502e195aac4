#include "ir/trace.hpp"

#include <algorithm>
#include <numeric>

namespace tannin::ir {
namespace {

std::optional<Ints> reshaped(const Ints& sizes, Ints target) {
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == Trace::same_size) target[axis] = sizes[axis];
  }
  const auto unknown = std::ranges::count(target, Trace::other_size);
  if (unknown > 1) return std::nullopt;
  if (unknown == 1) {
    int64_t& size = *std::ranges::find(target, Trace::other_size);
    size = 1;
    size = product(sizes) / std::max<int64_t>(product(target), 1);
  }
  return target;
}

// A transpose or a slice: element `index` of its result is element first + index . strides of its source.
struct Traversal {
  int64_t first = 0;
  Ints sizes;
  Ints strides;

  /// Calls visit(position in the result, position in the source).
  template <typename Visit>
  void run(const Visit& visit) const {
    const size_t last = sizes.size() - 1;
    Ints index(last);
    for (int64_t done = 0, count = product(sizes); done < count; done += sizes[last]) {
      const int64_t row = std::inner_product(index.begin(), index.end(), strides.begin(), first);
      for (int64_t i = 0; i < sizes[last]; ++i) visit(done + i, row + i * strides[last]);
      advance(index, sizes);
    }
  }
  std::vector<float> gather(std::span<const float> source) const {
    std::vector<float> result(product(sizes));
    run([&](int64_t to, int64_t from) { result[to] = source[from]; });
    return result;
  }
};

std::optional<std::vector<Traversal>> walks_of(const std::vector<Trace::Move>& moves, Ints sizes) {
  std::vector<Traversal> walks;
  for (const Trace::Move& move : moves) {
    if (const auto* reshape = std::get_if<Trace::Reshape>(&move)) {
      const std::optional<Ints> target = reshaped(sizes, reshape->sizes);
      if (!target) return &move == &moves.back() ? std::optional(walks) : std::nullopt;
      sizes = *target;
      continue;
    }
    if (sizes.empty()) continue;
    const Ints strides = dense_strides(sizes);
    Traversal& walk = walks.emplace_back(Traversal{0, sizes, strides});
    if (const auto* slice = std::get_if<Trace::Slice>(&move)) {
      walk.first = slice->begin * strides[slice->axis];
      walk.sizes[slice->axis] = slice->end - slice->begin;
    } else {
      for (size_t i = 0; const int64_t axis : std::get<Trace::Transpose>(move).order) {
        walk.sizes[i] = sizes[axis];
        walk.strides[i++] = strides[axis];
      }
    }
    sizes = walk.sizes;
  }
  return walks;
}

void scatter(std::span<const Traversal> walks, std::span<const float> elements, std::span<float> bearer) {
  if (walks.empty()) return void(std::ranges::copy(elements, bearer.begin()));
  std::vector<float> middle;
  if (walks.size() > 1) {
    middle = walks.front().gather(bearer);
    scatter(walks.subspan(1), elements, middle);
    elements = middle;
  }
  walks.front().run([&](int64_t from, int64_t to) { bearer[to] = elements[from]; });
}

}  // namespace

std::optional<std::vector<float>> Trace::read(std::span<const float> bearer, const Ints& sizes) const {
  const std::optional<std::vector<Traversal>> walks = walks_of(moves, sizes);
  if (!walks) return std::nullopt;
  std::vector<float> elements =
      walks->empty() ? std::vector(bearer.begin(), bearer.end()) : walks->front().gather(bearer);
  for (size_t i = 1; i < walks->size(); ++i) elements = (*walks)[i].gather(elements);
  for (float& element : elements) element = static_cast<float>(element * scale + offset);
  return elements;
}

void Trace::write(std::vector<float> elements, std::span<float> bearer, const Ints& sizes) const {
  for (float& element : elements) element = static_cast<float>((element - offset) / scale);
  scatter(*walks_of(moves, sizes), elements, bearer);
}

}  // namespace tannin::ir
