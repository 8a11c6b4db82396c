//! One word of a line: a code in hex, perhaps in a wider register, or a simulator's unknown value.

use super::checker::Padding;
use super::signature::{Field, sign_extend};
use crate::format::low_bits;
use crate::message::quoted;

/// The digits and underscores of a word, which may include `x` and `z`, if it is no other text.
pub(super) fn digits(word: &str) -> Option<&str> {
    let digits = word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")).unwrap_or(word);
    let is_digit = |byte: u8| byte.is_ascii_hexdigit() || matches!(byte, b'_' | b'x' | b'X' | b'z' | b'Z');
    (!digits.starts_with('_') && digits.bytes().all(is_digit) && !word.is_empty()).then_some(digits)
}

/// How many bits the digits of a word stand for.
pub(super) fn width(word: &str) -> u32 {
    digits(word).map_or(0, |digits| 4 * digits.bytes().filter(|&byte| byte != b'_').count() as u32)
}

/// Whether a word has a simulator's `x` or `z` for a digit. Alone, `0x` is a byte whose low digit is unknown.
pub(super) fn is_unknown(word: &str) -> bool {
    digits(word).is_some_and(|digits| digits.is_empty() || digits.contains(['x', 'X', 'z', 'Z']))
}

/// The code in a word, and whether the rest of the word is as `padding` says.
pub(super) fn read(word: &str, field: Field, padding: Option<Padding>, role: &str) -> Result<(u128, bool), String> {
    let text = digits(word).filter(|_| !is_unknown(word));
    let text = text.ok_or_else(|| format!("the {role} {} is not a bit pattern in hex", quoted(word)))?;
    let mut digits = text.chars().filter_map(|digit| digit.to_digit(16));
    let value = digits.try_fold(0_u128, |code, digit| Some(code.checked_mul(16)? | u128::from(digit)));
    let (bits, mask) = (field.bits(), low_bits(field.bits()));
    // A truth value is 0 or 1 in any register.
    match (
        value,
        padding.map(|padding| (padding, width(word))).filter(|&(_, width)| bits > 1 && (bits..=128).contains(&width)),
    ) {
        (Some(value), Some((Padding::LeftAligned, width))) => {
            Ok((value >> (width - bits), value & low_bits(width - bits) == 0))
        }
        (Some(value), Some((Padding::NanBoxed, width))) if matches!(field, Field::Float(_)) => {
            Ok((value & mask, value | mask == low_bits(width)))
        }
        (Some(value), Some((_, width))) => {
            Ok((value & mask, sign_extend(value, bits) as u128 & low_bits(width) == value))
        }
        (Some(value), None) if value <= mask => Ok((value, true)),
        _ => Err(match field {
            Field::Float(format) if format.name().is_some() => {
                format!("the {role} {} does not fit in the {bits} bits of {format}", quoted(word))
            }
            Field::Integer { bits: 1, .. } => format!("the {role} {} is neither 0 nor 1", quoted(word)),
            _ => format!("the {role} {} does not fit in {bits} bits", quoted(word)),
        }),
    }
}
