//! Operands that tell one way of summing from another.

use alloc::vec;
use alloc::vec::Vec;

use super::boundaries::specials;
use super::random::Rng;
use crate::conform::signature::{Codes, Signature};
use crate::format::{Format, Overflow};
use crate::ops::Operation;
use crate::scalar::{Context, Exact, Float};

/// The aims take turns, so that a short run has some of each.
const AIMS: &[fn(&mut Sum)] = &[
    Sum::dense,
    Sum::alignment,
    Sum::cancellation,
    Sum::truncation,
    Sum::boundary,
    Sum::tie,
    Sum::spread,
    Sum::carries,
    Sum::cancellation,
    Sum::ends,
    Sum::special,
];

/// The codes of each case's operands, without end.
pub(super) fn operands(signature: Signature, seed: u64) -> impl Iterator<Item = Codes> {
    let mut sum = Sum { signature, rng: Rng::new(seed), factors: Vec::new(), addend: 0 };
    AIMS.iter().cycle().map(move |aim| {
        (sum.factors, sum.addend) = (vec![[0; 2]; signature.terms], 0);
        aim(&mut sum);
        let scales = sum.second_format_and_scales();
        let side = |side: usize| sum.factors.iter().map(move |pair| pair[side]);
        (0..signature.operation.operands_per_term().unwrap_or(0))
            .flat_map(side)
            .chain(scales)
            .chain([sum.addend])
            .collect()
    })
}

/// A term's significands.
#[derive(Clone, Copy)]
enum Shape {
    Random,
    /// A power of two.
    One,
    /// Every bit is set.
    Full,
}

/// One case, which starts as all zeros. A *place* is the index of a product, or the number of products for the addend.
struct Sum {
    signature: Signature,
    rng: Rng,
    factors: Vec<[u128; 2]>,
    addend: u128,
}

impl Sum {
    /// Moves the second factors into their own format, if they have one, and gives any scales. Half of the cases keep their
    /// aim, with scales of 1 and no new bits.
    fn second_format_and_scales(&mut self) -> Vec<u128> {
        let signature @ Signature { source, second, scales, .. } = self.signature;
        let keeps_aim = (second != source || scales.is_some()) && self.coin();
        for [_, code] in self.factors.iter_mut().filter(|_| second != source) {
            let moved = Context::new(second)
                .with_overflow(Overflow::SaturateKeepInf)
                .convert(Float::from_code(source, *code))
                .value;
            let other =
                Context::new(second).ilogb(moved).filter(|_| !keeps_aim).map(|it| self.rng.in_binade(second, it));
            *code = other.unwrap_or(moved).to_bits();
        }
        let Some((format, _)) = scales else { return Vec::new() };
        let scale = |_| match (keeps_aim, self.rng.below(16), self.rng.within(4)) {
            (true, ..) => Context::new(format).convert(Float::from(1.0_f32)).value,
            (_, 0, _) => self.rng.float(format, format),
            (.., exponent) => self.rng.in_binade(format, exponent),
        };
        (0..2 * signature.scale_count()).map(scale).map(Float::to_bits).collect()
    }

    fn terms(&self) -> usize {
        self.signature.terms
    }

    fn coin(&mut self) -> bool {
        self.rng.below(2) == 0
    }

    fn between(&mut self, low: i32, high: i32) -> i32 {
        low + self.rng.below((high - low).max(0) as u32 + 1) as i32
    }

    /// The addend's place a quarter of the time, and else a product's.
    fn place(&mut self) -> usize {
        if self.rng.below(4) == 0 { self.terms() } else { self.rng.below(self.terms() as u32) as usize }
    }

    fn shape(&mut self) -> Shape {
        self.rng.pick(&[Shape::Random, Shape::One, Shape::Full])
    }

