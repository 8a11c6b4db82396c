"""Times `everyfloat.cast` from Python beside the same cast in Rust. Install the package first: pip install ."""

import math
import os
import statistics
import subprocess
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

import everyfloat

ROOT = Path(__file__).parents[1]
PAIRS = [("f32", "f8E4M3FN"), ("bf16", "f8E4M3FN"), ("f8E4M3FN", "f32"), ("f32", "bf16"), ("f32", "f16")]
LARGE, SMALL, ROUNDS = 65_536, 16, 15


def aligned(length: int, format: str) -> Any:
    """An array that starts on a cache line, as those of the Rust benchmark do."""
    dtype = everyfloat.Format(format).dtype
    memory = np.zeros(length * dtype.itemsize + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: length * dtype.itemsize].view(dtype)


def best_call(x: Any, to: str, out: Any) -> float:
    """The best single call in nanoseconds, which is what the Rust benchmark takes."""
    best, cast, clock = math.inf, everyfloat.cast, time.perf_counter_ns
    for _ in range(600):
        start = clock()
        cast(x, to, out=out, threads=1)
        best = min(best, clock() - start)
    return best


def main() -> None:
    cargo = ["--release", "--quiet", "--package", "everyfloat-benches", "--bin", "time_casts"]
    subprocess.run(["cargo", "build", *cargo], cwd=ROOT, check=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    values = np.random.default_rng(0).standard_normal(LARGE, np.float32)
    print(
        f"| cast | Rust, {LARGE:,} | Python, {LARGE:,} | time ratio | Python, {SMALL} |", "| --- " * 5 + "|", sep="\n"
    )
    pipe = subprocess.PIPE
    with (
        tempfile.NamedTemporaryFile() as file,
        subprocess.Popen(["cargo", "run", *cargo], cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as rust,
    ):
        assert rust.stdin and rust.stdout
        values.tofile(file.name)
        for source, to in PAIRS:
            x, out = everyfloat.cast(values, source, out=aligned(LARGE, source)), aligned(LARGE, to)
            theirs, ours = [], []
            for _ in range(ROUNDS):
                # Naming an option leaves out the peers.
                print(file.name, source, to, LARGE, "nearest-even", sep="\t", file=rust.stdin, flush=True)
                theirs.append(float(rust.stdout.readline().split()[1]) * LARGE)
                ours.append(best_call(x, to, out))
            names = {"cast": everyfloat.cast, "x": x[:SMALL], "to": to, "out": out[:SMALL]}
            loops = timeit.repeat("cast(x, to, out=out, threads=1)", globals=names, number=10_000, repeat=ROUNDS)
            times = [f"{nanoseconds / 1000:.2f} µs" for nanoseconds in (min(theirs), min(ours))]
            small = f"{statistics.median(loops) * 100:.2f} µs"
            print("|", " | ".join([f"{source} to {to}", *times, f"{min(ours) / min(theirs):.2f}", small]), "|")


if __name__ == "__main__":
    main()
