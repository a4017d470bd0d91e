//! Reading and writing elements: typed, as bits, as numbers, as strings and as bytes.

use std::slice;

use super::Elements;
use crate::error::{ensure, same_kind};
use crate::{Element, ElementKind, Error, Number, Result, TensorRef};

pub(crate) fn bytes_of<T: Element>(values: &[T]) -> &[u8] {
    // SAFETY: no element type has padding.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// Checks that `bytes`, which belong to a tensor of `kind`, can be borrowed as `[T]`.
fn check_slice(expected: ElementKind, kind: ElementKind, bytes: &[u8]) -> Result<()> {
    check_kind(expected, kind)?;
    if kind == ElementKind::Bool {
        let largest = bytes.iter().copied().max().unwrap_or(0);
        ensure!(largest <= 1, "bools stored as 0 or 1", "{largest}");
    }
    Ok(())
}

fn check_kind(expected: ElementKind, found: ElementKind) -> Result<()> {
    if expected == found.storage() { Ok(()) } else { Err(Error::Kind { expected, found }) }
}

/// Typed access, which checks the kind.
impl TensorRef {
    /// The element at `index`. Missing trailing coordinates are 0.
    pub fn get<T: Element>(&self, index: &[usize]) -> Result<T> {
        check_kind(T::KIND, self.kind())?;
        self.get_bits(index).map(T::from_raw)
    }

    /// Writes the element at `index`.
    pub fn set<T: Element>(&mut self, index: &[usize], value: T) -> Result<()> {
        check_kind(T::KIND, self.kind())?;
        self.set_bits(index, value.to_raw())
    }

    /// The elements in row-major order.
    pub fn iter<T: Element>(&self) -> Result<Elements<'_, T>> {
        check_kind(T::KIND, self.kind())?;
        Elements::new(self, |_, bits| T::from_raw(bits))
    }

    /// A copy of the elements in row-major order.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let (elements, mut values) = (self.iter::<T>()?, Vec::new());
        let bytes = self.ty().dense_size_in_bytes();
        values.try_reserve_exact(self.len()).map_err(|_| Error::OutOfMemory { bytes })?;
        match self.as_slice() {
            Ok(contiguous) => values.extend_from_slice(contiguous),
            Err(_) => values.extend(elements),
        }
        Ok(values)
    }

    /// The elements, if they are contiguous.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        check_slice(T::KIND, self.kind(), self.as_bytes()?)?;
        // SAFETY: the elements are contiguous, aligned, valid values of `T`, and borrowed.
        Ok(unsafe { slice::from_raw_parts(self.as_ptr().cast(), self.len()) })
    }

    /// The elements to write, if they are contiguous.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        check_slice(T::KIND, self.kind(), self.as_bytes()?)?;
        // SAFETY: as in `as_slice`, and the borrow is exclusive.
        Ok(unsafe { slice::from_raw_parts_mut(self.as_mut_ptr().cast(), self.len()) })
    }

    /// Writes one value for each element, in row-major order.
    pub fn assign_slice<T: Element>(&mut self, values: &[T]) -> Result<()> {
        check_kind(T::KIND, self.kind())?;
        self.ty().require_count(values.len())?;
        let source = crate::TensorView::from_slice(self.shape(), values)?;
        self.view_mut().codes()?.copy_from(&source)
    }

    /// Writes `value` to every element.
    pub fn fill<T: Element>(&mut self, value: T) -> Result<()> {
        check_kind(T::KIND, self.kind())?;
        let one = [value];
        let source = crate::TensorView::from_slice(&[], &one)?.broadcast_to(self.shape())?;
        self.view_mut().codes()?.copy_from(&source)
    }

    /// Replaces each element, in row-major order.
    pub fn map_in_place<T: Element>(&mut self, mut map: impl FnMut(T) -> T) -> Result<()> {
        check_kind(T::KIND, self.kind())?;
        let raw = self.raw();
        for position in raw.positions() {
            // SAFETY: the position is an element's, it is a `T`, and the borrow is exclusive.
            unsafe { raw.write(position, map(T::from_raw(raw.read(position))).to_raw()) };
        }
        Ok(())
    }
}

