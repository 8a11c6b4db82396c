//! The lines that `check` reads: a report is of the numbers that they spell, and an error names a line at fault.
//!
//! The input's first line is an operation, a source format and a target format.
#![no_main]

use everyfloat::conform::{Answer, Checker};
use everyfloat::{Flags, Format, Operation, ScalarKind};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(first) = input.split_inclusive(|&byte| byte == b'\n').next() else { return };
    let body = &input[first.len()..];
    let Some((operation, checker)) = checker(first) else { return };
    let lines = body.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let lines = Vec::from_iter(lines.flat_map(|line| line.split(|&byte| byte == b'\r')));
    let texts = lines.iter().map(|line| content(line)).filter(|text| !words(text).is_empty());
    match checker.check_lines(body).map_err(|error| error.to_string()) {
        Ok(report) => {
            // The first line may name the columns.
            let is_header =
                |text: &str| case(text, operation).is_none() && text.starts_with(|it: char| !it.is_ascii_digit());
            let texts = texts.enumerate().filter(|(index, text)| *index > 0 || !is_header(text));
            let cases = texts.map(|(_, text)| case(&text, operation).unwrap_or_else(|| panic!("{text:?} is no case")));
            assert_eq!(report.to_string(), checker.check_answers(cases).unwrap().to_string());
        }
        Err(message) => {
            assert!(!message.contains(char::is_control), "{message:?}");
            let Some((number, cause)) = message.strip_prefix("line ").and_then(|rest| rest.split_once(':')) else {
                return assert!(texts.count() <= 1, "{message}");
            };
            let line = lines[number.parse::<usize>().unwrap() - 1];
            let alone = [b"in out\n", line].concat();
            assert_eq!(checker.check_lines(&alone[..]).unwrap_err().to_string(), format!("line 2:{cause}"));
        }
    }
});

fn checker(line: &[u8]) -> Option<(Operation, Checker)> {
    let words = Vec::from_iter(str::from_utf8(line).ok()?.split_whitespace());
    let [operation, source, target] = words[..] else { return None };
    let operation = operation.parse().ok()?;
    // With a count that any input reaches, no time goes on making vectors to compare the lines with.
    Some((operation, Checker::new(operation, source.parse().ok()?, target.parse::<Format>().ok()?).with_count(0)))
}

/// A line in lower case, without its comment.
fn content(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line).to_ascii_lowercase();
    text.trim_start_matches('\u{FEFF}').split('#').next().unwrap().split("//").next().unwrap().trim().into()
}

fn words(text: &str) -> Vec<&str> {
    let words = text.split(|it: char| it.is_ascii_whitespace() || it == ',' || it == ';');
    let words = words.map(|word| word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word));
    words.filter(|word| !word.is_empty()).collect()
}

fn case(text: &str, operation: Operation) -> Option<(Vec<u128>, Answer)> {
    let fields = |kinds: &[ScalarKind]| kinds.iter().map(|&kind| 1 + usize::from(kind == ScalarKind::Complex)).sum();
    let words = words(text);
    let (operands, rest) = words.split_at_checked(fields(operation.operands()))?;
    let (results, flags) = rest.split_at_checked(fields(operation.results()))?;
    let operands = operands.iter().map(|word| number(word)).collect::<Option<_>>()?;
    if rest.iter().any(|word| *word == "0x" || word.strip_prefix("0x").unwrap_or(word).contains(['x', 'z'])) {
        return Some((operands, Answer::unknown()));
    }
    let answer = match results {
        ["none"] if operation == Operation::Ilogb => Answer::from(None::<u128>),
        [first, second] => [number(first)?, number(second)?].into(),
        _ => number(results[0])?.into(),
    };
    let answer = match flags {
        [] => answer,
        [flags] => (answer, Flags::from_bits(number(flags)?.try_into().ok()?)?).into(),
        _ => return None,
    };
    Some((operands, answer))
}

fn number(word: &str) -> Option<u128> {
    let mut digits =
        word.strip_prefix("0x").unwrap_or(word).chars().filter(|&it| it != '_').map(|digit| digit.to_digit(16));
    let first = digits.next()??;
    digits.try_fold(u128::from(first), |sum, digit| Some(sum.checked_mul(16)? + u128::from(digit?)))
}
