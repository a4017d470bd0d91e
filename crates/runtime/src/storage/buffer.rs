//! An owned run of bytes that knows how to free itself.

use std::mem::{self, ManuallyDrop};
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, slice};

use crate::{ALIGNMENT, Allocator, Error, MemoryInfo, Result, SystemAllocator};

const SYSTEM: SystemAllocator = SystemAllocator { debug_fill: None };

/// An aligned address for what has no bytes.
pub(crate) const NOWHERE: NonNull<u8> =
    NonNull::without_provenance(NonZero::new(ALIGNMENT).unwrap());

#[derive(Default)]
enum Owner {
    #[default]
    Nobody,
    System,
    Allocator(Arc<dyn Allocator>),
    Deleter(Box<dyn FnOnce() + Send + Sync>),
}

/// The storage of a [`Tensor`](crate::Tensor).
pub struct Buffer {
    start: NonNull<u8>,
    len: usize,
    owner: Owner,
}

// SAFETY: a buffer owns its bytes as a `Box<[u8]>` does, and each owner is `Send` and `Sync`.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// Zeros from the system.
    pub fn zeroed(len: usize) -> Result<Self> {
        Self::obtain(len, Owner::System, &|| SYSTEM.allocate_zeroed(len))
    }

    /// Zeros from an allocator.
    pub fn zeroed_in(len: usize, allocator: Arc<dyn Allocator>) -> Result<Self> {
        Self::obtain(len, Owner::Allocator(allocator.clone()), &|| allocator.allocate_zeroed(len))
    }

    /// Uninitialised bytes from an allocator, or else from the system.
    ///
    /// # Safety
    ///
    /// No byte is read, or lent as part of a slice, before it is written.
    pub unsafe fn uninit(len: usize, allocator: Option<Arc<dyn Allocator>>) -> Result<Self> {
        match allocator {
            Some(from) => Self::obtain(len, Owner::Allocator(from.clone()), &|| from.allocate(len)),
            None => Self::obtain(len, Owner::System, &|| SYSTEM.allocate(len)),
        }
    }

    fn obtain(len: usize, owner: Owner, block: &dyn Fn() -> Option<NonNull<u8>>) -> Result<Self> {
        let start = if len == 0 { Some(NOWHERE) } else { block() };
        Ok(Self { start: start.ok_or(Error::OutOfMemory { bytes: len })?, len, owner })
    }

    /// Takes over a block of `allocator`, without allocating. An empty block is never freed.
    ///
    /// # Safety
    ///
    /// `start` points to `len` initialised bytes that nothing else uses, and
    /// `allocator.free(start, len)` is the way to free them.
    pub unsafe fn adopt(start: NonNull<u8>, len: usize, allocator: Arc<dyn Allocator>) -> Self {
        Self { start, len, owner: Owner::Allocator(allocator) }
    }

    /// Takes over memory that `deleter` frees.
    ///
    /// # Safety
    ///
    /// `start` points to `len` initialised bytes that nothing else uses until `deleter` runs.
    pub unsafe fn adopt_with_deleter(
        start: NonNull<u8>,
        len: usize,
        deleter: impl FnOnce() + Send + Sync + 'static,
    ) -> Self {
        Self { start, len, owner: Owner::Deleter(Box::new(deleter)) }
    }

    /// Undoes [`adopt`](Self::adopt): the caller must now free the block. A buffer that is empty,
    /// or doesn't come from an [`Allocator`], comes back as the error.
    #[allow(clippy::type_complexity, reason = "the parts are the arguments of `adopt`")]
    pub fn into_raw_parts(self) -> Result<(NonNull<u8>, usize, Arc<dyn Allocator>), Self> {
        let mut this = ManuallyDrop::new(self);
        match mem::take(&mut this.owner) {
            Owner::Allocator(allocator) if this.len > 0 => Ok((this.start, this.len, allocator)),
            owner => Err(Self { start: this.start, len: this.len, owner }),
        }
    }

    /// The address of the first byte.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The allocator that the bytes go back to, if one was given.
    pub fn allocator(&self) -> Option<&Arc<dyn Allocator>> {
        match &self.owner {
            Owner::Allocator(allocator) => Some(allocator),
            _ => None,
        }
    }

    /// Where the bytes lie.
    pub fn memory_info(&self) -> MemoryInfo {
        self.allocator().map_or(MemoryInfo::CPU, |allocator| allocator.memory_info())
    }

    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the buffer owns `len` initialised bytes.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    /// The bytes, to write.
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the buffer owns `len` initialised bytes, and is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsMut<[u8]> for Buffer {
    fn as_mut(&mut self) -> &mut [u8] {
        self.as_bytes_mut()
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self { start: NOWHERE, len: 0, owner: Owner::Nobody }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let allocator: &dyn Allocator = match mem::take(&mut self.owner) {
            Owner::Nobody => return,
            Owner::Deleter(deleter) => return deleter(),
            Owner::System => &SYSTEM,
            Owner::Allocator(allocator) => &*{ allocator },
        };
        if self.len > 0 {
            // SAFETY: the block came from this allocator with this size, and the buffer ends here.
            unsafe { allocator.free(self.start, self.len) }
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes at {:p})", self.len, self.start)
    }
}
