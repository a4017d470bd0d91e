//! Packed copies of operands that never change.

use std::collections::HashMap;
use std::sync::Arc;

use super::Kind;
use super::axes::Axes;
use crate::fork::CacheLock;
use crate::system::Block;

/// Everything but the address that decides what a packed copy holds.
#[derive(PartialEq)]
pub struct Layout {
    pub kind: Kind,
    /// Batch, columns and depth, with only the operand's own strides.
    pub axes: [Axes; 3],
    pub width: usize,
    pub block_depth: usize,
}

pub struct WeightCache {
    /// Windows that slide over a weight would otherwise fill memory with copies.
    budget: usize,
    state: CacheLock<State>,
}

#[derive(Default)]
struct State {
    by_address: HashMap<usize, Vec<(Layout, Arc<Block>)>>,
    bytes: usize,
}

impl Default for WeightCache {
    fn default() -> Self {
        Self::for_weights(0)
    }
}

impl WeightCache {
    /// A cache with room for `bytes` of weights, even if each byte is widened to four.
    pub fn for_weights(bytes: usize) -> Self {
        Self {
            budget: bytes.saturating_mul(4).saturating_add(32 << 20),
            state: CacheLock::default(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.state.lock().bytes
    }

    /// The copy of the operand at `address`, which `pack` writes the first time. Gives `None` if
    /// there is no room for `bytes` more, or `pack` fails.
    pub(super) fn get(
        &self,
        address: usize,
        layout: Layout,
        bytes: usize,
        pack: impl FnOnce(&Block) -> Option<()>,
    ) -> Option<Arc<Block>> {
        // Held while packing, so that concurrent first calls make one copy. No task waits for
        // another thread's progress, so this can't deadlock.
        let mut state = self.state.lock();
        let copies = state.by_address.get(&address).map_or(&[][..], Vec::as_slice);
        if let Some((_, block)) = copies.iter().find(|(known, _)| *known == layout) {
            return Some(Arc::clone(block));
        }
        let total = state.bytes.saturating_add(bytes).saturating_add(size_of::<Layout>());
        if total > self.budget {
            return None;
        }
        let block = Arc::new(Block::new(bytes)?);
        pack(&block)?;
        state.bytes = total;
        state.by_address.entry(address).or_default().push((layout, Arc::clone(&block)));
        Some(block)
    }
}
