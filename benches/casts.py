"""Times bulk casts beside every peer, prints the tables of docs/performance.md and draws docs/casts.svg.

    pip install -r benches/requirements.txt && python benches/casts.py

Takes about two minutes, on one core of a Linux machine. Downloads all-MiniLM-L6-v2 for its weights.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cast_chart
import cast_peers
import numpy as np
from cast_peers import NARROW, Array
from huggingface_hub import hf_hub_download
from safetensors import safe_open

ROOT = Path(__file__).resolve().parents[1]
IN_CACHE, FROM_MEMORY = 65_536, 256 << 20
PYTHON_PEERS = ["NumKong", "PyTorch", "JAX", "ml_dtypes"]
PEERS = [*PYTHON_PEERS, "half", "float8", "rustc_apfloat"]
# NumKong's f8E4M3FN cast, which stands in where it lacks the cast.
STAND_IN = "stand-in"

ENCODE = [(wide, narrow) for wide in ("f32", "bf16") for narrow in NARROW]
DECODE = [(narrow, wide) for wide, narrow in ENCODE]
HALVES = [("f32", "f16"), ("f32", "bf16"), ("f16", "f32"), ("bf16", "f32")]
TF32 = [("f32", "tf32"), ("tf32", "f32")]
SHORT = [("f32", "f8E4M3FN"), ("f8E4M3FN", "f32"), ("f32", "f6E2M3FN"), ("f32", "f4E2M1FN"), ("bf16", "f8E4M3FN")]
SHORT += [("f8E4M3FN", "bf16"), ("f32", "f16"), ("f32", "bf16")]
MODES = ["nearest-away", "toward-zero", "up", "down", "odd"]
OPTIONS: list[tuple[str, ...]] = [("f8E4M3FN", it) for it in (*MODES, "saturate", "saturate-keep-inf", "flush")]
OPTIONS += [(target, it) for target in ("f4E2M1FN", "f16", "bf16", "tf32") for it in ("up", "odd", "saturate", "flush")]
OPTIONS += [(it,) for it in ("binary8p4se", "binary8p3uf", "binary12p7se", "binary16p10se", "binary19p12se")]
STOCHASTIC = ["f8E4M3FN", "f4E2M1FN", "f16", "bf16", "tf32", "binary19p12se"]


@dataclass
class Case:
    name: str
    times: dict[str, float]
    """Each contender's nanoseconds per element."""


@dataclass
class Target:
    """A bound on our time over the least of the rivals' times, or with `speedup` on the inverse."""

    work: str
    cases: list[Case]
    bound: float
    rivals: list[str]
    shown: list[str]
    ours: str = "everyfloat"
    speedup: bool = False

    def ratio(self, case: Case) -> float:
        ratio = case.times[self.ours] / min(case.times[name] for name in self.rivals if name in case.times)
        return 1 / ratio if self.speedup else ratio

    def is_met(self, case: Case) -> bool:
        return self.ratio(case) >= self.bound if self.speedup else self.ratio(case) <= self.bound

    def summary(self) -> list[str]:
        ratios, met = [self.ratio(case) for case in self.cases], sum(map(self.is_met, self.cases))
        goal = f"{'speed-up at least' if self.speedup else 'time ratio at most'} {self.bound}"
        verdict = "met" if met == len(ratios) else f"**missed** in {len(ratios) - met} of {len(ratios)}"
        return [self.work, goal, f"{min(ratios):.2f} to {max(ratios):.2f}", f"{np.median(ratios):.2f}", verdict]

    def details(self) -> str:
        names = [name for name in self.shown if any(name in case.times for case in self.cases)]
        rows = [
            [case.name, *(f"{case.times[name]:#.3g}" if name in case.times else "" for name in names)]
            + [f"{self.ratio(case):.2f}" + ("" if self.is_met(case) else " **missed**")]
            for case in self.cases
        ]
        return f"### {self.work}\n\n" + table(["cast", *names, "speed-up" if self.speedup else "time ratio"], rows)


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


