//! Gives a rank to the unranked tensors that leave an `scf.if` or cross a call, since buffers have
//! one. Such a call gets a copy of its callee for the ranks at hand.

use kerf_dialect::Cast;
use kerf_dialect::casts::narrow_arguments;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Module, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::CallGraph;

/// Past these limits a call keeps its unranked types, which `kerf-bufferize` reports.
const MAX_COPIES: usize = 16;
const MAX_CALL_DEPTH: usize = 256;

pub(super) fn run(module: &Module) {
    let crosses = |op: Op<'_>| {
        matches!(op.opcode(), Opcode::If | Opcode::Call)
            && op
                .operands()
                .iter()
                .chain(&op.results())
                .any(|value| value.ty().is_unranked_tensor())
    };
    if !module.op().descendants().into_iter().any(crosses) {
        return;
    }
    let mut names = FxHashSet::default();
    module.op().walk(|op| names.extend(op.symbol_name().map(str::to_owned)));
    let graph = CallGraph::of(module);
    let (copies, ranks) = Default::default();
    let mut specializer = Specializer { graph, names, copies, ranks };
    for function in module.functions() {
        specializer.visit(function, 0);
    }
}

fn has_unranked_type(function: Op<'_>) -> bool {
    let (inputs, results) = function.signature().unwrap_or_default();
    inputs.into_iter().chain(results).any(Type::is_unranked_tensor)
}

struct Specializer<'m> {
    graph: CallGraph<'m>,
    names: FxHashSet<String>,
    /// The copies of each function so far.
    copies: FxHashMap<Op<'m>, Vec<Op<'m>>>,
    /// The ranks that unranked tensors are known to have.
    ranks: FxHashMap<Value<'m>, usize>,
}

impl<'m> Specializer<'m> {
    /// Works out ranks in the order of the text, and redirects the calls on the way.
    fn visit(&mut self, op: Op<'m>, depth: usize) {
        op.blocks().flat_map(|block| block.ops()).for_each(|inner| self.visit(inner, depth));
        if let Some(callee) = self.graph.callee(op).filter(|&callee| has_unranked_type(callee)) {
            self.redirect(op, callee, depth);
            return;
        }
        for result in op.results().into_iter().filter(|result| result.ty().is_unranked_tensor()) {
            let rank = self.infer(op, result.index());
            self.ranks.extend(rank.map(|rank| (result, rank)));
            if rank.is_some() && op.is(Opcode::If) {
                self.narrow_result(op, result);
            }
        }
    }

    fn narrow_result(&mut self, branch: Op<'m>, result: Value<'m>) {
        let (index, ty) = (result.index(), self.ranked_type(result));
        for end in branch.blocks().filter_map(|side| side.terminator()) {
            end.set_operand(index, Cast::build(Builder::before(end), end.operand(index), ty));
        }
        let (uses, loose) = (result.uses(), result.ty());
        result.set_type(ty);
        let cast = self.loosen(Builder::after(branch), result, loose);
        uses.into_iter().for_each(|each| each.op.set_operand(each.index, cast));
    }

    /// Casts to a type that may have no rank, and remembers the rank.
    fn loosen(&mut self, builder: Builder<'m>, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        let cast = Cast::build(builder, value, ty);
        self.ranks.extend(value.ty().rank().filter(|_| cast != value).map(|rank| (cast, rank)));
        cast
    }

    fn rank(&self, tensor: Value<'m>) -> Option<usize> {
        tensor.ty().rank().or_else(|| self.ranks.get(&tensor).copied())
    }

    fn infer(&self, op: Op<'m>, result: usize) -> Option<usize> {
        let whole_select = arith::Select::of(op).filter(|it| !it.condition().ty().is_tensor());
        let sources: Vec<Value> = match op.opcode() {
            Opcode::If => op.blocks().map(|side| side.yielded_at(result)).collect(),
            _ if let Some(select) = whole_select => vec![select.if_true(), select.if_false()],
            Opcode::TensorCast | Opcode::TensorBitcast => op.operands().to_vec(),
            _ if matches!(op.dialect(), "arith" | "math") => op.operands().to_vec(),
            _ => return None,
        };
        let rank = self.rank(*sources.first()?);
        rank.filter(|_| sources.iter().all(|&source| self.rank(source) == rank))
    }

    /// The type of `value` with its rank, if it has none and that is known.
    fn ranked_type(&self, value: Value<'m>) -> Type<'m> {
        let dynamic = |&rank| Type::tensor(&vec![None; rank], value.ty().element(), None);
        self.ranks
            .get(&value)
            .filter(|_| value.ty().is_unranked_tensor())
            .map_or(value.ty(), dynamic)
    }

    fn with_ranks(&self, op: Op<'m>) -> Vec<Value<'m>> {
        let cast = |value| Cast::build(Builder::before(op), value, self.ranked_type(value));
        op.operands().into_iter().map(cast).collect()
    }

    fn redirect(&mut self, call: Op<'m>, callee: Op<'m>, depth: usize) -> Option<()> {
        let inputs: Vec<Type> =
            call.operands().iter().map(|&value| self.ranked_type(value)).collect();
        let is_ready =
            !inputs.iter().any(|ty| ty.is_unranked_tensor()) && callee.blocks().count() == 1;
        let copy = is_ready.then(|| self.copy_for(callee, &inputs, depth))??;
        let (builder, name) = (Builder::before(call), copy.symbol_name()?);
        let (arguments, types) = (&self.with_ranks(call), &copy.signature()?.1);
        let new = func::NewCall { callee: kerf_dialect::Symbol(name), arguments, types }
            .build_like(builder, call);
        for (old, new) in call.results().into_iter().zip(new.results()) {
            old.replace_uses_with(self.loosen(builder, new, old.ty()));
        }
        call.erase();
        Some(())
    }

    fn copy_for(&mut self, function: Op<'m>, inputs: &[Type<'m>], depth: usize) -> Option<Op<'m>> {
        let copies = self.copies.entry(function).or_default();
        let fits = |copy: &&Op<'m>| copy.signature().is_some_and(|(own, _)| own == inputs);
        if let Some(&copy) = copies.iter().find(fits) {
            return Some(copy);
        }
        if copies.len() >= MAX_COPIES || depth >= MAX_CALL_DEPTH {
            return None;
        }
        let (context, copy) = (function.context(), Builder::before(function).copy(function));
        copies.push(copy);
        let stem = function.symbol_name()?;
        let name =
            (0..).map(|n| format!("{stem}_{n}")).find(|name| self.names.insert(name.clone()))?;
        copy.set_attribute("sym_name", Attribute::string(context, &name));
        copy.set_attribute("sym_visibility", Attribute::string(context, "private"));
        narrow_arguments(copy, inputs);
        self.visit(copy, depth + 1);
        // The calls that lead back here have already taken the results' types as they are.
        if !self.graph.is_recursive(function) {
            let end = copy.body().terminator()?;
            end.set_operands(&self.with_ranks(end));
            let results: Vec<Type> = end.operands().iter().map(|result| result.ty()).collect();
            copy.set_signature(inputs, &results);
        }
        Some(copy)
    }
}
