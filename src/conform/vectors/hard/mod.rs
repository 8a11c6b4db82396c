//! Cases built by number theory, on which a unit that is very nearly right goes wrong.
//!
//! Rounding changes only at a *breakpoint*: a value of the target, or a tie between two. With a precision of p, a
//! value is an integer of p bits and a tie is an odd one of p + 1, times a power of two. Random operands put a
//! result within 2^-n of a last place from one once in 2^n tries, so these are solved for.

mod angles;
mod builder;
mod products;
mod quotients;
mod roots;
mod sums;

use alloc::vec::Vec;

use self::builder::HardCases;
use super::boundaries::distinct;
use super::random::Operands;
use crate::conform::signature::Signature;
use crate::ops::Operation;

/// The hard cases of an operation, shuffled. Many operations have none.
pub(super) fn hard_cases(signature: Signature, seed: u64) -> Vec<Operands> {
    let mut builder = HardCases::new(signature, seed);
    match signature.operation {
        Operation::Add | Operation::Sub | Operation::Fdim => builder.sums(),
        Operation::Mul => builder.products(),
        Operation::Fma | Operation::Fnmadd => builder.fused_products(),
        Operation::Div => builder.quotients(),
        Operation::Sqrt => builder.roots(),
        Operation::Sin | Operation::Cos | Operation::Tan => builder.angles(),
        _ => {}
    }
    let mut cases = distinct(builder.cases);
    builder.rng.shuffle(&mut cases);
    cases
}
