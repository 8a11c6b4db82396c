//! Wide, mixed and users' formats, on boundary and seeded operands, with every option.

use everyfloat::{Format, Operation};
use proptest::prelude::*;

use crate::compare::{CHOOSING, ROUNDING, UNARY, compare, compare_ilogb_and_frexp, compare_orders, compare_scalbn};
use crate::operands::{Operands, boundaries, built_in, exactly};
use crate::reference::arithmetic::ilogb;
use crate::reference::cases::{self, Random, all_settings, check};
use crate::reference::{Model, Settings, while_flushing_subnormals};

/// One case of each operation.
fn compare_each(formats: [Format; 3], settings: &Settings, source: &mut Operands) {
    let triple @ [a, b, _] = source.triple(formats);
    for fused in [Operation::Fma, Operation::Fmsub, Operation::Fnmsub, Operation::Fnmadd] {
        compare(fused, &triple, settings);
    }
    ROUNDING.iter().chain(&CHOOSING).for_each(|&operation| compare(operation, &[a, b], settings));
    compare_orders(a, b, settings);
    // The reference searches for neighbours, which is slow.
    let unary = &UNARY[..UNARY.len() - if source.random.below(8) == 0 { 0 } else { 2 }];
    unary.iter().for_each(|&operation| compare(operation, &[a], settings));
    compare(Operation::Sqrt, &[source.near_square(formats[0])], settings);
    compare_ilogb_and_frexp(a, settings);

    let target = Model::of(settings.format);
    let low = target.lowest_binade() + 1 - source.random.below(target.fraction_bits as usize + 4) as i64;
    let binade = source.random.pick(&[low, low, target.highest_binade(), target.highest_binade() + 1, 0]);
    compare_scalbn(a, (binade - ilogb(&exactly(a)).unwrap_or(0)) as i32, settings);
    compare_scalbn(a, source.random.pick(&[i32::MIN, i32::MAX]), settings);
}

fn compare_within(format: Format, count: usize) {
    let (all, mut source) = (all_settings(format), Operands::new(1, format));
    for _ in 0..count {
        let settings = source.random.pick(&all);
        compare_each([format; 3], &settings, &mut source);
    }
}

#[test]
fn boundary_pairs_of_wide_formats() {
    let mut random = Random::new(0);
    for format in built_in(|bits| bits > 8) {
        let (values, all) = (boundaries(format), all_settings(format));
        for &a in &values {
            for settings in all.iter().step_by(11) {
                UNARY.iter().for_each(|&operation| compare(operation, &[a], settings));
            }
            for &b in &values {
                for settings in [Settings::new(format), random.pick(&all), random.pick(&all)] {
                    ROUNDING.iter().chain(&CHOOSING).for_each(|&operation| compare(operation, &[a, b], &settings));
                    compare_orders(a, b, &settings);
                }
            }
        }
    }
}

#[test]
fn within_each_built_in_format() {
    Format::ALL.iter().for_each(|&format| compare_within(format, 3000));
}

/// Either side of the precisions at which a significand, or a product of two, outgrows a word.
#[test]
fn within_a_format_of_each_precision() {
    for precision in 1..=127 {
        let wide = Model::variants(10.min(128 - precision), precision, 0);
        let centred = wide.map(|model| Model { bias: (1 << (model.exponent_bits - 1)) - 1, ..model });
        compare_within(centred.filter_map(|model| model.build()).next().unwrap(), 300);
    }
}

#[test]
fn within_any_format() {
    check(2000, (cases::settings(cases::format(128)), any::<u64>()), |(settings, seed)| {
        let mut source = Operands::new(seed, settings.format);
        (0..15).for_each(|_| compare_each([settings.format; 3], &settings, &mut source));
    });
}

#[test]
fn between_any_formats() {
    let format = || prop_oneof![cases::format(32), cases::format(128)];
    let strategy = ([format(), format(), format()], cases::settings(format()), any::<u64>());
    check(4000, strategy, |([a, b, c], settings, seed)| {
        let mut source = Operands::new(seed, settings.format);
        for formats in [[a, b, c], [a, a, a], [a, a, settings.format], [settings.format, b, c]] {
            (0..4).for_each(|_| compare_each(formats, &settings, &mut source));
        }
    });
}

#[test]
fn a_thread_that_flushes_subnormals_gets_the_same_bits() {
    while_flushing_subnormals(|| [Format::BF16, Format::F32, Format::F64].map(|format| compare_within(format, 2000)));
}
