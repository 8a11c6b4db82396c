"""`everyfloat eval` gives MPFR's or MPC's value of each function, rounded once, in bits and flags.

Set EVERYFLOAT to the command to test; the default is target/debug/everyfloat.
Set EVERYFLOAT_EXHAUSTIVE=1 to try every input of the 16-bit formats, and more samples elsewhere.
Run as a script, this prints tests/math/mpfr.txt.
"""

import ctypes
import functools
import itertools
import os
import random
import subprocess
import tomllib
from pathlib import Path

import gmpy2
import pytest

ROOT = Path(__file__).parents[2]
COMMAND = os.environ.get("EVERYFLOAT", ROOT / "target/debug/everyfloat")
EXHAUSTIVE = os.environ.get("EVERYFLOAT_EXHAUSTIVE") == "1"

UNARY = ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc"]
UNARY += [arc + name + kind for arc in ("", "a") for name in ("sin", "cos", "tan") for kind in ("", "h")]
UNARY += ["exp10", "logistic", "sinpi", "cospi", "tanpi", "asinpi", "acospi", "atanpi"]
FUNCTIONS = [*UNARY, "pow", "powi", "atan2", "atan2pi", "hypot"]
COMPLEX = ["complex_sqrt", "complex_exp", "complex_log"]
MODES = ["nearest-even", "nearest-away", "toward-zero", "up", "down", "odd"]
INEXACT, UNDERFLOW, OVERFLOW, DIVIDE_BY_ZERO, INVALID = 1, 2, 4, 8, 16

# MPFR cuts toward zero at this precision. With a sticky bit, that decides every narrower rounding.
PRECISION = 136
# A binade outside every format.
FAR = 1 << 17
# The library that gmpy2 has loaded.
MPFR = ctypes.CDLL(gmpy2.gmpy2.__file__)


class Format:
    """A format's codes. A rank counts magnitudes upward from the smallest."""

    def __init__(self, **fields):
        self.fields = fields
        self.name, self.precision, self.bias = fields["name"], fields["precision"], fields["bias"]
        self.infinity, self.nan = fields["infinity"], fields["nan"]
        self.signed, self.zero = fields.get("signed", True), fields.get("zero", True)
        self.explicit = fields.get("explicit_leading_bit", False)
        self.code_parity = fields.get("parity") == "code"
        self.point = self.precision - 1
        self.bits = self.signed + fields["exponent_bits"] + self.explicit + self.point
        self.sign = self.signed << self.bits - 1
        self.top = (1 << fields["exponent_bits"] + self.point) - 1
        reserved = 1 << self.point if self.nan == "ieee" else self.infinity + (self.nan == "all-ones")
        self.largest = self.top - reserved
        self.emin, self.emax = self.zero - self.bias, (self.largest >> self.point) - self.bias
        self.invalid = self.largest if self.nan == "none" else None

    def code(self, negative, rank):
        if self.explicit:
            field, fraction = divmod(rank, 1 << self.point)
            rank = (2 * field + (field != 0)) << self.point | fraction
        return rank | self.sign if negative and (rank or self.nan != "negative-zero") else rank

    def rank(self, code):
        code &= ~self.sign
        return code >> self.precision << self.point | code % (1 << self.point) if self.explicit else code

    def is_nan(self, code):
        return self.rank(code) > self.largest + self.infinity or (self.nan == "negative-zero" and code == self.sign)

    def is_signalling(self, code):
        return self.nan == "ieee" and self.is_nan(code) and not code >> self.point - 1 & 1

    def value(self, code):
        rank = self.rank(code)
        if self.is_nan(code):
            return gmpy2.nan()
        if rank > self.largest:
            return gmpy2.inf(-1 if code & self.sign else 1)
        field = max(rank >> self.point, self.zero)
        significand = rank - (field - 1 << self.point)
        sign = "-" if code & self.sign else ""
        return gmpy2.mpfr(f"{sign}0x{significand:x}p{field - self.bias - self.point}", 128, 16)

    def beyond(self, negative):
        return (
            self.code(negative, self.largest + 1)
            if self.infinity
            else None
            if self.nan != "none"
            else self.code(negative, self.largest)
        )

    def round(self, exact):
        """The code and flags in each mode. None stands for any NaN."""
        kind, negative, significand, exponent, flags = exact
        if kind == "nan":
            return [(self.invalid, flags | INVALID * (self.nan == "none"))] * 6
        if (not self.zero) if kind == "zero" else (negative and not self.signed):
            return [(0 if self.nan == "none" else None, flags | INVALID)] * 6
        if kind == "zero":
            return [(self.code(negative, 0), flags)] * 6
        if kind == "inf":
            return [(self.beyond(negative), flags | INVALID * (not self.infinity))] * 6

        def ranks_in(binade):
            shift = binade - self.point - exponent
            kept = significand >> shift
            rank = (binade + self.bias - 1 << self.point) + kept
            rest = significand - (kept << shift)
            if not rest:
                return [rank] * 6, 0
            half, odd = 1 << shift - 1, (rank if self.code_parity else kept) & 1
            steps = [rest + odd > half, rest >= half, False, not negative, negative, not odd]
            return [rank + step for step in steps], INEXACT

        binade = exponent + significand.bit_length() - 1
        ranks, inexact = ranks_in(binade)
        if binade >= self.emin:
            outward = [True, True, False, not negative, negative, False]
            return [
                (self.code(negative, rank), inexact)
                if rank <= self.largest
                else (self.beyond(negative) if away else self.code(negative, self.largest), OVERFLOW | INEXACT)
                for rank, away in zip(ranks, outward, strict=True)
            ]
        tiny = [rank < self.zero << self.point for rank in ranks]
        ranks, inexact = ranks_in(self.emin) if self.zero else ([0] * 6, INEXACT)
        return [
            (self.code(negative, rank), inexact and INEXACT | UNDERFLOW * is_tiny)
            for rank, is_tiny in zip(ranks, tiny, strict=True)
        ]

    def near(self, number):
        """The codes around a real number, as far as the format has them."""
        code = self.round(describe(gmpy2.mpfr(abs(number), PRECISION), False))[2][0] or 0
        ranks = range(max(self.rank(code) - 1, 0), min(self.rank(code) + 2, self.largest) + 1)
        return [self.code(number < 0, rank) for rank in ranks]


