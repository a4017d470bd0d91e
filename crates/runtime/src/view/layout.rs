//! The index arithmetic of views. Every result reaches only elements of its source.

use smallvec::{SmallVec, smallvec};

use super::Raw;
use crate::error::{enough_bytes, ensure};
use crate::{ElementKind, Error, Quantization, Result, Shape, Strides, TensorType};

impl Raw {
    pub fn slice(&self, offsets: &[usize], sizes: &[usize], steps: &[isize]) -> Result<Self> {
        let rank = self.ty.rank();
        ensure!(
            [offsets.len(), sizes.len(), steps.len()] == [rank; 3],
            "{rank} offsets, sizes and steps",
            "{offsets:?}, {sizes:?} and {steps:?}"
        );
        let mut strides = Strides::from_slice(self.ty.strides());
        for (axis, &extent) in self.ty.shape().iter().enumerate() {
            let (offset, size, step) = (offsets[axis], sizes[axis], steps[axis]);
            let last = offset as i128 + size.saturating_sub(1) as i128 * step as i128;
            let inside = match size {
                0 => offset <= extent,
                _ => offset < extent && (0..extent as i128).contains(&last),
            };
            if !inside || step == 0 {
                return Err(Error::Window { axis, extent, offset, size, step });
            }
            if size > 1 {
                // Only the unused strides of an empty tensor can overflow.
                strides[axis] = strides[axis].saturating_mul(step);
            }
        }
        let kind = self.ty.kind();
        ensure!(
            !kind.is_fused() || (sizes[1], steps[1]) == (self.ty.shape()[1], 1),
            "whole rows of {kind}",
            "{} columns",
            sizes[1]
        );
        let ty = self.ty.with_layout(sizes, &strides)?;
        Ok(self.moved(if ty.is_empty() { 0 } else { self.ty.position(offsets)? }, ty))
    }

    pub fn window(&self, offsets: &[usize], sizes: &[usize]) -> Result<Self> {
        self.slice(offsets, sizes, &Strides::from_elem(1, self.ty.rank()))
    }

    pub fn slice_axis(&self, axis: usize, offset: usize, size: usize, step: isize) -> Result<Self> {
        self.ty.extent(axis)?;
        let mut offsets: Shape = smallvec![0; self.ty.rank()];
        let mut sizes = Shape::from_slice(self.ty.shape());
        let mut steps: Strides = smallvec![1; self.ty.rank()];
        (offsets[axis], sizes[axis], steps[axis]) = (offset, size, step);
        self.slice(&offsets, &sizes, &steps)
    }

    pub fn select(&self, axis: usize, index: usize) -> Result<Self> {
        let kept = self.slice_axis(axis, index, 1, 1)?;
        let (shape, strides): (Shape, Strides) =
            kept.ty.axes().enumerate().filter(|&(at, _)| at != axis).map(|(_, axis)| axis).unzip();
        kept.with_layout(&shape, &strides)
    }

    pub fn reverse(&self, axis: usize) -> Result<Self> {
        let extent = self.ty.extent(axis)?;
        self.slice_axis(axis, extent.saturating_sub(1), extent, -1)
    }

    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        let (rank, kind) = (self.ty.rank(), self.ty.kind());
        ensure!(!kind.is_fused(), "a kind whose axes can be permuted", "{kind}");
        let mut sorted = Shape::from_slice(order);
        sorted.sort_unstable();
        ensure!(sorted.into_iter().eq(0..rank), "a permutation of {rank} axes", "{order:?}");
        let (shape, strides): (Shape, Strides) =
            order.iter().map(|&axis| (self.ty.shape()[axis], self.ty.strides()[axis])).unzip();
        self.with_layout(&shape, &strides)
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        let from = self.ty.shape();
        ensure!(
            from.len() <= shape.len()
                && from.iter().rev().zip(shape.iter().rev()).all(|(a, b)| a == b || *a == 1),
            "a shape that {from:?} broadcasts to",
            "{shape:?}"
        );
        let mut strides: Strides = smallvec![0; shape.len()];
        for ((extent, stride), axis) in self.ty.axes().rev().zip((0..shape.len()).rev()) {
            if extent == shape[axis] {
                strides[axis] = stride;
            }
        }
        self.with_layout(shape, &strides)
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let dense = self.ty.with_shape(shape)?;
        dense.require_count(self.ty.len())?;
        let (kind, from) = (self.ty.kind(), self.ty.shape());
        ensure!(!kind.is_fused() || shape[1] == from[1], "whole rows of {kind}", "shape {shape:?}");
        if self.ty.is_empty() || self.ty.is_contiguous() {
            return Ok(self.moved(0, dense));
        }
        // Each new axis, innermost first, takes a factor of one evenly spaced run.
        let mut runs = self.even_runs();
        let mut strides: Strides = smallvec![1; shape.len()];
        for (&extent, stride) in shape.iter().zip(&mut strides).rev().filter(|(e, _)| **e > 1) {
            let (left, step) = runs.pop().expect("the element counts are equal");
            ensure!(
                left % extent == 0,
                "a layout that can take shape {shape:?} without a copy",
                "shape {from:?} with strides {:?}",
                self.ty.strides()
            );
            *stride = step;
            if left > extent {
                runs.push((left / extent, step * extent as isize));
            }
        }
        self.with_layout(shape, &strides)
    }

    /// The axes without those of extent 1, and merged where one continues the other.
    fn even_runs(&self) -> SmallVec<[(usize, isize); 6]> {
        let mut runs = SmallVec::new();
        for (extent, stride) in self.ty.axes().filter(|&(extent, _)| extent > 1) {
            match runs.last_mut() {
                Some((outer, step)) if *step == stride * extent as isize => {
                    (*outer, *step) = (*outer * extent, stride);
                }
                _ => runs.push((extent, stride)),
            }
        }
        runs
    }

    pub fn bitcast(&self, kind: ElementKind, quantization: Option<Quantization>) -> Result<Self> {
        let bits = self.ty.kind().bits();
        ensure!(kind.bits() == bits, "a kind of {bits} bits", "{kind}");
        let (shape, strides) = (self.ty.shape(), Some(self.ty.strides()));
        Ok(self.moved(0, TensorType::from_parts(kind, quantization, shape, strides)?))
    }

    pub fn reinterpret(&self, ty: TensorType, byte_offset: usize) -> Result<Self> {
        ty.kind().require_plain_data()?;
        let len = self.own_bytes()?;
        enough_bytes(byte_offset.saturating_add(ty.span_in_bytes()), len)?;
        Self::from_lowest(ty, self.address(0).wrapping_add(byte_offset), true)
    }

    /// The number of bytes from element zero on that hold the elements in order.
    pub fn whole_bytes(&self) -> Result<usize> {
        let ty = &self.ty;
        ty.kind().require_plain_data()?;
        ensure!(
            ty.is_empty() || ty.is_contiguous() && !self.high_nibble,
            "contiguous elements",
            "shape {:?} with strides {:?}",
            ty.shape(),
            ty.strides()
        );
        Ok(ty.dense_size_in_bytes())
    }

    /// The same, unless the last byte also holds a 4-bit element that is not one of these.
    pub fn own_bytes(&self) -> Result<usize> {
        let (kind, len) = (self.ty.kind(), self.ty.len());
        ensure!(
            !kind.is_sub_byte() || len % 2 == 0,
            "elements that fill whole bytes",
            "{len} of {kind}"
        );
        self.whole_bytes()
    }

    fn with_layout(&self, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Ok(self.moved(0, self.ty.with_layout(shape, strides)?))
    }
}
