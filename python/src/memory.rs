//! Where the elements of an array lie, whichever library owns them.

use smallvec::{SmallVec, smallvec};

use crate::dtype::Dtype;

pub type Shape = SmallVec<[usize; 4]>;
pub type Strides = SmallVec<[isize; 4]>;

/// Where the elements of an array lie.
#[derive(Clone)]
pub struct Memory {
    pub data: *mut u8,
    pub shape: Shape,
    /// In bytes.
    pub strides: Strides,
    pub dtype: Dtype,
}

/// A shape as Python writes it.
pub fn spell(shape: &[usize]) -> String {
    let extents = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    format!("({extents}{})", if shape.len() == 1 { "," } else { "" })
}

/// The strides of a dense array, whose axes from the outermost are `order`.
pub fn dense_strides(shape: &[usize], size: usize, order: impl DoubleEndedIterator<Item = usize>) -> Strides {
    let (mut strides, mut step): (Strides, isize) = (smallvec![0; shape.len()], size as isize);
    for axis in order.rev() {
        (strides[axis], step) = (step, step.saturating_mul(shape[axis].max(1) as isize));
    }
    strides
}
