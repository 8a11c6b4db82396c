//! Checks two f32 to bf16 encoders on all 2^32 inputs: a right one, and one with a common slip.
//!
//! Run it with `cargo run --release --example check_encoder`.

use std::time::Instant;

use everyfloat::conform::Checker;
use everyfloat::{Error, Format, Operation};

/// Adds just under half of the last place, and one more if the kept part is odd.
fn nearest_even(x: f32) -> u16 {
    if x.is_nan() { 0x7FC0 } else { ((x.to_bits() + 0x7FFF + (x.to_bits() >> 16 & 1)) >> 16) as u16 }
}

/// Forgets the parity.
fn slipped(x: f32) -> u16 {
    if x.is_nan() { 0x7FC0 } else { ((x.to_bits() + 0x7FFF) >> 16) as u16 }
}

fn sweep(encode: impl Fn(f32) -> u16 + Sync) -> Result<(), Error> {
    let start = Instant::now();
    let kernel = |input: &[f32], output: &mut [u16]| output.iter_mut().zip(input).for_each(|(to, &x)| *to = encode(x));
    let report = Checker::new(Operation::Convert, Format::F32, Format::BF16).sweep(kernel)?;
    println!("{report}\n({:.1} s)\n", start.elapsed().as_secs_f64());
    Ok(())
}

fn main() -> Result<(), Error> {
    sweep(nearest_even)?;
    sweep(slipped)
}
