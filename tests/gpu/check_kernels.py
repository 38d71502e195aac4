#!/usr/bin/env python3
"""Checks the GPU kernels without a GPU: runs the tests under Oclgrind, and builds every program for real cards."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

OCLGRIND = ["oclgrind", "--check-api", "--local-mem-size", "49152"]
KERNEL_TESTS = "Gpu.*:GpuNarrow.*:GpuTensorCores.*"
# Makes the last quad of each row one element too long.
PLANTED_OVERRUN = "-Dmin(a,b)=(min(a,b)+1)"
# Its check for uninitialised values does not know all the instructions of optimised or inlined code.
UNOPTIMISED = "-cl-opt-disable -Dalways_inline=unused"
# It crashes on the rest, whose answers are checked with NaN in all fresh memory instead.
TRACKED_TESTS = "Gpu.*-*.Large*:*.Convolution*:*.TransposedConvolution*:*.Attention*:*.Narrow*:*.Normalize*"
# Lets work-items read local memory before others have written it.
PLANTED_EARLY_READ = "-Dbarrier(flags)="


class Usage(NamedTuple):
    """-1 stands for a figure that there is none of."""

    registers: int
    spilled_bytes: int


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout + done.stderr


def largest(pattern: str, text: str) -> int:
    return max(map(int, re.findall(pattern, text)), default=0)


def clang(options: argparse.Namespace, source: Path, library: str, *target: str) -> str:
    link = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", options.libclc / library]
    return run(options.clang, "-x", "cl", "-cl-std=CL1.2", "-O3", "-S", "-w", *target, *link, source, "-o", "-")


def for_nvidia(options: argparse.Namespace, architecture: str, source: Path) -> Usage:
    # libclc has no get_global_offset or native_exp for this target.
    target = ["-target", "nvptx64-nvidia-nvcl", "-Dget_global_offset(axis)=0", "-Dnative_exp=exp"]
    target += [f"-march={min(architecture, 'sm_80')}", "-Xclang=-target-feature", "-Xclang=+ptx75"]
    ptx = source.with_suffix(".ptx")
    ptx.write_text(clang(options, source, "nvptx64--nvidiacl.bc", *target))
    report = run("ptxas", "-v", f"-arch={architecture}", ptx, "-o", source.with_suffix(".cubin"))
    return Usage(largest(r"Used (\d+) registers", report), largest(r"(\d+) bytes (?:spill|stack)", report))


def for_amd(options: argparse.Namespace, source: Path) -> Usage:
    code = clang(options, source, "amdgcn--amdhsa.bc", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib")
    return Usage(largest(r"; NumVgprs: (\d+)", code), largest(r"; ScratchSize: (\d+)", code))


def for_intel(device: str, source: Path) -> Usage:
    folder = source.with_suffix(f".{device}")
    flags = ["-cl-std=CL1.2"]
    if constants_of(source).get("HAS_DPAS"):
        # The driver defines the extension's name, but its offline compiler may not.
        flags += ["-cl-intel-256-GRF-per-thread", "-Dcl_intel_subgroup_matrix_multiply_accumulate"]
    command = ["ocloc", "compile", "-device", device, "-options", " ".join(flags), "--format", "zebin"]
    run(*command, "-file", source, "-out_dir", folder)
    # It warns of spills, but not of arrays that it leaves in memory. The binary lists both.
    description = next(folder.glob("*.bin")).read_text(errors="replace")
    return Usage(-1, largest(r"usage: +\w+_space\s+size: +(\d+)", description))


def constants_of(source: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"^#define (\w+) (\d+)$", source.read_text(), re.MULTILINE)}


def describe(source: Path) -> tuple[str, list[str]]:
    """A program's family, and the GPUs that may be given it."""
    constants = constants_of(source)
    family = source.name.split("-")[0]
    if "TILE_M" in constants:
        family += f" {constants['TILE_M']}x{constants['TILE_N']}"
    if "FRAGMENT_ROWS" not in constants:
        return family, ["sm_90", "gfx1030", *([] if constants.get("ITEM_N") == 8 else ["Iris Xe", "Arc"])]
    if constants["LANES"] == 32:
        return f"{family} mma", ["sm_90" if constants["COPIES_ASYNCHRONOUSLY"] else "sm_75"]
    if constants["HAS_DPAS"]:
        return f"{family} dpas", ["Arc" if constants["LANES"] == 8 else "Xe-HPC"]
    return f"{family} sub_groups", ["Iris Xe"]


