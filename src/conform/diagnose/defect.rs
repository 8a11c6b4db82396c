//! Defects of a datapath: a wire, a shifter, a carry or a decoder that is wrong.
//!
//! Each comes in a large family, with a member for every bit or width, so the search keeps only the members that
//! explain most of the mismatches.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::draw::Draw;
use crate::conform::Answer;
use crate::conform::signature::{Codes, Field, Signature, rank};
use crate::format::{Format, Round, low_bits};
use crate::ops::{Operation, apply_to_codes};
use crate::scalar::{Class, Context, Exact, Flags, Float};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Defect {
    /// The operation is another with codes of the same kinds.
    OtherOperation(Operation),
    /// Subnormal results are rounded toward zero.
    TruncatedSubnormals,
    /// Rounding up does not carry into this bit. The bits below wrap to zeros, or else stay ones.
    LostCarry {
        bit: u32,
        wraps: bool,
        in_subnormals: bool,
    },
    /// One bit of an operand, or else of the result, never changes.
    StuckBit {
        operand: Option<usize>,
        bit: u32,
        high: bool,
    },
    /// An adder aligns its smaller term by a distance of which it reads this many bits.
    WrappedAlignment(u32),
    /// The shift that makes a tiny result subnormal, which starts at `offset`, is read from this many bits.
    WrappedUnderflow {
        bits: u32,
        offset: i32,
    },
    /// An adder keeps this many bits of the smaller term past the last of the larger, and forgets the rest.
    CutAlignment(u32),
    /// The result is worked out to the precision of this format, and the rest is forgotten.
    CutResult(Format),
    /// A rounder sees this many bits past the last place. Unlike in a cut result, that place moves for a subnormal.
    CutRounder(u32),
    /// A quotient is a product with the reciprocal, and both are rounded into this format.
    Reciprocal(Format),
    /// The operands with these indices change places.
    Swapped(usize, usize),
    /// A subnormal operand is decoded with or without a leading one, in the lowest normal binade or the one below.
    MisreadSubnormals {
        leading_one: bool,
        is_below: bool,
    },
    Draw(Draw),
}

