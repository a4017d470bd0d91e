//! A heap that keeps freed blocks, so that a warm call asks the system for nothing.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use crate::fork::CacheLock;
use crate::quota;
use crate::system::{ALIGNMENT, Block};

/// A free block goes back to the system after this many calls that had no use for it.
const IDLE_CALLS: u64 = 64;
/// The heap holds at most this many times its peak use, plus `HELD_FREELY`.
const HELD_PER_PEAK: usize = 3;
const HELD_FREELY: usize = 4 << 20;

/// A program's memory counters. Sizes count whole blocks, which are larger than requested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapStats {
    /// Bytes that running calls and detached buffers hold.
    pub live_bytes: usize,
    /// The most that `live_bytes` has been.
    pub peak_bytes: usize,
    /// Bytes that are free and kept for reuse.
    pub retained_bytes: usize,
    /// Requests met with a retained block.
    pub reuses: u64,
    /// Requests met by the system.
    pub system_allocations: u64,
}

#[derive(Default)]
pub(crate) struct Heap(CacheLock<State>);

#[derive(Default)]
struct State {
    /// By capacity, oldest first.
    free: BTreeMap<usize, VecDeque<FreeBlock>>,
    calls: u64,
    stats: HeapStats,
}

struct FreeBlock {
    block: Block,
    freed_in_call: u64,
}

/// Few sizes make reuse likely, and the pages beyond a request cost nothing until touched.
fn capacity_for(bytes: usize) -> Option<usize> {
    const COARSEST_STEP: usize = 64 << 20;
    match bytes {
        ..COARSEST_STEP => Some(bytes.max(ALIGNMENT).next_power_of_two()),
        _ => bytes.checked_next_multiple_of(COARSEST_STEP),
    }
}

impl Heap {
    pub fn allocate(&self, bytes: usize) -> Option<Block> {
        let capacity = capacity_for(bytes)?;
        let mut state = self.0.lock();
        let block = state.reuse(capacity).or_else(|| state.grow(capacity))?;
        state.stats.live_bytes += capacity;
        state.stats.peak_bytes = state.stats.peak_bytes.max(state.stats.live_bytes);
        Some(block)
    }

    pub fn release(&self, block: Block) {
        let mut state = self.0.lock();
        // In a forked child the block may be older than the counters.
        state.stats.live_bytes = state.stats.live_bytes.saturating_sub(block.capacity());
        state.stats.retained_bytes += block.capacity();
        let freed_in_call = state.calls;
        state
            .free
            .entry(block.capacity())
            .or_default()
            .push_back(FreeBlock { block, freed_in_call });
    }

    /// Ages the free blocks by one call.
    pub fn finish_call(&self) {
        let mut state = self.0.lock();
        state.calls += 1;
        if let Some(stale) = state.calls.checked_sub(IDLE_CALLS) {
            while state.evict_oldest(stale) {}
        }
    }

    pub fn stats(&self) -> HeapStats {
        self.0.lock().stats
    }
}

impl State {
    /// The block freed last is the likeliest to be in cache.
    fn reuse(&mut self, capacity: usize) -> Option<Block> {
        let free = self.free.get_mut(&capacity)?.pop_back()?;
        self.stats.retained_bytes -= capacity;
        self.stats.reuses += 1;
        Some(free.block)
    }

    fn grow(&mut self, capacity: usize) -> Option<Block> {
        let live = self.stats.live_bytes.checked_add(capacity).filter(|&n| quota::can_hold(n))?;
        let allowed = live.max(self.stats.peak_bytes).saturating_mul(HELD_PER_PEAK);
        let fits =
            |held: usize| held.saturating_sub(HELD_FREELY) <= allowed && quota::can_hold(held);
        while !fits(live + self.stats.retained_bytes) && self.evict_oldest(u64::MAX) {}
        let block = Block::new(capacity).or_else(|| {
            while self.evict_oldest(u64::MAX) {}
            Block::new(capacity)
        })?;
        self.stats.system_allocations += 1;
        Some(block)
    }

    /// Frees the oldest block, if it was freed before call number `before`.
    fn evict_oldest(&mut self, before: u64) -> bool {
        let age =
            |blocks: &VecDeque<FreeBlock>| blocks.front().map_or(u64::MAX, |b| b.freed_in_call);
        let oldest = self.free.values_mut().min_by_key(|blocks| age(blocks));
        let evicted = oldest.filter(|blocks| age(blocks) < before).and_then(VecDeque::pop_front);
        evicted.map(|free| self.stats.retained_bytes -= free.block.capacity()).is_some()
    }
}

/// Memory that compiled code allocated and its caller kept.
///
/// Dropping it, on any thread, gives it back to its program, or to the system if that is gone.
pub struct Buffer {
    block: Option<Block>,
    size: usize,
    heap: Weak<Heap>,
}

impl Buffer {
    pub(crate) fn new(block: Block, size: usize, heap: &Arc<Heap>) -> Self {
        Self { block: Some(block), size, heap: Arc::downgrade(heap) }
    }

    /// The first byte, aligned to 64.
    pub fn as_ptr(&self) -> *mut u8 {
        self.block.as_ref().map_or(std::ptr::null_mut(), Block::as_ptr)
    }

    /// The number of bytes that were requested.
    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let (Some(block), Some(heap)) = (self.block.take(), self.heap.upgrade()) {
            heap.release(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call_with(heap: &Heap, sizes: &[usize]) {
        let blocks: Vec<_> = sizes.iter().map(|&size| heap.allocate(size).unwrap()).collect();
        blocks.into_iter().for_each(|block| heap.release(block));
        heap.finish_call();
    }

    #[test]
    fn a_warm_call_asks_the_system_for_nothing() {
        let heap = Heap::default();
        for _ in 0..200 {
            call_with(&heap, &[0, 100, 100, 5 << 20]);
        }
        assert_eq!(heap.stats().system_allocations, 4);
        assert_eq!(heap.stats().live_bytes, 0);
    }

    #[test]
    fn retention_is_bounded_under_changing_sizes() {
        let heap = Heap::default();
        for shift in 0..8 {
            call_with(&heap, &vec![(16 << 20) >> shift; 1 << shift]);
            assert!(heap.stats().retained_bytes <= HELD_PER_PEAK * (16 << 20) + HELD_FREELY);
        }
    }

    #[test]
    fn idle_blocks_go_back_to_the_system() {
        let heap = Heap::default();
        call_with(&heap, &[8 << 20]);
        (0..IDLE_CALLS).for_each(|_| call_with(&heap, &[64]));
        assert_eq!(heap.stats().retained_bytes, 64);
    }

    #[test]
    fn large_blocks_are_aligned_and_start_at_different_page_offsets() {
        let heap = Heap::default();
        let blocks: Vec<_> = (0..8).map(|_| heap.allocate(1 << 20).unwrap()).collect();
        let offsets: Vec<_> = blocks.iter().map(|block| block.as_ptr().addr() % 4096).collect();
        assert!(offsets.iter().all(|offset| offset % ALIGNMENT == 0));
        assert!(offsets.iter().any(|&offset| offset != offsets[0]));
    }
}
