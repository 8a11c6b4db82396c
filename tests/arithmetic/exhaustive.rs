//! Small formats in full: every operand, and every pair, equals the reference in bits and flags.

use everyfloat::{Format, Operation};

use crate::compare::{CHOOSING, ROUNDING, UNARY, compare, compare_ilogb_and_frexp, compare_orders, compare_scalbn};
use crate::operands::{boundaries, built_in, every_value};
use crate::reference::Settings;
use crate::reference::cases::{self, MODES, Random, all_settings, check};

fn modes(format: Format) -> [Settings; 6] {
    MODES.map(|round| Settings { round, ..Settings::new(format) })
}

fn every_pair(format: Format, operations: &[Operation], all: &[Settings]) {
    for (a, b) in every_value(format).flat_map(|a| every_value(format).map(move |b| (a, b))) {
        for settings in all {
            operations.iter().for_each(|&operation| compare(operation, &[a, b], settings));
        }
    }
}

fn every_order(format: Format, settings: &Settings) {
    every_value(format).for_each(|a| every_value(format).for_each(|b| compare_orders(a, b, settings)));
}

fn every_operand(format: Format, settings: &Settings) {
    for x in every_value(format) {
        UNARY.iter().for_each(|&operation| compare(operation, &[x], settings));
        compare_ilogb_and_frexp(x, settings);
    }
}

#[test]
fn every_pair_up_to_8_bits_in_every_mode() {
    built_in(|bits| bits <= 8).for_each(|format| every_pair(format, &ROUNDING, &modes(format)));
}

#[test]
fn every_pair_up_to_8_bits_is_ordered_and_chosen_from() {
    for format in built_in(|bits| bits <= 8) {
        every_pair(format, &CHOOSING, &[Settings::new(format)]);
        every_order(format, &Settings::new(format));
    }
}

#[test]
fn every_pair_of_small_users_formats_with_any_settings() {
    check(400, cases::settings(cases::user_format(5)), |settings| {
        every_pair(settings.format, &[&ROUNDING[..], &CHOOSING].concat(), &[settings]);
        every_order(settings.format, &settings);
    });
}

#[test]
fn every_operand_up_to_8_bits_in_every_mode_and_with_other_settings() {
    for format in built_in(|bits| bits <= 8) {
        all_settings(format)
            .iter()
            .step_by(if format.bits() < 8 { 1 } else { 5 })
            .for_each(|it| every_operand(format, it));
        modes(format).iter().for_each(|settings| every_operand(format, settings));
    }
}

#[test]
fn every_operand_of_small_formats_into_any_other() {
    check(1000, (cases::format(8), cases::settings(cases::format(8))), |(from, settings)| {
        every_operand(from, &settings);
    });
}

#[test]
fn every_operand_up_to_16_bits() {
    for format in built_in(|bits| (9..=16).contains(&bits)) {
        every_operand(format, &Settings::new(format));
        for settings in &modes(format)[1..] {
            for operation in [Operation::Sqrt, Operation::Rsqrt] {
                every_value(format).for_each(|x| compare(operation, &[x], settings));
            }
        }
    }
}

#[test]
fn every_operand_up_to_8_bits_scaled_across_the_range() {
    for format in built_in(|bits| bits <= 8) {
        let powers = (-36..=36).chain([i32::MIN, i32::MIN + 1, -70_000, -255, 255, 70_000, i32::MAX - 1, i32::MAX]);
        for (power, settings) in powers.flat_map(|power| modes(format).map(|settings| (power, settings))) {
            every_value(format).for_each(|x| compare_scalbn(x, power, &settings));
        }
    }
}

#[test]
fn fma_of_every_boundary_triple() {
    let mut random = Random::new(0);
    for &format in Format::ALL {
        let (values, all) = (boundaries(format), all_settings(format));
        // Exact sums across the range of 15 exponent bits are long, so those formats get fewer.
        let stride = if format.exponent_bits() > 11 { 7 } else { 1 };
        let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
        for triple in pairs.flat_map(|(a, b)| values.iter().map(move |&c| [a, b, c])).step_by(stride) {
            compare(Operation::Fma, &triple, &random.pick(&all));
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn in_full_every_pair_of_built_in_and_p3109_formats_in_every_mode() {
    built_in(|bits| bits <= 8).for_each(|format| every_pair(format, &CHOOSING, &modes(format)));
    for format in cases::p3109(3..=8) {
        every_pair(format, &[&ROUNDING[..], &CHOOSING].concat(), &modes(format));
        every_order(format, &Settings::new(format));
    }
}

#[test]
#[ignore = "takes minutes"]
fn in_full_every_operand_up_to_16_bits_in_every_mode() {
    for format in built_in(|bits| (9..=16).contains(&bits)).chain(cases::p3109(3..=8)) {
        modes(format).iter().for_each(|settings| every_operand(format, settings));
    }
}

#[test]
#[ignore = "takes minutes"]
fn in_full_every_triple_up_to_6_bits_in_every_mode() {
    for format in built_in(|bits| bits <= 6) {
        for (a, b) in every_value(format).flat_map(|a| every_value(format).map(move |b| (a, b))) {
            for settings in modes(format) {
                every_value(format).for_each(|c| compare(Operation::Fma, &[a, b, c], &settings));
            }
        }
    }
}
