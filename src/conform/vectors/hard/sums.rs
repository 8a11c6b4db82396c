//! Sums that turn on the last bit of the smaller term, at every distance by which it may have to be shifted.

use super::builder::{HardCases, Number};
use crate::format::low_bits;

impl HardCases {
    pub(super) fn sums(&mut self) {
        let (source, width) = (self.signature.source, self.source_bits);
        let reach = (source.max_exponent() - source.min_exponent()).min(2100) + width as i32;
        // A shifter that is too narrow wraps at a power of two.
        let is_telling = |distance: &i32| *distance < 2 * width as i32 + 8 || (distance + 2) % 32 < 8;
        for distance in (0..=reach).filter(is_telling) {
            let binade = (source.min_exponent() + distance).clamp(0.min(source.max_exponent()), source.max_exponent());
            let (half, last) = (1 << (width - 1), 1 << self.rng.below(width));
            // At this distance, this bit of the smaller term is worth half of the sum's last place.
            let tie = 1_u128.checked_shl((distance + width as i32 - self.target_bits as i32 - 1) as u32).unwrap_or(0);
            let below_tie = tie.wrapping_sub(1) & low_bits(width);
            let head = self.integer(width) & !below_tie;
            for larger in [half, low_bits(width), self.integer(width) | 1, self.integer(width) & !1 | half] {
                for smaller in
                    [half, half | 1, half | last, low_bits(width), head | 1, head | below_tie, (head ^ tie) | 1]
                {
                    let larger = Number::in_binade(larger, binade).with_sign(self.coin());
                    let smaller =
                        Number::in_binade(smaller & low_bits(width) | half, binade - distance).with_sign(self.coin());
                    let terms = if self.coin() { [larger, smaller] } else { [smaller, larger] };
                    self.push(terms);
                }
            }
        }
    }
}
