//! A theory of what the code under test does: what was intended, with a few [`Change`]s.
//!
//! A theory must predict an answer for any operands. Each change acts at one of three stages:
//!
//! 1. `with` puts into the checker whatever that can express, such as another mode, format or matrix unit.
//! 2. `compute` works out the result, by a faulty datapath if there is one: a first rounding, another rule for ties, a
//!    product that is not fused, a loop, a defect.
//! 3. `amend` alters the finished answer: its zeros, NaNs, overflows and flags.

use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt;

use super::change::{Cause, Change, Results, Zeros, each_flag};
use super::defect::Defect;
use crate::conform::signature::{Field, Signature, rank, with_rank};
use crate::conform::{Answer, Case, Checker};
use crate::format::{AllowedNans, Format, Profile, Round};
use crate::message::Message;
use crate::ops::Operation;
use crate::scalar::{Class, Context, Flags, Float, Rounded, round_to_odd};

/// What the code under test does in place of what was intended. `Display` says it, as in `rounds twice, through f32`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    causes: Vec<Cause>,
    context: Context,
    description: Message,
}

impl Diagnosis {
    /// The ways in which it differs. All are needed.
    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }

    /// The intended context, with those of the differences that a context can express.
    pub fn context(&self) -> Context {
        self.context
    }

    pub(super) fn and(mut self, cause: Cause, phrase: impl Into<Message>) -> Self {
        self.description = self.description + if self.causes.is_empty() { "" } else { ", and " } + phrase;
        self.causes.push(cause);
        self
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.description.to_string())
    }
}

impl From<&Diagnosis> for Message {
    fn from(diagnosis: &Diagnosis) -> Self {
        diagnosis.description.clone()
    }
}

/// What was intended, with some changes of different causes.
#[derive(Clone)]
pub(super) struct Theory {
    pub checker: Checker,
    pub changes: Vec<Change>,
}

impl Theory {
    pub fn intended(checker: &Checker) -> Self {
        Self { checker: *checker, changes: Vec::new() }
    }

    pub fn diagnosis(&self) -> Diagnosis {
        let none = Diagnosis { causes: Vec::new(), context: self.checker.context, description: Message::default() };
        self.changes.iter().fold(none, |all, change| all.and(change.cause(), change.describe(self.checker.signature)))
    }

    pub fn has_profile(&self) -> bool {
        self.changes.iter().any(|change| change.cause() == Cause::Profile)
    }

    pub fn is_fallback(&self) -> bool {
        self.changes.iter().any(|change| change.is_fallback())
    }

    /// The theory with one more change, unless that contradicts it or changes nothing.
    pub fn with(&self, change: Change) -> Option<Self> {
        if self.changes.iter().any(|earlier| earlier.excludes(change)) {
            return None;
        }
        let old @ Checker { context, signature, .. } = self.checker;
        let in_context = |new: Context| Some(Checker { context: new, ..old }).filter(|_| new != context);
        // No other way of summing need have the NaN of the unit that was intended.
        let without_unit = Checker { rule: None, any_nan: old.any_nan || old.rule.is_some(), ..old };
        let checker = match change {
            Change::Profile(profile) if profile == context.profile() => return None,
            Change::Profile(profile) => self.under_profile(profile, signature)?,
            Change::Format(meant, other) => {
                let signature = signature.replace(meant, other);
                if signature.random_bits > 0 {
                    Context::new(signature.target).stochastic().ok()?;
                }
                let profile = context.profile().filter(|it| it.has_cast(signature.source, signature.target));
                let new = self.under_profile(profile, signature)?;
                let same_options = new.context.with_rounding(context.rounding()).with_overflow(context.overflow());
                Checker { context: same_options.with_tininess(context.tininess()), ..new }
            }
            Change::Rounding(_) | Change::Ties(..) if signature.random_bits > 0 => return None,
            Change::Rounding(mode) => in_context(context.with_rounding(mode))?,
            Change::Overflow(policy) => in_context(context.with_overflow(policy))?,
            Change::Subnormals(policy) => in_context(context.with_subnormals(policy))?,
            Change::Tininess(rule) => in_context(context.with_tininess(rule))?,
            Change::Ties(..) => Checker { context: context.with_rounding(Round::NearestEven), ..old },
            // That is the same as rounding twice in the context's mode.
            Change::FirstRounding(_, Some(mode)) if mode == context.rounding() => return None,
            Change::OtherNans { .. } => old.with_any_nan(true),
            Change::Unit(None) => old.rule.map(|_| without_unit)?,
            Change::Unit(Some(unit)) => Checker { context: signature.target.into(), ..old }.with_unit(unit).ok()?,
            Change::Loop { .. } => without_unit,
            Change::Blocks(rule) => Checker { rule: Some(rule), any_nan: true, ..old },
            _ => old,
        };
        Some(Self { checker, changes: [&self.changes[..], &[change]].concat() })
    }

