//! Tensors that hold fewer bytes than their type.

use crate::error::{enough_bytes, ensure};
use crate::{Buffer, Element, Result, Tensor, TensorType, TensorView, TensorViewMut};

/// The start of a tensor, such as a batch that isn't full. It owns a [`Buffer`] or borrows bytes.
///
/// It has no view of all its elements, so nothing can read past its end.
#[derive(Debug)]
pub struct PartialTensor<Bytes = Buffer> {
    ty: TensorType,
    bytes: Bytes,
}

impl PartialTensor {
    /// The first `unpadded_size` bytes of a tensor of type `ty`, all zero.
    pub fn zeros(ty: TensorType, unpadded_size: usize) -> Result<Self> {
        check(&ty, unpadded_size)?;
        Ok(Self { ty, bytes: Buffer::zeroed(unpadded_size)? })
    }

    /// Keeps the buffer if the type and size match, and otherwise starts again from zeros.
    pub fn reset(&mut self, ty: TensorType, unpadded_size: usize) -> Result<()> {
        if ty != self.ty || unpadded_size != self.unpadded_size() {
            *self = Self::zeros(ty, unpadded_size)?;
        }
        Ok(())
    }
}

fn check(ty: &TensorType, unpadded_size: usize) -> Result<()> {
    ty.kind().require_plain_data()?;
    ty.require_no_overlap()?;
    let size = ty.size_in_bytes();
    ensure!(unpadded_size <= size, "at most {size} bytes", "{unpadded_size}");
    ensure!(ty.origin() == 0, "strides that run forwards", "{:?}", ty.strides());
    Ok(())
}

impl<Bytes: AsRef<[u8]>> PartialTensor<Bytes> {
    /// `bytes` as the start of a tensor of type `ty`.
    pub fn new(ty: TensorType, bytes: Bytes) -> Result<Self> {
        check(&ty, bytes.as_ref().len())?;
        Ok(Self { ty, bytes })
    }

    /// The type of the whole tensor.
    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    /// How many bytes there are.
    pub fn unpadded_size(&self) -> usize {
        self.raw_bytes().len()
    }

    /// The bytes.
    pub fn raw_bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    /// The element at `index`, if its bytes are there.
    pub fn get<T: Element>(&self, index: &[usize]) -> Result<T> {
        let kind = self.ty.kind();
        crate::error::same_kind(T::KIND, kind.storage())?;
        let start = self.ty.position(index)?.unsigned_abs() * kind.size();
        enough_bytes(start + kind.size(), self.unpadded_size())?;
        let element = &self.raw_bytes()[start..start + kind.size()];
        Tensor::from_bytes(TensorType::new(T::KIND, &[])?, element)?.get(&[])
    }

    /// The slices of the first axis that are there in full.
    pub fn present(&self) -> Result<TensorView<'_>> {
        TensorView::from_bytes(self.present_type()?, self.raw_bytes())
    }

    /// Like [`present`](Self::present), to write.
    pub fn present_mut(&mut self) -> Result<TensorViewMut<'_>>
    where
        Bytes: AsMut<[u8]>,
    {
        TensorViewMut::from_bytes(self.present_type()?, self.bytes.as_mut())
    }

    fn present_type(&self) -> Result<TensorType> {
        let (extent, mut shape) = (self.ty.extent(0)?, crate::Shape::from_slice(self.ty.shape()));
        if !self.ty.is_empty() {
            let stride = self.ty.strides()[0].unsigned_abs();
            let slice_span = self.ty.span() - (extent - 1) * stride;
            let positions =
                (self.unpadded_size() as u128 * 8 / self.ty.kind().bits() as u128) as usize;
            let spare = positions.checked_sub(slice_span);
            shape[0] = spare.map_or(0, |spare| extent.min(1 + spare / stride.max(1)));
        }
        self.ty.with_layout(&shape, self.ty.strides())
    }

    /// The whole tensor, with zero bytes for what is missing.
    pub fn to_tensor(&self) -> Result<Tensor> {
        let mut whole = Tensor::new(self.ty.clone())?;
        let len = self.unpadded_size().min(self.ty.size_in_bytes());
        whole.raw_bytes_mut()?[..len].copy_from_slice(&self.raw_bytes()[..len]);
        Ok(whole)
    }
}
