"""Matrix products: exact, as a GPU's matrix unit computes them, and the error that any order of summation may have."""

import os
from typing import Any, TypeAlias

from . import _native
from ._arrays import FormatLike
from ._scalar import Context, Source

_Like: TypeAlias = str | os.PathLike[str] | None


def matmul(
    a: Any,
    b: Any,
    c: Any = None,
    to: FormatLike | Context = "f32",
    *,
    like: _Like = None,
    source: Source = None,
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    threads: int | None = None,
) -> Any:
    """`a @ b + c`, with each sum computed exactly and rounded once into `to`, or as a matrix unit computes it.

    `a` and `b` are arrays or CPU tensors of any formats, whose shapes combine as in `numpy.matmul`. Without `like`,
    either may be a `ScaledArray` of two axes. `c` broadcasts to the result, which is a tensor if any operand is one.

    - `like`: a matrix unit, such as "hopper-wgmma", or the path of a unit's file. `to` is then the format of the
      accumulator and of `c`.
    - `source`: the format of `a` and `b`, or a pair with one for each, where the dtype does not say. With "tf32", the
      low 13 bits of a float32 are ignored, as a unit ignores them.
    - `round`, `overflow`, `subnormals`: as in `Context`, for the exact product.
    - `threads`: the most to use; by default, one per core. The result does not depend on it.
    """
    like = None if like is None else os.fspath(like)
    context = _native.Context(to, like=like, round=round, overflow=overflow, subnormals=subnormals)
    return _native.matmul(context, (a, b, c), source, threads, False)


def matmul_error_bound(
    a: Any,
    b: Any,
    c: Any = None,
    accumulator: FormatLike = "f32",
    *,
    like: _Like = None,
    source: Source = None,
    threads: int | None = None,
) -> Any:
    """For each element of `a @ b + c`, a float64 bound on the error of a kernel that sums in `accumulator`.

    It holds for any order of summation and any rounding mode, so it is a tolerance that no correct kernel exceeds. With
    `like`, it holds for that matrix unit's blocks in any order. It is infinite where the sum might overflow or a term
    is not finite. The other arguments are those of `matmul`.
    """
    context = _native.Context(accumulator, like=None if like is None else os.fspath(like))
    return _native.matmul(context, (a, b, c), source, threads, True)
