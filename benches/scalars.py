"""Runs the Rust benchmarks of single values, and prints each speed-up beside its target.

SoftFloat's crate needs CMake, and Linux on x86-64.
"""

import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from tables import ROOT, table

RUNS = 3
OURS = "everyfloat"
# The least speed-up over each peer.
TARGETS = {"rustc_apfloat": 3, "softfloat": 1, "pxfm": 0.5}


def measure(bench: str, pattern: str) -> dict[str, dict[str, float]]:
    """For each group of the benchmark that matches, each contender's median nanoseconds for one value."""
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    command = ["cargo", "bench", "--quiet", "-p", "everyfloat-benches", "--features", "softfloat", "--bench", bench]
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as home:
            environment = os.environ | {"CRITERION_HOME": home}
            run = subprocess.run([*command, "--", pattern], cwd=ROOT, env=environment, capture_output=True, text=True)
            if run.returncode != 0:
                raise SystemExit(run.stderr)
            for folder in sorted(Path(home).glob("*/*/new")):
                about, estimates = (
                    json.loads((folder / f"{it}.json").read_text()) for it in ("benchmark", "estimates")
                )
                time = estimates["median"]["point_estimate"] / about["throughput"]["Elements"]
                times[about["group_id"]][about["function_id"]].append(time)
    return {group: {who: statistics.median(runs) for who, runs in row.items()} for group, row in times.items()}


def speed_up(times: dict[str, float], peer: str) -> str:
    if peer not in times:
        return ""
    ratio = times[peer] / times[OURS]
    return f"{ratio:.2f}" + (" **missed**" if ratio < TARGETS[peer] else "")


def report(title: str, found: dict[str, dict[str, float]], peers: list[str]) -> None:
    head = ["operation", "ns", *(f"over {peer} (target {TARGETS[peer]})" for peer in peers)]
    rows = [[group, f"{it[OURS]:.1f}", *(speed_up(it, peer) for peer in peers)] for group, it in found.items()]
    table(title, head, rows)


if __name__ == "__main__":
    subprocess.run(["cargo", "bench", "--quiet", "-p", "everyfloat-benches", "--bench", "values"], cwd=ROOT, check=True)
    report("Arithmetic", measure("arithmetic", "."), ["rustc_apfloat", "softfloat"])
    report("Elementary functions", measure("functions", "f(32|64|128)/(everyfloat|pxfm)"), ["pxfm"])
