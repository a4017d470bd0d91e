//! DLPack, in and out, in its versioned and legacy forms.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::slice;

pub use super::dlpack_abi::*;
use crate::ElementKind::{self, *};
use crate::error::ensure;
use crate::view::Raw;
use crate::{
    Buffer, Error, Result, Shape, Strides, Tensor, TensorType, TensorView, TensorViewMut, View,
};

const HOST: DLDevice = DLDevice { device_type: 1, device_id: 0 };
/// Plain host memory, and that which CUDA and ROCm pin.
const HOST_TYPES: [i32; 3] = [1, 3, 11];
const READ_ONLY: u64 = 1;
const SUB_BYTE_PADDED: u64 = 4;

/// The kinds of each type code, which their widths tell apart.
const CODES: &[(u8, &[ElementKind])] = &[
    (0, &[I4, I8, I16, I32, I64]),
    (1, &[U8, U16, U32, U64]),
    (2, &[F16, F32, F64]),
    (4, &[BF16]),
    (6, &[Bool]),
    (7, &[F8E3M4]),
    (8, &[F8E4M3IEEE]),
    (9, &[F8E4M3B11FNUZ]),
    (10, &[F8E4M3]),
    (11, &[F8E4M3FNUZ]),
    (12, &[F8E5M2]),
    (13, &[F8E5M2FNUZ]),
    (14, &[F8E8M0]),
    (17, &[F4E2M1]),
];

/// What an exported structure points into.
struct Exported {
    tensor: Tensor,
    shape_and_strides: Vec<i64>,
}

fn export(tensor: Tensor) -> Result<(DLTensor, *mut c_void)> {
    let kind = tensor.kind().storage();
    let &(code, _) = (CODES.iter().find(|(_, kinds)| kinds.contains(&kind)))
        .ok_or_else(|| Error::invalid("a kind that DLPack has", kind))?;
    ensure!(!tensor.raw().high_nibble, "a first element at a byte's start", "a high nibble");
    let (rank, shape) = (tensor.rank(), tensor.shape());
    let extents = shape.iter().map(|&extent| i64::try_from(extent).ok());
    let numbers = extents.chain(tensor.strides().iter().map(|&stride| Some(stride as i64)));
    let (Some(shape_and_strides), Ok(ndim)) = (numbers.collect(), i32::try_from(rank)) else {
        return Err(Error::Overflow { kind, shape: shape.to_vec() });
    };
    let mut owner = Box::new(Exported { tensor, shape_and_strides });
    let shape = owner.shape_and_strides.as_mut_ptr();
    let description = DLTensor {
        data: owner.tensor.as_mut_ptr().cast(),
        device: HOST,
        ndim,
        dtype: DLDataType { code, bits: kind.bits() as u8, lanes: 1 },
        shape,
        strides: shape.wrapping_add(rank),
        byte_offset: 0,
    };
    Ok((description, Box::into_raw(owner).cast()))
}

impl Tensor {
    /// Hands the tensor to a DLPack consumer, which must call the deleter. Quantized and fused
    /// kinds go as their codes.
    pub fn into_dlpack(self) -> Result<NonNull<DLManagedTensorVersioned>> {
        unsafe extern "C" fn delete(managed: *mut DLManagedTensorVersioned) {
            // SAFETY: both boxes were leaked below, and a consumer deletes once.
            drop(unsafe { Box::from_raw(Box::from_raw(managed).manager_ctx.cast::<Exported>()) });
        }
        let (dl_tensor, manager_ctx) = export(self)?;
        let (version, flags) = (DLPackVersion { major: 1, minor: 1 }, 0);
        let managed = DLManagedTensorVersioned {
            version,
            manager_ctx,
            deleter: Some(delete),
            flags,
            dl_tensor,
        };
        Ok(Box::leak(Box::new(managed)).into())
    }

    /// Like [`into_dlpack`](Self::into_dlpack), for a consumer older than version 1.
    pub fn into_legacy_dlpack(self) -> Result<NonNull<DLManagedTensor>> {
        unsafe extern "C" fn delete(managed: *mut DLManagedTensor) {
            // SAFETY: both boxes were leaked below, and a consumer deletes once.
            drop(unsafe { Box::from_raw(Box::from_raw(managed).manager_ctx.cast::<Exported>()) });
        }
        let (dl_tensor, manager_ctx) = export(self)?;
        let managed = DLManagedTensor { dl_tensor, manager_ctx, deleter: Some(delete) };
        Ok(Box::leak(Box::new(managed)).into())
    }
}

/// Calls a producer's deleter when dropped.
enum Producer {
    Versioned(NonNull<DLManagedTensorVersioned>),
    Legacy(NonNull<DLManagedTensor>),
}

// SAFETY: whoever imports a tensor promises that its deleter may run on any thread.
unsafe impl Send for Producer {}
// SAFETY: a shared `Producer` does nothing.
unsafe impl Sync for Producer {}

impl Drop for Producer {
    fn drop(&mut self) {
        // SAFETY: the structure is valid until its deleter runs, which happens only here.
        unsafe {
            match *self {
                Self::Versioned(at) => at.as_ref().deleter.map(|delete| delete(at.as_ptr())),
                Self::Legacy(at) => at.as_ref().deleter.map(|delete| delete(at.as_ptr())),
            };
        }
    }
}

