//! Faults planted in a model of a floating-point unit are caught, and nearly all are named.

use everyfloat::conform::{Cause, Checker, Report};
use everyfloat::{Format, Operation};

use crate::assert_named;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    /// Keeps so many bits of the result, and no sticky bit.
    Cut(u32),
    /// Keeps so many guard bits of the smaller term, and no sticky bit.
    Guard(u32),
    /// The alignment's shift is modulo this.
    WrapAlign(i32),
    /// The shift of a 24-bit significand into a subnormal result is modulo this.
    WrapTiny(i32),
    /// Rounding carries nothing into this bit.
    Carry(u32),
    TruncateTiny,
}

/// A format of IEEE 754 with a fault. It rounds to nearest, and leaves zeros, infinities and NaNs to the host.
#[derive(Clone, Copy)]
struct Unit(Format, Fault);

/// A sign, a significand and the exponent of its last bit.
type Parts = (bool, u128, i32);

fn value(format: Format, code: u128) -> f64 {
    match format.bits() {
        32 => f32::from_bits(code as u32).into(),
        _ => f64::from_bits(code as u64),
    }
}

fn parts(format: Format, code: u128) -> Parts {
    let width = format.precision() - 1;
    let field = (code >> width) as i32 & ((1 << format.exponent_bits()) - 1);
    let significand = code & ((1 << width) - 1) | u128::from(field > 0) << width;
    (code >> (format.bits() - 1) == 1, significand, field.max(1) - format.bias() - width as i32)
}

fn normalized((negative, significand, exponent): Parts, top: u32) -> Parts {
    let shift = top - significand.ilog2();
    (negative, significand << shift, exponent - shift as i32)
}

/// Shifts right, and keeps whether any bit fell off in the last one.
fn jam(bits: u128, shift: u32) -> u128 {
    let kept = bits.checked_shr(shift).unwrap_or(0);
    kept | u128::from(kept.checked_shl(shift).unwrap_or(0) != bits)
}

impl Unit {
    fn round(self, parts: Parts) -> u128 {
        let Self(format, fault) = self;
        if parts.1 == 0 {
            return 0;
        }
        let (negative, mut bits, exponent) = normalized(parts, 127);
        if let Fault::Cut(kept) = fault {
            bits = bits >> (128 - kept) << (128 - kept);
        }
        let (width, field) = (format.precision() - 1, exponent + 127 + format.bias());
        let mut tiny = (1 - field).max(0);
        if let Fault::WrapTiny(modulus) = fault {
            let usual = 23 - width as i32;
            tiny = (tiny + usual) % modulus - usual;
        }
        let bits = jam(bits, (125 - width as i32 + tiny) as u32);
        let cut = ((field.max(1) - 1) as u128) << width;
        let cut = cut + (bits >> 2);
        let is_up = bits & 2 != 0 && bits & 5 != 0 && !(fault == Fault::TruncateTiny && field < 1);
        let magnitude = match fault {
            Fault::Carry(bit) if is_up && (cut + 1).trailing_zeros() >= bit => cut + 1 - (1 << bit),
            _ => cut + u128::from(is_up),
        };
        let sign = u128::from(negative) << (format.bits() - 1);
        if field < 1 {
            (sign | magnitude) & ((1 << format.bits()) - 1)
        } else {
            sign | magnitude.min(((1 << format.exponent_bits()) - 1) << width)
        }
    }

    /// The significands have at most 120 bits, and the larger term's exponent is no less than the other's.
    fn sum(self, a: Parts, b: Parts) -> u128 {
        let (large, small) = if (a.2, a.1) >= (b.2, b.1) { (a, b) } else { (b, a) };
        let (mut distance, room) = (large.2 - small.2, 126 - large.1.max(small.1).ilog2());
        if let Fault::WrapAlign(modulus) = self.1 {
            distance %= modulus;
        }
        let mut aligned = jam(small.1 << room, distance as u32);
        if let Fault::Guard(guard) = self.1 {
            aligned = aligned >> (room - guard) << (room - guard);
        }
        let total = if large.0 == small.0 { (large.1 << room) + aligned } else { (large.1 << room).abs_diff(aligned) };
        self.round((large.0 != (large.0 != small.0 && aligned > large.1 << room), total, large.2 - room as i32))
    }

