//! The forms in which a scoreboard keeps cases for their diagnosis.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::signature::Codes;
use super::{Answer, Case, Checker};

/// An answer in little space. Most runs have no mismatch, and never look at what they kept.
#[derive(Clone, Debug)]
pub(super) enum KeptAnswer {
    /// The answer was the expected one, which can be computed again.
    #[cfg_attr(not(feature = "std"), expect(dead_code, reason = "only the reader of lines keeps these"))]
    Expected {
        has_flags: bool,
    },
    Given(Box<Answer>),
}

impl KeptAnswer {
    pub fn of(case: &Case) -> Self {
        Self::Given(Box::new(case.answer.clone()))
    }

    /// The case in which this was the answer for `operands`.
    pub fn case(&self, checker: &Checker, operands: &[u128]) -> Case {
        let answer = match self {
            Self::Expected { has_flags } => {
                let expected = checker.right_answer(operands);
                Answer { flags: expected.flags.filter(|_| *has_flags), ..expected }
            }
            Self::Given(answer) => Answer::clone(answer),
        };
        checker.case(operands.into(), answer)
    }
}

/// The cases with the lowest hashes, up to a fixed number. It does not depend on the order in which they come.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    size: usize,
    /// They are in no order. The surplus is dropped when they are twice `size`, which is cheaper than keeping them sorted.
    candidates: Vec<(u64, Codes, KeptAnswer)>,
    /// No hash above this is among the lowest.
    limit: u64,
}

impl Sample {
    pub fn new(size: usize) -> Self {
        Self { size, candidates: Vec::new(), limit: u64::MAX }
    }

    /// Offers a case. One that is offered twice in a row counts once.
    #[inline(always)]
    pub fn add(&mut self, hash: u64, operands: &[u128], answer: impl FnOnce() -> KeptAnswer) {
        if hash <= self.limit {
            self.push(hash, operands, answer());
        }
    }

    #[inline(never)]
    fn push(&mut self, hash: u64, operands: &[u128], answer: KeptAnswer) {
        if self.candidates.last().is_some_and(|last| last.0 == hash) {
            return;
        }
        if self.candidates.len() > 2 * self.size {
            self.limit = self.candidates.select_nth_unstable_by_key(self.size, |it| it.0).1.0;
            self.candidates.truncate(self.size);
        }
        self.candidates.push((hash, Codes::from_slice(operands), answer));
    }

    /// The hash, the operands and the answer of each case, from the lowest hash up.
    pub fn cases(&self) -> impl Iterator<Item = &(u64, Codes, KeptAnswer)> {
        let mut sorted = Vec::from_iter(&self.candidates);
        sorted.sort_unstable_by_key(|it| it.0);
        sorted.into_iter().take(self.size)
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_sample_has_the_lowest_hashes_once_each() {
        for (size, count) in [(0, 9), (1, 9), (8, 5), (8, 17), (8, 18), (8, 1000)] {
            let hashes = (0..count).map(|index: u64| index.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ u64::MAX);
            let mut sample = Sample::new(size);
            for hash in hashes.clone().flat_map(|hash| [hash; 2]) {
                sample.add(hash, &[hash.into()], || KeptAnswer::Expected { has_flags: false });
            }
            let lowest = BTreeSet::from_iter(hashes).into_iter().take(size).map(u128::from);
            assert!(sample.cases().map(|it| it.1[0]).eq(lowest), "{size} of {count}");
        }
    }
}
