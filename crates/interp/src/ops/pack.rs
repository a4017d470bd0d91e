//! `linalg.pack` and `linalg.unpack`.

use kerf_ir::{List, Op};

use super::{Action, general, ints};
use crate::data::{Extents, shape};
use crate::fault::{Fault, Result, expect_at_least, expect_shape};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let is_pack = op.is("linalg.pack");
    let has_padding = is_pack && !op.operand_group(2).is_empty();
    let (tiled, known) = (ints(op, "inner_dims_pos"), ints(op, "static_inner_tiles"));
    let mut order = ints(op, "outer_dims_perm");
    if order.is_empty() {
        order.extend(0..op.operand(usize::from(!is_pack)).ty().rank().unwrap_or(0) as i64);
    }
    Ok(general(move |machine, op, operands| {
        let sizes = shape::resolve(&known, &mut operands[2 + usize::from(has_padding)..].iter())?;
        let tiling = Tiling::new(&order, &tiled, sizes)?;
        let (source, mut result) = (&operands[0], operands[1].clone());
        let plain = operands[usize::from(!is_pack)].shape();
        let packed = operands[usize::from(is_pack)].shape();
        expect_shape("the packed tensor", packed, &tiling.packed_shape(plain))?;
        if is_pack && !has_padding {
            tiling.expect_full_tiles(plain)?;
        }
        machine.budget.step(shape::count(packed)? as u64)?;
        shape::each_index(packed, |in_packed| {
            let in_plain = tiling.plain_index(in_packed);
            let is_inside = in_plain.iter().zip(plain).all(|(at, extent)| at < extent);
            match (is_pack, is_inside) {
                (true, true) => result.write(in_packed, source.read(&in_plain)?, machine.budget),
                (true, false) => result.write(in_packed, operands[2].scalar()?, machine.budget),
                (false, true) => result.write(&in_plain, source.read(in_packed)?, machine.budget),
                (false, false) => Ok(()),
            }
        })?;
        Ok(op.results.iter().map(|_| result.clone()).collect())
    }))
}

struct Tiling<'a> {
    /// The plain dimension of each outer dimension.
    order: &'a [i64],
    /// The plain dimension of each inner dimension.
    tiled: &'a [i64],
    sizes: Extents,
    /// The size of a tile along each plain dimension.
    steps: List<i64>,
}

impl<'a> Tiling<'a> {
    fn new(order: &'a [i64], tiled: &'a [i64], sizes: Extents) -> Result<Self> {
        let mut steps = List::from_elem(1, order.len());
        for (&dim, &size) in tiled.iter().zip(&sizes) {
            expect_at_least("the size of a tile", size, 1)?;
            steps[dim as usize] = size;
        }
        Ok(Self { order, tiled, sizes, steps })
    }

    fn expect_full_tiles(&self, plain: &[i64]) -> Result<()> {
        let ragged = plain.iter().zip(&self.steps).position(|(extent, step)| extent % step != 0);
        let Some(dim) = ragged else { return Ok(()) };
        let (extent, step) = (plain[dim], self.steps[dim]);
        let message = format!(
            "tiles of {step} don't divide an extent of {extent}, and there is no padding value"
        );
        let checks = plain.len() + self.tiled.len() + dim;
        Err(Fault::undefined(message).hint(extent, (extent / step).max(1) * step).after(checks))
    }

    fn packed_shape(&self, plain: &[i64]) -> Extents {
        let tiles = |dim: usize| (plain[dim] as u64).div_ceil(self.steps[dim] as u64) as i64;
        self.order.iter().map(|&dim| tiles(dim as usize)).chain(self.sizes.clone()).collect()
    }

    fn plain_index(&self, packed: &[i64]) -> Extents {
        let (outer, inner) = packed.split_at(self.order.len());
        let mut index = Extents::from_elem(0, outer.len());
        for (&dim, tile) in self.order.iter().zip(outer) {
            index[dim as usize] = tile * self.steps[dim as usize];
        }
        for (&dim, within) in self.tiled.iter().zip(inner) {
            index[dim as usize] += within;
        }
        index
    }
}
