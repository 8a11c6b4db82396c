"""`everyfloat fold` on what `jax.jit` prints: nothing on constants is left, and XLA runs the result alike."""

import json
import os
import re
import subprocess
from pathlib import Path

import jax
import jax.extend
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax

pytestmark = pytest.mark.jax

BINARY = os.environ.get("EVERYFLOAT", Path(__file__).resolve().parents[2] / "target" / "debug" / "everyfloat")
WEIGHTS, INPUT = np.random.default_rng(0).standard_normal((2, 16, 16), dtype=np.float32)


def rotary(x):
    angles = jnp.arange(16.0)[:, None] * (1 / 10000 ** (jnp.arange(0.0, 16, 2) / 16))[None, :]
    return x[:, :8] * jnp.cos(angles) + x[:, 8:] * jnp.sin(angles)


def gelu(x):
    return jax.nn.gelu(x) + jax.nn.gelu(jnp.asarray(WEIGHTS)) * jax.nn.gelu(jnp.asarray(WEIGHTS), approximate=False)


def fp8_weights(x):
    codes = lax.clamp(-448.0, jnp.asarray(WEIGHTS) * 256, 448.0).astype(jnp.float8_e4m3fn)
    return x + (codes.astype(jnp.bfloat16) / 256).astype(jnp.float32).T


def causal_mask(x):
    place = jnp.arange(16)
    return x + lax.select(place[:, None] >= place[None, :], jnp.zeros((16, 16)), jnp.full((16, 16), -1e9))


def window_mask(x):
    return jnp.where(jnp.abs(jnp.arange(16.0)[:, None] - jnp.arange(16.0)) < 3, x / jnp.sqrt(jnp.float32(64)), -jnp.inf)


def alibi(x):
    return x - jnp.exp2(-8 * jnp.arange(1.0, 17) / 16)[:, None] * jnp.arange(16.0)


def sinusoids(x):
    return x + jnp.sin(jnp.arange(16.0).reshape(16, 1) * jnp.exp(jnp.arange(16.0) * -jnp.log(jnp.float32(1e4)) / 16))


def bits(x):
    weights = jnp.asarray(WEIGHTS)
    same = lax.bitcast_convert_type(lax.bitcast_convert_type(weights, jnp.uint8), jnp.float32)
    return x * lax.reduce_precision(weights / 8192, 5, 10) + lax.nextafter(same, weights * 2)


def activations(x):
    w = jnp.asarray(WEIGHTS)
    return x * lax.logistic(w) + lax.erf(w) * jnp.sign(w) + jnp.arcsinh(w) + jnp.square(w) * jnp.isfinite(w)


def twiddles(x):
    z = jnp.exp(lax.complex(jnp.zeros(16), jnp.arange(1.0, 17) / -7))
    return x * jnp.real(z * z) + jnp.imag(jnp.sqrt(z)) * jnp.abs(z)


def scaled_fp8(x, axis=None):
    w = jnp.asarray(WEIGHTS)
    scale = jnp.exp2(jnp.ceil(jnp.log2(jnp.max(jnp.abs(w), axis, keepdims=True) / 448)))
    return x * (w / scale).astype(jnp.float8_e4m3fn).astype(jnp.float32) * scale


def int8_weights(x):
    return x * jnp.clip(jnp.round(jnp.asarray(WEIGHTS) * 32), -127, 127).astype(jnp.int8).astype(jnp.float32)


def packed_int4(x):
    codes = jnp.clip(jnp.round(jnp.asarray(WEIGHTS) * 3) + 8, 0, 15).astype(jnp.uint8)
    packed = codes[:, ::2] | codes[:, 1::2] << 4
    return x * (jnp.concatenate([packed & 15, packed >> 4], 1).astype(jnp.int32) - 8)


def mx_blocks(x):
    blocks = jnp.asarray(WEIGHTS).reshape(8, 32)
    bits = lax.bitcast_convert_type(jnp.abs(blocks).max(1, keepdims=True), jnp.int32)
    scale = lax.bitcast_convert_type((bits >> 23) - 7 << 23, jnp.float32)
    return x + ((blocks / scale).astype(jnp.float8_e4m3fn).astype(jnp.float32) * scale).reshape(16, 16)


