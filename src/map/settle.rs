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
use super::mend::{Accepted, NEVER};
use crate::format::{Format, Overflow, Propagation, Round};
use crate::scalar::{Context, Flags, Float};
use crate::vector::{Real, vectorized};

/// A function's operand, its result, and the flags that it raises.
pub(super) type Special = (f64, f64, u32);

/// A context and an operation's nature, as these passes see them.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The smallest normal value and the largest, and the lanes that lie strictly between them.
    normal: f64,
    largest: f64,
    inner: Range,
    /// The bits of the lanes' infinity.
    infinity: u64,
    /// The bits of a lane that the target lacks.
    spare_bits: u32,
    /// How `round` rounds, and the context's mode.
    modes: [Round; 2],
    /// A result below this is flushed.
    least_kept: f64,
    /// The notes for a negative result, for one that is zero or tiny, and for one that is flushed.
    negative_note: u32,
    tiny_note: u32,
    flush_note: u32,
    /// The notes for a result beyond the largest, for an exact infinity, and for a rounded one.
    huge_note: u32,
    infinity_note: u32,
    overflow_note: u32,
    /// The notes for a NaN that an operand passes on, and for a new one.
    nan_note: u32,
    invalid_note: u32,
    /// The bits that a NaN operand keeps, and the sign of the NaN that an invalid operation makes.
    kept_nan: u64,
    negative_nan: u64,
    /// The note for a NaN addend beside a NaN factor, which is wrong if the addend comes first.
    addend_note: u32,
    /// Whether rounding a finite value to an integer leaves it within the range.
    takes_whole_range: bool,
    nature: Nature,
}

impl Target {
    /// With `is_strict`, the context has rules of its own for whatever is not a normal number.
    pub fn new<T: Lane>(context: Context, kernels: &Kernels, is_strict: bool) -> Self {
        let (format, rules, strict) = (context.format(), context.arithmetic(), when(is_strict, WRONG));
        let (spare_bits, policy) = (T::PRECISION - format.precision(), context.overflow());
        let lacks_infinity = !format.has_infinity() || policy == Overflow::Saturate;
        let ends = [format.smallest_normal(), format.largest()];
        let ([normal, largest], [least, most]) =
            (ends.map(Float::to_f64), ends.map(|it| Context::new(T::FORMAT).convert(it).value.to_bits() as u64));
        Self {
            normal,
            largest,
            inner: Range([least + 1, most - 1]),
            infinity: Context::new(T::FORMAT).convert(f64::INFINITY.into()).value.to_bits() as u64,
            spare_bits,
            modes: [if spare_bits > 0 { Round::Odd } else { context.rounding() }, context.rounding()],
            least_kept: if context.subnormals().flushes_results() { normal } else { -1.0 },
            negative_note: when(!format.is_signed(), WRONG),
            tiny_note: strict | when(!format.has_zero(), WRONG),
            flush_note: UNDERFLOW | when(rules.flush_is_inexact, INEXACT),
            huge_note: strict | OVERFLOW | INEXACT,
            infinity_note: strict
                | when(lacks_infinity, if spare_bits == 0 || kernels.has_own_nans { WRONG } else { INVALID }),
            overflow_note: strict
                | OVERFLOW
                | INEXACT
                | when(policy != Overflow::Ieee || !format.has_infinity(), WRONG),
            nan_note: strict | when(kernels.has_own_nans, WRONG) | when(!format.has_nan(), INVALID),
            invalid_note: strict | INVALID,
            kept_nan: switch(!matches!(rules.propagation, Propagation::DefaultNan)),
            negative_nan: switch(rules.negative_default_nan),
            addend_note: when(rules.addend_first, WRONG),
            takes_whole_range: format.max_exponent() >= format.precision() as i32,
            nature: kernels.nature,
        }
    }

    /// Whether a plain kernel's tiny or negative results need no more than a flag.
    pub fn is_simple(&self) -> bool {
        self.negative_note | self.tiny_note == 0 && self.least_kept < 0.0
    }

    /// The same, for a tile that has a signalling NaN. Any NaN operand then needs the scalar operation.
    pub fn with_signalling(self) -> Self {
        Self { nan_note: WRONG, ..self }
    }

