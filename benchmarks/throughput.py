"""Frames a second with `-hint throughput` in f32, beside OpenVINO: `throughput.py BENCHMARK_APP MODEL_FOLDER...`."""

import math
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import openvino as ov

SECONDS = 1.5


def openvino_rate(folder: Path, inputs: list[Path]) -> tuple[float, int]:
    """Also gives how many inferences it timed: a multiple of the requests, so that none idles at the end."""
    config = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "f32"}
    queue = ov.AsyncInferQueue(ov.compile_model(folder / "model.xml", "CPU", config))
    for request in queue:
        request.set_input_tensors({i: ov.Tensor(np.load(path)) for i, path in enumerate(inputs)})

    def seconds_for(count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            queue.start_async()
        queue.wait_all()
        return time.perf_counter() - began

    first = seconds_for(len(queue))
    count = len(queue) * math.ceil(SECONDS / (seconds_for(len(queue)) if first < SECONDS / 4 else first))
    return count / seconds_for(count), count


def tannin_rate(program: str, folder: Path, inputs: list[Path], count: int) -> float:
    command = [program, "-m", folder / "model.xml", "-hint", "throughput", "-niter", str(count), "-i", *inputs]
    report = subprocess.check_output(list(map(str, command)), text=True)
    return 1000 * count / float(re.findall(r"Duration: +([\d.]+)", report)[0])


def main() -> None:
    ratios = []
    for folder in map(Path, sys.argv[2:]):
        inputs = [folder / f"in_{i}.npy" for i in range(len(list(folder.glob("in_*.npy"))))]
        theirs, count = openvino_rate(folder, inputs)
        ours = tannin_rate(sys.argv[1], folder, inputs, count)
        ratios.append(ours / theirs)
        print(f"| {folder.name} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
