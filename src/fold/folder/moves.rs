//! Operations that move elements about. Each is one or more copies between two walks over strides.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use alloc::{format, vec};

use dashu_int::IBig;

use super::call::{Call, Folded};
use crate::array::zeroed;
use crate::fold::constant::Form;
use crate::fold::dialects::Rule;
use crate::fold::steps::Step;
use crate::fold::{Constant, Declined, DeclinedKind};
use crate::scalar::{Flags, Rounded};
use crate::types::Type;

/// Where the first element lies, and how far a step along each dimension moves, both in elements.
#[derive(Clone)]
pub(super) struct Walk {
    pub offset: i64,
    pub strides: Vec<i64>,
}

impl Walk {
    /// Row-major order. Only the strides of a splat or of an empty array can wrap, and those are never followed.
    pub fn over(extents: &[u64]) -> Self {
        let mut strides = vec![1_i64; extents.len()];
        for place in (1..extents.len()).rev() {
            strides[place - 1] = strides[place].wrapping_mul(extents[place] as i64);
        }
        Self { offset: 0, strides }
    }

    /// Starts at index `start` of a dimension, and goes on by `step`.
    pub fn stepping(mut self, dimension: usize, start: i64, step: i64) -> Self {
        self.offset = self.offset.wrapping_add(self.strides[dimension].wrapping_mul(start));
        self.strides[dimension] = self.strides[dimension].wrapping_mul(step);
        self
    }
}

pub(super) fn extents(ty: &Type) -> Vec<u64> {
    ty.static_shape().unwrap_or_default()
}

/// A tensor with the elements of `like`.
pub(super) fn tensor_of(like: &Type, extents: &[u64]) -> Step<Type> {
    Ok(Type::tensor(extents.iter().copied(), like.element_type().unwrap_or(like).clone())?)
}

/// The elements of a new constant, each in whole bytes.
struct Canvas {
    bytes: Vec<u8>,
    size: usize,
}

impl Canvas {
    fn new(form: Form) -> Step<Self> {
        let size = form.parts() * form.part.width().div_ceil(8) as usize;
        Ok(Self { bytes: zeroed(usize::try_from(form.count).unwrap_or(usize::MAX).saturating_mul(size))?, size })
    }

    /// Copies a block with these extents.
    fn copy(&mut self, source: &Constant, from: &Walk, to: &Walk, extents: &[u64]) {
        if extents.contains(&0) {
            return;
        }
        let (bytes, moves): (Cow<[u8]>, _) = (source.whole_bytes(), i64::from(!source.is_splat()));
        let axis = |place: usize| (extents[place], from.strides[place].wrapping_mul(moves), to.strides[place]);
        let mut axes = Vec::from_iter((0..extents.len()).filter(|&place| extents[place] > 1).map(axis));
        let (len, read_step, write_step) = axes.pop().unwrap_or((1, 0, 0));
        for line in 0..axes.iter().map(|axis| axis.0).product() {
            let (mut read, mut write, mut rest) = (from.offset.wrapping_mul(moves), to.offset, line);
            for &(extent, read_step, write_step) in axes.iter().rev() {
                let index = (rest % extent) as i64;
                (read, write, rest) = (read + index * read_step, write + index * write_step, rest / extent);
            }
            let line = Line { len: len as usize, read, read_step, write, write_step };
            match self.size {
                1 => line.copy(1, &bytes, &mut self.bytes),
                2 => line.copy(2, &bytes, &mut self.bytes),
                4 => line.copy(4, &bytes, &mut self.bytes),
                8 => line.copy(8, &bytes, &mut self.bytes),
                size => line.copy(size, &bytes, &mut self.bytes),
            }
        }
    }
}

struct Line {
    len: usize,
    read: i64,
    read_step: i64,
    write: i64,
    write_step: i64,
}

impl Line {
    #[inline(always)]
    fn copy(self, size: usize, source: &[u8], target: &mut [u8]) {
        let (source_line, line) = (&source[self.read as usize * size..], &mut target[self.write as usize * size..]);
        match (self.read_step, self.write_step) {
            (1, 1) => line[..self.len * size].copy_from_slice(&source_line[..self.len * size]),
            // A reduction takes every other element, which vectorizes if the step is known.
            (2, 1) => {
                let (line, last) = line[..self.len * size].split_at_mut((self.len - 1) * size);
                let pairs = line.chunks_exact_mut(size).zip(source_line.chunks_exact(2 * size));
                pairs.for_each(|(element, pair)| element.copy_from_slice(&pair[..size]));
                last.copy_from_slice(&source_line[2 * (self.len - 1) * size..][..size]);
            }
            _ => (0..self.len as i64).for_each(|index| {
                let (read, write) = (self.read + index * self.read_step, self.write + index * self.write_step);
                target[write as usize * size..][..size].copy_from_slice(&source[read as usize * size..][..size]);
            }),
        }
    }
}

