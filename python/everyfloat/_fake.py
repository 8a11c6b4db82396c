"""Training through a narrow format: its values on the way forward, and the gradient, kept or rounded, back."""

import sys
from typing import Any

from . import _native
from ._arrays import FormatLike, is_tensor
from ._recipe import fake_options, on_host
from ._scalar import Context

_Gradient = FormatLike | Context | dict[str, Any] | None


def _operators(x: Any, needs_operator: bool) -> Any:
    """The module with the operator of the framework of `x`, unless our kernels can take `x` as it is."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch and isinstance(x, torch.Tensor):
        from . import torch as _torch

        return _torch if needs_operator or torch.compiler.is_compiling() or not _torch.is_plain(x) else None
    if jax and isinstance(x, jax.Array):
        from . import _jax

        return None if _jax.is_plain(x) else _jax
    return None


def round_to(
    x: Any,
    to: FormatLike | Context,
    *,
    source: FormatLike | None = None,
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    like: str | None = None,
    seed: Any = None,
    offset: int = 0,
    random: Any = None,
    random_bits: int | None = None,
    out: Any = None,
    threads: int | None = None,
    gradient: _Gradient = None,
) -> Any:
    """Rounds an array to the format `to`, and returns those values in the dtype that it had.

    The options are those of `cast`, and `gradient` as in `fake_quantize`. Like that, it is an operator of PyTorch and
    JAX.
    """
    options: dict[str, Any] = {
        "source": source,
        "round": round,
        "overflow": overflow,
        "subnormals": subnormals,
        "like": like,
        "offset": offset,
        "threads": threads,
    }
    if (operators := _operators(x, gradient is not None or is_tensor(seed))) is None:
        return _native.round_to(x, to, seed=seed, random=random, random_bits=random_bits, out=out, **options)
    if out is not None or random is not None:
        raise TypeError("out= and random= need a plain array on the CPU, which nothing traces, and no gradient=")
    return operators.simulate(x, to, False, gradient, seed, None, options)


def fake_quantize(
    x: Any, to: FormatLike | Context, *, gradient: _Gradient = None, seed: Any = None, amax: Any = None, **options: Any
) -> Any:
    """The values that `x` has in a format or a scheme, in the dtype that it had.

    It is an operator of PyTorch and of JAX, which their compilers and transformations take, on any device. The options
    are those of `round_to` for a format, other than `out`, and of `quantize` for a scheme. A format with no infinity
    saturates, unless `overflow` or `like` says otherwise.

    - `gradient`: a format or a scheme to round the gradient into, or a dict of `to` and options for that. Without it,
      the gradient passes straight through.
    - `amax`: the largest magnitude to scale the whole tensor for, as a number or as a tensor with one element.
    - `seed`: a number. It may also be a tensor in PyTorch, and a key in JAX, which needs one or the other when tracing.
    """
    if "out" in options:
        raise TypeError("fake_quantize has no out, which could not carry the gradient: use round_to")
    if operators := _operators(x, gradient is not None or is_tensor(seed)) or _operators(amax, False):
        return operators.simulate(x, to, True, gradient, seed, amax, options)
    return on_host(x, to, fake_options(to, options), seed, amax)
