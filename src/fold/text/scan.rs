//! Walks a file, and finds its regions, its names, its aliases and the operations that the folder knows.
//!
//! Any operation may bring its own syntax, so the scanner cannot parse the file. It steps over tokens, and acts on four:
//!
//! | token | what it may begin |
//! | --- | --- |
//! | `%name` | the results of an operation if `=` follows, and otherwise a mention of a value |
//! | `^name` | a block with its arguments, or a branch's target |
//! | `#name` or `!name`, outside all brackets | the definition of an alias |
//! | `dialect.name`, where an operation would start | an operation without results |
//!
//! Braces open and close scopes. Where the syntax does not show whether a new operation has started, the layout does:
//! see `starts_statement`. A name that might be defined in some unknown way is reported as such, and never folded.
//!
//! A *site* is an operation that the folder knows: a constant, or a call that it might fold. *Generic* syntax is the form
//! `"dialect.name"(operands)`, which every operation has, and *custom* syntax is any other.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use super::attributes::execution_mode;
use super::literal::Literal;
use super::resources::Resources;
use super::scope::{Meaning, Scopes};
use super::source::{Source, indentation};
use super::syntax::{Statement, read_use};
use super::token;
use crate::error::{Error, ErrorKind, Result};
use crate::fold::Map;
use crate::fold::controls::FloatControls;
use crate::fold::dialects::{Known, Row, constant_named};
use crate::types::Cursor;

const MOST_TOKENS_BEFORE_TYPES: usize = 64;

/// A stretch of the file that shares no values with the rest, and in which each alias has one meaning.
pub(super) struct Section<'a> {
    pub text: &'a str,
    pub sites: Vec<Site<'a>>,
    /// What each of the sites' operands means.
    pub meanings: Vec<Meaning>,
    /// Whether each site may be used by an operation that is no site.
    pub has_other_uses: Vec<bool>,
    pub resources: Resources<'a>,
    /// The execution modes that an operation may run under.
    pub controls: Vec<FloatControls>,
    /// Where the name of each function ends, if just one has it.
    pub functions: Map<&'a str, Option<usize>>,
}

pub(super) enum Site<'a> {
    Literal(Literal),
    Call(Call<'a>),
    /// An operation that the folder does not know: its name, where that is, and the operands that it seems to have.
    Unknown(&'a str, usize, Range<usize>),
}

/// Where an operation that the folder knows is written. Reading it twice is cheaper than keeping it.
pub(super) struct Call<'a> {
    /// Where the names of its results start.
    pub start: usize,
    pub names: Names<'a>,
    pub known: Known,
    pub generic: bool,
    /// Where the operation's name starts.
    pub position: usize,
    /// Where that name ends, and its operands and attributes start.
    pub body: usize,
    /// Its operands, among the section's `meanings`.
    pub uses: Range<usize>,
}

/// How an operation names its results.
pub(super) enum Names<'a> {
    One,
    /// `%a, %b`.
    Two(Box<[&'a str; 2]>),
    /// `%a:2`, or a larger group.
    Group,
    More,
}

impl Section<'_> {
    /// The sites whose results the site at `index` uses.
    pub fn inputs(&self, index: usize) -> impl Iterator<Item = usize> {
        let uses = match &self.sites[index] {
            Site::Call(Call { uses, .. }) | Site::Unknown(_, _, uses) => uses.clone(),
            Site::Literal(_) => 0..0,
        };
        self.meanings[uses].iter().filter_map(|meaning| Some(meaning.result(0)?.0))
    }
}

/// Scans up to the end of the text, a split marker, or an alias that is being defined again.
pub(super) fn next_section<'a>(source: &mut Source<'a>) -> Result<Section<'a>> {
    let start = source.cursor.position();
    let mut scanner = Scanner {
        source,
        scopes: Scopes::new(),
        sites: Vec::new(),
        braces: Vec::new(),
        level: Level::default(),
        previous: b'{',
        names: Vec::new(),
        controls: FloatControls::default(),
        resources: Resources::default(),
        functions: Some(Map::new()),
    };
    scanner.run()?;
    let Scanner { source, scopes, sites, controls, resources, functions, .. } = scanner;
    let (meanings, has_other_uses) = scopes.bind(sites.len());
    let (text, controls, functions) = (source.since(start), controls.possible(), functions.unwrap_or_default());
    Ok(Section { text, sites, meanings, has_other_uses, controls, resources, functions })
}

