//! The operators whose data choose positions. A position out of bounds is an error.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Extract, ExtractSlice, Insert, InsertSlice, Range, Window};
use kerf_ir::{AffineMap, Builder, List, Result, Type, Value};

use super::loops::{in_order, tabulate, zeros};
use super::number::{bits, int_range};
use super::operator::Operator;
use crate::scalar::Checked;

const BATCHES_DIFFER: &str = "the indices have a batch of {0}, but the values have {1}";

pub(super) fn gather(op: Operator<'_>) -> Result<Value<'_>> {
    let (values, indices) = (op.input(0, 3)?, op.input(1, 2)?);
    let (of_values, mut sizes) = (op.sizes(values), op.sizes(indices));
    op.require(sizes[0], Compare::Eq, of_values[0], BATCHES_DIFFER)?;
    sizes.push(of_values[2]);
    let inputs = [(indices, AffineMap::projection(3, 0..2))];
    Ok(tabulate(op.builder, &inputs, &sizes, op.element(), |each| {
        each.read(values, &[each.counter(0), each.inputs[0], each.counter(2)])
    }))
}

/// Copies one row at a time, and ticks it off in a table so that none is written twice.
pub(super) fn scatter<'m>(op: Operator<'m>) -> Result<Value<'m>> {
    let (values, indices, rows) = (op.input(0, 3)?, op.input(1, 2)?, op.input(2, 3)?);
    let (of_values, of_indices) = (op.sizes(values), op.sizes(indices));
    op.require(of_indices[0], Compare::Eq, of_values[0], BATCHES_DIFFER)?;
    for (found, wanted) in
        op.sizes(rows).into_iter().zip([of_values[0], of_indices[1], of_values[2]])
    {
        op.require(
            found,
            Compare::Eq,
            wanted,
            "the scattered tensor has an extent of {0}, not {1}",
        )?;
    }
    let row = |batch: Value<'m>, at: Value<'m>| -> Window<'m> {
        [Range::point(batch), Range::point(at), Range::new(0, of_values[2], 1)]
            .into_iter()
            .collect()
    };
    let byte = Type::int(op.context(), 8);
    let write = |body: Builder<'m>, batch, from, carried: &[Value<'m>]| {
        let to = body.to_index(Extract::build(body, indices, &[batch, from]));
        body.require(
            to.into(),
            Compare::Ult,
            of_values[1],
            "index {0} is out of bounds for {1} rows",
        );
        let ticks = body.to_index(Extract::build(body, carried[1], &[batch, to]));
        body.require(
            ticks.into(),
            Compare::Eq,
            0.into(),
            "the indices of a scatter are not unique",
        );
        let [source, target] = [(from, rows), (to, values)]
            .map(|(at, tensor)| row(batch, at).made_valid(body, tensor.ty()));
        List::from_slice(&[
            InsertSlice::build(body, ExtractSlice::build(body, rows, &source), carried[0], &target),
            Insert::build(body, body.int(byte, 1), carried[1], &[batch, to]),
        ])
    };

    let initial = [values, zeros(op.builder, byte, &of_values[..2])];
    let batches = scf::For::build(
        op.builder,
        scf::Steps::up_to(of_values[0]),
        &initial,
        |outer, batch, carried| {
            scf::For::build(
                outer,
                scf::Steps::up_to(of_indices[1]),
                carried,
                |body, at, carried| write(body, batch, at, carried),
            )
            .results()
        },
    );
    Ok(batches.result(0))
}

/// The table starts at the least input. One for 16 bits has every 128th entry, and interpolates.
pub(super) fn table(op: Operator<'_>) -> Result<Value<'_>> {
    let (input, table, ty) = (op.input(0, op.rank(0)?)?, op.input(1, 1)?, op.input_element(0));
    if let Some(ty) =
        [ty, op.input_element(1)].into_iter().find(|&ty| ty.is_float() || bits(ty) > 16)
    {
        return Err(op.unsupported_type(ty));
    }
    let wide = Type::int(op.context(), 32);
    Ok(tabulate(op.builder, &[in_order(input)], &op.sizes(input), op.element(), |each| {
        let position = each.inputs[0].to(wide) - int_range(ty).0 as i64;
        if bits(ty) <= 8 {
            return each.read(table, &[position]);
        }
        let entry = position >> 7;
        let [base, next] = [entry, entry + 1].map(|entry| each.read(table, &[entry]).to(wide));
        (base << 7) + (next - base) * (position & 127)
    }))
}
