"""Each profile gives its library's codes, NaNs included, for every cast that the library has, and refuses the rest.

The inputs are every code of a source of up to 16 bits, and otherwise the boundaries of the target.
"""

import itertools
import subprocess

import numpy as np
import pytest
from libraries import BITS, DTYPES, LIBRARIES, code_type, onnx_cast
from test_casts import COMMAND, codes, every_code, every_value, probes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def run(inputs, source, target, *options):
    # In this layout tf32 takes three bytes.
    sizes = [-(-BITS[name] // 8) for name in (source, target)]
    command = [COMMAND, "cast", "-", "-", "--from", source, "--to", target, "--threads", "1", *options]
    data = inputs.view(np.uint8).reshape(len(inputs), -1)[:, : sizes[0]].tobytes()
    done = subprocess.run([*command, "--from-layout", "bytes", "--layout", "bytes"], input=data, capture_output=True)
    if done.returncode:
        return done.stderr.decode()
    wide = np.zeros((len(inputs), code_type(target).itemsize), np.uint8)
    wide[:, : sizes[1]] = np.frombuffer(done.stdout, np.uint8).reshape(-1, sizes[1])
    return wide.view(code_type(target)).ravel()


def decode(inputs, name):
    return ((inputs << 13).view(np.float32) if name == "tf32" else inputs.view(DTYPES[name])).astype(np.float64)


def boundaries(source, target, most):
    """Codes of `source`. Beyond `most` of them, the ordinary ones are thinned out."""
    if BITS[source] <= 19:
        inputs = np.arange(2 ** BITS[source], dtype=code_type(source))
    else:
        grid = every_value(target) if BITS[target] <= 16 else every_code(16).view(np.float16)
        nans = (np.uint64(1) << np.arange(BITS[source], dtype=np.uint64)).astype(code_type(source))
        nans |= codes(np.array([np.inf], DTYPES[source]))
        inputs = np.concatenate(
            [codes(probes(grid.astype(np.float64), DTYPES[source])), nans, nans | 2 ** (BITS[source] - 1)]
        )
    if len(inputs) <= most:
        return inputs
    values, random = decode(inputs, source), np.random.default_rng(0)
    kinds = [np.isnan(values), np.isinf(values) | (values == 0), np.isfinite(values)]
    return np.concatenate([random.permutation(inputs[kind])[:most] for kind in kinds])


def onnx_runtime_rounds_f64_twice(values, source, target):
    """It goes by way of f32."""
    inexact = np.isfinite(values) & (values.astype(np.float32) != values)
    return inexact & (source == "f64" and BITS[target] <= 16)


def apfloat_faults(values, source, target):
    zero_for_what_is_not_finite = ~np.isfinite(values) & (BITS[target] < 8)
    corrupt_exponent = (values < 0) & (target == "f8E8M0FNU")
    scale_nan_widens_to_infinity = np.isnan(values) & (source == "f8E8M0FNU")
    return zero_for_what_is_not_finite | corrupt_exponent | scale_nan_widens_to_infinity


def torch_nans_depend_on_their_place(values, source, target):
    """From f64 to bf16, the elements after the last whole vector become 7FC0."""
    return np.isnan(values) & (np.arange(len(values)) >= len(values) // 64 * 64) & ((source, target) == ("f64", "bf16"))


FAULTS = {"onnx": onnx_runtime_rounds_f64_twice, "llvm": apfloat_faults, "torch": torch_nans_depend_on_their_place}

# Casts that cannot be run here: ONNX Runtime has no CPU kernel for fp4, and CUDA converts tf32 on a device alone.
# Nor has CUDA a cast within one format, other than assignment.
UNTESTED = {"onnx": lambda *pair: "f4E2M1FN" in pair, "cuda": lambda *pair: "tf32" in pair or pair[0] == pair[1]}


def assert_equal(inputs, ours, theirs, excused, what):
    assert not isinstance(ours, str), ours
    wrong = np.flatnonzero((ours != theirs) & ~excused)
    shown = [f"{inputs[i]:X} gives {ours[i]:X}, not {theirs[i]:X}" for i in wrong[:4]]
    assert not shown, f"{what}: {len(wrong)} differ: {shown}"


@pytest.mark.parametrize("profile", [pytest.param(it, marks=[pytest.mark.torch] * (it == "torch")) for it in LIBRARIES])
def test_a_profile_is_its_library(profile):
    for source, target in itertools.product(BITS, BITS):
        if profile in UNTESTED and UNTESTED[profile](source, target):
            continue
        cast = LIBRARIES[profile](source, target)
        if cast is None:
            assert "has no cast" in run(np.zeros(1, code_type(source)), source, target, "--like", profile)
            continue
        # APFloat takes one call for each value.
        inputs = boundaries(source, target, 3000 if profile == "llvm" else 2**17)
        excused = FAULTS.get(profile, lambda *_: np.False_)(decode(inputs, source), source, target)
        assert_equal(inputs, run(inputs, source, target, "--like", profile), cast(inputs), excused, (source, target))


@pytest.mark.parametrize("target", ["f8E4M3FN", "f8E4M3FNUZ", "f8E5M2", "f8E5M2FNUZ"])
def test_overflow_ieee_is_onnx_without_saturation(target):
    inputs = boundaries("f32", target, 2**17)
    size = np.abs(decode(inputs, "f32"))
    low, high = {"f8E4M3FN": (480, 496), "f8E5M2": (61440, 65536)}.get(target, (0, 0))
    onnx_runtime_overflows_wrongly = (low <= size) & (size < high)
    ours = run(inputs, "f32", target, "--like", "onnx", "--overflow", "ieee")
    assert_equal(inputs, ours, onnx_cast("f32", target, saturate=0)(inputs), onnx_runtime_overflows_wrongly, target)


@pytest.mark.torch
def test_the_table_of_disagreements_is_current():
    import disagreements

    assert disagreements.page() == disagreements.PAGE.read_text(encoding="utf-8")
