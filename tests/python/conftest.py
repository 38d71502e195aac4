import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tannin

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def model():
    return lambda name: tannin.Core().read_model(ROOT / "tests" / "drop_in" / "models" / f"{name}.xml")


@pytest.fixture
def digits():
    return ROOT / "samples" / "digits" / "model.xml"


@pytest.fixture
def output_of(digits):
    """Runs a program in a process of its own, which must end cleanly."""

    def run(program, prelude="import numpy as np, tannin as ov"):
        text = f"{prelude}\nDIGITS = {str(digits)!r}\n{textwrap.dedent(program)}"
        done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
