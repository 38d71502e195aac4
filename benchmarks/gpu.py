"""Checks and times the GPU plugin beside PyTorch, here or on a bare machine that has only PyTorch and a GPU driver.

`pack` makes a folder with the programs, their libraries, the OpenCL loader, a vendor file for NVIDIA, and the zoo's
fp16 models without their large weights. `run`, from that folder, fills those in with noise of the same spread, runs
the GPU tests, compares each model's GPU answers in f32 and f16 with the CPU's, and prints latencies.
"""

import argparse
import importlib.util
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np

import engines

if TYPE_CHECKING:
    import torch

MODELS = ["resnet50", "mobilenet-v3", "dinov2", "bert", "unet"]
PROGRAMS = ["bin/benchmark_app", "bin/query_device", "benchmarks/measure", "tests/gpu_tests"]
SCRIPTS = ["gpu.py", "engines.py", "zoo.py"]
# The machine's driver is built against its own copies of these.
SYSTEM_LIBRARIES = ("libc.", "libm.", "libstdc++.", "libgcc_s.")
LARGEST_BUNDLE = 64 << 20
LARGEST_KEPT_CONSTANT = 16 << 10
TOLERANCES = {"f32": 1e-4, "f16": 2e-2}
# The tests mostly wait for the driver's compiler, which uses one core.
MOST_TEST_PROCESSES = 8


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise engines.RefusedError((done.stdout + done.stderr)[-3000:])
    return done.stdout


def pack_model(source: Path, target: Path) -> None:
    """kept.bin has the small constants, and weights.json says where they and the noise go."""
    engines.save_arrays(target, "in", engines.load_arrays(source, "in"))
    shutil.copy(source / "fp16.xml", target)
    weights = np.memmap(source / "fp16.bin", np.uint8, "r")
    layers = ElementTree.parse(source / "fp16.xml").iterfind(".//layer[@type='Const']/data")
    constants = {(int(data.attrib["offset"]), int(data.attrib["size"]), data.attrib["element_type"]) for data in layers}
    pieces = []
    with (target / "kept.bin").open("wb") as kept:
        for offset, size, kind in sorted(constants):
            data = weights[offset : offset + size]
            is_noise = kind == "f16" and size > LARGEST_KEPT_CONSTANT
            pieces.append([offset, size, float(data.view(np.float16).std(dtype=np.float64)) if is_noise else None])
            if not is_noise:
                kept.write(data.tobytes())
    (target / "weights.json").write_text(json.dumps(pieces))


