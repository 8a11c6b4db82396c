//! A position in MLIR source text, on which every parser is built.
//!
//! Methods skip white space and `//` comments before what they read, and never after it. So after a
//! success `position` is the end of what was read. After an error it is unspecified: `seek` to go back.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{MAX_DEPTH, Type};
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Cursor<'a> {
    text: &'a str,
    position: usize,
    depth: usize,
    /// The type aliases so far, by name without the `!`, if the text is a whole file.
    pub(super) aliases: Option<BTreeMap<&'a str, Type>>,
}

pub(crate) fn too_deep() -> Error {
    Error::new(ErrorKind::Limit, format!("this nests more than {MAX_DEPTH} levels deep"))
}

fn continues_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0, depth: 0, aliases: None }
    }

    /// A cursor in a whole file, where an attribute alias such as `#map` may stand in a type, and is kept by name.
    pub fn in_file(text: &'a str) -> Self {
        Self { aliases: Some(BTreeMap::new()), ..Self::new(text) }
    }

    /// Makes `!name` stand for `meaning` from now on.
    pub fn define_alias(&mut self, name: &'a str, meaning: Type) {
        self.aliases.get_or_insert_default().insert(name, meaning);
    }

    /// Reads all of `text` with `read`.
    pub fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut cursor = Self::new(text);
        let value = read(&mut cursor)?;
        if cursor.peek().is_some() { Err(cursor.expected("the end of the text")) } else { Ok(value) }
    }

    /// The whole text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The text from the position on, with nothing skipped.
    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves to a byte offset, which must lie between characters.
    pub fn seek(&mut self, position: usize) {
        self.position = position;
    }

    /// Skips white space and comments, and returns the position of what follows.
    pub fn skip_trivia(&mut self) -> usize {
        loop {
            match self.text.as_bytes()[self.position..] {
                [b' ' | b'\t' | b'\n' | b'\r' | 0, ..] => self.position += 1,
                [b'/', b'/', ..] => _ = self.take_while(|byte| byte != b'\n' && byte != b'\r'),
                _ => return self.position,
            }
        }
    }

    /// Takes bytes, skipping nothing first. `accept` must treat all bytes outside ASCII alike.
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !accept(byte)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    /// Moves to the next token and returns its first byte, or `None` at the end.
    pub fn peek(&mut self) -> Option<u8> {
        self.text.as_bytes().get(self.skip_trivia()).copied()
    }

    /// Runs `read` at the next token, and stays put if that finds nothing.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.position;
        self.skip_trivia();
        let found = read(self);
        if found.is_none() {
            self.position = start;
        }
        found
    }

    /// Takes `punctuation` if it is next.
    pub fn eat(&mut self, punctuation: &str) -> bool {
        self.attempt(|this| this.rest().starts_with(punctuation).then(|| this.position += punctuation.len())).is_some()
    }

    pub fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    /// Takes the next identifier if it is `keyword`.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.attempt(|this| this.identifier().filter(|&word| word == keyword)).is_some()
    }

    /// Takes a bare identifier, such as `f32` or `arith.addf`, if one is next.
    pub fn identifier(&mut self) -> Option<&'a str> {
        self.attempt(|this| {
            let starts = this.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            starts.then(|| this.take_while(continues_identifier))
        })
    }

    /// Takes a name such as `%0`, `^bb1`, `#map` or `!foo.bar` if one is next, and returns it without its `sigil`.
    pub fn prefixed(&mut self, sigil: char) -> Option<&'a str> {
        self.attempt(|this| {
            let numbered = this.rest().strip_prefix(sigil)?.starts_with(|c: char| c.is_ascii_digit());
            this.position += sigil.len_utf8();
            let name = match numbered {
                true => this.take_while(|byte| byte.is_ascii_digit()),
                false => this.take_while(|byte| continues_identifier(byte) || byte == b'-'),
            };
            (!name.is_empty()).then_some(name)
        })
    }

    /// Takes a number without a sign if one is next: `12`, `0x1F`, `1.` or `1.5e-3`. A float has a point.
    pub fn number(&mut self) -> Option<&'a str> {
        let digits = |this: &mut Self| this.take_while(|byte| byte.is_ascii_digit());
        self.attempt(|this| {
            let start = this.position;
            if matches!(this.rest().as_bytes(), [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit()) {
                this.position += 2;
                this.take_while(|byte| byte.is_ascii_hexdigit());
            } else if !digits(this).is_empty() && this.rest().starts_with('.') {
                this.position += 1;
                digits(this);
                if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
                    this.rest().as_bytes()
                {
                    this.position += 2;
                    digits(this);
                }
            }
            (this.position > start).then(|| &this.text[start..this.position])
        })
    }

    /// Takes a string literal, and returns what lies between its quotes, with escapes checked but not undone.
    pub fn string(&mut self) -> Result<&'a str> {
        if !self.eat("\"") {
            return Err(self.expected("a string"));
        }
        let start = self.position;
        loop {
            self.take_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n' | 0x0B | 0x0C));
            self.position += match self.rest().as_bytes() {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'n' | b't', ..] => 2,
                [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
                [b'\\', ..] => {
                    return Err(syntax(r#"unknown escape: use \", \\, \n, \t or two hex digits"#, self.position));
                }
                _ => return Err(syntax("this string does not end on its line", start - 1)),
            };
        }
        self.position += 1;
        Ok(&self.text[start..self.position - 1])
    }

    /// Takes a group in `<>`, `()`, `[]` or `{}` at any depth of nesting, and returns it with its brackets.
    /// Strings, comments, `->` and the `>=` and `<=` within an integer set's parentheses hold no brackets.
    pub fn skip_balanced(&mut self) -> Result<&'a str> {
        self.balanced(true)
    }

    /// As `skip_balanced`, by MLIR's rule for a dialect's type or attribute, which knows only strings and `->`.
    pub fn dialect_body(&mut self) -> Result<&'a str> {
        self.balanced(false)
    }

    fn balanced(&mut self, tokens: bool) -> Result<&'a str> {
        if !matches!(self.peek(), Some(b'<' | b'(' | b'[' | b'{')) {
            return Err(self.expected("an opening bracket"));
        }
        let (start, mut closers) = (self.position, Vec::new());
        loop {
            match *self.rest().as_bytes() {
                [] | [0, ..] => return Err(syntax("this bracket is never closed", start)),
                [b'"', ..] => _ = self.string()?,
                [b'-', b'>', ..] => self.position += 2,
                [b'/', b'/', ..] if tokens => _ = self.skip_trivia(),
                [b'<' | b'>', b'=', ..] if tokens && closers.last() == Some(&b')') => self.position += 2,
                [byte, ..] => {
                    match byte {
                        b'(' => closers.push(b')'),
                        b'<' => closers.push(b'>'),
                        b'[' => closers.push(b']'),
                        b'{' => closers.push(b'}'),
                        b')' | b'>' | b']' | b'}' => {
                            if let Some(closer) = closers.pop().filter(|&closer| closer != byte) {
                                return Err(self.expected(&format!("`{}`", char::from(closer))));
                            }
                        }
                        _ => {}
                    }
                    self.position += 1;
                }
            }
            if closers.is_empty() {
                return Ok(&self.text[start..self.position]);
            }
            self.take_while(|byte| !b"<>()[]{}\"-/\0".contains(&byte));
        }
    }

    /// Runs `read` one level deeper, unless that is past the limit.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep().at(self.skip_trivia()));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads `open`, any number of items with commas between them, and `close`.
    pub fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A syntax error at the next token.
    pub fn error(&mut self, message: impl Into<String>) -> Error {
        syntax(message, self.skip_trivia())
    }

    /// The error "expected `what`, but found ...", at the next token.
    pub fn expected(&mut self, what: &str) -> Error {
        self.skip_trivia();
        let rest = self.rest();
        let word = rest.bytes().take(40).take_while(|&byte| continues_identifier(byte)).count();
        self.error(match rest.chars().next() {
            None => format!("expected {what}, but the text ends"),
            Some(_) if word > 0 => format!("expected {what}, but found `{}`", &rest[..word]),
            Some(first) if first.is_ascii_graphic() => format!("expected {what}, but found `{first}`"),
            Some(first) => format!("expected {what}, but found {first:?}"),
        })
    }
}

pub(super) fn syntax(message: impl Into<String>, position: usize) -> Error {
    Error::new(ErrorKind::Syntax, message).at(position)
}
