"""The table of cases for the ONNX reader. After changing it, run record.py."""

import math
from functools import partial

import numpy as np
from onnx import TensorProto
from onnx.numpy_helper import from_array
from onnx.parser import parse_graph
from table import const, flags, given, ints, weights, x
from table import onnx_case as case

standard = partial(case, by_standard=True)


def contrib(name, *inputs, **options):
    case(f"com.microsoft.{name}", *inputs, **options)


# Element-wise

for name in (
    "Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Mish Neg "
    "Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Tanh ThresholdedRelu"
).split():
    case(name, x(5))
for name in ("Acos", "Asin", "Atanh", "Tan"):
    case(name, x(3, low=-0.9, high=0.9))
for name in ("Acosh", "Log", "Reciprocal", "Sqrt"):
    case(name, x(3, low=1, high=9))
for name in "Add Div Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul PRelu Sub Sum".split():
    case(name, x(2, 3), x(3))
for name in "BitwiseAnd BitwiseOr BitwiseXor Div Equal Mod".split():
    case(name, ints(2, 3), given([2, -3, 4], "i32"))
for name in ("And", "Or", "Xor"):
    case(name, flags(6), flags(6))
for name in ("Expm1-29", "Log1p-29"):
    standard(name, given([-0.5, 1e-9, 0.3, 7]))
for name in ("GeGLU-29", "SwiGLU-28"):
    standard(name, x(4), x(4))
case("Not", flags(3))
case("BitwiseNot", ints(3))
case("BitShift", given([1, 200], "u8"), given([3, 1], "u8"), direction="LEFT")
standard("BitCast-26", given([1.0, -2.0]), to=TensorProto.INT32)
case("Cast", x(4), to=TensorProto.INT8)
case("CastLike", ints(3), x(1))
case("Clip", x(6), None, const(0.5))
case("Clip-9", x(6), min=-0.5)
case("IsInf", given([1, math.inf, -math.inf]), detect_positive=0)
case("IsNaN", given([1, math.nan]))
case("Pow", x(4), const([2]))
standard("Swish-24", x(4), alpha=0.5)
case("Where", flags(2, 1), x(3), x())
case("ai.onnx.ml.Binarizer", x(4), threshold=0.5)
contrib("BiasGelu", x(2, 3), weights(3))
contrib("FastGelu", x(2, 3), weights(3))
contrib("Gelu", x(4))
contrib("QuickGelu", x(4))

# Movement

case("CenterCropPad", x(5, 2), const([2, 5]))
case("Compress", x(3, 2), given([False, True, True]), axis=0)
case("Concat", x(2, 1), x(2, 2), axis=-1)
case("Constant", value_floats=[1.0, 2.5])
case("ConstantOfShape", given([2, 1]), value=from_array(np.array([7], np.int32)))
case("DepthToSpace", x(1, 8, 1, 2), blocksize=2, mode="CRD")
case("SpaceToDepth", x(1, 2, 2, 4), blocksize=2)
case("Expand", x(2, 1), const([1, 3]))
case("EyeLike", x(2, 3), k=1)
case("Flatten", x(2, 1, 3), axis=-1)
case("Gather", x(2, 3), given([-1, 0]), axis=1)
case("GatherElements", x(2, 3), given([[-1, 0]]), axis=1)
case("GatherND", x(2, 3), given([[1], [2]]), batch_dims=1)
case("NonZero", ints(2, 3, low=0, high=1))
case("OneHot", given([0, -1]), const(3), const([2.0, 5.0]), axis=0)
case("Pad", x(2, 3), const([1, 2]), const(0.5), const([-1]))
case("Pad-10", x(2, 3), pads=[0, 2, 1, 0], mode="reflect")
case("Pad", x(4), const([2, 1]), mode="wrap")
case("Range", given(1), given(8), given(3))
case("Reshape", x(2, 4), const([0, 2, -1]))
case("ReverseSequence", x(3, 2), given([3, 2]))
case("Scatter-10", x(2, 3), given([[1, 0, 1]]), x(1, 3))
case("ScatterElements", x(1, 3), given([[1, 1]]), x(1, 2), axis=1, reduction="mul")
case("ScatterND", x(3, 2), given([[2], [2]]), x(2, 2), reduction="add")
case("Shape", x(2, 1, 3), start=1)
case("Size", x(2, 3))
case("Slice", x(3, 4), const([-1]), const([0]), const([1]), const([-2]))
case("Slice-9", x(3, 4), starts=[1, 0], ends=[9, -1])
case("Split", x(2, 5), outputs=3, axis=1, num_outputs=3)
case("Split-11", x(3), outputs=2, split=[1, 2])
case("Squeeze-11", x(2, 1, 1), axes=[1])
case("Unsqueeze", x(2), const([0, -1]))
standard("TensorScatter-24", x(2, 3, 1), x(2, 2, 1), given([2, 0]), mode="circular")
case("Tile", x(1, 2), const([2, 2]))
case("Transpose", x(2, 1, 3))
case("Trilu", x(3, 3), const(-1), upper=0)
case("Unique", given([3.0, 1, 3, 2]), outputs=4, sorted=0)
case("ai.onnx.ml.ArrayFeatureExtractor", x(2, 3), const([2, 0]))
standard("Pack-29", given([[1, 2, 3], [31, 0, 16]], "u8"), bits=5)
standard("Unpack-29", given([102, 7], "u8"), const(7), radix=3, group_size=5)

