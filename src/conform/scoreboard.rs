//! Counting and grouping answers in bounded memory, and keeping evidence for their diagnosis.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::fmt;

use super::coverage::{DistinctInputs, LONG_RUN, Shortfall};
use super::diagnose::{Findings, diagnose, late_answers};
use super::kept::{KeptAnswer, Sample};
use super::signature::{rank, with_rank};
use super::symptom::{Symptom, complexity};
use super::{Accuracy, Answer, Case, Checker, Group, Report};
use crate::bulk::mix;
use crate::error::{Error, ErrorKind};
use crate::message::counted;
use crate::ops::Operation;

/// Up to this many cases are all kept, which is enough for the default ones. With over four operands, fewer are.
pub(super) const KEPT: usize = 1 << 19;

impl Checker {
    /// Calls `function` with the [operands](Case::operands) of each case, and checks its [`Answer`]s.
    pub fn check<A: Into<Answer>>(&self, mut function: impl FnMut(&[u128]) -> A) -> Report {
        let mut board = Scoreboard::empty(*self);
        for operands in self.validate_profile().into_iter().flat_map(|()| self.vectors(true).operands) {
            let answer = function(&operands).into();
            board.add_case(self.case(operands, answer));
        }
        board.summary()
    }

    /// Checks answers for operands of the caller's choice, as a [`Scoreboard`] does. Fewer than 100, as in a fuzz
    /// target, are never taken for the start of the vectors.
    ///
    /// # Errors
    ///
    /// If a case has the wrong number of codes or an operand that is too wide, or if there are no cases.
    ///
    /// ```
    /// use everyfloat::conform::Checker;
    /// use everyfloat::{Flags, Format, Operation};
    ///
    /// let checker = Checker::new(Operation::Add, Format::F16, Format::F16);
    /// assert!(checker.check_answers([([0x3C00, 0x0001], (0x3C00, Flags::INEXACT))])?.passed());
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn check_answers(
        &self,
        answers: impl IntoIterator<Item = (impl AsRef<[u128]>, impl Into<Answer>)>,
    ) -> Result<Report, Error> {
        let mut board = Scoreboard::new(*self)?;
        answers.into_iter().try_for_each(|(operands, answer)| board.add(operands.as_ref(), answer).map(drop))?;
        if board.cases < LONG_RUN as u64 { board.nonempty_summary() } else { board.report() }
    }
}

/// The answers so far, for a test bench that runs its own loop and hands in one at a time.
///
/// ```
/// use everyfloat::conform::{Checker, Scoreboard};
/// use everyfloat::{Format, Operation};
///
/// let checker = Checker::new(Operation::Neg, Format::BF16, Format::BF16).with_count(1000);
/// let mut board = Scoreboard::new(checker)?;
/// for case in checker.cases() {
///     assert!(board.add(case.operands(), case.operands()[0] ^ 0x8000)?, "{:?}", board.last_mismatch());
/// }
/// assert!(board.report()?.passed());
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone)]
pub struct Scoreboard {
    pub(super) checker: Checker,
    pub(super) cases: u64,
    with_flags: u64,
    inputs: DistinctInputs,
    by_symptom: BTreeMap<Symptom, Mismatches>,
    last_mismatch: Option<Case>,
    accuracy: Option<Accuracy>,
    /// How many cases may be kept.
    capacity: usize,
    /// The first cases: all their operands end to end, and their answers.
    kept_operands: Vec<u128>,
    kept_answers: Vec<KeptAnswer>,
    /// Of the later cases, those that are wrong and those that are right. Each sample holds the cases whose positions
    /// have the lowest hashes, so that it is the same however threads share a sweep.
    samples: [Sample; 2],
}

/// The mismatches with one symptom.
#[derive(Clone)]
struct Mismatches {
    count: u64,
    /// The simplest of them, after its complexity.
    simplest: ([u32; 3], Case),
    /// Where the only operand is a float, the least and the greatest of them, each after that operand's rank.
    extremes: Option<[(u128, Case); 2]>,
}

impl Mismatches {
    fn merge(&mut self, other: Self) {
        fn key<T: Copy>((measure, case): &(T, Case)) -> (T, &[u128]) {
            (*measure, &case.operands)
        }
        self.count += other.count;
        if key(&other.simplest) < key(&self.simplest) {
            self.simplest = other.simplest;
        }
        if let Some(([least, greatest], [low, high])) = self.extremes.as_mut().zip(other.extremes) {
            *least = if key(&low) < key(least) { low } else { least.clone() };
            *greatest = if key(&high) > key(greatest) { high } else { greatest.clone() };
        }
    }
}

