//! Exact sums and dot products of long lines, which need no copy of their matrix.
//!
//! An `estimate` decides most of them. For the others, a tile of terms is loaded as `f64`, multiplied without error, and
//! added into `bins`. If a line is contiguous, its terms fill all the lanes. If the lines lie side by side, each has a lane
//! of its own.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::Level;

use super::bins::{Bins, GROUP, LARGEST, largest};
use super::estimate::{self, Estimate, Estimator, InLanes};
use super::exact::{Scales, Specials};
use super::load::Side;
use super::matrix::Matrix;
use super::total::Total;
use crate::array::{Workers, grow};
use crate::error::Result;
use crate::format::Format;
use crate::scalar::{Context, Float, Rounded};
use crate::vector::{Real, VectorLevel, in_default_state, power_of_two, vectorized};

/// The terms in a tile. With a second factor's, they stay in the first-level cache.
const TILE: usize = 2048;

/// The most lines that lie side by side in a tile.
const WIDEST: usize = 512;

/// The terms in a task.
const TASK: usize = 1 << 18;

/// The rounding error of a product is exact unless that is below this.
const TINY: f64 = power_of_two(-960);

/// So many terms in a line make it worth estimating. The sum of fewer is often exact.
const FEWEST_TO_ESTIMATE: usize = 17;

/// After this many blocks of lines in a row have needed their exact sums, only one in so many is estimated.
const PATIENCE: usize = 8;

impl Side<'_, f64> {
    /// Fills `values` with those from `start` on, `step` apart.
    fn load(&self, start: usize, step: usize, values: &mut [f64], spare: &mut Vec<f64>) -> Result<()> {
        match step {
            1 => self.loader.load(start, values),
            ..=16 => {
                self.loader.load(start, grow(spare, (values.len() - 1) * step + 1)?);
                values.iter_mut().enumerate().for_each(|(index, value)| *value = spare[index * step]);
            }
            _ => values
                .chunks_mut(1)
                .enumerate()
                .for_each(|(index, value)| self.loader.load(start + index * step, value)),
        }
        Ok(())
    }

    /// Fills a tile, whose rows have `width` lanes. With one line, that fills the rows in turn.
    fn load_tile(&self, area: &Area, values: &mut [f64], spare: &mut Vec<f64>) -> Result<()> {
        let (Area { lines, indices, width }, [across, along]) = (area, self.steps);
        let start = self.place(lines.start, indices.start);
        if lines.len() == 1 {
            values[indices.len()..].fill(0.0);
            return self.load(start, along, &mut values[..indices.len()], spare);
        } else if across == 1 && along == *width && lines.len() == *width {
            return self.load(start, 1, values, spare);
        } else if across == 0 {
            let shared = &mut [0.0; TILE / GROUP][..indices.len()];
            self.load(start, along, shared, spare)?;
            values.chunks_mut(*width).zip(shared).for_each(|(row, value)| row.fill(*value));
            return Ok(());
        }
        values.chunks_mut(*width).enumerate().try_for_each(|(index, row)| {
            row[lines.len()..].fill(0.0);
            self.load(start + index * along, across, &mut row[..lines.len()], spare)
        })
    }

    fn may_signal(&self, Area { lines, indices, .. }: &Area) -> bool {
        let span = |lines: &Range<usize>, indices: Range<usize>| {
            let start = self.place(lines.start, indices.start);
            self.loader.may_signal(start, self.place(lines.end - 1, indices.end - 1) + 1 - start)
        };
        if lines.len() == 1 { span(lines, indices.clone()) } else { indices.clone().any(|it| span(lines, it..it + 1)) }
    }
}

/// The terms of a tile.
struct Area {
    lines: Range<usize>,
    indices: Range<usize>,
    width: usize,
}

/// What a lane has met, as bits.
const POSITIVE_INFINITY: u64 = 1;
const NEGATIVE_INFINITY: u64 = 2;
const NAN: u64 = 4;
const INVALID: u64 = 8;
/// A term that only the scalar sum can take.
const UNUSUAL: u64 = 16;

/// Sums of parts of some lines, which are estimates or are exact.
#[derive(Default)]
struct Partial {
    estimates: Vec<Estimate>,
    totals: Vec<Total>,
    met: Vec<u64>,
}

#[derive(Default)]
struct Buffers {
    estimating: estimate::Buffers,
    tiles: [Vec<f64>; 4],
    spare: Vec<f64>,
    bins: Bins,
    /// The indices and the count of lines for which the second tile holds shared factors.
    shared: Option<(Range<usize>, usize)>,
    /// The lanes in a row of `bins`.
    width: usize,
}

