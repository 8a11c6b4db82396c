//! One line of a test: any number of operands, and someone's answer for them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display};

use smallvec::SmallVec;

use super::signature::{Codes, Field, Signature, sign_extend};
use crate::format::Format;
use crate::math::ComplexFloat;
use crate::ops::Scalar;
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::text::readable;

/// What stands in a line for the result of an `ilogb` that has none.
pub(super) const NO_RESULT: &str = "none";

/// What the code under test gave for one case: its results' codes, and its flags if it has any.
///
/// It converts from an integer that holds a code, a `bool`, an `f32`, an `f64`, a [`Float`] or a [`ComplexFloat`]; from
/// an array or a slice of `u128` for several results; from `None` for an `ilogb` without one; and from any
/// of those paired with [`Flags`], or in a [`Rounded`]. A bit set past a result's width is a mismatch,
/// unless it only extends the sign of an integer, or of a code that fills a signed type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Answer {
    pub(super) codes: SmallVec<[u128; 2]>,
    pub(super) flags: Option<Flags>,
    /// Whether bits outside the codes were set, and have been cleared.
    pub(super) has_stray_bits: bool,
    /// Whether a simulator gave `x` or `z`. The answer then holds nothing else.
    pub(super) is_unknown: bool,
}

impl Answer {
    /// An answer with a simulator's `x` or `z` in its results or its flags. It is always wrong.
    pub fn unknown() -> Self {
        Self { is_unknown: true, ..Self::default() }
    }

    /// The first result, which is a float of `format`. A missing one reads as zero.
    pub(super) fn float(&self, format: Format) -> Float {
        Float::from_bits(format, self.codes.first().copied().unwrap_or(0))
    }

    pub(super) fn raises(&self, flags: Flags) -> bool {
        self.flags.is_some_and(|raised| raised.intersects(flags))
    }
}

macro_rules! answers {
    ($($($source:ty),+ => |$value:ident| $codes:expr;)+) => {$($(
        impl From<$source> for Answer {
            fn from($value: $source) -> Self {
                Self { codes: SmallVec::from_slice(&$codes), ..Self::default() }
            }
        }
    )+)+};
}

answers! {
    bool, u8, u16, u32, u64, u128, i8, i16, i32, i64, i128 => |value| [value as u128];
    f32, f64 => |value| [value.to_bits().into()];
    Float => |value| [value.to_bits()];
    ComplexFloat => |value| [value.re.to_bits(), value.im.to_bits()];
    [u128; 2], &[u128] => |codes| codes[..];
}

impl<T: Into<Answer>> From<Option<T>> for Answer {
    fn from(value: Option<T>) -> Self {
        value.map(T::into).unwrap_or_default()
    }
}

impl<T: Into<Answer>> From<(T, Flags)> for Answer {
    fn from((value, flags): (T, Flags)) -> Self {
        Self { flags: Some(flags), ..value.into() }
    }
}

impl<T: Into<Answer>> From<Rounded<T>> for Answer {
    fn from(Rounded { value, flags }: Rounded<T>) -> Self {
        (value, flags).into()
    }
}

/// The operands of an operation, with results and flags for them. Only one with over four operands allocates.
///
/// `Display` writes it as a line of Berkeley TestFloat: each code in hex, and then the flags.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Case {
    pub(super) signature: Signature,
    pub(super) operands: Codes,
    pub(super) answer: Answer,
}

impl Case {
    /// The operands' codes, right-aligned. A complex number has two, and a signed integer is in two's complement.
    ///
    /// Those of `dot` are the first factors, the second ones, and the addend.
    pub fn operands(&self) -> &[u128] {
        &self.operands
    }

    /// The results' codes, in the same form.
    pub fn results(&self) -> &[u128] {
        &self.answer.codes
    }

    /// The flags, unless this is an answer that came without them.
    pub fn flags(&self) -> Option<Flags> {
        self.answer.flags
    }

    /// The operands as values.
    pub fn operand_values(&self) -> Vec<Scalar> {
        self.signature.operand_values(&self.operands)
    }

