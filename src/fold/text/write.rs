//! Copies the file, with a constant in place of each operation that folded, and without what is pruned.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Display};
use core::ops::Range;

use super::scan::{Call, Names};
use super::source::indentation;
use super::token;
use crate::error::Result;
use crate::fold::Constant;
use crate::fold::dialects::{Dialect, Known, Syntax};
use crate::fold::report::{Left, Outcome};
use crate::scalar::Flags;
use crate::types::{Cursor, Signedness, Type, TypeKind};

pub(super) struct Replacement<'a> {
    /// Each result, with its type as the operation spelt it.
    pub values: Vec<(Constant, Option<&'a str>)>,
    pub dialect: &'static Dialect,
    /// How many elements the results hold or, if they are too large to write, were made from.
    pub data: u64,
    /// The flags, or why the operation stays although its results are known.
    pub outcome: Outcome<'a, Flags>,
    /// Where the operation's types end. Its location, if it has one, follows.
    pub end: usize,
}

impl Replacement<'_> {
    pub fn is_too_large(&self) -> bool {
        matches!(self.outcome, Err(Left::TooLarge(..)))
    }
}

pub(super) struct Output<'a> {
    source: &'a str,
    /// Stretches of the source, in any order, and what takes their places.
    edits: Vec<(Range<usize>, String)>,
}

/// Why `call` cannot become constants with these values, if it cannot.
pub(super) fn check<'a>(call: &Call, dialect: &'static Dialect, values: &[Constant]) -> Outcome<'a, ()> {
    match (&call.names, values) {
        _ if values.iter().any(|it| constant_operation(dialect, it.ty()).is_none()) => Err(Left::NoConstantOperation),
        (Names::One, [_]) | (Names::Two(_), [_, _]) => Ok(()),
        (Names::Group, [_, _, ..]) => Err(Left::SharedName),
        _ => Err(Left::Syntax),
    }
}

impl<'a> Output<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, edits: Vec::new() }
    }

    pub fn finish(mut self) -> String {
        self.edits.sort_by_key(|(range, _)| range.start);
        let added: usize = self.edits.iter().map(|(_, text)| text.len()).sum();
        let (mut text, mut copied) = (String::with_capacity(self.source.len() + added), 0);
        for (range, new) in self.edits {
            // An operation may stand within the attributes of one that is removed.
            if range.start >= copied {
                text.extend([&self.source[copied..range.start], &new]);
                copied = range.end;
            }
        }
        text + &self.source[copied..]
    }

    /// Replaces a call that passed [`check`]. Comments within it move to before the constant.
    pub fn replace(&mut self, call: &Call<'a>, replacement: &Replacement<'a>) -> Result<()> {
        let (end, start) = (replacement.end, if matches!(call.names, Names::One) { call.position } else { call.start });
        let constant = |index: usize| {
            let (value, spelling) = &replacement.values[index];
            let (operation, syntax) =
                constant_operation(replacement.dialect, value.ty()).expect("the call was checked");
            Spelt { operation, syntax, generic: call.generic, value, spelling: *spelling }
        };
        let comments = token::comments(&self.source[start..end])?.concat();
        // The old type may have ended in a bracket, with the next word right behind it.
        let gap = if self.source[end..].starts_with(|next: char| next.is_ascii_alphabetic() || next == '_') {
            " "
        } else {
            ""
        };
        let text = if let Names::Two(names) = &call.names {
            let ([first, second], location, separator) = (**names, self.location(end), self.separator(start));
            format!("{comments}%{first} = {}{location}{separator}%{second} = {}{gap}", constant(0), constant(1))
        } else {
            format!("{comments}{}{gap}", constant(0))
        };
        self.edits.push((start..end, text));
        Ok(())
    }

    /// Removes some text and any location after it, and its lines if nothing else is on them. Comments stay.
    pub fn remove(&mut self, Range { start, end }: Range<usize>) -> Result<()> {
        let comments = token::comments(&self.source[start..end])?.concat();
        let end = end + self.location(end).len();
        // Stray punctuation would join the operation before, and might change what that means.
        let mut cursor = Cursor::new(self.source);
        cursor.seek(end);
        if cursor.peek().is_some_and(|next| b",:=-<>([".contains(&next)) {
            return Err(cursor.expected("the next operation"));
        }
        let rest = self.source[end..].trim_start_matches([' ', '\t']);
        let range = match (indentation(self.source, start), rest.strip_prefix("\r\n").or(rest.strip_prefix('\n'))) {
            (Some(width), Some(next_line)) if comments.is_empty() => start - width..self.source.len() - next_line.len(),
            _ => start..end,
        };
        self.edits.push((range, comments));
        Ok(())
    }

    /// Removes exactly these stretches.
    pub fn cut(&mut self, ranges: Vec<Range<usize>>) {
        self.edits.extend(ranges.into_iter().map(|range| (range, String::new())));
    }

    /// The ` loc(...)` at `position`, or nothing.
    fn location(&self, position: usize) -> &'a str {
        let mut cursor = Cursor::new(&self.source[position..]);
        let found = cursor.eat_keyword("loc") && cursor.peek() == Some(b'(') && cursor.skip_balanced().is_ok();
        if found { &cursor.text()[..cursor.position()] } else { "" }
    }

    /// What to put between two operations: the line break and indentation before the one at `position`, or a space.
    fn separator(&self, position: usize) -> &'a str {
        let before = indentation(self.source, position).map_or("", |width| &self.source[..position - width]);
        let line = ["\r\n", "\n"].into_iter().find_map(|ending| before.strip_suffix(ending));
        line.map_or(" ", |line| &self.source[line.len()..position])
    }
}

