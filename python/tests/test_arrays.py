"""Shapes, strides, byte order, `out`, and bad input."""

import tracemalloc

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from oracles import assert_same, normal

import everyfloat as ef

VIEWS = {
    "whole": lambda x: x,
    "fortran": lambda x: x.T,
    "permuted": lambda x: x.transpose(1, 0, 2),
    "stepped": lambda x: x[::2, :, 1::3],
    "reversed": lambda x: x[::-1, :, ::-1],
    "column": lambda x: x[:, 1:2, 3],
    "rows": lambda x: x[:, 1:],
    "scalar": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "<f2"])
@pytest.mark.parametrize("shape", [(3, 4, 5), (31, 37, 101)])
def test_any_layout_in_and_out(view, dtype, shape):
    x = view(normal(*shape).astype(dtype))
    expected = x.astype(np.float16)
    assert_same(ef.cast(x, "f16"), expected)
    assert_same(ef.round_to(x, "f16"), expected.astype(dtype[1:]))
    for order in "<>":
        found, wanted = np.full((2, *shape), 7, f"{order}f2")
        out = view(found)
        assert ef.cast(x, "f16", out=out) is out
        view(wanted)[...] = expected
        assert_same(found, wanted)


def test_large_strided_arrays_on_threads():
    x = normal(2100, 2050)[::-1, ::2]
    out = np.zeros((1025, 2100), np.float16).T
    assert_same(ef.cast(x, "f16", out=out, threads=3), x.astype(np.float16))


def test_odd_memory(tmp_path):
    x = normal(100)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
    record = np.zeros(100, "u1,f4")
    record["f1"] = x
    np.save(tmp_path / "x.npy", x)
    for array in (unaligned, record["f1"], np.load(tmp_path / "x.npy", mmap_mode="r"), np.broadcast_to(x, (3, 100))):
        assert_same(ef.cast(array, "f16"), np.asarray(array).astype(np.float16))
    assert_same(ef.cast(np.float32(1.5), "f16"), np.array(1.5, np.float16))


def test_a_saved_ml_dtypes_array_loads_as_codes(tmp_path):
    np.save(tmp_path / "x.npy", np.array([1.5, -2], "bfloat16"))
    assert ef.cast(np.load(tmp_path / "x.npy"), "f32", source="bf16").tolist() == [1.5, -2]


@pytest.mark.parametrize("order", "CF")
def test_contiguous_input_is_not_copied(order):
    x = np.asarray(normal(1000, 1000), order=order)
    tracemalloc.start()
    found = ef.cast(x, "e5m2")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.nbytes <= peak < 1.1 * found.nbytes and found.flags[order]


def test_interleaved_arrays_do_not_overlap():
    both = normal(50, 2)
    assert_same(ef.round_to(both[:, 0], "f16", out=both[:, 1]), both[:, 0].astype("f2").astype("f4"))


X = normal(8)
FROZEN = np.zeros(8, np.float16)
FROZEN.flags.writeable = False


@pytest.mark.parametrize(
    "x, to, options, error, message",
    [
        (X, "e4m3", {}, ValueError, "ambiguous: choose from f8E4M3, "),
        (X, "bfloat61", {}, ValueError, "did you mean bfloat16"),
        (X, 16, {}, TypeError, "a format is a name"),
        (X, np.int8, {}, TypeError, "not the dtype of a real float"),
        (X, "f16", {"round": "nearest"}, ValueError, "unknown rounding mode.*stochastic"),
        (X, "f16", {"overflow": "clamp"}, ValueError, "unknown overflow policy"),
        (X, "f16", {"seed": 1}, ValueError, "applies only to"),
        (X, "f16", {"round": "stochastic", "seed": -1}, ValueError, "out of range"),
        (X, "f16", {"threads": 0}, ValueError, "from 1 to 1024"),
        (X, "f16", {"source": "bf16"}, TypeError, "float32, which does not hold bf16"),
        (np.arange(3, dtype="u8"), "f16", {}, TypeError, "source="),
        (np.arange(3), "f16", {"source": "e5m2"}, TypeError, "int64, which does not hold f8E5M2"),
        (np.zeros(3, object), "f16", {"source": "f64"}, TypeError, "is not a float"),
        (np.zeros(3, "int4"), "f16", {"source": "fp4"}, TypeError, "is not a float"),
        ([256], "f16", {"source": "e5m2"}, ValueError, "does not fit"),
        ("1.5", "f16", {}, TypeError, "not a float"),
        (np.ma.array(X), "f16", {}, TypeError, "mask"),
        (X, "f16", {"out": FROZEN}, ValueError, "read-only"),
        (X, "f16", {"out": [0] * 8}, TypeError, "out must be"),
        (X, "f16", {"out": np.zeros(8, "bfloat16")}, TypeError, "out has dtype bfloat16.*use float16"),
        (X, "f32", {"out": np.zeros(8, "c8")}, TypeError, "out is complex"),
        (X, "f16", {"out": np.zeros((2, 4), "f2")}, ValueError, r"shape \(2, 4\), but the result has shape \(8,\)"),
        (X, "f16", {"out": as_strided(np.zeros(8, "f2"), (8,), (1,))}, ValueError, "overlap each other"),
        (np.broadcast_to(X[0], 1 << 58), "f16", {}, MemoryError, "allocate"),
    ],
)
def test_bad_input_is_refused(x, to, options, error, message):
    with pytest.raises(error, match=message):
        ef.cast(x, to, **options)
    assert_same(X, normal(8))
