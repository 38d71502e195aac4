#!/usr/bin/env python3
"""Runs every case of cases.py in OpenVINO, and writes inputs and answers to recorded.txt, which the tests read.

Needs `pip install openvino torch`. Each case is a line "case OP OPSET XML", then one "input", "constant" or "output" line
for each tensor: its type, its shape in brackets, and its elements.
"""

import sys
import zlib
from pathlib import Path

import cases  # noqa: F401 (fills the table)
import numpy as np
import openvino as ov
from table import CASES, TYPES, edge, layer


def model_of(case, arrays):
    count = len(arrays)
    layers, edges, weights = "", "", b""
    for i, (spec, array) in enumerate(zip(case.inputs, arrays)):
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


def answers_of(core, case, arrays):
    if case.answer:
        answers = case.answer(*arrays)
        return answers if isinstance(answers, tuple) else (answers,)
    compiled = core.compile_model(core.read_model(*model_of(case, arrays)), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return compiled([array for spec, array in zip(case.inputs, arrays) if not spec.is_constant]).to_tuple()


def line(role, array):
    array = np.asarray(array)
    type = next(name for name, dtype in TYPES.items() if dtype == array.dtype)
    text = (lambda v: f"{v:.6g}") if role == "output" else (lambda v: str(v).removesuffix(".0"))
    elements = [text(v) if array.dtype.kind == "f" else str(int(v)) for v in array.flat]
    return " ".join([role, type, f"[{','.join(map(str, array.shape))}]", *elements])


def main():
    core = ov.Core()
    lines, failures = [], []
    for case in CASES:
        random = np.random.RandomState(zlib.crc32((case.op + case.xml).encode()))
        arrays = [spec.draw(random) for spec in case.inputs]
        lines.append(f"case {case.op} {case.opset} {case.xml}")
        lines += [line("constant" if spec.is_constant else "input", a) for spec, a in zip(case.inputs, arrays)]
        try:
            lines += [line("output", answer) for answer in answers_of(core, case, arrays)]
        except RuntimeError as error:
            failures.append(f"{case.op}-{case.opset} {case.xml[:200]}: {' '.join(str(error).split())[-400:]}")
    if failures:
        sys.exit("\n".join(failures))
    Path(__file__).with_name("recorded.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
