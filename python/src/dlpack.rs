//! The memory that a DLPack capsule describes. The capsule is left unconsumed, so it frees the memory when it goes.

#![allow(unsafe_code, reason = "a capsule holds a pointer to a C structure")]

use std::ffi::c_void;
use std::slice;

use everyfloat::Format;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::dtype::Dtype;
use crate::memory::{Memory, Shape, dense_strides};

/// DLPack's `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut u8,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null stands for C order.
    strides: *const i64,
    byte_offset: u64,
}

/// DLPack's `DLManagedTensorVersioned`. Before versions, the tensor came first.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: [*mut c_void; 2],
    flags: u64,
    tensor: Tensor,
}

/// The formats of 8 bits, in the order of their type codes from 7 on.
const EIGHT_BITS: [Format; 8] = [
    Format::F8E3M4,
    Format::F8E4M3,
    Format::F8E4M3B11FNUZ,
    Format::F8E4M3FN,
    Format::F8E4M3FNUZ,
    Format::F8E5M2,
    Format::F8E5M2FNUZ,
    Format::F8E8M0FNU,
];

fn dtype(code: u8, bits: u8) -> Option<Dtype> {
    let ieee = |bits: u8| [Format::F16, Format::F32, Format::F64].into_iter().find(|it| it.bits() == u32::from(bits));
    match (code, bits) {
        (0, 8 | 16 | 32 | 64) => Some(Dtype::Signed(bits / 8)),
        (1, 8 | 16 | 32 | 64) => Some(Dtype::Unsigned(bits / 8)),
        (2, _) => ieee(bits).map(Dtype::Float),
        (4, 16) => Some(Dtype::Float(Format::BF16)),
        (5, _) => ieee(bits / 2).map(Dtype::Complex),
        (6, 8) => Some(Dtype::Bool),
        (7.., 8) => EIGHT_BITS.get(usize::from(code) - 7).copied().map(Dtype::Float),
        _ => None,
    }
}

/// The capsule must be of an array on the CPU.
pub fn memory(capsule: &Bound<'_, PyCapsule>, name: &str) -> PyResult<Memory> {
    // SAFETY: a capsule of either name holds that structure, and the layout of version 1 is fixed.
    let tensor = unsafe {
        match capsule.pointer_checked(Some(c"dltensor_versioned")) {
            Ok(pointer) if pointer.cast::<u32>().read() == 1 => &pointer.cast::<Versioned>().as_ref().tensor,
            _ => capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref(),
        }
    };
    let &Tensor { code, bits, lanes, .. } = tensor;
    let Some(dtype) = dtype(code, bits).filter(|_| lanes == 1) else {
        return Err(PyTypeError::new_err(format!(
            "{name} has DLPack's type {code} of {bits} bits, which is not a float in whole bytes"
        )));
    };
    // SAFETY: each list that is there has an entry for each axis.
    let list =
        |first: *const i64| (!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, tensor.rank as usize) });
    let shape: Shape = list(tensor.shape).unwrap_or_default().iter().map(|&extent| extent as usize).collect();
    let strides = match list(tensor.strides) {
        Some(strides) => strides.iter().map(|&stride| stride as isize * dtype.size() as isize).collect(),
        None => dense_strides(&shape, dtype.size(), 0..shape.len()),
    };
    Ok(Memory { data: tensor.data.wrapping_add(tensor.byte_offset as usize), shape, strides, dtype })
}
