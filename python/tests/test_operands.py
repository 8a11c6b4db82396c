"""Each kind of operand, given to each function: they all have one reader."""

import ml_dtypes
import numpy as np
import pytest

import everyfloat as ef

VALUES = [[1.0, 2.0, -3.0, 0.0], [4.0, 6.0, -1.0, 2.0]]
CODES = [[0x38, 0x40, 0xC4, 0x00], [0x48, 0x4C, 0xB8, 0x40]]
PLAIN = np.float32(VALUES)
SINGLE = ef.Context("f32")


class Exporter:
    """An array that offers DLPack alone."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def tensor(dtype):
    import torch

    return torch.tensor(VALUES).to(getattr(torch, dtype))


KINDS = {
    "list": lambda: (VALUES, None),
    "integers": lambda: ([[int(it) for it in row] for row in VALUES], None),
    "mixed list": lambda: ([(1, np.float16(2), ef.Context("f80").convert(-3).value, 0.0), PLAIN[1]], None),
    "list of codes": lambda: (CODES, "f8E4M3FN"),
    "list of indexed codes": lambda: ([list(row) for row in np.uint8(CODES)], "f8E4M3FN"),
    "codes": lambda: (np.uint8(CODES), "f8E4M3FN"),
    "signed codes": lambda: (np.uint8(CODES).view("i1"), "f8E4M3FN"),
    "bytes": lambda: (np.uint8(CODES).view("V1"), "f8E4M3FN"),
    "signed values": lambda: (np.int16(VALUES), None),
    "tf32": lambda: ((PLAIN.view("u4") | 0x1FFF).view("f4"), "tf32"),
    "big-endian": lambda: (PLAIN.astype(">f8"), None),
    "by columns": lambda: (np.asfortranarray(PLAIN.astype(ml_dtypes.bfloat16)), None),
    "reversed": lambda: (PLAIN[::-1, ::-1].copy()[::-1, ::-1], None),
    "long double": lambda: (PLAIN.astype(np.longdouble), None),
    "memoryview": lambda: (memoryview(PLAIN), None),
    "DLPack": lambda: (Exporter(np.asfortranarray(PLAIN)), None),
    "tensor": lambda: (tensor("float8_e4m3fn"), None),
    "tensor by DLPack": lambda: (Exporter(tensor("bfloat16")), None),
}


def dequantized(x, source):
    return ef.dequantize(ef.quantize(x, "mxfp8", source=source), "f32")


def repacked(x, source):
    packed = ef.pack(ef.cast(x, "f8E4M3FN", source=source))
    return ef.cast(ef.unpack(packed, "f8E4M3FN", shape=(2, 4)), "f32")


FUNCTIONS = {
    "cast": (lambda x, source: ef.cast(x, "f32", source=source), PLAIN),
    "neg": (lambda x, source: SINGLE.neg(x, source=source).value, -PLAIN),
    "add": (lambda x, source: SINGLE.add(x, 2, source=source).value, PLAIN + 2),
    "complex_abs": (lambda x, source: SINGLE.complex_abs((x, x), source=source).value, np.hypot(PLAIN, PLAIN)),
    "sum": (lambda x, source: SINGLE.sum(x, axis=0, source=source).value, PLAIN.sum(0)),
    "dot": (lambda x, source: SINGLE.dot(x, x, axis=-1, source=source).value, (PLAIN * PLAIN).sum(1)),
    "matmul": (lambda x, source: ef.matmul(x, PLAIN.T.astype("f2"), source=source), PLAIN @ PLAIN.T),
    "quantize": (dequantized, PLAIN),
    "pack": (repacked, PLAIN),
    "compare": (lambda x, source: ef.compare(PLAIN.astype("f2") + 1, x, source=source)["largest_error"], 1),
}


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("kind", [pytest.param(it, marks=[pytest.mark.torch] * ("tensor" in it)) for it in KINDS])
def test_every_function_reads_every_kind(kind, function):
    call, expected = FUNCTIONS[function]
    assert np.asarray(call(*KINDS[kind]())).tolist() == np.asarray(expected).tolist()


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("x", [np.uint8(CODES), [list(row) for row in np.uint8(CODES)]], ids=["array", "elements"])
def test_codes_are_never_read_as_values(x, function):
    with pytest.raises(TypeError, match="may be codes"):
        FUNCTIONS[function][0](x, None)


def test_single_values_follow_the_rules_of_arrays():
    one, two = np.uint8([0x38, 0x40])
    assert float(SINGLE.add(one, two, source="f8E4M3FN").value) == 3
    assert float(SINGLE.add(one, np.int8(2), source="f8E4M3FN").value) == 3
    assert float(SINGLE.div(np.array(6, ">f2"), np.array(3)).value) == 2
    with pytest.raises(TypeError, match="may be codes"):
        SINGLE.add(one, two)


def test_nothing_is_rounded_on_its_way_in():
    assert ef.cast([2**54 - 2**29 - 1, 0.5], "f32").tolist() == [2**54 - 2**30, 0.5]
    assert SINGLE.from_unsigned([1, 2**64 - 1]).value.tolist() == [1, 2**64]
    assert ef.cast(np.float64([1, -1]).view("u8").tolist(), "f32", source="f64").tolist() == [1, -1]
    flushing = ef.Context("f16", subnormals="flush-inputs")
    assert float(flushing.sum(np.zeros(1), 2.0**-20).value) == 2.0**-20


@pytest.mark.parametrize("x", [[[1.0], [2.0, 3.0]], [[1.0], 2.0], [1.0, [2.0]], [[], [1.0]]])
def test_a_ragged_list_is_refused(x):
    with pytest.raises(ValueError, match="unequal lengths"):
        ef.cast(x, "f16")


@pytest.mark.parametrize("size", [8, 100_000])
@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x, x),
        lambda x: (x[:-1], x[1:]),
        lambda x: (x[::-1], x),
        lambda x: (x[::2], x[1::2]),
        lambda x: (x.view("f2")[1::2], x),
        lambda x: (x[:4].reshape(2, 2).T, x[:4].reshape(2, 2)),
    ],
)
@pytest.mark.parametrize("call", [lambda x, out: SINGLE.convert(x, out=out), lambda x, out: ef.cast(x, "f32", out=out)])
def test_out_may_overlap_an_input(size, views, call):
    x, out = views(np.linspace(1, 2, size, dtype="f4"))
    expected = x.astype("f4")
    call(x, out)
    assert np.array_equal(out, expected)


def test_a_result_keeps_the_layout_of_its_operand():
    x = np.arange(120, dtype="f4").reshape(2, 3, 4, 5).transpose(0, 3, 1, 2)
    for result in ef.cast(x, "f64"), ef.Context("f64").add(x, 0).value:
        assert result.strides == tuple(2 * it for it in x.strides) and np.array_equal(result, x)


@pytest.mark.parametrize("dtype", ["float8_e5m2", "f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(37, 131), (300, 1000), (16, 3)])
def test_transposes(dtype, shape):
    x = np.random.default_rng(1).standard_normal(shape).astype(dtype)
    for source, out in (x.T, np.empty(shape[::-1], dtype)), (x, np.empty(shape[::-1], dtype).T):
        assert ef.cast(source, x.dtype, round="stochastic", out=out).tobytes() == source.tobytes()
