//! Reads of computed tensors.
//!
//! A read moves up through the ops that computed its tensor, so that only what is read is computed.

use kerf_dialect::linalg::{Generic, Index, Movement};
use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, Empty, Extract, ExtractSlice, Range, Size, Window};
use kerf_ir::{AffineExpr, AffineMap, Builder, List, Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::sources::{require_only_use, require_pure};
use super::support::{Read, inline};

pub const PATTERNS: &[Pattern] =
    &[pattern!(read_of_movement, Read), pattern!(read_of_elementwise, Read)];

/// The most ops that one read moves up through. Without a limit, each of many reads along one chain
/// would pass all of it.
const MAX_CHAIN: usize = 16;

/// Declines unless the read can take the place of the op that defines its source.
fn require_movable<'m>(read: Read<'m>, op: Op<'m>) -> Outcome {
    require_only_use(read.source())?;
    require(op.block() == read.block(), "the slice may run more often than its source")?;
    require(
        op.operands()
            .iter()
            .chain(&read.results())
            .chain([&read.source()])
            .all(|it| it.ty().encoding().is_none()),
        Mismatch,
    )?;
    let is_link = |value: &Value<'m>| {
        let has_one_user = || value.some_uses(3).windows(2).all(|pair| pair[0].op == pair[1].op);
        value.ty().is_tensor()
            && value.defining_op().is_some_and(|it| may_be_elementwise(it) && has_one_user())
    };
    let mut chain = vec![read.source()];
    for next in 0..=MAX_CHAIN {
        let Some(op) = chain.get(next).and_then(|value| value.defining_op()) else { return Ok(()) };
        for operand in op.operands().into_iter().filter(is_link) {
            chain.extend((!chain.contains(&operand)).then_some(operand));
        }
    }
    Err("the chain of ops is too long".into())
}

/// Tells from its name, its operands and its body, which is cheaper than from its maps.
fn may_be_elementwise(op: Op<'_>) -> bool {
    let reads_destination =
        || op.body().arguments().get(op.operand_count() - 1).is_some_and(|it| it.is_used());
    op.result_count() == 1
        && match op.dialect() {
            "arith" | "math" => op.operand_count() > 0,
            "linalg" if op.is(Opcode::Generic) => op
                .attribute("iterator_types")
                .is_some_and(|it| !it.to_string().contains("reduction")),
            "linalg" => op.region_count() == 1 && !op.is(Opcode::Fill) && !reads_destination(),
            _ => false,
        }
}

/// The window of an operand that the loops of a read cover. `loops` has the one of each dimension,
/// or `None` for a unit dimension that is broadcast.
fn operand_window<'m>(
    read: Read<'m>,
    operand: Value<'m>,
    loops: &[Option<usize>],
) -> Outcome<Window<'m>> {
    let (window, spans) = (read.window(), read.footprint().spans);
    let range = |axis: &Option<usize>| axis.map_or(Range::point(0), |axis| window.ranges[axis]);
    let own: Window<'m> = loops.iter().map(range).collect();
    // An empty window is valid at any offset, and the operand's may have elements.
    let others_have_elements = (0..spans.len()).all(|axis| {
        loops.contains(&Some(axis)) || spans[axis].size.constant().is_some_and(|it| it > 0)
    });
    let is_inside = |(axis, (range, along)): (usize, (&Range<'m>, &Option<usize>))| {
        let is_static =
            [range.offset, range.size, range.stride].iter().all(|it| it.extent().is_some());
        let extent = operand.ty().extent(axis);
        along.is_none_or(|along| spans[along].is_whole())
            || is_static && extent.is_some() && range.verifies_in(extent)
    };
    require(
        others_have_elements || own.ranges.iter().zip(loops).enumerate().all(is_inside),
        "the slice may be empty, and then out of bounds",
    )?;
    Ok(own)
}

