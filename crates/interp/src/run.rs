//! Calls a function from outside.

use std::rc::Rc;

use kerf_ir::{Diagnostic, Module, Op, Position, Type, counted};
use kerf_runtime::{Tensor, TensorRef};

use crate::data::{Allocation, Array, Budget, Data, Element, MemRef, Owner, shape};
use crate::exchange;
use crate::fault::{Fault, Result};
use crate::machine::{Machine, Mode};
use crate::ops::initial_value;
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
        let results = function.call(&inputs, &budget, Mode::default())?.results;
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

/// All that a caller can see of a call.
#[derive(Default)]
pub(crate) struct Effects {
    pub results: Vec<Rc<Array>>,
    /// The arguments afterwards. Only memrefs can have changed, and donated ones don't count.
    pub arguments: Vec<Rc<Array>>,
    /// The mutable globals afterwards, by name.
    pub globals: Vec<(String, Rc<Array>)>,
    /// Where memory was allocated that is neither freed nor returned.
    pub leaks: Vec<Option<Position>>,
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

    pub fn call(&self, inputs: &[Rc<Array>], budget: &Budget, mode: Mode) -> Result<Effects> {
        let is_donated = |number| self.op.argument_attribute(number, "kerf.donated").is_some();
        let pass = |(number, (input, &ty))| {
            let owner = if is_donated(number) { Owner::Heap } else { Owner::Other };
            argument(input, ty, owner, budget, mode).map_err(|fault| of_argument(number, fault))
        };
        let arguments = inputs.iter().zip(&self.arguments).enumerate().map(pass);
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let mut machine = Machine::new(self.program, budget, mode);
        let results = machine.call(self.number, arguments[..].into())?;
        let is_returned = |allocation: &Rc<Allocation>| {
            results.iter().flat_map(Data::memref).any(|it| Rc::ptr_eq(&it.allocation, allocation))
        };
        machine.heap.retain(|(allocation, _)| allocation.is_live() && !is_returned(allocation));
        let afterwards = |(number, argument): (usize, &Data)| match is_donated(number) {
            true => Ok(inputs[number].clone()),
            false => argument.snapshot(budget),
        };
        Ok(Effects {
            results: results.iter().map(|result| result.snapshot(budget)).collect::<Result<_>>()?,
            arguments: arguments.iter().enumerate().map(afterwards).collect::<Result<_>>()?,
            globals: self.globals(&machine)?,
            leaks: machine.heap.into_iter().map(|(_, position)| position).collect(),
        })
    }

    /// Those that the interpreter can't hold are left out, since no call can have written them.
    fn globals(&self, machine: &Machine<'_, 'm>) -> Result<Vec<(String, Rc<Array>)>> {
        let mut globals = Vec::new();
        for (number, &global) in self.program.symbols.iter().enumerate() {
            let is_mutable = global.is("memref.global") && global.attribute("constant").is_none();
            if is_mutable && global.parent() == self.op.parent() {
                let used = machine.globals.get(&number).cloned();
                if let Some(data) = used.or_else(|| initial_value(global, machine.budget).ok()) {
                    let name = global.symbol_name().unwrap_or_default().to_owned();
                    globals.push((name, data.snapshot(machine.budget)?));
                }
            }
        }
        Ok(globals)
    }
}

fn of_argument(number: usize, mut fault: Fault) -> Fault {
    fault.0.message = format!("argument {number}: {}", fault.0.message);
    fault
}

fn argument(
    input: &Rc<Array>,
    ty: Type<'_>,
    owner: Owner,
    budget: &Budget,
    mode: Mode,
) -> Result<Data> {
    let promise = shape::StaticShape::of(ty);
    promise.check_extents(&input.shape)?;
    if ty == ty.element() {
        return Ok(input.elements[0].into());
    } else if !ty.is_memref() {
        return Ok(Data::Array(input.clone()));
    }
    let memref =
        lay_out(&input.shape, ty, owner, budget, mode.is_awkward && !ty.is_dense_memref())?;
    shape::each_index(&input.shape, |index| memref.store(index, input.get(index)?))?;
    Ok(memref.into())
}

/// Memory for an argument. Strides that its type leaves open are dense, or else leave gaps.
fn lay_out(
    extents: &[i64],
    ty: Type<'_>,
    owner: Owner,
    budget: &Budget,
    has_gaps: bool,
) -> Result<MemRef> {
    let layout = ty.layout();
    if layout.is_none() && ty.rank().is_some() {
        return Err(Fault::unsupported(format_args!("the layout of `{ty}`")));
    }
    let gap = i64::from(has_gaps);
    let mut strides = shape::dense_strides(extents);
    let (mut span, mut lowest) = (1i64, 0i64);
    for (dim, &extent) in extents.iter().enumerate().rev() {
        let stride = layout.as_ref().and_then(|layout| layout.strides[dim]);
        let stride = stride.unwrap_or(span.saturating_add(gap));
        let reach = stride.saturating_mul((extent - 1).max(0));
        (span, lowest) =
            (span.saturating_add(reach.saturating_abs()), lowest.saturating_add(reach.min(0)));
        strides[dim] = stride;
    }
    let start = lowest.saturating_neg();
    let offset = layout.and_then(|layout| layout.offset).unwrap_or(start.saturating_add(3 * gap));
    let element = Element::of(ty)?;
    let count = span.saturating_add(offset.saturating_sub(start).max(0));
    let allocation = Allocation::new(count, element, owner, budget)?;
    let base = start.saturating_sub(offset).max(0).saturating_mul(element.size() as i64);
    Ok(MemRef { allocation, base, element, offset, shape: extents.into(), strides })
}
