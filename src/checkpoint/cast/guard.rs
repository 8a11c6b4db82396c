//! Refusing a cast that would ruin a checkpoint, unless the user has accepted that loss.

use std::path::Path;

use super::options::CastOptions;
use super::report::{TensorReport, worst};
use crate::bulk::Losses;
use crate::checkpoint::failure::{FileError, Result};
use crate::format::{Overflow, low_bits};
use crate::message::{Mention, Message, counted};
use crate::packed::Packing;
use crate::scalar::Float;

/// Checks that no value of `tensors` became NaN or infinite, and that no NaN or infinity became a number.
pub(super) fn check_range(input: &Path, tensors: &[TensorReport], options: &CastOptions) -> Result<()> {
    let (context, to) = (options.context, options.context.format());
    if options.allow_overflow || context.profile().is_some() || context.overflow() != Overflow::Ieee {
        return Ok(());
    }
    // A format without infinity or NaN clamps, and so does a mode that rounds toward zero at both ends.
    let clamps = [f64::MAX, f64::MIN].iter().all(|&huge| context.convert(Float::from(huge)).value.is_finite());
    type Count = fn(Losses) -> u64;
    let faults: [(Count, _, _); 3] = [
        (Losses::became_nan, "value", "become NaN"),
        (if clamps { |_| 0 } else { Losses::overflowed }, "value", "overflow"),
        (Losses::became_finite, "infinite or NaN value", "become finite"),
    ];
    for (measure, noun, verb) in faults {
        let count: u64 = tensors.iter().map(|tensor| measure(tensor.losses)).sum();
        if count > 0 {
            let why = format!("{} would {verb} in {to}{}; pass ", counted(count, noun), worst(tensors, measure));
            let message = Message::from(why)
                + Mention::Switch("saturate")
                + " to clamp to its range, leave those tensors out with "
                + Mention::Option("exclude")
                + ", or accept the result with "
                + Mention::Value("overflow", Overflow::Ieee.to_string());
            return Err(FileError::unsupported(input, message));
        }
    }
    Ok(())
}

/// Checks that most of the nonzero values of `tensors` are still nonzero.
pub(super) fn check_underflow(input: &Path, tensors: &[TensorReport], options: &CastOptions) -> Result<()> {
    let flushed: u64 = tensors.iter().map(|tensor| tensor.losses.flushed_to_zero()).sum();
    let nonzero: u64 = tensors.iter().map(|tensor| tensor.nonzero).sum();
    if options.allow_underflow || flushed <= nonzero / 2 {
        return Ok(());
    }
    let (share, to) = (u128::from(flushed) * 100 / u128::from(nonzero), options.context.format());
    let message =
        Message::from(format!("{share}% of the nonzero values are too small for {to}, and would become zero; "))
            + Mention::Command("quantize")
            + " gives them scales. To cast them all the same, pass "
            + Mention::Switch("allow-underflow");
    Err(FileError::unsupported(input, message))
}

/// How many of the packed codes in `bytes` have a bit set below their sign, and so are not zero.
///
/// The codes are taken several to a word. Adding all ones to a magnitude carries into its sign bit unless it is zero.
pub(super) fn count_nonzero(bytes: &[u8], packing: Packing) -> u64 {
    fn in_words<const BYTES: usize>(bytes: &[u8], width: u32) -> u64 {
        let lowest = (low_bits(8 * BYTES as u32) / low_bits(width)) as u64;
        let signs = lowest << (width - 1);
        let magnitudes = signs - lowest;
        let count = |bytes: &[u8]| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            u64::from((((u64::from_le_bytes(word) & magnitudes) + magnitudes) & signs).count_ones())
        };
        let (words, rest) = bytes.as_chunks::<BYTES>();
        words.iter().map(|word| count(word)).sum::<u64>() + count(rest)
    }
    // The widths of safetensors divide 64, but for 6 bits.
    if packing.width().is_power_of_two() {
        in_words::<8>(bytes, packing.width())
    } else {
        in_words::<6>(bytes, packing.width())
    }
}
