//! The leading 128 bits of each power of five that the range of `f64` needs, and products with them.

const LEAST: i32 = -343;
const MOST: i32 = 326;

/// The powers of five up to this one have at most 128 bits.
const LAST_WHOLE: i32 = 55;

/// Each is cut short, and so is never above the power. The compiler works them out on numbers of 1,024 bits.
static LEADING: [u128; (MOST - LEAST + 1) as usize] = {
    const fn leading(words: &[u64; 16]) -> u128 {
        let mut top = 15;
        while words[top] == 0 {
            top -= 1;
        }
        let zeros = words[top].leading_zeros();
        ((words[top] as u128) << 64 | words[top - 1] as u128) << zeros | (words[top - 2] as u128) << zeros >> 64
    }
    let (mut table, mut power, mut inverse) = ([0; (MOST - LEAST + 1) as usize], [0_u64; 16], [0_u64; 16]);
    (power[2], inverse[15]) = (1, 1 << 63);
    let mut exponent = 0;
    while exponent <= -LEAST {
        table[(-exponent - LEAST) as usize] = leading(&inverse);
        if exponent <= MOST {
            table[(exponent - LEAST) as usize] = leading(&power);
        }
        let (mut word, mut carry, mut rest) = (0, 0, 0);
        while word < 16 {
            (carry, rest) = ((carry >> 64) + 5 * power[word] as u128, rest << 64 | inverse[15 - word] as u128);
            (power[word], inverse[15 - word], rest) = (carry as u64, (rest / 5) as u64, rest % 5);
            word += 1;
        }
        exponent += 1;
    }
    table
};

/// A power of five: `leading` × 2^(`binade` - 127), or a little more unless it `is_whole`.
#[derive(Clone, Copy)]
pub(super) struct PowerOfFive {
    leading: u128,
    pub binade: i32,
    is_whole: bool,
}

impl PowerOfFive {
    #[inline(always)]
    pub fn new(exponent: i32) -> Option<Self> {
        let leading = *LEADING.get(exponent.wrapping_sub(LEAST) as usize)?;
        // 152170 / 2^16 is log2(5).
        Some(Self { leading, binade: (exponent * 152_170) >> 16, is_whole: (0..=LAST_WHOLE).contains(&exponent) })
    }

    /// The whole part of `word` × `leading` / 2^128 for the exact power, and whether it has a fraction. It is `None` if the
    /// bits that the table lacks may carry into the whole part, as they do whenever a negative power divides `word`.
    #[inline(always)]
    pub fn times(self, word: u64) -> Option<(u64, bool)> {
        let low = u128::from(word) * u128::from(self.leading as u64);
        let high = u128::from(word) * (self.leading >> 64) + (low >> 64);
        let has_fraction = !self.is_whole | (high as u64 | low as u64 != 0);
        (self.is_whole || high as u64 != u64::MAX).then_some(((high >> 64) as u64, has_fraction))
    }
}
