//! The changes that the search tries on an operation, in the order in which a theory applies them.

use alloc::vec::Vec;

use super::change::{ALL_FLAGS, Change, Results, Zeros, each_flag};
use super::defect::Defect;
use super::evidence::{Evidence, MOST_DIAGNOSES};
use super::theory::Theory;
use crate::conform::Case;
use crate::conform::signature::{Field, Signature, rank, with_rank};
use crate::format::{AllowedNans, Format, Overflow, Profile, Round, Tininess};
use crate::ops::{Operation, ScalarKind};
use crate::scalar::{Flags, Subnormals};

/// How many mismatches each defect is tried on, before it takes part in the search.
const SAMPLED_MISMATCHES: usize = 24;

pub(super) fn all(intended: &Theory, evidence: &mut Evidence) -> Vec<Change> {
    let signature @ Signature { operation, source, target, .. } = intended.checker.signature;
    let from_answers = read_from_answers(intended, evidence);
    // Profiles come first, as the other settings override them.
    let applies =
        |it: &&Profile| (it.has_arithmetic() || operation == Operation::Convert) && it.has_cast(source, target);
    let profiles = [None].into_iter().chain(Profile::ALL.iter().filter(applies).copied().map(Some));
    let mut changes = Vec::from_iter(profiles.map(Change::Profile));
    changes.extend(mistaken_formats(signature));
    changes.extend(options());
    changes.extend(likely_defects(intended, evidence));
    changes.extend(faults_of_results(signature));
    changes.extend(faults_of_flags());
    changes.extend(from_answers);
    changes.extend(flag_order(intended, evidence));
    changes
}

/// Every option of a context but its profile.
pub(super) fn options() -> impl Iterator<Item = Change> {
    (Round::ALL.iter().copied().map(Change::Rounding))
        .chain(Overflow::ALL.iter().copied().map(Change::Overflow))
        .chain(Subnormals::ALL.iter().copied().map(Change::Subnormals))
        .chain(Tininess::ALL.iter().copied().map(Change::Tininess))
}

/// For the narrowest format: each other built-in one of its width, and itself with a bias that is off by one.
fn mistaken_formats(signature: Signature) -> Vec<Change> {
    let formats = signature.results().chain(signature.operands()).filter_map(Field::format);
    let Some(meant) = formats.min_by_key(|format| format.bits()) else { return Vec::new() };
    let builder = Format::builder(meant.exponent_bits(), meant.precision())
        .infinity(meant.has_infinity())
        .nan(meant.nan_encoding())
        .signed(meant.is_signed())
        .zero(meant.has_zero())
        .explicit_leading_bit(meant.has_explicit_leading_bit())
        .parity(meant.parity());
    let shifted = [-1, 1].into_iter().filter_map(|step| builder.bias(meant.bias() + step).try_build().ok());
    let built_in = Format::ALL.iter().copied().filter(|&other| other != meant && other.bits() == meant.bits());
    built_in.chain(shifted.filter(|other| other.name().is_none())).map(|other| Change::Format(meant, other)).collect()
}

/// The few defects that explain at least half of a sample of the mismatches. Those that explain everything come first.
fn likely_defects(intended: &Theory, evidence: &mut Evidence) -> Vec<Change> {
    let step = evidence.mismatches.len() / SAMPLED_MISMATCHES + 1;
    let sample = Vec::from_iter(evidence.mismatches.iter().copied().step_by(step));
    let score = |defect: Defect| {
        let theory = intended.with(Change::Defect(defect))?;
        let misses = sample.iter().filter(|case| !theory.gives(case)).take(sample.len() / 2 + 1).count();
        (misses <= sample.len() / 2).then(|| ((misses > 0 || !evidence.supports(&theory), misses), defect))
    };
    let mut scored = Vec::from_iter(Defect::all(intended.checker.signature).into_iter().filter_map(score));
    scored.sort_by_key(|&(score, _)| score);
    scored.into_iter().take(MOST_DIAGNOSES).map(|(_, defect)| Change::Defect(defect)).collect()
}

/// The classic faults that the operation's results could have.
fn faults_of_results(signature @ Signature { operation, source, target, .. }: Signature) -> Vec<Change> {
    let mut changes = Vec::new();
    if signature.format_with_guard_bits(3).is_some() {
        let rules = [Round::TowardZero, Round::Up, Round::Down, Round::Odd];
        changes.extend(rules.map(|mode| Change::Ties(mode, Results::All)));
        for mode in rules.into_iter().chain([Round::NearestAway]) {
            changes.extend([Results::Normal, Results::Subnormal].map(|results| Change::Ties(mode, results)));
        }
    }
    if operation == Operation::Fma {
        changes.push(Change::Unfused { narrow: false });
        changes.extend((source != target).then_some(Change::Unfused { narrow: true }));
    }
    if signature.gives_one_float() {
        changes.extend(first_roundings(signature));
    }
    changes.push(Change::FlushRounded);
    changes.extend([Zeros::All, Zeros::Rounded, Zeros::Exact].map(Change::PositiveZero));
    changes.extend(signature.gives_one_float().then_some(Change::NanClamped));
    let shortens = source.exponent_bits() == target.exponent_bits() && source.bits() > target.bits();
    changes.extend((operation == Operation::Convert && shortens).then_some(Change::NanAsNumber));
    changes
}

