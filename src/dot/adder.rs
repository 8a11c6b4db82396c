//! One dot product as a matrix unit computes it, on integers. `docs/dot.md` has the steps in words.

use alloc::format;

use super::exact::{ONE, Specials, check_lengths};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, Method, Rule, Unit};
use crate::scalar::{Context, Exact, Flags, Float, Kind};

/// Under a late method, the sum of the products keeps so many more bits than the accumulator when the two are aligned.
/// Their sum then keeps one fewer.
pub(super) const LATE_EXTRA_BITS: i32 = 8;

/// Worth `integer` × 2^`exponent`.
#[derive(Clone, Copy)]
struct Term {
    integer: i128,
    exponent: i32,
    /// The exponent that it is aligned by: that of its encoding, or the sum of its factors'. Zero has `ABSENT`.
    top: i32,
}

/// Below every exponent and every floor.
const ABSENT: i32 = -1 << 20;

impl Term {
    const ZERO: Self = Self { integer: 0, exponent: 0, top: ABSENT };

    /// A subnormal value counts at the exponent `least`. One that is not finite counts as zero.
    fn of(value: Float, least: i32) -> Self {
        let unpacked = value.unpack();
        let Kind::Finite { significand, exponent } = unpacked.kind else { return Self::ZERO };
        let integer = if unpacked.negative { -(significand as i128) } else { significand as i128 };
        Self { integer, exponent, top: least.max(exponent + significand.ilog2() as i32) }
    }

    fn times(self, other: Self) -> Self {
        match self.integer * other.integer {
            0 => Self::ZERO,
            integer => Self { integer, exponent: self.exponent + other.exponent, top: self.top + other.top },
        }
    }

    fn binade(self) -> i32 {
        self.integer.unsigned_abs().checked_ilog2().map_or(ABSENT, |bit| self.exponent + bit as i32)
    }

    /// In units of 2^`unit`, rounded down.
    fn floor(self, unit: i32) -> i128 {
        match self.exponent - unit {
            shift @ 0.. => self.integer << shift.min(127),
            shift => self.integer >> (-shift).min(127),
        }
    }

    /// In units of 2^`unit`, rounded toward zero.
    fn truncate(self, unit: i32) -> i128 {
        Self { integer: self.integer.abs(), ..self }.floor(unit) * self.integer.signum()
    }
}

/// A rule, ready to run.
#[derive(Clone, Copy)]
pub(crate) struct Adder {
    rule: Rule,
    /// Rounds the result of a block.
    result: Context,
}

impl Adder {
    pub fn new(rule: Rule) -> Self {
        let format = rule.accumulator;
        let narrow = |bits| Format::builder(format.exponent_bits(), bits as u32 + 1).bias(format.bias()).build();
        Self { rule, result: Context::new(rule.result_bits.map_or(format, narrow)).with_rounding(rule.rounding) }
    }

    /// At least so many terms, after which a sum can go on from its accumulator.
    pub fn whole_steps(&self, terms: usize) -> usize {
        terms.next_multiple_of(self.rule.step())
    }

    /// `factors` gives those of the product with an index below `len`. `c` is in the accumulator's format.
    pub fn dot(&self, len: usize, factors: &dyn Fn(usize) -> [Float; 2], c: Float) -> Float {
        let rule = &self.rule;
        (0..len).step_by(rule.step()).fold(c, |accumulator, start| {
            let part = |second: bool| {
                let indices = (0..rule.step().min(len - start)).filter(move |&it| rule.is_in_second_part(it) == second);
                indices.map(move |index| factors(start + index))
            };
            let next = match rule.method {
                Method::Fused => self.fused(part(false), accumulator),
                Method::TwoPass => {
                    let first = self.fused(part(false), Float::from_code(rule.accumulator, 0));
                    Context::new(rule.accumulator).add(self.fused(part(true), first), accumulator).value
                }
                Method::Late | Method::LateHalves => self.late([part(false), part(true)], accumulator),
            };
            if next.is_nan() { Float::from_code(rule.accumulator, rule.nan_code()) } else { next }
        })
    }

    fn product(&self, [a, b]: [Float; 2], specials: &mut Specials) -> Term {
        let [x, y] = [a, b].map(|factor| Term::of(factor, self.rule.least_exponent(factor.format())));
        let product = x.times(y);
        if product.integer == 0 {
            specials.note(a.unpack(), b.unpack());
        }
        product
    }

