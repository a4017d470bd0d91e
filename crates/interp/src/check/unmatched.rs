//! What has changed in a module outside the functions that were run.

use kerf_ir::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::compare_global;
use super::differential::Stop;
use super::symbols::{Symbols, are_identical, is_private};
use super::{FunctionId, Verdict, verdict};
use crate::Limits;
use crate::convention::kerf;
use crate::data::Budget;
use crate::fault::{Cause, Fault};
use crate::global::Global;

/// A verdict of "not checked" for each such change that code outside the module could see.
pub(super) fn verdicts<'m>(
    old: &Symbols<'m>,
    new: &Symbols<'m>,
    limits: Limits,
) -> Vec<(FunctionId, Verdict)> {
    let because = |reason: &str| Fault::new(Cause::Unsupported, reason);
    let mut changes = Vec::new();

    let (known, callees) =
        (old.definitions().map(|it| &it.0).collect::<FxHashSet<_>>(), new.callees());
    for (id, op) in new.definitions() {
        // Lowering renames a function, or adds one that only calls it.
        let original = [kerf::PREFIX, "_mlir_ciface_"]
            .iter()
            .find_map(|prefix| id.name().strip_prefix(prefix));
        let is_lowered = op.is("llvm.func")
            && old.function(&FunctionId::named(original.unwrap_or(id.name()))).is_some();
        if !(known.contains(id) || is_lowered || is_private(*op) || callees.contains(op)) {
            changes.push((*op, because("it is new, so there is nothing to compare it with")));
        }
    }

    let kept: FxHashMap<_, _> = new.other_code().into_iter().map(|op| (op.outline(), op)).collect();
    for op in old.other_code() {
        if !kept.get(&op.outline()).is_some_and(|&other| are_identical(op, other)) {
            changes.push((op, because("it changes, and only a function can be run")));
        }
    }

    let mut globals: FxHashMap<_, _> = globals_of(new).collect();
    for (name, global) in globals_of(old).filter(|(_, global)| !is_private(global.op)) {
        let (op, counterpart) = (global.op, globals.remove(&name));
        if !counterpart.as_ref().is_some_and(|it| are_identical(op, it.op)) {
            let programs = [&old.program, &new.program];
            let compared =
                compare_global(programs, global, counterpart, [None, None], &Budget::new(limits));
            changes.extend(compared.err().map(|fault| (op, fault)));
        }
    }

    let judge = |(op, fault): (Op<'_>, _)| {
        let id = FunctionId::named(op.symbol_name().unwrap_or(op.name()));
        (id, verdict(op, Err(Stop::NotChecked(fault))))
    };
    changes.into_iter().map(judge).collect()
}

/// Each global, under its name and the number of earlier ones of that name.
fn globals_of<'m>(symbols: &Symbols<'m>) -> impl Iterator<Item = ((&'m str, usize), Global<'m>)> {
    let (mut counts, program) = (FxHashMap::<&str, usize>::default(), &symbols.program);
    (0..program.symbols.len()).filter_map(|symbol| Global::of(program, symbol).ok()).map(
        move |global| {
            let name = global.name();
            ((name, *counts.entry(name).and_modify(|count| *count += 1).or_default()), global)
        },
    )
}