def relative_buckets(x):
    distance = jnp.arange(16)[None, :] - jnp.arange(16)[:, None]
    return x + ((distance > 0) * 8 + jnp.minimum(jnp.abs(distance) // 2, 7))


def rotate_half(x):
    angles = jnp.outer(jnp.arange(16.0), 10000 ** (-jnp.arange(0, 16, 2) / 16))
    angles = jnp.concatenate([angles, angles], -1)
    return x * jnp.cos(angles) + jnp.concatenate([-x[:, 8:], x[:, :8]], -1) * jnp.sin(angles)


def layer_norm(x):
    w = jnp.asarray(WEIGHTS)
    return x * ((w - w.mean(-1, keepdims=True)) * lax.rsqrt(w.var(-1, keepdims=True) + 1e-5))


def merged_adapter(x):
    w = jnp.asarray(WEIGHTS)
    return x @ (w + w[:, :4] @ w[:4] / 4)


def long_causal_mask(x):
    return jnp.where(jnp.tril(jnp.ones((200, 200), bool))[100:116, 92:108], x, -jnp.inf)


def on_weights(function):
    return lambda x: x * function(jnp.asarray(WEIGHTS))


# No function or sum of floats is folded in these, so XLA must give the same bits.
EXACT = {it.__name__: it for it in [fp8_weights, causal_mask, window_mask, bits, int8_weights, packed_int4]} | {
    "mx_blocks": mx_blocks,
    "relative_buckets": relative_buckets,
    "long_causal_mask": long_causal_mask,
    "block_mask": lambda x: jnp.where(jnp.arange(16)[:, None] // 4 == jnp.arange(16) // 4, x, 0),
    "dilated_mask": lambda x: jnp.where(
        ((jnp.arange(16)[:, None] - jnp.arange(16)) % 3 == 0) & ~jnp.eye(16, dtype=bool), x, 0
    ),
    "one_hot": lambda x: x + jax.nn.one_hot(jnp.arange(16) * 5 % 16, 16),
    "padded_kernel": on_weights(lambda w: jnp.pad(jnp.flip(w[:12, :13]), ((1, 3), (3, 0)))),
    "rolled": on_weights(lambda w: jnp.roll(w, 3, 1)),
    "pruned": on_weights(lambda w: jnp.where(jnp.abs(w) > jnp.abs(w).max(0) / 4, w, 0)),
    "tiled_window": on_weights(lambda w: jnp.tile(lax.dynamic_slice(w, (jnp.int32(2) * 3, 14), (4, 4)), (4, 4))),
}
ROUNDED = {it.__name__: it for it in [rotary, gelu, alibi, sinusoids, activations, twiddles, scaled_fp8]} | {
    "rotate_half": rotate_half,
    "layer_norm": layer_norm,
    "merged_adapter": merged_adapter,
    "fp8_by_row": lambda x: scaled_fp8(x, 1),
    "weight_norm": on_weights(lambda w: w / jnp.linalg.norm(w, axis=0)),
    "softmax": on_weights(jax.nn.softmax),
    "gram": on_weights(lambda w: jnp.einsum("bik,bjk->bij", *[w.reshape(4, 8, 8)] * 2).reshape(16, 16)),
}


def fold(text, *options):
    command = [BINARY, "fold", "-", "--json", *options]
    report = json.loads(subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout)
    return report["text"], report["operations"]


def execute(text, *arguments):
    program = jax.extend.backend.get_backend().compile_and_load(text, jax.devices()[:1])
    return [np.asarray(it) for it in program.execute([jax.device_put(it) for it in arguments])]


def on_constants(text):
    """The operations whose operands are all constants, in any function."""
    found, constants = [], set()
    for line in text.splitlines():
        if "func.func" in line:
            constants.clear()
        elif match := re.match(r'\s*(%\w+)(?::\d+)? = "?([\w.]+)(.*)', line):
            if match[2] == "stablehlo.constant":
                constants.add(match[1])
            elif set(re.findall(r"%\w+", match[3])) <= constants:
                found.append(match[2])
    return found


@pytest.mark.parametrize("name", EXACT | ROUNDED)
@pytest.mark.parametrize("generic", [False, True])
def test_a_program(name, generic):
    module = jax.jit((EXACT | ROUNDED)[name]).lower(INPUT).compiler_ir().operation
    text = module.get_asm(print_generic_op_form=generic, enable_debug_info=generic)
    assert on_constants(text)
    folded, pruned = fold(text)[0], fold(text, "--prune")[0]
    # A function in generic syntax is not followed.
    assert set(on_constants(folded)) <= ({"func.call"} if generic else set())
    assert len(pruned) < len(folded) or generic
    [before], [after], [without_unused] = (execute(it, INPUT) for it in (text, folded, pruned))
    assert after.tobytes() == without_unused.tobytes()
    if name in EXACT:
        assert after.tobytes() == before.tobytes()
    else:
        # XLA's functions are approximate, so this shows only that each name has the right one. MPFR checks their bits.
        np.testing.assert_allclose(after, before, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_reduce_precision_equals_xla_for_every_value(dtype):
    values = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    values = values[~np.isnan(values.astype(np.float32))]
    widths = [(exponent, mantissa) for exponent in (2, 4, 5, 8) for mantissa in (0, 1, 3, 10)]
    expected = jax.jit(lambda x: [lax.reduce_precision(x, *it) for it in widths])(values)
    text, operations = fold(jax.jit(lambda: [lax.reduce_precision(values, *it) for it in widths]).lower().as_text())
    assert [it["folded"] for it in operations] == [True] * len(widths)
    for width, ours, theirs in zip(widths, execute(text), expected, strict=True):
        assert ours.tobytes() == np.asarray(theirs).tobytes(), width


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64, np.int64])
def test_integers_equal_xla(dtype):
    info, rng = np.iinfo(dtype), np.random.default_rng(1)
    edges = np.array([info.min, info.min + 1, 0, 1, 2, info.max - 1, info.max], dtype)
    a, b = (np.concatenate([it(edges, 7), rng.integers(info.min, info.max, 200, dtype)]) for it in (np.repeat, np.tile))
    divisors, places = np.where((b == 0) | (b == -1), 3, b), (b % info.bits).astype(dtype)

    def program(a, b, divisors, places):
        pairs = [lax.add, lax.sub, lax.mul, lax.max, lax.min, lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor, lax.lt]
        shifts = [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]
        singles = [lax.neg, lax.bitwise_not, lax.population_count, lax.clz, jnp.sum, jnp.prod, jnp.max, jnp.min]
        results = [it(a, b) for it in pairs] + [it(a, places) for it in shifts] + [it(a) for it in singles]
        return [*results, lax.div(a, divisors), lax.rem(a, divisors), a.reshape(3, 83) @ b.reshape(83, 3)]

    with jax.enable_x64():
        expected = jax.jit(program)(a, b, divisors, places)
        text, _ = fold(jax.jit(lambda: program(*map(jnp.asarray, (a, b, divisors, places)))).lower().as_text())
        assert on_constants(text) == []
        assert [it.tobytes() for it in execute(text)] == [np.asarray(it).tobytes() for it in expected]
