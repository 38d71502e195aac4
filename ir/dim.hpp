#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tannin/shape.hpp"

namespace tannin::ir {

using Ints = std::vector<int64_t>;

/// An integer that may not be known yet: the size of an axis, or an element of a shape tensor.
/// It lies in [min, max]. Its symbol is a hash of how it was computed, so two Dims with one non-zero symbol are equal
/// in every run. Arithmetic saturates at the infinities, and throws if known values overflow.
class Dim {
 public:
  static constexpr int64_t infinity = std::numeric_limits<int64_t>::max();

  constexpr Dim(int64_t value = 0) : min_(value), max_(value) {}
  static Dim between(int64_t min, int64_t max, uint64_t symbol = 0);
  static Dim any_size() { return between(0, infinity); }
  static Dim any_value() { return between(-infinity, infinity); }

  bool is_static() const { return min_ == max_; }
  /// Throws unless static.
  int64_t value() const;
  int64_t min() const { return min_; }
  int64_t max() const { return max_; }
  uint64_t symbol() const { return symbol_; }
  bool is(int64_t value) const { return min_ == value && max_ == value; }
  bool may_be(int64_t value) const { return min_ <= value && value <= max_; }

  /// This Dim, with a symbol of its own if it is unknown and had none.
  Dim with_symbol() const;
  /// This Dim where it is known to be a size: the negative part of the interval is dropped. Throws if nothing is left.
  Dim as_size() const;
  std::string to_string() const;

  bool operator==(const Dim&) const = default;

 private:
  int64_t min_;
  int64_t max_;
  uint64_t symbol_ = 0;
};

using Dims = std::vector<Dim>;

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
/// Rounds towards minus infinity. Throws if `b` is zero.
Dim floor_div(const Dim& a, const Dim& b);
Dim minimum(const Dim& a, const Dim& b);
Dim maximum(const Dim& a, const Dim& b);

/// Whether the two are equal in every run.
bool same(const Dim& a, const Dim& b);
bool same(std::span<const Dim> a, std::span<const Dim> b);
/// What is known of two Dims that must be equal; nothing if they cannot be.
std::optional<Dim> merge(const Dim& a, const Dim& b);
std::optional<Dims> merge(std::span<const Dim> a, std::span<const Dim> b);
/// A Dim that is one of the two.
Dim either(const Dim& a, const Dim& b);
/// NumPy broadcasting. Throws, naming both shapes, if they cannot agree.
Dims broadcast(std::span<const Dim> a, std::span<const Dim> b);

Dim product(std::span<const Dim> dims);
int64_t product(std::span<const int64_t> sizes);
bool is_static(std::span<const Dim> dims);
/// Throws unless every Dim is static.
Ints to_ints(std::span<const Dim> dims);
Ints to_ints(const Shape& shape);
Dims to_dims(std::span<const int64_t> sizes);
inline Dims to_dims(const Ints& sizes) { return to_dims(std::span(sizes)); }
Shape to_shape(std::span<const int64_t> sizes);
std::optional<Dims> to_dims(const PartialShape& shape);
PartialShape to_partial_shape(const std::optional<Dims>& dims);
std::string to_string(std::span<const Dim> dims);
std::string to_string(std::span<const int64_t> values);

/// Element strides of a dense, row-major array.
Ints dense_strides(std::span<const int64_t> sizes);
/// Maps an axis in [-rank, rank) to [0, rank). Throws outside that range.
int64_t normalize_axis(int64_t axis, int64_t rank);

/// For a non-negative `a` and a positive `b`.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

}  // namespace tannin::ir
