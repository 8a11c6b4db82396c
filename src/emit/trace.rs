//! Lanes that compute nothing, and write down each operation as a step.

use core::cell::RefCell;
use core::ops;

use super::builder::{Builder, ZERO};
use super::step::Operator::{self, *};
use super::step::Value;
use crate::bulk::Lanes;
use crate::format::{Format, low_bits};

#[derive(Clone, Copy)]
pub(super) struct Traced<'a, const BITS: u32> {
    builder: &'a RefCell<Builder>,
    pub value: Value,
    /// Whether `value` is a truth value, which stands for a word of all ones or all zeros.
    is_condition: bool,
}

impl<'a, const BITS: u32> Traced<'a, BITS> {
    pub fn word(builder: &'a RefCell<Builder>, value: Value) -> Self {
        Self { builder, value, is_condition: false }
    }

    fn number(self, value: u64) -> Self {
        Self::of(self.builder, value)
    }

    fn step(self, operator: Operator, others: [Value; 2]) -> Self {
        let value = self.builder.borrow_mut().step(operator, [self.value, others[0], others[1]]);
        let is_condition = matches!(operator, Equal | Less) || self.is_condition && operator != Select;
        Self { value, is_condition, ..self }
    }

    fn binary(self, operator: Operator, other: Self) -> Self {
        self.as_word().step(operator, [other.as_word().value, ZERO])
    }

    pub fn as_word(self) -> Self {
        if self.is_condition { self.choose(self.number(u64::MAX), self.number(0)) } else { self }
    }

    /// The truth value of a condition. The kernel writes one that never holds as the word zero.
    fn truth(self) -> Option<Self> {
        (self.is_condition || self.value == ZERO).then_some(Self { is_condition: true, ..self })
    }

    /// Gives two signed words the same increase, so that they compare as unsigned ones, and says what it was.
    fn biased(self, other: Self) -> (Self, Self, Self) {
        let bias = self.builder.borrow().bias([self.value, other.value]);
        (self + self.number(bias), other + self.number(bias), self.number(bias))
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident($a:ident, $b:ident) = $body:expr;)*) => {$(
        impl<const BITS: u32> ops::$name for Traced<'_, BITS> {
            type Output = Self;

            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    )*};
}

operators! {
    Add::add(a, b) = a.binary(Add, b);
    Sub::sub(a, b) = if b.is_condition { a.binary(Add, b.choose(a.number(1), a.number(0))) } else { a.binary(Sub, b) };
    BitXor::bitxor(a, b) = a.binary(Xor, b);
    BitOr::bitor(a, b) = match (a.truth(), b.truth()) {
        (Some(a), Some(b)) => a.step(Or, [b.value, ZERO]),
        _ => a.binary(Or, b),
    };
    BitAnd::bitand(a, b) = match (a.is_condition, b.is_condition) {
        (true, true) => a.step(And, [b.value, ZERO]),
        (true, false) => a.choose(b, a.number(0)),
        (false, true) => b.choose(a, a.number(0)),
        (false, false) => a.binary(And, b),
    };
}

impl<const BITS: u32> ops::Not for Traced<'_, BITS> {
    type Output = Self;

    fn not(self) -> Self {
        self.truth().map_or_else(|| self ^ self.number(u64::MAX), |truth| truth.step(Not, [ZERO; 2]))
    }
}

impl<'a, const BITS: u32> Lanes for Traced<'a, BITS> {
    type Maker = &'a RefCell<Builder>;

    const BITS: u32 = BITS;

    fn of(builder: Self::Maker, value: u64) -> Self {
        Self::word(builder, builder.borrow().constant(value))
    }

    fn named(self, name: &'static str) -> Self {
        self.builder.borrow_mut().name(self.value, name);
        self
    }

    fn fraction_bits(needed: u32) -> u32 {
        needed
    }

    fn normalise(self, format: Format, bits: u32) -> (Self, Self) {
        let own_bits = format.fraction_bits();
        let (field, fraction) = (self.down(own_bits), self & self.number(low_bits(own_bits) as u64));
        let significand = fraction | self.number(1 << own_bits);
        if !format.has_zero() {
            return (field, significand.up(bits - own_bits));
        }
        // A subnormal's magnitude is its significand, and any other magnitude is at least its own.
        let significand = significand.least(self).named("significand");
        let zeros = significand.step(LeadingZeros, [ZERO; 2]).named("zeros");
        let field = field.at_least(self.number(1)) - zeros + self.number((BITS - 1 - own_bits).into());
        (field, significand.up_each(zeros - self.number((BITS - 1 - bits).into())))
    }

    fn signs(self) -> u64 {
        u64::MAX
    }

    fn least(self, other: Self) -> Self {
        self.binary(Min, other)
    }

    fn at_most(self, other: Self) -> Self {
        let (a, b, bias) = self.biased(other);
        a.binary(Min, b) - bias
    }

    fn at_least(self, other: Self) -> Self {
        let (a, b, bias) = self.biased(other);
        a.binary(Max, b) - bias
    }

    fn equals(self, other: Self) -> Self {
        self.binary(Equal, other)
    }

    fn exceeds(self, other: Self) -> Self {
        let (a, b, _) = self.biased(other);
        b.binary(Less, a)
    }

    fn choose(self, chosen: Self, other: Self) -> Self {
        self.step(Select, [chosen.as_word().value, other.as_word().value])
    }

    fn up(self, count: u32) -> Self {
        self.up_each(self.number(count.into()))
    }

    fn up_each(self, counts: Self) -> Self {
        self.binary(ShiftLeft, counts)
    }

    fn down(self, count: u32) -> Self {
        self.down_each(self.number(count.into()))
    }

    fn down_each(self, counts: Self) -> Self {
        self.binary(ShiftRight, counts)
    }
}
