//! The NZ layout: matrices as blocks of 16 rows by 32 bytes, which run column-major.

use crate::error::{ensure, same_kind, same_shape};
use crate::{ElementKind, Error, Result, Shape, Tensor, TensorRef, TensorType};

/// Where each element of a batch of matrices `[…, M, N]` lies in NZ.
///
/// The storage is a dense tensor `[…, ⌈N / n0⌉, M rounded up to 16, n0]`, in which element
/// `(i, j)` is `(j / n0, i, j % n0)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NzLayout {
    logical: TensorType,
    storage: TensorType,
}

impl NzLayout {
    /// The rows of a block.
    pub const BLOCK_ROWS: usize = 16;

    /// The columns of a block, n0: as many as fill 32 bytes.
    pub fn block_columns(kind: ElementKind) -> Result<usize> {
        ensure!(kind != ElementKind::String && !kind.is_fused(), "a kind that NZ holds", "{kind}");
        Ok(256 / kind.bits())
    }

    /// The layout of `ty`, whose last extent must be a multiple of n0.
    pub fn new(ty: &TensorType) -> Result<Self> {
        let layout = Self::padding_columns(ty)?;
        let (columns, block) = (ty.shape()[ty.rank() - 1], Self::block_columns(ty.kind())?);
        ensure!(columns % block == 0, "a last extent that is a multiple of {block}", "{columns}");
        Ok(layout)
    }

    /// Like [`new`](Self::new) for a last extent known only at run time, which is padded too.
    pub fn padding_columns(ty: &TensorType) -> Result<Self> {
        let [batch @ .., rows, columns] = ty.shape() else {
            return Err(Error::invalid("rank 2 or more for NZ", ty.compact()));
        };
        let block = Self::block_columns(ty.kind())?;
        let rows = rows.checked_next_multiple_of(Self::BLOCK_ROWS).unwrap_or(usize::MAX);
        let shape = [batch, &[columns.div_ceil(block), rows, block]].concat();
        Ok(Self { logical: ty.dense()?, storage: ty.with_shape(&shape)? })
    }

    /// The type of the storage.
    pub fn storage(&self) -> &TensorType {
        &self.storage
    }

    /// How many elements into the storage the one at `index` lies.
    pub fn position(&self, index: &[usize]) -> Result<usize> {
        self.logical.position(index)?;
        let (rank, mut at) = (self.logical.rank(), Shape::from_slice(index));
        at.resize(rank, 0);
        let (row, column, block) = (at[rank - 2], at[rank - 1], self.storage.shape()[rank]);
        at.truncate(rank - 2);
        at.extend([column / block, row, column % block]);
        Ok(self.storage.position(&at)?.unsigned_abs())
    }

    /// A row-major tensor in this layout, padded with zero bytes.
    pub fn pack(&self, source: &TensorRef) -> Result<Tensor> {
        same_kind(self.logical.kind(), source.kind())?;
        same_shape(self.logical.shape(), source.shape())?;
        let mut packed = Tensor::new(self.storage.clone())?;
        for Strip { axis, number, offset, shape } in self.strips() {
            let strip = source.view().narrow(axis + 1, offset, shape[axis + 1])?;
            let origin = Shape::from_elem(0, shape.len());
            packed.view_mut().select(axis, number)?.insert_window(&strip, &origin)?;
        }
        Ok(packed)
    }

    /// Undoes [`pack`](Self::pack). The storage may have any shape with the right element count.
    pub fn unpack(&self, packed: &TensorRef) -> Result<Tensor> {
        self.logical.require_same_elements(packed.ty())?;
        let packed = packed.view().reshape(self.storage.shape())?;
        let mut result = Tensor::new(self.logical.clone())?;
        for Strip { axis, number, offset, shape } in self.strips() {
            let mut strip = result.view_mut().narrow(axis + 1, offset, shape[axis + 1])?;
            let origin = Shape::from_elem(0, shape.len());
            strip.copy_window_from(&packed.view().select(axis, number)?, &origin)?;
        }
        Ok(result)
    }

    fn strips(&self) -> impl Iterator<Item = Strip> {
        let axis = self.logical.rank() - 2;
        let (columns, block) = (self.logical.shape()[axis + 1], self.storage.shape()[axis + 2]);
        let count = if self.logical.is_empty() { 0 } else { self.storage.shape()[axis] };
        (0..count).map(move |number| {
            let mut shape = Shape::from_slice(self.logical.shape());
            shape[axis + 1] = block.min(columns - number * block);
            Strip { axis, number, offset: number * block, shape }
        })
    }
}

/// One column of blocks.
struct Strip {
    /// The storage's axis of strips, which is also the logical axis of rows.
    axis: usize,
    number: usize,
    /// Its first logical column.
    offset: usize,
    shape: Shape,
}

impl TensorRef {
    /// A copy in the [NZ layout](NzLayout).
    pub fn to_nz(&self) -> Result<Tensor> {
        NzLayout::new(self.ty())?.pack(self)
    }

    /// A row-major copy, of the logical `shape`, of a tensor in the [NZ layout](NzLayout).
    pub fn to_nd(&self, shape: &[usize]) -> Result<Tensor> {
        NzLayout::new(&self.ty().with_shape(shape)?)?.unpack(self)
    }
}
