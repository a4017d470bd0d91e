//! The ops on tensors whose last dimension has one scale for each block of elements. They are from
//! the draft of TOSA 1.1.

use kerf_ir::{Op, Value};

use super::{error_if, extents, name, pay, tensor, tensors};
use crate::data::{Array, Element, Extents, Format, Scalar, State};
use crate::fault::{Result, expect_equal, expect_shape};
use crate::ops::Action;
use crate::scalar::{FloatSum, Real};

/// The only size that the dialect has.
const BLOCK: usize = 32;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let format = |value: &Value<'_>| Element::of(value.ty())?.format();
    let from = op.operands().iter().map(format).collect::<Result<Vec<_>>>()?;
    let to = op.results().iter().map(format).collect::<Result<Vec<_>>>()?;
    Ok(match name(op) {
        "cast_from_block_scaled" => tensor(move |machine, operands| {
            let input = Scaled::new(operands, &from)?;
            Array::from_numbered(&operands[0].shape, machine.budget, |number| {
                let (data, scale) = input.parts(number);
                let product = from[0].decode(data.bits) * from[1].decode(scale.bits);
                Ok(derived(to[0], f64::from(product as f32), &[data, scale]))
            })
        }),
        "cast_to_block_scaled" => tensors(move |machine, operands| {
            let input = operands[0];
            let scales = Array::from_numbered(&scales_shape(input)?, machine.budget, |number| {
                let block = &input.elements[number * BLOCK..][..BLOCK];
                Ok(derived(to[1], scale_of(block, from[0], to[0]), block))
            })?;
            let data = Array::from_numbered(&input.shape, machine.budget, |number| {
                let (value, scale) = (input.elements[number], scales.elements[number / BLOCK]);
                let quotient = from[0].decode(value.bits) / to[1].decode(scale.bits);
                Ok(derived(to[0], quotient, &[value, scale]))
            })?;
            Ok([data, scales])
        }),
        _ => matmul(from, to[0]),
    })
}

/// The right operand is transposed, and may be shared by the whole batch.
fn matmul(from: Vec<Format>, to: Format) -> Action {
    tensor(move |machine, operands| {
        let [batch, rows, depth] = extents("the left operand", operands[0])?;
        let [batches, columns, width] = extents("the right operand", operands[2])?;
        expect_equal("dimension 2 of the right operand", width, depth)?;
        if batches != 1 {
            expect_equal("dimension 0 of the right operand", batches, batch)?;
        }
        let (left, right) =
            (Scaled::new(operands, &from)?, Scaled::new(&operands[2..], &from[2..])?);
        pay(machine, &[batch, rows, columns], &[depth])?;
        Array::from_fn(&[batch, rows, columns], machine.budget, |index| {
            let (row, column) =
                (index[0] * rows + index[1], index[0] % batches * columns + index[2]);
            let mut sum = FloatSum::new(to);
            (0..depth)
                .for_each(|k| sum.add(left.at(row * depth + k) * right.at(column * depth + k)));
            Ok(sum.finish(1.0, to))
        })
    })
}

/// Data and their scales.
struct Scaled<'a> {
    arrays: &'a [&'a Array],
    formats: &'a [Format],
}

impl<'a> Scaled<'a> {
    fn new(arrays: &'a [&'a Array], formats: &'a [Format]) -> Result<Self> {
        expect_shape("the scales", &arrays[1].shape, &scales_shape(arrays[0])?)?;
        Ok(Self { arrays, formats })
    }

    fn parts(&self, number: usize) -> (Scalar, Scalar) {
        (self.arrays[0].elements[number], self.arrays[1].elements[number / BLOCK])
    }

    fn at(&self, number: i64) -> Real {
        let (data, scale) = self.parts(number as usize);
        Real::of(self.formats[0], data) * Real::of(self.formats[1], scale)
    }
}

fn scales_shape(data: &Array) -> Result<Extents> {
    let mut shape = data.shape.clone();
    let last = shape.pop().filter(|last| last % BLOCK as i64 == 0);
    error_if(last.is_none(), format_args!("the last extent must be a multiple of {BLOCK}"))?;
    shape.extend(last.map(|last| last / BLOCK as i64));
    Ok(shape)
}

/// The power of two that brings a block within the range of `narrow`.
fn scale_of(block: &[Scalar], wide: Format, narrow: Format) -> f64 {
    let sizes = block.iter().map(|each| wide.decode(each.bits).abs());
    let ratio = sizes.max_by(f64::total_cmp).unwrap_or(0.0) / narrow.greatest();
    let may_reach_greatest = Format::named("f8E4M3FN") == Some(narrow);
    let exponent =
        if may_reach_greatest { ratio.log2().ceil() } else { ratio.log2().floor() + 1.0 };
    if ratio.is_finite() { exponent.clamp(-127.0, 127.0).exp2() } else { f64::NAN }
}

/// A value that is only known if all its sources are exact.
fn derived(format: Format, value: f64, sources: &[Scalar]) -> Scalar {
    let bits = format.encode(value);
    let is_exact = bits.is_some() && sources.iter().all(|source| source.error_bound == 0.0);
    match sources.iter().fold(State::Defined, |state, source| state.max(source.state)) {
        State::Defined if is_exact => Scalar::new(bits.unwrap_or(0)),
        State::Defined => Scalar { error_bound: f32::INFINITY, ..Scalar::new(bits.unwrap_or(0)) },
        state => Scalar { state, ..Scalar::UNDEFINED },
    }
}
