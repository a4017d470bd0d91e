//! The prover: its encodings against the interpreter, its refusals, and the commands that use it.

mod commands;
mod mutants;
mod pairs;
mod patterns;
mod programs;
mod scalars;

use kerf::{Context, Module};
use kerf_prove::{Outcome, Prover, Settings};
use kerf_runtime::Tensor;

fn parse(context: &Context, text: &str) -> Module {
    Module::parse(context, "f.mlir", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The prover's own verdict on `@pinned`, with no interpreter to correct it.
fn is_proved(before: &Module, after: &Module, settings: Settings) -> bool {
    let prover = Prover::new(before.op(), after.op(), settings).unwrap();
    prover.prove("pinned", &mut |_| false) == Outcome::Proved
}

/// Whether the prover holds that `@pinned` can run without an error. `None` if it can't tell.
fn is_valid(module: &Module, settings: Settings) -> Option<bool> {
    let prover = Prover::new(module.op(), module.op(), settings).unwrap();
    prover.find_valid_input("pinned", &mut |_| true)
}

fn bits(tensor: &Tensor) -> Vec<u64> {
    tensor.bits().unwrap().collect()
}

/// Picks from a list, always alike for one seed.
struct Dice(u64);

impl Dice {
    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        all[(self.0 >> 33) as usize % all.len()].clone()
    }
}
