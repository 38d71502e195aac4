#pragma once

// The parts that `optimize` is made of. Each list of rules is a file in rules/.

#include "passes/rewrite.hpp"

namespace tannin::passes {

/// Computes what is known while compiling.
const Rules& folding_rules();
/// Drops and merges views, transposes, slices and concats.
const Rules& movement_rules();
/// Drops needless arithmetic, and gives what is left one spelling.
const Rules& arithmetic_rules();
/// Makes gathers and scatters work on whole rows.
const Rules& indexing_rules();
/// Keeps arithmetic on sizes in a form that inference can follow.
const Rules& size_rules();
/// Simplifies convolutions, pools and MatMuls, and lets them absorb their neighbours.
const Rules& linear_rules();

/// Keeps compressed weights small. These come before folding, which would decompress them.
const Rules& compression_rules();
/// Gives quantized activations one form, and lets products multiply codes.
const Rules& quantization_rules();
const Rules& integer_product_rules();

/// Each finds an op that a model spells out in primitives.
const Rules& activation_rules();
const Rules& norm_rules();
const Rules& attention_rules();

/// Resizes a u8 frame before anything else is done to it, and moves a change of colour order into the weights.
const Rules& frame_rules();

/// Simplifies what a Loop carries from round to round.
const Rules& loop_rules();

/// To the internal ops Normalize and Attention.
const Rules& norm_lowering_rules();
const Rules& attention_lowering_rules();
/// Decomposes what the target declines.
const Rules& decomposition_rules();

/// Prepares for fusion. These would stand in the way of layout, so they come after it.
const Rules& epilogue_rules();
const Rules& projection_rules();

/// Makes f16 and bf16 tensors f32, except at the ports.
void widen_to_f32(Graph& graph);
/// Puts convolutions, pooling and resizing in channels-last, and moves transposes towards where they cancel.
void assign_layout(Graph& graph, const Target& target);
/// Rounds what products read to bf16 or f16, alike for every device.
void assign_rounding(Graph& graph, const Precision& precision);
/// Stores rounded and quantized tensors in their narrow types, where the target has kernels for those.
void assign_storage(Graph& graph, const Target& target, const Precision& precision);
/// Turns every element-wise node into part of a Chain or of an epilogue.
void fuse(Graph& graph, const Target& target);

}  // namespace tannin::passes
