//! `cast` on one safetensors file.

use safetensors::SafeTensors;

use crate::sandbox::{Sandbox, checkpoint, f32s, long_run, pack_nibbles, with_header};

const CAST: &str = "cast in.safetensors out.safetensors";
const OUT: &str = "out.safetensors";

fn mixed() -> Sandbox {
    let sandbox = Sandbox::new();
    let file = checkpoint(&[
        ("layer.weight", "F32", &[3], &f32s(&[1.0, -2.0, 448.0])),
        ("layer.norm", "BF16", &[], &[0xC0, 0x3F]),
        ("ids", "I64", &[1], &[1, 2, 3, 4, 5, 6, 7, 8]),
        ("empty", "F16", &[0, 4], &[]),
        ("phase", "C64", &[1], &f32s(&[1.1, -3.1])),
    ]);
    sandbox.write("in.safetensors", file);
    sandbox
}

#[test]
fn floats_are_cast_and_the_rest_is_kept() {
    let sandbox = mixed();
    let printed = sandbox.ok(&format!("{CAST} --to f8E4M3FN"));
    assert_eq!(sandbox.tensor(OUT, "layer.weight"), ("F8_E4M3".into(), vec![3], vec![0x38, 0xC0, 0x7E]));
    assert_eq!(sandbox.tensor(OUT, "layer.norm"), ("F8_E4M3".into(), vec![], vec![0x3C]));
    assert_eq!(sandbox.tensor(OUT, "empty"), ("F8_E4M3".into(), vec![0, 4], vec![]));
    for kept in ["ids", "phase"] {
        assert_eq!(sandbox.tensor(OUT, kept), sandbox.tensor("in.safetensors", kept));
    }
    assert!(printed.stdout.contains("4 values in 3 tensors"), "{}", printed.stdout);
    assert!(printed.stderr.contains("kept 'phase' unchanged"), "{}", printed.stderr);

    let (header_len, header) = SafeTensors::read_metadata(&sandbox.read(OUT)).unwrap();
    assert_eq!(header.metadata().as_ref().unwrap()["note"], "naïve \"text\"");
    assert_eq!((header_len + header.info("ids").unwrap().data_offsets.0) % 8, 0);
    assert_eq!(sandbox.pipe("cast in.safetensors - --to f8E4M3FN", &[]), sandbox.read(OUT));
}

#[test]
fn store_keeps_complex_tensors_complex() {
    let sandbox = mixed();
    sandbox.fails(&format!("{CAST} --to f8E3M4"), "no dtype for f8E3M4; --store ");
    sandbox.ok(&format!("{CAST} --to f8E3M4 --store f32 --saturate"));
    assert_eq!(sandbox.tensor(OUT, "phase"), ("C64".into(), vec![1], f32s(&[1.125, -3.125])));
    assert_eq!(sandbox.tensor(OUT, "layer.weight"), ("F32".into(), vec![3], f32s(&[1.0, -2.0, 15.5])));
}

#[test]
fn globs_select_tensors() {
    let sandbox = mixed();
    let report = sandbox.json(&format!("{CAST} --to f16 --include layer.* --exclude *norm --exclude bias"));
    let dtypes = ["layer.weight", "layer.norm"].map(|name| sandbox.tensor(OUT, name).0);
    assert_eq!(dtypes, ["F16", "BF16"]);
    assert_eq!(report["values"], 3);
    assert!(report["warnings"][0].as_str().unwrap().contains("'bias' matches no tensor"));
    sandbox.fails(&format!("{CAST} --to f16 --force --include weight"), "try '*weight*'");
    sandbox.fails(&format!("{CAST} --to f16 --force --include [a"), "unclosed");
}

#[test]
fn long_tensors_are_cast_and_copied_in_chunks() {
    let sandbox = Sandbox::new();
    let (values, codes) = long_run();
    let tensors = [("w", "F32", &[codes.len()][..], &values[..]), ("ids", "U8", &[codes.len()], &codes)];
    sandbox.write("in.safetensors", checkpoint(&tensors));
    sandbox.ok(&format!("{CAST} --to f4E2M1FN --threads 3"));
    assert!(sandbox.tensor(OUT, "w") == ("F4".into(), vec![codes.len()], pack_nibbles(&codes)));
    assert!(sandbox.tensor(OUT, "ids").2 == codes);
    sandbox.ok("cast out.safetensors back.safetensors --to f32");
    assert!(sandbox.tensor("back.safetensors", "w").2 == values);
}

