//! NumKong's casts, timed in a Python process: its wheel is about twice as fast as its crate.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use everyfloat::Format;

pub struct NumKong {
    python: Child,
    answers: Lines<BufReader<ChildStdout>>,
    formats: Vec<Format>,
}

impl NumKong {
    /// Starts `python3`, unless it is missing or lacks NumKong or NumPy.
    pub fn start() -> Option<Self> {
        let mut command = Command::new("python3");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/time_numkong.py"));
        let mut python = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
        let answers = BufReader::new(python.stdout.take()?).lines();
        let mut numkong = Self { python, answers, formats: Vec::new() };
        numkong.formats = numkong.answers.next()?.ok()?.split(' ').map(|name| name.parse().unwrap()).collect();
        Some(numkong)
    }

    pub fn has(&self, format: Format) -> bool {
        self.formats.contains(&format)
    }

    /// The time of so many casts of `len` normally distributed `f32` values.
    pub fn time(&mut self, format: Format, len: usize, calls: u64) -> Duration {
        writeln!(self.python.stdin.as_ref().unwrap(), "{format} {len} {calls}").unwrap();
        Duration::from_secs_f64(self.answers.next().expect("time_numkong.py failed").unwrap().parse().unwrap())
    }
}

impl Drop for NumKong {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.python.wait();
    }
}
