//! The search for the simplest theories that give every answer that was seen.
//!
//! A [`Theory`] is what was intended with a few [`Change`]s, and one case that it fails to predict refutes it. The search
//! tries each candidate change alone, then each pair, then each three, and stops at the first size of which any theory
//! survives. If none does, `partial` explains what it can. Sums and quantizers have searches of their own.

mod blocks;
mod candidates;
mod change;
mod defect;
mod draw;
mod evidence;
mod partial;
mod range;
mod sums;
mod theory;

use alloc::vec::Vec;
use alloc::{format, vec};

pub use self::change::Cause;
use self::change::Change;
use self::evidence::{Evidence, MOST_DIAGNOSES};
pub use self::partial::Partial;
use self::range::WrongRange;
pub use self::theory::Diagnosis;
use self::theory::Theory;
use super::signature::Field;
use super::symptom::complexity;
use super::{Case, Checker};
use crate::format::{Format, Round};
use crate::message::counted;

/// The most changes in one theory.
const MOST_CHANGES: usize = 3;

/// The most cycles by which a bench's answers may lag.
const LONGEST_LAG: usize = 64;

/// What a search found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Findings {
    /// The simplest explanations of all the cases.
    pub whole: Vec<Diagnosis>,
    /// Where none of those names a fault: explanations of some mismatches, how many remain, and the simplest of those.
    pub partial: Vec<Partial>,
    pub left: Option<(u64, Case)>,
}

impl Findings {
    fn in_part(whole: Vec<Diagnosis>, partial: Vec<Partial>, left: &[&Case]) -> Self {
        let simplest = left.iter().min_by_key(|case| complexity(case)).filter(|_| !partial.is_empty());
        Self { whole, left: simplest.map(|&case| (left.len() as u64, case.clone())), partial }
    }
}

/// The diagnosis of a bench in which each answer is the right one for an earlier case, if `cases` came so.
pub(super) fn late_answers(checker: &Checker, cases: &[Case]) -> Option<Findings> {
    let is_late = |&lag: &usize| {
        let mut pairs = cases.iter().zip(&cases[lag..]);
        pairs.all(|(earlier, case)| {
            let case = Case { answer: case.answer.clone(), ..earlier.clone() };
            checker.accepts(&case, &checker.right_answer(&case.operands))
        })
    };
    let lag = (1..=LONGEST_LAG.min(cases.len() / 16)).find(is_late)?;
    let text = format!("answers {} late, with the right result of an earlier line", counted(lag as u64, "case"));
    Some(Findings { whole: vec![Theory::intended(checker).diagnosis().and(Cause::Bench, text)], ..Findings::default() })
}

/// There is nothing to find if all of `cases` are right.
pub(super) fn diagnose(checker: &Checker, mut cases: Vec<Case>) -> Findings {
    // Stray and unknown bits show in the answers themselves, so the search is for what else is wrong.
    let mut evident = Vec::new();
    if cases.iter().any(|case| case.answer.has_stray_bits) {
        let width: u32 = checker.signature.results().map(Field::bits).sum();
        evident.push((Cause::StrayBits, format!("sets bits outside the {width} that hold its result")));
    }
    if cases.iter().any(|case| case.answer.is_unknown) {
        evident.push((Cause::Unknown, "leaves bits unknown (x or z) in some answers".into()));
    }
    cases.retain(|case| !case.answer.is_unknown);
    cases.iter_mut().for_each(|case| case.answer.has_stray_bits = false);

    let (intended, mut evidence) = (Theory::intended(checker), Evidence::new(checker, &cases));
    let whole = |whole| Findings { whole, ..Findings::default() };
    let mut found = match (evidence.mismatches.is_empty(), checker.signature.block) {
        (true, _) => whole(Vec::from_iter((!evident.is_empty()).then(|| intended.diagnosis()))),
        (_, Some(block)) => match blocks::search(checker, block, &cases) {
            (Some(Partial { diagnosis, .. }), left) if left.is_empty() => whole(vec![diagnosis]),
            (partial, left) => Findings::in_part(Vec::new(), Vec::from_iter(partial), &left),
        },
        _ if checker.signature.is_sum() => {
            whole(sums::search(&intended, &mut evidence).iter().map(Theory::diagnosis).collect())
        }
        _ => search(&intended, &mut evidence),
    };
    let with_evident = |diagnosis| evident.iter().fold(diagnosis, |it: Diagnosis, (cause, text)| it.and(*cause, text));
    found.whole = found.whole.into_iter().map(with_evident).collect();
    found
}

