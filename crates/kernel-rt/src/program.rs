//! What lasts from one call of a compiled program to the next.

use std::sync::Arc;

use crate::call::Ledger;
use crate::contract::{InstructionSet, WeightCache};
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
    pub(crate) instruction_set: InstructionSet,
    /// The emptied ledgers of finished calls, kept for their capacity.
    pub(crate) spare_ledgers: CacheLock<Vec<Ledger>>,
}

// SAFETY: the constants are only ever read, and all else is behind locks.
unsafe impl Send for Program {}
// SAFETY: as above.
unsafe impl Sync for Program {}

impl Program {
    /// A program whose [`Context::constants`](crate::Context::constants) lists `constants`.
    ///
    /// Only their addresses are kept: the bytes must stay in place, unchanged, while compiled code
    /// runs with this program.
    pub fn new<'a>(constants: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut bytes = 0;
        let constants = constants.into_iter().inspect(|constant| bytes += constant.len());
        let constants = constants.map(<[u8]>::as_ptr).collect();
        Self { constants, weights: WeightCache::for_weights(bytes), ..Self::default() }
    }

    /// Makes contractions use `set` in place of the widest one, if this processor has it.
    #[must_use]
    pub fn with_instruction_set(mut self, set: InstructionSet) -> Self {
        if set.is_available() {
            self.instruction_set = set;
        }
        self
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
