//! The tensor that owns its elements.

use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::error::{enough_bytes, same_length, same_shape};
use crate::view::{Raw, bytes_of};
use crate::{
    Allocator, Buffer, Element, ElementKind, Error, MemoryInfo, Result, TensorRef, TensorType,
};

/// A tensor that owns its elements on the host. It moves; copying is explicit.
///
/// Its operations are those of [`TensorRef`].
pub struct Tensor {
    /// Lies inside `buffer`, and doesn't overlap itself.
    raw: Raw,
    buffer: Buffer,
    byte_offset: usize,
}

impl Tensor {
    /// A dense tensor whose bytes are all zero.
    pub fn zeros(kind: ElementKind, shape: &[usize]) -> Result<Self> {
        Self::new(TensorType::new(kind, shape)?)
    }

    /// A tensor whose bytes are all zero, or whose strings are empty.
    pub fn new(ty: TensorType) -> Result<Self> {
        Self::initialise(Buffer::zeroed(ty.size_in_bytes())?, ty)
    }

    /// Like [`new`](Self::new), in the memory of `allocator`.
    pub fn new_in(ty: TensorType, allocator: Arc<dyn Allocator>) -> Result<Self> {
        Self::initialise(Buffer::zeroed_in(ty.size_in_bytes(), allocator)?, ty)
    }

    fn initialise(buffer: Buffer, ty: TensorType) -> Result<Self> {
        let tensor = Self {
            raw: Raw::within(ty, buffer.start(), buffer.len(), true)?,
            buffer,
            byte_offset: 0,
        };
        for slot in tensor.string_slots() {
            // SAFETY: the slot is aligned, inside the buffer, and holds no string yet.
            unsafe { slot.write(String::new()) };
        }
        Ok(tensor)
    }

    /// A tensor for the caller to fill. Only padding and shared bytes are zeroed.
    ///
    /// # Safety
    ///
    /// Every element is written before anything reads it or borrows it as a slice.
    pub(crate) unsafe fn unfilled(ty: TensorType) -> Result<Self> {
        let (kind, size) = (ty.kind(), ty.size_in_bytes());
        if kind == ElementKind::String || kind.is_sub_byte() || size != ty.dense_size_in_bytes() {
            return Self::new(ty);
        }
        // SAFETY: every byte belongs to an element, and the caller writes those first.
        Self::from_buffer(ty, unsafe { Buffer::uninit(size, None) }?)
    }

    /// A tensor over `buffer`, which must hold the type's span. This allocates nothing up to rank 6.
    pub fn from_buffer(ty: TensorType, buffer: Buffer) -> Result<Self> {
        ty.kind().require_plain_data()?;
        let raw = Raw::within(ty, buffer.start(), buffer.len(), true)?;
        Ok(Self { raw, buffer, byte_offset: 0 })
    }

