//! What a long job on files shows while it runs, and how it ends on Ctrl-C.

use std::ops::ControlFlow;

use everyfloat::unstable::files::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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

/// Makes Ctrl-C and `kill` remove unfinished outputs before they end the process.
///
/// A hang-up is left alone, since catching it would undo `nohup`.
pub fn clean_up_on_signals() {
    #[cfg(unix)]
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    #[cfg(unix)]
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) {
        std::thread::spawn(move || {
            // Past the limit on a file's size, the write then fails with an error of its own.
            if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
                everyfloat::unstable::files::abandon_outputs();
                // Dying of the signal, and not exiting, also stops a shell's loop.
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }
}
