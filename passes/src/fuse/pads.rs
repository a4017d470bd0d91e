//! A tensor that convolutions read with a border is stored only once, inside that border.
//!
//! Its producer then writes straight into the padded tensor, and all other readers take a window.

use kerf_dialect::prelude::*;
use kerf_dialect::{ExtractSlice, Pad, Range, Size, Sizes, Window};
use kerf_ir::{Attribute, Builder, Op, Use, Value};

/// A tensor with more readers is left alone.
const MAX_USES: usize = 16;

/// A pad by constants.
struct Border<'m> {
    pad: Pad<'m>,
    element: Attribute<'m>,
    /// The elements before and after the source in each dimension.
    widths: Vec<[i64; 2]>,
}

impl<'m> Border<'m> {
    fn of(op: Op<'m>) -> Option<Self> {
        let pad = Pad::of(op).filter(|pad| pad.result(0).users().all(slides_window))?;
        let width = |size: Size<'m>| size.extent().filter(|width| (0..1 << 16).contains(width));
        let both = |(low, high)| Some([width(low)?, width(high)?]);
        let widths = pad.low().into_iter().zip(pad.high()).map(both).collect::<Option<_>>()?;
        let is_inferred = Pad::result_type(pad.source().ty(), &pad.low(), &pad.high())
            == Some(pad.result(0).ty());
        let element = pad.uniform_element()?.constant().filter(|_| is_inferred)?;
        Some(Self { pad, element, widths })
    }
}

fn slides_window(op: Op<'_>) -> bool {
    let maps = op.indexing_maps().unwrap_or_default();
    op.is(Opcode::Dim) || maps.iter().any(|map| map.as_projection().is_none())
}

pub(super) fn share(op: Op<'_>) {
    let Some(first) = Some(op).filter(|op| !op.is_erased()).and_then(Border::of) else { return };
    let (source, uses) = (first.pad.source(), first.pad.source().some_uses(MAX_USES));
    let is_computed = |producer: &Op<'_>| producer.dialect() == "linalg";
    let Some(producer) = source.defining_op().filter(is_computed) else { return };
    let only_reads = |each: &Use<'_>| {
        let is_input = each.index + each.op.result_count() < each.op.operand_count();
        each.op.block() == producer.block()
            && (each.op.dialect() == "linalg" && is_input
                || matches!(each.op.opcode(), Opcode::Pad | Opcode::Dim))
    };
    if !(2..MAX_USES).contains(&uses.len()) || !uses.iter().all(only_reads) {
        return;
    }
    let mut borders: Vec<Border> = uses.iter().filter_map(|each| Border::of(each.op)).collect();
    borders.retain(|border| border.element == first.element);
    let widest = |axis: usize, side: usize| {
        borders.iter().map(|border| border.widths[axis][side]).max().unwrap_or(0)
    };

    let builder = Builder::after(producer).located(op.location());
    let sizes = Size::dims(builder, kerf_dialect::destination::of(source).unwrap_or(source));
    let [low, high]: [Sizes; 2] =
        [0, 1].map(|side| (0..sizes.len()).map(|axis| widest(axis, side).into()).collect());
    let element = builder.constant(first.element);
    let whole = Pad::build(builder, source, &low, &high, |_, _| element);
    let part = |widths: &[[i64; 2]]| -> Value<'_> {
        let range = |(axis, &[low, high]): (usize, &[i64; 2])| {
            Range::new(widest(axis, 0) - low, sizes[axis].plus(builder, low + high), 1)
        };
        let is_whole =
            |(axis, widths): (usize, &[i64; 2])| *widths == [0, 1].map(|at| widest(axis, at));
        match widths.iter().enumerate().all(is_whole) {
            true => whole,
            false => {
                let window: Window = widths.iter().enumerate().map(range).collect();
                ExtractSlice::build(builder, whole, &window)
            }
        }
    };
    let inside = part(&vec![[0, 0]; sizes.len()]);
    let others = uses.iter().filter(|each| !each.op.is(Opcode::Dim));
    others.for_each(|each| each.op.set_operand(each.index, inside));
    borders.iter().for_each(|border| border.pad.replace_with(&[part(&border.widths)]));
}