    /// The least and the greatest exponent of a product of normal factors.
    fn range(&self) -> (i32, i32) {
        let Signature { operation, source, .. } = self.signature;
        let factors = if operation == Operation::Dot { 2 } else { 1 };
        (factors * source.min_exponent(), factors * source.max_exponent())
    }

    /// An exponent for the largest term, which leaves room below it, and room in the target for the sum.
    fn top(&mut self) -> i32 {
        let room = self.signature.target.max_exponent() - 3 - self.terms().ilog2() as i32;
        self.range().1.min(room).min(40) - self.between(0, 3)
    }

    /// How far below the largest term another may still count.
    fn distance(&mut self) -> i32 {
        let precision = self.signature.target.precision() as i32;
        if self.coin() {
            self.between(precision - 14, precision + 6).max(0)
        } else {
            self.between(0, 2 * precision + 8)
        }
    }

    fn value(&mut self, format: Format, negative: bool, exponent: i32, shape: Shape) -> Float {
        let significand = match shape {
            Shape::Random => self.rng.bits() | 1 << 127,
            Shape::One => 1 << 127,
            Shape::Full => !0,
        };
        let context = Context::new(format).with_overflow(Overflow::Saturate);
        let kept = significand >> (128 - format.precision());
        context.round_exact(Exact::new(negative, kept, exponent - format.fraction_bits() as i32, false)).value
    }

    /// Puts a term of about 2^`exponent` at a place.
    fn set(&mut self, place: usize, negative: bool, exponent: i32, shape: Shape) {
        let Signature { operation, source, addend, .. } = self.signature;
        if place == self.terms() {
            self.addend = self.value(addend, negative, exponent, shape).to_bits();
            return;
        }
        let second = if operation == Operation::Dot { exponent / 2 + self.rng.within(1) } else { 0 };
        let second = second.clamp(source.min_exponent().min(exponent / 2), source.max_exponent().max(0));
        let flips = operation == Operation::Dot && source.is_signed() && self.coin();
        let pair = [(negative != flips, exponent - second), (flips, second)];
        self.factors[place] = pair.map(|(negative, exponent)| self.value(source, negative, exponent, shape).to_bits());
    }

    /// Puts a term of either sign, and up to `reach` binades either way, at each of `count` random places, or at all.
    fn scatter(&mut self, count: Option<u32>, exponent: i32, reach: u32, shape: Shape) {
        for index in 0..count.map_or(self.terms() + 1, |count| count as usize) {
            let (place, negative) = (if count.is_some() { self.place() } else { index }, self.coin());
            let exponent = exponent + self.rng.within(reach);
            self.set(place, negative, exponent, shape);
        }
    }

    /// Puts the negative of one product at another place.
    fn oppose(&mut self, product: usize, place: usize) {
        let Signature { operation, source, addend, .. } = self.signature;
        let [a, b] = self.factors[product].map(|code| Float::from_code(source, code));
        let negated = Context::new(source).neg(a).value;
        if place < self.terms() {
            self.factors[place] = [negated.to_bits(), b.to_bits()];
        } else {
            let b = if operation == Operation::Dot { b } else { Float::from(1.0_f32) };
            self.addend = Context::new(addend).with_overflow(Overflow::Saturate).mul(negated, b).value.to_bits();
        }
    }

    /// Values near 1, as in a network.
    fn dense(&mut self) {
        self.scatter(None, 0, 3, Shape::Random);
    }

    fn spread(&mut self) {
        let (top, reach) = (self.top(), self.distance() / 2);
        self.scatter(None, top - reach, reach as u32, Shape::Random);
    }

    /// One large term, and a few that its alignment may cut.
    fn alignment(&mut self) {
        let (top, distance, count, shape) = (self.top(), self.distance(), 1 + self.rng.below(4), self.shape());
        self.scatter(Some(count), top - distance, 1, shape);
        let shape = self.shape();
        self.scatter(Some(1), top, 0, shape);
    }

