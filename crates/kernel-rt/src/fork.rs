//! State that stays usable in a forked child, where the parent's other threads are gone.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::pool::wait_until;

static GENERATION: AtomicU32 = AtomicU32::new(1);

/// A number above zero that differs from that of every ancestor of this process.
pub(crate) fn generation() -> u32 {
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn count() {
        GENERATION.fetch_add(1, Relaxed);
    }
    // Not a `Once`, which a fork could leave running for ever. Counting twice does no harm.
    if !IS_COUNTING.load(Acquire) {
        at_fork(None, None, Some(count));
        IS_COUNTING.store(true, Release);
    }
    GENERATION.load(Relaxed)
}

/// A function that `fork` calls on the thread that forks.
pub type ForkHandler = Option<extern "C" fn()>;

/// Registers what to do `before` each fork, and after it in the `parent` and in the `child`.
pub fn at_fork(before: ForkHandler, parent: ForkHandler, child: ForkHandler) {
    unsafe extern "C" {
        safe fn pthread_atfork(
            before: ForkHandler,
            parent: ForkHandler,
            child: ForkHandler,
        ) -> c_int;
    }
    pthread_atfork(before, parent, child);
}

const UNLOCKED: u32 = 0;

/// A mutex for data that can be made again. If a fork caught another thread holding it, the child
/// starts from the default value, since the old one may be half changed.
#[derive(Default)]
pub(crate) struct CacheLock<T> {
    /// The generation of the process whose thread holds it.
    holder: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: only the one holder reaches the value.
unsafe impl<T: Send> Sync for CacheLock<T> {}

pub(crate) struct Guard<'a, T> {
    holder: &'a AtomicU32,
    value: &'a UnsafeCell<T>,
}

impl<T: Default> CacheLock<T> {
    pub const fn new(value: T) -> Self {
        Self { holder: AtomicU32::new(UNLOCKED), value: UnsafeCell::new(value) }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        let ours = generation();
        if self.holder.compare_exchange(UNLOCKED, ours, Acquire, Relaxed).is_err() {
            self.contend(ours);
        }
        Guard { holder: &self.holder, value: &self.value }
    }

    #[cold]
    fn contend(&self, ours: u32) {
        loop {
            wait_until(|| self.holder.load(Relaxed) != ours);
            match self.holder.swap(ours, Acquire) {
                UNLOCKED => return,
                holder if holder == ours => {}
                // SAFETY: the holder's thread is not in this process. The old value is leaked.
                _ => return unsafe { self.value.get().write(T::default()) },
            }
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the lock is held, and the guard is borrowed exclusively.
        unsafe { &mut *self.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.holder.store(UNLOCKED, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_take_turns() {
        let count = CacheLock::<u32>::default();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..10_000).for_each(|_| *count.lock() += 1));
            }
        });
        assert_eq!(*count.lock(), 40_000);
    }

    #[test]
    fn what_an_ancestor_held_starts_afresh() {
        let cache = CacheLock { holder: AtomicU32::new(u32::MAX), value: UnsafeCell::new(7) };
        *cache.lock() += 1;
        assert_eq!(*cache.lock(), 1);
    }
}
