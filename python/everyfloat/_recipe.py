"""A rounding to simulate, as text that a traced graph can store, and running one with our kernels."""

import functools
import json
from dataclasses import dataclass
from typing import Any

from ._arrays import detached, straight_through
from ._native import Format, read, round_to, schemes
from ._scalar import Context
from ._scaled import dequantize, fields_of, quantize


def is_scheme(to: object) -> bool:
    if not isinstance(to, str):
        return False
    if to.lower() in schemes() or to.endswith(".toml"):
        return True
    try:
        Format(to)
    except ValueError as error:
        raise ValueError(f"{error}; the schemes are {', '.join(schemes())}") from None
    return False


def _saturates(to: Any, options: dict[str, Any]) -> bool:
    """Whether the format has no infinity, and neither the options nor those of a context say what overflow gives."""
    if options.get("overflow") or options.get("like"):
        return False
    return _saturates(to._base, to._options) if isinstance(to, Context) else not Format(to).has_infinity


def fake_options(to: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options with the defaults of `fake_quantize`."""
    return options | {"overflow": "saturate"} if not is_scheme(to) and _saturates(to, options) else options


def on_host(x: Any, to: Any, options: dict[str, Any], seed: int | None, amax: Any) -> Any:
    """Rounds an array on the CPU to a format or a scheme, and back."""
    if not is_scheme(to):
        if amax is not None:
            raise TypeError('amax= needs a scheme with a scale for the whole tensor, such as "fp8-tensor"')
        return round_to(x, to, seed=seed, **options)
    plain, format = detached(x), read(detached(x), options.get("source"), "x")[1]
    scaled = quantize(plain, to, seed=seed, amax=None if amax is None else float(detached(amax)), **options)
    return straight_through(dequantize(scaled, format, threads=options.get("threads")), x)


def _spell(value: Any) -> Any:
    """What JSON stores for a context, a format or a dtype."""
    if isinstance(value, Context):
        return {"context": value._base, "options": value._options}
    if hasattr(value, "__index__"):
        return int(value)
    return {"fields": fields_of(Format(value))}


def _read(entries: dict[str, Any]) -> Any:
    if "context" in entries:
        return Context(entries["context"], **entries["options"])
    if "fields" in entries:
        return Format.define(**entries["fields"])
    return {name: tuple(value) if isinstance(value, list) else value for name, value in entries.items()}


@dataclass(frozen=True, eq=False)
class Recipe:
    to: Any
    options: dict[str, Any]
    seed: int | None

    @property
    def is_stochastic(self) -> bool:
        own = isinstance(self.to, Context) and self.to._exact is not None
        return bool(self.options.get("round", "stochastic" if own else "").lower() == "stochastic")

    @property
    def draws(self) -> bool:
        """Whether each call needs random bits of its own."""
        return self.is_stochastic and self.seed is None


@functools.lru_cache(maxsize=256)
def recipe_of(text: str) -> Recipe:
    return Recipe(**json.loads(text, object_hook=_read))


def spell(to: Any, is_fake: bool, seed: int | None, options: dict[str, Any]) -> str:
    """The text of a recipe. What is wrong with it is raised now, and not when a graph first runs."""
    options = {name: value for name, value in options.items() if value is not None and (name, value) != ("offset", 0)}
    if names := sorted(options.keys() & {"source", "random"}):
        raise TypeError(f"{names[0]}= needs a plain array on the CPU, which nothing traces")
    if is_fake:
        options = fake_options(to, options)
    if is_fake and is_scheme(to):
        quantize([[0.0]], to, seed=seed, **(options | {"axis": None}))
    else:
        round_to([], to, seed=seed, **options)
    return json.dumps({"to": to, "options": options, "seed": seed}, default=_spell)


def spell_gradient(gradient: Any) -> str:
    """The text of the recipe for the way back, which is empty if there is none."""
    options = dict(gradient) if isinstance(gradient, dict) else {"to": gradient}
    return "" if gradient is None else spell(options.pop("to"), True, options.pop("seed", None), options)
