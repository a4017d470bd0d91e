//! The `profile` option: each kernel adds its time and work to a table of counters.

use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Op, Result, Value};

use super::Lowering;
use crate::contraction::{Contraction, Tile};

/// The 8-byte counters of one kernel, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// How often it ran.
    Runs,
    /// Its time.
    Nanoseconds,
    /// The bytes that it loaded and stored.
    Bytes,
    /// The bytes that it stored unchanged.
    CopiedBytes,
    /// Its float operations.
    Operations,
}

impl Counter {
    /// The counters that a kernel has.
    pub const COUNT: usize = 5;
}

impl<'m> Lowering<'m, '_> {
    /// Lowers a kernel. One inside a task counts as part of that.
    pub(super) fn profiled(
        &mut self,
        op: Op<'m>,
        lower: fn(&mut Self, Op<'m>) -> Result<()>,
    ) -> Result<()> {
        let context = op.context();
        let is_kernel = !self.is_task();
        let Some(kernels) = self.program.profiled.as_mut().filter(|_| is_kernel) else {
            return lower(self, op);
        };
        let first = kernels.len() * Counter::COUNT;
        let kind = match op.opcode() {
            _ if Contraction::of(op).is_some() || Tile::of(op).is_some() => "contraction",
            Opcode::Forall => "tiles",
            _ => "loop",
        };
        kernels.push(Attribute::array(
            context,
            &[op.location().to_attribute(), Attribute::string(context, kind)],
        ));

        let start = self.now();
        lower(self, op)?;
        let end = self.now();
        let work = self.work(op)?;
        let (code, elapsed) = (&self.code, self.code.sub(end, start));
        let table = code.constant_address(self.program.constants.len());
        for (counter, amount) in [code.index(1), elapsed].into_iter().chain(work).enumerate() {
            let address = code.word(table, first + counter);
            llvm::NewAtomicRmw {
                address,
                value: amount,
                operation: llvm::ATOMIC_ADD,
                ordering: llvm::MONOTONIC,
            }
            .build(code.builder());
        }
        Ok(())
    }

    fn now(&mut self) -> Value<'m> {
        const CLOCK_MONOTONIC: i64 = 1;
        self.declare("clock_gettime", "i32 (i32, ptr)");
        let (code, time) = (&self.code, self.code.stack(2, 8));
        code.call(Some("clock_gettime"), &[code.int(code.i32, CLOCK_MONOTONIC), time], &[code.i32]);
        let parts = code.read_words(time, &[code.i64; 2]);
        code.add(code.mul(parts[0], code.index(1_000_000_000)), parts[1])
    }
}
