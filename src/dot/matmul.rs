//! `Matmul`: checking the shapes, choosing a kernel, and sharing the results among threads.

use alloc::string::ToString;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ops::Range;

use fearless_simd::Level;

use super::adder::Adder;
use super::exact::{Scales, Specials};
use super::exact_kernel::{Digits, Sums};
use super::matrix::{Matrix, check_len};
use super::panel::{COLUMNS, Lines, ROWS, map_indices};
use super::rows::Rows;
use super::total::Total;
use super::unit_kernel::{Factors, Kernel};
use crate::array::Workers;
use crate::bulk::Output;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, Rule, Unit};
use crate::packed::{PackedSliceMut, Writer};
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::vector::VectorLevel;

const MOST_TERMS: u64 = 1 << 32;

/// A product with no more rows or columns than this is thin: most of a tile would be padding.
const THIN: usize = 3;

/// So is one with up to this many results, if its lines are longer than `LONG`, as their panels would take much memory.
const FEW_RESULTS: usize = 128;
const LONG: usize = 1 << 14;

/// The rows and columns of results in one task. Its rows stay in the second-level cache while its columns pass by.
const TASK: [usize; 2] = [8 * ROWS, 8 * COLUMNS];

/// About so many tasks run side by side, and their results are held until all are done.
const WAVE: usize = 64;

/// Multiplies matrices, with the bits that [`Context::dot`] or [`Unit::dot`] gives for each result.
///
/// ```
/// use everyfloat::{Flags, Format, Matmul, Matrix};
///
/// let a = Matrix::new(Format::F32, &[1e20_f32, 1.0, -1e20, 2.0, 3.0, 4.0], 2, 3)?;
/// let b = Matrix::new(Format::F8E4M3FN, &[0x38_u8; 3], 3, 1)?;
/// let mut d = [0.0_f32; 2];
/// assert_eq!(Matmul::new(Format::F32).run(a, b, None, &mut d)?, Flags::NONE);
/// assert_eq!(d, [1.0, 9.0]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Matmul {
    pub(super) context: Context,
    pub(super) unit: Option<Unit>,
    pub(super) parallel: bool,
    pub(super) level: VectorLevel,
}

impl Matmul {
    /// Computes each sum exactly, and rounds it once into a [`Context`], or a [`Format`] with the default options.
    pub fn new(target: impl Into<Context>) -> Self {
        Self { context: target.into(), unit: None, parallel: false, level: VectorLevel::best() }
    }

    /// Computes each sum as `unit` does, in order, with an accumulator and results of this format.
    pub fn like(unit: Unit, accumulator: Format) -> Self {
        Self { unit: Some(unit), ..Self::new(accumulator) }
    }

    /// Sets whether to run on the threads of rayon's current pool. The results are the same.
    #[cfg(feature = "parallel")]
    pub fn with_parallel(self, parallel: bool) -> Self {
        Self { parallel, ..self }
    }

    /// Runs on `level`, and not the best one. If this machine lacks it, running is an error.
    pub fn with_level(self, level: VectorLevel) -> Self {
        Self { level, ..self }
    }

    /// Writes `a` × `b` + `c` to `output` by rows, and returns the flags of all the results. Without `c`, it adds +0.
    ///
    /// It is an error, and nothing is written, if the shapes disagree, a sum has over 2^32 products, `c` is scaled, or
    /// the context is like a library. So it is if a unit lacks the formats, is given a scaled matrix, or `c` is not
    /// in its accumulator's format.
    pub fn run(&self, a: Matrix, b: Matrix, c: Option<Matrix>, output: &mut (impl Output + ?Sized)) -> Result<Flags> {
        self.run_on([a, b], c, output, Workers::parallel_if(self.parallel))
    }

