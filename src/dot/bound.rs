//! A bound on the error of a sum of products, whatever the order of its additions.
//!
//! A rounding to a precision of p, in any direction, is wrong by less than u = 2^(1 - p) times the larger of its value
//! and the least normal value N. With K products and an addend, a term passes through at most K + 1 roundings, and
//! only its first can lose bits below N, as a subnormal sum is exact. So with S the sum of the terms' magnitudes,
//! and x = (K + 1) u, the error is at most ((1 + u)^(K + 1) - 1) (S + N), which is below (e^x - 1) (S + N). See
//! Higham, "Accuracy and Stability of Numerical Algorithms", sections 3.1 and 4.2.
//!
//! A unit cuts each product by less than 2^-kept times 2^top, which is at most S + N if a subnormal factor counts in
//! S as the least normal one, and N is at least 2^floor. Each of its B blocks also makes at most four other such cuts,
//! one rounding to its result bits r, and one addition in the accumulator's format to join another partial sum. So
//! the same bound holds with x = (K + 4 B) 2^-kept + B 2^-r + B u.

use super::matmul::Matmul;
use super::matrix::Matrix;
use crate::array::Workers;
use crate::bulk::Output;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, Round, Rule};
use crate::scalar::{Context, Float, Subnormals};

/// A kernel may also round a term when it applies each block's scale and each tensor's.
const SCALE_ROUNDINGS: usize = 4;

const UP: Context = Context::new(Format::F64).with_rounding(Round::Up);

/// `count` × 2^`exponent`.
fn times_power(count: usize, exponent: i32) -> Float {
    UP.scalbn(UP.from_unsigned(count as u128).value, exponent).value
}

impl Matmul {
    /// Writes, for each result, a bound on how far from the exact `a` × `b` + `c` a kernel can be if it adds in this
    /// format, in any order and any rounding mode, with or without fused multiply-adds. Under a unit, the kernel may
    /// take the unit's blocks in any order, and add partial sums in the accumulator's format.
    ///
    /// A bound is infinite if a term is not finite, or the accumulator might overflow. The errors are those of
    /// [`run`](Self::run), and a context that flushes subnormals is one too.
    ///
    /// ```
    /// use everyfloat::{Format, Matmul, Matrix};
    ///
    /// let (a, mut bound) = (Matrix::new(Format::F32, &[1.0_f32, -1.0, 1.0], 1, 3)?, [0.0]);
    /// Matmul::new(Format::F32).error_bounds(a, a.transposed(), None, &mut bound)?;
    /// assert!((12.0..12.001).contains(&(bound[0] / f64::from(f32::EPSILON))));
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn error_bounds(&self, a: Matrix, b: Matrix, c: Option<Matrix>, bounds: &mut [f64]) -> Result<()> {
        self.error_bounds_on([a, b], c, bounds, Workers::parallel_if(self.parallel))
    }

    /// As [`error_bounds`](Self::error_bounds), on these workers.
    pub fn error_bounds_on(
        &self,
        factors: [Matrix; 2],
        c: Option<Matrix>,
        bounds: &mut (impl Output + ?Sized),
        workers: Workers,
    ) -> Result<()> {
        let mut bounds = bounds.view_mut(Format::F64)?;
        let rule = self.check(factors, c, (factors[0].shape().0, factors[1].shape().1))?;
        let (format, zero) = (self.context.format(), Float::from(0.0_f64));
        if self.context.subnormals() != Subnormals::Keep {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "there is no error bound for a kernel that flushes subnormals",
            ));
        }
        let least = |matrix: Matrix| rule.map_or(zero, |rule| times_power(1, rule.least_exponent(matrix.format())));
        let magnitudes = factors.map(|matrix| matrix.magnitudes(least(matrix)));
        let exact = Matmul { context: UP, unit: None, ..*self };
        exact.run_on(magnitudes, c.map(|c| c.magnitudes(zero)), &mut bounds, workers)?;

        let extra = if factors.iter().any(Matrix::is_scaled) { SCALE_ROUNDINGS } else { 0 };
        let growth = UP.expm1(roundings(factors[0].shape().1 + extra, format, rule)).value;
        let normal = times_power(1, format.min_exponent().max(rule.and_then(|rule| rule.floor).unwrap_or(i32::MIN)));
        for bound in bounds.bytes.as_chunks_mut().0.iter_mut().filter(|bound| **bound != [0; 8]) {
            let sum = Float::from(f64::from_le_bytes(*bound));
            let error = UP.mul(growth, UP.add(sum, normal).value).value;
            let is_safe = error.is_finite() && UP.add(sum, error).value.total_cmp(format.largest()).is_le();
            *bound = if is_safe { error.to_f64() } else { f64::INFINITY }.to_le_bytes();
        }
        Ok(())
    }
}

/// x, for `len` products.
fn roundings(len: usize, accumulator: Format, rule: Option<Rule>) -> Float {
    let last_place = -(accumulator.fraction_bits() as i32);
    let Some(rule) = rule else { return times_power(len + 1, last_place) };
    let blocks = len.next_multiple_of(rule.step()) / rule.block;
    let cuts = times_power(len + 4 * blocks, -rule.kept_bits);
    UP.sum(&[times_power(blocks, -rule.result_bits()), times_power(blocks, last_place)], cuts).value
}
