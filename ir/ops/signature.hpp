#pragma once

// Checks that shape functions make on their inputs. `what` is the name by which the error calls the input or size.

#include "ir/op.hpp"

namespace tannin::ir {

/// The dimensions of an input that must have this rank. If its rank is unknown, they are any sizes.
Dims dims_of_rank(const Call& call, int index, int64_t rank, std::string_view what);

/// The dimensions of an input that must fit `expected`, with what that adds to them.
Dims dims_like(const Call& call, int index, const Dims& expected, std::string_view what);

/// What is known of a size that two inputs must share.
Dim agreed(const Dim& a, const Dim& b, std::string_view what);

/// The element type that these inputs must share. Those that the node does not have are skipped.
element::Type shared_type(const Call& call, std::initializer_list<int> indices);

/// The same, where the type must be floating-point.
element::Type shared_real_type(const Call& call, std::initializer_list<int> indices);

/// Checks that an input holds integers.
void require_integers(const Call& call, int index, std::string_view what);

/// The shape function of an op whose output is like input 0.
inline Facts infer_like_input(const Call& call) { return {{call.input(0).type, call.input(0).shape}}; }

/// The axes, made non-negative. Throws if one is out of range or listed twice.
Ints distinct_axes(Ints axes, int64_t rank);

/// The one axis that a host input holds, made non-negative; nothing while it is unknown.
std::optional<int64_t> axis_input(const Call& call, int index, int64_t rank);

/// What is known of a host input that must hold `count` integers.
Dims integer_list(const Call& call, int index, int64_t count, std::string_view what);

/// ceil(distance / |step|), for a distance that is not negative.
Dim steps_within(const Dim& distance, int64_t step);

/// Sizes in attributes lie within this of zero, so that sums and products of two of them cannot overflow.
constexpr int64_t largest_attribute = (int64_t{1} << 31) - 1;

/// An integer attribute that must lie in [least, largest_attribute].
int64_t bounded_integer(const Call& call, std::string_view name, int64_t least);

/// A type attribute that must be i32 or i64.
element::Type index_type(const Call& call, std::string_view name);

}  // namespace tannin::ir
