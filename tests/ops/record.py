#!/usr/bin/env python3
"""Runs cases.py in OpenVINO and onnx_cases.py in ONNX Runtime, and writes recorded.txt, which the tests read.

Needs `pip install openvino onnx onnxruntime torch`. Each case is a line "ir OP OPSET XML" or "onnx OP OPSET MODEL",
then one "input", "constant" or "output" line for each tensor: its type, its shape in brackets, and its elements.
"""

import zlib
from pathlib import Path

import cases  # noqa: F401 (fills the table)
import numpy as np
import onnx
import onnx.reference
import onnx_cases  # noqa: F401 (fills the table)
import onnxruntime
import openvino as ov
from table import CASES, ONNX_CASES, TYPES, edge, layer


def line(role, array):
    array = np.asarray(array)
    type = next(name for name, dtype in TYPES.items() if dtype == array.dtype)
    text = (lambda v: f"{v:.6g}") if role == "output" else (lambda v: str(v).removesuffix(".0"))
    elements = [text(v) if array.dtype.kind == "f" else str(int(v)) for v in array.flat]
    return " ".join([role, type, f"[{','.join(map(str, array.shape))}]", *elements])


def ir_model(case, arrays):
    count = len(arrays)
    layers, edges, weights = "", "", b""
    for i, (spec, array) in enumerate(zip(case.inputs, arrays, strict=True)):
        data = f'element_type="{spec.type}" shape="{",".join(map(str, array.shape))}"'
        if spec.is_constant:
            data += f' offset="{len(weights)}" size="{array.nbytes}"'
            weights += array.tobytes()
        layers += layer(i, "Const" if spec.is_constant else "Parameter", 1, 0, 1, f"<data {data}/>")
        edges += edge(i, 0, count, i)
    layers += layer(count, case.op, case.opset, count, case.outputs, case.xml)
    for i in range(case.outputs):
        layers += layer(count + 1 + i, "Result", 1, 1, 0)
        edges += edge(count, count + i, count + 1 + i, 0)
    return f'<net version="11"><layers>{layers}</layers><edges>{edges}</edges></net>'.encode(), weights + b"\0"


def record_ir(core, case):
    random = np.random.RandomState(zlib.crc32((case.op + case.xml).encode()))
    arrays = [spec.draw(random) for spec in case.inputs]
    roles = ["constant" if spec.is_constant else "input" for spec in case.inputs]
    if case.answer:
        answers = case.answer(*arrays)
    else:
        model = core.read_model(*ir_model(case, arrays))
        compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        answers = compiled([array for role, array in zip(roles, arrays, strict=True) if role == "input"]).to_tuple()
    outputs = [line("output", answer) for answer in (answers if isinstance(answers, tuple) else [answers])]
    return [f"ir {case.op} {case.opset} {case.xml}", *map(line, roles, arrays), *outputs]


def record_onnx(case):
    random = np.random.RandomState(zlib.crc32(case.op.encode()))
    names = [f"x{i}" if spec else "" for i, spec in enumerate(case.inputs)]
    feed, constants = {}, []
    for name, spec in zip(names, case.inputs, strict=True):
        if spec and spec.is_constant:
            constants.append(onnx.numpy_helper.from_array(spec.draw(random), name))
        elif spec:
            feed[name] = spec.draw(random)
    domain, _, op = case.op.rpartition(".")
    outputs = case.outputs if isinstance(case.outputs, list) else [f"y{i}" for i in range(case.outputs)]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op, names, outputs, domain=domain or None, **case.attributes)],
        "g",
        [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feed.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
        constants,
    )
    opsets = [onnx.helper.make_opsetid(*entry) for entry in ({domain: 1} | {"": case.opset}).items()]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    content = model.SerializeToString()
    runner = onnx.reference.ReferenceEvaluator(model) if case.by_standard else onnxruntime.InferenceSession(content)
    inputs = [line("input", array) for array in feed.values()]
    answers = [line("output", answer) for answer in runner.run(None, feed)]
    return [f"onnx {case.op} {case.opset} {content.hex()}", *inputs, *answers]


def main():
    core = ov.Core()
    onnxruntime.set_default_logger_severity(4)
    lines, failures = [], []
    for case in CASES + ONNX_CASES:
        try:
            lines += record_ir(core, case) if hasattr(case, "xml") else record_onnx(case)
        except Exception as error:
            failures.append(f"{case.op}-{case.opset}: {' '.join(str(error).split())[-400:]}")
    if failures:
        raise SystemExit("\n".join(failures))
    Path(__file__).with_name("recorded.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
