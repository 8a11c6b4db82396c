"""How far one array's values lie from another's."""

import json
from typing import Any

from . import _native
from ._arrays import FormatLike


def with_infinities(figures: dict[str, Any]) -> dict[str, Any]:
    """Figures from JSON, which spells an infinity as a word."""
    return figures | {key: float(figures[key]) for key in ("snr_db", "largest_error") if figures[key] is not None}


def compare(a: Any, b: Any, *, source: FormatLike | None = None) -> dict[str, Any]:
    """How the array `b` differs from the reference `a`, with the figures that `compare_files` gives for a tensor.

    Either may be a `ScaledArray`, which counts with its scales applied. Signed integers are values. Unsigned ones
    are codes, whose format `source` names.
    """
    figures, shape, names = _native.compare(a, b, source)
    storage = {key: {"format": name, "shape": list(shape)} for key, name in zip("ab", names, strict=True)}
    return storage | with_infinities(json.loads(figures))
