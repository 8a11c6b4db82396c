"""Runs every benchmark that docs/performance.md quotes, prints their tables and targets, and redraws the chart.

    pip install . -r benches/requirements.txt && python benches/run.py [NAME ...]

It needs Linux on x86-64, CMake, and MLIR 22 as `bash .ci/run install` leaves it. Run nothing else meanwhile.
"""

import argparse
import subprocess
import sys

from tables import ROOT

BENCHMARKS = {
    "casts": "benches/casts.py",
    "scaled": "benches/scaled.py",
    "arrays": "benches/arrays.py",
    "grid": "benches/grid.py",
    "matmul": "benches/matmul.py",
    "scalars": "benches/scalars.py",
    "calls": "benches/calls.py",
    "stochastic": "benches/stochastic.py",
    "checkpoint": "benches/checkpoint.py",
    "folding": "benches/fold_scaling.py",
    "c": "capi/benches/from_c.py",
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the benchmarks.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]!r}")
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    failed = []
    for name in names:
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, BENCHMARKS[name]], cwd=ROOT).returncode != 0:
            failed.append(name)
    if failed:
        sys.exit(f"failed, or missed a target: {', '.join(failed)}")


if __name__ == "__main__":
    main()
