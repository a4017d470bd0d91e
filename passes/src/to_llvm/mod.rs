//! `kerf-to-llvm`: functions on memrefs become functions in the LLVM dialect.
//!
//! One walk does it. A memref turns into a pointer and a few integers rather than a descriptor,
//! whatever MLIR leaves undefined gets a check, and each parallel loop becomes a function that the
//! thread pool can call. [`kerf_kernel_rt::abi`] defines the calling convention.

mod access;
mod arith;
mod blocks;
mod checks;
mod code;
mod contraction;
mod control;
mod cost;
mod dot;
mod function;
mod integers;
mod live_ranges;
mod math;
mod memory;
mod narrow_float;
mod outline;
mod parallel;
mod profile;
mod reshape;
mod types;
mod vector;
mod view;
mod words;
mod work;

use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, List, Location, Module, Op, Result, Type, Value};
use kerf_kernel_rt::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use self::code::Code;
pub use self::profile::Counter;
use self::view::View;
use crate::{CallGraph, marks, viewed};

/// The module attribute that lists the weights, in the order of the context's table.
pub const CONSTANTS: &str = "kerf.constants";

/// The module attribute that lists a location and a message for each check that can fail. `{0}` to
/// `{3}` in a message stand for the numbers that the code reports; `{{` stands for `{`.
pub const FAILURES: &str = "kerf.failures";

/// The module attribute that lists a location and a kind for each kernel that the `profile` option
/// instrumented. The entry after the weights in the context's table then points to one
/// [`Counter`] after another for each.
pub const PROFILED: &str = "kerf.profiled";

/// The symbol of the machine code for a function.
pub fn symbol(function: &str) -> String {
    format!("kerf.{function}")
}

pub(crate) fn run(module: &Module, target: Target, profile: bool) -> Result<()> {
    let context = module.context();
    context.load_dialect("llvm");
    let functions = module.functions();
    let mut program = Program {
        calls: CallGraph::of(module),
        target,
        profiled: profile.then(Vec::new),
        ..Program::default()
    };
    for &function in &functions {
        if function.parent() != Some(module.op()) {
            return Err(function.error("only functions of the top-level module can be compiled"));
        }
    }
    let top_level: Vec<Op> = module.op().blocks().flat_map(|block| block.ops()).collect();
    for global in top_level.iter().copied().filter_map(memref::Global::of) {
        program.add_constant(global)?;
    }
    for &function in functions.iter().filter(|function| function.region(0).entry().is_some()) {
        function::lower(&mut program, function)?;
    }
    for op in top_level.into_iter().filter(|op| op.is(Opcode::Func) || op.is(Opcode::Global)) {
        op.erase();
    }
    let failures = program.failures.iter().map(|(location, message)| {
        Attribute::array(context, &[location.to_attribute(), Attribute::string(context, message)])
    });
    module.op().set_attribute(FAILURES, Attribute::array(context, &failures.collect::<Vec<_>>()));
    module.op().set_attribute(CONSTANTS, Attribute::array(context, &program.constants));
    if let Some(kernels) = &program.profiled {
        module.op().set_attribute(PROFILED, Attribute::array(context, kernels));
    }
    Ok(())
}

/// What the functions of a module share.
#[derive(Default)]
struct Program<'m> {
    target: Target,
    calls: CallGraph<'m>,
    /// How deep the recursion of a function may go.
    depth_limits: FxHashMap<Op<'m>, usize>,
    constants: Vec<Attribute<'m>>,
    constant_numbers: FxHashMap<&'m str, usize>,
    failures: Vec<(Location<'m>, String)>,
    tasks: FxHashMap<parallel::Fingerprint<'m>, String>,
    /// How many functions were cut out of others.
    outlined: usize,
    declared: FxHashSet<String>,
    /// The kernels that count their time and work, if they are to.
    profiled: Option<Vec<Attribute<'m>>>,
}

impl<'m> Program<'m> {
    fn add_constant(&mut self, global: memref::Global<'m>) -> Result<()> {
        let value = global.initial_value().filter(|value| value.ty().is_some());
        let Some(value) = value.filter(|_| global.is_constant()) else {
            return Err(global.error("only constant globals can be compiled"));
        };
        self.constant_numbers.insert(global.symbol(), self.constants.len());
        self.constants.push(value);
        Ok(())
    }
}

