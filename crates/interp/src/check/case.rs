//! A test case, and all that a caller can see of running it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use kerf_ir::{Position, Type, counted};
use kerf_runtime::Tensor;

use super::input::{InputSpace, InputSpec};
use super::symbols::{FunctionId, Symbols, is_mutable_global};
use crate::arguments::Placement;
use crate::data::{Allocation, Array, Budget, Data, Element, MemRef, Owner, shape};
use crate::exchange::export;
use crate::fault::{Fault, Result};
use crate::machine::{Machine, Mode};
use crate::ops::global_type;
use crate::run::Function;

/// One call of the function under test, and what leads up to it.
#[derive(Clone)]
pub(super) struct TestCase {
    /// `None` for inputs that the user gave.
    pub spec: Option<InputSpec>,
    pub inputs: Vec<Rc<Array>>,
    pub placement: Placement,
    /// What code outside the module has stored in its public globals.
    pub globals: Vec<(String, Rc<Array>)>,
    /// The calls that come first, and leave their state in the globals.
    pub history: Vec<(FunctionId, Vec<Rc<Array>>)>,
}

/// Something that a caller can look at after a call.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Output {
    Result(usize),
    Argument(usize),
    Global(String),
}

/// All that a caller can see of a call.
#[derive(Default)]
pub(super) struct Effects {
    pub results: Vec<Rc<Array>>,
    /// What the function returned to the first call of the history, as it is in the end.
    pub first_results: Vec<Rc<Array>>,
    /// The arguments afterwards. Only memrefs can have changed, and donated ones don't count.
    pub arguments: Vec<Rc<Array>>,
    /// The mutable globals that were used, afterwards.
    pub globals: Vec<(String, Rc<Array>)>,
    /// Where memory was allocated that is neither freed nor returned.
    pub leaks: Vec<Option<Position>>,
}

/// A test case that is valid for the reference, with what it gave.
pub(super) struct Trial {
    pub case: TestCase,
    pub effects: Effects,
    pub steps: u64,
}

/// A function in its version of the module.
pub(super) struct Version<'a, 'm> {
    pub symbols: &'a Symbols<'m>,
    pub function: Function<'a, 'm>,
}

impl TestCase {
    pub fn new(inputs: Vec<Rc<Array>>, has_gaps: bool) -> Self {
        let placement = Placement { has_gaps, aliased: Vec::new() };
        Self { spec: None, inputs, placement, globals: Vec::new(), history: Vec::new() }
    }

    pub fn generate(space: &InputSpace, spec: &InputSpec, budget: &Budget) -> Result<Self> {
        let inputs = space.make(spec, budget)?;
        Ok(Self { spec: Some(spec.clone()), ..Self::new(inputs, spec.is_perturbed) })
    }

    /// What it takes to repeat the case, beyond its inputs.
    pub fn circumstances(&self) -> Vec<String> {
        let mut parts = Vec::new();
        if let [others @ .., (last, _)] = &self.placement.aliased[..] {
            let others: Vec<_> = others.iter().map(|it| it.0.to_string()).collect();
            let is_shifted = self.placement.aliased.iter().any(|it| it.1 != 0);
            let how = if is_shifted { "overlap" } else { "are one buffer" };
            parts.push(format!("when arguments {} and {last} {how}", others.join(", ")));
        }
        parts.extend(self.globals.iter().map(|(name, _)| format!("after a store to @{name}")));
        let calls = self.history.chunk_by(|a, b| a.0 == b.0);
        parts.extend(calls.map(|calls| {
            format!("after {} of @{}", counted(calls.len(), "call"), calls[0].0.name())
        }));
        parts
    }

    /// The same for cases that hold the same data and calls.
    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let stored = self.globals.iter().map(|it| &it.1);
        for array in
            self.inputs.iter().chain(stored).chain(self.history.iter().flat_map(|it| &it.1))
        {
            array.shape.hash(&mut hasher);
            array.elements.iter().for_each(|element| hasher.write_u64(element.bits));
        }
        self.history.iter().for_each(|(function, _)| function.hash(&mut hasher));
        self.placement.aliased.hash(&mut hasher);
        hasher.finish()
    }

    /// The first argument without elements, of those whose types allow some.
    pub fn empty_argument(&self, function: &Function<'_, '_>) -> Option<usize> {
        let mut pairs = self.inputs.iter().zip(&function.arguments);
        pairs.position(|(input, &ty)| input.elements.is_empty() && can_have_elements(ty))
    }

    pub fn tensors(&self, function: &Function<'_, '_>) -> Result<Vec<Tensor>> {
        self.inputs.iter().zip(&function.arguments).map(|(input, &ty)| export(input, ty)).collect()
    }
}

pub(super) fn can_have_elements(ty: Type<'_>) -> bool {
    !shape::of_type(ty).contains(&0)
}

