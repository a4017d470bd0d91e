//! Strided views of untyped elements.

use std::ops::Range;

use super::c::{kerf_tensor, kerf_type};
use super::{Error, slice, text, wrong_call};
use crate::abi::Layout;

pub struct Strided {
    /// Element zero.
    pub data: *mut u8,
    pub element_bytes: usize,
    pub shape: Vec<i64>,
    pub strides: Vec<i64>,
}

impl Strided {
    pub fn dense(data: *mut u8, element_bytes: usize, shape: Vec<i64>) -> Self {
        let mut strides = vec![1i64; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].wrapping_mul(shape[axis].max(1));
        }
        Self { data, element_bytes, shape, strides }
    }

    /// The view that `given` describes, if it is of type `ty`. `role` and `index` name it in errors.
    pub unsafe fn checked(
        given: &kerf_tensor,
        ty: &kerf_type,
        role: &str,
        index: usize,
    ) -> Result<Self, Error> {
        // SAFETY: the type is static data of the bundle.
        let spelled = || unsafe { text(ty.text) };
        let wrong = |how| wrong_call(format!("{role} {index} must be {}, but {how}", spelled()));
        if given.element != ty.element && given.element != ty.other_element {
            return Err(wrong(format!(
                "its element code is {}, not {}",
                given.element, ty.element
            )));
        }
        if given.rank != ty.rank {
            return Err(wrong(format!("its rank is {}", given.rank)));
        }
        let rank = ty.rank as usize;
        if rank > 0 && given.shape.is_null() {
            return Err(wrong("its shape is null".into()));
        }
        // SAFETY: both shapes have `rank` extents.
        let (shape, wanted) = unsafe { (slice(given.shape, rank), slice(ty.shape, rank)) };
        let mut view = Self::dense(given.data.cast(), ty.element_bytes as usize, shape.to_vec());
        let fits =
            |(&extent, &wanted): (&i64, &i64)| extent >= 0 && (wanted < 0 || extent == wanted);
        if !shape.iter().zip(wanted).all(fits) || view.dense_bytes().is_none() {
            return Err(wrong(format!("its shape is {shape:?}")));
        }
        if !view.is_empty()
            && (view.data.is_null() || !view.data.addr().is_multiple_of(view.element_bytes))
        {
            return Err(wrong("its data is null or misaligned".into()));
        }
        if !given.strides.is_null() {
            // SAFETY: there are `rank` strides.
            view.strides.copy_from_slice(unsafe { slice(given.strides, rank) });
        }
        // Strides that are never taken may be anything, but code for dense views relies on them.
        Ok(if view.is_dense() {
            Self::dense(view.data, view.element_bytes, view.shape)
        } else {
            view
        })
    }

    fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The size of a row-major copy, unless that overflows.
    pub fn dense_bytes(&self) -> Option<usize> {
        let mut extents = self.shape.iter().map(|&extent| if self.is_empty() { 0 } else { extent });
        extents.try_fold(self.element_bytes as i64, i64::checked_mul)?.try_into().ok()
    }

    pub fn is_dense(&self) -> bool {
        self.is_empty() || self.dense_from() == 0
    }

    pub fn layout(&self) -> Layout {
        match (self.shape.last(), self.strides.last()) {
            _ if self.is_dense() => Layout::Dense,
            (Some(1), _) | (_, Some(1)) => Layout::Rows,
            _ => Layout::Strided,
        }
    }

    /// The first of the trailing dimensions that are in row-major order without gaps.
    fn dense_from(&self) -> usize {
        let mut step = 1i64;
        let gap = self.shape.iter().zip(&self.strides).rposition(|(&extent, &stride)| {
            extent != 1 && stride != std::mem::replace(&mut step, stride.wrapping_mul(extent))
        });
        gap.map_or(0, |axis| axis + 1)
    }

    /// From the lowest address in the view to just past the highest.
    fn addresses(&self) -> Range<i128> {
        let (first, bytes) = (self.data.addr() as i128, self.element_bytes as i128);
        let reaches = self.shape.iter().zip(&self.strides);
        let reaches =
            reaches.map(|(&extent, &stride)| i128::from(extent - 1) * i128::from(stride) * bytes);
        reaches.fold(first..first + bytes, |all, reach| {
            all.start + reach.min(0)..all.end + reach.max(0)
        })
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        !self.is_empty() && !other.is_empty() && {
            let (one, other) = (self.addresses(), other.addresses());
            one.start < other.end && other.start < one.end
        }
    }

    /// A value of this view of real memory that needs more than `bits` bits, which are below 64.
    pub unsafe fn value_beyond(&self, bits: u32, is_signed: bool) -> Option<i64> {
        let half = 1i64 << (bits - 1);
        let range = if is_signed { -half..=half - 1 } else { 0..=half - 1 + half };
        let extremes = match (self.element_bytes, is_signed) {
            (1, true) => extremes::<i8>,
            (2, true) => extremes::<i16>,
            (4, true) => extremes::<i32>,
            (1, false) => extremes::<u8>,
            (2, false) => extremes::<u16>,
            (4, false) => extremes::<u32>,
            _ => extremes::<i64>,
        };
        let mut found = None;
        self.each_run(self.dense_from(), |index, count| {
            // SAFETY: the view has a run of aligned elements at this index.
            let extremes = unsafe { extremes(self.address(index), count) };
            found = found.or(extremes.into_iter().find(|value| !range.contains(value)));
        });
        found
    }

    /// Copies `source`, which must have the same shape and not overlap, into this view.
    pub unsafe fn copy_from(&self, source: &Self) {
        self.each_run(self.dense_from().max(source.dense_from()), |index, count| {
            let bytes = count * self.element_bytes;
            // SAFETY: both views have a contiguous run at this index.
            unsafe { self.address(index).copy_from_nonoverlapping(source.address(index), bytes) };
        });
    }

    /// Visits each index of the first `outer` dimensions, with the number of elements in the rest.
    fn each_run(&self, outer: usize, mut visit: impl FnMut(&[i64], usize)) {
        if self.is_empty() {
            return;
        }
        let count = self.shape[outer..].iter().product::<i64>() as usize;
        let mut index = vec![0; outer];
        loop {
            visit(&index, count);
            let Some(axis) = (0..outer).rfind(|&axis| index[axis] + 1 < self.shape[axis]) else {
                return;
            };
            index[axis] += 1;
            index[axis + 1..].fill(0);
        }
    }

    fn address(&self, index: &[i64]) -> *mut u8 {
        let offset: i64 = index.iter().zip(&self.strides).map(|(at, stride)| at * stride).sum();
        self.data.wrapping_offset(offset as isize * self.element_bytes as isize)
    }
}

/// The least and greatest of `count` integers at `start`, which must be one or more.
unsafe fn extremes<T: Copy + Ord + Into<i64>>(start: *const u8, count: usize) -> [i64; 2] {
    // SAFETY: the caller passes this many aligned integers.
    let values = unsafe { slice(start.cast::<T>(), count) };
    let widen = |[least, greatest]: [T; 2], &next: &T| [least.min(next), greatest.max(next)];
    values.iter().fold([values[0]; 2], widen).map(T::into)
}
