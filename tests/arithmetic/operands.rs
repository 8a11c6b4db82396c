//! Operands that strain arithmetic: boundaries, cancellation, ties and exponents far apart.

use everyfloat::{Float, Format};

use crate::reference::cases::{Random, code_in_range, special_codes};
use crate::reference::{Model, Settings, Value, arithmetic, ones};

pub fn every_value(format: Format) -> impl Iterator<Item = Float> + Clone {
    (0..=ones(format.bits())).map(move |code| Float::from_bits(format, code))
}

pub fn built_in(widths: impl Fn(u32) -> bool) -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(move |format| widths(format.bits()))
}

/// The special codes, and the values at and beside one.
pub fn boundaries(format: Format) -> Vec<Float> {
    let one = Settings::new(format).round(&Value::dyadic(1, 0)).code;
    let mut codes = special_codes(format);
    codes.extend([one.saturating_sub(1), one, one.wrapping_add(1)]);
    codes.sort_unstable();
    codes.dedup();
    codes.into_iter().map(|code| Float::from_bits(format, code)).collect()
}

/// A seeded source of operands for results in `target`.
pub struct Operands {
    pub random: Random,
    target: Format,
}

impl Operands {
    pub fn new(seed: u64, target: Format) -> Self {
        Self { random: Random::new(seed), target }
    }

    pub fn any(&mut self, format: Format) -> Float {
        let code = match self.random.below(8) {
            0 => self.random.pick(&special_codes(format)),
            1 => self.random.bits(format.bits()),
            2 | 3 => return self.in_binade(format, 0),
            _ => code_in_range(format, self.target, &mut self.random),
        };
        Float::from_bits(format, code)
    }

    /// A value with a patterned fraction, in this binade or a few beside it.
    fn in_binade(&mut self, format: Format, binade: i64) -> Float {
        let model = Model::of(format);
        let pattern = model.decode(code_in_range(format, format, &mut self.random));
        let shift = binade + self.random.below(5) as i64 - 2 - arithmetic::ilogb(&pattern).unwrap_or(0);
        Float::from_bits(format, Settings::new(format).round(&arithmetic::scalbn(&pattern, shift)).code)
    }

    /// The code nearest to `value`, or one beside it, with either sign.
    fn beside(&mut self, format: Format, value: &Value) -> Float {
        let negative = format.is_signed() && self.random.below(2) == 0;
        let code = Settings::new(format).round(&value.with_sign(negative)).code;
        Float::from_bits(format, code.wrapping_add_signed(self.random.pick(&[0, 0, 0, 1, -1, 2])))
    }

    /// An operand chosen to go badly with `other`.
    pub fn against(&mut self, format: Format, other: &Value) -> Float {
        let Some(binade) = arithmetic::ilogb(other) else { return self.any(format) };
        let target = Model::of(self.target);
        let precision = i64::from(target.fraction_bits) + 1;
        let distance = self.random.pick(&[precision, precision + 1, 2 * precision, 32, 64, 128, 256]);
        let end =
            self.random.pick(&[target.lowest_binade(), target.lowest_binade() - precision, target.highest_binade()]);
        let edge = Value::dyadic(1, end + self.random.below(2) as i64);
        let anywhere = self.random.below(300) as i64 - 150;
        match self.random.below(12) {
            0 | 1 => self.beside(format, other),
            2 => self.in_binade(format, binade),
            3 => self.in_binade(format, binade - distance),
            4 => self.in_binade(format, binade + distance),
            5 => self.in_binade(format, binade + anywhere),
            // Half of the result's last place, for a tie.
            6 => self.beside(format, &Value::dyadic(1, binade - precision)),
            // The product, or the quotient, is at an end of the range.
            7 => self.beside(format, &arithmetic::div(&edge, other).0),
            8 => self.beside(format, &arithmetic::div(other, &edge).0),
            9 => self.in_binade(format, end - binade),
            _ => self.any(format),
        }
    }

    pub fn pair(&mut self, first: Format, second: Format) -> [Float; 2] {
        let a = self.any(first);
        [a, self.against(second, &exactly(a))]
    }

    /// Two factors, and an addend that goes badly with their product.
    pub fn triple(&mut self, [first, second, third]: [Format; 3]) -> [Float; 3] {
        let [a, b] = self.pair(first, second);
        [a, b, self.against(third, &arithmetic::mul(&exactly(a), &exactly(b)).0)]
    }

    /// A value beside the square of a value of the target, or of a tie between two.
    pub fn near_square(&mut self, format: Format) -> Float {
        let root = exactly(self.any(self.target));
        let half = Value::dyadic(
            self.random.below(2),
            arithmetic::ilogb(&root).unwrap_or(0) - i64::from(self.target.precision()),
        );
        let root = arithmetic::add(&root, &half, everyfloat::Round::NearestEven).0;
        self.beside(format, &arithmetic::mul(&root, &root).0)
    }
}

pub fn exactly(value: Float) -> Value {
    Model::of(value.format()).decode(value.to_bits())
}
