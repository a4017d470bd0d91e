//! Makes up the arguments that a user has left out.

use kerf_ir::{Diagnostic, Module};
use kerf_runtime::{Tensor, TensorRef};

use super::case::TestCase;
use super::input::InputSpec;
use super::search::Search;
use super::seeds::starting_point;
use super::symbols::{FunctionId, Symbols};
use super::values::Distribution;
use super::version::Version;
use super::{CheckOptions, MAX_EFFORT};
use crate::Limits;
use crate::data::Budget;
use crate::exchange::import;
use crate::fault::Result;
use crate::function::of_argument;

/// The inputs that are looked for, of which the first valid one is taken.
const ROUNDS: usize = 2;

/// The arguments of the function `name` that follow those given, the same ones every time.
///
/// Floats lie between 0 and 1. Dynamic extents and integers are such that the call is valid, where a
/// short search finds any.
pub fn complete_inputs(
    module: &Module,
    name: &str,
    given: &[&TensorRef],
) -> kerf_ir::Result<Vec<Tensor>> {
    let mut options = CheckOptions { judges_each_output: false, ..CheckOptions::default() };
    options.limits.steps = MAX_EFFORT / 4;
    let symbols = Symbols::new(module, 1, &options.meanings);
    let op = symbols.function(&FunctionId::named(name));
    let op = op.ok_or_else(|| Diagnostic::error(format!("there is no function @{name}")))?;
    let complete = || -> Result<Vec<Tensor>> {
        let (version, budget) = (Version::new(&symbols, op)?, Budget::new(Limits::default()));
        let mut search = Search::new(&version, &options);
        for (number, (input, &ty)) in given.iter().zip(&version.function.arguments).enumerate() {
            search
                .space
                .given
                .push(import(input, ty, 1, &budget).map_err(|it| of_argument(number, it))?.into());
        }
        if !search.space.parameters.is_empty() {
            search.run(Some(ROUNDS));
        }
        let found = search.valid.first().cloned();
        let first =
            found.clone().unwrap_or_else(|| starting_point(&search.space, 0, &mut search.rng));
        let plain = InputSpec { distribution: Distribution::Unit, ..first };
        let spec = found.filter(|_| search.attempt(&plain).is_err()).unwrap_or(plain);
        Ok(TestCase::generate(&search.space, &spec, &budget)?
            .tensors(&version.function)?
            .split_off(given.len()))
    };
    complete().map_err(|fault| fault.at(op).to_diagnostic(module.context()))
}
