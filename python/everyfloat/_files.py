"""The command's jobs on files. Each returns the report that `--json` prints, and issues its warnings."""

import json
import os
import warnings
from collections.abc import Iterable
from typing import Any, TypeAlias

from . import _native
from ._arrays import FormatLike
from ._compare import with_infinities
from ._native import Format
from ._scalar import Context

_Path: TypeAlias = str | os.PathLike[str]
_Globs: TypeAlias = str | Iterable[str]


def _words(words: str | Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def _globs(include: _Globs, exclude: _Globs) -> tuple[list[str], list[str]]:
    return _words(include), _words(exclude)


def _run(text: str) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(text)
    for message in report["warnings"]:
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return report


def cast_file(
    input: _Path,
    output: _Path,
    to: FormatLike | Context,
    *,
    round: str | None = None,
    overflow: str | None = None,
    subnormals: str | None = None,
    like: str | None = None,
    seed: int | None = None,
    store: FormatLike | None = None,
    include: _Globs = (),
    exclude: _Globs = (),
    source: FormatLike | None = None,
    source_layout: str | None = None,
    layout: str | None = None,
    count: int | None = None,
    allow_underflow: bool = False,
    force: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """Converts a .safetensors file, a model's folder, a .npy file or raw data, and reports what that lost.

    The output appears only when it is whole, and replaces nothing unless `force` is set. Rounding is as in `cast`.
    `store` is a wider format in which to write the rounded values. `include` and `exclude` are globs of tensors' names.
    `source`, `source_layout` and `count` describe raw input, and `layout` raw output. Give the layout to
    have a file taken as raw whatever its first bytes or its name suggest.

    A checkpoint is refused if a value would become NaN or infinite, unless `overflow` or `like` is given, and if most
    of its nonzero values would become zero, unless `allow_underflow` is set.
    """
    rounding, layouts = (round, overflow, subnormals, like), (source_layout, layout)
    formats = [None if format is None else Format(format) for format in (source, store)]
    paths, globs, switches = (input, output), _globs(include, exclude), (allow_underflow, force)
    return _run(_native.cast_file(paths, to, rounding, seed, formats, layouts, count, globs, switches, threads))


def quantize_file(
    input: _Path,
    output: _Path,
    scheme: str,
    *,
    scale_rule: str | None = None,
    dialect: str = "compressed-tensors",
    loader: str = "transformers",
    activations: str | None = None,
    include: _Globs = (),
    exclude: _Globs = (),
    ignore_key: str | Iterable[str] = (),
    force: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """Quantizes the matrices of a .safetensors file or a model's folder, which may be quantized already.

    `scheme` and `scale_rule` are as in `quantize`, and the other options as in `cast_file`. Without `include`, it
    leaves out embeddings, the output head and expert routers. `dialect` may also be "deepseek", "gpt-oss" or "comfyui".
    `loader` may also be "vllm" or "none"; a result that it would misread is refused.
    `activations="dynamic"` has the config declare that a server quantizes activations as it runs.
    """
    words, globs = (scale_rule, dialect, activations, loader), _globs(include, exclude)
    return _run(_native.quantize_file((input, output), scheme, words, globs, _words(ignore_key), force, threads))


def dequantize_file(
    input: _Path,
    output: _Path,
    to: FormatLike = "bf16",
    *,
    dialect: str | None = None,
    ignore_key: str | Iterable[str] = (),
    force: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """Applies the scales of a checkpoint, and writes plain values of bf16, f16 or f32.

    `dialect` names the input's, where its files cannot tell. `ignore_key` names unknown keys of its config that you
    know to change no value.
    """
    return _run(_native.dequantize_file((input, output), Format(to), dialect, _words(ignore_key), force, threads))


def compare_files(
    a: _Path,
    b: _Path,
    *,
    include: _Globs = (),
    exclude: _Globs = (),
    ignore_key: str | Iterable[str] = (),
    threads: int | None = None,
) -> dict[str, Any]:
    """Measures how far the values of the checkpoint `b` lie from those of the reference `a`, with scales applied."""
    report = _run(_native.compare_files((a, b), _globs(include, exclude), _words(ignore_key), threads))
    for figures in (report["overall"], report["changed"], *report["tensors"]):
        figures.update(with_infinities(figures))
    return report


def inspect_file(
    input: _Path,
    *,
    schemes: str | Iterable[FormatLike] = (),
    scale_rule: str | None = None,
    include: _Globs = (),
    exclude: _Globs = (),
    ignore_key: str | Iterable[str] = (),
    threads: int | None = None,
) -> dict[str, Any]:
    """Describes each tensor of a .safetensors file or a model's folder, and writes nothing.

    For each of `schemes`, which may also be plain formats, it gives the bytes and the error that `compare_files` would
    find after `quantize_file` or `cast_file` with the same options.
    """
    names = [it if isinstance(it, str) else Format(it) for it in ([schemes] if isinstance(schemes, str) else schemes)]
    report = _run(_native.inspect_file(input, names, scale_rule, _globs(include, exclude), _words(ignore_key), threads))
    for scheme in report["schemes"]:
        for figures in (scheme, *scheme["tensors"]):
            figures.update(with_infinities(figures))
    return report
