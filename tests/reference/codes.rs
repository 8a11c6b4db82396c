//! What each code of a format means.
//!
//! The *rank* of a code is its exponent field followed by its fraction, without the sign or a
//! stored leading bit. Consecutive ranks are neighbouring magnitudes.

use dashu_int::ops::BitTest;
use everyfloat::{Format, NanEncoding, Parity};

use super::{Magnitude, Value};

/// The lowest `count` bits.
pub fn ones(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

/// The fields of a format, and all that follows from them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    pub bias: i64,
    pub infinity: bool,
    pub nan: NanEncoding,
    pub signed: bool,
    pub zero: bool,
    pub explicit_leading_bit: bool,
    pub parity: Parity,
}

impl Model {
    pub fn of(format: Format) -> Self {
        Self {
            exponent_bits: format.exponent_bits(),
            fraction_bits: format.precision() - 1,
            bias: format.bias().into(),
            infinity: format.has_infinity(),
            nan: format.nan_encoding(),
            signed: format.is_signed(),
            zero: format.has_zero(),
            explicit_leading_bit: format.has_explicit_leading_bit(),
            parity: format.parity(),
        }
    }

    pub fn bits(&self) -> u32 {
        u32::from(self.signed) + self.exponent_bits + self.significand_field_bits()
    }

    fn significand_field_bits(&self) -> u32 {
        self.fraction_bits + u32::from(self.explicit_leading_bit)
    }

    /// How far the native layout moves a code up, to make a shortened `f32` a valid one.
    pub fn native_shift(&self) -> u32 {
        let like_f32 = Self { fraction_bits: 23, ..*self } == Self::of(Format::F32);
        if like_f32 && (17..=32).contains(&self.bits()) { 32 - self.bits() } else { 0 }
    }

    pub fn top_rank(&self) -> u128 {
        ones(self.exponent_bits + self.fraction_bits)
    }

    /// The highest rank that is not a NaN: infinity, if there is one.
    fn top_number_rank(&self) -> u128 {
        match self.nan {
            NanEncoding::Ieee => ones(self.exponent_bits) << self.fraction_bits,
            NanEncoding::AllOnes => self.top_rank() - 1,
            _ => self.top_rank(),
        }
    }

    pub fn largest_rank(&self) -> u128 {
        self.top_number_rank() - u128::from(self.infinity)
    }

    /// The binade of the smallest normal value.
    pub fn lowest_binade(&self) -> i64 {
        i64::from(self.zero) - self.bias
    }

    pub fn highest_binade(&self) -> i64 {
        (self.largest_rank() >> self.fraction_bits) as i64 - self.bias
    }

    /// The code with this rank, and with this sign if the format has signs.
    pub fn code(&self, negative: bool, rank: u128) -> u128 {
        let field = rank >> self.fraction_bits;
        let sign = u128::from(negative && self.signed) << (self.bits() - 1);
        let leading = u128::from(self.explicit_leading_bit && field != 0) << self.fraction_bits;
        sign | field << self.significand_field_bits() | leading | rank & ones(self.fraction_bits)
    }

    pub fn zero_code(&self, negative: bool) -> Option<u128> {
        self.zero.then(|| self.code(negative && self.nan != NanEncoding::NegativeZero, 0))
    }

    pub fn largest_code(&self, negative: bool) -> u128 {
        self.code(negative, self.largest_rank())
    }

    pub fn infinity_code(&self, negative: bool) -> Option<u128> {
        self.infinity.then(|| self.code(negative, self.top_number_rank()))
    }

    /// The quiet NaN that keeps as much of this sign and left-aligned fraction as there is room for.
    pub fn nan_code(&self, negative: bool, fraction: u128) -> Option<u128> {
        match self.nan {
            NanEncoding::Ieee => {
                let kept = (fraction | 1 << 127) >> (128 - self.fraction_bits);
                Some(self.code(negative, self.top_number_rank() | kept))
            }
            NanEncoding::AllOnes => Some(self.code(negative, self.top_rank())),
            NanEncoding::NegativeZero => Some(self.code(true, 0)),
            _ => None,
        }
    }

    /// The rank of a nonzero magnitude that the format holds exactly.
    pub fn rank_of(&self, magnitude: &Magnitude) -> u128 {
        let binade = magnitude.binade().max(self.lowest_binade());
        let (significand, remainder) = magnitude.divide(binade - i64::from(self.fraction_bits));
        assert!(!remainder, "{magnitude:?} is not a value of {self:?}");
        let normal = significand.bit(self.fraction_bits as usize);
        let field = if normal { (binade + self.bias) as u128 } else { 0 };
        field << self.fraction_bits | u128::try_from(significand).unwrap() & ones(self.fraction_bits)
    }

    /// The magnitude at a rank that is finite and not zero.
    pub fn magnitude_at(&self, rank: u128) -> Magnitude {
        let field = (rank >> self.fraction_bits) as i64;
        let normal = field != 0 || !self.zero;
        let significand = u128::from(normal) << self.fraction_bits | rank & ones(self.fraction_bits);
        let binade = (field - self.bias).max(self.lowest_binade());
        Magnitude::dyadic(significand, binade - i64::from(self.fraction_bits))
    }

    pub fn is_subnormal(&self, value: &Value) -> bool {
        matches!(value, Value::Finite { magnitude, .. } if magnitude.binade() < self.lowest_binade())
    }

    /// The value of a code. Bits above the format's are ignored.
    pub fn decode(&self, code: u128) -> Value {
        let negative = self.signed && code >> (self.bits() - 1) & 1 == 1;
        let mut field = code >> self.significand_field_bits() & ones(self.exponent_bits);
        let fraction = code & ones(self.fraction_bits);
        let with_payload =
            |signalling| Value::Nan { negative, signalling, fraction: fraction << (128 - self.fraction_bits) };
        if self.explicit_leading_bit {
            match (field, code >> self.fraction_bits & 1) {
                // A pseudo-denormal.
                (0, 1) => field = 1,
                // An unnormal, a pseudo-infinity or a pseudo-NaN.
                (1.., 0) => return with_payload(true),
                _ => {}
            }
        }
        let rank = field << self.fraction_bits | fraction;
        if rank > self.top_number_rank() {
            match self.nan {
                NanEncoding::Ieee => with_payload(fraction >> (self.fraction_bits - 1) == 0),
                _ => Value::Nan { negative, signalling: false, fraction: 0 },
            }
        } else if rank == 0 && negative && self.nan == NanEncoding::NegativeZero {
            Value::DEFAULT_NAN
        } else if rank > self.largest_rank() {
            Value::Infinite { negative }
        } else if rank == 0 && self.zero {
            Value::Zero { negative }
        } else {
            Value::Finite { negative, magnitude: self.magnitude_at(rank) }
        }
    }
}
