"""Exact, fast conversion and arithmetic for every float format from 4 to 128 bits.

`cast` converts arrays, `quantize` gives them shared scales, and a `Context` computes on values or arrays, with flags.
`matmul` multiplies matrices exactly, or as a GPU does. `everyfloat.types` has MLIR's builtin types.
"""

from . import _native, _scaled
from ._check import Accuracy, Case, Checker, Diagnosis, Group, Report, check, vectors
from ._compare import compare
from ._emit import Program, Step, emit, emit_steps
from ._fake import fake_quantize, round_to
from ._files import cast_file, compare_files, dequantize_file, inspect_file, quantize_file
from ._finfo import finfo
from ._matmul import matmul, matmul_error_bound
from ._native import Float, Format, cast, fold, formats
from ._packed import pack, unpack
from ._results import Flags, Rounded
from ._scalar import Context
from ._scaled import ScaledArray, dequantize, quantize

__version__: str = _native.VERSION

__all__ = [
    "Accuracy",
    "Case",
    "Checker",
    "Context",
    "Diagnosis",
    "Flags",
    "Float",
    "Format",
    "Group",
    "Program",
    "Report",
    "Rounded",
    "ScaledArray",
    "Step",
    "cast",
    "cast_file",
    "check",
    "compare",
    "compare_files",
    "dequantize",
    "dequantize_file",
    "emit",
    "emit_steps",
    "fake_quantize",
    "finfo",
    "fold",
    "inspect_file",
    "formats",
    "matmul",
    "matmul_error_bound",
    "pack",
    "quantize",
    "quantize_file",
    "round_to",
    "unpack",
    "vectors",
]

# Pickles and messages then name the public module, and outlive a move of the code.
for _name in __all__:
    globals()[_name].__module__ = __name__

_scaled.trust_in_pytorch()
