//! The parts of a `!quant.uniform` type.

use crate::{Attribute, Type};

/// A `!quant.uniform` type: per tensor, per axis or in blocks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Quantized<'c> {
    /// The width of a code.
    pub bits: u32,
    /// Whether codes are signed.
    pub is_signed: bool,
    /// The least and greatest codes that quantizing gives.
    pub range: (i64, i64),
    /// The float type of the values.
    pub expressed: Type<'c>,
    /// The axes along which the parameters change.
    pub axes: Vec<QuantizedAxis>,
    /// Each block's scale and zero point, row-major over `axes`.
    pub parameters: Vec<(f64, i64)>,
}

/// An axis along which the parameters of a [`Quantized`] type change.
#[derive(Clone, Copy, Debug)]
pub struct QuantizedAxis {
    /// Which axis of the tensor.
    pub axis: usize,
    /// How many elements share parameters.
    pub block_size: i64,
    /// How many blocks there are.
    pub blocks: i64,
}

type Blocks = (Vec<QuantizedAxis>, Vec<(f64, i64)>);

impl<'c> Type<'c> {
    /// The parts of a `!quant.uniform`.
    pub fn quantized(self) -> Option<Quantized<'c>> {
        let raw = self.raw;
        let (axes, parameters) = if mlir!(mlirTypeIsAUniformQuantizedType(raw)) {
            let scale = mlir!(mlirUniformQuantizedTypeGetScale(raw));
            (Vec::new(), vec![(scale, mlir!(mlirUniformQuantizedTypeGetZeroPoint(raw)))])
        } else if mlir!(mlirTypeIsAUniformQuantizedPerAxisType(raw)) {
            self.channels()
        } else if mlir!(mlirTypeIsAUniformQuantizedSubChannelType(raw)) {
            self.blocks()?
        } else {
            return None;
        };
        Some(Quantized {
            bits: mlir!(mlirQuantizedTypeGetStorageTypeIntegralWidth(raw)),
            is_signed: mlir!(mlirQuantizedTypeIsSigned(raw)),
            range: (
                mlir!(mlirQuantizedTypeGetStorageTypeMin(raw)),
                mlir!(mlirQuantizedTypeGetStorageTypeMax(raw)),
            ),
            expressed: Self::wrap(mlir!(mlirQuantizedTypeGetExpressedType(raw))),
            axes,
            parameters,
        })
    }

    fn channels(self) -> Blocks {
        let raw = self.raw;
        let count = mlir!(mlirUniformQuantizedPerAxisTypeGetNumDims(raw));
        let axis = mlir!(mlirUniformQuantizedPerAxisTypeGetQuantizedDimension(raw)) as usize;
        let parameters = (0..count).map(|at| {
            let scale = mlir!(mlirUniformQuantizedPerAxisTypeGetScale(raw, at));
            (scale, mlir!(mlirUniformQuantizedPerAxisTypeGetZeroPoint(raw, at)))
        });
        (vec![QuantizedAxis { axis, block_size: 1, blocks: count as i64 }], parameters.collect())
    }

    fn blocks(self) -> Option<Blocks> {
        let raw = self.raw;
        let scales = Attribute::wrap(mlir!(mlirUniformQuantizedSubChannelTypeGetScales(raw)));
        let zeros = Attribute::wrap(mlir!(mlirUniformQuantizedSubChannelTypeGetZeroPoints(raw)));
        let (shape, float) = (scales.ty()?.static_shape()?, scales.ty()?.element());
        let axes = (0..mlir!(mlirUniformQuantizedSubChannelTypeGetNumBlockSizes(raw))).map(|at| {
            let axis = mlir!(mlirUniformQuantizedSubChannelTypeGetQuantizedDimension(raw, at));
            let block_size = mlir!(mlirUniformQuantizedSubChannelTypeGetBlockSize(raw, at));
            Some(QuantizedAxis {
                axis: axis as usize,
                block_size,
                blocks: *shape.get(axis as usize)?,
            })
        });
        let mut axes: Vec<_> = axes.collect::<Option<_>>()?;
        axes.sort_by_key(|each| each.axis);

        // MLIR prints these zero points as signed, and keeps stray high bits when it reads them.
        let spare = 64 - zeros.ty()?.element().bits()?;
        let extended = |bits: u64| match mlir!(mlirQuantizedTypeIsSigned(raw)) {
            true => (bits << spare) as i64 >> spare,
            false => (bits << spare >> spare) as i64,
        };
        let (scales, zeros) = (scales.elements()?, zeros.elements()?);
        let count = axes.iter().try_fold(1i64, |count, each| count.checked_mul(each.blocks))?;
        if [scales.len(), zeros.len()] != [count as usize; 2] {
            return None;
        }
        let parameters = (0..scales.len()).map(|at| {
            let scale = Attribute::from_bits(float, scales.bits(at)).as_float()?;
            Some((scale, extended(zeros.bits(at))))
        });
        Some((axes, parameters.collect::<Option<_>>()?))
    }
}
