//! `Checker`: what was intended, and its test cases.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::signature::{Codes, Field, Signature};
use super::vectors::Vectors;
use super::{Answer, Case};
use crate::bulk::check_random_bits;
use crate::dot::Adder;
use crate::error::{Error, ErrorKind};
use crate::format::{AllowedNans, Format, Rule, Unit, low_bits};
use crate::keyword::keyword_enum;
use crate::ops::{Operation, ScalarKind};
use crate::scalar::{Context, Flags};

/// The most terms in a case, which is held whole.
pub(crate) const MOST_TERMS: usize = 1 << 24;

keyword_enum! {
    /// How a code fills a word that is wider, of four bits for each digit that is written.
    pub enum Padding as "kind of word" {
        /// Ones lie above a float, and an integer is sign-extended, as in RISC-V's registers.
        NanBoxed = "nan-boxed",
        /// Copies of the code's top bit lie above it.
        SignExtended = "sign-extended",
        /// Zeros lie below the code.
        LeftAligned = "left-aligned",
    }
}

/// An operation as it was meant to work, and the cases to test it on.
///
/// ```
/// use everyfloat::conform::Checker;
/// use everyfloat::{Format, Operation};
///
/// let checker = Checker::new(Operation::Add, Format::F32, Format::F32).with_count(5000);
/// let report = checker.check(|codes| f32::from_bits(codes[0] as u32) + f32::from_bits(codes[1] as u32));
/// assert!(report.passed(), "{report}");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Checker {
    pub(super) signature: Signature,
    pub(super) context: Context,
    /// How a matrix unit computes the dot products, if one does.
    pub(super) rule: Option<Rule>,
    /// Which NaNs pass for the expected one, and whether a signalling NaN passes for a quiet one.
    pub(super) nans: AllowedNans,
    pub(super) any_nan: bool,
    /// The bound on the error, as the bits of an `f64`.
    pub(super) ulps: Option<u64>,
    /// The same for a bound that is relative to the exact value. With one, `ulps` is not `None`.
    pub(super) relative: Option<u64>,
    pub(super) ignored_flags: Flags,
    pub(super) seed: u64,
    pub(super) count: Option<u64>,
    /// Whether the cases include the hard ones, if that was said.
    pub(super) hard: Option<bool>,
    /// Whether the number of terms was given, so that the vectors are those for sums.
    pub(super) has_terms: bool,
    pub(super) padding: Option<Padding>,
    pub(super) skip_other: bool,
}

impl Checker {
    /// Checks `operation` on operands in `source`, with results as a [`Context`] or a [`Format`] rounds them.
    ///
    /// If the context follows a library that has no such cast, every check fails and says so.
    pub fn new(operation: Operation, source: Format, target: impl Into<Context>) -> Self {
        let context = target.into();
        let target = context.format();
        Self {
            signature: Signature {
                operation,
                source,
                addend: source,
                target,
                integer_bits: 64,
                terms: 1,
                second: source,
                scales: None,
                random_bits: 0,
                block: None,
            },
            context,
            rule: None,
            nans: context.arithmetic().allowed_nans,
            any_nan: false,
            ulps: None,
            relative: None,
            ignored_flags: Flags::NONE,
            seed: 0,
            count: None,
            hard: None,
            has_terms: false,
            padding: None,
            skip_other: false,
        }
    }

    /// Sets the width of the integer in a conversion to or from one. The default is 64.
    ///
    /// # Errors
    ///
    /// Unless it is from 1 to 128.
    pub fn with_integer_bits(self, bits: u32) -> Result<Self, Error> {
        if !(1..=128).contains(&bits) {
            return Err(Error::new(ErrorKind::Limit, format!("a checked integer has 1 to 128 bits, not {bits}")));
        }
        Ok(Self { signature: Signature { integer_bits: bits, ..self.signature }, ..self })
    }

    /// Sets the format of the addend of `fma`, `dot` or `sum`, as for an accumulator that is wider than the factors.
    /// The default is the source.
    ///
    /// # Errors
    ///
    /// If the operation is another, or if a [unit](Self::with_unit) has fixed that format.
    pub fn with_addend(self, addend: Format) -> Result<Self, Error> {
        let Signature { operation, target, .. } = self.signature;
        if !operation.is_fused() && !self.signature.is_sum() {
            return Err(unsupported(format!("only fma, dot and sum take an addend's format, not {operation}")));
        } else if self.rule.is_some() && addend != target {
            return Err(unsupported(format!(
                "a unit has its addend in the result's format, {target}, not in {addend}"
            )));
        }
        Ok(Self { signature: Signature { addend, ..self.signature }, ..self })
    }

