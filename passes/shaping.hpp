#pragma once

// Adds the plainest nodes that rearrange a value. Each function returns the value itself if there is nothing to do.

#include "passes/queries.hpp"

namespace tannin::passes {

/// Merges with a Transpose that gives `x`.
Value transpose(Graph& graph, Value x, Ints order);
/// Puts unit axes in front.
Value with_rank(Graph& graph, Value x, int64_t rank);
Value slice(Graph& graph, const Part& part, int64_t step = 1);

/// An i64 vector of these dims, each of which is known or is read at run time: from the shape of `x`, or from the
/// integer vector `sizes`. Nothing if one cannot be found.
Value size_vector(Graph& graph, Value x, const Dims& dims, Value sizes = {});

/// One view with constant arguments, or nothing if there is none that gives these dims.
Value simple_reshape(Graph& graph, Value x, const Dims& dims);
/// The same, but sizes may also be read at run time, as `size_vector` does.
Value reshape(Graph& graph, Value x, const Dims& dims, Value sizes = {});

}  // namespace tannin::passes
