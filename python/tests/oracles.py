"""What the tests know of each format from other libraries, and values worth trying."""

import ml_dtypes
import numpy as np
from gfloat import formats

NARROW = {
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f8E3M4": ml_dtypes.float8_e3m4,
    "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E5M3FNU": ml_dtypes.float8_e5m3fnu,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
}
DTYPES = NARROW | {"f32": np.float32, "f64": np.float64}

GFLOAT = {
    "f4E2M1FN": formats.format_info_ocp_e2m1,
    "f6E2M3FN": formats.format_info_ocp_e2m3,
    "f6E3M2FN": formats.format_info_ocp_e3m2,
    "f8E4M3FN": formats.format_info_ocp_e4m3,
    "f8E5M2": formats.format_info_ocp_e5m2,
    "f8E8M0FNU": formats.format_info_ocp_e8m0,
    "bf16": formats.format_info_bfloat16,
    "f16": formats.format_info_binary16,
    "f32": formats.format_info_binary32,
    "f64": formats.format_info_binary64,
} | {
    f"binary{bits}p{precision}{sign}{domain}": formats.format_info_p3109(bits, precision, signedness, extent)
    for bits in (4, 8)
    for sign, signedness in (("s", formats.Signedness.Signed), ("u", formats.Signedness.Unsigned))
    for domain, extent in (("e", formats.Domain.Extended), ("f", formats.Domain.Finite))
    for precision in range(1, bits)
}


def codes(array):
    return np.asarray(array).view(f"u{array.dtype.itemsize}")


def every_code(name):
    dtype = np.dtype(NARROW[name])
    return np.arange(1 << ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}").view(dtype)


def singles():
    """Every binade and sign of f32, with the ties of each format of up to 16 bits and their neighbours."""
    top = np.arange(1 << 16, dtype=np.uint32) << 16
    return np.concatenate([top + low for low in (0, 1, 0x1000, 0x3000, 0x7FFF, 0x8000, 0xFFFF)]).view(np.float32)


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def assert_same(found, expected):
    """The dtypes, shapes and bytes are equal."""
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(*(np.frombuffer(array.tobytes(), np.uint8) for array in (found, expected)))