    /// Sets how many terms `dot` or `sum` has beside its addend, and makes the vectors those that tell one way of adding
    /// them from another. Without it there is one term, which is tested as the operands of `fma` or `add` are.
    ///
    /// # Errors
    ///
    /// If the operation is another, or unless the number is from 1 to 16,777,216.
    pub fn with_terms(self, terms: usize) -> Result<Self, Error> {
        if !self.signature.is_sum() {
            return Err(unsupported(format!("only dot and sum have terms, not {}", self.signature.operation)));
        } else if !(1..=MOST_TERMS).contains(&terms) {
            let message = format!("a case has 1 or more terms, and at most {MOST_TERMS}, not {terms}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(Self { signature: Signature { terms, ..self.signature }, has_terms: true, ..self })
    }

    /// Sets the format of the second factors of `dot`. The default is the source.
    ///
    /// # Errors
    ///
    /// If the operation is another, or already has a unit.
    pub fn with_second(self, second: Format) -> Result<Self, Error> {
        self.only_for_dot("a second format")
            .map(|()| Self { signature: Signature { second, ..self.signature }, ..self })
    }

    /// Gives each `block` factors of `dot` a scale in this format, by which they are multiplied exactly. A case has the first
    /// factors, the second ones, the scales of the first, those of the second, and the addend.
    ///
    /// # Errors
    ///
    /// As `with_second`, or if the block is empty, or `f64` does not hold the formats of the factors and the scales.
    pub fn with_scales(self, scale: Format, block: usize) -> Result<Self, Error> {
        self.only_for_dot("scales")?;
        if block == 0 || ![scale, self.signature.source, self.signature.second].iter().all(|&it| Format::F64.holds(it))
        {
            return Err(unsupported("scales need a block of 1 or more, and formats that f64 holds".into()));
        }
        Ok(Self { signature: Signature { scales: Some((scale, block)), ..self.signature }, has_terms: true, ..self })
    }

    fn only_for_dot(&self, what: &str) -> Result<(), Error> {
        let suits = self.signature.operation == Operation::Dot && self.rule.is_none();
        suits
            .then_some(())
            .ok_or_else(|| unsupported(format!("only a dot that is not yet a matrix unit's takes {what}")))
    }

    /// Expects stochastic rounding, as in [`Context::convert_stochastic`], by one more operand with so many random bits.
    ///
    /// # Errors
    ///
    /// Unless there are 1 to 32, and the operation rounds one float that [`Context::stochastic`] takes, and is no sum.
    pub fn with_random_bits(self, bits: u32) -> Result<Self, Error> {
        let signature @ Signature { operation, source, target, .. } = self.signature;
        let formats = [source; 3];
        let is_real = operation.operands().iter().all(|&kind| kind != ScalarKind::Complex);
        if !(signature.gives_one_float() && is_real && operation.rounds(&formats, target)) || signature.is_sum() {
            return Err(unsupported(format!(
                "random bits are checked in operations that round one float, not in {}",
                signature.name()
            )));
        } else if operation != Operation::Convert {
            self.context.stochastic()?;
        }
        Ok(Self { signature: Signature { random_bits: check_random_bits(bits)?, ..signature }, ..self })
    }

    /// Leaves these flags out of every comparison, for a design that does not raise them as IEEE 754 says.
    pub fn with_ignored_flags(self, ignored_flags: Flags) -> Self {
        Self { ignored_flags, ..self }
    }

    /// Expects the dot products of a matrix unit, to the bits of its NaNs.
    ///
    /// # Errors
    ///
    /// Unless the operation is `dot`, the unit has the formats, the [addend](Self::with_addend) is in the result's
    /// format, and the context has no options, since a unit rounds in its own way.
    ///
    /// ```
    /// use everyfloat::conform::Checker;
    /// use everyfloat::{Format, Operation};
    ///
    /// let checker = Checker::new(Operation::Dot, Format::F8E4M3FN, Format::F32).with_addend(Format::F32)?;
    /// let ada = checker.with_terms(2)?.with_unit(&"ada-mma".parse()?)?;
    /// // This unit loses the 1 in 256 × 256 + 1 × 1 + 0.
    /// assert!(ada.check_answers([([0x78, 0x38, 0x78, 0x38, 0], 65536.0_f32)])?.passed());
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn with_unit(self, unit: &Unit) -> Result<Self, Error> {
        let Signature { operation, source, second, addend, target, scales, .. } = self.signature;
        if operation != Operation::Dot {
            return Err(unit.has_only_dot());
        } else if scales.is_some() {
            return Err(unsupported(format!("{unit} takes no scales")));
        } else if self.context != Context::new(target) {
            return Err(unsupported(format!("{unit} rounds as its file says, so give a format and not a context")));
        }
        unit.check_addend(addend, target)?;
        Ok(Self { rule: Some(unit.rule([source, second], target)?), nans: AllowedNans::Exact, ..self })
    }

    /// Sets whether a NaN must have the expected sign and payload. By default any quiet NaN matches any NaN, except
    /// under a matrix unit or the profile of an instruction set, which says which NaNs it may give.
    pub fn with_exact_nan(self, exact_nan: bool) -> Self {
        let usual = if self.rule.is_some() { AllowedNans::Exact } else { self.context.arithmetic().allowed_nans };
        Self { nans: if exact_nan { AllowedNans::Exact } else { usual }, any_nan: self.any_nan && !exact_nan, ..self }
    }

    /// Sets whether every NaN matches every other, under any profile or unit. Then a signalling NaN passes where
    /// IEEE 754 asks for a quiet one. Setting this or [`with_exact_nan`](Self::with_exact_nan) overrides the other.
    pub fn with_any_nan(self, any_nan: bool) -> Self {
        Self { any_nan, ..self }
    }

    /// Sets the seed of the random cases, and of the order of the others. The default is 0.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many cases there are. If the operation has no more inputs than that, each comes once, in order.
    ///
    /// The default is every input where the operands have up to 18 bits in all, and else every boundary
    /// and 10,000 random cases.
    pub fn with_count(self, count: u64) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Sets whether every other case, while they last, is a hard one: a result as near to a tie or to a value as any
    /// can be, or an angle near a multiple of π/2.
    ///
    /// By default the methods that call a function include them, and [`cases`](Self::cases) does not.
    pub fn with_hard(self, hard: bool) -> Self {
        Self { hard: Some(hard), ..self }
    }

    /// The format of each code of a case's operands, or `None` for that of an integer.
    pub fn operand_formats(&self) -> impl ExactSizeIterator<Item = Option<Format>> + use<> {
        self.signature.operands().map(Field::format)
    }

    /// The width of each code of a case's operands.
    pub fn operand_bits(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        self.signature.operands().map(Field::bits)
    }

    /// The format of each code of a case's results, or `None` for that of an integer or a truth value.
    pub fn result_formats(&self) -> impl ExactSizeIterator<Item = Option<Format>> + use<> {
        self.signature.results().map(Field::format)
    }

    /// The test vectors, with their right answers.
    ///
    /// Their operands depend on the operation, the formats, the seed and the count, and on no option of the context.
    ///
    /// ```
    /// use everyfloat::conform::Checker;
    /// use everyfloat::{Format, Operation};
    ///
    /// let mut cases = Checker::new(Operation::Convert, Format::F4E2M1FN, Format::F16).cases();
    /// assert_eq!(cases.nth(2).unwrap().to_string(), "2 3C00 00");
    /// ```
    pub fn cases(&self) -> impl Iterator<Item = Case> + Send + Sync + use<> {
        let checker = *self;
        self.vectors(false).operands.map(move |operands| checker.right_case(operands))
    }

    /// Any operands, with their right answer.
    ///
    /// # Errors
    ///
    /// If there are too few or too many, or one is too wide.
    pub fn expected(&self, operands: &[u128]) -> Result<Case, Error> {
        self.validate_profile()?;
        self.validate_operands(operands).map(|()| self.right_case(operands.into()))
    }

    /// It is an error if the context follows a library, and that has no such operation.
    pub(super) fn validate_profile(&self) -> Result<(), Error> {
        self.signature.operation.check_profile(self.context, Some(self.signature.source))
    }

    pub(super) fn validate_operands(&self, codes: &[u128]) -> Result<(), Error> {
        let widths = || self.signature.operands().map(Field::bits);
        if codes.len() == widths().len() && widths().zip(codes).all(|(bits, &code)| code <= low_bits(bits)) {
            return Ok(());
        }
        let operation = self.signature.name();
        let message = match widths().len() {
            ..=8 => format!("{operation} takes codes of {:?} bits, not {codes:X?}", Vec::from_iter(widths())),
            count => format!("{operation} takes {count} codes that fit their formats, not these {}", codes.len()),
        };
        Err(Error::new(ErrorKind::Mismatch, message))
    }

    pub(super) fn vectors(&self, hard_by_default: bool) -> Vectors {
        match self.has_terms {
            _ if self.signature.block.is_some() => Vectors::of_blocks(self.signature, self.seed, self.count),
            true => Vectors::of_sums(self.signature, self.seed, self.count),
            false => Vectors::new(self.signature, self.seed, self.count, self.hard.unwrap_or(hard_by_default)),
        }
    }

    pub(super) fn right_answer(&self, operands: &[u128]) -> Answer {
        let Some(rule) = self.rule else { return self.signature.evaluate(self.context, operands) };
        let (terms, float) = (self.signature.terms, |index| self.signature.float(operands, index));
        let sum = Adder::new(rule).dot(terms, &|index| [float(index), float(terms + index)], float(2 * terms));
        (sum, Flags::NONE).into()
    }

    pub(super) fn right_case(&self, operands: Codes) -> Case {
        Case { signature: self.signature, answer: self.right_answer(&operands), operands }
    }

    /// Operands, with the answer that someone gave for them.
    pub(super) fn case(&self, operands: Codes, answer: Answer) -> Case {
        Case { signature: self.signature, operands, answer: self.signature.mask(answer) }
    }
}

pub(super) fn unsupported(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}
