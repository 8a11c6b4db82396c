"""Samples the grid of operations on arrays, and prints the worst cells first. Install the package first.

The operations come from the package's own table, so none goes untimed. The peer is PyTorch on one thread, which is not
exact. Where it lacks the operation or the format, a cell is compared with our own `add` on normal data in that format.
"""

import argparse
import os
import random
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from tables import median_calls, table

import everyfloat as ef
from everyfloat import _native

USERS = ef.Format.define(exponent_bits=6, precision=14, name="e6m13")
FORMATS = [*map(ef.Format, ["f8E4M3FN", "bf16", "f16", "f32", "f64"]), USERS]
MODES = ["nearest-even"] * 5 + ["nearest-away", "toward-zero", "up", "down", "odd"]
DATA = ["normal"] * 4 + ["infinite", "NaN", "zero", "subnormal"]
SHAPES = {"24": (4, 6), "cache": (259, 271), "memory": (2048, 2048)}
LAYOUTS = ["flat"] * 4 + ["row", "column", "strided", "transposed"]

# What brings normal values into a function's domain, since results that are NaN count as special values.
DOMAINS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["sqrt", "rsqrt", "log", "log2", "log10", "log1p", "pow"], np.abs),
    **dict.fromkeys(["asin", "acos", "asinpi", "acospi", "atanh"], np.tanh),
    "acosh": np.cosh,
}

# PyTorch's name for an operation, where that is not ours.
PEERS = {
    "convert": "clone", "fma": "addcmul", "roundeven": "round", "rint": "round", "logistic": "sigmoid",
    "minnum": "fmin", "maxnum": "fmax", "scalbn": "ldexp", "powi": "pow", "compare_olt": "lt", "compare_ole": "le",
    "compare_ogt": "gt", "compare_oge": "ge", "compare_oeq": "eq", "compare_une": "ne", "round": "", "remainder": "",
    "complex_conj": "conj_physical",
}  # fmt: skip


@dataclass(frozen=True)
class Cell:
    operation: str
    format: ef.Format
    mode: str = "nearest-even"
    data: str = "normal"
    shape: str = "cache"
    layout: str = "flat"
    interface: str = "NumPy"

    def __str__(self) -> str:
        return (
            f"`{self.operation}` {self.format}, {self.mode}, {self.data}, {self.shape} {self.layout}, {self.interface}"
        )

    def values(self, seed: int, shape: tuple[int, ...]) -> Any:
        """Normal values, of which half may be replaced."""
        noise = np.random.default_rng(seed)
        values = noise.standard_normal(shape)
        values = DOMAINS.get(self.operation, np.positive)(values)
        tiny = values * float(self.format.smallest_normal) / 4
        others = {"infinite": -np.inf, "NaN": np.nan, "zero": 0.0, "subnormal": tiny}.get(self.data, values)
        return ef.cast(np.where(noise.random(shape) < 0.5, others, values), self.format)

    def operand(self, position: int, is_last: bool) -> Any:
        """The last operand has the cell's layout."""
        (rows, columns), layout = SHAPES[self.shape], self.layout if is_last else "flat"
        shapes = {"row": (columns,), "column": (rows, 1), "strided": (rows, 2 * columns), "transposed": (columns, rows)}
        shape = shapes.get(layout, (rows, columns))
        if self.operation.startswith("from_") or position == 1 and self.operation in ("scalbn", "powi"):
            largest = 8 if position else 1 << 20
            array = np.random.default_rng(position).integers(
                0, largest, shape, "u8" if "unsigned" in self.operation else "i8"
            )
        elif self.operation.startswith("complex_"):
            array = self.values(position, (*shape, 2)).view(f"c{self.format.bits // 4}")[..., 0]
        else:
            array = self.values(position, shape)
        return array[:, ::2] if layout == "strided" else array.T if layout == "transposed" else array

    def contenders(self) -> tuple[Callable[[], object], Callable[[], object] | None]:
        """Our call, and PyTorch's on the same memory if it has one."""
        context, count = ef.Context(self.format, round=self.mode), _native.arities()[self.operation]
        arrays = [self.operand(position, position + 1 == count) for position in range(count)]
        tensors = [tensor(array) for array in arrays]
        operands = tensors if self.interface == "PyTorch" else arrays
        if self.operation.startswith("compare_"):
            name, _, predicate = self.operation.rpartition("_")
            method = partial(getattr(context, name), predicate)
        else:
            method = getattr(context, self.operation)
        ours = partial(method, *operands, source=USERS if self.format == USERS else None, threads=1)
        name = PEERS.get(self.operation, self.operation.removeprefix("complex_"))
        peer = getattr(torch, name, None) if self.format.bits in (16, 32, 64) else None
        if self.operation.startswith(("from_signed", "to_signed")) and self.format.bits in (16, 32, 64):
            peer = partial(
                torch.Tensor.to,
                dtype=torch.int64 if "to_" in self.operation else getattr(torch, self.format.dtype.name),
            )
        return ours, peer and partial(peer, *tensors)

    def is_possible(self) -> bool:
        count = _native.arities()[self.operation]
        has_dtype = not self.operation.startswith("complex_") or self.format.name in ("f32", "f64")
        return has_dtype and (count > 1 or self.layout not in ("row", "column"))


def tensor(array: Any) -> Any:
    """The same memory, with PyTorch's dtype."""
    codes = array if array.dtype.kind == "c" else array.view(f"u{array.itemsize}")
    return torch.from_numpy(codes).view(getattr(torch, array.dtype.name))


def sample(seed: int, count: int) -> Iterator[Cell]:
    """Every operation comes once before any comes twice."""
    noise, operations = random.Random(seed), [it for it in _native.operations() if it not in ("dot", "sum")]
    noise.shuffle(operations)
    for index in range(count):
        while True:
            shape = noise.choices(list(SHAPES), [3, 6, 1])[0]
            choices: list[Any] = [
                noise.choice(it) for it in (FORMATS, MODES, DATA, [shape], LAYOUTS, ["NumPy", "PyTorch"])
            ]
            if (cell := Cell(operations[index % len(operations)], *choices)).is_possible():
                yield cell
                break


def main() -> None:
    parser = argparse.ArgumentParser(description="Samples the grid of operations on arrays.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=400)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    races: list[Any] = []
    others: list[Any] = []
    specials: list[Any] = []
    for cell in sample(options.seed, options.count):
        (ours, peer), plain = cell.contenders(), replace(cell, data="normal")
        reference = peer or replace(plain, operation="add", mode="nearest-even").contenders()[0]
        times = median_calls([ours, reference, *[plain.contenders()[0]] * (cell != plain)], 0.004)
        (races if peer else others).append((times[1] / times[0], times[0], str(cell)))
        specials += [(times[2] / times[0], times[0], str(cell))] if cell != plain else []
    for title, rows in ("PyTorch", races), ("our own add", others), ("the same cell on normal data", specials):
        median = statistics.median(ratio for ratio, *_ in rows)
        worst = ([cell, f"{time / 1000:,.1f} µs", f"{ratio:.2f}"] for ratio, time, cell in sorted(rows)[:20])
        table(
            f"The worst of {len(rows)} cells beside {title}; the median is {median:.2f}",
            ["cell", "time", "ratio"],
            worst,
        )


if __name__ == "__main__":
    main()