    /// A library decides the mode and the overflow policy. An instruction set decides the rule for tininess and the NaNs.
    fn under_profile(&self, profile: Option<Profile>, signature: Signature) -> Option<Checker> {
        let (old, target) = (self.checker.context, signature.target);
        let new = profile.map_or(Ok(Context::new(target)), |profile| Context::like(profile, target)).ok()?;
        let context = match new.has_arithmetic_profile() || old.has_arithmetic_profile() {
            true => new.with_rounding(old.rounding()).with_overflow(old.overflow()),
            false => new.with_tininess(old.tininess()),
        };
        let nans =
            if self.checker.nans == AllowedNans::Any { new.arithmetic().allowed_nans } else { self.checker.nans };
        Some(Checker { signature, context: context.with_subnormals(old.subnormals()), nans, ..self.checker })
    }

    /// Whether the theory gives the answer of `case`. A bound in ulps excuses no difference from what it predicts.
    pub fn gives(&self, case: &Case) -> bool {
        let (mut predicted, first_rounding) = self.compute(&case.operands);
        if self.approximates(case, &predicted) {
            predicted.codes.clone_from(&case.answer.codes);
        }
        let unrounded = || first_rounding.or_else(|| self.exact(&case.operands));
        let predicted = self.changes.iter().fold(predicted, |it, &change| self.amend(change, it, case, &unrounded));
        self.checker.has_same_results(case, &predicted)
            && self.checker.has_right_flags(case, &predicted)
            && self.allows(case)
    }

    /// Whether the answer breaks no rule of the form "it never", even in a flag or a NaN that the checker leaves free.
    pub fn allows(&self, case: &Case) -> bool {
        self.changes.iter().all(|&change| match change {
            Change::NeverRaises(flags) => !case.answer.raises(flags),
            Change::Nan { .. } | Change::PositiveZero(Zeros::All) | Change::FlushRounded => {
                self.amend(change, case.answer.clone(), case, &|| None).codes == case.answer.codes
            }
            _ => true,
        })
    }

    /// Whether the answer is as good as the `computed` one, under a bound in ulps. It never is if the theory says how the
    /// last bits come about, and otherwise it must lie near the theory's own exact value.
    fn approximates(&self, case: &Case, computed: &Answer) -> bool {
        let mut checker = self.checker;
        checker.ulps.is_some()
            && self.changes.iter().all(|&change| match change {
                Change::Defect(Defect::OtherOperation(operation)) => {
                    checker.signature.operation = operation;
                    checker.signature.rounds_one_number()
                }
                Change::Subnormals(policy) if policy.flushes_results() => {
                    case.answer.float(checker.signature.target).class() != Class::Subnormal
                }
                _ => !change.decides_last_bits(),
            })
            && checker.is_within_bound(case, computed)
    }

    /// Whether the exact result is a tie, and the answer is one of its two neighbours.
    pub fn misses_only_a_tie(&self, case: &Case) -> bool {
        let gives = |mode| self.with(Change::Rounding(mode)).is_some_and(|theory| theory.gives(case));
        self.exact(&case.operands).is_some_and(|exact| is_tie(exact, self.checker.signature.target))
            && (gives(Round::Up) || gives(Round::Down))
    }

    /// The result rounded to odd with bits to spare, which rounds into the target as the exact one does.
    pub fn exact(&self, operands: &[u128]) -> Option<Float> {
        let Checker { signature, context, .. } = self.checker;
        Some(signature.rounded_into(context, signature.format_with_guard_bits(3)?, Round::Odd, operands).value)
    }