    /// As [`run`](Self::run), on these workers.
    pub fn run_on(
        &self,
        factors: [Matrix; 2],
        c: Option<Matrix>,
        output: &mut (impl Output + ?Sized),
        workers: Workers,
    ) -> Result<Flags> {
        self.multiply(factors, c, output.view_mut(self.context.format())?, workers)
    }

    /// Writes, for each row of `a`, its dot product with that row of `b`, or its sum if there is no `b`. `c` is a column of
    /// addends. Returns the flags of all the results.
    ///
    /// The errors are those of [`run`](Self::run) and of [`Workers`]. A unit has no sum.
    ///
    /// ```
    /// use everyfloat::{Format, Matmul, Matrix, Workers};
    ///
    /// let (a, mut sums) = (Matrix::new(Format::F32, &[1e20_f32, 1.0, -1e20, 2.0, 3.0, 4.0], 2, 3)?, [0.0_f32; 2]);
    /// Matmul::new(Format::F32).run_rows(a, None, None, &mut sums, Workers::SERIAL)?;
    /// assert_eq!(sums, [1.0, 9.0]);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn run_rows(
        &self,
        a: Matrix,
        b: Option<Matrix>,
        c: Option<Matrix>,
        output: &mut (impl Output + ?Sized),
        workers: Workers,
    ) -> Result<Flags> {
        let ((rows, len), mut output) = (a.shape(), output.view_mut(self.context.format())?);
        let error = |kind, message| Err(Error::new(kind, message));
        let rule = match (b.map(|b| b.shape()), &self.unit) {
            (Some((height, width)), _) if (height, width) != (rows, len) => {
                return error(
                    ErrorKind::Mismatch,
                    format!("cannot pair the rows of {rows} by {len} and {height} by {width}"),
                );
            }
            (None, Some(unit)) => return error(ErrorKind::Unsupported, unit.has_only_dot().to_string()),
            _ => self.check([a, b.unwrap_or(a).transposed()], c, (rows, 1))?,
        };
        check_len("results", [rows, 1], output.len)?;
        let job = Rows {
            context: self.context,
            level: self.level,
            adder: rule.map(Adder::new),
            a,
            b: b.map(|b| (b, None)),
            workers,
        };
        job.run(&|row| c.map(|c| c.get(row, 0)), (0..rows, 1), &mut output)
    }

    /// The unit's rule for these operands, if there is a unit, or an error if they do not suit results of this shape.
    pub(super) fn check(
        &self,
        [a, b]: [Matrix; 2],
        c: Option<Matrix>,
        results: (usize, usize),
    ) -> Result<Option<Rule>> {
        self.level.check()?;
        let ((m, k), (inner, n), format) = (a.shape(), b.shape(), self.context.format());
        let (kind, message) = match (c.map(|c| c.shape()), &self.unit) {
            _ if k != inner => (ErrorKind::Mismatch, format!("cannot multiply {m} by {k} and {inner} by {n}")),
            (Some((rows, columns)), _) if (rows, columns) != results => {
                let (m, n) = results;
                (ErrorKind::Mismatch, format!("the product is {m} by {n}, but the addend is {rows} by {columns}"))
            }
            _ if k as u64 > MOST_TERMS => (ErrorKind::Limit, format!("a dot product has at most 2^32 terms, not {k}")),
            _ if c.is_some_and(|c| c.is_scaled()) => (ErrorKind::Unsupported, "the addend cannot be scaled".into()),
            (_, Some(unit)) if a.is_scaled() || b.is_scaled() => {
                (ErrorKind::Unsupported, format!("{unit} takes no scaled matrix: only the exact product does"))
            }
            (_, Some(unit)) => {
                let rule = unit.rule([a.format(), b.format()], format)?;
                return c.map_or(Ok(()), |c| unit.check_addend(c.format(), format)).map(|()| Some(rule));
            }
            (_, None) => return self.context.check_arithmetic("dot").map(|()| None),
        };
        Err(Error::new(kind, message))
    }

    fn multiply(
        &self,
        [a, b]: [Matrix; 2],
        c: Option<Matrix>,
        mut output: PackedSliceMut,
        workers: Workers,
    ) -> Result<Flags> {
        let ((m, len), n) = (a.shape(), b.shape().1);
        let (rule, b) = (self.check([a, b], c, (m, n))?, b.transposed());
        check_len("results", [m, n], output.len)?;
        let rows = |a, b, line| Rows {
            context: self.context,
            level: self.level,
            adder: rule.map(Adder::new),
            a,
            b: Some((b, Some(line))),
            workers,
        };
        if m * n <= FEW_RESULTS && len > LONG || if rule.is_some() { m * n <= THIN } else { m.min(n) <= THIN } {
            // A unit may treat its two factors differently, so only the exact product exchanges them.
            let by_columns = n <= m || rule.is_some();
            return (0..if by_columns { n } else { m }).try_fold(Flags::NONE, |flags, line| {
                let raised = match by_columns {
                    true => rows(a, b, line).run(&|row| c.map(|c| c.get(row, line)), (line..m * n, n), &mut output),
                    false => rows(b, a, line).run(
                        &|column| c.map(|c| c.get(line, column)),
                        (line * n..m * n, 1),
                        &mut output,
                    ),
                };
                Ok(flags | raised?)
            });
        }
        let (way, scales) = (self.way(a, b, rule, workers)?, Matrix::tensor_scales(&[a, b]));
        let job = Job { rows: rows(a, b, 0), b, c, scales, way };
        let across = n.div_ceil(TASK[1]);
        let area = |task: usize| {
            let [row, column] = [task / across * TASK[0], task % across * TASK[1]];
            [row..m.min(row + TASK[0]), column..n.min(column + TASK[1])]
        };
        let (tasks, mut flags) = (m.div_ceil(TASK[0]) * across, Flags::NONE);
        let mut writer = Writer::new(output.packing, output.bytes);
        // A wave has whole rows, so that the output is written in order.
        let wave = usize::next_multiple_of(WAVE, across.max(1));
        for first in (0..tasks).step_by(wave) {
            let done = map_indices(wave.min(tasks - first), workers, &|task| job.run(area(first + task)))?;
            for (band, task) in done.chunks(across).zip((first..).step_by(across)) {
                let height = area(task)[0].len();
                for (row, (codes, raised)) in (0..height).flat_map(|row| band.iter().map(move |task| (row, task))) {
                    let width = codes.len() / height;
                    codes[row * width..][..width].iter().for_each(|&code| writer.push(code));
                    flags |= *raised;
                }
            }
        }
        writer.finish();
        Ok(flags)
    }

    /// `b` is transposed, so that the lines of both are rows.
    fn way(&self, a: Matrix, b: Matrix, rule: Option<Rule>, workers: Workers) -> Result<Way> {
        let (len, formats) = (a.shape().1, [a.format(), b.format()]);
        let Some(level) = self.level.token().filter(|_| len > 0) else { return Ok(Way::Scalar) };
        let lines = |matrix| Lines::new(&matrix, self.level, self.context.subnormals().flushes_inputs());
        Ok(match rule.map(|rule| Kernel::new(rule, formats)) {
            Some(Some(kernel)) => Way::Unit(
                level,
                kernel,
                lines(a)?.panels(ROWS, workers, &|lines, panel| kernel.factors(lines, panel, len, formats[0]))?,
                lines(b)?.panels(COLUMNS, workers, &|lines, panel| kernel.factors(lines, panel, len, formats[1]))?,
            ),
            None if formats.iter().all(|&format| Format::F64.holds(format)) => Way::Exact(
                level,
                lines(a)?.panels(ROWS, workers, &|lines, panel| Digits::new(lines, panel, len))?,
                lines(b)?.panels(COLUMNS, workers, &|lines, panel| Digits::new(lines, panel, len))?,
            ),
            _ => Way::Scalar,
        })
    }
}