#[test]
fn each_tensor_has_a_seed_of_its_own_for_ever() {
    let sandbox = Sandbox::new();
    let values = f32s(&[1.06; 256]);
    sandbox.write("in.safetensors", checkpoint(&[("a", "F32", &[256], &values), ("foobar", "F32", &[256], &values)]));
    let options = "--to f8E4M3FN --round stochastic --seed";
    sandbox.ok(&format!("{CAST} {options} 5"));
    // These are the published FNV-1a hashes of the two names.
    for (name, hash) in [("a", 0xAF63_DC4C_8601_EC8C_u64), ("foobar", 0x8594_4171_F739_67E8)] {
        let alone = sandbox.pipe(&format!("cast - - --from f32 {options} {}", hash ^ 5), &values);
        assert_eq!(sandbox.tensor(OUT, name).2, alone);
    }
    assert_ne!(sandbox.tensor(OUT, "a").2, sandbox.tensor(OUT, "foobar").2);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let name = "a\u{1B}[2J\n\"é";
    sandbox.write("in.safetensors", checkpoint(&[(name, "F32", &[1], &f32s(&[1e9]))]));
    sandbox.fails(&format!("{CAST} --to f16"), "'a\\u{1b}[2J\\n\"é'");
    assert!(sandbox.ok(&format!("{CAST} --to f16 --overflow ieee")).stderr.contains("'a\\u{1b}[2J\\n\"é'"));
    assert_eq!(sandbox.tensor(OUT, name).2, [0x00, 0x7C]);
    assert_eq!(sandbox.json(&format!("{CAST} --to f16 --saturate --force"))["tensors"][0]["name"], name);
}

#[test]
fn what_safetensors_cannot_hold() {
    let sandbox = mixed();
    sandbox.fails(&format!("{CAST} --to f4E2M1FN"), "'layer.weight' of shape [3] takes 12 bits");
    sandbox.fails(&format!("{CAST} --to f128"), "no dtype for f128");
    sandbox.fails(&format!("{CAST} --to f16 --from f32"), "--from applies only");
    sandbox.fails("cast in.safetensors out.npy --to f16", "must end in .safetensors");
}

