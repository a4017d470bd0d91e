//! A memref as a pointer, an offset, sizes and strides.

use kerf_ir::{List, Type, Value};
use kerf_kernel_rt::abi::MemRef;

use super::code::Code;

#[derive(Clone)]
pub(super) struct View<'m> {
    pub base: Value<'m>,
    pub offset: Value<'m>,
    pub sizes: List<Value<'m>>,
    pub strides: List<Value<'m>>,
    /// The stored type of one element.
    pub element: Type<'m>,
    /// Whether accesses are known to be in bounds.
    pub is_in_bounds: bool,
    /// Whether it is a weight, whose contents never change.
    pub is_constant: bool,
}

impl<'m> View<'m> {
    pub fn dense(code: &Code<'m>, ty: Type<'m>, base: Value<'m>, sizes: List<Value<'m>>) -> Self {
        Self {
            base,
            offset: code.index(0),
            strides: row_major(code, &sizes, code.index(1)),
            sizes,
            element: code.storage_type(ty.element()),
            is_in_bounds: false,
            is_constant: false,
        }
    }

    /// The values that it is passed as.
    pub fn parts(&self) -> impl Iterator<Item = Value<'m>> {
        let Self { base, offset, sizes, strides, .. } = self.clone();
        MemRef { base, offset, sizes, strides }.into_words()
    }

    pub fn part_types(code: &Code<'m>, rank: usize) -> Vec<Type<'m>> {
        let (sizes, strides) = (vec![code.i64; rank], vec![code.i64; rank]);
        MemRef { base: code.pointer, offset: code.i64, sizes, strides }.into_words().collect()
    }

    /// Undoes [`Self::parts`]; what the type knows replaces the part.
    pub fn from_parts(
        code: &Code<'m>,
        ty: Type<'m>,
        parts: &mut impl Iterator<Item = Value<'m>>,
    ) -> Self {
        let (shape, layout) = ty.shape().zip(ty.layout()).expect("the type was checked");
        let given = MemRef::<_, List<_>>::from_words(shape.len(), parts);
        let pick = |(known, part): (Option<i64>, _)| known.map_or(part, |known| code.index(known));
        let offset = pick((layout.offset, given.offset));
        let sizes = shape.into_iter().zip(given.sizes).map(pick).collect();
        let strides = layout.strides.into_iter().zip(given.strides).map(pick).collect();
        Self { offset, strides, ..Self::dense(code, ty, given.base, sizes) }
    }

    pub fn map(self, mut change: impl FnMut(Value<'m>) -> Value<'m>) -> Self {
        Self {
            base: change(self.base),
            offset: change(self.offset),
            sizes: self.sizes.iter().copied().map(&mut change).collect(),
            strides: self.strides.iter().copied().map(&mut change).collect(),
            ..self
        }
    }

    /// The view as a task should see it. A kernel's offset goes into its pointer, so that kernels
    /// on different windows can share their code.
    pub fn for_task(self, code: &Code<'m>) -> Self {
        match self.is_in_bounds {
            true => Self { base: self.address(code, &[]), offset: code.index(0), ..self },
            false => self,
        }
    }

    pub fn position(&self, code: &Code<'m>, indices: &[Value<'m>]) -> Value<'m> {
        let terms = indices.iter().zip(&self.strides);
        terms.fold(self.offset, |sum, (&index, &stride)| code.add(sum, code.mul(index, stride)))
    }

    /// The address of an element; missing indices are zero.
    pub fn address(&self, code: &Code<'m>, indices: &[Value<'m>]) -> Value<'m> {
        code.advance(self.base, self.position(code, indices), self.element)
    }
}

/// The strides of a dense block whose last dimension has stride `unit`.
pub(super) fn row_major<'m>(
    code: &Code<'m>,
    sizes: &[Value<'m>],
    unit: Value<'m>,
) -> List<Value<'m>> {
    let mut strides: List<Value> = sizes.iter().map(|_| unit).collect();
    for axis in (1..sizes.len()).rev() {
        strides[axis - 1] = code.mul(strides[axis], sizes[axis]);
    }
    strides
}
