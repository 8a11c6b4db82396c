//! From a kernel's results to lanes that a cast rounds as it would the exact ones, and to the flags that each may raise.
//!
//! These passes are the same for every operation. An array gives only the union of its flags, so a lane needs the scalar
//! operation only if it is wrong, or may raise a flag that no element has raised yet.
//!
//! 1. `round` follows the notes. For a target that is narrower than the lanes it rounds to odd, and otherwise in the mode.
//! 2. `patch` gives a function of one operand its results at zeros, infinities and ±1.
//! 3. `settle` deals with whatever is not ordinary: NaNs, infinities, and results at either end of the range.
//!
//! A tile whose results are all ordinary skips the last two.

use fearless_simd::Level;

use super::arithmetic::{Kernels, Nature};
use super::kernel::*;
use crate::format::{Overflow, Propagation, Round};
use crate::scalar::{Context, Flags};
use crate::vector::vectorized;

/// A function's operand, its result, and the flags that it raises.
pub(super) type Special = (f64, f64, u32);

/// A context, as these passes see it.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The smallest normal value, and the largest.
    normal: f64,
    largest: f64,
    /// The bits of a lane that the target lacks.
    pub spare_bits: u32,
    rounding: Round,
    is_signed: bool,
    flushes: bool,
    /// The notes for a result that is zero or tiny, and for one that is flushed.
    tiny_note: u32,
    flush_note: u32,
    /// The notes for a result beyond the largest, for an exact infinity, and for a rounded one.
    huge_note: u32,
    infinity_note: u32,
    overflow_note: u32,
    /// The notes for a NaN that an operand passes on, and for a new one.
    nan_note: u32,
    invalid_note: u32,
    /// The bits that a NaN operand keeps, and those of the NaN that an invalid operation makes.
    kept_nan: u64,
    default_nan: u64,
    addend_first: bool,
    nature: Nature,
}

impl Target {
    /// With `is_strict`, the context has rules of its own for whatever is not a normal number.
    pub fn new<T: Lane>(context: Context, kernels: &Kernels, is_strict: bool) -> Self {
        let (format, rules, strict) = (context.format(), context.arithmetic(), when(is_strict, WRONG));
        let (spare_bits, policy) = (T::PRECISION - format.precision(), context.overflow());
        let lacks_infinity = !format.has_infinity() || policy == Overflow::Saturate;
        Self {
            normal: format.smallest_normal().to_f64(),
            largest: format.largest().to_f64(),
            spare_bits,
            rounding: context.rounding(),
            is_signed: format.is_signed(),
            flushes: context.subnormals().flushes_results(),
            tiny_note: strict | when(!format.has_zero(), WRONG),
            flush_note: UNDERFLOW | when(rules.flush_is_inexact, INEXACT),
            huge_note: strict | OVERFLOW | INEXACT,
            infinity_note: strict | when(lacks_infinity, if spare_bits == 0 { WRONG } else { INVALID }),
            overflow_note: strict
                | OVERFLOW
                | INEXACT
                | when(policy != Overflow::Ieee || !format.has_infinity(), WRONG),
            nan_note: strict | when(kernels.has_own_nans, WRONG) | when(!format.has_nan(), INVALID),
            invalid_note: strict | INVALID,
            kept_nan: if matches!(rules.propagation, Propagation::DefaultNan) { 0 } else { u64::MAX },
            default_nan: (quiet_nan::<T>() | T::of(if rules.negative_default_nan { -0.0 } else { 0.0 }).bits()).into(),
            addend_first: rules.addend_first && kernels.nature == Nature::Fma,
            nature: kernels.nature,
        }
    }

    /// Whether a plain kernel's tiny results need no more than a flag.
    pub fn is_simple(&self) -> bool {
        self.is_signed && !self.flushes && self.tiny_note == 0
    }

    /// The same, for a tile that has a signalling NaN. Any NaN operand then needs the scalar operation.
    pub fn with_signalling(self) -> Self {
        Self { nan_note: WRONG, ..self }
    }

    /// The magnitudes between which a plain kernel's result raises no flag but inexact and those that are `known`.
    pub fn ordinary(&self, known: Flags) -> [f64; 2] {
        let takes_tiny = match self.nature {
            Nature::Exact | Nature::Integral | Nature::Sum => true,
            Nature::Product | Nature::Fma => known.contains(Flags::UNDERFLOW),
            Nature::Noted => false,
        };
        [if takes_tiny && self.is_simple() { -1.0 } else { self.normal }, self.largest]
    }