#[test]
fn every_truncation_is_an_error() {
    let sandbox = Sandbox::new();
    let file = with_header(r#"{"w":{"dtype":"F16","shape":[2],"data_offsets":[0,4]}}"#, &[0; 4]);
    for len in 0..file.len() {
        sandbox.write("in.safetensors", &file[..len]);
        sandbox.fails(&format!("{CAST} --to f32"), "in.safetensors: truncated");
    }
}

#[test]
fn inconsistent_headers() {
    let sandbox = Sandbox::new();
    let entry = |name: &str, shape: &str, offsets: &str| {
        format!(r#""{name}":{{"dtype":"F16","shape":{shape},"data_offsets":{offsets}}}"#)
    };
    let whole = entry("w", "[2]", "[0,4]");
    for (entries, cause) in [
        (entry("w", "[3]", "[0,4]"), "takes 6 bytes"),
        (entry("w", "[2]", "[4,0]"), "data_offsets are [4, 0]"),
        (entry("w", "[1]", "[2,4]"), "leaves a gap"),
        (entry("w", "[1]", "[0,2]"), "describes only"),
        (entry("w", "[-2]", "[0,4]"), "'w': invalid value"),
        (entry("w", "[4294967295,4294967295,2]", "[0,4]"), "impossible shape"),
        (format!("{whole},{}", entry("x", "[1]", "[2,4]")), "'x' overlaps"),
        (format!("{whole},{whole}"), "appears twice"),
        (whole.replace("F16", "F17"), "F17"),
        (format!("{whole},"), "bad header"),
    ] {
        sandbox.write("in.safetensors", with_header(&format!("{{{entries}}}"), &[0; 4]));
        sandbox.fails(&format!("{CAST} --to f32"), cause);
    }
    for (contents, cause) in [("<!DOCTYPE html>", "not a safetensors file"), ("version 1\noid sha256:", "Git LFS")] {
        sandbox.write("in.safetensors", contents);
        sandbox.fails(&format!("{CAST} --to f32"), cause);
    }
}

#[test]
fn the_sample_casts_without_warnings() {
    let sandbox = Sandbox::new();
    sandbox.write("in.safetensors", include_bytes!("../../samples/tiny.safetensors"));
    assert_eq!(sandbox.ok(&format!("{CAST} --to f8E4M3FN")).stderr, "");
}

#[test]
fn a_value_leaves_or_enters_the_finite_ones_only_if_asked() {
    for (value, to, cause) in [
        (792.0, "f8E4M3FN", "1 value would become NaN in f8E4M3FN in 'w'"),
        (f32::NEG_INFINITY, "f8E4M3FNUZ", "would become NaN"),
        (-1.0, "f8E8M0FNU", "would become NaN"),
        (1e5, "f16", "1 value would overflow in f16"),
        (1e5, "f8E5M2 --store f32", "would overflow"),
        (-1e5, "f16 --round down", "would overflow"),
        (1e5, "f16 --round stochastic", "would overflow"),
        (f32::NAN, "f4E2M1FN", "would become finite"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("in.safetensors", checkpoint(&[("w", "F32", &[2], &f32s(&[1.0, value]))]));
        sandbox.fails(&format!("{CAST} --to {to}"), cause);
        assert_eq!(sandbox.run(&format!("cast in.safetensors - --to {to}"), &[]).stdout, b"");
        for leave in ["--saturate", "--overflow ieee", "--like ml_dtypes"] {
            sandbox.ok(&format!("{CAST} --to {to} {leave} --force"));
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("in.safetensors", checkpoint(&[("w", "F32", &[4], &f32s(&[1e5, f32::INFINITY, f32::NAN, 0.0]))]));
    sandbox.ok(&format!("{CAST} --to f16 --round toward-zero"));
    assert_eq!(sandbox.tensor(OUT, "w").2, [0xFF, 0x7B, 0x00, 0x7C, 0x00, 0x7E, 0, 0]);
}

#[test]
fn a_cast_that_erases_most_nonzero_values_points_to_quantize() {
    for to in ["f4E2M1FN", "f6E2M3FN", "f8E4M3FNUZ", "f16", "f4E2M1FN --store f32", "f16 --store f64"] {
        // Zeros do not count, however many there are. Of the other values, half may go.
        for erased in [22, 23] {
            let sandbox = Sandbox::new();
            let mut values = [[-0.0, 0.0]; 100].concat();
            (0..45).for_each(|index| values[155 + index] = if index < erased { -1e-9 } else { [0.5, -6.0][index % 2] });
            sandbox.write("in.safetensors", checkpoint(&[("w", "F32", &[200], &f32s(&values))]));
            if erased == 23 {
                sandbox.fails(&format!("{CAST} --to {to}"), "51% of the nonzero values are too small");
                sandbox.fails(&format!("cast in.safetensors - --to {to}"), "`everyfloat quantize`");
                sandbox.ok(&format!("{CAST} --to {to} --allow-underflow"));
            } else {
                assert_eq!(sandbox.ok(&format!("{CAST} --to {to}")).stderr, "");
            }
        }
    }
}

#[test]
fn an_erased_tensor_is_named() {
    let sandbox = Sandbox::new();
    let (large, small, zeros) = (f32s(&[0.1; 8]), f32s(&[1e-4; 2]), f32s(&[0.0; 2]));
    let tensors = [("a", "F32", &[8][..], &large[..]), ("lora_B", "F32", &[2], &small), ("bias", "F32", &[2], &zeros)];
    sandbox.write("in.safetensors", checkpoint(&tensors));
    let stderr = sandbox.ok(&format!("{CAST} --to f8E4M3FN")).stderr;
    assert!(stderr.starts_with("warning: most values of 'lora_B' became zero"), "{stderr}");
}