    fn compute(self, operation: Operation, source: Format, codes: &[u128]) -> u128 {
        let x: Vec<f64> = codes.iter().map(|&code| value(source, code)).collect();
        if x.iter().any(|it| *it == 0.0 || !it.is_finite()) || operation == Operation::Sqrt && x[0] < 0.0 {
            let result = match operation {
                Operation::Add => x[0] + x[1],
                Operation::Mul => x[0] * x[1],
                Operation::Div => x[0] / x[1],
                Operation::Fma => x[0].mul_add(x[1], x[2]),
                Operation::Sqrt => x[0].sqrt(),
                _ => x[0],
            };
            return match self.0.bits() {
                16 => half::f16::from_f64(result).to_bits().into(),
                _ if result.is_normal() => self.round(parts(Format::F64, result.to_bits().into())),
                32 => (result as f32).to_bits().into(),
                _ => result.to_bits().into(),
            };
        }
        let (a, b) = (parts(source, codes[0]), parts(source, codes[codes.len().min(2) - 1]));
        let product = (a.0 != b.0, a.1 * b.1, a.2 + b.2);
        match operation {
            Operation::Add => self.sum(a, b),
            Operation::Mul => self.round(product),
            Operation::Fma => self.sum(normalized(product, 60), normalized(parts(source, codes[2]), 60)),
            Operation::Div => {
                let (a, b) = (normalized(a, 60), normalized(b, 60));
                let step =
                    |(quotient, rest): (u128, u128), _| (quotient << 60 | ((rest << 60) / b.1), (rest << 60) % b.1);
                let (quotient, rest) = (0..2).fold((a.1 / b.1, a.1 % b.1), step);
                self.round((a.0 != b.0, quotient | u128::from(rest != 0), a.2 - b.2 - 120))
            }
            Operation::Sqrt => {
                let (_, significand, exponent) = normalized(a, 60);
                let square = significand << (exponent & 1);
                let step = |(root, rest): (u128, u128), _| match (4 * rest).checked_sub(4 * root + 1) {
                    Some(rest) => (2 * root + 1, rest),
                    None => (2 * root, 4 * rest),
                };
                let (root, rest) = (0..90).fold((square.isqrt(), square - square.isqrt().pow(2)), step);
                self.round((false, root | u128::from(rest != 0), (exponent >> 1) - 90))
            }
            _ => self.round(a),
        }
    }
}

const F16: Format = Format::F16;
const F32: Format = Format::F32;
const F64: Format = Format::F64;

fn check(operation: Operation, source: Format, unit: Unit) -> Report {
    Checker::new(operation, source, unit.0).with_count(30_000).check(|codes| unit.compute(operation, source, codes))
}

fn single(operation: Operation, function: impl Fn(f32, f32) -> f32) -> Report {
    let float = |code: &u128| f32::from_bits(*code as u32);
    Checker::new(operation, F32, F32)
        .with_count(30_000)
        .check(|codes| function(float(&codes[0]), float(&codes[codes.len() - 1])))
}

#[test]
fn the_model_passes_without_a_fault() {
    use Operation::{Add, Convert, Div, Fma, Mul, Sqrt};
    let own = [Add, Mul, Div, Sqrt].into_iter().flat_map(|operation| [(operation, F32, F32), (operation, F64, F64)]);
    for (operation, source, target) in own.chain([(Fma, F32, F32), (Convert, F32, F16)]) {
        let report = check(operation, source, Unit(target, Fault::None));
        assert!(report.passed(), "{report}");
    }
}

#[test]
fn faults_of_the_datapath_are_named() {
    use Cause::{LostCarry, StickyBit, TruncatedSubnormals, WrappedShift};
    use Operation::{Add, Convert, Div, Fma, Mul, Sqrt};
    for (operation, source, unit, cause, phrase) in [
        (Sqrt, F32, Unit(F32, Fault::Cut(40)), StickyBit, "after 40 bits"),
        (Sqrt, F64, Unit(F64, Fault::Cut(80)), StickyBit, "drops the sticky bit"),
        (Sqrt, F64, Unit(F64, Fault::Cut(104)), StickyBit, "drops the sticky bit"),
        (Div, F32, Unit(F32, Fault::Cut(47)), StickyBit, "after 47 bits"),
        (Div, F64, Unit(F64, Fault::Cut(105)), StickyBit, "after 105 bits"),
        (Mul, F32, Unit(F32, Fault::Cut(47)), StickyBit, "after 47 bits"),
        (Mul, F64, Unit(F64, Fault::Cut(105)), StickyBit, "after 105 bits"),
        (Fma, F32, Unit(F32, Fault::Cut(72)), StickyBit, "drops the sticky bit"),
        (Add, F32, Unit(F32, Fault::Guard(3)), StickyBit, "keeps 3 guard bits"),
        (Add, F64, Unit(F64, Fault::Guard(11)), StickyBit, "keeps 11 guard bits"),
        (Add, F32, Unit(F32, Fault::WrapAlign(32)), WrappedShift, "aligns the terms, modulo 32"),
        (Add, F64, Unit(F64, Fault::WrapAlign(1024)), WrappedShift, "aligns the terms, modulo 1024"),
        (Mul, F32, Unit(F32, Fault::WrapTiny(64)), WrappedShift, "subnormal, modulo 64"),
        (Div, F32, Unit(F32, Fault::WrapTiny(32)), WrappedShift, "subnormal, modulo 32"),
        (Mul, F32, Unit(F32, Fault::Carry(23)), LostCarry, "into the exponent"),
        (Add, F64, Unit(F64, Fault::Carry(32)), LostCarry, "into bit 32"),
        (Convert, F32, Unit(F16, Fault::Carry(10)), LostCarry, "into the exponent"),
        (Mul, F64, Unit(F64, Fault::TruncateTiny), TruncatedSubnormals, "truncates"),
        (Div, F32, Unit(F32, Fault::TruncateTiny), TruncatedSubnormals, "truncates"),
        (Convert, F32, Unit(F16, Fault::TruncateTiny), TruncatedSubnormals, "truncates"),
    ] {
        assert_named(&check(operation, source, unit), &[cause], phrase);
    }
}

