//! The last resort of a diagnosis: a range of the only operand within which each sign has one wrong answer, or none.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::change::Cause;
use super::theory::Theory;
use crate::conform::case::{describe, precise};
use crate::conform::signature::{Signature, rank, with_rank};
use crate::conform::{Answer, Case};

/// The rank of every NaN.
const NAN: u128 = u128::MAX;

pub(super) struct WrongRange<'a> {
    least: u128,
    greatest: u128,
    /// For positive operands, and for negative ones.
    answers: [Option<&'a Answer>; 2],
}

impl<'a> WrongRange<'a> {
    /// The range that holds all that `theory` leaves unexplained, if there is one.
    pub fn find(intended: &Theory, theory: &Theory, cases: &[&'a Case]) -> Option<Self> {
        let signature = Some(intended.checker.signature).filter(|it| it.takes_one_float())?;
        let side_and_rank = |case: &Case| {
            let operand = signature.float(&case.operands, 0);
            (usize::from(operand.is_sign_negative()), rank(operand))
        };
        let mut range = Self { least: u128::MAX, greatest: 0, answers: [None; 2] };
        for case in cases.iter().filter(|case| !theory.gives(case)) {
            let (side, rank) = side_and_rank(case);
            (range.least, range.greatest) = (range.least.min(rank), range.greatest.max(rank));
            // A range adds wrong answers to a theory, and does not excuse those that refute it. Its description quotes a
            // code, so here one NaN does not pass for another.
            if *range.answers[side].get_or_insert(&case.answer) != &case.answer
                || intended.gives(case)
                || !theory.allows(case)
            {
                return None;
            }
        }
        let holds = |case: &&Case| {
            let (side, rank) = side_and_rank(case);
            !(range.least..=range.greatest).contains(&rank) || range.answers[side].is_none_or(|it| *it == case.answer)
        };
        cases.iter().all(holds).then_some(range)
    }

    pub fn cause(&self) -> Cause {
        if self.least == NAN { Cause::Nan } else { Cause::Range }
    }

    pub fn describe(&self, signature: Signature) -> String {
        let magnitude = |rank| precise(with_rank(signature.source, rank));
        let sides = |inputs: [String; 2]| {
            let side = |(answer, inputs): (&Option<&Answer>, String)| {
                let answer = answer.as_ref()?;
                let flags = answer.flags.map(|flags| format!(" with flags {:02X}", flags.bits())).unwrap_or_default();
                Some(format!("{}{flags} {inputs}", describe(signature.results(), &answer.codes)))
            };
            self.answers.iter().zip(inputs).filter_map(side).collect::<Vec<_>>().join(" and ")
        };
        let signs = ["positive", "negative"];
        let range = match (self.least, self.greatest) {
            (NAN, _) => return format!("gives {}", sides(signs.map(|sign| format!("for {sign} NaNs")))),
            (only, greatest) if only == greatest => {
                return format!("gives {}", sides(["", "-"].map(|sign| format!("for {sign}{}", magnitude(only)))));
            }
            (least, NAN) => format!("{} or more and for NaNs", magnitude(least)),
            (least, greatest) => format!("{} to {}", magnitude(least), magnitude(greatest)),
        };
        let answers = sides(signs.map(|sign| format!("if {sign}")));
        format!("goes wrong for inputs of magnitude {range}, which all give {answers}")
    }
}