/// A kernel, with the panels of both matrices.
enum Way {
    Scalar,
    Exact(Level, Vec<Digits<ROWS>>, Vec<Digits<COLUMNS>>),
    Unit(Level, Kernel, Vec<Factors<ROWS>>, Vec<Factors<COLUMNS>>),
}

struct Job<'a> {
    /// It has the left matrix, and computes single results.
    rows: Rows<'a>,
    /// The right matrix, transposed.
    b: Matrix<'a>,
    c: Option<Matrix<'a>>,
    scales: Scales,
    way: Way,
}

impl Job<'_> {
    /// The codes of these results by rows, and their flags.
    fn run(&self, [rows, columns]: [Range<usize>; 2]) -> Result<(Vec<u128>, Flags)> {
        let (mut codes, mut flags, mut sums) = (vec![0; rows.len() * columns.len()], Flags::NONE, Sums::default());
        for left in columns.clone().step_by(COLUMNS) {
            for top in rows.clone().step_by(ROWS) {
                self.rows.workers.check()?;
                let (height, width) = (ROWS.min(rows.end - top), COLUMNS.min(columns.end - left));
                let mut tile = [[0.0; COLUMNS]; ROWS];
                match &self.way {
                    Way::Scalar => {}
                    Way::Exact(level, a, b) => sums.compute(*level, &a[top / ROWS], &b[left / COLUMNS]),
                    Way::Unit(level, kernel, a, b) => {
                        for (c, i) in self.c.iter().flat_map(|c| (0..height).map(move |i| (c, i))) {
                            (0..width).for_each(|j| tile[i][j] = c.get(top + i, left + j).to_f64());
                        }
                        kernel.run(*level, &a[top / ROWS], &b[left / COLUMNS], &mut tile);
                    }
                }
                for (i, row) in (top..top + height).enumerate() {
                    for (j, column) in (left..left + width).enumerate() {
                        let quick = match &self.way {
                            Way::Scalar => None,
                            Way::Exact(..) => self.finish(&sums, [i, j], self.addend(row, column)),
                            Way::Unit(_, kernel, ..) => Some(kernel.result(tile[i][j])),
                        };
                        let result = quick.map_or_else(|| self.scalar(row, column), Ok)?;
                        codes[(row - rows.start) * columns.len() + column - columns.start] = result.value.to_bits();
                        flags |= result.flags;
                    }
                }
            }
        }
        Ok((codes, flags))
    }

    #[inline]
    fn addend(&self, row: usize, column: usize) -> Option<Float> {
        self.c.as_ref().map(|c| c.get(row, column))
    }

    /// Rounds a result of the tile, unless the digits do not hold it, or the sign of a zero depends on those of the products.
    #[inline(always)]
    fn finish(&self, sums: &Sums, place: [usize; 2], addend: Option<Float>) -> Option<Rounded> {
        let products = &mut Total::default();
        sums.add_to(products, place)?;
        self.scales.finish(self.rows.context, products, Specials::default(), addend)
    }

    #[inline(never)]
    fn scalar(&self, row: usize, column: usize) -> Result<Rounded> {
        let (context, a, addend) = (self.rows.context, &self.rows.a, self.addend(row, column));
        // If any products are not finite, they alone decide the sum.
        if let Way::Exact(_, left, right) = &self.way {
            let specials = [left[row / ROWS].specials(row % ROWS), right[column / COLUMNS].specials(column % COLUMNS)];
            if specials.iter().any(|indices| !indices.is_empty()) {
                let factors = |&index| [a.get(row, index), self.b.get(column, index)].map(|it| context.operand(it));
                let mut factors = specials.into_iter().flatten().map(factors);
                return Ok(context.sum_of_products(&mut factors, self.scales, addend.unwrap_or(Float::from(0.0_f32))));
            }
        }
        Rows { b: Some((self.b, Some(column))), ..self.rows }.scalar(row, addend)
    }
}