impl<'a, 'm> Version<'a, 'm> {
    pub fn new(symbols: &'a Symbols<'m>, op: kerf_ir::Op<'m>) -> Result<Self> {
        Ok(Self { symbols, function: Function::new(&symbols.program, op)? })
    }

    /// Runs a case as the reference, whose results carry their tolerance.
    pub fn trial(&self, case: TestCase, budget: &Budget) -> Result<Trial> {
        let mode = Mode { tracks_error_bounds: true, is_traced: true, ..Mode::default() };
        let effects = self.run(&case, budget, mode)?;
        Ok(Trial { case, effects, steps: budget.steps_taken() })
    }

    pub fn run(&self, case: &TestCase, budget: &Budget, mode: Mode) -> Result<Effects> {
        let function = &self.function;
        function.program.trace.take();
        let mut machine = Machine::new(function.program, budget, mode);
        for (name, contents) in &case.globals {
            self.store(&mut machine, name, contents)?;
        }
        let mut first_results = None;
        for (id, inputs) in &case.history {
            let op = self.symbols.function(id).ok_or_else(|| Fault::unsupported("this call"))?;
            let callee = Function::new(function.program, op)?;
            let arguments = Placement::default().arguments(&callee, inputs, budget)?;
            let results = machine.call(callee.number, arguments.into())?;
            first_results.get_or_insert(if op == function.op { results } else { [][..].into() });
            machine.heap.clear();
        }
        let arguments = case.placement.arguments(function, &case.inputs, budget)?;
        if let Some(&(number, _)) =
            case.placement.aliased.first().filter(|_| mode.tracks_error_bounds)
        {
            machine.shared = Some(arguments[number].memref()?.allocation.clone());
        }
        let results = machine.call(function.number, arguments[..].into())?;
        let is_returned = |allocation: &Rc<Allocation>| {
            results.iter().flat_map(Data::memref).any(|it| Rc::ptr_eq(&it.allocation, allocation))
        };
        machine.heap.retain(|(allocation, _)| allocation.is_live() && !is_returned(allocation));
        let snapshots =
            |all: &[Data]| all.iter().map(|it| it.snapshot(budget)).collect::<Result<_>>();
        let afterwards = |(number, argument): (usize, &Data)| match argument {
            Data::MemRef(_) if !function.is_donated(number) => argument.snapshot(budget),
            _ => Ok(case.inputs[number].clone()),
        };
        Ok(Effects {
            results: snapshots(&results)?,
            first_results: snapshots(&first_results.unwrap_or_default())?,
            arguments: arguments.iter().enumerate().map(afterwards).collect::<Result<_>>()?,
            globals: self.globals(&machine)?,
            leaks: machine.heap.into_iter().map(|(_, position)| position).collect(),
        })
    }

    /// Fills a global as code outside the module would, if this version lets it.
    fn store(&self, machine: &mut Machine<'_, 'm>, name: &str, contents: &Array) -> Result<()> {
        let global = self.function.global(name).filter(|&(_, op)| is_mutable_global(op));
        let Some((number, global)) = global else { return Ok(()) };
        let element = Element::of(global_type(global)?)?;
        let memref = MemRef::allocate(&contents.shape, element, Owner::Other, machine.budget)?;
        shape::each_index(&contents.shape, |index| memref.store(index, contents.get(index)?))?;
        machine.globals.insert(number, memref.into());
        Ok(())
    }

    fn globals(&self, machine: &Machine<'_, 'm>) -> Result<Vec<(String, Rc<Array>)>> {
        let mut globals = Vec::new();
        for (&number, data) in &machine.globals {
            let global = self.function.program.symbols[number];
            if is_mutable_global(global) {
                let name = global.symbol_name().unwrap_or_default().to_owned();
                globals.push((name, data.snapshot(machine.budget)?));
            }
        }
        globals.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(globals)
    }

    /// The results, memref arguments and globals of a call, with their types.
    pub fn outputs<'e>(&self, effects: &'e Effects) -> Vec<(Output, Type<'m>, &'e Array)> {
        let function = &self.function;
        let results = function.results.iter().zip(&effects.results).enumerate();
        let results = results.map(|(n, (&ty, array))| (Output::Result(n), ty, &**array));
        let arguments = function.arguments.iter().zip(&effects.arguments).enumerate();
        let arguments = arguments
            .filter(|(_, (ty, _))| ty.is_memref())
            .map(|(n, (&ty, array))| (Output::Argument(n), ty, &**array));
        let globals = effects.globals.iter().filter_map(|(name, array)| {
            let ty = global_type(function.global(name)?.1).ok()?;
            Some((Output::Global(name.clone()), ty, &**array))
        });
        results.chain(arguments).chain(globals).collect()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result(number) => write!(f, "result {number}"),
            Self::Argument(number) => write!(f, "argument {number}"),
            Self::Global(name) => write!(f, "@{name}"),
        }
    }
}
