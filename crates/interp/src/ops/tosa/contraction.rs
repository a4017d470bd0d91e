//! Convolutions and `matmul`.

use kerf_ir::Op;

use super::number::Kind;
use super::sum::{Centered, Sum, Term};
use super::window::Window;
use super::{expect_rank, extents, pay, tensor, to_extent};
use crate::data::{Array, Extents};
use crate::fault::{Result, expect_equal, expect_shape};
use crate::ops::Action;

fn kinds<const N: usize>(op: Op<'_>) -> Result<([Kind; N], Kind)> {
    let result = Kind::of(op.result(0).ty())?;
    let mut operands = [result; N];
    for (kind, operand) in operands.iter_mut().zip(op.operands()) {
        *kind = Kind::of(operand.ty())?;
    }
    Ok((operands, result))
}

/// Weights are `[output channel, kernel…, input channel]`, or else for a depthwise convolution
/// `[kernel…, input channel, copy]`.
pub(super) fn convolution(op: Op<'_>) -> Result<Action> {
    let ([input_kind, weight_kind, bias_kind], result) = kinds(op)?;
    let (window, empty) = (Window::of(op)?, Sum::of(op)?);
    let is_depthwise = op.is("tosa.depthwise_conv2d");
    let last = window.rank() + 1;
    Ok(tensor(move |machine, operands| {
        let (input, weight, bias) = (operands[0], operands[1], operands[2]);
        expect_rank("the input", input, last + 1)?;
        expect_rank("the weight", weight, last + 1)?;
        let values = Centered::new(input, input_kind, operands[3])?;
        let weights = Centered::new(weight, weight_kind, operands[4])?;
        // The input channels follow the kernel in both layouts.
        let taps = if is_depthwise { 0..last - 1 } else { 1..last };
        let (kernel, depth) = (&weight.shape[taps.clone()], weight.shape[taps.end]);
        expect_equal("the number of input channels", input.shape[last], depth)?;
        let copies = weight.shape[last];
        let channels = match is_depthwise {
            true => to_extent(i128::from(depth) * i128::from(copies))?,
            false => weight.shape[0],
        };
        let [biases] = extents("the bias", bias)?;
        if biases != 1 {
            expect_equal("the length of the bias", biases, channels)?;
        }
        let shape = window.result_shape(&input.shape, kernel, channels)?;
        pay(machine, &shape, if is_depthwise { kernel } else { &weight.shape[1..] })?;
        Array::from_fn(&shape, machine.budget, |index| {
            let (channel, mut sum) = (index[last], empty);
            let mut at = Extents::from_elem(channel, last + 1);
            let mut sources = 0..depth;
            if is_depthwise {
                (sources, at[last]) = (channel / copies..channel / copies + 1, channel % copies);
            }
            window.each_tap(&input.shape, kernel, index, |tap, mut source| {
                at[taps.clone()].copy_from_slice(tap);
                for from in sources.clone() {
                    at[taps.end] = from;
                    let weight = weights.at(&at)?;
                    match &mut source {
                        Some(source) => {
                            source[last] = from;
                            sum.add(values.at(source)?.times(weight)?)?;
                        }
                        None => sum.skip(weight),
                    }
                }
                Ok(())
            })?;
            sum.finish_with(Term::of(bias_kind, bias.get(&[channel % biases])?), result)
        })
    }))
}

pub(super) fn matmul(op: Op<'_>) -> Result<Action> {
    let ([left_kind, right_kind], result) = kinds(op)?;
    Ok(tensor(move |machine, operands| {
        let [batch, rows, depth] = extents("the left operand", operands[0])?;
        let [.., columns] = extents::<3>("the right operand", operands[1])?;
        expect_shape("the right operand", &operands[1].shape, &[batch, depth, columns])?;
        let left = Centered::new(operands[0], left_kind, operands[2])?;
        let right = Centered::new(operands[1], right_kind, operands[3])?;
        pay(machine, &[batch, rows, columns], &[depth])?;
        Array::from_fn(&[batch, rows, columns], machine.budget, |index| {
            let (matrix, row, column, mut sum) = (index[0], index[1], index[2], Sum::new(result));
            for k in 0..depth {
                sum.add(left.at(&[matrix, row, k])?.times(right.at(&[matrix, k, column])?)?)?;
            }
            sum.finish(result)
        })
    }))
}
