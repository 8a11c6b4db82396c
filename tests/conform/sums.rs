//! Dot products and sums of many terms, through the same checker as any other operation.

use everyfloat::conform::{Answer, Cause, Checker, Scoreboard};
use everyfloat::{Context, Flags, Format, Operation, Round, Unit};

use crate::assert_named;

fn sum(terms: usize) -> Checker {
    Checker::new(Operation::Sum, Format::F32, Format::F32).with_terms(terms).unwrap().with_count(200)
}

/// The host's loop, which starts from the addend.
fn in_order(codes: &[u128]) -> u32 {
    let (addend, terms) = codes.split_last().unwrap();
    let float = |&code: &u128| f32::from_bits(code as u32);
    terms.iter().map(float).fold(float(addend), |sum, term| sum + term).to_bits()
}

#[test]
fn a_long_case_keeps_every_operand() {
    let report = sum(1000).check(in_order);
    assert_named(&report, &[Cause::Summation], "one term at a time to the addend");
    let example = report.groups()[0].actual();
    assert_eq!((example.operands().len(), example.operand_values().len()), (1001, 1001));
    assert_eq!(example.results(), [in_order(example.operands()).into()]);
    assert_eq!(sum(1000).check_lines(example.to_string().as_bytes()).unwrap().mismatches(), 1);
}

#[test]
fn flags_and_unknown_bits_are_explained_too() {
    let silent = sum(8).check(|codes| (in_order(codes), Flags::NONE));
    assert_named(&silent, &[Cause::Summation, Cause::Flags], "raises no flags");
    let flagged = sum(8).check(|codes| (in_order(codes), Flags::DIVIDE_BY_ZERO));
    assert!(flagged.diagnoses().is_empty(), "{flagged}");

    let mut board = Scoreboard::new(sum(8)).unwrap();
    sum(8).cases().for_each(|case| _ = board.add(case.operands(), in_order(case.operands())).unwrap());
    assert!(!board.add(&[0; 9], Answer::unknown()).unwrap() && board.last_mismatch().unwrap().ends_with("x or z"));
    assert_named(&board.report().unwrap(), &[Cause::Summation, Cause::Unknown], "x or z");
}

#[test]
fn settings_that_contradict_each_other_are_errors() {
    let ada: Unit = "ada-mma".parse().unwrap();
    let dot = |target: Context| Checker::new(Operation::Dot, Format::F16, target);
    let (single, up) = (Context::new(Format::F32), Context::new(Format::F16).with_rounding(Round::Up));
    let unit = dot(single).with_addend(Format::F32).unwrap().with_unit(&ada).unwrap();
    for (result, cause) in [
        (Checker::new(Operation::Fma, Format::F16, single).with_terms(2), "only dot and sum"),
        (dot(single).with_terms(0), "1 or more"),
        (dot(single).with_terms(usize::MAX), "at most"),
        (dot(single).with_unit(&ada), "in one format"),
        (dot(up).with_unit(&ada), "rounds as its file says"),
        (unit.with_addend(Format::F16), "in the result's format"),
        (sum(2).with_unit(&ada), "only dot"),
    ] {
        assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(sum(1000).expected(&[0; 1000]).unwrap_err().to_string().contains("takes 1001 codes"));
}
