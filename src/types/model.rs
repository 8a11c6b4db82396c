//! What a type is, and how to take one apart.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::format::Format;

/// One of MLIR's builtin types. It is verified when built, and cheap to clone.
///
/// It parses and prints in MLIR's syntax, and compares and hashes by structure. Types nest up to 256
/// levels deep, and have up to 2^20 parts, counting each inner type, dimension and byte of an attribute
/// as often as it would be printed.
///
/// ```
/// use everyfloat::{Format, Type};
///
/// let matrix: Type = "tensor<2 x 3 x bf16>".parse()?;
/// assert_eq!(matrix, Type::tensor([2, 3], Type::float(Format::BF16))?);
/// assert_eq!(matrix.to_string(), "tensor<2x3xbf16>");
/// assert_eq!(matrix.static_shape(), Some(vec![2, 3]));
/// assert!("vector<2xcomplex<f32>>".parse::<Type>().is_err());
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Type(pub(super) Arc<Node>);

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Node {
    /// How many levels of types lie inside this one. It bounds the stack that any walk needs.
    pub depth: usize,
    /// The size of the tree, with shared types counted at each use. It bounds the time that any walk needs.
    pub parts: usize,
    pub kind: TypeKind,
}

/// What a [`Type`] holds, to match on. Attributes are kept as the text that MLIR prints for them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// A float, such as `f32`.
    Float(Format),
    /// An integer, such as `i1` or `ui79`.
    Integer {
        /// Its bits, from 0 to 16,777,215.
        width: u32,
        /// How its top bit is read.
        signedness: Signedness,
    },
    /// `index`, an integer as wide as the target's addresses.
    Index,
    /// `none`.
    None,
    /// A complex number with parts of this type.
    Complex(Type),
    /// A vector, such as `vector<2x[4]xf32>`.
    #[non_exhaustive]
    Vector {
        /// Fixed or scalable dimensions, none of them zero.
        shape: Vec<Dimension>,
        /// The type of the elements.
        element: Type,
    },
    /// A tensor, such as `tensor<?x4xf32>`.
    #[non_exhaustive]
    Tensor {
        /// Fixed or dynamic dimensions, or `None` if it is unranked.
        shape: Option<Vec<Dimension>>,
        /// The type of the elements.
        element: Type,
        /// The attribute after the element type.
        encoding: Option<String>,
    },
    /// A reference to memory, such as `memref<4xf32, strided<[2]>, 1>`.
    #[non_exhaustive]
    MemRef {
        /// Fixed or dynamic dimensions, or `None` if it is unranked.
        shape: Option<Vec<Dimension>>,
        /// The type of the elements.
        element: Type,
        /// Where each element lies.
        layout: MemRefLayout,
        /// The attribute that names the memory, or `None` for the default.
        memory_space: Option<String>,
    },
    /// A tuple of these types.
    Tuple(Vec<Type>),
    /// A function, such as `(f32, f32) -> i1`.
    #[non_exhaustive]
    Function {
        /// The types of its arguments.
        inputs: Vec<Type>,
        /// The types of its results.
        results: Vec<Type>,
    },
    /// A type of another dialect, such as `!llvm.ptr<1>`.
    #[non_exhaustive]
    Opaque {
        /// The dialect's name: `llvm`.
        dialect: String,
        /// The rest, as written: `ptr<1>`.
        data: String,
    },
}

/// How an integer type reads its top bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Signedness {
    /// `i8`: each operation decides.
    Signless,
    /// `si8`: two's complement.
    Signed,
    /// `ui8`.
    Unsigned,
}

/// One dimension of a vector, tensor or memref. A `u64` converts into a fixed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dimension {
    /// `4`: this many elements, up to 2^63 - 1.
    Fixed(u64),
    /// `?`: known only at run time.
    Dynamic,
    /// `[4]`: a multiple of this many elements, which the hardware chooses.
    Scalable(u64),
}

impl From<u64> for Dimension {
    fn from(extent: u64) -> Self {
        Self::Fixed(extent)
    }
}

/// Where the elements of a memref lie.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemRefLayout {
    /// In row-major order, without gaps.
    Identity,
    /// `strided<[3, 1], offset: ?>`. The numbers count elements, and `None` is `?`.
    #[non_exhaustive]
    Strided {
        /// The step in each dimension.
        strides: Vec<Option<i64>>,
        /// The place of the first element.
        offset: Option<i64>,
    },
    /// Any `affine_map<...>` but the identity, as MLIR prints it.
    AffineMap(String),
}

impl Type {
    /// What this type is and holds.
    pub fn kind(&self) -> &TypeKind {
        &self.0.kind
    }

    /// The format of a float type.
    pub fn format(&self) -> Option<Format> {
        match self.kind() {
            TypeKind::Float(format) => Some(*format),
            _ => None,
        }
    }

    /// The type of the elements of a vector, tensor or memref, or of the parts of a complex number.
    pub fn element_type(&self) -> Option<&Type> {
        match self.kind() {
            TypeKind::Complex(element)
            | TypeKind::Vector { element, .. }
            | TypeKind::Tensor { element, .. }
            | TypeKind::MemRef { element, .. } => Some(element),
            _ => None,
        }
    }

    /// Whether this is a vector, a tensor or a memref, ranked or not.
    pub fn is_shaped(&self) -> bool {
        matches!(self.kind(), TypeKind::Vector { .. } | TypeKind::Tensor { .. } | TypeKind::MemRef { .. })
    }

    /// The dimensions of a vector, or of a ranked tensor or memref.
    pub fn shape(&self) -> Option<&[Dimension]> {
        match self.kind() {
            TypeKind::Vector { shape, .. } => Some(shape),
            TypeKind::Tensor { shape, .. } | TypeKind::MemRef { shape, .. } => shape.as_deref(),
            _ => None,
        }
    }

    /// The extents of the [`shape`](Self::shape), if all are fixed.
    pub fn static_shape(&self) -> Option<Vec<u64>> {
        let fixed = |dimension: &Dimension| match dimension {
            Dimension::Fixed(extent) => Some(*extent),
            _ => None,
        };
        self.shape()?.iter().map(fixed).collect()
    }
}