/// What a thread keeps between blocks of lines.
#[derive(Default)]
struct Own {
    buffers: Buffers,
    partial: Partial,
    results: Vec<Option<Rounded>>,
    /// The blocks in a row in which no estimate decided anything.
    failures: usize,
}

pub(super) struct LineSums<'a> {
    context: Context,
    level: Level,
    a: Side<'a, f64>,
    b: Option<Side<'a, f64>>,
    estimator: Option<Box<dyn Estimator + 'a>>,
    is_side_by_side: bool,
    has_exact_products: bool,
    /// The number of lines, and of terms in each.
    count: usize,
    len: usize,
}

impl<'a> LineSums<'a> {
    /// For the sum of each row of `a`, times that row of `b` or the one that it names. It needs formats that `f64` holds.
    pub fn new(
        context: Context,
        level: VectorLevel,
        a: Matrix<'a>,
        b: Option<(Matrix<'a>, Option<usize>)>,
    ) -> Option<Self> {
        let matrices = || [Some(a), b.map(|it| it.0)].into_iter().flatten();
        let token = level.token().filter(|_| matrices().all(|it| Format::F64.holds(it.format)))?;
        let bits = |it: Matrix| it.format.precision() + it.scales.map_or(0, |(format, _)| format.scale().precision());
        let has_exact_products =
            matrices().all(|it| Format::F32.holds(it.format)) && matrices().map(bits).sum::<u32>() <= 53;
        let (count, len) = a.shape();
        let is_side_by_side = count >= 4 && (a.strides()[0] == 1 || len <= 16);
        let lies_well = |(matrix, shared): (Matrix, Option<usize>)| match is_side_by_side {
            true => matrix.strides()[0] == 1 || shared.is_some(),
            false => matrix.strides()[1] == 1,
        };
        let (precision, are_short) =
            (context.format().precision(), matrices().all(|it| Format::F32.holds(it.format) && !it.is_scaled()));
        let estimator: Option<Box<dyn Estimator>> = match precision {
            _ if len < FEWEST_TO_ESTIMATE || !lies_well((a, None)) || !b.is_none_or(lies_well) => None,
            ..=24 if are_short => Some(Box::new(InLanes::<f32>(
                token,
                Side::new((a, None), level, context),
                b.map(|b| Side::new(b, level, context)),
            ))),
            ..=53 => Some(Box::new(InLanes::<f64>(
                token,
                Side::new((a, None), level, context),
                b.map(|b| Side::new(b, level, context)),
            ))),
            _ => None,
        };
        Some(Self {
            context,
            level: token,
            a: Side::new((a, None), level, context),
            b: b.map(|b| Side::new(b, level, context)),
            estimator,
            is_side_by_side,
            has_exact_products,
            count,
            len,
        })
    }

    /// Gives `put` the number of each line and its result, from any thread, or `None` if it needs the scalar sum.
    pub fn run<State: Default>(
        &self,
        (scales, addend): (Scales, &(dyn Fn(usize) -> Option<Float> + Sync)),
        workers: Workers,
        put: impl Fn(&mut State, usize, Option<Rounded>) -> Result<()> + Sync,
        mut finish: impl FnMut(State) + Send,
    ) -> Result<()> {
        let block = if self.is_side_by_side { WIDEST } else { 1 };
        let (blocks, piece) = (self.count.div_ceil(block), TASK / block.min(self.count.max(1)));
        let estimator = self.estimator.as_deref().filter(|_| scales == Scales::default());
        // Either each thread takes whole blocks of lines, or the few long lines are cut into pieces for them.
        let shares_lines = blocks <= 4 && self.len > piece;
        let sum =
            |lines: Range<usize>, estimator: Option<&dyn Estimator>, buffers: &mut Buffers, whole: &mut Partial| {
                let add = |start: usize, buffers: &mut Buffers, partial: &mut Partial| {
                    let (lines, indices) = (lines.clone(), start..self.len.min(start + piece));
                    let Some(estimator) = estimator else { return self.add(lines, indices, buffers, partial) };
                    partial.estimates.resize(lines.len(), Estimate::default());
                    estimator.add(lines, indices, &mut buffers.estimating, &mut partial.estimates)
                };
                let mut starts = (0..self.len).step_by(piece);
                whole.clear();
                if shares_lines {
                    let task = |(buffers, partial): &mut (Buffers, Partial), start| add(start, buffers, partial);
                    return workers.run(starts, task, |(_, partial)| in_default_state(|| whole.merge(partial)));
                }
                starts.try_for_each(|start| {
                    if start > 0 { workers.check() } else { Ok(()) }.and_then(|()| add(start, buffers, whole))
                })
            };
        let each = if shares_lines { 1 } else { (piece / self.len).max(1) };
        let task = |(state, own): &mut (State, Own), first: usize| {
            let Own { buffers, partial, results, failures } = own;
            for lines in (first..blocks.min(first + each)).map(|it| it * block..self.count.min((it + 1) * block)) {
                results.clear();
                if let Some(estimator) = estimator.filter(|_| *failures < PATIENCE || *failures % PATIENCE == 0) {
                    sum(lines.clone(), Some(estimator), buffers, partial)?;
                    results.extend(
                        partial
                            .estimates
                            .iter()
                            .zip(lines.clone())
                            .map(|(it, line)| it.round(self.context, addend(line))),
                    );
                }
                results.resize(lines.len(), None);
                *failures = if results.iter().all(Option::is_none) { *failures + 1 } else { 0 };
                // Lines that are in doubt are summed exactly, with those that lie within a group of them.
                let mut done = 0;
                while let Some(start) = (done..lines.len()).find(|&it| results[it].is_none()) {
                    done = start;
                    while let Some(next) = (done..lines.len().min(done + GROUP)).rfind(|&it| results[it].is_none()) {
                        done = next + 1;
                    }
                    // One line alone would be read a value at a time.
                    let start = if done - start == 1 && lines.len() > 1 { start.min(lines.len() - 2) } else { start };
                    done = done.max(lines.len().min(start + 2));
                    sum(lines.start + start..lines.start + done, None, buffers, partial)?;
                    for ((total, &met), index) in partial.totals.iter_mut().zip(&partial.met).zip(start..) {
                        results[index] = specials(met)
                            .and_then(|it| scales.finish(self.context, total, it, addend(lines.start + index)));
                    }
                }
                results.iter().zip(lines).try_for_each(|(&result, line)| put(state, line, result))?;
            }
            Ok(())
        };
        let sharing = if shares_lines { Workers::SERIAL } else { workers };
        sharing.run((0..blocks).step_by(each), task, |(state, _)| finish(state))
    }

    /// Adds the terms of some lines at some indices.
    fn add(
        &self,
        lines: Range<usize>,
        indices: Range<usize>,
        buffers: &mut Buffers,
        partial: &mut Partial,
    ) -> Result<()> {
        let (level, width) = (self.level, lines.len().next_multiple_of(GROUP));
        if buffers.width != width {
            (buffers.bins, buffers.width) = (Bins::default(), width);
        }
        partial.totals.resize_with(lines.len(), Total::default);
        partial.met.resize(lines.len(), 0);
        let Buffers { tiles: [a, b, products, errors], spare, bins, shared, .. } = buffers;
        let step = if lines.len() == 1 { TILE } else { TILE / width };
        for start in indices.clone().step_by(step) {
            let area = Area { lines: lines.clone(), indices: start..indices.end.min(start + step), width };
            let len =
                if lines.len() == 1 { area.indices.len().next_multiple_of(GROUP) } else { area.indices.len() * width };
            let terms = grow(products, len)?;
            let errors = grow(errors, if self.b.is_some() && !self.has_exact_products { len } else { 0 })?;
            let mut factors = None;
            let mut most = if let Some(side) = &self.b {
                self.a.load_tile(&area, grow(a, len)?, spare)?;
                // Factors that all lines share may still be there.
                let place = (side.steps[0] == 0).then(|| (area.indices.clone(), lines.len()));
                if place.is_none() || place != *shared {
                    side.load_tile(&area, grow(b, len)?, spare)?;
                    *shared = place;
                }
                let ((a, b), terms, errors) = (*factors.insert((&a[..], &b[..])), &mut *terms, &mut *errors);
                vectorized!(level, FUSED => multiply::<FUSED>(a, b, terms, errors))
            } else {
                self.a.load_tile(&area, terms, spare)?;
                let terms = &*terms;
                vectorized!(level, FUSED => largest(terms))
            };
            if most >= LARGEST.to_bits() {
                let (met, terms, errors) = (grow(spare, width)?, &mut *terms, &mut *errors);
                let lanes = bytemuck::cast_slice_mut(met);
                most = vectorized!(level, FUSED => sift(factors, terms, errors, lanes));
                let lanes: &[u64] = bytemuck::cast_slice(spare);
                let all = lanes.iter().fold(0, |all, met| all | met);
                let signals = all & NAN != 0
                    && [Some(&self.a), self.b.as_ref()].into_iter().flatten().any(|it| it.may_signal(&area));
                for (met, &own) in partial.met.iter_mut().zip(lanes) {
                    let own = if lines.len() == 1 { all } else { own };
                    *met |= own | if signals && own & NAN != 0 { UNUSUAL } else { 0 };
                }
            }
            bins.add(level, terms, width, most);
            if !errors.is_empty() {
                let lows = &*errors;
                let most = vectorized!(level, FUSED => largest(lows));
                bins.add(level, errors, width, most);
            }
            if bins.is_full() {
                bins.empty(&mut partial.totals);
            }
        }
        bins.empty(&mut partial.totals);
        Ok(())
    }
}

/// The terms of a line that were not finite, unless it needs the scalar sum.
fn specials(met: u64) -> Option<Specials> {
    (met & UNUSUAL == 0).then_some(Specials {
        infinities: [met & POSITIVE_INFINITY != 0, met & NEGATIVE_INFINITY != 0],
        nan: met & NAN != 0,
        invalid: met & INVALID != 0,
    })
}

impl Partial {
    fn clear(&mut self) {
        self.estimates.clear();
        self.totals.clear();
        self.met.clear();
    }

