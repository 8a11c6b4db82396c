//! A scratch folder to run the command in, and makers and readers of small files.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

pub struct Sandbox(tempfile::TempDir);

/// What a successful run printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Every path in the sandbox, sorted.
    pub fn listing(&self) -> Vec<String> {
        let walk = walkdir::WalkDir::new(self.0.path()).min_depth(1).sort_by_file_name();
        let relative = |entry: walkdir::DirEntry| {
            entry.path().strip_prefix(self.0.path()).unwrap().to_str().unwrap().replace('\\', "/")
        };
        walk.into_iter().map(|entry| relative(entry.unwrap())).collect()
    }

    /// The command with the arguments in `line`, which are separated by spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_everyfloat"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str, stdin: &[u8]) -> Output {
        let mut child = self.command(line).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // The command may rightly stop reading early.
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        })
    }

    #[track_caller]
    pub fn pipe(&self, line: &str, stdin: &[u8]) -> Vec<u8> {
        let output = self.run(line, stdin);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Printed {
        let output = self.run(line, &[]);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{line}: {stderr}");
        Printed { stdout: String::from_utf8(output.stdout).unwrap(), stderr }
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).stdout).unwrap()
    }

    /// Checks that `line` fails with status 2, says `cause`, and leaves no file behind.
    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) {
        let before = self.listing();
        let output = self.run(line, &[]);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{line}: {stderr}");
        assert!(stderr.contains(cause), "{line}: expected {cause:?} in {stderr:?}");
        assert_eq!(self.listing(), before, "{line}");
    }

    /// The dtype, shape and data of a tensor, as the safetensors library reads them.
    #[track_caller]
    pub fn tensor(&self, file: &str, name: &str) -> (String, Vec<usize>, Vec<u8>) {
        let bytes = self.read(file);
        let tensor = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensor(name).unwrap();
        (tensor.dtype().to_string(), tensor.shape().to_vec(), tensor.data().to_vec())
    }
}

pub fn f32s(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// f32 values that span several chunks and end within one, each with its f4E2M1FN code.
pub fn long_run() -> (Vec<u8>, Vec<u8>) {
    const MAGNITUDES: [f32; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
    let codes: Vec<u8> = (0..700_002_u32).map(|i| (i.wrapping_mul(0x9E37_79B9) >> 28) as u8).collect();
    let value = |&code: &u8| MAGNITUDES[usize::from(code & 7)] * if code < 8 { 1.0 } else { -1.0 };
    (f32s(&codes.iter().map(value).collect::<Vec<_>>()), codes)
}

pub fn pack_nibbles(codes: &[u8]) -> Vec<u8> {
    codes.chunks(2).map(|pair| pair[0] | pair.get(1).unwrap_or(&0) << 4).collect()
}

/// A safetensors file with this header, sound or not.
pub fn with_header(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

/// A safetensors file of tensors given as name, dtype, shape and data.
pub fn checkpoint(tensors: &[(&str, &str, &[usize], &[u8])]) -> Vec<u8> {
    let mut header = json!({ "__metadata__": { "format": "pt", "note": "naïve \"text\"" } });
    let mut data = Vec::new();
    for &(name, dtype, shape, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        header[name] = json!({ "dtype": dtype, "shape": shape, "data_offsets": offsets });
        data.extend(bytes);
    }
    with_header(&header.to_string(), &data)
}
