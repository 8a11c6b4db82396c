//! What a dialect's table is made of.

use alloc::vec::Vec;
use core::cmp::Ordering;

use crate::fold::steps::{Step, Steps};
use crate::ops::{Function, Operation};
use crate::scalar::{Context, Float, Predicate};

pub(in crate::fold) struct Dialect {
    pub rows: &'static [Row],
    /// The operation that makes a constant.
    pub constant: &'static str,
    /// The one that makes a complex scalar, if that is another.
    pub complex_constant: Option<&'static str>,
    /// Whether its integers may have a sign of their own, as `ui8` does.
    pub has_signed_integers: bool,
    /// Whether it is SPIR-V, whose execution modes bear on its operations.
    pub has_execution_modes: bool,
    /// Whether one name serves floats, integers and complex numbers.
    pub has_overloads: bool,
    /// Whether an operand's dimension of 1 is repeated to suit the result.
    pub broadcasts: bool,
    pub syntax: Syntax,
}

/// How a dialect writes a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::fold) enum Syntax {
    /// `1.0 : f32`.
    Plain,
    /// `(1.0 : f32) : f32`.
    Parenthesised,
    /// In generic syntax alone, where the attribute is `values`.
    Values,
}

/// One operation of a dialect.
#[derive(Clone, Copy)]
pub(in crate::fold) struct Row {
    pub name: &'static str,
    pub rule: Rule,
    pub spelling: Spelling,
    pub widths: Widths,
    /// A bit for each operand that may be a scalar when the result is shaped.
    pub scalars: u8,
    pub undefined: Option<Undefined>,
    /// Whether a choice between two zeros gives the first, whatever their signs.
    pub keeps_first_zero: bool,
    /// Whether a bitcast obeys the flushing of subnormal operands, which most do not.
    pub flushes_operand: bool,
    /// The predicate of a comparison whose name states it.
    pub predicate: Option<Predicate>,
    /// How many more operands follow, such as a zero point, with which it folds only if they are zero.
    pub zeros: u8,
    /// Whether an integer result that overflows keeps its low bits. Otherwise it has no value.
    pub wraps: bool,
}

/// A test of one element's operands, in which a complex number is two floats, and why it then has no value.
pub(in crate::fold) type Undefined = (fn(&[Float]) -> bool, &'static str);

/// From the elements of each operand, and the count of the result's, to the result's.
pub(in crate::fold) type OnVectors = fn(&mut Steps, &[Vec<Float>], usize) -> Step<Vec<Float>>;

/// How GLSL keeps the components of a vector in the equal fields of a 32-bit integer, the first lowest.
#[derive(Clone, Copy)]
pub(in crate::fold) enum Field {
    Half,
    /// From -1 to 1, as a signed integer.
    SignedNormalized,
    /// From 0 to 1.
    Normalized,
}

/// What an operation computes.
#[derive(Clone, Copy)]
pub(in crate::fold) enum Rule {
    Table(Operation),
    /// Two results, each an operation of the table on the one operand.
    Pair(Operation, Operation),
    /// So many floats to a float, in several steps.
    Formula(usize, fn(&mut Steps, &[Float]) -> Step),
    /// So many vectors of one type, to a vector or a scalar.
    Vectors(usize, OnVectors),
    /// Two vectors or matrices, of any shapes.
    Matrices(OnVectors),
    /// A vector of so many floats to a 32-bit integer, and back.
    Pack(u32, Field),
    Unpack(u32, Field),
    /// From any kind of element to any other.
    ConvertAny,
    /// The same, where a float rounds to the nearest integer in range, and an integer keeps its low bits.
    Cast,
    /// So many integers of one type and their width, to an integer.
    Integer(usize, fn([i128; 3], u32) -> Option<i128>),
    Slice,
    DynamicSlice,
    Reverse,
    Concatenate,
    Pad,
    Reduce,
    DotGeneral,
    /// A call of a function, which only a whole program can follow.
    Call,
    Iota,
    Broadcast,
    Reshape,
    Transpose,
    /// A comparison whose predicate is an attribute.
    Compare,
    Classify(fn(Float) -> bool),
    Bitcast,
    Select,
    CreateComplex,
    /// The real part is 0, and the imaginary 1.
    ComplexPart(usize),
    /// Whether two complex numbers are equal or, given `false`, are not.
    ComplexEqual(bool),
    IntegerAbs,
    /// Of two integers, read as signed or not, the one that has this order beside the other.
    IntegerChoice(bool, Ordering),
}

/// How the format of the result must stand to that of the first operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::fold) enum Widths {
    /// Every operand has the result's.
    Same,
    Wider,
    Narrower,
    Different,
}

