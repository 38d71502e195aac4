"""What importing and calling cost in Python: `calls.py tannin` or `calls.py openvino`."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def median_seconds(action: Callable[[], object], seconds: float) -> float:
    times = []
    end = time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main() -> None:
    began = time.perf_counter()
    ov = importlib.import_module(sys.argv[1])
    print(f"import: {1e3 * (time.perf_counter() - began):.1f} ms")
    exact = {"INFERENCE_PRECISION_HINT": "f32"}
    tiny = ov.compile_model(Path(__file__).parents[1] / "tests/drop_in/models/picture.xml", "CPU", exact)
    request, x = tiny.create_infer_request(), np.zeros((1, 3, 4, 4), np.float32)
    print(f"compiled(x): {1e6 * median_seconds(lambda: tiny(x)[0], 0.3):.2f} us")
    print(f"request.infer(x): {1e6 * median_seconds(lambda: request.infer(x)[0], 0.3):.2f} us")


if __name__ == "__main__":
    main()
