//! Slices: `tensor.extract_slice`, `tensor.insert_slice` and `memref.subview`.

use kerf_ir::{List, Op, Type};

use super::{Action, ints, unknown, value};
use crate::data::{Array, Budget, Data, Extents, Scalar, shape};
use crate::fault::{Fault, Result, expect_at_least, expect_inside, expect_shape};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    if op.is("tensor.insert_slice") {
        let slice = Slice::of(op, op.operand(0).ty())?;
        return Ok(value(move |machine, mut operands| {
            let window = slice.written(&operands)?;
            let mut result = operands.swap_remove(1);
            let (source, whole) = (operands[0].array()?, result.array_mut(machine.budget)?);
            window.each_position(&whole.shape.clone(), machine.budget, |number, position| {
                whole.elements[position] = source.elements[number];
            })?;
            Ok(result)
        }));
    }
    let slice = Slice::of(op, op.result(0).ty())?;
    let stated = op.result(0).ty().layout().map(|layout| layout.strides).unwrap_or_default();
    Ok(value(move |machine, operands| -> Result<Data> {
        let window = slice.within(operands[0].shape(), &operands[1..])?;
        let shape = slice.reduce(&window.sizes);
        if let Data::MemRef(_) = &operands[0] {
            let whole = operands[0].strided()?;
            let (offset, strides) = window.layout(&whole.strides);
            let offset = whole.offset.wrapping_add(offset);
            // Only the type says which of several dimensions of one element is kept.
            let mut strides = slice.reduce(&strides);
            for (dim, stated) in
                stated.iter().enumerate().filter(|it| slice.lists[1][slice.kept[it.0]] == 1)
            {
                strides[dim] = stated.unwrap_or(strides[dim]);
            }
            return Ok(whole.viewed(offset, shape, strides).into());
        }
        let whole = operands[0].array()?;
        let mut part = Array::filled(&shape, Scalar::UNDEFINED, machine.budget)?;
        window.each_position(&whole.shape, machine.budget, |number, position| {
            part.elements[number] = whole.elements[position];
        })?;
        Ok(part.into())
    }))
}

/// A slice as it is written, with `?` where an operand gives the number.
pub(super) struct Slice {
    lists: [List<i64>; 3],
    /// The dimensions that the smaller type keeps.
    kept: List<usize>,
}

impl Slice {
    pub fn of(op: Op<'_>, smaller: Type<'_>) -> Result<Self> {
        let lists = ["static_offsets", "static_sizes", "static_strides"].map(|name| ints(op, name));
        // Only sizes of 1 are dropped, and which of several neighbouring ones changes no element.
        let (extents, mut kept) = (shape::of_type(smaller), List::new());
        for (dim, size) in lists[1].iter().enumerate() {
            if extents.get(kept.len()) == Some(size) {
                kept.push(dim);
            } else if *size != 1 {
                return Err(unknown(op));
            }
        }
        Ok(Self { lists, kept })
    }

    fn reduce(&self, numbers: &[i64]) -> Extents {
        self.kept.iter().map(|&dim| numbers[dim]).collect()
    }

    /// The window that the operands give, which must lie within `shape` if it has any elements.
    fn within(&self, shape: &[i64], operands: &[Data]) -> Result<Window> {
        let mut rest = operands.iter();
        let [offsets, sizes, strides] = self.lists.each_ref().map(|l| shape::resolve(l, &mut rest));
        let window = Window { offsets: offsets?, sizes: sizes?, strides: strides? };
        for (dim, &extent) in shape.iter().enumerate() {
            let (offset, size) = (window.offsets[dim], window.sizes[dim]);
            expect_at_least(format_args!("the size of the slice in dimension {dim}"), size, 0)
                .map_err(|fault| fault.after(dim))?;
            if !window.is_empty() {
                let reach = (size - 1).saturating_mul(window.strides[dim]);
                expect_inside(offset, extent, dim)?;
                expect_inside(offset.saturating_add(reach), extent, dim)?;
            }
        }
        Ok(window)
    }

    /// The window of an insert, whose operands start with the source and the destination.
    pub fn written(&self, operands: &[Data]) -> Result<Window> {
        let window = self.within(operands[1].shape(), &operands[2..])?;
        expect_shape("the source", operands[0].shape(), &self.reduce(&window.sizes))
            .map_err(|fault| fault.after(window.sizes.len()))?;
        let mut ranges = window.sizes.iter().zip(&window.strides);
        if !window.is_empty() && ranges.any(|(&size, &step)| size > 1 && step == 0) {
            return Err(Fault::undefined("a stride of 0 writes one element twice").hint(0, 1));
        }
        Ok(window)
    }
}

pub(super) struct Window {
    offsets: Extents,
    sizes: Extents,
    strides: Extents,
}

impl Window {
    fn is_empty(&self) -> bool {
        self.sizes.contains(&0)
    }

    /// The window's offset and strides in memory where the whole has the strides `outer`.
    fn layout(&self, outer: &[i64]) -> (i64, Extents) {
        let scaled = |list: &[i64]| -> Extents {
            list.iter().zip(outer).map(|(a, &b)| a.wrapping_mul(b)).collect()
        };
        (scaled(&self.offsets).into_iter().fold(0, i64::wrapping_add), scaled(&self.strides))
    }

    /// Gives each element's row-major number in the window, and in a whole of this shape.
    pub fn each_position(
        &self,
        whole: &[i64],
        budget: &Budget,
        mut visit: impl FnMut(usize, usize),
    ) -> Result<()> {
        budget.step(shape::count(&self.sizes)? as u64)?;
        let (offset, strides) = self.layout(&shape::dense_strides(whole));
        let mut number = 0;
        shape::each_index(&self.sizes, |index| {
            let distance: i64 = index.iter().zip(&strides).map(|(a, b)| a * b).sum();
            visit(number, (offset + distance) as usize);
            number += 1;
            Ok(())
        })
    }
}
