//! The constants of each type: only those that its format has.

use super::types::*;
use crate::format::{Format, low_bits};
use crate::scalar::{Context, Exact, Float};

const fn power_of_two(format: Format, negative: bool, exponent: i32) -> Float {
    Context::new(format).round_word(negative, 1, exponent, false).value
}

const fn lowest(format: Format) -> Float {
    Float::from_code(format, if format.is_signed() { format.encode(true, format.largest_magnitude()) } else { 0 })
}

/// Rounds the irrational number with these leading 128 bits.
const fn irrational(format: Format, leading: u128, binade: i32) -> Float {
    Context::new(format).round_exact(Exact::new(false, leading, binade - 127, true)).value
}

/// Gives the types of each group a constant, computed from their format.
macro_rules! constants {
    ($($(#[$doc:meta])+ $constant:ident for $group:ident = |$format:ident| $value:expr;)+) => {$(
        const _: () = {
            const fn value($format: Format) -> Float {
                $value
            }
            macro_rules! constant {
                ($name:ident, $bits:ty) => {
                    impl $name {
                        $(#[$doc])+
                        pub const $constant: Self = Self::wrap(value(Self::FORMAT));
                    }
                };
            }
            for_each_type!($group, constant);
        };
    )+};
}

constants! {
    /// The largest finite value.
    MAX for all = |format| format.largest();
    /// The lowest finite value, which is `-MAX` if there is a sign.
    MIN for all = |format| lowest(format);
    /// The smallest positive normal value.
    MIN_POSITIVE for all = |format| format.smallest_normal();
    /// The smallest value above zero.
    MIN_POSITIVE_SUBNORMAL for subnormals = |format| format.smallest_positive();
    /// The largest subnormal value.
    MAX_SUBNORMAL for subnormals = |format| Float::from_code(format, low_bits(format.fraction_bits()));
    /// The step from 1 to the next value.
    EPSILON for one = |format| power_of_two(format, false, -(format.fraction_bits() as i32));
    /// 0.
    ZERO for zero = |format| Context::new(format).zero(false).value;
    /// -0.
    NEG_ZERO for negative_zero = |format| Context::new(format).zero(true).value;
    /// 1.
    ONE for one = |format| power_of_two(format, false, 0);
    /// -1.
    NEG_ONE for negative_one = |format| power_of_two(format, true, 0);
    /// Positive infinity.
    INFINITY for infinity = |format| Context::new(format).infinity(false).value;
    /// Negative infinity.
    NEG_INFINITY for negative_infinity = |format| Context::new(format).infinity(true).value;
    /// The default NaN.
    NAN for nan = |format| Context::new(format).nan(false, 0).value;
}

/// The exponent of the greatest power of ten that is at most 2^`binade`. 1292913986 / 2^32 is log10(2).
const fn decade(binade: i32) -> i32 {
    ((binade as i64 * 1_292_913_986) >> 32) as i32
}

/// The top binade may hold one more power of ten, which is below the largest value if the format is wide.
const fn largest_decade(format: Format) -> i32 {
    let above = decade(format.max_exponent() + 1);
    if above >= 0 && above < 19 && 10_u64.pow(above as u32) as f64 > format.largest().to_f64() {
        above - 1
    } else {
        above
    }
}

macro_rules! sizes {
    ($name:ident, $bits:ty) => {
        impl $name {
            /// The bits in a significand, counting the leading one.
            pub const MANTISSA_DIGITS: u32 = Self::FORMAT.precision();
            /// One more than the exponent of the smallest normal value, as [`f32::MIN_EXP`].
            pub const MIN_EXP: i32 = Self::FORMAT.min_exponent() + 1;
            /// One more than the exponent of the largest value, as [`f32::MAX_EXP`].
            pub const MAX_EXP: i32 = Self::FORMAT.max_exponent() + 1;
            /// The base of the exponent.
            pub const RADIX: u32 = 2;
            /// So many decimal digits survive a conversion to this type and back, as [`f32::DIGITS`].
            pub const DIGITS: u32 = decade(Self::FORMAT.fraction_bits() as i32) as u32;
            /// The exponent of the least power of ten that is normal, as [`f32::MIN_10_EXP`].
            pub const MIN_10_EXP: i32 = -decade(-Self::FORMAT.min_exponent());
            /// The exponent of the greatest power of ten that is finite, as [`f32::MAX_10_EXP`].
            pub const MAX_10_EXP: i32 = largest_decade(Self::FORMAT);
        }
    };
}

for_each_type!(all, sizes);

/// Gives each type the constants of `core::f64::consts`, from their leading 128 bits and their binade.
macro_rules! irrationals {
    ($($constant:ident $meaning:literal = $leading:literal, $binade:literal;)+) => {
        macro_rules! nearest {
            ($name:ident, $bits:ty) => {
                impl $name {$(
                    #[doc = concat!("The value nearest to ", $meaning, ".")]
                    pub const $constant: Self = Self::wrap(irrational(Self::FORMAT, $leading, $binade));
                )+}

                #[cfg(feature = "num-traits")]
                impl num_traits::FloatConst for $name {$(
                    #[inline]
                    fn $constant() -> Self {
                        Self::$constant
                    }
                )+}
            };
        }
        for_each_type!(number, nearest);
    };
}

irrationals! {
    E "e" = 0xADF8_5458_A2BB_4A9A_AFDC_5620_273D_3CF1, 1;
    PI "π" = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1, 1;
    TAU "2π" = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1, 2;
    FRAC_PI_2 "π/2" = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1, 0;
    FRAC_PI_3 "π/3" = 0x860A_91C1_6B9B_2C23_2DD9_9707_AB3D_688B, 0;
    FRAC_PI_4 "π/4" = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1, -1;
    FRAC_PI_6 "π/6" = 0x860A_91C1_6B9B_2C23_2DD9_9707_AB3D_688B, -1;
    FRAC_PI_8 "π/8" = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1, -2;
    FRAC_1_PI "1/π" = 0xA2F9_836E_4E44_1529_FC27_57D1_F534_DDC0, -2;
    FRAC_2_PI "2/π" = 0xA2F9_836E_4E44_1529_FC27_57D1_F534_DDC0, -1;
    FRAC_2_SQRT_PI "2/√π" = 0x906E_BA82_14DB_688D_71D4_8A7F_6BFE_C344, 0;
    SQRT_2 "√2" = 0xB504_F333_F9DE_6484_597D_89B3_754A_BE9F, 0;
    FRAC_1_SQRT_2 "1/√2" = 0xB504_F333_F9DE_6484_597D_89B3_754A_BE9F, -1;
    LN_2 "ln(2)" = 0xB172_17F7_D1CF_79AB_C9E3_B398_03F2_F6AF, -1;
    LN_10 "ln(10)" = 0x935D_8DDD_AAA8_AC16_EA56_D62B_82D3_0A28, 1;
    LOG2_E "log₂(e)" = 0xB8AA_3B29_5C17_F0BB_BE87_FED0_691D_3E88, 0;
    LOG2_10 "log₂(10)" = 0xD49A_784B_CD1B_8AFE_492B_F6FF_4DAF_DB4C, 1;
    LOG10_E "log₁₀(e)" = 0xDE5B_D8A9_3728_7195_355B_AAAF_AD33_DC32, -2;
    LOG10_2 "log₁₀(2)" = 0x9A20_9A84_FBCF_F798_8F89_59AC_0B7C_9178, -2;
}
