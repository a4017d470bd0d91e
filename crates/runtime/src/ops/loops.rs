//! The loop nest that visits two tensors of one shape together, in the destination's memory order.

use smallvec::SmallVec;

use crate::TensorRef;

/// One loop, with its steps in bytes.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub count: usize,
    pub to: isize,
    pub from: isize,
}

impl Loop {
    pub const ONCE: Self = Self { count: 1, to: 0, from: 0 };

    #[inline]
    pub fn times(self, count: usize) -> Self {
        Self { count, ..self }
    }

    #[inline]
    pub fn advance(self, steps: usize, to: *mut u8, from: *const u8) -> (*mut u8, *const u8) {
        let steps = steps as isize;
        (to.wrapping_offset(steps * self.to), from.wrapping_offset(steps * self.from))
    }
}

pub(super) type Loops = SmallVec<[Loop; 6]>;

/// The loops, outermost first, merged where one continues the other in both tensors.
/// The tensors have elements, of whole bytes.
pub(super) fn plan(to: &TensorRef, from: &TensorRef) -> Loops {
    let (to_size, from_size) = (to.kind().size() as isize, from.kind().size() as isize);
    let axes = to.ty().axes().zip(from.strides()).filter(|((count, _), _)| *count > 1);
    let mut loops: Loops = axes
        .map(|((count, to), from)| Loop { count, to: to * to_size, from: from * from_size })
        .collect();
    loops.sort_unstable_by_key(|each| std::cmp::Reverse(each.to.unsigned_abs()));
    loops.dedup_by(|inner, outer| {
        let count = inner.count as isize;
        let continues = outer.to == inner.to * count && outer.from == inner.from * count;
        if continues {
            *outer = Loop { count: outer.count * inner.count, ..*inner };
        }
        continues
    });
    loops
}

/// Calls `body` with both addresses for each step of the nest.
pub(super) fn run(
    loops: &[Loop],
    to: *mut u8,
    from: *const u8,
    body: &mut dyn FnMut(*mut u8, *const u8),
) {
    let Some((outer, inner)) = loops.split_first() else { return body(to, from) };
    for step in 0..outer.count {
        let (to, from) = outer.advance(step, to, from);
        run(inner, to, from, body);
    }
}
