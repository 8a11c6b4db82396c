//! The constructors of types, and the one verifier behind them and the parser.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::MAX_DEPTH;
use super::attribute::Attribute;
use super::cursor::{Cursor, too_deep};
use super::model::{Dimension, MemRefLayout, Node, Signedness, Type, TypeKind};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;

const MAX_WIDTH: u32 = (1 << 24) - 1;
pub(super) const MAX_EXTENT: u64 = i64::MAX as u64;
pub(super) const MAX_PARTS: usize = 1 << 20;

impl Type {
    /// The float type of any format. Only the built-in formats have names that parse.
    pub fn float(format: Format) -> Self {
        Self::leaf(TypeKind::Float(format))
    }

    /// An integer type of up to 16,777,215 bits.
    pub fn integer(width: u32, signedness: Signedness) -> Result<Self> {
        Self::new(TypeKind::Integer { width, signedness })
    }

    /// `index`.
    pub fn index() -> Self {
        Self::leaf(TypeKind::Index)
    }

    /// `none`.
    pub fn none() -> Self {
        Self::leaf(TypeKind::None)
    }

    /// A complex number whose parts are floats or integers.
    pub fn complex(element: Type) -> Result<Self> {
        Self::new(TypeKind::Complex(element))
    }

    /// A vector of floats, integers, indices or pointers. Its dimensions are fixed or scalable, and not zero.
    pub fn vector(shape: impl IntoIterator<Item: Into<Dimension>>, element: Type) -> Result<Self> {
        Self::new(TypeKind::Vector { shape: dimensions(shape), element })
    }

    /// A ranked tensor. Its dimensions are fixed or dynamic.
    pub fn tensor(shape: impl IntoIterator<Item: Into<Dimension>>, element: Type) -> Result<Self> {
        Self::new(TypeKind::Tensor { shape: Some(dimensions(shape)), element, encoding: None })
    }

    /// `tensor<*x...>`.
    pub fn unranked_tensor(element: Type) -> Result<Self> {
        Self::new(TypeKind::Tensor { shape: None, element, encoding: None })
    }

    /// A ranked memref with the identity layout, in the default memory space.
    ///
    /// ```
    /// use everyfloat::{Dimension, Format, Type};
    ///
    /// let plain = Type::memref([Dimension::Dynamic, Dimension::Fixed(3)], Type::float(Format::F16))?;
    /// let view = plain.with_strides([Some(8), Some(1)], None)?.with_memory_space("3")?;
    /// assert_eq!(view.to_string(), "memref<?x3xf16, strided<[8, 1], offset: ?>, 3>");
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn memref(shape: impl IntoIterator<Item: Into<Dimension>>, element: Type) -> Result<Self> {
        let shape = Some(dimensions(shape));
        Self::new(TypeKind::MemRef { shape, element, layout: MemRefLayout::Identity, memory_space: None })
    }

    /// `memref<*x...>`.
    pub fn unranked_memref(element: Type) -> Result<Self> {
        Self::new(TypeKind::MemRef { shape: None, element, layout: MemRefLayout::Identity, memory_space: None })
    }

    /// A tuple of any types.
    pub fn tuple(members: impl IntoIterator<Item = Type>) -> Result<Self> {
        Self::new(TypeKind::Tuple(members.into_iter().collect()))
    }

    /// A function between any types.
    pub fn function(inputs: impl IntoIterator<Item = Type>, results: impl IntoIterator<Item = Type>) -> Result<Self> {
        Self::new(TypeKind::Function { inputs: inputs.into_iter().collect(), results: results.into_iter().collect() })
    }

    /// The type `!dialect<data>` of another dialect. The brackets and quotes in `data` must be balanced.
    pub fn opaque(dialect: &str, data: &str) -> Result<Self> {
        let body = format!("<{data}>");
        if !Cursor::new(&body).dialect_body().is_ok_and(|found| found.len() == body.len()) {
            return Err(invalid(format!("the brackets or quotes in {data:?} are not balanced")));
        }
        Self::new(TypeKind::Opaque { dialect: dialect.into(), data: data.into() })
    }

