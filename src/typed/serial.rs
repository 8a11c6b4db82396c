//! serde: a type is a newtype struct around its right-aligned code.

use core::fmt;
use core::marker::PhantomData;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::types::*;
use crate::format::{Format, low_bits};

/// Reads a code of this format, and refuses one that is too wide.
struct Code<Bits>(Format, PhantomData<Bits>);

impl<'de, Bits: Deserialize<'de> + Copy + Into<u128>> Visitor<'de> for Code<Bits> {
    type Value = Bits;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a code of {}", self.0)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Bits, D::Error> {
        let (format, bits) = (self.0, Bits::deserialize(deserializer)?);
        let (code, width) = (bits.into(), format.bits());
        if code > low_bits(width) {
            return Err(D::Error::custom(format_args!("{code} is not a code of {format}, which has {width} bits")));
        }
        Ok(bits)
    }
}

macro_rules! serial {
    ($name:ident, $bits:ty) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_newtype_struct(stringify!($name), &self.to_bits())
            }
        }

        impl $name {
            /// Writes the nearest `f32`, for `#[serde(serialize_with = "...")]`.
            pub fn serialize_as_f32<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_f32(self.to_f32())
            }

            /// Writes what `Display` does, likewise.
            pub fn serialize_as_string<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let code = Code(Self::FORMAT, PhantomData);
                deserializer.deserialize_newtype_struct(stringify!($name), code).map(Self::from_bits)
            }
        }
    };
}

for_each_type!(all, serial);
