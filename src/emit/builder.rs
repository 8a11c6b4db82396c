//! Adding steps to a program, and simplifying each one by what is known of its operands.

use alloc::vec;
use alloc::vec::Vec;

use super::step::Operator::*;
use super::step::Value::Constant;
use super::step::{Operator, Step, Value};
use crate::format::low_bits;

pub(super) const ZERO: Value = Constant(0);

/// What is known of a value.
#[derive(Clone, Copy)]
struct Facts {
    /// It wraps to the same word as some integer from `low` to `high`.
    low: i128,
    high: i128,
    /// The bits that may be set.
    ones: u64,
}

pub(super) struct Builder {
    pub bits: u32,
    /// The largest code, and the largest random number.
    inputs: [u64; 2],
    steps: Vec<(Step, Facts)>,
}

/// Every bit up to the highest of `value`.
fn smeared(value: u64) -> u64 {
    u64::MAX.unbounded_shr(value.leading_zeros())
}

impl Builder {
    pub fn new(bits: u32, inputs: [u64; 2]) -> Self {
        Self { bits, inputs, steps: Vec::new() }
    }

    pub fn constant(&self, value: u64) -> Value {
        Constant(value & low_bits(self.bits) as u64)
    }

    fn facts(&self, value: Value) -> Facts {
        let up_to = |largest: u64| Facts { low: 0, high: largest.into(), ones: largest };
        match value {
            Value::Code => up_to(self.inputs[0]),
            Value::Random => up_to(self.inputs[1]),
            Constant(word) => Facts { low: word.into(), ..up_to(word) },
            Value::Step(index) => self.steps[index].1,
        }
    }

    /// The bounds of a value, where words stand for the integers from `least` up.
    fn bounds(&self, Facts { low, high, .. }: Facts, least: i128) -> (i128, i128) {
        let (count, start) = (1 << self.bits, least + (low - least).rem_euclid(1 << self.bits));
        if start + high - low < least + count { (start, start + high - low) } else { (least, least + count - 1) }
    }

    fn unsigned(&self, value: Value) -> (u64, u64) {
        let (facts, (low, high)) = (self.facts(value), self.bounds(self.facts(value), 0));
        (low as u64, facts.ones.min(high as u64))
    }

    /// What to add to two signed values so that neither is negative. They then compare as unsigned ones.
    pub fn bias(&self, values: [Value; 2]) -> u64 {
        let [a, b] = values.map(|value| self.bounds(self.facts(value), -1 << (self.bits - 1)).0);
        -a.min(b).min(0) as u64
    }

    fn definition(&self, value: Value) -> Option<(Operator, [Value; 3])> {
        let Value::Step(index) = value else { return None };
        Some((self.steps[index].0.operator, self.steps[index].0.operands))
    }

    pub fn name(&mut self, value: Value, name: &'static str) {
        if let Value::Step(index) = value {
            self.steps[index].0.name.get_or_insert(name);
        }
    }

    pub fn binary(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        self.step(operator, [a, b, ZERO])
    }

    /// The value of an operation, which is a new step only if nothing simpler or earlier has it.
    pub fn step(&mut self, operator: Operator, mut operands: [Value; 3]) -> Value {
        if let [Constant(a), Constant(b), Constant(c)] = operands {
            return Constant(operator.apply(self.bits, [a, b, c]));
        }
        if matches!((operator, operands[0]), (Add | And | Or | Xor | Min | Max | Equal, Constant(_))) {
            operands.swap(0, 1);
        }
        if let Some(simpler) = self.by_bounds(operator, operands).or_else(|| self.by_form(operator, operands)) {
            return simpler;
        }
        let facts = self.derive(operator, operands);
        let (least, largest) = self.bounds(facts, 0);
        let largest = facts.ones.min(largest as u64);
        if least == largest.into() {
            return Constant(largest);
        }
        let is_truth = |value| matches!(value, Value::Step(index) if self.steps[index].0.is_truth);
        let is_truth = matches!(operator, Equal | Less | Not) || matches!(operator, And | Or) && is_truth(operands[0]);
        let earlier = self.steps.iter().position(|(step, _)| (step.operator, step.operands) == (operator, operands));
        Value::Step(earlier.unwrap_or_else(|| {
            let facts = Facts { ones: facts.ones & smeared(largest), ..facts };
            self.steps.push((Step { operator, operands, name: None, is_truth, largest }, facts));
            self.steps.len() - 1
        }))
    }

