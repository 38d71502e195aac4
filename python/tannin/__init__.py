"""Runs OpenVINO IR and ONNX models on CPUs and GPUs. A program written for OpenVINO does `import tannin as ov`."""

from tannin import _pickling, analysis, layout_helpers, preprocess, properties, utils
from tannin._conversion import compile_model, convert_model
from tannin._core import (
    Busy,
    Cancelled,
    CompiledModel,
    Core,
    Dimension,
    InferRequest,
    Layout,
    Model,
    Node,
    Output,
    PartialShape,
    ProfilingInfo,
    Shape,
    Tensor,
    Type,
    VariableState,
    Version,
    get_batch,
    get_version,
    save_model,
    serialize,
    set_batch,
)
from tannin._queue import AsyncInferQueue
from tannin._results import OVDict

ConstOutput = Output
Coordinate = Shape
__version__ = get_version()
__all__ = [
    "AsyncInferQueue", "Busy", "Cancelled", "CompiledModel", "ConstOutput", "Coordinate", "Core", "Dimension",
    "InferRequest", "Layout", "Model", "Node", "OVDict", "Output", "PartialShape", "ProfilingInfo", "Shape", "Tensor",
    "Type", "VariableState", "Version", "analysis", "compile_model", "convert_model", "get_batch", "get_version",
    "layout_helpers", "preprocess", "properties", "save_model", "serialize", "set_batch", "utils",
]  # fmt: skip

_pickling.register()

from tannin import runtime as runtime  # noqa: E402 - it imports all of the above.
