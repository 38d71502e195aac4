#include "ir/dim.hpp"

#include <algorithm>
#include <atomic>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::ir {
namespace {

constexpr int64_t infinity = Dim::infinity;

enum class Derivation : uint64_t {
  fresh = 1,
  literal,
  sum,
  difference,
  product,
  quotient,
  minimum,
  maximum,
  broadcast
};

// The finaliser of SplitMix64.
uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

uint64_t hash(Derivation how, uint64_t a, uint64_t b = 0) { return mix(mix(mix(static_cast<uint64_t>(how)) + a) + b); }

uint64_t identity(const Dim& d) { return d.is_static() ? hash(Derivation::literal, d.min()) : d.symbol(); }

uint64_t derive(Derivation how, const Dim& a, const Dim& b) {
  uint64_t x = identity(a);
  uint64_t y = identity(b);
  if (x == 0 || y == 0) return 0;
  if (how != Derivation::difference && how != Derivation::quotient && x > y) std::swap(x, y);
  return hash(how, x, y);
}

int64_t saturated(__int128 x) { return static_cast<int64_t>(std::clamp<__int128>(x, -infinity, infinity)); }

int64_t exact(__int128 x) {
  require(x == static_cast<int64_t>(x), "A size is too large: it overflows 64 bits.");
  return static_cast<int64_t>(x);
}

bool is_open(int64_t bound) { return bound <= -infinity || bound == infinity; }

// Of two lower bounds or two upper bounds; `open` is the infinity on that side.
int64_t bound_of_sum(int64_t a, __int128 b, int64_t open) {
  return is_open(a) || is_open(saturated(b)) ? open : saturated(a + b);
}

__int128 floor_quotient(__int128 a, __int128 b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Dim broadcast_sizes(const Dim& a, const Dim& b) {
  if (b.is(1) || same(a, b)) return a;
  if (a.is(1)) return b;
  if (!a.may_be(1)) return b.may_be(1) ? a : merge(a, b).value();
  if (!b.may_be(1)) return b;
  const Dim hull = either(a, b);
  return Dim::between(hull.min(), hull.max(), derive(Derivation::broadcast, a, b));
}

}  // namespace

Dim Dim::between(int64_t min, int64_t max, uint64_t symbol) {
  Dim dim(min);
  dim.max_ = max;
  dim.symbol_ = min == max ? 0 : symbol;
  return dim;
}

int64_t Dim::value() const {
  require(is_static(), "A size or value must be known here, but it is {}.", *this);
  return min_;
}

Dim Dim::with_symbol() const {
  static std::atomic<uint64_t> count;
  return is_static() || symbol_ != 0 ? *this : between(min_, max_, hash(Derivation::fresh, ++count));
}

Dim Dim::as_size() const {
  require(max_ >= 0, "An axis would have the negative size {}.", *this);
  return between(std::max<int64_t>(min_, 0), max_, symbol_);
}

std::string Dim::to_string() const {
  if (is_static()) return std::to_string(min_);
  const std::string low = min_ == 0 || min_ <= -infinity ? "" : std::to_string(min_);
  const std::string high = max_ == infinity ? "" : std::to_string(max_);
  return low.empty() && high.empty() ? "?" : low + ".." + high;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return exact(__int128{a.min()} + b.min());
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  return Dim::between(bound_of_sum(a.min(), b.min(), -infinity), bound_of_sum(a.max(), b.max(), infinity),
                      derive(Derivation::sum, a, b));
}

Dim operator-(const Dim& a, const Dim& b) {
  if (b.is_static()) return a + exact(-__int128{b.min()});
  if (same(a, b)) return 0;
  return Dim::between(bound_of_sum(a.min(), -__int128{b.max()}, -infinity),
                      bound_of_sum(a.max(), -__int128{b.min()}, infinity), derive(Derivation::difference, a, b));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return exact(__int128{a.min()} * b.min());
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  const auto [low, high] = std::minmax({__int128{a.min()} * b.min(), __int128{a.min()} * b.max(),
                                        __int128{a.max()} * b.min(), __int128{a.max()} * b.max()});
  return Dim::between(saturated(low), saturated(high), derive(Derivation::product, a, b));
}

Dim floor_div(const Dim& a, const Dim& b) {
  require(!b.is(0), "A size is divided by zero.");
  if (a.is_static() && b.is_static()) return exact(floor_quotient(a.min(), b.min()));
  if (b.is(1)) return a;
  const uint64_t symbol = derive(Derivation::quotient, a, b);
  if (b.min() < 0) return Dim::between(-infinity, infinity, symbol);
  const int64_t least_divisor = std::max<int64_t>(b.min(), 1);
  const int64_t low = saturated(floor_quotient(a.min(), a.min() < 0 ? least_divisor : b.max()));
  const int64_t high = saturated(floor_quotient(a.max(), a.max() < 0 ? b.max() : least_divisor));
  return Dim::between(is_open(a.min()) ? -infinity : low, is_open(a.max()) ? infinity : high, symbol);
}

Dim minimum(const Dim& a, const Dim& b) {
  if (a.max() <= b.min() || same(a, b)) return a;
  if (b.max() <= a.min()) return b;
  return Dim::between(std::min(a.min(), b.min()), std::min(a.max(), b.max()), derive(Derivation::minimum, a, b));
}

Dim maximum(const Dim& a, const Dim& b) {
  if (a.min() >= b.max() || same(a, b)) return a;
  if (b.min() >= a.max()) return b;
  return Dim::between(std::max(a.min(), b.min()), std::max(a.max(), b.max()), derive(Derivation::maximum, a, b));
}

bool same(const Dim& a, const Dim& b) { return a.is_static() ? a == b : a.symbol() != 0 && a.symbol() == b.symbol(); }

bool same(std::span<const Dim> a, std::span<const Dim> b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return same(x, y); });
}