/// What `read` would give of another tensor, at another window.
fn read_like<'m>(
    builder: Builder<'m>,
    read: Read<'m>,
    tensor: Value<'m>,
    window: Window<'m>,
) -> Value<'m> {
    if read.is_element() {
        return Extract::build(
            builder,
            tensor,
            &window.offsets().iter().map(|at| at.materialize(builder)).collect::<List<_>>(),
        );
    }
    ExtractSlice::build(builder, tensor, &window.made_valid(builder, tensor.ty()))
}

/// The place of each kept dimension of a window among those of its slice.
fn kept_place(window: &Window<'_>, axis: usize) -> Option<usize> {
    (!window.ranges[axis].dropped)
        .then(|| window.ranges[..axis].iter().filter(|range| !range.dropped).count())
}

/// A read of a copy, a transposition or a broadcast is a read of its source, which is then moved
/// if it still has to be.
fn read_of_movement<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let movement = Movement::defining(read.source()).ok_or(Mismatch)?;
    let (window, ty) = (read.window(), read.result(0).ty());
    let axes: Vec<_> = movement.axes.iter().filter_map(|&axis| kept_place(&window, axis)).collect();
    let still_moves = !axes.iter().copied().eq(0..window.kept().count());
    if still_moves {
        require_movable(read, movement.op)?;
    }
    require(movement.source.ty().encoding().is_none() && ty.encoding().is_none(), Mismatch)?;
    require(
        movement.destination.defined_by(Opcode::AllocTensor).is_none(),
        "the copy goes to memory that was asked for by name",
    )?;
    read.require_no_write_back()?;
    let inner = operand_window(
        read,
        movement.source,
        &movement.axes.iter().copied().map(Some).collect::<Vec<_>>(),
    )?;
    let builder = rewriter.begin();
    let part = read_like(builder, read, movement.source, inner);
    rewriter.replace(if still_moves {
        Movement::build(builder, part, Empty::build(builder, &read.sizes(), ty), &axes)
    } else {
        part
    })
}

/// A read of the only use of an elementwise op is that op on reads of its operands.
fn read_of_elementwise<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let op = read
        .source()
        .defining_op()
        .filter(|&op| may_be_elementwise(op) && Movement::of(op).is_none())
        .ok_or(Mismatch)?;
    // One condition chooses between whole tensors, which may differ in shape.
    require(op.dialect() == "linalg" || op.operand(0).ty().is_tensor(), Mismatch)?;
    require_movable(read, op)?;
    require_pure(op)?;
    let loops = operand_loops(op).ok_or(Mismatch)?;
    let is_plain = |loops: &Vec<Option<usize>>| {
        loops.iter().copied().eq((0..read.window().ranges.len()).map(Some))
    };
    let has_maps = op.attribute("indexing_maps").is_some();
    require(
        op.is(Opcode::Generic) || read.is_element() || !has_maps && loops.iter().all(is_plain),
        Mismatch,
    )?;
    let windows = op
        .operands()
        .into_iter()
        .zip(&loops)
        .map(|(operand, loops)| operand_window(read, operand, loops));
    let windows = windows.collect::<Outcome<Vec<_>>>()?;
    let (builder, ty) = (rewriter.begin(), read.result(0).ty());
    let is_read = |at: usize| {
        op.region_count() == 0
            || at + 1 < op.operand_count()
            || op.body().arguments().get(at).is_some_and(|it| it.is_used())
    };
    let part = |(at, (operand, window)): (usize, (Value<'m>, Window<'m>))| match operand
        .ty()
        .is_tensor()
    {
        true if is_read(at) || read.is_element() => read_like(builder, read, operand, window),
        true => Empty::build(builder, &read.sizes(), ty),
        false => operand,
    };
    let parts: List<_> = op.operands().into_iter().zip(windows).enumerate().map(part).collect();
    let smaller = match Generic::of(op) {
        Some(generic) => smaller_generic(builder, read, &generic, &parts, &loops),
        None if op.region_count() > 0 && read.is_element() => inline(builder, op.body(), &parts)[0],
        None => {
            let copy = builder.copy(op);
            copy.set_operands(&parts);
            copy.remove_attribute("linalg.memoized_indexing_maps");
            copy.result(0).set_type(ty);
            copy.result(0)
        }
    };
    rewriter.replace(Cast::build(builder, smaller, ty))
}

