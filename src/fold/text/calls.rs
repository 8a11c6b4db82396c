//! Folds the statements of a file, and follows a call into its function.
//!
//! A function is read again for each call. It folds if it is one block in custom syntax whose every statement is a constant,
//! a known operation or such a call, up to its `return`.

use alloc::vec::Vec;
use alloc::{format, vec};

use super::literal::Literal;
use super::scan::{Section, known_operation, read_names};
use super::source::Source;
use super::syntax::{Statement, Use, read_use};
use super::token;
use crate::error::Result;
use crate::fold::dialects::{Dialect, Known, Rule, constant_named};
use crate::fold::report::{Left, Outcome};
use crate::fold::{Constant, Declined, DeclinedKind, Folder, Map};
use crate::scalar::{Flags, Rounded};
use crate::types::{Cursor, MAX_DEPTH, Type};

/// The work that is not written anywhere, in bytes that are read and elements that are computed: so much for any file, and
/// so much more for each of its bytes and for each element of the limit.
const WORK: (u64, u64) = (1 << 20, 64);

/// What a statement gives, and the dialect whose constants suit it.
#[derive(Clone)]
pub(super) struct Results {
    pub folded: Rounded<Vec<Constant>>,
    pub dialect: &'static Dialect,
}

pub(super) struct Interpreter<'r, 'a> {
    pub source: &'r mut Source<'a>,
    pub section: &'r Section<'a>,
    /// It may make a value as large as any that the text could hold, as a step toward one that is written.
    folder: Folder,
    /// The user's own, for when the budget is spent.
    strict: Folder,
    work_left: u64,
    /// The most elements of a constant that a function has held so far.
    pub largest_literal: u64,
    /// The functions that are being run.
    active: Vec<&'a str>,
    known: Map<(&'a str, Vec<Constant>), Outcome<'a, Results>>,
}

impl<'r, 'a> Interpreter<'r, 'a> {
    pub fn new(folder: Folder, source: &'r mut Source<'a>, section: &'r Section<'a>) -> Self {
        let most = folder.max_elements().max(section.text.len() as u64);
        let work_left = most.saturating_mul(WORK.1).saturating_add(WORK.0);
        Self {
            source,
            section,
            folder: folder.with_max_elements(most),
            strict: folder,
            work_left,
            largest_literal: 0,
            active: vec![],
            known: Map::new(),
        }
    }

    /// Takes `work` from the budget, unless that is spent.
    pub fn spend(&mut self, work: u64) -> Outcome<'a, ()> {
        self.work_left = self.work_left.saturating_sub(work);
        let message = "the work on values that are not written is past the limit for a file of this size";
        if self.work_left > 0 {
            Ok(())
        } else {
            Err(Left::Declined(Declined::new(DeclinedKind::Limit, message.into())))
        }
    }

