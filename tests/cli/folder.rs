//! `cast` on a model's folder.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, checkpoint, f32s};

const INDEX: &str = "model/model.safetensors.index.json";

fn sharded() -> Sandbox {
    let sandbox = Sandbox::new();
    let values = f32s(&[1.0, -2.0]);
    sandbox.write("model/one.safetensors", checkpoint(&[("a", "F32", &[2], &values)]));
    sandbox.write("model/two.safetensors", checkpoint(&[("b", "F32", &[2], &values), ("ids", "U8", &[3], &[7; 3])]));
    sandbox.write(INDEX, index(19).to_string());
    sandbox.write("model/config.json", r#"{"torch_dtype": "float32"}"#);
    sandbox
}

fn index(total_size: u64) -> Value {
    json!({
        "metadata": { "total_size": total_size, "total_parameters": 7 },
        "weight_map": { "a": "one.safetensors", "b": "two.safetensors", "ids": "two.safetensors" },
    })
}

#[test]
fn shards_are_cast_the_index_is_rewritten_and_the_rest_is_copied() {
    let sandbox = sharded();
    sandbox.write("model/vae/model.safetensors", checkpoint(&[("c", "F32", &[], &f32s(&[0.5]))]));
    sandbox.write("model/vae/empty.txt", "");
    sandbox.write("model/.git/lfs/object", "the old weights");
    sandbox.write("model/._one.safetensors", "attributes");
    let printed = sandbox.ok("cast model/ out/ --to f8E4M3FN");

    assert_eq!(sandbox.tensor("out/one.safetensors", "a").2, [0x38, 0xC0]);
    assert_eq!(sandbox.tensor("out/two.safetensors", "b").2, [0x38, 0xC0]);
    assert_eq!(sandbox.tensor("out/vae/model.safetensors", "c").2, [0x30]);
    let rewritten: Value = serde_json::from_slice(&sandbox.read("out/model.safetensors.index.json")).unwrap();
    assert_eq!(rewritten, index(7));
    assert_eq!(sandbox.read("out/config.json"), sandbox.read("model/config.json"));
    assert_eq!(sandbox.read("out/vae/empty.txt"), b"");
    assert!(!sandbox.path("out/.git").exists());
    assert!(printed.stdout.contains("2 other files"), "{}", printed.stdout);
    assert!(printed.stderr.contains("load the weights as float32"), "{}", printed.stderr);
}

#[cfg(unix)]
#[test]
fn links_are_followed_as_in_the_hugging_face_cache() {
    use std::os::unix::fs::symlink;
    let sandbox = Sandbox::new();
    sandbox.write("blobs/1", checkpoint(&[("a", "F32", &[], &f32s(&[1.0]))]));
    sandbox.write("blobs/2", "words");
    std::fs::create_dir(sandbox.path("snapshot")).unwrap();
    symlink("../blobs/1", sandbox.path("snapshot/model.safetensors")).unwrap();
    symlink("../blobs/2", sandbox.path("snapshot/vocab.txt")).unwrap();

    sandbox.ok("cast snapshot out --to f8E4M3FN");
    assert_eq!(sandbox.tensor("out/model.safetensors", "a").2, [0x38]);
    assert!(!sandbox.path("out/vocab.txt").is_symlink());
    assert_eq!(sandbox.read("out/vocab.txt"), b"words");
    sandbox.fails("cast snapshot blobs --to f16 --force", "would replace the input");

    symlink("../blobs/3", sandbox.path("snapshot/dangling")).unwrap();
    sandbox.fails("cast snapshot other --to f16", "cannot read snapshot/dangling");
}

#[test]
fn force_replaces_only_an_earlier_result() {
    let sandbox = sharded();
    std::fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.ok("cast model out --to f16");
    sandbox.fails("cast model out --to bf16", "--force");

    sandbox.ok("cast model out --to bf16 --force");
    assert_eq!(sandbox.tensor("out/one.safetensors", "a").0, "BF16");
    assert!(!sandbox.listing().iter().any(|path| path.contains("partial")));

    sandbox.write("out/thesis.tex", "");
    sandbox.fails("cast model out --to f16 --force", "would lose thesis.tex");
    sandbox.fails("cast model model/. --to f16 --force", "would replace the input");
    sandbox.fails("cast model . --to f16 --force", "would replace the input");
}

#[test]
fn an_output_inside_the_input_is_not_read() {
    let sandbox = sharded();
    sandbox.ok("cast model model/half --to f16");
    assert!(!sandbox.path("model/half/half").exists());
    sandbox.fails("cast model model/half --to f16 --force", "is never replaced");
}

#[test]
fn inconsistent_folders() {
    let sandbox = sharded();
    sandbox.fails(&format!("cast {INDEX} out --to f16"), "name its folder");
    sandbox.fails("cast model - --to f16", "must be a folder");
    for (index, cause) in [
        (r#"{"weight_map": {"a": "three.safetensors"}}"#, "'three.safetensors'"),
        (r#"{"weight_map": {"a": "../model/one.safetensors"}}"#, "no such safetensors file"),
        (r#"{"weight_map": {"b": "one.safetensors"}}"#, "tensor 'b' in 'one.safetensors'"),
        (r#"{"weight_map": []}"#, "bad weight_map"),
        ("{}", "no weight_map"),
        ("{", "line 1"),
    ] {
        sandbox.write(INDEX, index);
        sandbox.fails("cast model out --to f16", cause);
    }
    sandbox.write("model/two.safetensors", "");
    sandbox.fails("cast model out --to f16", "two.safetensors: truncated");
    sandbox.write("old/pytorch_model.bin", "");
    sandbox.fails("cast old out --to f16", "no .safetensors file");
}
