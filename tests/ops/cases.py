"""The table of op cases. After changing it, run record.py."""

import math
from functools import partial

import numpy as np
import torch
from table import body, case, const, flags, given, ints, port_map, weights, x

INF, NAN, LAST = math.inf, math.nan, 2**63 - 1

# Element-wise

for name in (
    "Abs-1 Negative-1 Sign-1 Floor-1 Ceiling-1 Exp-1 Erf-1 Sin-1 Cos-1 Atan-1 Sinh-1 Cosh-1 Tanh-1 Asinh-4 ReLU-1 "
    "Sigmoid-1 HSwish-4 HSigmoid-5 Mish-4 SoftPlus-4 SoftSign-9 Swish-4 Gelu-2 Identity-16"
).split():
    case(name, x(3, 7, low=-6, high=6))
for name in "Asin-1 Acos-1 Atanh-4 Tan-1 ErfInv-17".split():
    case(name, x(3, 7, low=-0.99, high=0.99))
for name in "Sqrt-1 Log-1 Acosh-4".split():
    case(name, x(3, 7, low=1, high=50))
for name in "Sigmoid-1 Tanh-1 SoftPlus-4 Swish-4 Mish-4 Gelu-2 Erf-1".split():
    case(name, given([-1000.0, -80, -20, 0, 20, 80, 1000]))
for name in "Abs-1 Negative-1 Sign-1 BitwiseNot-13".split():
    case(name, ints(2, 5))
for name in "IsNaN-10 IsFinite-10 IsInf-10".split():
    case(name, given([0, INF, -INF, NAN, 3e38]))
case("IsInf-10", given([0, INF, -INF, NAN]), detect_negative=False)
case("ReLU-1", given([NAN, -INF, INF]), answer=lambda a: np.maximum(a, 0))
case("Maximum-1", given([NAN, 1.0]), given([1.0, NAN]), answer=np.maximum)
case("Minimum-1", given([NAN, 1.0]), given([1.0, NAN]), answer=np.minimum)
for mode in ("half_to_even", "half_away_from_zero"):
    case("Round-5", given([-2.5, -1.5, -0.4, 0.5, 1.5, 2.5, 2.6]), mode=mode)
case("Gelu-7", x(3, 7), approximation_mode="TANH")
case("Clamp-1", x(3, 7), min=-0.5, max=1)
case("Clamp-1", ints(3, 7), min=-2.5, max=3.5)
case("Elu-1", x(3, 7), alpha=0.7)
case("Selu-1", x(3, 7), const([1.67]), const([1.05]))
case("Swish-4", x(3, 7), const(1.7))
case("HardSigmoid-1", x(3, 7, low=-4, high=4), const(0.2), const(0.5))
for name in "Add Subtract Multiply Minimum Maximum SquaredDifference Less LessEqual Greater GreaterEqual".split():
    case(f"{name}-1", x(2, 1, 5), x(3, 1))
    case(f"{name}-1", ints(2, 5, low=-2, high=2), ints(5, low=-2, high=2))
for name in "Divide Mod FloorMod".split():
    case(f"{name}-1", x(3, 4, low=-9, high=9), given([1.3, -2.1, 0.7, -0.9]))
    case(f"{name}-1", ints(3, 4), given([2, -3, 4, -1], "i32"))
case("Divide-1", given([7, -7], "i32"), given([2, 2], "i32"), m_pythondiv=False)
case("Add-1", given([2**60, -(2**60)]), given([1, 3]), answer=np.add)
case("Add-1", given([250, 3], "u8"), given([10, 3], "u8"), answer=np.add)
case("Add-1", x(2, 3, type="f16"), x(3, type="f16"), answer=np.add)
case("Power-1", x(3, 4, low=0.1), x(4))
case("Power-1", x(3, 4), const(3.0))
case("Power-1", ints(6, low=-3, high=3), ints(6, low=0, high=4))
for name in ("Equal-1", "NotEqual-1"):
    case(name, ints(3, 4, low=0, high=2), ints(4, low=0, high=2))
for name in "LogicalAnd-1 LogicalOr-1 LogicalXor-2 Xor-1 BitwiseAnd-13".split():
    case(name, flags(3, 4), flags(4))
for name in "BitwiseAnd-13 BitwiseOr-13 BitwiseXor-13".split():
    case(name, ints(3, 4), ints(4))
for name in ("BitwiseLeftShift-15", "BitwiseRightShift-15"):
    case(name, ints(3, 4, low=-99, high=99), ints(4, low=0, high=5))
case("LogicalNot-1", flags(2, 4))
case("BitwiseNot-13", flags(2, 4))
case("Select-1", flags(2, 1, 4), x(3, 4), x())
case("PReLU-1", x(2, 3, 2, 3), weights(3))
case("PReLU-1", x(2, 3, 4), weights(3, 1))
case("PReLU-1", x(2, 5), const([0.1]))
case("BatchNormInference-5", x(2, 3, 4), weights(3), weights(3), weights(3), weights(3, low=0.1), epsilon=0.01)
case("BatchNormInference-1", weights(3), weights(3), x(2, 3), weights(3), weights(3, low=0.1), epsilon=0.01)

# Types

for target in ("i32", "i64", "boolean", "f16"):
    case("Convert-1", given([-7.75, -0.5, 0, 0.5, 3.25, 100]), destination_type=target)
