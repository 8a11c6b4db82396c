"""`round_to` and `fake_quantize` under the compilers and transformations of PyTorch and JAX, against eager NumPy."""

import io
import pickle

import ml_dtypes
import numpy as np
import pytest

import everyfloat as ef

FORMATS = [it.name for it in ef.formats() if it.bits <= 19] + ["binary8p3se"]
SCHEMES = ["mxfp8", "mxfp8-e5m2", "mxfp6-e2m3", "mxfp6-e3m2", "mxfp4"]
JOBS = [(to, {}) for to in FORMATS + SCHEMES] + [
    ("f8E4M3FN", {"round": "stochastic", "seed": 2**63 + 5, "offset": 2**32 - 100}),
    ("f8E5M2", {"round": "up", "subnormals": "flush"}),
    ("f8E4M3FN", {"like": "torch"}),
    ("mxfp4", {"round": "stochastic", "seed": 3}),
    ("mxfp4", {"scale_rule": "even", "axis": 0, "block": 24}),
    ("mxfp8", {"scale_rule": "rceil", "round": "toward-zero"}),
    ("mxfp8", {"scale_rule": "ceil", "element": "f8E4M3FNUZ"}),
    ("nvfp4", {}),
]


def inputs(dtype, to):
    """Every code of 16 bits, or the hard vectors of f32: in order, so that blocks are narrow, and then shuffled."""
    if dtype == np.float32:
        cases = ef.vectors("convert", "f32", to if to in FORMATS else "f8E4M3FN", hard=True)
        codes = np.sort(np.array([case.operands[0] for case in cases], np.uint32))
    else:
        codes = np.arange(1 << 16, dtype=np.uint16)
    codes = codes[: len(codes) // 64 * 64]
    return np.concatenate([codes, np.random.default_rng(0).permutation(codes)]).view(dtype).reshape(-1, 64)


def assert_same(found, x, to, options):
    codes, wanted = f"u{x.itemsize}", ef.fake_quantize(x, to, **options)
    wrong = np.flatnonzero(found.view(codes) != wanted.view(codes))[:3]
    assert not len(wrong), [[hex(it) for it in array.view(codes).ravel()[wrong]] for array in (x, found, wanted)]


@pytest.mark.torch
@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.float32])
@pytest.mark.parametrize(("to", "options"), JOBS)
@pytest.mark.parametrize("compiled", [False, True])
def test_integer_operations_of_pytorch(to, options, dtype, compiled, monkeypatch):
    import torch

    x, device = inputs(dtype, to), "cuda" if torch.cuda.is_available() else "cpu"
    tensor = torch.from_numpy(x.view(f"i{x.itemsize}")).view(getattr(torch, np.dtype(dtype).name)).to(device)
    monkeypatch.setenv("EVERYFLOAT_PORTABLE", "1")
    torch.compiler.reset()
    function = (torch.compile(fullgraph=True) if compiled else lambda it: it)(
        lambda t: ef.fake_quantize(t, to, **options)
    )
    assert_same(function(tensor).cpu().contiguous().view(torch.uint8).numpy(), x, to, options)


@pytest.mark.jax
@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.float32])
@pytest.mark.parametrize(("to", "options"), JOBS)
def test_integer_operations_of_jax(to, options, dtype, monkeypatch):
    import jax

    x, function = inputs(dtype, to), lambda it: ef.fake_quantize(it, to, **options)
    assert_same(np.asarray(jax.jit(function)(x)), x, to, options)
    is_on_host = to == "nvfp4" or (to, dtype, options.get("round")) == ("mxfp4", np.float32, "stochastic")
    assert ("callback" in str(jax.make_jaxpr(function)(x))) == is_on_host
    monkeypatch.setenv("EVERYFLOAT_PORTABLE", "1")
    assert_same(np.asarray(function(jax.numpy.asarray(x))), x, to, options)


X, WEIGHTS = np.random.default_rng(1).normal(size=(2, 3, 4, 64)).astype(np.float32)
MINE = ef.Format.define(exponent_bits=3, precision=4)


@pytest.mark.torch
@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize("to", ["f8E4M3FN", "mxfp4", "fp8-tensor", MINE, ef.Context("f8E5M2", round="up")], ids=str)
def test_transformations_of_pytorch(to, portable, monkeypatch):
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx

    if portable:
        monkeypatch.setenv("EVERYFLOAT_PORTABLE", "1")

    class Layer(torch.nn.Module):
        def forward(self, t):
            return ef.fake_quantize(t, to, gradient="f8E5M2")

    torch.compiler.reset()
    layer, x, weights = Layer(), torch.from_numpy(X), torch.from_numpy(WEIGHTS)
    wanted, slope = (torch.from_numpy(it) for it in (ef.fake_quantize(X, to), ef.round_to(WEIGHTS, "f8E5M2")))
    saved = io.BytesIO()
    torch.export.save(torch.export.export(layer, (weights,)), saved)
    for function in [
        layer,
        torch.compile(layer, fullgraph=True, backend="aot_eager"),
        torch.export.load(saved).module(),
    ]:
        leaf = x.clone().requires_grad_()
        (result := function(leaf)).backward(weights)
        assert torch.equal(result, wanted) and torch.equal(leaf.grad, slope)
    assert torch.equal(make_fx(layer)(weights)(x), wanted)
    assert torch.equal(torch.vmap(layer)(x), torch.from_numpy(np.stack([ef.fake_quantize(it, to) for it in X])))
    assert torch.equal(torch.func.grad(lambda t: (layer(t) * weights).sum())(x), slope)
    assert all(map(torch.equal, torch.func.jvp(layer, (x,), (weights,)), (wanted, weights)))
    assert (layer(x.to("meta")).device.type, layer(x.to("meta")).shape) == ("meta", x.shape)