# Sums

for name in "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare".split():
    case(f"Reduce{name}", x(2, 3, low=0.1), const([1]), keepdims=0)
case("ReduceMean-13", x(2, 3))
case("ReduceSum", x(2, 3), noop_with_empty_axes=1)
case("ArgMax", given([[1.0, 3, 3], [2, 0, 1]]), axis=1, select_last_index=1)
case("ArgMin", x(2, 3), axis=1, keepdims=0)
case("TopK", x(2, 5), const([2]), outputs=2, largest=0)
for name in ("Softmax", "LogSoftmax", "Hardmax"):
    case(name, x(2, 2, 3), axis=1)
    case(f"{name}-11", x(2, 2, 3), axis=1)
case("CumSum", x(2, 3), const(1), reverse=1)
standard("CumProd-26", x(2, 3), const(1), exclusive=1)
standard("LogCumSumExp-29", x(3, 2, low=-200, high=200))
case("Det", x(2, 3, 3))
case("Einsum", x(2, 3), x(4, 3), equation="iK,jK->ji")
case("Gemm", x(2, 3), weights(4, 3), weights(4), transB=1, alpha=0.5, beta=2.0)
case("MatMul", x(2, 2, 3), weights(3, 2))
contrib("FusedMatMul", x(3, 2), x(3, 2), transA=1, alpha=0.5)
standard("GroupedMatMul-29", x(2, 3), weights(2, 3, 2), given([[1], [0]]), weights(2, 2))
for name in ("GlobalAveragePool", "GlobalLpPool-21", "GlobalMaxPool", "LpNormalization", "MeanVarianceNormalization"):
    case(name, x(2, 2, 2, 2))
case("LRN", x(1, 4, 1, 2), size=3, alpha=0.5)
case("BatchNormalization", x(2, 2, 2), weights(2), weights(2), weights(2), weights(2, low=0.1))
case("InstanceNormalization", x(2, 2, 3), weights(2), weights(2))
case("GroupNormalization", x(2, 4, 2), weights(4), weights(4), num_groups=2)
case("LayerNormalization", x(2, 2, 3), weights(2, 3), weights(2, 3), outputs=3, axis=1)
case("RMSNormalization-23", x(2, 4), weights(4))
case("SimplifiedLayerNormalization", x(2, 4), weights(4))
SUM_TOO = dict(outputs=["y", "", "", "sum"])
contrib("SkipLayerNormalization", x(1, 2, 4), x(1, 2, 4), weights(4), weights(4), weights(4), **SUM_TOO)
contrib("SkipSimplifiedLayerNormalization", x(1, 2, 4), x(1, 2, 4), weights(4), weights(4), **SUM_TOO)
TABLES = (weights(5, 4), weights(4, 4), weights(2, 4), weights(4), weights(4))
TOKENS = (ints(2, 3, low=0, high=4), ints(2, 3, low=0, high=1))
contrib("EmbedLayerNormalization", *TOKENS, *TABLES, given([[1, 1, 1], [1, 0, 0]], "i32"), outputs=2)
case("NegativeLogLikelihoodLoss-13", x(3, 3), given([2, 0, 1]), weights(3, low=0.1), ignore_index=0)
case("SoftmaxCrossEntropyLoss", x(2, 3), given([2, 0]), reduction="sum")

