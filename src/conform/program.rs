//! Running the program under test, so that no pipe or count can be got wrong.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::{Checker, Report, Scoreboard};
use crate::error::{Error, ErrorKind};
use crate::message::{counted, printable};

/// A program's output, which ends if none comes in time.
struct Output {
    chunks: Receiver<Vec<u8>>,
    rest: io::Cursor<Vec<u8>>,
    patience: Duration,
    has_ended: bool,
    has_stalled: bool,
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.position() == self.rest.get_ref().len() as u64 && !self.has_ended {
            match self.chunks.recv_timeout(self.patience) {
                Ok(chunk) => self.rest = io::Cursor::new(chunk),
                Err(error) => (self.has_ended, self.has_stalled) = (true, error == RecvTimeoutError::Timeout),
            }
        }
        self.rest.read(buffer)
    }
}

/// What is wrong with how the program ends, unless it does so well within `patience`.
fn ending(child: &mut Child, patience: Duration) -> Option<String> {
    let start = Instant::now();
    while start.elapsed() < patience {
        match child.try_wait() {
            Ok(None) => thread::sleep(Duration::from_millis(2)),
            Ok(Some(status)) => return (!status.success()).then(|| format!("failed ({status})")),
            Err(error) => return Some(format!("was lost ({error})")),
        }
    }
    Some(format!("did not exit within {patience:?}"))
}

impl Checker {
    /// Runs a program, with no shell. It gets the operands of each of the [cases](Self::cases) as a line of its standard
    /// input, and must print a line for each, with the results and optionally the flags. It may repeat the operands first.
    ///
    /// The report fails if the program fails, stops early, or prints nothing for as long as `patience`. It is then killed.
    ///
    /// # Errors
    ///
    /// If the program cannot be started, or prints a line that [`check_lines`](Self::check_lines) could not read.
    pub fn check_program(&self, command: &mut Command, patience: Duration) -> Result<Report, Error> {
        let (mut board, name) = (Scoreboard::new(*self)?, printable(command.get_program().to_string_lossy()));
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| Error::new(ErrorKind::Io, format!("cannot run {name}: {error}")))?;
        let (mut input, mut printed) = child.stdin.take().zip(child.stdout.take()).expect("both are pipes");
        // Nothing waits for these threads, since a child of the program may hold the pipes open for ever.
        let (checker, (sender, chunks)) = (*self, sync_channel(4));
        thread::spawn(move || checker.write_lines(true, |text| input.write_all(text)));
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while printed
                .read(&mut buffer)
                .is_ok_and(|count| count > 0 && sender.send(buffer[..count].to_vec()).is_ok())
            {}
        });
        let mut output = Output { chunks, rest: io::Cursor::default(), patience, has_ended: false, has_stalled: false };
        let vectors = self.vectors(false);
        let (all, read) = (vectors.count, self.read_lines(BufReader::new(&mut output), &mut board, Some(vectors)));
        let failure = match output.has_stalled {
            true => Some(format!("printed nothing for {patience:?}")),
            false => output.has_ended.then(|| ending(&mut child, patience)).flatten(),
        };
        _ = child.kill().and_then(|()| child.wait());
        // A program that fails may leave half a line.
        let skipped_lines = read.or_else(|error| failure.as_ref().map(|_| 0).ok_or(error))?;
        let failure = failure.or_else(|| (board.cases < all).then(|| "stopped".into()));
        let failure =
            failure.map(|what| format!("{name} {what} after answering {} of {}", board.cases, counted(all, "case")));
        Ok(Report { skipped_lines, failure, ..board.summary() })
    }
}
