//! Tensors and vectors.

use super::budget::{Charge, repeated};
use super::{Budget, Extents, Scalar, shape};
use crate::fault::{Result, expect_equal};

/// Dense, row-major elements.
#[derive(Debug)]
pub(crate) struct Array {
    pub shape: Extents,
    pub elements: Vec<Scalar>,
    _charge: Charge,
}

impl Array {
    pub fn filled(shape: &[i64], element: Scalar, budget: &Budget) -> Result<Self> {
        let count = shape::count(shape)?;
        let _charge = budget.charge(count as u64, size_of::<Scalar>())?;
        Ok(Self { shape: shape.into(), elements: repeated(element, count as usize)?, _charge })
    }

    /// Asks for each element by its row-major number.
    pub fn from_numbered(
        shape: &[i64],
        budget: &Budget,
        mut element: impl FnMut(usize) -> Result<Scalar>,
    ) -> Result<Self> {
        let mut array = Self::filled(shape, Scalar::UNDEFINED, budget)?;
        budget.step(array.elements.len() as u64)?;
        for (number, slot) in array.elements.iter_mut().enumerate() {
            *slot = element(number)?;
        }
        Ok(array)
    }

    pub fn from_slice(shape: &[i64], elements: &[Scalar], budget: &Budget) -> Result<Self> {
        expect_equal("the number of elements", elements.len() as i64, shape::count(shape)?)?;
        Self::from_numbered(shape, budget, |number| Ok(elements[number]))
    }

    /// Asks for each element by its index.
    pub fn from_fn(
        shape: &[i64],
        budget: &Budget,
        mut element: impl FnMut(&[i64]) -> Result<Scalar>,
    ) -> Result<Self> {
        let mut array = Self::filled(shape, Scalar::UNDEFINED, budget)?;
        budget.step(array.elements.len() as u64)?;
        let mut number = 0;
        shape::each_index(shape, |index| {
            array.elements[number] = element(index)?;
            number += 1;
            Ok(())
        })?;
        Ok(array)
    }

    pub fn copy(&self, budget: &Budget) -> Result<Self> {
        let mut copy = Self::filled(&self.shape, Scalar::UNDEFINED, budget)?;
        copy.elements.copy_from_slice(&self.elements);
        Ok(copy)
    }

    #[inline]
    pub fn get(&self, index: &[i64]) -> Result<Scalar> {
        Ok(self.elements[shape::position(&self.shape, index)?])
    }

    #[inline]
    pub fn set(&mut self, index: &[i64], element: Scalar) -> Result<()> {
        self.elements[shape::position(&self.shape, index)?] = element;
        Ok(())
    }
}