# Images

case("Conv", x(1, 4, 3, 3), weights(2, 2, 2, 2), weights(2), group=2, pads=[1, 0, 0, 1], strides=[2, 1])
for options in (dict(pads=[1, 0]), dict(auto_pad="SAME_UPPER"), dict(auto_pad="SAME_LOWER"), dict(output_shape=[6])):
    case("ConvTranspose", x(1, 2, 3), weights(2, 1, 3), weights(2), group=2, strides=[2], **options)
standard("DeformConv", x(1, 1, 3, 3), weights(1, 1, 2, 2), x(1, 8, 2, 2), weights(1), x(1, 4, 2, 2))
standard("CausalConvWithState-29", x(1, 2, 3), weights(2, 1, 2), None, x(1, 2, 2), outputs=2, dilation=2)
POOL = dict(kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 1], ceil_mode=1)
case("AveragePool", x(1, 1, 3, 4), count_include_pad=1, **POOL)
case("LpPool", x(1, 1, 3, 4), p=3, **POOL)
case("MaxPool", x(1, 2, 3, 4), outputs=2, storage_order=1, **POOL)
case("MaxUnpool", x(1, 1, 2), given([[[1, 2]]]), kernel_shape=[2], strides=[2])
case("MaxRoiPool-21", x(1, 1, 4, 4), given([[0.0, 0, 1, 3, 3]]), pooled_shape=[2, 2])
case("Col2Im", x(1, 2, 3), const([4]), const([2]))
case("Resize", x(1, 1, 2, 3), None, const([1, 1, 2, 1.5]), mode="linear")
case("Resize", x(1, 1, 2, 6), None, None, const([3]), axes=[3], mode="linear", antialias=1)
case("Resize", x(1, 1, 3, 3), None, None, const([1, 1, 4, 2]), mode="cubic", exclude_outside=1)
standard("Resize", x(2, 4), None, None, const([3, 3]), keep_aspect_ratio_policy="not_smaller")
CROP = dict(mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0)
standard("Resize", x(3, 3), const([0.1, 0.4, 0.8, 1.3]), None, const([2, 3]), **CROP)
case("Upsample-9", x(1, 1, 2, 2), const([1.0, 1, 2, 3]))
case("GridSample", x(1, 1, 2, 2, 3), x(1, 1, 2, 2, 3, low=-1, high=1), mode="linear")
case("AffineGrid", x(1, 2, 3), const([1, 1, 2, 3]))
for mode in ("avg", "max"):
    case("RoiAlign-21", x(1, 1, 4, 4, low=0), given([[0.5, 1, 3, 3.5]]), given([0]), output_height=2, mode=mode)
BOXES = given([[[0.0, 0, 4, 4], [0, 1, 4, 5], [5, 5, 9, 9]]])
case("NonMaxSuppression", BOXES, given([[[-0.2, 0.7, -0.5]]]), const([5]), const([0.5]))

# Signals

for name, gates, options in (("RNN", 1, {}), ("GRU", 3, {}), ("GRU", 3, dict(linear_before_reset=1)), ("LSTM", 4, {})):
    kernels = (weights(2, 2 * gates, 3), weights(2, 2 * gates, 2), weights(2, 4 * gates), given([3, 2], "i32"))
    case(name, x(3, 2, 3), *kernels, x(2, 2, 2), outputs=2, hidden_size=2, direction="bidirectional", **options)
case("LSTM", x(2, 1, 2), weights(1, 8, 2), weights(1, 8, 2), *[None] * 4, weights(1, 6), outputs=3, hidden_size=2)
case("DFT", x(1, 6, 1), onesided=1)
case("DFT-17", x(1, 3, 2), const(4), inverse=1)
case("STFT", x(1, 8, 1), const(2), weights(4))
for name in ("BlackmanWindow", "HammingWindow", "HannWindow"):
    case(name, given(5), periodic=0)
case("MelWeightMatrix", const(4), const(16), const(8192), const(0.0), const(4096.0))
case("Dropout", x(3), const(0.5), outputs=2)
standard("Dropout", x(3), const(0.0), given(True))
case("Multinomial-21", given([[-99.0, 0, -99]]), sample_size=3)

