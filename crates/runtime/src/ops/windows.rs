//! Copies of parts: windows, and slices of the first axis.

use crate::error::{ensure, same_shape};
use crate::{Result, Shape, Tensor, TensorRef};

impl TensorRef {
    /// A copy of the window of `sizes` at `offsets`.
    pub fn extract_window(&self, offsets: &[usize], sizes: &[usize]) -> Result<Tensor> {
        self.view().window(offsets, sizes)?.to_dense()
    }

    /// Fills this tensor from the window of its shape at `offsets` in `source`.
    pub fn copy_window_from(&mut self, source: &Self, offsets: &[usize]) -> Result<()> {
        self.copy_from(&source.view().window(offsets, self.shape())?)
    }

    /// Writes `source` to the window at `offsets`.
    pub fn insert_window(&mut self, source: &Self, offsets: &[usize]) -> Result<()> {
        self.view_mut().window(offsets, source.shape())?.copy_from(source)
    }

    /// Writes `source` `count` times side by side along `axis`, from `offsets` on.
    pub fn insert_repeated(
        &mut self,
        source: &Self,
        offsets: &[usize],
        axis: usize,
        count: usize,
    ) -> Result<()> {
        self.ty().require_same_elements(source.ty())?;
        let extent = source.ty().extent(axis)?;
        let mut sizes = Shape::from_slice(source.shape());
        sizes[axis] = extent.saturating_mul(count);
        let mut all = self.view_mut().window(offsets, &sizes)?;
        for copy in 0..if all.is_empty() { 0 } else { count } {
            all.view_mut().narrow(axis, copy * extent, extent)?.copy_from(source)?;
        }
        Ok(())
    }

    /// A copy of one index of the first axis, without that axis. A fused row keeps it.
    pub fn extract_outer(&self, index: usize) -> Result<Tensor> {
        let slice = self.view().narrow(0, index, 1)?;
        slice.clone().reshape(slice.outer_slice_shape())?.to_dense()
    }

    /// Undoes [`extract_outer`](Self::extract_outer).
    pub fn insert_outer(&mut self, source: &Self, index: usize) -> Result<()> {
        let mut slice = self.view_mut().narrow(0, index, 1)?;
        same_shape(slice.outer_slice_shape(), source.shape())?;
        slice.view_mut().reshape(source.shape())?.copy_from(source)
    }

    fn outer_slice_shape(&self) -> &[usize] {
        &self.shape()[usize::from(!self.kind().is_fused())..]
    }

    /// Fills the first axis with consecutive slices of `source` from `start` on, wrapping around.
    pub fn copy_consecutive_from(&mut self, source: &Self, start: usize) -> Result<()> {
        let (wanted, available) = (self.ty().extent(0)?, source.ty().extent(0)?);
        self.ty().require_same_elements(source.ty())?;
        same_shape(&self.shape()[1..], &source.shape()[1..])?;
        ensure!(available > 0 || wanted == 0, "a slice to copy", "shape {:?}", source.shape());
        let (mut done, mut next) = (0, start.checked_rem(available).unwrap_or(0));
        while done < wanted && !self.is_empty() {
            let count = (wanted - done).min(available - next);
            let slices = source.view().narrow(0, next, count)?;
            self.view_mut().narrow(0, done, count)?.copy_from(&slices)?;
            (done, next) = (done + count, 0);
        }
        Ok(())
    }
}
