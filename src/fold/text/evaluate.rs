//! Folds the operations of one section of a file, each after those whose results it uses.
//!
//! A value is dropped after its last use, and no chain of any length uses the call stack.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::calls::{Interpreter, Results};
use super::scan::{Call, Section, Site};
use super::source::Source;
use super::syntax::Statement;
use super::write::{self, Output, Replacement};
use crate::error::Result;
use crate::fold::dialects::Rule;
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
    /// Written and no longer needed.
    Gone,
}

struct Evaluation<'r, 'a> {
    /// The limit on a result that is written.
    max_elements: u64,
    interpreter: Interpreter<'r, 'a>,
    section: &'r Section<'a>,
    states: Vec<State<'a>>,
}

pub(super) fn run<'a>(
    folder: &Folder,
    source: &mut Source<'a>,
    section: &Section<'a>,
    output: &mut Output<'a>,
    [candidates, stops]: [&mut Vec<Candidate<'a>>; 2],
) -> Result<()> {
    // The last site that needs each one's value.
    let mut last_needed: Vec<usize> = (0..section.sites.len()).collect();
    for index in 0..section.sites.len() {
        section.inputs(index).for_each(|input| last_needed[input] = last_needed[input].max(index));
    }
    let states = section.sites.iter().map(|_| State::Waiting).collect();
    let (max_elements, interpreter) = (folder.max_elements(), Interpreter::new(*folder, source, section));
    let (mut evaluation, mut stack) = (Evaluation { max_elements, interpreter, section, states }, Vec::new());
    // Whether each site has a use that stays, and whether it has one that was folded.
    let (mut is_needed, mut was_folded_into) = (section.has_other_uses.clone(), vec![false; section.sites.len()]);
    // How many of each site's users are too large to write, and may yet be pruned or stay.
    let (mut holders, mut done, mut removed_resources) = (vec![0_usize; section.sites.len()], Vec::new(), Vec::new());
    for (index, site) in section.sites.iter().enumerate() {
        if let Site::Call(call) = site {
            evaluation.settle(index, &mut stack)?;
            let outcome = match &evaluation.states[index] {
                State::Folded(replacement) => Some(replacement.outcome.clone()),
                State::Left(left) => Some(Err(Left::clone(left))),
                _ => None,
            };
            // Whether a result that is too large to write stays is known only after its last use.
            if !matches!(outcome, Some(Err(Left::TooLarge(..)))) {
                let marks = if matches!(outcome, Some(Ok(_))) { &mut was_folded_into } else { &mut is_needed };
                section.inputs(index).for_each(|input| marks[input] = true);
            }
            let (position, operation) = (call.position, call.known.row.name);
            candidates.extend(outcome.map(|outcome| Candidate { position, operation, outcome }));
        } else if let &Site::Unknown(operation, position, ref uses) = site {
            let is_constant = |site: usize| {
                matches!(
                    (&section.sites[site], &evaluation.states[site]),
                    (Site::Literal(_), _) | (_, State::Folded(_))
                )
            };
            if section.inputs(index).filter(|&site| is_constant(site)).count() == uses.len() {
                stops.push(Candidate { position, operation, outcome: Err(Left::Unknown) });
            }
        }
        // A result is written once its last use is settled, so that one that is pruned is never spelt.
        done.extend(section.inputs(index).chain([index]).filter(|&site| last_needed[site] == index));
        if matches!(&evaluation.states[index], State::Folded(it) if it.is_too_large()) {
            section.inputs(index).for_each(|input| holders[input] += 1);
        }
        while let Some(site) = done.pop() {
            if holders[site] > 0 || last_needed[site] > index {
                continue;
            }
            let (prune, source) =
                (folder.prune && was_folded_into[site] && !is_needed[site], &mut *evaluation.interpreter.source);
            match (&section.sites[site], core::mem::replace(&mut evaluation.states[site], State::Gone)) {
                (Site::Call(call), State::Folded(replacement)) if replacement.is_too_large() => {
                    if prune {
                        output.remove(call.start..replacement.end)?;
                    }
                    for input in section.inputs(site) {
                        (if prune { &mut was_folded_into } else { &mut is_needed })[input] = true;
                        holders[input] = holders[input].saturating_sub(1);
                        done.push(input);
                    }
                }
                (Site::Call(call), State::Folded(replacement)) if replacement.outcome.is_ok() => match prune {
                    true => output.remove(call.start..replacement.end)?,
                    false => output.replace(call, &replacement)?,
                },
                (Site::Literal(literal), State::Read(_)) if prune => {
                    if let Some(end) = literal.end(source) {
                        output.remove(literal.start..end)?;
                        removed_resources.extend(literal.resource(source));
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
        let read =
            self.interpreter.source.at(call.body, |source| Statement::read(source, call.known.row, call.generic))?;
        let outcome = match read {
            Ok(statement) => match self.operands(call, &statement)? {
                Ok(values) => {
                    let results = self.interpreter.apply(call.known, &statement, values)?;
                    results.and_then(|results| self.replacement(call, &statement, results))
                }
                Err(left) => Err(left),
            },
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
            *state = State::Read(literal.read(self.interpreter.source, &self.section.resources)?.map(Box::new));
        }
        Ok(match &*state {
            State::Read(Some(value)) => Some(Constant::clone(value)),
            State::Folded(replacement) => Some(replacement.values[result].0.clone()),
            _ => None,
        })
    }

    fn replacement(
        &mut self,
        call: &Call<'a>,
        statement: &Statement<'a>,
        results: Results,
    ) -> Outcome<'a, Replacement<'a>> {
        let Results { folded, dialect } = results;
        let given = |site: usize| match &self.states[site] {
            State::Read(Some(value)) => value.stored() as u64,
            State::Folded(replacement) => replacement.data,
            _ => 0,
        };
        let inputs = self.section.meanings[call.uses.clone()].iter().filter_map(|it| it.result(0));
        let given = inputs.map(|(site, _)| given(site)).sum::<u64>().min(self.section.text.len() as u64);
        let made = folded.value.iter().map(|it| it.stored() as u64).max().unwrap_or(0);
        // A bitcast to narrower elements holds no more than its operand, and a function may hold data of its own.
        let given = match call.known.row.rule {
            Rule::Bitcast => given.saturating_mul(64).min(made),
            Rule::Call => given.max(self.interpreter.largest_literal),
            _ => given,
        };
        let (outcome, data) = if made > given.max(self.max_elements) {
            self.interpreter.spend(made)?;
            (Err(Left::TooLarge(made, self.max_elements)), given)
        } else {
            (write::check(call, dialect, &folded.value).map(|()| folded.flags), made)
        };
        let values = folded
            .value
            .into_iter()
            .map(|value| (statement.spelling_of(value.ty()), value))
            .map(|(text, value)| (value, text));
        Ok(Replacement { values: values.collect(), dialect, outcome, data, end: statement.end })
    }
}