    /// The same vector, tensor, memref or complex type, with other elements.
    pub fn with_element_type(&self, element: Type) -> Result<Self> {
        let mut kind = self.kind().clone();
        match &mut kind {
            TypeKind::Complex(old)
            | TypeKind::Vector { element: old, .. }
            | TypeKind::Tensor { element: old, .. }
            | TypeKind::MemRef { element: old, .. } => *old = element,
            _ => return Err(invalid(format!("{} has no element type", self.brief()))),
        }
        Self::new(kind)
    }

    /// The same ranked tensor, with an encoding in MLIR's syntax for attributes.
    pub fn with_encoding(&self, attribute: &str) -> Result<Self> {
        let mut kind = self.kind().clone();
        let TypeKind::Tensor { encoding, .. } = &mut kind else {
            return Err(invalid(format!("only a tensor has an encoding, not {}", self.brief())));
        };
        *encoding = Some(Attribute::parse(attribute)?.into_encoding()?);
        Self::new(kind)
    }

    /// The same ranked memref, with a layout in MLIR's syntax: `strided<...>` or `affine_map<...>`.
    pub fn with_layout(&self, attribute: &str) -> Result<Self> {
        self.laid_out(Attribute::parse(attribute)?)
    }

    /// The same ranked memref, with a stride for each dimension and an offset. `None` is `?`.
    pub fn with_strides(&self, strides: impl IntoIterator<Item = Option<i64>>, offset: Option<i64>) -> Result<Self> {
        let strides: Vec<_> = strides.into_iter().collect();
        if strides.contains(&Some(i64::MIN)) || offset == Some(i64::MIN) {
            return Err(Error::new(ErrorKind::Limit, "the magnitude of a stride or an offset is at most 2^63 - 1"));
        }
        self.laid_out(Attribute::strided(strides, offset))
    }

    /// The same memref, in a memory space given in MLIR's syntax: an integer, a string, a dictionary or an
    /// attribute of another dialect. `0` is the default space.
    pub fn with_memory_space(&self, attribute: &str) -> Result<Self> {
        let mut kind = self.kind().clone();
        let TypeKind::MemRef { memory_space, .. } = &mut kind else {
            return Err(invalid(format!("only a memref has a memory space, not {}", self.brief())));
        };
        *memory_space = Attribute::parse(attribute)?.into_memory_space()?;
        Self::new(kind)
    }

    fn laid_out(&self, attribute: Attribute) -> Result<Self> {
        let mut kind = self.kind().clone();
        let TypeKind::MemRef { shape, layout, .. } = &mut kind else {
            return Err(invalid(format!("only a memref has a layout, not {}", self.brief())));
        };
        *layout = attribute.into_layout(shape.as_deref())?;
        Self::new(kind)
    }

    fn leaf(kind: TypeKind) -> Self {
        Self(Arc::new(Node { depth: 0, parts: 1, kind }))
    }

    /// Verifies `kind`, apart from the text of its attributes.
    pub(super) fn new(kind: TypeKind) -> Result<Self> {
        verify(&kind)?;
        let rank = |shape: &Option<Vec<Dimension>>| shape.as_ref().map_or(0, Vec::len);
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let one = core::slice::from_ref;
        let (own, inner, more): (usize, &[Type], &[Type]) = match &kind {
            TypeKind::Float(_) | TypeKind::Integer { .. } | TypeKind::Index | TypeKind::None => (0, &[], &[]),
            TypeKind::Complex(element) => (0, one(element), &[]),
            TypeKind::Vector { shape, element } => (shape.len(), one(element), &[]),
            TypeKind::Tensor { shape, element, encoding } => (rank(shape) + length(encoding), one(element), &[]),
            TypeKind::MemRef { shape, element, layout, memory_space } => {
                let map = if let MemRefLayout::AffineMap(text) = layout { text.len() } else { 0 };
                (rank(shape) + map + length(memory_space), one(element), &[])
            }
            TypeKind::Tuple(members) => (0, members, &[]),
            TypeKind::Function { inputs, results } => (0, inputs, results),
            TypeKind::Opaque { dialect, data } => (dialect.len() + data.len(), &[], &[]),
        };
        let nodes = inner.iter().chain(more).map(|inner| &inner.0);
        let depth = nodes.clone().map(|node| node.depth + 1).max().unwrap_or(0);
        let parts = nodes.fold(own + 1, |parts, node| parts.saturating_add(node.parts));
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if parts > MAX_PARTS {
            return Err(too_large());
        }
        Ok(Self(Arc::new(Node { depth, parts, kind })))
    }
}

