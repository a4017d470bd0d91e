//! The ops that only move elements.

use kerf_ir::Op;

use super::shapes::values;
use super::{axis_of, error_if, expect_rank, extents, name, only, tensor, to_extent};
use crate::data::{Array, Budget, Element, Extents, shape, signed};
use crate::fault::{Fault, Result, expect_at_least, expect_equal, expect_inside, expect_shape};

use crate::ops::{Action, int, ints};

/// In a shape operand, whatever it takes to fit the input or the result's type.
const REST: i64 = -1;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    fn plain(run: impl Fn(&[&Array], &Budget) -> Result<Array> + 'static) -> Action {
        tensor(move |machine, operands| run(operands, machine.budget))
    }
    Ok(match name(op) {
        "pad" => plain(pad),
        "reshape" => plain(reshape),
        "slice" => plain(slice),
        "tile" => {
            let declared = shape::of_type(op.result(0).ty());
            plain(move |operands, budget| tile(operands, &declared, budget))
        }
        "transpose" => {
            let order = ints(op, "perms");
            plain(move |operands, budget| transpose(operands[0], &order, budget))
        }
        name @ ("concat" | "reverse") => {
            let (axis, run) = (int(op, "axis")?, if name == "concat" { concat } else { reverse });
            plain(move |operands, budget| run(operands, axis_of(operands[0], axis)?, budget))
        }
        name => {
            let width = Element::of(op.operand(1).ty())?.bits();
            let run = if name == "gather" { gather } else { scatter };
            plain(move |operands, budget| run(operands, width, budget))
        }
    })
}

/// The array whose element at each index is the input's at the coordinates that `source` gives.
fn rearrange(
    input: &Array,
    shape: &[i64],
    budget: &Budget,
    source: impl Fn(usize, i64) -> i64,
) -> Result<Array> {
    Array::from_fn(shape, budget, |index| {
        input
            .get(&index.iter().enumerate().map(|(axis, &at)| source(axis, at)).collect::<Extents>())
    })
}

/// A shape operand that must have `each` numbers for each dimension of the input.
fn per_axis(what: &str, operand: &Array, input: &Array, each: usize) -> Result<Extents> {
    let (found, wanted) = (operand.elements.len(), each * input.shape.len());
    expect_equal(format_args!("the length of {what}"), found as i64, wanted as i64)?;
    values(operand)
}

fn concat(operands: &[&Array], axis: usize, budget: &Budget) -> Result<Array> {
    let (mut shape, mut ends) = (operands[0].shape.clone(), Vec::new());
    let mut total = 0i128;
    for (number, operand) in operands.iter().enumerate() {
        expect_rank("an operand", operand, shape.len())?;
        shape[axis] = operand.shape[axis];
        expect_shape("an operand", &operand.shape, &shape).map_err(|fault| fault.after(number))?;
        total += i128::from(shape[axis]);
        ends.push(to_extent(total)?);
    }
    shape[axis] = to_extent(total)?;
    Array::from_fn(&shape, budget, |index| {
        let mut index = Extents::from(index);
        let number = ends.partition_point(|&end| end <= index[axis]);
        index[axis] -= ends[number] - operands[number].shape[axis];
        operands[number].get(&index)
    })
}

fn pad(operands: &[&Array], budget: &Budget) -> Result<Array> {
    let (input, filler) = (operands[0], only("the padding value", operands[2])?);
    let pads = per_axis("the padding", operands[1], input, 2)?;
    pads.iter().try_for_each(|&pad| expect_at_least("the padding", pad, 0))?;
    let padded = |(&extent, pads): (&i64, &[i64])| {
        to_extent(i128::from(extent) + i128::from(pads[0]) + i128::from(pads[1]))
    };
    let shape: Extents =
        input.shape.iter().zip(pads.chunks(2)).map(padded).collect::<Result<_>>()?;
    let mut result = Array::filled(&shape, filler, budget)?;
    shape::each_index(&input.shape, |index| {
        let moved: Extents =
            index.iter().zip(pads.chunks(2)).map(|(at, pads)| at + pads[0]).collect();
        result.set(&moved, input.get(index)?)
    })?;
    Ok(result)
}

