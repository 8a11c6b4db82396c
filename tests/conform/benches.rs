//! Mistakes of a test bench, a design's own conventions, and designs with two faults.

use everyfloat::conform::{Cause, Checker, Report};
use everyfloat::{Context, Flags, Float, Format, Operation, Profile};

use crate::assert_named;

fn single(operation: Operation) -> Checker {
    Checker::new(operation, Format::F32, Format::F32).with_count(6000)
}

fn float(code: u128) -> f32 {
    f32::from_bits(code as u32)
}

#[test]
fn the_usual_mistakes_are_named() {
    let mut queue = std::collections::VecDeque::from([0.0; 2]);
    let late = single(Operation::Add).check(|codes| {
        queue.push_back(float(codes[0]) + float(codes[1]));
        queue.pop_front().unwrap()
    });
    assert_named(&late, &[Cause::Bench], "answers 2 cases late");
    let swapped = single(Operation::Div).check(|codes| float(codes[1]) / float(codes[0]));
    assert_named(&swapped, &[Cause::Bench], "operands 1 and 2 swapped");
    let checker = single(Operation::Div);
    let reversed = checker.check(|codes| {
        let flags = checker.expected(codes).unwrap().flags().unwrap().bits().reverse_bits() >> 3;
        (float(codes[0]) / float(codes[1]), Flags::from_bits(flags).unwrap())
    });
    assert_named(&reversed, &[Cause::Bench], "flags in another order, with inexact as 10");
    let decoder =
        Checker::new(Operation::Convert, Format::F8E4M3FN, Format::F32).check(|codes| match codes[0] as u32 {
            code if code & 0x7F == 0x7F => 0x7FC0_0000,
            code => code >> 7 << 31 | if code & 0x7F == 0 { 0 } else { ((code & 0x7F) << 20) + (120 << 23) },
        });
    assert_named(&decoder, &[Cause::Subnormals], "as normal numbers");
}

#[test]
fn flags_can_be_left_out_and_a_bound_can_be_relative() {
    let (checker, third) = (single(Operation::Recip), 1.0_f32 / 3.0);
    let passes = |checker: Checker, steps: u32, flags| {
        checker.check_answers([([3.0_f32.to_bits().into()], (third.to_bits() + steps, flags))]).unwrap().mismatches()
            == 0
    };
    assert!(!passes(checker, 0, Flags::NONE) && passes(checker.with_ignored_flags(Flags::INEXACT), 0, Flags::NONE));
    assert!(!passes(checker.with_ignored_flags(Flags::INEXACT), 0, Flags::INVALID));
    // The result is a third of a last place too high, and a last place is 3 × 2^-25 of it.
    let bounded = checker.with_relative(31.5 / f64::from(1 << 25)).unwrap();
    assert!(passes(bounded, 10, Flags::INEXACT) && !passes(bounded, 11, Flags::INEXACT));
}