# Quantization

BYTES = partial(ints, low=0, high=255, type="u8")
SCALE, ZERO = const(0.037), const(120, "u8")
for domain in ("", "com.microsoft."):
    case(f"{domain}QuantizeLinear", x(2, 3), const([0.013, 0.21, 0.07]), const([3, -5, 0], "i8"))
    case(f"{domain}DequantizeLinear", BYTES(4), SCALE, ZERO)
case("DequantizeLinear", BYTES(2, 4), weights(2, 2), axis=1, block_size=2)
case("DynamicQuantizeLinear", x(6), outputs=3)
case("MatMulInteger", BYTES(2, 3), const(BYTES(3, 2)), ZERO, const([3, 9], "u8"))
case("ConvInteger", BYTES(1, 1, 3, 3), const(BYTES(1, 1, 2, 2)), ZERO, pads=[1, 0, 0, 0])
case("QLinearMatMul", BYTES(2, 3), SCALE, ZERO, const(BYTES(3, 2)), SCALE, ZERO, const(0.3), ZERO)
FILTERS = (const(BYTES(2, 1, 2, 2)), const([0.01, 0.02]), ZERO)
case("QLinearConv", BYTES(1, 1, 3, 3), SCALE, ZERO, *FILTERS, const(0.2), ZERO, const([900, -400], "i32"))
for name in ("QLinearAdd", "QLinearMul"):
    contrib(name, BYTES(4), SCALE, ZERO, BYTES(4), SCALE, ZERO, const(0.13), ZERO)
contrib("QLinearSigmoid", BYTES(4), SCALE, ZERO, const(0.004), const(0, "u8"))
RESULT = (const(0.07), ZERO)
contrib("QLinearLeakyRelu", BYTES(6), SCALE, ZERO, *RESULT, alpha=0.3)
contrib("QLinearGlobalAveragePool", BYTES(1, 2, 2, 3), SCALE, ZERO, *RESULT)
contrib("QLinearAveragePool", BYTES(1, 1, 3, 3), SCALE, ZERO, *RESULT, kernel_shape=[2, 2], pads=[1, 0, 0, 1])
contrib("QLinearSoftmax", BYTES(2, 3), const(0.02), ZERO, const(1 / 256), const(0, "u8"), axis=-1, opset=13)
contrib("QLinearSoftmax", BYTES(1, 2, 3), const(0.02), ZERO, const(1 / 256), const(0, "u8"), opset=11)
contrib("QLinearConcat", *RESULT, BYTES(2, 1), SCALE, ZERO, BYTES(2, 2), const(0.03), const(9, "u8"), axis=1)
contrib("QLinearWhere", flags(4), BYTES(4), SCALE, ZERO, BYTES(4), const(0.03), ZERO, *RESULT)
for result in ((), (const(0.3), ZERO)):
    MATRIX = (const(BYTES(2, 3)), const([0.01, 0.02]), const([120, 131], "u8"), const([900, -400], "i32"))
    contrib("QGemm", BYTES(2, 3), SCALE, ZERO, *MATRIX, *result, transB=1, alpha=0.5)
PROJECTION = (const(BYTES(4, 12)), weights(12), const(0.01), const(0.007), given([3, 2], "i32"), ZERO, const(131, "u8"))
contrib("QAttention", BYTES(2, 3, 4), *PROJECTION, num_heads=2)
# One step from a zero state, on data that bytes hold exactly, so that ONNX Runtime rounds nothing.
GATES = (const(BYTES(2, 3, 8)), const(BYTES(2, 2, 8)), weights(2, 16), *[None] * 4)
STEPS = (const([0.01, 0.02]), const([120, 131], "u8")) * 2
contrib("DynamicQuantizeLSTM", given([[[0, 1.0, 0.2]]]), *GATES, *STEPS, hidden_size=2, direction="bidirectional")
for zeros in ([], [const(BYTES(3, 1))]):
    contrib("GatherBlockQuantized", const(BYTES(3, 16)), given([2, 0]), weights(3, 2), *zeros, block_size=16)
