//! What each release wrote, or read, opens whole in this one. The files in `tests/stored` never change.

use std::fs;
use std::path::Path;

use crate::sandbox::{Sandbox, f32s};

fn with_files_of(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(release);
    let mut left = vec![root.clone()];
    while let Some(path) = left.pop() {
        if path.is_dir() {
            left.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            sandbox.write(path.strip_prefix(&root).unwrap().to_str().unwrap(), fs::read(&path).unwrap());
        }
    }
    sandbox
}

/// What each checkpoint was made from, and holds exactly. The values repeat along each row.
fn weights(largest: f32, count: usize) -> Vec<f32> {
    [0.0, 0.5, -1.0, 1.5, 2.0, -3.0, 4.0, largest].repeat(count / 8)
}

#[test]
fn files_of_release_0_1() {
    let sandbox = with_files_of("0.1");
    let checkpoints = [
        ("cast", "f4E2M1FN", 6.0),
        ("dequantize", "mxfp4", 6.0),
        ("dequantize", "mxfp8", 6.0),
        ("dequantize", "nvfp4", 6.0),
        ("dequantize", "fp8-channel", 7.0),
    ];
    for (job, name, largest) in checkpoints {
        sandbox.ok(&format!("{job} {name}.safetensors out.safetensors --to f32 --force"));
        let weights = f32s(&weights(largest, 64));
        assert_eq!(sandbox.tensor("out.safetensors", "layer.weight"), ("F32".into(), vec![2, 32], weights), "{name}");
    }
    assert!(sandbox.ok("check add f16 add-f16.txt --count 20").stdout.contains("no mismatches in 20 cases"));
    assert_eq!(sandbox.json("formats format.toml")["largest"]["value"], 7.0);
}

#[test]
fn checkpoints_of_release_0_2() {
    let sandbox = with_files_of("0.2");
    let tensors: [(_, _, &[usize], _); 10] = [
        ("deepseek.safetensors", "layer.weight", &[2, 32], 7.0),
        ("comfyui-fp8.safetensors", "layer.weight", &[2, 32], 7.0),
        ("comfyui-mxfp8.safetensors", "layer.weight", &[32, 32], 6.0),
        ("comfyui-nvfp4.safetensors", "layer.weight", &[16, 32], 6.0),
        ("two-schemes", "a.weight", &[2, 32], 6.0),
        ("two-schemes", "b.weight", &[2, 32], 7.0),
        ("experts", "l.experts.gate_up_proj", &[2, 64, 32], 6.0),
        ("experts", "l.experts.down_proj", &[2, 32, 32], 6.0),
        ("gpt-oss", "l.experts.gate_up_proj", &[1, 32, 64], 6.0),
        ("gpt-oss", "l.experts.down_proj", &[1, 32, 32], 6.0),
    ];
    for (input, name, shape, largest) in tensors {
        sandbox.ok(&format!("dequantize {input} plain-{input} --to f32 --force"));
        let file =
            if input.contains('.') { format!("plain-{input}") } else { format!("plain-{input}/model.safetensors") };
        let values = match *shape {
            // This model's matrices are transposed.
            [1, rows, columns] => weights(largest, rows).iter().flat_map(|&it| vec![it; columns]).collect(),
            // Its tensor scale multiplies, and is exact only for values with a factor of 7.
            _ if input == "comfyui-nvfp4.safetensors" => weights(largest, 512).iter().map(|it| it * 7.0).collect(),
            _ => weights(largest, shape.iter().product()),
        };
        assert_eq!(sandbox.tensor(&file, name), ("F32".into(), shape.into(), f32s(&values)), "{input}");
    }
}

#[test]
fn hard_vectors_of_release_0_2() {
    let (sandbox, options) = (with_files_of("0.2"), "sqrt f32 --like riscv --round up");
    assert!(
        sandbox
            .ok(&format!("check {options} sqrt-f32-hard.txt --count 20"))
            .stdout
            .contains("no mismatches in 20 cases")
    );
    let vectors = sandbox.pipe(&format!("vectors {options} --hard --count 20"), &[]);
    assert_eq!(vectors, sandbox.read("sqrt-f32-hard.txt"));
}

#[test]
fn matrix_unit_of_release_0_2() {
    let (sandbox, options) = (with_files_of("0.2"), "dot f8E4M3FN --addend f32 --like unit.toml");
    // Alignment cuts 7.5 to 7, and the result's bits cut 71 to 68. The addend then joins exactly.
    assert_eq!(sandbox.ok(&format!("eval {options} 64 7.5 1 1 0.25")).stdout, "68.25 (0x42888000)\n");
    let vectors = sandbox.pipe(&format!("vectors {options} --terms 5 --count 22"), &[]);
    assert_eq!(vectors, sandbox.read("dot-f8E4M3FN.txt"));
}

#[test]
fn files_of_release_0_3() {
    let sandbox = with_files_of("0.3");
    sandbox.ok("dequantize convolution.safetensors out.safetensors --to f32");
    assert_eq!(
        sandbox.tensor("out.safetensors", "conv.weight"),
        ("F32".into(), vec![2, 4, 2, 2], f32s(&weights(7.0, 32)))
    );
    sandbox.ok("dequantize unpacked out --to f32");
    assert_eq!(sandbox.tensor("out/model.safetensors", "layer.weight").2, f32s(&weights(7.0, 32)));
    assert_eq!(sandbox.ok("eval sqrt f32 --like profile.toml --hex -1").stdout, "FFC00000 10\n");
    // The largest element is 7.5, so 15 needs a scale of 2.
    assert_eq!(sandbox.ok("eval quantize f32 --scheme scheme.toml --hex 15 1 0 -3").stdout, "80 1F 04 00 2C 00\n");
    for (options, file) in [
        ("quantize bf16 --scheme scheme.toml", "quantize-bf16.txt"),
        ("convert f32 --to bf16 --round stochastic --random-bits 16", "stochastic-bf16.txt"),
    ] {
        assert!(sandbox.ok(&format!("check {options} {file} --count 20")).stdout.contains("no mismatches in 20 cases"));
        assert_eq!(sandbox.pipe(&format!("vectors {options} --count 20"), &[]), sandbox.read(file));
    }
}
