//! The `tosa` dialect, by the TOSA 1.0 specification.
//!
//! What the specification calls an `ERROR_IF` is a fault, and so is a `REQUIRE` on an index or a
//! divisor. An element that breaks any other `REQUIRE` is unpredictable: it wraps, and has infinite
//! error bound.

mod block_scaled;
mod cast;
mod contraction;
mod control;
mod elementwise;
mod fft;
mod layout;
mod number;
mod order;
mod pool;
mod reduce;
mod resize;
mod scale;
mod shapes;
mod sum;
mod window;

use std::fmt::Display;

use kerf_ir::{List, Op};

pub(super) use self::shapes::shape_length;
use super::{Action, general, identity};
use crate::data::{Array, Data, Scalar};
use crate::fault::{Fault, Result, expect_equal};
use crate::machine::Machine;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    match name(op) {
        "identity" => Ok(identity()),
        "cond_if" => Ok(control::branch()),
        "while_loop" => Ok(control::repeat()),
        "conv2d" | "conv3d" | "depthwise_conv2d" | "transpose_conv2d" => {
            contraction::convolution(op)
        }
        "matmul" => contraction::matmul(op),
        "avg_pool2d" => pool::average(op),
        "max_pool2d" => pool::maximum(op),
        "fft2d" | "rfft2d" => fft::decode(op),
        "resize" => resize::decode(op),
        "rescale" => scale::rescale(op),
        "apply_scale" => scale::apply_scale(op),
        "table" => scale::table(op),
        "cast" => cast::decode(op),
        "concat" | "pad" | "reshape" | "reverse" | "slice" | "tile" | "transpose" | "gather"
        | "scatter" => layout::decode(op),
        name if name == "argmax" || name.starts_with("reduce_") => reduce::decode(op),
        name if name == "dim" || name.ends_with("_shape") => shapes::decode(op),
        name if name.ends_with("_block_scaled") => block_scaled::decode(op),
        _ => elementwise::decode(op),
    }
}

fn name(op: Op<'_>) -> &str {
    op.name().trim_start_matches("tosa.")
}

/// An op from tensors to `N` new ones.
fn tensors<const N: usize>(
    run: impl Fn(&Machine<'_, '_>, &[&Array]) -> Result<[Array; N]> + 'static,
) -> Action {
    general(move |machine, instruction, operands| {
        let operands = operands.iter().map(Data::array).collect::<Result<List<_>>>()?;
        let mut results = run(machine, &operands)?;
        if machine.mode.tracks_error_bounds {
            expect_elements(instruction.op, &operands)?;
        } else {
            results
                .iter_mut()
                .flat_map(|it| &mut it.elements)
                .for_each(|it| *it = Scalar { state: it.state, ..Scalar::new(it.bits) });
        }
        Ok(results.into_iter().map(Data::from).collect())
    })
}

/// The specification requires each extent to be at least 1, so no check can rest on an empty tensor.
fn expect_elements(op: Op<'_>, operands: &[&Array]) -> Result<()> {
    let is_empty = |&number: &usize| operands[number].elements.is_empty();
    match (0..operands.len()).filter(is_empty).any(|number| op.operand(number).ty().is_tensor()) {
        true => Err(Fault::undefined("`tosa` has no empty tensors").hint(0, 1)),
        false => Ok(()),
    }
}

/// An op from tensors to a new one.
fn tensor(run: impl Fn(&Machine<'_, '_>, &[&Array]) -> Result<Array> + 'static) -> Action {
    tensors(move |machine, operands| Ok([run(machine, operands)?]))
}

/// Whether a boolean attribute is true.
fn flag(op: Op<'_>, name: &str) -> bool {
    op.attribute(name).and_then(|it| it.as_int()).is_some_and(|value| value != 0)
}

/// Whether an enumerated attribute has this case.
fn has_case(op: Op<'_>, name: &str, case: &str) -> bool {
    op.attribute(name).is_some_and(|attribute| attribute.to_string().contains(case))
}

fn error_if(is_wrong: bool, message: impl Display) -> Result<()> {
    if is_wrong { Err(Fault::undefined(message)) } else { Ok(()) }
}

fn expect_rank(what: &str, array: &Array, rank: usize) -> Result<()> {
    expect_equal(format_args!("the rank of {what}"), array.shape.len() as i64, rank as i64)
}

/// The extents of an operand that must have rank `N`.
fn extents<const N: usize>(what: &str, array: &Array) -> Result<[i64; N]> {
    expect_rank(what, array, N)?;
    Ok(std::array::from_fn(|axis| array.shape[axis]))
}

/// The element of an operand that must have just one.
fn only(what: &str, array: &Array) -> Result<Scalar> {
    expect_equal(format_args!("the size of {what}"), array.elements.len() as i64, 1)?;
    Ok(array.elements[0])
}

/// An `axis` attribute as a dimension of `array`.
fn axis_of(array: &Array, axis: i64) -> Result<usize> {
    let rank = array.shape.len();
    let found = usize::try_from(axis).ok().filter(|&axis| axis < rank);
    found.ok_or_else(|| Fault::undefined(format!("a tensor of rank {rank} has no axis {axis}")))
}

/// An extent that was worked out without overflow.
fn to_extent(extent: i128) -> Result<i64> {
    i64::try_from(extent).map_err(|_| Fault::undefined(format!("the extent {extent} overflows")))
}

/// Pays for the terms that go into each element of a result.
fn pay(machine: &Machine<'_, '_>, result: &[i64], terms: &[i64]) -> Result<()> {
    let factors = result.iter().chain(terms).map(|&extent| extent.max(0) as u64);
    machine.budget.step(factors.fold(1, u64::saturating_mul))
}
