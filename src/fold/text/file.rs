//! The entry point, and what it gives.

use alloc::string::String;
use alloc::vec::Vec;

use super::source::Source;
use super::write::Output;
use super::{evaluate, scan};
use crate::error::{Error, ErrorKind, Result};
use crate::fold::{Candidate, Folder};

impl Folder {
    /// Replaces each operation on constants in an MLIR file with a constant, in custom or generic syntax, through
    /// chains, nested regions and calls. All other text stays as it is, and so do constants that are no longer used, unless
    /// the folder [prunes](Self::with_prune).
    ///
    /// An error has a [`position`](crate::Error::position). It is a malformed alias or type in what the folder reads,
    /// a malformed constant that a fold needs, or a brace or string that is never closed.
    ///
    /// ```
    /// use everyfloat::{Flags, Folder};
    ///
    /// let folded = Folder::new().fold_text("%x = arith.constant 2.0 : f16\n%y = math.sqrt %x : f16 // root")?;
    /// assert_eq!(folded.text(), "%x = arith.constant 2.0 : f16\n%y = arith.constant 1.414 : f16 // root");
    ///
    /// let [root] = folded.candidates() else { unreachable!() };
    /// assert_eq!((root.operation(), root.position(), root.outcome()), ("math.sqrt", 35, Ok(Flags::INEXACT)));
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn fold_text<'a>(&self, text: &'a str) -> Result<FoldedText<'a>> {
        let first_line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(';'));
        if first_line.is_some_and(|line| line.starts_with("OpCapability ")) {
            let message =
                "this is SPIR-V assembly, as spirv-dis writes it; fold the binary, which spirv-as makes from it";
            return Err(Error::new(ErrorKind::Unsupported, message).at(text.find("OpCapability").unwrap_or(0)));
        }
        let starts = ["source_filename =", "target datalayout =", "target triple =", "define ", "declare ", "@"];
        let first_line = first_line.unwrap_or_default();
        if starts.iter().any(|it| first_line.starts_with(it))
            || first_line.starts_with('%') && first_line.split_whitespace().nth(2) == Some("type")
        {
            let message =
                "this is LLVM IR, not MLIR; `mlir-translate --import-llvm` turns it into the llvm dialect, which folds";
            return Err(Error::new(ErrorKind::Unsupported, message).at(text.find(first_line).unwrap_or(0)));
        }
        let (mut source, mut output, mut candidates, mut stops) =
            (Source::new(text), Output::new(text), Vec::new(), Vec::new());
        while source.cursor.peek().is_some() {
            let section = scan::next_section(&mut source)?;
            evaluate::run(self, &mut source, &section, &mut output, [&mut candidates, &mut stops])?;
        }
        Ok(FoldedText { text: output.finish(), candidates, stops })
    }
}

/// What [`Folder::fold_text`] made of a file.
#[derive(Clone, Debug)]
pub struct FoldedText<'a> {
    text: String,
    candidates: Vec<Candidate<'a>>,
    stops: Vec<Candidate<'a>>,
}

impl<'a> FoldedText<'a> {
    /// The file with its constants folded.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same, without a copy.
    pub fn into_text(self) -> String {
        self.text
    }

    /// Every operation that the folder [knows](Folder::knows) and every call, if its result has a name, in the order of the text.
    pub fn candidates(&self) -> &[Candidate<'a>] {
        &self.candidates
    }

    /// The operations that the folder does not know, but whose operands are all constants. Chains stop at these.
    pub fn stops(&self) -> &[Candidate<'a>] {
        &self.stops
    }
}
