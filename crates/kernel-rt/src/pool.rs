//! Threads that share the iterations of a loop.
//!
//! A loop is cut into chunks, and the chunks into one share per thread. A thread works through its
//! own share from the front, so it meets the same data on every call, and then steals from the back
//! of the others. The caller is thread 0 and never waits for a worker that has not started.

use std::num::NonZero;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::fork::generation;

/// The least work, in cycles, that is worth handing to another thread.
const CYCLES_PER_THREAD: u64 = 12_000;
const CYCLES_PER_CHUNK: u64 = 8_000;
const CHUNKS_PER_SHARE: u64 = 16;
/// With more threads than this, several start on the same share.
const MAX_SHARES: usize = 64;
const MAX_THREADS: usize = 1024;
/// How long a thread stays awake for what it awaits. Waking a sleeper takes about 50 µs.
const SPIN: Duration = Duration::from_micros(500);
/// Compiled code keeps small buffers on the stack and may recurse.
const STACK_BYTES: usize = 64 << 20;

/// Threads for parallel loops, which programs and concurrent calls may share.
///
/// They start with the first loop that needs them, and sleep when idle. A child that is forked
/// after that has none of them, and runs its loops on the calling thread.
pub struct ThreadPool {
    threads: usize,
    workers: OnceLock<Vec<Worker>>,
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

type Body<'a> = &'a (dyn Fn(Range<usize>) + Sync);

impl ThreadPool {
    /// A pool that runs a loop on up to `threads` threads, the caller's included.
    pub const fn new(threads: usize) -> Self {
        let threads = match threads {
            0 => 1,
            MAX_THREADS.. => MAX_THREADS,
            _ => threads,
        };
        Self { threads, workers: OnceLock::new(), started_in: AtomicU32::new(0) }
    }

    /// The most threads that one loop runs on.
    pub fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn serial() -> &'static Self {
        static SERIAL: ThreadPool = ThreadPool::new(1);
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
        if threads <= 1 || !self.is_in_own_process() {
            return body(0..count);
        }
        let workers =
            self.workers.get_or_init(|| (1..self.threads).map_while(Worker::spawn).collect());
        let workers = &workers[..workers.len().min(threads - 1)];
        let job = Job::new(count, cycles, workers.len() + 1, body);
        let posting = Posting::new(&job, workers);
        job.work(0);
        drop(posting);
    }

    /// Whether the workers are, or will be, threads of this process.
    fn is_in_own_process(&self) -> bool {
        let ours = generation();
        if self.started_in.load(Relaxed) == 0 {
            self.started_in.store(ours, Relaxed);
        }
        self.started_in.load(Relaxed) == ours
    }
}

impl Default for ThreadPool {
    /// One thread for each processor that this process may use, within its cgroup's quota.
    fn default() -> Self {
        Self::new(thread::available_parallelism().map_or(1, NonZero::get))
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        let Some(workers) = self.workers.take() else { return };
        if !self.is_in_own_process() {
            return std::mem::forget(workers);
        }
        for worker in workers {
            worker.mailbox.0.store(STOP, Release);
            worker.thread.thread().unpark();

            let _ = worker.thread.join();
        }
    }
}

impl Worker {
    /// Gives `None` if the system has no more threads; the others then do its part.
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
                if catch_unwind(AssertUnwindSafe(|| job.work(index))).is_err() {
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
    job: usize,
    workers: &'a [Worker],
}

impl<'a> Posting<'a> {
    fn new(job: &'a Job, workers: &'a [Worker]) -> Self {
        let job = std::ptr::from_ref(job).expose_provenance();
        for worker in workers {
            if worker.mailbox.0.compare_exchange(IDLE, job, Release, Relaxed).is_ok() {
                worker.thread.thread().unpark();
            }
        }
        Self { job, workers }
    }
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        for Worker { mailbox, .. } in self.workers {
            let _ = mailbox.0.compare_exchange(self.job, IDLE, AcqRel, Acquire);
            wait_until(|| mailbox.0.load(Acquire) != self.job | TAKEN);
        }
    }
}

