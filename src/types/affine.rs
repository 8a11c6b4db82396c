//! Affine expressions, kept in the form that MLIR simplifies them to as it builds them.
//!
//! MLIR prints that form, and drops a memref's layout if it comes out as the identity. So the rules here,
//! and their order, decide which types are equal.

use alloc::rc::Rc;
use core::fmt::{self, Display, Formatter};

use self::Operator::{Add, CeilDiv, FloorDiv, Mod, Mul};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Expression {
    Constant(i64),
    Dimension(usize),
    Symbol(usize),
    Binary(Rc<Binary>),
}

use Expression::{Constant, Dimension, Symbol};

#[derive(PartialEq, Eq)]
pub(super) struct Binary {
    operator: Operator,
    // Three summaries of the operands, so that no rule has to walk them.
    depth: usize,
    has_dimension: bool,
    divisor: u64,
    left: Expression,
    right: Expression,
}

impl Expression {
    pub fn depth(&self) -> usize {
        if let Self::Binary(node) = self { node.depth } else { 0 }
    }

    pub fn has_dimension(&self) -> bool {
        if let Self::Binary(node) = self { node.has_dimension } else { matches!(self, Dimension(_)) }
    }

    /// The largest number that is known to divide every value.
    fn divisor(&self) -> u64 {
        match self {
            Constant(value) => value.unsigned_abs(),
            Self::Binary(node) => node.divisor,
            _ => 1,
        }
    }

    fn is_multiple_of(&self, factor: i64) -> bool {
        self.divisor().is_multiple_of(factor.unsigned_abs())
    }

    fn operands(&self, operator: Operator) -> Option<(&Self, &Self)> {
        match self {
            Self::Binary(node) if node.operator == operator => Some((&node.left, &node.right)),
            _ => None,
        }
    }

    /// Matches `e <operator> constant`.
    fn by_constant(&self, operator: Operator) -> Option<(&Self, i64)> {
        match self.operands(operator)? {
            (left, Constant(value)) => Some((left, *value)),
            _ => None,
        }
    }

    pub fn negated(&self) -> Self {
        self.apply(Mul, &Constant(-1))
    }

    pub fn apply(&self, operator: Operator, right: &Self) -> Self {
        let simpler = match (operator, right) {
            (Add, _) => self.simpler_sum(right),
            (Mul, _) => self.simpler_product(right),
            (FloorDiv | CeilDiv, &Constant(divisor)) if divisor != 0 => self.simpler_quotient(operator, divisor),
            (Mod, &Constant(modulus @ 1..)) => self.simpler_remainder(modulus),
            _ => None,
        };
        simpler.unwrap_or_else(|| {
            let out_of_order = match (self, right) {
                (Dimension(a), Dimension(b)) | (Symbol(a), Symbol(b)) => a > b,
                _ => false,
            };
            let swap = out_of_order && matches!(operator, Add | Mul);
            if swap { right.join(operator, self) } else { self.join(operator, right) }
        })
    }

    fn join(&self, operator: Operator, right: &Self) -> Self {
        let divisor = match (operator, right) {
            (Mul, _) => self.divisor().checked_mul(right.divisor()).unwrap_or(1),
            (Add | Mod, _) => gcd(self.divisor(), right.divisor()),
            (_, &Constant(by)) if by != 0 && self.is_multiple_of(by) => self.divisor() / by.unsigned_abs(),
            _ => 1,
        };
        let (depth, has_dimension) =
            (1 + self.depth().max(right.depth()), self.has_dimension() | right.has_dimension());
        let (left, right) = (self.clone(), right.clone());
        Self::Binary(Rc::new(Binary { operator, depth, has_dimension, divisor, left, right }))
    }

    /// Constants go to the right of symbols, and symbols to the right of dimensions.
    fn belongs_after(&self, other: &Self) -> bool {
        matches!(self, Constant(_)) || !self.has_dimension() && other.has_dimension()
    }

    fn simpler_sum(&self, right: &Self) -> Option<Self> {
        match (self, right, self.by_constant(Add)) {
            (Constant(a), Constant(b), _) => return sum(*a, *b).map(Constant),
            _ if self.belongs_after(right) => return Some(right.apply(Add, self)),
            (_, Constant(0), _) => return Some(self.clone()),
            (_, Constant(b), Some((rest, a))) => return Some(rest.apply(Add, &Constant(sum(a, *b)?))),
            _ => {}
        }
        let [(term, a), (other, b)] = [self, right].map(|side| side.by_constant(Mul).unwrap_or((side, 1)));
        if term == other {
            return Some(term.apply(Mul, &Constant(sum(a, b)?)));
        }
        if let Some((rest, constant)) = self.by_constant(Add) {
            return rest.regrouped(Add, right, constant);
        }
        // e - (e floordiv q) * q is e mod q.
        let (scaled, factor) = right.operands(Mul)?;
        if let (Some((quotient, modulus)), Constant(-1)) = (scaled.operands(Mul), factor)
            && quotient.operands(FloorDiv)? == (self, modulus)
        {
            return Some(self.apply(Mod, modulus));
        }
        let (dividend, modulus) = scaled.operands(FloorDiv)?;
        if matches!(modulus, Constant(1..)) && dividend == self && *modulus == factor.negated() {
            return Some(self.apply(Mod, modulus));
        }
        let (first, last) = self.operands(Add)?;
        Some(first.apply(Add, &last.simpler_sum(right)?))
    }

