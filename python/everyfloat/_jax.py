"""`round_to` and `fake_quantize` as an operator of JAX. This module is imported with the first array."""

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import _portable
from ._recipe import on_host, recipe_of, spell, spell_gradient
from ._words import Words


def is_plain(x: jax.Array) -> bool:
    """Whether it is an array on the CPU that nothing traces."""
    if isinstance(x, jax.core.Tracer) or "EVERYFLOAT_PORTABLE" in os.environ:
        return False
    return all(device.platform == "cpu" for device in x.devices())


def _round(x: Any, text: str, key: Any, amax: Any) -> Any:
    recipe, words = recipe_of(text), Words(jnp, jnp.astype, {})
    if recipe.draws and key is None:
        raise ValueError("a traced call would draw the same bits each time: give seed= a key from jax.random")
    plan = _portable.plan_of(text, x.dtype)
    if plan and amax is None and _portable.takes(plan, x.shape) and (plan.word_bits == 32 or jax.config.jax_enable_x64):
        random = None
        if recipe.seed is not None:
            random = _portable.seeded_bits(words, text, recipe.seed, x.size).reshape(x.shape)
        elif recipe.draws:
            random = jax.random.bits(key, x.shape, jnp.uint32).view(jnp.int32)
        return _portable.run(words, plan, x, random)

    def on_the_host(x: Any, halves: Any, amax: Any) -> Any:
        seed = recipe.seed if halves is None else int(halves[0]) << 32 | int(halves[1])
        return on_host(np.asarray(x), recipe.to, recipe.options, seed, fixed if amax is None else amax.item())

    # A number stays on the host, where JAX cannot round it to 32 bits.
    passed, fixed = (amax, None) if isinstance(amax, jax.Array) else (None, amax)
    halves = jax.random.bits(key, (2,), jnp.uint32) if recipe.draws else None
    result = jax.ShapeDtypeStruct(x.shape, x.dtype)
    return jax.pure_callback(on_the_host, result, x, halves, passed, vmap_method="sequential")


def simulate(x: Any, to: Any, is_fake: bool, gradient: Any, seed: Any, amax: Any, options: dict[str, Any]) -> Any:
    key, number = (seed, None) if isinstance(seed, jax.Array) else (None, seed)
    if key is not None and key.ndim == 0 and jnp.issubdtype(key.dtype, jnp.integer):
        key = jax.random.key(key)
    forward, backward = spell(to, is_fake, number, options), spell_gradient(gradient)
    if not jnp.issubdtype(x.dtype, jnp.inexact):
        raise TypeError(f"x has dtype {x.dtype}, which cannot hold rounded values")
    amax = jax.lax.stop_gradient(amax) if isinstance(amax, jax.Array) else amax
    rounded = _round(jax.lax.stop_gradient(x), forward, key, amax)
    if not backward:
        return _straight_through(x, rounded)

    @jax.custom_vjp
    def through(x: Any, rounded: Any, key: Any) -> Any:
        return rounded

    def back(key: Any, gradient: Any) -> tuple[Any, None, None]:
        return _round(gradient, backward, None if key is None else jax.random.fold_in(key, 1), None), None, None

    through.defvjp(lambda _, rounded, key: (rounded, key), back)
    return through(x, rounded, key)


@jax.custom_jvp
def _straight_through(x: Any, rounded: Any) -> Any:
    return rounded


_straight_through.defjvp(lambda values, tangents: (_straight_through(*values), tangents[0]))