class Race:
    """Times one case at a time: the Rust contenders in `time_casts`, and then the Python ones here."""

    def __init__(self, rust: "subprocess.Popen[str]", file: Path) -> None:
        self.rust, self.file = rust, file

    def in_rust(self, *case: str) -> dict[str, float]:
        assert self.rust.stdin and self.rust.stdout
        print(self.file, *case, sep="\t", file=self.rust.stdin, flush=True)
        words = self.rust.stdout.readline().split()
        if not words:
            raise SystemExit(f"time_casts failed on {' '.join(case)}")
        return dict(zip(words[::2], map(float, words[1::2]), strict=True))

    def run(self, values: Array, source: str, target: str, *options: str, large: bool = False) -> Case:
        # An unsigned format holds magnitudes, and a peer should not be slowed by a stream of NaNs.
        values = abs(values) if any(name.endswith(("FNU", "uf")) for name in (source, target)) else values
        values.astype("<f4").tofile(self.file)
        length = FROM_MEMORY // (4 if "f32" in (source, target) else 2) if large else IN_CACHE
        names = [] if options else ["NumKong"] if large else PYTHON_PEERS
        peers = {}
        if not large or {source, target} <= cast_peers.NUMKONG.keys():
            peers = cast_peers.routines(values, source, target, length, names)
        if not large and "NumKong" not in peers:
            pair = ("f8E4M3FN", target) if source in NARROW else (source, "f8E4M3FN")
            peers[STAND_IN] = cast_peers.routines(values, *pair, length, ["NumKong"])["NumKong"]
        times: dict[str, float] = {}
        for _ in range(1 if large else 5):
            latest = self.in_rust(source, target, str(length), *options)
            latest |= {name: cast_peers.best(it, length, 5 if large else 15) for name, it in peers.items()}
            times = {name: min(time, times.get(name, time)) for name, time in latest.items()}
        return Case(", ".join([f"{source} to {target}", *options]), times)


def weights() -> Array:
    path = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    with safe_open(path, "numpy") as model:
        return np.array(model.get_tensor("encoder.layer.0.intermediate.dense.weight").ravel()[:IN_CACHE])


def special_heavy(normal: Array) -> Array:
    """Half of the values, at random, become NaN, infinite, zero, huge or subnormal in some format."""
    random = np.random.default_rng(1)
    factors = np.array([np.nan, np.inf, 0, 1e30, 1e-3, 1e-6, 1e-40], np.float32)
    return np.where(random.random(len(normal)) < 0.5, normal * random.choice(factors, len(normal)), normal)


def measure(race: Race) -> list[Target]:
    normal = np.random.default_rng(0).standard_normal(IN_CACHE, np.float32)
    print("timing in cache", file=sys.stderr)
    encode, decode, halves = ([race.run(normal, *pair) for pair in pairs] for pairs in (ENCODE, DECODE, HALVES))
    options = [race.run(normal, "f32", *case) for case in OPTIONS]
    stochastic = [race.run(normal, "f32", target, "stochastic") for target in STOCHASTIC]
    real, special = ([race.run(data, *pair) for pair in SHORT] for data in (weights(), special_heavy(normal)))
    print("timing from memory", file=sys.stderr)
    large = [race.run(normal, *pair, large=True) for pair in ENCODE + DECODE + HALVES + TF32]
    packed = [case for case in encode + decode if "packed" in case.times]

    rivals = [*PEERS, STAND_IN]
    shown = ["everyfloat", *rivals]
    return [
        Target("Into 8, 6 and 4 bits", encode, 2.5, rivals, shown, speedup=True),
        Target("Out of 8, 6 and 4 bits", decode, 2, rivals, shown, speedup=True),
        Target("To and from f16 and bf16", halves, 1, rivals, shown, speedup=True),
        Target("From memory", large, 1.15, ["move"], ["everyfloat", "move", "NumKong"]),
        Target("Other modes, policies and formats", options, 1, [STAND_IN], shown),
        Target("Stochastic rounding", stochastic, 2, [STAND_IN], shown),
        Target("Packed 6 and 4 bits", packed, 1.2, ["everyfloat"], ["packed", "everyfloat"], ours="packed"),
        Target("Real weights", real, 1, rivals, shown, speedup=True),
        Target("Special-heavy data", special, 1, rivals, shown, speedup=True),
    ]


def chart(targets: list[Target]) -> str:
    cases = {case.name: case.times for target in targets[:3] for case in target.cases}
    names = [f"{source} to {target}" for source, target in [*SHORT[:2], *SHORT[4:6], *SHORT[2:4]]]
    panels = {name: {it: cases[name][it] for it in ["everyfloat", *PEERS] if it in cases[name]} for name in names}
    return cast_chart.draw("Billions of elements a second: one thread, 65,536 elements. Longer is faster.", panels)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times bulk casts beside every peer.")
    parser.add_argument("--chart", type=Path, default=ROOT / "docs" / "casts.svg", help="where to draw the chart")
    arguments = parser.parse_args()

    cargo = ["--release", "--quiet", "--package", "everyfloat-benches", "--bin", "time_casts"]
    subprocess.run(["cargo", "build", *cargo], cwd=ROOT, check=True)
    # JAX has no thread setting, so everything is held to one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(["cargo", "run", *cargo], cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as rust,
        np.errstate(all="ignore"),
    ):
        targets = measure(Race(rust, Path(folder, "values.f32")))
    print(table(["work", "target", "range", "median", "result"], (target.summary() for target in targets)))
    print(*(target.details() for target in targets), sep="\n", end="")
    arguments.chart.write_text(chart(targets), encoding="utf-8")


if __name__ == "__main__":
    main()