/// Access to any kind but strings.
impl TensorRef {
    /// The bits of the element at `index`, zero-extended.
    pub fn get_bits(&self, index: &[usize]) -> Result<u64> {
        self.kind().require_plain_data()?;
        let position = self.ty().position(index)?;
        // SAFETY: the position is an element's, and it isn't a string.
        Ok(unsafe { self.raw().read(position) })
    }

    /// Stores the low bits in the element at `index`.
    pub fn set_bits(&mut self, index: &[usize], bits: u64) -> Result<()> {
        self.kind().require_plain_data()?;
        let position = self.ty().position(index)?;
        // SAFETY: as in `get_bits`, and the borrow is exclusive.
        unsafe { self.raw().write(position, bits) };
        Ok(())
    }

    /// The bits of each element in row-major order, zero-extended.
    pub fn bits(&self) -> Result<Elements<'_, u64>> {
        Elements::new(self, |_, bits| bits)
    }

    /// The [stored value](ElementKind::decode) of each element in row-major order.
    pub fn numbers(&self) -> Result<Elements<'_, Number>> {
        Elements::new(self, |raw, bits| raw.ty.kind().decode(bits))
    }

    /// Stores the low bits that `next` gives in each element, in row-major order, until it fails.
    pub fn fill_bits_with(&mut self, next: &mut dyn FnMut() -> Result<u64>) -> Result<()> {
        self.kind().require_plain_data()?;
        let raw = self.raw();
        for position in raw.positions() {
            // SAFETY: the position is an element's, it isn't a string, and the borrow is exclusive.
            unsafe { raw.write(position, next()?) };
        }
        Ok(())
    }

    /// Stores bits in row-major order, and zeros once they run out.
    pub(crate) fn store(&mut self, mut bits: impl Iterator<Item = u64>) -> Result<()> {
        self.fill_bits_with(&mut || Ok(bits.next().unwrap_or(0)))
    }

    /// The bytes of the elements, if they are contiguous. After an odd number of 4-bit elements,
    /// the last nibble is none of them.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        let len = self.raw().whole_bytes()?;
        // SAFETY: these bytes are the borrowed elements.
        Ok(unsafe { slice::from_raw_parts(self.as_ptr(), len) })
    }

    /// The bytes of the elements to write, if they are contiguous and fill those bytes.
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]> {
        let len = self.raw().own_bytes()?;
        // SAFETY: these bytes are the exclusively borrowed elements, for which any bits are valid.
        Ok(unsafe { slice::from_raw_parts_mut(self.as_mut_ptr(), len) })
    }
}

/// Access to strings.
impl TensorRef {
    /// The string at `index`.
    pub fn string(&self, index: &[usize]) -> Result<&str> {
        // SAFETY: the owner keeps a string in each element while it is borrowed.
        Ok(unsafe { &*self.string_slot(index)? })
    }

    /// The string at `index`, to change.
    pub fn string_mut(&mut self, index: &[usize]) -> Result<&mut String> {
        // SAFETY: as in `string`, and the borrow is exclusive.
        Ok(unsafe { &mut *self.string_slot(index)? })
    }

    /// The strings in row-major order.
    pub fn strings(&self) -> Result<impl Iterator<Item = &str>> {
        same_kind(ElementKind::String, self.kind())?;
        let raw = self.raw();
        // SAFETY: as in `string`.
        Ok(raw.positions().map(|at| unsafe { (*raw.address(at).cast::<String>()).as_str() }))
    }

    fn string_slot(&self, index: &[usize]) -> Result<*mut String> {
        same_kind(ElementKind::String, self.kind())?;
        Ok(self.raw().address(self.ty().position(index)?).cast())
    }
}
