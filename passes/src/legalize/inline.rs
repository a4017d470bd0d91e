//! Puts the bodies of functions in the place of their calls, and folds nothing.
//!
//! A program is inlined whole if that stays within a budget. Otherwise only small functions and
//! those with one caller are, which can't make it grow by more than a constant factor.

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Builder, Module, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::entry_points;
use crate::CallGraph;

/// Inlining a whole program may multiply its ops by this much, and add this many.
const MAX_GROWTH_FACTOR: usize = 256;
const MAX_ADDED_OPS: usize = 200_000;

/// The result may be as large as this many of its largest function. In a chain of public
/// functions, each would otherwise hold all the earlier ones.
const MAX_LARGE_FUNCTIONS: usize = 16;

/// A function with at most this many ops, counting what is inlined into it, is small.
const SMALL_OPS: usize = 64;

/// A function whose regions nest more deeply stays, since passes recurse over regions.
const MAX_NESTING: usize = 32;

pub(super) fn run(module: &Module) {
    let (graph, roots) = (CallGraph::of(module), entry_points(module));
    let written = graph.callees_first().map(|function| Size::of(function).ops).sum::<usize>();
    let mut plan = Plan::new(&graph, &roots, usize::MAX);
    if !plan.is_affordable(written) {
        plan = Plan::new(&graph, &roots, SMALL_OPS);
    }
    // Only what stays is filled, from the top down, so that a chain of calls is copied once.
    for function in
        plan.staying().into_iter().filter(|function| !plan.affine_scopes.contains(function))
    {
        let mut pending = function.descendants();
        while let Some(op) = pending.pop() {
            if let Some(callee) = graph.callee(op).filter(|&callee| plan.inlines(op, callee)) {
                pending.extend(replace_call(op, callee));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Size {
    ops: usize,
    nesting: usize,
}

impl Size {
    fn of(op: Op<'_>) -> Self {
        let inner = op.blocks().flat_map(Block::ops).map(Self::of);
        inner.fold(Self { ops: 1, nesting: 0 }, |whole, part| whole.with(part, 1))
    }

    /// With `part` added inside this many regions.
    fn with(self, part: Self, depth: usize) -> Self {
        Self {
            ops: self.ops.saturating_add(part.ops),
            nesting: self.nesting.max(depth + part.nesting),
        }
    }
}

/// Which functions are inlined, and how large each function then is.
struct Plan<'m, 'g> {
    graph: &'g CallGraph<'m>,
    /// The functions that stay even if no call of them does.
    roots: &'g FxHashSet<Op<'m>>,
    inlined: FxHashSet<Op<'m>>,
    sizes: FxHashMap<Op<'m>, Size>,
    /// What is valid in an `affine` op depends on the function around it, so these are left alone.
    affine_scopes: FxHashSet<Op<'m>>,
}

impl<'m, 'g> Plan<'m, 'g> {
    /// Inlines the functions that have one caller, or at most `max_ops` ops.
    fn new(graph: &'g CallGraph<'m>, roots: &'g FxHashSet<Op<'m>>, max_ops: usize) -> Self {
        let affine_scopes = graph.callees_first().filter(|&f| has_affine_control(f)).collect();
        let (inlined, sizes) = Default::default();
        let mut plan = Self { graph, roots, inlined, sizes, affine_scopes };
        for function in graph.callees_first() {
            let mut size = Size::of(function);
            for (call, callee) in plan.inlined_calls(function) {
                let depth = call.ancestors().skip(1).take_while(|&op| op != function).count();
                size = size.with(plan.sizes[&callee], depth);
            }
            let moves = !roots.contains(&function) && graph.calls_of(function).nth(1).is_none();
            if plan.can_inline(function)
                && size.nesting <= MAX_NESTING
                && (moves || size.ops <= max_ops)
            {
                plan.inlined.insert(function);
            }
            plan.sizes.insert(function, size);
        }
        plan
    }

    fn can_inline(&self, function: Op<'m>) -> bool {
        let returns = |block: Block<'m>| block.terminator().is_some_and(|op| op.is(Opcode::Return));
        function.blocks().map(returns).eq([true])
            && function.attribute("no_inline").is_none()
            && !self.affine_scopes.contains(&function)
            && !self.graph.is_recursive(function)
    }

    fn inlines(&self, call: Op<'m>, callee: Op<'m>) -> bool {
        self.inlined.contains(&callee) && call.attribute("no_inline").is_none()
    }

    fn inlined_calls(&self, function: Op<'m>) -> Vec<(Op<'m>, Op<'m>)> {
        let calls =
            self.graph.calls_in(function).filter(|_| !self.affine_scopes.contains(&function));
        calls.filter(|&(call, callee)| self.inlines(call, callee)).collect()
    }

    /// The functions that are still needed afterwards.
    fn staying(&self) -> Vec<Op<'m>> {
        let calls = self.graph.callees_first().flat_map(|function| self.inlined_calls(function));
        let gone: FxHashSet<Op> = calls.map(|(call, _)| call).collect();
        let stays = |&function: &Op<'m>| {
            self.roots.contains(&function)
                || self.graph.calls_of(function).any(|call| !gone.contains(&call))
        };
        self.graph.callees_first().filter(stays).collect()
    }

    /// Whether the result is within the budget of a program with this many ops.
    fn is_affordable(&self, written: usize) -> bool {
        let sizes: Vec<usize> =
            self.staying().iter().map(|function| self.sizes[function].ops).collect();
        let total = sizes.iter().copied().fold(0, usize::saturating_add);
        let largest = sizes.into_iter().max().unwrap_or(0);
        total <= written * MAX_GROWTH_FACTOR
            && total <= written + MAX_ADDED_OPS
            && total <= (written + largest) * MAX_LARGE_FUNCTIONS
    }
}

fn has_affine_control(function: Op<'_>) -> bool {
    let is_arithmetic = |op: &Op<'_>| {
        op.region_count() == 0 && op.operands().iter().all(|operand| operand.ty().is_index())
    };
    function.descendants().iter().any(|op| op.dialect() == "affine" && !is_arithmetic(op))
}

/// Replaces `call` with a copy of the callee's body, and gives the new ops. They keep their own
/// line, and take the call's if they have none.
fn replace_call<'m>(call: Op<'m>, callee: Op<'m>) -> Vec<Op<'m>> {
    let copy = Builder::before(call).copy(callee);
    let body = copy.body();
    for (parameter, argument) in body.arguments().into_iter().zip(call.operands()) {
        parameter.replace_uses_with(argument);
    }
    let mut ops = Vec::new();
    for op in body.ops().filter(|op| op.next().is_some()) {
        op.move_before(call);
        op.walk(|inner| ops.push(inner));
    }
    for op in ops.iter().filter(|op| op.location().position().is_none()) {
        op.set_location(call.location());
    }
    call.replace_with(&body.yielded());
    copy.erase();
    ops
}
