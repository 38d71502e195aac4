#!/usr/bin/env python3
"""Runs the ONNX standard's own operator cases, those on plain numeric tensors, through `tannin run`.

Each must give the standard's answer, or be refused by an op's name. A wrong answer, a crash, or more refusals than are
known, fails the run.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from onnx.backend.test.case.node import collect_testcases

# Training, text, tree and image-file ops, GGUF blocks, and three forms that docs/models.md names.
KNOWN_REFUSALS = re.compile(
    "test_(adagrad|adam|(nesterov_)?momentum|tfidfvectorizer|ai_onnx_ml_tree|image_decoder|dequantizepacked|not_[234]d$"
    "|scan_sum$|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True)"
)
RANDOM = re.compile("test_(bernoulli|training_dropout(?!.*zero_ratio))")


def is_plain(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf" and value.dtype.isbuiltin == 1


def is_close(actual, expected):
    if expected.dtype.kind != "f":
        return actual == expected
    return np.isclose(actual, expected, *((1e-2, 1e-3) if expected.dtype == np.float16 else (1e-3, 1e-5)), True)


def is_right(actual, expected, is_random):
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if not is_random:
        return is_close(actual, expected).all()
    # Each element is zero or one fixed value. The numbers of zeros lie within five standard deviations of each other.
    zeros = int((actual == 0).sum()) - int((expected == 0).sum())
    return (is_close(actual, expected) | (actual == 0) | (expected == 0)).all() and zeros**2 <= 25 * actual.size / 2


def run(options, case):
    """Returns the verdict and its reason."""
    inputs, outputs = case.data_sets[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.onnx").write_bytes(case.model.SerializeToString())
        command = [options.tannin, "run", "-m", folder / "model.onnx", "-d", options.device, "-o", folder]
        for i, value in enumerate(inputs):
            np.save(folder / f"in_{i}.npy", value)
            command += ["-i", folder / f"in_{i}.npy"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if result.returncode != 0:
            names_an_op = any(node.op_type in result.stderr for node in case.model.graph.node)
            is_known = result.returncode > 0 and names_an_op and KNOWN_REFUSALS.match(case.name)
            return "refused" if is_known else "failed", f"exit status {result.returncode}: {result.stderr.strip()}"
        for i, expected in enumerate(outputs):
            if not is_right(np.load(folder / f"out_{i}.npy"), np.asarray(expected), RANDOM.match(case.name)):
                return "failed", f"output {i} is wrong"
    return "passed", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tannin", help="the program, such as build/bin/tannin")
    parser.add_argument("-d", "--device", default="CPU")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth case")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the cases whose names match")
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        cases = sorted(collect_testcases(None), key=lambda case: case.name)
    cases = [case for case in cases if all(is_plain(value) for values in case.data_sets[0] for value in values)]
    cases = [case for case in cases if re.search(options.only, case.name)][:: options.every]
    verdicts = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for case, (verdict, reason) in zip(cases, pool.map(partial(run, options), cases), strict=True):
            verdicts[verdict] += 1
            if verdict == "failed":
                print(f"{case.name}: {reason}", flush=True)
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("passed", "refused", "failed"))
    print(f"{options.device}: of {len(cases)} ONNX cases, {counts}.")
    sys.exit(1 if verdicts["failed"] or not verdicts["passed"] else 0)


if __name__ == "__main__":
    main()