/// The operation that makes a constant of type `ty` in a dialect.
fn constant_operation(dialect: &'static Dialect, ty: &Type) -> Option<(&'static str, Syntax)> {
    // A function of a dialect for tensors may also return a scalar.
    let dialect = if dialect.has_overloads && !ty.is_shaped() { Known::CALL.dialect } else { dialect };
    let operation = match ty.kind() {
        TypeKind::Complex(part) => part.format().map(|_| dialect.complex_constant.unwrap_or(dialect.constant)),
        TypeKind::Integer { signedness: Signedness::Signed | Signedness::Unsigned, .. }
            if !dialect.has_signed_integers =>
        {
            None
        }
        _ => Some(dialect.constant),
    };
    Some((operation?, dialect.syntax))
}

/// A constant operation, in the syntax of the one that it replaces.
struct Spelt<'a> {
    operation: &'a str,
    syntax: Syntax,
    generic: bool,
    value: &'a Constant,
    spelling: Option<&'a str>,
}

impl Display for Spelt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operation, syntax, generic, value, spelling } = self;
        let ty: &dyn Display = spelling.as_ref().map_or(value.ty(), |text| text);
        let untyped = value.implies_type() || *generic && matches!(value.ty().kind(), TypeKind::Complex(_));
        match (generic, untyped, value.untyped()) {
            (.., value) if *syntax == Syntax::Values => {
                write!(out, "\"{operation}\"() <{{values = {value} : {ty}}}> : () -> {ty}")
            }
            (false, true, value) if *syntax == Syntax::Parenthesised => write!(out, "{operation}({value}) : {ty}"),
            (false, false, value) if *syntax == Syntax::Parenthesised => {
                write!(out, "{operation}({value} : {ty}) : {ty}")
            }
            (false, false, value) => write!(out, "{operation} {value} : {ty}"),
            (false, true, value) => write!(out, "{operation} {value}"),
            (true, false, value) => write!(out, "\"{operation}\"() <{{value = {value} : {ty}}}> : () -> {ty}"),
            (true, true, value) => write!(out, "\"{operation}\"() <{{value = {value}}}> : () -> {ty}"),
        }
    }
}
