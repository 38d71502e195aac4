#!/usr/bin/env python3
"""Checks the GPU kernels without a GPU: runs the tests under Oclgrind, and builds every program for real cards."""

import argparse
import ctypes
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

OCLGRIND = ["oclgrind", "--check-api", "--local-mem-size", "49152"]
KERNEL_TESTS = "Gpu.*:GpuNarrow.*:GpuTensorCores.*"
# The front end's code as it is, which for_oclgrind.py then rewrites.
UNOPTIMISED = "-w -O1 -disable-llvm-passes"
# A definition, a test, and what must be reported. One makes the last quad of each row an element too long, and the
# other lets work-items read local memory before others have written it.
PLANTED_FAULTS = [
    ("-Dmin(a,b)=(min(a,b)+1)", "*ChainsBroadcast*", ["Invalid write"]),
    ("-Dbarrier(flags)=", "*MatMulTakesVectors", ["data race", "ninitialized"]),
]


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


def ptx_from_clang(options: argparse.Namespace, architecture: str, source: Path) -> str:
    # libclc has no get_global_offset or native_exp for this target.
    target = ["-target", "nvptx64-nvidia-nvcl", "-Dget_global_offset(axis)=0", "-Dnative_exp=exp"]
    target += [f"-march={min(architecture, 'sm_80')}", "-Xclang=-target-feature", "-Xclang=+ptx75"]
    return clang(options, source, "nvptx64--nvidiacl.bc", *target)


def ptx_from_driver(options: argparse.Namespace, architecture: str, source: Path) -> str:
    text, log, ptx = source.read_bytes(), ctypes.c_char_p(), ctypes.c_char_p()
    flags = f"-cl-nv-cstd=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -nv-m64 -cl-nv-arch {architecture}".encode()
    arguments = (ctypes.c_char_p * 1)(text), 1, (ctypes.c_size_t * 1)(len(text)), flags
    # A PyDLL keeps the interpreter's lock, so that one thread at a time is in the library.
    if ctypes.PyDLL(options.nvvm).NvCliCompileProgram(*arguments, ctypes.byref(log), ctypes.byref(ptx)) != 0:
        sys.exit(f"NVIDIA's compiler refused {source.name}:\n{(log.value or b'').decode()[-4000:]}")
    return (ptx.value or b"").decode()


def for_nvidia(options: argparse.Namespace, architecture: str, source: Path) -> Usage:
    ptx = source.with_suffix(".ptx")
    ptx.write_text((ptx_from_driver if options.nvvm else ptx_from_clang)(options, architecture, source))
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


def simulate(tests: Path, selection: str, *flags: str, env: dict[str, str] | None = None) -> str:
    """What Oclgrind reports, and the output of tests that fail."""
    with tempfile.NamedTemporaryFile("r") as log:
        command = [*OCLGRIND, "--log", log.name, *flags, str(tests), f"--gtest_filter={selection}"]
        done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, check=False)
        has_failed = done.returncode < 0 if "--quick" in flags else done.returncode != 0
        return log.read() + (f"{done.stdout}{done.stderr}Exit status {done.returncode}" if has_failed else "")


def examine(options: argparse.Namespace, tests: Path, selection: str, planted: str = "") -> str:
    # These would take hours. Their kernels are those of smaller tests, and here only the bounds are checked, in the
    # first and last work-group of each launch.
    if ".Large" in selection:
        return simulate(tests, selection, "--quick")
    rewriting = shlex.join([sys.executable, str(Path(__file__).with_name("for_oclgrind.py")), options.opt])
    flags = ["--data-races", "--uniform-writes", "--uninitialized", "--build-options", f"{UNOPTIMISED} {planted}"]
    return simulate(tests, selection, *flags, env={"TANNIN_TEST_BINARY_FILTER": rewriting})


def names_of(tests: Path, selection: str) -> Iterator[str]:
    for line in run(tests, "--gtest_list_tests", f"--gtest_filter={selection}").splitlines():
        if line.endswith("."):
            suite = line
        elif line.startswith("  "):
            yield suite + line.split()[0]


def check_with_oclgrind(options: argparse.Namespace, tests: Path) -> bool:
    for planted, selection, reports in PLANTED_FAULTS:
        findings = examine(options, tests, selection, planted)
        if missed := [report for report in reports if report not in findings]:
            sys.exit(f"Oclgrind missed a planted fault ({missed[0]}), so its silence would prove nothing.")
    print("Oclgrind caught the planted overrun, race and read of unwritten memory.", flush=True)
    names = list(names_of(tests, options.tests))
    is_clean = bool(names)
    with ThreadPoolExecutor(options.jobs) as pool:
        for name, findings in zip(names, pool.map(partial(examine, options, tests), names), strict=True):
            print(f"{name}: {findings[:3000] or 'clean'}", flush=True)
            is_clean &= not findings
    return is_clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--only", choices=["oclgrind", "offline"])
    parser.add_argument("--families", default="", metavar="PATTERN", help="build only those that match")
    parser.add_argument("--tests", default=KERNEL_TESTS, metavar="FILTER", help="check only the kernels of these")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--clang", default="clang-15")
    parser.add_argument("--libclc", type=Path, default=Path("/usr/lib/clc"))
    parser.add_argument(
        "--nvvm", metavar="LIBRARY", help="NVIDIA's own front end in clang's place: libnvidia-nvvm.so.4"
    )
    parser.add_argument("--opt", default="opt", help="of the LLVM version that Oclgrind was built with")
    options = parser.parse_args()
    tests = options.build / "tests/gpu_tests"
    steps = {"offline": [options.clang, "ptxas", "ocloc"], "oclgrind": ["oclgrind", options.opt]}
    steps = {step: tools for step, tools in steps.items() if options.only in (None, step)}
    if missing := [tool for tools in steps.values() for tool in tools if not shutil.which(tool)]:
        sys.exit(f"Not installed: {', '.join(missing)}. docs/gpu.md names the packages.")

    is_clean = True
    with tempfile.TemporaryDirectory() as folder:
        if "offline" in steps:
            run(tests, f"--gtest_filter={options.tests}", env={"TANNIN_GPU_SOURCES": folder})
            sources = sorted(Path(folder).glob("*.cl"))
            if not sources:
                sys.exit("The tests built no program. Is an OpenCL driver installed?")
            is_clean &= build_offline(options, sources)
        if "oclgrind" in steps:
            is_clean &= check_with_oclgrind(options, tests)
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
