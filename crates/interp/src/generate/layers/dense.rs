//! Layers that multiply each row by a matrix.

use super::maps::tabulate;
use super::precision::{Precision, Product};
use super::shapes::{collapse, expand, size, sizes, transpose};
use super::{Features, filters};
use crate::generate::Generator;
use crate::generate::structured::affine_map;
use crate::generate::types::{Size, Tensor};

pub(super) fn dense(g: &mut Generator, precision: Precision, x: &Features) -> Features {
    let depth = x.channels();
    let filters = filters(g, x.tensor.ty.count() / depth, depth, depth);
    project(g, precision, x, filters)
}

/// Rows or a sequence, with `filters` new channels.
pub(super) fn project(
    g: &mut Generator,
    precision: Precision,
    x: &Features,
    filters: i64,
) -> Features {
    let (product, depth) = (Product::new(g, precision, &x.tensor, true), x.channels());
    let sums = if x.tensor.ty.rank() == 3 && g.chance(35) {
        let rows = collapse(g, &product.input, 0, 2);
        let sums = multiply(g, &product, &rows, filters);
        let parts = [0, 1].map(|dim| size(g, &x.tensor, dim));
        expand(g, &sums, 0, &parts)
    } else {
        multiply(g, &product, &product.input, filters)
    };
    product.finish(g, x.with(sums), depth)
}

fn multiply(g: &mut Generator, product: &Product, rows: &Tensor, filters: i64) -> Tensor {
    let mut sizes = sizes(g, rows);
    let (last, is_batched) = (sizes.len() - 1, sizes.len() == 3);
    let depth = std::mem::replace(&mut sizes[last], Size::fixed(filters)).value;

    // The loops are those of the result, and then the depth. The quantized ops take no maps.
    let mut has_maps = false;
    let mut may_map = |g: &mut Generator| {
        let does = !product.is_quantized_op() && g.chance(30);
        has_maps |= does;
        does
    };
    let (mut weights, mut dims) = match g.chance(50) {
        true => (product.weights(g, &[depth, filters], 1, depth), vec![last + 1, last]),
        false => (product.weights(g, &[filters, depth], 0, depth), vec![last, last + 1]),
    };
    if dims[0] == last && !may_map(g) {
        weights = transpose(g, &weights, &[1, 0]);
        dims.reverse();
    }
    if is_batched && (dims[0] == last || !may_map(g)) {
        let shape = weights.ty.shape.iter().map(|&extent| Size::fixed(extent));
        let copies: Vec<_> = [sizes[0].clone()].into_iter().chain(shape).collect();
        let (element, matrix) = (weights.ty.element, vec![(weights, vec![1, 2])]);
        weights = tabulate(g, (element, &copies), matrix, |_, scalars| scalars[0].clone());
        dims.insert(0, 0);
    }

    let mut head = if is_batched { "batch_matmul" } else { "matmul" }.to_owned();
    if product.is_quantized_op() {
        head = format!("quantized_{head}");
    } else if has_maps {
        let of_rows = (0..last).chain([last + 1]).collect();
        let maps = [of_rows, dims, (0..=last).collect()].map(|dims| affine_map(last + 2, &dims));
        head = format!("{head} indexing_maps = [{}]", maps.join(", "));
    }
    product.apply(g, &head, [rows, &weights], (&sizes, &[last]))
}