/// Another library's tensor. Dropping it calls the producer's deleter, as a failed import does.
pub struct Imported {
    raw: Raw,
    read_only: bool,
    producer: Producer,
}

impl Imported {
    /// Takes over a tensor in host memory.
    ///
    /// # Safety
    ///
    /// `managed` follows DLPack, is the caller's to consume, and may be deleted on any thread. Its
    /// elements are initialised. Nothing else writes them while they are borrowed from the
    /// result, or reads them while they are borrowed exclusively.
    pub unsafe fn new(managed: NonNull<DLManagedTensorVersioned>) -> Result<Self> {
        let producer = Producer::Versioned(managed);
        // SAFETY: the caller vouches for the structure, which starts alike in every version.
        let major = unsafe { (*managed.as_ptr()).version.major };
        ensure!(major == 1, "DLPack version 1", "{major}");
        // SAFETY: as above.
        let DLManagedTensorVersioned { flags, dl_tensor, .. } = *unsafe { managed.as_ref() };
        let packed = flags & SUB_BYTE_PADDED == 0 || dl_tensor.dtype.bits >= 8;
        ensure!(packed, "packed 4-bit elements", "padded ones");
        // SAFETY: as above.
        let raw = unsafe { describe(&dl_tensor) }?;
        Ok(Self { raw, read_only: flags & READ_ONLY != 0, producer })
    }

    /// Like [`new`](Self::new), from a producer older than version 1.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    pub unsafe fn from_legacy(managed: NonNull<DLManagedTensor>) -> Result<Self> {
        let producer = Producer::Legacy(managed);
        // SAFETY: the caller vouches for the structure.
        let raw = unsafe { describe(&managed.as_ref().dl_tensor) }?;
        Ok(Self { raw, read_only: false, producer })
    }

    /// The elements.
    pub fn view(&self) -> TensorView<'_> {
        // SAFETY: the producer keeps the elements alive while `self` is borrowed.
        unsafe { View::new(self.raw.clone()) }
    }

    /// The elements to write, unless they are read-only or overlap.
    pub fn view_mut(&mut self) -> Result<TensorViewMut<'_>> {
        ensure!(!self.read_only, "a writable tensor", "a read-only one");
        self.raw.ty.require_no_overlap()?;
        // SAFETY: as in `view`; the borrow is exclusive, and the elements are writable and apart.
        Ok(unsafe { View::new(self.raw.clone()) })
    }

    /// An owned tensor: over the same memory if that is writable and has no gaps, which may not
    /// be the producer's to give, and otherwise a copy.
    pub fn into_tensor(mut self) -> Result<Tensor> {
        let ty = self.raw.ty.clone();
        let lowest = NonNull::new(self.raw.address(-(ty.origin() as isize)));
        let adoptable =
            self.view_mut().is_ok() && ty.span() == ty.len() && !ty.kind().is_sub_byte();
        let Some(start) = lowest.filter(|_| adoptable) else { return self.view().to_dense() };
        let (len, producer) = (ty.span_in_bytes(), self.producer);
        // SAFETY: these bytes are exactly the elements, which live until the producer is dropped.
        Tensor::from_buffer(ty, unsafe {
            Buffer::adopt_with_deleter(start, len, || drop(producer))
        })
    }
}

/// # Safety
///
/// The shape, and the strides unless null, point to `ndim` numbers.
unsafe fn describe(tensor: &DLTensor) -> Result<Raw> {
    let DLTensor { data, device, ndim, dtype, shape, strides, byte_offset } = *tensor;
    ensure!(HOST_TYPES.contains(&device.device_type), "host memory", "{device:?}");
    let kinds = CODES.iter().filter(|(code, _)| *code == dtype.code).flat_map(|(_, kinds)| *kinds);
    let kind =
        (kinds.copied().find(|kind| kind.bits() == usize::from(dtype.bits) && dtype.lanes == 1))
            .ok_or_else(|| Error::invalid("a supported element type", format_args!("{dtype:?}")))?;
    ensure!(ndim == 0 || ndim > 0 && !shape.is_null(), "a shape", "rank {ndim} at {shape:p}");
    let numbers = |at: *mut i64| match ndim {
        0 => &[][..],
        // SAFETY: the caller vouches for the numbers, and null is never passed.
        _ => unsafe { slice::from_raw_parts(at, ndim as usize) },
    };
    let extents = numbers(shape)
        .iter()
        .map(|&extent| usize::try_from(extent).map_err(|_| Error::invalid("an extent", extent)));
    let extents: Shape = extents.collect::<Result<_>>()?;
    let strides: Option<Strides> =
        (!strides.is_null()).then(|| numbers(strides).iter().map(|&step| step as isize).collect());
    let ty = TensorType::from_parts(kind, None, &extents, strides.as_deref())?;
    ensure!(!data.is_null() || ty.is_empty(), "data", "a null pointer");
    Raw::at(ty, data.cast::<u8>().wrapping_add(byte_offset as usize), false)
}
