//! Scalar operations against the slow reference, in any formats and with any options.
#![no_main]
// Each module of the tests has more than this target calls.
#![allow(dead_code, unused_imports)]

#[path = "../../tests/arithmetic/compare.rs"]
mod compare;
#[path = "../../tests/scalar/integers.rs"]
mod integers;
#[path = "../../tests/arithmetic/operands.rs"]
mod operands;

use compare::{CHOOSING, ROUNDING, UNARY, compare, compare_ilogb_and_frexp, compare_orders, compare_scalbn};
use everyfloat::conform::arbitrary_float;
use everyfloat::{Context, Format, Operation};
use everyfloat_fuzz::{reference, settings};
use libfuzzer_sys::arbitrary::{Result, Unstructured};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = run(&mut Unstructured::new(bytes));
});

fn run(bytes: &mut Unstructured) -> Result<()> {
    let context: Context = bytes.arbitrary()?;
    let (settings, target) = (&settings(context), context.format());
    // Each operand is in the target's format unless it has one of its own.
    let formats = bytes.arbitrary::<[Option<Format>; 3]>()?.map(|format| format.unwrap_or(target));
    let triple @ [a, b, _] = match bytes.arbitrary()? {
        Some(seed) => operands::Operands::new(seed, target).triple(formats),
        None => [
            arbitrary_float(bytes, formats[0])?,
            arbitrary_float(bytes, formats[1])?,
            arbitrary_float(bytes, formats[2])?,
        ],
    };
    match bytes.int_in_range(0..=29)? {
        0 => compare_orders(a, b, settings),
        1 => compare_ilogb_and_frexp(a, settings),
        2 => compare_scalbn(a, bytes.arbitrary::<i32>()? >> bytes.int_in_range(0..=31)?, settings),
        3 => integers::compare_from_integer(bytes.arbitrary::<u128>()? >> bytes.int_in_range(0..=127)?, settings),
        4 => integers::compare_to_integer(a.format(), a.to_bits(), bytes.int_in_range(1..=128)?),
        5..=7 => compare(Operation::Fma, &triple, settings),
        _ => {
            let operation = *bytes.choose(&[&UNARY[..], &ROUNDING, &CHOOSING].concat())?;
            compare(operation, &triple[..operation.arity()], settings);
        }
    }
    Ok(())
}
