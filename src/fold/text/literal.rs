//! The operations that define constants.
//!
//! Only their value is read. Each use spells the type that it expects, and that must be the value's.

use super::resources::{self, Resources};
use super::source::Source;
use super::token;
use crate::error::{ErrorKind, Result};
use crate::fold::Constant;
use crate::fold::constant::hex_bytes;
use crate::fold::dialects::{Dialect, Syntax};
use crate::math::ComplexFloat;
use crate::types::{Cursor, Dimension, MAX_DEPTH, Type, TypeKind, too_deep};

/// Where a constant operation is written. Its value is read only if something folds it.
pub(super) struct Literal {
    /// The start of its result's name, and the end of its own.
    pub start: usize,
    body: usize,
    generic: bool,
    /// Where its value is, which may be in an alias.
    value: Option<usize>,
    is_complex: bool,
    syntax: Syntax,
}

impl Literal {
    /// Finds the value of an operation whose name was just taken. The cursor ends somewhere within the operation.
    pub fn find(source: &mut Source, start: usize, dialect: &Dialect, is_complex: bool, generic: bool) -> Result<Self> {
        let (body, syntax) = (source.cursor.position(), dialect.syntax);
        let value = find_value(&mut source.cursor, syntax, generic)?;
        // The scanner must see the brace that a value stands in, but need not step through a list of numbers.
        let cursor = &mut source.cursor;
        if !generic && cursor.eat_keyword("dense") && cursor.peek() == Some(b'<') {
            cursor.skip_balanced()?;
        } else {
            cursor.seek(body);
        }
        let value = value.map(|position| source.at(position, Source::alias).unwrap_or(position));
        Ok(Self { start, body, generic, value, is_complex, syntax })
    }

    /// The value, or `None` if it may be valid but is not one that a [`Constant`] holds.
    pub fn read(&self, source: &mut Source, resources: &Resources) -> Result<Option<Constant>> {
        let Some(position) = self.value else { return Ok(None) };
        // Many operations may name one alias.
        let is_alias = position < self.body;
        let value = source.at(position, |source| match resources::reference(&mut source.cursor) {
            Some(name) => read_resource(source, resources.position(name)),
            None if self.is_complex => source.at(position, read_complex),
            None if is_alias => source.read_once((position, None), |source| read_numbers(&mut source.cursor)),
            None => source.at(position, |source| read_numbers(&mut source.cursor)),
        });
        match value {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
            value => value,
        }
    }

    /// The name of its blob, if the operation itself names one.
    pub fn resource<'a>(&self, source: &mut Source<'a>) -> Option<&'a str> {
        source.at(self.value.filter(|&value| value >= self.body)?, |source| resources::reference(&mut source.cursor))
    }

    /// Where the operation's type ends, or its value if it needs none.
    pub fn end(&self, source: &mut Source) -> Option<usize> {
        source.at(self.body, |Source { cursor, .. }| {
            find_value(cursor, self.syntax, self.generic).ok()?;
            if self.syntax == Syntax::Parenthesised && !self.generic {
                token::skip_value(cursor).ok().filter(|_| cursor.eat(")"))?;
            } else if !self.generic {
                let _ = cursor.eat("-");
                if cursor.peek() != Some(b'[') {
                    token::skip(cursor).ok()?;
                }
                while token::is_next(cursor, b"<[{") {
                    cursor.skip_balanced().ok()?;
                }
            }
            if cursor.eat(":") {
                cursor.parse_type().ok()?;
            }
            Some(cursor.position())
        })
    }
}

/// Reads the type after a reference to the blob at `position`, and the blob.
fn read_resource(source: &mut Source, position: Option<usize>) -> Result<Option<Constant>> {
    source.cursor.expect(":")?;
    let ty = source.cursor.parse_type()?;
    let Some(position) = position.filter(|_| !is_foreign(&ty)) else { return Ok(None) };
    source.read_once((position, Some(ty.clone())), |source| {
        Constant::from_blob(ty, &hex_bytes(&mut source.cursor)?).map(Some).map_err(|error| error.at(position))
    })
}

