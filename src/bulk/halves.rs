//! The methods that the crate half gives to slices and vectors of its types, under its names.

use alloc::vec;
use alloc::vec::Vec;

use super::{Cast, Element};
use crate::typed::types::{BF16, F16};

/// Converts slices of float types.
fn convert<I: Element, O: Element>(input: &[I], output: &mut [O]) {
    let [source, target] = [I::FORMAT, O::FORMAT].map(|format| format.expect("both are floats"));
    assert!(input.len() == output.len(), "the slices have {} and {} elements", input.len(), output.len());
    Cast::new(source, target).run(input, output).expect("each type holds its own format");
}

fn converted<I: Element, O: Element>(input: &[I]) -> Vec<O> {
    let mut output = vec![O::zeroed(); input.len()];
    convert(input, &mut output);
    output
}

/// Slices of [`F16`] and [`BF16`]. Each conversion is a [`Cast`], and panics unless the lengths are equal.
///
/// ```
/// use everyfloat::{F16, HalfFloatSliceExt};
///
/// let mut halves = [F16::ZERO; 2];
/// halves.convert_from_f32_slice(&[1.0, -0.1]);
/// assert_eq!(halves.reinterpret_cast(), [0x3C00, 0xAE66]);
/// ```
pub trait HalfFloatSliceExt {
    /// The codes.
    fn reinterpret_cast(&self) -> &[u16];
    /// The codes, to change.
    fn reinterpret_cast_mut(&mut self) -> &mut [u16];
    /// Fills it with these values, rounded.
    fn convert_from_f32_slice(&mut self, values: &[f32]);
    /// Fills it with these values, rounded once.
    fn convert_from_f64_slice(&mut self, values: &[f64]);
    /// Writes its values.
    fn convert_to_f32_slice(&self, output: &mut [f32]);
    /// Writes its values.
    fn convert_to_f64_slice(&self, output: &mut [f64]);
    /// Its values.
    fn to_f32_vec(&self) -> Vec<f32>;
    /// Its values.
    fn to_f64_vec(&self) -> Vec<f64>;
}

/// Vectors of [`F16`] and [`BF16`].
pub trait HalfFloatVecExt {
    /// The codes, in the same memory.
    fn reinterpret_into(self) -> Vec<u16>;
    /// These values, rounded.
    fn from_f32_slice(values: &[f32]) -> Self;
    /// These values, rounded once.
    fn from_f64_slice(values: &[f64]) -> Self;
}

/// Slices of codes.
pub trait HalfBitsSliceExt {
    /// The values with these codes.
    fn reinterpret_cast<H: Element>(&self) -> &[H];
    /// The same, to change.
    fn reinterpret_cast_mut<H: Element>(&mut self) -> &mut [H];
}

/// Vectors of codes.
pub trait HalfBitsVecExt {
    /// The values with these codes, in the same memory.
    fn reinterpret_into<H: Element>(self) -> Vec<H>;
}

/// Defines the methods of a trait, each by one expression.
macro_rules! methods {
    ($(fn $method:ident $(<$generic:ident>)? ($($parameters:tt)*) $(-> $output:ty)? = $body:expr;)+) => {$(
        fn $method $(<$generic: Element>)? ($($parameters)*) $(-> $output)? {
            $body
        }
    )+};
}

macro_rules! halves {
    ($($name:ident),+) => {$(
        impl HalfFloatSliceExt for [$name] {
            methods! {
                fn reinterpret_cast(&self) -> &[u16] = bytemuck::cast_slice(self);
                fn reinterpret_cast_mut(&mut self) -> &mut [u16] = bytemuck::cast_slice_mut(self);
                fn convert_from_f32_slice(&mut self, values: &[f32]) = convert(values, self);
                fn convert_from_f64_slice(&mut self, values: &[f64]) = convert(values, self);
                fn convert_to_f32_slice(&self, output: &mut [f32]) = convert(self, output);
                fn convert_to_f64_slice(&self, output: &mut [f64]) = convert(self, output);
                fn to_f32_vec(&self) -> Vec<f32> = converted(self);
                fn to_f64_vec(&self) -> Vec<f64> = converted(self);
            }
        }

        impl HalfFloatVecExt for Vec<$name> {
            methods! {
                fn reinterpret_into(self) -> Vec<u16> = bytemuck::cast_vec(self);
                fn from_f32_slice(values: &[f32]) -> Self = converted(values);
                fn from_f64_slice(values: &[f64]) -> Self = converted(values);
            }
        }
    )+};
}
halves!(F16, BF16);

impl HalfBitsSliceExt for [u16] {
    methods! {
        fn reinterpret_cast<H>(&self) -> &[H] = bytemuck::cast_slice(self);
        fn reinterpret_cast_mut<H>(&mut self) -> &mut [H] = bytemuck::cast_slice_mut(self);
    }
}

impl HalfBitsVecExt for Vec<u16> {
    methods! { fn reinterpret_into<H>(self) -> Vec<H> = bytemuck::cast_vec(self); }
}
