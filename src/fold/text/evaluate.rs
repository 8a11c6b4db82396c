//! Folds the operations of one section of a file, each after those whose results it uses.
//!
//! A value is dropped after its last use, and no chain of any length uses the call stack.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::scan::{Call, Section, Site};
use super::source::Source;
use super::syntax::Statement;
use super::write::{self, Output, Replacement};
use crate::error::Result;
use crate::fold::report::{Candidate, Left, Outcome};
use crate::fold::{Constant, Folder};

enum State<'a> {
    Waiting,
    /// Its operands are being folded. In a graph region, they may depend on it.
    Started,
    /// A literal that has been read.
    Read(Option<Box<Constant>>),
    Folded(Box<Replacement<'a>>),
    Left(Box<Left<'a>>),
    /// Written and no longer needed, or arithmetic on integers, which is not the folder's.
    Gone,
}

struct Evaluation<'r, 'a> {
    folder: &'r Folder,
    source: &'r mut Source<'a>,
    section: &'r Section<'a>,
    states: Vec<State<'a>>,
}

pub(super) fn run<'a>(
    folder: &Folder,
    source: &mut Source<'a>,
    section: &Section<'a>,
    output: &mut Output<'a>,
    candidates: &mut Vec<Candidate<'a>>,
) -> Result<()> {
    // The last site that needs each one's value.
    let mut last_needed: Vec<usize> = (0..section.sites.len()).collect();
    for index in 0..section.sites.len() {
        section.inputs(index).for_each(|input| last_needed[input] = last_needed[input].max(index));
    }
    let states = section.sites.iter().map(|_| State::Waiting).collect();
    let (mut evaluation, mut stack) = (Evaluation { folder, source, section, states }, Vec::new());
    // Whether each site has a use that stays, and whether it has one that was folded.
    let (mut is_needed, mut was_folded_into) = (section.has_other_uses.clone(), vec![false; section.sites.len()]);
    let mut removed_resources = Vec::new();
    for (index, site) in section.sites.iter().enumerate() {
        if let Site::Call(call) = site {
            evaluation.settle(index, &mut stack)?;
            let outcome = match &evaluation.states[index] {
                State::Folded(replacement) => Some(replacement.outcome.clone()),
                State::Left(left) => Some(Err(Left::clone(left))),
                _ => None,
            };
            let marks = if matches!(outcome, Some(Ok(_))) { &mut was_folded_into } else { &mut is_needed };
            section.inputs(index).for_each(|input| marks[input] = true);
            let (position, operation) = (call.position, call.known.row.name);
            candidates.extend(outcome.map(|outcome| Candidate { position, operation, outcome }));
        }
        // A result is written once its last use is settled, so that one that is pruned is never spelt.
        for done in section.inputs(index).chain([index]).filter(|&site| last_needed[site] == index) {
            let prune = folder.prune && was_folded_into[done] && !is_needed[done];
            match (&section.sites[done], core::mem::replace(&mut evaluation.states[done], State::Gone)) {
                (Site::Call(call), State::Folded(replacement)) if replacement.outcome.is_ok() => match prune {
                    true => output.remove(call.start..replacement.end)?,
                    false => output.replace(call, &replacement)?,
                },
                (Site::Literal(literal), State::Read(_)) if prune => {
                    if let Some(end) = literal.end(evaluation.source) {
                        output.remove(literal.start..end)?;
                        removed_resources.extend(literal.resource(evaluation.source));
                    }
                }
                _ => {}
            }
        }
    }
    output.cut(section.resources.unused(section.text, &removed_resources));
    Ok(())
}

impl<'a> Evaluation<'_, 'a> {
    /// Folds or leaves the operation at `index`, and first whatever it uses that comes later in the text.
    fn settle(&mut self, index: usize, stack: &mut Vec<usize>) -> Result<()> {
        let section = self.section;
        stack.push(index);
        while let Some(&index) = stack.last() {
            let (Site::Call(call), State::Waiting | State::Started) = (&section.sites[index], &self.states[index])
            else {
                stack.pop();
                continue;
            };
            self.states[index] = State::Started;
            let waits = |&input: &usize| {
                matches!((&section.sites[input], &self.states[input]), (Site::Call(_), State::Waiting))
            };
            match section.inputs(index).find(waits) {
                Some(input) => stack.push(input),
                None => self.states[index] = self.fold(call)?,
            }
        }
        Ok(())
    }

    fn fold(&mut self, call: &Call<'a>) -> Result<State<'a>> {
        let outcome = match self.source.at(call.body, |source| Statement::read(source, call.known.row, call.generic))? {
            Ok(statement) if call.known.takes_integers_too() && statement.is_on_integers() => return Ok(State::Gone),
            Ok(statement) => self.operands(call, &statement)?.and_then(|it| self.apply(call, &statement, &it)),
            Err(left) => Err(left),
        };
        Ok(outcome.map_or_else(|left| State::Left(Box::new(left)), |it| State::Folded(Box::new(it))))
    }

    /// The operands' values. No literal is read unless all are constants.
    fn operands(&mut self, call: &Call<'a>, statement: &Statement<'a>) -> Result<Outcome<'a, Vec<Constant>>> {
        let mut places = vec![];
        for (operand, meaning) in statement.operands.iter().zip(&self.section.meanings[call.uses.clone()]) {
            let is_constant = |&(site, result): &(usize, usize)| match (&self.section.sites[site], &self.states[site]) {
                (_, State::Folded(replacement)) => result < replacement.values.len(),
                (site, _) => result == 0 && matches!(site, Site::Literal(_)),
            };
            match meaning.result(operand.index).filter(is_constant) {
                Some(place) => places.push(place),
                None if meaning.may_be_shadowed() => return Ok(Err(Left::MayBeShadowed(operand.name))),
                None => return Ok(Err(Left::NotConstant(operand.name))),
            }
        }
        let mut values = Vec::new();
        for ((site, result), operand) in places.into_iter().zip(&statement.operands) {
            match self.value(site, result)? {
                Some(value) => values.push(value),
                None => return Ok(Err(Left::Unread(operand.name))),
            }
        }
        Ok(Ok(values))
    }

    fn value(&mut self, site: usize, result: usize) -> Result<Option<Constant>> {
        let (site, state) = (&self.section.sites[site], &mut self.states[site]);
        if let (Site::Literal(literal), State::Waiting) = (site, &state) {
            *state = State::Read(literal.read(self.source, &self.section.resources)?.map(Box::new));
        }
        Ok(match &*state {
            State::Read(Some(value)) => Some(Constant::clone(value)),
            State::Folded(replacement) => Some(replacement.values[result].0.clone()),
            _ => None,
        })
    }

    fn apply(&self, call: &Call<'a>, statement: &Statement<'a>, values: &[Constant]) -> Outcome<'a, Replacement<'a>> {
        let (inputs, results) = statement.signature(call.known.row.rule.results()).ok_or(Left::Syntax)?;
        if let Some(odd) = values.iter().zip(&inputs).position(|(value, ty)| value.ty() != ty) {
            return Err(Left::OtherType(statement.operands[odd].name));
        }
        let folded = self.folder.fold_under(&self.section.controls, call.known, statement.attributes, values, &results);
        let folded = folded.map_err(Left::Declined)?;
        let outcome = write::check(call, &folded.value).map(|()| folded.flags);
        let spellings = results.iter().map(|ty| statement.spelling_of(ty));
        let values = folded.value.into_iter().zip(spellings).collect();
        Ok(Replacement { values, outcome, end: statement.end })
    }
}
