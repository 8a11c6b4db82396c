//! The attributes of an operation that bear on its result.

use crate::format::{Overflow, Round};
use crate::scalar::{Predicate, Subnormals};

/// The most dimensions that an attribute can name.
const MOST_DIMENSIONS: usize = 16;

/// The highest rank of a slice or a padding.
const MOST_IN_WINDOW: usize = 8;

/// A list and its length, which is past its end if it could not hold what it was given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Dimensions([u8; MOST_DIMENSIONS], u8);

impl Dimensions {
    const NONE: Self = Self([0; MOST_DIMENSIONS], 0);

    fn new(dimensions: &[u64]) -> Self {
        let (mut list, mut len) = ([0; MOST_DIMENSIONS], u8::try_from(dimensions.len()).unwrap_or(u8::MAX));
        for (slot, &dimension) in list.iter_mut().zip(dimensions) {
            match u8::try_from(dimension) {
                Ok(dimension) => *slot = dimension,
                Err(_) => len = u8::MAX,
            }
        }
        Self(list, len)
    }

    /// A list that was too long reads as one that suits no shape.
    fn get(&self) -> &[u8] {
        self.0.get(..usize::from(self.1)).unwrap_or(&[u8::MAX; 2])
    }
}

/// The attributes of an operation that bear on its result.
///
/// ```
/// use everyfloat::{Attributes, Folder, Round};
///
/// let down = Attributes::new().with_rounding(Round::Down);
/// let folded = Folder::new().fold_with("arith.truncf", down, &["5.9 : f32".parse()?], &"f4E2M1FN".parse()?)?;
/// assert_eq!(folded.value.to_string(), "4.0 : f4E2M1FN");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Attributes {
    pub(super) predicate: Option<Predicate>,
    pub(super) rounding: Option<Round>,
    pub(super) subnormals: Subnormals,
    pub(super) overflow: Overflow,
    pub(super) total_order: bool,
    /// The bits of exponent and of mantissa.
    pub(super) precision: Option<(u32, u32)>,
    dimensions: Option<Dimensions>,
    /// For each factor, the dimensions of the batch and those that are summed.
    contraction: [[Dimensions; 2]; 2],
    /// The start and the step in each dimension, and the rank.
    window: Option<([(i32, i32); MOST_IN_WINDOW], u8)>,
    pub(super) body: Option<&'static str>,
    pub(super) no_nans: bool,
    pub(super) no_infinities: bool,
}

impl Attributes {
    /// No attributes.
    pub const fn new() -> Self {
        Self {
            predicate: None,
            rounding: None,
            subnormals: Subnormals::Keep,
            overflow: Overflow::Ieee,
            total_order: false,
            precision: None,
            dimensions: None,
            contraction: [[Dimensions::NONE; 2]; 2],
            window: None,
            body: None,
            no_nans: false,
            no_infinities: false,
        }
    }

    /// Sets the predicate, which `arith.cmpf` and `stablehlo.compare` need and no other operation takes.
    ///
    /// StableHLO's `NE` is `une`, and its other directions are the ordered predicates.
    pub const fn with_predicate(self, predicate: Predicate) -> Self {
        Self { predicate: Some(predicate), ..self }
    }

    /// Sets the rounding mode of an operation whose result is a float. The default is nearest-even.
    ///
    /// SPIR-V's conversions to integers take one too, and otherwise round toward zero.
    pub const fn with_rounding(self, rounding: Round) -> Self {
        Self { rounding: Some(rounding), ..self }
    }

    /// Sets what overflow gives, as SPIR-V's decorations for saturation do. With either saturating policy, a conversion
    /// to an integer has a value for every operand: the nearest in range, and 0 for a NaN.
    pub const fn with_overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// Sets whether subnormal operands and results are flushed to zero, for a target that does so.
    pub const fn with_subnormals(self, subnormals: Subnormals) -> Self {
        Self { subnormals, ..self }
    }

    /// Sets whether a comparison of floats is by IEEE 754's total order, as StableHLO's `TOTALORDER` is.
    pub const fn with_total_order(self, total_order: bool) -> Self {
        Self { total_order, ..self }
    }

    /// Sets the bits that `stablehlo.reduce_precision` keeps. Those of the mantissa do not count the leading one.
    pub const fn with_precision(self, exponent_bits: u32, mantissa_bits: u32) -> Self {
        Self { precision: Some((exponent_bits, mantissa_bits)), ..self }
    }

    /// Sets the dimensions of `stablehlo.broadcast_in_dim`, `transpose`, `reverse` or `reduce`, or the one of `iota` or
    /// `concatenate`. With more than 16, the operation is declined.
    pub fn with_dimensions(self, dimensions: &[u64]) -> Self {
        Self { dimensions: Some(Dimensions::new(dimensions)), ..self }
    }

    pub(super) fn dimensions(&self) -> Option<&[u8]> {
        self.dimensions.as_ref().map(Dimensions::get)
    }

    /// Sets the dimensions of `stablehlo.dot_general`, each for the left factor and for the right one.
    pub fn with_contraction(self, batching: [&[u64]; 2], contracting: [&[u64]; 2]) -> Self {
        Self { contraction: [0, 1].map(|side| [batching[side], contracting[side]].map(Dimensions::new)), ..self }
    }

    pub(super) fn contraction(&self, side: usize) -> [&[u8]; 2] {
        self.contraction[side].each_ref().map(Dimensions::get)
    }

    /// Sets where a `stablehlo.slice` starts in each dimension, and its strides. For a `pad`, those are the low padding and
    /// one more than the interior padding. The result's type says where either ends.
    ///
    /// With more than 8 dimensions, or a number of over 32 bits, the operation is declined.
    pub fn with_window(self, starts: &[i64], steps: &[i64]) -> Self {
        let (mut list, mut fits) =
            ([(0, 0); MOST_IN_WINDOW], starts.len() == steps.len() && starts.len() <= MOST_IN_WINDOW);
        for (slot, (&start, &step)) in list.iter_mut().zip(starts.iter().zip(steps)) {
            *slot = (start as i32, step as i32);
            fits &= (slot.0.into(), slot.1.into()) == (start, step);
        }
        Self { window: fits.then_some((list, starts.len() as u8)), ..self }
    }

    pub(super) fn window(&self) -> Option<&[(i32, i32)]> {
        self.window.as_ref().map(|(list, rank)| &list[..usize::from(*rank)])
    }

    /// Sets the one operation in the body of a `stablehlo.reduce`, such as `stablehlo.add`.
    pub const fn with_body(self, operation: &'static str) -> Self {
        Self { body: Some(operation), ..self }
    }

    /// Sets fastmath's `nnan`, which `fast` includes: a NaN operand or result is poison.
    ///
    /// Flags other than `nnan` and `ninf` allow the exact result, so the folder need not know of them.
    pub const fn with_no_nans(self, no_nans: bool) -> Self {
        Self { no_nans, ..self }
    }

    /// Sets fastmath's `ninf`, which `fast` includes: an infinite operand or result is poison.
    pub const fn with_no_infinities(self, no_infinities: bool) -> Self {
        Self { no_infinities, ..self }
    }
}
