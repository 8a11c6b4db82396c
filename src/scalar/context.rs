//! A target format, and how to round into it.

use crate::format::Format;
use crate::keyword::keyword_enum;

keyword_enum! {
    /// Which neighbour an inexact result becomes.
    #[derive(Default)]
    pub enum Round as "rounding mode" {
        /// The nearer one, and in a tie the even one.
        #[default]
        NearestEven = "nearest-even",
        /// The nearer one, and in a tie the one further from zero.
        NearestAway = "nearest-away",
        /// The one nearer to zero.
        TowardZero = "toward-zero",
        /// The one nearer to +infinity.
        Up = "up",
        /// The one nearer to -infinity.
        Down = "down",
        /// The odd one.
        Odd = "odd",
    }
}

keyword_enum! {
    /// What becomes of results past the largest value.
    ///
    /// *Beyond* means infinity if the format has it, else NaN if it has that, else the largest value.
    #[derive(Default)]
    pub enum Overflow as "overflow policy" {
        /// Infinity goes *beyond*. So does an overflow, under a nearest mode or one that rounds away
        /// from zero; under the others it becomes the largest value.
        #[default]
        Ieee = "ieee",
        /// Overflows and infinity become the largest value.
        Saturate = "saturate",
        /// Overflows become the largest value, and infinity goes *beyond*.
        SaturateKeepInf = "saturate-keep-inf",
    }
}

keyword_enum! {
    /// When a result is compared with the smallest normal value, to decide whether it is tiny.
    #[derive(Default)]
    pub enum Tininess as "tininess rule" {
        /// After rounding with an unbounded exponent, as on x86 and RISC-V.
        #[default]
        AfterRounding = "after-rounding",
        /// Before rounding, as on Arm.
        BeforeRounding = "before-rounding",
    }
}

keyword_enum! {
    /// Whether subnormals are kept or flushed to zero.
    #[derive(Default)]
    pub enum Subnormals as "subnormal option" {
        /// Subnormals are ordinary values.
        #[default]
        Keep = "keep",
        /// A subnormal operand reads as a zero of its sign, and raises no flag.
        FlushInputs = "flush-inputs",
        /// A tiny result becomes a zero of its sign, and raises underflow and inexact.
        FlushResults = "flush-results",
        /// Both operands and results are flushed.
        Flush = "flush",
    }
}

impl Subnormals {
    #[inline]
    pub(crate) const fn flushes_inputs(self) -> bool {
        matches!(self, Self::FlushInputs | Self::Flush)
    }

    #[inline]
    pub(crate) const fn flushes_results(self) -> bool {
        matches!(self, Self::FlushResults | Self::Flush)
    }
}

/// A target format plus how to round into it.
///
/// Its operations take operands of any formats, compute the exact result and round it once.
///
/// ```
/// use everyfloat::{Context, Float, Format, Round};
///
/// let down = Context::new(Format::F4E2M1FN).with_rounding(Round::Down);
/// assert_eq!(down.convert(Float::from(5.9_f64)).value.to_f64(), 4.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Context {
    format: Format,
    rounding: Round,
    overflow: Overflow,
    tininess: Tininess,
    subnormals: Subnormals,
}

impl Context {
    /// Rounds into `format` as IEEE 754 does by default.
    #[inline]
    pub const fn new(format: Format) -> Self {
        Self {
            format,
            rounding: Round::NearestEven,
            overflow: Overflow::Ieee,
            tininess: Tininess::AfterRounding,
            subnormals: Subnormals::Keep,
        }
    }

    /// Sets the target format, and keeps the options.
    #[inline]
    pub const fn with_format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// Sets the rounding mode.
    #[inline]
    pub const fn with_rounding(self, rounding: Round) -> Self {
        Self { rounding, ..self }
    }

    /// Sets the overflow policy.
    #[inline]
    pub const fn with_overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// Sets when tininess is detected.
    #[inline]
    pub const fn with_tininess(self, tininess: Tininess) -> Self {
        Self { tininess, ..self }
    }

    /// Sets whether subnormals are flushed.
    #[inline]
    pub const fn with_subnormals(self, subnormals: Subnormals) -> Self {
        Self { subnormals, ..self }
    }

    /// The target format.
    #[inline]
    pub const fn format(self) -> Format {
        self.format
    }

    /// The rounding mode.
    #[inline]
    pub const fn rounding(self) -> Round {
        self.rounding
    }

    /// The overflow policy.
    #[inline]
    pub const fn overflow(self) -> Overflow {
        self.overflow
    }

    /// When tininess is detected.
    #[inline]
    pub const fn tininess(self) -> Tininess {
        self.tininess
    }

    /// Whether subnormals are flushed.
    #[inline]
    pub const fn subnormals(self) -> Subnormals {
        self.subnormals
    }
}

impl From<Format> for Context {
    fn from(format: Format) -> Self {
        Self::new(format)
    }
}
