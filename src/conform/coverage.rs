//! Signs that the program under test broke down, though every answer that it gave may be right.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::{vec, vec::Vec};

use super::Checker;
use super::vectors::boundaries::distinct;
use super::vectors::{Vectors, exhaustive_count};
use crate::bulk::mix;
use crate::message::{counted, grouped};

/// So many cases are too many to repeat an input, or to follow an order, by chance.
pub(super) const LONG_RUN: usize = 100;

/// The hashes of the distinct inputs so far, until there are too many to suggest a fault.
#[derive(Clone, Default)]
pub(super) struct DistinctInputs(BTreeSet<u64>);

impl DistinctInputs {
    const MOST: usize = LONG_RUN * LONG_RUN;

    #[inline]
    pub fn are_many(&self) -> bool {
        self.0.len() > Self::MOST
    }

    pub fn add(&mut self, operands: &[u128]) {
        if !self.are_many() {
            self.0.insert(operands.iter().fold(0, |hash, &code| mix(mix(hash ^ code as u64) ^ (code >> 64) as u64)));
        }
    }

    /// Their number, if so many `cases` repeat each of them for a long run on average.
    fn if_few(&self, cases: u64) -> Option<u64> {
        Some(self.0.len() as u64).filter(|&count| count <= (cases / LONG_RUN as u64).min(Self::MOST as u64))
    }
}

/// Why some answers are no whole test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shortfall {
    /// The cases have only so many distinct inputs.
    Stuck(u64),
    /// The cases are only the start of so many vectors.
    StopsEarly(u64),
}

impl Shortfall {
    pub fn describe(self, cases: u64) -> String {
        match self {
            Self::Stuck(inputs) => {
                let inputs = counted(inputs, "distinct input");
                format!("{} cases have only {inputs}, so the test bench seems to be stuck", grouped(cases))
            }
            Self::StopsEarly(vectors) if cases >= vectors => {
                format!("the answers repeat themselves, and cover only the start of the {} vectors", grouped(vectors))
            }
            Self::StopsEarly(vectors) => format!(
                "the answers stop after {} of the {} vectors; if that is intended, set the count to {cases}",
                grouped(cases),
                grouped(vectors)
            ),
        }
    }

    /// What is missing from so many `cases`, which begin with the operands in `first`.
    pub fn find(checker: &Checker, cases: u64, inputs: &DistinctInputs, first: &[&[u128]]) -> Option<Self> {
        // A long test of a small format has to repeat itself, so it is stuck only within an eighth of the inputs.
        let eighth = 1_u64.checked_shl(checker.signature.input_bits()).unwrap_or(u64::MAX) / 8;
        let few_inputs = inputs.if_few(cases);
        if let Some(count) = few_inputs.filter(|&count| count <= eighth.min(LONG_RUN as u64)) {
            return Some(Self::Stuck(count));
        }
        // A bench that fails to read its next input may print the last one again, or start over, and so reach the count.
        let ends_stuck =
            first.len() >= LONG_RUN && first.iter().rev().take(LONG_RUN).all(|it| first.last() == Some(it));
        let has_count = checker.count.is_some_and(|count| cases >= count);
        if has_count && !ends_stuck && few_inputs.is_none() { None } else { Self::stops_early(checker, cases, first) }
    }

    /// Whether the cases are only the start of the checker's vectors.
    fn stops_early(checker: &Checker, cases: u64, first: &[&[u128]]) -> Option<Self> {
        let is_long = first.len() >= LONG_RUN;
        // Whoever made the vectors may have asked for the hard ones. They may also have given a count, which changes
        // the order if it reaches every input and the default does not, or the reverse.
        let mut variants = vec![checker.with_hard(false), checker.with_hard(true)];
        if let (None, true, Some(all)) = (checker.count, is_long, exhaustive_count(checker.signature, Some(u64::MAX))) {
            let is_default = exhaustive_count(checker.signature, None).is_some();
            variants.push(checker.with_count(all - u64::from(is_default)));
        }
        let are_all_kept = first.len() as u64 == cases;
        let vectors = variants.iter().take(if checker.has_terms { 1 } else { 3 }).map(|it| it.vectors(false));
        let mut unfinished = vectors.filter(|vectors| are_all_kept || cases < vectors.count);
        unfinished.find_map(|vectors| Some(Self::StopsEarly(vectors.count)).filter(|_| is_start_of(vectors, first)))
    }
}

/// Whether the answered operands all come early among the vectors, and leave later ones unanswered.
///
/// A pipeline may repeat or reorder its answers, and lose some when it dies, so it allows for a gap of one in eight.
fn is_start_of(vectors: Vectors, answered: &[&[u128]]) -> bool {
    let mut operands = vectors.operands;
    let head = Vec::from_iter(operands.by_ref().take(LONG_RUN.min(answered.len())));
    if !head.iter().any(|vector| answered.first() == Some(&&vector[..])) {
        return false;
    }
    let answered = distinct(answered.iter().copied());
    let (mut is_met, mut unmet) = (vec![false; answered.len()], answered.len());
    let (mut gaps, mut after_last) = (0, 0);
    for vector in head.into_iter().chain(operands) {
        match answered.binary_search(&&vector[..]) {
            Ok(index) => unmet -= usize::from(!core::mem::replace(&mut is_met[index], true)),
            Err(_) if unmet > 0 => gaps += 1,
            Err(_) => after_last += 1,
        }
        // A bench that leaves out some kind of case on purpose has more gaps than it has missing at the end.
        if after_last > gaps || gaps > answered.len() / 8 {
            return after_last > gaps;
        }
    }
    false
}