fn reshape(operands: &[&Array], budget: &Budget) -> Result<Array> {
    let (count, mut shape) = (operands[0].elements.len() as i64, values(operands[1])?);
    if let Some(axis) = shape.iter().position(|&extent| extent == REST) {
        shape[axis] = 1;
        let rest = count.checked_div(shape::count(&shape)?);
        shape[axis] =
            rest.ok_or_else(|| Fault::undefined("-1 can't stand beside an extent of 0"))?;
    }
    expect_equal("the number of elements", count, shape::count(&shape)?)?;
    Array::from_numbered(&shape, budget, |number| Ok(operands[0].elements[number]))
}

fn reverse(operands: &[&Array], axis: usize, budget: &Budget) -> Result<Array> {
    let shape = &operands[0].shape;
    rearrange(operands[0], shape, budget, |it, at| if it == axis { shape[it] - 1 - at } else { at })
}

fn slice(operands: &[&Array], budget: &Budget) -> Result<Array> {
    let input = operands[0];
    let starts = per_axis("the start", operands[1], input, 1)?;
    let mut sizes = per_axis("the size", operands[2], input, 1)?;
    for (axis, (size, &start)) in sizes.iter_mut().zip(&starts).enumerate() {
        expect_at_least("the start of a slice", start, 0)?;
        if *size == REST {
            *size = input.shape[axis] - start;
        }
        expect_at_least("the size of a slice", *size, 1)?;
        expect_inside(start.saturating_add(*size - 1), input.shape[axis], axis)?;
    }
    rearrange(input, &sizes, budget, |axis, at| starts[axis] + at)
}

fn tile(operands: &[&Array], declared: &[i64], budget: &Budget) -> Result<Array> {
    let input = operands[0];
    let mut multiples = per_axis("the multiples", operands[1], input, 1)?;
    for ((times, &wanted), &extent) in multiples.iter_mut().zip(declared).zip(&input.shape) {
        if *times == REST && wanted > 0 && extent > 0 {
            *times = wanted / extent;
        }
    }
    let tiled = |(&extent, &times): (&i64, &i64)| {
        expect_at_least("a multiple", times, 1)?;
        to_extent(i128::from(extent) * i128::from(times))
    };
    let shape: Extents = input.shape.iter().zip(&multiples).map(tiled).collect::<Result<_>>()?;
    rearrange(input, &shape, budget, |axis, at| at % input.shape[axis])
}

fn transpose(input: &Array, order: &[i64], budget: &Budget) -> Result<Array> {
    expect_rank("the input", input, order.len())?;
    let is_permutation = (0..order.len() as i64).all(|axis| order.contains(&axis));
    error_if(!is_permutation, "`perms` must name each axis once")?;
    let shape: Extents = order.iter().map(|&axis| input.shape[axis as usize]).collect();
    let mut source = shape.clone();
    Array::from_fn(&shape, budget, |index| {
        order.iter().zip(index).for_each(|(&axis, &at)| source[axis as usize] = at);
        input.get(&source)
    })
}

/// The index in the values of the element that `indices` pairs with `[batch, row, channel]`.
fn indexed(indices: &Array, width: u32, index: &[i64]) -> Result<[i64; 3]> {
    let row = signed(indices.get(&index[..2])?.decisive("an index")?, width);
    Ok([index[0], row, index[2]])
}

/// The shape of the rows that `indices` picks from `values`.
fn picked_shape(values: &Array, indices: &Array) -> Result<[i64; 3]> {
    let [batch, _, channels] = extents("the values", values)?;
    let [batches, rows] = extents("the indices", indices)?;
    expect_equal("dimension 0 of the indices", batches, batch)?;
    Ok([batch, rows, channels])
}

fn gather(operands: &[&Array], width: u32, budget: &Budget) -> Result<Array> {
    let (values, indices) = (operands[0], operands[1]);
    Array::from_fn(&picked_shape(values, indices)?, budget, |index| {
        values.get(&indexed(indices, width, index)?)
    })
}

fn scatter(operands: &[&Array], width: u32, budget: &Budget) -> Result<Array> {
    let (values, indices, updates) = (operands[0], operands[1], operands[2]);
    expect_shape("the input", &updates.shape, &picked_shape(values, indices)?)?;
    budget.step(updates.elements.len() as u64)?;
    let mut result = values.copy(budget)?;
    let mut is_written = vec![false; result.elements.len()];
    shape::each_index(&updates.shape, |index| {
        let position = shape::position(&values.shape, &indexed(indices, width, index)?)?;
        let is_repeated = std::mem::replace(&mut is_written[position], true);
        error_if(is_repeated, "the indices of a scatter are not unique")?;
        result.elements[position] = updates.get(index)?;
        Ok(())
    })?;
    Ok(result)
}
