"""Times each kind of job on arrays beside its peer, and folding beside MLIR. Install the package first.

A figure is the peer's time over ours, on one core. It exits with 1 if the worst job of a kind misses that kind's least
ratio. `--no-folding` leaves out the part that needs cargo and mlir-opt-22, and other arguments pick kinds by a word.
"""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from grid import Cell, tensor
from tables import ROOT, median_calls, table

import everyfloat as ef

Job = tuple[str, Callable[[], object], Callable[[], object]]
WIDE = ["bf16", "f16", "f32", "f64"]


def normal(format: str, shape: tuple[int, ...] = (259, 271), seed: int = 0) -> Any:
    return ef.cast(np.random.default_rng(seed).standard_normal(shape), format)


def cells(operations: str, formats: list[str] = WIDE, **options: str) -> Iterator[Job]:
    for operation in operations.split():
        for format in formats:
            ours, peer = Cell(operation, ef.Format(format), **options).contenders()
            yield f"{operation} {format}", ours, peer or ours


def other_operands() -> Iterator[Job]:
    yield from cells("fma")
    yield from ((f"{name} up", *calls) for name, *calls in cells("add mul", mode="up"))  # type: ignore[misc]
    for format in WIDE:
        x = normal(format)
        yield f"mul by 0.1 {format}", partial(ef.Context(format).mul, x, 0.1), partial(torch.mul, tensor(x), 0.1)


def masked() -> Iterator[Job]:
    for format in WIDE:
        x, mask = normal(format), ef.cast(np.where(normal("f32", seed=1) < 0, -np.inf, 0), format)
        yield (
            f"add a mask {format}",
            partial(ef.Context(format).add, x, mask),
            partial(torch.add, tensor(x), tensor(mask)),
        )
    yield from cells("mul", data="infinite")


def sums() -> Iterator[Job]:
    for format in WIDE:
        context, x, y = ef.Context(format), normal(format, (70_001,)), normal(format, (70_001,), 1)
        yield f"sum {format}", partial(context.sum, x), partial(torch.sum, tensor(x))
        yield f"dot {format}", partial(context.dot, x, y), partial(torch.dot, tensor(x), tensor(y))
        for axis in 0, 1:
            matrix = normal(format)
            yield (
                f"sum of axis {axis} {format}",
                partial(context.sum, matrix, axis=axis),
                partial(torch.sum, tensor(matrix), axis),
            )


def complex_products() -> Iterator[Job]:
    z, w = (normal("f32", (70_000, 2), seed).view("c8") for seed in (0, 1))
    yield "f32", partial(ef.Context("f32").complex_mul, z, w), partial(np.multiply, z, w)


def from_integers() -> Iterator[Job]:
    for dtype in "int8", "int32", "int64":
        n = np.random.default_rng(0).integers(0, min(np.iinfo(dtype).max, 1 << 20), 70_000, dtype)
        yield dtype, partial(ef.cast, n, "bf16"), partial(torch.from_numpy(n).to, torch.bfloat16)


def to_integers() -> Iterator[Job]:
    x, context = ef.cast(normal("f32") * 30, "bf16"), ef.Context("bf16", round="toward-zero")
    for bits in 8, 32, 64:
        yield (
            f"int{bits}",
            partial(context.to_signed, x, bits=bits),
            partial(tensor(x).to, getattr(torch, f"int{bits}")),
        )


def long_doubles() -> Iterator[Job]:
    for source, target in ("f64", "f80"), ("f80", "f64"):
        x = normal(source)
        yield f"{source} to {target}", partial(ef.cast, x, target), partial(x.astype, ef.Format(target).dtype)


def channels_last() -> Iterator[Job]:
    x = torch.randn(4, 32, 23, 23).contiguous(memory_format=torch.channels_last)
    yield "f32 to bf16", partial(ef.cast, x, "bf16"), partial(x.to, torch.bfloat16)


def small(is_cast: bool, on_tensors: bool) -> Iterator[Job]:
    x, y, library = normal("f32", (24,)), normal("bf16", (24,)), torch if on_tensors else np
    x, y = (tensor(x), tensor(y)) if on_tensors else (x, y)
    if is_cast:
        yield "f32 to bf16", partial(ef.cast, x, "bf16"), partial(x.to if on_tensors else x.astype, y.dtype)
    else:
        yield "bf16", partial(ef.Context("bf16").add, y, y), partial(library.add, y, y)


def quantizing(format: str, **options: Any) -> Iterator[Job]:
    for scheme in "mxfp4", "mxfp8", "nvfp4", "fp8-channel":
        ours = partial(ef.quantize, normal(format, (256, 288)), scheme, **options)
        yield scheme, ours, partial(ef.quantize, normal("f32", (256, 288)), scheme)


