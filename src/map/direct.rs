//! Arithmetic in one pass: a kernel that reads, computes, rounds and checks the range, with no notes.
//!
//! It runs on the arrays' own codes where a loop can read those, and otherwise on a tile's lanes. A stretch for which it
//! cannot vouch, even after a second look, goes on to the kernels that leave notes.

use fearless_simd::Level;

use super::arithmetic::{self, Kernels, Nature};
use super::kernel::{Constants, INEXACT, Kernel, Lane, OUTSIDE, Range, WRONG, Work, switch};
use super::mend::{Accepted, Look, looks};
use super::settle::Target;
use super::sided;
use crate::format::{Format, Round};
use crate::ops::Operation;
use crate::scalar::{Context, Flags};
use crate::vector::{Stored, TopHalves, Whole, vectorized};

/// After two stretches in a row have failed and raised nothing new, so many are not tried.
const PAUSE: usize = 7;

/// How the earlier stretches of an array went.
#[derive(Default)]
pub(super) struct Attempts {
    /// The flags that were known at the last failure, and the failures and skipped stretches in a row with those.
    failures: (Flags, usize),
    /// Whether a stretch has needed the full look, which then may have passed NaNs on.
    pub looks_fully: bool,
}

impl Attempts {
    pub fn failed_once(&self) -> bool {
        self.failures.1 == 1
    }
}

#[derive(Clone, Copy)]
pub(super) struct Direct {
    /// The host's instruction alone. It cannot tell whether a result is inexact.
    plain: Option<Kernel>,
    /// A kernel that also finds the side of each error, for that flag and for the other modes.
    sided: Option<Kernel>,
    constants: Constants,
    target: Target,
    /// The format in which results are stored, and the looks at words of its size.
    stored: Format,
    looks: [Look; 2],
    holds_operands: bool,
    /// Whether it only copies one of its operands, which is the second if they are unordered.
    selects: bool,
}

/// Calls a generic function with the way in which a loop stores `format`, if it has one.
macro_rules! with_storage {
    ($format:expr, $function:ident($($argument:expr),+)) => {
        match $format {
            Format::F32 => $function::<Whole<f32>>($($argument),+),
            Format::BF16 => $function::<TopHalves>($($argument),+),
            #[cfg(target_arch = "x86_64")]
            Format::F16 => $function::<crate::vector::Halves>($($argument),+),
            _ => None,
        }
    };
}

fn can_run<S: Stored>(level: Level) -> bool {
    S::new(level).is_some() && vectorized!(level, FUSED => FUSED)
}

impl Direct {
    /// For lanes of `T`. With `is_plain`, the host's result rounds as the exact one does.
    pub fn on_lanes<T: Lane>(
        level: Level,
        (operation, formats, context): (Operation, &[Format], Context),
        (kernels, target): (&Kernels, Target),
        is_plain: bool,
    ) -> Option<Self> {
        let has_exact_products = formats.iter().take(2).map(|it| it.precision()).sum::<u32>() <= T::PRECISION;
        let knows_sides = can_run::<Whole<T>>(level)
            && (kernels.constants.spare_bits > 0 || context.rounding() != Round::NearestAway)
            && (kernels.nature != Nature::Fma || has_exact_products);
        let (plain, sided) =
            (kernels.plain.filter(|_| is_plain), sided::kernel::<Whole<T>, T>(operation).filter(|_| knows_sides));
        (target.is_simple() && plain.or(sided).is_some()).then(|| Self {
            plain,
            sided,
            constants: kernels.constants,
            target,
            stored: T::FORMAT,
            looks: looks(T::FORMAT.bits()),
            holds_operands: formats.iter().all(|&it| context.format().holds(it)),
            selects: false,
        })
    }

    /// The same for operands and results that are all codes of `format`.
    pub fn on_codes(self, level: Level, operation: Operation, format: Format) -> Option<Self> {
        fn narrow<S: Stored<Lane = f32>>(level: Level, operation: Operation, lanes: Direct) -> Option<Direct> {
            let has_mode = sided::toward(lanes.constants.rounding).is_some();
            let plain = lanes.plain.and_then(|_| arithmetic::plain::<S, f32>(operation, lanes.constants));
            let sided = lanes.sided.and_then(|_| sided::kernel::<S, f32>(operation)).filter(|_| has_mode);
            (can_run::<S>(level) && plain.or(sided).is_some()).then_some(Direct { plain, sided, ..lanes })
        }
        let direct = match self.stored {
            lane if lane == format => self,
            Format::F32 => with_storage!(format, narrow(level, operation, self))?,
            _ => return None,
        };
        let selects = matches!(operation, Operation::MinSelect | Operation::MaxSelect);
        Some(Self { stored: format, looks: looks(format.bits()), selects, ..direct })
    }

