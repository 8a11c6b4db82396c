//! Seeded random values that favour the places where arithmetic goes wrong.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::hint::select_unpredictable as select;

use once_cell::race::OnceBox;

use super::boundaries::specials;
use crate::conform::signature::{Field, Signature};
use crate::format::{Format, low_bits};
use crate::scalar::{Context, Float};

/// The codes of an operation that has at most four, and then zeros.
pub(super) type Operands = [u128; 4];

const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// The choices of `ROOM`, a mask of the bits that a code may have. The first spares a narrow format the work on an upper word.
const ONE_WORD: u128 = u64::MAX as u128;
const TWO_WORDS: u128 = u128::MAX;

/// What drawing floats needs to know of their format and of the result's, worked out once.
struct Floats {
    format: Format,
    largest_magnitude: u128,
    /// For each kind of draw from 3 on, the start and the length of a range of exponents.
    ranges: [(i32, u32); 13],
    /// The special codes, which are found when they are first needed.
    specials: OnceBox<Vec<u128>>,
}

impl Floats {
    #[inline]
    fn new(format: Format, target: Format) -> Self {
        let (low, high) = (target.min_exponent() - target.precision() as i32, target.max_exponent());
        let (tiny, huge, all) = ((low - 1, target.precision() + 4), (high - 1, 3), (low, (high - low + 1) as u32));
        let (whole, usual) = ((0, format.precision() + 1), (-5, 11));
        Self {
            format,
            largest_magnitude: format.largest_magnitude(),
            ranges: [tiny, tiny, tiny, huge, huge, all, all, all, all, whole, usual, usual, usual],
            specials: OnceBox::new(),
        }
    }
}

/// A stream of SplitMix64.
pub(in crate::conform) struct Rng {
    state: u64,
}

impl Rng {
    #[inline(always)]
    pub fn new(seed: u64) -> Self {
        Self { state: seed }
    }

    #[inline(always)]
    pub fn word(&mut self) -> u64 {
        let word = crate::bulk::mix(self.state);
        self.state = self.state.wrapping_add(STEP);
        word
    }

    /// The stream as it will be after so many words.
    #[inline(always)]
    fn skipping(&self, words: u64) -> Self {
        Self::new(self.state.wrapping_add(STEP.wrapping_mul(words)))
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u128 {
        u128::from(self.word()) << 64 | u128::from(self.word())
    }

    #[inline(always)]
    pub fn below(&mut self, end: u32) -> u32 {
        ((u128::from(self.word()) * u128::from(end)) >> 64) as u32
    }

    /// A number from `-reach` to `reach`.
    #[inline(always)]
    pub fn within(&mut self, reach: u32) -> i32 {
        self.below(2 * reach + 1) as i32 - reach as i32
    }

    #[inline(always)]
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for end in (1..items.len()).rev() {
            items.swap(end, self.below(end as u32 + 1) as usize);
        }
    }

    /// `width` bits: random ones, a run of ones or of zeros, or a random head with a tail at or near a tie.
    #[inline(always)]
    fn pattern<const ROOM: u128>(&mut self, width: u32) -> u128 {
        let (tail, other) = (low_bits(self.below(width + 1)) & ROOM, low_bits(self.below(width + 1)) & ROOM);
        // The stream has two words for the head of a tie, one for the kind, and two more if the kind is random bits.
        // Only the two that the kind uses are computed.
        let kind = self.skipping(2).below(8);
        let is_random = kind >= 6;
        let random = self.skipping(3 * u64::from(is_random)).bits();
        self.state = self.skipping(3 + 2 * u64::from(is_random)).state;
        // A processor cannot predict the kind, so each is computed.
        let (tie, nudge, is_odd) = (random & !tail | (tail ^ tail >> 1), other ^ other >> 1, kind % 2 == 1);
        let (run, near_tie) = (tail ^ other, tie.wrapping_add(select(is_odd, nudge.wrapping_neg(), nudge)));
        let pattern =
            select(kind < 4, select(kind < 2, select(is_odd, !run, run), tie), select(is_random, random, near_tie));
        pattern & low_bits(width) & ROOM
    }

    /// A finite value in the binade of `exponent`, or the nearest one that the format has.
    pub fn in_binade(&mut self, format: Format, exponent: i32) -> Float {
        Float::from_code(format, self.code_in_binade::<TWO_WORDS>(&Floats::new(format, format), exponent))
    }

    /// In a caller's loop the compiler would turn its choices into branches.
    #[inline(never)]
    fn code_in_binade<const ROOM: u128>(&mut self, floats: &Floats, exponent: i32) -> u128 {
        let format = floats.format;
        let field = (exponent + format.bias()).max(0).min(format.top_field());
        let below_normal = (format.min_exponent() - 1 - exponent).max(0).min(format.fraction_bits() as i32);
        // A count that is masked like this one is known to stay within the room.
        let count = |count: u32| count & (ROOM.count_ones() - 1);
        let fraction =
            self.pattern::<ROOM>(format.fraction_bits()) >> count(below_normal as u32 * u32::from(format.has_zero()));
        let magnitude = ((field as u128) << count(format.fraction_bits()) | fraction) & ROOM;
        let (magnitude, negative) = (magnitude.min(floats.largest_magnitude & ROOM), self.below(2) == 1);
        if magnitude == 0 || format.has_explicit_leading_bit() {
            return format.encode(negative, magnitude) & ROOM;
        }
        magnitude | u128::from(negative & format.is_signed()) << count(format.bits() - 1)
    }