/// The state of the scan directly within one pair of braces.
#[derive(Clone, Copy, Default)]
struct Level {
    /// How many `(` and `[` are open. They need not match: `[0, 1)` is a possible syntax.
    brackets: usize,
    /// The indentation of the last operation that certainly started. Deeper lines may belong to it.
    indentation: Option<usize>,
    /// Whether that operation is a `spirv.SpecConstantOperation`. Its region must hold one operation that is no constant.
    is_at_spec_constant: bool,
    /// Whether these braces are the region of such an operation, so that nothing in them may be folded.
    is_in_spec_constant: bool,
}

struct Scanner<'s, 'a> {
    source: &'s mut Source<'a>,
    scopes: Scopes<'a>,
    sites: Vec<Site<'a>>,
    /// The position of each open brace, and the level outside it.
    braces: Vec<(usize, Level)>,
    level: Level,
    /// The first byte of the previous token.
    previous: u8,
    /// The list of names last read, each with the size of its group.
    names: Vec<(&'a str, usize)>,
    controls: FloatControls,
    resources: Resources<'a>,
    /// There are none after a function in generic syntax, which may have the name of any other.
    functions: Option<Map<&'a str, Option<usize>>>,
}

pub(super) fn known_operation(name: &str) -> Option<Known> {
    if matches!(name, "call" | "func.call") { Some(Known::CALL) } else { Known::find(name) }
}

/// Takes `%a, %b:2, %c`, and gives each name with the size of its group.
pub(super) fn read_names<'a>(cursor: &mut Cursor<'a>, names: &mut Vec<(&'a str, usize)>) {
    names.clear();
    let mut end = cursor.position();
    while let Some(name) = cursor.prefixed('%') {
        end = cursor.position();
        let count = cursor.eat(":").then(|| cursor.number()).flatten();
        match count {
            Some(_) => end = cursor.position(),
            None => cursor.seek(end),
        }
        names.push((name, count.map_or(1, |count| count.parse().unwrap_or(usize::MAX))));
        if !cursor.eat(",") {
            break;
        }
    }
    cursor.seek(end);
}

impl<'a> Scanner<'_, 'a> {
    fn run(&mut self) -> Result<()> {
        let begin = self.source.cursor.skip_trivia();
        while let Some(first) = self.source.cursor.peek() {
            let start = self.source.cursor.position();
            let top_level = self.braces.is_empty() && self.level.brackets == 0;
            if self.source.passed_split() && top_level {
                return Ok(());
            }
            // An execution mode counts wherever it stands on its line.
            if matches!(first, b's' | b'"') {
                self.controls =
                    self.source.at(start, |it| execution_mode(&mut it.cursor, self.controls)).unwrap_or(self.controls);
            }
            // The file's resources, in `{-# ... #-}`, are noted here, and then stepped over as any braces are.
            if first == b'{' && top_level {
                self.source.at(start, |source| self.resources.read(&mut source.cursor));
            }
            match first {
                b'%' => self.values()?,
                b'^' => self.block()?,
                b'#' | b'!' if top_level => {
                    if !self.alias_definition(start > begin)? {
                        return Ok(());
                    }
                }
                _ => match self.starts_statement(start).then(|| self.operation_name()).flatten() {
                    Some((name, generic)) => self.unknown_operation(start, name, generic),
                    None => self.plain_token(first)?,
                },
            }
            self.previous = first;
        }
        match self.braces.last() {
            Some(&(position, _)) => Err(Error::new(ErrorKind::Syntax, "this `{` is never closed").at(position)),
            None => Ok(()),
        }
    }

    /// Whether `position` is a place where people and printers start an operation or a block, and not one where they
    /// continue it. That is right after a `{`, or first on a line that is indented no further than the last operation. It
    /// is never inside brackets, or after a `,` or an `=`.
    fn starts_statement(&self, position: usize) -> bool {
        let outdented = |indentation| self.level.indentation.is_none_or(|current| indentation <= current);
        let new_line = || indentation(self.source.cursor.text(), position).is_some_and(outdented);
        self.level.brackets == 0 && !matches!(self.previous, b',' | b'=') && (self.previous == b'{' || new_line())
    }

    /// Notes that an operation certainly starts at `start`.
    fn new_operation(&mut self, start: usize) {
        self.scopes.new_operation();
        self.level.is_at_spec_constant = false;
        self.level.indentation = Some(indentation(self.source.cursor.text(), start).unwrap_or(0));
    }

