"""Checks and times the GPU plugin beside PyTorch, here or on a bare machine that has only PyTorch and a GPU driver.

`pack` makes a folder with the programs, their libraries, the OpenCL loader, a vendor file for NVIDIA, and the zoo's
fp16 models without their large weights. `run`, from that folder, fills those in with noise of the same spread, runs
the GPU tests, compares each model's GPU answers at each batch, in f32 and f16, with the CPU's, and prints latencies.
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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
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
# The C library belongs to the machine. Its C++ library may be too old, and a newer one serves its driver too.
SYSTEM_LIBRARIES = ("libc.", "libm.", "libdl.", "libpthread.", "librt.")
LARGEST_BUNDLE = 64 << 20
LARGEST_KEPT_CONSTANT = 16 << 10
TOLERANCES = {"f32": 1e-4, "f16": 2e-2}
# The checks mostly wait for the driver's compiler, so they run side by side. Its cache then serves the timings.
PROCESSES = min(len(os.sched_getaffinity(0)), 8)


@dataclass
class Case:
    """A model with static shapes, and its inputs."""

    name: str
    model: Path
    inputs: engines.Arrays

    def __str__(self) -> str:
        return f"{self.name} at batch {len(self.inputs[0])}"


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


def unpack_weights(source: Path, target: Path) -> None:
    generator = np.random.default_rng(0)
    with (source / "kept.bin").open("rb") as kept, target.open("wb") as weights:
        for offset, size, spread in json.loads((source / "weights.json").read_text()):
            weights.seek(offset)
            if spread is None:
                weights.write(kept.read(size))
            else:
                weights.write((spread * generator.standard_normal(size // 2, np.float32)).astype(np.float16).tobytes())


def free_the_batch(net: ElementTree.Element, weights: Path, batch: int) -> None:
    """An export at batch 1 may have folded that size into a class token, and into the targets of reshapes."""
    layers = {layer.attrib["id"]: layer for layer in net.iterfind("./layers/layer")}

    def rewrite(constant: ElementTree.Element, dtype: type, change: Callable[[np.ndarray], np.ndarray]) -> None:
        form = constant[0].attrib
        values = change(np.fromfile(weights, np.uint8, int(form["size"]), offset=int(form["offset"])).view(dtype))
        with weights.open("ab") as file:
            form.update(offset=str(file.tell()), size=str(file.write(values.tobytes())))

    for layer in layers.values():
        if layer.get("type") == "Const" and "aten::expand/Broadcast" in layer.attrib["name"]:
            rewrite(layer, np.uint8, lambda token: np.tile(token, batch))
            layer[0].set("shape", re.sub("^1", str(batch), layer[0].attrib["shape"]))
    for edge in net.iterfind("./edges/edge[@to-port='1']"):
        target, reshape = layers[edge.attrib["from-layer"]], layers[edge.attrib["to-layer"]]
        firsts = {port.findtext("dim") for port in reshape.iterfind("./*/port") if port.get("id") != "1"}
        if (target.get("type"), reshape.get("type"), firsts) == ("Const", "Reshape", {"1"}):
            # A zero copies the input's size.
            rewrite(target, np.int64, lambda sizes: np.append(0, sizes[1:]))
            reshape[0].set("special_zero", "true")
    for size in net.iterfind(".//port/dim"):
        size.text = "-1"


def case_at(batch: int, source: Path, scratch: Path) -> Case:
    """The example, `batch` times over."""
    inputs = [x.repeat(batch, 0) for x in engines.load_arrays(source, "in")]
    model = scratch / f"{source.name}-{batch}/model.xml"
    engines.save_arrays(model.parent, "in", inputs)
    unpack_weights(source, model.with_suffix(".bin"))
    tree = ElementTree.parse(source / "fp16.xml")
    for data, x in zip(tree.iterfind("./layers/layer[@type='Parameter']/data"), inputs, strict=True):
        data.set("shape", ",".join(map(str, x.shape)))
    if batch > 1:
        free_the_batch(tree.getroot(), model.with_suffix(".bin"), batch)
    tree.write(model)
    return Case(source.name, model, inputs)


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
    output_of("strip", *(bundle / "build/lib").iterdir())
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


def torch_latencies(case: Case, device: str, seconds: float) -> Iterator[float]:
    """In f16: eager, and then as a replayed CUDA graph on cuda. Both count pinned transfers, as a request does."""
    import torch

    torch.backends.cudnn.benchmark = True
    model = torch_model(case.name).to(device, torch.float16, memory_format=torch.channels_last)

    def on_host(tensor: torch.Tensor) -> torch.Tensor:
        return tensor if device == "cpu" else tensor.cpu().pin_memory()

    def forward() -> torch.Tensor:
        is_image = resident.is_floating_point()
        return model(resident.to(torch.float16, memory_format=torch.channels_last) if is_image else resident).float()

    def request(compute: Callable[[], torch.Tensor]) -> None:
        resident.copy_(source, non_blocking=True)
        destination.copy_(compute())

    def replay() -> torch.Tensor:
        graph.replay()
        return result

    source = on_host(torch.from_numpy(case.inputs[0]))
    resident = source.to(device)
    with torch.no_grad():
        destination = on_host(forward())
        yield median_ms(partial(request, forward), seconds)
        if device == "cuda":
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                result = forward()
            yield median_ms(partial(request, replay), seconds)


def tannin_latency(case: Case, precision: str, args: argparse.Namespace) -> float:
    files = [case.model.with_name(f"in_{i}.npy") for i in range(len(case.inputs))]
    options = ["-d", args.device, "-infer_precision", precision, "-hint", "latency", "-t", str(args.seconds)]
    report = output_of(engines.BUILD / "bin/benchmark_app", "-m", case.model, *options, "-i", *files)
    return float(re.findall(r"Median:\s*([\d.]+)", report)[0])


def table_row(case: Case, args: argparse.Namespace) -> str:
    """What fails or comes too late leaves its cells empty, and says why."""
    times: list[float] = []
    try:
        if time.monotonic() > args.deadline:
            raise RuntimeError("not timed, since the time limit has passed")
        times.extend(tannin_latency(case, precision, args) for precision in TOLERANCES)
        times.extend(torch_latencies(case, args.torch, args.seconds) if args.torch != "none" else ())
    except (engines.RefusedError, ImportError, RuntimeError) as error:
        print(f"{case}: {str(error).strip().splitlines()[-1]}", flush=True)
    f32, f16, eager, graph = times + [math.nan] * (4 - len(times))
    cells = ("-" if math.isnan(x) else f"{x:.2f}" for x in (f32, f16, eager, graph, eager / f16, graph / f16))
    return f"{case.name:14}{len(case.inputs[0]):6}" + "".join(f"{cell:>12}" for cell in cells)


def passes_tests(shard: int) -> bool:
    env = os.environ | {"GTEST_TOTAL_SHARDS": str(PROCESSES), "GTEST_SHARD_INDEX": str(shard)}
    return subprocess.call([engines.BUILD / "tests/gpu_tests", "--gtest_brief=1"], env=env) == 0


def has_right_answers(case: Case, expected: engines.Arrays, precision: str, device: str) -> bool:
    """`expected` is for a batch of one."""
    try:
        actual = engines.run("Tannin", case.model, [case.inputs], device=device, precision=precision).outputs[0]
    except (engines.RefusedError, engines.CrashError) as failure:
        print(f"{case} in {precision}: {failure}", flush=True)
        return False
    pairs = zip(actual, expected, strict=True)
    error = max(engines.relative_error(item, wanted[0]) for batch, wanted in pairs for item in batch)
    print(f"{case} in {precision}: {error:.1e} from the CPU's answer", flush=True)
    return error <= TOLERANCES[precision] and all(np.isfinite(y).all() for y in expected)


def check(zoo: Path, scratch: Path, args: argparse.Namespace) -> tuple[bool, list[Case]]:
    """Also gives the cases, smallest batch first."""
    cases = []
    with ThreadPoolExecutor(PROCESSES) as pool:
        verdicts = [pool.submit(passes_tests, shard) for shard in range(0 if args.skip_tests else PROCESSES)]
        for name in args.models:
            by_batch = {batch: case_at(batch, zoo / name, scratch) for batch in {1, *args.batches}}
            expected = engines.run("Tannin", by_batch[1].model, [by_batch[1].inputs]).outputs[0]
            for case in map(by_batch.__getitem__, args.batches):
                cases.append(case)
                verdicts += [pool.submit(has_right_answers, case, expected, kind, args.device) for kind in TOLERANCES]
    return all(verdict.result() for verdict in verdicts), sorted(cases, key=lambda case: len(case.inputs[0]))


def torch_device() -> str:
    """PyTorch calls an AMD card cuda too."""
    if importlib.util.find_spec("torch") is None:
        return "none"
    import torch

    return next(
        (name for name in ("cuda", "xpu") if hasattr(torch, name) and getattr(torch, name).is_available()), "none"
    )


def run(args: argparse.Namespace) -> bool:
    start = time.monotonic()
    args.deadline = start + args.limit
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
    is_stand_in = "GPU_STAND_IN_REASON" in devices
    args.batches = args.batches or ([1] if is_stand_in else [1, 32])
    args.torch = args.torch or torch_device()

    headings = ["Tannin f32", "Tannin f16", "eager f16", "graph f16", "over eager", "over graph"]
    table = [f"{'ms':14}{'batch':>6}{''.join(f'{heading:>12}' for heading in headings)}"]
    with tempfile.TemporaryDirectory() as scratch:
        is_right, cases = check(bundle / "zoo", Path(scratch), args)
        print(f"The checks took {time.monotonic() - start:.0f} s.", flush=True)
        table += [table_row(case, args) for case in cases]
    verdict = "All checks passed" if is_right else "SOME CHECKS FAILED"
    print(*table, f"{verdict}, and all this took {time.monotonic() - start:.0f} s.", sep="\n")
    if is_stand_in:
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
    running.add_argument("-b", "--batches", nargs="+", type=int, help="by default 1 and 32, or 1 on a stand-in")
    running.add_argument("-t", "--seconds", type=float, default=1, help="for each timing")
    running.add_argument("--limit", type=float, default=420, help="seconds after which no more timings start")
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
