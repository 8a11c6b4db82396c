//! Size and alignment under MLIR 22's default `DataLayout`.

use alloc::format;

use super::model::{Dimension, Type, TypeKind};
use super::size::{Amount, Sizer, unsupported};
use crate::error::Result;

/// What MLIR 22's default `DataLayout` says of a type. Alignments are in bytes.
///
/// ```
/// use everyfloat::Sizer;
///
/// let layout = Sizer::new().data_layout(&"vector<3xtf32>".parse()?)?;
/// assert_eq!((layout.bits(), layout.bytes(), layout.abi_align()), (96, 12, 16));
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DataLayout {
    bits: u128,
    abi_align: u128,
    preferred_align: u128,
}

impl DataLayout {
    /// The size in bits, with the padding inside a complex number or a vector.
    pub fn bits(self) -> u128 {
        self.bits
    }

    /// Those bits, rounded up to whole bytes.
    pub fn bytes(self) -> u128 {
        self.bits.div_ceil(8)
    }

    /// The alignment that is required.
    pub fn abi_align(self) -> u128 {
        self.abi_align
    }

    /// The alignment that is preferred.
    pub fn preferred_align(self) -> u128 {
        self.preferred_align
    }

    /// Aligned to its size, rounded up to a power of two.
    fn natural(bits: u128) -> Self {
        let align = if bits == 0 { 0 } else { bits.div_ceil(8).next_power_of_two() };
        Self { bits, abi_align: align, preferred_align: align }
    }

    fn integer(width: u32) -> Self {
        let natural = Self::natural(width.into());
        if width < 64 { natural } else { Self { abi_align: 4, ..natural } }
    }
}

impl Sizer {
    /// The layout of a scalar, a complex number, or a vector with one or more dimensions, all fixed.
    pub fn data_layout(&self, of: &Type) -> Result<DataLayout> {
        let none = || unsupported(format!("MLIR's default data layout does not cover {}", of.brief()));
        match of.kind() {
            TypeKind::Float(format) => Ok(DataLayout::natural(format.bits().into())),
            TypeKind::Integer { width, .. } => Ok(DataLayout::integer(*width)),
            TypeKind::Index => Ok(DataLayout::integer(self.index_width)),
            // The imaginary part starts at its preferred alignment.
            TypeKind::Complex(part) => {
                self.data_layout(part).map(|part| DataLayout { bits: 8 * part.preferred_align + part.bits, ..part })
            }
            // Each element takes whole bytes, and each row a power of two of elements.
            TypeKind::Vector { shape, element } if !shape.is_empty() => {
                let mut bits = Amount(Some(8 * self.data_layout(element)?.bytes()));
                for (index, dimension) in shape.iter().rev().enumerate() {
                    let &Dimension::Fixed(extent) = dimension else { return Err(none()) };
                    bits = bits.times(if index == 0 { extent.next_power_of_two() } else { extent }.into());
                }
                bits.get(of).map(DataLayout::natural)
            }
            _ => Err(none()),
        }
    }
}
