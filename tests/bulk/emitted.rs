//! Emitted programs, interpreted, against the reference. `tests/peers/test_emit.py` runs their printed forms.

use everyfloat::emit::{Language, Operator, Program, Value};
use everyfloat::{Context, ErrorKind, Float, Format, Profile};
use proptest::prelude::*;

use crate::harness::Job;
use crate::reference::cases::{self, Random, all_settings};

fn fits(format: Format) -> bool {
    format.bits() - u32::from(format.is_signed()) <= 63 && format.precision() <= 62
}

/// A shift by a word's width or more would be undefined on some targets.
fn assert_shifts_are_bounded(program: &Program) {
    for step in program.steps().iter().filter(|it| matches!(it.operator(), Operator::ShiftLeft | Operator::ShiftRight))
    {
        let largest = match step.operands()[1] {
            Value::Constant(count) => count,
            Value::Step(index) => program.steps()[index].largest(),
            _ => u64::MAX,
        };
        assert!(largest < program.word_bits().into(), "{program:?}");
    }
}

#[test]
fn any_formats_and_options() {
    cases::check(1500, (Job::any(64), any::<u64>(), 0..=32_u32), |(job, seed, bits)| {
        let (mut random, context) = (Random::new(seed), job.to.context());
        let Ok(program) = Program::cast(job.from, context) else {
            return assert!(!fits(job.from) || !fits(job.to.format));
        };
        let stochastic = Program::stochastic_cast(job.from, context, bits).ok();
        assert_eq!(stochastic.is_some(), bits > 0);
        stochastic.iter().chain([&program]).for_each(assert_shifts_are_bounded);
        for code in job.dense_codes(60, &mut random) {
            let (noise, stray) = (random.bits(32) as u32, (random.bits(64) << job.from.bits()) as u64);
            let found = program.run(code as u64 | stray, noise);
            assert_eq!(u128::from(found), job.to.convert(job.from, code).code, "{code:X}");
            let Some(stochastic) = &stochastic else { continue };
            let draw = noise & u32::MAX >> (32 - bits);
            let wanted = job.to.round_with_bits(&job.to.operand(job.from, code), draw, bits);
            assert_eq!(u128::from(stochastic.run(code as u64, noise)), wanted.code, "{code:X} {draw:X}");
            assert_eq!(wanted, context.convert_stochastic(Float::from_bits(job.from, code), noise, bits).into());
        }
    });
}

/// The scalar path is held to each profile's own library elsewhere.
#[test]
fn every_profile() {
    let (mut random, mut programs) = (Random::new(1), 0);
    let formats = Vec::from_iter(Format::ALL.iter().copied().filter(|&it| fits(it)).chain(cases::p3109(4..=4)));
    for &profile in Profile::ALL {
        for (&from, &to) in formats.iter().flat_map(|from| formats.iter().map(move |to| (from, to))) {
            let Ok(own) = Context::like(profile, to) else { continue };
            let job = Job { like: Some(profile), ..Job::new(from, random.pick(&all_settings(to))) };
            let codes = job.dense_codes(20, &mut random);
            for context in [own, job.context()] {
                let Ok(program) = Program::cast(from, context) else { continue };
                let stochastic = Program::stochastic_cast(from, context, 3).unwrap();
                programs += 1;
                for &code in &codes {
                    let (value, noise) = (Float::from_bits(from, code), random.bits(3) as u32);
                    let wanted = [context.convert(value), context.convert_stochastic(value, noise, 3)];
                    let found = [&program, &stochastic].map(|it| u128::from(it.run(code as u64, noise)));
                    assert_eq!(found, wanted.map(|it| it.value.to_bits()), "{from} {code:X} {context:?}");
                }
            }
        }
    }
    assert!(programs > 1000, "{programs}");
}

#[test]
fn common_casts_are_short() {
    let steps = |from, to: Format| Program::cast(from, to).unwrap().steps().len();
    assert!(steps(Format::F32, Format::F8E4M3FN) <= 28);
    assert!(steps(Format::F8E4M3FN, Format::F32) <= 20);
}

#[test]
fn bad_requests_are_named() {
    let error = Program::cast(Format::F32, Format::F80).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().starts_with("f80 is too wide"), "{error}");
    assert!(Program::stochastic_cast(Format::F32, Format::F16, 33).is_err());
    let program = Program::cast(Format::F32, Format::F16).unwrap();
    for &language in Language::ALL {
        for name in ["", "2x", "a b", "é", "x(); //", "{word}"] {
            assert_eq!(program.print(language, name).unwrap_err().kind(), ErrorKind::Syntax);
        }
    }
    let takes = |name| Vec::from_iter(Language::ALL.iter().map(|&it| program.print(it, name).is_ok()));
    assert_eq!(
        ["int", "lambda", "wire"].map(takes),
        [[false, true, true, false], [true, true, false, true], [true, true, true, false]]
    );
}
