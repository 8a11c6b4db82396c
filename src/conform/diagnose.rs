//! The search for the simplest theories that give every answer that was seen.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::case::{describe, readable};
use super::signature::{Field, Signature, rank, with_rank};
use super::symptom::complexity;
use super::tally::Trial;
use super::theory::{ALL_FLAGS, Change, Theory, roomy};
use super::{Answer, Cause, Checker, Diagnosis};
use crate::{Flags, Float, Format, Operation, Overflow, Profile, Round, ScalarKind, Subnormals, Tininess};

/// The most changes in one theory.
const DEEPEST: usize = 3;

/// The most diagnoses in a report. A few cases fit a great many theories.
const MOST: usize = 6;

/// The theories with the fewest changes that explain all of `trials`, of which some are mismatches.
pub(super) fn diagnose(checker: &Checker, mut trials: Vec<Trial>) -> Vec<Diagnosis> {
    // Mismatches go first, as they refute most theories, and far exponents last, as they can be slow to compute with.
    let agrees = |trial: &Trial| checker.agrees(&checker.expected(&trial.operands), &trial.answer);
    trials.sort_by_cached_key(|trial| (agrees(trial), complexity(checker.signature, &trial.operands)[1] > 1024));
    let mismatches = trials.partition_point(|trial| !agrees(trial));
    let changes =
        [options(checker.signature), faults(checker.signature), fitted(checker, &trials, mismatches)].concat();
    let mut evidence = Evidence { checker, trials, refuters: 0 };
    // Each theory comes with the index of the first change that may still be added to it.
    let mut levels = vec![vec![(Theory::intended(checker), 0)]];
    for depth in 0..DEEPEST {
        let extend = |(theory, from): &(Theory, usize)| -> Vec<(Theory, usize)> {
            (*from..changes.len()).filter_map(|index| Some((theory.with(changes[index])?, index + 1))).collect()
        };
        let mut level: Vec<(Theory, usize)> = levels[depth].iter().flat_map(extend).collect();
        // A profile is many conventions at once, so it is less simple than any other change.
        level.sort_by_key(|(theory, _)| theory.changes[0].cause() == Cause::Profile);
        let theories = level.iter().map(|(theory, _)| theory);
        let mut found: Vec<&Theory> = theories.filter(|theory| evidence.supports(theory)).take(MOST).collect();
        // A threshold fitted to the answers says less than a rule that gives the same ones.
        let is_rule = |theory: &&Theory| theory.changes.iter().all(|it| it.cause() != Cause::OverflowThreshold);
        if found.iter().any(is_rule) {
            found.retain(is_rule);
        }
        if !found.is_empty() {
            return found.into_iter().map(|theory| evidence.diagnosis(theory, None)).collect();
        }
        levels.push(level);
    }
    let simple = levels.iter().take(2).flatten().filter(|_| checker.signature.takes_one_float());
    let mut with_band =
        simple.filter_map(|(theory, _)| evidence.band(theory).map(|it| evidence.diagnosis(theory, Some(it))));
    with_band.next().into_iter().collect()
}

/// Every setting of a context. Profiles come first, as the others override them.
fn options(Signature { operation, source, target, .. }: Signature) -> Vec<Change> {
    let profiles = Profile::ALL.iter().filter(|it| operation == Operation::Convert && it.has_cast(source, target));
    let mut changes: Vec<Change> = [None].into_iter().chain(profiles.copied().map(Some)).map(Change::Like).collect();
    changes.extend(Round::ALL.iter().copied().map(Change::Mode));
    changes.extend(Overflow::ALL.iter().copied().map(Change::Policy));
    changes.extend(Subnormals::ALL.iter().copied().map(Change::Flush));
    changes.extend(Tininess::ALL.iter().copied().map(Change::Tiny));
    changes
}

/// The classic faults that the operation could have. Those of the flags come last, as they act last.
fn faults(signature: Signature) -> Vec<Change> {
    let mut changes = Vec::new();
    if roomy(signature).is_some() {
        changes.extend([Round::TowardZero, Round::Up, Round::Down, Round::Odd].map(Change::Ties));
    }
    changes.extend((signature.operation == Operation::Fma).then_some(Change::Unfused));
    if signature.gives_one_float() {
        changes.extend(first_roundings(signature));
    }
    changes.extend([
        Change::FlushRounded,
        Change::PositiveZero { always: true },
        Change::PositiveZero { always: false },
    ]);
    let Signature { operation, source, target, .. } = signature;
    let shortens = source.exponent_bits() == target.exponent_bits() && source.bits() > target.bits();
    changes.extend((operation == Operation::Convert && shortens).then_some(Change::NanAsNumber));
    let flags = [Flags::INEXACT, Flags::UNDERFLOW, Flags::OVERFLOW, Flags::DIVIDE_BY_ZERO, Flags::INVALID, ALL_FLAGS];
    changes.extend(flags.map(Change::NeverRaises));
    changes.push(Change::QuietSaturation);
    changes
}

/// The formats that hardware computes in, and significands cut after a few guard bits or at a word's end.
fn first_roundings(Signature { operation, source, target, .. }: Signature) -> Vec<Change> {
    let loses = |middle: &Format| *middle != target && !(operation == Operation::Convert && middle.holds(source));
    let usual = [Format::F32, Format::F16, Format::BF16, Format::TF32, Format::F64, Format::F80].into_iter();
    let usual = usual.filter(|middle| middle.precision() > target.precision()).filter(loses);
    let unbounded = |precision: u32| Format::builder(14, precision).try_build().ok();
    let guarded = (1..=3).map(|guard| target.precision() + guard);
    let cut = [8, 16, 32, 64].into_iter().filter_map(|dropped| source.precision().checked_sub(dropped));
    let cut = guarded.chain(cut.filter(|&kept| kept > target.precision() + 3)).filter_map(unbounded).filter(loses);
    let mut changes: Vec<Change> = usual.clone().map(|middle| Change::Through(middle, None)).collect();
    changes.extend(unbounded(target.precision()).map(|middle| Change::Through(middle, None)));
    changes.extend(usual.clone().chain(cut).map(|middle| Change::Through(middle, Some(Round::TowardZero))));
    changes.extend(usual.map(|middle| Change::Through(middle, Some(Round::NearestEven))));
    changes
}