@pytest.mark.torch
@pytest.mark.parametrize("portable", [False, True])
def test_a_compiled_graph_follows_its_seed_and_its_amax(portable, monkeypatch):
    import torch

    if portable:
        monkeypatch.setenv("EVERYFLOAT_PORTABLE", "1")
    torch.compiler.reset()
    x, compile = torch.from_numpy(X), torch.compile(fullgraph=True, backend="aot_eager")
    noisy = compile(lambda t, seed=None: ef.round_to(t, "f8E5M2", round="stochastic", seed=seed))
    assert not torch.equal(noisy(x), noisy(x))
    scaled = compile(lambda t, amax: ef.fake_quantize(t, "nvfp4", amax=amax))
    for n in range(5, 9):
        wanted = ef.round_to(X, "f8E5M2", round="stochastic", seed=n), ef.fake_quantize(X, "nvfp4", amax=n + 0.5)
        for wrap in [torch.tensor, lambda it: it]:
            assert all(map(np.array_equal, [noisy(x, wrap(n)), scaled(x, wrap(n + 0.5))], wanted))


@pytest.mark.torch
def test_what_cannot_be_traced_raises():
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.from_numpy(X)
    for function in [lambda t: ef.cast(t, "bf16"), lambda t: ef.Context("f32").add(t, t).value]:
        function(x)
        with pytest.raises(TypeError, match="only round_to and fake_quantize"):
            make_fx(function)(x)


@pytest.mark.jax
@pytest.mark.parametrize("to", ["f8E4M3FN", "mxfp4", "fp8-tensor", MINE], ids=str)
def test_transformations_of_jax(to):
    import jax

    def loss(x, **options):
        return (ef.fake_quantize(x, to, **options) * WEIGHTS).sum()

    assert np.array_equal(jax.vmap(lambda it: ef.fake_quantize(it, to))(X), [ef.fake_quantize(it, to) for it in X])
    assert np.array_equal(jax.jit(jax.grad(loss))(X), WEIGHTS)
    assert np.array_equal(jax.grad(loss)(X, gradient="mxfp8"), ef.fake_quantize(WEIGHTS, "mxfp8"))
    assert np.array_equal(jax.jvp(lambda it: ef.fake_quantize(it, to), [X], [WEIGHTS])[1], WEIGHTS)
    noisy = jax.jit(lambda x, key: ef.fake_quantize(x, to, round="stochastic", seed=key))
    assert not np.array_equal(noisy(X, jax.random.key(0)), noisy(X, jax.random.key(1)))
    with pytest.raises(ValueError, match="same bits each time"):
        noisy(X, None)
    with pytest.raises(TypeError, match="traced by JAX"):
        jax.jit(lambda it: ef.cast(it, "bf16"))(X)


def test_a_scaled_array_survives_pickling():
    scaled = ef.quantize(X, "nvfp4", element=MINE)
    assert np.array_equal(ef.dequantize(pickle.loads(pickle.dumps(scaled)), "f32"), ef.dequantize(scaled, "f32"))


@pytest.mark.torch
@pytest.mark.parametrize(("scheme", "element"), [("mxfp4", None), ("nvfp4", None), ("fp8-channel", MINE)])
def test_a_scaled_array_survives_torch_save(scheme, element):
    import torch

    scaled, saved = ef.quantize(torch.from_numpy(X), scheme, element=element), io.BytesIO()
    torch.save({"weight": scaled}, saved)
    loaded = torch.load(io.BytesIO(saved.getvalue()))["weight"]
    assert (loaded.shape, loaded.nbytes) == (X.shape, scaled.nbytes)
    assert torch.equal(ef.dequantize(loaded, "f32"), ef.dequantize(scaled, "f32"))


def test_the_steps_of_a_program_are_data():
    program = ef.emit_steps("f32", "bf16", round="stochastic", random_bits=16)
    assert (program.word_bits, program.random_bits, program.result) == (32, 16, program.steps[-1].name)
    assert {"code", "random"} <= {operand for step in program.steps for operand in step.operands}
    assert "def cast(x):" in ef.emit("f32", "f8E5M2", lang="triton")