    /// Takes a token that names nothing, and keeps count of brackets and braces.
    fn plain_token(&mut self, first: u8) -> Result<()> {
        let cursor = &mut self.source.cursor;
        match first {
            b'(' | b'[' => self.level.brackets += 1,
            b')' | b']' => self.level.brackets = self.level.brackets.saturating_sub(1),
            b'{' => {
                let inner = Level { is_in_spec_constant: self.level.is_at_spec_constant, ..Level::default() };
                self.braces.push((cursor.position(), core::mem::replace(&mut self.level, inner)));
                self.scopes.open_brace();
            }
            b'}' => {
                (_, self.level) = self.braces.pop().ok_or_else(|| cursor.error("this `}` closes nothing"))?;
                self.scopes.close_brace();
            }
            _ => {}
        }
        token::skip(cursor)
    }

    /// Takes `#name` or `!name`, and the type if it is being defined. Returns false, having taken nothing, if the alias
    /// is being defined again and the section `may_end`.
    fn alias_definition(&mut self, may_end: bool) -> Result<bool> {
        let source = &mut *self.source;
        let start = source.cursor.position();
        token::skip(&mut source.cursor)?;
        let name = source.since(start);
        // A use may have an equals sign after it too, as in `memref.global @table : !type = dense<0.0>`.
        let is_defined = source.has_alias(name);
        let is_first_on_line = || indentation(source.cursor.text(), start).is_some();
        let is_use = self.previous == b':' || is_defined && !is_first_on_line();
        let belongs_to_dialect = name.contains(['.', '<']);
        if is_use || belongs_to_dialect || !source.cursor.eat("=") {
            return Ok(true);
        }
        if is_defined && may_end {
            source.cursor.seek(start);
            return Ok(false);
        }
        source.define_alias(name).map(|()| true)
    }

    /// Takes `dialect.name` or `"dialect.name"(`, if that is next. Returns the name, and whether it is quoted.
    fn operation_name(&mut self) -> Option<(&'a str, bool)> {
        let cursor = &mut self.source.cursor;
        let (before, generic) = (cursor.position(), cursor.peek() == Some(b'"'));
        let name = token::name(cursor)
            .filter(|&name| (name.contains('.') || name == "call") && (!generic || cursor.peek() == Some(b'(')));
        if name.is_none() {
            cursor.seek(before);
        }
        name.map(|name| (name, generic))
    }

    /// Goes on from the name of an operation that is not to be folded.
    fn unknown_operation(&mut self, start: usize, name: &str, generic: bool) {
        self.new_operation(start);
        self.level.is_at_spec_constant = generic && name == "spirv.SpecConstantOperation";
        let cursor = &mut self.source.cursor;
        let before = cursor.position();
        if name == "func.func" && generic {
            self.functions = None;
        } else if let ("func.func", Some(functions)) = (name, &mut self.functions) {
            let _visibility = cursor.identifier();
            if let Some(name) = token::symbol(cursor) {
                functions.entry(name).and_modify(|it| *it = None).or_insert(Some(cursor.position()));
            }
        }
        // Generic syntax declares nothing in its list of operands, so those are certainly uses.
        let operand = |cursor: &mut Cursor<'a>| read_use(cursor).ok_or_else(|| cursor.expected("a value"));
        match generic.then(|| cursor.list("(", ")", operand)) {
            Some(Ok(operands)) => operands.iter().for_each(|operand| self.scopes.other_use(operand.name)),
            _ => cursor.seek(before),
        }
    }

    /// Takes a list of names, and the start of the operation if they are its results.
    ///
    /// | what follows the names | so they are |
    /// | --- | --- |
    /// | no `=` | used or declared by an unknown operation |
    /// | `=` and a constant or a known operation | the results of a site |
    /// | `=` and another operation, where a statement starts | results of unknown value |
    /// | `=` and anything else | part of some custom syntax |
    fn values(&mut self) -> Result<()> {
        let start = self.source.cursor.position();
        read_names(&mut self.source.cursor, &mut self.names);
        if self.names.is_empty() {
            return token::skip(&mut self.source.cursor);
        }
        if !self.source.cursor.eat("=") {
            self.names.iter().for_each(|(name, _)| self.scopes.mention(name));
            return Ok(());
        }
        let position = self.source.cursor.skip_trivia();
        let Some((name, generic)) = self.operation_name().filter(|_| self.level.brackets == 0) else {
            self.binding_in_custom_syntax(position);
            return Ok(());
        };
        if let Some((dialect, is_complex)) = constant_named(name) {
            self.new_operation(start);
            let literal = Literal::find(self.source, start, dialect, is_complex, generic)?;
            self.add(Site::Literal(literal));
        } else if let Some(known) = known_operation(name).filter(|_| !self.level.is_in_spec_constant) {
            self.new_operation(start);
            let (names, body) = (self.result_names(), self.source.cursor.position());
            let uses = self.operands(known.row, generic)?;
            self.add(Site::Call(Call { start, names, known, generic, position, body, uses }));
        } else if self.starts_statement(start) {
            self.new_operation(start);
            self.unknown_site(name, position);
            self.unknown_operation(start, name, generic);
            self.names.iter().for_each(|(name, _)| self.scopes.define(name, Meaning::Unknown));
        } else {
            self.binding_in_custom_syntax(position);
        }
        Ok(())
    }

