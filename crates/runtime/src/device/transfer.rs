//! The interface to a device's memory.

use std::fmt;
use std::sync::Arc;

use crate::{Error, MemoryInfo, Result, Tensor};

/// A place in a device's memory, which only its [`TransferManager`] understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location(pub u64);

/// Moves bytes between the host and one device. A transfer may finish later, on any thread.
pub trait TransferManager: Send + Sync {
    /// Which device this is.
    fn memory_info(&self) -> MemoryInfo;

    /// Copies the transfer's bytes to `location`, or else to a new one.
    fn upload(&self, transfer: Transfer, location: Option<Location>);

    /// Fills the transfer's bytes from `location`.
    fn download(&self, transfer: Transfer, location: Location);

    /// Frees a location.
    fn release(&self, location: Location) -> Result<()>;
}

type Callback = Box<dyn FnOnce(Tensor, Result<Location>) + Send>;

/// A transfer in flight. It owns the host's tensor until it hands it to the callback, which runs
/// exactly once: with an error if the transfer is dropped unfinished.
pub struct Transfer {
    tensor: Tensor,
    callback: Option<Callback>,
}

impl Transfer {
    /// A transfer from or to `tensor`.
    pub fn new(
        tensor: Tensor,
        callback: impl FnOnce(Tensor, Result<Location>) + Send + 'static,
    ) -> Self {
        Self { tensor, callback: Some(Box::new(callback)) }
    }

    /// The host's bytes, from the lowest element to the highest.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        let len = self.tensor.ty().span_in_bytes();
        Ok(&mut self.tensor.raw_bytes_mut()?[..len])
    }

    /// Reports the location that was written or read, or the failure.
    pub fn finish(mut self, outcome: Result<Location>) {
        self.report(outcome);
    }

    fn report(&mut self, outcome: Result<Location>) {
        if let Some(callback) = self.callback.take() {
            callback(std::mem::take(&mut self.tensor), outcome);
        }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.report(Err(Error::invalid("a finished transfer", "one that was dropped")));
    }
}

/// Where a resident tensor's elements are. Two are equal when manager and location are the same.
#[derive(Clone)]
pub struct Residency {
    /// The device.
    pub manager: Arc<dyn TransferManager>,
    /// The place on it.
    pub location: Location,
}

impl PartialEq for Residency {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.manager, &other.manager) && self.location == other.location
    }
}

impl fmt::Debug for Residency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {}", self.location, self.manager.memory_info().name)
    }
}
