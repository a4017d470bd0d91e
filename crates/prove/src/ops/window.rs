//! Slices: `tensor.extract_slice`, `tensor.insert_slice` and `memref.subview`.

use kerf_ir::{DYNAMIC, Op, Type};

use super::{Results, ints, one};
use crate::data::{Data, MemRef, Number, Result, cover, position};
use crate::encoder::Encoder;
use crate::term::{Bool, Int};

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    if op.is("tensor.insert_slice") {
        let (window, source, whole) =
            (Window::written(encoder, op, operands)?, operands[0].tensor()?, operands[1].tensor()?);
        return one(encoder.define(whole.shape.clone(), move |encoder, place| {
            let (is_inside, index) = window.find(place);
            Ok(Number::choose(
                is_inside,
                encoder.read(&source, &index)?,
                encoder.read(&whole, place)?,
            ))
        })?);
    }
    let window =
        Window::within(encoder, op, op.result(0).ty(), operands[0].shape()?, &operands[1..])?;
    let shape = window.reduce(&window.sizes);
    if let Data::MemRef(whole) = &operands[0] {
        let strides: Vec<_> =
            window.strides.iter().zip(&whole.strides).map(|(&a, &b)| a * b).collect();
        let offset = position(whole.offset, &window.offsets, &whole.strides);
        // Only the type says which of several dimensions of one element is kept.
        let (mut strides, layout) = (window.reduce(&strides), op.result(0).ty().layout());
        for (axis, stride) in layout.iter().flat_map(|it| it.strides.iter().enumerate()) {
            if let (Some(1), Some(stride)) = (op.result(0).ty().extent(axis), stride) {
                strides[axis] = encoder.terms.number(*stride);
            }
        }
        return one(MemRef { offset, shape, strides, is_whole: false, ..whole.clone() });
    }
    let whole = operands[0].tensor()?;
    one(encoder.define(shape, move |encoder, index| {
        let mut place = window.offsets.clone();
        for (&axis, &at) in window.kept.iter().zip(index) {
            place[axis] = place[axis] + at * window.strides[axis];
        }
        encoder.read(&whole, &place)
    })?)
}

#[derive(Clone)]
pub(super) struct Window<'a> {
    offsets: Vec<Int<'a>>,
    sizes: Vec<Int<'a>>,
    strides: Vec<Int<'a>>,
    /// The dimensions that the smaller type keeps.
    kept: Vec<usize>,
    terms: &'a crate::term::Terms,
}

impl<'a> Window<'a> {
    /// The window that the operands give, which must lie within `shape` if it has any elements.
    fn within(
        encoder: &mut Encoder<'a>,
        op: Op<'a>,
        smaller: Type<'a>,
        shape: &[Int<'a>],
        operands: &[Data<'a>],
    ) -> Result<'a, Self> {
        let (terms, mut rest) = (encoder.terms, operands.iter());
        let [offsets, sizes, strides] = ["static_offsets", "static_sizes", "static_strides"]
            .map(|name| encoder.resolve(&ints(op, name), &mut rest));
        // Only sizes of 1 are dropped, and which of several neighbouring ones changes no element.
        let (extents, mut kept) = (smaller.shape().unwrap_or_default(), Vec::new());
        for (axis, size) in ints(op, "static_sizes").into_iter().enumerate() {
            match extents.get(kept.len()) {
                Some(extent) if extent.unwrap_or(DYNAMIC) == size => kept.push(axis),
                _ => cover(size == 1)?,
            }
        }
        let window = Self { offsets: offsets?, sizes: sizes?, strides: strides?, kept, terms };
        cover(shape.len() == window.sizes.len())?;
        for (axis, &extent) in shape.iter().enumerate() {
            let (first, size) = (window.offsets[axis], window.sizes[axis]);
            encoder.require(size.at_least(0));
            encoder.under(terms.has_elements(&window.sizes), |encoder| {
                encoder.require(
                    first.is_index_below(extent)
                        & (first + (size - 1) * window.strides[axis]).is_index_below(extent),
                );
            });
        }
        Ok(window)
    }

    /// The window of an insert, whose operands start with the source and the destination.
    pub fn written(
        encoder: &mut Encoder<'a>,
        op: Op<'a>,
        operands: &[Data<'a>],
    ) -> Result<'a, Self> {
        let window =
            Self::within(encoder, op, op.operand(0).ty(), operands[1].shape()?, &operands[2..])?;
        let terms = encoder.terms;
        encoder.require(terms.equal(operands[0].shape()?, &window.reduce(&window.sizes)));
        let moves_on = window
            .sizes
            .iter()
            .zip(&window.strides)
            .map(|(size, step)| size.at_most(1) | !step.equals(0));
        encoder.require(terms.has_elements(&window.sizes).implies(terms.all(moves_on)));
        Ok(window)
    }

    fn reduce(&self, numbers: &[Int<'a>]) -> Vec<Int<'a>> {
        self.kept.iter().map(|&axis| numbers[axis]).collect()
    }

    /// Whether it has this place of the whole tensor, and the index that the place has in it.
    pub fn find(&self, place: &[Int<'a>]) -> (Bool<'a>, Vec<Int<'a>>) {
        let (mut is_inside, mut index) = (self.terms.truth(true), Vec::new());
        for (axis, &at) in place.iter().enumerate() {
            let (distance, size, stride) =
                (at - self.offsets[axis], self.sizes[axis], self.strides[axis]);
            let steps = if size.at_most(1).is_true() {
                self.terms.number(0)
            } else {
                distance.quotient(stride)
            };
            is_inside = is_inside & (steps * stride).equals(distance) & steps.is_index_below(size);
            index.push(steps);
        }
        (is_inside, self.reduce(&index))
    }
}
