//! Rounding an exact value into a format, or to an integer, by the definitions.

use std::fmt;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use everyfloat::{Context, Float, Format, Overflow, Parity, Round, Rounded, Subnormals, Tininess};

use super::{INEXACT, INVALID, Magnitude, Model, OVERFLOW, UNDERFLOW, Value};

/// How many bits of the discarded fraction stochastic rounding looks at.
const DRAW_BITS: u32 = 24;

/// A code and its flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Outcome {
    pub code: u128,
    pub flags: u8,
}

impl From<Rounded<Float>> for Outcome {
    fn from(rounded: Rounded<Float>) -> Self {
        Self { code: rounded.value.to_bits(), flags: rounded.flags.bits() }
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:X} {:02X}", self.code, self.flags)
    }
}

/// A target format and how to round into it: the reference's twin of a `Context`.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub format: Format,
    pub round: Round,
    pub overflow: Overflow,
    pub tininess: Tininess,
    pub subnormals: Subnormals,
}

/// What chooses between two neighbours.
#[derive(Clone, Copy)]
enum Rule {
    Mode(Round),
    /// Stochastic rounding with these random bits.
    Draw(u32, u32),
}

impl Settings {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            round: Round::NearestEven,
            overflow: Overflow::Ieee,
            tininess: Tininess::AfterRounding,
            subnormals: Subnormals::Keep,
        }
    }

    /// The library's context with the same settings.
    pub fn context(&self) -> Context {
        Context::new(self.format)
            .with_rounding(self.round)
            .with_overflow(self.overflow)
            .with_tininess(self.tininess)
            .with_subnormals(self.subnormals)
    }

    /// The value of an operand, after any flushing of inputs.
    pub fn operand(&self, format: Format, code: u128) -> Value {
        let model = Model::of(format);
        let value = model.decode(code);
        if matches!(self.subnormals, Subnormals::FlushInputs | Subnormals::Flush) && model.is_subnormal(&value) {
            return Value::Zero { negative: value.is_negative() };
        }
        value
    }

    pub fn convert(&self, from: Format, code: u128) -> Outcome {
        self.round(&self.operand(from, code))
    }

    /// Rounds any exact value, once.
    pub fn round(&self, value: &Value) -> Outcome {
        self.round_by(Rule::Mode(self.round), value)
    }

    /// Rounds stochastically, given the element's 24 random bits.
    pub fn round_with_draw(&self, value: &Value, draw: u32) -> Outcome {
        self.round_with_bits(value, draw, DRAW_BITS)
    }

    /// The same, given another number of them.
    pub fn round_with_bits(&self, value: &Value, draw: u32, bits: u32) -> Outcome {
        assert!(u64::from(draw) >> bits == 0);
        Self { tininess: Tininess::BeforeRounding, ..*self }.round_by(Rule::Draw(draw, bits), value)
    }

    fn round_by(&self, rule: Rule, value: &Value) -> Outcome {
        let target = Model::of(self.format);
        let lacking = || {
            let nan = target.nan_code(false, 0).filter(|_| self.overflow == Overflow::Ieee);
            (nan.unwrap_or(0), INVALID)
        };
        let (code, flags) = match *value {
            Value::Nan { negative, signalling, fraction } => match target.nan_code(negative, fraction) {
                Some(code) => (code, if signalling { INVALID } else { 0 }),
                None => (target.largest_code(false), INVALID),
            },
            Value::Zero { negative } => target.zero_code(negative).map_or_else(lacking, |code| (code, 0)),
            _ if value.is_negative() && !target.signed => lacking(),
            Value::Infinite { negative } if self.overflow == Overflow::Saturate => {
                (target.largest_code(negative), INVALID)
            }
            Value::Infinite { negative } => (beyond(&target, negative), if target.infinity { 0 } else { INVALID }),
            Value::Finite { negative, ref magnitude } => self.round_finite(&target, rule, negative, magnitude),
        };
        Outcome { code, flags }
    }

    fn round_finite(&self, target: &Model, rule: Rule, negative: bool, exact: &Magnitude) -> (u128, u8) {
        let binade = exact.binade();
        // The nearest multiple of the quantum of a binade, or `None` for zero.
        let round_in = |binade: i64| {
            let quantum = binade - i64::from(target.fraction_bits);
            let is_odd = |lower: &UBig| {
                // With no fraction, a code ends in its exponent field.
                if target.parity == Parity::Code && target.fraction_bits == 0 && !lower.is_zero() {
                    (binade + target.bias) % 2 != 0
                } else {
                    lower.bit(0)
                }
            };
            let (multiple, inexact) = round_to_multiple(exact, quantum, negative, rule, is_odd);
            ((!multiple.is_zero()).then(|| Magnitude::dyadic(multiple, quantum)), inexact)
        };

        let (unbounded, inexact) = round_in(binade);
        let unbounded = unbounded.expect("the leading bit is kept");
        if unbounded.compare(&target.magnitude_at(target.largest_rank())).is_gt() {
            let outward = match rule {
                Rule::Draw(..) | Rule::Mode(Round::NearestEven | Round::NearestAway) => true,
                Rule::Mode(mode) => mode == if negative { Round::Down } else { Round::Up },
            };
            let escapes = outward && self.overflow == Overflow::Ieee;
            let code = if escapes { beyond(target, negative) } else { target.largest_code(negative) };
            return (code, OVERFLOW | INEXACT);
        }
        if binade >= target.lowest_binade() {
            return (target.code(negative, target.rank_of(&unbounded)), if inexact { INEXACT } else { 0 });
        }

        let tiny = self.tininess == Tininess::BeforeRounding || unbounded.binade() < target.lowest_binade();
        let loss = if tiny { UNDERFLOW | INEXACT } else { INEXACT };
        let Some(zero) = target.zero_code(negative) else {
            return (target.code(negative, 0), loss);
        };
        if tiny && matches!(self.subnormals, Subnormals::FlushResults | Subnormals::Flush) {
            return (zero, loss);
        }
        let (bounded, inexact) = round_in(target.lowest_binade());
        let code = bounded.map_or(zero, |magnitude| target.code(negative, target.rank_of(&magnitude)));
        (code, if inexact { loss } else { 0 })
    }
}

