#pragma once

#include <array>

#include "ir/ops/resize.hpp"

namespace tannin::ir {

/// ITU-R BT.601 with studio swing: each colour is 1.164 (Y - 16) + u (U - 128) + v (V - 128), clipped to [0, 255].
namespace yuv {
constexpr double luma_gain = 1.164;
constexpr double black = 16;
constexpr double grey = 128;
/// u for each of the three colours, and then v.
inline Reals tints(bool is_bgr) {
  return is_bgr ? Reals{2.018, -0.391, 0, 0, -0.813, 1.596} : Reals{0, -0.391, 2.018, 1.596, -0.813, 0};
}
}  // namespace yuv

/// The internal op "ResizeFrame": an Interpolate of a u8 picture [N,H,W,C] to f32 [N,sizes...,C], so that a kernel need
/// only read and convert the pixels that it uses. It has Interpolate's attributes, and `sizes`. If `conversion` names
/// an op such as NV12toRGB, the inputs are that op's planes, and `rounds` says whether it gives whole numbers. For a
/// concrete call, this gives the filters of the height and the width.
std::array<AxisFilter, 2> frame_filters(const Call& call);

}  // namespace tannin::ir
