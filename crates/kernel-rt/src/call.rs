//! One call of a compiled function, and the buffers that it holds.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Mutex;

use crate::context::{Context, Failure};
use crate::heap::Buffer;
use crate::{Program, ThreadPool, lock};

/// One call of a compiled function.
///
/// Dropping it frees every buffer that was not [detached](Self::detach), whether the function
/// succeeded or failed.
pub struct Call<'a> {
    pub(crate) program: &'a Program,
    pub(crate) pool: &'a ThreadPool,
    table: Mutex<BufferTable>,
}

/// The owner of a pointer that compiled code returned.
pub enum Detached {
    /// The program's heap.
    Allocated(Buffer),
    /// The owner that was given to [`Call::adopt`].
    Donated(Box<dyn Any + Send>),
    /// The buffer that was given to [`Call::offer`] for this result.
    Offered(usize),
}

/// The buffers of one call.
#[derive(Default)]
pub(crate) struct BufferTable {
    /// What compiled code holds, by address.
    held: HashMap<usize, Detached>,
    /// The caller's buffers for results, by result number.
    offers: Vec<Option<*mut [u8]>>,
}

// SAFETY: offered memory is not tied to a thread.
unsafe impl Send for BufferTable {}

impl<'a> Call<'a> {
    /// Opens a call that allocates from `program` and runs its parallel loops on `pool`.
    pub fn new(program: &'a Program, pool: &'a ThreadPool) -> Self {
        let table = program.spare_tables.lock().pop().unwrap_or_default();
        Self { program, pool, table: Mutex::new(table) }
    }

    /// Hands out `buffer` when compiled code allocates exactly `bytes` for result number `result`.
    ///
    /// # Safety
    ///
    /// `buffer` must be aligned as the compiled code expects, and be valid for writes of `bytes`
    /// bytes and used by nothing else while that code runs.
    pub unsafe fn offer(&mut self, result: usize, buffer: *mut u8, bytes: usize) {
        let offers = &mut lock(&self.table).offers;
        offers.resize(offers.len().max(result + 1), None);
        // An empty buffer may share its address with another, and saves nothing.
        offers[result] = (bytes > 0).then(|| std::ptr::slice_from_raw_parts_mut(buffer, bytes));
    }

    /// Takes over a donated buffer: `owner` is dropped when compiled code releases `buffer` or the
    /// call ends, unless it is detached first.
    pub fn adopt(&mut self, buffer: *mut u8, owner: Box<dyn Any + Send>) {
        lock(&self.table).held.insert(buffer.addr(), Detached::Donated(owner));
    }

    /// Runs `code` with a context that is valid until it returns.
    ///
    /// # Errors
    ///
    /// The failure that the code recorded, if any.
    pub fn run<R>(&mut self, code: impl FnOnce(*const Context) -> R) -> Result<R, Failure> {
        let context = Context::new(self, false);
        let returned = code(&context);
        context.failure().map_or(Ok(returned), Err)
    }

    /// Takes the buffer that starts at `buffer` out of this call. Gives `None` for any other
    /// pointer: into a borrowed input, a constant, or a buffer that is already detached.
    pub fn detach(&mut self, buffer: *const u8) -> Option<Detached> {
        lock(&self.table).held.remove(&buffer.addr())
    }

    pub(crate) fn allocate(&self, bytes: usize, result: Option<usize>) -> Option<*mut u8> {
        let mut table = lock(&self.table);
        table.held.try_reserve(1).ok()?;
        if let Some(offered) = result.and_then(|result| table.take_offer(result, bytes)) {
            return Some(offered);
        }
        let heap = &self.program.heap;
        let buffer = Buffer::new(heap.allocate(bytes)?, bytes, heap);
        let pointer = buffer.as_ptr();
        table.held.insert(pointer.addr(), Detached::Allocated(buffer));

        Some(pointer)
    }

    pub(crate) fn release(&self, buffer: *mut u8) {
        let released = lock(&self.table).held.remove(&buffer.addr());
        // Outside the lock, since dropping a donated buffer runs its owner's code.
        drop(released);
    }
}

impl BufferTable {
    fn take_offer(&mut self, result: usize, bytes: usize) -> Option<*mut u8> {
        let offer = (*self.offers.get(result)?)?;
        let pointer = offer.cast::<u8>();
        (offer.len() == bytes && !self.held.contains_key(&pointer.addr())).then(|| {
            self.held.insert(pointer.addr(), Detached::Offered(result));
            pointer
        })
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let BufferTable { mut held, mut offers, .. } = std::mem::take(&mut *lock(&self.table));
        held.clear();
        offers.clear();
        self.program.spare_tables.lock().push(BufferTable { held, offers });
        self.program.heap.finish_call();
    }
}
