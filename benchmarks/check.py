"""Compares Tannin's answers with those of OpenVINO in f32 on the CPU, for every IR in some folders.

The inputs are the in_<i>.npy beside a model, or else seeded noise. A dynamic model goes through one request at several
shapes, which grow, shrink and repeat. Set TANNIN_PYTHON to use a Python that already has openvino.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import engines
from engines import Arrays

# isort: split
import openvino as ov  # after engines, which turns its usage reporting off

TOLERANCE = 1e-4
# A value on the edge between two levels may round either way, and every later layer sees the whole step.
QUANTIZED_TOLERANCE = 5e-2
# For each set of inputs: the share of the example's size on a long free axis, and the size of a free batch axis.
VARIANTS = [(0.5, 2), (1, None), (0.3, 3), (0.5, 2)]


def noise(port: ov.Output, generator: np.random.Generator) -> np.ndarray:
    """Floats of an image lie in 0..255 and others in 0..1. Wide integers may be indices or masks: 0 or 1."""
    dims = port.partial_shape
    shape = [dim.get_length() if dim.is_static else (1 if axis == 0 else 192) for axis, dim in enumerate(dims)]
    dtype = port.element_type.to_dtype()
    limit = (255 if len(shape) == 4 else 1) if dtype.kind == "f" else (256 if dtype == np.uint8 else 2)
    return generator.uniform(0, limit, shape).astype(dtype) if dtype.kind != "b" else generator.random(shape) < 0.5


def resized(example: np.ndarray, port: ov.Output, share: float, batch: int | None) -> np.ndarray:
    if batch is None:
        return example
    for axis, dim in enumerate(port.partial_shape):
        size = example.shape[axis]
        # Networks halve the sides of a large image up to five times, and those of a small one three times.
        granule = (32 if size >= 128 else 8) if example.ndim >= 4 and axis >= 2 and size >= 8 else 1
        size = batch if axis == 0 and size <= 4 else max(int(size * share) // granule, 1) * granule
        size = max(dim.min_length, size if dim.max_length < 0 else min(size, dim.max_length))
        example = example.take(range(size), axis, mode="wrap")
    return example


def example_inputs(model: ov.Model, folder: Path) -> Arrays:
    generator = np.random.default_rng(0)
    return engines.load_arrays(folder, "in") or [noise(port, generator) for port in model.inputs]


def input_sets(model: ov.Model, folder: Path) -> list[Arrays]:
    examples = example_inputs(model, folder)
    if all(port.partial_shape.is_static for port in model.inputs):
        return [examples]
    pairs = list(zip(examples, model.inputs, strict=True))
    return [[resized(example, port, *variant) for example, port in pairs] for variant in VARIANTS]


def detection_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Rows up to the end marker, as sets: detections whose scores nearly tie may come in either order."""
    ours, theirs = (rows[np.cumsum(rows[:, 0] < 0) == 0] for rows in (actual.reshape(-1, 7), expected.reshape(-1, 7)))
    if len(ours) != len(theirs) or len(ours) == 0:
        return engines.relative_error(ours, theirs)
    distances = np.linalg.norm(ours[:, None] - theirs[None], axis=-1)
    return max(
        engines.relative_error(ours[distances.argmin(0)], theirs),
        engines.relative_error(ours, theirs[distances.argmin(1)]),
    )


def is_detections(port: ov.Output) -> bool:
    node = port.node
    while node.get_type_name() in ("Result", "Convert"):
        node = node.input_value(0).node
    return node.get_type_name() == "DetectionOutput"


def output_error(actual: np.ndarray, expected: np.ndarray, port: ov.Output) -> float:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return np.inf
    return (detection_error if is_detections(port) else engines.relative_error)(actual, expected)


def check(path: Path, device: str) -> tuple[str, str]:
    """The verdict, which is ok, skipped or WRONG, and its reason."""
    try:
        model = ov.Core().read_model(path)
        sets = input_sets(model, path.parent)
        expected = engines.run("OpenVINO", path, sets).outputs
    except (RuntimeError, engines.RefusedError, engines.CrashError) as error:
        return "skipped", f"OpenVINO cannot run it: {' '.join(str(error).split())[-100:]}"
    try:
        actual = engines.run("Tannin", path, sets, device=device).outputs
    except (engines.RefusedError, engines.CrashError) as error:
        return "WRONG", str(error)
    errors = [
        max(output_error(*triple) for triple in zip(ours, theirs, model.outputs, strict=True))
        for ours, theirs in zip(actual, expected, strict=True)
    ]
    shapes = [" ".join(str(list(array.shape)).replace(" ", "") for array in inputs) for inputs in sets]
    details = ", ".join(f"{error:.1e} at {shape}" for error, shape in zip(errors, shapes, strict=True))
    if all(op.get_type_name() != "FakeQuantize" for op in model.get_ops()):
        return "ok" if max(errors) <= TOLERANCE else "WRONG", details
    if any(map(is_detections, model.outputs)):
        return "skipped", f"{details}; in a quantized detector, rounding decides which boxes survive"
    return "ok" if max(errors) <= QUANTIZED_TOLERANCE else "WRONG", f"{details} (quantized)"


def main() -> None:
    parser = argparse.ArgumentParser("./dev check", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help=".xml files, or folders to search for them")
    parser.add_argument("-d", "--device", default="CPU")
    args = parser.parse_args()
    verdicts = []
    for path in args.paths:
        for file in sorted(path.rglob("*.xml")) if path.is_dir() else [path]:
            verdict, reason = check(file, args.device)
            print(f"{verdict:8}{file.parent.name}/{file.name}: {reason}", flush=True)
            verdicts.append(verdict)
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("ok", "WRONG", "skipped")))
    sys.exit("WRONG" in verdicts or "ok" not in verdicts)


if __name__ == "__main__":
    main()
