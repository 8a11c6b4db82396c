//! What a cast reads and writes: typed slices, and views of bytes.

use alloc::format;
use alloc::vec::Vec;

use bytemuck::Pod;

use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, PackedVec, Packing};

pub(crate) mod sealed {
    use super::{Format, PackedSlice, PackedSliceMut, Pod, Result};

    pub trait Element: Pod {
        /// The format of the type's values, or `None` for an integer, which holds any format's codes.
        const FORMAT: Option<Format>;
        /// The values in one element.
        const PARTS: usize = 1;
    }

    pub trait Input {
        fn view(&self, format: Format) -> Result<PackedSlice<'_>>;
    }

    pub trait Output {
        fn view_mut(&mut self, format: Format) -> Result<PackedSliceMut<'_>>;
    }
}

/// A type whose slices a [`Cast`](crate::Cast) takes, in the [`Native`](Layout::Native) layout.
///
/// A float type holds its own format, and `f32` holds `tf32` too. An unsigned integer holds the codes
/// of any format of its size. A `Complex` of either counts as two elements.
pub trait Element: sealed::Element {}
impl<T: sealed::Element> Element for T {}

/// What a [`Cast`](crate::Cast) reads: a slice, array or `Vec` of [`Element`]s, a [`PackedSlice`] or a [`PackedVec`].
pub trait Input: sealed::Input {}
impl<T: sealed::Input + ?Sized> Input for T {}

/// What a [`Cast`](crate::Cast) writes: a slice, array or `Vec` of [`Element`]s, a [`PackedSliceMut`] or a [`PackedVec`].
pub trait Output: sealed::Output {}
impl<T: sealed::Output + ?Sized> Output for T {}

macro_rules! elements {
    ($($(#[$meta:meta])* $element:ty => $format:expr,)+) => {$(
        $(#[$meta])*
        impl sealed::Element for $element {
            const FORMAT: Option<Format> = $format;
        }
    )+};
}

elements! {
    u8 => None,
    u16 => None,
    u32 => None,
    u64 => None,
    u128 => None,
    f32 => Some(Format::F32),
    f64 => Some(Format::F64),
    #[cfg(feature = "half")] half::f16 => Some(Format::F16),
    #[cfg(feature = "half")] half::bf16 => Some(Format::BF16),
}

macro_rules! typed_element {
    ($name:ident, $bits:ty) => {
        elements! { crate::typed::types::$name => Some(Format::$name), }
    };
}

for_each_type!(all, typed_element);

#[cfg(feature = "num-complex")]
impl<T: sealed::Element> sealed::Element for num_complex::Complex<T> {
    const FORMAT: Option<Format> = T::FORMAT;
    const PARTS: usize = 2 * T::PARTS;
}

/// The packing of a slice of `T`, if that can hold `format`.
#[inline]
fn packing_of<T: Element>(format: Format) -> Result<Packing> {
    let native = Layout::Native.of(format);
    let holds = match T::FORMAT {
        Some(own) => own == format || (own == Format::F32 && native.shift() > 0),
        None => 8 * size_of::<T>() == T::PARTS * native.stride() as usize,
    };
    if holds { Ok(native) } else { Err(wrong_type(core::any::type_name::<T>(), T::FORMAT, format)) }
}

#[cold]
fn wrong_type(element: &str, own: Option<Format>, format: Format) -> Error {
    let stride = Layout::Native.of(format).stride();
    let held = own.map(|own| format!(", as its values are {own}")).unwrap_or_default();
    let remedy = format!("use that format's own type, u{stride} codes, or a packed view of bytes");
    let message = format!("a slice of {element} cannot hold {format}{held}: {remedy}");
    Error::new(ErrorKind::Mismatch, message)
}

#[inline]
pub(crate) fn check_width(packing: Packing, format: Format) -> Result<()> {
    if packing.width() != format.bits() {
        let message = format!("the view holds codes of {} bits, but {format} has {}", packing.width(), format.bits());
        return Err(Error::new(ErrorKind::Mismatch, message));
    }
    Ok(())
}

impl<T: Element> sealed::Input for [T] {
    fn view(&self, format: Format) -> Result<PackedSlice<'_>> {
        Ok(PackedSlice {
            packing: packing_of::<T>(format)?,
            len: self.len() * T::PARTS,
            bytes: bytemuck::cast_slice(self),
        })
    }
}

impl<T: Element> sealed::Output for [T] {
    fn view_mut(&mut self, format: Format) -> Result<PackedSliceMut<'_>> {
        let (packing, len) = (packing_of::<T>(format)?, self.len() * T::PARTS);
        Ok(PackedSliceMut { bytes: bytemuck::cast_slice_mut(self), packing, len })
    }
}

impl sealed::Input for PackedSlice<'_> {
    fn view(&self, format: Format) -> Result<PackedSlice<'_>> {
        check_width(self.packing, format).map(|()| *self)
    }
}

impl sealed::Output for PackedSliceMut<'_> {
    fn view_mut(&mut self, format: Format) -> Result<PackedSliceMut<'_>> {
        check_width(self.packing, format).map(|()| self.range(0, self.len))
    }
}

impl sealed::Input for PackedVec {
    fn view(&self, format: Format) -> Result<PackedSlice<'_>> {
        let view = self.as_slice();
        check_width(view.packing, format).map(|()| view)
    }
}

impl sealed::Output for PackedVec {
    fn view_mut(&mut self, format: Format) -> Result<PackedSliceMut<'_>> {
        let view = self.as_mut_slice();
        check_width(view.packing, format).map(|()| view)
    }
}

/// Implements a trait for containers and references, by what they hold.
macro_rules! forward {
    ($($kind:ident for [$($generics:tt)+] $outer:ty as $inner:ty;)+) => {$(
        forward!(@$kind [$($generics)+] $outer, $inner);
    )+};
    (@Input [$($generics:tt)+] $outer:ty, $inner:ty) => {
        impl<$($generics)+> sealed::Input for $outer {
            fn view(&self, format: Format) -> Result<PackedSlice<'_>> {
                <$inner>::view(self, format)
            }
        }
    };
    (@Output [$($generics:tt)+] $outer:ty, $inner:ty) => {
        impl<$($generics)+> sealed::Output for $outer {
            fn view_mut(&mut self, format: Format) -> Result<PackedSliceMut<'_>> {
                <$inner>::view_mut(self, format)
            }
        }
    };
}

forward! {
    Input for [T: Element] Vec<T> as [T];
    Output for [T: Element] Vec<T> as [T];
    Input for [T: Element, const N: usize] [T; N] as [T];
    Output for [T: Element, const N: usize] [T; N] as [T];
    Input for [T: sealed::Input + ?Sized] &T as T;
    Input for [T: sealed::Input + ?Sized] &mut T as T;
    Output for [T: sealed::Output + ?Sized] &mut T as T;
}
