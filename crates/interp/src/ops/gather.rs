//! `tensor.gather` and `tensor.scatter`.

use kerf_ir::{List, Op};

use super::{Action, ints, value};
use crate::data::{Array, Element, Extents, shape, signed};
use crate::fault::{Fault, Result, expect_equal, expect_shape};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let is_gather = op.is("tensor.gather");
    let (slices, indices) =
        if is_gather { (op.result(0), op.operand(1)) } else { (op.operand(0), op.operand(2)) };
    let picking = Picking {
        dims: ints(op, if is_gather { "gather_dims" } else { "scatter_dims" }),
        width: Element::of(indices.ty())?.bits(),
        rank: slices.ty().rank().unwrap_or(0),
    };
    Ok(if is_gather { gather(picking) } else { scatter(picking) })
}

/// How a tensor of coordinates picks slices of a whole tensor.
struct Picking {
    /// The dimensions that the coordinates are for.
    dims: List<i64>,
    /// The bits in a coordinate.
    width: u32,
    /// The rank of all the slices together, which tells whether `dims` are dropped or kept.
    rank: usize,
}

impl Picking {
    fn is_picked(&self, dim: usize) -> bool {
        self.dims.contains(&(dim as i64))
    }

    /// The shape of the slices together: with a 1 for each picked dimension, and as typed.
    fn shapes(&self, whole: &[i64], indices: &[i64]) -> Result<(Extents, Extents)> {
        let (&tuple, batch) = indices.split_last().unwrap_or((&0, &[]));
        expect_equal("the number of coordinates", tuple, self.dims.len() as i64)?;
        let shape = |picked: Option<i64>| -> Extents {
            let extent = |(dim, &extent)| if self.is_picked(dim) { picked } else { Some(extent) };
            batch.iter().copied().chain(whole.iter().enumerate().filter_map(extent)).collect()
        };
        let kept = shape(Some(1));
        Ok((kept.clone(), if kept.len() == self.rank { kept } else { shape(None) }))
    }

    /// Where in the whole tensor an element of the slices lies.
    fn locate(&self, index: &[i64], indices: &Array) -> Result<Extents> {
        let (batch, within) = index.split_at(indices.shape.len() - 1);
        let mut place = Extents::from(within);
        for (number, &dim) in self.dims.iter().enumerate() {
            let at: Extents = batch.iter().copied().chain([number as i64]).collect();
            place[dim as usize] = signed(indices.get(&at)?.decisive("a coordinate")?, self.width);
        }
        Ok(place)
    }
}

fn gather(picking: Picking) -> Action {
    value(move |machine, operands| {
        let (source, indices) = (operands[0].array()?, operands[1].array()?);
        let (kept, shape) = picking.shapes(&source.shape, &indices.shape)?;
        let element = |index: &[i64]| source.get(&picking.locate(index, indices)?);
        let mut slices = Array::from_fn(&kept, machine.budget, element)?;
        slices.shape = shape;
        Ok(slices)
    })
}

fn scatter(picking: Picking) -> Action {
    value(move |machine, operands| {
        let (source, indices) = (operands[0].array()?, operands[2].array()?);
        let mut result = operands[1].array()?.copy(machine.budget)?;
        let (kept, shape) = picking.shapes(&result.shape, &indices.shape)?;
        expect_shape("the source", &source.shape, &shape)?;
        let mut written = vec![false; result.elements.len()];
        shape::each_index(&kept, |index| {
            let position = shape::position(&result.shape, &picking.locate(index, indices)?)?;
            if std::mem::replace(&mut written[position], true) {
                return Err(Fault::undefined("the coordinates are not unique"));
            }
            result.elements[position] = source.elements[shape::position(&kept, index)?];
            Ok(())
        })?;
        Ok(result)
    })
}
