//! What an instruction set or a standard decides about every operation, where IEEE 754 leaves a choice or it
//! departs from IEEE 754. Only the paths for NaNs, invalid results and the ends of the range read it.

use super::Tininess;

/// The fields are the keys of the table `arithmetic` in `profiles/`.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(deny_unknown_fields, default = "Arithmetic::standard"))]
pub(crate) struct Arithmetic {
    #[cfg_attr(feature = "toml", serde(deserialize_with = "super::file::word"))]
    pub tininess: Tininess,
    /// Whether the NaN that an invalid operation makes has its sign set.
    pub negative_default_nan: bool,
    pub propagation: Propagation,
    /// Whether the addend of an `fma` comes before its factors, in the choice among NaNs.
    pub addend_first: bool,
    /// Whether `fmsub` and its siblings change the sign of a NaN, as they do that of a number.
    pub negates_nans: bool,
    pub invalid_product: InvalidProduct,
    pub invalid_integer: InvalidInteger,
    /// Whether flushing a result raises inexact beside underflow.
    pub flush_is_inexact: bool,
    /// Whether values are P3109's extended reals, with one zero and one NaN, and reach a format by its projection.
    pub extended_reals: bool,
    #[cfg_attr(not(feature = "math"), allow(dead_code))]
    pub allowed_nans: AllowedNans,
}

/// The result for NaN operands. It is always quiet.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum Propagation {
    First,
    /// The first signalling one, else the first.
    SignallingFirst,
    DefaultNan,
}

/// The result of 0 × infinity + a quiet NaN.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum InvalidProduct {
    AddendAndInvalid,
    Addend,
    DefaultNanAndInvalid,
}

/// The integer for NaN, or for a value that is out of range.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum InvalidInteger {
    /// The nearest, and 0 for NaN.
    Saturate,
    /// The nearest, and the largest for NaN.
    SaturateNanHigh,
    /// The least signed integer, or the largest unsigned one.
    Indefinite,
}

/// The NaNs that pass a check in place of the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "toml", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
pub(crate) enum AllowedNans {
    Any,
    Exact,
    /// WebAssembly's sets: either sign, and any quiet payload if an operand has another than the canonical one.
    CanonicalOrQuiet,
}

impl Arithmetic {
    #[cfg(feature = "toml")]
    fn standard() -> Self {
        Self::STANDARD
    }

    /// Our own rules.
    pub const STANDARD: Self = Self {
        tininess: Tininess::AfterRounding,
        negative_default_nan: false,
        propagation: Propagation::First,
        addend_first: false,
        negates_nans: false,
        invalid_product: InvalidProduct::AddendAndInvalid,
        invalid_integer: InvalidInteger::Saturate,
        flush_is_inexact: true,
        extended_reals: false,
        allowed_nans: AllowedNans::Any,
    };
}
