//! A target format, and how to round into it.

use crate::format::{Format, Overflow, Profile, Round};
use crate::keyword::keyword_enum;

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
    profile: Option<Profile>,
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
            profile: None,
        }
    }

    /// Sets the target format, and keeps the options. A profile belongs to one target, and is dropped.
    #[inline]
    pub const fn with_format(self, format: Format) -> Self {
        Self { format, profile: None, ..self }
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

    #[inline]
    pub(crate) const fn with_profile(self, profile: Option<Profile>) -> Self {
        Self { profile, ..self }
    }

    /// The library whose casts this context follows, if it comes from [`like`](Self::like).
    #[inline]
    pub const fn profile(self) -> Option<Profile> {
        self.profile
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
