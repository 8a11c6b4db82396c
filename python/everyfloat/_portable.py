"""A recipe as integer operations of PyTorch or JAX, which run on any device and give the bits of our kernels."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._arrays import to_dtype
from ._emit import Program, emit_steps
from ._native import Format, random_key, storing
from ._recipe import is_scheme, on_host, recipe_of
from ._scaled import quantize
from ._words import Words

_RANDOM_BITS = 24
_MX_BLOCK = 32
_NAN_SCALE, _UNIT_SCALE = 255, 127


@dataclass(frozen=True)
class _Blocks:
    """What an MX scheme adds to a cast. Values are scaled in a wide format, where that only changes the exponent."""

    axis: int | None
    length: int
    thresholds: list[int]
    """For each code of the scale after the first, the least largest magnitude of a block that reaches it."""
    nan: int
    wide: Format
    widen: Program
    narrow: Program


@dataclass(frozen=True)
class Plan:
    there: Program
    back: Program
    blocks: _Blocks | None = None

    @property
    def word_bits(self) -> int:
        return max(self.there.word_bits, self.back.word_bits)


@functools.lru_cache(maxsize=256)
def plan_of(text: str, dtype: Any) -> Plan | None:
    """The plan for values of this dtype, unless they must go through the host."""
    recipe, own = recipe_of(text), to_dtype(dtype)
    if own.kind in "ciub":
        return None
    source, options = Format(own), {it: recipe.options[it] for it in recipe.options.keys() - {"threads", "offset"}}
    if not is_scheme(recipe.to):
        target = storing(recipe.to, [options.get(it) for it in ("round", "overflow", "subnormals", "like")])
        if target[0].bits > 64 or source.bits != 8 * own.itemsize:
            return None
        return Plan(emit_steps(source, recipe.to, **options), emit_steps(target[0], source, overflow=target[1]))
    axis, length, round = options.pop("axis", None), options.pop("block", _MX_BLOCK), options.pop("round", None)
    is_plain = (
        isinstance(axis, int | None)
        and isinstance(length, int)
        and options.get("scale_rule") not in ("search", "nearest")
    )
    if not (
        is_plain
        and recipe.to.lower().startswith("mxfp")
        and "scale" not in options
        and source.has_infinity
        and source.bits >= 16
    ):
        return None
    # Rounding to odd first changes nothing, if it keeps two bits more than the element, or than the random bits reach.
    is_short = source.bits == 16 or (source.bits == 32 and not recipe.is_stochastic)
    wide = Format.define(exponent_bits=10, precision=21) if is_short else Format.define(exponent_bits=13, precision=50)
    codes, nans = np.dtype(f"u{own.itemsize}"), np.full(1, np.nan, own)
    element = options.get("element") or quantize(nans, recipe.to).elements.dtype
    low, high = np.zeros(_NAN_SCALE, codes), np.full(_NAN_SCALE, np.array(np.inf, own).view(codes))
    for _ in range(source.bits):
        middle = low + (high - low) // 2
        scales = quantize(middle.view(own)[:, None], recipe.to, **options).scales.view(np.uint8).ravel()
        is_reached = scales > np.arange(_NAN_SCALE)
        low, high = np.where(is_reached, low, middle + 1), np.where(is_reached, middle, high)
    nan = int(on_host(nans, recipe.to, options, None, None).view(codes)[0])
    widen, narrow = emit_steps(source, wide, round="odd"), emit_steps(wide, source)
    blocks = _Blocks(axis, length, high.tolist(), nan, wide, widen, narrow)
    return Plan(emit_steps(wide, element, round=round, overflow="saturate"), emit_steps(element, wide), blocks)


def takes(plan: Plan | None, shape: tuple[int, ...]) -> bool:
    """Whether there is a plan, and the engine would not refuse this shape."""
    if plan is None or plan.blocks is None:
        return plan is not None
    axis = plan.blocks.axis
    return -len(shape) <= (axis or 0) < len(shape) and (axis is not None or len(shape) < 3 or shape[-1] >= 8)


def seeded_bits(words: Words, text: str, seed: int, count: int) -> Any:
    """The random bits that our kernels draw for so many elements, as docs/rounding.md specifies them."""
    first = recipe_of(text).options.get("offset", 0)
    parts: list[Any] = []
    while count > 0 or not parts:
        key, run = random_key(seed, first), min(count, 2**32 - first % 2**32, 2**30)
        state = words.module.arange(run, dtype=words.dtype, **words.place) + words.constant(first + key)
        state = (state ^ words.shift_right(state, 16)) * 0x7FEB352D
        state = (state ^ words.shift_right(state, 15) ^ words.constant(key >> 32)) * words.constant(0x846CA68B)
        parts.append(words.shift_right(state ^ words.shift_right(state, 16), 32 - _RANDOM_BITS))
        first, count = (first + run) % 2**64, count - run
    return words.module.concatenate(parts)


def run(words: Words, plan: Plan, x: Any, random: Any) -> Any:
    """`x` rounded. `random` has 24 random bits for each element, if rounding is stochastic."""

    def cast(program: Program, codes: Any, random: Any = None) -> Any:
        own = replace(words, bits=program.word_bits)
        return own.run(program, own.of(codes), None if random is None else own.of(random))

    integers = getattr(words.module, f"int{8 * x.dtype.itemsize}")
    codes, blocks = x.view(integers), plan.blocks
    if blocks is None:
        return words.convert(cast(plan.back, cast(plan.there, codes, random)), integers).view(x.dtype)
    scales = _scales(words, blocks, codes)
    wide = cast(blocks.widen, codes)
    shift = words.convert(scales - _UNIT_SCALE, wide.dtype) << blocks.wide.precision - 1

    def scaled(wide: Any, shift: Any) -> Any:
        return words.module.where(wide & (1 << blocks.wide.bits - 1) - 1 == 0, wide, wide + shift)

    rounded = cast(blocks.narrow, scaled(cast(plan.back, cast(plan.there, scaled(wide, -shift), random)), shift))
    nan = replace(words, bits=8 * x.dtype.itemsize).constant(blocks.nan)
    return words.module.where(scales == _NAN_SCALE, nan, words.convert(rounded, integers)).view(x.dtype)


def _scales(words: Words, blocks: _Blocks, codes: Any) -> Any:
    """The code of each element's scale."""
    module, axis = words.module, -1 if blocks.axis is None else blocks.axis
    magnitudes = codes.swapaxes(axis, -1) & (1 << 8 * codes.dtype.itemsize - 1) - 1
    *others, length = magnitudes.shape
    count = (length + blocks.length - 1) // blocks.length
    if length % blocks.length:
        padding = module.zeros((*others, count * blocks.length - length), dtype=codes.dtype, **words.place)
        magnitudes = module.concatenate([magnitudes, padding], axis=-1)
    largest = module.amax(magnitudes.reshape(*others, count, blocks.length), axis=-1)
    thresholds = module.asarray(blocks.thresholds, dtype=codes.dtype, **words.place)
    scales = module.searchsorted(thresholds, largest.reshape(-1), side="right").reshape(*others, count, 1)
    spread = module.broadcast_to(scales, (*others, count, blocks.length)).reshape(*others, count * blocks.length)
    return spread[..., :length].swapaxes(axis, -1)