    fn merge(&mut self, other: Self) {
        if self.totals.is_empty() && self.estimates.is_empty() {
            return *self = other;
        }
        self.estimates.iter_mut().zip(other.estimates).for_each(|(estimate, other)| estimate.add(other));
        self.totals.iter_mut().zip(other.totals).for_each(|(total, other)| total.merge(other));
        self.met.iter_mut().zip(other.met).for_each(|(met, other)| *met |= other);
    }
}

/// Writes the products, and their errors unless there is no room for those. Returns the bits of the largest product, or
/// of `LARGEST` if some error may be wrong, which is then that too.
#[inline(always)]
fn multiply<const FUSED: bool>(a: &[f64], b: &[f64], products: &mut [f64], errors: &mut [f64]) -> u64 {
    if errors.is_empty() {
        for ((a, b), product) in a.iter().zip(b).zip(&mut *products) {
            *product = a * b;
        }
        return largest(products);
    }
    let mut unusual = 0;
    for (((&a, &b), product), error) in a.iter().zip(b).zip(&mut *products).zip(errors) {
        *product = a * b;
        let is_usual = (product.abs() > TINY) & (a.abs() < LARGEST) & (b.abs() < LARGEST) & (product.abs() < LARGEST);
        let is_exact = (a == 0.0) | (b == 0.0) | !a.is_finite() | !b.is_finite();
        *error = if is_usual {
            a.excess::<FUSED>(b, *product)
        } else if is_exact {
            0.0
        } else {
            LARGEST
        };
        unusual |= if is_usual | is_exact { 0 } else { error.to_bits() };
    }
    largest(products).max(unusual)
}

/// Notes for each lane the terms that the bins cannot take, and replaces them by zeros. Returns as `largest` does.
#[inline(always)]
fn sift(factors: Option<(&[f64], &[f64])>, terms: &mut [f64], errors: &mut [f64], lanes: &mut [u64]) -> u64 {
    lanes.fill(0);
    let (width, bit) = (lanes.len(), |condition: bool, bit: u64| if condition { bit } else { 0 });
    for (start, row) in (0..).step_by(width).zip(terms.chunks_exact_mut(width)) {
        if let Some((a, b)) = factors {
            for (((a, b), term), met) in a[start..].iter().zip(&b[start..]).zip(&*row).zip(&mut *lanes) {
                *met |= bit(term.is_nan() & !a.is_nan() & !b.is_nan(), INVALID);
            }
        }
        for (error, met) in errors.get_mut(start..).unwrap_or_default().iter_mut().zip(&mut *lanes) {
            *met |= bit(*error == LARGEST, UNUSUAL);
            *error = if *error == LARGEST { 0.0 } else { *error };
        }
        for (term, met) in row.iter_mut().zip(&mut *lanes) {
            let is_small = term.abs() < LARGEST;
            *met |= bit(*term == f64::INFINITY, POSITIVE_INFINITY) | bit(*term == f64::NEG_INFINITY, NEGATIVE_INFINITY);
            *met |= bit(term.is_nan(), NAN) | bit(!is_small & term.is_finite(), UNUSUAL);
            *term = if is_small { *term } else { 0.0 };
        }
    }
    largest(terms)
}
