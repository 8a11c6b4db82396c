//! What the table tells of an operation: its name, its signature and its function.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;

use super::{Function, Operation, ScalarKind};
use crate::error::{Error, ErrorKind};
use crate::format::Format;
use crate::keyword::nearest;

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

    /// The operation with this name. The error suggests the one whose name, or one of whose `other_names`, is nearest.
    pub(crate) fn find(text: &str, other_names: fn(Self) -> Vec<&'static str>) -> Result<Self, Error> {
        let all = || Self::ALL.iter().copied();
        let name = text.replace('-', "_");
        if let Some(operation) = all().find(|operation| operation.name().eq_ignore_ascii_case(&name)) {
            return Ok(operation);
        }
        let whole_and_last_word = |name: &'static str| [name, name.rsplit(['.', ' ']).next().unwrap_or(name)];
        let words = |it: Self| [it.name()].into_iter().chain(other_names(it)).flat_map(whole_and_last_word);
        let meant = nearest(&name, all().flat_map(words))
            .and_then(|word| all().find(|&operation| words(operation).any(|other| other == word)));
        let hint = match meant {
            _ if name.eq_ignore_ascii_case("cast") => format!("did you mean {}?", Self::Convert),
            Some(operation @ (Self::ToSigned | Self::ToUnsigned)) => {
                format!("did you mean {operation}? For a cast as in C or MLIR, round toward-zero")
            }
            Some(operation) => format!("did you mean {operation}?"),
            None => format!("choose from {}", all().map(Self::name).collect::<Vec<_>>().join(", ")),
        };
        Err(Error::new(ErrorKind::UnknownName, format!("unknown operation {text:?}: {hint}")))
    }

    /// The code.
    #[inline]
    pub const fn function(self) -> Function {
        self.row().function
    }

    /// The operands of each term, if it adds up any number of terms.
    #[inline]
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
    #[inline]
    pub const fn operands(self) -> &'static [ScalarKind] {
        self.signature().0
    }

    /// The kind of each result. Only `frexp` has two.
    #[inline]
    pub const fn results(self) -> &'static [ScalarKind] {
        self.signature().1
    }

    #[inline]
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

/// Reads a name in any letter case, with `-` or `_` between its words.
// With the dialects, `fold` implements this, so that an error can recognise their names.
#[cfg(not(feature = "mlir"))]
impl core::str::FromStr for Operation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::find(text, |_| Vec::new())
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Operation {
    /// Whether it is `fma`, or one of its siblings that change a sign first.
    pub(crate) fn is_fused(self) -> bool {
        matches!(self.function(), Function::Ternary(_))
    }

    /// Whether it rounds an exact number into `target`, which it can then do stochastically. `formats` are those of its
    /// float operands. Steps to a neighbour, `rint`, `frexp`, and what only picks or signs a code of `target` do not.
    pub fn rounds(self, formats: &[Format], target: Format) -> bool {
        use Operation::*;
        let moves_bits = matches!(self, Neg | Abs | Copysign | MinSelect | MaxSelect | ComplexNeg | ComplexConj);
        matches!(self.results(), [ScalarKind::Float | ScalarKind::Complex])
            && !matches!(self, NextDown | NextUp | Nextafter | Rint)
            && !(moves_bits
                && formats.first() == Some(&target)
                && (self == Copysign || formats.last() == Some(&target)))
    }
}
