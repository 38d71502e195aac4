#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

namespace tannin {

/// The size of each axis of a tensor. It prints as [1,3,224,224].
class Shape : public std::vector<size_t> {
 public:
  using std::vector<size_t>::vector;
  Shape() = default;
  Shape(const std::vector<size_t>& sizes) : std::vector<size_t>(sizes) {}
  /// Parses "1,3,224,224" or "[1,3,224,224]".
  explicit Shape(const std::string& text);

  /// A negative axis counts from the end.
  const size_t& operator[](std::ptrdiff_t axis) const { return *((axis < 0 ? end() : begin()) + axis); }
  size_t& operator[](std::ptrdiff_t axis) { return *((axis < 0 ? end() : begin()) + axis); }
  std::string to_string() const;
};

/// The distance in bytes between neighbours along each axis.
class Strides : public std::vector<size_t> {
 public:
  using std::vector<size_t>::vector;
  Strides() = default;
  Strides(const std::vector<size_t>& bytes) : std::vector<size_t>(bytes) {}
};

/// A position on each axis.
class Coordinate : public std::vector<size_t> {
 public:
  using std::vector<size_t>::vector;
  Coordinate() = default;
  Coordinate(const std::vector<size_t>& positions) : std::vector<size_t>(positions) {}
};

/// The number of elements. Throws if that overflows.
size_t shape_size(const Shape& shape);

/// The sizes that an axis may take: one size (3), an interval (1..8, 2..) or any size (?).
class Dimension {
 public:
  Dimension() = default;
  /// -1 means any size.
  Dimension(int64_t size) : Dimension(size, size) {}
  /// A bound of -1 leaves that end open.
  Dimension(int64_t min, int64_t max);
  explicit Dimension(const std::string& text);
  static Dimension dynamic() { return {}; }

  bool is_static() const { return min_ == max_; }
  bool is_dynamic() const { return !is_static(); }
  /// Throws if the size is dynamic.
  int64_t get_length() const;
  int64_t get_min_length() const { return min_; }
  /// -1 if there is no upper bound.
  int64_t get_max_length() const { return max_; }
  /// Whether some size fits both.
  bool compatible(const Dimension& other) const;
  std::string to_string() const;

  /// Each gives the interval of all possible results. A size is never negative.
  friend Dimension operator+(const Dimension& a, const Dimension& b);
  friend Dimension operator-(const Dimension& a, const Dimension& b);
  friend Dimension operator*(const Dimension& a, const Dimension& b);
  Dimension operator/(int64_t divisor) const;
  Dimension& operator+=(const Dimension& other) { return *this = *this + other; }
  Dimension& operator*=(const Dimension& other) { return *this = *this * other; }
  Dimension& operator/=(int64_t divisor) { return *this = *this / divisor; }

  friend bool operator==(const Dimension& a, const Dimension& b) { return a.min_ == b.min_ && a.max_ == b.max_; }
  friend bool operator!=(const Dimension& a, const Dimension& b) { return !(a == b); }

 private:
  int64_t min_ = 0;
  int64_t max_ = -1;
};

using Rank = Dimension;

/// A shape whose sizes, or even rank, may be left open. It prints as [?,1..8,2..], or as [...] if the rank is unknown.
class PartialShape {
 public:
  using iterator = std::vector<Dimension>::iterator;
  using const_iterator = std::vector<Dimension>::const_iterator;

  PartialShape() = default;
  PartialShape(std::initializer_list<Dimension> dimensions) : dimensions_(dimensions) {}
  PartialShape(std::vector<Dimension> dimensions) : dimensions_(std::move(dimensions)) {}
  PartialShape(const std::vector<int64_t>& sizes) : dimensions_(sizes.begin(), sizes.end()) {}
  PartialShape(const Shape& shape);
  /// Parses the printed form; the brackets are optional and -1 means any size.
  explicit PartialShape(const std::string& text);
  static PartialShape dynamic(Rank rank = Rank::dynamic());

  bool is_static() const;
  bool is_dynamic() const { return !is_static(); }
  Rank rank() const;
  /// The rank. Throws if it is unknown.
  size_t size() const;
  bool compatible(const PartialShape& other) const;

  /// Throws if the shape is dynamic.
  Shape to_shape() const;
  Shape get_shape() const { return to_shape(); }
  Shape get_min_shape() const;
  /// An axis with no upper bound gives the largest int64_t.
  Shape get_max_shape() const;
  std::string to_string() const;

  /// A negative axis counts from the end. Throws if it is out of range.
  const Dimension& operator[](std::ptrdiff_t axis) const { return dimensions_[position(axis)]; }
  Dimension& operator[](std::ptrdiff_t axis) { return dimensions_[position(axis)]; }
  iterator insert(const_iterator before, const Dimension& dimension);
  void push_back(const Dimension& dimension) { insert(end(), dimension); }
  template <typename... Bounds>
  void emplace_back(const Bounds&... bounds) {
    push_back(Dimension(bounds...));
  }
  iterator begin() { return dimensions_.begin(); }
  iterator end() { return dimensions_.end(); }
  const_iterator begin() const { return dimensions_.begin(); }
  const_iterator end() const { return dimensions_.end(); }

  friend bool operator==(const PartialShape& a, const PartialShape& b) {
    return a.has_rank_ == b.has_rank_ && a.dimensions_ == b.dimensions_;
  }
  friend bool operator!=(const PartialShape& a, const PartialShape& b) { return !(a == b); }

 private:
  size_t position(std::ptrdiff_t axis) const;

  bool has_rank_ = true;
  std::vector<Dimension> dimensions_;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape);
std::ostream& operator<<(std::ostream& out, const Strides& strides);
std::ostream& operator<<(std::ostream& out, const Dimension& dimension);
std::ostream& operator<<(std::ostream& out, const PartialShape& shape);

}  // namespace tannin
