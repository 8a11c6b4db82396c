//! The cases that a theory must predict, in the order that refutes a false one soonest.

use alloc::vec::Vec;

use super::theory::Theory;
use crate::conform::symptom::complexity;
use crate::conform::{Case, Checker};

/// The most diagnoses in a report. A few cases fit a great many theories.
pub(super) const MOST_DIAGNOSES: usize = 6;

pub(super) struct Evidence<'a> {
    pub cases: Vec<&'a Case>,
    /// Those of the cases whose answers are wrong.
    pub mismatches: Vec<&'a Case>,
    right: Vec<&'a Case>,
    /// How many of the first cases have refuted a theory. They are likely to refute the next.
    counterexamples: usize,
}

impl<'a> Evidence<'a> {
    /// Mismatches go first, as they refute most theories. Far exponents go last, as they are slow to compute with.
    pub fn new(checker: &Checker, cases: &'a [Case]) -> Self {
        let is_right = |case: &&Case| checker.accepts(case, &checker.right_answer(&case.operands));
        let (mut right, mut mismatches): (Vec<&Case>, Vec<&Case>) = cases.iter().partition(is_right);
        for cases in [&mut right, &mut mismatches] {
            cases.sort_by_cached_key(|case| complexity(case)[1] > 1024);
        }
        Self::of(mismatches, right)
    }

    pub fn of(mismatches: Vec<&'a Case>, right: Vec<&'a Case>) -> Self {
        Self { cases: [&mismatches[..], &right].concat(), mismatches, right, counterexamples: 0 }
    }

    /// The cases whose answers are right.
    pub fn right(&self) -> Vec<&'a Case> {
        self.right.clone()
    }

    /// The cases that `is_kept` chooses.
    pub fn subset(&self, is_kept: impl Fn(&Case) -> bool) -> Self {
        let filter = |cases: &[&'a Case]| cases.iter().copied().filter(|case| is_kept(case)).collect();
        Self {
            cases: filter(&self.cases),
            mismatches: filter(&self.mismatches),
            right: filter(&self.right),
            counterexamples: 0,
        }
    }

    /// Whether `theory` gives every answer. A case that refutes it moves to the front.
    pub fn supports(&mut self, theory: &Theory) -> bool {
        let Some(mut index) = self.cases.iter().position(|case| !theory.gives(case)) else { return true };
        if index >= self.counterexamples {
            self.cases.swap(index, self.counterexamples);
            (index, self.counterexamples) = (self.counterexamples, self.counterexamples + 1);
        }
        self.cases[..=index].rotate_right(1);
        false
    }
}
