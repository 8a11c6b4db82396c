"""`everyfloat check` passes Berkeley SoftFloat and finds ONNX Runtime's faults, on the test vectors."""

import json
import subprocess

import numpy as np
import pytest
import softfloatpy as sf
from libraries import code_type, ml_dtypes_cast, onnx_cast
from test_arithmetic import ARITHMETIC, COMMAND, MODES, TININESS, unwrap, wrap


def check(subject, answer, *options, count=()):
    """The report on `answer`, which takes a list of cases and gives the rest of each one's line."""
    command = [COMMAND, "vectors", *subject, "--inputs-only", *count]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    answers = answer([[int(word, 16) for word in line.split()] for line in lines])
    text = "".join(f"{line} {rest}\n" for line, rest in zip(lines, answers, strict=True))
    command = [COMMAND, "check", *subject, "--json", *options, *count]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["passed"] else 1)
    assert report["cases"] == len(lines)
    return report


def check_cast(cast, source, target, *options):
    def answer(cases):
        return [f"{code:x}" for code in cast(np.array(cases, code_type(source)).ravel())]

    return check(["convert", source, "--to", target], answer, *options)


def check_softfloat(operation, name, mode, tininess, *options):
    def line(codes):
        sf.set_exception_flags(0)
        result = getattr(sf, f"{name}_{ARITHMETIC[operation][0]}")(*(wrap(name, code) for code in codes))
        return f"{unwrap(result):X} {int(sf.get_exception_flags()):02X}"

    sf.set_rounding_mode(MODES[mode])
    sf.set_tininess_mode(TININESS[tininess])
    return check([operation, name], lambda cases: map(line, cases), *options, count=["--count", "20000"])


@pytest.mark.parametrize(
    ("target", "least", "end", "wrong"), [("f8E4M3FN", 480, 496, "7E (448)"), ("f8E5M2", 61440, 65536, "7F (NaN)")]
)
def test_onnx_runtime_overflows_wrongly_in_one_range(target, least, end, wrong):
    report = check_cast(onnx_cast("f32", target, saturate=0), "f32", target)
    (group,), (diagnosis,) = report["groups"], report["diagnoses"]
    assert [it["value"] for it in group["magnitudes"]] == [least, np.nextafter(np.float32(end), np.float32(0))]
    assert group["operands"][0]["value"] == least
    assert diagnosis["causes"] == ["range"]
    assert f"magnitude {least} to" in diagnosis["description"]
    assert wrong in diagnosis["description"]


@pytest.mark.parametrize("target", ["f8E4M3FN", "f8E5M2"])
def test_onnx_runtime_saturates_and_rounds_doubles_twice(target):
    assert check_cast(onnx_cast("f32", target), "f32", target, "--like", "onnx", "--exact-nan")["passed"]
    diagnosis = check_cast(onnx_cast("f64", target), "f64", target)["diagnoses"][0]
    assert diagnosis["description"] == "saturates (--overflow saturate), and rounds twice, through f32"


@pytest.mark.parametrize("target", ["f8E4M3FN", "f8E5M2FNUZ", "f4E2M1FN", "f8E8M0FNU"])
def test_ml_dtypes_passes_as_itself(target):
    assert check_cast(ml_dtypes_cast("f16", target), "f16", target, "--like", "ml_dtypes", "--exact-nan")["passed"]


@pytest.mark.parametrize("name", ["f16", "f64", "f128"])
@pytest.mark.parametrize("operation", ARITHMETIC)
def test_softfloat_passes(operation, name):
    report = check_softfloat(operation, name, "down", "after-rounding", "--round", "down")
    assert report["passed"], report
    assert report["cases_with_flags"] == report["cases"]


@pytest.mark.parametrize("mode", MODES)
def test_softfloat_settings_are_found(mode):
    diagnoses = check_softfloat("mul", "f32", mode, "before-rounding")["diagnoses"]
    # Toward zero, nothing rounds up to a normal value, so the two rules of tininess agree.
    wanted = ["rounding"] * (mode != "nearest-even") + ["tininess"] * (mode != "toward-zero")
    assert [it["causes"] for it in diagnoses] == [wanted]
    assert mode == "nearest-even" or f"--round {mode}" in diagnoses[0]["description"]