impl Scoreboard {
    /// A scoreboard without answers.
    ///
    /// # Errors
    ///
    /// If the checker's context follows a library that lacks its operation.
    pub fn new(checker: Checker) -> Result<Self, Error> {
        checker.validate_profile().map(|()| Self::empty(checker))
    }

    fn empty(checker: Checker) -> Self {
        let capacity = (4 * KEPT).div_ceil(checker.signature.operands().len().max(4));
        Self {
            checker,
            cases: 0,
            with_flags: 0,
            inputs: DistinctInputs::default(),
            by_symptom: BTreeMap::new(),
            last_mismatch: None,
            accuracy: None,
            capacity,
            kept_operands: Vec::new(),
            kept_answers: Vec::new(),
            samples: [capacity / 32; 2].map(Sample::new),
        }
    }

    /// Says that the answers are for the vectors of this seed and count, in place of the checker's own.
    pub fn expect_vectors(&mut self, seed: u64, count: Option<u64>) {
        (self.checker.seed, self.checker.count) = (seed, count);
    }

    /// Counts an answer for any operands, and gives whether it is right.
    ///
    /// # Errors
    ///
    /// If there are too few or too many codes, or an operand is too wide.
    pub fn add(&mut self, operands: &[u128], answer: impl Into<Answer>) -> Result<bool, Error> {
        let (answer, signature): (Answer, _) = (answer.into(), self.checker.signature);
        self.checker.validate_operands(operands)?;
        let (given, wanted) = (answer.codes.len(), signature.results().len());
        if given != wanted && !(given == 0 && (answer.is_unknown || signature.operation == Operation::Ilogb)) {
            let message = format!("{} gives {}, not {given}", signature.operation, counted(wanted as u64, "code"));
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        Ok(self.add_case(self.checker.case(operands.into(), answer)))
    }

    /// A line that shows the latest wrong answer beside the right one.
    pub fn last_mismatch(&self) -> Option<String> {
        let actual = self.last_mismatch.as_ref()?;
        let expected = self.checker.right_case(actual.operands.clone()).describe_answer(actual.flags().is_some());
        Some(format!(
            "for {}: expected {expected}, but got {}",
            actual.describe_operands(),
            actual.describe_answer(true)
        ))
    }

    /// Reports on the answers so far. They do not pass if they are only the start of the checker's vectors, or repeat a
    /// few inputs over and over: the report then has a [warning](Report::warnings).
    ///
    /// # Errors
    ///
    /// If there are no answers.
    pub fn report(&self) -> Result<Report, Error> {
        let report = self.nonempty_summary()?;
        let shortfall = Shortfall::find(&self.checker, self.cases, &self.inputs, &Vec::from_iter(self.kept()));
        Ok(Report { shortfall, ..report })
    }

    /// Gives whether the answer is right.
    pub(super) fn add_case(&mut self, case: Case) -> bool {
        let expected = self.checker.right_answer(&case.operands);
        let is_right = self.checker.accepts(&case, &expected);
        self.cases += 1;
        self.inputs.add(&case.operands);
        self.with_flags += u64::from(case.flags().is_some());
        if let Some(error) = self.checker.error_in_ulps(&case, &expected) {
            self.accuracy.get_or_insert_with(|| Accuracy::new(&case)).record(&case, error);
        }
        if !self.keep(&case) {
            self.sample(is_right, mix(self.cases), &case);
        }
        if !is_right {
            self.record(Symptom::of(&self.checker, &case, &expected), 1, [&case; 3]);
            self.last_mismatch = Some(case);
        }
        is_right
    }

    /// Whether `add_right` may be used: there are no errors to measure, and no more inputs to tell apart.
    #[cfg(feature = "std")]
    pub(super) fn takes_right_answers(&self) -> bool {
        self.inputs.are_many() && self.checker.ulps.is_none()
    }

    /// The quick way to add an answer that is just the expected one.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(super) fn add_right(&mut self, operands: &[u128], has_flags: bool) {
        (self.cases, self.with_flags) = (self.cases + 1, self.with_flags + u64::from(has_flags));
        let answer = || KeptAnswer::Expected { has_flags };
        if !self.keep_answer(operands, answer) {
            self.samples[1].add(mix(self.cases), operands, answer);
        }
    }

    /// Keeps a case as evidence without counting it, if there is room.
    pub(super) fn keep(&mut self, case: &Case) -> bool {
        self.keep_answer(&case.operands, || KeptAnswer::of(case))
    }

    #[inline(always)]
    fn keep_answer(&mut self, operands: &[u128], answer: impl FnOnce() -> KeptAnswer) -> bool {
        let has_room = self.kept_answers.len() < self.capacity;
        if has_room {
            self.kept_operands.extend_from_slice(operands);
            self.kept_answers.push(answer());
        }
        has_room
    }

