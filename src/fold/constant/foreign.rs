//! Constants over a compiler's own buffers, which have whole bytes for every part, `i1` included.

use alloc::borrow::Cow;
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::codes::Storage;
use super::form::mismatch;
use super::{Codes, Constant, Form};
use crate::error::Result;
use crate::packed::{PackedSlice, PackedVec};
use crate::types::Type;

/// The constant that has these bytes: every element, or one for a splat. Where parts fill their bytes, it borrows them.
pub fn constant_over(ty: Type, bytes: &'static [u8]) -> Result<Constant> {
    let form = Form::of(&ty)?;
    let (width, stride) = (form.part.width(), form.part.width().next_multiple_of(8));
    let one = form.parts() * stride as usize / 8;
    if bytes.len() != one {
        let (all, found) = (u128::from(form.count) * one as u128, bytes.len());
        if found as u128 != all {
            return Err(mismatch(format!("{ty} takes {all} bytes, or {one} for a splat, but the data has {found}")));
        }
        form.check_expands(&ty)?;
    }
    let Some(packing) = form.part.packing() else { return Constant::from_bytes(ty, bytes) };
    let parts = PackedSlice::new(bytes, packing.with_stride(stride), bytes.len() / (stride as usize / 8))?;
    let codes =
        if stride == width { Codes::stored(Storage::Borrowed(parts), form) } else { Codes::repacked(parts, form)? };
    Ok(Constant::new(ty, form, codes))
}

/// The bytes that [`constant_over`] reads, with no copy if the constant has its own in that layout.
pub fn into_whole_bytes(constant: Constant) -> Vec<u8> {
    let width = constant.form.part.width();
    match constant.codes {
        Codes::Packed(Storage::Owned(parts)) if width.is_multiple_of(8) => Arc::unwrap_or_clone(parts).into_bytes(),
        _ => constant.bytes_at_stride(width.next_multiple_of(8)),
    }
}

impl Constant {
    /// The bytes that [`constant_over`] reads.
    pub(in crate::fold) fn whole_bytes(&self) -> Cow<'_, [u8]> {
        let width = self.form.part.width();
        match self.codes() {
            Some(parts) if width.is_multiple_of(8) => parts.as_bytes().into(),
            _ => self.bytes_at_stride(width.next_multiple_of(8)).into(),
        }
    }

    /// The constant whose every element is in those bytes.
    pub(in crate::fold) fn from_whole_bytes(ty: Type, bytes: Vec<u8>) -> Result<Self> {
        let form = Form::of(&ty)?;
        form.check_expands(&ty)?;
        let Some(packing) = form.part.packing().filter(|it| it.width().is_multiple_of(8)) else {
            return Self::from_bytes(ty, &bytes);
        };
        let parts = PackedVec::from_bytes(bytes, packing, form.count as usize * form.parts())?;
        Ok(Self::new(ty, form, Codes::packed(parts, form)))
    }
}
