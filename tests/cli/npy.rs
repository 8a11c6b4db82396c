//! `cast` on npy files.

use crate::sandbox::{Sandbox, f32s};

/// A file as NumPy writes it.
fn npy(code: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': '{code}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{text:117}\n").as_bytes(), data].concat()
}

fn flat(code: &str, data: &[u8]) -> Vec<u8> {
    npy(code, "False", "(1,)", data)
}

#[track_caller]
fn cast(file: &[u8], options: &str) -> Vec<u8> {
    let sandbox = Sandbox::new();
    sandbox.write("in.npy", file);
    sandbox.ok(&format!("cast in.npy out.npy {options}"));
    sandbox.read("out.npy")
}

#[test]
fn shapes_and_orders_are_kept() {
    for (order, shape, count) in [("False", "()", 1), ("False", "(0, 3)", 0), ("True", "(2, 3)", 6)] {
        let file = npy("<f4", order, shape, &f32s(&vec![1.0; count]));
        assert_eq!(cast(&file, "--to f16"), npy("<f2", order, shape, &[0x00, 0x3C].repeat(count)));
    }
}

#[test]
fn type_codes_that_are_read() {
    let one_in_f128 = (0x3FFF_u128 << 112).to_le_bytes();
    let one_in_f80 = (0xAAAA_3FFF_8000_0000_0000_0000_u128).to_le_bytes();
    for (code, data, from) in [
        (">f8", &1_f64.to_be_bytes()[..], ""),
        ("<f1", &[0x3C], ""),
        ("<V1", &[0x38], "--from f8E4M3FN"),
        ("|u1", &[0x02], "--from f4E2M1FN"),
        ("<V2", &[0x80, 0x3F], "--from bf16"),
        (">i2", &[0x3F, 0x80], "--from bf16"),
        ("<f4", &f32s(&[1.0]), "--from tf32"),
        ("<f16", &one_in_f128, "--from f128"),
        ("<f16", &one_in_f80, "--from f80"),
    ] {
        assert_eq!(cast(&flat(code, data), &format!("--to f32 {from}")), flat("<f4", &f32s(&[1.0])), "{code}");
    }
}

#[test]
fn the_last_of_two_equal_keys_counts() {
    let file = npy("<f2", "True", "(2,), 'descr': '>f4', 'shape': (1,), 'fortran_order': False", &1_f32.to_be_bytes());
    assert_eq!(cast(&file, "--to f32"), flat("<f4", &f32s(&[1.0])));
}

#[test]
fn type_codes_that_are_written() {
    let file = flat("<f4", &f32s(&[1.0]));
    assert_eq!(cast(&file, "--to bf16"), flat("<V2", &[0x80, 0x3F]));
    assert_eq!(cast(&file, "--to f4E2M1FN"), flat("<V1", &[0x02]));
    assert_eq!(cast(&file, "--to tf32"), file);
}

#[test]
fn complex_arrays_are_cast_by_parts_or_kept() {
    let file = flat(">c16", &[2.4_f64.to_be_bytes(), (-5.1_f64).to_be_bytes()].concat());
    assert_eq!(cast(&file, "--to e2m1 --store f32"), flat("<c8", &f32s(&[2.0, -6.0])));
    let sandbox = Sandbox::new();
    sandbox.write("in.npy", &file);
    assert!(sandbox.ok("cast in.npy out.npy --to f16").stderr.contains("kept the array unchanged"));
    assert_eq!(sandbox.read("out.npy"), file);
    assert_eq!(sandbox.pipe("cast in.npy - --to e2m1", &[]), [0xF4]);
}

#[test]
fn raw_output_is_row_major() {
    let sandbox = Sandbox::new();
    sandbox.write("in.npy", npy("<f4", "True", "(2, 3)", &f32s(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0])));
    assert_eq!(sandbox.pipe("cast in.npy - --to f32", &[]), f32s(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
}

#[test]
fn a_pipe_becomes_a_flat_array() {
    let sandbox = Sandbox::new();
    sandbox.pipe("cast - out.npy --from e2m1 --to f32", &[0x71]);
    assert_eq!(sandbox.read("out.npy"), npy("<f4", "False", "(2,)", &f32s(&[0.5, 6.0])));
}

#[test]
fn bad_input() {
    let sandbox = Sandbox::new();
    for (file, options, cause) in [
        (flat("<V1", &[0]), "", "say which with --from"),
        (flat("<i4", &[0; 4]), "", "say which with --from"),
        (flat("<V1", &[0]), "--from bf16", "bf16 has 2-byte"),
        (flat("<f2", &[0; 2]), "--from bf16", "it holds f16, not bf16"),
        (flat("|O", &[0]), "", "neither floats"),
        (flat("<f4", &[0; 3]), "", "truncated"),
        (flat("<f4", &[0; 5]), "", "describes only"),
        (flat("<f4", &[0; 4])[..50].to_vec(), "", "truncated"),
        (flat("<f4", &[0; 4]), "--layout bytes", "only to raw output"),
        (npy("<f4", "Maybe", "(1,)", &[0; 4]), "", "'fortran_order'"),
        (npy("<f4", "False", "(-1,)", &[0; 4]), "", "'shape'"),
        (npy("<f4", "False", "(9999999999, 9999999999)", &[]), "", "impossible shape"),
        // NumPy reads this empty array, but would refuse the same shape in a wider type.
        (npy("<f2", "False", "(42949672949672196, 96, 0)", &[]), "", "impossible shape"),
        (b"1.0, 2.0, 3.0".to_vec(), "", "not an npy file"),
    ] {
        sandbox.write("in.npy", file);
        sandbox.fails(&format!("cast in.npy out.npy --to f32 {options}"), cause);
    }
}

#[test]
fn bits_above_a_code_are_an_error() {
    let sandbox = Sandbox::new();
    let mut codes = vec![0x07; 1000];
    for (code, from, stray) in [("|u1", "f4E2M1FN", 0x17), ("|i1", "f4E2M1FN", 0xFF), ("|V1", "f6E2M3FN", 0x40)] {
        codes[999] = 0x0F;
        assert_eq!(cast(&npy(code, "False", "(1000,)", &codes), &format!("--from {from} --to f32")).len(), 4128);
        codes[999] = stray;
        sandbox.write("in.npy", npy(code, "False", "(1000,)", &codes));
        sandbox.fails(&format!("cast in.npy out.npy --from {from} --to f32"), "bits set above");
        sandbox.write("in.bin", &codes);
        sandbox.fails(&format!("cast in.bin out.npy --from {from} --from-layout bytes --to f32"), "bits set above");
    }
    sandbox.write("in.npy", flat(">u2", &[0x10, 0x00]));
    sandbox.fails("cast in.npy out.npy --from binary12p6se --to f32", "bits set above the 12");
}
