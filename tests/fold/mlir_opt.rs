//! MLIR 22 reads literals as we do, and reads what we print back to the same bits.
//! Run with `cargo test --test fold -- --ignored`.

use std::io::Write;
use std::process::{Command, Stdio};

use everyfloat::{Constant, Float, Format};

use crate::constants::SPELLINGS;
use crate::reference::cases::{Random, boundary_codes};
use crate::{built_in, constant, tensor, values};

/// Each attribute as MLIR prints it, with elements in hex.
fn reprinted(attributes: &[String]) -> Vec<String> {
    let mut child = Command::new("mlir-opt-22")
        .args(["--allow-unregistered-dialect", "--mlir-print-elementsattrs-with-hex-if-larger=0"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("mlir-opt-22 is installed");
    let text: String = attributes.iter().map(|it| format!("\"test.hold\"() {{value = {it}}} : () -> ()\n")).collect();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let value = |line: &str| Some(line.split_once("{value = ")?.1.rsplit_once('}')?.0.to_owned());
    let printed: Vec<String> = output.lines().filter_map(value).collect();
    assert_eq!(printed.len(), attributes.len());
    printed
}

fn mlir_formats() -> impl Iterator<Item = Format> {
    built_in().filter(|&format| format != Format::F8E5M3FNU)
}

/// MLIR's raw buffer for `text` must be that of `ours`.
fn check_bits(text: String, ours: &Constant) {
    let hex: String = ours.to_bytes().iter().map(|byte| format!("{byte:02X}")).collect();
    let theirs = reprinted(&[text]).remove(0);
    let difference = theirs["dense<\"0x".len()..].bytes().zip(hex.bytes()).position(|(a, b)| a != b);
    assert!(theirs == format!("dense<\"0x{hex}\"> : {}", ours.ty()), "{} differs at digit {difference:?}", ours.ty());
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn spellings_mean_the_same() {
    let (literals, printed): (Vec<String>, Vec<String>) = SPELLINGS.iter().map(|&(a, b)| (a.into(), b.into())).unzip();
    for ((literal, theirs), ours) in literals.iter().zip(reprinted(&literals)).zip(reprinted(&printed)) {
        assert_eq!(theirs, ours, "{literal}");
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn printed_floats_read_back() {
    let random = &mut Random::new(8);
    for format in mlir_formats() {
        let mut values = values(format, 20_000, random);
        if format.bits() == 16 {
            values = (0..1 << 16).map(|code| Float::from_bits(format, code)).collect();
        }
        // Going through a literal leaves only the codes that MLIR keeps. The doubles are those that print as decimals.
        let literals = values.iter().map(|value| format!("{value:#x}"));
        let doubles = (0..2000).map(|_| format!("{:.16e}", f64::from_bits(random.bits(62) as u64)));
        let elements: Vec<Constant> = literals.chain(doubles).map(|it| constant(&format!("{it} : {format}"))).collect();
        let dense = tensor(&elements);
        let listed = format!("{dense:#}");
        assert!(listed.starts_with("dense<["));
        check_bits(listed, &dense);
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn decimals_at_boundaries_read_alike() {
    for format in mlir_formats() {
        let doubles = boundary_codes(Format::F64, format).into_iter().map(|code| f64::from_bits(code as u64));
        let doubles = doubles.filter(|it| it.is_finite() && (format.is_signed() || it.is_sign_positive()));
        let literals: Vec<String> = doubles.flat_map(|it| [format!("{it:.30e}"), format!("{it:.8e}")]).collect();
        let finite: Vec<String> = literals.into_iter().filter(|it| it.parse::<f64>().unwrap().is_finite()).collect();
        let text = format!("dense<[{}]> : tensor<{}x{format}>", finite.join(", "), finite.len());
        check_bits(text.clone(), &constant(&text));
    }
}
