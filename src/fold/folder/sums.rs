//! `reduce` and `dot_general`.

use alloc::format;
use alloc::vec::Vec;

use super::call::{Call, Folded};
use super::moves::{Walk, are_distinct, extents, tensor_of, transposed, walked};
use crate::dot::{Matmul, Matrix};
use crate::fold::constant::{Builder, Code};
use crate::fold::dialects::Known;
use crate::fold::steps::Step;
use crate::fold::{Constant, Declined, DeclinedKind};
use crate::format::{Format, low_bits};
use crate::packed::{Layout, PackedSlice, PackedSliceMut, PackedVec};
use crate::scalar::{Flags, Rounded};

/// The bodies that a reduction may have. Any order of applying another gives a result of its own, and not just a rounding.
const BODIES: [&str; 7] = ["add", "multiply", "maximum", "minimum", "and", "or", "xor"];

/// The dimensions below `rank` that are not among `named`.
fn others(rank: usize, named: &[u8]) -> Vec<usize> {
    (0..rank).filter(|&it| !named.iter().any(|&named| usize::from(named) == it)).collect()
}

fn places(dimensions: &[u8]) -> Vec<usize> {
    dimensions.iter().map(|&it| it.into()).collect()
}

fn product(shape: &[u64], places: &[usize]) -> u64 {
    places.iter().fold(1, |count, &it| count.saturating_mul(shape[it]))
}

/// The dimensions of one factor of a `dot_general`: those of the batch, its own, and those that are summed.
type Groups = [Vec<usize>; 3];

