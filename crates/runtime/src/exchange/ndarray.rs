//! Views to and from `ndarray`.

use ndarray::{
    ArrayBase, ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn, RawData,
    ShapeBuilder, StrideShape,
};

use crate::error::ensure;
use crate::{
    Element, ElementKind, Error, Result, TensorRef, TensorType, TensorView, TensorViewMut,
};

impl TensorRef {
    /// The elements as an `ndarray` view.
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        let (layout, lowest) = self.forward_layout()?;
        // SAFETY: the layout reaches the elements, which are valid values of `T`, and borrowed.
        Ok(self.restore_directions(unsafe { ArrayView::from_shape_ptr(layout, lowest) }))
    }

    /// The elements as an `ndarray` view to write.
    pub fn as_ndarray_mut<T: Element>(&mut self) -> Result<ArrayViewMutD<'_, T>> {
        if self.is_empty() {
            self.forward_layout::<T>()?;
            return Ok(
                ArrayViewMut::from_shape(self.shape(), &mut []).expect("the size is checked")
            );
        }
        let (layout, lowest) = self.forward_layout()?;
        // SAFETY: as above; the borrow is exclusive, so the elements don't overlap.
        Ok(self.restore_directions(unsafe { ArrayViewMut::from_shape_ptr(layout, lowest) }))
    }

    /// The layout from the lowest element on, since `ndarray` is made with forward strides only.
    fn forward_layout<T: Element>(&self) -> Result<(StrideShape<IxDyn>, *mut T)> {
        self.iter::<T>()?;
        if T::KIND == ElementKind::Bool {
            let largest = self.bits()?.max().unwrap_or(0);
            ensure!(largest <= 1, "bools stored as 0 or 1", "{largest}");
        }
        // `ndarray` wants the other extents of an empty array to fit too, and steps along them.
        TensorType::new(
            T::KIND,
            &self.shape().iter().map(|&extent| extent.max(1)).collect::<Vec<_>>(),
        )?;
        let forward = |stride: &isize| if self.is_empty() { 0 } else { stride.unsigned_abs() };
        let strides: Vec<_> = self.strides().iter().map(forward).collect();
        let lowest = self.raw().address(-(self.ty().origin() as isize));
        Ok((IxDyn(self.shape()).strides(IxDyn(&strides)), lowest.cast()))
    }

    fn restore_directions<S: RawData>(
        &self,
        mut array: ArrayBase<S, IxDyn>,
    ) -> ArrayBase<S, IxDyn> {
        for axis in (0..self.rank()).filter(|&axis| self.strides()[axis] < 0) {
            array.invert_axis(Axis(axis));
        }
        array
    }
}

impl<'a, T: Element, D: Dimension> TryFrom<ArrayView<'a, T, D>> for TensorView<'a> {
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self> {
        let ty = TensorType::strided(T::KIND, array.shape(), array.strides())?;
        // SAFETY: the view takes over the array's borrow of the same elements.
        unsafe { Self::from_raw_parts(ty, array.as_ptr().cast()) }
    }
}

impl<'a, T: Element, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for TensorViewMut<'a> {
    type Error = Error;

    /// Bools are refused, since a view may store any byte.
    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self> {
        ensure!(T::KIND != ElementKind::Bool, "bools as bytes", "an array of `bool`");
        let ty = TensorType::strided(T::KIND, array.shape(), array.strides())?;
        // SAFETY: the view takes over the array's exclusive borrow, and any bits are a valid `T`.
        unsafe { Self::from_raw_parts(ty, array.as_mut_ptr().cast()) }
    }
}
