//! Right answers do not pass if the program that gave them stopped early or was stuck.

use everyfloat::conform::{Case, Checker, Report, Scoreboard};
use everyfloat::{Format, Operation};

fn checker(operation: Operation, format: Format) -> Checker {
    Checker::new(operation, format, format)
}

fn first(checker: Checker, count: usize) -> Vec<Case> {
    checker.cases().take(count).collect()
}

fn report<'a>(checker: Checker, cases: impl IntoIterator<Item = &'a Case>) -> Report {
    let mut board = Scoreboard::new(checker).unwrap();
    cases.into_iter().for_each(|case| assert!(board.add(case.operands(), case.results()).unwrap()));
    board.report().unwrap()
}

#[track_caller]
fn assert_fails(report: Report, phrase: &str) {
    assert!(!report.passed() && report.mismatches() == 0 && report.warnings()[0].contains(phrase), "{report}");
    assert!(!report.to_string().contains("no mismatches"), "{report}");
}

#[test]
fn the_start_of_any_vectors_fails_unless_the_count_says_so() {
    let dot = checker(Operation::Dot, Format::F16).with_terms(4).unwrap();
    let (root, small) = (checker(Operation::Sqrt, Format::F32), checker(Operation::Neg, Format::F16));
    for checker in [root, root.with_hard(true), root.with_seed(9), small, dot] {
        for count in [1, 2, 1000] {
            let cases = first(checker, count);
            assert_fails(report(checker.with_hard(false), &cases), "the answers stop after");
            assert!(report(checker.with_count(count as u64), &cases).passed());
        }
        assert!(report(checker.with_hard(false), &first(checker, usize::MAX)).passed());
    }
    // A count changes the order of a small format's vectors, and one that reaches every input that of any format's.
    assert_fails(report(small, &first(small.with_count(5000), 300)), "stop after 300");
    assert_fails(report(root, &first(root.with_count(1 << 32), 300)), "300 of the 4,294,967,296 vectors");
    assert_fails(report(root.with_count(20_000), &first(root.with_count(20_000), 19_990)), "of the 20,000");
}

#[test]
fn every_way_of_handing_in_answers_notices() {
    let checker = checker(Operation::Abs, Format::F32);
    let cases = first(checker, 500);
    let lines = String::from_iter(cases.iter().map(|case| format!("{case}\n")));
    let answers = |count: usize| checker.check_answers(cases[..count].iter().map(|it| (it.operands(), it.results())));
    assert_fails(checker.check_lines(lines.as_bytes()).unwrap(), "stop after 500");
    assert_fails(answers(500).unwrap(), "stop after 500");
    // A fuzz target may hit on the first vector.
    assert!(answers(1).unwrap().passed());
}

#[test]
fn a_pipeline_that_reorders_or_repeats_its_answers_is_still_judged() {
    let checker = checker(Operation::Abs, Format::F32);
    let all = first(checker, usize::MAX);
    let reordered = |count: usize| all[..count].chunks(8).flat_map(|chunk| chunk.iter().rev());
    assert!(report(checker, reordered(all.len())).passed());
    assert_fails(report(checker, reordered(4000).take(3996)), "stop after 3,996");
    let held = |count: usize| all[..count].iter().flat_map(|case| [case; 12]);
    assert!(report(checker, held(all.len())).passed());
    assert!(report(checker.with_count(12 * all.len() as u64), held(all.len())).passed());
    assert_fails(report(checker, held(4000)), "cover only the start");
}

#[test]
fn a_stuck_bench_fails_whatever_the_count() {
    let dot = checker(Operation::Dot, Format::F16).with_terms(4).unwrap();
    for checker in [checker(Operation::Abs, Format::F32), checker(Operation::Neg, Format::F8E5M2), dot] {
        let (counted, cases) = (checker.with_count(5000), first(checker.with_count(5000), 200));
        assert_fails(report(counted, [&cases[7]; 5000]), "5,000 cases have only 1 distinct input");
        assert_fails(report(counted, cases[5..8].iter().cycle().take(5000)), "only 3 distinct inputs");
        assert_fails(report(counted, cases.iter().chain([&cases[199]; 4800])), "cover only the start");
    }
}

#[test]
fn a_bench_that_starts_over_fails_whatever_the_count() {
    let counted = checker(Operation::Abs, Format::F32).with_count(30_000);
    assert_fails(report(counted, first(counted, 250).iter().cycle().take(30_000)), "cover only the start");
}

#[test]
fn cases_too_long_to_keep_are_not_taken_for_a_stuck_bench() {
    const TERMS: usize = 1 << 15;
    let sum = checker(Operation::Sum, Format::F32).with_terms(TERMS).unwrap();
    // Only 64 of them are kept as evidence, and those are all the same.
    let addend = |index: u128| index.saturating_sub(100);
    let answers = (0..200).map(|index| ([vec![0; TERMS], vec![addend(index)]].concat(), addend(index)));
    assert!(sum.check_answers(answers).unwrap().passed());
}

#[test]
fn tests_of_a_users_own_pass() {
    // A long test of a small format repeats itself, and so do a model's weights.
    let tiny = checker(Operation::Neg, Format::F4E2M1FN);
    assert!(report(tiny, first(tiny, 16).iter().cycle().take(10_000)).passed());
    let narrow = Checker::new(Operation::Convert, Format::F32, Format::BF16);
    let weight = |index: u32| u128::from(0x3C00 + index * 97 % 255);
    assert!(narrow.check_answers((0..100_000).map(|it| ([weight(it) << 16], weight(it)))).unwrap().passed());
    // A design without NaNs leaves out those vectors, the last of which are NaNs.
    let half = checker(Operation::Neg, Format::F16);
    let all = first(half, usize::MAX);
    assert!(report(half, all.iter().filter(|case| case.operands()[0] & 0x7FFF <= 0x7C00)).passed());
}
