//! A scaled format as data, its presets and its sizes.

use alloc::format;
use core::fmt;
use core::str::FromStr;

use crate::error::{Error, ErrorKind};
use crate::format::{Format, NanEncoding, Overflow};
use crate::keyword::{find, keyword_enum};
use crate::packed::Layout;
use crate::scalar::{Context, Float};

keyword_enum! {
    /// How a block's scale follows from *amax*, its largest magnitude. *emax* is the exponent of the
    /// largest element. The first four rules give a power of two.
    pub enum ScaleRule as "scale rule" {
        /// 2^(floor(log2 amax) - emax), as in OCP MX. The largest elements may saturate.
        Floor = "floor",
        /// 2^(ceil(log2 amax) - emax).
        Ceil = "ceil",
        /// 2^ceil(log2(amax / largest element)), as in cuBLAS: the least with which nothing saturates.
        Rceil = "rceil",
        /// As `floor`, after rounding amax to the element's precision.
        Even = "even",
        /// amax / largest element, rounded to the nearest scale.
        Nearest = "nearest",
        /// The scale with the least squared error, among those near that of `floor` for MX, or else of `nearest`.
        Search = "search",
    }
}

/// The elements of a matrix that share a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockShape {
    /// All of them.
    Tensor,
    /// Each row.
    Row,
    /// A rectangle. Those at the right and bottom edges may be partial.
    Tile {
        /// Its height.
        rows: u32,
        /// Its width.
        columns: u32,
    },
}

/// One more scale for a whole tensor. Checkpoints store it either way up.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum TensorScale {
    /// A value is element × block scale × this, as in ModelOpt.
    Multiplier(f32),
    /// A value is element × block scale / this, as in compressed-tensors.
    Divisor(f32),
}

impl TensorScale {
    /// The multiplier and the divisor, of which at least one is 1.
    pub(super) fn parts(scale: Option<Self>) -> (f64, f64) {
        match scale {
            None => (1.0, 1.0),
            Some(Self::Multiplier(multiplier)) => (multiplier.into(), 1.0),
            Some(Self::Divisor(divisor)) => (1.0, divisor.into()),
        }
    }
}

/// A format of narrow elements that share scales.
///
/// ```
/// use everyfloat::{Format, ScaledFormat};
///
/// let mxfp4: ScaledFormat = "mxfp4".parse()?;
/// assert_eq!(mxfp4.element(), Format::F4E2M1FN);
/// assert_eq!(mxfp4.scale_shape(4096, 4096), (4096, 128));
/// assert_eq!(mxfp4.byte_len(1, 32)?, 17);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct ScaledFormat {
    element: Format,
    scale: Format,
    block: BlockShape,
    rule: ScaleRule,
    tensor_scale: bool,
    has_integers: bool,
}

/// Elements lie within 2^±this, so that scaling one by a moderate factor stays within `f32`.
const ELEMENT_BINADES: i32 = 40;

/// The longest block that the rule `search` takes. The error of its estimates grows with the length.
const SEARCH_COLUMNS: u32 = 1024;

/// The values of MXINT8's elements, n / 64 for n from -127 to 127, with a sign and a magnitude.
pub(super) const INTEGERS: Format = Format::builder(1, 7).bias(1).infinity(false).nan(NanEncoding::None).build();

include!(concat!(env!("OUT_DIR"), "/schemes.rs"));

impl ScaledFormat {
    /// A format without a tensor scale.
    ///
    /// An element has up to 16 bits and 12 of precision, a sign and a zero, and its largest value is at least 1. A scale
    /// is `f32`, or has 8 or 16 bits, a NaN and only values of `f32`. The rules that give a power of two need `f8E8M0FNU`.
    /// The rule `search` needs scales of 8 bits, and blocks of up to 1,024 elements within a row.
    pub fn new(element: Format, scale: Format, block: BlockShape, rule: ScaleRule) -> Result<Self, Error> {
        Self { element, scale, block, rule, tensor_scale: false, has_integers: false }.checked()
    }

    /// The same with another rule, if that suits the scale's format.
    pub fn with_rule(self, rule: ScaleRule) -> Result<Self, Error> {
        Self { rule, ..self }.checked()
    }

    /// The same with a [`TensorScale`] too. That needs the rule `nearest` or `search`, and scales of up to 12 bits of
    /// precision.
    pub fn with_tensor_scale(self) -> Result<Self, Error> {
        Self { tensor_scale: true, ..self }.checked()
    }

    /// The same with other parts, where those are given.
    pub fn with_parts(
        self,
        element: Option<Format>,
        scale: Option<Format>,
        block: Option<BlockShape>,
    ) -> Result<Self, Error> {
        let (scale, block, has_integers) =
            (scale.unwrap_or(self.scale), block.unwrap_or(self.block), self.has_integers && element.is_none());
        Self { element: element.unwrap_or(self.element), scale, block, has_integers, ..self }.checked()
    }

    /// Whether an element is stored as an integer n of 8 bits in two's complement, which stands for n / 64, as in MXINT8.
    /// [`element`](Self::element) then has the same values, apart from -2, which is read but never written.
    pub const fn has_integers(self) -> bool {
        self.has_integers
    }

