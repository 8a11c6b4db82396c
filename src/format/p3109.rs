//! The family of the IEEE P3109 draft, named by width, precision, signedness and domain.

use alloc::format;
use alloc::string::String;

use super::{Format, NanEncoding, Parity};
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub(super) struct Parameters {
    bits: u32,
    precision: u32,
    signed: bool,
    /// Whether the domain includes infinity.
    extended: bool,
}

impl Parameters {
    /// Reads `binary8p4se` or gfloat's `p3109_k8p4se`, in lower case.
    pub fn parse(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("binary").or_else(|| name.strip_prefix("p3109_k"))?;
        let (bits, rest) = rest.split_once('p')?;
        let (precision, suffix) = rest.split_at_checked(rest.len().checked_sub(2)?)?;
        let (signed, extended) = match suffix {
            "se" => (true, true),
            "sf" => (true, false),
            "ue" => (false, true),
            "uf" => (false, false),
            _ => return None,
        };
        let parameters = Self { bits: bits.parse().ok()?, precision: precision.parse().ok()?, signed, extended };
        [parameters.name(), parameters.alias()].iter().any(|spelling| spelling == name).then_some(parameters)
    }

    /// The member of the family that equals `format`, if there is one.
    pub fn of(format: Format) -> Option<Self> {
        let parameters = Self {
            bits: format.bits(),
            precision: format.precision(),
            signed: format.is_signed(),
            extended: format.has_infinity(),
        };
        (parameters.format() == Ok(format)).then_some(parameters)
    }

    pub fn format(self) -> Result<Format> {
        let invalid = |reason: String| Error::new(ErrorKind::InvalidFormat, format!("{}: {reason}", self.name()));
        let exponent_bits = i64::from(self.bits) - i64::from(self.precision) + i64::from(!self.signed);
        if !(1..=15).contains(&exponent_bits) {
            return Err(invalid(format!("this leaves {exponent_bits} exponent bits, but a format has from 1 to 15")));
        }
        Format::builder(exponent_bits as u32, self.precision)
            .bias(1 << (exponent_bits - 1))
            .signed(self.signed)
            .infinity(self.extended)
            .nan(if self.signed { NanEncoding::NegativeZero } else { NanEncoding::AllOnes })
            .parity(Parity::Code)
            .try_build()
            .map_err(|error| invalid(format!("{error}")))
    }

    pub fn name(self) -> String {
        format!("binary{}", self.suffix())
    }

    pub fn alias(self) -> String {
        format!("p3109_k{}", self.suffix())
    }

    fn suffix(self) -> String {
        let (sign, domain) = (if self.signed { 's' } else { 'u' }, if self.extended { 'e' } else { 'f' });
        format!("{}p{}{sign}{domain}", self.bits, self.precision)
    }
}
