//! Finds two iterations of a parallel loop that change one place in memory.
//!
//! Each iteration takes the next tick of a clock, and each place remembers that of its last change.
//! Reads are not watched: a kernel may load lanes that it then drops, and a read that matters shows
//! when the loop runs backwards.

use std::cell::{Cell, RefCell};
use std::ops::Range;

#[derive(Debug, Default)]
pub(crate) struct Races {
    clock: Cell<u64>,
    /// For each loop that is being watched, the ticks of its finished iterations.
    finished: RefCell<Vec<Range<u64>>>,
    is_watching: Cell<bool>,
    has_found: Cell<bool>,
}

impl Races {
    /// Runs a parallel loop, and tells whether two of its iterations met.
    pub fn watch<T>(&self, run: impl FnOnce() -> T) -> (T, bool) {
        let (start, outer) = (self.clock.get() + 1, self.is_watching.replace(true));
        self.finished.borrow_mut().push(start..start);
        let outcome = run();
        self.finished.borrow_mut().pop();
        self.is_watching.set(outer);
        (outcome, self.has_found.take())
    }

    /// Starts the next iteration of the innermost loop.
    pub fn tick(&self) {
        self.clock.set(self.clock.get() + 1);
        self.finished
            .borrow_mut()
            .last_mut()
            .into_iter()
            .for_each(|ticks| ticks.end = self.clock.get());
    }

    /// Runs an access that any number of iterations may make.
    pub fn atomically<T>(&self, run: impl FnOnce() -> T) -> T {
        let was_watching = self.is_watching.replace(false);
        let outcome = run();
        self.is_watching.set(was_watching);
        outcome
    }

    #[inline]
    pub(super) fn is_watching(&self) -> bool {
        self.is_watching.get()
    }

    /// `last` is the tick of the place's last change, or zero.
    pub(super) fn note_change(&self, last: &mut u64) {
        let is_met = self.finished.borrow().iter().any(|ticks| ticks.contains(last));
        self.has_found.set(self.has_found.get() || is_met);
        *last = self.clock.get();
    }
}
