//! A function as a caller outside the program sees it.

use std::rc::Rc;

use kerf_ir::{Op, Type, counted};
use kerf_runtime::TensorRef;

use crate::convention::Convention;
use crate::data::{Array, Budget, Data, Item, Values};
use crate::exchange;
use crate::fault::{Fault, Result};
use crate::global::Global;
use crate::machine::Machine;
use crate::program::Program;

/// It takes and gives arrays of numbers, whether its types say scalar, tensor or memref.
pub(crate) struct Function<'p, 'm> {
    pub program: &'p Program<'m>,
    pub number: usize,
    pub op: Op<'m>,
    /// The function that the types are from: `op`, or the one that it was lowered from.
    pub declared: Op<'m>,
    pub convention: Convention,
    pub arguments: Vec<Type<'m>>,
    pub results: Vec<Type<'m>>,
    pub argument_items: Vec<Item>,
    pub result_items: Vec<Item>,
}

impl<'p, 'm> Function<'p, 'm> {
    pub fn new(program: &'p Program<'m>, op: Op<'m>) -> Result<Self> {
        Self::lowered_from(op, program, op)
    }

    /// `op` as a caller of `declared` calls it.
    pub fn lowered_from(declared: Op<'m>, program: &'p Program<'m>, op: Op<'m>) -> Result<Self> {
        let (arguments, results) =
            signature(declared).ok_or_else(|| Fault::unsupported("this function"))?;
        let items = |types: &[Type<'m>]| {
            types.iter().map(|&ty| Item::comparable(ty, program.vscale)).collect::<Result<_>>()
        };
        let (argument_items, result_items) = (items(&arguments)?, items(&results)?);
        let number = program.resolve(op, op.symbol_name().unwrap_or_default())?;
        let convention = Convention::between(declared, op, program.vscale)?;
        Ok(Self {
            program,
            number,
            op,
            declared,
            convention,
            arguments,
            results,
            argument_items,
            result_items,
        })
    }

    pub fn import(&self, inputs: &[&TensorRef], budget: &Budget) -> Result<Vec<Rc<Array>>> {
        let (wanted, found) = (self.arguments.len(), inputs.len());
        if wanted != found {
            let name = self.op.symbol_name().unwrap_or_default();
            let (wanted, found) = (counted(wanted, "argument"), counted(found, "input"));
            return Err(Fault::undefined(format!("@{name} takes {wanted}, but got {found}")));
        }
        let import = |(number, (input, &ty)): (usize, (&&TensorRef, _))| {
            exchange::import(input, ty, self.program.vscale, budget)
                .map(Rc::new)
                .map_err(|f| of_argument(number, f))
        };
        inputs.iter().zip(&self.arguments).enumerate().map(import).collect()
    }

    pub fn call(&self, machine: &mut Machine<'_, 'm>, arguments: &[Data]) -> Result<Values> {
        let results = self.convention.call(self, machine, arguments)?;
        if results.len() != self.results.len() {
            return Err(Fault::unsupported("a function that ends with an unknown op"));
        }
        Ok(results)
    }

    /// The numbers that its results hold now.
    pub fn flatten(&self, results: &[Data], budget: &Budget) -> Result<Vec<Rc<Array>>> {
        self.result_items
            .iter()
            .zip(results)
            .map(|(item, result)| item.flatten(result, budget))
            .collect()
    }

    /// Whether the function may write, return or free an argument.
    pub fn is_donated(&self, argument: usize) -> bool {
        self.declared.argument_attribute(argument, "kerf.donated").is_some()
    }

    /// The global that `name` means to the function.
    pub fn global(&self, name: &str) -> Option<Global<'m>> {
        Global::of(self.program, self.program.resolve(self.op, name).ok()?).ok()
    }
}

/// The types of a function's arguments and results. An `llvm.func` needs a body for that.
pub(crate) fn signature(function: Op<'_>) -> Option<(Vec<Type<'_>>, Vec<Type<'_>>)> {
    function.signature().or_else(|| {
        let arguments = function.blocks().next()?.arguments();
        let exit = function
            .blocks()
            .filter_map(|block| block.terminator())
            .find(|it| it.is("llvm.return"));
        let results = exit.map(Op::operands).unwrap_or_default();
        let [arguments, results] =
            [arguments, results].map(|all| all.iter().map(|it| it.ty()).collect());
        Some((arguments, results))
    })
}

/// The types of a function's arguments, and those of its results as its front end had them.
pub fn declared_types(function: Op<'_>) -> [Vec<Type<'_>>; 2] {
    let (arguments, results) = signature(function).unwrap_or_default();
    [arguments, if function.signature().is_some() { function.declared_results() } else { results }]
}

pub(crate) fn of_argument(number: usize, mut fault: Fault) -> Fault {
    fault.0.message = format!("argument {number}: {}", fault.0.message);
    fault
}
