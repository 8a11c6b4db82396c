//! Constants: an MLIR type, and its elements packed in memory.

mod codes;
pub(crate) mod foreign;
mod form;
mod hex;
mod literal;
mod parse;
mod print;
mod raw;

use alloc::format;

use dashu_int::IBig;

pub(super) use codes::{Builder, Codes};
use form::mismatch;
pub(super) use form::{Code, Form, Part};
pub(super) use hex::hex_bytes;
pub(super) use literal::as_mlir_holds;

use crate::bulk::Input;
use crate::error::Result;
use crate::math::ComplexFloat;
use crate::packed::{PackedSlice, PackedVec, repack};
use crate::scalar::Float;
use crate::types::{Signedness, Type};
use crate::vector::VectorLevel;

/// A value of an MLIR type: a float, an integer, a complex number, or a vector or tensor of those.
///
/// It reads and writes MLIR's attribute syntax, and is cheap to clone. Elements that are all the same
/// are kept once, as a *splat*, however large the shape. `==` and `Hash` compare the type and the bits.
///
/// ```
/// use everyfloat::{Constant, Float};
///
/// let weights: Constant = "dense<[0.5, 6.0, 1.0]> : tensor<3xf4E2M1FN>".parse()?;
/// assert_eq!(weights.codes().unwrap().as_bytes(), [0x71, 0x02]);
/// assert_eq!(weights.element(1).unwrap().to_string(), "6.0 : f4E2M1FN");
///
/// let ones = Constant::splat("tensor<1000000x1000000xf32>".parse()?, &Float::from(1.0_f32).into())?;
/// assert_eq!(ones.to_string(), "dense<1.0> : tensor<1000000x1000000xf32>");
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    form: Form,
    codes: Codes,
}

impl Constant {
    /// `form` is that of `ty`, and `codes` hold one element or all of them.
    pub(super) fn new(ty: Type, form: Form, codes: Codes) -> Self {
        Self { ty, form, codes: if form.count == 0 { Codes::Empty } else { codes } }
    }

    /// An integer or an index. As in MLIR, a signless type takes both signed and unsigned values.
    pub fn integer(ty: Type, value: i128) -> Result<Self> {
        let form = Form::of(&ty)?;
        if form.shaped || form.complex || form.part.format().is_some() {
            return Err(mismatch(format!("{ty} is not an integer type")));
        }
        let code = form.part.checked(value.into()).ok_or_else(|| mismatch(format!("{value} does not fit in {ty}")))?;
        Ok(Self::new(ty, form, Codes::one(form, code, None)))
    }

    /// A complex number, whose parts must have one format.
    pub fn complex(value: ComplexFloat) -> Result<Self> {
        let ComplexFloat { re, im } = value;
        if re.format() != im.format() {
            return Err(mismatch(format!("the real part is {}, but the imaginary is {}", re.format(), im.format())));
        }
        let ty = Type::complex(Self::from(re).ty)?;
        let form = Form::of(&ty)?;
        Ok(Self::new(ty, form, Codes::one(form, re.into(), Some(im.into()))))
    }

    /// A vector or tensor with `element` in every place.
    pub fn splat(ty: Type, element: &Self) -> Result<Self> {
        let form = Form::of(&ty)?;
        element.check_is_element(&ty, form)?;
        Ok(Self::new(ty, form, element.codes.clone()))
    }

    /// A vector or tensor of these scalars, in row-major order.
    pub fn from_elements(ty: Type, elements: &[Self]) -> Result<Self> {
        let form = Form::of(&ty)?;
        form.check_len(&ty, elements.len() * form.parts())?;
        let mut builder = Builder::new(form);
        for element in elements {
            element.check_is_element(&ty, form)?;
            (0..form.parts()).for_each(|part| builder.push(element.code(0, part)));
        }
        Ok(Self::new(ty, form, builder.finish()))
    }

    /// A vector or tensor of floats or complex numbers, from anything that a [`Cast`](crate::Cast) reads.
    /// Nothing is converted, so `values` must have the type's own format.
    ///
    /// ```
    /// use everyfloat::Constant;
    ///
    /// let matrix = Constant::from_floats("tensor<2x2xf32>".parse()?, &[1.0_f32, 0.0, 0.1, -2.0])?;
    /// assert_eq!(matrix.to_string(), "dense<[[1.0, 0.0], [0.1, -2.0]]> : tensor<2x2xf32>");
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn from_floats(ty: Type, values: &(impl Input + ?Sized)) -> Result<Self> {
        let form = Form::of(&ty)?;
        let format = form.part.format().ok_or_else(|| mismatch(format!("{ty} does not hold floats")))?;
        let values = values.view(format)?;
        form.check_len(&ty, values.len())?;
        Ok(Self::new(ty, form, Codes::repacked(values, form)?))
    }

