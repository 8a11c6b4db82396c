//! Making a tile's results that are floats: which kernel runs, and which passes follow it.

use fearless_simd::Level;

use super::arithmetic::{self, Kernels, Nature};
use super::functions::{self, rounding};
use super::kernel::{Constants, Kernel, Lane, Range, TILE_BYTES, WRONG, Work, switch};
use super::settle::{Excuse, Passes, Special, Target, are_excused};
use super::tile::Tile;
use crate::bulk::Cast;
use crate::format::{Format, NanEncoding, Round};
use crate::ops::{Function, Operation, ScalarKind};
use crate::packed::{Layout, PackedSlice};
use crate::scalar::{Context, Flags, Subnormals};
use crate::vector::{Stored, TopHalves, VectorLevel, Whole, vectorized};

/// Lanes that are finite and not zero in either format.
static ONES: [u8; TILE_BYTES] = [1; TILE_BYTES];

/// With so many spare bits, few results lie where rounding changes.
const AMPLE_BITS: u32 = 24;

/// A plain kernel and its excuse, for one way of storing lanes.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    plain: Kernel,
    are_excused: Excuse,
}

impl Direct {
    fn new<S: Stored<Lane = T>, T: Lane>(level: Level, operation: Operation, constants: Constants) -> Option<Self> {
        S::new(level).filter(|_| S::LANES == 1 || vectorized!(level, FUSED => FUSED))?;
        Some(Self { plain: arithmetic::plain::<S, T>(operation, constants)?, are_excused: are_excused::<S, T> })
    }
}

/// The rounding tests of an estimate: the quick one, and the whole.
type Tests = (fn(Level, &Target, Work) -> bool, fn(Level, Work));

#[derive(Clone)]
pub(super) struct Rounding {
    direct: Option<Direct>,
    lane: Format,
    kernels: Kernels,
    target: Target,
    passes: Passes,
    tests: Tests,
    /// For integers of up to 32 bits and of more, a plain kernel and a noting one in place of `kernels`.
    from_integers: Option<[[Kernel; 2]; 2]>,
    specials: Option<[Special; 6]>,
    /// Whether a plain kernel's results need no notes. They are exact, or rounding them again gives what rounding once does.
    is_plain: bool,
    /// Whether they mostly need none, since the lanes are much wider than the target.
    is_ample: bool,
    /// From the lanes to the target, unless that is their format.
    store: Option<Cast>,
}

