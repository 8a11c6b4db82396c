//! What a quantizer does in place of what was intended.
//!
//! Its scales are explained first. Its elements are then explained from the scales that it gave, so a fault in one part hides
//! none in the other.

use alloc::vec::Vec;
use alloc::{format, vec};

use super::change::{Cause, Change, Results, Zeros};
use super::partial::Partial;
use super::theory::Theory;
use crate::block::ScaleRule;
use crate::conform::signature::{Block, rank};
use crate::conform::{Case, Checker};
use crate::format::{Format, Overflow, Round};
use crate::message::{Mention, Message};
use crate::ops::Operation;
use crate::scalar::{Class, Context, Float, Subnormals};

/// One difference in finding a scale.
#[derive(Clone, Copy, PartialEq)]
enum Scaling {
    Rule(ScaleRule),
    /// The code is higher by this much.
    Offset(i32),
    /// The search for amax passes over negative values, the value at this place, or those from this place on.
    SkipsNegatives,
    Skips(usize),
    StopsAt(usize),
    /// It passes over NaNs, or subnormal values.
    SkipsClass(Class),
    /// Infinity counts as the largest value, or as twice that.
    InfinityIsLarge(bool),
}

impl Scaling {
    fn all(Block { scheme, len, .. }: Block) -> Vec<Self> {
        let rules = ScaleRule::ALL.iter().filter(|&&rule| rule != scheme.rule() && scheme.with_rule(rule).is_ok());
        let mut all = Vec::from_iter(rules.copied().map(Self::Rule));
        all.extend((1..=16).flat_map(|step| [step, -step]).map(Self::Offset));
        all.extend([Self::SkipsNegatives, Self::Skips(0), Self::Skips(len - 1), Self::StopsAt(len / 2)]);
        all.extend([Class::QuietNan, Class::Subnormal].map(Self::SkipsClass));
        all.extend([false, true].map(Self::InfinityIsLarge));
        all
    }

    fn describe(self) -> (Cause, Message) {
        let amax = |what: &str| (Cause::Amax, format!("leaves {what} out of a block's largest magnitude").into());
        match self {
            Self::Rule(rule) => {
                let option = Mention::Value("scale-rule", rule.name().into());
                (Cause::ScaleRule, Message::from(format!("takes its scales by the rule {rule} (")) + option + ")")
            }
            Self::Offset(step) => (Cause::ScaleOffset, format!("has the code of every scale off by {step:+}").into()),
            Self::SkipsNegatives => amax("negative values"),
            Self::Skips(place) => amax(&format!("value {}", place + 1)),
            Self::StopsAt(place) => amax(&format!("all but the first {place} values")),
            Self::SkipsClass(Class::Subnormal) => amax("subnormal values"),
            Self::SkipsClass(_) => amax("NaNs"),
            Self::InfinityIsLarge(_) => (Cause::Amax, "gives a block with an infinity a finite scale".into()),
        }
    }
}

/// Whether a quantizer with these differences gives the scale of `case`.
fn gives_scale(changes: &[Scaling], mut block: Block, case: &Case) -> bool {
    let (plain, scale) = (case.signature.source, block.scheme.scale());
    let (mut values, mut offset) = (Vec::from_iter(case.signature.floats(&case.operands)), 0);
    let are_zeros = values.iter().all(|value| value.is_zero());
    for &change in changes {
        let is_skipped = |place: usize, value: Float| match change {
            Scaling::SkipsNegatives => value.is_sign_negative() && !value.is_nan(),
            Scaling::Skips(skipped) => place == skipped,
            Scaling::StopsAt(end) => place >= end,
            Scaling::SkipsClass(class) => value.class() == class || class == Class::QuietNan && value.is_nan(),
            _ => false,
        };
        for (place, value) in values.iter_mut().enumerate() {
            if is_skipped(place, *value) {
                *value = Float::from_code(plain, 0);
            } else if matches!(change, Scaling::InfinityIsLarge(_)) && value.is_infinite() {
                (*value, offset) = (plain.largest(), i32::from(change == Scaling::InfinityIsLarge(true)));
            }
        }
        if let Scaling::Rule(rule) = change {
            block.scheme = block.scheme.with_rule(rule).unwrap_or(block.scheme);
        }
    }
    offset += changes.iter().map(|it| if let Scaling::Offset(step) = it { *step } else { 0 }).sum::<i32>();
    let codes = Vec::from_iter(values.iter().map(|value| value.to_bits()));
    let [wanted, found] = [block.quantize(plain, Round::NearestEven, &codes).codes[0], case.results()[0]]
        .map(|it| Float::from_code(scale, it));
    let moved = rank(wanted).saturating_add_signed(offset.into()).min(scale.largest_magnitude());
    // At the ends of the range, a scale that is off may have been clamped before or after.
    let is_at_end = offset != 0 && [rank(scale.smallest_positive()), scale.largest_magnitude()].contains(&rank(wanted));
    if wanted.is_nan() || found.is_nan() {
        wanted.is_nan() == found.is_nan()
    } else {
        rank(found) == moved || is_at_end || are_zeros
    }
}

