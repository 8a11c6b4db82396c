"""Schemes with other parts, against gfloat's blocks, and the checker on torchao's quantizer."""

import pickle

import gfloat
import numpy as np
import pytest
from gfloat import formats

import everyfloat as ef

BLOCKS = {
    "mxint8": formats.format_info_mxint8,
    "mxfp4": formats.format_info_mxfp4_e2m1,
    "mxfp6-e2m3": formats.format_info_mxfp6_e2m3,
    "mxfp6-e3m2": formats.format_info_mxfp6_e3m2,
    "mxfp8": formats.format_info_mxfp8_e4m3,
    "mxfp8-e5m2": formats.format_info_mxfp8_e5m2,
}
MODES = {
    "nearest-even": "TiesToEven",
    "nearest-away": "TiesToAway",
    "toward-zero": "TowardZero",
    "up": "TowardPositive",
    "down": "TowardNegative",
}


def blocks(scheme, count):
    """Finite blocks from the test vectors, which aim at ties and at the steps of the scale."""
    codes = [case.operands for case in ef.vectors("quantize", "f32", scheme=scheme, count=count)]
    x = np.array(codes, np.uint32).view(np.float32)
    return x[np.isfinite(x).all(axis=1)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scheme", BLOCKS)
def test_mx_equals_gfloat(scheme, mode):
    x, their_mode = blocks(scheme, 150), gfloat.RoundMode[MODES[mode]]
    scaled, info = ef.quantize(x, scheme, round=mode), BLOCKS[scheme]
    scales = scaled.scales.astype(float).ravel()
    for row, scale, found in zip(x.astype(float), scales, ef.dequantize(scaled, "f64"), strict=True):
        assert scale == gfloat.compute_scale_amax(info.etype.emax, row)
        wanted = np.array(list(gfloat.decode_block(info, gfloat.encode_block(info, scale, row / scale, their_mode))))
        # gfloat also uses -128.
        assert np.array_equal(found, wanted.clip(-127 / 64 * scale) if scheme == "mxint8" else wanted)


def test_other_parts_and_files(tmp_path):
    x = np.float32([[3, -1, 0.26, 100]])
    (path := tmp_path / "pairs.toml").write_text("element = 'int8'\nscale = 'f8E8M0FNU'\nblock = 2\nrule = 'floor'")
    scaled = pickle.loads(pickle.dumps(ef.quantize(x, path)))
    path.unlink()
    assert (scaled.elements.dtype, scaled.elements.tolist()) == (np.int8, [[96, -32, 0, 100]])
    assert ef.dequantize(scaled, "f32").tolist() == [[3, -1, 0, 100]]
    wide = ef.quantize(x, "nvfp4", scale="f8E5M3FNU", round="nearest-away")
    assert wide.scale == ef.Format("f8E5M3FNU") and ef.dequantize(wide, "f16").tolist() == [[0, 0, 0, 100]]


@pytest.mark.torch
@pytest.mark.parametrize("rule", ["floor", "ceil", "rceil", "even"])
def test_the_checker_names_the_rule_of_torchao(rule):
    import torch
    from torchao.prototype.mx_formats.mx_tensor import ScaleCalculationMode, to_mx

    # torchao 0.18 mis-scales blocks near 2^-125, and those with an infinity.
    x = blocks("mxfp8", 2000)
    x = x[np.abs(x).max(axis=1) > 2.0**-110]
    # Its rceil takes a logarithm in f32, which loses a maximum's small excess over 448 times a power of two.
    excess = np.frexp(np.abs(x).max(axis=1))[0] - 448 / 512
    x = x[(excess <= 0) | (excess > 2.0**-17) | (rule != "rceil")]
    scales, elements = to_mx(torch.from_numpy(x), torch.float8_e4m3fn, 32, ScaleCalculationMode[rule.upper()])
    answers = torch.cat([scales.view(torch.uint8), elements.view(torch.uint8)], dim=1).tolist()
    reports = []
    for intended in [rule, "ceil" if rule == "floor" else "floor"]:
        checker = ef.Checker("quantize", "f32", scheme="mxfp8", scale_rule=intended, count=len(x))
        for operands, answer in zip(x.view(np.uint32).tolist(), answers, strict=True):
            checker.add(operands, answer)
        reports.append(checker.report())
    assert reports[0], reports[0]
    assert f"by the rule {rule} " in str(reports[1].diagnoses[0]), reports[1]


def test_a_negative_default_nan_replaces_every_nan(tmp_path):
    profile = tmp_path / "core.toml"
    profile.write_text('name = "core"\n[arithmetic]\npropagation = "default-nan"\nnegative_default_nan = true\n')
    context, x = ef.Context("f32", like=str(profile)), np.float32([np.nan, np.inf] * 200)
    assert set(context.sub(x, x).value.view(np.uint32)) == {0xFFC00000}
    assert [context.sub(it, it).value.to_bits() for it in x[:2]] == [0xFFC00000] * 2