    /// Any code of `format`, but most often a value near 1 or near an end of `target`'s range.
    pub fn float(&mut self, format: Format, target: Format) -> Float {
        Float::from_code(format, self.float_code::<TWO_WORDS>(&Floats::new(format, target)))
    }

    #[inline(always)]
    fn float_code<const ROOM: u128>(&mut self, floats: &Floats) -> u128 {
        let (start, len) = match self.below(16) {
            0 => return self.pick(floats.specials.get_or_init(|| Box::new(specials(floats.format)))) & ROOM,
            1 | 2 => return self.bits() & low_bits(floats.format.bits()) & ROOM,
            kind => floats.ranges[kind as usize - 3],
        };
        let exponent = start + self.below(len) as i32;
        self.code_in_binade::<ROOM>(floats, exponent)
    }

    #[inline(always)]
    fn integer(&mut self, bits: u32, signed: bool) -> u128 {
        let width = 1 + self.below(bits);
        let width = if self.below(2) == 0 { width } else { 1 + self.below(width.min(16)) };
        let magnitude = self.pattern::<TWO_WORDS>(width);
        low_bits(bits) & if signed && self.below(2) == 0 { magnitude.wrapping_neg() } else { magnitude }
    }

    /// Operands of which each float is, more often than not, placed where it interacts with those before it.
    fn operands<const ROOM: u128>(&mut self, Cases { fields, target }: &Cases, operands: &mut Operands) {
        for (index, (field, floats)) in fields.iter().enumerate() {
            if let &Field::Integer { bits, signed } = field {
                operands[index] = self.integer(bits, signed);
                continue;
            }
            operands[index] = self.float_code::<ROOM>(floats);
            if index == 0 {
                continue;
            }
            // A second operand meets the first, and an addend meets the product.
            let (format, context) = (floats.format, Context::new(floats.format));
            let float = |index: usize| Float::from_code(fields[index].1.format, operands[index] & ROOM);
            let partner = if index == 2 { context.mul(float(0), float(1)).value } else { float(index - 1) };
            let Some(binade) = context.ilogb(partner) else { continue };
            let offset = self.within(format.precision() + 2);
            operands[index] = match self.below(8) {
                // The two overlap, so their sum may be a tie, or their product is near the threshold of underflow.
                kind @ 0..=3 => {
                    let centre = select(kind == 3, target.min_exponent() - binade, binade);
                    self.code_in_binade::<ROOM>(floats, centre + offset)
                }
                // They cancel in all but their last two bits.
                4 => (context.neg(partner).value.to_bits() ^ u128::from(self.below(4))) & low_bits(format.bits()),
                _ => continue,
            };
        }
    }

    /// A built-in format, or as often any valid one.
    #[cfg(any(feature = "arbitrary", feature = "proptest"))]
    pub fn format(&mut self) -> Format {
        use crate::format::{NamedFormat, NanEncoding, Parity};

        let mut catalogue = NamedFormat::catalogue();
        if let Some(named) = catalogue.nth(self.below(2 * catalogue.len() as u32) as usize) {
            return named.format();
        }
        loop {
            let (exponents, precisions) = self.pick(&[(5, 5), (8, 12), (11, 53), (15, 128)]);
            let exponent_bits = 1 + self.below(exponents);
            let usual = (1 << (exponent_bits - 1)) - 1;
            let reach = self.pick(&[0, 0, 2, 2, 200, 32767]);
            let builder = Format::builder(exponent_bits, 1 + self.below(precisions))
                .bias(usual + self.within(reach))
                .infinity(self.below(2) == 0)
                .nan(self.pick(NanEncoding::ALL))
                .signed(self.below(5) != 0)
                .zero(self.below(6) != 0)
                .explicit_leading_bit(self.below(6) == 0)
                .parity(self.pick(Parity::ALL));
            if let Ok(format) = builder.try_build() {
                return format;
            }
        }
    }
}

/// A maker of an operation's random cases.
pub(super) struct Cases {
    /// What each operand stands for, and how to draw it if it is a float.
    fields: Vec<(Field, Floats)>,
    target: Format,
}

impl Cases {
    pub fn new(signature: Signature) -> Self {
        let (target, source) = (signature.target, signature.source);
        let fields = signature.operands().map(|field| (field, Floats::new(field.format().unwrap_or(source), target)));
        Self { fields: fields.collect(), target }
    }

    /// The next `count` cases of a stream.
    pub fn draw(&self, rng: &mut Rng, count: usize) -> Vec<Operands> {
        let is_narrow = self.fields.iter().all(|(field, _)| field.bits() <= 64);
        let fill = if is_narrow { Rng::operands::<ONE_WORD> } else { Rng::operands::<TWO_WORDS> };
        let mut cases = alloc::vec![[0; 4]; count];
        cases.iter_mut().for_each(|operands| fill(rng, self, operands));
        cases
    }
}
