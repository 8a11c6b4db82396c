//! The values of one operand at which an operation's behaviour changes.

use alloc::vec;
use alloc::vec::Vec;

use crate::conform::signature::{Field, rank};
use crate::format::{Format, NanEncoding, Overflow, Round, low_bits};
use crate::scalar::{Context, Exact, Float};

/// A target of up to this many bits has every value and every tie tested.
const WHOLE_GRID_BITS: u32 = 16;

/// A positive number, worth significand × 2^exponent.
#[derive(Clone, Copy)]
pub(super) struct Point {
    significand: u128,
    exponent: i32,
}

impl Point {
    /// The value of `format` at or just below this point, within the format's range.
    fn floor(self, format: Format) -> Float {
        let context = Context::new(format).with_rounding(Round::TowardZero).with_overflow(Overflow::Saturate);
        context.round_exact(Exact::new(false, self.significand, self.exponent, false)).value
    }
}

/// The rank of 1, or of the nearest value that the format has.
pub(super) fn one(format: Format) -> u128 {
    rank(Point { significand: 1, exponent: 0 }.floor(format))
}

pub(in crate::conform) fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}

/// The codes with these magnitudes, of either sign.
fn with_signs(field: Field, magnitudes: impl IntoIterator<Item = u128>) -> Vec<u128> {
    distinct(magnitudes.into_iter().flat_map(|magnitude| match field {
        Field::Float(format) => {
            [false, true].map(|negative| format.encode(negative, magnitude.min(format.largest_magnitude())))
        }
        Field::Integer { bits, .. } => [magnitude, magnitude.wrapping_neg()].map(|code| code & low_bits(bits)),
    }))
}

/// The codes of zero, the ends of the subnormal and normal ranges, values near 1, infinity and each kind of NaN.
pub(super) fn specials(format: Format) -> Vec<u128> {
    let (normal, one, largest) = (rank(format.smallest_normal()), one(format), format.largest_magnitude());
    let half = low_bits(format.fraction_bits()).div_ceil(2);
    let finite =
        [0, 1, normal.saturating_sub(1), normal, one, one.saturating_add(1), one.saturating_add(half), largest];
    let mut codes = with_signs(Field::Float(format), finite);
    for negative in [false, true] {
        codes.extend([format.beyond_code(negative), format.nan_code(negative, 0), format.nan_code(negative, !0)]);
        if format.nan_encoding() == NanEncoding::Ieee {
            codes.extend([2, 1 + half.div_ceil(2)].map(|step| format.encode(negative, largest + step)));
        }
    }
    distinct(codes)
}

/// The few codes that every other operand meets.
pub(super) fn corners(field: Field) -> Vec<u128> {
    match field {
        Field::Float(format) => specials(format),
        Field::Integer { bits, .. } => with_signs(field, [0, 1, 2, 3, low_bits(bits - 1), 1 << (bits - 1)]),
    }
}

/// Exponents at the ends of a format's range, near 0, and where a sum with 1 or an integer runs out of bits.
fn binades(format: Format) -> [i32; 13] {
    let (low, high, precision) = (format.min_exponent(), format.max_exponent(), format.precision() as i32);
    [low - 1, low, low + 1, low / 2, -precision, -1, 0, 1, precision - 1, precision, (high + 1) / 2, high - 1, high]
}

/// Fractions of `width` bits at the ends and the middle of a binade.
fn fractions(width: u32) -> [u128; 7] {
    let all = low_bits(width);
    [0, 1, 2, all / 2, all / 2 + 1, all.saturating_sub(1), all].map(|fraction| fraction & all)
}