/// What follows the colon in an operation's custom syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::fold) enum Spelling {
    /// `T`, the type of the result and the operands.
    Same,
    /// `A to R` or `A, B to R`: each operand's type, then the result's.
    Cast,
    /// `T`, the operands' type. The result is `i1`, in the same shape.
    Test,
    /// `R` or `C, R`: the condition's type, if it is not `i1`, then that of the result and the choices.
    Select,
    /// `R, I`: the type of the base and the result, then the power's.
    Power,
    /// `complex<T>`, the result's type. The operands are `T`.
    Create,
    /// `complex<T>`, the operand's type. The result is `T`.
    Part,
    /// `(A, B) -> R` or `A, B -> R`, or `A -> R` for operands of one type. Any operation may be spelt so.
    Function,
    /// `%a : A, %b : B -> R`, in which the types stand among the operands.
    EachOperand,
}

/// A row with the syntax that its rule usually has, and a value for all operands.
pub(super) const fn row(name: &'static str, rule: Rule) -> Row {
    let spelling = match rule {
        Rule::Table(operation) => match operation.function() {
            Function::FromSigned(_) | Function::FromUnsigned(_) => Spelling::Cast,
            Function::ToSigned(_) | Function::ToUnsigned(_) => Spelling::Cast,
            Function::Comparison(_) => Spelling::Test,
            Function::Power(_) => Spelling::Power,
            Function::ComplexToFloat(_) => Spelling::Part,
            _ => Spelling::Same,
        },
        Rule::Compare | Rule::Classify(_) | Rule::ComplexEqual(_) => Spelling::Test,
        Rule::Bitcast => Spelling::Cast,
        Rule::Select => Spelling::Select,
        Rule::CreateComplex => Spelling::Create,
        Rule::ComplexPart(_) => Spelling::Part,
        _ => Spelling::Same,
    };
    Row {
        name,
        rule,
        spelling,
        widths: Widths::Same,
        scalars: 0,
        undefined: None,
        keeps_first_zero: false,
        flushes_operand: false,
        predicate: None,
        zeros: 0,
        wraps: true,
    }
}

/// A dialect's name for an operation of the table.
pub(super) const fn table(name: &'static str, operation: Operation) -> Row {
    row(name, Rule::Table(operation))
}

impl Row {
    pub(super) const fn spelt(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    pub(super) const fn casts(self, widths: Widths) -> Self {
        Self { widths, ..self.spelt(Spelling::Cast) }
    }

    pub(super) const fn takes_scalar(self, operand: u8) -> Self {
        Self { scalars: self.scalars | 1 << operand, ..self }
    }

    pub(super) const fn keeps_first_zero(self) -> Self {
        Self { keeps_first_zero: true, ..self }
    }

    pub(super) const fn flushes_operand(self) -> Self {
        Self { flushes_operand: true, ..self }
    }

    pub(super) const fn comparing(self, predicate: Predicate) -> Self {
        Self { predicate: Some(predicate), ..self }
    }

    pub(super) const fn then_zeros(self, zeros: u8) -> Self {
        Self { zeros, ..self }
    }

    pub(super) const fn never_wraps(self) -> Self {
        Self { wraps: false, ..self }
    }

    /// Whether the operation can have so many operands.
    pub fn takes(&self, count: usize) -> bool {
        self.rule.takes(count.wrapping_sub(self.zeros.into())) && count >= self.zeros.into()
    }

    pub(super) const fn unless(self, undefined: Undefined) -> Self {
        Self { undefined: Some(undefined), ..self }
    }
}

impl Rule {
    pub fn takes(self, count: usize) -> bool {
        let takes_more = matches!(self, Self::Concatenate | Self::DynamicSlice | Self::Call);
        count == self.operands() || takes_more && count > self.operands()
    }

    /// The fewest, if it takes any number.
    pub fn operands(self) -> usize {
        match self {
            Self::Table(operation) => operation.arity(),
            Self::Formula(count, _) | Self::Vectors(count, _) | Self::Integer(count, _) => count,
            Self::Iota | Self::Call => 0,
            Self::Cast | Self::Slice | Self::DynamicSlice | Self::Reverse | Self::Concatenate => 1,
            Self::Pad | Self::Reduce | Self::DotGeneral => 2,
            Self::Pack(..)
            | Self::Unpack(..)
            | Self::ConvertAny
            | Self::Broadcast
            | Self::Reshape
            | Self::Transpose => 1,
            Self::Pair(..) | Self::Classify(_) | Self::Bitcast | Self::ComplexPart(_) | Self::IntegerAbs => 1,
            Self::Matrices(_)
            | Self::Compare
            | Self::CreateComplex
            | Self::ComplexEqual(_)
            | Self::IntegerChoice(..) => 2,
            Self::Select => 3,
        }
    }

    /// All have the same type. A call may have any number, of any types.
    pub fn results(self) -> Option<usize> {
        (!matches!(self, Self::Call)).then_some(1 + usize::from(matches!(self, Self::Pair(..))))
    }
}

/// `a < b`, which is false of a NaN.
pub(super) fn less(a: impl Into<Float>, b: impl Into<Float>) -> bool {
    let a = a.into();
    Context::new(a.format()).compare(Predicate::OrderedLess, a, b.into()).value
}
