//! Making a tile's results that are floats: which kernel runs, and which passes follow it.

use fearless_simd::Level;

use super::arithmetic::{self, Kernels, Nature};
use super::classes::ByClass;
use super::direct::{Attempts, Direct};
use super::functions::limits::Limits;
use super::functions::{self, rounding};
use super::kernel::{Constants, Kernel, Lane, TILE_BYTES, WRONG, Work, switch};
use super::settle::{Passes, Special, Target};
use super::tile::Tile;
use crate::bulk::Cast;
use crate::format::{Format, NanEncoding, Round};
use crate::ops::{Function, Operation, ScalarKind};
use crate::packed::{Layout, PackedSlice};
use crate::scalar::{Context, Flags, Float, Subnormals};
use crate::vector::VectorLevel;

/// Lanes that are finite and not zero in either format.
static ONES: [u8; TILE_BYTES] = [1; TILE_BYTES];

/// What a thread remembers of the earlier tiles of an array.
#[derive(Default)]
pub(super) struct History {
    attempts: Attempts,
    by_class: ByClass,
    /// The flags with which a plain kernel last asked the scalar operation in vain.
    vain_with: Option<Flags>,
}

/// The rounding tests of an estimate: the quick one, the whole, and what follows that at a function's limits.
type Tests = (fn(Level, &Target, Work) -> bool, fn(Level, Work), fn(Level, &Limits, Work));