fn dimensions(shape: impl IntoIterator<Item: Into<Dimension>>) -> Vec<Dimension> {
    shape.into_iter().map(Into::into).collect()
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Mismatch, message)
}

pub(super) fn too_large() -> Error {
    Error::new(ErrorKind::Limit, format!("written out in full, this type has more than {MAX_PARTS} parts"))
}

/// The types that have an element type.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Complex,
    Vector,
    Tensor,
    MemRef,
}

impl Container {
    pub fn verify_element(self, element: &Type) -> Result<()> {
        let suits = match element.kind() {
            TypeKind::Float(_) | TypeKind::Integer { .. } => true,
            TypeKind::Index => self != Self::Complex,
            TypeKind::Opaque { dialect, data } => match self {
                Self::Complex => false,
                Self::Tensor => true,
                // A dialect's type must opt in, and of those that come with MLIR these pointers do.
                Self::Vector | Self::MemRef => {
                    let opts_in = dialect == "ptr" || dialect == "llvm" && self == Self::Vector;
                    opts_in && data.split('<').next() == Some("ptr")
                }
            },
            TypeKind::Complex(_) | TypeKind::Vector { .. } => matches!(self, Self::Tensor | Self::MemRef),
            TypeKind::Tensor { .. } => self == Self::Tensor,
            TypeKind::MemRef { .. } => self == Self::MemRef,
            TypeKind::None | TypeKind::Tuple(_) | TypeKind::Function { .. } => false,
        };
        let rule = match self {
            _ if suits => return Ok(()),
            Self::Complex => "the parts of a complex number are floats or integers",
            Self::Vector => "a vector holds floats, integers, indices or pointers",
            Self::Tensor => "a tensor holds numbers, vectors, tensors or another dialect's types",
            Self::MemRef => "a memref holds numbers, vectors, memrefs or !ptr.ptr",
        };
        Err(invalid(format!("{rule}, not {}", element.brief())))
    }

    pub fn verify_dimension(self, dimension: Dimension) -> Result<()> {
        match (self == Self::Vector, dimension) {
            (_, Dimension::Fixed(extent) | Dimension::Scalable(extent)) if extent > MAX_EXTENT => {
                Err(Error::new(ErrorKind::Limit, format!("a dimension is at most {MAX_EXTENT}")))
            }
            (true, Dimension::Fixed(0) | Dimension::Scalable(0)) => Err(invalid("a vector's dimension cannot be 0")),
            (true, Dimension::Dynamic) => {
                Err(invalid("a vector's dimension cannot be dynamic: use a scalable one, such as [4], or a tensor"))
            }
            (false, Dimension::Scalable(_)) => Err(invalid("only a vector's dimension can be scalable: use ?")),
            _ => Ok(()),
        }
    }

    fn verify(self, shape: Option<&[Dimension]>, element: &Type) -> Result<()> {
        shape.into_iter().flatten().try_for_each(|&dimension| self.verify_dimension(dimension))?;
        self.verify_element(element)
    }
}

pub(super) fn unranked_encoding() -> Error {
    invalid("an unranked tensor cannot have an encoding")
}

pub(super) fn verify_dialect(name: &str) -> Result<()> {
    let continues = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    if name == "builtin" {
        return Err(invalid("the builtin dialect's types and attributes are written without its name"));
    }
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.chars().all(continues) {
        return Ok(());
    }
    Err(invalid(format!("{name:?} cannot name a dialect: use a letter or _, and then letters, digits, _ and $")))
}

fn verify(kind: &TypeKind) -> Result<()> {
    match kind {
        TypeKind::Integer { width, .. } if *width > MAX_WIDTH => {
            Err(Error::new(ErrorKind::Limit, format!("an integer type has at most {MAX_WIDTH} bits")))
        }
        TypeKind::Complex(element) => Container::Complex.verify_element(element),
        TypeKind::Vector { shape, element } => Container::Vector.verify(Some(shape), element),
        TypeKind::Tensor { shape: None, encoding: Some(_), .. } => Err(unranked_encoding()),
        TypeKind::Tensor { shape, element, .. } => Container::Tensor.verify(shape.as_deref(), element),
        TypeKind::MemRef { shape, element, .. } => Container::MemRef.verify(shape.as_deref(), element),
        TypeKind::Opaque { dialect, .. } => verify_dialect(dialect),
        _ => Ok(()),
    }
}