def with_real_instructions(source: Path) -> list[Path]:
    """The program as it is where its matrix unit is not emulated. One for tensor cores has a form for Turing too."""
    text = source.read_text().replace("#define EMULATED 1", "#define EMULATED 0")
    source.write_text(text)
    if "#define COPIES_ASYNCHRONOUSLY 1" not in text or "#define IS_BF16 1" in text:
        return [source]
    turing = source.with_stem(source.stem + "-turing")
    text = re.sub(r"#define STAGES \d+", "#define STAGES 2", text)
    turing.write_text(text.replace("#define COPIES_ASYNCHRONOUSLY 1", "#define COPIES_ASYNCHRONOUSLY 0"))
    return [source, turing]


def build_offline(options: argparse.Namespace, sources: list[Path]) -> bool:
    targets: dict[str, Callable[[Path], Usage]] = {
        "sm_90": partial(for_nvidia, options, "sm_90"),
        "sm_75": partial(for_nvidia, options, "sm_75"),
        "gfx1030": partial(for_amd, options),
        "Iris Xe": partial(for_intel, "tgllp"),
        "Arc": partial(for_intel, "acm-g10"),
        "Xe-HPC": partial(for_intel, "pvc"),
    }
    families: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for source in chain.from_iterable(map(with_real_instructions, sources)):
        family, names = describe(source)
        for name in names if re.search(options.families, family) else ():
            families[family][name].append(source)

    print(f"The most registers, and bytes spilled, in each family of {len(sources)} programs:")
    print(f"{'':32}" + "".join(f"{name:>12}" for name in targets))
    is_clean = True
    with ThreadPoolExecutor(options.jobs) as pool:
        for family, members in sorted(families.items()):
            cells = []
            for name, build in targets.items():
                registers, spilled = map(max, zip(Usage(-1, -1), *pool.map(build, members[name]), strict=True))
                cells += [f"{figure if figure >= 0 else '-':>6}" for figure in (registers, spilled)]
                is_clean &= spilled <= 0
            print(f"{family:32}{''.join(cells)}", flush=True)
    return is_clean


def simulate(tests: Path, selection: str, log: Path, *options: str) -> str:
    command: list[str | Path] = [*OCLGRIND, "--log", log, *options, tests, f"--gtest_filter={selection}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    has_failed = done.returncode < 0 if "--quick" in options else done.returncode != 0
    return log.read_text() + (done.stdout + done.stderr if has_failed else "")


def check_with_oclgrind(tests: Path, log: Path) -> bool:
    if "Invalid write" not in simulate(tests, "*ChainsBroadcast*", log, "--build-options", PLANTED_OVERRUN):
        sys.exit("Oclgrind missed a planted overrun of one element, so its silence would prove nothing.")
    unwritten = ["--uninitialized", "--build-options"]
    if "Uninitialized" not in simulate(tests, "*TopK*", log, *unwritten, f"{UNOPTIMISED} {PLANTED_EARLY_READ}"):
        sys.exit("Oclgrind missed a planted read of unwritten memory, so its silence would prove nothing.")
    findings = simulate(tests, f"{KERNEL_TESTS}-*.Large*", log, "--data-races", "--uniform-writes")
    findings += simulate(tests, TRACKED_TESTS, log, *unwritten, UNOPTIMISED)
    # These would take hours, and gigabytes to track races. So only bounds are checked, in the first and last work-group
    # of each launch, and the answers are wrong.
    findings += simulate(tests, "*.Large*", log, "--quick")
    print(findings[:8000] or "Oclgrind caught the planted faults, and found nothing in the kernels.")
    return not findings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--only", choices=["oclgrind", "offline"])
    parser.add_argument("--families", default="", metavar="PATTERN", help="build only those that match")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--clang", default="clang-15")
    parser.add_argument("--libclc", type=Path, default=Path("/usr/lib/clc"))
    options = parser.parse_args()
    tests = options.build / "tests/gpu_tests"
    steps = {"offline": [options.clang, "ptxas", "ocloc"], "oclgrind": ["oclgrind"]}
    steps = {step: tools for step, tools in steps.items() if options.only in (None, step)}
    if missing := [tool for tools in steps.values() for tool in tools if not shutil.which(tool)]:
        sys.exit(f"Not installed: {', '.join(missing)}. docs/gpu.md names the packages.")

    is_clean = True
    with tempfile.TemporaryDirectory() as folder:
        if "offline" in steps:
            run(tests, f"--gtest_filter={KERNEL_TESTS}", env={"TANNIN_GPU_SOURCES": folder})
            sources = sorted(Path(folder).glob("*.cl"))
            if not sources:
                sys.exit("The tests built no program. Is an OpenCL driver installed?")
            is_clean &= build_offline(options, sources)
        if "oclgrind" in steps:
            is_clean &= check_with_oclgrind(tests, Path(folder) / "oclgrind.log")
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
