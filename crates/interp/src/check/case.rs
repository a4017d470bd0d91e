//! A test case, and all that a caller can see of running it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use kerf_ir::{Position, Type, counted};
use kerf_runtime::Tensor;

use super::constants::Constants;
use super::input::{InputSpace, InputSpec};
use super::symbols::FunctionId;
use crate::arguments::Placement;
use crate::data::{Array, Budget, shape};
use crate::events::Event;
use crate::exchange::export;
use crate::fault::{Fault, Result};
use crate::function::Function;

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
    /// The seed of what external functions and unknown ops give.
    pub outside: u64,
    /// Numbers that are worth trying among those.
    pub constants: Option<Rc<Constants>>,
}

/// A function, and the inputs that it is called with.
pub(super) type Call = (FunctionId, Vec<Rc<Array>>);

/// Something that a caller can look at after a call.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Output {
    Result(usize),
    Argument(usize),
    Global(String),
    /// The numbers that are printed, or passed to code outside.
    Events,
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
    /// The arguments that were freed.
    pub freed: Vec<usize>,
    pub events: Vec<Event>,
    /// The numbers in those as `f64`s, for judging the evidence.
    pub event_numbers: Option<Array>,
    /// Why another run may differ from this one although both are right.
    pub doubt: Option<Fault>,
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
    /// The steps that shortcuts have saved it.
    pub spared: u64,
}

impl TestCase {
    pub fn new(inputs: Vec<Rc<Array>>, has_gaps: bool) -> Self {
        let placement = Placement { has_gaps, ..Placement::default() };
        Self {
            spec: None,
            inputs,
            placement,
            globals: Vec::new(),
            history: Vec::new(),
            outside: 0,
            constants: None,
        }
    }

    pub fn generate(space: &InputSpace, spec: &InputSpec, budget: &Budget) -> Result<Self> {
        let inputs = space.make(spec, budget)?;
        Ok(Self {
            spec: Some(spec.clone()),
            outside: spec.seed,
            constants: Some(space.constants.clone()),
            ..Self::new(inputs, spec.is_perturbed)
        })
    }

    /// Whether the parallel loops under test run backwards.
    pub fn runs_backwards(&self) -> bool {
        self.spec.as_ref().is_none_or(|spec| spec.is_perturbed)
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
    fn digest(&self) -> u64 {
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

impl Effects {
    /// Gives each number the error bound that it has in another run of the same case.
    pub fn take_bounds_from(&mut self, other: &Self) {
        fn copy(to: &mut Rc<Array>, from: &Array) {
            let numbers = Rc::get_mut(to).into_iter().flat_map(|it| &mut it.elements);
            numbers.zip(&from.elements).for_each(|(to, from)| to.error_bound = from.error_bound);
        }
        let own = self
            .results
            .iter_mut()
            .chain(&mut self.arguments)
            .chain(self.globals.iter_mut().map(|it| &mut it.1));
        let others = other
            .results
            .iter()
            .chain(&other.arguments)
            .chain(other.globals.iter().map(|it| &it.1));
        own.zip(others).for_each(|(to, from)| copy(to, from));
        for pair in self.events.iter_mut().zip(&other.events) {
            match pair {
                (Event::Number(_, to), Event::Number(_, from)) => to.error_bound = from.error_bound,
                (Event::Call(to), Event::Call(from)) => to
                    .operands
                    .iter_mut()
                    .zip(&from.operands)
                    .for_each(|(to, from)| copy(&mut to.1, &from.1)),
                _ => {}
            }
        }
    }
}

impl Trial {
    /// Whether it depends on made-up values.
    pub fn calls_outside(&self) -> bool {
        self.effects.events.iter().any(|event| matches!(event, Event::Call(_)))
    }

    /// The same for trials that were given the same.
    pub fn digest(&self) -> u64 {
        self.case.digest() ^ if self.calls_outside() { self.case.outside } else { 0 }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result(number) => write!(f, "result {number}"),
            Self::Argument(number) => write!(f, "argument {number}"),
            Self::Global(name) => write!(f, "@{name}"),
            Self::Events => write!(f, "what it prints or passes on"),
        }
    }
}