    fn checked(self) -> Result<Self, Error> {
        let Self { element, scale, block, rule, tensor_scale, .. } = self;
        let in_range =
            element.min_exponent() > -ELEMENT_BINADES && (0..ELEMENT_BINADES).contains(&element.max_exponent());
        let is_narrow = element.bits() <= 16 && element.precision() <= 12 && !element.has_explicit_leading_bit();
        let gives_powers = !matches!(rule, ScaleRule::Nearest | ScaleRule::Search);
        let message = if !(is_narrow || element.bits() <= 8) || !element.is_signed() || !element.has_zero() || !in_range
        {
            format!(
                "{element} cannot be an element: it needs at most 16 bits and 12 of precision, a sign, a zero, and exponents from within ±40 up to at least 0"
            )
        } else if !(matches!(scale.bits(), 8 | 16) || scale == Format::F32)
            || !scale.has_nan()
            || !Format::F32.holds(scale)
        {
            format!(
                "{scale} cannot be a scale: unless it is f32, it needs 8 or 16 bits, a NaN, and no value that f32 lacks"
            )
        } else if matches!(block, BlockShape::Tile { rows: 0, .. } | BlockShape::Tile { columns: 0, .. }) {
            "a block needs at least one row and one column".into()
        } else if rule == ScaleRule::Search
            && !(scale.bits() == 8 && matches!(block, BlockShape::Tile { rows: 1, columns: ..=SEARCH_COLUMNS }))
        {
            format!(
                "the scale rule search is for MX and NVFP4: it needs scales of 8 bits, and blocks of up to {SEARCH_COLUMNS} elements within a row, which {self} does not have"
            )
        } else if gives_powers && !scale.is_f32_exponent() {
            format!(
                "the scale rule {rule} is for MX formats, whose scales are f8E8M0FNU; scales of {scale} take the rule nearest"
            )
        } else if tensor_scale && (gives_powers || scale.precision() > 12) {
            "a tensor scale needs the scale rule nearest or search, and block scales of at most 12 bits of precision"
                .into()
        } else {
            return Ok(self);
        };
        Err(Error::new(ErrorKind::InvalidFormat, message))
    }

    /// The format of an element.
    pub const fn element(self) -> Format {
        self.element
    }

    /// The format of a block's scale.
    pub const fn scale(self) -> Format {
        self.scale
    }

    /// The elements that share a scale.
    pub const fn block(self) -> BlockShape {
        self.block
    }

    /// The rows that may not be parted. The one block of a whole tensor may be, once its largest value is known.
    #[cfg(feature = "files")]
    pub(crate) const fn block_height(self) -> usize {
        if let BlockShape::Tile { rows, .. } = self.block() { rows as usize } else { 1 }
    }

    /// How a scale is chosen.
    pub const fn rule(self) -> ScaleRule {
        self.rule
    }

    /// Whether the tensor has a scale too.
    pub const fn has_tensor_scale(self) -> bool {
        self.tensor_scale
    }

    /// The rows and columns of the scales of a matrix.
    pub const fn scale_shape(self, rows: usize, columns: usize) -> (usize, usize) {
        match self.block {
            BlockShape::Tensor => (1, 1),
            BlockShape::Row => (rows, 1),
            BlockShape::Tile { rows: height, columns: width } => {
                (rows.div_ceil(height as usize), columns.div_ceil(width as usize))
            }
        }
    }

    /// The bytes that a matrix takes, with its elements packed and all its scales.
    pub fn byte_len(self, rows: usize, columns: usize) -> Result<usize, Error> {
        let too_large =
            || Error::new(ErrorKind::Limit, format!("a matrix of {rows} by {columns} does not fit in memory"));
        let elements = Layout::Packed.of(self.element).byte_len(rows.checked_mul(columns).ok_or_else(too_large)?)?;
        let (scale_rows, scale_columns) = self.scale_shape(rows, columns);
        let scales = Layout::Packed.of(self.scale).byte_len(scale_rows * scale_columns)?;
        let tensor_scale = if self.tensor_scale { size_of::<f32>() } else { 0 };
        elements.checked_add(scales).and_then(|sum| sum.checked_add(tensor_scale)).ok_or_else(too_large)
    }

    /// The tensor scale that takes `amax` to the largest element times the largest scale, if the format has
    /// one. For an `amax` that is zero or not finite, it is 1.
    ///
    /// The rule `search` also tries larger scales, so there the largest power of two stands in for the largest scale.
    pub fn tensor_scale_for(self, amax: f32) -> Option<TensorScale> {
        let (amax, single) = (Float::from(amax.abs()), Context::new(Format::F32).with_overflow(Overflow::Saturate));
        let mut top = self.scale.largest();
        if self.rule == ScaleRule::Search {
            top =
                Float::from_bits(self.scale, top.to_bits() >> self.scale.fraction_bits() << self.scale.fraction_bits());
        }
        let range = Context::new(Format::F64).mul(self.element.largest(), top).value;
        let divisor = if amax.is_finite() && !amax.is_zero() { single.div(range, amax).value.to_f32() } else { 1.0 };
        // Scales with a tiny range can make the quotient underflow, and a divisor may not be zero.
        self.tensor_scale.then_some(TensorScale::Divisor(f32::from_bits(divisor.to_bits().max(1))))
    }
}

/// Reads a preset's name, in any letter case.
impl FromStr for ScaledFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        find("scheme", text, Self::PRESETS, |(name, _)| name).map(|(_, format)| format)
    }
}

/// Writes the name of the preset that differs at most in its rule, else a description.
impl fmt::Display for ScaledFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = Self::PRESETS.iter().find(|(_, preset)| Self { rule: self.rule, ..*preset } == *self) {
            return formatter.pad(name);
        }
        let block = match self.block {
            BlockShape::Tensor => "tensor".into(),
            BlockShape::Row => "row".into(),
            BlockShape::Tile { rows, columns } => format!("{rows}x{columns} block"),
        };
        let tensor_scale = if self.tensor_scale { " and a tensor scale" } else { "" };
        let element = if self.has_integers { "int8".into() } else { format!("{}", self.element) };
        formatter.pad(&format!("{element} with one {} scale per {block}{tensor_scale}", self.scale))
    }
}
