//! Calls a function from outside.

use std::fmt::Write;
use std::rc::Rc;

use kerf_ir::{Diagnostic, Module};
use kerf_runtime::{Tensor, TensorRef};

use crate::arguments::Placement;
use crate::data::{Array, Budget};
use crate::fault::{Cause, Result};
use crate::function::{Function, declared_types};
use crate::machine::{Machine, Mode};
use crate::program::{Program, is_function};
use crate::{Meanings, exchange};

/// How much one call may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Ops run, plus elements made or moved.
    pub steps: u64,
    /// Calls in progress at once.
    pub depth: usize,
    /// Bytes in use at once. An element of a tensor takes 16, and a byte of a memref 2.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 2_000_000_000, depth: 10_000, memory: Self::within_quota(4 << 30) }
    }
}

impl Limits {
    /// `bytes`, or half of what the machine or container has if that is less.
    pub(crate) fn within_quota(bytes: u64) -> u64 {
        bytes.min(kerf_runtime::memory_limit() / 2)
    }
}

/// What a function returned.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outputs {
    /// One dense tensor per result. A scalar has rank 0.
    pub tensors: Vec<Tensor>,
    /// For each result, how many elements were undefined or poison. They read as zero.
    pub undefined: Vec<usize>,
}

/// Why a run gave no results.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stopped {
    /// What happened, and where.
    pub diagnostic: Diagnostic,
    /// Whether it only reached one of its limits, so that the program may well be valid.
    pub is_over_limit: bool,
}

/// How [`run_with`] runs a function. Start from `RunOptions::default()`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// How much the call may take.
    pub limits: Limits,
    /// What ops of your own mean.
    pub meanings: Meanings,
}

/// Runs the function called `name`, with one input per argument. What it prints is dropped.
///
/// Undefined behaviour, an unknown op and an exceeded limit are errors at the op's source line.
pub fn run(
    module: &Module,
    name: &str,
    inputs: &[&TensorRef],
    limits: Limits,
) -> kerf_ir::Result<Outputs> {
    run_with(
        module,
        name,
        inputs,
        &RunOptions { limits, ..RunOptions::default() },
        &mut String::new(),
    )
    .map_err(|stopped| stopped.diagnostic)
}

/// The same with more options. What the function prints, even before an error, is added to `printed`.
pub fn run_with(
    module: &Module,
    name: &str,
    inputs: &[&TensorRef],
    options: &RunOptions,
    printed: &mut String,
) -> Result<Outputs, Stopped> {
    let program = Program::new(module, 1, &options.meanings);
    let op = program.symbols.iter().rfind(|&&op| is_function(op) && op.symbol_name() == Some(name));
    let missing = || Diagnostic::error(format!("there is no function @{name}"));
    let op = *op.ok_or_else(|| Stopped { diagnostic: missing(), is_over_limit: false })?;
    let budget = Budget::new(options.limits);
    let mut machine =
        Machine::new(&program, &budget, Mode { widens_half_sums: true, ..Mode::default() });
    let outputs =
        Function::new(&program, op).and_then(|function| call(&function, &mut machine, inputs));
    machine.events.all.iter().for_each(|event| _ = write!(printed, "{event}"));
    outputs.map_err(|fault| Stopped {
        is_over_limit: fault.0.cause == Cause::Limit,
        diagnostic: fault.at(op).to_diagnostic(module.context()),
    })
}

fn call<'m>(
    function: &Function<'_, 'm>,
    machine: &mut Machine<'_, 'm>,
    inputs: &[&TensorRef],
) -> Result<Outputs> {
    let budget = machine.budget;
    let arguments =
        Placement::default().arguments(function, &function.import(inputs, budget)?, budget)?;
    let results = function.flatten(&function.call(machine, &arguments)?, budget)?;
    let [_, types] = declared_types(function.op);
    let tensors = results.iter().zip(types).map(|(array, ty)| exchange::export(array, ty));
    let undefined = |array: &Rc<Array>| array.elements.iter().filter(|it| !it.is_defined()).count();
    Ok(Outputs {
        tensors: tensors.collect::<Result<_>>()?,
        undefined: results.iter().map(undefined).collect(),
    })
}
