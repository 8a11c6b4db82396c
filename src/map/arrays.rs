//! What a `Map` reads and writes, and whether it suits an operand or a result.

use alloc::format;
use alloc::vec::Vec;

use bytemuck::Pod;
use smallvec::SmallVec;

use crate::bulk::{Element, Input, check_width};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::math::ComplexFloat;
use crate::ops::ScalarKind;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, PackedVec, Packing};
use crate::scalar::Float;

/// The packing in which an array holds values of this kind, which have this format if they are floats.
type Holds = fn(ScalarKind, Format) -> Result<Packing>;

/// An [`Element`], or a signed integer.
pub trait Item: Pod {
    /// The codes in one item.
    const CODES: usize = 1;

    /// How a slice of these holds values of `kind`, if it can.
    fn packing(kind: ScalarKind, format: Format) -> Result<Packing>;
}

impl<T: Element> Item for T {
    const CODES: usize = T::PARTS;

    fn packing(kind: ScalarKind, format: Format) -> Result<Packing> {
        fn packing_of(empty: &impl Input, format: Format) -> Result<Packing> {
            empty.view(format).map(|view| view.packing)
        }
        match kind {
            ScalarKind::Float | ScalarKind::Complex => packing_of(&Vec::<T>::new(), format),
            ScalarKind::Unsigned | ScalarKind::Boolean if T::FORMAT.is_none() && T::PARTS == 1 => integers::<T>(),
            _ => Err(cannot_hold::<T>(kind)),
        }
    }
}

macro_rules! signed {
    ($($integer:ty),+) => {$(
        impl Item for $integer {
            fn packing(kind: ScalarKind, _: Format) -> Result<Packing> {
                let is_signed = matches!(kind, ScalarKind::Signed | ScalarKind::I32 | ScalarKind::I64);
                if is_signed { integers::<Self>() } else { Err(cannot_hold::<Self>(kind)) }
            }
        }
    )+};
}
signed!(i8, i16, i32, i64, i128);

fn integers<T>() -> Result<Packing> {
    Layout::Native.of_width(8 * size_of::<T>() as u32)
}

fn cannot_hold<T>(kind: ScalarKind) -> Error {
    mismatch(format!("a slice of {} cannot hold {}", core::any::type_name::<T>(), describe(kind)))
}

fn describe(kind: ScalarKind) -> &'static str {
    match kind {
        ScalarKind::Float => "floats",
        ScalarKind::Complex => "complex numbers",
        ScalarKind::Boolean => "truth values, which go in unsigned integers",
        ScalarKind::Unsigned => "unsigned integers",
        ScalarKind::Signed | ScalarKind::I32 | ScalarKind::I64 => "signed integers",
    }
}

pub(super) fn mismatch(message: alloc::string::String) -> Error {
    Error::new(ErrorKind::Mismatch, message)
}

/// The codes in one element.
pub(super) const fn parts(kind: ScalarKind) -> usize {
    1 + matches!(kind, ScalarKind::Complex) as usize
}

pub(super) const fn has_format(kind: ScalarKind) -> bool {
    matches!(kind, ScalarKind::Float | ScalarKind::Complex)
}

/// How an array lays out its codes.
#[derive(Clone, Copy, Debug)]
enum Storage {
    Typed(Holds),
    Packed(Packing),
}

impl Storage {
    fn packing(self, kind: ScalarKind, format: Format, len: usize) -> Result<Packing> {
        let packing = match self {
            Self::Typed(holds) => holds(kind, format)?,
            Self::Packed(packing) => packing,
        };
        if !len.is_multiple_of(parts(kind)) {
            return Err(mismatch(format!("a complex number is two codes, but an array has {len}")));
        }
        Ok(packing)
    }
}

pub(super) fn check_operand(kind: ScalarKind, format: Format, packing: Packing) -> Result<()> {
    match (kind, packing.width()) {
        _ if has_format(kind) => check_width(packing, format),
        (ScalarKind::I32 | ScalarKind::I64, bits @ 65..) => {
            Err(mismatch(format!("an exponent has up to 64 bits, not {bits}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_result(kind: ScalarKind, format: Format, packing: Packing) -> Result<()> {
    match (kind, packing.width()) {
        _ if has_format(kind) => check_width(packing, format),
        (ScalarKind::I32, bits @ ..32) => Err(mismatch(format!("an exponent needs 32 bits, not {bits}"))),
        _ => Ok(()),
    }
}

pub(super) type Outputs<'a> = SmallVec<[PackedSliceMut<'a>; 2]>;

/// One operand of a [`Map`](crate::Map): an array, or a single value that stands for every element.
///
/// It comes by `into()` from a slice, array or `Vec` of [`Element`]s or integers, a [`PackedSlice`], a [`PackedVec`], a
/// [`Float`] or a [`ComplexFloat`]. An array of one element is a single value too.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a>(Source<'a>);

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Array { bytes: &'a [u8], len: usize, storage: Storage },
    Single { kind: ScalarKind, formats: [Format; 2], codes: [u128; 2] },
}

impl Operand<'_> {
    pub(super) fn view(&self, wanted: ScalarKind, format: Format) -> Result<PackedSlice<'_>> {
        match &self.0 {
            &Source::Array { bytes, len, storage } => {
                let packing = storage.packing(wanted, format, len)?;
                check_operand(wanted, format, packing).map(|()| PackedSlice { bytes, packing, len })
            }
            Source::Single { kind, .. } if *kind != wanted => {
                Err(mismatch(format!("the operation takes {}, not {}", describe(wanted), describe(*kind))))
            }
            Source::Single { formats, codes, .. } => match formats.iter().find(|own| **own != format) {
                Some(own) => Err(mismatch(format!("a value is in {own}, but the map takes {format}"))),
                None => {
                    let (packing, len) = (Layout::Packed.of(format).with_stride(128), parts(wanted));
                    Ok(PackedSlice { bytes: bytemuck::cast_slice(&codes[..len]), packing, len })
                }
            },
        }
    }
}

impl<'a, T: Item> From<&'a [T]> for Operand<'a> {
    fn from(slice: &'a [T]) -> Self {
        let (bytes, len) = (bytemuck::cast_slice(slice), slice.len() * T::CODES);
        Self(Source::Array { bytes, len, storage: Storage::Typed(T::packing) })
    }
}

impl<'a, T: Item, const N: usize> From<&'a [T; N]> for Operand<'a> {
    fn from(array: &'a [T; N]) -> Self {
        array[..].into()
    }
}