/// Boundary exponents crossed with boundary fractions, and the special values.
pub(in crate::conform) fn edges(field: Field, target: Format) -> Vec<u128> {
    let magnitudes: Vec<u128> = match field {
        Field::Float(format) => {
            let width = format.fraction_bits();
            let fields = binades(format).map(|binade| (binade + format.bias()).clamp(0, format.top_field()) as u128);
            fields.iter().flat_map(|field| fractions(width).map(|fraction| field << width | fraction)).collect()
        }
        // An integer beside a float is an exponent or a power.
        Field::Integer { bits, .. } => {
            let precision = target.precision() as i32;
            let reach = [target.min_exponent() - precision, target.max_exponent() - target.min_exponent() + precision];
            let exponents = binades(target).into_iter().chain(reach).map(|exponent| exponent.unsigned_abs().into());
            let centres = exponents.chain((0..bits).step_by(8).map(|place| 1_u128 << place)).chain([4]);
            centres.flat_map(|centre| [centre.saturating_sub(1), centre, centre + 1]).collect()
        }
    };
    distinct(with_signs(field, magnitudes).into_iter().chain(corners(field)))
}

/// The values of `target` and the ties between them, from a quarter of the smallest value through
/// the binade past the largest. They are all there if `whole` and the format is small, else a selection.
pub(super) fn grid(target: Format, whole: bool) -> Vec<Point> {
    // A fraction here has one more bit than the format's, for the ties.
    let width = target.precision().min(126);
    let (low, high) = (target.min_exponent(), target.max_exponent());
    let (binades, fractions) = if whole && target.bits() <= WHOLE_GRID_BITS {
        ((low..=high + 1).collect(), (0..1 << width).collect())
    } else {
        let all = low_bits(width);
        let some = (0..6).flat_map(|step| [step & all, all.saturating_sub(step)]).chain([all / 2, all / 2 + 2]);
        let binades = binades(target).into_iter().chain([high + 1]).filter(|binade| (low..=high + 1).contains(binade));
        let others = (low..=high).step_by((high - low) as usize / 256 + 1).filter(|_| whole);
        (distinct(binades.chain(others)), distinct(some))
    };
    let exponent = |binade: i32| binade - width as i32;
    let mut points = vec![Point { significand: 1, exponent: exponent(low) - 1 }];
    // Below the smallest normal value, tininess turns on a tie with one more bit.
    points.push(Point { significand: low_bits(width + 1), exponent: exponent(low) - 1 });
    for &fraction in &fractions {
        points.extend((fraction != 0).then_some(Point { significand: fraction, exponent: exponent(low) }));
        let significand = (1 << width) + fraction;
        points.extend(binades.iter().map(|&binade| Point { significand, exponent: exponent(binade) }));
    }
    points
}

/// Small integers, those near each power of two up to 2^`bits`, and the ties between them.
pub(super) fn integers(bits: u32) -> Vec<Point> {
    let near = |place: u32| (0..7).map(move |step| Point { significand: (2 << place) + step - 3, exponent: -1 });
    let powers = (126..=bits as i32).map(|exponent| Point { significand: 1, exponent });
    (1..=bits.min(125)).flat_map(near).chain(powers).collect()
}

/// The codes at each point and beside it, of either sign. With `ladder`, also those at each power of two's
/// distance, which tell how many bits a rounder looks at.
pub(super) fn around(field: Field, points: &[Point], ladder: bool) -> Vec<u128> {
    let (width, centres): (u32, Vec<u128>) = match field {
        Field::Float(format) => (format.precision(), points.iter().map(|point| rank(point.floor(format))).collect()),
        Field::Integer { bits, .. } => {
            let whole = |&Point { significand, exponent }: &Point| match u32::try_from(exponent) {
                Ok(shift) => (significand.ilog2() + shift < bits).then(|| significand << shift),
                Err(_) => significand.checked_shr(exponent.unsigned_abs()),
            };
            (bits, points.iter().filter_map(whole).collect())
        }
    };
    let steps = (0..if ladder { width } else { 1 }).map(|place| 1 << place).chain([0]);
    let near =
        |centre: u128| steps.clone().flat_map(move |step| [centre.saturating_sub(step), centre.saturating_add(step)]);
    with_signs(field, distinct(distinct(centres).into_iter().flat_map(near)))
}