impl Call<'_> {
    pub(super) fn suits_reduction(&self) -> Option<bool> {
        let (from, dimensions) = (self.operands[0].ty().static_shape()?, self.attributes.dimensions()?);
        let kept = others(from.len(), dimensions).into_iter().map(|it| from[it]);
        let has_shapes = kept.eq(self.result.static_shape()?) && self.operands[1].ty().static_shape()?.is_empty();
        Some(has_shapes && are_distinct(dimensions, from.len()))
    }

    /// Combines neighbours in row-major order, level by level, and then the initial value with the root. That is a tree which
    /// StableHLO allows, and its error grows only with the logarithm of the count. Each level is one operation on arrays.
    pub(super) fn reduce(&self, mut apply: impl FnMut(Known, [Constant; 2]) -> Folded) -> Folded {
        let is_known = |name: &&str| name.strip_prefix("stablehlo.").is_some_and(|name| BODIES.contains(&name));
        let body = self.attributes.body.filter(is_known).and_then(Known::find).ok_or_else(|| {
            Declined::new(DeclinedKind::Unsupported, format!("its body is not one of {}", BODIES.join(", ")))
        })?;
        let (operand, dimensions) = (&self.operands[0], self.attributes.dimensions().unwrap_or_default());
        let (shape, mut reduced) = (extents(operand.ty()), places(dimensions));
        reduced.sort_unstable();
        // The dimensions that stay are those before the first that is reduced, and all the others.
        let kept = others(shape.len(), dimensions);
        let (outer, inner) = kept.split_at(reduced.first().map_or(0, |&first| first));
        let mut level = transposed(operand, &[outer, &reduced, inner].concat())?;
        let [outer, mut len, inner] = [outer, &reduced, inner].map(|places| product(&shape, places));
        let (mut flags, mut odd_ones) = (Flags::NONE, Vec::new());
        let mut combine = |pair| apply(body, pair).inspect(|it| flags |= it.flags).map(|it| it.value);
        let mut total = self.reinterpret(&self.operands[1])?.value;
        while len > 0 {
            let every_other =
                |start: u64, ty| walked(&level, &Walk::over(&[outer, len, inner]).stepping(1, start as i64, 2), ty);
            if len % 2 == 1 {
                odd_ones.push(every_other(len - 1, tensor_of(self.result, &[outer, 1, inner])?)?);
            }
            if len > 1 {
                let ty = tensor_of(self.result, &[outer, len / 2, inner])?;
                level = combine([every_other(0, ty.clone())?, every_other(1, ty)?])?;
            }
            len /= 2;
        }
        // The root was set aside last, and each earlier one stands further to its right.
        if let Some(root) = odd_ones.pop() {
            let root = odd_ones.into_iter().rev().try_fold(root, |left, right| combine([left, right]))?;
            total = combine([total, self.reinterpret(&root)?.value])?;
        }
        Ok(Rounded { value: total, flags })
    }

    /// The groups of both factors, if the shapes suit.
    pub(super) fn factor_groups(&self) -> Option<[Groups; 2]> {
        let group = |side: usize| {
            let ([batch, summed], shape) =
                (self.attributes.contraction(side), self.operands[side].ty().static_shape()?);
            let named = [batch, summed].concat();
            are_distinct(&named, shape.len()).then_some(())?;
            let groups = [places(batch), others(shape.len(), &named), places(summed)];
            Some((groups.each_ref().map(|places| Vec::from_iter(places.iter().map(|&it| shape[it]))), groups))
        };
        let (([batch, rows, summed], left), ([other_batch, columns, other_summed], right)) = (group(0)?, group(1)?);
        let suits = batch == other_batch && summed == other_summed;
        (suits && [batch, rows, columns].concat() == self.result.static_shape()?).then_some([left, right])
    }

    /// A sum of floats is exact, and rounded once. One of integers wraps.
    pub(super) fn dot_general(&self) -> Folded {
        let [left, right] = self.factor_groups().expect("the shapes were verified");
        let [batches, rows, len] =
            left.each_ref().map(|places| product(&extents(self.operands[0].ty()), places) as usize);
        let columns = product(&extents(self.operands[1].ty()), &right[1]) as usize;
        for form in self.operands.iter().map(Constant::form).chain([self.form]) {
            self.check_growth(form.count)?;
        }
        let (a, b) = (transposed(&self.operands[0], &left.concat())?, transposed(&self.operands[1], &right.concat())?);
        let Some(format) = self.form.part.format() else {
            return Ok(self.integer_products([&a, &b], [rows, columns, len]));
        };
        let bytes = [&a, &b].map(|factor| match factor.is_splat() {
            true => factor.whole_bytes().repeat(factor.form().count as usize).into(),
            false => factor.whole_bytes(),
        });
        let (packing, mut flags) = (Layout::Bytes.of(format), Flags::NONE);
        let mut sums = PackedVec::zeroed(packing, self.form.count as usize)?.into_bytes();
        for (batch, sums) in sums.chunks_mut(packing.span(rows * columns)).enumerate().take(batches) {
            let codes = |side: usize, lines: usize| {
                let packing = Layout::Bytes.of(self.format(side));
                let size = packing.span(lines * len);
                PackedSlice::new(&bytes[side][batch * size..][..size], packing, lines * len)
            };
            let (a, b) = (codes(0, rows)?, codes(1, columns)?);
            let (a, b) = (Matrix::new(self.format(0), &a, rows, len)?, Matrix::new(self.format(1), &b, columns, len)?);
            let mut sums = PackedSliceMut::new(sums, packing, rows * columns)?;
            flags |= Matmul::new(format).run(a, b.transposed(), None, &mut sums)?;
        }
        self.check_holds(flags)?;
        Ok(Rounded { value: Constant::from_whole_bytes(self.result.clone(), sums)?, flags })
    }

    /// It is an error if a sum may only stand in for a value that its format lacks.
    fn check_holds(&self, flags: Flags) -> Step<()> {
        let lacks_values = |it: &Format| !(it.has_nan() && it.has_zero() && it.is_signed());
        match self.form.part.format().filter(lacks_values) {
            Some(format) if flags.contains(Flags::INVALID) => {
                Err(Declined::no_value(format!("a sum has a value that {format} cannot hold")))
            }
            _ => Ok(()),
        }
    }

    /// Each factor has the elements of one sum side by side.
    fn integer_products(&self, factors: [&Constant; 2], [rows, columns, len]: [usize; 3]) -> Rounded<Constant> {
        let [a, b] = factors.map(|it| Vec::from_iter((0..it.form().count as usize).map(|at| it.word_at(at) as u64)));
        let (mut builder, mask) = (Builder::new(self.form), low_bits(self.form.part.width()));
        for index in 0..self.form.count as usize {
            let (row, column) = (index / columns, index / (rows * columns) * columns + index % columns);
            let pairs = a[row * len..][..len].iter().zip(&b[column * len..][..len]);
            let sum = pairs.fold(0_u64, |sum, (x, y)| sum.wrapping_add(x.wrapping_mul(*y)));
            builder.push(Code::Narrow(u128::from(sum) & mask));
        }
        self.finish(builder.finish(), Flags::NONE)
    }
}