std::optional<Dim> merge(const Dim& a, const Dim& b) {
  const int64_t low = std::max(a.min(), b.min());
  const int64_t high = std::min(a.max(), b.max());
  if (low > high) return std::nullopt;
  return Dim::between(low, high, a.symbol() != 0 ? a.symbol() : b.symbol());
}

std::optional<Dims> merge(std::span<const Dim> a, std::span<const Dim> b) {
  if (a.size() != b.size()) return std::nullopt;
  Dims merged;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    const std::optional<Dim> dim = merge(a[axis], b[axis]);
    if (!dim) return std::nullopt;
    merged.push_back(*dim);
  }
  return merged;
}

Dim either(const Dim& a, const Dim& b) {
  return same(a, b) ? a : Dim::between(std::min(a.min(), b.min()), std::max(a.max(), b.max()));
}

Dims broadcast(std::span<const Dim> a, std::span<const Dim> b) {
  Dims result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const Dim x = back <= a.size() ? a[a.size() - back] : 1;
    const Dim y = back <= b.size() ? b[b.size() - back] : 1;
    if (!x.may_be(1) && !y.may_be(1) && !merge(x, y)) {
      fail("The shapes {} and {} cannot be broadcast together.", to_string(a), to_string(b));
    }
    result[result.size() - back] = broadcast_sizes(x, y);
  }
  return result;
}

Dim product(std::span<const Dim> dims) {
  // Known factors go last, so that the symbol does not depend on how they were split over axes.
  Dim known = 1;
  Dim unknown = 1;
  for (const Dim& dim : dims) {
    Dim& part = dim.is_static() ? known : unknown;
    part = part * dim;
  }
  return unknown * known;
}

int64_t product(std::span<const int64_t> sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count = exact(__int128{count} * size);
  return count;
}

bool is_static(std::span<const Dim> dims) { return std::ranges::all_of(dims, &Dim::is_static); }

Ints to_ints(std::span<const Dim> dims) {
  Ints values(dims.size());
  std::ranges::transform(dims, values.begin(), &Dim::value);
  return values;
}

Ints to_ints(const Shape& shape) { return {shape.begin(), shape.end()}; }
Dims to_dims(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }
Shape to_shape(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }

std::optional<Dims> to_dims(const PartialShape& shape) {
  if (shape.rank().is_dynamic()) return std::nullopt;
  Dims dims;
  for (const Dimension& d : shape) {
    dims.push_back(Dim::between(d.get_min_length(), d.get_max_length() < 0 ? infinity : d.get_max_length()));
  }
  return dims;
}

PartialShape to_partial_shape(const std::optional<Dims>& dims) {
  if (!dims) return PartialShape::dynamic();
  PartialShape shape;
  for (const Dim& dim : *dims) shape.push_back({dim.as_size().min(), dim.max()});
  return shape;
}

std::string to_string(std::span<const Dim> dims) {
  return '[' + join(dims, ",", [](const Dim& dim) { return dim.to_string(); }) + ']';
}

std::string to_string(std::span<const int64_t> values) { return to_string(to_dims(values)); }

Ints dense_strides(std::span<const int64_t> sizes) {
  Ints strides(sizes.size(), 1);
  for (size_t axis = sizes.size(); axis-- > 1;) strides[axis - 1] = exact(__int128{strides[axis]} * sizes[axis]);
  return strides;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "Axis {} is out of range for rank {}.", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace tannin::ir
