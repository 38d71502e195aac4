#pragma once

#include "ir/trace.hpp"

namespace tannin::passes {

/// Copies the traces of `source` to `bearer`. `relation` gives the scale and offset that make the one from the other.
void copy_traces(ir::Value source, ir::Value bearer, const ir::Trace& relation);

/// The same for a part of a merged node, which stands for the layer of `original`.
void copy_traces_to_part(ir::Value source, ir::Value part, const ir::Node& original);

/// Moves a value's traces up past views, transposes, slices and dequantization, to the work that gives its elements.
/// Rules drop and move such nodes freely.
void raise_traces(ir::Value value);

}  // namespace tannin::passes