    /// A lane lies where rounding may change, though its note cannot tell the side, if its bits under the first of these
    /// are the second.
    #[inline(always)]
    fn boundary<T: Lane>(&self) -> [T::Bits; 2] {
        let half = (1_u64 << self.spare_bits) / 2;
        match self.rounding {
            Round::NearestEven | Round::NearestAway if half == 0 => [T::word(0), T::word(1)],
            Round::NearestEven | Round::NearestAway => [T::word(2 * half - 1), T::word(half)],
            _ => [T::word(half.saturating_sub(1)), T::word(0)],
        }
    }
}

#[inline(always)]
fn quiet_nan<T: Lane>() -> T::Bits {
    T::of(f64::INFINITY).bits() | T::word(1 << (T::PRECISION - 2))
}

/// The passes for one type of lane. Each returns the union of the notes that it leaves, unless it says otherwise.
#[derive(Clone, Copy)]
pub(super) struct Passes {
    /// Says whether any lane is not ordinary, given the flags that are known.
    pub round: fn(Level, &Target, Flags, Work) -> bool,
    pub patch: fn(Level, &[Special; 6], Work),
    pub settle: fn(Level, &Target, Work) -> u32,
    /// Settles the results of a plain kernel, for a target that is simple and holds the operands.
    pub settle_plain: fn(Level, &Target, Work) -> u32,
}

impl Passes {
    pub fn new<T: Lane>() -> Self {
        Self {
            round: |level, &target, known, work| vectorized!(level, FUSED => round::<T>(target, known, work)),
            patch: |level, &specials, work| vectorized!(level, FUSED => patch::<T>(specials, work)),
            settle: |level, &target, work| vectorized!(level, FUSED => settle::<T, false>(target, work)),
            settle_plain: |level, &target, work| vectorized!(level, FUSED => settle::<T, true>(target, work)),
        }
    }
}

/// The operands, the results and the notes of a tile, all of one length.
type Lanes<'a, T> = ([&'a [<T as Lane>::Raw]; 3], &'a mut [<T as Lane>::Raw], &'a mut [u32]);

