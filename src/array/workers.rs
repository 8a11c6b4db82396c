//! Sharing tasks among threads, and stopping them early.

use core::fmt;

use crate::error::{Error, ErrorKind};
use crate::vector::in_default_state;

/// Who does a long job: the calling thread alone, or with the threads of a pool. No result depends on that.
///
/// ```
/// use everyfloat::{Cast, ErrorKind, Format, Layout, PackedSlice, PackedVec, Workers};
///
/// let (singles, packing) = ([0_u8; 400], Layout::Native.of(Format::F32));
/// let mut halves = PackedVec::zeroed(Layout::Native.of(Format::F16), 100)?;
/// let (input, output) = (PackedSlice::new(&singles, packing, 100)?.into(), halves.as_mut_slice().into());
/// let stopped = Cast::new(Format::F32, Format::F16).run_strided(&input, output, Workers::SERIAL.until(&|| true));
/// assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Stopped);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Workers<'a> {
    /// The most threads to use, counting the caller's.
    most: usize,
    /// Without one, the threads are those of rayon's current pool.
    #[cfg(feature = "parallel")]
    pool: Option<&'a rayon::ThreadPool>,
    stop: Option<&'a (dyn Fn() -> bool + Sync)>,
}

impl<'a> Workers<'a> {
    /// The calling thread alone.
    pub const SERIAL: Self = Self {
        most: 1,
        #[cfg(feature = "parallel")]
        pool: None,
        stop: None,
    };

    /// As many threads as rayon's current pool has. The calling thread is one of them.
    #[cfg(feature = "parallel")]
    pub const PARALLEL: Self = Self { most: usize::MAX, ..Self::SERIAL };

    /// As many threads as `pool` has. The calling thread is one of them.
    #[cfg(feature = "parallel")]
    pub fn in_pool(pool: &'a rayon::ThreadPool) -> Self {
        Self { pool: Some(pool), ..Self::PARALLEL }
    }

    /// Has each thread ask `stop` before each of its tasks, which take well under a second. If that says yes, the job
    /// ends with [`ErrorKind::Stopped`], and its output is partly written.
    pub fn until(self, stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { stop: Some(stop), ..self }
    }

    /// The workers that an option `with_parallel` stands for.
    pub(crate) const fn parallel_if(parallel: bool) -> Self {
        Self { most: if parallel { usize::MAX } else { 1 }, ..Self::SERIAL }
    }

    /// The same, with at most `count` threads, but at least one.
    #[cfg(feature = "files")]
    pub(crate) fn at_most(self, count: usize) -> Self {
        Self { most: self.most.min(count).max(1), ..self }
    }

    /// An error, if the job is to stop. A task that may be long calls this now and then.
    #[inline]
    pub(crate) fn check(self) -> Result<(), Error> {
        if self.stop.is_some_and(|stop| stop()) {
            Err(Error::new(ErrorKind::Stopped, "the job was stopped"))
        } else {
            Ok(())
        }
    }

    /// Runs `work` on every task, in the default float state. The first error ends the job.
    ///
    /// Each thread has a state of its own, which it hands to `finish` after its last task.
    pub(crate) fn run<Task, State: Default, E: From<Error> + Send>(
        self,
        mut tasks: impl Iterator<Item = Task> + Send,
        work: impl Fn(&mut State, Task) -> Result<(), E> + Sync,
        mut finish: impl FnMut(State) + Send,
    ) -> Result<(), E> {
        let drain = |next: &mut dyn FnMut() -> Option<Task>| {
            let mut state = State::default();
            while let Some(task) = next() {
                self.check()?;
                in_default_state(|| work(&mut state, task))?;
            }
            Ok(state)
        };
        #[cfg(feature = "parallel")]
        if let most @ 2.. = self.most.min(tasks.size_hint().1.unwrap_or(usize::MAX)) {
            let shared = std::sync::Mutex::new((tasks, finish, Ok(())));
            let lock = || shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            self.on_threads(most, &|| {
                let outcome = drain(&mut || Some(lock()).filter(|it| it.2.is_ok())?.0.next());
                match (outcome, &mut *lock()) {
                    (Ok(state), (_, finish, _)) => finish(state),
                    (Err(error), (.., result @ Ok(()))) => *result = Err(error),
                    (Err(_), _) => {}
                }
            });
            return core::mem::replace(&mut lock().2, Ok(()));
        }
        drain(&mut || tasks.next()).map(&mut finish)
    }

    /// Runs `work` once on each of up to `most` threads.
    #[cfg(feature = "parallel")]
    fn on_threads<'w>(self, most: usize, work: &'w (dyn Fn() + Sync)) {
        let count = most.min(self.pool.map_or_else(rayon::current_num_threads, rayon::ThreadPool::current_num_threads));
        let share = |scope: &rayon::Scope<'w>| {
            (1..count).for_each(|_| scope.spawn(move |_| work()));
            work();
        };
        match self.pool {
            Some(pool) => pool.in_place_scope(share),
            None => rayon::in_place_scope(share),
        }
    }
}

impl fmt::Debug for Workers<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Workers");
        fields.field("is_parallel", &(self.most > 1)).field("can_stop", &self.stop.is_some()).finish()
    }
}