/// Infinity, else NaN, else the largest value.
fn beyond(target: &Model, negative: bool) -> u128 {
    (target.infinity_code(negative)).or(target.nan_code(negative, 0)).unwrap_or(target.largest_code(negative))
}

/// Rounds `exact` / 2^`quantum` to an integer, and says whether that changed it.
fn round_to_multiple(
    exact: &Magnitude,
    quantum: i64,
    negative: bool,
    rule: Rule,
    is_odd: impl Fn(&UBig) -> bool,
) -> (UBig, bool) {
    let (lower, inexact) = exact.divide(quantum);
    if !inexact {
        return (lower, false);
    }
    let (halves, between_halves) = exact.divide(quantum - 1);
    let at_least_half = halves.bit(0);
    let away = match rule {
        Rule::Mode(Round::NearestEven) => at_least_half && (between_halves || is_odd(&lower)),
        Rule::Mode(Round::NearestAway) => at_least_half,
        Rule::Mode(Round::TowardZero) => false,
        Rule::Mode(Round::Up) => !negative,
        Rule::Mode(Round::Down) => negative,
        Rule::Mode(Round::Odd) => !is_odd(&lower),
        Rule::Mode(other) => panic!("the reference does not know {other:?}"),
        Rule::Draw(draw, bits) => (exact.divide(quantum - i64::from(bits)).0 + draw) >> bits as usize > lower,
    };
    (lower + u8::from(away), true)
}

/// Rounds to an integer of `bits` bits, saturating, and gives the flags.
pub fn to_integer(value: &Value, signed: bool, bits: u32, round: Round) -> (IBig, u8) {
    let end = IBig::ONE << (bits - u32::from(signed)) as usize;
    let least = if signed { -&end } else { IBig::ZERO };
    let (integer, inexact) = match value {
        Value::Nan { .. } => return (IBig::ZERO, INVALID),
        Value::Zero { .. } => return (IBig::ZERO, 0),
        Value::Infinite { negative } => return (if *negative { least } else { end - 1 }, INVALID),
        Value::Finite { negative, magnitude } => {
            let (integer, inexact) =
                round_to_multiple(magnitude, 0, *negative, Rule::Mode(round), |lower| lower.bit(0));
            (if *negative { -integer } else { integer.into() }, inexact)
        }
    };
    if integer < least {
        (least, INVALID)
    } else if integer >= end {
        (end - 1, INVALID)
    } else {
        (integer, if inexact { INEXACT } else { 0 })
    }
}
