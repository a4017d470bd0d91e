//! Arithmetic on shapes, and shapes and paddings whose axes have names.

pub use super::named::*;
use crate::error::ensure;
use crate::{Error, Result, Shape};

/// `shape` with trailing extents of 1 up to `rank`.
pub fn extend(shape: &[usize], rank: usize) -> Result<Shape> {
    ensure!(shape.len() <= rank, "at most {rank} axes", "{shape:?}");
    let mut extended = Shape::new();
    extended.try_reserve(rank).map_err(|_| Error::invalid("a rank that fits in memory", rank))?;
    extended.extend((0..rank).map(|axis| shape.get(axis).copied().unwrap_or(1)));
    Ok(extended)
}

/// What reducing over `axes` leaves: they become 1 with `keep_axes`, and otherwise go.
pub fn reduce(shape: &[usize], axes: &[usize], keep_axes: bool) -> Result<Shape> {
    if let Some(&axis) = axes.iter().find(|&&axis| axis >= shape.len()) {
        return Err(Error::Axis { axis, rank: shape.len() });
    }
    let left =
        |(axis, &extent)| if axes.contains(&axis) { keep_axes.then_some(1) } else { Some(extent) };
    Ok(shape.iter().enumerate().filter_map(left).collect())
}

/// The element counts of the first `leading` axes and of the rest.
pub fn flatten(shape: &[usize], leading: usize) -> Result<(usize, usize)> {
    let rank = shape.len();
    ensure!((1..=rank).contains(&leading), "1 to {rank} leading axes", "{leading}");
    Ok((slice_size(&shape[..leading], 0)?, slice_size(shape, leading)?))
}

/// The element count of the axes from `axis` on.
pub fn slice_size(shape: &[usize], axis: usize) -> Result<usize> {
    let extents = shape.get(axis..).ok_or(Error::Axis { axis, rank: shape.len() })?;
    if extents.contains(&0) {
        return Ok(0);
    }
    (extents.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent)))
        .ok_or_else(|| Error::invalid("a count that fits in an address", format_args!("{shape:?}")))
}

/// Whether a window of these sizes is contiguous in a dense tensor: all axes after its first
/// extent other than 1 are full.
pub fn is_contiguous_window(shape: &[usize], window: &[usize]) -> Result<bool> {
    let fits = shape.len() == window.len() && window.iter().zip(shape).all(|(a, b)| a <= b);
    ensure!(fits, "a window inside {shape:?}", "{window:?}");
    let mut inner = window.iter().zip(shape).skip_while(|(size, _)| **size == 1).skip(1);
    Ok(inner.all(|(size, extent)| size == extent))
}
