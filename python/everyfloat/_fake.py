"""Training through a narrow format: its values on the way forward, and the gradient unchanged on the way back."""

from typing import Any

from ._arrays import FormatLike, detached, straight_through
from ._native import Format, read, round_to, schemes
from ._scalar import Context
from ._scaled import dequantize, quantize


def _is_scheme(to: object) -> bool:
    if not isinstance(to, str):
        return False
    if to.lower() in schemes():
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


def fake_quantize(x: Any, to: FormatLike | Context, **options: Any) -> Any:
    """The values that `x` has in a format or a scheme, in the dtype that it had.

    In PyTorch the gradient passes straight through, as it does through `x.to(narrow).to(x.dtype)`, but without being
    rounded itself. The options are those of `round_to` for a format, other than `out`, and of `quantize` for a scheme.
    A format with no infinity saturates, unless `overflow` or `like` says otherwise.
    """
    if "out" in options:
        raise TypeError("fake_quantize has no out, which could not carry the gradient: use round_to")
    if not _is_scheme(to):
        if _saturates(to, options):
            options["overflow"] = "saturate"
        return round_to(x, to, **options)
    plain, format = detached(x), read(detached(x), options.get("source"), "x")[1]
    return straight_through(dequantize(quantize(plain, str(to), **options), format, threads=options.get("threads")), x)
