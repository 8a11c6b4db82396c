//! A target format, and how to round into it.

use core::fmt;

use crate::format::{Arithmetic, Format, Overflow, Profile, Round, Tininess};
use crate::keyword::keyword_enum;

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
    pub(crate) const fn flushing(inputs: bool, results: bool) -> Self {
        match (inputs, results) {
            (false, false) => Self::Keep,
            (true, false) => Self::FlushInputs,
            (false, true) => Self::FlushResults,
            (true, true) => Self::Flush,
        }
    }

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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Context {
    format: Format,
    /// The position of each option among its choices. In one integer, so that a context travels in registers.
    options: u32,
}

/// The bits of `Context::options` that hold an option.
const ROUNDING: u32 = 0x7;
const OVERFLOW: u32 = 0x3 << 3;
const TININESS: u32 = 0x1 << 5;
const SUBNORMALS: u32 = 0x3 << 6;
/// 0 is no profile.
const PROFILE: u32 = 0xFF << 8;

impl Context {
    /// Rounds into `format` as IEEE 754 does by default.
    #[inline]
    pub const fn new(format: Format) -> Self {
        Self { format, options: 0 }
    }

    #[inline(always)]
    const fn with(self, option: u32, choice: u32) -> Self {
        Self { options: self.options & !option | choice << option.trailing_zeros(), ..self }
    }

    #[inline(always)]
    const fn choice(self, option: u32) -> u32 {
        (self.options & option) >> option.trailing_zeros()
    }

    /// Sets the target format, and keeps the options. A profile belongs to one target, and is dropped.
    #[inline]
    pub const fn with_format(self, format: Format) -> Self {
        Self { format, ..self }.with_profile(None)
    }

    /// This context, if its format is `format`. With a constant there, the compiler works out the shifts and masks of the
    /// code that is inlined after it, which otherwise come from the format at run time.
    #[inline(always)]
    pub(crate) fn known_to_be(self, format: Format) -> Option<Self> {
        (self.format == format).then_some(Self { format, ..self })
    }

    /// Sets the rounding mode.
    #[inline]
    pub const fn with_rounding(self, rounding: Round) -> Self {
        self.with(ROUNDING, rounding as u32)
    }

    /// Sets the overflow policy.
    #[inline]
    pub const fn with_overflow(self, overflow: Overflow) -> Self {
        self.with(OVERFLOW, overflow as u32)
    }

    /// Sets when tininess is detected.
    #[inline]
    pub const fn with_tininess(self, tininess: Tininess) -> Self {
        self.with(TININESS, tininess as u32)
    }

    /// Sets whether subnormals are flushed.
    #[inline]
    pub const fn with_subnormals(self, subnormals: Subnormals) -> Self {
        self.with(SUBNORMALS, subnormals as u32)
    }

    #[inline]
    pub(crate) const fn with_profile(self, profile: Option<Profile>) -> Self {
        self.with(PROFILE, if let Some(profile) = profile { profile.index() as u32 + 1 } else { 0 })
    }

    #[inline(always)]
    pub(super) const fn has_profile(self) -> bool {
        self.choice(PROFILE) != 0
    }

    /// The rules of the instruction set or standard that this context follows, and else our own.
    #[inline(always)]
    pub(crate) const fn arithmetic(self) -> &'static Arithmetic {
        match self.profile() {
            Some(profile) => profile.arithmetic(),
            None => &Arithmetic::STANDARD,
        }
    }

    /// Whether the profile applies to every operation, and not to casts alone.
    #[inline]
    #[cfg(feature = "math")]
    pub(crate) const fn has_arithmetic_profile(self) -> bool {
        matches!(self.profile(), Some(profile) if profile.has_arithmetic())
    }

    /// The conventions that this context follows, if it comes from [`like`](Self::like).
    #[inline]
    pub const fn profile(self) -> Option<Profile> {
        match self.choice(PROFILE) {
            0 => None,
            place => Some(Profile::with_index(place as u8 - 1)),
        }
    }

    /// The target format.
    #[inline]
    pub const fn format(self) -> Format {
        self.format
    }

    /// The rounding mode.
    #[inline]
    pub const fn rounding(self) -> Round {
        use Round::{Down, NearestAway, NearestEven, Odd, TowardZero, Up};
        // A `match` would become an indirect jump in the rounder.
        const MODES: &[Round; 8] = &[NearestEven, NearestAway, TowardZero, Up, Down, Odd, Odd, Odd];
        MODES[self.choice(ROUNDING) as usize]
    }

    /// The overflow policy.
    #[inline]
    pub const fn overflow(self) -> Overflow {
        match self.choice(OVERFLOW) {
            0 => Overflow::Ieee,
            1 => Overflow::Saturate,
            _ => Overflow::SaturateKeepInf,
        }
    }

    /// When tininess is detected.
    #[inline]
    pub const fn tininess(self) -> Tininess {
        if self.choice(TININESS) == 0 { Tininess::AfterRounding } else { Tininess::BeforeRounding }
    }

    /// Whether subnormals are flushed.
    #[inline]
    pub const fn subnormals(self) -> Subnormals {
        match self.choice(SUBNORMALS) {
            0 => Subnormals::Keep,
            1 => Subnormals::FlushInputs,
            2 => Subnormals::FlushResults,
            _ => Subnormals::Flush,
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Context")
            .field("format", &self.format)
            .field("rounding", &self.rounding())
            .field("overflow", &self.overflow())
            .field("tininess", &self.tininess())
            .field("subnormals", &self.subnormals())
            .field("profile", &self.profile())
            .finish()
    }
}

impl From<Format> for Context {
    fn from(format: Format) -> Self {
        Self::new(format)
    }
}
