//! The typed floats, against the exact reference, std, half and rustc_apfloat.

// The library's own list of types, so that a new format is tested as soon as it has a file.
include!(concat!(env!("OUT_DIR"), "/types.rs"));

#[path = "../reference/mod.rs"]
mod reference;

mod apfloat;
mod constants;
mod interop;
mod operations;
mod scalar_path;
mod storage;

use everyfloat::{Float, Format};
use reference::{Model, Settings, cases};

/// The code that the reference gives an `f64`.
fn nearest(format: Format, value: f64) -> u128 {
    Settings::new(format).convert(Format::F64, value.to_bits().into()).code
}

/// The `f64` that the reference gives a code.
fn double(format: Format, code: u128) -> f64 {
    f64::from_bits(Settings::new(Format::F64).convert(format, code).code as u64)
}

/// Asserts that `value` is `expected`, rounded. Any NaN matches any NaN, as the host's signs of NaN vary.
#[track_caller]
fn assert_rounds(value: impl Into<Float>, expected: f64, what: impl std::fmt::Debug) {
    let value = value.into();
    let code = nearest(value.format(), expected);
    let is_nan = |code| Model::of(value.format()).decode(code).is_nan();
    assert!(
        value.to_bits() == code || (is_nan(value.to_bits()) && is_nan(code)),
        "{what:?}: {value:?}, not {expected}"
    );
}

/// The special codes of a format, and some others.
fn samples(format: Format) -> Vec<u128> {
    let mut random = cases::Random::new(7);
    let mut codes = cases::special_codes(format);
    codes.extend((0..40).map(|_| cases::code_in_range(format, Format::F8E4M3, &mut random)));
    codes.extend((0..20).map(|_| random.bits(format.bits())));
    codes
}