/// For each dimension of each operand, the dimension of the result along which it runs.
fn operand_loops(op: Op<'_>) -> Option<Vec<Vec<Option<usize>>>> {
    let rank = op.result(0).ty().rank()?;
    require(
        op.operands().iter().all(|it| {
            it.ty().is_tensor() && it.ty().rank().is_some() || it.ty() == it.ty().element()
        }),
        Mismatch,
    )
    .ok()?;
    if op.dialect() != "linalg" {
        return op
            .operands()
            .iter()
            .map(|it| it.ty().is_tensor().then(|| (0..rank).map(Some).collect()))
            .collect();
    }
    let maps = op.indexing_maps()?;
    let written = maps.last()?.as_projection().filter(|dims| dims.len() == maps[0].dims)?;
    let has_index = || {
        op.descendants().iter().any(|it| {
            it.is(Opcode::LinalgIndex) && (!op.is(Opcode::Generic) || it.parent() != Some(op))
        })
    };
    let along = |operand: Value<'_>, axis: usize, index: &AffineExpr| match index {
        AffineExpr::Dim(dim) => Some(written.iter().position(|it| it == dim)),
        _ => (*index == AffineExpr::Constant(0) && operand.ty().extent(axis) == Some(1))
            .then_some(None),
    };
    let of_operand = |(operand, map): (Value<'_>, &AffineMap)| {
        map.results.iter().enumerate().map(|(axis, index)| along(operand, axis, index)).collect()
    };
    op.operands()
        .into_iter()
        .zip(&maps)
        .map(of_operand)
        .collect::<Option<_>>()
        .filter(|_| !has_index())
}

/// The body of a generic on the `parts` of its operands, in the loops of a read.
fn smaller_generic<'m>(
    builder: Builder<'m>,
    read: Read<'m>,
    generic: &Generic<'m>,
    parts: &[Value<'m>],
    loops: &[Vec<Option<usize>>],
) -> Value<'m> {
    let (window, written) = (read.window(), &generic.output_maps()[0].results);
    let compute = |body: Builder<'m>, elements: &[Value<'m>]| {
        // The counters of the old loops are positions in the whole tensor.
        for index in generic.body().ops().filter_map(Index::of).collect::<Vec<_>>() {
            let axis = written
                .iter()
                .position(|it| it.as_dim() == Some(index.dim()))
                .expect("each loop is written");
            let Range { offset, stride, .. } = window.ranges[axis];
            let step = kept_place(&window, axis)
                .map_or(Size::Constant(0), |dim| Index::build(body, dim).into());
            index.replace_with(&[offset.plus(body, step.times(body, stride)).materialize(body)]);
        }
        inline(body, generic.body(), elements)
    };
    let map = |loops: &Vec<Option<usize>>| {
        AffineMap::projection(
            window.kept().count(),
            loops.iter().filter_map(|&axis| kept_place(&window, axis?)),
        )
    };
    let (inputs, output) = parts.split_at(parts.len() - 1);
    let smaller = if read.is_element() {
        compute(builder, parts)[0]
    } else {
        let smaller = Generic::build(
            builder,
            inputs,
            output,
            &loops.iter().map(map).collect::<Vec<_>>(),
            compute,
        );
        generic
            .op
            .discardable_attributes()
            .into_iter()
            .for_each(|(name, attribute)| smaller.set_attribute(name, attribute));
        smaller.result(0)
    };
    // The old body now uses values of the new one, so it goes at once.
    read.set_operand(0, generic.outputs[0]);
    generic.op.erase();
    smaller
}
