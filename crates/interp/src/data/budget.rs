//! Keeps a run within its limits on steps and memory.

use std::cell::Cell;
use std::rc::Rc;

use super::item::Compounds;
use super::races::Races;
use crate::Limits;
use crate::fault::{Cause, Fault, Result};

pub(crate) struct Budget {
    pub limits: Limits,
    steps: Cell<u64>,
    /// The steps that shortcuts have saved, which another version may have to take.
    spared: Cell<u64>,
    pub compounds: Rc<Compounds>,
    pub races: Rc<Races>,
    bytes: Rc<Cell<u64>>,
}

/// Memory in use, which goes back to its [`Budget`] when dropped.
#[derive(Debug)]
pub(crate) struct Charge {
    amount: u64,
    bytes: Rc<Cell<u64>>,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        let compounds = Rc::new(Compounds::new(limits.memory));
        Self {
            limits,
            steps: Cell::new(0),
            spared: Cell::new(0),
            compounds,
            races: Rc::default(),
            bytes: Rc::default(),
        }
    }

    pub fn steps_taken(&self) -> u64 {
        self.steps.get().min(self.limits.steps)
    }

    pub fn steps_spared(&self) -> u64 {
        self.spared.get()
    }

    pub fn spare(&self, steps: u64) {
        self.spared.set(self.spared.get().saturating_add(steps));
    }

    #[inline]
    pub fn step(&self, steps: u64) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() <= self.limits.steps {
            return Ok(());
        }
        let limit = self.limits.steps;
        Err(Fault::new(
            Cause::Limit,
            format!("the limit of {limit} steps is reached (--max-steps)"),
        ))
    }

    /// Pays for `count` items of `size` bytes, and for the time that it takes to fill them.
    pub fn charge(&self, count: u64, size: usize) -> Result<Charge> {
        let (amount, limit) = (count.saturating_mul(size as u64), self.limits.memory);
        let total = self.bytes.get().saturating_add(amount);
        if total > limit {
            let message =
                format!("{total} bytes of memory are over the limit of {limit} (--max-memory)");
            return Err(Fault::new(Cause::Limit, message));
        }
        self.step(amount / 64)?;
        self.bytes.set(total);
        Ok(Charge { amount, bytes: self.bytes.clone() })
    }

    /// Pays for bytes that stay in use until the run ends.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.charge(bytes as u64, 1).map(|mut charge| charge.amount = 0)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.bytes.set(self.bytes.get().saturating_sub(self.amount));
    }
}

/// Like `vec![item; count]`, but a refusal by the system is an error.
pub(super) fn repeated<T: Clone>(item: T, count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).map_err(|_| Fault::new(Cause::Limit, "out of memory"))?;
    items.resize(count, item);
    Ok(items)
}
