//! Exact, fast conversion and arithmetic for every float format from 4 to 128 bits.
//!
//! A [`Format`] is data. A [`Float`] is a format and its bits. A [`Context`] is a target format plus how to round into it.
//!
//! | to | use | feature |
//! | --- | --- | --- |
//! | convert, compute, parse or print one value, with its flags | [`Context`], [`Float`] | `math` for `exp` and its like |
//! | replace half, float8 or rustc_apfloat | [`F16`], [`BF16`], [`F8E4M3FN`] and their siblings; `apfloat` | `rustc_apfloat` for the last |
//! | convert arrays, and pack narrow codes | [`Cast`], [`PackedVec`], [`Strided`] | |
//! | quantize to MX, NVFP4 or scaled fp8 | [`Quantizer`], [`ScaledFormat`] | |
//! | write a cast as C, CUDA, MLIR, Triton or SystemVerilog | [`emit`] | |
//! | apply any operation to arrays | `Map`, `Operation` | `math` |
//! | multiply matrices, exactly or as a GPU does | `Matmul`, `Unit` | `math` |
//! | make test vectors, and name the fault in an encoder | `conform` | `math` |
//! | size MLIR's types, and fold constants | `Type`, `Sizer`, `Folder` | `mlir` |
//! | inspect, cast, quantize and compare checkpoints | `checkpoint` | `files` |
//!
//! The default feature builds the command, so a library turns it off and names what it needs. `std` picks vector kernels at
//! run time, and without it the crate is `no_std`. `parallel` adds threads, and `toml` formats from files. `half`,
//! `num-traits`, `num-complex`, `bitvec`, `serde`, `proptest` and `arbitrary` each work with that crate.
//!
//! ```
//! use everyfloat::{Cast, Context, Flags, Float, Format, Overflow, Rounded};
//!
//! let fp8 = Context::new(Format::F8E4M3FN).with_overflow(Overflow::Saturate);
//! let Rounded { value, flags } = fp8.convert(Float::from(500.0_f32));
//! assert_eq!(value.to_f64(), 448.0);
//! assert_eq!(flags, Flags::OVERFLOW | Flags::INEXACT);
//!
//! let mut codes = [0_u8; 3];
//! Cast::new(Format::F32, fp8).run(&[1.0_f32, -0.3, 1e9], &mut codes)?;
//! assert_eq!(codes, [0x38, 0xAA, 0x7E]);
//! # Ok::<(), everyfloat::Error>(())
//! ```
//!
//! Where the format is known at compile time, types such as [`F8E4M3FN`], [`BF16`] and [`F128`] work
//! as Rust's own floats do.
//!
//! ```
//! use everyfloat::F8E4M3FN;
//!
//! let x: F8E4M3FN = "3.25".parse()?;
//! assert_eq!((x * F8E4M3FN::from_f32(0.5) + F8E4M3FN::ONE).to_f32(), 2.5);
//! # Ok::<(), everyfloat::Error>(())
//! ```

#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

#[cfg(target_endian = "big")]
compile_error!("everyfloat supports little-endian targets only");

mod error;
mod keyword;
mod message;
mod vector;

mod format;

mod scalar;

mod text;

#[cfg(feature = "math")]
mod math;

#[macro_use]
mod typed;

mod packed;

mod array;

mod bulk;

pub mod emit;

mod block;

#[cfg(feature = "math")]
mod dot;

#[cfg(feature = "math")]
mod ops;

#[cfg(feature = "math")]
mod map;

#[cfg(feature = "mlir")]
mod types;

#[cfg(feature = "mlir")]
mod fold;

#[cfg(feature = "math")]
pub mod conform;

#[cfg(feature = "files")]
#[allow(missing_debug_implementations, reason = "the open files that `unstable` lends have nothing to show")]
pub mod checkpoint;

#[cfg(all(feature = "std", feature = "math"))]
mod request;

#[doc(hidden)]
pub mod unstable;

pub use array::{Strided, StridedMut, Workers, broadcast_shapes};
pub use block::{BlockShape, Quantized, Quantizer, ScaleRule, ScaledFormat, TensorScale};
pub use bulk::{
    Cast, Element, HalfBitsSliceExt, HalfBitsVecExt, HalfFloatSliceExt, HalfFloatVecExt, Input, Losses, Output,
};
#[cfg(feature = "math")]
pub use dot::{Matmul, Matrix};
pub use error::{Error, ErrorKind};
#[cfg(feature = "mlir")]
pub use fold::{Attributes, Candidate, Constant, Declined, DeclinedKind, FoldedModule, FoldedText, Folder};
#[cfg(feature = "math")]
pub use format::Unit;
pub use format::{Format, FormatBuilder, NamedFormat, NanEncoding, Overflow, Parity, Profile, Round, Tininess};
#[cfg(feature = "math")]
pub use map::{Map, Operand, Results};
#[cfg(feature = "math")]
pub use math::ComplexFloat;
pub use message::{Mention, Message};
#[cfg(feature = "math")]
pub use ops::{Function, Operation, Scalar, ScalarKind};
pub use packed::{Code, Layout, PackedSlice, PackedSliceMut, PackedVec, Packing};
#[cfg(feature = "math")]
pub use scalar::Stochastic;
pub use scalar::{Class, Context, Flags, Float, Predicate, Rounded, Subnormals};
#[cfg(feature = "rustc_apfloat")]
pub use typed::apfloat;
pub use typed::types::*;
#[cfg(feature = "mlir")]
pub use types::{DataLayout, Dimension, Measure, MemRefLayout, Signedness, Sizer, Type, TypeKind};
pub use vector::VectorLevel;

/// Runs the examples in the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/arithmetic.md")]
#[doc = include_str!("../docs/arrays.md")]
#[doc = include_str!("../docs/casting.md")]
#[doc = include_str!("../docs/checking.md")]
#[doc = include_str!("../docs/dot.md")]
#[doc = include_str!("../docs/emitting.md")]
#[doc = include_str!("../docs/folding.md")]
#[doc = include_str!("../docs/formats.md")]
#[doc = include_str!("../docs/functions.md")]
#[doc = include_str!("../docs/guides/compilers.md")]
#[doc = include_str!("../docs/profiles.md")]
#[doc = include_str!("../docs/scaled.md")]
#[doc = include_str!("../docs/sizes.md")]
#[doc = include_str!("../docs/text.md")]
#[doc = include_str!("../docs/typed.md")]
mod manual {}
