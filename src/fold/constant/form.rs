//! What a type says about a constant's storage: the kind of its parts, and how many there are.

use alloc::format;
use alloc::vec::Vec;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, low_bits};
use crate::packed::{Layout, Packing};
use crate::scalar::Float;
use crate::types::{Dimension, Signedness, Type, TypeKind};

/// The most elements in a constant that is not a splat.
const MAX_ELEMENTS: u64 = 1 << 31;

pub(super) fn mismatch(message: alloc::string::String) -> Error {
    Error::new(ErrorKind::Mismatch, message)
}

/// The bits of one part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::fold) enum Code {
    /// Up to 128 bits.
    Narrow(u128),
    /// An integer of over 128 bits, read as signed, so that a short literal takes little memory.
    Wide(IBig),
}

impl Code {
    #[inline]
    pub fn low_bits(&self) -> u128 {
        match self {
            Self::Narrow(bits) => *bits,
            Self::Wide(value) => value & u128::MAX,
        }
    }
}

impl From<Float> for Code {
    #[inline]
    fn from(value: Float) -> Self {
        Self::Narrow(value.to_bits())
    }
}

impl From<bool> for Code {
    #[inline]
    fn from(value: bool) -> Self {
        Self::Narrow(value.into())
    }
}

/// A scalar, or half of a complex number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::fold) enum Part {
    Float(Format),
    Integer(u32, Signedness),
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::fold) struct Form {
    pub part: Part,
    pub complex: bool,
    pub shaped: bool,
    /// A scalable vector, which only a splat can fill.
    pub scalable: bool,
    /// The elements, or `u64::MAX` if there are more.
    pub count: u64,
}

impl Part {
    pub const BOOLEAN: Self = Self::Integer(1, Signedness::Signless);

    fn of(ty: &Type) -> Option<Self> {
        match *ty.kind() {
            TypeKind::Float(format) => Some(Self::Float(format)),
            TypeKind::Integer { width, signedness } => Some(Self::Integer(width, signedness)),
            TypeKind::Index => Some(Self::Index),
            _ => None,
        }
    }

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Float(format) => format.bits(),
            Self::Integer(width, _) => width,
            Self::Index => 64,
        }
    }

    #[inline]
    pub fn format(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    /// The packed layout, for widths from 1 to 128.
    pub fn packing(self) -> Option<Packing> {
        Some(self.width()).filter(|width| (1..=128).contains(width)).and_then(|it| Layout::Packed.of_width(it).ok())
    }

    /// Whether MLIR prints this integer as signed.
    pub fn reads_signed(self) -> bool {
        self != Self::BOOLEAN && !matches!(self, Self::Integer(_, Signedness::Unsigned))
    }

    /// The integer that `code` stands for.
    pub fn value(self, code: Code, signed: bool) -> IBig {
        let width = self.width();
        match code {
            Code::Narrow(bits) if signed && width > 0 => (((bits << (128 - width)) as i128) >> (128 - width)).into(),
            Code::Narrow(bits) => bits.into(),
            Code::Wide(value) if !signed && value < IBig::ZERO => value + (IBig::ONE << width as usize),
            Code::Wide(value) => value,
        }
    }

    /// The code of an integer that fits this width, as signed or as unsigned.
    pub fn code(self, value: IBig) -> Code {
        let width = self.width();
        if width <= 128 {
            Code::Narrow(value & low_bits(width))
        } else if value > IBig::ZERO && value.bit(width as usize - 1) {
            Code::Wide(value - (IBig::ONE << width as usize))
        } else {
            Code::Wide(value)
        }
    }

    /// The code of `value`, if MLIR takes that as a literal of this type.
    pub fn checked(self, value: IBig) -> Option<Code> {
        let signedness = if let Self::Integer(_, signedness) = self { signedness } else { Signedness::Signed };
        let width = self.width() as usize;
        let fits = if value < IBig::ZERO {
            signedness != Signedness::Unsigned && (!&value).unsigned_abs().bit_len() < width
        } else {
            value.is_zero()
                || (&value).unsigned_abs().bit_len() + usize::from(signedness == Signedness::Signed) <= width
        };
        fits.then(|| self.code(value))
    }
}

impl Form {
    pub const fn scalar_of(part: Part) -> Self {
        Self { part, complex: false, shaped: false, scalable: false, count: 1 }
    }

    /// The form of `ty`, if it can have constants.
    pub fn of(ty: &Type) -> Result<Self> {
        if let Some(part) = Part::of(ty) {
            return Ok(Self::scalar_of(part));
        }
        let is_complex = |ty: &Type| matches!(ty.kind(), TypeKind::Complex { .. });
        let shaped = !is_complex(ty);
        let element = if shaped { ty.element_type() } else { Some(ty) };
        let complex = element.is_some_and(is_complex);
        let part = element.and_then(|it| if complex { it.element_type() } else { Some(it) }).and_then(Part::of);
        let part = part.ok_or_else(|| {
            mismatch(format!("a constant holds floats, integers or complex numbers, so it cannot be a {}", ty.brief()))
        })?;
        if !shaped {
            return Ok(Self { complex, ..Self::scalar_of(part) });
        }
        let (extents, scalable) = extents(ty)
            .ok_or_else(|| mismatch(format!("a constant needs a static shape, which {} lacks", ty.brief())))?;
        Ok(Self { part, complex, shaped, scalable, count: extents.into_iter().fold(1, u64::saturating_mul) })
    }

    /// Whether its elements are integers that the folder computes with.
    pub fn has_words(self) -> bool {
        !self.complex && self.part.format().is_none() && (1..=64).contains(&self.part.width())
    }

    /// The form of one element.
    pub const fn scalar(self) -> Self {
        Self { complex: self.complex, ..Self::scalar_of(self.part) }
    }

    /// The parts of one element.
    #[inline]
    pub const fn parts(self) -> usize {
        1 + self.complex as usize
    }

    /// It is an error unless `ty`, of this form, can have its elements listed.
    pub(super) fn check_expands(self, ty: &Type) -> Result<()> {
        if self.scalable {
            return Err(mismatch(format!("{} is scalable, so its constants are splats", ty.brief())));
        }
        if self.count > MAX_ELEMENTS {
            let message = format!("{} has more than 2^31 elements, so its constants must be splats", ty.brief());
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    /// It is an error unless `len` parts fill `ty`, which has this form.
    pub(super) fn check_len(self, ty: &Type, len: usize) -> Result<()> {
        self.check_expands(ty)?;
        let (needed, noun) = (self.count * self.parts() as u64, if self.complex { "parts" } else { "elements" });
        if len as u64 != needed {
            return Err(mismatch(format!("{} has {needed} {noun}, not {len}", ty.brief())));
        }
        Ok(())
    }
}

/// A static shape's extents, where a scalable one counts once, and whether any is scalable.
pub(super) fn extents(ty: &Type) -> Option<(Vec<u64>, bool)> {
    let shape = ty.shape()?;
    let extents = shape.iter().map(|dimension| match *dimension {
        Dimension::Fixed(extent) | Dimension::Scalable(extent) => Some(extent),
        _ => None,
    });
    Some((extents.collect::<Option<_>>()?, shape.iter().any(|it| matches!(it, Dimension::Scalable(_)))))
}
