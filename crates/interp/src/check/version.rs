//! Runs a test case on one version of a function.

use std::rc::Rc;

use kerf_ir::Op;

use super::case::{Call, Effects, Output, Provenance, TestCase, Trial, can_have_elements};
use super::symbols::{FunctionId, Symbols};
use crate::arguments::Placement;
use crate::data::{
    Allocation, Array, Budget, Data, Element, Format, MemRef, Owner, Scalar, Values,
};
use crate::events::{Event, Notation};
use crate::fault::{Fault, Result};
use crate::function::Function;
use crate::global::is_mutable_global;
use crate::machine::{Machine, Mode};

/// A function in its version of the module.
pub(super) struct Version<'a, 'm> {
    pub symbols: &'a Symbols<'m>,
    pub function: Function<'a, 'm>,
    /// The version that this one is compared with, unless it is the reference.
    pub original: Option<&'a Symbols<'m>>,
}

impl<'a, 'm> Version<'a, 'm> {
    pub fn new(symbols: &'a Symbols<'m>, op: Op<'m>) -> Result<Self> {
        Ok(Self { symbols, function: Function::new(&symbols.program, op)?, original: None })
    }

    /// Runs a case as the reference, whose results carry their tolerance.
    pub fn trial(&self, case: TestCase, budget: &Budget) -> Result<Trial> {
        let mode = Mode { tracks_error_bounds: true, is_traced: true, ..Mode::default() };
        let mut effects = self.run(&case, budget, mode)?;
        effects.event_numbers = numbers_in(&effects.events, budget)?;
        Ok(Trial { case, effects, steps: budget.steps_taken(), spared: budget.steps_spared() })
    }

    pub fn run(&self, case: &TestCase, budget: &Budget, mode: Mode) -> Result<Effects> {
        self.run_on(&mut self.machine(case, budget, mode), case)
    }

