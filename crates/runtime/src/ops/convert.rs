//! Conversion between kinds, by value. Quantizing is conversion to a quantized kind.

use std::slice;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::loops::{self, Loop};
use crate::ElementKind::{self, *};
use crate::error::{ensure, same_shape};
use crate::{Number, Result, Shape, Tensor, TensorRef, TensorType};

/// Each kind that counts packed bytes, with the kind of its halves.
const PACKED: [(ElementKind, ElementKind); 2] = [(F4E2M1X2, F4E2M1), (F4E1M2X2, F4E1M2)];

impl TensorRef {
    /// A dense copy of the values as another kind, rounded as [`ElementKind::encode`] does.
    ///
    /// Quantized and fused tensors are dequantized. A fused `kind` quantizes each row, and adds
    /// its trailer to the last extent; an `X2` kind halves that extent.
    pub fn convert(&self, kind: ElementKind) -> Result<Tensor> {
        if kind == self.kind() {
            return self.to_dense();
        }
        if kind.is_fused() {
            return self.to_fused(kind);
        }
        if let Some(&(_, halves)) = PACKED.iter().find(|(packed, _)| *packed == kind) {
            return repack(self.convert(halves)?, kind);
        }
        self.convert_to(|shape| TensorType::new(kind, shape))
    }

    /// The codes of a quantized `kind` nearest to the values.
    pub fn quantize(&self, kind: ElementKind, scale: f32, offset: i32) -> Result<Tensor> {
        self.convert_to(|shape| TensorType::quantized(kind, shape, scale, offset))
    }

    /// The values of a quantized or fused tensor, as `f32`.
    pub fn dequantize(&self) -> Result<Tensor> {
        let kind = self.kind();
        ensure!(kind.is_quantized() || kind.is_fused(), "a quantized or fused kind", "{kind}");
        self.convert(F32)
    }

    /// Writes the values of `source`, converted. A failure changes nothing.
    pub fn convert_from(&mut self, source: &Self) -> Result<()> {
        if !self.kind().is_numeric() {
            return self.copy_from(&source.convert(self.kind())?);
        }
        let unpacked = source.unpacked()?;
        let source = unpacked.as_deref().unwrap_or(source);
        same_shape(self.shape(), source.shape())?;
        if self.kind().is_integer() || self.kind() == F8E8M0 {
            return self.copy_from(&source.convert(self.kind())?);
        }
        self.write_converted(source)
    }

    fn convert_to(&self, ty: impl Fn(&[usize]) -> Result<TensorType>) -> Result<Tensor> {
        let unpacked = self.unpacked()?;
        let source = unpacked.as_deref().unwrap_or(self);
        let ty = ty(source.shape())?;
        ty.kind().require_numeric()?;
        let mut result = Tensor::new(ty)?;
        result.write_converted(source)?;
        Ok(result)
    }

    /// A copy with one number in each element, unless this tensor is such already.
    pub(crate) fn unpacked(&self) -> Result<Option<Tensor>> {
        if self.kind().is_fused() {
            return self.dequantize_rows().map(Some);
        }
        match PACKED.iter().find(|(packed, _)| *packed == self.kind()) {
            Some(&(_, halves)) => repack(self.to_dense()?, halves).map(Some),
            None => self.kind().require_numeric().map(|()| None),
        }
    }

    /// The real value of each element of a numeric kind.
    pub(crate) fn values(&self) -> Result<impl Iterator<Item = Number> + Clone> {
        let quantization = self.ty().quantization();
        Ok(self.numbers()?.map(move |stored| match (quantization, stored) {
            (Some(map), Number::Int(code)) => Number::Float(map.dequantize(code as i64).into()),
            _ => stored,
        }))
    }

    /// Both tensors are numeric and of one shape.
    fn write_converted(&mut self, source: &Self) -> Result<()> {
        if self.ty().eq_ignoring_strides(source.ty()) {
            return self.copy_from(source);
        }
        if self.is_empty() || self.convert_rows(source) {
            return Ok(());
        }
        let (kind, quantization, mut values) =
            (self.kind(), self.ty().quantization(), source.values()?);
        self.fill_bits_with(&mut || {
            let value = values.next().unwrap_or(Number::Int(0));
            match quantization {
                Some(map) => Ok(map.quantize(kind, value.to_f32()).cast_unsigned()),
                None => kind.encode(value),
            }
        })
    }

    /// Converts between `f32` and a half-precision kind with vector instructions, if both tensors
    /// have contiguous rows.
    fn convert_rows(&mut self, source: &Self) -> bool {
        let convert: unsafe fn(*mut u8, *const u8, usize) = match (source.kind(), self.kind()) {
            (F32, F16) => narrow::<f16>,
            (F32, BF16) => narrow::<bf16>,
            (F16, F32) => widen::<f16>,
            (BF16, F32) => widen::<bf16>,
            _ => return false,
        };
        let mut nest = loops::plan(self, source);
        let row = nest.pop().unwrap_or(Loop::ONCE);
        if (row.to, row.from) != (self.kind().size() as isize, source.kind().size() as isize) {
            return false;
        }
        // SAFETY: each step of the nest starts a contiguous row of each tensor, of the kinds that
        // `convert` was chosen for, and the borrows keep the two apart.
        loops::run(&nest, self.as_mut_ptr(), source.as_ptr(), &mut |to, from| unsafe {
            convert(to, from, row.count);
        });
        true
    }
}

impl Tensor {
    /// Replaces the tensor by its [conversion](TensorRef::convert), from the same allocator.
    pub fn convert_in_place(&mut self, kind: ElementKind) -> Result<()> {
        let converted = self.convert(kind)?;
        if self.allocator().is_some() {
            return self.assign(&converted);
        }
        *self = converted;
        Ok(())
    }
}

/// The bytes of a dense tensor as a kind of half or twice the width.
fn repack(dense: Tensor, kind: ElementKind) -> Result<Tensor> {
    let mut shape = Shape::from_slice(dense.shape());
    ensure!(!shape.is_empty(), "an axis to pack along", "rank 0");
    let last = &mut shape[dense.rank() - 1];
    *last = if kind.is_sub_byte() { last.saturating_mul(2) } else { *last / 2 };
    Tensor::from_buffer(TensorType::new(kind, &shape)?, dense.into_buffer())
}

/// # Safety
///
/// The addresses hold `count` initialised elements each, of `Half` and `f32`, and don't overlap.
unsafe fn narrow<Half>(to: *mut u8, from: *const u8, count: usize)
where
    [Half]: HalfFloatSliceExt,
{
    // SAFETY: the caller vouches for both slices.
    unsafe {
        slice::from_raw_parts_mut(to.cast::<Half>(), count)
            .convert_from_f32_slice(slice::from_raw_parts(from.cast(), count));
    }
}

/// # Safety
///
/// As for [`narrow`], with the kinds swapped.
unsafe fn widen<Half>(to: *mut u8, from: *const u8, count: usize)
where
    [Half]: HalfFloatSliceExt,
{
    // SAFETY: the caller vouches for both slices.
    unsafe {
        slice::from_raw_parts(from.cast::<Half>(), count)
            .convert_to_f32_slice(slice::from_raw_parts_mut(to.cast(), count));
    }
}
