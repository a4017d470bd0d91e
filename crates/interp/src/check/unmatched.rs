//! What has changed in a module outside the functions that were run.

use kerf_ir::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::compare_global;
use super::differential::Stop;
use super::symbols::{Symbols, are_identical, is_private, outline};
use super::{FunctionId, Verdict, verdict};
use crate::Limits;
use crate::data::Budget;
use crate::fault::{Cause, Fault};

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
        if !(known.contains(id) || is_private(*op) || callees.contains(op)) {
            changes.push((*op, because("it is new, so there is nothing to compare it with")));
        }
    }

    let kept: FxHashMap<_, _> = new.other_code().into_iter().map(|op| (outline(op), op)).collect();
    for op in old.other_code() {
        if !kept.get(&outline(op)).is_some_and(|&other| are_identical(op, other)) {
            changes.push((op, because("it changes, and only a `func.func` can be run")));
        }
    }

    let globals: FxHashMap<_, _> = globals_of(new).collect();
    for (name, global) in globals_of(old).filter(|&(_, global)| !is_private(global)) {
        let counterpart = globals.get(&name).copied();
        if !counterpart.is_some_and(|it| are_identical(global, it)) {
            let compared = compare_global(global, counterpart, [None, None], &Budget::new(limits));
            changes.extend(compared.err().map(|fault| (global, fault)));
        }
    }

    let judge = |(op, fault): (Op<'_>, _)| {
        let id = FunctionId::named(op.symbol_name().unwrap_or(op.name()));
        (id, verdict(op, Err(Stop::NotChecked(fault))))
    };
    changes.into_iter().map(judge).collect()
}

/// Each global, under its name and the number of earlier ones of that name.
fn globals_of<'m>(symbols: &Symbols<'m>) -> impl Iterator<Item = ((&'m str, usize), Op<'m>)> {
    let mut counts = FxHashMap::<&str, usize>::default();
    symbols.program.symbols.iter().filter(|op| op.is("memref.global")).map(move |&op| {
        let name = op.symbol_name().unwrap_or_default();
        ((name, *counts.entry(name).and_modify(|count| *count += 1).or_default()), op)
    })
}