    fn simpler_product(&self, right: &Self) -> Option<Self> {
        match (self, right, self.by_constant(Mul)) {
            (Constant(a), Constant(b), _) => product(*a, *b).map(Constant),
            _ if self.belongs_after(right) => Some(right.apply(Mul, self)),
            (_, Constant(1), _) => Some(self.clone()),
            (_, Constant(0), _) => Some(Constant(0)),
            (_, Constant(b), Some((rest, a))) => Some(rest.apply(Mul, &Constant(product(a, *b)?))),
            (_, _, Some((rest, constant))) => rest.regrouped(Mul, right, constant),
            _ => None,
        }
    }

    /// Moves a constant outwards. Constants that overflowed stay where they are, or they would swap for ever.
    fn regrouped(&self, operator: Operator, right: &Self, constant: i64) -> Option<Self> {
        let is_settled = self.by_constant(operator).is_none() && !matches!(self, Constant(_));
        is_settled.then(|| self.apply(operator, right).apply(operator, &Constant(constant)))
    }

    fn simpler_quotient(&self, operator: Operator, divisor: i64) -> Option<Self> {
        if let &Constant(value) = self {
            let (quotient, remainder) = (value.checked_div(divisor)?, value % divisor);
            let excess = remainder.signum() * divisor.signum();
            return Some(Constant(quotient + if operator == FloorDiv { excess.min(0) } else { excess.max(0) }));
        }
        if divisor == 1 {
            return Some(self.clone());
        }
        if let Some((rest, factor)) = self.by_constant(Mul) {
            return (factor.checked_rem(divisor)? == 0).then(|| rest.apply(Mul, &Constant(factor / divisor)));
        }
        let (a, b) = self.operands(Add)?;
        let divide = |term: &Self| term.apply(FloorDiv, &Constant(divisor));
        let splits = operator == FloorDiv && (a.is_multiple_of(divisor) || b.is_multiple_of(divisor));
        splits.then(|| divide(a).apply(Add, &divide(b)))
    }

    fn simpler_remainder(&self, modulus: i64) -> Option<Self> {
        let rest = match (self, self.operands(Add), self.by_constant(Mod)) {
            (Constant(value), ..) => return Some(Constant(value.rem_euclid(modulus))),
            _ if self.is_multiple_of(modulus) => return Some(Constant(0)),
            (_, Some((multiple, rest)), _) if multiple.is_multiple_of(modulus) => rest,
            (_, Some((rest, multiple)), _) if multiple.is_multiple_of(modulus) => rest,
            (_, _, Some((rest, inner @ 1..))) if inner % modulus == 0 => rest,
            _ => return None,
        };
        Some(rest.apply(Mod, &Constant(modulus)))
    }
}

/// Here -2^63 counts as overflow, since no literal spells it: MLIR prints such a map, and cannot read it back.
fn sum(a: i64, b: i64) -> Option<i64> {
    a.checked_add(b).filter(|&sum| sum != i64::MIN)
}

/// As `sum`.
fn product(a: i64, b: i64) -> Option<i64> {
    a.checked_mul(b).filter(|&product| product != i64::MIN)
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// An operand of anything but a sum, which takes parentheses unless it is a leaf.
struct Tight<'a>(&'a Expression);

impl Display for Tight<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.depth() == 0 { self.0.fmt(f) } else { write!(f, "({})", self.0) }
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Binary { operator, left, right, .. } = match self {
            Constant(value) => return write!(f, "{value}"),
            Dimension(index) => return write!(f, "d{index}"),
            Symbol(index) => return write!(f, "s{index}"),
            Self::Binary(node) => &**node,
        };
        match (operator, right, right.by_constant(Mul)) {
            (Add, Constant(value @ ..0), _) => write!(f, "{left} - {}", value.unsigned_abs()),
            (Add, _, Some((term, -1))) if term.operands(Add).is_none() => write!(f, "{left} - {term}"),
            (Add, _, Some((term, -1))) => write!(f, "{left} - ({term})"),
            (Add, _, Some((term, factor @ ..0))) => write!(f, "{left} - {} * {}", Tight(term), factor.unsigned_abs()),
            (Add, ..) => write!(f, "{left} + {right}"),
            (Mul, Constant(-1), _) => write!(f, "-{}", Tight(left)),
            (Mul, ..) => write!(f, "{} * {}", Tight(left), Tight(right)),
            (FloorDiv, ..) => write!(f, "{} floordiv {}", Tight(left), Tight(right)),
            (CeilDiv, ..) => write!(f, "{} ceildiv {}", Tight(left), Tight(right)),
            (Mod, ..) => write!(f, "{} mod {}", Tight(left), Tight(right)),
        }
    }
}
