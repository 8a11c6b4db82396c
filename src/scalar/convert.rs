//! Conversion between any two formats.

use super::round::Exact;
use super::unpack::{Kind, Normal, Unpacked};
use super::{Context, Flags, Float, Rounded};

impl Context {
    /// Rounds a value of any format into this context's.
    ///
    /// A NaN keeps its sign and leading payload bits where there is room, and is quieted. A value
    /// that the target lacks, such as infinity in `f8E4M3FN`, raises invalid.
    ///
    /// ```
    /// use everyfloat::{Context, Flags, Float, Format};
    ///
    /// let fp8 = Context::new(Format::F8E4M3FN);
    /// assert_eq!(fp8.convert(Float::from(464.0_f32)).value.to_f64(), 448.0);
    /// let too_large = fp8.convert(Float::from(465.0_f32));
    /// assert!(too_large.value.is_nan() && too_large.flags.contains(Flags::OVERFLOW));
    /// ```
    #[inline(always)]
    pub const fn convert(self, value: Float) -> Rounded {
        match value.unpack_normal() {
            Some(normal) if !self.has_profile() => self.round_normal(normal, false),
            _ => self.convert_any(value),
        }
    }

    #[inline(never)]
    const fn convert_any(self, value: Float) -> Rounded {
        if self.has_profile() {
            self.convert_like(value, None)
        } else if let Some(Normal { negative, significand, exponent }) = value.unpack_wide() {
            self.round_inline(Exact { negative, binade: exponent + 127, high: significand, low: 0 })
        } else {
            self.pack_by(self.operand(value), None)
        }
    }

    /// Converts stochastically, by the low `bits` bits of `random`, in place of the context's mode. A magnitude moves away
    /// from zero if floor(discarded fraction × 2^`bits`) + `random` reaches 2^`bits`. More than 32 bits count as 32.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format};
    ///
    /// let round = |random| Context::new(Format::F4E2M1FN).convert_stochastic(Float::from(2.25_f32), random, 2);
    /// assert_eq!([0, 1, 2, 3].map(|random| round(random).value.to_f64()), [2.0, 2.0, 2.0, 3.0]);
    /// ```
    pub const fn convert_stochastic(self, value: Float, random: u32, bits: u32) -> Rounded {
        self.convert_like(value, Some(random.unbounded_shl(32_u32.saturating_sub(bits))))
    }

    /// Rounds a value that has been taken apart.
    pub(crate) const fn pack(self, unpacked: Unpacked) -> Rounded {
        self.pack_by(unpacked, None)
    }

    #[inline(always)]
    pub(super) const fn pack_by(self, Unpacked { negative, kind }: Unpacked, random: Option<u32>) -> Rounded {
        match kind {
            Kind::Zero => self.zero(negative),
            Kind::Finite { significand, exponent } => {
                let exact = Exact::new(negative, significand, exponent, false);
                if random.is_some() { self.round_by(exact, random) } else { self.round_exact(exact) }
            }
            Kind::Infinite => self.infinity(negative),
            Kind::Nan { signalling, payload } => self.nan(negative, payload).raise(Flags::INVALID.when(signalling)),
        }
    }
}