    /// A copy of `values`, in row-major order.
    pub fn from_slice<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        let ty = TensorType::new(T::KIND, shape)?;
        ty.require_count(values.len())?;
        Self::from_bytes(ty, bytes_of(values))
    }

    /// A tensor of rank 0.
    pub fn scalar<T: Element>(value: T) -> Result<Self> {
        Self::from_slice(&[], &[value])
    }

    /// A copy of exactly [`size_in_bytes`](TensorType::size_in_bytes) bytes in the host's order.
    pub fn from_bytes(ty: TensorType, bytes: &[u8]) -> Result<Self> {
        same_length(ty.size_in_bytes(), bytes.len())?;
        // SAFETY: the new buffer is as long as `bytes`, and is filled from them at once.
        let buffer = unsafe {
            let buffer = Buffer::uninit(bytes.len(), None)?;
            buffer.start().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            buffer
        };
        Self::from_buffer(ty, buffer)
    }

    /// Gives up the storage, whose elements start at [`byte_offset`](Self::byte_offset).
    /// Strings are destroyed, and their buffer with them.
    pub fn into_buffer(mut self) -> Buffer {
        if self.kind() == ElementKind::String {
            return Buffer::default();
        }
        mem::take(&mut self.buffer)
    }

    /// Frees the data, and keeps the type.
    pub fn release(self) -> TensorType {
        self.ty().clone()
    }

    /// Gives the tensor another type. An equal type keeps the buffer and its contents; any other
    /// gets zeros from the same allocator.
    pub fn reset(&mut self, ty: TensorType) -> Result<()> {
        if *self.ty() != ty {
            *self = self.new_beside(ty)?;
        }
        Ok(())
    }

    pub(crate) fn new_beside(&self, ty: TensorType) -> Result<Self> {
        match self.allocator() {
            Some(allocator) => Self::new_in(ty, allocator.clone()),
            None => Self::new(ty),
        }
    }

    /// Reads the same bytes as another type of the same shape and size.
    pub fn retype(&mut self, ty: TensorType) -> Result<()> {
        same_shape(self.shape(), ty.shape())?;
        same_length(self.ty().size_in_bytes(), ty.size_in_bytes())?;
        self.place(ty, self.byte_offset)
    }

    /// Gives the elements, in row-major order, another shape. See [`View::reshape`](crate::View).
    pub fn reshape(&mut self, shape: &[usize]) -> Result<()> {
        self.raw = self.raw.reshape(shape)?;
        Ok(())
    }

    /// Reads the same buffer under another shape and strides.
    pub fn set_layout(&mut self, shape: &[usize], strides: &[isize]) -> Result<()> {
        self.place(self.ty().with_layout(shape, strides)?, self.byte_offset)
    }

    /// How far into the buffer the lowest element lies.
    pub fn byte_offset(&self) -> usize {
        self.byte_offset
    }

    /// Reads the elements from another place in the same buffer.
    pub fn set_byte_offset(&mut self, byte_offset: usize) -> Result<()> {
        self.place(self.ty().clone(), byte_offset)
    }

    fn place(&mut self, ty: TensorType, byte_offset: usize) -> Result<()> {
        self.kind().require_plain_data()?;
        ty.kind().require_plain_data()?;
        enough_bytes(byte_offset.saturating_add(ty.span_in_bytes()), self.buffer.len())?;
        // SAFETY: the offset is inside the buffer or at its end.
        let start = unsafe { self.buffer.start().add(byte_offset) };
        self.raw = Raw::within(ty, start, self.buffer.len() - byte_offset, true)?;
        self.byte_offset = byte_offset;
        Ok(())
    }

    /// The buffer from the byte offset on, padding included.
    pub fn raw_bytes(&self) -> Result<&[u8]> {
        self.kind().require_plain_data()?;
        Ok(&self.buffer.as_bytes()[self.byte_offset..])
    }

    /// Like [`raw_bytes`](Self::raw_bytes), to write.
    pub fn raw_bytes_mut(&mut self) -> Result<&mut [u8]> {
        self.kind().require_plain_data()?;
        Ok(&mut self.buffer.as_bytes_mut()[self.byte_offset..])
    }

    /// The allocator that the storage goes back to, if one was given.
    pub fn allocator(&self) -> Option<&Arc<dyn Allocator>> {
        self.buffer.allocator()
    }

    /// Where the storage lies.
    pub fn memory_info(&self) -> MemoryInfo {
        self.buffer.memory_info()
    }

    fn string_slots(&self) -> impl Iterator<Item = *mut String> {
        let positions = (self.kind() == ElementKind::String).then(|| self.raw.positions());
        positions.into_iter().flatten().map(|position| self.raw.address(position).cast())
    }
}

impl Default for Tensor {
    /// No elements: `f32` of shape `[0]`.
    fn default() -> Self {
        Self::zeros(ElementKind::F32, &[0]).expect("an empty tensor allocates nothing")
    }
}

impl<T: Element> TryFrom<&[T]> for Tensor {
    type Error = Error;

    fn try_from(values: &[T]) -> Result<Self> {
        Self::from_slice(&[values.len()], values)
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        for slot in self.string_slots() {
            // SAFETY: `initialise` put a string in each slot, and no two slots coincide.
            unsafe { slot.drop_in_place() };
        }
    }
}

impl Deref for Tensor {
    type Target = TensorRef;

    fn deref(&self) -> &TensorRef {
        // SAFETY: the elements lie in the buffer, which is borrowed with `self`.
        unsafe { TensorRef::new(&self.raw) }
    }
}

impl DerefMut for Tensor {
    fn deref_mut(&mut self) -> &mut TensorRef {
        // SAFETY: as above, exclusively; the elements don't overlap.
        unsafe { TensorRef::new_mut(&mut self.raw) }
    }
}
