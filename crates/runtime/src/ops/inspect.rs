//! Questions about a tensor's values. None of them reads padding.

use std::cmp::Ordering;

use crate::error::ensure;
use crate::{Error, Number, Result, Shape, TensorRef};

impl TensorRef {
    /// Whether every real value is within `tolerance` of zero.
    pub fn is_zero(&self, tolerance: f64) -> Result<bool> {
        let unpacked = self.unpacked()?;
        let mut values = unpacked.as_deref().unwrap_or(self).values()?;
        Ok(values.all(|value| value.to_f64().abs() <= tolerance))
    }

    /// Whether, along each of `axes`, every element equals the one at its index modulo `size`.
    /// Unless `fractional`, `size` must also divide the extent.
    pub fn is_tiled(&self, axes: &[usize], size: usize, fractional: bool) -> Result<bool> {
        let mut tiled = true;
        for &axis in axes {
            let extent = self.ty().extent(axis)?;
            ensure!((1..=extent).contains(&size), "a tile size from 1 to {extent}", "{size}");
            let divides = fractional || extent % size == 0;
            tiled = tiled && (size == extent || divides && self.repeats(axis, size)?);
        }
        Ok(tiled)
    }

    fn repeats(&self, axis: usize, size: usize) -> Result<bool> {
        let unpacked = self.unpacked()?;
        let tensor = unpacked.as_deref().unwrap_or(self);
        ensure!(tensor.shape()[axis] == self.shape()[axis], "an axis that isn't packed", "{axis}");
        if tensor.is_empty() {
            return Ok(true);
        }
        let (extent, numbers) = (tensor.shape()[axis], tensor.numbers()?);
        let inner: usize = tensor.shape()[axis + 1..].iter().product();
        Ok(numbers.clone().enumerate().all(|(number, value)| {
            let index = number / inner % extent;
            numbers.clone().nth(number - (index - index % size) * inner) == Some(value)
        }))
    }

    /// The coordinates of the first least value. NaN counts only where there is nothing else.
    /// For a kind with two values in a byte, the last coordinate counts values.
    pub fn arg_min(&self) -> Result<Shape> {
        self.arg_extreme(Ordering::Less)
    }

    /// Like [`arg_min`](Self::arg_min), for the first greatest value.
    pub fn arg_max(&self) -> Result<Shape> {
        self.arg_extreme(Ordering::Greater)
    }

    fn arg_extreme(&self, better: Ordering) -> Result<Shape> {
        let unpacked = self.unpacked()?;
        let tensor = unpacked.as_deref().unwrap_or(self);
        tensor.ty().coordinates(tensor.extreme(better)?.0)
    }

    /// The row-major number and stored value of the first element than which none is `better`.
    pub(crate) fn extreme(&self, better: Ordering) -> Result<(usize, Number)> {
        let best = self.numbers()?.enumerate().reduce(|best, next| {
            let replaces_nan = best.1.is_nan() && !next.1.is_nan();
            if replaces_nan || next.1.partial_cmp(&best.1) == Some(better) { next } else { best }
        });
        best.ok_or_else(|| Error::invalid("an element", self.ty().compact()))
    }

    /// The mean and sample variance of two or more real values.
    pub fn mean_variance(&self) -> Result<(f64, f64)> {
        let unpacked = self.unpacked()?;
        let tensor = unpacked.as_deref().unwrap_or(self);
        ensure!(tensor.len() >= 2, "two or more elements", "{}", tensor.len());
        let (count, values) = (tensor.len() as f64, tensor.values()?.map(Number::to_f64));
        let mean = values.clone().sum::<f64>() / count;
        Ok((mean, values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)))
    }
}
