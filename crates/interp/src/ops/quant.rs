//! `quant.qcast` and `quant.dcast`. Every step is rounded to the expressed type.

use kerf_ir::Op;

use super::{Action, unknown, value};
use crate::data::{Array, Data, Element, Format, Quantized, Scalar, mask};
use crate::fault::{Result, expect_equal, expect_inside};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let (expressed, stored) = match op.name() {
        "quant.qcast" => (op.operand(0), op.result(0)),
        "quant.dcast" => (op.result(0), op.operand(0)),
        _ => return Err(unknown(op)),
    };
    let convert = if op.is("quant.qcast") { Cast::quantize } else { Cast::dequantize };
    let cast = Cast {
        ty: Quantized::of(stored.ty()).ok_or_else(|| unknown(op))?,
        format: Element::of(expressed.ty())?.format()?,
    };
    Ok(value(move |machine, operands| -> Result<Data> {
        let source = &operands[0];
        cast.check_channels(source.shape())?;
        let element = |index: &[i64]| {
            let (scale, zero_point) = cast.parameters(source.shape(), index);
            let element = source.read(index)?;
            Ok(if element.is_defined() {
                convert(&cast, element, scale, zero_point)
            } else {
                element
            })
        };
        Ok(match source {
            Data::Scalar(_) => element(&[])?.into(),
            _ => Array::from_fn(source.shape(), machine.budget, element)?.into(),
        })
    }))
}

fn blocks_in(extent: i64, size: i64) -> i64 {
    (extent as u64).div_ceil(size.max(1) as u64) as i64
}

struct Cast {
    ty: Quantized,
    format: Format,
}

impl Cast {
    fn round(&self, value: f64) -> f64 {
        self.format.encode(value).map_or(f64::NAN, |bits| self.format.decode(bits))
    }

    fn check_channels(&self, shape: &[i64]) -> Result<()> {
        let mut count = 1;
        for &(dim, size) in &self.ty.blocks {
            expect_inside(dim as i64, shape.len() as i64, dim)?;
            count *= blocks_in(shape[dim], size);
        }
        expect_equal("the number of channels", count, self.ty.parameters.len() as i64)
    }

    /// The scale and the zero point of the element at `index`.
    fn parameters(&self, shape: &[i64], index: &[i64]) -> (f64, f64) {
        let mut blocks = self.ty.blocks.clone();
        blocks.sort_unstable();
        let number = blocks.into_iter().fold(0, |number, (dim, size)| {
            number * blocks_in(shape[dim], size) + index[dim] / size.max(1)
        });
        let (scale, zero_point) = self.ty.parameters[number as usize];
        (self.round(scale), self.round(zero_point as f64))
    }

    /// `clamp(roundeven(x / scale + zero_point))`, where NaN gives the zero point.
    fn quantize(&self, real: Scalar, scale: f64, zero_point: f64) -> Scalar {
        let code = |real: f64| {
            let code = self.round(self.round(real / scale) + zero_point).round_ties_even();
            let code = if code.is_nan() { zero_point } else { code };
            (code as i64).min(self.ty.range.1).max(self.ty.range.0)
        };
        let (value, error_bound) = (self.format.decode(real.bits), f64::from(real.error_bound));
        let is_settled =
            error_bound.is_finite() && code(value - error_bound) == code(value + error_bound);
        let error_bound = if is_settled { 0.0 } else { f32::INFINITY };
        Scalar { error_bound, ..Scalar::new(code(value) as u64 & mask(self.ty.bits)) }
    }

    /// `(code − zero_point) × scale`.
    fn dequantize(&self, code: Scalar, scale: f64, zero_point: f64) -> Scalar {
        let difference = self.round(self.round(self.ty.code(code.bits) as f64) - zero_point);
        self.format
            .encode(difference * scale)
            .map_or(Scalar::POISON, |bits| Scalar { bits, ..code })
    }
}
