//! The option `axis`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::memory::Shape;

#[derive(FromPyObject)]
pub enum Axes {
    One(isize),
    Many(Vec<isize>),
}

impl Axes {
    /// The axes of an array with these last, and the number of the others.
    pub fn last(&self, rank: usize) -> PyResult<(Shape, usize)> {
        let (mut named, axes) = (
            Shape::new(),
            match self {
                Self::Many(axes) if axes.is_empty() => {
                    return Err(PyValueError::new_err("axis must name at least one axis"));
                }
                Self::One(axis) => std::slice::from_ref(axis),
                Self::Many(axes) => axes,
            },
        );
        for &axis in axes {
            match if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) }.filter(|&it| it < rank) {
                Some(index) if !named.contains(&index) => named.push(index),
                Some(_) => return Err(PyValueError::new_err(format!("axis {axis} is repeated"))),
                None => {
                    return Err(PyValueError::new_err(format!(
                        "axis {axis} is out of bounds for an array of {rank} axes"
                    )));
                }
            }
        }
        Ok(((0..rank).filter(|axis| !named.contains(axis)).chain(named.iter().copied()).collect(), rank - named.len()))
    }
}
