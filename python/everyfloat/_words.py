"""One interpreter of emitted programs, on the integer arrays of PyTorch or of JAX."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._emit import Program

_PLAIN = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shift-left": operator.lshift,
    "equal": operator.eq,
    "not": operator.invert,
}


@dataclass(frozen=True)
class Words:
    """Unsigned words in a framework's signed integers, since PyTorch has few operations on unsigned ones."""

    module: Any
    """`torch` or `jax.numpy`."""
    convert: Callable[[Any, Any], Any]
    """Converts an array of integers to a dtype."""
    place: dict[str, Any]
    """The arguments that make a new array on the right device."""
    bits: int = 32

    @property
    def dtype(self) -> Any:
        return getattr(self.module, f"int{self.bits}")

    def constant(self, word: int) -> Any:
        half = 1 << self.bits - 1
        return self.module.full((), (word + half) % (2 * half) - half, dtype=self.dtype, **self.place)

    def of(self, integers: Any) -> Any:
        """Integers of any width as words, extended with zeros."""
        bits, words = 8 * integers.dtype.itemsize, self.convert(integers, self.dtype)
        return words & (1 << bits) - 1 if bits < self.bits else words

    def shift_right(self, word: Any, count: Any) -> Any:
        return word >> count & ~(self.constant(1 << self.bits - 1) >> count << 1)

    def run(self, program: Program, code: Any, random: Any = None) -> Any:
        """The result for each word of `code`. The program must have words of this width."""
        top, module = 1 << self.bits - 1, self.module
        known = {"code": (code, 2 * top - 1), "random": (random, 2 * top - 1)}
        for step in program.steps:
            pairs = [known[it] if isinstance(it, str) else (self.constant(it), it) for it in step.operands]
            operands, is_signed = [it[0] for it in pairs], any(it[1] >= top for it in pairs)
            if step.operator in ("less", "min", "max"):
                less = operator.lt(*(it ^ self.constant(top) if is_signed else it for it in operands))
                sides = operands if step.operator == "min" else operands[::-1]
                value = less if step.operator == "less" else module.where(less, *sides)
            elif step.operator == "shift-right":
                value = self.shift_right(*operands) if is_signed else operands[0] >> operands[1]
            elif step.operator == "leading-zeros":
                value = self._leading_zeros(*pairs[0])
            else:
                plain: Any = _PLAIN.get(step.operator, module.where)
                value = plain(*operands)
            known[step.name] = value, step.largest
        return known[program.result][0] if isinstance(program.result, str) else code * 0 | self.constant(program.result)

    def _leading_zeros(self, word: Any, largest: int) -> Any:
        """A binary search. A significand never reaches the top of a word."""
        count = self.constant(self.bits)
        for level in reversed(range((largest.bit_length() - 1).bit_length())):
            high = word >> (1 << level)
            count, word = (
                self.module.where(high != 0, count - (1 << level), count),
                self.module.where(high != 0, high, word),
            )
        return count - word