    /// Goes on from the `=` of something like `scf.for %i = %low` or `iter_args(%sum = %zero)`, whose right side starts at
    /// `position`. The names on the left may be defined here, or in a region that follows, or not at all.
    fn binding_in_custom_syntax(&mut self, position: usize) {
        for (name, _) in &self.names {
            self.scopes.define(name, Meaning::Tentative);
            self.scopes.mention(name);
        }
        // A name on the right is certainly a use, unless it is itself the left side of another `=`.
        self.source.cursor.seek(position);
        match self.source.cursor.prefixed('%') {
            Some(_) if self.source.cursor.peek() == Some(b'=') => self.source.cursor.seek(position),
            Some(name) => self.scopes.other_use(name),
            None => {}
        }
    }

    fn result_names(&self) -> Names<'a> {
        match self.names[..] {
            [(_, 1)] => Names::One,
            [(_, 2..)] => Names::Group,
            [(first, 1), (second, 1)] => Names::Two(Box::new([first, second])),
            _ => Names::More,
        }
    }

    /// Takes the rest of a known operation and looks up its operands, or takes nothing if its syntax is not the usual.
    fn operands(&mut self, row: &Row, generic: bool) -> Result<Range<usize>> {
        let (body, first) = (self.source.cursor.position(), self.scopes.look_ups());
        match Statement::read(self.source, row, generic)? {
            Ok(statement) => statement.operands.iter().for_each(|operand| self.scopes.look_up(operand.name)),
            Err(_) => self.source.cursor.seek(body),
        }
        Ok(first..self.scopes.look_ups())
    }

    /// Notes an operation that may be where a chain stops. Its operands are taken to be the names before its types.
    fn unknown_site(&mut self, name: &'a str, position: usize) {
        let (cursor, first) = (&mut self.source.cursor, self.scopes.look_ups());
        let (back, mut names) = (cursor.position(), Vec::new());
        for _ in 0..MOST_TOKENS_BEFORE_TYPES {
            match cursor.peek() {
                Some(b'%') => names.extend(cursor.prefixed('%')),
                Some(b':' | b'{' | b'}' | b'=') | None => break,
                _ if token::skip(cursor).is_err() => break,
                _ => {}
            }
        }
        cursor.seek(back);
        names.iter().for_each(|name| self.scopes.look_up(name));
        if !names.is_empty() {
            self.sites.push(Site::Unknown(name, position, first..self.scopes.look_ups()));
        }
    }

    /// Makes the names just read stand for the results of `site`.
    fn add(&mut self, site: Site<'a>) {
        let mut first = 0_u8;
        for &(name, count) in &self.names {
            let count = u8::try_from(count).unwrap_or(u8::MAX);
            self.scopes.define(name, Meaning::Results { site: self.sites.len(), first, count });
            first = first.saturating_add(count);
        }
        self.sites.push(site);
    }

    /// Takes a block's label with its arguments, or a branch's target with its operands.
    fn block(&mut self) -> Result<()> {
        let starts_statement = self.starts_statement(self.source.cursor.position());
        let cursor = &mut self.source.cursor;
        token::skip(cursor)?;
        self.names.clear();
        if cursor.eat("(") {
            loop {
                match cursor.prefixed('%') {
                    Some(name) => self.names.push((name, 1)),
                    None if cursor.eat(",") => {}
                    None if cursor.peek().is_none_or(|byte| b")]}>".contains(&byte)) => break,
                    None => _ = token::skip_value(cursor)?,
                }
            }
            cursor.eat(")");
        }
        // A label ends with a colon, and defines its arguments. A target may be followed by a colon too, as in
        // `llvm.invoke`, so the names are certainly definitions only where a statement starts.
        let colon = cursor.eat(":");
        if colon && starts_statement {
            self.scopes.new_operation();
            self.level.indentation = None;
        }
        for (name, _) in &self.names {
            if colon {
                self.scopes.define(name, if starts_statement { Meaning::Unknown } else { Meaning::Tentative });
            }
            self.scopes.mention(name);
        }
        Ok(())
    }
}
