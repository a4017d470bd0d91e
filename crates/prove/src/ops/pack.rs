//! `linalg.pack` and `linalg.unpack`.

use kerf_ir::Op;

use super::{Results, ints, one};
use crate::data::{Data, Number};
use crate::encoder::Encoder;

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    let (terms, is_pack) = (encoder.terms, op.is("linalg.pack"));
    let padding =
        (is_pack && !op.operand_group(2).is_empty()).then(|| operands[2].number()).transpose()?;
    let tiles = encoder.resolve(
        &ints(op, "static_inner_tiles"),
        &mut operands[2 + usize::from(padding.is_some())..].iter(),
    )?;
    let (source, result) = (operands[0].tensor()?, operands[1].tensor()?);
    let [plain, packed] =
        if is_pack { [&source, &result] } else { [&result, &source] }.map(|it| it.shape.clone());
    let axes =
        |name: &str| -> Vec<usize> { ints(op, name).iter().map(|&axis| axis as usize).collect() };
    let (tiled, order) = (axes("inner_dims_pos"), axes("outer_dims_perm"));
    let order = if order.is_empty() { (0..plain.len()).collect() } else { order };
    // The size of a tile along each plain dimension.
    let mut steps = vec![terms.number(1); plain.len()];
    for (&axis, &tile) in tiled.iter().zip(&tiles) {
        encoder.require(tile.at_least(1));
        steps[axis] = tile;
        if is_pack && padding.is_none() {
            encoder.require(plain[axis].remainder(tile).equals(0));
        }
    }
    let counts = order.iter().map(|&axis| plain[axis].quotient_up(steps[axis]));
    encoder.require(terms.equal(&packed, &counts.chain(tiles).collect::<Vec<_>>()));
    one(encoder.define(result.shape, move |encoder, index| {
        if !is_pack {
            let outer = order.iter().map(|&axis| index[axis].quotient(steps[axis]));
            let inner = tiled.iter().map(|&axis| index[axis].remainder(steps[axis]));
            return encoder.read(&source, &outer.chain(inner).collect::<Vec<_>>());
        }
        let (mut place, (outer, inner)) = (plain.clone(), index.split_at(order.len()));
        order.iter().zip(outer).for_each(|(&axis, &tile)| place[axis] = tile * steps[axis]);
        tiled.iter().zip(inner).for_each(|(&axis, &within)| place[axis] = place[axis] + within);
        let element = encoder.read(&source, &place)?;
        Ok(padding.map_or(element, |padding| {
            Number::choose(terms.is_inside(&place, &plain), element, padding)
        }))
    })?)
}
