//! Structured `linalg` ops.

use kerf_dialect::linalg::{Generic, Movement};
use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, destination};
use kerf_ir::{AffineExpr, Attribute, Builder, List, Op};
use kerf_rewrite::Decline::{Because, Mismatch};
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::support::{Scalar, can_cast, dead_slots};

pub const PATTERNS: &[Pattern] = &[
    pattern!(passed_through, ["linalg"]),
    pattern!(uniform_input, [Opcode::Generic]),
    pattern!(idle_operands, [Opcode::Generic]),
    pattern!(idle_destination, ["linalg"]),
];

/// Whether an op has a body, and a tensor for each result and no memref.
fn is_structured(op: Op<'_>) -> bool {
    op.region_count() == 1 && destination::operands(op).is_some()
}

/// A result whose elements are those of an input, each in its own place, is that input. One that
/// keeps the elements of its destination is that destination.
fn passed_through<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(is_structured(op) && !op.is(Opcode::Fill), Mismatch)?;
    let (body, first_output, mut otherwise) =
        (op.body(), op.operand_count() - op.result_count(), Mismatch);
    for (result, element) in op.results().into_iter().zip(body.yielded()) {
        let (from, to) = (element.index(), first_output + result.index());
        let is_in_place = || match Movement::of(op) {
            Some(movement) => movement.axes.into_iter().eq(0..result.ty().rank().unwrap_or(0)),
            None => op.indexing_maps().is_some_and(|maps| {
                maps[from] == maps[to]
                    && maps[to].as_projection().is_some_and(|dims| dims.len() == maps[to].dims)
            }),
        };
        if !result.is_used()
            || element.argument_of() != Some(body)
            || from != to && !(from < first_output && is_in_place())
        {
            continue;
        } else if !op.operand(from).ty().is_tensor()
            || !can_cast(op.operand(from).ty(), result.ty())
        {
            otherwise = Because("the types differ in encoding or contradict each other");
        } else if from != to && op.operand(to).defined_by(Opcode::AllocTensor).is_some() {
            otherwise = Because("the copy goes to memory that was asked for by name");
        } else {
            result.replace_uses_with(Cast::build(rewriter.begin(), op.operand(from), result.ty()));
            return Ok(());
        }
    }
    Err(otherwise)
}

/// The body of a generic uses the scalar of a fill or a splat in place of its elements.
fn uniform_input<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let inputs = op.operand_group(0).into_iter().zip(op.body().arguments());
    let mut uniform = inputs
        .filter(|it| it.1.is_used())
        .filter_map(|(input, element)| Some((Scalar::filling(input)?, element)));
    let (scalar, element) = uniform.next().ok_or(Mismatch)?;
    element.replace_uses_with(scalar.materialize(rewriter.begin()));
    Ok(())
}

/// An input of a generic goes if it is unused or repeated, and so does an output whose result is.
fn idle_operands<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(is_structured(op), Mismatch)?;
    let (body, operands, first_output) =
        (op.body(), op.operands(), op.operand_count() - op.result_count());
    let (elements, yielded) = (body.arguments(), body.yielded());
    let maps = op.attribute("indexing_maps").and_then(Attribute::as_array).ok_or(Mismatch)?;
    // What tells an operand from another that could stand in for it.
    let identity = |at: usize| match at.checked_sub(first_output) {
        None => (operands[at], maps[at], None),
        Some(output) => (operands[at], maps[at], Some(yielded[output])),
    };
    let mut firsts = rustc_hash::FxHashMap::default();
    let stand_ins: Vec<_> =
        (0..operands.len()).map(|at| *firsts.entry(identity(at)).or_insert(at)).collect();
    let is_dead = dead_slots(op, &elements[first_output..]);
    let is_idle = |at: usize| {
        stand_ins[at] != at
            || at.checked_sub(first_output).map_or(!elements[at].is_used(), |it| is_dead[it])
    };
    // An output that stands in for another is needed after all.
    let is_needed = |at: usize| {
        (at + 1..operands.len())
            .any(|it| stand_ins[it] == at && (elements[it].is_used() || it >= first_output))
    };
    let idle: Vec<_> = (0..operands.len()).filter(|&at| is_idle(at) && !is_needed(at)).collect();
    require(!idle.is_empty(), Mismatch)?;
    let (generic, mut kept): (_, Vec<_>) =
        (Generic::of(op).ok_or(Mismatch)?, (0..operands.len()).collect());
    for at in idle {
        let others = || kept.iter().filter(|&&other| other != at);
        let has_extent = |index: &AffineExpr| {
            index.as_dim().is_none()
                || others().any(|&other| generic.maps[other].results.contains(index))
        };
        if generic.maps[at].results.iter().all(has_extent)
            && others().any(|&other| other >= first_output)
        {
            kept.retain(|&other| other != at);
        }
    }
    require(kept.len() < operands.len(), "the operand is all that gives a loop its extent")?;
    let (builder, mut is_live) = (rewriter.begin(), vec![false; operands.len()]);
    for at in first_output..operands.len() {
        is_live[stand_ins[at]] |= !is_dead[at - first_output];
    }
    // An output that only stays for its extents must not read the elements of those that go.
    for &at in kept.iter().filter(|&&at| at >= first_output && !is_live[at]) {
        body.terminator().inspect(|end| end.set_operand(at - first_output, elements[at]));
    }
    let new = with_operands(builder, op, &kept, &stand_ins);
    for (at, result) in (first_output..).zip(op.results()) {
        let place =
            kept.iter().filter(|&&it| it >= first_output).position(|&it| it == stand_ins[at]);
        place.inspect(|&place| result.replace_uses_with(new.result(place)));
    }
    rewriter.erase()
}

