//! The threads that run parallel loops: one pool for the whole process.
//!
//! The calling thread posts its loop to idle workers and works on it too. It never waits for a
//! worker that has not begun, so concurrent calls can't block each other.

mod job;

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(crate) use self::job::part;
use self::job::{Body, Job};
use crate::fork::{CacheLock, generation};

/// The least work, in cycles, that is worth handing to another thread.
const CYCLES_PER_THREAD: u64 = 12_000;
const MAX_THREADS: usize = 1024;
/// How long a thread stays awake for what it awaits. Waking a sleeper takes about 50 µs.
const SPIN: Duration = Duration::from_micros(500);
/// Compiled code keeps small buffers on the stack and may recurse.
const STACK_BYTES: usize = 64 << 20;

/// A handle on the process's thread pool, with a limit on the threads of each loop.
///
/// A worker starts with the first loop that needs it and sleeps when idle. All stop when the last
/// handle is dropped. A child that is forked after they started has none of them: it runs loops on
/// the calling thread alone with the handles that it inherited, and gets a new pool for new ones.
pub struct ThreadPool {
    threads: usize,
    /// `None` if the limit is one thread.
    workers: Option<Arc<Workers>>,
}

struct Workers {
    /// A slot is `None` if the system refused the thread; the others then do its part.
    slots: Box<[OnceLock<Option<Worker>>]>,
    /// Concurrent loops start no more threads than this, unless one alone may use more.
    cores: usize,
    /// The generation of the process that started the workers, or zero.
    started_in: AtomicU32,
}

struct Worker {
    mailbox: Arc<Mailbox>,
    thread: JoinHandle<()>,
}

/// `IDLE`, `STOP`, or the address of a job, with `TAKEN` set once the worker has begun it.
#[repr(align(128))]
struct Mailbox(AtomicUsize);

const IDLE: usize = 0;
const TAKEN: usize = 1;
const STOP: usize = 2;

impl ThreadPool {
    /// A handle that runs a loop on up to `threads` threads, the caller's included.
    pub fn limited_to(threads: usize) -> Self {
        let threads = threads.clamp(1, MAX_THREADS);
        Self { threads, workers: (threads > 1).then(Workers::shared) }
    }

    /// The most threads that one loop runs on.
    pub fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn serial() -> &'static Self {
        static SERIAL: ThreadPool = ThreadPool { threads: 1, workers: None };
        &SERIAL
    }

    /// How many threads `cycles` of work pay for.
    pub(crate) fn threads_for(&self, cycles: u64) -> usize {
        (cycles / CYCLES_PER_THREAD).clamp(1, self.threads as u64) as usize
    }

    /// Calls `body` on ranges that partition `0..count`, where an iteration takes `cost` cycles.
    pub(crate) fn for_each(&self, count: usize, cost: u64, body: Body) {
        let cycles = cost.saturating_mul(count as u64);
        let threads = self.threads_for(cycles).min(count);
        let workers = self.workers.as_deref().filter(|workers| threads > 1 && workers.claim());
        let Some(workers) = workers else { return body(0..count) };
        let job = Job::new(count, cycles, threads, body);
        let slots = &workers.slots[..workers.cores.max(self.threads) - 1];
        let mut posting = Posting { job: &job, slots, vacancies: threads - 1, reached: 0 };
        // Workers that other calls keep busy now may be idle a chunk later.
        job.work(0, || posting.recruit());
    }
}

impl Default for ThreadPool {
    /// One thread for each processor that this process may use, within its cgroup's quota.
    fn default() -> Self {
        Self::limited_to(cores())
    }
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS)
}

impl Workers {
    fn new(cores: usize) -> Self {
        let slots = (1..MAX_THREADS).map(|_| OnceLock::new()).collect();
        Self { slots, cores, started_in: AtomicU32::new(0) }
    }

    fn shared() -> Arc<Self> {
        static SHARED: CacheLock<Weak<Workers>> = CacheLock::new(Weak::new());
        let mut shared = SHARED.lock();
        let is_usable =
            |workers: &Arc<Self>| [0, generation()].contains(&workers.started_in.load(Relaxed));
        let workers = shared.upgrade().filter(is_usable);
        let workers = workers.unwrap_or_else(|| Arc::new(Self::new(cores())));
        *shared = Arc::downgrade(&workers);
        workers
    }

