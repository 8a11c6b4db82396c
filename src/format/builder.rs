//! Making a format from its fields, and checking that they agree.

use alloc::format;

use super::{
    CODE_PARITY, EXPLICIT_LEADING_BIT, Fields, Format, INFINITY, NOT_PLAIN, NanEncoding, Parity, SIGNED,
    WORD_PRECISION, ZERO,
};
use crate::error::{Error, ErrorKind};

/// The fields of a format, not yet checked. [`Format::builder`] makes one.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct FormatBuilder {
    exponent_bits: u32,
    precision: u32,
    bias: Option<i32>,
    infinity: bool,
    nan: NanEncoding,
    signed: bool,
    zero: bool,
    explicit_leading_bit: bool,
    parity: Parity,
}

impl Format {
    /// Starts a format like IEEE 754's: signed, with zero, infinity, NaN payloads and the usual bias.
    ///
    /// ```
    /// use everyfloat::{Format, NanEncoding};
    ///
    /// const E3M3: Format = Format::builder(3, 4).infinity(false).nan(NanEncoding::None).build();
    /// assert_eq!((E3M3.bits(), E3M3.largest().to_f64()), (7, 30.0));
    /// ```
    pub const fn builder(exponent_bits: u32, precision: u32) -> FormatBuilder {
        FormatBuilder {
            exponent_bits,
            precision,
            bias: None,
            infinity: true,
            nan: NanEncoding::Ieee,
            signed: true,
            zero: true,
            explicit_leading_bit: false,
            parity: Parity::Significand,
        }
    }
}

impl FormatBuilder {
    /// Sets the bias. The default is 2^(exponent bits - 1) - 1.
    pub const fn bias(self, bias: i32) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Sets whether the highest magnitude that is not NaN is infinity.
    pub const fn infinity(self, infinity: bool) -> Self {
        Self { infinity, ..self }
    }

    /// Sets which codes are NaN.
    pub const fn nan(self, nan: NanEncoding) -> Self {
        Self { nan, ..self }
    }

    /// Sets whether there is a sign bit.
    pub const fn signed(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    /// Sets whether the lowest exponent field holds zero and the subnormals, or a normal binade.
    pub const fn zero(self, zero: bool) -> Self {
        Self { zero, ..self }
    }

    /// Sets whether the significand's leading bit is stored.
    pub const fn explicit_leading_bit(self, explicit_leading_bit: bool) -> Self {
        Self { explicit_leading_bit, ..self }
    }

    /// Sets which neighbour is even. Above a precision of 1 the rules agree, and this is ignored.
    pub const fn parity(self, parity: Parity) -> Self {
        Self { parity, ..self }
    }

    /// The format, for use in a constant.
    ///
    /// # Panics
    ///
    /// Where [`try_build`](Self::try_build) fails. In a constant, that is a compile error.
    pub const fn build(self) -> Format {
        match self.check() {
            Ok(format) => format,
            Err(reason) => panic!("{}", reason),
        }
    }

    /// The format, or an error if its fields contradict each other or pass the limits of 128 bits
    /// and 15 exponent bits.
    pub fn try_build(self) -> Result<Format, Error> {
        self.check().map_err(|reason| Error::new(ErrorKind::InvalidFormat, format!("invalid format: {reason}")))
    }

    const fn check(self) -> Result<Format, &'static str> {
        if self.exponent_bits < 1 || self.exponent_bits > 15 {
            return Err("exponent_bits must be from 1 to 15");
        }
        if self.precision < 1 {
            return Err("precision counts the leading bit, so it must be at least 1");
        }
        let other_bits = self.signed as u32 + self.exponent_bits + self.explicit_leading_bit as u32;
        if self.precision - 1 > 128 - other_bits {
            return Err("sign, exponent_bits and precision add up to more than 128 bits");
        }
        let bias = match self.bias {
            Some(bias) => bias,
            None => (1 << (self.exponent_bits - 1)) - 1,
        };
        if bias as i16 as i32 != bias {
            return Err("bias must be from -32768 to 32767");
        }
        if let Some(reason) = self.contradiction() {
            return Err(reason);
        }
        let code_parity = self.precision == 1 && matches!(self.parity, Parity::Code);
        let fields = Fields {
            bits: (other_bits + self.precision - 1) as u8,
            precision: self.precision as u8,
            exponent_bits: self.exponent_bits as u8,
            properties: self.nan as u8
                | (self.infinity as u8 * INFINITY)
                | (self.signed as u8 * SIGNED)
                | (self.zero as u8 * ZERO)
                | (self.explicit_leading_bit as u8 * EXPLICIT_LEADING_BIT)
                | (code_parity as u8 * CODE_PARITY),
            bias: bias as i16,
            top_field: 0,
        };
        let format = fields.pack();
        let plain = self.signed
            && !self.explicit_leading_bit
            && fields.bits <= 64
            && matches!(self.precision, 2..=WORD_PRECISION);
        match format.magnitude_mask().checked_sub(format.non_finite_magnitudes()) {
            Some(largest) if largest >> format.fraction_bits() >= self.zero as u128 => Ok(Fields {
                top_field: (largest >> format.fraction_bits()) as u16 | (!plain as u16 * NOT_PLAIN),
                ..fields
            }
            .pack()),
            _ => Err("infinity and NaN leave no code for a normal value; add an exponent bit"),
        }
    }

    const fn contradiction(self) -> Option<&'static str> {
        let ieee = matches!(self.nan, NanEncoding::Ieee);
        if ieee && !self.infinity {
            Some("nan = \"ieee\" needs infinity = true; without infinity, nan = \"all-ones\" is usual")
        } else if ieee && self.precision < 2 {
            Some("nan = \"ieee\" needs a precision of at least 2, to tell NaN from infinity")
        } else if matches!(self.nan, NanEncoding::NegativeZero) && !(self.signed && self.zero) {
            Some("nan = \"negative-zero\" needs signed = true and zero = true")
        } else if self.explicit_leading_bit && !(ieee && self.zero) {
            Some("explicit_leading_bit = true needs nan = \"ieee\" and zero = true")
        } else {
            None
        }
    }
}
