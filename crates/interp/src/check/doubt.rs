//! Why a difference may be none: it rests on something that the interpreter can't know.

use kerf_ir::{Op, one_line};

use super::case::Trial;
use super::version::Version;
use crate::fault::{Cause, Fault};
use crate::ops::{fingerprint, has_known_dialect};

/// `after` must just have run the trial.
pub(super) fn doubt<'m>(
    before: &Version<'_, 'm>,
    after: &Version<'_, 'm>,
    trial: &Trial,
) -> Option<Fault> {
    let (own, cut_mask) = {
        let trace = after.function.program.trace.borrow();
        (trace.doubt.clone(), trace.cut_mask)
    };
    trial
        .effects
        .doubt
        .clone()
        .or(own)
        .or_else(|| changed_unknown_op(before, after))
        .or_else(|| unordered_call(before).filter(|_| trial.calls_outside()))
        .or_else(|| broken_promise(before, cut_mask?))
        .or_else(|| other_data_layout(after))
}

pub(super) fn unknown_meaning(name: &str, reason: &str) -> Fault {
    Fault::new(Cause::Unsupported, format!("{name}, whose meaning is unknown, {reason}"))
}

fn ops_of<'m>(version: &Version<'_, 'm>) -> impl Iterator<Item = Op<'m>> {
    version.symbols.ops(version.function.op)
}

fn changed_unknown_op<'m>(before: &Version<'_, 'm>, after: &Version<'_, 'm>) -> Option<Fault> {
    let [old, new] = [before, after].map(|version| {
        let is_unknown = |op: &Op<'m>| {
            !op.is_registered() && version.function.program.meanings.get(op.name()).is_none()
        };
        let mut ops: Vec<_> =
            ops_of(version).filter(is_unknown).map(|op| (fingerprint(op), op)).collect();
        ops.sort_by_key(|it| it.0);
        ops
    });
    let count = |all: &[(u64, Op<'m>)], print: u64| {
        all.partition_point(|it| it.0 <= print) - all.partition_point(|it| it.0 < print)
    };
    let &(_, op) = old.iter().chain(&new).find(|it| count(&old, it.0) != count(&new, it.0))?;
    Some(
        unknown_meaning(&format!("`{}`", one_line(op.name())), "is added, changed or removed")
            .at(op),
    )
}

/// Made-up values depend on the order of the calls, which a parallel loop leaves open.
fn unordered_call<'m>(version: &Version<'_, 'm>) -> Option<Fault> {
    let is_outside = |op: &Op<'m>| match version.symbols.named_by(*op) {
        Some(callee) => op.is("func.call") && callee.blocks().next().is_none(),
        None => {
            !has_known_dialect(*op) && version.function.program.meanings.get(op.name()).is_none()
        }
    };
    let is_parallel = |op: &Op<'_>| {
        op.dialect() == "linalg"
            || matches!(op.name(), "scf.forall" | "scf.parallel" | "affine.parallel")
    };
    let parallel =
        ops_of(version).filter(is_outside).find_map(|op| op.ancestors().find(is_parallel))?;
    let reason = format!(
        "the versions differ, but `{}` calls outside code in no fixed order",
        parallel.name()
    );
    Some(Fault::new(Cause::Unsupported, reason).at(parallel))
}

/// Whoever gives sizes to upstream's vectorizer promises that no extent is greater.
fn broken_promise(before: &Version<'_, '_>, mask: Op<'_>) -> Option<Fault> {
    let promises = |op: &Op<'_>| {
        op.is("transform.structured.vectorize")
            && op.ints("static_vector_sizes").is_some_and(|it| !it.is_empty())
    };
    before.symbols.module.op().descendants().into_iter().find(promises)?;
    let reason =
        "the versions differ, but on extents beyond the vector sizes that the script promises";
    Some(Fault::new(Cause::Unsupported, reason).at(mask))
}

fn other_data_layout(after: &Version<'_, '_>) -> Option<Fault> {
    after.function.op.ancestors().find_map(|op| op.attribute("dlti.dl_spec"))?;
    let lowered = ops_of(after).find(|op| op.dialect() == "llvm")?;
    Some(Fault::unsupported("a data layout of the module's own").at(lowered))
}