    /// The results of a statement whose operands have these values.
    pub fn apply(
        &mut self,
        known: Known,
        statement: &Statement<'a>,
        values: Vec<Constant>,
    ) -> Result<Outcome<'a, Results>> {
        let Some((inputs, results)) = statement.signature(known.row.rule.results()) else {
            return Ok(Err(Left::Syntax));
        };
        if let Some(odd) = values.iter().zip(&inputs).position(|(value, ty)| value.ty() != ty) {
            return Ok(Err(Left::OtherType(statement.operands[odd].name)));
        }
        if let Rule::Call = known.row.rule {
            let has_types = |it: &Results| it.folded.value.iter().map(Constant::ty).eq(&results) && !results.is_empty();
            let Some(name) = statement.callee else { return Ok(Err(Left::Syntax)) };
            return Ok(self.call(name, values)?.and_then(|it| if has_types(&it) { Ok(it) } else { Err(Left::Syntax) }));
        }
        Ok(self.fold(known, statement, &values, &results))
    }

    fn fold(
        &mut self,
        known: Known,
        statement: &Statement,
        values: &[Constant],
        results: &[Type],
    ) -> Outcome<'a, Results> {
        // Operands that repeat could otherwise double the size at each step.
        let stored = values.iter().map(|it| it.stored() as u64).sum::<u64>();
        if matches!(known.row.rule, Rule::Concatenate) && stored > self.folder.max_elements() {
            let message = format!("it would make {stored} elements from less");
            return Err(Left::Declined(Declined::new(DeclinedKind::Limit, message)));
        }
        let folder = if self.work_left > 0 { self.folder } else { self.strict };
        let folded = folder.fold_under(&self.section.controls, known, statement.attributes, values, results);
        Ok(Results { folded: folded.map_err(Left::Declined)?, dialect: known.dialect })
    }

    fn call(&mut self, name: &'a str, arguments: Vec<Constant>) -> Result<Outcome<'a, Results>> {
        let Some(&Some(position)) = self.section.functions.get(name) else { return Ok(Err(Left::Callee(name))) };
        if self.active.contains(&name) || self.active.len() == MAX_DEPTH {
            return Ok(Err(Left::TooDeep(name)));
        }
        let key = (name, arguments);
        if let Err(left) = self.spend(key.1.iter().map(|it| it.stored() as u64).sum()) {
            return Ok(Err(left));
        }
        if let Some(outcome) = self.known.get(&key) {
            return Ok(outcome.clone());
        }
        let back = self.source.cursor.position();
        self.source.cursor.seek(position);
        self.active.push(name);
        let outcome = self.run(name, &key.1)?;
        self.active.pop();
        self.source.cursor.seek(back);
        self.known.insert(key, outcome.clone());
        Ok(outcome)
    }

    /// Runs the function whose name the cursor has just passed.
    fn run(&mut self, function: &'a str, arguments: &[Constant]) -> Result<Outcome<'a, Results>> {
        let (mut counted, mut names, mut flags) = (self.source.cursor.position(), Vec::new(), Flags::NONE);
        let parameters = parameters(&mut self.source.cursor).filter(|it| it.len() == arguments.len());
        let Some(parameters) = parameters else { return Ok(Err(Left::Callee(function))) };
        let mut values: Map<(&str, usize), Constant> =
            parameters.into_iter().map(|name| (name, 0)).zip(arguments.iter().cloned()).collect();
        let mut dialect = None;
        loop {
            let look_up = |it: &Use<'a>| values.get(&(it.name, it.index)).cloned().ok_or(Left::NotConstant(it.name));
            let (start, cursor) = (self.source.cursor.skip_trivia(), &mut self.source.cursor);
            read_names(cursor, &mut names);
            let (is_assigned, generic) = (cursor.eat("="), cursor.peek() == Some(b'"'));
            let name = token::name(cursor).unwrap_or("its body");
            let results = if !is_assigned && matches!(name, "return" | "func.return" | "stablehlo.return") {
                let returned = returned(cursor, generic).iter().map(look_up).collect::<Outcome<_>>();
                let dialect = dialect.unwrap_or(Known::CALL.dialect);
                return Ok(returned.map(|value| Results { folded: Rounded { value, flags }, dialect }));
            } else if let Some((dialect, is_complex)) = constant_named(name) {
                let literal = Literal::find(self.source, start, dialect, is_complex, generic)?;
                let (value, end) = (literal.read(self.source, &self.section.resources)?, literal.end(self.source));
                self.source.cursor.seek(end.unwrap_or(start));
                self.largest_literal = self.largest_literal.max(value.as_ref().map_or(0, Constant::stored) as u64);
                let folded =
                    |(value, _)| Results { folded: Rounded { value: vec![value], flags: Flags::NONE }, dialect };
                value.zip(end).map(folded).ok_or(Left::Syntax)
            } else if let Some(known) = known_operation(name) {
                let read = Statement::read(self.source, known.row, generic)?;
                match read.and_then(|it| Ok((it.operands.iter().map(look_up).collect::<Outcome<_>>()?, it))) {
                    Ok((operands, statement)) => self.apply(known, &statement, operands)?,
                    Err(left) => Err(left),
                }
            } else {
                Err(Left::Unknown)
            };
            let position = self.source.cursor.position();
            let made = results.iter().flat_map(|it| &it.folded.value).map(|it| it.stored() as u64).sum::<u64>();
            let work = made + position.saturating_sub(core::mem::replace(&mut counted, position)) as u64;
            let results = match self.spend(work).and(results) {
                Ok(results) => results,
                Err(left) => return Ok(Err(left.within(function, name))),
            };
            dialect = dialect.or(Some(results.dialect).filter(|it| it.has_overloads));
            flags |= results.folded.flags;
            let places = names.iter().flat_map(|&(name, count)| (0..count).map(move |index| (name, index)));
            values.extend(places.zip(results.folded.value));
            if self.source.cursor.eat_keyword("loc") {
                self.source.cursor.skip_balanced()?;
            }
        }
    }
}

/// Takes a function's signature and the brace after it, and gives the names of its parameters.
fn parameters<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<&'a str>> {
    let parameter = |cursor: &mut Cursor<'a>| Ok((cursor.prefixed('%'), token::skip_value(cursor)?).0);
    let names = cursor.list("(", ")", parameter).ok()?.into_iter().collect();
    if cursor.eat("->") {
        let _ = if cursor.peek() == Some(b'(') {
            cursor.skip_balanced().ok()?
        } else {
            cursor.parse_type().map(|_| "").ok()?
        };
    }
    if cursor.eat_keyword("attributes") {
        cursor.skip_balanced().ok()?;
    }
    cursor.eat("{").then_some(names)?
}

fn returned<'a>(cursor: &mut Cursor<'a>, generic: bool) -> Vec<Use<'a>> {
    let _ = generic && cursor.eat("(");
    core::iter::from_fn(|| read_use(cursor).inspect(|_| _ = cursor.eat(","))).collect()
}
