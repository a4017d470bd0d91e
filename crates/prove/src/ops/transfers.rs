//! `vector.transfer_read` and `vector.transfer_write`, on tensors.

use kerf_ir::Op;

use super::{Results, ints, map, one};
use crate::data::{Data, Number, Result, Tensor, cover};
use crate::encoder::Encoder;
use crate::term::{Bool, Int};

#[derive(Clone)]
struct Transfer<'a> {
    tensor: Tensor<'a>,
    start: Vec<Int<'a>>,
    /// The dimension of the tensor along which each one of the vector runs, unless it is broadcast.
    axes: Vec<Option<usize>>,
    /// For each of those, whether the op promises that it stays inside the tensor.
    in_bounds: Vec<bool>,
    mask: Option<Tensor<'a>>,
}

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    let (terms, is_write, map) =
        (encoder.terms, op.is("vector.transfer_write"), map(op, "permutation_map")?);
    let (tensor, rank) = (operands[usize::from(is_write)].tensor()?, map.dims);
    let vector = if is_write { op.operand(0) } else { op.result(0) };
    cover(op.operand(usize::from(is_write)).ty().element() == vector.ty().element())?;
    let transfer = Transfer {
        start: encoder.indices(&operands[1 + usize::from(is_write)..][..rank])?,
        axes: map.results.iter().map(|it| it.as_dim()).collect(),
        in_bounds: ints(op, "in_bounds").iter().map(|&flag| flag != 0).collect(),
        mask: operands.get(rank + 2).map(Data::tensor).transpose()?,
        tensor,
    };
    cover(transfer.in_bounds.len() == transfer.axes.len())?;
    let fixed: Vec<_> = (0..rank).filter(|&axis| !transfer.axes.contains(&Some(axis))).collect();
    encoder.require(terms.all(
        fixed.iter().map(|&axis| transfer.start[axis].is_index_below(transfer.tensor.shape[axis])),
    ));
    if !is_write {
        let (lanes, padding) =
            (encoder.extents(op.result(0).ty(), &[])?, operands[rank + 1].number()?);
        return one(encoder.define(lanes, move |encoder, lane| {
            let (is_moved, index) = transfer.locate(encoder, lane)?;
            Ok(Number::choose(is_moved, encoder.read(&transfer.tensor, &index)?, padding))
        })?);
    }
    let vector = operands[0].tensor()?;
    let axes: Vec<_> = transfer.axes.iter().flatten().copied().collect();
    encoder.for_all(&vector.shape, |encoder, lane| transfer.locate(encoder, lane))?;
    one(encoder.define(transfer.tensor.shape.clone(), move |encoder, index| {
        let lane: Vec<_> = axes.iter().map(|&axis| index[axis] - transfer.start[axis]).collect();
        let is_lane = terms.is_inside(&lane, &vector.shape)
            & terms.all(fixed.iter().map(|&axis| index[axis].equals(transfer.start[axis])));
        let (is_moved, _) = encoder.under(is_lane, |encoder| transfer.locate(encoder, &lane))?;
        Ok(Number::choose(
            is_lane & is_moved,
            encoder.read(&vector, &lane)?,
            encoder.read(&transfer.tensor, index)?,
        ))
    })?)
}

impl<'a> Transfer<'a> {
    /// Whether a lane is moved, and where it lies. It is not if it is masked off, or past the end
    /// where that is allowed.
    fn locate(
        &self,
        encoder: &mut Encoder<'a>,
        lane: &[Int<'a>],
    ) -> Result<'a, (Bool<'a>, Vec<Int<'a>>)> {
        let (terms, mut index) = (encoder.terms, self.start.clone());
        let (mut is_moved, mut steps) = (terms.truth(true), Vec::new());
        for ((axis, &step), &in_bounds) in self.axes.iter().zip(lane).zip(&self.in_bounds) {
            let Some(axis) = *axis else { continue };
            index[axis] = index[axis] + step;
            is_moved =
                is_moved & (terms.truth(in_bounds) | index[axis].less(self.tensor.shape[axis]));
            steps.push((axis, step));
        }
        if let Some(mask) = &self.mask {
            // The dimensions of a mask are in the order of the tensor's.
            steps.sort_by_key(|it| it.0);
            let flag = encoder.read(mask, &steps.iter().map(|it| it.1).collect::<Vec<_>>())?;
            is_moved =
                is_moved & encoder.under(is_moved, |encoder| encoder.condition(&flag.into()))?;
        }
        encoder.under(is_moved, |encoder| {
            encoder.require(terms.is_inside(&index, &self.tensor.shape))
        });
        Ok((is_moved, index))
    }
}