    /// The results as values.
    pub fn result_values(&self) -> Vec<Scalar> {
        self.signature.result_values(self.results())
    }

    /// The line without its results and flags.
    pub fn inputs_only(&self) -> impl Display + use<> {
        InputsOnly(self.clone())
    }

    /// The operands in hex and in decimal. Of a sum, it shows the first terms that are not zero, each after its index.
    pub(super) fn describe_operands(&self) -> String {
        const MOST_TERMS: usize = 32;
        let (signature, operands) = (self.signature, &self.operands);
        let Some(each) = signature.operation.operands_per_term().filter(|_| signature.scales.is_none()) else {
            return describe(signature.operands(), operands);
        };
        let one = |index: usize| describe([Field::Float(signature.format(index))], &operands[index..=index]);
        let factors = |term: usize| (0..each).map(move |side| side * signature.terms + term);
        let is_zero = |term: usize| {
            let floats = || factors(term).map(|index| signature.float(operands, index));
            floats().any(Float::is_zero) && floats().all(Float::is_finite)
        };
        let mut terms = (0..signature.terms).filter(|&term| !is_zero(term));
        let show = |term: usize| format!("[{term}] {} + ", Vec::from_iter(factors(term).map(one)).join(" * "));
        let mut text: String = terms.by_ref().take(MOST_TERMS).map(show).collect();
        text.extend(Some(terms.count()).filter(|&more| more > 0).map(|more| format!("{more} more + ")));
        text + &one(each * signature.terms)
    }

    /// The results in hex and in decimal, and the flags if `with_flags`.
    pub(super) fn describe_answer(&self, with_flags: bool) -> String {
        if self.answer.is_unknown {
            return "x or z".into();
        }
        let mut text = describe(self.signature.results(), self.results());
        text.extend(self.answer.has_stray_bits.then_some(" and stray bits"));
        text.extend(self.flags().filter(|_| with_flags).map(|it| format!(", flags {:02X} ({it})", it.bits())));
        text
    }
}

struct InputsOnly(Case);

impl Display for InputsOnly {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_codes(out, self.0.signature.operands(), &self.0.operands)
    }
}

impl Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_codes(out, self.signature.operands(), &self.operands)?;
        if self.answer.is_unknown {
            return self.signature.results().try_for_each(|field| write!(out, " {}", "x".repeat(field.digits())));
        }
        out.write_str(" ")?;
        write_codes(out, self.signature.results(), self.results())?;
        self.flags().map_or(Ok(()), |flags| write!(out, " {:02X}", flags.bits()))
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Case({self})")
    }
}

fn write_codes(out: &mut fmt::Formatter<'_>, fields: impl Iterator<Item = Field>, codes: &[u128]) -> fmt::Result {
    if codes.is_empty() {
        return out.write_str(NO_RESULT);
    }
    let separator = |index: usize| if index == 0 { "" } else { " " };
    let mut words = fields.zip(codes).enumerate();
    words.try_for_each(|(index, (field, code))| write!(out, "{}{code:01$X}", separator(index), field.digits()))
}

/// Each code in hex, with its value.
pub(super) fn describe(fields: impl IntoIterator<Item = Field>, codes: &[u128]) -> String {
    let one = |(field, &code): (Field, &u128)| {
        let value = match field {
            Field::Float(format) => precise(Float::from_code(format, code)),
            Field::Integer { bits, signed: true } => sign_extend(code, bits).to_string(),
            Field::Integer { .. } => code.to_string(),
        };
        format!("{code:00$X} ({value})", field.digits())
    };
    if codes.is_empty() { NO_RESULT.into() } else { Vec::from_iter(fields.into_iter().zip(codes).map(one)).join(", ") }
}

/// A value with the digits of an f32 at least. Beside an input of 1.6e-5, a result of 2^-16 must not read 2e-5.
pub(super) fn precise(value: Float) -> String {
    let wider = [Format::F32, Format::F64].into_iter().find(|wider| wider.holds(value.format()));
    readable(wider.map_or(value, |wider| Context::new(wider).convert(value).value))
}
