//! The attributes that stand in a type: encodings, layouts and memory spaces.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use super::build::invalid;
use super::cursor::{Cursor, syntax};
use super::model::{Dimension, MemRefLayout};
use super::parse::{Symbol, undefined};
use super::print::DialectSymbol;
use crate::error::Result;

pub(super) enum Attribute {
    Layout { rank: usize, layout: MemRefLayout },
    Other(String),
}

impl Attribute {
    pub fn parse(text: &str) -> Result<Self> {
        Cursor::whole(text, Cursor::attribute)
    }

    pub fn is_layout(&self) -> bool {
        matches!(self, Self::Layout { .. })
    }

    pub fn into_layout(self, shape: Option<&[Dimension]>) -> Result<MemRefLayout> {
        match (self, shape.map(<[_]>::len)) {
            (_, None) => Err(invalid("an unranked memref cannot have a layout")),
            (Self::Layout { rank, layout }, Some(wanted)) if rank == wanted => Ok(layout),
            (Self::Layout { rank, .. }, Some(wanted)) => {
                Err(invalid(format!("this layout has rank {rank}, but the memref has rank {wanted}")))
            }
            _ => Err(invalid("a layout is strided<...> or affine_map<...>")),
        }
    }

    pub fn into_memory_space(self) -> Result<Option<String>> {
        Ok(Some(self.to_string()).filter(|text| text != "0"))
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Layout { layout, .. } => layout.fmt(f),
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl Cursor<'_> {
    pub(super) fn attribute(&mut self) -> Result<Attribute> {
        let start = self.skip_trivia();
        match self.peek() {
            Some(b'#') => match self.symbol('#')? {
                Symbol::Dialect { dialect, data } => {
                    return Ok(Attribute::Other(format!("#{}", DialectSymbol { dialect, data })));
                }
                Symbol::Alias(name) if self.aliases.is_none() => return Err(undefined('#', name).at(start)),
                Symbol::Alias(_) => {}
            },
            Some(b'"') => _ = self.string()?,
            Some(b'[' | b'{') => _ = self.skip_balanced()?,
            _ if self.eat_keyword("strided") => return self.bracketed(Self::strided),
            _ if self.eat_keyword("affine_map") => _ = self.skip_balanced()?,
            _ if self.number().is_some() => {}
            _ => return Err(self.expected("an attribute")),
        }
        Ok(Attribute::Other(self.text()[start..self.position()].into()))
    }

    fn strided(&mut self) -> Result<Attribute> {
        let strides = self.list("[", "]", Self::stride)?;
        let mut offset = Some(0);
        if self.eat(",") {
            if !self.eat_keyword("offset") {
                return Err(self.expected("`offset`"));
            }
            self.expect(":")?;
            offset = self.stride()?;
        }
        Ok(Attribute::Layout { rank: strides.len(), layout: MemRefLayout::Strided { strides, offset } })
    }

    fn stride(&mut self) -> Result<Option<i64>> {
        if self.eat("?") {
            return Ok(None);
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        Ok(Some(sign * self.magnitude()?))
    }

    /// Reads a decimal or hex integer from 0 to 2^63 - 1.
    pub(super) fn magnitude(&mut self) -> Result<i64> {
        let start = self.skip_trivia();
        let digits = self.number().ok_or_else(|| self.expected("an integer"))?;
        let value = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i64::from_str_radix(hex, 16));
        value.map_err(|_| syntax("expected an integer below 2^63", start))
    }
}