#[test]
fn a_profile_is_a_file() {
    for &profile in Profile::ALL {
        let path = format!("{}/profiles/{profile}.toml", env!("CARGO_MANIFEST_DIR"));
        let read = Profile::from_toml(&std::fs::read_to_string(path).unwrap()).unwrap();
        for (&source, &target) in Format::ALL.iter().flat_map(|it| Format::ALL.iter().map(move |to| (it, to))) {
            assert_eq!(read.has_cast(source, target), profile.has_cast(source, target));
            let Ok([ours, theirs]) = <[_; 2]>::try_from(Vec::from_iter(
                [profile, read].into_iter().flat_map(|it| Context::like(it, target)),
            )) else {
                continue;
            };
            for value in
                crate::reference::cases::special_codes(source).into_iter().map(|code| Float::from_bits(source, code))
            {
                assert_eq!(
                    (ours.convert(value), ours.fnmadd(value, value, value)),
                    (theirs.convert(value), theirs.fnmadd(value, value, value))
                );
            }
        }
    }
    let cases =
        [("[arithmetic]\npropagation = 'last'", "`last`"), ("[arithmetic]\nflush = true", "`flush`"), ("", "neither")];
    for (text, cause) in cases.into_iter().chain([("[[rules]]\nfrom = ['f32']\nrounding = 'up'", "cannot depend")]) {
        let error = Profile::from_toml(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn risc_v_casts_into_fp8() {
    let cast = |format, value: f32| Context::like(Profile::RISCV, format).unwrap().convert(value.into());
    let found =
        [cast(Format::F8E5M2, -f32::NAN), cast(Format::F8E4M3FN, f32::NEG_INFINITY), cast(Format::F8E4M3FN, -1e9)];
    let wanted = [(0x7F, Flags::NONE), (0x7F, Flags::NONE), (0x7F, Flags::OVERFLOW | Flags::INEXACT)];
    assert_eq!(found.map(|it| (it.value.to_bits(), it.flags)), wanted);
    let (values, mut codes) = ([-1e9, -448.0, f32::NEG_INFINITY, -465.0].repeat(50), [0_u8; 200]);
    let context = Context::like(Profile::RISCV, Format::F8E4M3FN).unwrap();
    everyfloat::Cast::new(Format::F32, context).run(&values[..], &mut codes[..]).unwrap();
    assert_eq!(codes[..], [0x7F, 0xFE, 0x7F, 0x7F].repeat(50));
}

/// Checks a cast of f32 into f16 that has the faults with these names.
fn encoder(faults: [&str; 2]) -> Report {
    let has = |fault: &str| faults.contains(&fault);
    Checker::new(Operation::Convert, Format::F32, Format::F16).with_count(9000).check(|codes| {
        let value = float(codes[0]);
        let (sign, size) = ((codes[0] >> 16) as u32 & 0x8000, f64::from(value.abs()));
        let binade = (size.to_bits() >> 52).clamp(1009, 1039) as i32 - 1023;
        let scaled = size.min(65536.0) / f64::from(binade - 10).exp2();
        let (cut, rest) = ((((binade + 14) as u32) << 10) + scaled as u32, scaled.fract());
        let rest = if has("no sticky bit") && size > 1e-30 { (rest * 32.0).floor() / 32.0 } else { rest };
        let is_up = (rest > 0.5 || rest == 0.5 && (cut % 2 == 1 || has("ties away")))
            && !(has("cuts subnormals") && cut < 0x400);
        let code = if is_up && has("lost carry") && cut % 64 == 63 { cut - 63 } else { cut + u32::from(is_up) };
        let code = if has("saturates") { code.min(0x7BFF) } else { code.min(0x7C00) };
        let code = if value.is_nan() {
            0x7E00
        } else if code == 0 && has("one zero") {
            0
        } else {
            sign | code
        };
        if has("stuck bit") { code & !0x100 } else { code }
    })
}

#[test]
fn both_of_two_faults_are_named_and_no_other() {
    let faults = [
        ("ties away", Cause::Rounding),
        ("lost carry", Cause::LostCarry),
        ("cuts subnormals", Cause::TruncatedSubnormals),
        ("no sticky bit", Cause::StickyBit),
        ("stuck bit", Cause::StuckBit),
        ("saturates", Cause::Overflow),
        ("one zero", Cause::SignOfZero),
    ];
    let mut wrong = Vec::new();
    // Where ties go away, the sticky bit decides nothing.
    for (second, first) in
        (0..faults.len()).flat_map(|it| (0..it).map(move |first| (it, first))).filter(|&it| it != (3, 0))
    {
        let (report, planted) = (encoder([faults[first].0, faults[second].0]), [faults[first].1, faults[second].1]);
        let partial = report.partial_diagnoses().iter().map(|it| it.diagnosis());
        let causes = report.diagnoses().iter().take(1).chain(partial).flat_map(|it| it.causes().iter().copied());
        // To cut to 16 bits and then round is the same fault as to round by 5 more bits with no sticky one.
        let is_cut = report.to_string().contains("first cutting to 16 bits with no sticky bit");
        let named =
            Vec::from_iter(causes.map(|it| if is_cut && it == Cause::DoubleRounding { Cause::StickyBit } else { it }));
        if !(named.iter().all(|it| planted.contains(it)) && planted.iter().all(|it| named.contains(it))) {
            wrong.push(format!("{planted:?}: {}", report.to_string().split("No other").last().unwrap()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
