//! One result for each row of a matrix: its sum, or its dot product with another row. A thin matrix product is a few of these.

use alloc::vec::Vec;
use core::ops::Range;

use super::adder::Adder;
use super::exact::{ONE, Scales};
use super::lines::LineSums;
use super::matrix::Matrix;
use crate::array::Workers;
use crate::error::{Error, Result};
use crate::packed::PackedSliceMut;
use crate::scalar::{Context, Flags, Float, Rounded};
use crate::vector::VectorLevel;

/// The scalar sum asks whether to stop after so many terms.
const BETWEEN_CHECKS: usize = 1 << 16;

/// Fewer terms in all do not repay preparing the kernel.
const FEWEST_TERMS: usize = 16;

pub(super) struct Rows<'a> {
    pub context: Context,
    pub level: VectorLevel,
    pub adder: Option<Adder>,
    pub a: Matrix<'a>,
    /// The second factors, and which row of them all share, if they do.
    pub b: Option<(Matrix<'a>, Option<usize>)>,
    pub workers: Workers<'a>,
}

/// The results that a thread has yet to write, each after the number of its row.
type Found = (Vec<(usize, u128)>, Flags);

impl Rows<'_> {
    fn scales(&self) -> Scales {
        self.b.map_or_else(|| Matrix::tensor_scales(&[self.a]), |(b, _)| Matrix::tensor_scales(&[self.a, b]))
    }

    /// Writes the results to `output`, at every `step`-th of `places`.
    pub fn run(
        &self,
        addend: &(dyn Fn(usize) -> Option<Float> + Sync),
        (places, step): (Range<usize>, usize),
        output: &mut PackedSliceMut,
    ) -> Result<Flags> {
        let ((rows, len), mut flags) = (self.a.shape(), Flags::NONE);
        let put = |(codes, flags): &mut Found, row: usize, quick: Option<Rounded>| {
            let result = quick.map_or_else(|| self.scalar(row, addend(row)), Ok)?;
            codes.try_reserve(1).map_err(|_| Error::out_of_memory(2 * size_of_val(&codes[..])))?;
            codes.push((row, result.value.to_bits()));
            *flags |= result.flags;
            Ok(())
        };
        let write = |(codes, raised): Found| {
            codes
                .into_iter()
                .for_each(|(row, code)| output.set(places.start + row * step, code).expect("it has that row"));
            flags |= raised;
        };
        let has_kernel = self.adder.is_none() && len > 0 && rows * len >= FEWEST_TERMS;
        match has_kernel.then(|| LineSums::new(self.context, self.level, self.a, self.b)).flatten() {
            Some(sums) => sums.run((self.scales(), addend), self.workers, put, write)?,
            None => self.workers.run(0..rows, |found, row| put(found, row, None), write)?,
        }
        Ok(flags)
    }

    /// The result for a row, by the scalar operation.
    pub fn scalar(&self, row: usize, addend: Option<Float>) -> Result<Rounded> {
        let (context, len, mut stopped) = (self.context, self.a.shape().1, Ok(()));
        let second = |index| self.b.as_ref().map(|(b, shared)| b.get(shared.unwrap_or(row), index));
        let result = match &self.adder {
            Some(adder) => {
                let (piece, mut value) =
                    (adder.whole_steps(BETWEEN_CHECKS), addend.unwrap_or(Float::from_code(context.format(), 0)));
                for start in (0..len).step_by(piece) {
                    let factors =
                        |index| [self.a.get(row, start + index), second(start + index).expect("a unit has only dot")];
                    value = self.workers.check().map(|()| adder.dot(piece.min(len - start), &factors, value))?;
                }
                Rounded { value, flags: Flags::NONE }
            }
            None => {
                let factors = |index| {
                    [context.operand(self.a.get(row, index)), second(index).map_or(ONE, |it| context.operand(it))]
                };
                let goes_on = |index: &usize| {
                    index % BETWEEN_CHECKS != BETWEEN_CHECKS - 1
                        || self.workers.check().map_err(|it| stopped = Err(it)).is_ok()
                };
                let mut factors = (0..len).take_while(goes_on).map(factors);
                context.sum_of_products(&mut factors, self.scales(), addend.unwrap_or(Float::from(0.0_f32)))
            }
        };
        stopped.map(|()| result)
    }
}