    /// Makes these the workers of this process. False if they were started before a fork.
    fn claim(&self) -> bool {
        let ours = generation();
        if self.started_in.load(Relaxed) == 0 {
            self.started_in.store(ours, Relaxed);
        }
        self.started_in.load(Relaxed) == ours
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        let slots = std::mem::take(&mut self.slots);
        if !self.claim() {
            return std::mem::forget(slots);
        }
        for worker in slots.into_iter().filter_map(|slot| slot.into_inner()?) {
            worker.mailbox.0.store(STOP, Release);
            worker.thread.thread().unpark();
            let _ = worker.thread.join();
        }
    }
}

impl Worker {
    fn spawn(index: usize) -> Option<Self> {
        let mailbox = Arc::new(Mailbox(AtomicUsize::new(IDLE)));
        let theirs = Arc::clone(&mailbox);
        let builder = thread::Builder::new().name(format!("kerf-{index}")).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || serve(&theirs.0, index)).ok()?;
        Some(Self { mailbox, thread })
    }
}

fn serve(mailbox: &AtomicUsize, index: usize) {
    loop {
        // Waking counts as a sign of more loops to come, even if this one is already over.
        if !spin_until(|| mailbox.load(Relaxed) != IDLE) {
            thread::park();
        }
        match mailbox.load(Relaxed) {
            IDLE => {}
            STOP => return,
            job if mailbox.compare_exchange(job, job | TAKEN, Acquire, Relaxed).is_ok() => {
                // SAFETY: the `Posting` keeps the job alive while the mailbox says that it is taken.
                let job = unsafe { &*std::ptr::with_exposed_provenance::<Job>(job) };
                // The caller would wait forever for a worker that has unwound.
                if catch_unwind(AssertUnwindSafe(|| job.work(job.share_of(index), || {}))).is_err()
                {
                    std::process::abort();
                }
                mailbox.store(IDLE, Release);
            }
            _ => {}
        }
    }
}

/// Polls `ready` for up to `SPIN`, giving way to other threads that want this processor.
fn spin_until(ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..128 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
        thread::yield_now();
    }
}

/// Polls `ready` for as long as it takes, with naps once `SPIN` has passed.
pub(crate) fn wait_until(ready: impl Fn() -> bool) {
    if !spin_until(&ready) {
        while !ready() {
            thread::sleep(Duration::from_micros(20));
        }
    }
}

/// A job in the mailboxes of those workers that were idle. Dropping it takes the job back.
struct Posting<'a> {
    job: &'a Job<'a>,
    slots: &'a [OnceLock<Option<Worker>>],
    /// How many more workers the job may have.
    vacancies: usize,
    /// No slot from this one on has the job.
    reached: usize,
}

impl Posting<'_> {
    fn address(&self) -> usize {
        std::ptr::from_ref(self.job).expose_provenance()
    }

    /// Posts the job to the first idle workers, so that a lone caller always gets the same ones.
    fn recruit(&mut self) {
        for (index, slot) in self.slots.iter().enumerate() {
            if self.vacancies == 0 {
                return;
            }
            if let Some(Worker { mailbox, thread }) = slot.get_or_init(|| Worker::spawn(index))
                && mailbox.0.load(Relaxed) == IDLE
                && mailbox.0.compare_exchange(IDLE, self.address(), Release, Relaxed).is_ok()
            {
                thread.thread().unpark();
                self.vacancies -= 1;
                self.reached = self.reached.max(index + 1);
            }
        }
    }
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        let (job, slots) = (self.address(), &self.slots[..self.reached]);
        for Worker { mailbox, .. } in slots.iter().filter_map(|slot| slot.get()?.as_ref()) {
            let _ = mailbox.0.compare_exchange(job, IDLE, AcqRel, Acquire);
            wait_until(|| mailbox.0.load(Acquire) != job | TAKEN);
        }
    }
}

#[cfg(test)]
mod tests;
