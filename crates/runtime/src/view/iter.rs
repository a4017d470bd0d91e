//! Row-major iteration that skips padding.

use std::iter::FusedIterator;
use std::ops::Range;

use super::Raw;
use crate::TensorType;

/// The position of each element in row-major order, with random access.
#[derive(Clone)]
pub(crate) struct Positions<'a> {
    ty: &'a TensorType,
    remaining: Range<usize>,
    /// The extent and stride of the innermost evenly spaced run.
    run: (usize, isize),
    /// The next position, valid while `left_in_run` isn't zero.
    next: isize,
    left_in_run: usize,
}

impl<'a> Positions<'a> {
    pub fn new(ty: &'a TensorType) -> Self {
        let innermost = ty.axes().rfind(|&(extent, _)| extent > 1).filter(|_| !ty.is_contiguous());
        let run = innermost.unwrap_or((ty.len(), 1));
        Self { ty, remaining: 0..ty.len(), run, next: 0, left_in_run: 0 }
    }

    /// The position of the element with this row-major number, which must exist.
    pub fn of(ty: &TensorType, mut number: usize) -> isize {
        let mut position = 0;
        for (extent, stride) in ty.axes().rev() {
            position += (number % extent) as isize * stride;
            number /= extent;
        }
        position
    }
}

impl Iterator for Positions<'_> {
    type Item = isize;

    #[inline]
    fn next(&mut self) -> Option<isize> {
        let number = self.remaining.next()?;
        if self.left_in_run == 0 {
            self.next = Self::of(self.ty, number);
            self.left_in_run = self.run.0 - number % self.run.0;
        }
        let position = self.next;
        self.next = position.wrapping_add(self.run.1);
        self.left_in_run -= 1;
        Some(position)
    }
}

/// A tensor's elements in row-major order. Skipping and reading from the back take constant time.
#[derive(Clone)]
pub struct Elements<'a, T> {
    raw: &'a Raw,
    positions: Positions<'a>,
    from_bits: fn(&Raw, u64) -> T,
}

impl<'a, T> Elements<'a, T> {
    pub(super) fn new(
        tensor: &'a crate::TensorRef,
        from_bits: fn(&Raw, u64) -> T,
    ) -> crate::Result<Self> {
        tensor.kind().require_plain_data()?;
        Ok(Self { raw: tensor.raw(), positions: tensor.raw().positions(), from_bits })
    }

    #[inline]
    fn read(&self, position: isize) -> T {
        // SAFETY: the position is an element's, the tensor is borrowed, and `new` refused strings.
        (self.from_bits)(self.raw, unsafe { self.raw.read(position) })
    }
}

impl<T> Iterator for Elements<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.positions.next().map(|position| self.read(position))
    }

    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.positions.remaining.start += skipped.min(self.len());
        self.positions.left_in_run = 0;
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.remaining.size_hint()
    }
}

impl<T> DoubleEndedIterator for Elements<'_, T> {
    fn next_back(&mut self) -> Option<T> {
        self.nth_back(0)
    }

    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        let number = self.positions.remaining.nth_back(skipped)?;
        Some(self.read(Positions::of(&self.raw.ty, number)))
    }
}

impl<T> ExactSizeIterator for Elements<'_, T> {}

impl<T> FusedIterator for Elements<'_, T> {}
