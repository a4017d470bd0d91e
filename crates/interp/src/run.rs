//! Calls a function from outside.

use std::rc::Rc;

use kerf_ir::{Diagnostic, Module, Op, Type, counted};
use kerf_runtime::{Tensor, TensorRef};

use crate::arguments::Placement;
use crate::data::{Array, Budget, Element};
use crate::exchange;
use crate::fault::{Fault, Result};
use crate::machine::{Machine, Mode};
use crate::program::Program;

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

/// Runs the function called `name`, with one input per argument.
///
/// Undefined behaviour, an unknown op and an exceeded limit are errors at the op's source line.
pub fn run(
    module: &Module,
    name: &str,
    inputs: &[&TensorRef],
    limits: Limits,
) -> kerf_ir::Result<Outputs> {
    let program = Program::new(module);
    let op = module.functions().into_iter().find(|op| op.symbol_name() == Some(name));
    let op = op.ok_or_else(|| Diagnostic::error(format!("there is no function @{name}")))?;
    let outputs = Function::new(&program, op).and_then(|function| {
        let budget = Budget::new(limits);
        let inputs = function.import(inputs, &budget)?;
        let arguments = Placement::default().arguments(&function, &inputs, &budget)?;
        let mode = Mode { widens_half_sums: true, ..Mode::default() };
        let mut machine = Machine::new(&program, &budget, mode);
        let results = machine.call(function.number, arguments.into())?;
        let results = results.iter().map(|result| result.snapshot(&budget));
        let results = results.collect::<Result<Vec<_>>>()?;
        let tensors = results
            .iter()
            .zip(function.op.declared_results())
            .map(|(a, ty)| exchange::export(a, ty));
        let undefined =
            |array: &Rc<Array>| array.elements.iter().filter(|e| !e.is_defined()).count();
        Ok(Outputs {
            tensors: tensors.collect::<Result<_>>()?,
            undefined: results.iter().map(undefined).collect(),
        })
    });
    outputs.map_err(|fault| fault.at(op).to_diagnostic(module.context()))
}

/// A function, which takes and gives arrays whether its types say scalar, tensor or memref.
pub(crate) struct Function<'p, 'm> {
    pub program: &'p Program<'m>,
    pub number: usize,
    pub op: Op<'m>,
    pub arguments: Vec<Type<'m>>,
    pub results: Vec<Type<'m>>,
}

impl<'p, 'm> Function<'p, 'm> {
    pub fn new(program: &'p Program<'m>, op: Op<'m>) -> Result<Self> {
        let (arguments, results) =
            op.signature().ok_or_else(|| Fault::unsupported("this function"))?;
        arguments.iter().chain(&results).try_for_each(|&ty| Element::of(ty).map(drop))?;
        let number = program.resolve(op, op.symbol_name().unwrap_or_default())?;
        Ok(Self { program, number, op, arguments, results })
    }

    pub fn import(&self, inputs: &[&TensorRef], budget: &Budget) -> Result<Vec<Rc<Array>>> {
        let (wanted, found) = (self.arguments.len(), inputs.len());
        if wanted != found {
            let name = self.op.symbol_name().unwrap_or_default();
            let (wanted, found) = (counted(wanted, "argument"), counted(found, "input"));
            let message = format!("@{name} takes {wanted}, but got {found}");
            return Err(Fault::undefined(message));
        }
        let import = |(number, (input, &ty)): (usize, (&&TensorRef, _))| {
            exchange::import(input, ty, budget).map(Rc::new).map_err(|f| of_argument(number, f))
        };
        inputs.iter().zip(&self.arguments).enumerate().map(import).collect()
    }

    /// Whether the function may write, return or free an argument.
    pub fn is_donated(&self, argument: usize) -> bool {
        self.op.argument_attribute(argument, "kerf.donated").is_some()
    }

    /// The `memref.global` that `name` means to the function.
    pub fn global(&self, name: &str) -> Option<(usize, Op<'m>)> {
        let number = self.program.resolve(self.op, name).ok()?;
        Some((number, self.program.symbols[number])).filter(|(_, op)| op.is("memref.global"))
    }
}

pub(crate) fn of_argument(number: usize, mut fault: Fault) -> Fault {
    fault.0.message = format!("argument {number}: {}", fault.0.message);
    fault
}
