//! Arithmetic and conversion against rustc_apfloat and half, with the tests' named exceptions for their faults.
#![no_main]
// Each module of the tests has more than this target calls.
#![allow(dead_code, unused_imports)]

#[path = "../../tests/arithmetic/apfloat.rs"]
mod apfloat;
#[path = "../../tests/arithmetic/compare.rs"]
mod compare;
#[path = "../../tests/scalar/peers.rs"]
mod conversions;
#[path = "../../tests/arithmetic/operands.rs"]
mod operands;

use std::collections::BTreeSet;

use everyfloat::conform::arbitrary_float;
use everyfloat_fuzz::reference;
use libfuzzer_sys::arbitrary::{Result, Unstructured};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = run(&mut Unstructured::new(bytes));
});

fn run(bytes: &mut Unstructured) -> Result<()> {
    match bytes.int_in_range(0..=3)? {
        0 => {
            let &pair = bytes.choose(&conversions::HALF_PAIRS)?;
            conversions::compare_half(pair, arbitrary_float(bytes, pair.0)?.to_bits());
        }
        1 => {
            let &pair = bytes.choose(conversions::APFLOAT_PAIRS.as_flattened())?;
            let value = arbitrary_float(bytes, pair.0)?;
            if apfloat::is_canonical(&value) {
                conversions::compare_apfloat(pair, value.to_bits(), &mut BTreeSet::new());
            }
        }
        _ => {
            let (&(format, peer), &operation) =
                (bytes.choose(&apfloat::PEERS)?, bytes.choose(&apfloat::SHARED_OPERATIONS)?);
            let triple = match bytes.arbitrary()? {
                Some(seed) => operands::Operands::new(seed, format).triple([format; 3]),
                None => {
                    [arbitrary_float(bytes, format)?, arbitrary_float(bytes, format)?, arbitrary_float(bytes, format)?]
                }
            };
            if triple.iter().all(apfloat::is_canonical) {
                apfloat::compare(peer, operation, triple, &mut BTreeSet::new());
            }
        }
    }
    Ok(())
}
