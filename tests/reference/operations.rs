//! Whole operations, by name: from the operands' codes to the result's code and flags.

use std::cmp::Ordering::{Equal, Greater, Less};

use everyfloat::{Float, NanEncoding, Round, Subnormals};

use super::arithmetic::{self as exact, Exact};
use super::{INEXACT, Model, Outcome, Settings, UNDERFLOW, Value};

impl Settings {
    pub fn value(&self, operand: Float) -> Value {
        self.operand(operand.format(), operand.to_bits())
    }

    pub fn finish(&self, (value, flags): &Exact) -> Outcome {
        let rounded = self.round(value);
        Outcome { flags: rounded.flags | flags, ..rounded }
    }

    /// An operation from floats to a float.
    pub fn operate(&self, name: &str, operands: &[Float]) -> Outcome {
        let value = |index: usize| self.value(operands[index]);
        let opposite = |index: usize| value(index).with_sign(value(index).is_negative() == value(index).is_nan());
        let a = &value(0);
        self.finish(&match name {
            "neg" => return self.set_sign(operands[0], !a.is_negative()),
            "abs" => return self.set_sign(operands[0], false),
            "copysign" => return self.set_sign(operands[0], value(1).is_negative()),
            "next_up" => return self.neighbour(a, false),
            "next_down" => return self.neighbour(a, true),
            "nextafter" => return self.step_toward(a, &value(1)),
            "fdim" if matches!(a.compare(&value(1)), Some(Less | Equal)) => (Value::Zero { negative: false }, 0),
            "convert" => (a.clone(), 0),
            "add" => exact::add(a, &value(1), self.round),
            "sub" | "fdim" => exact::sub(a, &value(1), self.round),
            "mul" => exact::mul(a, &value(1)),
            "div" => exact::div(a, &value(1)),
            "fma" => exact::fma(a, &value(1), &value(2), self.round),
            "fmsub" => exact::fma(a, &value(1), &opposite(2), self.round),
            "fnmsub" => exact::fma(&opposite(0), &value(1), &value(2), self.round),
            "fnmadd" => exact::fma(&opposite(0), &value(1), &opposite(2), self.round),
            "recip" => exact::div(&Value::dyadic(1, 0), a),
            "sqrt" => exact::sqrt(a),
            "rsqrt" => exact::rsqrt(a),
            "remainder" => exact::remainder(a, &value(1), true),
            "fmod" => exact::remainder(a, &value(1), false),
            "floor" => exact::integral(a, Round::Down),
            "ceil" => exact::integral(a, Round::Up),
            "trunc" => exact::integral(a, Round::TowardZero),
            "round" => exact::integral(a, Round::NearestAway),
            "roundeven" => exact::integral(a, Round::NearestEven),
            "minimum" => exact::extreme(a, &value(1), Less, false),
            "maximum" => exact::extreme(a, &value(1), Greater, false),
            "minnum" => exact::extreme(a, &value(1), Less, true),
            "maxnum" => exact::extreme(a, &value(1), Greater, true),
            _ => panic!("the reference does not know {name}"),
        })
    }

    /// Within one signed format this touches the sign bit alone; otherwise it converts.
    fn set_sign(&self, operand: Float, negative: bool) -> Outcome {
        let model = Model::of(self.format);
        if operand.format() != self.format || !model.signed {
            return self.round(&self.value(operand).with_sign(negative));
        }
        let sign = 1 << (model.bits() - 1);
        let rest = operand.to_bits() & !sign;
        let fixed = rest == 0 && model.nan == NanEncoding::NegativeZero;
        Outcome { code: if fixed { operand.to_bits() } else { rest | (sign * u128::from(negative)) }, flags: 0 }
    }

    /// C's `nextafter`, with the flags of its Annex F.
    fn step_toward(&self, from: &Value, to: &Value) -> Outcome {
        let model = Model::of(self.format);
        let downward = match from.compare(to) {
            None => return self.finish(&exact::add(from, to, self.round)),
            Some(Equal) => return self.round(to),
            Some(order) => order == Greater,
        };
        let end = model.decode(model.largest_code(false)).with_sign(downward);
        if from.compare(&end) != Some(if downward { Greater } else { Less }) {
            let round = if downward { Round::Down } else { Round::Up };
            return Self { round, ..*self }.round(&Value::dyadic(if downward { -1 } else { 1 }, 1 << 17));
        }
        let next = self.neighbour(from, downward);
        let value = model.decode(next.code);
        if next.flags != 0 || !(value.is_zero() || model.is_subnormal(&value)) {
            return next;
        }
        let flushes = matches!(self.subnormals, Subnormals::FlushResults | Subnormals::Flush);
        let code = if flushes { self.round(&Value::Zero { negative: value.is_negative() }).code } else { next.code };
        Outcome { code, flags: UNDERFLOW | INEXACT }
    }

    /// The nearest value of the target that is above `from`, or below it, found by bisection.
    fn neighbour(&self, from: &Value, downward: bool) -> Outcome {
        let model = Model::of(self.format);
        if from.is_nan() {
            return self.round(from);
        }
        let outward = from.is_zero() || from.is_negative() == downward;
        let negative = if outward { downward } else { !downward };
        if negative && !model.signed {
            let lowest = Outcome { code: 0, flags: 0 };
            return if downward { self.round(&Value::dyadic(-1, 0)) } else { lowest };
        }
        // Find the last rank whose magnitude is below that of `from`, or equal to it when moving outward.
        let size = from.with_sign(false);
        let is_within = |rank| {
            let order = model.decode(model.code(false, rank)).compare(&size).expect("neither is NaN");
            order.is_lt() || outward && order.is_eq()
        };
        let (mut low, mut high) = (0, model.largest_rank());
        while low < high {
            let middle = high - (high - low) / 2;
            (low, high) = if is_within(middle) { (middle, high) } else { (low, middle - 1) };
        }
        let code = match (outward, Some(low).filter(|&rank| is_within(rank))) {
            (true, Some(rank)) if rank == model.largest_rank() => return self.round(&Value::Infinite { negative }),
            (true, last) => model.code(negative, last.map_or(0, |rank| rank + 1)),
            // Without a zero, the step crosses to the other sign.
            (false, None) if model.signed => model.code(downward, 0),
            (false, None) => return self.round(&Value::dyadic(-1, 0)),
            (false, Some(0)) if model.zero => model.zero_code(negative).expect("there is a zero"),
            (false, Some(rank)) => model.code(negative, rank),
        };
        Outcome { code, flags: 0 }
    }
}
