"""The Python in the manual and in examples/ runs. Each asserts its own results."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/arrays.md", "docs/dot.md", "docs/python.md"])
def test_the_manual(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    exec("\n".join(blocks), {})


def test_a_cluster_rounds_as_one_call_does():
    done = subprocess.run(
        [sys.executable, ROOT / "examples/dask_cast.py"], check=True, stdout=subprocess.PIPE, timeout=120
    )
    assert b"on 2 workers: 0 differ" in done.stdout


def losses(example):
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / example], check=True, stdout=subprocess.PIPE, timeout=600
    )
    return [float(line.split()[-1]) for line in done.stdout.splitlines()]


def test_stochastic_updates_go_on_where_rounding_to_nearest_stalls():
    exact, nearest, stochastic = losses("stochastic_updates.py")
    assert stochastic < 1.5 * exact < nearest / 10


@pytest.mark.torch
def test_a_compiled_model_trains_as_the_eager_one_does():
    first, _, eager, first_compiled, _, compiled = losses("train_in_fp8.py")
    assert first == first_compiled and max(eager, compiled) < first / 100
