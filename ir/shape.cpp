#include "tannin/shape.hpp"

#include <algorithm>
#include <charconv>
#include <ostream>

#include "ir/dim.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin {
namespace {

// An empty bound is open.
int64_t parse_bound(std::string_view bound, std::string_view whole) {
  bound = trimmed(bound);
  if (bound.empty() || bound == "?") return -1;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(bound.begin(), bound.end(), value);
  require(error == std::errc{} && end == bound.end() && value >= -1,
          "'{}' is not a dimension. Write a size (3), an interval (1..8) or ? for any size.", whole);
  return value;
}

Dimension parse_dimension(std::string_view text) {
  require(!trimmed(text).empty(), "A shape has an empty dimension. Write it as in [1,3,?,1..8].");
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) return parse_bound(text, text);
  return {parse_bound(text.substr(0, dots), text), parse_bound(text.substr(dots + 2), text)};
}

int64_t upper_bound(const Dimension& d) { return d.get_max_length() < 0 ? ir::Dim::infinity : d.get_max_length(); }

// Both saturate.
int64_t sum(int64_t a, int64_t b) { return __builtin_add_overflow(a, b, &a) ? ir::Dim::infinity : a; }
int64_t product(int64_t a, int64_t b) { return __builtin_mul_overflow(a, b, &a) ? ir::Dim::infinity : a; }

}  // namespace

Shape::Shape(const std::string& text) : Shape(PartialShape(text).to_shape()) {}

std::string Shape::to_string() const {
  return '[' + join(*this, ",", [](size_t size) { return std::to_string(size); }) + ']';
}

size_t shape_size(const Shape& shape) {
  if (std::ranges::contains(shape, 0)) return 0;
  int64_t count = 1;
  for (const size_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) fail("The shape {} has too many elements to count.", shape);
  }
  return count;
}

Dimension::Dimension(int64_t min, int64_t max) : min_(std::max<int64_t>(min, 0)), max_(max) {
  require(min >= -1 && (max == -1 || max >= min_), "{}..{} is not an interval of sizes.", min, max);
  if (max == ir::Dim::infinity) max_ = -1;
}

Dimension::Dimension(const std::string& text) : Dimension(parse_dimension(text)) {}

int64_t Dimension::get_length() const {
  require(is_static(), "The dimension {} is dynamic, so it has no one length.", *this);
  return min_;
}

bool Dimension::compatible(const Dimension& other) const {
  return min_ <= upper_bound(other) && other.min_ <= upper_bound(*this);
}

std::string Dimension::to_string() const {
  if (is_static()) return std::to_string(min_);
  if (*this == dynamic()) return "?";
  return (min_ > 0 ? std::to_string(min_) : "") + ".." + (max_ >= 0 ? std::to_string(max_) : "");
}

Dimension operator+(const Dimension& a, const Dimension& b) {
  return {sum(a.min_, b.min_), sum(upper_bound(a), upper_bound(b))};
}

Dimension operator-(const Dimension& a, const Dimension& b) {
  return {std::max<int64_t>(a.min_ - upper_bound(b), 0), a.max_ < 0 ? -1 : std::max<int64_t>(a.max_ - b.min_, 0)};
}

Dimension operator*(const Dimension& a, const Dimension& b) {
  return {product(a.min_, b.min_), product(upper_bound(a), upper_bound(b))};
}

Dimension Dimension::operator/(int64_t divisor) const {
  require(divisor > 0, "A dimension cannot be divided by {}.", divisor);
  return {min_ / divisor, max_ < 0 ? -1 : max_ / divisor};
}

PartialShape::PartialShape(const Shape& shape) : PartialShape(ir::to_ints(shape)) {}

PartialShape::PartialShape(const std::string& text) {
  std::string_view list = trimmed(text);
  if (list.starts_with('[') && list.ends_with(']')) list = trimmed(list.substr(1, list.size() - 2));
  has_rank_ = list != "...";
  if (!has_rank_) return;
  for (const std::string_view item : split(list, ',')) dimensions_.push_back(parse_dimension(item));
}

PartialShape PartialShape::dynamic(Rank rank) {
  PartialShape shape(std::vector<Dimension>(rank.is_static() ? rank.get_length() : 0));
  shape.has_rank_ = rank.is_static();
  return shape;
}

bool PartialShape::is_static() const { return has_rank_ && std::ranges::all_of(dimensions_, &Dimension::is_static); }

Rank PartialShape::rank() const { return has_rank_ ? Rank(std::ssize(dimensions_)) : Rank::dynamic(); }

size_t PartialShape::size() const {
  require(has_rank_, "The rank of the shape [...] is unknown.");
  return dimensions_.size();
}

bool PartialShape::compatible(const PartialShape& other) const {
  return !has_rank_ || !other.has_rank_ || std::ranges::equal(dimensions_, other.dimensions_, &Dimension::compatible);
}

Shape PartialShape::to_shape() const {
  require(is_static(), "The shape {} is dynamic. Ask for the partial shape, or reshape the model to a static one.",
          *this);
  return get_min_shape();
}

Shape PartialShape::get_min_shape() const {
  Shape shape(dimensions_.size());
  std::ranges::transform(dimensions_, shape.begin(), &Dimension::get_min_length);
  return shape;
}

Shape PartialShape::get_max_shape() const {
  Shape shape(dimensions_.size());
  std::ranges::transform(dimensions_, shape.begin(), upper_bound);
  return shape;
}

std::string PartialShape::to_string() const {
  return has_rank_ ? '[' + join(dimensions_, ",", [](const Dimension& d) { return d.to_string(); }) + ']' : "[...]";
}

PartialShape::iterator PartialShape::insert(const_iterator before, const Dimension& dimension) {
  has_rank_ = true;
  return dimensions_.insert(before, dimension);
}

size_t PartialShape::position(std::ptrdiff_t axis) const { return ir::normalize_axis(axis, size()); }

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.to_string(); }
std::ostream& operator<<(std::ostream& out, const Strides& strides) { return out << "Strides" << Shape(strides); }
std::ostream& operator<<(std::ostream& out, const Dimension& dimension) { return out << dimension.to_string(); }
std::ostream& operator<<(std::ostream& out, const PartialShape& shape) { return out << shape.to_string(); }

}  // namespace tannin