    /// An operand or a constant that the bounds of the operands show to be the result.
    fn by_bounds(&self, operator: Operator, [a, b, c]: [Value; 3]) -> Option<Value> {
        let ((a_low, a_high), (b_low, b_high)) = (self.unsigned(a), self.unsigned(b));
        Some(match (operator, a, b) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight, _, ZERO) => a,
            (And, _, Constant(mask)) if self.facts(a).ones & !mask == 0 => a,
            (Or, _, Constant(mask)) if self.facts(a).ones & !mask == 0 => b,
            (Min, ..) | (Max, ..) if a_high <= b_low => [b, a][usize::from(operator == Min)],
            (Min, ..) | (Max, ..) if b_high <= a_low => [a, b][usize::from(operator == Min)],
            (Less, ..) if a_high < b_low => Constant(1),
            (Less, ..) if b_high <= a_low => ZERO,
            (Equal, ..) if a_high < b_low || b_high < a_low => ZERO,
            (Sub, ..) if a == b => ZERO,
            (Select, Constant(truth), _) => [c, b][truth as usize],
            (Select, ..) if b == c => b,
            _ => return None,
        })
    }

    /// A rewriting that saves a step, or that moves a constant to where it can meet another.
    fn by_form(&mut self, operator: Operator, [a, b, c]: [Value; 3]) -> Option<Value> {
        Some(match (operator, self.definition(a), b, self.definition(b)) {
            (Sub, _, Constant(word), _) => self.binary(Add, a, self.constant(word.wrapping_neg())),
            (Add | And, Some((inner, [x, first @ Constant(_), _])), Constant(_), _) if inner == operator => {
                let both = self.binary(operator, first, b);
                self.binary(operator, x, both)
            }
            (Add, Some((Sub, [first @ Constant(_), x, _])), Constant(_), _) => {
                let both = self.binary(Add, first, b);
                self.binary(Sub, both, x)
            }
            (Sub, Some((Add, [x, word @ Constant(_), _])), ..) => {
                let rest = self.binary(Sub, x, b);
                self.binary(Add, rest, word)
            }
            (Sub, _, _, Some((Add, [x, word @ Constant(_), _]))) if matches!(a, Constant(_)) => {
                let both = self.binary(Sub, a, word);
                self.binary(Sub, both, x)
            }
            // The test of the highest bit that a value can have is one comparison.
            (Equal, Some((And, [x, mask, _])), Constant(bit), _)
                if mask == b && bit.is_power_of_two() && self.unsigned(x).1 / 2 < bit =>
            {
                self.binary(Less, Constant(bit - 1), x)
            }
            (Not, Some((Not, [truth, ..])), ..) => truth,
            (Select, Some((Not, [truth, ..])), ..) => self.step(Select, [truth, c, b]),
            // Where both sides carry the same sign bit, it joins after the choice.
            (Select, _, _, Some((Select, [negative, Constant(with_sign), Constant(without)]))) => {
                let Some((Or, [magnitude, sign, _])) = self.definition(c) else { return None };
                let signs = [negative, Constant(with_sign ^ without), ZERO];
                if self.definition(sign) != Some((Select, signs)) || without & !with_sign != 0 {
                    return None;
                }
                let magnitude = self.step(Select, [a, Constant(without), magnitude]);
                self.name(sign, "sign");
                self.binary(Or, magnitude, sign)
            }
            (Add | And | Or | Xor, Some((Select, [truth, yes @ Constant(_), no @ Constant(_)])), Constant(_), _) => {
                let [yes, no] = [yes, no].map(|side| self.binary(operator, side, b));
                self.step(Select, [truth, yes, no])
            }
            _ => return None,
        })
    }

    fn derive(&self, operator: Operator, operands: [Value; 3]) -> Facts {
        let all = low_bits(self.bits) as u64;
        let [(a_low, a_high), (b_low, b_high), (c_low, c_high)] = operands.map(|value| self.unsigned(value));
        let [a, b, c] = operands.map(|value| self.facts(value));
        let within = |low: u64, high: u64, ones| Facts { low: low.into(), high: high.into(), ones };
        match operator {
            Add | Sub => {
                let (low, high) =
                    if operator == Add { (a.low + b.low, a.high + b.high) } else { (a.low - b.high, a.high - b.low) };
                Facts { low, high, ones: all & u64::MAX.unbounded_shl((a.ones | b.ones).trailing_zeros()) }
            }
            And => within(0, a_high.min(b_high), a.ones & b.ones),
            Or => within(a_low.max(b_low), a_high.saturating_add(b_high).min(all), a.ones | b.ones),
            Xor => within(0, all, a.ones | b.ones),
            ShiftLeft => {
                let ones = (b_low..=b_high).fold(0, |ones, count| ones | a.ones << count) & all;
                if a_high <= all >> b_high {
                    within(a_low << b_low, a_high << b_high, ones)
                } else {
                    within(0, all, ones)
                }
            }
            ShiftRight => within(a_low >> b_high, a_high >> b_low, all),
            Min => within(a_low.min(b_low), a_high.min(b_high), a.ones | b.ones),
            Max => within(a_low.max(b_low), a_high.max(b_high), a.ones | b.ones),
            Equal | Less | Not => within(0, 1, 1),
            Select => within(b_low.min(c_low), b_high.max(c_high), b.ones | c.ones),
            LeadingZeros => {
                let count = |word| operator.apply(self.bits, [word, 0, 0]);
                within(count(a_high), count(a_low), all)
            }
        }
    }

    /// The steps that `result` needs, and its place among them.
    pub fn finish(&self, result: Value) -> (Vec<Step>, Value) {
        let mut is_used = vec![false; self.steps.len()];
        let mut pending = vec![result];
        while let Some(value) = pending.pop() {
            if let Value::Step(index) = value
                && !core::mem::replace(&mut is_used[index], true)
            {
                pending.extend(self.steps[index].0.operands);
            }
        }
        let renumber = |value| match value {
            Value::Step(index) => Value::Step(is_used[..index].iter().filter(|&&it| it).count()),
            _ => value,
        };
        let steps = self.steps.iter().zip(&is_used).filter(|(_, is_used)| **is_used).map(|(&(step, _), _)| {
            match (step.operator, step.operands.map(renumber)) {
                (Add, [a, Constant(word), c]) if word >> (self.bits - 1) == 1 => {
                    Step { operator: Sub, operands: [a, self.constant(word.wrapping_neg()), c], ..step }
                }
                (_, operands) => Step { operands, ..step },
            }
        });
        (steps.collect(), renumber(result))
    }
}