    /// For codes of the context's format, and one double that stands for every element as the operand with this index.
    pub fn beside_double(
        level: Level,
        (operation, index): (Operation, usize),
        context: Context,
        kernels: &Kernels,
    ) -> Option<Self> {
        fn kernel<S: Stored<Lane = f32>>(level: Level, operation: Operation, index: usize) -> Option<Kernel> {
            sided::beside_double::<S>(operation, index).filter(|_| can_run::<S>(level))
        }
        let (format, negates) = (context.format(), |at| switch(operation == Operation::Sub && index == at));
        let plain = with_storage!(format, kernel(level, operation, index));
        (plain.is_some() && context.rounding() == Round::NearestEven).then(|| Self {
            plain,
            sided: None,
            constants: Constants { switches: [negates(0), negates(1)], ..Constants::default() },
            target: Target::new::<f32>(context, kernels, false),
            stored: format,
            looks: looks(format.bits()),
            holds_operands: false,
            selects: false,
        })
    }

    /// The same with that double, if it lies among the target's normal values.
    pub fn with_double(&self, double: f64) -> Option<Self> {
        let constants = Constants { factor: [double, 0.0], ..self.constants };
        self.target.is_inner(double).then_some(Self { constants, ..*self })
    }

    /// Runs on whole steps. It says whether that gave each result, and only then adds their flags.
    pub fn run(
        &self,
        level: Level,
        (operands, results): ([&[u8]; 3], &mut [u8]),
        flags: &mut Flags,
        attempts: &mut Attempts,
    ) -> bool {
        let failures = if attempts.failures.0 == *flags { attempts.failures.1 } else { 0 };
        let is_paused = failures > 1 && failures % (PAUSE + 1) != 0;
        let raised = if is_paused { None } else { self.attempt(level, operands, results, *flags, attempts) };
        attempts.failures = (*flags, if raised.is_some() { 0 } else { failures + 1 });
        raised.map(|raised| *flags |= raised).is_some()
    }

    fn attempt(
        &self,
        level: Level,
        operands: [&[u8]; 3],
        results: &mut [u8],
        known: Flags,
        Attempts { looks_fully, .. }: &mut Attempts,
    ) -> Option<Flags> {
        let (target, is_inexact) = (&self.target, known.contains(Flags::INEXACT));
        let plain = self.plain.filter(|_| is_inexact || target.nature() == Nature::Exact);
        // On its way from a double to a subnormal of `bf16`, a result is rounded twice.
        let if_tiny = if self.stored == Format::BF16 { Flags::NONE } else { known };
        let ordinary = if self.holds_operands { target.ordinary(known) } else { target.uneventful(if_tiny) };
        let work = Work { operands, results, notes: &mut [], estimates: &mut [] };
        let found = plain.or(self.sided)?(level, &Constants { ordinary, ..self.constants }, work);
        if found & WRONG != 0 {
            return None;
        } else if found & OUTSIDE != 0 {
            let accepted = self.accepted(ordinary, known, plain.is_none());
            *looks_fully = *looks_fully || !self.looks[0](level, &accepted, operands, results);
            // The low bits of a NaN may have passed for those of an inexact result.
            let is_unsure = found & INEXACT != 0 && !is_inexact;
            if *looks_fully && (is_unsure || !self.looks[1](level, &accepted, operands, results)) {
                return None;
            }
        }
        Some(Flags::INEXACT.when(found & INEXACT != 0))
    }

    fn accepted(&self, ordinary: Range, known: Flags, is_sided: bool) -> Accepted {
        let mut accepted = self.target.accepted(self.stored, ordinary, known);
        // A sided kernel doubts a tiny product, but a product of `f16` can underflow without being tiny as a lane.
        let nature = self.target.nature();
        let rounds_nothing_to_zero =
            is_sided && (nature == Nature::Sum || nature == Nature::Fma && self.stored != Format::F16);
        let if_zero = if self.holds_operands { accepted.infinity } else { 1 };
        accepted.exact_below =
            [rounds_nothing_to_zero.into(), if self.target.has_exact_specials() { if_zero } else { 0 }];
        if self.selects && known.contains(Flags::INVALID) {
            (accepted.last_refused_nan, accepted.takes_second) = (0, switch(true));
        }
        accepted
    }
}
