//! Reading a format from a TOML file.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Display;
use core::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::{Format, NamedFormat, Parity};
use crate::error::{Error, ErrorKind};
use crate::message::quoted;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FormatFile {
    name: String,
    #[serde(default)]
    aliases: Vec<String>,
    exponent_bits: u32,
    precision: u32,
    bias: i32,
    infinity: bool,
    nan: String,
    signed: Option<bool>,
    zero: Option<bool>,
    explicit_leading_bit: Option<bool>,
    parity: Option<String>,
}

/// The contents of a file, or what is wrong with it and on which line.
pub(crate) fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        // A missing key has the empty span at the start.
        let Some(span) = error.span().filter(|span| span.end > 0) else { return error.message().into() };
        let number = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        let line = quoted(text.lines().nth(number).unwrap_or_default());
        format!("line {}, {line}: {}", number + 1, error.message())
    })
}

/// Reads a value by its name.
pub(crate) fn word<'a, D: Deserializer<'a>, T: FromStr<Err = Error>>(text: D) -> Result<T, D::Error> {
    String::deserialize(text)?.parse().map_err(serde::de::Error::custom)
}

/// A value that a file gives by its name.
#[derive(Clone, Copy, Deserialize)]
#[serde(bound = "T: FromStr<Err = Error>")]
pub(crate) struct Word<T>(#[serde(deserialize_with = "word")] pub T);

impl NamedFormat {
    /// Reads the text of a format file. An unknown key is an error.
    ///
    /// ```
    /// let named = everyfloat::NamedFormat::from_toml(r#"
    ///     name = "f5E2M2"
    ///     exponent_bits = 2
    ///     precision = 3
    ///     bias = 1
    ///     infinity = false
    ///     nan = "none"
    /// "#)?;
    /// assert_eq!(named.format().largest().to_f64(), 7.0);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let invalid =
            |cause: &dyn Display| Error::new(ErrorKind::InvalidFormat, format!("invalid format file: {cause}"));
        let file: FormatFile = from_toml(text).map_err(|cause| invalid(&cause))?;
        if file.name.is_empty() || file.aliases.iter().chain([&file.name]).any(|it| it.contains(char::is_control)) {
            return Err(invalid(&"a name must not be empty or hold control characters"));
        }
        let parity = file.parity.map_or(Ok(Parity::Significand), |word| word.parse());
        let format = Format::builder(file.exponent_bits, file.precision)
            .bias(file.bias)
            .infinity(file.infinity)
            .nan(file.nan.parse().map_err(|error| invalid(&error))?)
            .signed(file.signed.unwrap_or(true))
            .zero(file.zero.unwrap_or(true))
            .explicit_leading_bit(file.explicit_leading_bit.unwrap_or(false))
            .parity(parity.map_err(|error| invalid(&error))?)
            .try_build()?;
        Ok(Self { name: file.name, aliases: file.aliases, format })
    }
}