    pub fn machine<'p>(
        &'p self,
        case: &TestCase,
        budget: &'p Budget,
        mode: Mode,
    ) -> Machine<'p, 'm> {
        self.function.program.trace.take();
        let mut machine = Machine::new(
            self.function.program,
            budget,
            Mode { outside: Some(case.outside), ..mode },
        );
        machine.constants.clone_from(&case.constants);
        machine.original = self.original.map(|symbols| &symbols.program);
        machine
    }

    pub fn run_on(&self, machine: &mut Machine<'_, 'm>, case: &TestCase) -> Result<Effects> {
        let (function, budget) = (&self.function, machine.budget);
        for (name, contents) in &case.globals {
            self.store(machine, name, contents)?;
        }
        let earlier_results = self.replay(machine, &case.history)?;
        let arguments = self.place(machine, case)?;
        let results = function.call(machine, &arguments)?;
        let is_returned = |allocation: &Rc<Allocation>| {
            results.iter().flat_map(Data::memref).any(|it| Rc::ptr_eq(&it.allocation, allocation))
        };
        machine.heap.retain(|(allocation, _)| allocation.is_live() && !is_returned(allocation));
        let is_kept = |number: usize| {
            arguments[number].memref().ok().filter(|_| !function.is_donated(number))
        };
        let freed: Vec<_> = (0..arguments.len())
            .filter(|&it| is_kept(it).is_some_and(|it| !it.allocation.is_live()))
            .collect();
        let afterwards = |number: usize| match is_kept(number).filter(|_| !freed.contains(&number))
        {
            Some(memref) => memref.item.flatten(&arguments[number], budget),
            None => Ok(case.inputs[number].clone()),
        };
        Ok(Effects {
            results: function.flatten(&results, budget)?,
            provenance: (0..results.len())
                .map(|n| self.provenance(machine, &arguments, &results[..=n]))
                .collect(),
            earlier_results: earlier_results
                .iter()
                .map(|it| function.flatten(it, budget))
                .collect::<Result<_>>()?,
            arguments: (0..arguments.len()).map(afterwards).collect::<Result<_>>()?,
            globals: self.globals(machine)?,
            leaks: machine.heap.drain(..).map(|(_, position)| position).collect(),
            events: std::mem::take(&mut machine.events.all),
            event_numbers: None,
            doubt: function.program.trace.borrow().doubt.clone(),
            freed,
        })
    }

    /// The function that `id` names, as a caller of the reference's would call it.
    pub fn other_function(&self, id: &FunctionId) -> Result<Function<'a, 'm>> {
        let op = self.symbols.function(id).ok_or_else(|| Fault::unsupported("this call"))?;
        let declared = self.original.and_then(|it| it.function(id)).filter(|_| op.is("llvm.func"));
        Function::lowered_from(declared.unwrap_or(op), self.function.program, op)
    }

    /// Makes the calls of a history, and gives the results of those that call this function.
    fn replay(&self, machine: &mut Machine<'_, 'm>, history: &[Call]) -> Result<Vec<Values>> {
        let mut own_results = Vec::new();
        for calls in history.chunk_by(|a, b| a.0 == b.0) {
            let callee = self.other_function(&calls[0].0)?;
            for (_, inputs) in calls {
                let arguments = Placement::default().arguments(&callee, inputs, machine.budget)?;
                let results = callee.call(machine, &arguments)?;
                own_results.extend((callee.op == self.function.op).then_some(results));
                machine.heap.clear();
            }
        }
        Ok(own_results)
    }

    /// Gives the arguments their memory. The reference notes whether they share it as different types.
    fn place(&self, machine: &Machine<'_, 'm>, case: &TestCase) -> Result<Vec<Data>> {
        let (function, placement) = (&self.function, &case.placement);
        let global = placement
            .global
            .as_ref()
            .and_then(|name| machine.globals.get(&function.global(name)?.symbol));
        let global = global.map(Data::memref).transpose()?;
        let buffer = global.map(|memref| memref.allocation.clone());
        let arguments = placement.arguments_in(buffer, function, &case.inputs, machine.budget)?;
        let aliased = placement.aliased.iter().flat_map(|it| arguments[it.0].memref());
        let mut views = aliased.chain(global);
        if let Some(first) = views.next().filter(|_| machine.mode.tracks_error_bounds) {
            first.allocation.is_punned.set(views.any(|other| other.item != first.item));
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
        let is_memref = self.function.results[earlier.len()].is_memref();
        let memref = result.memref().ok().filter(|it| is_memref && !it.shape.contains(&0))?;
        let allocation = Some(&memref.allocation).filter(|it| !it.may_be_alias.get())?;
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
    fn store(&self, machine: &mut Machine<'_, 'm>, name: &str, contents: &Rc<Array>) -> Result<()> {
        let Some(global) = self.function.global(name).filter(|it| is_mutable_global(it.op)) else {
            return Ok(());
        };
        let contents = global.item.unflatten(contents, machine.budget)?;
        let memref = MemRef::allocate(&contents.shape, global.item, Owner::Other, machine.budget)?;
        memref.initialize(&contents)?;
        machine.globals.insert(global.symbol, memref.into());
        Ok(())
    }

    fn globals(&self, machine: &Machine<'_, 'm>) -> Result<Vec<(String, Rc<Array>)>> {
        let mut globals = Vec::new();
        for (&number, data) in &machine.globals {
            let global = self.function.program.symbols[number];
            if is_mutable_global(global) {
                let name = global.symbol_name().unwrap_or_default().to_owned();
                globals.push((name, data.memref()?.item.flatten(data, machine.budget)?));
            }
        }
        globals.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(globals)
    }

    /// The results, memref arguments, globals and events of a call, less those that can't have elements.
    pub fn outputs<'e>(&self, effects: &'e Effects) -> Vec<(Output, Element, &'e Array)> {
        let function = &self.function;
        let results =
            (0..function.results.len()).filter(|&n| can_have_elements(function.results[n]));
        let results = results
            .map(|n| (Output::Result(n), function.result_items[n].number, &*effects.results[n]));
        let is_judged = |&n: &usize| {
            function.arguments[n].is_memref() && can_have_elements(function.arguments[n])
        };
        let arguments = (0..function.arguments.len()).filter(is_judged);
        let arguments = arguments.map(|n| {
            (Output::Argument(n), function.argument_items[n].number, &*effects.arguments[n])
        });
        let globals = effects.globals.iter().filter_map(|(name, array)| {
            let global = function.global(name).filter(|it| !it.extents.contains(&0))?;
            Some((Output::Global(name.clone()), global.item.number, &**array))
        });
        let events = effects
            .event_numbers
            .iter()
            .map(|it| (Output::Events, Element::Float(Format::F64), it));
        results.chain(arguments).chain(globals).chain(events).collect()
    }
}

/// That there are events is settled whatever their numbers are, so a 1 comes first.
fn numbers_in(events: &[Event], budget: &Budget) -> Result<Option<Array>> {
    let mut numbers = vec![Scalar::new(1f64.to_bits())];
    let mut add = |element: Element, number: Scalar| {
        let value =
            element.format().map_or(number.bits as f64, |format| format.decode(number.bits));
        numbers.push(Scalar { bits: value.to_bits(), ..number });
    };
    for event in events {
        match event {
            Event::Text(_) => {}
            Event::Number(notation, number) => add(Notation::element(*notation), *number),
            Event::Call(call) => call
                .operands
                .iter()
                .for_each(|(element, it)| it.elements.iter().for_each(|&it| add(*element, it))),
        }
    }
    (!events.is_empty())
        .then(|| Array::from_slice(&[numbers.len() as i64], &numbers, budget))
        .transpose()
}