    fn kept(&self) -> impl Iterator<Item = &[u128]> {
        self.kept_operands.chunks(self.checker.signature.operands().len())
    }

    fn kept_cases(&self) -> Vec<Case> {
        self.kept().zip(&self.kept_answers).map(|(operands, answer)| answer.case(&self.checker, operands)).collect()
    }

    pub(super) fn sample(&mut self, is_right: bool, hash: u64, case: &Case) {
        self.samples[usize::from(is_right)].add(hash, &case.operands, || KeptAnswer::of(case));
    }

    /// Takes `count` mismatches with one symptom, given the simplest, the least and the greatest of them.
    pub(super) fn record(&mut self, symptom: Symptom, count: u64, [simplest, least, greatest]: [&Case; 3]) {
        let signature = self.checker.signature;
        let ranked = |case: &Case| (rank(signature.float(&case.operands, 0)), case.clone());
        let extremes = signature.takes_one_float().then(|| [least, greatest].map(ranked));
        self.merge_group(symptom, Mismatches { count, simplest: (complexity(simplest), simplest.clone()), extremes });
    }

    fn merge_group(&mut self, symptom: Symptom, found: Mismatches) {
        match self.by_symptom.get_mut(&symptom) {
            Some(known) => known.merge(found),
            None => _ = self.by_symptom.insert(symptom, found),
        }
    }

    /// Adds another thread's part of a sweep.
    #[cfg(feature = "parallel")]
    pub(super) fn merge(&mut self, other: Self) {
        self.cases += other.cases;
        other.samples[0].cases().for_each(|(hash, codes, answer)| self.samples[0].add(*hash, codes, || answer.clone()));
        other.by_symptom.into_iter().for_each(|(symptom, found)| self.merge_group(symptom, found));
    }

    pub(super) fn has_mismatches(&self) -> bool {
        !self.by_symptom.is_empty()
    }

    pub(super) fn nonempty_summary(&self) -> Result<Report, Error> {
        let no_cases = || Error::new(ErrorKind::Mismatch, "there are no cases to check");
        (self.cases > 0).then(|| self.summary()).ok_or_else(no_cases)
    }

    /// The report, without asking whether the cases make a whole test.
    pub(super) fn summary(&self) -> Report {
        let checker = self.checker;
        let group = |(&symptom, Mismatches { count, simplest: (_, actual), extremes }): (&Symptom, &Mismatches)| {
            let ranks = extremes.as_ref().map(|[least, greatest]| (least.0, greatest.0));
            let magnitude = |rank| with_rank(checker.signature.source, rank);
            let magnitudes = ranks.filter(|ranks| ranks.1 != u128::MAX).map(|it| (magnitude(it.0), magnitude(it.1)));
            let expected = checker.right_case(actual.operands.clone());
            Group { symptom, count: *count, expected, actual: actual.clone(), magnitudes }
        };
        let mut groups = Vec::from_iter(self.by_symptom.iter().map(group));
        groups.sort_by_key(|group| Reverse(group.count));
        let evidence = if self.has_mismatches() { self.evidence() } else { Vec::new() };
        Report {
            checker,
            cases: self.cases,
            with_flags: self.with_flags,
            groups,
            diagnosed: evidence.len() as u64,
            findings: self.late_answers().unwrap_or_else(|| diagnose(&checker, evidence)),
            failure: None,
            accuracy: self.accuracy.clone(),
            shortfall: None,
            skipped_lines: 0,
            format_names: None,
        }
    }

    /// Only the kept cases are known to be in their order.
    fn late_answers(&self) -> Option<Findings> {
        let is_mostly_wrong = self.by_symptom.values().map(|it| it.count).sum::<u64>() > self.cases / 16;
        is_mostly_wrong.then(|| late_answers(&self.checker, &self.kept_cases()))?
    }

    /// Every case if all were kept. Otherwise the kept ones, the samples, and each group's example and extremes.
    fn evidence(&self) -> Vec<Case> {
        let mut cases = self.kept_cases();
        if (cases.len() as u64) < self.cases {
            let sampled = self.samples.iter().flat_map(Sample::cases);
            cases.extend(sampled.map(|(_, operands, answer)| answer.case(&self.checker, operands)));
            for Mismatches { simplest, extremes, .. } in self.by_symptom.values() {
                cases.extend(extremes.iter().flatten().map(|it| &it.1).chain([&simplest.1]).cloned());
            }
            cases.sort_by(|a, b| (a.operands(), a.results()).cmp(&(b.operands(), b.results())));
            cases.dedup();
        }
        cases
    }
}

impl fmt::Debug for Scoreboard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Scoreboard")
            .field("checker", &self.checker)
            .field("cases", &self.cases)
            .finish_non_exhaustive()
    }
}
