//! Checks a model of a matrix unit on dot products of 32 terms: as it should be, and with a bit too few.
//!
//! Run it with `cargo run --release --example check_matrix_unit`.

use everyfloat::conform::Checker;
use everyfloat::{Context, Error, Float, Format, Operation, Round, Unit};

const TERMS: usize = 32;

/// The model adds so many products at once.
const BLOCK: usize = 16;

/// Adds products of f16 into an f32. Each term of a block is cut to `kept_bits` below the block's largest exponent.
fn model(codes: &[u128], kept_bits: i32) -> u32 {
    // A term is its value, and the exponent that it is aligned by. A subnormal value counts at the least normal one.
    let term = |format: Format, code: u128| {
        let value = Float::from_bits(format, code);
        (value.to_f64(), Context::new(format).ilogb(value).map_or(-1000, |it| it.max(format.min_exponent())))
    };
    let product = |index: usize| {
        let [a, b] = [index, TERMS + index].map(|index| term(Format::F16, codes[index]));
        (a.0 * b.0, a.1 + b.1)
    };
    let add_block = |accumulator: u128, start: usize| {
        let terms = Vec::from_iter((start..start + BLOCK).map(product).chain([term(Format::F32, accumulator)]));
        let largest = terms.iter().map(|term| term.1).fold(-133, i32::max);
        let quantum = 2_f64.powi(largest - kept_bits);
        let sum = terms.iter().fold(0.0, |sum, term| sum + (term.0 / quantum).trunc() * quantum);
        let cut = Context::new(Format::F32).with_rounding(Round::TowardZero).convert(sum.into()).value;
        if sum.is_nan() { 0x7FFF_FFFF } else { cut.to_bits() }
    };
    (0..TERMS).step_by(BLOCK).fold(codes[2 * TERMS], add_block) as u32
}

fn main() -> Result<(), Error> {
    let hopper: Unit = "hopper-mma".parse()?;
    let checker = Checker::new(Operation::Dot, Format::F16, Format::F32).with_addend(Format::F32)?;
    let checker = checker.with_terms(TERMS)?.with_unit(&hopper)?.with_count(2000);

    let right = checker.check(|codes| model(codes, 25));
    assert!(right.passed(), "{right}");
    println!("{right}");

    let wrong = checker.check(|codes| model(codes, 24));
    assert!(wrong.diagnoses()[0].to_string().contains("block = 16, kept_bits = 24"), "{wrong}");
    println!("With a bit too few, {} cases are wrong: it {}", wrong.mismatches(), wrong.diagnoses()[0]);
    Ok(())
}

#[test]
fn the_model_passes_and_its_fault_is_named() {
    main().unwrap();
}
