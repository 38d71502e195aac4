"""Runs a model on Tannin or a peer, each time in a fresh process, and measures how far answers lie apart."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import numpy as np

BUILD = Path(__file__).resolve().parents[1] / "build"
Arrays = list[np.ndarray]

# The peers and exporters report usage unless they are told not to.
os.environ.update(CI="true", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


class RefusedError(Exception):
    """The engine ended with a message."""


class CrashError(Exception):
    """The engine was ended by a signal."""


@dataclass
class Run:
    latency_ms: float
    start_ms: float
    peak_mb: float
    outputs: list[Arrays]  # for each set of inputs


def load_arrays(folder: Path, prefix: str) -> Arrays:
    return [np.load(path) for path in takewhile(Path.exists, (folder / f"{prefix}_{i}.npy" for i in count()))]


def save_arrays(folder: Path, prefix: str, arrays: Arrays) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for i, array in enumerate(arrays):
        np.save(folder / f"{prefix}_{i}.npy", array)


def bring_into_cache(file: Path) -> None:
    """Otherwise the engine that starts first would wait for the disk, and the others would not."""
    if file.exists():
        with file.open("rb") as stream:
            while stream.read(1 << 24):
                pass


def run(
    engine: str, model: Path, input_sets: list[Arrays], seconds: float = 0, device: str = "CPU", precision: str = "f32"
) -> Run:
    """The sets go through one request, in order. Only Tannin takes a device: the peers run on the CPU."""
    tannin = [str(BUILD / "benchmarks/measure"), "-d", device]
    command = tannin if engine == "Tannin" else [sys.executable, str(Path(__file__).with_name("peer.py")), engine]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(k)) for k in range(len(input_sets))]
        for folder, inputs in zip(folders, input_sets, strict=True):
            save_arrays(folder, "in", inputs)
        command += ["-m", str(model), "-p", precision, "-t", str(seconds), "-o", scratch, "-i", *map(str, folders)]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if process.returncode < 0:
            raise CrashError(f"{engine} crashed with signal {-process.returncode}")
        if process.returncode > 0:
            raise RefusedError(" ".join(process.stderr.split())[-400:])
        return Run(**json.loads(process.stdout), outputs=[load_arrays(folder, "out") for folder in folders])


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """|actual - expected| / |expected| in the L2 norm. It is infinite if shapes, NaNs or infinities differ."""
    if actual.shape != expected.shape:
        return np.inf
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True) or not np.isfinite(actual[finite]).all():
        return np.inf
    wanted = expected[finite].astype(np.float64)
    return float(np.linalg.norm(actual[finite] - wanted) / max(float(np.linalg.norm(wanted)), 1e-30))


def worst_error(actual: Arrays, expected: Arrays) -> float:
    return max(map(relative_error, actual, expected)) if len(actual) == len(expected) else np.inf