    /// The magnitudes at which a plain kernel's result raises no flag but inexact and those that are `known`.
    pub fn ordinary(&self, known: Flags) -> Range {
        let never_rounds = matches!(self.nature, Nature::Exact | Nature::Integral);
        let Range([least, most]) =
            self.uneventful(if never_rounds || self.nature == Nature::Sum { known | Flags::UNDERFLOW } else { known });
        Range([
            least,
            if never_rounds && self.infinity_note == 0 && self.takes_whole_range { self.infinity } else { most },
        ])
    }

    /// The magnitudes at which a result that has a note raises no flag but inexact and those that are `known`.
    pub fn uneventful(&self, known: Flags) -> Range {
        let takes_tiny = known.contains(Flags::UNDERFLOW) && self.is_simple() && self.nature != Nature::Estimated;
        let takes_huge = self.overflow_note & !u32::from(known.bits()) == 0 && self.nature != Nature::Estimated;
        Range([
            if takes_tiny { 0 } else { self.inner.0[0] },
            if takes_huge { self.infinity - 2 } else { self.inner.0[1] },
        ])
    }

    pub fn nature(&self) -> Nature {
        self.nature
    }

    pub fn is_inner(&self, value: f64) -> bool {
        self.normal < value.abs() && value.abs() < self.largest
    }

    /// What a second look accepts of results that are `stored` as lanes or in the target's own format, given their
    /// `ordinary` range as lanes. It takes no result to be exact for being small.
    pub fn accepted(&self, stored: Format, Range([least, most]): Range, known: Flags) -> Accepted {
        let infinity = stored.largest_magnitude() as u64 + 1;
        let Range(inner) =
            if stored.bits() > 16 { self.inner } else { Range([(1 << stored.fraction_bits()) + 1, infinity - 2]) };
        let if_known = |note: u32| {
            if self.has_exact_specials() && note & !u32::from(known.bits()) == 0 { infinity } else { NEVER }
        };
        // No cast follows the target's own codes, so nothing would saturate an infinity.
        let exact = self.infinity_note | when(self.infinity_note != 0 && stored.bits() == 16, WRONG);
        let infinities = [exact, exact | DIVIDE_BY_ZERO, self.overflow_note].map(if_known);
        let most = if most == self.infinity {
            infinity
        } else if infinities[2] == infinity {
            infinity - 1
        } else {
            inner[1]
        };
        let (quiet, sign) = (infinity | 1 << (stored.fraction_bits() - 1), stored.sign_mask() as u64);
        let passes_nans = self.nan_note == 0 && (self.nature != Nature::Fma || self.addend_note == 0);
        Accepted {
            infinity,
            ordinary: Range([least.min(inner[0]), most]),
            exact_below: [0; 2],
            infinities,
            last_refused_nan: if passes_nans { quiet - 1 } else { sign - 1 },
            last_invalid: if if_known(self.invalid_note | self.nan_note) == infinity { sign - 1 } else { 0 },
            default_nan: quiet | self.negative_nan & sign,
            kept_nan: self.kept_nan,
            takes_second: 0,
        }
    }

    /// Whether an operand that is zero or not finite makes the result exact.
    pub fn has_exact_specials(&self) -> bool {
        matches!(self.nature, Nature::Sum | Nature::Product | Nature::Fma)
    }

    /// A lane lies where rounding may change if its bits under the first of these are the second.
    #[inline(always)]
    pub fn boundary(&self) -> [u64; 2] {
        let half = (1_u64 << self.spare_bits) / 2;
        match self.modes[1] {
            Round::NearestEven | Round::NearestAway if half == 0 => [0, 1],
            Round::NearestEven | Round::NearestAway => [2 * half - 1, half],
            _ => [half.saturating_sub(1), 0],
        }
    }

    /// Whether the nearest lane to a result that is inexact mostly tells how that rounds, in a target that has signs.
    pub fn needs_no_side(&self) -> bool {
        self.negative_note == 0 && self.boundary() != [0, 0]
    }

    /// Bits whose highest is set unless `value`, which is the nearest lane to a result, is normal and rounds as that does.
    #[inline(always)]
    pub fn doubt<T: Lane>(&self, [mask, boundary]: [u64; 2], value: T) -> T::Word {
        self.inner.excess::<T>(value.magnitude().bits())
            | ((value.bits() & T::word(mask) ^ T::word(boundary)) - T::word(1))
    }
}

