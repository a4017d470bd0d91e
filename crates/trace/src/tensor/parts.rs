//! Windows and single elements of a handle.

use kerf_ir::Result;

use crate::tracer::{Held, Tracer};
use crate::{Operand, Scalar, Tensor};

impl<'m> Tensor<'m> {
    #[track_caller]
    fn update(
        &self,
        work: impl FnOnce(&mut Tracer<'m>, &Held<'m>) -> Result<Held<'m>>,
    ) -> Result<()> {
        self.program.step(|tracer| {
            let before = tracer.read(self.slot)?;
            work(tracer, &before).map(|after| tracer.write(self.slot, after))
        })
    }

    /// The window of `sizes` at `offsets`. It may reach past the end: along each axis
    /// `min(max(valid − offset, 0), size)` elements are valid.
    #[track_caller]
    pub fn view(&self, offsets: &[Scalar], sizes: &[Scalar]) -> Result<Self> {
        self.derived(|tracer, held| tracer.view(&held, offsets, sizes))
    }

    /// The same shape with at most `count` valid elements along `axis`.
    #[track_caller]
    pub fn limit(&self, axis: isize, count: impl Into<Scalar>) -> Result<Self> {
        let count = count.into();
        self.derived(|tracer, held| tracer.limit(&held, held.contents.axis(axis)?, &count))
    }

    /// The same shape, all valid, with a number or scalar where there was no element.
    #[track_caller]
    pub fn pad<'a>(&'a self, value: impl Into<Operand<'a, 'm>>) -> Result<Self> {
        let value = value.into().read(&self.program)?;
        self.derived(|tracer, held| tracer.pad(&held, &value))
    }

    /// One valid index of an axis, without that axis.
    #[track_caller]
    pub fn select(&self, axis: isize, index: impl Into<Scalar>) -> Result<Self> {
        let index = index.into();
        self.derived(|tracer, held| tracer.select(&held, held.contents.axis(axis)?, &index))
    }

    /// The same elements with a new axis of extent 1 before `axis`, or at the end.
    #[track_caller]
    pub fn unsqueeze(&self, axis: usize) -> Result<Self> {
        self.derived(|tracer, held| tracer.unsqueeze(&held, axis))
    }

    /// Makes axis `order[i]` axis `i`.
    #[track_caller]
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        self.derived(|tracer, held| tracer.permute(&held, order))
    }

    /// The same elements in the NZ format.
    #[track_caller]
    pub fn to_nz(&self) -> Result<Self> {
        self.derived(|tracer, held| tracer.pack_nz(&held))
    }

    /// The same elements, row-major. Ops do this themselves, to the part that they read.
    #[track_caller]
    pub fn to_nd(&self) -> Result<Self> {
        self.derived(|tracer, held| tracer.row_major(&held))
    }

    /// Writes the valid elements of `source` at `offsets`, where they must fit. A source of lower
    /// rank fills the last axes.
    #[track_caller]
    pub fn assemble(&self, offsets: &[Scalar], source: &Self) -> Result<()> {
        let source = source.read_for(&self.program)?;
        self.update(|tracer, target| tracer.assemble(target, &source, offsets))
    }

    /// Reads one element of a tensor of rank 1 to 4: an input of integers or bools, or any `i32`.
    #[track_caller]
    pub fn element(&self, index: &[Scalar]) -> Result<Scalar> {
        let (held, name) = (self.read_for(&self.program)?, self.name());
        self.program.step(|tracer| tracer.element(&held, &name, index))
    }

    /// Writes one element of an `i32` tensor of rank 1 to 4.
    #[track_caller]
    pub fn set_element(&self, index: &[Scalar], value: impl Into<Scalar>) -> Result<()> {
        let value = value.into();
        self.update(|tracer, held| tracer.with_element(held, index, &value))
    }
}