pub(super) fn faults_of_flags() -> impl Iterator<Item = Change> {
    let flags = [Flags::INEXACT, Flags::UNDERFLOW, Flags::OVERFLOW, Flags::DIVIDE_BY_ZERO, Flags::INVALID, ALL_FLAGS];
    flags.map(Change::NeverRaises).into_iter().chain([Change::QuietSaturation, Change::IgnoresSignalling])
}

/// Rounding first into a format that hardware computes in, or cutting the significand short.
fn first_roundings(Signature { operation, source, target, .. }: Signature) -> Vec<Change> {
    let can_lose = |first: &Format| *first != target && !(operation == Operation::Convert && first.holds(source));
    let usual = [Format::F32, Format::F16, Format::BF16, Format::TF32, Format::F64, Format::F80].into_iter();
    let usual = usual.filter(|first| first.precision() > target.precision()).filter(can_lose);
    // A significand is cut after a few guard bits, or where the source's low byte, half or word begins.
    let wide_range = |precision: u32| Format::builder(14, precision).try_build().ok();
    let after_guard_bits = (1..=3).map(|guard| target.precision() + guard);
    let at_words = [8, 16, 32, 64].into_iter().filter_map(|dropped| source.precision().checked_sub(dropped));
    let cut = after_guard_bits.chain(at_words.filter(|&kept| kept > target.precision() + 3));
    let cut = cut.filter_map(wide_range).filter(can_lose);

    let in_mode = |mode: Option<Round>| move |first: Format| Change::FirstRounding(first, mode);
    let mut changes = Vec::from_iter(usual.clone().chain(wide_range(target.precision())).map(in_mode(None)));
    changes.extend(usual.clone().chain(cut).map(in_mode(Some(Round::TowardZero))));
    changes.extend(usual.map(in_mode(Some(Round::NearestEven))));
    changes
}

/// For each flag, the one bit of the answers that most often goes with it, if those are other bits than its own.
fn flag_order(intended: &Theory, evidence: &Evidence) -> Option<Change> {
    let mut agreements = [[0_i64; 5]; 5];
    for case in evidence.cases.iter().step_by(evidence.cases.len() / 20_000 + 1) {
        let (expected, actual) = (intended.checker.right_answer(&case.operands), case.flags()?);
        for (row, flag) in agreements.iter_mut().zip(each_flag()) {
            for (count, bit) in row.iter_mut().zip(each_flag()) {
                *count += [[0, -1], [-1, 4]][usize::from(expected.raises(flag))][usize::from(actual.contains(bit))];
            }
        }
    }
    let best = |row: [i64; 5]| row.into_iter().zip(each_flag()).filter(|it| it.0 > 0).max_by_key(|it| it.0);
    let places = agreements.map(|row| best(row).map_or(Flags::NONE, |it| it.1));
    let is_moved = each_flag().zip(places).any(|(flag, place)| flag != place && !place.is_empty());
    let are_distinct = each_flag().all(|bit| places.iter().filter(|&&place| place == bit).count() <= 1);
    (is_moved && are_distinct).then_some(Change::FlagOrder(places))
}

/// Faults with a figure that only the answers can give: a threshold of overflow, a NaN's code, an invalid integer.
fn read_from_answers(intended: &Theory, evidence: &Evidence) -> Vec<Change> {
    let (checker, target) = (&intended.checker, intended.checker.signature.target);
    let result = |case: &&Case| case.answer.float(target);
    let mut changes = Vec::new();
    match checker.signature.operation.results()[0] {
        ScalarKind::Float | ScalarKind::Complex => {
            let overflowed = evidence.cases.iter().filter(|case| !result(case).is_finite());
            let exact = overflowed.filter_map(|case| intended.exact(&case.operands));
            let near_top = exact.filter(|&exact| checker.context.ilogb(exact) >= Some(target.max_exponent() - 1));
            let least = near_top.min_by_key(|&exact| rank(exact));
            changes.extend(least.map(|it| Change::OverflowThreshold(with_rank(it.format(), rank(it)))));
            match evidence.cases.iter().map(result).find(|result| result.is_nan()) {
                Some(_) if checker.nans == AllowedNans::Any => changes.push(Change::OtherNans { signalling: true }),
                Some(nan) => changes.extend([
                    Change::Nan { code: nan.to_bits(), signed: false },
                    Change::Nan { code: nan.to_bits() & !target.sign_mask(), signed: true },
                ]),
                None => {}
            }
        }
        ScalarKind::Signed | ScalarKind::Unsigned => {
            let invalid =
                evidence.mismatches.iter().find(|it| checker.right_answer(&it.operands).raises(Flags::INVALID));
            changes.extend(invalid.and_then(|case| case.results().first().copied()).map(Change::InvalidInteger));
        }
        _ => {}
    }
    changes
}
