//! The search for the way of summing that gives every answer that was seen.
//!
//! It tries the plainest kinds of theory first, and stops at the first kind that fits: an exact sum with other
//! options, a built-in unit, one addition after another, and a unit with other parameters.

use alloc::vec::Vec;

use super::candidates::{faults_of_flags, options};
use super::change::{ALL_FLAGS, Change};
use super::evidence::{Evidence, MOST_DIAGNOSES};
use super::theory::Theory;
use crate::conform::signature::Signature;
use crate::format::{AllowedNans, Format, Method, Round, Rule, Unit};
use crate::scalar::Context;

/// Every block up to this length is tried, and each longer one that is a power of two.
const SHORT_BLOCK: usize = 64;

const MOST_KEPT_BITS: i32 = 64;

/// How far below the accumulator's least normal exponent a floor is looked for.
const DEEPEST_FLOOR: i32 = 16;

pub(super) fn search(intended: &Theory, evidence: &mut Evidence) -> Vec<Theory> {
    let exact = intended.with(Change::Unit(None)).unwrap_or_else(|| intended.clone());
    let other_nans = Change::OtherNans { signalling: intended.checker.nans == AllowedNans::Any };
    // Each kind comes with the most theories of it to report. Where products are exact, several loops are the same.
    let kinds: [(Vec<Theory>, usize); 5] = [
        (Vec::from([exact.clone()]), 1),
        (options().chain(faults_of_flags()).filter_map(|it| exact.with(it)).collect(), MOST_DIAGNOSES),
        (Unit::ALL.iter().filter_map(|unit| intended.with(Change::Unit(Some(unit)))).collect(), usize::MAX),
        (intended.with(other_nans).into_iter().collect(), 1),
        (loops(intended), 1),
    ];
    for (theories, most) in kinds {
        let survivors = Vec::from_iter(theories.into_iter().filter(|theory| evidence.supports(theory)).take(most));
        if !survivors.is_empty() {
            return survivors;
        }
    }
    units_of_any_parameters(intended, evidence)
}

/// The loops that a program would have, the plainest first, each with the flags of its steps and with none.
fn loops(intended: &Theory) -> Vec<Theory> {
    let target = intended.checker.signature.target;
    let wider = [Format::F32, Format::F64].into_iter().filter(|&it| it != target && it.holds(target));
    let mut theories = Vec::new();
    for accumulator in [target].into_iter().chain(wider) {
        for (addend_first, fused) in [(true, true), (true, false), (false, true), (false, false)] {
            let theory = intended.with(Change::Loop { accumulator, addend_first, fused });
            let silent = theory.as_ref().and_then(|it| it.with(Change::NeverRaises(ALL_FLAGS)));
            theories.extend(theory.into_iter().chain(silent));
        }
    }
    theories
}

/// The units with any block and any number of kept bits that give every answer.
fn units_of_any_parameters(intended: &Theory, evidence: &mut Evidence) -> Vec<Theory> {
    let signature @ Signature { target, terms, .. } = intended.checker.signature;
    if !signature.suits_search_for_blocks() {
        return Vec::new();
    }
    // A floor rarely shows in a result well inside the normal range, so those cases find the other parameters.
    let mut large =
        evidence.subset(|case| Context::new(target).ilogb(case.answer.float(target)) > Some(target.min_exponent() + 8));
    let theory = |rule: Rule| intended.with(Change::Blocks(rule));
    let with_floor = |rule: Rule| {
        let floors = [None].into_iter().chain((0..=DEEPEST_FLOOR).map(|depth| Some(target.min_exponent() - depth)));
        floors.filter_map(|floor| theory(Rule { floor, ..rule })).find(|theory| evidence.supports(theory))
    };
    let rules = rules(target, terms, intended.checker.rule).into_iter();
    let fitting = rules.filter(|&rule| theory(rule).is_some_and(|theory| large.supports(&theory)));
    fitting.filter_map(with_floor).take(MOST_DIAGNOSES).collect()
}

/// The rules that are tried, without floors. The method is the usual one, or that which was intended.
fn rules(accumulator: Format, terms: usize, intended: Option<Rule>) -> Vec<Rule> {
    let usual = Rule { accumulator, ..Rule::PLAIN };
    let other = intended.filter(|it| it.method != usual.method).map(|it| Rule { floor: None, ..it });
    let longest = terms.min(Rule::LONGEST_BLOCK);
    let mut rules = Vec::new();
    for start in [usual].into_iter().chain(other) {
        let has_parts = matches!(start.method, Method::TwoPass | Method::LateHalves);
        let blocks = (1..=longest).filter(|&it| it <= SHORT_BLOCK || it.is_power_of_two() || it == longest);
        for block in blocks.filter(|block| !has_parts || block.is_multiple_of(2)) {
            for kept_bits in 1..=MOST_KEPT_BITS {
                let short = (kept_bits < accumulator.fraction_bits() as i32).then_some(Some(kept_bits));
                for result_bits in [None].into_iter().chain(short) {
                    let rule = |rounding| Rule { block, kept_bits, result_bits, rounding, ..start };
                    rules.extend([Round::TowardZero, Round::NearestEven].map(rule));
                }
            }
        }
    }
    rules
}
