//! A place in a file, with the aliases defined before it and the split markers after it.

use alloc::vec::Vec;

use crate::error::Result;
use crate::fold::{Constant, Map};
use crate::types::{Cursor, Type};

/// The line at which `mlir-opt --split-input-file` starts a new file.
const SPLIT: &str = "// -----";
const BYTE_ORDER_MARK: char = '\u{FEFF}';

pub(super) struct Source<'a> {
    pub cursor: Cursor<'a>,
    /// Where each alias's meaning is written, by name with its `#` or `!`.
    aliases: Map<&'a str, usize>,
    /// The positions of the split markers ahead, last first.
    splits: Vec<usize>,
    /// The constants that several operations may name, by their positions. A blob has the type that its user gives it.
    constants: Map<(usize, Option<Type>), Option<Constant>>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let alone = |&at: &usize| {
            let ends_line = text[at + SPLIT.len()..].trim_start_matches([' ', '\t']).starts_with(['\n', '\r']);
            ends_line && indentation(text, at).is_some()
        };
        let mut splits: Vec<usize> = text.match_indices(SPLIT).map(|(at, _)| at).filter(alone).collect();
        splits.reverse();
        Self { cursor: Cursor::in_file(text), aliases: Map::new(), splits, constants: Map::new() }
    }

    /// Whether the cursor has passed a split marker since this was last asked.
    pub fn passed_split(&mut self) -> bool {
        let before = self.splits.len();
        while self.splits.pop_if(|split| *split < self.cursor.position()).is_some() {}
        self.splits.len() < before
    }

    pub fn has_alias(&self, name: &str) -> bool {
        self.aliases.contains_key(name)
    }

    /// Defines `#name` or `!name` as what comes next. A type is taken; an attribute is read where it is used.
    pub fn define_alias(&mut self, name: &'a str) -> Result<()> {
        let meaning = self.alias().unwrap_or(self.cursor.position());
        self.aliases.insert(name, meaning);
        if let Some(name) = name.strip_prefix('!') {
            let meaning = self.cursor.parse_type()?;
            self.cursor.define_alias(name, meaning);
        }
        Ok(())
    }

    /// Takes an attribute alias if one is next, and returns where its meaning is written.
    pub fn alias(&mut self) -> Option<usize> {
        let (before, start) = (self.cursor.position(), self.cursor.skip_trivia());
        let named = self.cursor.prefixed('#').is_some() && !self.cursor.rest().starts_with('<');
        let meaning = named.then(|| self.aliases.get(self.since(start)).copied()).flatten();
        if meaning.is_none() {
            self.cursor.seek(before);
        }
        meaning
    }

    /// Runs `read` at `position`, and comes back.
    pub fn at<T>(&mut self, position: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        let back = self.cursor.position();
        self.cursor.seek(position);
        let value = read(self);
        self.cursor.seek(back);
        value
    }

    /// The constant at the position in `key`, which `read` gives the first time.
    pub fn read_once(
        &mut self,
        key: (usize, Option<Type>),
        read: impl FnOnce(&mut Self) -> Result<Option<Constant>>,
    ) -> Result<Option<Constant>> {
        if let Some(known) = self.constants.get(&key) {
            return Ok(known.clone());
        }
        self.at(key.0, read).inspect(|value| _ = self.constants.insert(key, value.clone()))
    }

    pub fn since(&self, start: usize) -> &'a str {
        &self.cursor.text()[start..self.cursor.position()]
    }
}

/// How far `position` is indented, if it starts its line.
pub(super) fn indentation(text: &str, position: usize) -> Option<usize> {
    let before = text[..position].trim_end_matches([' ', '\t']);
    (before.is_empty() || before.ends_with(['\n', '\r', BYTE_ORDER_MARK])).then_some(position - before.len())
}
