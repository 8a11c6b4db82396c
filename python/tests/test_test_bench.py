"""`vectors`, and a `Checker` that is fed answers."""

import numpy as np
import pytest

import everyfloat as ef


class Signal:
    """What cocotb reads from a signal."""

    def __init__(self, bits):
        self.bits, self.is_resolvable = bits, set(bits) <= set("01")

    def __index__(self):
        return int(self.bits, 2)


def test_vectors_are_the_commands():
    assert [str(case) for case in ef.vectors("add", "f16", count=2)] == ["7BFF 3C01 7BFF 01", "3DFF 3E00 4200 01"]
    first = next(ef.vectors("add", "f16", round="up"))
    assert (first.operands, first.results, first.flags) == ((0x7BFF, 0x3C01), (0x7C00,), ef.Flags(5))
    assert (0x93, 0x42C40000) in {case.operands for case in ef.vectors("div", "f32", hard=True, count=20000)}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_numpy_passes_and_a_shortcut_is_named():
    right, wrong = ef.Checker("div", "f32"), ef.Checker("div", "f32")
    for case in right.cases(count=5000):
        a, b = np.array(case.operands, np.uint32).view(np.float32)
        assert right.add(case.operands, (a / b).view(np.uint32)), right.last_mismatch
        wrong.add(case.operands, np.float32(np.float64(a) * (1 / np.float64(b))).view(np.uint32))
    assert right.report().cases == 5000 and "expected" in wrong.last_mismatch
    assert str(wrong.report().diagnoses[0]) == "multiplies by the reciprocal, rounded into f64"


def test_integers_flags_and_profiles():
    checker = ef.Checker("to_signed", "f32", bits=32, like="riscv")
    nan = ef.Float.from_bits("f32", 0x7FC00000)
    assert checker.expected([nan]).results == (0x7FFFFFFF,)
    assert checker.add([0xBF800000], -1, 0) and not checker.add([nan], 0x80000000, ef.Flags.INVALID)
    report = checker.report()
    assert (report.groups[0].expected, report.groups[0].actual) == (0x7FFFFFFF, 0x80000000)
    assert 'follows the conventions of x86-sse (like="x86-sse")' in map(str, report.diagnoses)
    assert ef.Checker("frexp", "f16").add([0x4200], (0x3A00, 2)) and ef.Checker("ilogb", "f16").add([0], None)
    assert ef.Checker("fma", "e4m3fn", addend="f32").add([0x3C, 0x40, 0x34800000], 0x40400001)


def test_a_signal_with_unknown_bits_is_a_mismatch():
    checker = ef.Checker("neg", "f4E2M1FN")
    assert checker.add([Signal("0010")], Signal("1010"), Signal("00000"))
    assert not checker.add([2], Signal("10X0")) and not checker.add([2], 10, Signal("0000Z"))
    assert checker.report().diagnoses[0].causes == ("unknown-bits",)


def test_errors_in_ulps():
    checker = ef.Checker("convert", "f32", "bf16", ulps=1, any_nan=True)
    assert checker.add([0x3F80C000], 0x3F80) and checker.add([0x7FC00000], 0x7F81)
    report = checker.report()
    assert (report.accuracy.largest, report.accuracy.histogram) == (0.75, ((0.75, 1),))
    assert report and not ef.Checker("convert", "f32", "bf16").add([0x7FC00000], 0x7F81)


def test_a_bench_that_stops_early_or_is_stuck_fails():
    def negate(cases, **options):
        checker = ef.Checker("neg", "f32", **options)
        assert all(checker.add(case.operands, case.operands[0] ^ 1 << 31) for case in cases(checker))
        return checker.report()

    assert negate(lambda checker: checker.cases(count=300, seed=5))
    assert negate(lambda _: ef.vectors("neg", "f32", count=300), count=300)
    early = negate(lambda checker: list(checker.cases(count=300, seed=5))[:200])
    assert not early and "stop after 200 of the 300 vectors" in early.warnings[0] and "(count=200)" in str(early)
    assert not negate(lambda _: ef.vectors("neg", "f32", count=300))
    assert "1 distinct input" in negate(lambda checker: [next(checker.cases())] * 300, count=300).warnings[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ef.Checker("add", "f16").report(), "no cases"),
        (lambda: ef.Checker("add", "f16").add([1], 1), "takes codes of"),
        (lambda: ef.Checker("add", "f16").add([1, 1], 2, 32), "five flags"),
        (lambda: ef.Checker("add", "f16", like="torch"), "like= does not apply to add"),
        (lambda: ef.vectors("add", "f16", bits=8), "bits= does not apply to add"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(ValueError, match=message):
        call()