#[test]
fn stuck_bits_and_shortcuts_are_named() {
    let with = |x: f32, bits: fn(u32) -> u32| f32::from_bits(bits(x.to_bits()));
    let through_double = |x: f32, y: f32| (f64::from(x) * (1.0 / f64::from(y))) as f32;
    for (report, cause, phrase) in [
        (single(Operation::Add, |x, y| with(x + y, |it| it & !8)), Cause::StuckBit, "bit 3 of its result stuck at 0"),
        (
            single(Operation::Sqrt, |x, _| with(x.sqrt(), |it| it | 1 << 17)),
            Cause::StuckBit,
            "bit 17 of its result stuck at 1",
        ),
        (single(Operation::Mul, |x, y| x * with(y, |it| it & !1)), Cause::StuckBit, "bit 0 of operand 2 stuck at 0"),
        (single(Operation::Div, through_double), Cause::DoubleRounding, "the reciprocal, rounded into f64"),
        (single(Operation::Div, |x, y| x * (1.0 / y)), Cause::DoubleRounding, "the reciprocal, rounded into f32"),
    ] {
        assert_named(&report, &[cause], phrase);
    }
}

#[test]
fn neighbouring_operations_are_named() {
    let signals = |x: f32| x.is_nan() && x.to_bits() & 1 << 22 == 0;
    let minnum = |x: f32, y: f32| match (x.is_nan(), y.is_nan()) {
        (true, true) => f32::NAN,
        (false, true) => x,
        (false, false) if x.total_cmp(&y).is_lt() => x,
        _ => y,
    };
    let at_most = Checker::new(Operation::CompareOlt, F32, F32).with_count(5000);
    for (report, phrase) in [
        (single(Operation::Minimum, minnum), "computes minnum in place of minimum"),
        (
            single(Operation::Minnum, |x, y| if signals(x) || signals(y) { f32::NAN } else { minnum(x, y) }),
            "minnum_2008 in",
        ),
        (single(Operation::Maximum, |x, y| if x > y { x } else { y }), "computes max_select in"),
        (single(Operation::Roundeven, |x, _| x.round()), "computes round in"),
        (single(Operation::Remainder, |x, y| x % y), "computes fmod in"),
        (at_most.check(|codes| value(F32, codes[0]) <= value(F32, codes[1])), "computes compare_ole in"),
    ] {
        assert_named(&report, &[Cause::Operation], phrase);
    }
}

#[test]
fn faults_without_a_name_are_caught() {
    // The 53 bits of π reduce nearly every small argument well enough, but not those near its multiples.
    let sine = |codes: &[u128]| {
        let x = value(F32, codes[0]);
        let turns = if x.abs() < 1e7 { (x / std::f64::consts::PI).round() } else { 0.0 };
        let reduced = (-turns).mul_add(std::f64::consts::PI, x).sin() * (1.0 - 2.0 * (turns % 2.0).abs());
        (if turns == 0.0 { x.sin() } else { reduced }) as f32
    };
    let sines = Checker::new(Operation::Sin, F32, F32).with_ulps(2.0).unwrap().with_count(3000);
    assert!(sines.check(|codes| value(F32, codes[0]).sin() as f32).passed());
    let reciprocal_root = |x: f32, _| {
        if x > 0.0 && x.is_finite() { (f64::from(x) * (1.0 / f64::from(x).sqrt() + 1e-14)) as f32 } else { x.sqrt() }
    };
    for report in [sines.check(sine), single(Operation::Sqrt, reciprocal_root)] {
        assert!(!report.passed() && report.diagnoses().is_empty(), "{report}");
    }
}

#[test]
fn the_rarest_faults_need_the_hard_cases() {
    for (format, kept, input) in [(F32, 40, 0x3FC4_9C80), (F64, 80, 0x3FF2_B035_C119_7F48)] {
        let root = |codes: &[u128]| Unit(format, Fault::Cut(kept)).compute(Operation::Sqrt, format, codes);
        let checker = Checker::new(Operation::Sqrt, format, format);
        assert!(!checker.check_answers([([input], root(&[input]))]).unwrap().passed());
        assert!(!checker.with_count(1000).check(root).passed());
    }
    let cut = |codes: &[u128]| Unit(F64, Fault::Cut(80)).compute(Operation::Sqrt, F64, codes);
    let plain = Checker::new(Operation::Sqrt, F64, F64).with_hard(false);
    let has = |checker: Checker, operands: &[u128]| checker.cases().any(|case| case.operands() == operands);
    assert!(plain.check(cut).mismatches() < plain.with_hard(true).check(cut).mismatches() / 100);
    assert!(has(Checker::new(Operation::Div, F32, F32).with_hard(true), &[0x93, 0x42C4_0000]));
}