def p3109(bits, precision, signed, extended):
    exponent_bits = bits - precision + (not signed)
    return Format(
        name=f"binary{bits}p{precision}{'us'[signed]}{'fe'[extended]}",
        exponent_bits=exponent_bits,
        precision=precision,
        bias=1 << exponent_bits - 1,
        infinity=extended,
        nan="negative-zero" if signed else "all-ones",
        signed=signed,
        parity="code",
    )


BUILT_IN = [Format(**tomllib.loads(path.read_text())) for path in sorted(ROOT.glob("formats/*.toml"))]
P3109 = [p3109(8, 1, True, True), p3109(8, 4, False, True), p3109(8, 7, True, False)]
USERS = [
    Format(name="finest", exponent_bits=1, precision=128, bias=1, infinity=False, nan="all-ones", signed=False),
    Format(name="fine", exponent_bits=4, precision=124, bias=7, infinity=True, nan="ieee"),
    Format(name="vast", exponent_bits=15, precision=40, bias=-100, infinity=True, nan="ieee"),
    Format(name="minute", exponent_bits=15, precision=100, bias=32700, infinity=True, nan="ieee"),
]
FORMATS = {form.name: form for form in BUILT_IN + P3109 + USERS}


def describe(value, inexact, flags=0):
    """(kind, negative, significand, exponent, flags), where the significand ends in a sticky bit."""
    negative = gmpy2.is_signed(value)
    if gmpy2.is_nan(value):
        return "nan", False, 0, 0, flags
    if gmpy2.is_infinite(value) or not (value or inexact):
        return "inf" if value else "zero", negative, 0, 0, flags
    significand, exponent = map(int, value.as_mantissa_exp()) if value else (1 << PRECISION - 1, -FAR)
    return "finite", negative, 2 * abs(significand) + inexact, max(-FAR, min(exponent - 1, FAR)), flags


def half_turns(function, *operands):
    """The value, whether it is inexact, and whether it is a pole. gmpy2 lacks these, so MPFR is called directly."""
    value = gmpy2.mpfr("0", PRECISION)
    # By gmpy2.h, an object's number follows its header.
    numbers = [ctypes.c_void_p(id(number) + object.__basicsize__) for number in (value, *operands)]
    MPFR.mpfr_clear_flags()
    inexact = getattr(MPFR, f"mpfr_{function}")(*numbers, int(gmpy2.RoundToZero))
    return value, inexact != 0, MPFR.mpfr_divby0_p() != 0


