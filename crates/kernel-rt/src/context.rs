//! The table of runtime functions that compiled code calls.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::abi::{Contraction, Task};
use crate::{Call, ThreadPool, contract, lock};

/// What compiled code recorded when it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Which of the program's checks failed.
    pub site: i64,
    /// The offending numbers.
    pub values: [i64; 4],
}

impl Failure {
    /// `template` with the numbers in the place of `{0}` to `{3}`, and `{` in that of `{{`.
    pub fn describe(&self, template: &str) -> String {
        let fill = |part: &str| {
            let numbers = self.values.iter().enumerate();
            numbers.fold(part.to_owned(), |text, (index, value)| {
                text.replace(&format!("{{{index}}}"), &value.to_string())
            })
        };
        template.split("{{").map(fill).collect::<Vec<_>>().join("{")
    }
}

/// The first argument of all compiled code. The public fields are its ABI, one pointer each.
///
/// Each function takes the context that it was loaded from. A status is 0 on success.
#[repr(C)]
pub struct Context {
    /// Gives `bytes` uninitialized bytes aligned to 64, or null if they can't be had. `result` is
    /// the number of the function result that they will be, or -1.
    pub allocate: unsafe extern "C" fn(*const Context, bytes: i64, result: i64) -> *mut u8,
    /// Frees an allocated or donated buffer. Ignores any other pointer.
    pub release: unsafe extern "C" fn(*const Context, buffer: *mut u8),
    /// Runs `task` over `0..count`, on several threads if that pays at `cost` cycles an iteration.
    pub parallel:
        unsafe extern "C" fn(*const Context, Task, env: *const u8, count: i64, cost: i64) -> i32,
    /// Records a failure, after which the code must return a status other than 0. The first one
    /// counts; in a parallel loop, that of the lowest iteration.
    pub fail: unsafe extern "C" fn(*const Context, site: i64, i64, i64, i64, i64),
    /// Computes a contraction. Fails only for want of scratch memory, and records nothing.
    pub contract: unsafe extern "C" fn(*const Context, *const Contraction) -> i32,
    /// The addresses of the program's weights.
    pub constants: *const *const u8,

    call: *const Call<'static>,
    /// Each run of a task gets a context of its own, so no two threads share this.
    failure: Cell<Option<Failure>>,
    in_task: bool,
}

impl Context {
    /// The result must not outlive `call`.
    pub(crate) fn new(call: &Call, in_task: bool) -> Self {
        Self {
            allocate,
            release,
            parallel,
            fail,
            contract,
            constants: call.program.constants.as_ptr(),
            call: std::ptr::from_ref(call).cast(),
            failure: Cell::new(None),
            in_task,
        }
    }

    pub(crate) fn failure(&self) -> Option<Failure> {
        self.failure.get()
    }

    fn record(&self, failure: Option<Failure>) {
        self.failure.set(self.failure.get().or(failure));
    }

    fn call(&self) -> &Call<'_> {
        // SAFETY: a context lives only inside `Call::run`.
        unsafe { &*self.call }
    }

    /// The threads that this code may use: inside a task, only its own.
    fn pool(&self) -> &ThreadPool {
        if self.in_task { ThreadPool::serial() } else { self.call().pool }
    }
}

unsafe extern "C" fn allocate(context: *const Context, bytes: i64, result: i64) -> *mut u8 {
    // SAFETY: compiled code passes the context that it was given.
    let call = unsafe { &*context }.call();
    let buffer =
        bytes.try_into().ok().and_then(|bytes| call.allocate(bytes, result.try_into().ok()));
    buffer.unwrap_or(std::ptr::null_mut())
}

unsafe extern "C" fn release(context: *const Context, buffer: *mut u8) {
    // SAFETY: compiled code passes the context that it was given.
    unsafe { &*context }.call().release(buffer);
}

unsafe extern "C" fn fail(context: *const Context, site: i64, a: i64, b: i64, c: i64, d: i64) {
    // SAFETY: compiled code passes the context that it was given.
    unsafe { &*context }.record(Some(Failure { site, values: [a, b, c, d] }));
}

unsafe extern "C" fn contract(context: *const Context, contraction: *const Contraction) -> i32 {
    // SAFETY: compiled code passes its context, and a contraction within the bounds of its buffers.
    let outcome = unsafe {
        let context = &*context;
        contract::run(contraction, context.call().program, context.pool())
    };
    i32::from(outcome.is_err())
}

unsafe extern "C" fn parallel(
    context: *const Context,
    task: Task,
    env: *const u8,
    count: i64,
    cost: i64,
) -> i32 {
    // SAFETY: compiled code passes the context that it was given.
    let context = unsafe { &*context };
    let Ok(count @ 1..) = usize::try_from(count) else { return 0 };
    let parallel_loop = ParallelLoop {
        call: context.call(),
        task,
        env,
        first_failed: AtomicUsize::new(usize::MAX),
        outcome: Mutex::new((0, None)),
    };
    // A lone iteration leaves the threads to the loops inside it.
    if count == 1 {
        // SAFETY: compiled code passes a task with its environment.
        return unsafe { task(context, env, 0, 1) };
    }
    context.pool().for_each(count, cost.max(1).unsigned_abs(), &|range| parallel_loop.run(range));
    let (status, failure) = *lock(&parallel_loop.outcome);
    context.record(failure);
    status
}

struct ParallelLoop<'a> {
    call: &'a Call<'a>,
    task: Task,
    env: *const u8,
    /// The start of the lowest range that has failed, to which `outcome` belongs.
    first_failed: AtomicUsize,
    outcome: Mutex<(i32, Option<Failure>)>,
}

// SAFETY: compiled code asks for a parallel loop only where iterations may share `env`.
unsafe impl Sync for ParallelLoop<'_> {}

impl ParallelLoop<'_> {
    fn run(&self, range: Range<usize>) {
        // Lower ranges still run after a failure, because theirs would be the one to report.
        if range.start > self.first_failed.load(Ordering::Relaxed) {
            return;
        }
        let context = Context::new(self.call, true);
        // SAFETY: compiled code passed a task with its environment, and the range is in its count.
        let status =
            unsafe { (self.task)(&context, self.env, range.start as i64, range.end as i64) };
        if status != 0 {
            let mut outcome = lock(&self.outcome);
            if range.start < self.first_failed.fetch_min(range.start, Ordering::Relaxed) {
                *outcome = (status, context.failure());
            }
        }
    }
}

#[cfg(test)]
mod tests;