contrib("MatMulIntegerToFloat", BYTES(2, 3), const(BYTES(3, 2)), const([0.01]), weights(2), const([9], "u8"))
contrib("DynamicQuantizeMatMul", x(2, 3), const(BYTES(3, 2)), const([0.01]), const([99], "u8"), weights(2))
for zeros in ([], [const(BYTES(2, 1))]):
    contrib("MatMulNBits", x(1, 32), const(BYTES(2, 2, 8)), weights(2, 2), *zeros, K=32, N=2, bits=4, block_size=16)

# Attention

HEADS = (x(1, 4, 2, 2), x(1, 2, 2, 2), x(1, 2, 2, 2))
standard("Attention-23", *HEADS, is_causal=1)
standard(
    "Attention-25",
    *HEADS,
    x(2, 3),
    x(1, 2, 1, 2),
    x(1, 2, 1, 2),
    outputs=4,
    softcap=1.5,
    qk_matmul_output_mode=2,
    left_window_size=1,
)
case("Attention-24", *[x(2, 3, 4)] * 3, None, None, None, given([3, 1]), q_num_heads=2, kv_num_heads=2, is_causal=1)
SQUASHED = parse_graph("g (float[b,h,q,k] s) => (float[b,h,q,k] t) { t = Tanh(s) }")
standard("ai.onnx.preview.FlexAttention", *HEADS, score_mod=SQUASHED)
GATES = (x(1, 3, 1, high=0), x(1, 3, 1, low=0, high=1))
standard(
    "LinearAttention-29", x(1, 3, 4), x(1, 3, 2), x(1, 3, 2), None, *GATES, outputs=2, q_num_heads=2, kv_num_heads=1
)
TURNS = (weights(5, 2), weights(5, 2))
standard("RotaryEmbedding-23", x(1, 1, 2, 6), *TURNS, given([[3, 1]]), rotary_embedding_dim=4, interleaved=1)
contrib("RotaryEmbedding", x(1, 2, 8), given([2]), *TURNS)
contrib("Attention", x(2, 3, 4), weights(4, 12), weights(12), given([3, 2], "i32"), num_heads=2)
contrib(
    "Attention",
    x(1, 2, 4),
    weights(4, 12),
    weights(12),
    None,
    x(2, 1, 2, 1, 2),
    outputs=2,
    num_heads=2,
    unidirectional=1,
)
PADDING = given([[1, 1, 1], [0, 1, 1]], "i32")
contrib("MultiHeadAttention", x(2, 2, 4), x(2, 3, 4), x(2, 3, 4), weights(12), PADDING, x(1, 2, 2, 3), num_heads=2)
GROUPS = dict(outputs=3, num_heads=2, kv_num_heads=1)
CACHE = (x(1, 1, 2, 16), x(1, 1, 2, 16), given([2], "i32"), given(3, "i32"))
contrib(
    "GroupQueryAttention",
    x(1, 1, 32),
    x(1, 1, 16),
    x(1, 1, 16),
    *CACHE,
    weights(4, 8),
    weights(4, 8),
    do_rotary=1,
    **GROUPS,
)
PROMPT = (x(1, 1, 0, 8), x(1, 1, 0, 8), given([2], "i32"), given(3, "i32"))
contrib("GroupQueryAttention", x(1, 3, 32), None, None, *PROMPT, local_window_size=2, **GROUPS)

# Control flow

ONE = parse_graph("g () => (float[1] y) { y = Constant<value_floats = [7.0]>() }")
CAST = parse_graph("g () => (float[1] y) { y = Cast<to = 1>(x0) }")
for condition in (True, False):
    case("If", given([condition]), then_branch=CAST, else_branch=ONE)
DOUBLING = parse_graph(
    """g (int64 i, bool c, float[1] a) => (bool d, float[1] b, float[1] s) {
      limit = Constant<value_float = 9.0>()  b = Add(a, a)  s = Identity(a)
      t = ReduceSum<keepdims = 0>(b)  d = Less(t, limit)
    }"""
)
case("Loop", given(8), given(True), given([1.0]), outputs=2, body=DOUBLING)
SUMS = parse_graph("g (float[2] a, float[2] e) => (float[2] b, float[2] s) { b = Add(a, e)  s = Identity(b) }")
case("Scan", x(2), x(2, 3), outputs=2, body=SUMS, num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1])
case("OptionalHasElement", x(1))
case("OptionalGetElement", x(2))