/// The passes for one type of lane.
#[derive(Clone, Copy)]
pub(super) struct Passes {
    /// Says whether any lane is not ordinary, given the flags that are known.
    pub round: fn(Level, &Target, Flags, Work) -> bool,
    pub patch: fn(Level, &[Special; 6], Work),
    /// Returns the union of the notes that it leaves.
    pub settle: fn(Level, &Target, Work) -> u32,
    /// The same for the results of a plain kernel, and a target that is simple and holds the operands.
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
type Lanes<'a, T> = ([&'a [<T as Real>::Raw]; 3], &'a mut [<T as Real>::Raw], &'a mut [u32]);

#[inline(always)]
pub(super) fn lanes<T: Lane>(Work { operands, results, notes, .. }: Work<'_>) -> Lanes<'_, T> {
    let len = notes.len() / STEP * STEP;
    let operand = |index: usize| &bytemuck::cast_slice(operands[index])[..len];
    ([operand(0), operand(1), operand(2)], &mut bytemuck::cast_slice_mut(results)[..len], &mut notes[..len])
}

#[inline(always)]
fn round<T: Lane>(target: Target, known: Flags, work: Work) -> bool {
    let (results, notes) =
        (bytemuck::cast_slice_mut::<u8, T::Raw>(work.results), &work.notes[..work.notes.len() / STEP * STEP]);
    let (mode, seeks_inexact, zero) = (target.modes[0], !known.contains(Flags::INEXACT), T::word(0));
    let (inward, ties) = (
        mask::<T>(!matches!(mode, Round::NearestEven | Round::NearestAway), 1),
        mask::<T>(mode == Round::NearestAway, 1),
    );
    let (directed, up) = (mask::<T>(matches!(mode, Round::Up | Round::Down), 1), mask::<T>(mode == Round::Up, 1));
    let (odd, [low, boundary]) = (mask::<T>(mode == Round::Odd, 1), target.boundary().map(T::word));
    let size_mask = !(T::of(-0.0).bits() & mask::<T>(target.negative_note == 0, u64::MAX));
    // An exact zero is ordinary too, if the target has one.
    let lacks_zero = mask::<T>(target.tiny_note != 0, 1);
    let (range, mut outside, mut all_notes, mut all_bits) = (target.uneventful(known), zero, zero, zero);
    for (raw, &note) in results[..notes.len()].iter_mut().zip(notes) {
        let (nearest, note) = (T::read(*raw).bits(), T::word(note.into()));
        let away = note & directed & (T::top(nearest) ^ up) | note >> TIE.ilog2() as usize & ties;
        let bits = (nearest + away - (note >> INWARD.ilog2() as usize & inward)) | note & odd;
        let size = bits & size_mask;
        outside = outside | if size | note | lacks_zero == zero { zero } else { range.excess::<T>(size) | size };
        all_notes =
            all_notes | if bits & low == boundary { note | (note & T::word(EITHER_SIDE.into())) >> 2 } else { note };
        (*raw, all_bits) = (T::with_bits(bits).raw(), all_bits | bits);
    }
    const { assert!(EITHER_SIDE >> 2 == WRONG) };
    let is_inexact =
        T::note(all_notes) & (INEXACT | EITHER_SIDE) != 0 || all_bits & T::word((1 << target.spare_bits) - 1) != zero;
    T::top(outside) != zero || T::note(all_notes) & WRONG != 0 || seeks_inexact && is_inexact
}

#[inline(always)]
fn patch<T: Lane>(specials: [Special; 6], work: Work) {
    let ([operands, ..], results, notes) = lanes::<T>(work);
    let specials = specials.map(|(x, y, note)| (T::of(x).bits(), T::of(y), T::word(note.into())));
    for ((&operand, raw), note) in operands.iter().zip(results).zip(notes) {
        let mut found = (T::read(*raw), T::word((*note).into()));
        for (key, value, flags) in specials {
            found = if T::read(operand).bits() == key { (value, flags) } else { found };
        }
        (*raw, *note) = (found.0.raw(), T::note(found.1));
    }
}

/// With `PLAIN`, the notes hold nothing yet.
#[inline(always)]
fn settle<T: Lane, const PLAIN: bool>(target: Target, work: Work) -> u32 {
    let (([first, second, third], results, notes), nature) = (lanes::<T>(work), target.nature);
    let (zero, normal, largest, least_kept) =
        (T::of(0.0), T::of(target.normal), T::of(target.largest), T::of(target.least_kept));
    let (word, none, quiet) =
        (|note: u32| T::word(note.into()), T::word(0), T::of(f64::INFINITY).bits() | T::word(1 << (T::PRECISION - 2)));
    let when = |condition: bool, note: T::Word| if condition { note } else { none };
    let (rounds, [low, boundary]) = (mask::<T>(target.has_exact_specials(), u64::MAX), target.boundary().map(T::word));
    let (usual, usual_if_tiny) = (rounds & word(INEXACT), rounds & mask::<T>(nature != Nature::Sum, INEXACT.into()));
    let (if_moved, if_odd) =
        (mask::<T>(nature == Nature::Integral, INEXACT.into()), mask::<T>(nature == Nature::Fma, WRONG.into()));
    let default_sign = T::word(target.negative_nan) & T::of(-0.0).bits();
    let if_tiny_and_unsure = mask::<T>(target.boundary() != [0, 1], WRONG.into());
    // Adding this rounds a tiny magnitude to the target's subnormals.
    let anchor = T::of(if target.spare_bits == 0 { 0.0 } else { target.normal * (1_u64 << target.spare_bits) as f64 });
    let (excess, mut all) = (T::word((1 << target.spare_bits) - 1), none);
    for index in 0..notes.len() {
        let ([a, b, c], mut value) =
            ([T::read(first[index]), T::read(second[index]), T::read(third[index])], T::read(results[index]));
        let (size, are_finite) = (value.magnitude(), a.is_finite() & b.is_finite() & c.is_finite());
        let (is_tiny, is_infinite) = (size <= normal, size == T::of(f64::INFINITY));

        let given = if !PLAIN {
            word(notes[index])
        } else if is_tiny {
            usual_if_tiny
        } else {
            usual
        };
        let special = given & !rounds | when(is_infinite & are_finite, rounds & word(DIVIDE_BY_ZERO));
        let mut note = if !are_finite | (a == zero) | (b == zero) { special } else { given };
        let mut is_inexact = note & word(INEXACT | EITHER_SIDE) != none;
        if !PLAIN {
            let unsure = when(value.bits() & low == boundary, word(WRONG)) | when(is_tiny, if_tiny_and_unsure);
            is_inexact |= is_tiny & (size + anchor - anchor != size) | !is_tiny & value.has_any(excess);
            note = note
                | note >> 2 & unsure
                | when(value.is_negative(), word(target.negative_note))
                | when(is_tiny, word(target.tiny_note));
            // Whether a result near the normal ones is flushed depends on how it rounds.
            let is_flushed = (size < least_kept) & (is_inexact | (size != zero)) | (size == least_kept) & is_inexact;
            let flushed = note & word(WRONG) | word(target.flush_note) | when(size + size >= normal, word(WRONG));
            (note, value) = if is_flushed { (flushed, zero.signed_like(value)) } else { (note, value) };
            is_inexact &= !is_flushed;
        }
        note = note | when(is_inexact, word(INEXACT) | when(is_tiny, word(UNDERFLOW))) | when(value != a, if_moved);
        let infinite = if is_inexact { word(target.overflow_note) } else { word(target.infinity_note) };
        note = note
            | if is_infinite {
                infinite
            } else {
                when((size > largest) | (size == largest) & is_inexact, word(target.huge_note))
            };

        let passed = if a.is_nan() {
            a
        } else if b.is_nan() {
            b
        } else {
            c
        };
        let (nan, own) = match passed.is_nan() {
            true => (
                passed.bits() & T::word(target.kept_nan) | default_sign & !T::word(target.kept_nan),
                word(target.nan_note),
            ),
            false => (default_sign, word(target.invalid_note)),
        };
        // An `fma` whose addend is NaN has rules of its own if its product is invalid, and perhaps if a factor is NaN.
        let if_both = if a.is_nan() | b.is_nan() { if_odd & word(target.addend_note) } else { if_odd };
        let own = own | given & !rounds & word(WRONG) | when(c.is_nan() & (a * b).is_nan(), if_both);
        let other = note | when(passed.is_nan(), word(target.nan_note & WRONG));
        (value, note) = if value.is_nan() { (T::with_bits(nan | quiet), own) } else { (value, other) };
        note = note & word(2 * WRONG - 1);
        (results[index], notes[index], all) = (value.raw(), T::note(note), all | note);
    }
    T::note(all)
}
