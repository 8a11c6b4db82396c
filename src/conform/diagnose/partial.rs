//! What explains some of the mismatches, where no theory explains them all.
//!
//! The search is greedy. Each step takes the change that gives the most of the mismatches that remain, alone or on top of
//! an earlier step, provided that it would not have spoilt many answers that are right.

use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::candidates;
use super::change::Change;
use super::defect::Defect;
use super::evidence::Evidence;
use super::theory::{Diagnosis, Theory};
use crate::conform::Case;

const MOST_STEPS: usize = 4;

/// How many mismatches each change is first tried on, and how many of the best then meet all the cases.
const SAMPLED: usize = 96;
const FINALISTS: usize = 48;

/// Fewer mismatches fit some change by chance.
const FEWEST: usize = 4;

/// An explanation of some of the mismatches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partial {
    pub(super) diagnosis: Diagnosis,
    pub(super) count: u64,
}

impl Partial {
    /// What the code under test does in those cases.
    pub fn diagnosis(&self) -> &Diagnosis {
        &self.diagnosis
    }

    /// How many of the diagnosed mismatches it explains, beyond those that the ones before it do.
    pub fn count(&self) -> u64 {
        self.count
    }
}

/// The explanations in turn, and the mismatches that none of them gives.
pub(super) fn search<'a>(intended: &Theory, evidence: &Evidence<'a>) -> (Vec<Partial>, Vec<&'a Case>) {
    let (mut left, right) = (evidence.mismatches.clone(), evidence.right());
    let (mut bases, mut found) = (vec![intended.clone()], Vec::new());
    while left.len() >= FEWEST && found.len() < MOST_STEPS {
        let mut changes = candidates::all(intended, &mut Evidence::of(left.clone(), right.clone()));
        changes.extend(Defect::all(intended.checker.signature).into_iter().map(Change::Defect));
        let sample = Vec::from_iter(left.iter().copied().step_by(left.len().div_ceil(SAMPLED)));
        let given = |theory: &Theory, cases: &[&Case]| cases.iter().filter(|case| theory.gives(case)).count();
        let theories = bases.iter().flat_map(|base| changes.iter().filter_map(|&change| base.with(change)));
        let mut scored =
            Vec::from_iter(theories.map(|it| (given(&it, &sample), it)).filter(|it| it.0 * 8 >= sample.len()));
        scored.sort_by_key(|it| Reverse(it.0));
        // What two faults leave is mostly their joint work, of which a third change fits a little by chance.
        let least = FEWEST.max(if found.len() < 2 { 0 } else { left.len() / 2 });
        // Another fault may undo this one in a few cases, so a few right answers may go against it.
        let judge = |(_, theory): (usize, Theory)| {
            let count = given(&theory, &left);
            let spoilt = right.iter().filter(|case| !theory.gives(case)).take(count / 4 + 1).count();
            (count >= least && spoilt <= count / 4).then(|| (count - spoilt, count, theory))
        };
        let rank =
            |it: &(usize, usize, Theory)| (Reverse(it.0), it.2.changes.len(), it.2.is_fallback(), it.2.has_profile());
        let Some((_, count, theory)) = scored.into_iter().take(FINALISTS).filter_map(judge).min_by_key(rank) else {
            break;
        };
        left.retain(|case| !theory.gives(case));
        let is_new = |change: &&Change| bases.iter().all(|base| !base.changes.contains(change));
        let news = Theory { changes: theory.changes.iter().filter(is_new).copied().collect(), ..theory.clone() };
        // What two faults give together is no new fault.
        match found.last_mut().filter(|_| news.changes.is_empty()) {
            Some(Partial { count: earlier, .. }) => *earlier += count as u64,
            None => found.push(Partial { diagnosis: news.diagnosis(), count: count as u64 }),
        }
        bases.push(theory);
    }
    (found, left)
}