    /// The answer of the datapath, and the value of its first rounding if it has two.
    fn compute(&self, operands: &[u128]) -> (Answer, Option<Float>) {
        let Checker { signature, mut context, .. } = self.checker;
        let float = |index: usize| signature.float(operands, index);
        let datapath = self.changes.iter().copied().find(|change| change.replaces_datapath());
        let first = match datapath {
            Some(Change::FirstRounding(format, mode)) => {
                Some(signature.rounded_into(context, format, mode.unwrap_or(context.rounding()), operands))
            }
            _ => None,
        };
        // A rule for ties is a change of mode, for these operands alone.
        if let Some((mode, results)) = self.tie_rule()
            && let Some(value) = first.map(|first| first.value).or_else(|| self.exact(operands))
            && is_tie(value, signature.target)
            && let is_normal = Context::new(value.format()).ilogb(value) >= Some(signature.target.min_exponent())
            && results != if is_normal { Results::Subnormal } else { Results::Normal }
        {
            context = context.with_rounding(mode);
        }
        let answer = match (datapath, first) {
            _ if self.changes.contains(&Change::NanAsNumber) && float(0).is_nan() => self.round_as_integer(float(0)),
            (_, Some(first)) if signature.random_bits > 0 => {
                let random = operands[operands.len() - 1] as u32;
                context.convert_stochastic(first.value, random, signature.random_bits).raise(first.flags).into()
            }
            (_, Some(first)) => context.convert(first.value).raise(first.flags).into(),
            (Some(Change::Unfused { narrow }), _) => {
                let in_source = Context::new(signature.source).with_rounding(context.rounding());
                let product = if narrow { in_source } else { context }.mul(float(0), float(1));
                context.add(product.value, float(2)).raise(product.flags).into()
            }
            (Some(Change::Loop { accumulator, addend_first, fused }), _) => {
                self.add_in_order(context.with_format(accumulator), addend_first, fused, operands).into()
            }
            (Some(Change::Defect(defect)), _) => defect.predict(signature, context, operands),
            _ => Checker { context, ..self.checker }.right_answer(operands),
        };
        (answer, first.map(|first| first.value))
    }

    fn tie_rule(&self) -> Option<(Round, Results)> {
        self.changes
            .iter()
            .find_map(|&it| if let Change::Ties(mode, results) = it { Some((mode, results)) } else { None })
    }

    /// A sum of one term at a time, with each step rounded as `inner` says.
    fn add_in_order(&self, inner: Context, addend_first: bool, fused: bool, operands: &[u128]) -> Rounded {
        let signature @ Signature { operation, terms, .. } = self.checker.signature;
        let Rounded { value: operands, flags } = signature.terms_of(inner, operands);
        let exact = |index: usize| Rounded { value: operands[index], flags };
        let add = |term: Rounded, sum: Rounded| inner.add(term.value, sum.value).raise(term.flags | sum.flags);
        let step = |sum: Rounded, index: usize| match (operation, fused) {
            (Operation::Sum, _) => add(exact(index), sum),
            (_, true) => inner.fma(exact(index).value, exact(terms + index).value, sum.value).raise(sum.flags),
            (_, false) => add(inner.mul(exact(index).value, exact(terms + index).value), sum),
        };
        let addend = exact(operands.len() - 1);
        let sum = (0..terms).fold(if addend_first { addend } else { Rounded { value: 0.0.into(), ..addend } }, step);
        let sum = if addend_first { sum } else { add(sum, addend) };
        self.checker.context.convert(sum.value).raise(sum.flags)
    }

    /// Rounds off the low bits of a code as if it were an integer.
    fn round_as_integer(&self, value: Float) -> Answer {
        let Checker { signature: Signature { target, .. }, context, .. } = self.checker;
        let (code, cut) = (value.to_bits(), value.format().bits() - target.bits());
        // `rest` is what is cut off, left-aligned, so its top bit is worth a half.
        let (kept, rest) = (code >> cut, code << (128 - cut));
        let tie_rule = self.tie_rule().filter(|&(_, results)| rest == 1 << 127 && results != Results::Subnormal);
        let mode = tie_rule.map_or(context.rounding(), |(mode, _)| mode);
        let discarded = round_to_odd((rest >> 64) as u64, rest as u64);
        let increment = discarded > mode.threshold(value.is_sign_negative(), kept & 1 != 0);
        (Float::from_bits(target, kept + u128::from(increment)), context.convert(value).flags).into()
    }

