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
from pathlib import Path
from typing import NamedTuple

# Its check for uninitialised values fails on vector code. On other drivers the tests fill fresh memory with NaN.
OCLGRIND = ["oclgrind", "--check-api"]
# Makes the last quad of each row one element too long.
PLANTED_OVERRUN = "-Dmin(a,b)=(min(a,b)+1)"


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


def for_nvidia(options: argparse.Namespace, source: Path) -> Usage:
    # libclc has no get_global_offset for this target.
    target = ["-target", "nvptx64-nvidia-nvcl", "-march=sm_80", "-Dget_global_offset(axis)=0"]
    ptx = source.with_suffix(".ptx")
    ptx.write_text(clang(options, source, "nvptx64--nvidiacl.bc", *target, "-Xclang=-target-feature", "-Xclang=+ptx75"))
    report = run("ptxas", "-v", "-arch=sm_90", ptx, "-o", source.with_suffix(".cubin"))
    return Usage(largest(r"Used (\d+) registers", report), largest(r"(\d+) bytes (?:spill|stack)", report))


def for_amd(options: argparse.Namespace, source: Path) -> Usage:
    code = clang(options, source, "amdgcn--amdhsa.bc", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib")
    return Usage(largest(r"; NumVgprs: (\d+)", code), largest(r"; ScratchSize: (\d+)", code))


def for_intel(device: str, source: Path) -> Usage:
    if "#define ITEM_N 8" in source.read_text():
        return Usage(-1, -1)  # Intel GPUs are never given this tile.
    folder = source.with_suffix(f".{device}")
    run("ocloc", "compile", "-file", source, "-device", device, "--format", "zebin", "-out_dir", folder)
    # It warns of spills, but not of arrays that it leaves in memory. The binary lists both.
    description = next(folder.glob("*.bin")).read_text(errors="replace")
    return Usage(-1, largest(r"usage: +\w+_space\s+size: +(\d+)", description))


def build_offline(options: argparse.Namespace, sources: list[Path]) -> bool:
    targets: dict[str, Callable[[Path], Usage]] = {
        "sm_90": partial(for_nvidia, options),
        "gfx1030": partial(for_amd, options),
        "Iris Xe": partial(for_intel, "tgllp"),
        "Arc": partial(for_intel, "acm-g10"),
    }
    families = defaultdict(list)
    for source in sources:
        tile = re.search(r"#define TILE_M (\d+)\n#define TILE_N (\d+)", source.read_text())
        families[source.name.split("-")[0] + (f" {tile[1]}x{tile[2]}" if tile else "")].append(source)

    print("The most registers, and bytes spilled, in each family:")
    print(f"{'':24}{'programs':>9}" + "".join(f"{name:>16}" for name in targets))
    is_clean = True
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for family, members in sorted(families.items()):
            cells = []
            for build in targets.values():
                registers, spilled = map(max, zip(*pool.map(build, members), strict=True))
                cells += [f"{figure if figure >= 0 else '-':>8}" for figure in (registers, spilled)]
                is_clean &= spilled <= 0
            print(f"{family:24}{len(members):>9}{''.join(cells)}", flush=True)
    return is_clean


def simulate(tests: Path, selection: str, log: Path, *options: str) -> str:
    command: list[str | Path] = [*OCLGRIND, "--log", log, *options, tests, f"--gtest_filter={selection}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    has_failed = done.returncode < 0 if "--quick" in options else done.returncode != 0
    return log.read_text() + (done.stdout + done.stderr if has_failed else "")


def check_with_oclgrind(tests: Path, log: Path) -> bool:
    if "Invalid write" not in simulate(tests, "*ChainsBroadcast*", log, "--build-options", PLANTED_OVERRUN):
        sys.exit("Oclgrind missed a planted overrun of one element, so its silence would prove nothing.")
    findings = simulate(tests, "Gpu.*-Gpu.Large*", log, "--data-races", "--uniform-writes")
    # These would take hours, and gigabytes to track races. So only bounds are checked, in the first and last work-group
    # of each launch, and the answers are wrong.
    findings += simulate(tests, "Gpu.Large*", log, "--quick")
    print(findings[:8000] or "Oclgrind caught the planted overrun, and found nothing in the kernels.")
    return not findings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--only", choices=["oclgrind", "offline"])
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
            run(tests, "--gtest_filter=Gpu.*", env={"TANNIN_GPU_SOURCES": folder})
            sources = sorted(Path(folder).glob("*.cl"))
            if not sources:
                sys.exit("The tests built no program. Is an OpenCL driver installed?")
            is_clean &= build_offline(options, sources)
        if "oclgrind" in steps:
            is_clean &= check_with_oclgrind(tests, Path(folder) / "oclgrind.log")
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
