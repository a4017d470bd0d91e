//! Views: how they are made, and the ways to narrow and rearrange them without a copy.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::Raw;
use crate::{Element, Result, TensorRef, TensorType};

/// Marks a [`View`] that reads.
#[derive(Clone, Copy, Debug)]
pub enum Shared {}

/// Marks a [`View`] that writes.
#[derive(Debug)]
pub enum Exclusive {}

/// Borrowed elements to read, under any strides.
pub type TensorView<'a> = View<'a, Shared>;

/// Borrowed elements to write, no two of which overlap.
pub type TensorViewMut<'a> = View<'a, Exclusive>;

/// A [`TensorView`] or [`TensorViewMut`]. It is checked once, when made.
///
/// Its operations are those of [`TensorRef`]. It can't outlive its owner:
///
/// ```compile_fail,E0505
/// let tensor = kerf_runtime::Tensor::scalar(1.0f32).unwrap();
/// let view = tensor.view();
/// drop(tensor);
/// view.rank();
/// ```
#[derive(Clone)]
pub struct View<'a, Access> {
    raw: Raw,
    borrow: PhantomData<(&'a [u8], Access)>,
}

impl<'a> TensorView<'a> {
    /// Borrows `values` as a row-major tensor.
    pub fn from_slice<T: Element>(shape: &[usize], values: &'a [T]) -> Result<Self> {
        let ty = TensorType::new(T::KIND, shape)?;
        ty.require_count(values.len())?;
        Self::from_bytes(ty, super::bytes_of(values))
    }

    /// Borrows `bytes`, which must be aligned, start at the lowest element and hold the span.
    pub fn from_bytes(ty: TensorType, bytes: &'a [u8]) -> Result<Self> {
        ty.kind().require_plain_data()?;
        let raw = Raw::within(ty, NonNull::from(bytes).cast(), bytes.len(), false)?;
        // SAFETY: the elements lie in `bytes`.
        Ok(unsafe { Self::new(raw) })
    }

    /// Borrows foreign memory, with element zero at `first`.
    ///
    /// # Safety
    ///
    /// The elements lie in one allocation, are initialised, and aren't written during `'a`.
    pub unsafe fn from_raw_parts(ty: TensorType, first: *const u8) -> Result<Self> {
        ty.kind().require_plain_data()?;
        // SAFETY: the caller vouches for the elements.
        Ok(unsafe { Self::new(Raw::at(ty, first.cast_mut(), false)?) })
    }

    /// Repeats the elements to fill `shape`, by NumPy's rules.
    pub fn broadcast_to(self, shape: &[usize]) -> Result<Self> {
        self.derive(|raw| raw.broadcast_to(shape))
    }
}

impl<'a> TensorViewMut<'a> {
    /// Borrows `values` as a row-major tensor. Bools are refused, since a view may store any byte.
    pub fn from_slice<T: Element>(shape: &[usize], values: &'a mut [T]) -> Result<Self> {
        crate::error::ensure!(T::KIND != crate::ElementKind::Bool, "bools as bytes", "`[bool]`");
        let ty = TensorType::new(T::KIND, shape)?;
        ty.require_count(values.len())?;
        // SAFETY: the elements are exactly `values`, for which any bits are valid.
        unsafe { Self::from_raw_parts(ty, values.as_mut_ptr().cast()) }
    }

    /// Borrows `bytes`, which must be aligned, start at the lowest element and hold the span.
    pub fn from_bytes(ty: TensorType, bytes: &'a mut [u8]) -> Result<Self> {
        ty.kind().require_plain_data()?;
        let len = bytes.len();
        let raw = Raw::within(ty, NonNull::from(bytes).cast(), len, true)?;
        // SAFETY: the elements lie in `bytes`, and don't overlap.
        Ok(unsafe { Self::new(raw) })
    }

    /// Borrows foreign memory, with element zero at `first`.
    ///
    /// # Safety
    ///
    /// The elements lie in one allocation, are initialised and writable, and nothing else uses
    /// them, or a byte that they share, during `'a`.
    pub unsafe fn from_raw_parts(ty: TensorType, first: *mut u8) -> Result<Self> {
        ty.kind().require_plain_data()?;
        // SAFETY: the caller vouches for the elements, and `at` checks that they don't overlap.
        Ok(unsafe { Self::new(Raw::at(ty, first, true)?) })
    }
}

impl<Access> View<'_, Access> {
    /// # Safety
    ///
    /// The elements can be borrowed with this access for the view's lifetime.
    pub(crate) unsafe fn new(raw: Raw) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// Each change of layout reaches only elements that the view had, and all but broadcasting
    /// reach them once.
    fn derive(self, change: impl FnOnce(&Raw) -> Result<Raw>) -> Result<Self> {
        Ok(Self { raw: change(&self.raw)?, borrow: PhantomData })
    }

    /// Takes `sizes` elements along each axis, from `offsets` on and `steps` apart, as
    /// `tensor.extract_slice` does. A step may be negative but not zero.
    pub fn slice(self, offsets: &[usize], sizes: &[usize], steps: &[isize]) -> Result<Self> {
        self.derive(|raw| raw.slice(offsets, sizes, steps))
    }

    /// A slice with unit steps.
    pub fn window(self, offsets: &[usize], sizes: &[usize]) -> Result<Self> {
        self.derive(|raw| raw.window(offsets, sizes))
    }

    /// A window along one axis.
    pub fn narrow(self, axis: usize, offset: usize, size: usize) -> Result<Self> {
        self.derive(|raw| raw.slice_axis(axis, offset, size, 1))
    }

    /// Takes one index along an axis, and drops the axis.
    pub fn select(self, axis: usize, index: usize) -> Result<Self> {
        self.derive(|raw| raw.select(axis, index))
    }

    /// Runs an axis backwards.
    pub fn reverse(self, axis: usize) -> Result<Self> {
        self.derive(|raw| raw.reverse(axis))
    }

    /// Makes axis `order[i]` axis `i`. Fused kinds are refused.
    pub fn permute(self, order: &[usize]) -> Result<Self> {
        self.derive(|raw| raw.permute(order))
    }

    /// Gives the elements, in row-major order, another shape. It fails where axes that would merge
    /// don't lie one after the other, since no strides could express that.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        self.derive(|raw| raw.reshape(shape))
    }

    /// Reads the same bits as the kind and quantization of `like`, whose elements must be as wide.
    pub fn bitcast(self, like: &TensorType) -> Result<Self> {
        self.derive(|raw| raw.bitcast(like.kind(), like.quantization()))
    }

    /// Reads a quantized or fused tensor as its plain codes and bytes.
    pub fn codes(self) -> Result<Self> {
        self.derive(|raw| raw.bitcast(raw.ty.kind().storage(), None))
    }

    /// Reads a contiguous view's bytes, from `byte_offset` on, as any type that fits in them.
    pub fn reinterpret(self, ty: TensorType, byte_offset: usize) -> Result<Self> {
        self.derive(|raw| raw.reinterpret(ty, byte_offset))
    }
}

impl<Access> Deref for View<'_, Access> {
    type Target = TensorRef;

    fn deref(&self) -> &TensorRef {
        // SAFETY: the view borrows its elements.
        unsafe { TensorRef::new(&self.raw) }
    }
}

impl DerefMut for TensorViewMut<'_> {
    fn deref_mut(&mut self) -> &mut TensorRef {
        // SAFETY: the view borrows its elements exclusively, and they don't overlap.
        unsafe { TensorRef::new_mut(&mut self.raw) }
    }
}
