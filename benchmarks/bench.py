"""Times Tannin beside OpenVINO and ONNX Runtime, all in one precision, and prints a Markdown table.

Models that the zoo folder lacks are exported first, which downloads pretrained weights from Hugging Face.
The folder may hold other models too, as NAME/model.xml. Without in_<i>.npy and out_<i>.npy, such a model gets seeded
noise, and its error is taken against OpenVINO.
Set TANNIN_PYTHON to use a Python that already has the packages of requirements-zoo.txt.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import check
import engines

MODELS = ["resnet50", "mobilenet-v3", "unet", "bert", "minilm", "deconv-decoder"]
ENGINES = ["Tannin", "OpenVINO", "ONNX Runtime"]


@dataclass
class Figures:
    latency_ms: float
    start_ms: float
    peak_mb: float
    error: float


def measure(folder: Path, args: argparse.Namespace) -> dict[str, Figures]:
    """The engines take turns, so that a slow spell hits all of them. One that fails is left out."""
    model = folder / args.file
    files = {"Tannin": model, "OpenVINO": model}
    if (args.file, args.precision) == ("model.xml", "f32") and (folder / "model.onnx").exists():
        files["ONNX Runtime"] = folder / "model.onnx"
    inputs = check.example_inputs(check.ov.Core().read_model(model), folder)
    expected = engines.load_arrays(folder, "out") or engines.run("OpenVINO", model, [inputs]).outputs[0]
    for file in {*files.values(), model.with_suffix(".bin")}:
        engines.bring_into_cache(file)
    runs: dict[str, list[engines.Run]] = {engine: [] for engine in files}
    for _ in range(args.rounds):
        for engine in list(runs):
            try:
                run = engines.run(engine, files[engine], [inputs], args.seconds, args.device, args.precision)
                runs[engine].append(run)
            except (engines.RefusedError, engines.CrashError) as error:
                print(f"{engine} fails on {folder.name}: {error}", file=sys.stderr)
                del runs[engine]
    return {
        engine: Figures(
            latency_ms=statistics.median(run.latency_ms for run in turns),
            start_ms=statistics.median(run.start_ms for run in turns),
            peak_mb=statistics.median(run.peak_mb for run in turns),
            error=max(engines.worst_error(run.outputs[0], expected) for run in turns),
        )
        for engine, turns in runs.items()
    }


def speed_up(figures: dict[str, Figures], peer: str) -> float | None:
    return figures[peer].latency_ms / figures["Tannin"].latency_ms if {peer, "Tannin"} <= figures.keys() else None


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def table_row(name: str, figures: dict[str, Figures]) -> str:
    def cell(field: str) -> str:
        text = "{:.1e}".format if field == "error" else number
        return " / ".join(text(getattr(figures[engine], field)) if engine in figures else "-" for engine in ENGINES)

    ratio = speed_up(figures, "OpenVINO")
    cells = [cell("latency_ms"), f"{ratio:.2f}" if ratio else "-", cell("start_ms"), cell("peak_mb"), cell("error")]
    return f"| {name} | {' | '.join(cells)} |"


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {len(os.sched_getaffinity(0))} threads"


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help=f"names from zoo.py (default: {' '.join(MODELS)})")
    parser.add_argument("--zoo", type=Path, default=engines.BUILD / "zoo", help="the folder of exported models")
    parser.add_argument("-d", "--device", default="CPU", help="Tannin's device; the peers run on the CPU")
    parser.add_argument("-p", "--precision", default="f32", choices=["f32", "bf16", "f16"], help="of the products")
    parser.add_argument("--file", default="model.xml", help="another form of each model, such as fp16.xml or int8.xml")
    parser.add_argument("--seconds", type=float, default=2, help="time for each engine in each round")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many processes")
    args = parser.parse_args()
    if args.seconds <= 0 or args.rounds <= 0:
        parser.error("--seconds and --rounds must be positive")
    if missing := [name for name in args.models if not (args.zoo / name / "model.xml").exists()]:
        export = [sys.executable, str(Path(__file__).with_name("zoo.py")), str(args.zoo), *missing]
        if subprocess.run(export, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit(f"Could not export {', '.join(missing)}.")

    print(f"{describe_machine()}. All compute in {args.precision}. Each cell: Tannin on {args.device} /", end=" ")
    print(f"OpenVINO {version('openvino')} / ONNX Runtime {version('onnxruntime')}.\n")
    print("| Model | Latency, ms | Speed-up over OpenVINO | Start, ms | Peak memory, MB | Error |")
    print("|---|---|---|---|---|---|")
    results = []
    for name in args.models:
        results.append(measure(args.zoo / name, args))
        print(table_row(name, results[-1]), flush=True)
    print()
    for peer in ("OpenVINO", "ONNX Runtime"):
        if ratios := [ratio for figures in results if (ratio := speed_up(figures, peer))]:
            mean = statistics.geometric_mean(ratios)
            print(f"Speed-up over {peer} on {len(ratios)} models: geometric mean {mean:.2f}, lowest {min(ratios):.2f}.")
    sys.exit(any("Tannin" not in figures for figures in results))


if __name__ == "__main__":
    main()