struct Job<'a> {
    body: Body<'a>,
    count: usize,
    chunks: usize,
    share_count: usize,
    shares: [Share; MAX_SHARES],
}

/// The chunks that are left of a share: the first in the low half, the end in the high half.
#[repr(align(64))]
struct Share(AtomicU32);

impl Share {
    fn take(&self, from_front: bool) -> Option<usize> {
        let bounds = |left: u32| (left & 0xffff, left >> 16);
        let taken = self.0.fetch_update(Relaxed, Relaxed, |left| {
            let (first, end) = bounds(left);
            (first < end).then(|| if from_front { left + 1 } else { left - (1 << 16) })
        });
        let (first, end) = bounds(taken.ok()?);
        Some(if from_front { first } else { end - 1 } as usize)
    }
}

impl<'a> Job<'a> {
    fn new(count: usize, cycles: u64, threads: usize, body: Body<'a>) -> Self {
        let share_count = threads.min(MAX_SHARES);
        let per_share = (cycles / CYCLES_PER_CHUNK / share_count as u64).clamp(1, CHUNKS_PER_SHARE);
        // Few iterations are not grouped, as groups would be unequal.
        let most = per_share as usize * share_count;
        let chunks = if count < 2 * most { count } else { most };
        let mut shares = [const { Share(AtomicU32::new(0)) }; MAX_SHARES];
        for (index, share) in shares[..share_count].iter_mut().enumerate() {
            let Range { start, end } = part(chunks, share_count, index);
            *share.0.get_mut() = (end << 16 | start) as u32;
        }
        Self { body, count, chunks, share_count, shares }
    }

    fn work(&self, thread: usize) {
        for distance in 0..self.share_count {
            let share = &self.shares[(thread + distance) % self.share_count];
            while let Some(chunk) = share.take(distance == 0) {
                (self.body)(part(self.count, self.chunks, chunk));
            }
        }
    }
}

/// Part `index` of `0..count` cut into `parts` nearly equal ranges.
pub(crate) fn part(count: usize, parts: usize, index: usize) -> Range<usize> {
    let (length, longer) = (count / parts, count % parts);
    let start = |index: usize| index * length + index * longer / parts;
    start(index)..start(index + 1)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    fn assert_each_iteration_runs_once(pool: &ThreadPool, count: usize) {
        let visits: Vec<_> = (0..count).map(|_| AtomicU32::new(0)).collect();
        pool.for_each(count, 50_000, &|range| {
            visits[range].iter().for_each(|visits| _ = visits.fetch_add(1, Relaxed));
        });
        assert!(visits.iter().all(|visits| visits.load(Relaxed) == 1), "{count} iterations");
    }

    #[test]
    fn every_iteration_runs_once() {
        for threads in [0, 2, 3, MAX_SHARES + 2] {
            let pool = ThreadPool::new(threads);
            for count in [0, 1, 2, 7, 63, 64, 5000] {
                assert_each_iteration_runs_once(&pool, count);
            }
        }
    }

    #[test]
    fn concurrent_loops_share_a_pool() {
        let pool = ThreadPool::new(3);
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..200).for_each(|count| assert_each_iteration_runs_once(&pool, count))
                });
            }
        });
    }

    #[test]
    fn workers_take_part_again_after_sleeping() {
        let (pool, all_three) = (ThreadPool::new(3), Barrier::new(3));
        for _ in 0..2 {
            pool.for_each(3, 1 << 20, &|_| _ = all_three.wait());
            thread::sleep(10 * SPIN);
        }
        assert_eq!(pool.workers.get().unwrap().len(), 2);
    }

    #[test]
    fn small_loops_start_no_thread() {
        let pool = ThreadPool::new(4);
        pool.for_each(100, 10, &|range| assert_eq!(range, 0..100));
        assert!(pool.workers.get().is_none());
    }
}