    fn term(&self, accumulator: Float, specials: &mut Specials) -> Term {
        specials.note(accumulator.unpack(), ONE);
        Term::of(accumulator, self.rule.accumulator.min_exponent())
    }

    /// The sum of `other` and some products, each cut toward zero `kept_bits` below the largest exponent.
    fn aligned_sum(
        &self,
        part: impl Iterator<Item = [Float; 2]> + Clone,
        other: Term,
        specials: &mut Specials,
    ) -> Term {
        let Rule { method, accumulator, floor, kept_bits, .. } = self.rule;
        let least = other.top.max(floor.unwrap_or(ABSENT));
        let top = part.clone().fold(least, |top, factors| top.max(self.product(factors, specials).top));
        let mut sum = Term { integer: other.truncate(top - kept_bits), exponent: top - kept_bits, top };
        for factors in part {
            let product = self.product(factors, specials);
            if matches!(method, Method::Late | Method::LateHalves) && product.binade() > accumulator.max_exponent() {
                specials.note_infinity(product.integer < 0);
            }
            sum.integer += product.truncate(sum.exponent);
        }
        sum
    }

    fn fused(&self, part: impl Iterator<Item = [Float; 2]> + Clone, accumulator: Float) -> Float {
        let specials = &mut Specials::default();
        let sum = self.aligned_sum(part, self.term(accumulator, specials), specials);
        Some(self.round(sum, specials)).filter(|it| !it.is_zero()).unwrap_or(Float::from_code(accumulator.format(), 0))
    }

    fn late(&self, parts: [impl Iterator<Item = [Float; 2]> + Clone; 2], accumulator: Float) -> Float {
        let (specials, kept) = (&mut Specials::default(), self.rule.kept_bits);
        let [even, odd] = parts.map(|part| self.aligned_sum(part, Term::ZERO, specials));
        let top = even.top.max(odd.top);
        let products = Term { integer: even.floor(top - kept) + odd.floor(top - kept), exponent: top - kept, top };

        let addend = self.term(accumulator, specials);
        let top = top.max(addend.top);
        let is_dropped = self.rule.method == Method::LateHalves && addend.top < top - kept - 1;
        let addend = if is_dropped { 0 } else { addend.floor(top - kept) << LATE_EXTRA_BITS };
        let exponent = top - kept - LATE_EXTRA_BITS;
        let sum = Term { integer: products.floor(exponent) + addend, exponent, top };

        let exponent = sum.binade().max(self.rule.accumulator.min_exponent()) - (kept + LATE_EXTRA_BITS - 1);
        self.round(Term { integer: sum.floor(exponent), exponent, top }, specials)
    }

    /// An overflow is infinite in every mode.
    fn round(&self, Term { integer, exponent, .. }: Term, specials: &Specials) -> Float {
        let context = Context::new(self.rule.accumulator);
        let rounded = specials.sum(context).unwrap_or_else(|| {
            if integer == 0 {
                return context.zero(false);
            }
            let rounded = self.result.round_exact(Exact::new(integer < 0, integer.unsigned_abs(), exponent, false));
            let overflows = rounded.flags.contains(Flags::OVERFLOW);
            if overflows { context.infinity(integer < 0) } else { context.convert(rounded.value) }
        });
        rounded.value
    }
}

impl Unit {
    /// `a[0] × b[0] + a[1] × b[1] + … + c` as this unit computes it, in an accumulator of the format of `c`.
    ///
    /// The unit takes the products in order, with as many instructions as that needs, and raises no flags.
    ///
    /// # Errors
    ///
    /// If the lengths differ, `a` or `b` holds more than one format, or the unit lacks these formats.
    pub fn dot(&self, a: &[Float], b: &[Float], c: Float) -> Result<Float> {
        check_lengths(a, b)?;
        let (Some(x), Some(y)) = (a.first(), b.first()) else { return self.check_accumulator(c.format()).map(|()| c) };
        if [a, b].iter().any(|factors| factors.iter().any(|it| it.format() != factors[0].format())) {
            return Err(Error::new(ErrorKind::Mismatch, format!("{self} takes each vector of factors in one format")));
        }
        Ok(Adder::new(self.rule([x.format(), y.format()], c.format())?).dot(a.len(), &|index| [a[index], b[index]], c))
    }
}
