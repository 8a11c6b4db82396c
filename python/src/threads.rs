//! Running long work without the GIL: on a pool that survives a fork, and so that Ctrl-C can stop it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, panic, process, thread};

use everyfloat::checkpoint::Progress;
use everyfloat::{Error, Workers};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Int, Raise};

/// The time between checks for signals. Each can wait 5 ms for the GIL.
const SLICE: Duration = Duration::from_millis(50);

/// Fewer values take less time than giving up the GIL may.
const FEWEST_WITHOUT_GIL: usize = 1025;

/// Fewer values gain little from threads.
const FEWEST_FOR_THREADS: usize = 1 << 20;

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

    /// Runs a job that takes about as long as casting `cost` values. A long one goes without the GIL and on the pool, and
    /// this thread runs Python's signal handlers between its tasks.
    #[inline]
    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        cost: usize,
        job: impl FnOnce(Workers) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        if cost < FEWEST_WITHOUT_GIL {
            return job(Workers::SERIAL).raise();
        }
        let (mut job, mut result) = (Some(job), None);
        self.run_long(py, cost, &mut |workers| job.take().expect("it runs once")(workers).map(|it| result = Some(it)))?;
        Ok(result.expect("the job has ended well"))
    }

    fn run_long(
        self,
        py: Python<'_>,
        cost: usize,
        job: &mut (dyn FnMut(Workers) -> Result<(), Error> + Send),
    ) -> PyResult<()> {
        let pool = (cost >= FEWEST_FOR_THREADS && self != Self::ONE).then(|| self.pool(py)).transpose()?;
        let (caller, last_look, raised) = (thread::current().id(), Mutex::new(Instant::now()), OnceLock::new());
        let stop = || {
            let last_look = || last_look.lock().unwrap_or_else(PoisonError::into_inner);
            if thread::current().id() == caller && last_look().elapsed() > SLICE {
                _ = Python::attach(|py| py.check_signals()).map_err(|error| raised.set(error));
                *last_look() = Instant::now();
            }
            raised.get().is_some()
        };
        let result = py.detach(|| job(pool.as_deref().map_or(Workers::SERIAL, Workers::in_pool).until(&stop)));
        raised.into_inner().map_or_else(|| result.raise(), Err)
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
