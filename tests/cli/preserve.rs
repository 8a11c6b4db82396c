//! No file is lost, and no result comes from a model that is not whole.

use std::fs;
use std::ops::ControlFlow;

use everyfloat::checkpoint::{self, CastOptions, Progress};
use everyfloat::{Context, Format};

use crate::sandbox::{Sandbox, checkpoint, f32s};

fn shard(name: &str, value: f32) -> Vec<u8> {
    checkpoint(&[(name, "F32", &[1, 32], &f32s(&[value; 32]))])
}

fn model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m/model.safetensors", shard("a.weight", 1.0));
    sandbox.write("m/config.json", "{}");
    sandbox
}

/// Stands in for another program, which acts once every check has passed.
struct Meanwhile<F>(F);

impl<F: Fn() + Sync> Progress for Meanwhile<F> {
    fn start(&self, _total: Option<u64>) {
        self.0();
    }

    fn advance(&self, _bytes: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// The error of a forced cast during which the file `saved` gets `bytes`. That file must survive, and nothing else change.
#[track_caller]
fn disturbed(sandbox: &Sandbox, [input, output]: [&str; 2], saved: &str, bytes: &[u8]) -> String {
    let mut options = CastOptions::new(Context::new(Format::BF16));
    options.replace = true;
    options.from = input.ends_with(".bin").then_some(Format::F32);
    let mut expected = sandbox.listing();
    let meanwhile = Meanwhile(|| {
        sandbox.write(saved, bytes);
        // A file's clock may tick more slowly than this test runs.
        fs::File::options().write(true).open(sandbox.path(saved)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    });
    let error = checkpoint::cast(sandbox.path(input), sandbox.path(output), &options, &meanwhile).unwrap_err();
    assert_eq!(sandbox.read(saved), bytes);
    expected.push(saved.into());
    expected.sort();
    expected.dedup();
    let mut found = sandbox.listing();
    found.sort();
    assert_eq!(found, expected);
    error.to_string()
}

#[test]
fn force_spares_what_is_saved_during_the_run() {
    let sandbox = model();
    sandbox.ok("cast m out --to f16");
    for (paths, saved) in [
        (["m", "out"], "out/config.json"),
        (["m", "out"], "out/results.json"),
        (["m/model.safetensors", "new.safetensors"], "new.safetensors"),
        (["m/model.safetensors", "out/model.safetensors"], "out/model.safetensors"),
    ] {
        let error = disturbed(&sandbox, paths, saved, b"precious");
        assert!(error.contains("saved this during the run"), "{error}");
    }
}

#[test]
fn an_input_that_changes_is_an_error() {
    let sandbox = model();
    sandbox.write("in.bin", f32s(&[1.0]));
    for (paths, saved, bytes) in [
        (["in.bin", "out.bin"], "in.bin", f32s(&[2.0])),
        (["m", "out"], "m/model.safetensors", shard("a.weight", 2.0)),
        (["m", "out"], "m/config.json", b"{ }".into()),
    ] {
        let error = disturbed(&sandbox, paths, saved, &bytes);
        assert!(error.contains("changed while it was being read"), "{error}");
    }
}

#[test]
fn force_spares_a_part_of_the_input() {
    let sandbox = model();
    sandbox.write("m/dense/model.safetensors", shard("linear.weight", 2.0));
    sandbox.write("m/pooling/config.json", "{}");
    // A copy such as an EMA has the very names and shapes of an earlier result.
    sandbox.write("m/ema/model.safetensors", shard("a.weight", 7.0));
    for folder in ["dense", "pooling", "ema"] {
        sandbox.fails(&format!("cast m m/{folder} --to bf16 --force"), "is never replaced");
        sandbox.fails(&format!("quantize m m/{folder} --scheme mxfp4"), "is never replaced");
    }
}

#[test]
fn force_removes_only_the_shards_of_the_same_model() {
    let sandbox = model();
    let index = r#"{"weight_map": {"a.weight": "part.safetensors"}}"#;
    for (name, is_own) in [
        ("model-00001-of-00002.safetensors", true),
        ("finetune.safetensors", false),
        ("model.fp16.safetensors", false),
        ("adapter-00001-of-00001.safetensors", false),
        ("adapter.safetensors.index.json", false),
        ("vae/model.safetensors", false),
        ("part.safetensors", false),
    ] {
        sandbox.write(&format!("out/{name}"), index);
        if is_own {
            sandbox.ok("cast m out --to f16 --force");
        } else {
            sandbox.fails("cast m out --to f16 --force", &format!("would lose {name}"));
            fs::remove_file(sandbox.path("out").join(name)).unwrap();
        }
        assert!(!sandbox.path("out").join(name).exists());
    }
    sandbox.write("out/part.safetensors", "");
    sandbox.write("out/model.safetensors.index.json", index);
    sandbox.ok("cast m out --to f16 --force");
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 2);
}

#[test]
fn a_missing_shard_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("m/model-00001-of-00003.safetensors", shard("a.weight", 1.0));
    sandbox.write("m/model-00003-of-00003.safetensors", shard("c.weight", 1.0));
    let all_fail = |cause| {
        for line in ["cast m a --to f16", "quantize m b --scheme mxfp4", "dequantize m c", "compare m m"] {
            sandbox.fails(line, cause);
        }
    };
    all_fail("shard 2 of 3 is missing");
    sandbox.write("m/model-00002-of-00003.safetensors", shard("b.weight", 1.0));
    sandbox.write("m/extra.safetensors.crdownload", "");
    all_fail("unfinished download");
    sandbox.write("zero/model-00000-of-00002.safetensors", shard("a.weight", 1.0));
    sandbox.write("zero/model-00001-of-00002.safetensors", shard("b.weight", 1.0));
    assert_eq!(sandbox.ok("cast zero d --to f16").stderr, "");
}

#[test]
fn a_cached_model_is_read_as_its_snapshot() {
    let sandbox = Sandbox::new();
    sandbox.write("hub/models--o--n/blobs/1", "blob");
    sandbox.write("hub/models--o--n/snapshots/new/model.safetensors", shard("a.weight", 2.0));
    sandbox.ok("quantize hub/models--o--n only --scheme mxfp4");
    assert!(sandbox.path("only/config.json").exists() && !sandbox.path("only/blobs").exists());
    sandbox.write("hub/models--o--n/snapshots/earlier/model.safetensors", shard("a.weight", 1.0));
    sandbox.fails("cast hub/models--o--n out --to f32", "snapshots");
    sandbox.write("hub/models--o--n/refs/main", "new");
    sandbox.ok("cast hub/models--o--n out --to f32");
    assert_eq!(sandbox.tensor("out/model.safetensors", "a.weight").2, f32s(&[2.0; 32]));
    sandbox.fails("cast hub all --to f32", "models--o--n");
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::io::Write;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::{Sandbox, model};

    #[test]
    fn nothing_is_written_through_a_link_to_the_input() {
        let sandbox = model();
        symlink("m/model.safetensors", sandbox.path("plot.svg")).unwrap();
        sandbox.fails("compare m m --plot plot.svg --force", "would replace the input");
        sandbox.ok("compare m m --plot m/plot.svg");
        sandbox.ok("compare m m --plot m/plot.svg --force");

        for (link, target) in [("out", "m"), ("in", "out")] {
            fs::create_dir(sandbox.path(link)).unwrap();
            symlink(format!("../{target}/model.safetensors"), sandbox.path(link).join("model.safetensors")).unwrap();
        }
        sandbox.fails("cast in out --to f16 --force", "would replace the input");

        let before = sandbox.read("m/model.safetensors");
        let input = fs::File::options().write(true).open(sandbox.path("m/model.safetensors")).unwrap();
        let output = sandbox.command("cast m/model.safetensors - --to f16").stdout(input).output().unwrap();
        assert_eq!((output.status.code(), sandbox.read("m/model.safetensors")), (Some(2), before));
    }

    #[test]
    fn copies_keep_their_permissions() {
        let sandbox = model();
        sandbox.write("m/private/run.sh", "");
        let modes =
            [("config.json", 0o600), ("model.safetensors", 0o440), ("private/run.sh", 0o775), ("private", 0o700)];
        for (name, mode) in modes {
            fs::set_permissions(sandbox.path("m").join(name), Permissions::from_mode(mode)).unwrap();
        }
        sandbox.ok("quantize m out --scheme mxfp4");
        for (name, mode) in modes {
            assert_eq!(sandbox.path("out").join(name).metadata().unwrap().permissions().mode() & 0o777, mode, "{name}");
        }
    }

    /// Sends `signal` to a cast that a shell starts after `prelude`, and gives the signal that it died of.
    fn signalled(sandbox: &Sandbox, prelude: &str, signal: &str) -> Option<i32> {
        let line = format!("{prelude} exec \"$0\" cast - out.bin --from f32 --to f16");
        let mut shell = Command::new("sh");
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_everyfloat")]).current_dir(sandbox.path("."));
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        // More than a pipe holds, so the work has begun when this returns.
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(&vec![0; 4 << 20]).unwrap();
        let kill = format!("kill -s {signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        // A run that is to die has ample time to, before its input ends.
        let _ = (0..if prelude.is_empty() { 256 } else { 1 }).try_for_each(|_| stdin.write_all(&vec![0; 4 << 20]));
        drop(stdin);
        child.wait().unwrap().signal()
    }

    #[test]
    fn a_hang_up_cleans_up() {
        // Under `nohup` the tests themselves ignore it, and so must the command.
        let dies = Command::new("sh").args(["-c", "kill -s HUP $$"]).status().unwrap().signal();
        let sandbox = Sandbox::new();
        assert_eq!(signalled(&sandbox, if dies.is_some() { "" } else { ":;" }, "HUP"), dies);
        assert_eq!(sandbox.listing().len(), usize::from(dies.is_none()));
    }

    #[test]
    fn an_ignored_signal_stays_ignored() {
        for signal in ["HUP", "INT", "TERM"] {
            let sandbox = Sandbox::new();
            assert_eq!(signalled(&sandbox, &format!("trap '' {signal};"), signal), None);
            assert_eq!(sandbox.read("out.bin").len(), 4 << 20);
        }
    }
}
