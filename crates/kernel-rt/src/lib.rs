//! What compiled Kerf programs call: memory, threads and contractions. It also defines what the
//! compiler and the runtime must agree on: the [`Target`], the [`abi`] and the [`float`] formats.
//!
//! Compiled code receives a [`Context`](abi::Context) and refers to no global symbol. The host keeps one
//! [`Program`] for as long as the code lives and opens a [`Call`] each time it runs it.
//!
//! ```
//! use kerf_kernel_rt::{Call, Detached, Program, ThreadPool, abi::Context};
//!
//! // Stands in for a compiled function with one result.
//! unsafe fn compiled(context: *const Context) -> *mut u8 {
//!     unsafe { ((*context).allocate)(context, 256, 0) }
//! }
//!
//! let (program, pool) = (Program::default(), ThreadPool::limited_to(2));
//! let mut call = Call::new(&program, &pool);
//! let result = call.run(|context| unsafe { compiled(context) }).unwrap();
//! let Some(Detached::Allocated(buffer)) = call.detach(result) else { unreachable!() };
//! assert_eq!(buffer.size(), 256);
//! ```
//!
//! This crate depends on `std` alone, because it is also linked into every bundle.

pub mod abi;
#[cfg(feature = "bundle")]
#[cfg_attr(not(in_bundle), expect(dead_code, reason = "only a bundle calls most of it"))]
pub mod bundle;
mod call;
mod context;
mod contract;
pub mod float;
mod fork;
mod heap;
mod pool;
mod program;
pub mod quota;
mod system;
mod target;

pub use call::{Call, Detached};
pub use context::Failure;
pub use fork::{ForkHandler, at_fork};
pub use heap::{Buffer, HeapStats};
pub use pool::ThreadPool;
pub use program::Program;
pub use system::Block;
pub use target::{Target, host_features};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex that belongs to one call. No critical section in this crate leaves its data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