/// The constant of type `ty` whose elements lie along `walk` in `source`.
pub(super) fn walked(source: &Constant, walk: &Walk, ty: Type) -> Step<Constant> {
    let (form, extents) = (Form::of(&ty)?, extents(&ty));
    if source.is_splat() || form.count == 0 {
        return Ok(source.reinterpreted(ty, form));
    }
    let mut canvas = Canvas::new(form)?;
    canvas.copy(source, walk, &Walk::over(&extents), &extents);
    Ok(Constant::from_whole_bytes(ty, canvas.bytes)?)
}

/// `source` with its dimensions in this order.
pub(super) fn transposed(source: &Constant, order: &[usize]) -> Step<Constant> {
    if order.is_sorted() {
        return Ok(source.clone());
    }
    let shape = extents(source.ty());
    let walk = Walk::over(&shape);
    let ty = tensor_of(source.ty(), &Vec::from_iter(order.iter().map(|&it| shape[it])))?;
    walked(source, &Walk { offset: 0, strides: order.iter().map(|&it| walk.strides[it]).collect() }, ty)
}

/// Whether `dimensions` are all different, and below `rank`.
pub(super) fn are_distinct(dimensions: &[u8], rank: usize) -> bool {
    let is_new = |(place, it): (usize, &u8)| usize::from(*it) < rank && !dimensions[..place].contains(it);
    dimensions.iter().enumerate().all(is_new)
}

