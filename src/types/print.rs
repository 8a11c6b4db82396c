//! Types as MLIR prints them.

use alloc::string::String;
use core::fmt::{self, Display, Formatter, Write};

use super::model::{Dimension, MemRefLayout, Signedness, Type, TypeKind};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.kind() {
            TypeKind::Float(format) => write!(f, "{format}"),
            TypeKind::Integer { width, signedness: Signedness::Signless } => write!(f, "i{width}"),
            TypeKind::Integer { width, signedness: Signedness::Signed } => write!(f, "si{width}"),
            TypeKind::Integer { width, signedness: Signedness::Unsigned } => write!(f, "ui{width}"),
            TypeKind::Index => f.write_str("index"),
            TypeKind::None => f.write_str("none"),
            TypeKind::Complex(element) => write!(f, "complex<{element}>"),
            TypeKind::Vector { shape, element } => write!(f, "vector<{}{element}>", Shape(Some(shape))),
            TypeKind::Tensor { shape, element, encoding } => {
                write!(f, "tensor<{}{element}{}>", Shape(shape.as_deref()), Trailing(encoding.as_ref()))
            }
            TypeKind::MemRef { shape, element, layout, memory_space } => {
                let layout = Trailing((*layout != MemRefLayout::Identity).then_some(layout));
                write!(f, "memref<{}{element}{layout}{}>", Shape(shape.as_deref()), Trailing(memory_space.as_ref()))
            }
            TypeKind::Tuple(members) => write!(f, "tuple<{}>", Commas(members)),
            TypeKind::Function { inputs, results } => match &results[..] {
                [result] if !matches!(result.kind(), TypeKind::Function { .. }) => {
                    write!(f, "({}) -> {result}", Commas(inputs))
                }
                _ => write!(f, "({}) -> ({})", Commas(inputs), Commas(results)),
            },
            TypeKind::Opaque { dialect, data } => write!(f, "!{}", DialectSymbol { dialect, data }),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Type {
    /// The start of the printed form, for a message. The time that it takes does not grow with the type.
    pub(crate) fn brief(&self) -> String {
        struct Short(String);
        impl Write for Short {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                text.chars().try_for_each(|c| (self.0.len() < 100).then(|| self.0.push(c)).ok_or(fmt::Error))
            }
        }
        let mut short = Short(String::new());
        if write!(short, "{self}").is_ok() { short.0 } else { short.0 + "..." }
    }
}

impl Display for Dimension {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(extent) => write!(f, "{extent}"),
            Self::Dynamic => f.write_str("?"),
            Self::Scalable(extent) => write!(f, "[{extent}]"),
        }
    }
}

/// Writes the attribute, or nothing for the identity.
impl Display for MemRefLayout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Identity => Ok(()),
            Self::AffineMap(text) => f.write_str(text),
            Self::Strided { strides, offset } => {
                write!(f, "strided<[{}]", Commas(strides.iter().copied().map(Stride)))?;
                if *offset == Some(0) { f.write_str(">") } else { write!(f, ", offset: {}>", Stride(*offset)) }
            }
        }
    }
}

struct Stride(Option<i64>);

impl Display for Stride {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(stride) => write!(f, "{stride}"),
            None => f.write_str("?"),
        }
    }
}

struct Shape<'a>(Option<&'a [Dimension]>);

impl Display for Shape<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(shape) => shape.iter().try_for_each(|dimension| write!(f, "{dimension}x")),
            None => f.write_str("*x"),
        }
    }
}

/// An optional item, after a comma.
struct Trailing<T>(Option<T>);

impl<T: Display> Display for Trailing<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|item| write!(f, ", {item}"))
    }
}

/// Items with commas between them.
pub(super) struct Commas<I>(pub I);

impl<I: Clone + IntoIterator<Item: Display>> Display for Commas<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut items = self.0.clone().into_iter().enumerate();
        items.try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    }
}

/// A dialect's type or attribute without its sigil: `dialect.data` if the data is simple, else `dialect<data>`.
pub(super) struct DialectSymbol<'a> {
    pub dialect: &'a str,
    pub data: &'a str,
}

impl Display for DialectSymbol<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { dialect, data } = *self;
        let body = data.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.' || c == '_');
        // MLIR looks only at the ends of the body, and so prints `!a<b<c> d<e>>` in a form that it cannot read.
        let is_one_group = || super::Cursor::new(body).dialect_body().is_ok_and(|group| group.len() == body.len());
        let is_simple = data.starts_with(|c: char| c.is_ascii_alphabetic())
            && (body.is_empty() || body.starts_with('<') && is_one_group());
        // Nor can it read its `!a<b->` for `!a.b-`, since an arrow closes nothing.
        if is_simple || data.ends_with('-') { write!(f, "{dialect}.{data}") } else { write!(f, "{dialect}<{data}>") }
    }
}
