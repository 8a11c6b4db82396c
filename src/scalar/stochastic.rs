//! Rounding the exact result of any operation stochastically.

use alloc::format;

use super::{Context, Rounded, Subnormals};
use crate::error::{Error, ErrorKind};
use crate::format::{Format, Overflow, Round};

/// Rounds the exact result of any operation stochastically, in two steps that together round once.
///
/// The first computes in a wide format and rounds to odd, which keeps every bit that 32 random ones can reach.
///
/// ```
/// use everyfloat::{Context, Float, Format};
///
/// let bf16 = Context::new(Format::BF16).stochastic()?;
/// let sum = bf16.exact().add(Float::from(256.0_f32), Float::from(0.5_f32));
/// assert_eq!([0, 1, 2, 3].map(|random| bf16.round(sum, random, 2).value.to_f32()), [256.0, 256.0, 256.0, 258.0]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stochastic {
    exact: Context,
    last: Context,
}

impl Context {
    /// Stochastic rounding with this context's other options. For arrays, see `Map::with_stochastic`.
    ///
    /// # Errors
    ///
    /// If `f128` does not have 33 more bits than the format and a wider range, as for `f80` and `f128`.
    pub fn stochastic(self) -> Result<Stochastic, Error> {
        let format = self.format();
        let wide =
            format.with_guard_bits(33).find(|wide| wide.max_exponent() > format.max_exponent()).ok_or_else(|| {
                Error::new(
                    ErrorKind::Limit,
                    format!("{format} is too wide for stochastic arithmetic: only casts round so"),
                )
            })?;
        let exact = self.with_format(wide).with_rounding(Round::Odd).with_overflow(Overflow::Ieee);
        let flushing = |inputs: bool| {
            Subnormals::flushing(
                inputs && self.subnormals().flushes_inputs(),
                !inputs && self.subnormals().flushes_results(),
            )
        };
        Ok(Stochastic { exact: exact.with_subnormals(flushing(true)), last: self.with_subnormals(flushing(false)) })
    }
}

impl Stochastic {
    /// The context to compute in.
    pub fn exact(self) -> Context {
        self.exact
    }

    /// Rounds a result of [`exact`](Self::exact) as [`Context::convert_stochastic`] does, and adds to its flags.
    pub fn round(self, exact: Rounded, random: u32, bits: u32) -> Rounded {
        self.last.convert_stochastic(exact.value, random, bits).raise(exact.flags)
    }

    /// The context of the second step.
    #[cfg(feature = "math")]
    pub(crate) fn last(self) -> Context {
        self.last
    }
}

impl Format {
    /// Those of `f64` and `f128` that have so many bits more everywhere in this format's range.
    pub(crate) fn with_guard_bits(self, count: u32) -> impl Iterator<Item = Self> {
        let last_place = |format: Self| format.min_exponent() - format.precision() as i32;
        [Self::F64, Self::F128].into_iter().filter(move |&wide| {
            wide.precision() >= self.precision() + count
                && last_place(wide) + count as i32 <= last_place(self)
                && wide.max_exponent() >= self.max_exponent()
        })
    }
}
