//! Extents and coordinates.

use kerf_ir::{DYNAMIC, Layout, Shape, Type};

use super::Data;
use crate::fault::{Cause, Fault, Result, expect_at_least, expect_equal, expect_inside};

/// One number per dimension.
pub(crate) type Extents = smallvec::SmallVec<[i64; 6]>;

/// The number of elements.
pub(crate) fn count(shape: &[i64]) -> Result<i64> {
    shape.iter().try_for_each(|&extent| expect_at_least("a size", extent, 0))?;
    if shape.contains(&0) {
        return Ok(0);
    }
    shape.iter().try_fold(1i64, |count, &extent| count.checked_mul(extent)).ok_or_else(|| {
        Fault::new(Cause::Limit, format!("the number of elements in {shape:?} overflows"))
    })
}

/// The row-major number of the element at `index`.
#[inline]
pub(crate) fn position(shape: &[i64], index: &[i64]) -> Result<usize> {
    let mut position = 0i64;
    for (dimension, (&extent, &index)) in shape.iter().zip(index).enumerate() {
        expect_inside(index, extent, dimension)?;
        position = position.wrapping_mul(extent).wrapping_add(index);
    }
    Ok(position as usize)
}

pub(crate) fn dense_strides(shape: &[i64]) -> Extents {
    let stride = |axis: usize| shape[axis + 1..].iter().fold(1i64, |a, &b| a.wrapping_mul(b));
    (0..shape.len()).map(stride).collect()
}

/// Visits every index in row-major order.
pub(crate) fn each_index(shape: &[i64], mut visit: impl FnMut(&[i64]) -> Result<()>) -> Result<()> {
    if shape.iter().any(|&extent| extent <= 0) {
        return Ok(());
    }
    let mut index = Extents::from_elem(0, shape.len());
    let index = index.as_mut_slice();
    loop {
        visit(index)?;
        let Some(axis) = (0..shape.len()).rfind(|&axis| index[axis] + 1 < shape[axis]) else {
            return Ok(());
        };
        index[axis] += 1;
        index[axis + 1..].fill(0);
    }
}

/// The values of `index` operands.
pub(crate) fn indices(operands: &[Data]) -> Result<Extents> {
    let mut indices = Extents::new();
    for operand in operands {
        indices.push(operand.index()?);
    }
    Ok(indices)
}

/// A list such as `static_sizes`, with the next operand in place of each `?`.
pub(crate) fn resolve(known: &[i64], operands: &mut std::slice::Iter<'_, Data>) -> Result<Extents> {
    let mut next = || operands.next().ok_or_else(|| Fault::undefined("an operand is missing"));
    known.iter().map(|&each| if each == DYNAMIC { next()?.index() } else { Ok(each) }).collect()
}

/// The extents of a ranked type in the form that [`resolve`] takes.
pub(crate) fn of_type(ty: Type<'_>) -> Extents {
    ty.shape().into_iter().flatten().map(|extent| extent.unwrap_or(DYNAMIC)).collect()
}

/// The same, where the scalable extents of a vector are multiplied by `vscale`.
pub(crate) fn scaled(ty: Type<'_>, vscale: i64) -> Extents {
    let scale = |(axis, extent): (usize, i64)| {
        if ty.is_scalable(axis) { extent.saturating_mul(vscale) } else { extent }
    };
    of_type(ty).into_iter().enumerate().map(scale).collect()
}

/// What a type promises about the shape and layout of its values.
#[derive(Clone, Debug)]
pub(crate) struct StaticShape {
    extents: Option<Shape>,
    layout: Option<Layout>,
    is_dense_memref: bool,
}

impl StaticShape {
    pub fn of(ty: Type<'_>, vscale: i64) -> Self {
        let extents = if ty.is_vector() {
            Some(scaled(ty, vscale).into_iter().map(Some).collect())
        } else {
            ty.shape()
        };
        Self { extents, layout: ty.layout(), is_dense_memref: ty.is_dense_memref() }
    }

    pub fn check_extents(&self, shape: &[i64]) -> Result<()> {
        let Some(extents) = &self.extents else { return Ok(()) };
        expect_equal("the rank", shape.len() as i64, extents.len() as i64)?;
        shape.iter().zip(extents).enumerate().try_for_each(|(axis, (&found, wanted))| {
            expect_equal(format_args!("dimension {axis}"), found, wanted.unwrap_or(found))
                .map_err(|fault| fault.after(axis))
        })
    }

    /// Offsets and strides that address no element may be anything.
    pub fn check(&self, data: &Data) -> Result<()> {
        self.check_extents(data.shape())?;
        let (Some(layout), Data::MemRef(memref)) = (&self.layout, data) else { return Ok(()) };
        if memref.shape.contains(&0) || memref.map.is_some() {
            return Ok(());
        }
        expect_equal("the offset", memref.offset, layout.offset.unwrap_or(memref.offset))?;
        let dense = self.is_dense_memref.then(|| dense_strides(&memref.shape));
        (0..memref.shape.len()).filter(|&axis| memref.shape[axis] > 1).try_for_each(|axis| {
            let found = memref.strides[axis];
            let wanted = dense.as_ref().map(|dense| dense[axis]).or(layout.strides[axis]);
            expect_equal(format_args!("stride {axis}"), found, wanted.unwrap_or(found))
        })
    }
}
