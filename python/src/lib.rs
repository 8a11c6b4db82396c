//! The native module `everyfloat._native`. `cast` is exported as it is, since a call through
//! Python would cost more than a small cast. The Python source wraps the rest.

mod apply;
mod array;
mod axes;
mod cast;
mod check;
mod compare;
mod context;
mod dlpack;
mod dtype;
mod emit;
mod error;
mod files;
mod format;
mod leaves;
mod map;
mod matmul;
mod memory;
mod operand;
mod packed;
mod recent;
mod scaled;
mod tensor;
mod threads;
mod types;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        apply::apply,
        cast::{cast, round_to},
        check::{Cases, PyChecker},
        compare::compare,
        context::{PyContext, arities, operations},
        emit::{PyProgram, random_key, storing},
        files::{cast_file, compare_files, dequantize_file, fold, inspect_file, quantize_file},
        format::{PyFloat, PyFormat, formats},
        matmul::{matmul, reduce},
        operand::read,
        packed::{pack, unpack},
        scaled::{dequantize, quantize, scaled_bytes, schemes},
        types::TypeHandle,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
