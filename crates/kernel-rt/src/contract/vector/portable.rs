//! Vectors as arrays, for the compiler to map onto whatever the processor has.

use super::{Accumulator, Transpose, Vector};

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Portable<T, const LANES: usize>([T; LANES]);

impl<T: Accumulator, const LANES: usize> Vector for Portable<T, LANES> {
    type Element = T;

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    unsafe fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane].plus(other.0[lane])))
    }

    #[inline(always)]
    unsafe fn plus_product(self, a: Self, b: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane].plus(a.0[lane].times(b.0[lane]))))
    }
}

impl<T: Accumulator, const LANES: usize> Transpose for Portable<T, LANES> {
    #[inline(always)]
    unsafe fn transpose(rows: &mut [Self]) {
        let columns: [Self; LANES] =
            std::array::from_fn(|column| Self(std::array::from_fn(|row| rows[row].0[column])));
        rows.copy_from_slice(&columns);
    }
}
