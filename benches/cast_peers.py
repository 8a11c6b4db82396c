"""The Python libraries' casts on one thread, each through its fastest interface."""

import time
from collections.abc import Callable
from typing import Any

import jax
import ml_dtypes
import numkong
import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
Routine = Callable[[], object]

NARROW: dict[str, Any] = {
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E3M4": ml_dtypes.float8_e3m4,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "f8E5M3FNU": ml_dtypes.float8_e5m3fnu,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
DTYPES: dict[str, Any] = NARROW | {"bf16": ml_dtypes.bfloat16, "f16": np.float16, "f32": np.float32}
NUMKONG = {"f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2"}
NUMKONG |= {name: name for name in ("bf16", "f16", "f32")}
NOT_IN_JAX = {"f8E5M3FNU", "f6E2M3FN", "f6E3M2FN"}

torch.set_num_threads(1)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)


def buffer(name: str, length: int) -> Array:
    """An array that starts on a cache line, as the Rust contenders' do."""
    memory = np.zeros(length * np.dtype(DTYPES[name]).itemsize + 63, np.uint8)
    return np.frombuffer(memory, DTYPES[name], length, offset=-memory.ctypes.data % 64)


def routines(values: Array, source: str, target: str, length: int, names: list[str]) -> dict[str, Routine]:
    """Those of the named peers that have this cast, on `values` repeated, each with its output checked."""
    if not {source, target} <= DTYPES.keys():
        return {}
    given, output = buffer(source, length), buffer(target, length)
    given.reshape(-1, len(values))[:] = values.astype(DTYPES[source])
    found: dict[str, Routine] = {"ml_dtypes": lambda: np.copyto(output, given, casting="unsafe")}
    if {source, target} <= NUMKONG.keys():
        found["NumKong"] = lambda: numkong.astype(given, NUMKONG[target], out=output)
    if hasattr(torch, given.dtype.name) and hasattr(torch, output.dtype.name):
        a, b = (torch.from_numpy(it.view(np.uint8)).view(getattr(torch, it.dtype.name)) for it in (given, output))
        found["PyTorch"] = lambda: b.copy_(a)
    if "JAX" in names and not {source, target} & NOT_IN_JAX:
        array = jax.device_put(given)
        compiled = jax.jit(lambda it: it.astype(output.dtype)).lower(array).compile()
        found["JAX"] = lambda: compiled(array).block_until_ready()

    found = {name: routine for name, routine in found.items() if name in names}
    for name, routine in found.items():
        output[-len(values) :].view(np.uint8).fill(0)
        returned = routine()
        result = np.asarray(returned) if name == "JAX" else output
        if not is_cast(given[-len(values) :], result[-len(values) :]):
            raise SystemExit(f"{name} does not give the nearest values from {source} to {target}")
    return found


def is_cast(given: Array, result: Array) -> bool:
    """Whether each value became a nearest one.

    Peers differ on ties, on NaN, beyond the target's range and near f32's subnormals, so those may go any way.
    """
    exact, rounded = given.astype(np.float64), result.astype(np.float64)
    ordinary = np.isfinite(exact) & (abs(exact) >= 2.0**-125)
    if result.itemsize == 4:
        return bool(ordinary.any() and (exact == rounded)[ordinary].all())
    codes = np.arange(2 ** ml_dtypes.finfo(result.dtype).bits, dtype=f"u{result.itemsize}")
    grid = codes.view(result.dtype).astype(np.float64)
    grid = np.unique(grid[np.isfinite(grid)])
    ordinary &= (grid[0] < exact) & (exact <= grid[-1])
    exact, rounded = exact[ordinary], rounded[ordinary]
    above = np.searchsorted(grid, exact)
    nearest = np.minimum(grid[above] - exact, exact - grid[above - 1])
    return bool(ordinary.any() and (abs(rounded - exact) == nearest).all())


def best(routine: Routine, length: int, turns: int) -> float:
    """The fastest call's nanoseconds per element, over turns of half a millisecond."""
    calls = []
    for _ in range(turns):
        end = time.perf_counter_ns() + 500_000
        while (start := time.perf_counter_ns()) < end:
            routine()
            calls.append(time.perf_counter_ns() - start)
    return min(calls) / length
