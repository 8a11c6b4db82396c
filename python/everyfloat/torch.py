"""`round_to` and `fake_quantize` as an operator of PyTorch. The first tensor imports this module.

Import it yourself to load an exported program, or a saved `ScaledArray`, before that. It has no public names.
"""

import os
from typing import Any

import torch
from torch import Tensor

from . import _portable
from ._arrays import jit_watcher
from ._recipe import is_scheme, on_host, recipe_of, spell, spell_gradient
from ._scaled import trust_in_pytorch
from ._words import Words

__all__: list[str] = []

trust_in_pytorch()

_is_tracing = jit_watcher()


def _is_transformed() -> bool:
    return bool(torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0)


def _is_on_host(x: Tensor) -> bool:
    return bool(x.is_cpu and "EVERYFLOAT_PORTABLE" not in os.environ)


def is_plain(x: Tensor) -> bool:
    """Whether it is a tensor on the CPU that nothing traces or transforms."""
    is_watched = torch._C._len_torch_dispatch_stack() or torch._C._len_torch_function_stack() or _is_tracing()
    return type(x) in (Tensor, torch.nn.Parameter) and _is_on_host(x) and not is_watched and not _is_transformed()


def _plan(x: Tensor, text: str, amax: Tensor | None) -> _portable.Plan | None:
    """The plan in integer operations, if this tensor should take it."""
    if _is_on_host(x) or x.is_meta or amax is not None:
        return None
    with torch.utils._python_dispatch._disable_current_modes():
        plan = _portable.plan_of(text, x.dtype)
    return plan if _portable.takes(plan, x.shape) else None


def _on_device(x: Tensor, text: str, plan: _portable.Plan, seed: int | None) -> Tensor:
    words, random = Words(torch, Tensor.to, {"device": x.device}), None
    if seed is not None:
        random = _portable.seeded_bits(words, text, seed, int(x.numel())).reshape(x.shape)
    elif recipe_of(text).is_stochastic:
        random = torch.randint_like(x, 2**24, dtype=torch.int32)
    rounded: Tensor = _portable.run(words, plan, x.detach(), random)
    return rounded


@torch.library.custom_op("everyfloat::round", mutates_args=())
def _operator(x: Tensor, forward: str, backward: str, seed: Tensor | None, amax: Tensor | None) -> Tensor:
    recipe = recipe_of(forward)
    number = recipe.seed if seed is None else int(seed) % 2**64
    if plan := _plan(x, forward, amax):
        return _on_device(x, forward, plan, number).contiguous()
    rounded: Tensor = on_host(x.detach().cpu(), recipe.to, recipe.options, number, amax)
    return rounded.contiguous().to(x.device)


@_operator.register_fake
def _(x: Tensor, *_: Any) -> Tensor:
    return x.new_empty(x.shape)


@_operator.register_vmap
def _(batch: Any, axes: tuple[int | None, ...], *operands: Any) -> tuple[Tensor, int | None]:
    recipe = recipe_of(operands[1])
    if not is_scheme(recipe.to) and not recipe.is_stochastic:
        return _operator(*operands), axes[0]
    # Each member of the batch has its own scales, and numbers its elements from zero.
    pairs = list(zip(operands, axes, strict=True))
    members = ([it if axis is None else it.select(axis, n) for it, axis in pairs] for n in range(batch.batch_size))
    return torch.stack([_operator(*member) for member in members]), 0


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.recipe = inputs[2]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return _apply(gradient, ctx.recipe, "", None, None) if ctx.recipe else gradient, None, None, None, None


_operator.register_autograd(_backward, setup_context=_remember)


class _Function(torch.autograd.Function):
    """The same for `torch.func` and forward mode, which take no operator's own gradient, and for a device, where a
    compiler should see the integer operations and fuse them."""

    generate_vmap_rule = True
    setup_context = staticmethod(_remember)
    backward = staticmethod(_backward)

    @staticmethod
    def forward(x: Tensor, forward: str, backward: str, seed: Tensor | None, amax: Tensor | None) -> Tensor:
        if seed is None and (plan := _plan(x, forward, amax)):
            return _on_device(x, forward, plan, recipe_of(forward).seed)
        rounded: Tensor = _operator(x.detach(), forward, backward, seed, amax)
        return rounded

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Tensor:
        return tangent.clone()


@torch.compiler.allow_in_graph
def _apply(x: Tensor, forward: str, backward: str, seed: Tensor | None, amax: Tensor | None) -> Any:
    # A graph that is kept must hold the operator, since that carries the gradient.
    is_kept = torch.compiler.is_exporting() or _is_tracing()
    is_inline = not is_kept and seed is None and _plan(x, forward, amax) is not None
    if seed is None and not is_inline and recipe_of(forward).draws:
        seed = torch.randint(2**63 - 1, (), device="cpu")
    return (_Function.apply if is_inline or _is_transformed() else _operator)(x, forward, backward, seed, amax)


_spell, _spell_gradient = map(torch.compiler.assume_constant_result, [spell, spell_gradient])


def simulate(x: Tensor, to: Any, is_fake: bool, gradient: Any, seed: Any, amax: Any, options: dict[str, Any]) -> Any:
    if not (x.is_floating_point() or x.is_complex()):
        raise TypeError(f"x has dtype {x.dtype}, which cannot hold rounded values")
    if torch.compiler.is_compiling() and isinstance(seed, int) and 0 <= seed < 2**63:
        # As an operand, the seed can change from step to step without another compilation.
        seed = torch.scalar_tensor(seed, dtype=torch.int64, device="cpu")
    seed, number = (seed, None) if isinstance(seed, Tensor) else (None, seed)
    if amax is not None:
        amax = (
            amax.detach() if isinstance(amax, Tensor) else torch.scalar_tensor(amax, dtype=torch.float64, device="cpu")
        )
    return _apply(x, _spell(to, is_fake, number, options), _spell_gradient(gradient), seed, amax)
