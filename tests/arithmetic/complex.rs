//! Complex arithmetic rounds each part once, and keeps to C's Annex G for infinities and zeros.

use everyfloat::{ComplexFloat, Float, Format, Operation, Scalar};
use proptest::prelude::*;

use crate::operands::{Operands, every_value, exactly};
use crate::reference::arithmetic::{div, mul, signals, sqrt};
use crate::reference::cases::{self, MODES, check};
use crate::reference::complex::{self, Complex};
use crate::reference::{Model, Outcome, Settings, Value};

/// The codes of the result's parts, and the flags.
fn library(operation: Operation, operands: &[[Float; 2]], settings: &Settings) -> (Vec<u128>, u8) {
    let operands: Vec<Scalar> = operands.iter().map(|&[re, im]| ComplexFloat { re, im }.into()).collect();
    let result = operation.apply(settings.context(), &operands).unwrap();
    let codes = match result.value[..] {
        [Scalar::Complex(z)] => vec![z.re.to_bits(), z.im.to_bits()],
        [Scalar::Float(x)] => vec![x.to_bits()],
        _ => panic!("{result:?}"),
    };
    (codes, result.flags.bits())
}

fn joined(parts: &[Outcome]) -> (Vec<u128>, u8) {
    (parts.iter().map(|part| part.code).collect(), parts.iter().fold(0, |flags, part| flags | part.flags))
}

fn absolute(z: &Complex) -> Value {
    let signalling = signals(&[&z[0], &z[1]]) != 0;
    match z.iter().find(|part| part.is_nan()) {
        _ if complex::is_infinite(z) && !signalling => Value::Infinite { negative: false },
        Some(&Value::Nan { negative, fraction, .. }) => Value::Nan { negative, signalling, fraction },
        _ => sqrt(&complex::norm(z)).0,
    }
}

fn compare_all(z: [Float; 2], w: [Float; 2], settings: &Settings) {
    let expect = |operation, operands: &[[Float; 2]], parts: &[Outcome]| {
        assert_eq!(
            library(operation, operands, settings),
            joined(parts),
            "{operation} of {operands:?} with {settings:?}"
        );
    };
    let partwise = |name| [0, 1].map(|part| settings.operate(name, &[z[part], w[part]]));
    expect(Operation::ComplexAdd, &[z, w], &partwise("add"));
    expect(Operation::ComplexSub, &[z, w], &partwise("sub"));
    expect(Operation::ComplexNeg, &[z], &partwise("neg"));
    expect(Operation::ComplexConj, &[z], &[settings.operate("copysign", &[z[0], z[0]]), partwise("neg")[1]]);

    let [x, y] = [z, w].map(|parts| parts.map(|part| settings.value(part)));
    expect(Operation::ComplexAbs, &[z], &[settings.round(&absolute(&x))]);
    let finite = complex::is_finite(&x) && complex::is_finite(&y);
    for (operation, exact, ordinary) in [
        (Operation::ComplexMul, complex::product(&x, &y, settings.round), finite),
        (Operation::ComplexDiv, complex::quotient(&x, &y, settings.round), finite && !complex::is_zero(&y)),
    ] {
        let parts = exact.map(|part| settings.round(&part));
        if ordinary {
            expect(operation, &[z, w], &parts);
            continue;
        }
        // Annex G leaves the flags open here, and which NaN a part becomes.
        let number = |code: u128| Some(code).filter(|&code| !Model::of(settings.format).decode(code).is_nan());
        let actual: Vec<_> = library(operation, &[z, w], settings).0.into_iter().map(number).collect();
        assert_eq!(actual, parts.map(|part| number(part.code)), "{operation} of {z:?}, {w:?} with {settings:?}");
    }
}

fn compare_every_quadruple(values: &[Float]) {
    let numbers: Vec<_> = values.iter().flat_map(|&re| values.iter().map(move |&im| [re, im])).collect();
    let pairs = numbers.iter().flat_map(|&z| numbers.iter().map(move |&w| (z, w)));
    for ((z, w), &round) in pairs.zip(MODES.iter().chain(&MODES[..1]).cycle()) {
        compare_all(z, w, &Settings { round, ..Settings::new(values[0].format()) });
    }
}

#[test]
fn every_quadruple_of_4_bits() {
    compare_every_quadruple(&every_value(Format::F4E2M1FN).collect::<Vec<_>>());
}

#[test]
fn every_quadruple_of_special_values() {
    let codes = [0x0000, 0x8000, 0x0001, 0x3C00, 0xBC00, 0xC200, 0x7BFF, 0x7C00, 0xFC00, 0x7E00, 0xFD00];
    compare_every_quadruple(&codes.map(|code| Float::from_bits(Format::F16, code)));
}

#[test]
fn parts_that_cancel_in_any_formats() {
    check(2500, (cases::format(128), cases::settings(cases::format(128)), any::<u64>()), |(other, settings, seed)| {
        let mut source = Operands::new(seed, settings.format);
        for [first, second] in [[settings.format; 2], [other; 2], [other, settings.format]].repeat(2) {
            let ([a, b], c) = (source.pair(first, first), source.any(second));
            // With d near a c / b, the two products of one part nearly cancel.
            let d = source.against(second, &div(&mul(&exactly(a), &exactly(c)).0, &exactly(b)).0);
            compare_all([a, b], [c, d], &settings);
        }
    });
}
