//! Functions and calls. Every function is an [`Entry`](kerf_kernel_rt::abi::Entry).

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Op, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::outline::estimated_size;
use super::words::words_in;
use super::{Lowering, Program, symbol, types};

/// The stack that recursion may use: half of what Rust gives a new thread.
const STACK_BYTES: usize = 1 << 20;
const MAX_CALL_DEPTH: usize = 10_000;

/// Above this many ops, optimizing takes longer than it is likely to save.
const MAX_OPTIMIZED_OPS: usize = 20_000;

pub(super) fn lower<'m>(program: &mut Program<'m>, function: Op<'m>) -> Result<()> {
    let name = symbol(function.symbol_name().unwrap_or_default());
    let code = Code::new(Builder::before(function), &name, 3, 1);
    let (arguments, results, depth) = (code.parameter(1), code.parameter(2), code.parameter(3));
    let mut lowering = Lowering::new(program, code, FxHashMap::default(), depth);
    lowering.is_very_large = estimated_size(function) > MAX_OPTIMIZED_OPS;

    let parameters = function.body().arguments();
    for parameter in &parameters {
        types::check(function, parameter.ty())?;
    }
    let words = lowering.code.read_words(arguments, &lowering.flat_types(&parameters));
    lowering.unflatten(&parameters, &words);
    let returned = lowering.region(function.region(0))?;
    lowering.code.write_words(results, &returned);
    lowering.code.finish(0);

    let (code, is_very_large) = (lowering.code, lowering.is_very_large);
    if !code.has_loop.get()
        || is_very_large
        || code.function.descendants().len() > MAX_OPTIMIZED_OPS
    {
        code.leave_unoptimized();
    }
    Ok(())
}

impl Code<'_> {
    pub(super) fn leave_unoptimized(&self) {
        self.shorten_live_ranges();
        for name in ["optimize_none", "no_inline"] {
            self.function.set_attribute(name, Attribute::unit(self.context()));
        }
    }
}

impl<'m> Lowering<'m, '_> {
    pub(super) fn call(&mut self, call: func::Call<'m>) -> Result<()> {
        let (op, name) = (*call, call.callee());
        let callee = self.program.calls.callee(op).filter(|f| f.region(0).entry().is_some());
        let Some(callee) = callee else {
            return Err(op.error(format!("`@{}` has no body to compile", kerf_ir::one_line(name))));
        };
        let depth = self.depth_in(op, callee);

        let (arguments, types) = (self.flatten(&op.operands()), self.flat_types(&op.results()));
        let words = self.call_function(&symbol(name), &arguments, &types, depth);
        self.unflatten(&op.results(), &words);
        Ok(())
    }

    /// Calls a function of the source or an outlined one, passes its failure on, and gives its results.
    pub(super) fn call_function(
        &self,
        symbol: &str,
        arguments: &[Value<'m>],
        results: &[Type<'m>],
        depth: Value<'m>,
    ) -> Vec<Value<'m>> {
        let code = &self.code;
        let address = code.stack(results.iter().map(|&ty| words_in(ty)).sum(), 8);
        let operands = [code.parameter(0), code.spill(arguments), address, depth];
        self.propagate(code.call(Some(symbol), &operands, &[code.i32]).result(0));
        code.read_words(address, results)
    }

    /// Only recursion counts towards the limit: other calls need no more stack than if they were
    /// inlined.
    fn depth_in(&mut self, call: Op<'m>, callee: Op<'m>) -> Value<'m> {
        let (code, one) = (&self.code, self.code.index(1));
        let caller = call.ancestors().find(|outer| outer.is(Opcode::Func));
        if !caller.is_some_and(|caller| self.program.calls.is_recursive_call(caller, callee)) {
            return code.select(code.compare(self.depth, Compare::Slt, one), one, self.depth);
        }
        let limit = *self.program.depth_limits.entry(callee).or_insert_with(|| depth_limit(callee));
        let depth = code.add(self.depth, one);
        let too_deep = code.compare(depth, Compare::Sgt, code.index(limit as i64));
        self.fail_if(too_deep, &format!("recursion exceeds the depth limit of {limit} calls"), &[]);
        depth
    }
}

/// How many frames of `function` fit on the stack, by a generous estimate of their size.
fn depth_limit(function: Op<'_>) -> usize {
    let bytes = |op: &Op<'_>| match op.opcode() {
        Opcode::Forall => 2048, // the thread pool's frames may lie between two calls
        _ => op.operands().iter().map(|value| 8 + 24 * value.ty().rank().unwrap_or(0)).sum(),
    };
    let frame = 64 + function.descendants().iter().map(bytes).sum::<usize>();
    (STACK_BYTES / frame).clamp(16, MAX_CALL_DEPTH)
}
