//! One number as a user writes it, and what the libraries that have a profile make of it.

use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, Profile};
use crate::message::{Message, quoted};
use crate::scalar::{Context, Flags, Float, Rounded};

/// A decimal, a hex float, `inf`, `nan`, or a bit pattern such as `0x3C00`.
#[derive(Clone, Copy, Debug)]
pub struct Literal<'a>(pub &'a str);

impl<'a> Literal<'a> {
    /// The digits, if this is a bit pattern.
    pub fn bit_pattern(self) -> Option<&'a str> {
        self.0.strip_prefix("0x").or_else(|| self.0.strip_prefix("0X")).filter(|digits| is_hex(digits))
    }

    /// Takes a bit pattern that fits the context's format, or rounds a number into it.
    ///
    /// Under a library's profile the number is cast as that library would be handed it, so it may be rounded twice.
    pub fn read(self, context: Context) -> Result<Rounded> {
        let (Self(text), format) = (self, context.format());
        if let Some(digits) = self.bit_pattern() {
            let value = u128::from_str_radix(digits, 16).ok().and_then(|bits| Float::try_from_bits(format, bits).ok());
            return value.map(|value| Rounded { value, flags: Flags::NONE }).ok_or_else(|| {
                let (text, bits) = (quoted(text), format.bits());
                Error::new(
                    ErrorKind::Mismatch,
                    format!("the bit pattern {text} does not fit in the {bits} bits of {format}"),
                )
            });
        }
        if context.profile().is_some() && !context.has_arithmetic_profile() {
            let Rounded { value, flags } = self.as_native_float()?;
            context.check_source(value.format())?;
            return Ok(context.convert(value).raise(flags));
        }
        context.parse(text).map_err(|error| {
            let hint = if is_hex(text) { "; a bit pattern starts with 0x" } else { "" };
            Error::new(error.kind(), Message::from(format!("cannot read {}: ", quoted(text))) + error + hint)
        })
    }

    /// Each result of casting this number into `target`, with the profiles that give it, if they disagree.
    pub fn disagreement(self, target: Format) -> Option<Vec<(Float, Vec<Profile>)>> {
        let value = self.bit_pattern().is_none().then(|| self.as_native_float().ok())??.value;
        let mut groups = Vec::<(Float, Vec<Profile>)>::new();
        for &profile in
            Profile::ALL.iter().filter(|profile| !profile.has_arithmetic() && profile.has_cast(value.format(), target))
        {
            let result = Context::like(profile, target).ok()?.convert(value).value;
            match groups.iter_mut().find(|(other, _)| *other == result) {
                Some((_, profiles)) => profiles.push(profile),
                None => groups.push((result, vec![profile])),
            }
        }
        (groups.len() > 1).then_some(groups)
    }

    /// The number as a library would be handed it: an `f32` if that is exact, and else an `f64`.
    fn as_native_float(self) -> Result<Rounded> {
        let single = self.read(Context::new(Format::F32))?;
        if single.flags.is_empty() { Ok(single) } else { self.read(Context::new(Format::F64)) }
    }
}

pub(super) fn is_hex(digits: &str) -> bool {
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}
