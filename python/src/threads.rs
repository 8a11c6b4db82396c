//! Running long work without the GIL: on a pool that survives a fork, and so that Ctrl-C can stop it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, panic, process, thread};

use everyfloat::checkpoint::Progress;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Int;

/// The time between checks for signals. Each can wait 5 ms for the GIL.
const SLICE: Duration = Duration::from_millis(50);

/// Fewer values gain little from threads, and are done before Ctrl-C is missed.
pub const FEWEST_FOR_THREADS: usize = 1 << 20;

/// The option `threads`. The default is one per core.
#[derive(Clone, Copy, PartialEq)]
pub struct Threads(Option<usize>);

impl Threads {
    pub const ONE: Self = Self(Some(1));

    pub fn new(count: Option<Int<i64>>) -> PyResult<Self> {
        match count {
            None => Ok(Self(None)),
            Some(Int(count @ 1..=1024)) => Ok(Self(Some(count as usize))),
            Some(Int(count)) => Err(PyValueError::new_err(format!("threads must be from 1 to 1024, not {count}"))),
        }
    }

    /// The pool for this many values, unless the caller's thread should do them alone.
    pub fn pool_for(self, py: Python<'_>, values: usize) -> PyResult<Option<Arc<ThreadPool>>> {
        (values >= FEWEST_FOR_THREADS && self.0 != Some(1)).then(|| self.pool(py)).transpose()
    }

    /// The last pool is kept. Only a holder of the GIL takes the lock, so no fork finds it taken.
    fn pool(self, _: Python<'_>) -> PyResult<Arc<ThreadPool>> {
        static LAST: Mutex<Option<(u32, Threads, Arc<ThreadPool>)>> = Mutex::new(None);
        let (mut last, process) = (LAST.lock().unwrap_or_else(PoisonError::into_inner), process::id());
        // A parent's pool has no threads here, and even dropping it could wait on their locks.
        mem::forget(last.take_if(|(owner, ..)| *owner != process));
        if let Some((.., pool)) = last.as_ref().filter(|(_, threads, _)| *threads == self) {
            return Ok(pool.clone());
        }
        let pool = Arc::new(self.new_pool()?);
        *last = Some((process, self, pool.clone()));
        Ok(pool)
    }

    /// A pool for one job, which may then block without holding up another.
    pub fn new_pool(self) -> PyResult<ThreadPool> {
        let pool = ThreadPoolBuilder::new().num_threads(self.0.unwrap_or(0)).build();
        pool.map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))
    }
}

/// Runs `work` in `pool`, if there is one.
pub fn within<T: Send>(pool: Option<&ThreadPool>, work: impl FnOnce() -> T + Send) -> T {
    match pool {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Runs `work` on each of `steps` without the GIL, and Python's signal handlers now and then between two.
pub fn in_steps<Step>(
    py: Python<'_>,
    mut steps: impl Iterator<Item = Step> + Send,
    mut work: impl FnMut(Step) -> PyResult<()> + Send,
) -> PyResult<()> {
    loop {
        let finished = py.detach(|| -> PyResult<bool> {
            let start = Instant::now();
            for step in &mut steps {
                work(step)?;
                if start.elapsed() > SLICE {
                    return Ok(false);
                }
            }
            Ok(true)
        })?;
        if finished {
            return Ok(());
        }
        py.check_signals()?;
    }
}

/// Runs `work` without the GIL. If it `is_long`, this thread runs Python's signal handlers meanwhile, and sets the flag
/// that `work` watches if one raises an exception.
pub fn until_interrupted<T: Send>(
    py: Python<'_>,
    is_long: bool,
    work: impl FnOnce(&AtomicBool) -> T + Send,
) -> PyResult<T> {
    let stop = &AtomicBool::new(false);
    if !is_long {
        return Ok(py.detach(|| work(stop)));
    }
    py.detach(|| {
        thread::scope(|scope| {
            let (sender, receiver) = channel::<()>();
            // The sender goes when the work ends, in whatever way.
            let worker = thread::Builder::new().spawn_scoped(scope, move || (work(stop), drop(sender)).0)?;
            while receiver.recv_timeout(SLICE) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals()).inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
            }
            Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
        })
    })
}

/// Tells a job that a signal handler has raised an exception.
#[derive(Default)]
pub struct Interrupted(AtomicBool);

impl Progress for Interrupted {
    fn advance(&self, _bytes: u64) -> ControlFlow<()> {
        if self.0.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Runs `job` on a thread of its own, while this one runs Python's signal handlers. If one raises an exception, the
/// job has `grace` to stop and clean up, and is then left to end by itself.
pub fn in_background<T: Send + 'static>(
    py: Python<'_>,
    grace: Duration,
    job: impl FnOnce(&Interrupted) -> T + Send + 'static,
) -> PyResult<T> {
    let (interrupted, (sender, mut receiver)) = (Arc::new(Interrupted::default()), channel());
    let flag = interrupted.clone();
    let worker = thread::Builder::new().spawn(move || _ = sender.send(job(&flag)))?;
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    loop {
        match wait(SLICE) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Disconnected) => panic::resume_unwind(worker.join().expect_err("it sent nothing")),
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                interrupted.0.store(true, Ordering::Relaxed);
                _ = wait(grace);
            })?,
        }
    }
}