    /// Applies a change that acts on the finished answer. `unrounded` gives the value that was last rounded.
    fn amend(&self, change: Change, answer: Answer, case: &Case, unrounded: &dyn Fn() -> Option<Float>) -> Answer {
        let signature @ Signature { target, .. } = self.checker.signature;
        let (flags, result) = (answer.flags.unwrap_or_default(), answer.float(target));
        let has_operand = |is_wanted: fn(Float) -> bool| signature.floats(&case.operands).any(is_wanted);
        let largest = |negative: bool| target.encode(negative, target.largest_magnitude());
        let replace_floats = |replacement: &dyn Fn(Float) -> Option<u128>| {
            let mut new = answer.clone();
            for (code, _) in new.codes.iter_mut().zip(signature.results()).filter(|it| it.1 == Field::Float(target)) {
                *code = replacement(Float::from_code(target, *code)).unwrap_or(*code);
            }
            new
        };
        let this_zero = if flags.contains(Flags::INEXACT) { Zeros::Rounded } else { Zeros::Exact };
        match change {
            Change::FlushRounded => {
                let zero =
                    |it: Float| (it.class() == Class::Subnormal).then(|| target.encode(it.is_sign_negative(), 0));
                let flushed = replace_floats(&zero);
                let raised = (Flags::UNDERFLOW | Flags::INEXACT).when(flushed != answer);
                (flushed, flags | raised).into()
            }
            Change::PositiveZero(zeros) if zeros == Zeros::All || zeros == this_zero => {
                replace_floats(&|value| value.is_zero().then_some(0))
            }
            Change::Nan { code, signed } => replace_floats(&|value| {
                value.is_nan().then_some(if signed { code | value.to_bits() & target.sign_mask() } else { code })
            }),
            // The sign depends on the order of min and max, and often on the NaN, so the theory leaves it open.
            Change::NanClamped if has_operand(Float::is_nan) && (result.is_nan() || !target.has_nan()) => {
                (largest(case.answer.float(target).is_sign_negative()), flags).into()
            }
            Change::OverflowThreshold(least) => match unrounded().filter(|value| value.is_finite()) {
                Some(value) if rank(value) >= rank(least) => {
                    (target.beyond_code(value.is_sign_negative()), Flags::OVERFLOW | Flags::INEXACT).into()
                }
                Some(value) if flags.contains(Flags::OVERFLOW) => {
                    (largest(value.is_sign_negative()), Flags::INEXACT).into()
                }
                _ => answer,
            },
            Change::InvalidInteger(code) if flags.contains(Flags::INVALID) => (code, flags).into(),
            Change::NeverRaises(missing) => (answer, flags - missing).into(),
            Change::FlagOrder(places) => {
                let raised = each_flag().zip(places).filter(|&(flag, _)| flags.contains(flag));
                (answer, raised.fold(Flags::NONE, |all, (_, place)| all | place)).into()
            }
            Change::QuietSaturation if result.is_finite() => (answer, flags - Flags::OVERFLOW).into(),
            Change::IgnoresSignalling if has_operand(|it| it.class() == Class::SignallingNan) => {
                (answer, flags - Flags::INVALID).into()
            }
            _ => answer,
        }
    }
}

/// Whether `value` lies halfway between two neighbours in `target`. Rounding ties away, the result steps up at a tie
/// and nowhere else, so a tie is a value that rounds differently from the one just below it.
fn is_tie(value: Float, target: Format) -> bool {
    let away = |rank: u128| {
        let rounded = Context::new(target).with_rounding(Round::NearestAway).convert(with_rank(value.format(), rank));
        (rounded.value, rounded.flags.contains(Flags::OVERFLOW))
    };
    value.is_finite() && !value.is_zero() && away(rank(value)) != away(rank(value) - 1)
}
