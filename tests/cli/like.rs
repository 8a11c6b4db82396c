//! `--like`: a profile in each subcommand that rounds.

use crate::sandbox::{Sandbox, checkpoint, f32s};

#[test]
fn a_profile_sets_the_edges_and_an_option_overrides_it() {
    let (sandbox, input) = (Sandbox::new(), f32s(&[1e9, -f32::NAN]));
    let cast = |options: &str| sandbox.pipe(&format!("cast - - --from f32 --to f8E5M2 {options}"), &input);
    assert_eq!(cast("--like torch"), [0x7C, 0xFF]);
    assert_eq!(cast("--like torch-2.16 --saturate"), [0x7B, 0xFF]);
    assert_eq!(cast("--like cuda"), [0x7B, 0x7F]);
    assert_eq!(cast("--like cuda --overflow ieee --round stochastic"), [0x7C, 0x7F]);

    let eval = |options: &str| sandbox.ok(&format!("eval convert f32 --to f8E8M0FNU --hex 1.25 {options}")).stdout;
    assert_eq!([eval("--like onnx"), eval("--like onnx --round nearest-even")], ["80 01\n", "7F 01\n"]);
    assert_eq!(sandbox.json("show 465 --as f8E4M3FN --like torch")["result"]["code"], "0x7E");
    assert_eq!(sandbox.json("show 1 --like torch").as_array().unwrap().len(), 10);
}

#[test]
fn what_the_library_lacks_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("in.safetensors", checkpoint(&[("w", "F8_E4M3", &[1], &[0x38])]));
    sandbox.write("empty.raw", []);
    sandbox
        .fails("cast in.safetensors out.safetensors --to f4E2M1FN --like torch", "torch-2.16 has no cast to f4E2M1FN");
    sandbox.fails(
        "cast in.safetensors out.safetensors --to f8E5M2 --like cuda",
        "'w': cuda-12.9 has no cast from f8E4M3FN",
    );
    sandbox.fails("cast empty.raw out.raw --from tf32 --to f32 --like torch", "has no cast from tf32 to f32");
    sandbox.fails("eval convert tf32 --to f32 --like torch 1", "has no cast from tf32 to f32");
    sandbox.fails("eval add f32 --like torch 1 2", "--like does not apply to add");
    sandbox.fails("show 1 --as f8E3M4 --like onnx", "onnx-24 has no cast to f8E3M4");
    assert_eq!(sandbox.listing(), ["empty.raw", "in.safetensors"]);
}

#[test]
fn show_says_when_the_libraries_disagree() {
    let sandbox = Sandbox::new();
    let text = sandbox.ok("show 465 --as f8E4M3FN").stdout;
    assert!(text.contains("448 (0x7E) in cuda-12.9, onnx-24, torch-2.16"), "{text}");
    assert!(text.contains("NaN (0x7F) in llvm-22, ml_dtypes-0.7"), "{text}");
    assert_eq!(sandbox.json("show -1 --as f8E8M0FNU")["disagreement"].as_array().unwrap().len(), 3);
    assert!(!sandbox.ok("show 464 --as f8E4M3FN").stdout.contains("disagree"));
}