/// Each element of `case` as a case of a cast: the value over the scale that was given, or over one with a code `offset` lower.
fn quotients(block: Block, checker: &Checker, case: &Case, offset: i32) -> Vec<Case> {
    let (scheme, wide) = (block.scheme, Context::new(Format::F64).with_rounding(Round::Odd));
    let scale = Float::from_bits(scheme.scale(), case.results()[0].wrapping_add_signed((-offset).into()));
    let pairs = case.signature.floats(&case.operands).zip(&case.results()[1..]);
    let quotient = |(value, &code): (Float, &u128)| {
        let exact = wide
            .div(wide.with_format(Format::F128).mul(value, f32::from_bits(block.divisor).into()).value, scale)
            .value;
        let is_negative = if code == 0 { exact.is_sign_negative() } else { code > 0x7F };
        let code = if scheme.has_integers() {
            u128::from((code as i8).unsigned_abs()) | u128::from(is_negative) << 7
        } else {
            code
        };
        exact.is_finite().then(|| checker.case([exact.to_bits()][..].into(), code.into()))
    };
    pairs.filter_map(quotient).collect()
}

/// The differences that a quantizer's rounding of elements may have.
fn element_changes() -> Vec<Change> {
    let mut all = Vec::from_iter(Round::ALL.iter().copied().map(Change::Rounding));
    all.extend([Change::Overflow(Overflow::Ieee), Change::Subnormals(Subnormals::FlushResults), Change::FlushRounded]);
    all.extend([Zeros::All, Zeros::Rounded, Zeros::Exact].map(Change::PositiveZero));
    all.extend([Round::TowardZero, Round::Up, Round::Down].map(|mode| Change::Ties(mode, Results::All)));
    all.extend([Format::BF16, Format::F16].map(|first| Change::FirstRounding(first, None)));
    all
}

/// No change, each one, each two and each three, as lists of indices below `count`.
fn subsets(count: usize) -> impl Iterator<Item = Vec<usize>> {
    let pairs = move || (0..count).flat_map(|b| (0..b).map(move |a| vec![a, b]));
    let triples = pairs().flat_map(move |pair| (pair[1] + 1..count).map(move |c| vec![pair[0], pair[1], c]));
    [vec![]].into_iter().chain((0..count).map(|a| vec![a])).chain(pairs()).chain(triples)
}

/// The first of `choices` with no counterexample, or else the one of the first `tried` with the fewest, if it has them in
/// under a tenth of the cases. A case that refutes a choice moves to the front.
fn best<T>(
    choices: impl Iterator<Item = T>,
    tried: usize,
    cases: &mut [&Case],
    gives: impl Fn(&T, &Case) -> bool,
) -> Option<T> {
    let mut refuted = Vec::new();
    for choice in choices {
        let Some(index) = cases.iter().position(|case| !gives(&choice, case)) else { return Some(choice) };
        cases[..=index].rotate_right(1);
        refuted.extend((refuted.len() < tried).then_some(choice));
    }
    let sample = Vec::from_iter(cases.iter().step_by(cases.len() / 1000 + 1));
    let misses = |choice: &T| sample.iter().filter(|case| !gives(choice, case)).take(sample.len() / 10 + 1).count();
    let scored = refuted.into_iter().map(|choice| (misses(&choice), choice));
    scored.filter(|it| it.0 <= sample.len() / 10).min_by_key(|it| it.0).map(|it| it.1)
}

/// What explains the scales and the elements, with how many mismatches it gives, and those that it does not.
pub(super) fn search<'a>(checker: &Checker, block: Block, cases: &'a [Case]) -> (Option<Partial>, Vec<&'a Case>) {
    let (scalings, mut all) = (Scaling::all(block), Vec::from_iter(cases));
    let chosen = |indices: Vec<usize>| Vec::from_iter(indices.into_iter().map(|index| scalings[index]));
    let choices = subsets(scalings.len())
        .map(chosen)
        .filter(|it| it.iter().filter(|it| matches!(it, Scaling::Offset(_))).count() < 2);
    let scaling = best(choices, scalings.len() + 1, &mut all, |changes, case| gives_scale(changes, block, case))
        .unwrap_or_default();

    let (cast, changes) =
        (Theory::intended(&Checker::new(Operation::Convert, Format::F64, checker.context)), element_changes());
    let gives_elements = |(theory, offset): &(Theory, i32), case: &Case| {
        quotients(block, &cast.checker, case, *offset).iter().all(|element| theory.gives(element))
    };
    // A scale that is off may be the one that divides, or may only be stored so.
    let offsets = Vec::from_iter(
        [0].into_iter()
            .chain(scaling.iter().filter_map(|it| if let Scaling::Offset(step) = it { Some(*step) } else { None })),
    );
    let theories = subsets(changes.len())
        .filter_map(|set| set.iter().try_fold(cast.clone(), |it, &index| it.with(changes[index])));
    let choices = theories.flat_map(|theory| Vec::from_iter(offsets.iter().map(|&offset| (theory.clone(), offset))));
    let rounding = best(choices, 2 * changes.len(), &mut all, gives_elements).unwrap_or((cast.clone(), 0));

    let mut diagnosis =
        scaling.iter().map(|it| it.describe()).fold(cast.diagnosis(), |all, (cause, text)| all.and(cause, text));
    for &change in &rounding.0.changes {
        // A quantizer has no options but its mode.
        let signature = cast.checker.signature;
        let text = if change.cause() == Cause::Rounding {
            change.describe(signature)
        } else {
            change.effect(signature).into()
        };
        diagnosis = diagnosis.and(change.cause(), text);
    }
    let mismatches = cases.iter().filter(|case| !checker.accepts(case, &checker.right_answer(&case.operands)));
    let (given, left): (Vec<_>, Vec<_>) =
        mismatches.partition(|case| gives_scale(&scaling, block, case) && gives_elements(&rounding, case));
    (
        (!given.is_empty() && !diagnosis.causes().is_empty())
            .then_some(Partial { diagnosis, count: given.len() as u64 }),
        left,
    )
}
