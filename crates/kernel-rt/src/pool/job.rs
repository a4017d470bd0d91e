//! One parallel loop, cut up for threads.
//!
//! A loop is cut into chunks, and the chunks into one share per thread. A thread works through its
//! own share from the front, so it meets the same data on every call, and then steals from the back
//! of the others.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const CYCLES_PER_CHUNK: u64 = 8_000;
const CHUNKS_PER_SHARE: u64 = 16;
/// With more threads than this, several start on the same share.
pub(super) const MAX_SHARES: usize = 64;

pub(super) type Body<'a> = &'a (dyn Fn(Range<usize>) + Sync);

pub(super) struct Job<'a> {
    body: Body<'a>,
    count: usize,
    chunks: usize,
    share_count: usize,
    shares: [Share; MAX_SHARES],
}

/// The chunks that are left of a share: the first in the low half, the end in the high half.
#[repr(align(64))]
struct Share(AtomicU32);

impl Share {
    fn take(&self, from_front: bool) -> Option<usize> {
        let bounds = |left: u32| (left & 0xffff, left >> 16);
        let taken = self.0.fetch_update(Relaxed, Relaxed, |left| {
            let (first, end) = bounds(left);
            (first < end).then(|| if from_front { left + 1 } else { left - (1 << 16) })
        });
        let (first, end) = bounds(taken.ok()?);
        Some(if from_front { first } else { end - 1 } as usize)
    }
}

impl<'a> Job<'a> {
    /// A job for the caller and at least one worker, which are `threads` in all.
    pub fn new(count: usize, cycles: u64, threads: usize, body: Body<'a>) -> Self {
        let share_count = threads.min(MAX_SHARES);
        let per_share = (cycles / CYCLES_PER_CHUNK / share_count as u64).clamp(1, CHUNKS_PER_SHARE);
        // Few iterations are not grouped, as groups would be unequal.
        let most = per_share as usize * share_count;
        let chunks = if count < 2 * most { count } else { most };
        let mut shares = [const { Share(AtomicU32::new(0)) }; MAX_SHARES];
        for (index, share) in shares[..share_count].iter_mut().enumerate() {
            let Range { start, end } = part(chunks, share_count, index);
            *share.0.get_mut() = (end << 16 | start) as u32;
        }
        Self { body, count, chunks, share_count, shares }
    }

    /// The share that a worker starts on. Share 0 is the caller's.
    pub fn share_of(&self, worker: usize) -> usize {
        1 + worker % (self.share_count - 1)
    }

    /// Runs chunks until none is left, starting with share `first`.
    pub fn work(&self, first: usize, mut before_chunk: impl FnMut()) {
        for distance in 0..self.share_count {
            let share = &self.shares[(first + distance) % self.share_count];
            while let Some(chunk) = share.take(distance == 0) {
                before_chunk();
                (self.body)(part(self.count, self.chunks, chunk));
            }
        }
    }
}

/// Part `index` of `0..count` cut into `parts` nearly equal ranges.
pub(crate) fn part(count: usize, parts: usize, index: usize) -> Range<usize> {
    let (length, longer) = (count / parts, count % parts);
    let start = |index: usize| index * length + index * longer / parts;
    start(index)..start(index + 1)
}