impl Rounding {
    pub fn new<T: Lane>(
        level: VectorLevel,
        operation: Operation,
        formats: &[Format],
        context: Context,
    ) -> Option<Self> {
        let (lane, format, mode) = (T::FORMAT, context.format(), context.rounding());
        let spare_bits = lane.precision().checked_sub(format.precision()).filter(|_| lane.holds(format))?;
        // Rounding to odd needs two more bits, also where the target is subnormal. Only `f64` lanes know their ties.
        let has_room =
            spare_bits >= 2 && format.min_exponent() >= lane.min_exponent() && !format.has_explicit_leading_bit();
        if !has_room && (format != lane || mode == Round::NearestAway && !T::IS_DOUBLE) {
            return None;
        }
        let real = match operation {
            Operation::ComplexAdd => Operation::Add,
            Operation::ComplexSub => Operation::Sub,
            other => other,
        };
        let constants = Constants { rounding: mode, spare_bits, ..Constants::default() };
        let from_integers = matches!(operation, Operation::FromSigned | Operation::FromUnsigned).then(|| {
            [false, true]
                .map(|is_wide| [arithmetic::from_small_integers::<T>(is_wide), arithmetic::from_integers::<T>(is_wide)])
        });
        let kernels = match from_integers {
            Some([[_, kernel], _]) => Kernels::noted(
                Nature::Noted,
                kernel,
                Constants { switches: [switch(operation == Operation::FromSigned); 2], ..constants },
            ),
            None => arithmetic::kernels::<T>(real, constants)
                .or_else(|| functions::kernels::<T>(operation, constants, level.token()?))?,
        };
        let is_strict = context.has_extended_reals() || operation == Operation::Convert && context.profile().is_some();
        let (target, holds_operands) =
            (Target::new::<T>(context, &kernels, is_strict), formats.iter().all(|&it| format.holds(it)));
        let (precision, tiny_bits) =
            (format.precision(), spare_bits + (format.min_exponent() - lane.min_exponent()) as u32);
        let rounds_once = holds_operands && spare_bits >= precision + 2 && tiny_bits >= 2 * precision;
        let is_plain = target.is_simple()
            && match kernels.nature {
                Nature::Exact | Nature::Integral => holds_operands,
                Nature::Sum | Nature::Product => mode == Round::NearestEven && (format == lane || rounds_once),
                Nature::Fma => mode == Round::NearestEven && format == lane,
                // Every integer that the plain kernel takes is then zero, or lies among the target's normal values.
                _ => from_integers.is_some() && format.min_exponent() <= 0 && format.max_exponent() >= 23,
            };
        let specials = match operation.function() {
            Function::Unary(function) if kernels.plain.is_none() => {
                Some([0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY].map(|x: f64| {
                    let result = function(context, x.into());
                    let is_stored = !result.flags.contains(Flags::OVERFLOW)
                        && (!result.value.is_nan() || format.nan_encoding() == NanEncoding::Ieee);
                    (x, result.value.to_f64(), u32::from(result.flags.bits()) | if is_stored { 0 } else { WRONG })
                }))
            }
            _ => None,
        };
        // What `settle` flushes is zero already.
        let plain = context.with_profile(None).with_subnormals(Subnormals::Keep);
        let is_direct = is_plain && !kernels.ignores_nans && !context.subnormals().flushes_inputs();
        let direct = match format {
            _ if !is_direct || formats.iter().any(|&it| it != format) => None,
            _ if format == lane => Direct::new::<Whole<T>, T>(level.token()?, real, constants),
            Format::BF16 if !T::IS_DOUBLE => Direct::new::<TopHalves, f32>(level.token()?, real, constants),
            #[cfg(target_arch = "x86_64")]
            Format::F16 if !T::IS_DOUBLE => Direct::new::<crate::vector::Halves, f32>(level.token()?, real, constants),
            _ => None,
        };
        Some(Self {
            direct,
            lane,
            kernels,
            target,
            passes: Passes::new::<T>(),
            tests: (rounding::quick_test::<T>, rounding::test::<T>),
            from_integers,
            specials,
            is_plain,
            is_ample: !is_plain && spare_bits >= AMPLE_BITS && target.has_exact_specials() && target.needs_no_side(),
            store: (format != lane).then(|| Cast::on_level(lane, plain, level)),
        })
    }

    /// What runs on the codes of arrays that are all in the target's format, if anything does.
    pub fn direct(&self) -> Option<Direct> {
        self.direct
    }

    /// Runs a plain kernel on whole steps, and says whether that gave each result and raised no flag that is not `known`.
    #[inline]
    pub fn run_plain(
        &self,
        level: Level,
        direct: Direct,
        operands: [&[u8]; 3],
        results: &mut [u8],
        known: Flags,
    ) -> bool {
        let constants = Constants { ordinary: self.target.ordinary(known), ..self.kernels.constants };
        let takes_inexact = known.contains(Flags::INEXACT) || self.kernels.nature == Nature::Exact;
        let excused = if takes_inexact { constants.ordinary } else { Range([1, 0]) };
        (direct.plain)(level, &constants, Work { operands, results, notes: &mut [], estimates: &mut [] }) == 0
            && takes_inexact
            || (direct.are_excused)(
                level,
                &self.target,
                excused,
                Work { operands, results, notes: &mut [], estimates: &mut [] },
            )
    }

    pub fn estimates(&self) -> bool {
        self.kernels.nature == Nature::Estimated
    }