impl<'a, T: Item> From<&'a Vec<T>> for Operand<'a> {
    fn from(vec: &'a Vec<T>) -> Self {
        vec[..].into()
    }
}

impl<'a> From<PackedSlice<'a>> for Operand<'a> {
    fn from(PackedSlice { bytes, packing, len }: PackedSlice<'a>) -> Self {
        Self(Source::Array { bytes, len, storage: Storage::Packed(packing) })
    }
}

impl<'a> From<&'a PackedVec> for Operand<'a> {
    fn from(vec: &'a PackedVec) -> Self {
        vec.as_slice().into()
    }
}

impl From<Float> for Operand<'_> {
    fn from(value: Float) -> Self {
        Self(Source::Single { kind: ScalarKind::Float, formats: [value.format(); 2], codes: [value.to_bits(), 0] })
    }
}

impl From<ComplexFloat> for Operand<'_> {
    fn from(ComplexFloat { re, im }: ComplexFloat) -> Self {
        let (formats, codes) = ([re, im].map(Float::format), [re, im].map(Float::to_bits));
        Self(Source::Single { kind: ScalarKind::Complex, formats, codes })
    }
}

/// Where a [`Map`](crate::Map) puts its results.
///
/// It comes from a mutable slice, array or `Vec` of [`Element`]s or integers, a [`PackedSliceMut`] or a [`PackedVec`],
/// or for the two results of `frexp`, from a pair of those.
#[derive(Debug)]
pub struct Results<'a>([Option<(&'a mut [u8], usize, Storage)>; 2]);

impl<'a> Results<'a> {
    fn one(bytes: &'a mut [u8], len: usize, storage: Storage) -> Self {
        Self([Some((bytes, len, storage)), None])
    }

    pub(super) fn count(&self) -> usize {
        self.0.iter().flatten().count()
    }

    /// A view for each of `kinds`.
    pub(super) fn views(self, kinds: &[ScalarKind], format: Format) -> Result<Outputs<'a>> {
        let view = |((bytes, len, storage), &kind): ((&'a mut [u8], usize, Storage), _)| {
            let packing = storage.packing(kind, format, len)?;
            check_result(kind, format, packing).map(|()| PackedSliceMut { bytes, packing, len })
        };
        self.0.into_iter().flatten().zip(kinds).map(view).collect()
    }
}

impl<'a, T: Item> From<&'a mut [T]> for Results<'a> {
    fn from(slice: &'a mut [T]) -> Self {
        let len = slice.len() * T::CODES;
        Self::one(bytemuck::cast_slice_mut(slice), len, Storage::Typed(T::packing))
    }
}

impl<'a, T: Item, const N: usize> From<&'a mut [T; N]> for Results<'a> {
    fn from(array: &'a mut [T; N]) -> Self {
        array.as_mut_slice().into()
    }
}

impl<'a, T: Item> From<&'a mut Vec<T>> for Results<'a> {
    fn from(vec: &'a mut Vec<T>) -> Self {
        vec.as_mut_slice().into()
    }
}

impl<'a> From<PackedSliceMut<'a>> for Results<'a> {
    fn from(PackedSliceMut { bytes, packing, len }: PackedSliceMut<'a>) -> Self {
        Self::one(bytes, len, Storage::Packed(packing))
    }
}

impl<'a> From<&'a mut PackedSliceMut<'_>> for Results<'a> {
    fn from(view: &'a mut PackedSliceMut<'_>) -> Self {
        view.range(0, view.len).into()
    }
}

impl<'a> From<&'a mut PackedVec> for Results<'a> {
    fn from(vec: &'a mut PackedVec) -> Self {
        vec.as_mut_slice().into()
    }
}

impl<'a, A: Into<Self>, B: Into<Self>> From<(A, B)> for Results<'a> {
    fn from((first, second): (A, B)) -> Self {
        let (Self([first, _]), Self([second, _])) = (first.into(), second.into());
        Self([first, second])
    }
}
