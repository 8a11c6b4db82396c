//! The lines that `check` reads: each is read alone, and means the numbers that it spells.
//!
//! The input's first line is an operation, a source format and a target format.
#![no_main]

use everyfloat::conform::{Answer, Checker};
use everyfloat::{Flags, Format, Operation};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split_inclusive(|&byte| byte == b'\n');
    let Some(checker) = lines.next().and_then(checker) else { return };
    let lines: Vec<_> = lines.collect();
    let own = checker.with_count(1).with_seed(input.len() as u64).cases().next().unwrap();
    assert!(checker.check_lines(own.to_string().as_bytes()).unwrap().passed(), "{own}");

    let mut cases = Vec::new();
    let result = checker.check_lines(&lines.concat()[..]);
    for (number, line) in (1..).zip(lines) {
        let text = String::from_utf8_lossy(line).to_ascii_lowercase();
        let text = text.trim_start_matches('\u{FEFF}').split('#').next().unwrap().trim();
        if text.is_empty() {
            continue;
        }
        let case = case(text, own.operands().len());
        if checker.check_lines(line).is_err() {
            let message = result.unwrap_err().to_string();
            return assert!(
                message.starts_with(&format!("line {number}: ")) && !message.contains(char::is_control),
                "{message}"
            );
        }
        cases.push(case.unwrap_or_else(|| panic!("{text:?} is no case")));
    }
    let results = checker.with_count(8).cases().map(|case| case.results().len()).max().unwrap().max(1);
    let answer = |rest: &[Option<u128>]| {
        let answer = match rest[..results] {
            [Some(first), Some(second)] => Answer::from([first, second]),
            _ => rest[0].into(),
        };
        assert!(rest.len() <= results + 1);
        rest.get(results).map_or(answer, |flags| (answer, Flags::from_bits(flags.unwrap() as u8).unwrap()).into())
    };
    let expected = checker.check_answers(cases.iter().map(|(operands, rest)| (operands, answer(rest))));
    assert_eq!(result.ok().map(|report| report.to_string()), expected.ok().map(|report| report.to_string()));
});

fn checker(line: &[u8]) -> Option<Checker> {
    let [operation, source, target] = Vec::from_iter(str::from_utf8(line).ok()?.split_whitespace())[..] else {
        return None;
    };
    Some(Checker::new(operation.parse::<Operation>().ok()?, source.parse().ok()?, target.parse::<Format>().ok()?))
}

/// The operands on a line in lower case, and the numbers after them. `None` stands for the word `none`.
fn case(text: &str, arity: usize) -> Option<(Vec<u128>, Vec<Option<u128>>)> {
    let number = |word: &str| {
        let mut digits = word.strip_prefix("0x").unwrap_or(word).chars().map(|digit| digit.to_digit(16));
        let first = digits.next()??;
        digits.try_fold(u128::from(first), |sum, digit| Some(sum.checked_mul(16)? + u128::from(digit?)))
    };
    let mut words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let operands = words.by_ref().take(arity).map(number).collect::<Option<_>>()?;
    Some((
        operands,
        words.map(|word| if word == "none" { Some(None) } else { number(word).map(Some) }).collect::<Option<_>>()?,
    ))
}
