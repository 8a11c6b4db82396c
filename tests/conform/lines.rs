//! Reading lines: what is accepted, and what is named as unreadable.

use std::io::BufReader;

use everyfloat::conform::{Checker, Padding, Report};
use everyfloat::{Error, Format, Operation};

fn add(lines: impl AsRef<[u8]>) -> Result<Report, Error> {
    Checker::new(Operation::Add, Format::F16, Format::F16).check_lines(lines.as_ref())
}

#[test]
fn every_spelling_is_read() {
    let lines = b"\xEF\xBB\xBF# caf\xE9\r\n3c00 1 3C00 01\r\n\r\n0x3C00,\t0X3c00, 4000,\n  3C00\t3C00\t4000\t0 # two\n7C00 FC00 FFFF 10";
    let report = add(lines).unwrap();
    assert_eq!((report.passed(), report.cases(), report.cases_with_flags()), (true, 4, 3));
}

#[test]
fn a_first_line_is_skipped_only_if_it_is_words() {
    for header in ["", "a b result", "\"op_a\",\"op_b\",\"sum\"", "// x\nA, B, Out0"] {
        let report = add(format!("{header}\n3c_00 0x3C_00 4000 // two # or so\n")).unwrap();
        assert!(report.passed() && report.cases() == 1, "{header}");
    }
    for line in ["xx", "xxxx xxxx zzzz", "FC00 FC00 oops", "nan nan nan", "error: no device", "oops"] {
        let message = add(format!("{line}\n3C00 3C00 4000\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 1: "), "{message}");
    }
}

#[test]
fn an_unreadable_line_is_named() {
    for (line, cause) in [
        ("3C00 3C00", "has 3 fields (2 in, 1 out) and then optional flags, but this line has 2"),
        ("3C00 3C00 4000 00 00", "but this line has 5"),
        ("3C00 3C00 2.0", "the result \"2.0\" is not a bit pattern in hex"),
        ("+3C00 3C00 4000", "the operand \"+3C00\" is not"),
        ("3C00 _ 4000", "the operand \"_\" is not"),
        ("in1 in2 out", "the operand \"in1\" is not"),
        ("0x 3C00 4000", "the operand \"0x\" is not"),
        ("3C00 3C00 none", "the result \"none\" is not"),
        ("3C00 13C00 4000", "the operand \"13C00\" does not fit in the 16 bits of f16"),
        ("3C00 3C00 4000 20", "the flags field \"20\" does not fit in 5 bits"),
        ("3C00,3C00,,00", "a field before a comma is empty"),
        (",", "a field before a comma is empty"),
        (&"0".repeat(2 << 20), "bytes long"),
    ] {
        let message = add(format!("3C00 3C00 4000\n\n{line}\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_simulators_output_is_read_as_the_command_reads_it() {
    let checker = Checker::new(Operation::Add, Format::F16, Format::F16).with_skip_other(true);
    let log = "VCD info: opened\nFFFF3C00 FFFF3C00 FFFF4000\nFFFF3C00 FFFF3C00 xxxxxxxx\n";
    let report = checker.with_words(Padding::NanBoxed).check_lines(log.as_bytes()).unwrap();
    assert_eq!((report.cases(), report.mismatches(), report.skipped_lines()), (2, 1, 1));
}

#[test]
fn no_cases_is_an_error() {
    for lines in ["", "\n\r\n", "# only a comment\n"] {
        assert!(add(lines).unwrap_err().to_string().contains("no cases"));
    }
}

#[test]
fn a_late_mismatch_in_a_long_stream_is_found() {
    let report = add("3C00 3C00 4000\n".repeat(600_000) + "8000 8000 0000\n").unwrap();
    assert_eq!((report.cases(), report.mismatches()), (600_001, 1));
    assert_eq!(report.diagnoses()[0].to_string(), "loses the sign of zero");
    assert!(report.to_string().contains("a sample of 2 cases"), "{report}");
}

#[test]
fn every_line_end_and_separator_hides_no_case() {
    for end in ["\n", "\r\n", "\r"] {
        for (separator, quote) in [(" ", ""), ("\t", ""), (",", ""), (";", ""), ("; ", ""), (",", "\""), (";", "\"")] {
            let row = |cells: [&str; 3]| cells.map(|cell| format!("{quote}{cell}{quote}")).join(separator);
            let (right, wrong) = (row(["3C00", "3C00", "4000"]), row(["4000", "4000", "1234"]));
            let lines = [row([""; 3]), row(["a", "b", "sum"]), right + " # one", row([""; 3]), wrong, row([""; 3])];
            let text = format!("\u{FEFF}{}{end}", lines.join(end));
            let checker = Checker::new(Operation::Add, Format::F16, Format::F16);
            // With the smallest buffer, a CR and its LF arrive apart.
            for capacity in [1, 4096] {
                let check = |text: &str| checker.check_lines(BufReader::with_capacity(capacity, text.as_bytes()));
                let report = check(&text).unwrap();
                assert_eq!((report.cases(), report.mismatches()), (2, 1), "{text:?}");
                assert!(check(&format!("{text}oops")).unwrap_err().to_string().starts_with("line 7: "), "{text:?}");
            }
        }
    }
}

#[test]
fn an_empty_cell_moves_no_field() {
    for line in ["3C00;3C00;;00", ";3C00;3C00;4000", "\"3C00\",\"3C00\",\"\",\"00\""] {
        assert!(add(line).unwrap_err().to_string().contains("is empty"), "{line}");
    }
}

#[test]
fn a_spreadsheets_error_is_no_comment() {
    for line in ["#N/A,3C00,4000", "3C00,3C00,4000,#NUM!"] {
        let message = add(format!("3C00,3C00,4000\n{line}")).unwrap_err().to_string();
        assert!(message.starts_with("line 2: ") && message.contains("\"#N"), "{message}");
    }
}

#[test]
fn utf16_is_named() {
    for text in ["\u{FEFF}3C00 3C00 4000\r\n", "3C00 3C00 4000\r\n", "\u{FEFF}\r\n", "# cases\n"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let message = add(Vec::from_iter(text.encode_utf16().flat_map(order))).unwrap_err().to_string();
            assert!(message.starts_with("line 1: this is UTF-16"), "{message}");
        }
    }
}

/// Past the cases that are kept, lines just as `write_lines` writes them are only counted, unless they are wrong.
#[test]
fn plain_lines_and_others_give_one_report() {
    let checker = Checker::new(Operation::Mul, Format::TF32, Format::F6E3M2FN).with_count(600_000);
    let mut text = Vec::new();
    checker.write_lines(false, |lines| std::io::Write::write_all(&mut text, lines)).unwrap();
    let mut text = String::from_utf8(text).unwrap();
    assert!(text.lines().zip(checker.cases()).all(|(line, case)| line == case.to_string()));
    text += "1fc00 1FC00 0C 01\n1FC00 1FC00 0D\n1FC00 1FC00 0C\n";
    let report = checker.check_lines(text.as_bytes()).unwrap();
    assert_eq!((report.cases(), report.mismatches(), report.cases_with_flags()), (600_003, 2, 600_001));
    assert_eq!(report, checker.check_lines(text.replace(' ', "\t").as_bytes()).unwrap());
    for wrong in ["1FC0G 1FC00 0C", "8FC00 1FC00 0C", "1FC00 1FC00 0C 20", "1FC0: 1FC00 0C", "1FC0` 1FC00 0C"] {
        let error = checker.check_lines(format!("1FC00 1FC00 0C\n{wrong}\n").as_bytes()).unwrap_err();
        assert!(error.to_string().starts_with("line 2:"), "{error}");
    }
}
