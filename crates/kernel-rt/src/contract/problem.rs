//! A contraction's loops, sorted by the part that they play in a matrix product.

use super::axes::{A, Axes, Axis, B, OUT};
use super::{Contraction, Kind, Loop};

#[derive(Clone, Copy)]
pub struct Operand {
    pub data: *const u8,
    pub kind: Kind,
    pub constant: bool,
}

impl Operand {
    /// The operand whose element zero is this one's element `offset`.
    pub fn offset(self, offset: isize) -> Self {
        Self { data: self.data.wrapping_offset(offset * self.kind.bytes() as isize), ..self }
    }
}

/// `out[batch, row, column] (+)= Σ a[batch, row, depth] * b[batch, depth, column]`.
///
/// No index is empty, and no two elements of `out` share an address.
#[derive(Clone, Copy)]
pub struct Problem<T> {
    pub a: Operand,
    pub b: Operand,
    pub out: *mut T,
    pub accumulate: bool,
    pub batch: Axes,
    pub rows: Axes,
    pub columns: Axes,
    pub depth: Axes,
}

// SAFETY: threads only read the operands, and write to disjoint parts of `out`.
unsafe impl<T> Sync for Problem<T> {}

impl<T> Problem<T> {
    /// Gives `None` for a contraction that has no such form.
    pub fn new(header: &Contraction, loops: &[Loop]) -> Option<Self> {
        let operand =
            |data, kind, bit: u8| Operand { data, kind, constant: header.constant >> bit & 1 == 1 };
        let mut problem = Self {
            a: operand(header.lhs, header.lhs_kind, 0),
            b: operand(header.rhs, header.rhs_kind, 1),
            out: header.out.cast(),
            accumulate: header.accumulate != 0,
            batch: Axes::default(),
            rows: Axes::default(),
            columns: Axes::default(),
            depth: Axes::default(),
        };
        for each in loops.iter().filter(|each| each.extent != 1) {
            let extent = usize::try_from(each.extent).ok().filter(|&extent| extent > 0)?;
            let strides = [each.lhs_stride, each.rhs_stride, each.out_stride].map(|s| s as isize);
            let group = match strides {
                [_, _, 0] => &mut problem.depth,
                [_, 0, _] => &mut problem.rows,
                [0, _, _] => &mut problem.columns,
                _ => &mut problem.batch,
            };
            group.insert(Axis { extent, strides })?;
        }
        for group in [&mut problem.batch, &mut problem.rows, &mut problem.columns] {
            group.sort_for(OUT);
        }
        problem.depth.sort_for(A);
        problem.has_distinct_outputs().then_some(problem)
    }

    /// Whether each loop over the result steps past all that the loops with shorter steps cover.
    fn has_distinct_outputs(&self) -> bool {
        let axes = || self.batch.iter().chain(&*self.rows).chain(&*self.columns);
        let step = |axis: &Axis| axis.strides[OUT].unsigned_abs();
        axes().all(|axis| {
            let inner =
                axes().filter(|&other| !std::ptr::eq(other, axis) && step(other) <= step(axis));
            inner.map(|other| step(other) * (other.extent - 1)).sum::<usize>() < step(axis)
        })
    }

    /// The same sums with the operands exchanged, and so rows with columns.
    pub fn transposed(&self) -> Self {
        let mut other =
            Self { a: self.b, b: self.a, rows: self.columns, columns: self.rows, ..*self };
        for group in [&mut other.batch, &mut other.rows, &mut other.columns, &mut other.depth] {
            group.map_strides(|[a, b, out]| [b, a, out]);
        }
        other.depth.sort_for(A);
        other
    }

    /// The number of rows, of columns and of steps in depth.
    pub fn sizes(&self) -> [usize; 3] {
        [self.rows.count(), self.columns.count(), self.depth.count()]
    }

    /// The operands and the result of the product at `batch`.
    pub fn matrices(&self, batch: usize) -> (Operand, Operand, *mut T) {
        let offsets = self.batch.offsets(batch);
        (
            self.a.offset(offsets[A]),
            self.b.offset(offsets[B]),
            self.out.wrapping_offset(offsets[OUT]),
        )
    }
}
