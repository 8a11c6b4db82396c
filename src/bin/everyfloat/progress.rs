//! What a job on files shows while it runs and when it is done, and how it ends on a signal.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;

use everyfloat::Message;
use everyfloat::checkpoint::Progress;
use everyfloat::unstable::files::OutputFile;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::Result;
use crate::terminal;

/// A bar on standard error, if that is a terminal. Dropping it erases it.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(ProgressBar::no_length().with_finish(ProgressFinish::AndClear))
    }
}

impl Progress for Bar {
    fn start(&self, total: Option<u64>) {
        let template = match total {
            Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{decimal_bytes} read",
        };
        self.0.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        total.inspect(|&total| self.0.set_length(total));
    }

    fn advance(&self, bytes: u64) -> ControlFlow<()> {
        self.0.inc(bytes);
        ControlFlow::Continue(())
    }
}

/// Whether the binary `output` goes to standard output, which may be a terminal only by `force`.
pub fn is_piped(output: &Path, force: bool) -> Result<bool> {
    if OutputFile::is_standard(output) && io::stdout().is_terminal() && !force {
        return Err("the output is binary; redirect it, or pass --force to print it anyway".to_owned().into());
    }
    Ok(OutputFile::is_standard(output))
}

/// Prints a job's `json`, or without that its `summary`, and then its warnings and notes. If the job's output was
/// `piped`, the report takes standard error, and JSON is then all that goes there.
pub fn conclude(
    piped: bool,
    json: Option<String>,
    summary: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    [warnings, notes]: [&[Message]; 2],
) -> Result {
    let printed = match (json, piped) {
        (Some(json), true) => return Ok(writeln!(io::stderr(), "{json}")?),
        (Some(json), false) => writeln!(io::stdout(), "{json}"),
        (None, true) => summary(&mut anstream::stderr()),
        (None, false) => summary(&mut anstream::stdout()),
    };
    warnings.iter().for_each(terminal::warning);
    notes.iter().for_each(terminal::note);
    Ok(printed?)
}

/// Makes Ctrl-C, `kill` and a hang-up remove unfinished outputs before they end the process.
pub fn clean_up_on_signals() {
    #[cfg(unix)]
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    #[cfg(unix)]
    if let Ok(mut signals) =
        signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(is_heeded))
    {
        let abandon_outputs = OutputFile::watch_all();
        std::thread::spawn(move || {
            // Past the limit on a file's size, the write then fails with an error of its own.
            if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
                abandon_outputs();
                // Dying of the signal, and not exiting, also stops a shell's loop.
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }
}

/// Whether `signal` is not ignored. Catching one that is would undo `nohup`, and a script's `&`.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_heeded(signal: &libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(*signal, std::ptr::null(), &mut action) != 0 || action.sa_sigaction != libc::SIG_IGN
    }
}
