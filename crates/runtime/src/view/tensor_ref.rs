//! What tensors and views have in common.

use std::ptr;

use super::{Raw, View};
use crate::{ElementKind, TensorType, TensorView, TensorViewMut};

/// The elements of a [`Tensor`](crate::Tensor) or a view: to them what `[T]` is to `Vec<T>`.
///
/// Take `&TensorRef` to read any of them, and `&mut TensorRef` to write.
// A slice of one, so that the type is unsized and `mem::swap` can't part elements from their owner.
#[repr(transparent)]
pub struct TensorRef([Raw]);

impl TensorRef {
    /// # Safety
    ///
    /// The elements are initialised, and nothing writes them while `raw` is borrowed.
    pub(crate) unsafe fn new(raw: &Raw) -> &Self {
        // SAFETY: `Self` is a transparent wrapper of the slice.
        unsafe { &*(ptr::slice_from_raw_parts(raw, 1) as *const Self) }
    }

    /// # Safety
    ///
    /// The elements are writable and don't overlap, and nothing else uses them while `raw` is
    /// borrowed.
    pub(crate) unsafe fn new_mut(raw: &mut Raw) -> &mut Self {
        // SAFETY: `Self` is a transparent wrapper of the slice.
        unsafe { &mut *(ptr::slice_from_raw_parts_mut(raw, 1) as *mut Self) }
    }

    #[inline]
    pub(crate) fn raw(&self) -> &Raw {
        &self.0[0]
    }

    /// A view of all elements, to narrow or rearrange.
    pub fn view(&self) -> TensorView<'_> {
        // SAFETY: the view borrows `self`.
        unsafe { View::new(self.raw().clone()) }
    }

    /// A view of all elements, to write.
    pub fn view_mut(&mut self) -> TensorViewMut<'_> {
        // SAFETY: the view borrows `self` exclusively.
        unsafe { View::new(self.raw().clone()) }
    }

    /// The kind, shape, strides and quantization.
    #[inline]
    pub fn ty(&self) -> &TensorType {
        &self.raw().ty
    }

    /// What each element is.
    #[inline]
    pub fn kind(&self) -> ElementKind {
        self.ty().kind()
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        self.ty().shape()
    }

    /// The stride of each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        self.ty().strides()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.ty().rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.ty().len()
    }

    /// Whether an extent is zero.
    pub fn is_empty(&self) -> bool {
        self.ty().is_empty()
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(&self) -> bool {
        self.ty().is_contiguous()
    }

    /// The address of element zero, which under negative strides is not the lowest.
    pub fn as_ptr(&self) -> *const u8 {
        self.raw().address(0)
    }

    /// Like [`as_ptr`](Self::as_ptr), to write through.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.raw().address(0)
    }
}