def logistic(x):
    """As `half_turns`. MPFR lacks this one, so it is enclosed ever more tightly."""
    cut = gmpy2.context(precision=PRECISION, round=gmpy2.RoundToZero)
    if not gmpy2.is_regular(x):
        return cut.div(1, cut.add(1, cut.exp(cut.minus(x)))), False, False
    if x < -FAR:
        return gmpy2.mpfr(0), True, False
    for bits in (256 << n for n in itertools.count()):
        down, up = (gmpy2.context(precision=bits, round=mode) for mode in (gmpy2.RoundDown, gmpy2.RoundUp))
        low, high = (a.div(1, b.add(1, b.exp(b.minus(x)))) for a, b in ((down, up), (up, down)))
        # The value is strictly below `high`.
        if cut.plus(low) == cut.plus(down.next_below(high)):
            return cut.plus(low), True, False


def mpfr(function, form, case):
    """The exact result for a tuple of codes. The second operand of powi is an integer."""
    codes = case[:1] if function == "powi" else case
    if any(map(form.is_signalling, codes)):
        return describe(gmpy2.nan(), False, INVALID)
    operands = [*map(form.value, codes), *(gmpy2.mpfr(n, 64) for n in case[len(codes) :])]
    if function.endswith("pi"):
        value, inexact, pole = half_turns(function, *operands)
    elif function == "logistic":
        value, inexact, pole = logistic(*operands)
    else:
        context = gmpy2.context(precision=PRECISION, round=gmpy2.RoundToZero)
        value = getattr(context, "pow" if function == "powi" else function)(*operands)
        inexact, pole = context.inexact, context.divzero
    invalid = gmpy2.is_nan(value) and not any(map(gmpy2.is_nan, operands))
    return describe(value, inexact, INVALID * invalid | DIVIDE_BY_ZERO * pole)


def mpc(function, form, case):
    """The exact parts of the result for the codes of an operand's parts. The flags are those of C's Annex G."""
    x, y = map(form.value, case)
    cut = gmpy2.context(precision=PRECISION, round=gmpy2.RoundToZero)
    context = cut.copy()
    if function == "complex_sqrt":
        # MPC 1.4.1 rounds the imaginary part of √(1 + 2^-149 i) toward zero to 2^-150, which is above it. With enough
        # bits to see the lesser part's square, its last place does not matter.
        gap = gmpy2.get_exp(x) - gmpy2.get_exp(y) if gmpy2.is_regular(x) and gmpy2.is_regular(y) else 0
        context.precision += 500 + 2 * abs(gap)
    if function == "complex_exp" and gmpy2.is_finite(x):
        # MPC would overflow its own range, and so lose a part's sign.
        x = x if abs(x) < 4 * FAR else gmpy2.copy_sign(gmpy2.mpfr(4 * FAR), x)
    z = getattr(context, function.removeprefix("complex_"))(gmpy2.mpc(x, y, precision=128))
    fresh = gmpy2.is_nan(z.real) or gmpy2.is_nan(z.imag), gmpy2.is_nan(x) or gmpy2.is_nan(y)
    flags = INVALID * (fresh == (True, False) or any(map(form.is_signalling, case)))
    flags |= DIVIDE_BY_ZERO * (function == "complex_log" and x == y == 0)
    parts = [z.real, z.imag]
    # Annex G leaves these signs open.
    if function != "complex_log" and gmpy2.is_infinite(x) and gmpy2.is_nan(y):
        parts = [abs(part) for part in parts]
    if function == "complex_exp" and x == -gmpy2.inf() and gmpy2.is_infinite(y):
        parts[1] = gmpy2.copy_sign(parts[1], y)
    return [describe(cut.plus(it), rc != 0 or cut.plus(it) != it, flags) for it, rc in zip(parts, z.rc, strict=True)]


def specials(form):
    ranks = {0, 1, 1 << form.point, form.largest, min(form.largest + 1, form.top), form.top}
    ranks.add(min(form.largest + 2, form.top))
    codes = [form.code(negative, rank) for rank in sorted(ranks) for negative in (False, True)]
    return [*codes, form.sign, *(form.near(number)[:2][-1] for number in (1, -1, 0.5, -0.5, 2, -2, 3, -3))]