/// What a value of the source has become.
#[derive(Clone)]
enum Lowered<'m> {
    /// A number or a vector.
    Plain(Value<'m>),
    View(View<'m>),
}

impl<'m> Lowered<'m> {
    /// The LLVM values that it is made of.
    fn parts(&self) -> Vec<Value<'m>> {
        match self {
            Self::Plain(plain) => vec![*plain],
            Self::View(view) => view.parts().collect(),
        }
    }

    fn map(self, mut change: impl FnMut(Value<'m>) -> Value<'m>) -> Self {
        match self {
            Self::Plain(plain) => Self::Plain(change(plain)),
            Self::View(view) => Self::View(view.map(change)),
        }
    }
}

/// Fills one LLVM function.
struct Lowering<'m, 'p> {
    program: &'p mut Program<'m>,
    code: Code<'m>,
    values: FxHashMap<Value<'m>, Lowered<'m>>,
    /// The depth of recursion, and zero only in the entry function.
    depth: Value<'m>,
    /// If this function is the body of a parallel loop, the number of its first check.
    first_site: Option<i64>,
    /// Whether its long blocks are [outlined](outline).
    is_very_large: bool,
}

impl<'m, 'p> Lowering<'m, 'p> {
    fn new(
        program: &'p mut Program<'m>,
        code: Code<'m>,
        values: FxHashMap<Value<'m>, Lowered<'m>>,
        depth: Value<'m>,
    ) -> Self {
        Self { program, code, values, depth, first_site: None, is_very_large: false }
    }

    fn ops(&mut self, ops: &[Op<'m>]) -> Result<()> {
        ops.iter().try_for_each(|&op| self.op(op))
    }

    fn op(&mut self, op: Op<'m>) -> Result<()> {
        self.code.start_op(op);
        for value in op.results() {
            types::check(op, value.ty())?;
        }
        match op.dialect() {
            // Constants are made where they are used, so tasks need not capture them.
            _ if op.result_count() == 1 && op.result(0).constant().is_some() => Ok(()),
            "arith" if let Some(sum) = op.attribute(marks::DOT).and_then(|_| self.dot(op)) => {
                self.define(op.result(0), sum);
                Ok(())
            }
            "arith" | "index" | "builtin" | "ub" => self.arith(op),
            "math" => self.math(op),
            "vector" => self.vector(op),
            "memref" => self.memory(op),
            "linalg" if op.attribute(marks::ABSORBED).is_some() => Ok(()),
            "linalg" => self.profiled(op, Self::contraction),
            _ => match op.opcode() {
                Opcode::For => self.for_loop(viewed(scf::For::of(op))),
                Opcode::While => self.while_loop(viewed(scf::While::of(op))),
                Opcode::If => self.branch(viewed(scf::If::of(op))),
                Opcode::Parallel | Opcode::Forall => self.profiled(op, Self::parallel),
                Opcode::Call => self.call(viewed(func::Call::of(op))),
                Opcode::Assert => self.assertion(viewed(cf::Assert::of(op))),
                _ => Err(crate::unsupported(op)),
            },
        }
    }

    /// Whether this function is the body of a parallel loop.
    fn is_task(&self) -> bool {
        self.first_site.is_some()
    }

    fn lowered(&self, value: Value<'m>) -> Lowered<'m> {
        match value.constant() {
            Some(constant) => Lowered::Plain(self.code.constant_from(constant)),
            None => self.values[&value].clone(),
        }
    }

    fn plain(&self, value: Value<'m>) -> Value<'m> {
        match self.lowered(value) {
            Lowered::Plain(value) => value,
            Lowered::View(_) => unreachable!("the verifier allows no memref here"),
        }
    }

    fn plains(&self, values: &[Value<'m>]) -> List<Value<'m>> {
        values.iter().map(|&value| self.plain(value)).collect()
    }

    fn view(&self, value: Value<'m>) -> View<'m> {
        match self.lowered(value) {
            Lowered::View(view) => view,
            Lowered::Plain(_) => unreachable!("the verifier wants a memref here"),
        }
    }

    fn define(&mut self, value: Value<'m>, lowered: Value<'m>) {
        self.values.insert(value, Lowered::Plain(lowered));
    }

    /// The LLVM values that carry `values` along a branch or through memory.
    fn flatten(&self, values: &[Value<'m>]) -> Vec<Value<'m>> {
        values.iter().flat_map(|&value| self.lowered(value).parts()).collect()
    }

    /// The types of what [`Self::flatten`] gives.
    fn flat_types(&self, values: &[Value<'m>]) -> Vec<Type<'m>> {
        let types = |value: &Value<'m>| match value.ty().rank().filter(|_| value.ty().is_memref()) {
            Some(rank) => View::part_types(&self.code, rank),
            None => vec![self.code.lower_type(value.ty())],
        };
        values.iter().flat_map(types).collect()
    }

    /// Undoes [`Self::flatten`].
    fn unflatten(&mut self, values: &[Value<'m>], parts: &[Value<'m>]) {
        let mut parts = parts.iter().copied();
        for &value in values {
            let lowered = match value.ty().is_memref() {
                true => Lowered::View(View::from_parts(&self.code, value.ty(), &mut parts)),
                false => Lowered::Plain(parts.next().expect("a part for each value")),
            };
            self.values.insert(value, lowered);
        }
    }

    /// Declares a function of the C library, once.
    fn declare(&mut self, name: &str, signature: &str) {
        if self.program.declared.insert(name.to_owned()) {
            code::declare(Builder::before(self.code.function), name, signature);
        }
    }
}
