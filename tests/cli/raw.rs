//! `cast` on raw data, in files and pipes, and the options that steer rounding.

use serde_json::Value;

use crate::sandbox::{Sandbox, f32s, long_run, pack_nibbles};

#[test]
fn layouts() {
    let sandbox = Sandbox::new();
    let values = f32s(&[0.5, 6.0, 1.0]);
    assert_eq!(sandbox.pipe("cast - - --from f32 --to f4E2M1FN", &values), [0x71, 0x02]);
    assert_eq!(sandbox.pipe("cast - - --from f32 --to e2m1 --layout bytes", &values), [1, 7, 2]);
    assert_eq!(sandbox.pipe("cast - - --from f32 --to tf32 --layout native", &values), values);
    assert_eq!(sandbox.pipe("cast - - --from e2m1 --from-layout bytes --to f32", &[1, 7, 2]), values);
    assert_eq!(sandbox.pipe("cast - - --from e2m1 --to f32 --count 3", &[0x71, 0x02]), values);
    assert_eq!(sandbox.pipe("cast - - --from e2m1 --to f32", &[0x71, 0x02]), f32s(&[0.5, 6.0, 1.0, 0.0]));
    assert_eq!(sandbox.pipe("cast - - --from f32 --to f16", &[]), [0_u8; 0]);
    let one_in_f80 = [0, 0, 0, 0, 0, 0, 0, 0x80, 0xFF, 0x3F];
    assert_eq!(sandbox.pipe("cast - - --from f32 --to f80", &f32s(&[1.0])), one_in_f80);
}

#[test]
fn rounding_options() {
    let sandbox = Sandbox::new();
    let values = f32s(&[1.0625, -1.1, 500.0, 2_f32.powi(-9)]);
    for (options, expected) in [
        ("", [0x38, 0xB9, 0x7F, 0x01]),
        ("--saturate", [0x38, 0xB9, 0x7E, 0x01]),
        ("--round nearest-away --overflow saturate", [0x39, 0xB9, 0x7E, 0x01]),
        ("--round toward-zero", [0x38, 0xB8, 0x7E, 0x01]),
        ("--subnormals flush-results", [0x38, 0xB9, 0x7F, 0x00]),
    ] {
        let line = format!("cast - - --from f32 --to f8E4M3FN {options}");
        assert_eq!(sandbox.pipe(&line, &values), expected, "{options}");
    }
}

#[test]
fn store_rounds_through_the_target() {
    let rounded = Sandbox::new().pipe("cast - - --from f32 --to e2m1 --store f32", &f32s(&[2.4, -5.1]));
    assert_eq!(rounded, f32s(&[2.0, -6.0]));
}

#[test]
fn long_data_is_the_same_through_files_and_pipes() {
    let sandbox = Sandbox::new();
    let (values, codes) = long_run();
    sandbox.write("in.bin", &values);
    sandbox.ok("cast in.bin out.bin --from f32 --to e2m1 --threads 3");
    assert!(sandbox.read("out.bin") == pack_nibbles(&codes));
    assert!(sandbox.pipe("cast - - --from f32 --to e2m1", &values) == pack_nibbles(&codes));

    // Six-bit values straddle bytes, so a chunk that started off a byte would show.
    sandbox.ok("cast in.bin six.bin --from f32 --to f6E2M3FN --threads 3");
    assert!(sandbox.pipe("cast six.bin - --from f6E2M3FN --to f32", &[]) == values);
}

#[test]
fn stochastic_rounding_does_not_depend_on_chunks() {
    use everyfloat::{Cast, Context, Format, Layout, PackedSlice, PackedSliceMut};
    let sandbox = Sandbox::new();
    let values = f32s(&vec![1.03; 600_000]);
    let mut whole = vec![0; 600_000];
    let source = PackedSlice::new(&values, Layout::Packed.of(Format::F32), 600_000).unwrap();
    let mut target = PackedSliceMut::new(&mut whole, Layout::Packed.of(Format::F8E4M3FN), 600_000).unwrap();
    let cast = Cast::new(Format::F32, Context::new(Format::F8E4M3FN)).with_stochastic(7);
    cast.run(&source, &mut target).unwrap();

    let options = "--from f32 --to f8E4M3FN --round stochastic --seed 7";
    sandbox.write("in.bin", &values);
    sandbox.ok(&format!("cast in.bin out.bin {options} --threads 3"));
    assert!(sandbox.read("out.bin") == whole);
    assert!(sandbox.pipe(&format!("cast - - {options}"), &values) == whole);
}