    /// Two large terms that cancel, so that the result shows what was kept of the small ones.
    fn cancellation(&mut self) {
        let (top, distance, shape) = (self.top(), self.distance(), self.shape());
        let count = self.rng.pick(&[Some(1), Some(3), None]);
        self.scatter(count, top - distance, 2, shape);
        let (product, shape) = (self.rng.below(self.terms() as u32) as usize, self.shape());
        self.set(product, false, top, shape);
        let other = if self.coin() { (product ^ 1).min(self.terms()) } else { self.place() };
        self.oppose(product, other);
    }

    /// Small terms of one sign whose sum counts, though each alone may be cut to nothing.
    fn truncation(&mut self) {
        let (top, distance, negative, shape) = (self.top(), self.distance(), self.coin(), self.shape());
        (0..=self.terms()).for_each(|place| self.set(place, negative, top - distance, shape));
        self.scatter(Some(1), top, 0, Shape::One);
    }

    /// Large terms that cancel on one side of where a block may end, and a small one on the other.
    fn boundary(&mut self) {
        let (top, distance, terms) = (self.top(), self.distance(), self.terms());
        let block = 1 << self.rng.below(terms.ilog2() + 1);
        let end = block * (1 + self.rng.below((terms / block) as u32) as usize);
        let mut places = [end.saturating_sub(2), end - 1, end.min(terms - 1)];
        self.rng.shuffle(&mut places);
        self.set(places[0], false, top - distance, Shape::Full);
        self.set(places[1], false, top, Shape::One);
        self.oppose(places[1], places[2]);
    }

    /// Half a last place of the result beside a large term, and perhaps a term far below that breaks the tie.
    fn tie(&mut self) {
        let (top, precision) = (self.top(), self.signature.target.precision() as i32);
        let (count, distance, negative) = (self.rng.below(2), self.distance(), self.coin());
        self.scatter(Some(count), top - precision - 1 - distance, 0, Shape::One);
        self.scatter(Some(1), top - precision, 0, Shape::One);
        self.set(self.terms(), negative, top, Shape::Random);
    }

    /// Terms of one sign and one binade, whose sum outgrows them all.
    fn carries(&mut self) {
        let (top, negative, shape) = (self.top(), self.coin(), self.rng.pick(&[Shape::Random, Shape::Full]));
        (0..=self.terms()).for_each(|place| self.set(place, negative, top, shape));
    }

    /// Subnormal factors, and sums that underflow or overflow.
    fn ends(&mut self) {
        let Signature { source, target, .. } = self.signature;
        let below = self.between(0, target.precision() as i32 + 2);
        let ends = [self.range().0 - below / 4, target.min_exponent() - below, target.max_exponent() - below / 8];
        let (exponent, count) = (self.rng.pick(&ends), self.rng.pick(&[Some(2), Some(4), None]));
        self.scatter(count, exponent, 3, Shape::Random);
        if self.rng.below(3) == 0 {
            let (product, depth) = (self.rng.below(self.terms() as u32), self.between(1, source.precision() as i32));
            let pair = [source.min_exponent() - depth, source.max_exponent()];
            self.factors[product as usize] = pair.map(|it| self.value(source, false, it, Shape::Random).to_bits());
        }
    }

    /// Zeros, infinities, NaNs and limits, among zeros or ordinary terms.
    fn special(&mut self) {
        let Signature { source, addend, .. } = self.signature;
        match self.rng.below(4) {
            0 => self.dense(),
            1 => {
                self.factors.fill([source.encode(true, 0), 0]);
                self.addend = addend.encode(true, 0);
            }
            _ => {}
        }
        let (factors, addends) = (specials(source), specials(addend));
        for _ in 0..self.rng.below(4) {
            match self.place() {
                place if place == self.terms() => self.addend = self.rng.pick(&addends),
                place => self.factors[place] = [self.rng.pick(&factors), self.rng.pick(&factors)],
            }
        }
    }
}
