//! Runs the inputs that a prover has found, so that no claim rests on the solver alone.

use std::rc::Rc;

use kerf_ir::{Diagnostic, Module, Op};
use rustc_hash::FxHashMap;

use super::case::{TestCase, Trial};
use super::differential::{DifferentialTest, Stop};
use super::implementation::Implementation;
use super::input::InputSpace;
use super::search::Search;
use super::symbols::{Symbols, is_private};
use super::version::Version;
use super::{
    CheckOptions, Constants, Difference, FunctionId, Memory, Verdict, counterpart, unmatched,
};
use crate::Limits;
use crate::data::{Array, Budget, Element, Extents, Scalar, mask};
use crate::fault::{Cause, Result};

/// The steps for which an input is run to see whether it is valid.
const VALIDITY_STEPS: u64 = 2_000_000;

/// The extents of an argument, and the row-major number and the bits of each element that matters.
pub type PartialInput<'a> = (&'a [usize], &'a [(usize, i64)]);

/// Two versions of a module, ready to be run on given inputs.
pub struct Referee<'m> {
    old: Symbols<'m>,
    new: Symbols<'m>,
    options: &'m CheckOptions,
    memory: Memory,
}

impl<'m> Referee<'m> {
    /// Takes two verified modules.
    pub fn new(
        before: &'m Module,
        after: &'m Module,
        options: &'m CheckOptions,
        memory: Memory,
    ) -> Self {
        let [old, new] = [before, after].map(|module| Symbols::new(module, 1, &options.meanings));
        Self { old, new, options, memory }
    }

    /// The functions that a check would compare, each with its counterpart if it has one.
    pub fn functions(&self) -> kerf_ir::Result<Vec<(FunctionId, Op<'m>, Option<Op<'m>>)>> {
        let mut functions = self.old.subjects(self.options.entry.as_deref())?;
        functions.retain(|(id, op)| !(is_private(*op) && self.new.lacks(id)));
        Ok(functions.into_iter().map(|(id, op)| (id.clone(), op, self.new.function(&id))).collect())
    }

    /// A warning for each change outside those functions that code outside the module could see.
    pub fn other_changes(&self) -> Vec<(FunctionId, Diagnostic)> {
        let all = self
            .options
            .entry
            .is_none()
            .then(|| unmatched::verdicts(&self.old, &self.new, self.options.limits));
        let warning = |(id, verdict)| {
            if let Verdict::NotChecked(why) = verdict { Some((id, why)) } else { None }
        };
        all.into_iter().flatten().filter_map(warning).collect()
    }

    fn before(&self, id: &FunctionId) -> Option<Version<'_, 'm>> {
        Version::new(&self.old, self.old.function(id)?).ok()
    }

    /// The difference that an input shows, if BEFORE runs on it without an error.
    pub fn replay(&self, id: &FunctionId, inputs: &[PartialInput<'_>]) -> Option<Difference> {
        let (before, limits) = (self.before(id)?, self.options.limits);
        let after = counterpart(&before, id, &self.new).ok()?;
        let space = InputSpace::new(&before.function, Constants::of(&[]));
        let mut test = DifferentialTest::new(
            id,
            &before,
            Implementation::Interpreted(&after),
            self.memory,
            limits,
        );
        trials(&before, inputs, limits).flatten().find_map(|trial| match test.run(&trial, &space) {
            Err(Stop::Differs(difference)) => Some(*difference),
            _ => None,
        })
    }

    /// Whether BEFORE raises no error on an input that meets all that its shapes and indices need. If
    /// that is too large to run, no error must be able to depend on what it computes.
    pub fn accepts(&self, id: &FunctionId, inputs: &[PartialInput<'_>]) -> bool {
        let limits = Limits { steps: VALIDITY_STEPS, ..self.options.limits };
        let is_valid = |trial: Result<Trial>| match trial.map_err(|fault| fault.0.cause) {
            Err(Cause::Undefined) => false,
            Err(Cause::Limit) => {
                self.old.function(id).is_some_and(|it| self.old.ops(it).all(ignores_elements))
            }
            _ => true,
        };
        self.before(id).is_none_or(|before| trials(&before, inputs, limits).any(is_valid))
    }

    /// Whether the checker's search finds an input on which BEFORE raises no error.
    pub fn finds_valid_input(&self, id: &FunctionId) -> bool {
        self.before(id).is_some_and(|before| {
            !Search::new(&before, self.options).run(Some(4)).trials.is_empty()
        })
    }
}

/// Runs an input twice. The elements that don't matter are first ones, which can be divided by, and
/// then zeros, which are indices of any tensor that has elements.
fn trials(
    version: &Version<'_, '_>,
    inputs: &[PartialInput<'_>],
    limits: Limits,
) -> impl Iterator<Item = Result<Trial>> {
    [1, 0].into_iter().map(move |filler: u8| {
        let budget = Budget::new(limits);
        let array = |(&(shape, elements), item): (&PartialInput<'_>, &crate::data::Item)| {
            let shape: Extents = shape
                .iter()
                .map(|&extent| extent as i64)
                .chain(item.shape().iter().copied())
                .collect();
            let filler = match item.number {
                Element::Float(format) => format.encode(filler.into()).unwrap_or(0),
                Element::Int(_) => filler.into(),
            };
            let given: FxHashMap<_, _> = elements.iter().copied().collect();
            let bits = |number: usize| {
                given.get(&number).map_or(filler, |&bits| bits as u64 & mask(item.number.bits()))
            };
            Array::from_numbered(&shape, &budget, |number| Ok(Scalar::new(bits(number))))
                .map(Rc::new)
        };
        let inputs = inputs
            .iter()
            .zip(&version.function.argument_items)
            .map(array)
            .collect::<Result<_>>()?;
        version.trial(TestCase::new(inputs, false), &budget)
    })
}

/// Whether an op can only fail for its extents and its scalar operands, and gives no element as a scalar.
fn ignores_elements(op: Op<'_>) -> bool {
    let divides = ["div", "rem"].iter().any(|word| op.name().contains(word))
        && !op.result_types().iter().any(|ty| ty.element().is_float());
    match op.dialect() {
        "arith" | "index" | "linalg" | "math" => !divides,
        "tensor" => !matches!(
            op.name(),
            "tensor.extract" | "tensor.gather" | "tensor.scatter" | "tensor.reshape"
        ),
        _ => matches!(
            op.name(),
            "func.func" | "func.return" | "affine.apply" | "affine.min" | "affine.max"
        ),
    }
}