#[test]
fn losses_are_counted_and_have_a_remedy() {
    let sandbox = Sandbox::new();
    let values = f32s(&[1.0, 500.0, -600.0, 1e-9, f32::NAN]);
    sandbox.write("in.bin", &values);
    let printed = sandbox.ok("cast in.bin a.bin --from f32 --to f8E4M3FN");
    assert!(printed.stdout.contains("2 overflowed, 2 became NaN, 1 flushed to zero"), "{}", printed.stdout);
    assert!(printed.stderr.starts_with("warning: 2 values overflowed") && printed.stderr.contains("--saturate"));
    assert_eq!(sandbox.ok("cast in.bin b.bin --from f32 --to f8E4M3FN --saturate").stderr, "");

    let piped = sandbox.run("cast - - --from f32 --to f8E4M3FN --json", &values);
    let report: Value = serde_json::from_slice(&piped.stderr).unwrap();
    assert_eq!((piped.stdout.len(), &report["values"], &report["overflowed"]), (5, &5.into(), &2.into()));
}

#[test]
fn infinities_and_nans_that_become_finite_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("in.bin", f32s(&[1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]));
    let printed = sandbox.ok("cast in.bin a.bin --from f32 --to f4E2M1FN");
    assert!(printed.stdout.contains("0 flushed to zero, 3 became finite"), "{}", printed.stdout);
    assert!(printed.stderr.starts_with("warning: 3 infinite or NaN values became finite"), "{}", printed.stderr);

    let printed = sandbox.ok("cast in.bin b.bin --from f32 --to f8E5M2 --saturate");
    assert!(printed.stdout.contains("2 became finite") && printed.stderr.is_empty(), "{}", printed.stdout);
    assert!(!sandbox.ok("cast in.bin c.bin --from f32 --to f8E5M2").stdout.contains("finite"));

    for (to, count) in [("f4E2M1FN", 3), ("f16", 0)] {
        let report = sandbox.json(&format!("cast in.bin {to}.bin --from f32 --to {to}"));
        assert_eq!([&report["became_finite"], &report["tensors"][0]["became_finite"]], [count; 2]);
    }
}

#[test]
fn padding_that_reads_as_a_value_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.write("in.bin", f32s(&[0.5, 6.0, 1.0]));
    assert!(sandbox.ok("cast in.bin out.bin --from f32 --to e2m1").stderr.contains("--count 3"));
}

#[test]
fn bad_input() {
    let sandbox = Sandbox::new();
    sandbox.write("in.bin", [0; 10]);
    for (options, cause) in [
        ("--to f16", "--from"),
        ("--from f32 --to f16", "2 bytes left over"),
        ("--from f32 --to f16 --count 3", "only 2 packed f32 values, not 3"),
        ("--from f16 --to bfloat61", "bf"),
        ("--from f16 --to e4m3", "f8E4M3FN"),
        ("--from f16 --to bf16 --store f16", "cannot hold every value of bf16"),
        ("--from f16 --to f32 --round nearest", "nearest-even"),
        ("--from f16 --to f32 --saturate --overflow ieee", "cannot be used with"),
        ("--from f16 --to f32 --include x", "apply only to safetensors"),
        ("--from f16 --to f32 --threads 0", "--threads"),
    ] {
        sandbox.fails(&format!("cast in.bin out.bin {options}"), cause);
    }
    sandbox.fails("cast missing.bin out.bin --to f16", "cannot read missing.bin");
    sandbox.fails("cast - out.bin --from f32 --to f16 --count 1", "only 0");
    assert_eq!(sandbox.run("cast - out.bin --from f32 --to f16", &[0; 10]).status.code(), Some(2));
    assert_eq!(sandbox.listing(), ["in.bin"]);
}