impl Call<'_> {
    /// The walk through the first operand that gives the result, if the shapes suit. That of an `iota` is through a count.
    pub(super) fn walk(&self, rule: Rule) -> Option<Walk> {
        let (to, dimensions) = (self.result.static_shape()?, self.attributes.dimensions());
        let Some(operand) = self.operands.first() else {
            let (&[dimension], mut strides) = (dimensions?, vec![0; to.len()]) else { return None };
            *strides.get_mut(usize::from(dimension))? = 1;
            return Some(Walk { offset: 0, strides });
        };
        let from = operand.ty().static_shape()?;
        let walk = Walk::over(&from);
        match rule {
            Rule::Broadcast => {
                let places = dimensions.filter(|it| it.len() == from.len() && are_distinct(it, to.len()))?;
                let mut strides = vec![0; to.len()];
                for ((&place, &extent), stride) in places.iter().zip(&from).zip(walk.strides).filter(|it| *it.0.1 != 1)
                {
                    strides[usize::from(place)] = (to[usize::from(place)] == extent).then_some(stride)?;
                }
                Some(Walk { offset: 0, strides })
            }
            _ if from.len() != to.len() => None,
            Rule::Transpose => {
                let order = match dimensions {
                    Some(order) if order.len() != from.len() || !are_distinct(order, from.len()) => return None,
                    Some(order) => Vec::from_iter(order.iter().map(|&it| usize::from(it))),
                    None => (0..from.len()).rev().collect(),
                };
                let strides = order.iter().map(|&it| walk.strides[it]).collect();
                order.iter().map(|&it| from[it]).eq(to).then_some(Walk { offset: 0, strides })
            }
            Rule::Reverse => {
                let places = dimensions.filter(|it| from == to && are_distinct(it, to.len()))?.iter();
                Some(places.fold(walk, |walk, &it| walk.stepping(it.into(), from[usize::from(it)] as i64 - 1, -1)))
            }
            Rule::Slice => {
                let window = self.attributes.window().filter(|it| it.len() == from.len())?;
                window.iter().enumerate().try_fold(walk, |walk, (place, &(start, step))| {
                    let end = i128::from(start) + (i128::from(to[place]) - 1) * i128::from(step) + 1;
                    let fits = start >= 0 && step > 0 && end <= from[place].into();
                    fits.then(|| walk.stepping(place, start.into(), step.into()))
                })
            }
            // A start is moved so that the whole slice lies within the operand.
            _ => {
                let starts = Some(&self.operands[1..]).filter(|it| it.len() == from.len())?;
                starts.iter().enumerate().try_fold(walk, |walk, (place, start)| {
                    let start = start.to_integer().filter(|_| start.form().count == 1)?;
                    Some(walk.stepping(place, start.clamp(0, from[place].checked_sub(to[place])?.into()) as i64, 1))
                })
            }
        }
    }

    /// Whether the shapes suit a `concatenate` or a `pad`.
    pub(super) fn suits_assembly(&self, rule: Rule) -> Option<bool> {
        let to = self.result.static_shape()?;
        let shapes: Vec<Vec<u64>> = self.operands.iter().map(|it| it.ty().static_shape()).collect::<Option<_>>()?;
        if let Rule::Pad = rule {
            let window = self.attributes.window()?;
            let has_rank = [shapes[0].len(), window.len()] == [to.len(); 2];
            return Some(has_rank && shapes[1].is_empty() && window.iter().all(|&(_, step)| step > 0));
        }
        let &[along] = self.attributes.dimensions()? else { return None };
        let (along, whole) = (usize::from(along), *to.get(usize::from(along))?);
        let suits =
            |from: &Vec<u64>| from.len() == to.len() && (0..to.len()).all(|it| it == along || from[it] == to[it]);
        Some(shapes.iter().all(suits) && shapes.iter().map(|it| u128::from(it[along])).sum::<u128>() == whole.into())
    }

    /// It is an error if `count` elements are more than the limit, and more than the operands hold.
    pub(super) fn check_growth(&self, count: u64) -> Step<()> {
        let known = self.operands.iter().map(|it| it.stored() as u64).sum::<u64>();
        // An integer of over 128 bits counts as several elements.
        let most = known.max(self.most_elements / u64::from(self.form.part.width().div_ceil(128).max(1)));
        if count > most {
            let message = format!("it would make {count} elements from less, and the limit is {}", self.most_elements);
            return Err(Declined::new(DeclinedKind::Limit, message));
        }
        Ok(())
    }

    /// An operation that takes its elements along one [walk](Self::walk).
    pub(super) fn gather(&self, rule: Rule) -> Folded {
        let walk = self.walk(rule).expect("the shapes were verified");
        if !self.operands.first().is_some_and(Constant::is_splat) {
            self.check_growth(self.form.count)?;
        }
        let source = match self.operands.first() {
            Some(operand) => Rounded { value: operand.clone(), flags: Flags::NONE },
            None => {
                let len = extents(self.result).into_iter().zip(&walk.strides).map(|(extent, &on)| extent * on as u64);
                let result = &tensor_of(self.result, &[len.sum()])?;
                let count = Call { result, form: Form::of(result)?, ..*self };
                count.map_over(count.form.count as usize, |steps, index| {
                    self.with_zero_imaginary(steps, |steps| self.convert_integer(steps, IBig::from(index)))
                })?
            }
        };
        Ok(Rounded { value: walked(&source.value, &walk, self.result.clone())?, flags: source.flags })
    }

    /// A `concatenate` or a `pad`.
    pub(super) fn assemble(&self, rule: Rule) -> Folded {
        let mut filled = self.operands.iter().filter(|it| it.form().count > 0);
        let first = filled.next().expect("the result has elements");
        if first.is_splat() && filled.all(|it| it.is_splat() && it.element(0) == first.element(0)) {
            return self.reinterpret(first);
        }
        self.check_growth(self.form.count)?;
        let (shape, mut canvas) = (extents(self.result), Canvas::new(self.form)?);
        if let (Rule::Pad, [operand, padding]) = (rule, self.operands) {
            let mut kept = extents(operand.ty());
            let (mut from, mut to) = (Walk::over(&kept), Walk::over(&shape));
            canvas.copy(padding, &to, &to, &shape);
            // Negative padding cuts elements off.
            for (place, &(low, step)) in self.attributes.window().unwrap_or_default().iter().enumerate() {
                let (low, step) = (i64::from(low), i64::from(step));
                let before = |end: i64| ((end - low).max(0) as u64).div_ceil(step as u64).min(kept[place]) as i64;
                let (first, end) = (before(0), before(shape[place] as i64));
                kept[place] = (end - first) as u64;
                (from, to) = (from.stepping(place, first, 1), to.stepping(place, low + first * step, step));
            }
            canvas.copy(operand, &from, &to, &kept);
        } else {
            let (along, mut start) = (usize::from(self.attributes.dimensions().unwrap_or_default()[0]), 0);
            for operand in self.operands {
                let own = extents(operand.ty());
                canvas.copy(operand, &Walk::over(&own), &Walk::over(&shape).stepping(along, start, 1), &own);
                start += own[along] as i64;
            }
        }
        Ok(Rounded { value: Constant::from_whole_bytes(self.result.clone(), canvas.bytes)?, flags: Flags::NONE })
    }
}