case("Convert-1", ints(2, 4, low=0, high=255, type="u8"), destination_type="f32")
case("Convert-1", ints(2, 4, type="i8"), destination_type="i64")
case("ConvertLike-1", ints(2, 3), x(1))
case("ConvertPromoteTypes-14", ints(2), x(3), outputs=2, promote_unsafe=True)
case("ConvertPromoteTypes-14", ints(2), ints(3, type="i8"), outputs=2, promote_unsafe=True)
case("FakeQuantize-1", x(2, 9), const(-1.283), const(1.27), const(-1.0), const(3.0), levels=256)
case("FakeQuantize-1", x(1, 3, 4), weights(1, 3, 1, high=-0.3), const(1.013), x(1, 3, 1), x(1, 3, 1), levels=7)
SIGN = (const(0.5), const(0.5), const(-1.0), const(1.0))
case("FakeQuantize-1", x(2, 6), *SIGN, levels=2, answer=lambda a, at, _, low, high: np.where(a <= at, low, high))
case("FakeConvert-13", x(2, 6), const(290.0), const(1.0), destination_type="f8e4m3")
case("FakeConvert-13", x(2, 6), const(3.1), destination_type="f8e5m2")
LUMA, CHROMA = dict(low=16, high=235), dict(low=90, high=170)
for order in ("RGB", "BGR"):
    case(f"NV12to{order}-8", x(1, 2, 4, 1, **LUMA), x(1, 1, 2, 2, **CHROMA))
    case(f"I420to{order}-8", x(1, 6, 2, 1, **CHROMA))