#[derive(Clone)]
pub(super) struct Rounding {
    on_lanes: Option<Direct>,
    /// What runs on arrays that are in the target's format, and the index of an operand that is a single double instead.
    on_codes: Option<(Direct, Option<usize>)>,
    lane: Format,
    kernels: Kernels,
    target: Target,
    passes: Passes,
    tests: Tests,
    /// The function's limits, unless the side of a result never matters.
    limits: Option<Limits>,
    /// For integers of up to 32 bits and of more, a plain kernel and a noting one in place of `kernels`.
    from_integers: Option<[[Kernel; 2]; 2]>,
    specials: Option<[Special; 6]>,
    /// Whether a plain kernel's results need no notes. They are exact, or rounding them again gives what rounding once does.
    is_plain: bool,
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
        // Rounding to odd needs two more bits, also where the target is subnormal.
        let has_room =
            spare_bits >= 2 && format.min_exponent() >= lane.min_exponent() && !format.has_explicit_leading_bit();
        if !has_room && format != lane {
            return None;
        }
        let real = match operation {
            Operation::ComplexAdd => Operation::Add,
            Operation::ComplexSub => Operation::Sub,
            other => other,
        };
        let mut constants = Constants { rounding: mode, spare_bits, ..Constants::default() };
        if matches!(operation, Operation::NextUp | Operation::NextDown | Operation::Nextafter) {
            let has_subnormals = format.has_zero() && !context.subnormals().flushes_results();
            let step = if has_subnormals { Float::from_code(format, 1).to_f64() } else { 0.0 };
            constants.factor = [format.smallest_normal().to_f64(), step];
            constants.answers[0] = Context::new(lane).convert(format.largest()).value.to_bits() as u64;
        }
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
        // Only `f64` lanes know their ties, but an estimate leaves those to the scalar operation.
        if !has_room && mode == Round::NearestAway && !T::IS_DOUBLE && kernels.nature != Nature::Estimated {
            return None;
        }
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
        let token = level.token()?;
        let on_lanes = Direct::on_lanes::<T>(token, (real, formats, context), (&kernels, target), is_plain);
        let on_codes = on_lanes.filter(|_| !kernels.ignores_nans && !context.subnormals().flushes_inputs()).and_then(
            |lanes| match (formats.iter().position(|&it| it != format), formats) {
                (None, _) => Some((lanes.on_codes(token, real, format)?, None)),
                (Some(index), &[own, Format::F64] | &[Format::F64, own]) if own == format => {
                    Some((Direct::beside_double(token, (operation, index), context, &kernels)?, Some(index)))
                }
                _ => None,
            },
        );
        Some(Self {
            on_lanes,
            on_codes,
            lane,
            kernels,
            target,
            passes: Passes::new::<T>(),
            tests: (rounding::quick_test::<T>, rounding::test::<T>, Limits::note::<T>),
            limits: Limits::of(operation).filter(|_| target.boundary() != [0, 1]),
            from_integers,
            specials,
            is_plain,
            store: (format != lane).then(|| Cast::on_level(lane, plain, level)),
        })
    }

    pub fn on_codes(&self) -> Option<&(Direct, Option<usize>)> {
        self.on_codes.as_ref()
    }

    /// Whether it is slower than a table, at least for some values.
    pub fn is_slow(&self) -> bool {
        self.on_lanes.is_none() || self.kernels.has_own_nans
    }

    pub fn estimates(&self) -> bool {
        self.kernels.nature == Nature::Estimated
    }

    fn has_complex_estimates(&self, tile: &Tile) -> bool {
        self.estimates() && tile.task.operation.operands()[0] == ScalarKind::Complex
    }

    /// Fills the tile's output, and adds its flags.
    pub fn run(&self, mut tile: Tile, flags: &mut Flags, History { attempts, by_class, vain_with }: &mut History) {
        loop {
            let may_give_way = self.is_plain && self.kernels.noting.is_some();
            let is_plain = self.is_plain && !(may_give_way && *vain_with == Some(*flags));
            let is_direct = self.store.is_none() && tile.output.len == tile.notes.len();
            let all = match self.run_direct(&mut tile, is_direct, flags, attempts) {
                true => 0,
                false => self.compute(&mut tile, (is_plain, is_direct), *flags),
            };
            let (len, packing) = (tile.output.len, Layout::Native.of(self.lane));
            let (staged, output) =
                (PackedSlice { bytes: &tile.staged[..packing.span(len)], packing, len }, tile.output.range(0, len));
            match &self.store {
                Some(cast) => cast.convert_in_default_state(staged, output),
                None if !is_direct => output.bytes.copy_from_slice(staged.bytes),
                None => {}
            }
            if all & WRONG != 0 && self.has_complex_estimates(&tile) {
                tile.redo_by_class(packing.span(1), flags, by_class);
            }
            if all & !u32::from(flags.bits()) == 0 || tile.redo_doubtful(all, flags, is_plain && may_give_way) {
                return;
            }
            *vain_with = Some(*flags);
        }
    }

    /// Leaves lanes as `compute` does, if the direct kernel can, and says whether it did.
    fn run_direct(&self, tile: &mut Tile, is_direct: bool, flags: &mut Flags, attempts: &mut Attempts) -> bool {
        let size = Layout::Native.of(self.lane).span(tile.notes.len());
        let (results, mut raised) =
            (if is_direct { &mut *tile.output.bytes } else { &mut tile.staged[..size] }, *flags);
        // Loading makes a signalling NaN quiet, so only the codes can show one.
        let is_done = self
            .on_lanes
            .as_ref()
            .is_some_and(|it| it.run(tile.level, (tile.operands, results), &mut raised, attempts))
            && !((attempts.looks_fully || self.kernels.ignores_nans) && tile.may_signal());
        *flags = if is_done { raised } else { *flags };
        is_done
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
                plain(level, &constants, work!()) == 0 && (is_inexact || kernels.nature == Nature::Exact)
            }
            _ if is_plain
                && integers
                    .is_some_and(|[small, _]| small(level, &constants, work!()) & !u32::from(known.bits()) == 0) =>
            {
                true
            }
            (_, Some(estimate)) if self.estimates() => {
                estimate(level, &constants, work!());
                is_inexact && target.needs_no_side() && self.tests.0(level, target, work!()) || {
                    self.tests.1(level, work!());
                    self.limits.iter().for_each(|limits| self.tests.2(level, limits, work!()));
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
        if integers.is_some() || self.has_complex_estimates(tile) {
            operands = [&ONES[..size]; 3];
        }
        (if is_plain && integers.is_none() { passes.settle_plain } else { passes.settle })(level, &target, work!())
    }
}
