//! A type and an address, with no claim on the memory.

use std::ptr::NonNull;

use super::iter::Positions;
use crate::error::{enough_bytes, ensure};
use crate::{Result, TensorType};

#[derive(Clone)]
pub(crate) struct Raw {
    pub ty: TensorType,
    /// The byte that holds element zero. Aligned and not null, even where there are no elements.
    first: *mut u8,
    /// Whether element zero of a 4-bit kind is the high half of that byte.
    pub high_nibble: bool,
}

// SAFETY: a `Raw` gives no safe access to memory. Those that hold one borrow or own plain data or
// strings, which are `Send` and `Sync`.
unsafe impl Send for Raw {}
// SAFETY: as above.
unsafe impl Sync for Raw {}

impl Raw {
    /// Elements of which element zero lies at `first`.
    pub fn at(ty: TensorType, first: *mut u8, writable: bool) -> Result<Self> {
        let (kind, alignment) = (ty.kind(), ty.kind().alignment());
        let aligned = !first.is_null() && first.addr().is_multiple_of(alignment);
        ensure!(
            aligned || ty.is_empty(),
            "{kind} data aligned to {alignment}",
            "address {first:p}"
        );
        if writable {
            ty.require_no_overlap()?;
        }
        let first = if aligned { first } else { crate::storage::NOWHERE.as_ptr() };
        Ok(Self { ty, first, high_nibble: false })
    }

    /// Elements that lie in `len` bytes, the lowest of them at `start`.
    pub fn within(ty: TensorType, start: NonNull<u8>, len: usize, writable: bool) -> Result<Self> {
        enough_bytes(ty.span_in_bytes(), len)?;
        Self::from_lowest(ty, start.as_ptr(), writable)
    }

    /// Elements of which the lowest is at `start`.
    pub fn from_lowest(ty: TensorType, start: *mut u8, writable: bool) -> Result<Self> {
        let lowest = Self::at(ty, start, writable)?;
        Ok(lowest.moved(lowest.ty.origin() as isize, lowest.ty.clone()))
    }

    /// Elements of type `ty`, of which element zero is this one's element at `position`.
    pub fn moved(&self, position: isize, ty: TensorType) -> Self {
        Self { ty, first: self.address(position), high_nibble: self.nibble_shift(position) != 0 }
    }

    /// The byte that holds the element at `position`.
    #[inline]
    pub fn address(&self, position: isize) -> *mut u8 {
        self.first.wrapping_offset(match self.ty.kind().bits() {
            4 => (position + isize::from(self.high_nibble)) >> 1,
            bits => position * (bits / 8) as isize,
        })
    }

    #[inline]
    fn nibble_shift(&self, position: isize) -> u32 {
        if self.ty.kind().is_sub_byte() && (position & 1 == 1) != self.high_nibble { 4 } else { 0 }
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions::new(&self.ty)
    }

    /// The bits of the element at `position`.
    ///
    /// # Safety
    ///
    /// That element exists, may be read, and isn't a string.
    #[inline]
    pub unsafe fn read(&self, position: isize) -> u64 {
        let address = self.address(position);
        // SAFETY: the caller vouches for the element, and `at` checked its alignment.
        unsafe {
            match self.ty.kind().bits() {
                4 => (address.read() >> self.nibble_shift(position) & 0xf).into(),
                8 => address.read().into(),
                16 => address.cast::<u16>().read().into(),
                32 => address.cast::<u32>().read().into(),
                _ => address.cast::<u64>().read(),
            }
        }
    }

    /// Stores the low bits in the element at `position`.
    ///
    /// # Safety
    ///
    /// That element exists, may be written, and isn't a string.
    #[inline]
    pub unsafe fn write(&self, position: isize, bits: u64) {
        let address = self.address(position);
        // SAFETY: the caller vouches for the element, and `at` checked its alignment.
        unsafe {
            match self.ty.kind().bits() {
                4 => {
                    let shift = self.nibble_shift(position);
                    address.write(address.read() & !(0xf << shift) | (bits as u8 & 0xf) << shift);
                }
                8 => address.write(bits as u8),
                16 => address.cast::<u16>().write(bits as u16),
                32 => address.cast::<u32>().write(bits as u32),
                _ => address.cast::<u64>().write(bits),
            }
        }
    }
}