/// The position of the value: first in custom syntax, after any attributes, and among them in generic syntax.
fn find_value(cursor: &mut Cursor, syntax: Syntax, generic: bool) -> Result<Option<usize>> {
    if syntax == Syntax::Parenthesised && !generic {
        return Ok(cursor.eat("(").then(|| cursor.skip_trivia()));
    }
    if generic && !(cursor.eat("(") && cursor.eat(")")) {
        return Ok(None);
    }
    Ok(match value_attributes(cursor)? {
        Values::None if !generic => Some(cursor.skip_trivia()),
        Values::One(position) if generic => Some(position),
        _ => None,
    })
}

/// The attributes that are named `value` or, as in TOSA, `values`. In MLIR a later one overrides an earlier one, or a literal.
enum Values {
    None,
    One(usize),
    Ambiguous,
}

/// Takes any properties and dictionaries of attributes.
fn value_attributes(cursor: &mut Cursor) -> Result<Values> {
    let mut values = Values::None;
    while cursor.eat("{") || cursor.eat("<") && cursor.eat("{") {
        while let Some(name) = token::name(cursor) {
            cursor.eat("=");
            values = match values {
                Values::None if matches!(name, "value" | "values") => Values::One(cursor.skip_trivia()),
                // An escape could spell `value`.
                _ if matches!(name, "value" | "values") || name.contains('\\') => Values::Ambiguous,
                values => values,
            };
            // The scanner reads the value again, and the constants within it, so only a limit keeps that linear.
            let start = cursor.position();
            if token::skip_value(cursor)? > MAX_DEPTH && cursor.peek().is_some() {
                return Err(too_deep().at(start));
            }
            cursor.eat(",");
        }
        if cursor.peek().is_none() {
            return Err(cursor.expected("`}`"));
        }
        if !cursor.eat("}") {
            return Ok(Values::Ambiguous);
        }
        cursor.eat(">");
    }
    Ok(values)
}

fn read_numbers(cursor: &mut Cursor) -> Result<Option<Constant>> {
    let (start, mut scalable) = (cursor.skip_trivia(), false);
    match (cursor.peek(), cursor.identifier()) {
        (Some(b'#' | b'@' | b'[' | b'"' | b'('), _) | (_, Some("sparse" | "array")) => return Ok(None),
        (_, Some("dense")) if cursor.peek() == Some(b'<') => {
            let inside = cursor.skip_balanced()?;
            // After MLIR 22, a type may come first, and then elements that are any attributes.
            if matches!(Cursor::new(&inside[1..]).identifier(), Some("tensor" | "vector" | "memref")) {
                return Ok(None);
            }
            let listed = inside.contains(['[', '"']);
            cursor.expect(":")?;
            let ty = cursor.parse_type()?;
            if is_foreign(&ty) {
                return Ok(None);
            }
            scalable =
                listed && ty.shape().is_some_and(|shape| shape.iter().any(|it| matches!(it, Dimension::Scalable(_))));
        }
        _ => {}
    }
    cursor.seek(start);
    // MLIR lets a scalable vector list its elements if they are all the same.
    if scalable { Ok(Constant::parse(cursor).ok()) } else { Constant::parse(cursor).map(Some) }
}

/// Whether a dense literal of this type is a dialect's business, or a buffer's contents.
fn is_foreign(ty: &Type) -> bool {
    match ty.kind() {
        TypeKind::Opaque { .. } | TypeKind::MemRef { .. } => true,
        _ => ty.element_type().is_some_and(|element| element.is_shaped() || is_foreign(element)),
    }
}

fn read_complex(source: &mut Source) -> Result<Option<Constant>> {
    let start = source.cursor.skip_trivia();
    let part = |source: &mut Source, before| {
        source.cursor.expect(before)?;
        let part = match source.alias() {
            Some(position) => source.at(position, |source| read_numbers(&mut source.cursor))?,
            None => Some(Constant::parse(&mut source.cursor)?),
        };
        Result::Ok(part.filter(|part| !part.ty().is_shaped()).and_then(|part| part.to_float()))
    };
    let (re, im) = (part(source, "[")?, part(source, ",")?);
    source.cursor.expect("]")?;
    if source.cursor.peek() == Some(b'{') && !matches!(value_attributes(&mut source.cursor)?, Values::None) {
        return Ok(None);
    }
    re.zip(im).map(|(re, im)| Constant::complex(ComplexFloat { re, im }).map_err(|error| error.at(start))).transpose()
}