impl Defect {
    /// Every defect that the operation could have, the plainest first.
    pub fn all(signature @ Signature { operation, target, .. }: Signature) -> Vec<Self> {
        let shape = |field: Field| (field.format().is_some(), field.bits());
        let is_neighbour = |&other: &Operation| {
            let neighbour = Signature { operation: other, ..signature };
            other != operation
                && !neighbour.is_sum()
                && (signature.random_bits == 0 || Context::new(target).stochastic().is_ok())
                && neighbour.operands().map(shape).eq(signature.operands().map(shape))
                && neighbour.results().map(shape).eq(signature.results().map(shape))
        };
        let fields = Vec::from_iter(signature.operands());
        let pairs = (0..fields.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let mut all =
            Vec::from_iter(pairs.filter(|it| fields[it.0] == fields[it.1]).map(|it| Self::Swapped(it.0, it.1)));
        all.extend(Draw::all(signature.random_bits).map(Self::Draw));
        all.extend(Operation::ALL.iter().copied().filter(is_neighbour).map(Self::OtherOperation));
        if fields.iter().all(|field| field.format().is_some()) && signature.results().len() == 1 {
            let ways = [(true, true), (true, false), (false, true)];
            all.extend(ways.map(|(leading_one, is_below)| Self::MisreadSubnormals { leading_one, is_below }));
        }
        let result = signature.results().take(1).map(|field| (None, field));
        for (operand, field) in
            result.chain(signature.operands().enumerate().map(|(index, field)| (Some(index), field)))
        {
            all.extend(
                (0..field.bits()).flat_map(|bit| [false, true].map(|high| Self::StuckBit { operand, bit, high })),
            );
        }
        if !signature.gives_one_float() {
            return all;
        }
        all.push(Self::TruncatedSubnormals);
        for (wraps, in_subnormals) in [(true, true), (false, true), (true, false), (false, false)] {
            let lowest = if in_subnormals { 1 } else { target.fraction_bits().max(1) };
            all.extend((lowest..=target.fraction_bits()).map(|bit| Self::LostCarry { bit, wraps, in_subnormals }));
        }
        if matches!(operation, Operation::Add | Operation::Sub) {
            all.extend((3..=10).map(Self::WrappedAlignment).chain((0..=64).map(Self::CutAlignment)));
        }
        if operation == Operation::Div {
            let wider =
                [Format::F32, Format::F64, Format::F80].into_iter().filter(|it| it.precision() > target.precision());
            all.extend([target].into_iter().chain(wider).map(Self::Reciprocal));
        }
        all.extend((4..=7).flat_map(|bits| (0..1 << bits).map(move |offset| Self::WrappedUnderflow { bits, offset })));
        let cuts =
            (target.precision() + 1..128).filter_map(|precision| Format::builder(14, precision).try_build().ok());
        all.extend(cuts.map(Self::CutResult));
        // Elsewhere a subnormal result is exact or rare, so this would only repeat a cut result.
        if matches!(operation, Operation::Convert | Operation::Mul | Operation::Div | Operation::Fma) {
            all.extend((1..=64).filter(|&guard| guarded(target, guard).is_some()).map(Self::CutRounder));
        }
        all
    }

    /// The answer of a unit with this defect.
    pub fn predict(self, signature: Signature, context: Context, operands: &[u128]) -> Answer {
        let right = || signature.evaluate(context, operands);
        let target = signature.target;
        let truncated = || signature.without_random_bits().evaluate(context.with_rounding(Round::TowardZero), operands);
        let magnitude = |answer: &Answer| rank(answer.float(target));
        let is_subnormal = |answer: &Answer| magnitude(answer) < rank(target.smallest_normal());
        match self {
            Self::OtherOperation(operation) => Signature { operation, ..signature }.evaluate(context, operands),
            Self::Swapped(first, second) => {
                let mut operands = Codes::from(operands);
                operands.swap(first, second);
                signature.evaluate(context, &operands)
            }
            Self::MisreadSubnormals { leading_one, is_below } => {
                let (wide, float) = (Context::new(Format::F128), |index| signature.float(operands, index));
                let misread = |x: Float| {
                    let one =
                        wide.copysign(if leading_one { x.format().smallest_normal() } else { 0.0.into() }, x).value;
                    if x.class() == Class::Subnormal {
                        wide.scalbn(wide.add(x, one).value, -i32::from(is_below)).value
                    } else {
                        x
                    }
                };
                let result =
                    apply_to_codes(signature.operation, context, |it| misread(float(it)), || 0, signature.integer_bits);
                signature.mask((result.value.0[0], result.flags).into())
            }
            Self::Draw(draw) => draw.predict(signature, context, operands),
            Self::TruncatedSubnormals => Some(truncated()).filter(is_subnormal).unwrap_or_else(right),
            Self::LostCarry { bit, wraps, in_subnormals } => {
                let (right, cut) = (right(), truncated());
                let carries =
                    right.codes != cut.codes && !magnitude(&cut) & low_bits(bit) == 0 && !cut.raises(Flags::OVERFLOW);
                match carries && (in_subnormals || !is_subnormal(&cut)) {
                    true if wraps => Answer { flags: cut.flags, ..(cut.codes[0] & !low_bits(bit)).into() },
                    true => cut,
                    false => right,
                }
            }
            Self::StuckBit { operand, bit, high } => {
                let stick = |code: &mut u128| *code = *code & !(1 << bit) | u128::from(high) << bit;
                let mut operands = Codes::from(operands);
                operand.into_iter().for_each(|index| stick(&mut operands[index]));
                let mut answer = signature.evaluate(context, &operands);
                answer.codes.first_mut().filter(|_| operand.is_none()).into_iter().for_each(stick);
                answer
            }
            Self::WrappedAlignment(_) | Self::CutAlignment(_) => {
                self.misaligned(signature, operands).map_or_else(right, |terms| signature.evaluate(context, &terms))
            }
            Self::WrappedUnderflow { bits, offset } => {
                wrapped_underflow(signature, context, operands, bits, offset).unwrap_or_else(right)
            }
            Self::CutResult(format) => {
                let cut = signature.rounded_into(context, format, Round::TowardZero, operands);
                if cut.value.is_finite() { context.convert(cut.value).into() } else { right() }
            }
            Self::CutRounder(guard) => guarded(target, guard)
                .map_or_else(right, |it| Self::CutResult(it).predict(signature, context, operands)),
            Self::Reciprocal(format) => {
                let [a, b] = [0, 1].map(|index| signature.float(operands, index));
                let middle = Context::new(format).with_rounding(context.rounding());
                let product = middle.mul(a, middle.div(Float::from(1.0_f32), b).value).value;
                let right = right();
                let is_nan = right.float(target).is_nan();
                if is_nan { right } else { Answer { flags: right.flags, ..context.convert(product).into() } }
            }
        }
    }

    /// The terms of a sum, with the smaller as the adder sees it, if they are numbers other than zero.
    fn misaligned(self, signature: Signature, operands: &[u128]) -> Option<Codes> {
        let [a, b] = [0, 1].map(|index| signature.float(operands, index).decompose().filter(|parts| parts.1 != 0));
        // These exponents are those of the last places, so a subnormal value has that of the lowest binade.
        let (a, b) = (a?, b?);
        let (index, (negative, significand, exponent)) = if a.2 < b.2 { (0, a) } else { (1, b) };
        let distance = a.2.abs_diff(b.2);
        let (significand, exponent) = match self {
            Self::WrappedAlignment(bits) => (significand, exponent + (distance >> bits << bits) as i32),
            Self::CutAlignment(guard) => (significand & !low_bits(distance.saturating_sub(guard).min(128)), exponent),
            _ => return None,
        };
        let (context, mut terms) = (Context::new(signature.source), Codes::from(operands));
        let term = if significand == 0 {
            context.zero(negative)
        } else {
            context.round_exact(Exact::new(negative, significand, exponent, false))
        };
        terms[index] = term.value.to_bits();
        Some(terms)
    }

    pub fn describe(self, signature: Signature) -> String {
        match self {
            Self::OtherOperation(operation) => format!("computes {operation} in place of {}", signature.operation),
            Self::Swapped(first, second) => format!("has operands {} and {} swapped", first + 1, second + 1),
            Self::MisreadSubnormals { leading_one: true, is_below: true } => {
                "reads subnormal operands as normal numbers".into()
            }
            Self::MisreadSubnormals { leading_one: true, .. } => "gives subnormal operands a leading one".into(),
            Self::MisreadSubnormals { .. } => "reads subnormal operands as half their value".into(),
            Self::Draw(draw) => draw.describe(),
            Self::TruncatedSubnormals => "truncates subnormal results in place of rounding them".into(),
            Self::LostCarry { bit, wraps, in_subnormals } => {
                let place =
                    if bit == signature.target.fraction_bits() { "the exponent".into() } else { format!("bit {bit}") };
                let (scope, effect) = (
                    if in_subnormals { "" } else { " a normal result" },
                    if wraps { "wrap to zeros" } else { "stay ones" },
                );
                format!("loses the carry into {place} when it rounds{scope} up, so the bits below {effect}")
            }
            Self::StuckBit { operand, bit, high } => {
                let code = operand.map_or("its result".into(), |index| format!("operand {}", index + 1));
                format!("has bit {bit} of {code} stuck at {}", u8::from(high))
            }
            Self::WrappedAlignment(bits) => format!("wraps the shift that aligns the terms, modulo {}", 1 << bits),
            Self::WrappedUnderflow { bits, offset } => {
                format!(
                    "wraps the shift that makes a result subnormal, modulo {}, from {} binades below the normal range",
                    1 << bits,
                    (1 << bits) - offset
                )
            }
            Self::CutAlignment(guard) => {
                format!("drops the sticky bit when it aligns the terms, and keeps {guard} guard bits")
            }
            Self::CutResult(format) => format!("drops the sticky bit after {} bits of the result", format.precision()),
            Self::CutRounder(guard) => {
                format!("drops the sticky bit, and rounds by only {guard} bits past the last place")
            }
            Self::Reciprocal(format) => format!("multiplies by the reciprocal, rounded into {format}"),
        }
    }
}

/// A format with `guard` more bits than `target` at every magnitude, the subnormal ones too.
fn guarded(target: Format, guard: u32) -> Option<Format> {
    Format::builder(15, target.precision() + guard).bias(1 - target.min_exponent()).try_build().ok()
}

/// The result of shifting a tiny significand too little, if the shift wraps.
fn wrapped_underflow(
    signature: Signature,
    context: Context,
    operands: &[u128],
    bits: u32,
    offset: i32,
) -> Option<Answer> {
    let (target, wide) = (signature.target, Context::new(signature.format_with_guard_bits(3)?));
    let exact = signature.rounded_into(context, wide.format(), Round::Odd, operands).value;
    // A cast shifts a subnormal input as it finds it.
    let lowest = if signature.operation == Operation::Convert { signature.source.min_exponent() } else { i32::MIN };
    let below = target.min_exponent() - wide.ilogb(exact)?.max(lowest);
    let lost = Some((below + offset) >> bits << bits).filter(|&lost| below > 0 && lost > 0)?;
    let in_last_places = wide.scalbn(exact, lost + target.fraction_bits() as i32 - target.min_exponent()).value;
    let magnitude = in_last_places.to_signed(128, context.rounding()).value.unsigned_abs();
    let code = (target.encode(exact.is_sign_negative(), 0) | magnitude) & low_bits(target.bits());
    Some((code, Flags::UNDERFLOW | Flags::INEXACT).into())
}
