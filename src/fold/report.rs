//! What became of each operation in a program.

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
}

impl Left<'_> {
    pub fn into_declined(self) -> Declined {
        use DeclinedKind::{Mismatch, NotConstant, Unsupported};
        let (kind, message) = match self {
            Self::Declined(declined) => return declined,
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