@functools.cache
def boundaries(form):
    """Codes where results are exact, leave the range, meet a pole or a zero, or close in on 1 or on x."""
    with gmpy2.context(precision=200):
        two, pi, log2, p = gmpy2.mpfr(2), gmpy2.const_pi(), gmpy2.const_log2(), form.precision
        ends = [abs(end) for end in (form.emax + 1, form.emax + 2, form.emin, form.emin - p, form.emin - p + 1)]
        ends += [p, p + 1, p + 2, p + 3, p + 4]
        numbers = [0.25, 0.75, 1, 1.5, 2, 8, 10, 27, 1000, 10**22, 10**48, 3**30, 355, 2**20, two / 3]
        numbers += [pi * k / 4 for k in (1, 2, 3, 4, 6, 8, 58, 2**19, 2**21)]
        numbers += [
            x
            for end in ends
            for x in (end, end * log2, end / 2, end * log2 / 2, gmpy2.sqrt(end * log2), gmpy2.sqrt(end))
        ]
        numbers += [two**-k for k in (*range(p - 1, p + 6), *range(p // 2 - 1, p // 2 + 5), 2 * p)]
        return sorted({code for x in numbers for sign in (1, -1) for code in form.near(sign * x)})


def sample(form, source):
    """Any code, or more often one of moderate size, whose fraction may be short or nearly all ones."""
    if source.random() < 0.15:
        return form.code(source.random() < 0.5, source.randint(0, form.top))
    reach = source.choice([1, 4, 10, form.precision + 5])
    field = min(max(source.randint(-reach, reach) + form.bias, 0), form.largest >> form.point)
    fraction, run = source.getrandbits(form.point), (1 << source.randint(0, form.point)) - 1
    fraction = source.choice(
        [fraction, fraction, fraction, fraction & ~run, fraction & run, fraction | (1 << form.point) - 1 - run]
    )
    return form.code(source.random() < 0.4, field << form.point | fraction)


def pairs(function, form, source):
    """Two operands: exact cases, those beside them, and powers near the ends of the range."""
    short = source.getrandbits(source.randint(1, form.precision // 2 + 1)) | 1
    root, power = source.randint(0, 3), source.randint(-3, 9)
    with gmpy2.context(precision=200):
        if function == "hypot":
            other = source.randint(1, short)
            x, y = short**2 - other**2, 2 * short * other
        elif function == "atan2":
            x, y = short * gmpy2.exp2(-source.randint(0, 300)), source.choice([1, 3, -1, short])
        elif function == "atan2pi":
            gap = source.choice([0, source.randint(-300, 300), form.precision + power, -form.precision - power])
            x, y = short * gmpy2.exp2(gap), source.choice([1, -1, short, -short])
        elif function == "complex_sqrt":
            other = source.randint(-short, short) * gmpy2.exp2(source.choice([0, 0, 0, -150, -400, 150, 400]))
            x, y = source.sample([short**2 - other**2, 2 * short * other], 2)
        elif function == "complex_exp":
            y = short * gmpy2.exp2(-source.randint(0, 2 * form.precision + 200))
            x = source.choice([y * y / 2, y * y / 6, -y * y, y, (form.emax + 1) * gmpy2.const_log2() - gmpy2.log(y)])
        elif function == "complex_log":
            angle = source.random() * gmpy2.exp2(-source.choice([0, source.randint(0, 400)]))
            x, y = source.sample([gmpy2.cos(angle), -gmpy2.sin(angle)], 2)
        elif source.random() < 0.5:
            x = gmpy2.mpfr(short >> short.bit_length() - short.bit_length() // 2**root or 2) ** 2**root
            x, y = x * source.choice([1, 1, -1, 2**-8]), power / 2**root
        else:
            x = 1 + source.choice([1, -1]) * source.random() * gmpy2.exp2(-source.randint(0, form.point))
            y = source.choice([form.emax + 1, form.emin, form.emin - form.precision, 1]) / gmpy2.log2(x)
    x = source.choice(form.near(x)[:3] + form.near(x)[1:2] * 5)
    if function == "powi":
        return x, int(max(-(2**63), min(y, 2**63 - 1)))
    return x, source.choice(form.near(y)[:3] + form.near(y)[1:2] * 5)


def cases(function, form, count):
    source = random.Random(f"{function} {form.name}")
    if function in UNARY:
        if form.bits <= (16 if EXHAUSTIVE else 8):
            return [(code,) for code in range(1 << form.bits)]
        edges = boundaries(form) if EXHAUSTIVE else source.sample(boundaries(form), min(count, len(boundaries(form))))
        return [(code,) for code in specials(form) + edges + [sample(form, source) for _ in range(count)]]
    found = [pairs(function, form, source) for _ in range(count)]
    if function == "powi":
        powers = [0, 1, -1, 2, -2, 3, 2**53 + 1, 2**63 - 1, -(2**63)]
        found += [(sample(form, source), source.randint(-40, 40)) for _ in range(count)]
        return found + list(itertools.product(specials(form), powers))
    if form.bits <= (8 if EXHAUSTIVE else 6):
        return list(itertools.product(range(1 << form.bits), repeat=2))
    found += [(sample(form, source), sample(form, source)) for _ in range(count)]
    return found + list(itertools.product(specials(form), repeat=2))


def words(function, case):
    return f"{case[0]:#x} {case[1]:+}" if function == "powi" else " ".join(map(hex, case))


def argument(form, folder):
    if form not in USERS:
        return form.name
    path = folder / f"{form.name}.toml"
    path.write_text("".join(f"{key} = {value!r}\n".lower() for key, value in form.fields.items()))
    return path


def compare(function, source, target, folder):
    inputs = cases(function, source, 600 if EXHAUSTIVE else 100)
    text = "".join(words(function, case) + "\n" for case in inputs)
    exact = [mpc(function, source, case) if function in COMPLEX else [mpfr(function, source, case)] for case in inputs]
    expected = [[target.round(part) for part in parts] for parts in exact]
    command = [COMMAND, "eval", function, argument(source, folder), "--to", argument(target, folder), "--hex"]
    wrong = []
    for index, mode in enumerate(MODES):
        run = subprocess.run([*command, "--round", mode], input=text, capture_output=True, text=True, check=True)
        for case, parts, line in zip(inputs, expected, run.stdout.splitlines(), strict=True):
            *codes, flags = (int(word, 16) for word in line.split())
            wanted = [part[index] for part in parts]
            agree = [a == b or (b is None and target.is_nan(a)) for a, (b, _) in zip(codes, wanted, strict=True)]
            if not all(agree) or flags != wanted[0][1] | wanted[-1][1]:
                wrong.append(f"{mode} {words(function, case)}: {line}, not {wanted}")
    assert not wrong, f"{len(wrong)} wrong, first {wrong[:5]}"


@pytest.mark.parametrize("function", FUNCTIONS + COMPLEX)
@pytest.mark.parametrize("name", FORMATS)
def test_within_a_format(name, function, tmp_path):
    compare(function, FORMATS[name], FORMATS[name], tmp_path)


@pytest.mark.parametrize("function", FUNCTIONS + COMPLEX)
@pytest.mark.parametrize("names", ["f64-f32", "f128-bf16", "f32-finest", "f8E4M3FN-f128", "minute-f64"])
def test_between_formats(names, function, tmp_path):
    source, target = names.split("-")
    compare(function, FORMATS[source], FORMATS[target], tmp_path)


def print_table():
    print(
        "# Made from MPFR by `python tests/peers/test_functions.py`. A line is a function, a format, operands and the"
    )
    print("# result: a hex significand, whose last bit is sticky, and a power of two.")
    for function, name in itertools.product(FUNCTIONS, ["f32", "f64", "f128"]):
        form, source = FORMATS[name], random.Random(function + name)
        if function in UNARY:
            inputs = [
                (code,) for code in source.sample(boundaries(form), 40) + [sample(form, source) for _ in range(40)]
            ]
        else:
            inputs = cases(function, form, 40)[:80]
        results = [(case, mpfr(function, form, case)) for case in inputs]
        finite = [(case, exact) for case, exact in results if exact[0] == "finite"]
        for case, (_, negative, significand, exponent, _) in source.sample(finite, 8 if function in UNARY else 20):
            print(function, name, words(function, case), f"{'-' * negative}{significand:x}", exponent)
    for function, name in itertools.product(COMPLEX, ["f32", "f64", "f128"]):
        form = FORMATS[name]
        results = [(case, mpc(function, form, case)) for case in cases(function, form, 30)[:60]]
        finite = [(case, parts) for case, parts in results if all(part[0] == "finite" for part in parts)]
        for case, parts in random.Random(function + name).sample(finite, 12):
            for part, (_, negative, significand, exponent, _) in zip(["re", "im"], parts, strict=True):
                print(f"{function}.{part}", name, words(function, case), f"{'-' * negative}{significand:x}", exponent)


if __name__ == "__main__":
    print_table()
