//! Checks that a tensor's values are those of an [`ElementType`].

use std::ops::RangeInclusive;

use crate::ElementKind::Bool;
use crate::error::ensure;
use crate::{Element, ElementType, Error, Result, Tensor, TensorRef, TensorType};

impl ElementType {
    /// Checks the values of a tensor whose type this one [accepts](Self::accepts), which takes no
    /// time unless the type is [narrow](Self::is_narrow). Gives a copy if they aren't stored as
    /// programs store them: one to an element, with the sign extended.
    pub fn admit(&self, tensor: &TensorRef) -> Result<Option<Tensor>> {
        if !self.is_narrow() {
            return Ok(None);
        }
        let given = tensor.kind();
        if !given.is_sub_byte() {
            self.require_within(tensor, self.narrow_range(given.is_signed()))?;
        }
        (given.storage() != self.kind().storage()).then(|| self.stored(tensor)).transpose()
    }

    /// What a user gave, as exactly this type.
    pub(crate) fn adopt(&self, tensor: Tensor) -> Result<Tensor> {
        ensure!(self.accepts(tensor.ty()), "{self} elements", "{}", tensor.ty().compact());
        let mut tensor = self.admit(&tensor)?.unwrap_or(tensor);
        if let Some(range) = self.declared_range() {
            self.require_within(&tensor, range)?;
        }
        if self.kind() == Bool {
            tensor.map_in_place(|truth: bool| truth)?;
        }
        let ty = self.tensor_type(tensor.shape())?;
        tensor.retype(ty)?;
        Ok(tensor)
    }

    /// A dense tensor of this type, from the low bits of each element.
    pub(crate) fn stored(&self, tensor: &TensorRef) -> Result<Tensor> {
        let mut copy = Tensor::new(self.tensor_type(tensor.shape())?)?;
        copy.store(tensor.bits()?.map(|bits| self.extend(bits).cast_unsigned()))?;
        Ok(copy)
    }

    /// Checks that every integer or code in `tensor` lies in `range`.
    pub(crate) fn require_within(
        &self,
        tensor: &TensorRef,
        range: RangeInclusive<i64>,
    ) -> Result<()> {
        let Some((least, greatest)) = extremes(tensor)? else { return Ok(()) };
        let (start, end) = range.into_inner();
        let allowed = i128::from(start)..=i128::from(end);
        match [greatest, least].into_iter().find(|value| !allowed.contains(value)) {
            Some(value) => {
                let is_code = self.kind().is_float() || self.kind().is_quantized();
                let what = if is_code { "a code" } else { "a value" };
                Err(Error::invalid(
                    format_args!("{what} that fits in {self}, {start} to {end}"),
                    value,
                ))
            }
            None => Ok(()),
        }
    }
}

/// The least and greatest stored integers; of floats, the codes.
fn extremes(tensor: &TensorRef) -> Result<Option<(i128, i128)>> {
    match (tensor.kind().size(), tensor.kind().is_signed()) {
        (1, true) => extremes_as::<i8>(tensor),
        (2, true) => extremes_as::<i16>(tensor),
        (4, true) => extremes_as::<i32>(tensor),
        (_, true) => extremes_as::<i64>(tensor),
        (1, false) => extremes_as::<u8>(tensor),
        (2, false) => extremes_as::<u16>(tensor),
        (4, false) => extremes_as::<u32>(tensor),
        (_, false) => extremes_as::<u64>(tensor),
    }
}

fn extremes_as<T: Element + Ord + Into<i128>>(tensor: &TensorRef) -> Result<Option<(i128, i128)>> {
    fn of<T: Copy + Ord>(mut values: impl Iterator<Item = T>) -> Option<(T, T)> {
        let first = values.next()?;
        Some(values.fold((first, first), |(least, most), next| (least.min(next), most.max(next))))
    }
    let integers = tensor.view().bitcast(&TensorType::new(T::KIND, &[])?)?;
    let found = match integers.as_slice::<T>() {
        Ok(contiguous) => of(contiguous.iter().copied()),
        Err(_) => of(integers.iter::<T>()?),
    };
    Ok(found.map(|(least, greatest)| (least.into(), greatest.into())))
}
