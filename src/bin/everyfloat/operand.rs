//! Operands and results as text, for `eval` and `show`.

use dashu_int::{IBig, UBig};
pub use everyfloat::unstable::readable;
use everyfloat::{Context, Flags, Float, Rounded};

/// What is wrong with an operand.
type Result<T> = std::result::Result<T, String>;

/// The most characters in an operand.
pub const LONGEST: usize = 1_000_000;

/// Puts a space before each negative number, so that clap does not take it for an option. Its own
/// setting for this knows neither `-inf` nor `-0x1p3`. The readers of operands trim the space.
pub fn shield_negative(argument: std::ffi::OsString) -> std::ffi::OsString {
    let is_number = |rest: &str| {
        let rest = rest.to_ascii_lowercase();
        rest.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            || ["inf", "nan"].iter().any(|word| rest.starts_with(word))
    };
    match argument.to_str() {
        Some(text) if text.strip_prefix('-').is_some_and(is_number) => format!(" {text}").into(),
        _ => argument,
    }
}

/// An operand as an error message quotes it.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The digits of a bit pattern, if `text` is one.
pub fn pattern(text: &str) -> Option<&str> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    digits.filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Reads a bit pattern that fits the context's format, or rounds a literal into it.
pub fn float(text: &str, context: Context) -> Result<Rounded> {
    let format = context.format();
    if let Some(digits) = pattern(text) {
        let bits = u128::from_str_radix(digits, 16).ok().filter(|bits| 128 - bits.leading_zeros() <= format.bits());
        let bits = bits.ok_or_else(|| {
            format!("the bit pattern {} does not fit in the {} bits of {format}", quoted(text), format.bits())
        })?;
        return Ok(Rounded { value: Float::from_bits(format, bits), flags: Flags::NONE });
    }
    context.parse(text).map_err(|error| format!("cannot read {}: {error}", quoted(text)))
}

/// Reads a decimal integer or a bit pattern that fits in `bits` bits.
pub fn integer(text: &str, bits: u32, signed: bool) -> Result<IBig> {
    if text.len() > LONGEST {
        return Err(format!("{} is longer than {LONGEST} characters", quoted(text)));
    }
    let count = IBig::ONE << bits as usize;
    let least = if signed { -(&count >> 1) } else { IBig::ZERO };
    let end = &least + &count;
    let value = match pattern(text) {
        Some(digits) => IBig::from_str_radix(digits, 16).map(|code| {
            // Two's complement.
            if code >= end && code < count { code - count } else { code }
        }),
        None => text.parse(),
    };
    let value: IBig = value.map_err(|_| format!("{} is not an integer or a bit pattern", quoted(text)))?;
    if value < least || value >= end {
        let kind = if signed { "a signed" } else { "an unsigned" };
        return Err(format!("{} does not fit in {kind} integer of {bits} bits", quoted(text)));
    }
    Ok(value)
}

/// The lowest `bits` bits of an integer, in two's complement.
pub fn low_bits(value: &IBig, bits: u32) -> UBig {
    (value & IBig::from(UBig::ones(bits as usize))).into_parts().1
}

/// An integer of `bits` bits as the library takes it: little-endian, and extended to whole words.
pub fn to_words(value: &IBig, bits: u32) -> Vec<u64> {
    let count = bits.div_ceil(64);
    let mut bytes = low_bits(value, 64 * count).to_le_bytes().into_vec();
    bytes.resize(8 * count as usize, 0);
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

pub fn from_words(words: &[u64], signed: bool) -> IBig {
    let bytes = bytemuck::cast_slice(words);
    if signed { IBig::from_le_bytes(bytes) } else { UBig::from_le_bytes(bytes).into() }
}

/// The names of the flags that are raised, the gravest first.
pub fn flag_names(flags: Flags) -> Vec<String> {
    let each = (0..5).rev().filter_map(|place| Flags::from_bits(1 << place));
    each.filter(|&flag| flags.contains(flag)).map(|flag| flag.to_string()).collect()
}
