"""`everyfloat cast` gives the codes of ml_dtypes and gfloat, apart from their named differences.

Set EVERYFLOAT to the command to test; the default is target/debug/everyfloat.
"""

import os
import subprocess
from pathlib import Path

import gfloat
import numpy as np
import pytest
from gfloat import formats
from libraries import BITS, DTYPES

COMMAND = os.environ.get("EVERYFLOAT", Path(__file__).parents[2] / "target/debug/everyfloat")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NARROW = [name for name in DTYPES if BITS[name] <= 16]

P3109 = {
    f"binary{bits}p{precision}{sign}{domain}": formats.format_info_p3109(bits, precision, signedness, extent)
    for bits in (3, 4, 8)
    for sign, signedness in (("s", gfloat.Signedness.Signed), ("u", gfloat.Signedness.Unsigned))
    for precision in range(1, bits + (sign == "u"))
    for domain, extent in (("e", gfloat.Domain.Extended), ("f", gfloat.Domain.Finite))
}
GFLOAT = P3109 | {
    "binary11p5se": formats.format_info_p3109(11, 5),
    "f4E2M1FN": formats.format_info_ocp_e2m1,
    "f6E2M3FN": formats.format_info_ocp_e2m3,
    "f6E3M2FN": formats.format_info_ocp_e3m2,
    "f8E5M2": formats.format_info_ocp_e5m2,
    "f8E4M3FN": formats.format_info_ocp_e4m3,
    "f8E8M0FNU": formats.format_info_ocp_e8m0,
    "bf16": formats.format_info_bfloat16,
    "f16": formats.format_info_binary16,
}
MODES = {
    "nearest-even": gfloat.RoundMode.TiesToEven,
    "nearest-away": gfloat.RoundMode.TiesToAway,
    "toward-zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}


def cast(values, source, target, dtype, *options):
    layouts = ["--from-layout", "bytes", "--layout", "bytes"]
    command = [COMMAND, "cast", "-", "-", "--from", source, "--to", target, *layouts, *options]
    done = subprocess.run(command, input=values.tobytes(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    result = np.frombuffer(done.stdout, dtype)
    assert result.shape == values.shape
    return result


def codes(values):
    return values.view(f"u{values.itemsize}")


def every_code(bits):
    return np.arange(2**bits, dtype=np.uint8 if bits <= 8 else np.uint16)


def every_value(name):
    return every_code(BITS[name]).view(DTYPES[name])


def probes(values, dtype):
    """A format's values and ties, those just beyond its range, their neighbours, and noise."""
    grid = np.unique(np.abs(values[np.isfinite(values)]))
    grid = np.concatenate([[0], grid, [2 * grid[-1] - grid[-2], 2 * grid[-1], 4 * grid[-1]]])
    points = np.concatenate([grid, (grid[1:] + grid[:-1]) / 2, [np.inf, np.nan]]).astype(dtype)
    noise = np.frombuffer(np.random.default_rng(0).bytes(1 << 16), dtype)
    points = np.concatenate([points, np.nextafter(points, dtype(0)), np.nextafter(points, dtype(np.inf)), noise])
    return np.concatenate([points, -points])


def assert_same(inputs, ours, theirs, excused=False):
    """The bits are equal, or both are NaN: the peers do not keep payloads."""
    wrong = (codes(ours) != codes(theirs)) & ~(np.isnan(ours) & np.isnan(theirs)) & ~np.asarray(excused)
    first = zip(inputs[wrong][:5], ours[wrong][:5], theirs[wrong][:5], strict=True)
    shown = [(float(x).hex(), float(a), float(b)) for x, a, b in first]
    assert not shown, f"{wrong.sum()} differ; (input, ours, theirs): {shown}"


def nan_becomes_zero(values, target):
    """Into a format without NaN, ml_dtypes makes a NaN zero, and we make it the largest value."""
    return np.isnan(values) & (target in ("f4E2M1FN", "f6E2M3FN", "f6E3M2FN"))


@pytest.mark.parametrize("source", ["f32", "f64"])
@pytest.mark.parametrize("target", NARROW)
def test_ml_dtypes_narrows_alike(source, target):
    values = probes(every_value(target).astype(np.float64), DTYPES[source])
    ours = cast(values, source, target, DTYPES[target])
    assert_same(values, ours, values.astype(DTYPES[target]), nan_becomes_zero(values, target))


@pytest.mark.parametrize("source", NARROW)
@pytest.mark.parametrize("target", DTYPES)
def test_ml_dtypes_converts_every_code_alike(source, target):
    values = every_value(source)
    # Widening is exact, and ml_dtypes lacks some direct casts.
    wide = values.astype(np.float32)
    ours = cast(values, source, target, DTYPES[target])
    assert_same(wide, ours, wide.astype(DTYPES[target]), nan_becomes_zero(wide, target))


@pytest.mark.parametrize("name", GFLOAT)
def test_gfloat_decodes_every_code_alike(name):
    every = every_code(GFLOAT[name].k)
    theirs = gfloat.decode_ndarray(GFLOAT[name], every.astype(np.int64))
    assert_same(every, cast(every, name, "f64", np.float64), theirs)


@pytest.mark.parametrize("name", GFLOAT)
def test_gfloat_rounds_alike_in_every_mode(name):
    info = GFLOAT[name]
    every = every_code(info.k)
    table = gfloat.decode_ndarray(info, every.astype(np.int64))
    values = probes(table, np.float64)
    if not info.is_signed:
        # gfloat returns negative numbers that an unsigned format cannot hold.
        values = values[~np.signbit(values)]
    if not info.has_zero:
        # It also rounds below the smallest value, to numbers that then encode as NaN.
        values = values[values >= info.smallest]
    if not info.num_nans:
        values = values[~np.isnan(values)]
    for mode, their_mode in MODES.items():
        for overflow in ("ieee", "saturate"):
            # Where there is neither infinity nor NaN, gfloat refuses to overflow unless it saturates.
            theirs = gfloat.round_ndarray(info, values, their_mode, sat=overflow == "saturate" or not info.num_nans)
            ours = table[cast(values, "f64", name, every.dtype, "--round", mode, "--overflow", overflow)]
            scale_ties_go_to_the_even_code = (np.frexp(values)[0] == 0.75) & (
                name == "f8E8M0FNU" and mode == "nearest-even"
            )
            assert_same(values, ours, theirs, scale_ties_go_to_the_even_code)
