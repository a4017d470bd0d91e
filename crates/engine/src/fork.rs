//! Keeps a fork from catching a thread inside MLIR or LLVM, whose locks the child would inherit.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

static FORKING: RwLock<()> = RwLock::new(());

thread_local! {
    static HELD: RefCell<Option<RwLockWriteGuard<'static, ()>>> = const { RefCell::new(None) };
}

/// Runs `work` while a fork on another thread waits. It must not fork, or call this again.
pub(crate) fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    // Not a `Once`, which a fork could leave running for ever. The handlers may be there twice.
    if !IS_REGISTERED.load(Ordering::Acquire) {
        kerf_kernel_rt::at_fork(Some(hold), Some(release), Some(release));
        IS_REGISTERED.store(true, Ordering::Release);
    }
    let _shared = FORKING.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

extern "C" fn hold() {
    let lock = || FORKING.write().unwrap_or_else(PoisonError::into_inner);
    // A thread that is exiting has no place for the guard, and forks without it.
    let _ = HELD.try_with(|held| _ = held.borrow_mut().get_or_insert_with(lock));
}

extern "C" fn release() {
    let _ = HELD.try_with(|held| drop(held.take()));
}
