//! Copies between any two layouts.

use super::loops::{self, Loop};
use crate::error::same_shape;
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
            let mut bits = source.bits()?;
            self.fill_bits_with(&mut || Ok(bits.next().unwrap_or_default()))?;
        } else if !self.is_empty() {
            self.copy_bytes(source);
        }
        Ok(())
    }

    fn copy_bytes(&mut self, source: &Self) {
        let size = self.kind().size();
        let mut nest = loops::plan(self, source);
        let inner = nest.pop().unwrap_or(Loop::ONCE);
        loops::run(&nest, self.as_mut_ptr(), source.as_ptr(), &mut |to, from| {
            // SAFETY: the nest visits elements of two tensors, which the borrows keep apart.
            unsafe {
                if inner.to == size as isize && inner.from == size as isize {
                    return to.copy_from_nonoverlapping(from, inner.count * size);
                }
                for step in 0..inner.count as isize {
                    to.offset(step * inner.to)
                        .copy_from_nonoverlapping(from.offset(step * inner.from), size);
                }
            }
        });
    }
}
