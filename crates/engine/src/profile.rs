//! What each kernel has done, under [`Options::profile`](crate::Options::profile).

use std::sync::atomic::Ordering;
use std::time::Duration;

use kerf_ir::Position;
use kerf_passes::to_llvm::Counter;

use crate::invoke::Variant;

/// The totals of one kernel over some calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelProfile {
    /// The op that it was made for; of several fused ones, the last.
    pub position: Option<Position>,
    /// `loop`, `tiles` or `contraction`.
    pub kind: String,
    /// How often it ran.
    pub runs: u64,
    /// Its time.
    pub time: Duration,
    /// The bytes that it loaded and stored; for a contraction, each operand once.
    pub bytes: u64,
    /// The bytes that it stored unchanged.
    pub copied_bytes: u64,
    /// Its float operations; a fused multiply-add is two.
    pub operations: u64,
}

impl Variant {
    pub(crate) fn take_profile(&self) -> impl Iterator<Item = KernelProfile> {
        self.tables.profiled.iter().zip(self.counters.chunks(Counter::COUNT)).map(
            |((position, kind), counters)| {
                let read = |counter: Counter| counters[counter as usize].swap(0, Ordering::Relaxed);
                KernelProfile {
                    position: position.clone(),
                    kind: kind.clone(),
                    runs: read(Counter::Runs),
                    time: Duration::from_nanos(read(Counter::Nanoseconds)),
                    bytes: read(Counter::Bytes),
                    copied_bytes: read(Counter::CopiedBytes),
                    operations: read(Counter::Operations),
                }
            },
        )
    }
}