/// A generic like `op` that has only the `kept` operands, and takes its body.
fn with_operands<'m>(
    builder: Builder<'m>,
    op: Op<'m>,
    kept: &[usize],
    stand_ins: &[usize],
) -> Op<'m> {
    let (first_output, maps) = (
        op.operand_count() - op.result_count(),
        op.attribute("indexing_maps").and_then(Attribute::as_array).unwrap_or_default(),
    );
    let (inputs, outputs) = kept.split_at(kept.partition_point(|&at| at < first_output));
    let values = |places: &[usize]| places.iter().map(|&at| op.operand(at)).collect::<List<_>>();
    let mut attributes = op.attributes();
    attributes.retain(|(name, _)| !matches!(*name, "operandSegmentSizes" | "indexing_maps"));
    let maps =
        Attribute::array(op.context(), &kept.iter().map(|&at| maps[at]).collect::<List<_>>());
    let types: List<_> = values(outputs).iter().map(|output| output.ty()).collect();
    let new = builder
        .op(op.name())
        .group(&values(inputs))
        .group(&values(outputs))
        .attributes(&attributes);
    let new = new.attribute("indexing_maps", maps).results(&types).regions(1).build();
    let (old, body) = (
        op.body(),
        new.region(0)
            .add_block(&values(kept).iter().map(|it| it.ty().element()).collect::<List<_>>()),
    );
    let terminator = old.terminator().expect("the op is valid");
    terminator.set_operands(
        &outputs.iter().map(|&at| terminator.operand(at - first_output)).collect::<List<_>>(),
    );
    // What only led to the outputs that go must not outlive their elements.
    for inner in old.ops().collect::<Vec<_>>().into_iter().rev().filter(|&it| it != terminator) {
        if !inner.is_used() && kerf_rewrite::effect_of(inner) != kerf_rewrite::Effect::Any {
            inner.erase();
        }
    }
    for (element, stand_in) in old.arguments().into_iter().zip(stand_ins) {
        kept.iter()
            .position(|at| at == stand_in)
            .inspect(|&place| element.replace_uses_with(body.argument(place)));
    }
    old.ops().for_each(|inner| inner.move_to_end(body));
    new
}

/// An op that overwrites all of its destination does not need the update that made that.
fn idle_destination<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let overwrites = |at: usize| match op.opcode() {
        Opcode::Pack | Opcode::Unpack | Opcode::Softmax => true,
        _ if op.region_count() != 1
            || op.body().arguments().get(at).is_some_and(|it| it.is_used()) =>
        {
            false
        }
        _ => op.indexing_maps().is_some_and(|maps| {
            maps[at].as_projection().is_some_and(|dims| dims.len() == maps[at].dims)
        }),
    };
    let earlier = |at: usize| {
        let earlier = op.operand(at).only_use().and(destination::of(op.operand(at)))?;
        (earlier.ty() == op.operand(at).ty() && overwrites(at)).then_some((at, earlier))
    };
    let (at, earlier) =
        destination::operands(op).into_iter().flatten().find_map(earlier).ok_or(Mismatch)?;
    rewriter.begin();
    op.set_operand(at, earlier);
    Ok(())
}
