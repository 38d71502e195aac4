"""A peer's side of a comparison: runs sets of inputs through one request on the CPU, and prints a line of JSON.

latency_ms is the median for the last set. start_ms runs from creating the runtime to the first answer, and peak_mb is
how far resident memory rose meanwhile. Loading the runtime's main library counts for neither.
"""

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np

from engines import Arrays, load_arrays, save_arrays

# Binds a set of inputs, and returns the call that is timed.
Binder = Callable[[Arrays], Callable[[], Arrays]]


def memory_mb(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(field)[1].split()[0]) / 1024


def open_openvino(ov: ModuleType, model: Path, precision: str) -> Binder:
    settings = {"INFERENCE_PRECISION_HINT": precision, "PERFORMANCE_HINT": "LATENCY"}
    request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()

    def bind(inputs: Arrays) -> Callable[[], Arrays]:
        for i, array in enumerate(inputs):
            request.set_input_tensor(i, ov.Tensor(array))
        return lambda: list(request.infer(share_outputs=True).values())

    return bind


def open_onnxruntime(ort: ModuleType, model: Path, precision: str) -> Binder:
    if precision != "f32":
        sys.exit(f"ONNX Runtime has no setting for {precision}.")
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])

    def bind(inputs: Arrays) -> Callable[[], Arrays]:
        feed = {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}
        return lambda: session.run(None, feed)

    return bind


PEERS = {"OpenVINO": ("openvino", open_openvino), "ONNX Runtime": ("onnxruntime", open_onnxruntime)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("-m", dest="model", type=Path, required=True)
    parser.add_argument("-i", dest="folders", type=Path, nargs="+", required=True)
    parser.add_argument("-o", dest="output", type=Path, required=True)
    parser.add_argument("-t", dest="seconds", type=float, default=0)
    parser.add_argument("-p", dest="precision", default="f32")
    args = parser.parse_args()
    module_name, open_peer = PEERS[args.peer]
    module, first = importlib.import_module(module_name), load_arrays(args.folders[0], "in")

    resident, began = memory_mb("VmRSS:"), time.perf_counter()
    bind = open_peer(module, args.model, args.precision)
    infer = bind(first)
    outputs = infer()
    start, peak = time.perf_counter() - began, memory_mb("VmHWM:") - resident

    for k, folder in enumerate(args.folders):
        if k > 0:
            infer = bind(load_arrays(folder, "in"))
            outputs = infer()
        save_arrays(args.output / str(k), "out", [np.asarray(output) for output in outputs])
    times, end = [], time.perf_counter() + args.seconds
    while (began := time.perf_counter()) < end:
        infer()
        times.append(time.perf_counter() - began)
    print(json.dumps({"latency_ms": 1e3 * statistics.median(times or [0]), "start_ms": 1e3 * start, "peak_mb": peak}))


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