fn search(intended: &Theory, evidence: &mut Evidence) -> Findings {
    let changes = candidates::all(intended, evidence);
    // Each theory comes with the index of the first change that may still be added to it, so no set is tried twice.
    let mut theories = vec![(intended.clone(), 0)];
    let mut simple = vec![intended.clone()];
    for size in 1..=MOST_CHANGES {
        let extensions = |(theory, first): &(Theory, usize)| {
            Vec::from_iter((*first..changes.len()).filter_map(|index| Some((theory.with(changes[index])?, index + 1))))
        };
        theories = theories.iter().flat_map(extensions).collect();
        // A profile is many conventions at once, so it is less simple than any other rule.
        theories.sort_by_key(|(theory, _)| (theory.is_fallback(), theory.changes[0].cause() == Cause::Profile));
        let survivors = theories.iter().map(|(theory, _)| theory).filter(|theory| evidence.supports(theory));
        let survivors = without_redundant(intended, survivors.take(MOST_DIAGNOSES).collect());
        if !survivors.is_empty() {
            return Findings { whole: survivors.into_iter().map(Theory::diagnosis).collect(), ..Findings::default() };
        } else if size == 1 {
            simple.extend(theories.iter().map(|(theory, _)| theory.clone()));
        }
    }
    let (partial, left) = partial::search(intended, evidence);
    let is_all_named = left.is_empty() && partial.len() > 1;
    let whole = if is_all_named { None } else { last_resort(intended, &simple, evidence) };
    Findings::in_part(Vec::from_iter(whole), partial, &left)
}

/// Leaves out the theories that say nothing new beside another.
fn without_redundant<'a>(intended: &Theory, mut theories: Vec<&'a Theory>) -> Vec<&'a Theory> {
    let mut drop_unless_all = |is_redundant: &dyn Fn(&Theory) -> bool| {
        if !theories.iter().all(|theory| is_redundant(theory)) {
            theories.retain(|theory| !is_redundant(theory));
        }
    };
    drop_unless_all(&Theory::is_fallback);
    // Where no profile was asked for, an instruction set only repeats the option that it implies.
    let had_profile = intended.checker.context.profile().is_some();
    drop_unless_all(&|theory| !had_profile && theory.checker.context.has_arithmetic_profile());
    // Cutting to 8 bits only repeats rounding toward zero into bf16.
    let truncation = |theory: &Theory| {
        theory.changes.iter().find_map(|change| match *change {
            Change::FirstRounding(format, Some(Round::TowardZero)) => Some(format),
            _ => None,
        })
    };
    let named = theories.iter().filter_map(|theory| truncation(theory)).filter(|format| format.name().is_some());
    let precisions = Vec::from_iter(named.map(Format::precision));
    theories.retain(|it| truncation(it).is_none_or(|it| it.name().is_some() || !precisions.contains(&it.precision())));
    theories
}

/// Says where the mismatches lie, if not why: all on ties, or all in one range of inputs beside a `simple` theory.
fn last_resort(intended: &Theory, simple: &[Theory], evidence: &Evidence) -> Option<Diagnosis> {
    if evidence.mismatches.iter().all(|case| intended.misses_only_a_tie(case)) {
        let text = "goes wrong only on exact ties, some of which it breaks the other way";
        return Some(intended.diagnosis().and(Cause::TieRule, text));
    }
    // A range is stated in the intended formats.
    let keeps_formats = |theory: &&Theory| theory.checker.signature == intended.checker.signature;
    simple.iter().filter(keeps_formats).find_map(|theory| {
        let range = WrongRange::find(intended, theory, &evidence.cases)?;
        Some(theory.diagnosis().and(range.cause(), range.describe(intended.checker.signature)))
    })
}
