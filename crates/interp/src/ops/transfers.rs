//! `dma_start` of `memref` and of `affine`. A transfer is complete as soon as it starts.

use kerf_ir::{AffineMap, Op};

use super::{Action, effect, map};
use crate::data::{Data, affine, shape};
use crate::fault::{Result, expect_at_least};

pub(super) fn start(op: Op<'_>) -> Result<Action> {
    let memrefs: Vec<usize> =
        (0..op.operand_count()).filter(|&it| op.operand(it).ty().is_memref()).collect();
    let subscripts = |name, number: usize| match op.dialect() {
        "affine" => map(op, name),
        _ => Ok(AffineMap::identity(op.operand(memrefs[number]).ty().rank().unwrap_or(0))),
    };
    let maps = [subscripts("src_map", 0)?, subscripts("dst_map", 1)?, subscripts("tag_map", 2)?];
    let end = |number: usize| memrefs[number] + 1 + maps[number].dims + maps[number].symbols;
    // The count follows the tag in `affine`, and comes before it in `memref`.
    let (count, strides) =
        if op.dialect() == "affine" { (end(2), end(2) + 1) } else { (end(1), end(2)) };
    let slower =
        usize::from(op.operand(memrefs[1]).ty().memory_space() < op.operand(0).ty().memory_space());
    Ok(effect(move |machine, operands| {
        let side = |number: usize| {
            let (memref, map) = (operands[memrefs[number]].memref()?, &maps[number]);
            let inputs =
                shape::indices(&operands[memrefs[number] + 1..][..map.dims + map.symbols])?;
            Ok((memref, memref.position(&affine::apply(map, &inputs)?)?))
        };
        let count = shape::count(&[operands[count].index()?])?;
        if count == 0 {
            return Ok(());
        }
        let [source, target]: [Result<_>; 2] = [side(0), side(1)];
        let ((source, from), (target, to)) = (source?, target?);
        let (stride, chunk) = chunks(&operands[strides..], count)?;
        machine.budget.step(count as u64)?;
        (0..count).try_for_each(|number| {
            let mut distances = [number; 2];
            distances[slower] =
                (number / chunk).saturating_mul(stride).saturating_add(number % chunk);
            target.store_at(
                to.saturating_add(distances[1]),
                source.load_at(from.saturating_add(distances[0]))?,
            )
        })
    }))
}

/// How far apart the chunks lie in the slower memory, and how many elements each has.
fn chunks(operands: &[Data], count: i64) -> Result<(i64, i64)> {
    let [stride, chunk] = shape::indices(operands)?[..] else { return Ok((count, count)) };
    expect_at_least("the number of elements per stride", chunk, 1).map(|()| (stride, chunk))
}
