//! A test case, and all that a caller can see of running it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use kerf_ir::{Position, Type, counted};
use kerf_runtime::Tensor;

use super::input::{InputSpace, InputSpec};
use super::symbols::{FunctionId, Symbols, is_mutable_global};
use crate::arguments::Placement;
use crate::data::{Allocation, Array, Budget, Data, Element, MemRef, Owner, Values, shape};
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
    pub history: Vec<Call>,
}

/// A function, and the inputs that it is called with.
pub(super) type Call = (FunctionId, Vec<Rc<Array>>);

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
    /// For each result that is a memref, whose memory it is.
    pub provenance: Vec<Option<Provenance>>,
    /// What the function returned to each call of the history, as it is in the end.
    pub earlier_results: Vec<Vec<Rc<Array>>>,
    /// The arguments afterwards. Only memrefs can have changed, and donated ones don't count.
    pub arguments: Vec<Rc<Array>>,
    /// The mutable globals that were used, afterwards.
    pub globals: Vec<(String, Rc<Array>)>,
    /// Where memory was allocated that is neither freed nor returned.
    pub leaks: Vec<Option<Position>>,
}

/// What a caller learns about a returned memref by writing to it.
pub(super) struct Provenance {
    /// The arguments, mutable globals and earlier results that lie in the same buffer.
    pub aliases: Vec<Output>,
    pub is_read_only: bool,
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
        let placement = Placement { has_gaps, ..Placement::default() };
        Self { spec: None, inputs, placement, globals: Vec::new(), history: Vec::new() }
    }

    pub fn generate(space: &InputSpace, spec: &InputSpec, budget: &Budget) -> Result<Self> {
        let inputs = space.make(spec, budget)?;
        Ok(Self { spec: Some(spec.clone()), ..Self::new(inputs, spec.is_perturbed) })
    }

    /// What it takes to repeat the case, beyond its inputs.
    pub fn circumstances(&self) -> Vec<String> {
        let mut parts = Vec::new();
        if let Some(name) = &self.placement.global {
            let arguments = self.placement.aliased.iter();
            parts.extend(
                arguments.map(|(number, _)| format!("when argument {number} lies in @{name}")),
            );
        } else if let [others @ .., (last, _)] = &self.placement.aliased[..] {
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
        (&self.placement.aliased, &self.placement.global).hash(&mut hasher);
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
        let earlier_results = self.replay(&mut machine, &case.history)?;
        let arguments = self.place(&mut machine, case)?;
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
            provenance: (0..results.len())
                .map(|n| self.provenance(&machine, &arguments, &results[..=n]))
                .collect(),
            earlier_results: earlier_results
                .iter()
                .map(|it| snapshots(it))
                .collect::<Result<_>>()?,
            arguments: arguments.iter().enumerate().map(afterwards).collect::<Result<_>>()?,
            globals: self.globals(&machine)?,
            leaks: machine.heap.into_iter().map(|(_, position)| position).collect(),
        })
    }

    /// Makes the calls of a history, and gives the results of those that call this function.
    fn replay(&self, machine: &mut Machine<'_, 'm>, history: &[Call]) -> Result<Vec<Values>> {
        let mut own_results = Vec::new();
        for calls in history.chunk_by(|a, b| a.0 == b.0) {
            let op = self
                .symbols
                .function(&calls[0].0)
                .ok_or_else(|| Fault::unsupported("this call"))?;
            let callee = Function::new(self.function.program, op)?;
            for (_, inputs) in calls {
                let arguments = Placement::default().arguments(&callee, inputs, machine.budget)?;
                let results = machine.call(callee.number, arguments.into())?;
                own_results.extend((op == self.function.op).then_some(results));
                machine.heap.clear();
            }
        }
        Ok(own_results)
    }

    /// Gives the arguments their memory. The reference also watches a buffer that they share.
    fn place(&self, machine: &mut Machine<'_, 'm>, case: &TestCase) -> Result<Vec<Data>> {
        let (function, placement) = (&self.function, &case.placement);
        let global = placement
            .global
            .as_ref()
            .and_then(|name| machine.globals.get(&function.global(name)?.0));
        let global = global.map(Data::memref).transpose()?;
        let buffer = global.map(|memref| memref.allocation.clone());
        let arguments = placement.arguments_in(buffer, function, &case.inputs, machine.budget)?;
        let aliased = placement.aliased.iter().flat_map(|it| arguments[it.0].memref());
        let mut views = aliased.chain(global);
        if let Some(first) = views.next().filter(|_| machine.mode.tracks_error_bounds) {
            first.allocation.is_punned.set(views.any(|other| other.element != first.element));
            machine.shared = Some(first.allocation.clone());
        }
        Ok(arguments)
    }

    /// That of the last of `results`, if it is a memref with elements.
    fn provenance(
        &self,
        machine: &Machine<'_, 'm>,
        arguments: &[Data],
        results: &[Data],
    ) -> Option<Provenance> {
        let (result, earlier) = results.split_last()?;
        let allocation = &result.memref().ok().filter(|it| !it.shape.contains(&0))?.allocation;
        let is_alias = |data: &Data| matches!(data, Data::MemRef(it) if Rc::ptr_eq(&it.allocation, allocation) && !it.shape.contains(&0));
        if allocation.owner == Owner::Constant {
            return Some(Provenance { aliases: Vec::new(), is_read_only: true });
        }
        let arguments = (0..arguments.len())
            .filter(|&n| is_alias(&arguments[n]) && !self.function.is_donated(n));
        let earlier = (0..earlier.len()).filter(|&n| is_alias(&earlier[n]));
        let globals = machine.globals.iter().filter(|it| is_alias(it.1));
        let names =
            globals.filter_map(|(&number, _)| self.function.program.symbols[number].symbol_name());
        let aliases = (arguments.map(Output::Argument))
            .chain(earlier.map(Output::Result))
            .chain(names.map(|name| Output::Global(name.to_owned())));
        Some(Provenance { aliases: aliases.collect(), is_read_only: false })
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
