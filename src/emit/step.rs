//! The steps of a program, and what they compute.

use crate::format::low_bits;
use crate::keyword::keyword_enum;

keyword_enum! {
    /// An operation on unsigned words, or on truth values, which are 0 and 1.
    pub enum Operator as "operator" {
        /// The sum, which wraps.
        Add = "add",
        /// The difference, which wraps.
        Sub = "sub",
        /// The bits that both have, of two words or two truth values.
        And = "and",
        /// The bits that either has, of two words or two truth values.
        Or = "or",
        /// The bits in which two words differ.
        Xor = "xor",
        /// A shift to the left, by less than the width of a word.
        ShiftLeft = "shift-left",
        /// A shift to the right, by less than the width of a word, which fills with zeros.
        ShiftRight = "shift-right",
        /// The lesser word.
        Min = "min",
        /// The greater word.
        Max = "max",
        /// Whether two words are equal.
        Equal = "equal",
        /// Whether the first word is less than the second.
        Less = "less",
        /// The opposite of a truth value.
        Not = "not",
        /// The second operand if the first is true, and else the third.
        Select = "select",
        /// How many zeros lie above the highest one of a word. For zero it is the word's width.
        LeadingZeros = "leading-zeros",
    }
}

impl Operator {
    /// The result for words of `bits` bits. Operands that it does not take are ignored.
    pub(super) fn apply(self, bits: u32, [a, b, c]: [u64; 3]) -> u64 {
        let result = match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
            Self::Not => a ^ 1,
            Self::Select => [c, b][a as usize],
            Self::LeadingZeros => (a.leading_zeros() + bits - 64).into(),
        };
        result & low_bits(bits) as u64
    }
}

/// An operand of a step, or a program's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The code to convert, extended with zeros to a word.
    Code,
    /// The random bits, extended likewise.
    Random,
    /// This word.
    Constant(u64),
    /// The result of the step with this index, which is an earlier one.
    Step(usize),
}

/// One operation of a [`Program`](super::Program).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub(super) operator: Operator,
    /// Those that the operator does not take are the constant zero.
    pub(super) operands: [Value; 3],
    pub(super) name: Option<&'static str>,
    pub(super) is_truth: bool,
    pub(super) largest: u64,
}

impl Step {
    /// What it computes.
    pub fn operator(&self) -> Operator {
        self.operator
    }

    /// Its one to three operands.
    pub fn operands(&self) -> &[Value] {
        match self.operator {
            Operator::Not | Operator::LeadingZeros => &self.operands[..1],
            Operator::Select => &self.operands,
            _ => &self.operands[..2],
        }
    }

    /// What the result stands for, such as `magnitude`, if that is worth saying. Two steps may share a name.
    pub fn name(&self) -> Option<&'static str> {
        self.name
    }

    /// Whether the result is a truth value, and not a word.
    pub fn is_truth(&self) -> bool {
        self.is_truth
    }

    /// A number that the result never exceeds. With it, a target that has only signed integers can tell where they serve.
    pub fn largest(&self) -> u64 {
        self.largest
    }
}
