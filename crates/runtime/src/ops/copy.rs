//! Copies between any two layouts.

use super::{kernels, loops};
use crate::error::{enough_bytes, same_kind, same_length, same_shape};
use crate::{ElementKind, Result, Tensor, TensorRef, TensorType};

impl TensorRef {
    /// A dense row-major copy.
    pub fn to_dense(&self) -> Result<Tensor> {
        self.to_layout(self.ty().dense()?)
    }

    /// A copy under the strides of `ty`, with its padding zeroed.
    pub fn to_layout(&self, ty: TensorType) -> Result<Tensor> {
        // SAFETY: a copy writes every element, or fails and drops the tensor unread.
        let mut copy = unsafe { Tensor::unfilled(ty) }?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Copies the elements of a tensor that differs from this one in strides at most.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        self.ty().require_same_elements(source.ty())?;
        same_shape(self.shape(), source.shape())?;
        if self.kind() == ElementKind::String {
            for (position, text) in self.raw().positions().zip(source.strings()?) {
                // SAFETY: the position is that of a string, which is borrowed exclusively.
                text.clone_into(unsafe { &mut *self.raw().address(position).cast() });
            }
        } else if self.kind().is_sub_byte() {
            self.store(source.bits()?)?;
        } else if !self.is_empty() {
            let nest = loops::plan(self, source);
            // SAFETY: the nest visits the elements of two tensors, which the borrows keep apart.
            unsafe { kernels::copy(nest, self.kind().size(), self.as_mut_ptr(), source.as_ptr()) };
        }
        Ok(())
    }

    /// A copy with the axes rearranged: extent `i` of the result is extent `order[i]`.
    pub fn transpose(&self, order: &[usize]) -> Result<Tensor> {
        self.view().permute(order)?.to_dense()
    }
}

impl Tensor {
    /// A copy of the same type, from the same allocator.
    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = self.new_beside(self.ty().clone())?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Takes the type and elements of `source`, dense if its elements overlap.
    pub fn assign(&mut self, source: &TensorRef) -> Result<()> {
        let ty = source.ty();
        self.reset(if ty.require_no_overlap().is_ok() { ty.clone() } else { ty.dense()? })?;
        self.copy_from(source)
    }

    /// Copies the bytes, padding included, of a tensor of equal kind and size.
    pub fn copy_raw_from(&mut self, source: &Self) -> Result<()> {
        same_kind(self.kind(), source.kind())?;
        same_length(self.ty().size_in_bytes(), source.ty().size_in_bytes())?;
        self.copy_raw_bytes(source.raw_bytes()?)
    }

    /// Overwrites the elements and their padding with the start of `bytes`.
    pub fn copy_raw_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let own = self.padded_bytes_mut()?;
        enough_bytes(own.len(), bytes.len())?;
        own.copy_from_slice(&bytes[..own.len()]);
        Ok(())
    }

    /// Like [`transpose`](TensorRef::transpose) into this tensor. One of the right shape and
    /// kind keeps its strides, with its padding zeroed; any other is replaced by a dense one.
    pub fn transpose_from(&mut self, source: &TensorRef, order: &[usize]) -> Result<()> {
        let source = source.view().permute(order)?;
        if !self.ty().eq_ignoring_strides(source.ty()) {
            self.reset(source.ty().dense()?)?;
        } else if self.kind() != ElementKind::String
            && self.ty().size_in_bytes() > self.ty().dense_size_in_bytes()
        {
            self.padded_bytes_mut()?.fill(0);
        }
        self.copy_from(&source)
    }

    /// An adopted buffer may end before the last row's padding does.
    fn padded_bytes_mut(&mut self) -> Result<&mut [u8]> {
        let len = self.ty().size_in_bytes().min(self.raw_bytes()?.len());
        Ok(&mut self.raw_bytes_mut()?[..len])
    }
}
