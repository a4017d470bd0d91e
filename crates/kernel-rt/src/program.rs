//! What lasts from one call of a compiled program to the next.

use std::sync::Arc;

use crate::Target;
use crate::call::BufferTable;
use crate::contract::WeightCache;
use crate::fork::CacheLock;
use crate::heap::{Heap, HeapStats};

/// The state of one compiled program: its weights, their packed forms and its heap.
///
/// Any number of calls may use it at once.
#[derive(Default)]
pub struct Program {
    pub(crate) constants: Vec<*const u8>,
    pub(crate) weights: WeightCache,
    pub(crate) heap: Arc<Heap>,
    pub(crate) target: Target,
    /// The emptied buffer tables of finished calls, kept for their capacity.
    pub(crate) spare_tables: CacheLock<Vec<BufferTable>>,
}

// SAFETY: the constants are only ever read, and all else is behind locks.
unsafe impl Send for Program {}
// SAFETY: as above.
unsafe impl Sync for Program {}

impl Program {
    /// A program whose [`Context::constants`](crate::abi::Context::constants) lists `constants`.
    ///
    /// Only their addresses are kept: the bytes must stay in place, unchanged, while compiled code
    /// runs with this program.
    pub fn new<'a>(constants: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut bytes = 0;
        let constants = constants.into_iter().inspect(|constant| bytes += constant.len());
        let constants = constants.map(<[u8]>::as_ptr).collect();
        Self { constants, weights: WeightCache::for_weights(bytes), ..Self::default() }
    }

    /// The heap's counters.
    pub fn heap_stats(&self) -> HeapStats {
        self.heap.stats()
    }

    /// The size of the packed copies that contractions have made of weights.
    pub fn packed_weight_bytes(&self) -> usize {
        self.weights.bytes()
    }
}