#[inline(always)]
fn lanes<T: Lane>(Work { operands, results, notes }: Work<'_>) -> Lanes<'_, T> {
    let len = notes.len() / STEP * STEP;
    let operand = |index: usize| &bytemuck::cast_slice(operands[index])[..len];
    ([operand(0), operand(1), operand(2)], &mut bytemuck::cast_slice_mut(results)[..len], &mut notes[..len])
}

#[inline(always)]
fn round<T: Lane>(target: Target, known: Flags, work: Work) -> bool {
    let (results, notes) =
        (bytemuck::cast_slice_mut::<u8, T::Raw>(work.results), &work.notes[..work.notes.len() / STEP * STEP]);
    let mode = if target.spare_bits > 0 { Round::Odd } else { target.rounding };
    let inward = when(!matches!(mode, Round::NearestEven | Round::NearestAway), INWARD);
    let outward = [Round::Up, Round::Down].map(|it| when(mode == it, INEXACT) | when(mode == Round::NearestAway, TIE));
    let (odd, [mask, boundary]) = (when(mode == Round::Odd, INEXACT), target.boundary::<T>());
    let seeks_inexact = !known.contains(Flags::INEXACT);
    let excess = T::word(if seeks_inexact { (1 << target.spare_bits) - 1 } else { 0 });
    let unusual = WRONG | when(seeks_inexact, INEXACT | EITHER_SIDE);
    let (size_mask, mut any) = (!T::of(if target.is_signed { -0.0 } else { 0.0 }).bits(), 0);
    let takes_zero = target.tiny_note == 0 && target.is_signed;
    for (raw, &note) in results[..notes.len()].iter_mut().zip(notes) {
        let nearest = T::read(*raw);
        let away = if nearest.is_negative() { outward[1] } else { outward[0] };
        let moved = nearest.stepped(i32::from(note & away != 0) - i32::from(note & inward != 0));
        let value = T::with_bits(moved.bits() | T::word((note & odd).into()));
        let size = T::with_bits(value.bits() & size_mask);
        let is_within = (size > T::of(target.normal)) & (size < T::of(target.largest))
            | takes_zero & (size == T::of(0.0)) & (note == 0);
        let is_unsure = (note & EITHER_SIDE != 0) & (value.bits() & mask == boundary);
        any |= note & unusual | when(!is_within | is_unsure | value.has_any(excess), WRONG);
        *raw = value.raw();
    }
    any != 0
}

#[inline(always)]
fn patch<T: Lane>(specials: [Special; 6], work: Work) {
    let (([operands, ..], results, notes), specials) =
        (lanes::<T>(work), specials.map(|(x, y, note)| (T::of(x).bits(), T::of(y), note)));
    for ((&operand, raw), note) in operands.iter().zip(results).zip(notes) {
        let mut found = (T::read(*raw), *note);
        for (key, value, flags) in specials {
            found = if T::read(operand).bits() == key { (value, flags) } else { found };
        }
        (*raw, *note) = (found.0.raw(), found.1);
    }
}

/// With `PLAIN`, the notes hold nothing yet.
#[inline(always)]
fn settle<T: Lane, const PLAIN: bool>(target: Target, work: Work) -> u32 {
    let Target { nature, .. } = target;
    let ([first, second, third], results, notes) = lanes::<T>(work);
    let (zero, normal, largest) = (T::of(0.0), T::of(target.normal), T::of(target.largest));
    let (rounds, is_fma) = (matches!(nature, Nature::Sum | Nature::Product | Nature::Fma), nature == Nature::Fma);
    let usual = when(rounds, INEXACT);
    let (excess, [mask, boundary]) = (T::word((1 << target.spare_bits) - 1), target.boundary::<T>());
    // Adding this rounds a tiny magnitude to the target's subnormals.
    let anchor = T::of(if target.spare_bits == 0 { 0.0 } else { target.normal * (1_u64 << target.spare_bits) as f64 });
    let is_trusted = boundary == T::word(1) && mask == T::word(0);
    let mut all = 0;
    for index in 0..notes.len() {
        let ([a, b, c], mut value) =
            ([T::read(first[index]), T::read(second[index]), T::read(third[index])], T::read(results[index]));
        let (size, are_finite) = (value.magnitude(), a.is_finite() & b.is_finite() & c.is_finite());
        let (is_tiny, is_infinite) = (size <= normal, size == T::of(f64::INFINITY));

        let mut note = if PLAIN { when(!(is_tiny & (nature == Nature::Sum)), usual) } else { notes[index] };
        if rounds & (!are_finite | (a == zero) | (b == zero)) {
            note = when(is_infinite & are_finite, DIVIDE_BY_ZERO);
        }
        let mut is_inexact = note & (INEXACT | EITHER_SIDE) != 0;
        if !PLAIN {
            let is_unsure = (note & EITHER_SIDE != 0) & ((value.bits() & mask == boundary) | is_tiny & !is_trusted);
            is_inexact |= if is_tiny { size + anchor - anchor != size } else { value.has_any(excess) };
            note |= when(is_unsure | value.is_negative() & !target.is_signed, WRONG);
            note |= when(is_tiny, target.tiny_note);
            if target.flushes & (size < normal) & (is_inexact | (size != zero)) {
                // Whether a result this near to the normal ones is tiny depends on how it rounds.
                note = note & WRONG | target.flush_note | when(size + size >= normal, WRONG);
                (value, is_inexact) = (zero.signed_like(value), false);
            }
            note |= when(target.flushes & (size == normal) & is_inexact, WRONG);
        }
        note |= when(is_inexact | (nature == Nature::Integral) & (value != a), INEXACT)
            | when(is_inexact & is_tiny, UNDERFLOW);
        if is_infinite {
            note |= if is_inexact { target.overflow_note } else { target.infinity_note };
        } else {
            note |= when((size > largest) | (size == largest) & is_inexact, target.huge_note);
        }

        let passed = if target.addend_first & c.is_nan() {
            c
        } else if a.is_nan() {
            a
        } else if b.is_nan() {
            b
        } else {
            c
        };
        if value.is_nan() {
            // An invalid product beside a NaN addend has rules of its own.
            let is_odd = is_fma & c.is_nan() & (a * b).is_nan() & !a.is_nan() & !b.is_nan();
            let own = if passed.is_nan() { target.nan_note } else { target.invalid_note };
            note = when(!PLAIN & !rounds, notes[index] & WRONG) | own | when(is_odd, WRONG);
            value = T::with_bits(if passed.is_nan() {
                passed.bits() & T::word(target.kept_nan) | quiet_nan::<T>()
            } else {
                T::word(target.default_nan)
            });
        } else {
            note |= when(passed.is_nan(), target.nan_note & WRONG);
        }
        (results[index], notes[index]) = (value.raw(), note & (2 * WRONG - 1));
        all |= note;
    }
    all & (2 * WRONG - 1)
}
