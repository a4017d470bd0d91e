//! New tensors and reshapes, whose dynamic extents follow those of the input.

use super::Features;
use crate::generate::Generator;
use crate::generate::types::{Element, Size, Tensor, Type, list};

pub(super) fn size(g: &mut Generator, tensor: &Tensor, dim: usize) -> Size {
    match tensor.ty.dim(dim) {
        (value, true) => Size { text: g.dim(tensor, dim), value },
        (value, false) => Size::fixed(value),
    }
}

pub(super) fn sizes(g: &mut Generator, tensor: &Tensor) -> Vec<Size> {
    (0..tensor.ty.rank()).map(|dim| size(g, tensor, dim)).collect()
}

/// `(size * factor + addend) / divisor`.
pub(super) fn scaled(g: &mut Generator, size: &Size, [factor, addend, divisor]: [i64; 3]) -> Size {
    let value = (size.value * factor + addend) / divisor;
    if !size.dim().1 {
        return Size::fixed(value);
    }
    let mut text = size.text.clone();
    for (op, by, neutral) in [("muli", factor, 1), ("addi", addend, 0), ("divsi", divisor, 1)] {
        if by != neutral {
            let by = g.constant_index(by);
            text = g.op(format!("arith.{op} {text}, {by} : index"));
        }
    }
    Size { text, value }
}

pub(super) fn type_of(element: Element, sizes: &[Size]) -> Type {
    Type::new(element, sizes.iter().map(Size::dim))
}

pub(super) fn empty(g: &mut Generator, element: Element, sizes: &[Size]) -> Tensor {
    let dynamic = list(sizes.iter().filter(|size| size.dim().1));
    g.typed(format!("tensor.empty({dynamic}) :"), type_of(element, sizes))
}

pub(super) fn filled(g: &mut Generator, element: Element, sizes: &[Size], value: &str) -> Tensor {
    let empty = empty(g, element, sizes);
    g.typed(format!("linalg.fill ins({value} : {element}) outs({empty}) ->"), empty.ty)
}

pub(super) fn transpose(g: &mut Generator, tensor: &Tensor, order: &[usize]) -> Tensor {
    let sizes: Vec<_> = order.iter().map(|&dim| size(g, tensor, dim)).collect();
    let empty = empty(g, tensor.ty.element, &sizes);
    let text = format!("linalg.transpose ins({tensor}) outs({empty}) permutation = {order:?}");
    Tensor::new(g.op(text), empty.ty)
}

/// Moves the channels from the second dimension to the last, or back.
pub(super) fn change_layout(g: &mut Generator, x: &Features) -> Features {
    let mut order: Vec<_> = (0..x.tensor.ty.rank()).filter(|&dim| dim != x.axis).collect();
    let axis = if x.is_channels_last() { 1 } else { order.len() };
    order.insert(axis, x.axis);
    Features { tensor: transpose(g, &x.tensor, &order), axis }
}

/// The dimensions up to `rank`, each alone but for `count` of them from `first` on.
fn groups(rank: usize, first: usize, count: usize) -> Vec<Vec<usize>> {
    let together = first + 1..first + count;
    let dims: Vec<_> = (0..rank).collect();
    dims.chunk_by(|_, next| together.contains(next)).map(<[_]>::to_vec).collect()
}

/// Merges `count` dimensions from `first` on.
pub(super) fn collapse(g: &mut Generator, tensor: &Tensor, first: usize, count: usize) -> Tensor {
    let groups = groups(tensor.ty.rank(), first, count);
    let parts = groups.iter().map(|group| tensor.ty.select(group));
    let dims = parts.map(|part| (part.count(), part.dynamic.contains(&true)));
    let text = format!("tensor.collapse_shape {} {groups:?} : {} into", tensor.name, tensor.ty);
    g.typed(text, Type::new(tensor.ty.element, dims))
}

/// Splits a dimension into `parts`, of which one is dynamic if and only if it is.
pub(super) fn expand(g: &mut Generator, tensor: &Tensor, dim: usize, parts: &[Size]) -> Tensor {
    let mut sizes = sizes(g, tensor);
    sizes.splice(dim..=dim, parts.iter().cloned());
    let (groups, shape) = (groups(sizes.len(), dim, parts.len()), list(&sizes));
    let Tensor { name, ty, .. } = tensor;
    let text = format!("tensor.expand_shape {name} {groups:?} output_shape [{shape}] : {ty} into");
    g.typed(text, type_of(ty.element, &sizes))
}

pub(super) fn concat(g: &mut Generator, [a, b]: [&Tensor; 2], dim: usize) -> Tensor {
    let mut ty = a.ty.clone();
    ty.shape[dim] += b.ty.shape[dim];
    ty.dynamic[dim] |= b.ty.dynamic[dim];
    g.typed(
        format!("tensor.concat dim({dim}) {}, {} : ({}, {}) ->", a.name, b.name, a.ty, b.ty),
        ty,
    )
}

/// `amounts` has what goes before and after each dimension.
pub(super) fn pad(g: &mut Generator, tensor: &Tensor, amounts: &[[i64; 2]], value: &str) -> Tensor {
    if amounts.iter().all(|&amount| amount == [0, 0]) {
        return tensor.clone();
    }
    let mut ty = tensor.ty.clone();
    ty.shape.iter_mut().zip(amounts).for_each(|(extent, [low, high])| *extent += low + high);
    let [low, high] = [0, 1].map(|side| list(amounts.iter().map(|amount| amount[side])));
    let region = g.region(|g| {
        let indices = list(amounts.iter().map(|_| format!("{}: index", g.name())));
        g.line(format!("^bb0({indices}):"));
        g.line(format!("tensor.yield {value} : {}", ty.element));
    });
    let Tensor { name, ty: source, .. } = tensor;
    g.typed(format!("tensor.pad {name} low[{low}] high[{high}] {region} : {source} to"), ty)
}