/// Faults whose figure is read from the answers. The first `mismatches` of `trials` are wrong.
fn fitted(checker: &Checker, trials: &[Trial], mismatches: usize) -> Vec<Change> {
    let signature @ Signature { target, .. } = checker.signature;
    let result = |trial: &Trial| Float::from_bits(target, trial.answer.codes[0]);
    let mut changes = Vec::new();
    match signature.operation.results()[0] {
        ScalarKind::Float | ScalarKind::Complex => {
            let intended = Theory::intended(checker);
            let beyond = trials.iter().filter(|trial| !result(trial).is_finite());
            let exact = beyond.filter_map(|trial| intended.exact(&trial.operands));
            let high = exact.filter(|&exact| intended.context.ilogb(exact) >= Some(target.max_exponent() - 1));
            changes
                .extend(high.min_by_key(|&it| rank(it)).map(|it| Change::Threshold(with_rank(it.format(), rank(it)))));
            if let Some(nan) = trials.iter().map(result).find(|result| checker.exact_nan && result.is_nan()) {
                changes.push(Change::Nan { code: nan.to_bits(), signed: false });
                changes.push(Change::Nan { code: nan.to_bits() & !target.sign_mask(), signed: true });
            }
        }
        ScalarKind::Signed | ScalarKind::Unsigned => {
            let invalid =
                trials[..mismatches].iter().filter(|it| checker.expected(&it.operands).raises(Flags::INVALID));
            changes.extend(invalid.take(1).map(|trial| Change::InvalidInteger(trial.answer.codes[0])));
        }
        _ => {}
    }
    changes
}

/// The ranks of the only operand within which each sign has one wrong answer, or none.
struct Band {
    least: u128,
    greatest: u128,
    answers: [Option<Answer>; 2],
}

struct Evidence<'a> {
    checker: &'a Checker,
    trials: Vec<Trial>,
    /// How many of the first trials have refuted a theory. They are likely to refute the next.
    refuters: usize,
}

impl Evidence<'_> {
    fn fits(&self, theory: &Theory, trial: &Trial) -> bool {
        self.checker.agrees(&theory.predict(&trial.operands), &trial.answer)
    }

    fn supports(&mut self, theory: &Theory) -> bool {
        let Some(index) = self.trials.iter().position(|trial| !self.fits(theory, trial)) else { return true };
        if index >= self.refuters {
            self.trials.swap(index, self.refuters);
            self.refuters += 1;
        }
        self.trials[..=index.min(self.refuters - 1)].rotate_right(1);
        false
    }

    /// The band that holds all that `theory` leaves unexplained, if there is one.
    fn band(&self, theory: &Theory) -> Option<Band> {
        let place = |trial: &Trial| {
            let operand = Float::from_code(self.checker.signature.source, trial.operands[0]);
            (usize::from(operand.is_sign_negative()), rank(operand))
        };
        let mut band = Band { least: u128::MAX, greatest: 0, answers: [None; 2] };
        for trial in self.trials.iter().filter(|trial| !self.fits(theory, trial)) {
            let (side, rank) = place(trial);
            (band.least, band.greatest) = (band.least.min(rank), band.greatest.max(rank));
            if !self.checker.agrees(band.answers[side].get_or_insert(trial.answer), &trial.answer) {
                return None;
            }
        }
        let holds = |trial: &Trial| {
            let (side, rank) = place(trial);
            let answer = band.answers[side].filter(|_| (band.least..=band.greatest).contains(&rank));
            answer.is_none_or(|answer| self.checker.agrees(&answer, &trial.answer))
        };
        self.trials.iter().all(holds).then_some(band)
    }

    fn diagnosis(&self, theory: &Theory, band: Option<Band>) -> Diagnosis {
        let signature = self.checker.signature;
        let changes = theory.changes.iter().map(|change| (change.cause(), change.describe(signature)));
        let (causes, phrases): (Vec<Cause>, Vec<String>) =
            changes.chain(band.map(|band| (Cause::Range, band.describe(signature)))).unzip();
        Diagnosis { causes, context: theory.context, description: phrases.join(", and ") }
    }
}

impl Band {
    fn describe(&self, signature: Signature) -> String {
        let magnitude =
            |rank| if rank == u128::MAX { "NaN".into() } else { readable(with_rank(signature.source, rank)) };
        let range = match self.least == self.greatest {
            true => magnitude(self.least),
            false => format!("{} to {}", magnitude(self.least), magnitude(self.greatest)),
        };
        let results: Vec<Field> = signature.results().collect();
        let side = |(answer, sign): (&Option<Answer>, &str)| {
            let answer = answer.as_ref()?;
            let flags = answer.flags.map(|flags| format!(" with flags {:02X}", flags.bits())).unwrap_or_default();
            Some(format!("{}{flags} if {sign}", describe(results.iter().copied(), answer.codes())))
        };
        let sides: Vec<String> = self.answers.iter().zip(["positive", "negative"]).filter_map(side).collect();
        format!("goes wrong for inputs of magnitude {range}, which all give {}", sides.join(" and "))
    }
}
