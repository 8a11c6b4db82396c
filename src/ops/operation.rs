//! What the table tells of an operation: its name, its signature and its function.

use core::fmt;

use super::{Function, Kernel, Operation, ScalarKind};

impl Operation {
    /// The name that `Display` writes and `FromStr` reads.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// What it gives before rounding, as a phrase such as "the square root of x". The operands are x, y and z in that
    /// order, and n for an integer.
    pub const fn description(self) -> &'static str {
        self.row().description
    }

    /// The kind of its vector kernel, if it has one.
    pub(crate) const fn kernel(self) -> Option<Kernel> {
        self.row().kernel
    }

    /// The code.
    pub const fn function(self) -> Function {
        self.row().function
    }

    /// The operands of each term, if it adds up any number of terms.
    pub(crate) const fn operands_per_term(self) -> Option<usize> {
        match self.function() {
            Function::Dot(_) => Some(2),
            Function::Sum(_) => Some(1),
            _ => None,
        }
    }

    /// How many terms so many operands make, if it adds up terms and they make a whole number with an addend.
    pub(crate) fn terms_in(self, operands: usize) -> Option<usize> {
        let (each, operands) = (self.operands_per_term()?, operands.checked_sub(1)?);
        operands.is_multiple_of(each).then_some(operands / each)
    }

    /// How many operands it takes. For `dot` and `sum`, that is with one term, as a [`Map`](crate::Map) has them.
    pub const fn arity(self) -> usize {
        self.operands().len()
    }

    /// The kind of each operand.
    pub const fn operands(self) -> &'static [ScalarKind] {
        self.signature().0
    }

    /// The kind of each result. Only `frexp` has two.
    pub const fn results(self) -> &'static [ScalarKind] {
        self.signature().1
    }

    const fn signature(self) -> (&'static [ScalarKind], &'static [ScalarKind]) {
        use ScalarKind::{Boolean, Complex, Float, I32, I64, Signed, Unsigned};
        match self.function() {
            Function::Unary(_) => (&[Float], &[Float]),
            Function::Binary(_) | Function::Sum(_) => (&[Float, Float], &[Float]),
            Function::Ternary(_) | Function::Dot(_) => (&[Float, Float, Float], &[Float]),
            Function::Comparison(_) => (&[Float, Float], &[Boolean]),
            Function::Scale(_) => (&[Float, I32], &[Float]),
            Function::Power(_) => (&[Float, I64], &[Float]),
            Function::Exponent(_) => (&[Float], &[I32]),
            Function::Split(_) => (&[Float], &[Float, I32]),
            Function::FromSigned(_) => (&[Signed], &[Float]),
            Function::FromUnsigned(_) => (&[Unsigned], &[Float]),
            Function::ToSigned(_) => (&[Float], &[Signed]),
            Function::ToUnsigned(_) => (&[Float], &[Unsigned]),
            Function::ComplexUnary(_) => (&[Complex], &[Complex]),
            Function::ComplexBinary(_) => (&[Complex, Complex], &[Complex]),
            Function::ComplexToFloat(_) => (&[Complex], &[Float]),
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
