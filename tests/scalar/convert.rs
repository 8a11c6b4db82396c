//! `Context::convert` equals the reference in bits and flags.

use everyfloat::{Float, Format};
use proptest::prelude::*;

use crate::reference::cases::{self, MODES, Random, all_settings, boundary_codes, check, code_in_range};
use crate::reference::{Outcome, Settings, ones, while_flushing_subnormals};

fn compare(from: Format, code: u128, settings: &Settings) {
    let rounded = settings.context().convert(Float::from_bits(from, code));
    assert_eq!(rounded.value.format(), settings.format);
    assert_eq!(Outcome::from(rounded), settings.convert(from, code), "{code:X} of {from:?} with {settings:?}");
}

/// Every code under every mode, and under `extra` of the other settings, taken in turn.
fn compare_codes(from: Format, to: Format, codes: impl IntoIterator<Item = u128>, extra: usize) {
    let all = all_settings(to);
    let (modes, others) = all.split_at(MODES.len());
    let mut random = Random::new(0);
    for code in codes {
        let start = random.below(others.len());
        for settings in modes.iter().chain(others.iter().cycle().skip(start).take(extra)) {
            compare(from, code, settings);
        }
    }
}

fn built_in(widths: impl Fn(u32) -> bool) -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(move |format| widths(format.bits()))
}

fn every_code(format: Format) -> impl Iterator<Item = u128> {
    0..=ones(format.bits())
}

#[test]
fn every_code_up_to_8_bits_into_every_format_with_every_setting() {
    for &to in Format::ALL {
        for settings in all_settings(to) {
            for from in built_in(|bits| bits <= 8) {
                every_code(from).for_each(|code| compare(from, code, &settings));
            }
        }
    }
}

#[test]
fn every_code_up_to_16_bits_into_every_format_in_every_mode() {
    for from in built_in(|bits| (9..=16).contains(&bits)) {
        for &to in Format::ALL {
            compare_codes(from, to, every_code(from), 1);
        }
    }
}

#[test]
fn boundaries_of_wide_formats_into_every_format() {
    for from in built_in(|bits| bits > 8) {
        for &to in Format::ALL {
            compare_codes(from, to, boundary_codes(from, to), 24);
        }
    }
}

#[test]
fn p3109_formats_from_and_into_built_in_ones() {
    for format in cases::p3109(3..=8) {
        for other in [Format::F8E5M2, Format::F8E8M0FNU, Format::F16, Format::F64] {
            compare_codes(format, other, every_code(format), 1);
            compare_codes(other, format, boundary_codes(other, format), 2);
        }
    }
}

#[test]
fn every_code_between_small_users_formats() {
    check(3000, (cases::user_format(8), cases::settings(cases::user_format(8))), |(from, settings)| {
        every_code(from).for_each(|code| compare(from, code, &settings));
    });
}

#[test]
fn boundary_and_random_codes_between_any_formats() {
    let formats = || prop_oneof![cases::format(16), cases::format(128)];
    check(5000, (formats(), cases::settings(formats()), any::<u64>()), |(from, settings, seed)| {
        let mut random = Random::new(seed);
        let mut codes = boundary_codes(from, settings.format);
        codes.extend((0..100).map(|_| code_in_range(from, settings.format, &mut random)));
        codes.extend((0..20).map(|_| random.bits(from.bits())));
        codes.into_iter().for_each(|code| compare(from, code, &settings));
    });
}

#[test]
fn a_thread_that_flushes_subnormals_gets_the_same_bits() {
    while_flushing_subnormals(|| {
        for from in [Format::BF16, Format::F32, Format::F64] {
            for &to in Format::ALL {
                compare_codes(from, to, boundary_codes(from, to), 0);
            }
        }
    });
}
