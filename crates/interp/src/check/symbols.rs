//! The functions and globals of one version of a module, and which of them use which.

use std::cell::OnceCell;

use kerf_ir::{Attribute, Block, Module, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Meanings;
use crate::convention::kerf;
use crate::global::is_global;
use crate::program::{Program, is_function, symbol_used_by};

/// Names a function in every version of a module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId {
    name: String,
    /// How many functions of that name come before it, in other nested modules.
    occurrence: usize,
}

impl FunctionId {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), occurrence: 0 }
    }

    /// The function's name, without the `@`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

pub(super) struct Symbols<'m> {
    pub module: &'m Module,
    pub program: Program<'m>,
    functions: Vec<(FunctionId, Op<'m>)>,
    by_id: FxHashMap<FunctionId, Op<'m>>,
    /// The names of symbols of other kinds, such as `gpu.func`.
    other_names: FxHashSet<&'m str>,
    /// For each mutable global, the entry points that may write it.
    writers: OnceCell<FxHashMap<Op<'m>, Vec<FunctionId>>>,
}

impl<'m> Symbols<'m> {
    pub fn new(module: &'m Module, vscale: i64, meanings: &Meanings) -> Self {
        let mut counts = FxHashMap::<&str, usize>::default();
        let identify = |op: Op<'m>| {
            let name = op.symbol_name().unwrap_or_default();
            let occurrence = *counts.entry(name).and_modify(|count| *count += 1).or_default();
            (FunctionId { occurrence, ..FunctionId::named(name) }, op)
        };
        let program = Program::new(module, vscale, meanings);
        let in_order = program.symbols.iter().rev().copied();
        let functions: Vec<_> = in_order.filter(|&op| is_function(op)).map(identify).collect();
        let by_id = functions.iter().cloned().collect();
        let others = program.symbols.iter().filter(|&&op| !is_function(op));
        let other_names = others.filter_map(|op| op.symbol_name()).collect();
        Self { module, program, functions, by_id, other_names, writers: OnceCell::new() }
    }

    pub fn function(&self, id: &FunctionId) -> Option<Op<'m>> {
        let compiled = || FunctionId { name: format!("{}{}", kerf::PREFIX, id.name), ..*id };
        self.by_id
            .get(id)
            .or_else(|| self.by_id.get(&compiled()).filter(|it| it.is("llvm.func")))
            .copied()
    }

    /// Whether a function is gone, and has not just become another kind of op.
    pub fn lacks(&self, id: &FunctionId) -> bool {
        self.function(id).is_none() && !self.other_names.contains(id.name())
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = &(FunctionId, Op<'m>)> {
        self.functions.iter().filter(|(_, op)| op.region(0).entry().is_some())
    }

    /// The functions that some other function calls.
    pub fn callees(&self) -> FxHashSet<Op<'m>> {
        let of = |&(_, op): &(_, Op<'m>)| self.used_by(op).into_iter().filter(move |&it| it != op);
        self.functions.iter().flat_map(of).collect()
    }

    /// The function called `entry`, or else the entry points.
    pub fn subjects(&self, entry: Option<&str>) -> kerf_ir::Result<Vec<(FunctionId, Op<'m>)>> {
        let Some(entry) = entry else { return Ok(self.entry_points()) };
        let named: Vec<_> =
            self.definitions().filter(|(id, _)| id.name() == entry).cloned().collect();
        let missing =
            || kerf_ir::Diagnostic::error(format!("there is no function @{entry} with a body"));
        if named.is_empty() { Err(missing()) } else { Ok(named) }
    }

    /// The functions to check. A private one is checked through its callers, since a pass may fit
    /// it to them, unless its address is taken or no chosen function leads to it.
    pub fn entry_points(&self) -> Vec<(FunctionId, Op<'m>)> {
        let (callees, mut reached) = (self.callees(), FxHashSet::default());
        let constants =
            self.module.op().descendants().into_iter().filter(|op| op.is("func.constant"));
        let callbacks: FxHashSet<_> = constants.filter_map(|op| self.named_by(op)).collect();
        let is_outermost =
            |op: Op<'m>| !is_private(op) || !callees.contains(&op) || callbacks.contains(&op);
        for &(_, op) in self.definitions().filter(|it| is_outermost(it.1)) {
            self.reach(op, &mut reached);
        }
        let mut is_chosen = |op| is_outermost(op) || !self.reach(op, &mut reached).is_empty();
        self.definitions().filter(|it| is_chosen(it.1)).cloned().collect()
    }

    /// A function, and then the functions and globals that it leads to.
    pub fn closure(&self, function: Op<'m>) -> Vec<Op<'m>> {
        self.reach(function, &mut FxHashSet::default())
    }

    /// Every op of a function and of what it leads to.
    pub fn ops(&self, function: Op<'m>) -> impl Iterator<Item = Op<'m>> + use<'m> {
        self.closure(function).into_iter().flat_map(Op::descendants)
    }

    /// The entry points that may write a mutable global.
    pub fn writers(&self, global: Op<'m>) -> &[FunctionId] {
        let writers = self.writers.get_or_init(|| {
            let mut writers = FxHashMap::<_, Vec<_>>::default();
            for (id, function) in self.entry_points() {
                let ops = self.ops(function);
                let may_write = |op: &Op<'m>| {
                    let is_only_read = || {
                        op.results()
                            .iter()
                            .flat_map(|it| it.users())
                            .all(|user| user.name().ends_with(".load"))
                    };
                    op.is("ml_program.global_store")
                        || op.dialect() != "ml_program"
                            && symbol_used_by(*op).is_some()
                            && !is_only_read()
                };
                let written: FxHashSet<_> =
                    ops.filter(may_write).filter_map(|op| self.named_by(op)).collect();
                written.into_iter().for_each(|it| writers.entry(it).or_default().push(id.clone()));
            }
            writers
        });
        writers.get(&global).map_or(&[], Vec::as_slice)
    }

    /// Code outside any function, which the interpreter has no way to call.
    pub fn other_code(&self) -> Vec<Op<'m>> {
        let (mut pending, mut code) = (vec![self.module.op()], Vec::new());
        while let Some(op) = pending.pop() {
            let is_script = matches!(op.dialect(), "transform" | "pdl");
            let is_declaration =
                op.symbol_name().is_some() && op.blocks().next().is_none() || is_global(op);
            if op.is("builtin.module") {
                pending.extend(op.blocks().flat_map(Block::ops));
            } else if !(is_function(op) || is_script || is_declaration || is_private(op)) {
                code.push(op);
            }
        }
        code.reverse();
        code
    }

    /// Adds what `function` leads to, and returns those of them that are new.
    fn reach(&self, function: Op<'m>, reached: &mut FxHashSet<Op<'m>>) -> Vec<Op<'m>> {
        let mut found: Vec<_> = reached.insert(function).then_some(function).into_iter().collect();
        let mut next = 0;
        while let Some(&symbol) = found.get(next) {
            found.extend(self.used_by(symbol).into_iter().filter(|&used| reached.insert(used)));
            next += 1;
        }
        found
    }

    fn used_by(&self, symbol: Op<'m>) -> Vec<Op<'m>> {
        let mut used = Vec::new();
        symbol.walk(|op| used.extend(self.named_by(op)));
        used
    }

    /// The function that an op calls, or the global that it gets.
    pub fn named_by(&self, op: Op<'m>) -> Option<Op<'m>> {
        Some(self.program.symbols[self.program.resolve(op, symbol_used_by(op)?).ok()?])
    }

    /// Whether a function, or anything that it leads to, depends on `vscale`.
    pub fn is_scalable(&self, function: Op<'m>) -> bool {
        let is_scalable = |ty: Type<'_>| ty.has_scalable_axis() || ty.element().has_scalable_axis();
        self.ops(function).any(|op| {
            let mut values = op.results().into_iter().chain(op.blocks().flat_map(Block::arguments));
            op.name().ends_with(".vscale") || values.any(|value| is_scalable(value.ty()))
        })
    }
}

pub(super) fn is_private(symbol: Op<'_>) -> bool {
    let is_local = |linkage: Attribute<'_>| {
        ["<private>", "<internal>"].iter().any(|it| linkage.to_string().ends_with(it))
    };
    symbol.attribute("sym_visibility").and_then(Attribute::as_str) == Some("private")
        || symbol.attribute("linkage").is_some_and(is_local)
}

/// Whether two ops, perhaps of different contexts, differ in nothing but their locations.
pub(super) fn are_identical(first: Op<'_>, second: Op<'_>) -> bool {
    fn attributes(op: Op<'_>) -> impl Iterator<Item = Attribute<'_>> {
        op.descendants().into_iter().flat_map(Op::attributes).map(|(_, attribute)| attribute)
    }
    let have_same_data = |(a, b): (Attribute<'_>, Attribute<'_>)| match (a.elements(), b.elements())
    {
        (Some(a), Some(b)) => a.bytes() == b.bytes(),
        _ => a.ty().is_none() || a.to_string() == b.to_string(),
    };
    first.outline() == second.outline()
        && attributes(first).zip(attributes(second)).all(have_same_data)
}
