//! NaNs with a payload, which is the fraction without its quiet bit.

use super::Float;
use crate::format::{Format, NanEncoding, low_bits};

impl Format {
    /// The positive quiet NaN with this payload, if the format has it.
    ///
    /// ```
    /// use everyfloat::{Float, Format};
    ///
    /// assert_eq!(Format::F32.quiet_nan(5).map(Float::to_bits), Some(0x7FC0_0005));
    /// assert_eq!(Format::F32.signalling_nan(5).and_then(Float::nan_payload), Some(5));
    /// assert_eq!(Format::F8E4M3FN.quiet_nan(1), None);
    /// ```
    pub const fn quiet_nan(self, payload: u128) -> Option<Float> {
        match self.nan() {
            Some(nan) if payload <= self.payload_mask() => Some(Float::from_code(self, nan.to_bits() | payload)),
            _ => None,
        }
    }

    /// The positive signalling NaN with this payload, if the format has it. A payload of 0 would spell infinity, so as in
    /// LLVM it stands for the payload's highest bit.
    pub const fn signalling_nan(self, payload: u128) -> Option<Float> {
        let mask = self.payload_mask();
        let code = self.beyond_code(false) | if payload == 0 { mask ^ mask >> 1 } else { payload };
        if mask != 0 && payload <= mask { Some(Float::from_code(self, code)) } else { None }
    }

    const fn payload_mask(self) -> u128 {
        if matches!(self.nan_encoding(), NanEncoding::Ieee) { low_bits(self.fraction_bits() - 1) } else { 0 }
    }
}

impl Float {
    /// The payload, if this is a NaN. It is 0 in a format whose NaNs have none.
    pub const fn nan_payload(self) -> Option<u128> {
        if self.is_nan() { Some(self.to_bits() & self.format().payload_mask()) } else { None }
    }
}
