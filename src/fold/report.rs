//! What became of each operation in a program.

use alloc::boxed::Box;
use alloc::format;

use super::{Declined, DeclinedKind};
use crate::scalar::Flags;

pub(super) type Outcome<'a, T> = Result<T, Left<'a>>;

/// An operation in a file that would fold if its operands and attributes allowed.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub(super) position: usize,
    pub(super) operation: &'a str,
    pub(super) outcome: Result<Flags, Left<'a>>,
}

impl<'a> Candidate<'a> {
    /// The byte offset of the operation's name in the original text, or of the instruction in a binary module.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The operation's name, such as `arith.addf`.
    pub fn operation(&self) -> &'a str {
        self.operation
    }

    /// The flags that folding it raised, or the reason why it was left.
    pub fn outcome(&self) -> Result<Flags, Declined> {
        self.outcome.clone().map_err(Left::into_declined)
    }
}

/// Why an operation was left. Most operations of most files are, so the message is made only on request.
#[derive(Clone, Debug)]
pub(super) enum Left<'a> {
    Declined(Declined),
    Syntax,
    Attribute(&'a str),
    NotConstant(&'a str),
    Unread(&'a str),
    MayBeShadowed(&'a str),
    OtherType(&'a str),
    IdNotConstant(u32),
    /// The index of the word that it begins at.
    Decoration(usize),
    SharedName,
    NoConstantOperation,
    Unknown,
    Body,
    /// The result has so many elements, and the limit is the second number.
    TooLarge(u64, u64),
    Callee(&'a str),
    TooDeep(&'a str),
    /// A function, and why an operation in it was left.
    Within(&'a str, &'a str, Box<Self>),
}

impl<'a> Left<'a> {
    /// This reason for `operation` in `function`, as one for a call. The innermost place is kept.
    pub fn within(self, function: &'a str, operation: &'a str) -> Self {
        if let Self::Within(..) = self { self } else { Self::Within(function, operation, self.into()) }
    }

    pub fn into_declined(self) -> Declined {
        use DeclinedKind::{Limit, Mismatch, NotConstant, UnknownOperation, Unsupported};
        let (kind, message) = match self {
            Self::Declined(declined) => return declined,
            Self::Within(function, operation, left) => {
                let declined = left.into_declined();
                (declined.kind(), format!("in @{function}, at {operation}: {declined}"))
            }
            Self::Body => (Unsupported, "its body is not one known operation on two arguments".into()),
            Self::Unknown => (UnknownOperation, "the folder does not know it".into()),
            Self::TooLarge(count, most) => {
                (Limit, format!("it would make {count} elements from less, and the limit is {most}"))
            }
            Self::Callee(name) => {
                (Unsupported, format!("@{name} is not defined just once in this file, in custom syntax"))
            }
            Self::TooDeep(name) => (Limit, format!("@{name} calls itself, or lies over 256 calls deep")),
            Self::Syntax => (Unsupported, "its syntax is not that of MLIR 22".into()),
            Self::Attribute(name) => (Unsupported, format!("its attribute {name} may change what it means")),
            Self::NotConstant(name) => (NotConstant, format!("%{name} is not a constant")),
            Self::Unread(name) => (Unsupported, format!("%{name} is a kind of constant that the folder does not read")),
            Self::MayBeShadowed(name) => (NotConstant, format!("an enclosing operation may declare its own %{name}")),
            Self::OtherType(name) => (Mismatch, format!("%{name} is defined with another type")),
            Self::IdNotConstant(id) => (NotConstant, format!("%{id} is not a constant")),
            Self::Decoration(word) => (Unsupported, format!("its decoration at word {word} may change what it means")),
            Self::SharedName => (Unsupported, "its results share one name, which two constants cannot".into()),
            Self::NoConstantOperation => (Unsupported, "the program can have no constant of this type".into()),
        };
        Declined::new(kind, message)
    }
}