    fn check_is_element(&self, ty: &Type, form: Form) -> Result<()> {
        if self.form != form.scalar() {
            return Err(mismatch(format!("{} is not the element type of {ty}", self.ty)));
        }
        Ok(())
    }

    /// The type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Whether there are elements, and all have the same bits. That holds for a scalar.
    pub fn is_splat(&self) -> bool {
        self.codes.is_splat(self.form)
    }

    /// The scalar at `index` in row-major order, unless that is out of range. A scalar is its own element 0.
    pub fn element(&self, index: u64) -> Option<Self> {
        if index >= self.form.count {
            return None;
        }
        let ty = if self.form.shaped { self.ty.element_type()? } else { &self.ty };
        let index = if self.is_splat() { 0 } else { index as usize };
        let codes = Codes::one(self.form, self.code(index, 0), self.form.complex.then(|| self.code(index, 1)));
        Some(Self::new(ty.clone(), self.form.scalar(), codes))
    }

    /// The value of a float, or of a splat of floats.
    pub fn to_float(&self) -> Option<Float> {
        (self.is_splat() && !self.form.complex).then_some(())?;
        Some(self.float(self.form.part.format()?, 0, 0))
    }

    /// The value of a complex float, or of a splat of them.
    pub fn to_complex(&self) -> Option<ComplexFloat> {
        let format = self.form.part.format().filter(|_| self.is_splat() && self.form.complex)?;
        Some(ComplexFloat { re: self.float(format, 0, 0), im: self.float(format, 0, 1) })
    }

    /// The value of an integer, or of a splat of integers, if it fits. A signless one counts as signed,
    /// except that `true` is 1.
    pub fn to_integer(&self) -> Option<i128> {
        (self.is_splat() && !self.form.complex && self.form.part.format().is_none()).then_some(())?;
        self.integer_at(0, self.form.part.reads_signed()).try_into().ok()
    }

    /// The stored bits in the [`Packed`](crate::Layout::Packed) layout: one element of a splat, else all.
    /// A complex element is two codes. Integers of 0 or over 128 bits have no such view; see
    /// [`to_bytes`](Self::to_bytes).
    pub fn codes(&self) -> Option<PackedSlice<'_>> {
        self.codes.view(self.form)
    }

    pub(super) fn form(&self) -> Form {
        self.form
    }

    /// The elements that are stored.
    pub(super) fn stored(&self) -> usize {
        if self.is_splat() { 1 } else { self.form.count as usize }
    }

    /// A part of the element at `index`. Any index will do for a splat.
    #[inline]
    pub(super) fn code(&self, index: usize, part: usize) -> Code {
        self.codes.get(self.form, index, part)
    }

    #[inline]
    pub(super) fn float(&self, format: crate::format::Format, index: usize, part: usize) -> Float {
        Float::from_code(format, self.code(index, part).low_bits())
    }

    pub(super) fn integer_at(&self, index: usize, signed: bool) -> IBig {
        self.form.part.value(self.code(index, 0), signed)
    }

    /// An integer of 1 to 64 bits, as its type reads it.
    #[inline]
    pub(super) fn word_at(&self, index: usize) -> i128 {
        let (bits, spare) = (self.code(index, 0).low_bits() as i128, 128 - self.form.part.width());
        if self.form.part.reads_signed() { bits << spare >> spare } else { bits }
    }

    /// The same bits, as another type with parts of the same width.
    pub(super) fn reinterpreted(&self, ty: Type, form: Form) -> Self {
        Self::new(ty, form, self.codes.clone())
    }
}

impl Codes {
    /// All the parts of a constant, from any layout.
    fn repacked(parts: PackedSlice<'_>, form: Form) -> Result<Self> {
        let packing = parts.packing().with_stride(parts.packing().width());
        let mut packed = PackedVec::zeroed(packing, parts.len())?;
        let level = VectorLevel::best().token();
        repack(level, parts.packing(), parts.as_bytes(), packing, packed.as_mut_slice().bytes, parts.len());
        Ok(Self::packed(packed, form))
    }
}

impl From<Float> for Constant {
    fn from(value: Float) -> Self {
        let form = Form::scalar_of(Part::Float(value.format()));
        Self::new(Type::float(value.format()), form, Codes::one(form, value.into(), None))
    }
}

/// An `i1`.
impl From<bool> for Constant {
    fn from(value: bool) -> Self {
        let ty = Type::integer(1, Signedness::Signless).expect("the width is in range");
        let form = Form::scalar_of(Part::BOOLEAN);
        Self::new(ty, form, Codes::one(form, value.into(), None))
    }
}