def products(shapes: list[tuple[tuple[int, ...], tuple[int, ...]]]) -> Iterator[Job]:
    def peer(a: Any, b: Any) -> Any:
        return (a.astype("f8") @ b.astype("f8")).astype("f4")

    for format in "bf16", "f32":
        for left, right in shapes:
            a, b = normal(format, left), normal(format, right, 1)
            yield f"{left} by {right} {format}", partial(ef.matmul, a, b), partial(peer, a, b)


def comparing() -> Iterator[Job]:
    def peer(a: Any, b: Any) -> Any:
        error = a.double() - b.double()
        return (a.double().square().sum() / error.square().sum()).log10(), error.abs().max()

    a, b = normal("f32"), normal("bf16")
    yield "f32 and bf16", partial(ef.compare, a, b), partial(peer, tensor(a), tensor(b))


def in_fp8() -> Iterator[Job]:
    x, y, context = normal("f8E4M3FN"), normal("f8E4M3FN", seed=1), ef.Context("f8E4M3FN")
    yield "add", partial(context.add, x, y), partial(np.add, x, y)
    yield "exp", partial(context.exp, x), partial(np.exp, x)


# Each kind's jobs, and its least ratio. The peer is PyTorch unless another is named.
KINDS: dict[str, tuple[Iterator[Job], float]] = {
    "signs, minima, maxima, `floor` and its siblings": (cells("neg abs copysign minimum maxnum floor roundeven"), 0.7),
    "comparisons; `add` and `div`": (cells("compare_olt add div"), 0.7),
    "a broadcast row": (cells("add", layout="row"), 0.7),
    "a broadcast column": (cells("mul", layout="column"), 0.7),
    "`fma`; rounding up; a Python number": (other_operands(), 0.4),
    "half of the values infinite": (masked(), 0.5),
    "common functions in f32": (cells("exp expm1 log log1p sin cos sinh tanh logistic rsqrt", ["f32"]), 0.5),
    "`tan`, `erf` and `atan` in f32": (cells("tan erf atan", ["f32"]), 0.5),
    "`pow`, `atan2`, `hypot` and `fmod` up to f32": (cells("pow atan2 hypot fmod", WIDE[:3]), 0.5),
    "functions in f64": (cells("exp log sin tan tanh erf atan asin pow atan2 hypot", ["f64"]), 0.25),
    "exact `sum` and `dot`": (sums(), 0.15),
    "complex multiplication, beside NumPy": (complex_products(), 0.1),
    "integers to bf16": (from_integers(), 0.7),
    "bf16 to integers": (to_integers(), 0.5),
    "f80 to and from f64, beside NumPy": (long_doubles(), 0.5),
    "a cast of a channels-last tensor": (channels_last(), 0.7),
    "24 values: a cast, beside ml_dtypes": (small(True, False), 0.7),
    "24 values: `add`, beside ml_dtypes": (small(False, False), 0.5),
    "24 values: a cast of a tensor": (small(True, True), 0.5),
    "24 values: `add` of tensors": (small(False, True), 0.25),
    "`quantize` down the columns, beside our plain one": (quantizing("f32", axis=0), 0.33),
    "`quantize` from f64, likewise": (quantizing("f64"), 0.33),
    "`quantize` stochastically, likewise": (quantizing("f32", round="stochastic", seed=1), 0.25),
    "`matmul` of a vector and a matrix, beside NumPy in f64": (
        products([((259,), (259, 271)), ((259, 271), (271,))]),
        0.7,
    ),
    "`matmul` of 16 by 16, likewise": (products([((16, 16), (16, 16))]), 0.25),
    "`compare`, beside its formula in PyTorch": (comparing(), 1),
    "f8E4M3FN, beside ml_dtypes": (in_fp8(), 20),
}


def main() -> None:
    folding = ["cargo", "bench", "--quiet", "--package", "everyfloat-benches", "--bench", "fold"]
    run = partial(subprocess.run, cwd=ROOT)
    words = [word for word in sys.argv[1:] if not word.startswith("--")]
    folds = "--no-folding" not in sys.argv and not words
    if folds:
        run([*folding, "--no-run"], check=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    rows, is_met = [], True
    for kind, (jobs, least) in KINDS.items():
        if words and not any(word in kind for word in words):
            continue
        races = sorted(
            (times[1] / times[0], name, times[0]) for name, *calls in jobs for times in [median_calls(calls)]
        )
        if "--all" in sys.argv:
            print(*(f"{name}: {ratio:.2f} ({time / 1000:.1f} µs)" for ratio, name, time in races), sep="; ")
        ratios = [ratio for ratio, *_ in races]
        rows.append([kind, f"{ratios[0]:.2f}", f"{statistics.median(ratios):.2f}", f"{ratios[-1]:.2f}", f"{least}"])
        is_met &= ratios[0] >= least
    table("Operations on arrays", ["kind", "worst", "median", "best", "target"], rows)
    folds_fast = not folds or run(folding).returncode == 0
    sys.exit(not (is_met and folds_fast))


if __name__ == "__main__":
    main()
