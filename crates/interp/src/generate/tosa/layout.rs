//! The ops that only move elements.

use super::operands::{arguments, fixed};
use super::sums::{convolution, pool};
use crate::generate::Generator;
use crate::generate::types::{I32, I64, Tensor, Type, list};

impl Generator {
    /// The same tensor with just the extents hidden that `ty` hides.
    pub(super) fn with_type(&mut self, tensor: Tensor, ty: &Type) -> Tensor {
        if tensor.ty == *ty {
            return tensor;
        }
        self.typed(format!("tosa.identity {}", arguments(&[tensor.operand()], "")), ty.clone())
    }
}

/// The source with at least one dimension, and one of those.
fn with_axis(g: &mut Generator, source: Tensor) -> (Tensor, usize) {
    let source = g.with_rank(source, 1..=5);
    let axis = g.rng.usize(..source.ty.rank());
    (source, axis)
}

pub(super) fn concat(g: &mut Generator, source: Tensor) -> Tensor {
    let (source, axis) = with_axis(g, source);
    let (element, mut shape) = (source.ty.element, source.ty.shape.clone());
    let mut parts = vec![source];
    for _ in 0..g.pick(&[0, 1, 1, 1, 2, 3]) {
        shape[axis] = g.rng.i64(1..4);
        parts.push(g.operand(element, &shape));
    }
    g.rng.shuffle(&mut parts);
    shape[axis] = parts.iter().map(|part| part.ty.shape[axis]).sum();
    let operands: Vec<_> = parts.iter().map(Tensor::operand).collect();
    g.tosa("concat", &operands, &format!("axis = {axis} : i32"), element, &shape)
}

/// Some results go into a pool or a convolution, which folders like to merge them with.
pub(super) fn pad(g: &mut Generator, source: Tensor) -> Tensor {
    let is_image = g.chance(40);
    let source = g.with_rank(source, if is_image { 4..=4 } else { 1..=5 });
    let (element, mut shape, mut pads) = (source.ty.element, source.ty.shape.clone(), Vec::new());
    for (axis, extent) in shape.iter_mut().enumerate() {
        let most = if is_image && axis % 3 == 0 { 0 } else { 2 };
        let both = [(); 2].map(|()| if g.chance(50) { 0 } else { g.rng.i64(0..=most) });
        *extent += both[0] + both[1];
        pads.extend(both);
    }
    let filler = match g.chance(40) {
        true => g.bounded(element, &[1], 0..=0),
        false => g.operand(element, &[1]),
    };
    let filler = g.with_type(filler, &fixed(element, &[1]));
    let operands = [source.operand(), g.shape_operand(&pads), filler.operand()];
    let padded = g.tosa("pad", &operands, "", element, &shape);
    match is_image {
        true => g.pick(&[pool, convolution])(g, padded),
        false => padded,
    }
}

pub(super) fn reshape(g: &mut Generator, source: Tensor) -> Tensor {
    if source.ty.rank() > 1 && g.chance(30) {
        let mut shape = source.ty.shape.clone();
        g.rng.shuffle(&mut shape);
        let operands = [source.operand(), g.computed_shape(&shape, &source)];
        return g.tosa("reshape", &operands, "", source.ty.element, &shape);
    }
    let rank = g.rng.usize(usize::from(source.ty.count() > 1)..=4);
    g.reshape_to_rank(source, rank)
}

pub(super) fn reverse(g: &mut Generator, source: Tensor) -> Tensor {
    let (source, axis) = with_axis(g, source);
    g.alike("reverse", &[&source], &format!("axis = {axis} : i32"), source.ty.element)
}

/// Folders look through the `concat` or the `pad` that some slices are taken from.
pub(super) fn slice(g: &mut Generator, mut source: Tensor) -> Tensor {
    if source.ty.count() <= g.limit && g.chance(30) {
        source = g.pick(&[concat, pad])(g, source);
    }
    let source = g.with_rank(source, 1..=5);
    let (mut starts, mut sizes, mut shape) = (Vec::new(), Vec::new(), Vec::new());
    for &extent in &source.ty.shape {
        let start = if g.chance(50) { 0 } else { g.rng.i64(0..extent) };
        let size = if g.chance(50) { extent - start } else { g.rng.i64(1..=extent - start) };
        sizes.push(if start + size == extent && g.chance(25) { -1 } else { size });
        starts.push(start);
        shape.push(size);
    }
    let operands =
        [source.operand(), g.computed_shape(&starts, &source), g.computed_shape(&sizes, &source)];
    g.tosa("slice", &operands, "", source.ty.element, &shape)
}

pub(super) fn tile(g: &mut Generator, source: Tensor) -> Tensor {
    let source = g.with_rank(source, 1..=5);
    let multiples: Vec<i64> = source.ty.shape.iter().map(|_| g.pick(&[1, 1, 2, 3])).collect();
    let shape: Vec<_> = source.ty.shape.iter().zip(&multiples).map(|(a, b)| a * b).collect();
    let operands = [source.operand(), g.computed_shape(&multiples, &source)];
    g.tosa("tile", &operands, "", source.ty.element, &shape)
}

pub(super) fn transpose(g: &mut Generator, source: Tensor) -> Tensor {
    let source = g.with_rank(source, 1..=5);
    let mut order: Vec<_> = (0..source.ty.rank()).collect();
    g.rng.shuffle(&mut order);
    let arguments =
        arguments(&[source.operand()], &format!("perms = array<i32: {}>", list(&order)));
    g.typed(format!("tosa.transpose {arguments}"), source.ty.select(&order))
}

pub(super) fn gather_or_scatter(g: &mut Generator, source: Tensor) -> Tensor {
    let values = g.with_rank(source, 3..=3);
    let (element, index) = (values.ty.element, g.pick(&[I32, I32, I64]));
    let (batch, rows, channels) = (values.ty.shape[0], values.ty.shape[1], values.ty.shape[2]);
    if g.chance(50) {
        let count = g.rng.i64(1..5);
        let indices = g.bounded(index, &[batch, count], 0..=i128::from(rows) - 1);
        return g.tosa(
            "gather",
            &[values.operand(), indices.operand()],
            "",
            element,
            &[batch, count, channels],
        );
    }
    // No row may be written twice.
    let count = g.rng.i64(1..=rows.min(4));
    let indices = if count == 1 {
        g.bounded(index, &[batch, 1], 0..=i128::from(rows) - 1)
    } else {
        let mut distinct = |_| {
            let mut chosen = g.rng.choose_multiple(0..rows, count as usize);
            g.rng.shuffle(&mut chosen);
            format!("[{}]", list(chosen))
        };
        let literal = format!("[{}]", list((0..batch).map(&mut distinct)));
        g.tosa_constant(index, &[batch, count], &literal)
    };
    let updates = g.operand(element, &[batch, count, channels]);
    g.alike("scatter", &[&values, &indices, &updates], "", element)
}

/// There and back through a type without a rank.
pub(super) fn identity(g: &mut Generator, source: Tensor) -> Tensor {
    let ty = format!("tensor<*x{}>", source.ty.element);
    let name = g.op(format!("tosa.identity {} {ty}", arguments(&[source.operand()], "")));
    g.typed(format!("tosa.identity {}", arguments(&[(name, ty)], "")), source.ty)
}
