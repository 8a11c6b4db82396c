//! Blocks that tell one quantizer from another.

use alloc::vec::Vec;

use super::boundaries::specials;
use super::random::Rng;
use crate::conform::signature::{Block, Codes, rank, with_rank};
use crate::format::{Format, Overflow, Round};
use crate::scalar::{Context, Float};

const WIDE: Context = Context::new(Format::F128);

/// The values of each case, without end. The kinds take turns, so that a short run has some of each.
pub(super) fn operands(plain: Format, block: Block, seed: u64) -> impl Iterator<Item = Codes> {
    let mut maker = Maker { plain, block, rng: Rng::new(seed) };
    (0..).map(move |turn: u64| {
        let mut values = maker.scaled(turn % 8);
        let place = maker.rng.below(block.len as u32) as usize;
        match turn % 64 {
            7 => values.iter_mut().for_each(|code| *code &= plain.sign_mask()),
            15 | 23 => values[place] = maker.rng.pick(&specials(plain)),
            31 => values.iter_mut().for_each(|code| *code = Float::from_bits(plain, maker.rng.bits()).to_bits()),
            _ => {}
        }
        values
    })
}

struct Maker {
    plain: Format,
    block: Block,
    rng: Rng,
}

impl Maker {
    /// The value of `plain` beside a magnitude, or one of its neighbours.
    fn near(&mut self, magnitude: Float) -> Float {
        let cut = Context::new(self.plain).with_rounding(Round::TowardZero).with_overflow(Overflow::Saturate);
        let step = self.rng.pick(&[0, 0, 1, -1]);
        with_rank(
            self.plain,
            rank(cut.convert(magnitude).value).saturating_add_signed(step).min(self.plain.largest_magnitude()),
        )
    }

    /// A value of `format` with this rank, or the tie above it.
    fn point(&mut self, format: Format, rank: u128) -> Float {
        let [low, below] = [rank, rank.saturating_sub(1)].map(|it| with_rank(format, it));
        let high = if rank < format.largest_magnitude() {
            with_rank(format, rank + 1)
        } else {
            WIDE.fma(low, 2.0.into(), WIDE.neg(below).value).value
        };
        if self.rng.below(2) == 0 { low } else { WIDE.scalbn(WIDE.add(low, high).value, -1).value }
    }

    /// A largest magnitude at which some rule's scale steps, at an end of a range for the first two kinds.
    fn amax(&mut self, kind: u64) -> Float {
        let (plain, element, scale) = (self.plain, self.block.scheme.element(), self.block.scheme.scale());
        let reach = |low: i32, high: i32| (low + element.max_exponent(), high + element.max_exponent());
        let (low, high) = reach(scale.min_exponent() - scale.precision() as i32, scale.max_exponent());
        let (low, high) = (low.max(plain.min_exponent() - 3).min(0), high.min(plain.max_exponent()).max(0));
        let binade = match kind {
            0 => low + self.rng.within(3),
            1 => high + self.rng.within(1),
            2 => low + self.rng.below((high - low + 1) as u32) as i32,
            _ => self.rng.within(6),
        };
        let stored = rank(self.rng.in_binade(scale, 0));
        let shape = match self.rng.below(4) {
            0 => Float::from(1.0_f32),
            1 => self.point(element, element.largest_magnitude()),
            2 => WIDE.mul(element.largest(), self.point(scale, stored)).value,
            _ => with_rank(plain, rank(self.rng.in_binade(plain, 0)).max(1)),
        };
        let amax = WIDE.scalbn(shape, binade - WIDE.ilogb(shape).unwrap_or(0)).value;
        self.near(WIDE.div(amax, f32::from_bits(self.block.divisor).into()).value)
    }

    /// One value with such a magnitude, and others that fall on and beside the elements and their ties once scaled.
    fn scaled(&mut self, kind: u64) -> Codes {
        let (plain, Block { scheme, len, divisor }, amax) = (self.plain, self.block, self.amax(kind));
        let scale = Float::from_code(
            scheme.scale(),
            self.block.quantize(plain, Round::NearestEven, &[amax.to_bits()]).codes[0],
        );
        let (unit, top) = (WIDE.div(scale, f32::from_bits(divisor).into()).value, scheme.element().largest_magnitude());
        let mut ranks = Vec::from_iter((0..len).map(|_| {
            let any = self.rng.bits() % (top + 1);
            let point = self.rng.pick(&[any, any, any % 4, top - any % 2]);
            let point = self.point(scheme.element(), point);
            let random = self.rng.in_binade(plain, WIDE.ilogb(amax).unwrap_or(0) - (any % 12) as i32);
            rank(if kind == 3 { random } else { self.near(WIDE.mul(point, unit).value) }).min(rank(amax))
        }));
        // In every other kind, one value alone is the largest by far, so a search that misses its place shows.
        let below = rank(self.near(WIDE.scalbn(amax, -1).value));
        ranks.iter_mut().filter(|_| kind % 2 == 1).for_each(|rank| *rank = below.min(*rank));
        ranks[self.rng.below(len as u32) as usize] = rank(amax);
        ranks.into_iter().map(|rank| plain.encode(self.rng.below(2) == 1, rank)).collect()
    }
}
