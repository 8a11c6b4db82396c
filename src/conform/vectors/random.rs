//! Seeded random values that favour the places where arithmetic goes wrong.

use alloc::vec::Vec;

use super::boundaries::specials;
use crate::conform::signature::{Field, Signature};
use crate::format::{Format, low_bits};
use crate::scalar::{Context, Float};

/// The codes of an operation that has at most four, and then zeros.
pub(super) type Operands = [u128; 4];

const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// A stream of SplitMix64.
pub(in crate::conform) struct Rng {
    state: u64,
    /// The special codes of the format that last needed them.
    specials: Option<(Format, Vec<u128>)>,
}

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self { state: seed, specials: None }
    }

    fn special(&mut self, format: Format) -> u128 {
        let known =
            self.specials.take().filter(|known| known.0 == format).unwrap_or_else(|| (format, specials(format)));
        let code = self.pick(&known.1);
        self.specials = Some(known);
        code
    }

    #[inline(always)]
    pub fn word(&mut self) -> u64 {
        let word = crate::bulk::mix(self.state);
        self.state = self.state.wrapping_add(STEP);
        word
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
    pub fn within(&mut self, reach: u32) -> i32 {
        self.below(2 * reach + 1) as i32 - reach as i32
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for end in (1..items.len()).rev() {
            items.swap(end, self.below(end as u32 + 1) as usize);
        }
    }

    /// `width` bits: random ones, a run of ones or of zeros, or a random head with a tail at or near a tie.
    fn pattern(&mut self, width: u32) -> u128 {
        let (tail, other) = (low_bits(self.below(width + 1)), low_bits(self.below(width + 1)));
        let tie = self.bits() & !tail | (tail ^ tail >> 1);
        // A processor cannot predict the kind, so each is computed. Only the last two draw random bits of their own.
        let (kind, random, nudge) = (self.below(8) as usize, Self::new(self.state).bits(), other ^ other >> 1);
        self.state = self.state.wrapping_add(STEP.wrapping_mul(2 * u64::from(kind >= 6)));
        let near_ties = [tie.wrapping_add(nudge), tie.wrapping_sub(nudge)];
        let pattern = [tail ^ other, !(tail ^ other), tie, tie, near_ties[0], near_ties[1], random, random][kind];
        pattern & low_bits(width)
    }

    /// A finite value in the binade of `exponent`, or the nearest one that the format has.
    pub fn in_binade(&mut self, format: Format, exponent: i32) -> Float {
        let field = (exponent + format.bias()).clamp(0, format.top_field());
        let mut fraction = self.pattern(format.fraction_bits());
        let below_normal = (format.min_exponent() - 1 - exponent).clamp(0, format.fraction_bits() as i32);
        fraction >>= below_normal * i32::from(format.has_zero());
        let magnitude = ((field as u128) << format.fraction_bits() | fraction).min(format.largest_magnitude());
        Float::from_code(format, format.encode(self.below(2) == 1, magnitude))
    }

    /// Any code of `format`, but most often a value near 1 or near an end of `target`'s range.
    pub fn float(&mut self, format: Format, target: Format) -> Float {
        let (low, high) = (target.min_exponent() - target.precision() as i32, target.max_exponent());
        // Each range of exponents is its start and its length.
        let (tiny, all) = ((low - 1, target.precision() + 4), (low, (high - low + 1) as u32));
        let ranges = [tiny, (high - 1, 3), all, (0, format.precision() + 1), (-5, 11)];
        let (start, len) = match self.below(16) {
            0 => return Float::from_code(format, self.special(format)),
            1 | 2 => return Float::from_bits(format, self.bits()),
            kind => ranges[[0, 0, 0, 1, 1, 2, 2, 2, 2, 3, 4, 4, 4][kind as usize - 3]],
        };
        let exponent = start + self.below(len) as i32;
        self.in_binade(format, exponent)
    }

    fn code(&mut self, field: Field, target: Format) -> u128 {
        match field {
            Field::Float(format) => self.float(format, target).to_bits(),
            Field::Integer { bits, signed } => {
                let width = 1 + self.below(bits);
                let width = if self.below(2) == 0 { width } else { 1 + self.below(width.min(16)) };
                let magnitude = self.pattern(width);
                low_bits(bits) & if signed && self.below(2) == 0 { magnitude.wrapping_neg() } else { magnitude }
            }
        }
    }

    /// Operands of which each float is, more often than not, placed where it interacts with those before it.
    pub(super) fn operands(&mut self, signature: Signature) -> Operands {
        let mut operands = [0; 4];
        for (index, field) in signature.operands().enumerate() {
            operands[index] = self.code(field, signature.target);
            let (Field::Float(format), 1..) = (field, index) else { continue };
            // A second operand meets the first, and an addend meets the product.
            let (context, float) = (Context::new(format), |index: usize| signature.float(&operands, index));
            let partner = if index == 2 { context.mul(float(0), float(1)).value } else { float(index - 1) };
            let Some(binade) = context.ilogb(partner) else { continue };
            let offset = self.within(format.precision() + 2);
            operands[index] = match self.below(8) {
                // The two overlap, so their sum may be a tie, or their product is near the threshold of underflow.
                kind @ 0..=3 => {
                    let centre = [binade, signature.target.min_exponent() - binade][usize::from(kind == 3)];
                    self.in_binade(format, centre + offset).to_bits()
                }
                // They cancel in all but their last two bits.
                4 => (context.neg(partner).value.to_bits() ^ u128::from(self.below(4))) & low_bits(format.bits()),
                _ => operands[index],
            };
        }
        operands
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