def unpack_model(source: Path, target: Path) -> Path:
    generator = np.random.default_rng(0)
    with (source / "kept.bin").open("rb") as kept, (target / "fp16.bin").open("wb") as weights:
        for offset, size, spread in json.loads((source / "weights.json").read_text()):
            weights.seek(offset)
            if spread is None:
                weights.write(kept.read(size))
            else:
                weights.write((spread * generator.standard_normal(size // 2, np.float32)).astype(np.float16).tobytes())
    return Path(shutil.copy(source / "fp16.xml", target))


def pack(zoo: Path, bundle: Path) -> None:
    if missing := [name for name in MODELS if not (zoo / name / "fp16.xml").exists()]:
        sys.exit(f"{zoo} lacks {', '.join(missing)}. Export them with: benchmarks/zoo.py {zoo} {' '.join(missing)}")
    built = [*(engines.BUILD / name for name in PROGRAMS), *engines.BUILD.glob("lib/libtannin*.so*")]
    files = {bundle / "build" / path.relative_to(engines.BUILD): path for path in built}
    for name, path in re.findall(r"(\S+) => (/\S+)", output_of("ldd", *built)):
        if not name.startswith(SYSTEM_LIBRARIES):
            files[bundle / "build/lib" / name] = Path(path)
    files |= {bundle / "benchmarks" / name: Path(__file__).with_name(name) for name in SCRIPTS}
    for target, source in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (bundle / "vendors").mkdir(exist_ok=True)
    (bundle / "vendors/nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    for name in MODELS:
        pack_model(zoo / name, bundle / "zoo" / name)
    size = sum(path.stat().st_size for path in bundle.rglob("*") if path.is_file())
    if size > LARGEST_BUNDLE:
        sys.exit(f"{bundle} holds {size >> 20} MiB, more than {LARGEST_BUNDLE >> 20}. Pack a release build.")
    print(f"{bundle} holds {size >> 20} MiB. On the GPU's machine: python3 {bundle}/benchmarks/gpu.py run")


def torch_model(name: str) -> "torch.nn.Module":
    """The same architecture, untrained, with its batch norms folded as Tannin's are."""
    import torchvision
    import transformers
    from torch.fx.experimental.optimization import fuse

    import zoo

    if name == "bert":
        bert = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)
        return zoo.Call(bert, lambda model, ids: model(ids).last_hidden_state).eval()
    if name == "dinov2":
        dinov2 = transformers.Dinov2Model(transformers.Dinov2Config(hidden_size=384, num_attention_heads=6))
        return zoo.Call(dinov2, lambda model, image: model(image).last_hidden_state).eval()
    makers = {"resnet50": torchvision.models.resnet50, "mobilenet-v3": torchvision.models.mobilenet_v3_large}
    return fuse(makers.get(name, zoo.UNet)().eval())


def median_ms(step: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds or len(times) < 5:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def torch_latencies(name: str, example: np.ndarray, device: str, seconds: float) -> Iterator[float]:
    """In f16: eager, and then as a replayed CUDA graph on cuda. Both count the transfers, as a request does."""
    import torch

    torch.backends.cudnn.benchmark = True
    model = torch_model(name).to(device, torch.float16, memory_format=torch.channels_last)
    host = torch.from_numpy(example) if device == "cpu" else torch.from_numpy(example).pin_memory()
    resident = host.to(device)

    def forward() -> torch.Tensor:
        is_image = resident.is_floating_point()
        return model(resident.to(torch.float16, memory_format=torch.channels_last) if is_image else resident).float()

    with torch.no_grad():
        yield median_ms(lambda: (resident.copy_(host, non_blocking=True), forward().cpu()), seconds)
        if device == "cuda":
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                result = forward()
            yield median_ms(lambda: (resident.copy_(host, non_blocking=True), graph.replay(), result.cpu()), seconds)


def tannin_latency(model: Path, inputs: engines.Arrays, precision: str, args: argparse.Namespace) -> float:
    engines.save_arrays(model.parent, "in", inputs)
    layers = ElementTree.parse(model).iterfind("./layers/layer[@type='Parameter']")
    shapes = ",".join(f"{layer.attrib['name']}{list(x.shape)}" for layer, x in zip(layers, inputs, strict=True))
    files = [model.parent / f"in_{i}.npy" for i in range(len(inputs))]
    options = ["-d", args.device, "-infer_precision", precision, "-hint", "latency", "-t", str(args.seconds)]
    options += ["-shape", shapes.replace(" ", "")]
    report = output_of(engines.BUILD / "bin/benchmark_app", "-m", model, *options, "-i", *files)
    return float(re.findall(r"Median:\s*([\d.]+)", report)[0])


def table_row(name: str, model: Path, inputs: engines.Arrays, args: argparse.Namespace) -> str:
    """What fails leaves its cells empty, and says why."""
    times: list[float] = []
    try:
        times.extend(tannin_latency(model, inputs, precision, args) for precision in TOLERANCES)
        times.extend(torch_latencies(name, inputs[0], args.torch, args.seconds) if args.torch != "none" else ())
    except (engines.RefusedError, ImportError, RuntimeError) as error:
        print(f"{name} at batch {len(inputs[0])}: {str(error).strip().splitlines()[-1]}", flush=True)
    f32, f16, eager, graph = times + [math.nan] * (4 - len(times))
    cells = ("-" if math.isnan(x) else f"{x:.2f}" for x in (f32, f16, eager, graph, eager / f16, graph / f16))
    return f"{name:14}{len(inputs[0]):6}" + "".join(f"{cell:>12}" for cell in cells)


def passes_tests() -> bool:
    count = min(len(os.sched_getaffinity(0)), MOST_TEST_PROCESSES)
    shards = (os.environ | {"GTEST_TOTAL_SHARDS": str(count), "GTEST_SHARD_INDEX": str(i)} for i in range(count))
    processes = [subprocess.Popen([engines.BUILD / "tests/gpu_tests", "--gtest_brief=1"], env=env) for env in shards]
    return {process.wait() for process in processes} == {0}


def has_right_answers(name: str, model: Path, inputs: engines.Arrays, device: str) -> bool:
    expected = engines.run("Tannin", model, [inputs]).outputs[0]
    is_right = all(np.isfinite(y).all() for y in expected)
    for precision, tolerance in TOLERANCES.items():
        actual = engines.run("Tannin", model, [inputs], device=device, precision=precision).outputs[0]
        error = engines.worst_error(actual, expected)
        print(f"{name} in {precision}: {error:.1e} from the CPU's answer", flush=True)
        is_right &= error <= tolerance
    return is_right


def torch_device() -> str:
    """PyTorch calls an AMD card cuda too."""
    if importlib.util.find_spec("torch") is None:
        return "none"
    import torch

    return next(
        (name for name in ("cuda", "xpu") if hasattr(torch, name) and getattr(torch, name).is_available()), "none"
    )


def run(args: argparse.Namespace) -> bool:
    bundle = engines.BUILD.parent
    if not (bundle / "vendors").is_dir():
        sys.exit("Run the copy of this script that `pack` leaves in its folder.")
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(bundle / "build/lib"), os.getenv("LD_LIBRARY_PATH")]))
    if shutil.which("nvidia-smi"):
        os.environ.setdefault("OCL_ICD_VENDORS", str(bundle / "vendors"))
    devices = output_of(engines.BUILD / "bin/query_device")
    if "GPU_MEMORY_STATISTICS" not in devices:
        sys.exit(devices)
    print(*re.findall(r"FULL_DEVICE_NAME : (.*)", devices), sep="\n", flush=True)
    is_right = args.skip_tests or passes_tests()
    args.torch = args.torch or torch_device()

    headings = ["Tannin f32", "Tannin f16", "eager f16", "graph f16", "over eager", "over graph"]
    table = [f"{'ms':14}{'batch':>6}{''.join(f'{heading:>12}' for heading in headings)}"]
    for name in args.models:
        with tempfile.TemporaryDirectory() as scratch:
            model = unpack_model(bundle / "zoo" / name, Path(scratch))
            inputs = engines.load_arrays(bundle / "zoo" / name, "in")
            is_right &= has_right_answers(name, model, inputs, args.device)
            table += [table_row(name, model, [x.repeat(batch, 0) for x in inputs], args) for batch in args.batches]
    print(*table, "All answers are right." if is_right else "SOME ANSWERS ARE WRONG.", sep="\n")
    if "GPU_STAND_IN_REASON" in devices:
        print("The device is a CPU stand-in: these are not GPU timings.")
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    packing = commands.add_parser("pack")
    packing.add_argument("zoo", type=Path, help="the folder that zoo.py exported to")
    packing.add_argument("-o", "--output", type=Path, default=engines.BUILD / "gpu-bundle")
    running = commands.add_parser("run")
    running.add_argument("-d", "--device", default="GPU")
    running.add_argument("-m", "--models", nargs="+", choices=MODELS, default=MODELS)
    running.add_argument("-b", "--batches", nargs="*", type=int, default=[1, 32])
    running.add_argument("-t", "--seconds", type=float, default=1, help="for each timing")
    running.add_argument("--torch", choices=["cuda", "xpu", "cpu", "none"], help="by default, the GPU that it has")
    running.add_argument("--skip-tests", action="store_true")
    args = parser.parse_args()
    try:
        if args.command == "pack":
            pack(args.zoo, args.output)
        elif not run(args):
            sys.exit(1)
    except (engines.RefusedError, engines.CrashError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
