//! Tensors kept for reuse.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::ensure;
use crate::{Allocator, AllocatorType, MemoryInfo, Result, SystemAllocator, Tensor, TensorType};

/// One stack of idle tensors for each exact type. Threads can share it.
pub struct TensorPool {
    /// Every tensor of the pool holds this allocator, which is how the pool knows its own.
    allocator: Arc<dyn Allocator>,
    allocates_inline: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: HashMap<TensorType, Vec<Tensor>>,
    counters: PoolCounters,
}

/// What a [`TensorPool`] holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolCounters {
    /// The types it has seen.
    pub types: usize,
    /// The tensors that are idle now.
    pub available: usize,
    /// The tensors it has allocated.
    pub allocations: usize,
    /// Those of them that `get` allocated.
    pub inline_allocations: usize,
    /// The calls of `get`.
    pub gets: usize,
    /// The tensors taken back.
    pub reclaims: usize,
    /// The tensors that `clear` has freed.
    pub frees: usize,
}

impl TensorPool {
    /// A pool of system memory.
    pub fn new() -> Self {
        Self::new_in(Arc::new(SystemAllocator::default()))
    }

    /// A pool of the memory of `allocator`.
    pub fn new_in(allocator: Arc<dyn Allocator>) -> Self {
        let allocator = Arc::new(Pooled(allocator));
        Self { allocator, allocates_inline: true, state: Mutex::default() }
    }

    /// Makes [`get`](Self::get) return nothing where it would allocate.
    pub fn without_inline_allocation(self) -> Self {
        Self { allocates_inline: false, ..self }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allocates `count` more idle tensors, or on failure none.
    pub fn reserve(&self, ty: &TensorType, count: usize) -> Result<()> {
        let tensors = (0..count).map(|_| Tensor::new_in(ty.clone(), self.allocator.clone()));
        let tensors = tensors.collect::<Result<Vec<_>>>()?;
        let mut state = self.state();
        state.counters.allocations += count;
        state.stack(ty).extend(tensors);
        Ok(())
    }

    /// The tensor reclaimed last, with the contents it had, or else a new one.
    pub fn get(&self, ty: &TensorType) -> Result<Option<Tensor>> {
        let idle = {
            let mut state = self.state();
            state.counters.gets += 1;
            state.stack(ty).pop()
        };
        if idle.is_some() || !self.allocates_inline {
            return Ok(idle);
        }
        let tensor = Tensor::new_in(ty.clone(), self.allocator.clone())?;
        let counters = &mut self.state().counters;
        counters.allocations += 1;
        counters.inline_allocations += 1;
        Ok(Some(tensor))
    }

    /// Whether `tensor` came from this pool.
    pub fn owns(&self, tensor: &Tensor) -> bool {
        tensor.allocator().is_some_and(|allocator| Arc::ptr_eq(allocator, &self.allocator))
    }

    /// Takes back one of the pool's own tensors. One that is dropped instead is simply freed.
    pub fn reclaim(&self, mut tensor: Tensor) -> Result<()> {
        ensure!(self.owns(&tensor), "a tensor of this pool", "another {}", tensor.ty().compact());
        if tensor.byte_offset() != 0 {
            tensor.set_byte_offset(0)?;
        }
        let mut state = self.state();
        state.counters.reclaims += 1;
        state.stack(tensor.ty()).push(tensor);
        Ok(())
    }

    /// Frees the idle tensors.
    pub fn clear(&self) {
        let mut state = self.state();
        let freed: usize = state.idle.values_mut().map(|stack| std::mem::take(stack).len()).sum();
        state.counters.frees += freed;
    }

    /// The counters at one instant.
    pub fn counters(&self) -> PoolCounters {
        let state = self.state();
        let available = state.idle.values().map(Vec::len).sum();
        PoolCounters { types: state.idle.len(), available, ..state.counters }
    }
}

impl Default for TensorPool {
    fn default() -> Self {
        Self::new()
    }
}

impl State {
    fn stack(&mut self, ty: &TensorType) -> &mut Vec<Tensor> {
        self.idle.entry(ty.clone()).or_default()
    }
}

struct Pooled(Arc<dyn Allocator>);

// SAFETY: every block is the inner allocator's.
unsafe impl Allocator for Pooled {
    fn allocate(&self, bytes: usize) -> Option<NonNull<u8>> {
        self.0.allocate(bytes)
    }

    fn allocate_zeroed(&self, bytes: usize) -> Option<NonNull<u8>> {
        self.0.allocate_zeroed(bytes)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize) {
        // SAFETY: the block came from the inner allocator.
        unsafe { self.0.free(block, bytes) }
    }

    fn memory_info(&self) -> MemoryInfo {
        MemoryInfo { allocator_type: AllocatorType::Arena, ..self.0.memory_info() }
    }
}