    /// Fills the tile's output, and adds its flags. `vain_with` is the flags with which a plain kernel last asked in vain.
    pub fn run(&self, mut tile: Tile, flags: &mut Flags, vain_with: &mut Option<Flags>) {
        loop {
            let may_give_way = self.is_plain && self.kernels.noting.is_some();
            let is_plain = self.is_plain && !(may_give_way && *vain_with == Some(*flags));
            let is_direct = self.store.is_none() && tile.output.len == tile.notes.len();
            let all = self.compute(&mut tile, (is_plain, is_direct), *flags);
            let (len, packing) = (tile.output.len, Layout::Native.of(self.lane));
            let (staged, output) =
                (PackedSlice { bytes: &tile.staged[..packing.span(len)], packing, len }, tile.output.range(0, len));
            match &self.store {
                Some(cast) => cast.convert_in_default_state(staged, output),
                None if !is_direct => output.bytes.copy_from_slice(staged.bytes),
                None => {}
            }
            if all & !u32::from(flags.bits()) == 0 || tile.redo_doubtful(all, flags, is_plain && may_give_way) {
                return;
            }
            *vain_with = Some(*flags);
        }
    }

    /// Leaves lanes for the store, or with `is_direct` in the output. Returns the union of the notes, or 0 if no lane needs one.
    fn compute(&self, tile: &mut Tile, (is_plain, is_direct): (bool, bool), known: Flags) -> u32 {
        let (Self { kernels, passes, target, .. }, level) = (self, tile.level);
        let (size, width) =
            (Layout::Native.of(self.lane).span(tile.notes.len()), tile.task.columns[0].codes.packing.width());
        let ordinary = if is_plain { target.ordinary(known) } else { target.uneventful(known) };
        let constants = Constants { ordinary, width, ..kernels.constants };
        let (is_inexact, signals) = (known.contains(Flags::INEXACT), kernels.ignores_nans && tile.may_signal());
        let (mut operands, integers) = (tile.operands, self.from_integers.map(|it| it[usize::from(width > 32)]));
        macro_rules! work {
            () => {{
                let results = if is_direct { &mut *tile.output.bytes } else { &mut tile.staged[..size] };
                Work { operands, results, notes: tile.notes, estimates: tile.estimates }
            }};
        }
        let is_ordinary = match (kernels.plain, integers.map(|it| it[1]).or(kernels.noting)) {
            (Some(plain), _) if is_plain => {
                let direct = Direct { plain, are_excused: passes.are_excused };
                self.run_plain(level, direct, operands, work!().results, known)
            }
            (Some(plain), _)
                if self.is_ample
                    && is_inexact
                    && plain(level, &constants, work!()) == 0
                    && (passes.are_clear)(level, target, work!()) =>
            {
                true
            }
            _ if is_plain && integers.is_some_and(|[small, _]| small(level, &constants, work!()) == 0) => {
                is_inexact || {
                    tile.notes.fill(0);
                    !(passes.round)(level, target, known, work!())
                }
            }
            (_, Some(estimate)) if self.estimates() => {
                estimate(level, &constants, work!());
                is_inexact && target.needs_no_side() && self.tests.0(level, target, work!()) || {
                    self.tests.1(level, work!());
                    !(passes.round)(level, target, known, work!())
                }
            }
            (_, Some(noting)) => {
                noting(level, &constants, work!());
                !(passes.round)(level, target, known, work!())
            }
            (exact, None) => {
                exact.expect("an operation has a kernel")(level, &constants, work!());
                tile.notes.fill(0);
                !(passes.round)(level, target, known, work!()) && (is_inexact || kernels.nature != Nature::Integral)
            }
        };
        if is_ordinary && !signals {
            return 0;
        }
        self.specials.iter().for_each(|specials| (passes.patch)(level, specials, work!()));
        let target = if signals || tile.may_signal() { target.with_signalling() } else { *target };
        // Lanes that do not line up with the results are no operands to `settle`.
        if integers.is_some() || self.estimates() && tile.task.operation.operands()[0] == ScalarKind::Complex {
            operands = [&ONES[..size]; 3];
        }
        (if is_plain && integers.is_none() { passes.settle_plain } else { passes.settle })(level, &target, work!())
    }
}