def nv12_planes(rgb):
    weights = [[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]
    levelled = (lambda a: np.floor(a + 0.5)) if rgb.dtype == np.uint8 else (lambda a: a)
    yuv = levelled(rgb @ np.transpose(weights) + [16, 128, 128])
    batch, height, width, _ = rgb.shape
    chroma = levelled(yuv[..., 1:].reshape(batch, height // 2, 2, width // 2, 2, 2).mean((2, 4)))
    return yuv[..., :1].astype(rgb.dtype), chroma.astype(rgb.dtype)


def nv12_frame(bgr):
    luma, chroma = nv12_planes(bgr[..., ::-1])
    return np.concatenate([luma, chroma.reshape(len(bgr), -1, *luma.shape[2:])], 1)


case("RGBtoNV12-17", x(2, 2, 4, 3, low=0, high=255), outputs=2, single_plane=False, answer=nv12_planes)
case("BGRtoNV12-17", ints(2, 4, 2, 3, low=0, high=255, type="u8"), answer=nv12_frame)

# Shapes and movement

case("Reshape-1", x(2, 3, 4), const([0, -1, 2]), special_zero=True)
case("Reshape-1", x(2, 6), given([3, -1]), special_zero=False)
case("Reshape-1", x(0, 3), const([3, 0]), special_zero=False)
case("Squeeze-1", x(1, 3, 1, 2), const([-2]))
case("Squeeze-1", x(1, 3, 1))
case("Squeeze-15", x(2, 1, 3), const([0, 1]), allow_axis_skip=True)
case("Unsqueeze-1", x(2, 3), const([-1, 1]))
case("ShapeOf-1", x(2, 1, 3))
case("ShapeOf-3", x(2, 3), output_type="i32")
case("Range-4", given(9), given(-2), given(-3), output_type="i64")
case("Range-4", given(0.5), given(2.0), given(0.4), output_type="f32")
case("Range-1", given(3, "i32"), given(3, "i32"), given(1, "i32"))
case("Transpose-1", x(2, 3, 4), const([2, 0, 1]))
case("Transpose-1", ints(2, 3, 2, type="i8"), const([], "i64"))
case("Broadcast-1", x(3, 1), const([2, 3, 2]), const(0), mode="numpy")
case("Broadcast-3", x(2, 1), given([3, 1, 2]), mode="bidirectional")
case("Broadcast-3", x(2, 3), const([2, 2, 3, 2]), const([0, 2]), mode="explicit")
case("Tile-1", x(2, 3), const([2, 1, 2]))
case("Tile-1", ints(2, 1, 2, type="i64"), given([3, 2]))
case("Reverse-1", x(2, 3, 2), const([0, 1]), mode="index")
case("Reverse-1", x(2, 3), const([False, True]), mode="mask")
case("Roll-7", x(3, 5), const([1, -7]), const([0, -1]))
case("Concat-1", x(2, 1, 3), x(2, 0, 3), x(2, 2, 3), axis=1)
case("Concat-1", flags(2, 3), const(flags(2, 1)), axis=-1)
case("Split-1", x(2, 6), const(-1), outputs=3, num_splits=3)
case("VariadicSplit-1", x(2, 6, 2), const(1), const([1, -1, 0, 2]), outputs=4)
case("Slice-8", x(4, 6), const([1, -5]), const([LAST, -1]), const([2, 1]))
case("Slice-8", x(2, 3, 5), const([-1, 9]), const([-LAST, 0]), const([-2, -1]), const([2, 1]))
case("Slice-8", x(2, 5), given([-2]), given([99]), given([1]), const([1]))
case("Slice-8", x(2, 5), const([3]), const([1]), const([1]), const([1]))
MASKS = {f"{name}_mask": [0, 0, 0] for name in ("begin", "end", "new_axis", "shrink_axis", "ellipsis")}
STRIDED = (x(3, 3, 4), const([1, -1, 2]), const([2, 3, 0]), const([1, 1, -1]))
for masks, index in (
    (dict(begin_mask=[1, 0, 1], end_mask=[0, 1, 1]), np.s_[:2, -1:, ::-1]),
    (dict(end_mask=[0, 0, 1], shrink_axis_mask=[1, 1]), np.s_[1, -1, 2::-1]),
    (dict(new_axis_mask=[0, 1], shrink_axis_mask=[1]), np.s_[1, None, 2:0:-1]),
    (dict(ellipsis_mask=[1], new_axis_mask=[0, 1], end_mask=[0, 0, 1]), np.s_[..., None, 2::-1]),
):
    case("StridedSlice-1", *STRIDED, answer=lambda a, *_, index=index: a[index], **masks)
case("StridedSlice-1", x(3, 4), given([0, 1], "i32"), given([2, -1], "i32"), const([1, 1], "i32"), **MASKS)
case("SliceScatter-15", x(2, 5), x(2, 2), const([4]), const([0]), const([-2]), const([1]))
case("Pad-1", x(2, 3), const([1, 0]), const([0, 2]), pad_mode="constant")
for mode in ("constant", "edge", "reflect", "symmetric"):
    case("Pad-12", x(1, 3, 4), const([0, 2, 1]), const([0, 1, 3]), const(7.0), pad_mode=mode)
    case("Pad-12", x(3, 4), const([2, -1]), const([-1, 3]), const(7.0), pad_mode=mode)
for mode in ("blocks_first", "depth_first"):
    case("DepthToSpace-1", x(1, 8, 2, 3), block_size=2, mode=mode)
    case("SpaceToDepth-1", x(1, 2, 4, 6), block_size=2, mode=mode)
case("ShuffleChannels-3", x(2, 6, 2), axis=1, group=3)
case("SpaceToBatch-2", x(1, 2, 3, 4), const([1, 1, 2, 3]), const([0, 0, 1, 0]), const([0, 0, 0, 2]))
case("BatchToSpace-2", x(6, 2, 2, 2), const([1, 1, 2, 3]), const([0, 0, 1, 0]), const([0, 0, 0, 2]))
case("ReorgYolo-2", x(1, 4, 4, 2), stride=2)

# Indexing

case("Gather-1", x(4, 3), ints(2, 2, low=0, high=3), const(0))
case("Gather-8", x(2, 4, 2), given([-1, 2, 9]), const(1))
case("Gather-8", ints(2, 3, type="i64"), const(-1), const(-1))
case("Gather-8", x(2, 2, 4), ints(2, 3, low=-4, high=3), const(2), batch_dims=1)
case("GatherElements-6", x(2, 4, 2), ints(2, 3, 2, low=0, high=3), axis=1)
case("GatherND-8", x(2, 3, 2), ints(3, 2, low=0, high=1), batch_dims=0)
case("GatherND-8", x(2, 2, 3), ints(2, 2, 1, low=0, high=2), batch_dims=2)
case("GatherND-5", x(2, 2, 3), ints(2, 2, 1, low=0, high=2), batch_dims=2)
case("ScatterUpdate-3", x(2, 4, 2), given([3, 1]), x(2, 2, 2), const(1))
case("ScatterElementsUpdate-3", x(2, 4), given([[3, 1], [0, 2]]), x(2, 2), const(1))
for reduction in ("sum", "prod", "min", "max", "mean"):
    for old in (True, False):
        indices = given([[3, -1, 1], [0, 2, 0]])
        case("ScatterElementsUpdate-12", x(2, 4), indices, x(2, 3), const(1), reduction=reduction, use_init_val=old)
case("ScatterNDUpdate-4", x(3, 2, 2), given([[2, 1], [0, 0]]), x(2, 2))
case("ScatterNDUpdate-15", ints(3, 2), given([[2], [-1], [0]]), ints(3, 2), reduction="sub")
case("TopK-1", x(2, 7), const(3), outputs=2, axis=1, mode="max", sort="value")
case("TopK-3", x(2, 6, 2), given(2), outputs=2, axis=1, mode="min", sort="index", index_element_type="i64")
case("TopK-11", ints(2, 9, low=0, high=2), const(5), outputs=2, axis=-1, mode="max", sort="value", stable=True)
case("CumSum-3", ints(4, 2), const(0))
case("CumSum-3", x(2, 4, 2), const(1), exclusive=True, reverse=True)
case("NonZero-3", ints(2, 3, 2, low=0, high=1), output_type="i32")
case("NonZero-3", given([0.0, 0.0]), output_type="i64")
case("SearchSorted-15", given([[1.0, 2, 2, 5], [0, 1, 3, 3]]), given([[2.0, 9], [3, -1]]), right_mode=True)
case("SearchSorted-15", given([1, 2, 2, 5], "i32"), ints(2, 3, low=0, high=6), right_mode=False)
for right in (True, False):
    case(
        "Bucketize-3", given([[0.0, 1, 1.5], [2, 3, 7]]), const([1.0, 2, 3]), with_right_bound=right, output_type="i32"
    )
case("Unique-10", ints(2, 5, low=0, high=4), outputs=4, sorted=False)
case("Unique-10", given([[2.0, 1, 2], [0, 5, 0]]), const(1), outputs=4, sorted=True)

# Windows


def window(axes, **changes):
    return dict(strides=[1] * axes, dilations=[1] * axes, pads_begin=[0] * axes, pads_end=[0] * axes) | changes


case("Convolution-1", x(2, 3, 5, 4), weights(2, 3, 3, 3), **window(2, pads_begin=[1, 1], pads_end=[1, 1]))
case("Convolution-1", x(1, 5, 3, 3), weights(3, 5, 1, 1), **window(2, strides=[2, 2]))
case("Convolution-1", x(1, 2, 9), x(2, 2, 3), **window(1, dilations=[2], pads_begin=[3]))
case("Convolution-1", x(1, 2, 3, 3, 4), weights(2, 2, 2, 1, 3), **window(3, pads_end=[1, 0, 1]))
for pad in ("same_upper", "same_lower", "valid"):
    case("Convolution-1", x(1, 1, 6, 5), weights(2, 1, 3, 2), **window(2, strides=[2, 2], auto_pad=pad))
    case("MaxPool-1", x(1, 1, 6, 5), kernel=[3, 2], **window(2, strides=[2, 2], auto_pad=pad))
    transposed = window(2, strides=[2, 2], auto_pad=pad)
    case("ConvolutionBackpropData-1", x(1, 1, 2, 2), weights(1, 1, 3, 3), const([4, 4]), **transposed)
case("GroupConvolution-1", x(1, 4, 4, 4), weights(2, 3, 2, 2, 2), **window(2, strides=[2, 1]))
case("GroupConvolution-1", x(1, 3, 4, 4), weights(3, 1, 1, 3, 3), **window(2, pads_begin=[1, 1], pads_end=[1, 1]))
UP = window(2, strides=[2, 2], pads_begin=[1, 1], pads_end=[1, 1])
case("ConvolutionBackpropData-1", x(1, 2, 2, 3), weights(2, 2, 4, 4), **UP)
case("ConvolutionBackpropData-1", x(1, 2, 3), weights(2, 1, 2), **window(1, strides=[3], output_padding=[2]))
case("GroupConvolutionBackpropData-1", x(1, 4, 2, 2), weights(2, 2, 1, 3, 3), output_padding=[1, 0], **UP)
for rounding in ("floor", "ceil", "ceil_torch"):
    case("MaxPool-14", x(1, 2, 5, 4), kernel=[2, 3], rounding_type=rounding, **UP | dict(pads_end=[0, 1]))
    case("AvgPool-14", x(1, 2, 4, 4), kernel=[3, 3], rounding_type=rounding, exclude_pad=True, **UP)
case("AvgPool-1", x(1, 2, 4, 4), kernel=[3, 3], exclude_pad=False, **UP)
# OpenVINO's divisor also counts what a rounded-up window covers beyond the pads.
TORCH_POOL = dict(answer=lambda a: torch.nn.functional.avg_pool2d(torch.from_numpy(a), 3, 2, 1, ceil_mode=True).numpy())
case("AvgPool-14", x(1, 2, 4, 4), kernel=[3, 3], rounding_type="ceil_torch", exclude_pad=False, **UP, **TORCH_POOL)
case("MaxPool-8", x(1, 2, 7), outputs=2, kernel=[2], axis=0, index_element_type="i64", **window(1, dilations=[2]))
case("AvgPool-16", x(1, 1, 5, 5), kernel=[2, 2], exclude_pad=True, **window(2, dilations=[2, 2]))
case("AvgPool-1", x(2, 3, 2, 3), kernel=[2, 3], exclude_pad=True, **window(2))
case("AdaptiveAvgPool-8", x(1, 2, 5, 4), const([3, 2]))
case("AdaptiveMaxPool-8", x(1, 2, 7), const([3]), outputs=2, index_element_type="i32")


def resize(mode, transform, by="sizes", **others):
    return dict(mode=mode, coordinate_transformation_mode=transform, shape_calculation_mode=by, **others)


for transform in ("half_pixel", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn", "align_corners"):
    for mode in ("nearest", "linear_onnx", "cubic"):
        case("Interpolate-11", x(1, 1, 3, 7), const([5, 4]), const([2, 3]), **resize(mode, transform))
for nearest in ("round_prefer_ceil", "floor", "ceil", "simple"):
    method = resize("nearest", "asymmetric", "scales", nearest_mode=nearest)
    case("Interpolate-4", x(1, 2, 2, 5), const([4, 3]), const([2, 0.6]), const([2, 3]), **method)
for mode in ("linear", "bilinear_pillow", "bicubic_pillow"):
    case("Interpolate-11", x(1, 1, 3, 8), const([4, 3]), const([2, 3]), **resize(mode, "half_pixel", cube_coeff=-0.5))
case("Interpolate-1", x(1, 2, 2, 3), const([4, 4]), axes=[2, 3], mode="linear", align_corners=True)
case("Interpolate-1", x(1, 2, 2, 3), const([4, 6]), axes=[2, 3], mode="nearest", align_corners=False)
for mode in ("bilinear", "bicubic", "nearest"):
    for padding in ("zeros", "border", "reflection"):
        for corners in (True, False):
            grid = x(1, 2, 4, 2, low=-1.6, high=1.6)
            case("GridSample-9", x(1, 2, 3, 4), grid, mode=mode, padding_mode=padding, align_corners=corners)

# Sums

case("MatMul-1", x(2, 3, 4), weights(5, 4), transpose_b=True)
case("MatMul-1", x(2, 1, 4, 3), x(3, 4, 2), transpose_a=True)
case("MatMul-1", x(4), x(2, 4, 3))
case("MatMul-1", x(3, 4), weights(4))
case("MatMul-1", ints(2, 3), ints(3, 2))
for name in "Sum-1 Mean-1 Prod-1 Min-1 Max-1 L1-4 L2-4".split():
    case(f"Reduce{name}", x(2, 3, 4), const([-1]), keep_dims=True)
    case(f"Reduce{name}", x(2, 3, 2), const([0, 2]), keep_dims=False)
case("ReduceSum-1", ints(2, 3), const([], "i64"))
case("ReduceMax-1", ints(3, 4), given([0]))
for name in ("ReduceLogicalAnd-1", "ReduceLogicalOr-1"):
    case(name, flags(6, 2), const([1]))
case("SoftMax-1", x(2, 3, 4), axis=1)
case("SoftMax-8", x(3, 7, low=-200, high=200), axis=-1)
case("LogSoftmax-5", x(3, 7), axis=1)
case("MVN-2", x(2, 2, 3, 2), eps=0.001, normalize_variance=True, across_channels=True)
case("MVN-6", x(2, 3, 5), const([-1]), eps=0.01, normalize_variance=True, eps_mode="INSIDE_SQRT")
case("MVN-6", x(1, 2, 3, 3), const([2, 3]), eps=0.01, normalize_variance=True, eps_mode="OUTSIDE_SQRT")
case("MVN-6", x(2, 3, 2), const([0, 2]), eps=0.01, normalize_variance=False, eps_mode="INSIDE_SQRT")
case("GroupNormalization-12", x(2, 4, 2, 2), weights(4), weights(4), num_groups=2, epsilon=0.001)
for mode in ("add", "max"):
    case("NormalizeL2-1", x(2, 3, 2, 2), const([1]), eps=2, eps_mode=mode)
case("GRN-1", x(1, 3, 2, 2), bias=0.5)
case("LRN-1", x(1, 5, 2, 2), const([1]), alpha=0.5, beta=0.75, bias=1, size=3)
case("LRN-1", x(1, 1, 4, 4), const([2, 3]), alpha=0.5, beta=0.5, bias=2, size=3)
QKV = (x(2, 2, 3, 4), x(2, 2, 3, 4), x(2, 2, 3, 4))
case("ScaledDotProductAttention-13", *QKV, causal=True)
case("ScaledDotProductAttention-13", *QKV, x(2, 1, 1, 3), const(0.3), causal=False)
case("ScaledDotProductAttention-13", x(1, 2, 4), x(1, 3, 4), x(1, 3, 2), given([[True, False, True]] * 2), causal=False)

# Composite

for name, gates, states in (("RNN", 1, 1), ("GRU", 3, 1), ("LSTM", 4, 2)):
    for bias, options in [(gates, {})] + [(4, dict(linear_before_reset=True))] * (name == "GRU"):
        options |= dict(hidden_size=3, activations=["sigmoid", "tanh", "tanh"][: max(gates - 1, 1)], clip=0)
        cell = (x(2, 2), *[x(2, 3)] * states, weights(3 * gates, 2), weights(3 * gates, 3), weights(3 * bias))
        case(f"{name}Cell-4", *cell, outputs=states, **options)
        for ways, direction in ((1, "reverse"), (2, "bidirectional")):
            kernels = (weights(ways, 3 * gates, 2), weights(ways, 3 * gates, 3), weights(ways, 3 * bias))
            sequence = (x(2, 3, 2), *[x(2, ways, 3)] * states, given([3, 2], "i32"), *kernels)
            case(f"{name}Sequence-5", *sequence, outputs=states + 1, direction=direction, **options)
for equation, *shapes in (
    ("bij,bkj->bki", (2, 2, 3), (2, 4, 3)),
    ("...ii->...i", (2, 3, 3)),
    ("a...B,...c", (2, 2, 2), (1, 3)),
    ("abc,bcd,de->ea", (2, 2, 3), (2, 3, 2), (2, 2)),
    ("i,i", (4,), (4,)),
):
    operands = [x(*shape) for shape in shapes]
    case("Einsum-7", *operands, equation=equation.replace(">", "&gt;"), answer=partial(np.einsum, equation))
case("OneHot-1", given([[0, 2], [-1, 5]]), const(3), const(4.0), const(-1.0), axis=1)
case(
    "OneHot-16", given([-1, 1]), const(3), const(1, "i32"), const(0, "i32"), axis=-1, negative_indices_mode="normalize"
)
case("Eye-9", const([2]), given([3]), const([1]), const([2]), output_type="f32")
case("ReverseSequence-1", x(4, 2, 2), given([3, 1], "i32"), batch_axis=1, seq_axis=0)
BAGS = (weights(5, 2), given([0, 2, 3, 4]))
case("EmbeddingBagOffsetsSum-3", *BAGS, given([0, 3, 3]), const(1), x(4))
case("EmbeddingBagOffsets-15", *BAGS, given([0, 3, 3]), reduction="mean")
case("EmbeddingBagPackedSum-3", BAGS[0], given([[0, 2], [4, 4]]), x(2, 2))
case("EmbeddingBagPacked-15", BAGS[0], given([[0, 2], [4, 4]]), reduction="mean")
case("EmbeddingSegmentsSum-3", *BAGS, given([0, 0, 2, 2]), const(4), const(1), x(4))
case("SegmentMax-16", x(4, 2), given([0, 0, 2, 2]), fill_mode="ZERO")
case("SegmentMax-16", x(4, 2), given([0, 2, 2, 5]), const(3), fill_mode="LOWEST")
case("Histc-17", x(3, 7), bins=4, min=-1, max=1.5, preserve_input_type=True)
case("Histc-17", x(9), bins=3, min=0, max=0, preserve_input_type=False)
SPARSE = (x(3), const([4, 3], "i32"), given([[0, 1], [2, 0], [2, 2]], "i32"), const(9.0))
case("SparseFillEmptyRows-16", *SPARSE, outputs=3)
case("GroupedMatMul-17", x(2, 2, 3), weights(2, 2, 3))
case("GroupedMatMul-17", x(4, 3), weights(3, 2, 3), given([1, 1, 4], "i32"))
case("Col2Im-15", x(1, 8, 6), const([3, 4]), const([2, 2]), **window(2, strides=[1, 2], pads_begin=[1, 0]))
for pad in ("valid", "same_lower"):
    case("ExtractImagePatches-3", x(1, 2, 4, 5), sizes=[2, 2], strides=[2, 2], rates=[1, 2], auto_pad=pad)
DEFORMED = (x(1, 4, 3, 3), x(1, 16, 3, 2), weights(2, 2, 2, 2))
DEFORMING = window(2, pads_begin=[1, 0], group=2, deformable_group=2)
case("DeformableConvolution-1", *DEFORMED, **DEFORMING)
case("DeformableConvolution-8", *DEFORMED, x(1, 8, 3, 2), bilinear_interpolation_pad=True, **DEFORMING)


def binary_convolution(bits, kernel):
    signs = np.pad(bits * 2 - 1, [(0, 0), (0, 0), (1, 0), (0, 0)], constant_values=-1)
    return torch.conv2d(torch.from_numpy(signs), torch.from_numpy(kernel * np.float32(2) - 1)).numpy()


BITS = (given(np.arange(18).reshape(1, 2, 3, 3) % 5 % 2, "f32"), const(flags(2, 2, 2, 2)))
case("BinaryConvolution-1", *BITS, pad_value=-1, answer=binary_convolution, **window(2, pads_begin=[1, 0]))
for name in ("DFT-7", "IDFT-7"):
    case(name, x(3, 6, 2), const([-1, 0]), const([-1, 4]))
case("RDFT-9", x(2, 7), const([0, 1]))
case("IRDFT-9", x(2, 4, 2), const([1]))
case(
    "IRDFT-9",
    x(2, 3, 2),
    const([0, 1]),
    const([2, 5]),
    answer=lambda a, *_: np.fft.irfft2(a.view("c8")[..., 0], (2, 5)),
)
case("STFT-15", x(2, 9), weights(3), const(4), const(2), transpose_frames=True)
case("ISTFT-16", x(2, 3, 4, 2), weights(4, low=0.3), const(4), const(2), center=True, normalized=True)
for adjoint in (False, True):
    case("Inverse-14", given([[[0, 2.0, 1], [1, 1, 0], [3, 0, 1]], np.eye(3) * 2]), adjoint=adjoint)
SEEDS = dict(global_seed=150, op_seed=10)
for alignment in ("tensorflow", "pytorch"):
    case("RandomUniform-8", const([2, 3]), const(-1.0), const(3.0), output_type="f32", alignment=alignment, **SEEDS)
    case(
        "RandomUniform-8",
        const([5]),
        const(5, "i32"),
        const(90, "i32"),
        output_type="i32",
        alignment=alignment,
        **SEEDS,
    )
CERTAIN = given([[0, 0, 1.0], [0, 2, 0]])
for replaces, count in ((True, 3), (False, 1)):
    options = dict(with_replacement=replaces, log_probs=False, convert_type="i32", **SEEDS)
    case("Multinomial-13", CERTAIN, const([count]), **options)

# Detection

CELLS = (const([2, 3]), const([40, 60]))
SSD = dict(offset=0.5, min_size=[8, 16], max_size=[12, 24], aspect_ratio=[2], variance=[0.1, 0.1, 0.2, 0.2])
case("PriorBox-1", *CELLS, **SSD, flip=True, clip=True, step=0)
case("PriorBox-8", const([1, 2]), CELLS[1], **SSD, step=16, min_max_aspect_ratios_order=False)
case("PriorBox-1", *CELLS, offset=0.5, min_size=[0.2, 0.4], aspect_ratio=[1, 2], step=-1, scale_all_sizes=False)
case("PriorBox-1", const([1, 1]), CELLS[1], offset=0.5, fixed_size=[15, 32], density=[2, 1], fixed_ratio=[2], step=30)
case(
    "PriorBoxClustered-1", *CELLS, width=[9, 30], height=[15, 40], offset=0.5, clip=False, variance=[0.1, 0.1, 0.2, 0.2]
)
case("PriorBoxClustered-1", *CELLS, width=[30], height=[40], offset=0.5, clip=True, step=16, variance=[0.3])
BOXES = np.array([[0, 0, 4, 4], [0, 1, 4, 5], [1, 0, 5, 4.5], [5, 5, 9, 9], [5, 6, 9, 9.5], [2, 6, 3, 10]])
PRIORS = const([[BOXES.ravel() / 10, np.tile([0.1, 0.1, 0.2, 0.2], 6)]])
CENTRED = dict(code_type="caffe.PriorBoxParameter.CENTER_SIZE", normalized=True, nms_threshold=0.4, keep_top_k=[5])
SCORES = x(2, 18, low=0, high=1)
case("DetectionOutput-1", x(2, 24), SCORES, PRIORS, num_classes=3, confidence_threshold=0.3, top_k=4, **CENTRED)
case("DetectionOutput-8", x(2, 24), SCORES, PRIORS, decrease_label_id=True, clip_after_nms=True, **CENTRED)
case("DetectionOutput-8", x(2, 24), SCORES, PRIORS, x(2, 12, low=0, high=1), x(2, 24), objectness_score=0.4, **CENTRED)
CORNERS = CENTRED | dict(code_type="caffe.PriorBoxParameter.CORNER", keep_top_k=[-1], share_location=False)
case("DetectionOutput-8", x(2, 72, low=-1, high=1), SCORES, PRIORS, top_k=2, clip_before_nms=True, **CORNERS)
NMS = (given([BOXES, BOXES[:, [2, 3, 0, 1]]]), x(2, 2, 6, low=0, high=1), const(3), const(0.5), const(0.2))
case("NonMaxSuppression-9", *NMS, outputs=3, sort_result_descending=False)
case("NonMaxSuppression-9", *NMS, const(0.5), outputs=3, sort_result_descending=True, output_type="i32")
case("NonMaxSuppression-5", given([BOXES]), x(1, 1, 6, low=0, high=1), *NMS[2:], outputs=3, box_encoding="center")
ROTATED = given([np.column_stack([BOXES[:, :2], BOXES[:, 2:] - BOXES[:, :2], [0, 0.3, 0.8, -0.5, 1.2, 2]])])
case("NMSRotated-13", ROTATED, x(1, 2, 6, low=0, high=1), const(5), const(0.4), const(0.1), outputs=3)
MAP = x(2, 2, 4, 5, low=0)
REGIONS = (given([[0.5, 1, 7, 6.5], [3, 2, 3.5, 11]]), given([1, 0], "i32"))
BINS = dict(pooled_h=2, pooled_w=3, spatial_scale=0.5)
case("ROIAlign-3", MAP, *REGIONS, sampling_ratio=0, mode="avg", **BINS)
for mode, aligned in (("avg", "half_pixel"), ("avg", "half_pixel_for_nn"), ("max", "asymmetric")):
    case("ROIAlign-9", MAP, *REGIONS, sampling_ratio=2, mode=mode, aligned_mode=aligned, **BINS)
for clockwise in (True, False):
    tilted = given([[4, 4, 5, 3, 0.4], [6, 3, 4, 4, -1]])
    case("ROIAlignRotated-15", MAP, tilted, REGIONS[1], sampling_ratio=2, clockwise_mode=clockwise, **BINS)
PIXELS, FRACTIONS = given([[1.0, 0, 1, 7, 6], [0, 3, 2, 4, 11]]), given([[1, 0.1, 0.2, 0.9, 0.7], [0, 0, 0.5, 1, 1]])
case("ROIPooling-2", MAP, PIXELS, method="max", **BINS)
case("ROIPooling-2", MAP, FRACTIONS, method="bilinear", **BINS)
PARTS = dict(output_dim=1, group_size=2, spatial_bins_x=2, spatial_bins_y=2)
case("PSROIPooling-1", x(2, 4, 4, 5), PIXELS, spatial_scale=0.5, mode="average", **PARTS)
case("PSROIPooling-1", x(2, 4, 4, 5), FRACTIONS, spatial_scale=1, mode="bilinear", **PARTS)

SHIFTED = dict(
    output_dim=2, group_size=2, spatial_scale=0.5, spatial_bins_x=2, spatial_bins_y=3, trans_std=0.1, part_size=2
)
case("DeformablePSROIPooling-1", x(2, 8, 3, 4), PIXELS, x(2, 4, 2, 2), mode="bilinear_deformable", **SHIFTED)
for softmax in (True, False):
    case(
        "RegionYolo-1", x(1, 14, 1, 2), coords=4, classes=2, num=2, mask=[0, 1], do_softmax=softmax, axis=1, end_axis=3
    )
ANCHORED = dict(
    base_size=8, pre_nms_topn=9, post_nms_topn=7, nms_thresh=0.5, feat_stride=8, min_size=2, ratio=[0.5, 2], scale=[1.5]
)
for name, outputs, options in (("Proposal-1", 1, {}), ("Proposal-4", 2, dict(framework="tensorflow", normalize=True))):
    inputs = (x(1, 4, 2, 3, low=0.1, high=9), x(1, 8, 2, 3, low=-0.5, high=0.5), given([20.0, 28, 1]))
    case(name, *inputs, outputs=outputs, **ANCHORED, **options)
KEPT = dict(min_size=2, nms_threshold=0.3, pre_nms_count=5, post_nms_count=4)
for normalized in (True, False):
    inputs = (
        given([[10.0, 9, 1]] * 2),
        given(BOXES.reshape(1, 3, 2, 4)),
        x(2, 8, 1, 3, low=-0.3, high=0.3),
        x(2, 2, 1, 3, low=0),
    )
    case("GenerateProposals-9", *inputs, outputs=3, normalized=normalized, roi_num_type="i32", **KEPT)
DETECTRON = "ExperimentalDetectron"
inputs = (given([10.0, 9, 1]), given(BOXES), x(8, 1, 3, low=-0.3, high=0.3), x(2, 1, 3, low=0))
case(f"{DETECTRON}GenerateProposalsSingleImage-6", *inputs, outputs=2, **KEPT)
REFINED = dict(
    score_threshold=0.3,
    nms_threshold=0.3,
    num_classes=3,
    post_nms_count=3,
    max_delta_log_wh=0.2,
    deltas_weights=[9, 9, 5, 5],
)
for most in (3, 8):
    inputs = (given(BOXES), x(6, 12), x(6, 3, low=0, high=1), given([[10.0, 9, 1]]))
    case(f"{DETECTRON}DetectionOutput-6", *inputs, outputs=3, max_detections_per_image=most, **REFINED)
GRID = dict(flatten=False, h=0, w=0, stride_x=0, stride_y=3)
case(f"{DETECTRON}PriorGridGenerator-6", given(BOXES[:2]), x(1, 1, 2, 2), x(1, 1, 2, 5), **GRID)
case(f"{DETECTRON}TopKROIs-6", given(BOXES[:3]), x(3), max_rois=2)
PYRAMID = dict(output_size=2, sampling_ratio=2, pyramid_scales=[64, 128], aligned=False)
case(f"{DETECTRON}ROIFeatureExtractor-6", given(BOXES[3:] * 40), x(1, 1, 6, 6), x(1, 1, 3, 3), outputs=2, **PYRAMID)
CLASSES = (given([BOXES, BOXES + 1]), given(np.arange(1, 37).reshape(2, 3, 6) * 11 % 37 / 40))
BEST = dict(outputs=3, score_threshold=0.2, nms_top_k=4, keep_top_k=5, background_class=0, output_type="i32")
for order, mixes in (("score", True), ("classid", True), ("classid", False)):
    options = dict(sort_result_type=order, sort_result_across_batch=mixes, normalized=mixes, **BEST)
    case("MulticlassNms-8", *CLASSES, iou_threshold=0.7, nms_eta=0.7, **options)
for decay, order in (("linear", "classid"), ("gaussian", "score")):
    options = dict(sort_result_type=order, sort_result_across_batch=True, gaussian_sigma=2, post_threshold=0.3, **BEST)
    case("MatrixNms-8", *CLASSES, decay_function=decay, normalized=True, **options)
case(
    "MulticlassNms-9",
    CLASSES[0],
    x(2, 6, low=0, high=1),
    given([4, 2], "i32"),
    iou_threshold=0.4,
    sort_result_type="score",
    **BEST,
)

# Sequences

for merges in (True, False):
    case("CTCGreedyDecoder-1", x(6, 2, 3), given([[1.0, 1]] * 4 + [[1, 0]] * 2), ctc_merge_repeated=merges)
    case(
        "CTCGreedyDecoderSeqLen-6", x(2, 6, 3), given([6, 4], "i32"), const(0, "i32"), outputs=2, merge_repeated=merges
    )
    LABELS = (given([5, 4], "i32"), given([[0, 1, 1, 0, 0], [1, 0, 1, 0, 0]], "i32"), given([3, 3], "i32"))
    case("CTCLoss-4", x(2, 5, 3), *LABELS, ctc_merge_repeated=merges, preprocess_collapse_repeated=False, unique=False)
case("CTCLoss-4", x(2, 5, 3), *LABELS, ctc_merge_repeated=True, preprocess_collapse_repeated=True, unique=True)
case("GatherTree-1", ints(4, 2, 2, low=0, high=5), ints(4, 2, 2, low=0, high=1), given([4, 3], "i32"), const(5, "i32"))

# Control flow

BRANCHES = (
    port_map("then_port_map", [(1, 0), (2, 1)], [(0, 3)])
    + port_map("else_port_map", [(2, 0)], [(0, 2)])
    + body("then_body", "f32 2,3", "f32 1,3", ("Add", 0, 1), ("Result", 2))
    + body("else_body", "f32 1,3", ("Exp", 0), ("Result", 1))
)
for condition in (given(True), given(False), const(True)):
    case("If-8", condition, x(2, 3), x(1, 3), body=BRANCHES)
SUMS = body("body", "f32 2,1", "f32 2,1", ("Add", 0, 1), ("Result", 2))
SUMS += '<back_edges><edge from-layer="3" to-layer="1"/></back_edges>'
for walk in ('axis="1" start="0" end="-1" stride="1"', 'axis="1" start="-1" end="0" stride="-1"'):
    walk += ' part_size="1"'
    ports = port_map("port_map", [(0, 0, walk), (1, 1)], [(2, 3), (3, 3, walk)])
    case("TensorIterator-1", x(2, 4), x(2, 1), outputs=2, body=ports + SUMS)
COUNTING = (
    port_map(
        "port_map",
        [(-1, 0, 'purpose="current_iteration"'), (2, 1), (3, 2)],
        [
            (4, 5),
            (5, 5, 'axis="0" start="0" end="-1" stride="1" part_size="1"'),
            (-1, 6, 'purpose="execution_condition"'),
        ],
    )
    + '<back_edges><edge from-layer="5" to-layer="1"/></back_edges>'
    + body("body", "i32 1", "i32 1", "i32 1", ("Add", 0, 1), ("Less", 3, 2), ("Result", 3), ("Result", 4))
)
for limit in (3, -1):
    case("Loop-5", given(limit), const(True), given([1], "i32"), given([12], "i32"), outputs=2, body=COUNTING)
