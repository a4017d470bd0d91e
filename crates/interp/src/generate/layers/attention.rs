//! Attention with several heads, as torch-mlir writes it.

use super::dense::{dense, project};
use super::maps::{arith, combine, compare, constant, map, map_to, math, select, sum, whole, with};
use super::precision::{Precision, dequantized};
use super::shapes::{collapse, concat, expand, filled, size, sizes, transpose, type_of};
use super::{Features, MAX_CHANNELS, MIN_PRODUCTS, channels, weights};
use crate::generate::Generator;
use crate::generate::structured::UNIT;
use crate::generate::types::{BOOL, I64, Number, Size, Tensor, typed_list};

pub(super) fn attention(g: &mut Generator, precision: Precision, x: &Features) -> Features {
    let (batch, length) = (x.tensor.ty.shape[0], x.tensor.ty.shape[1]);
    let cached = if length < 4 || g.chance(15) { g.rng.i64(5..MAX_CHANNELS) } else { 0 };
    let scores = batch * length * (length + cached);
    if scores > 3 * g.limit || x.channels() > MAX_CHANNELS {
        return dense(g, precision, x);
    }
    let heads = g.rng.i64(1..=(2 * g.limit / scores).clamp(1, 4));
    let least = ((MIN_PRODUCTS - 1) / (heads * scores) + 1).min(MAX_CHANNELS / 2);
    let most = (g.limit / (batch * heads * (length + cached))).clamp(least, MAX_CHANNELS);
    let width = channels(g, least, most);

    // Each is batch by heads by length by width.
    let [queries, mut keys, mut values] = [(); 3].map(|()| {
        let projected = project(g, precision, x, heads * width).tensor;
        let floats = dequantized(g, &projected);
        let split = expand(g, &floats, 2, &[heads, width].map(Size::fixed));
        transpose(g, &split, &[0, 2, 1, 3])
    });
    if cached > 0 {
        [keys, values] = [keys, values].map(|new| after_cache(g, &new, cached));
    }
    let scale = 1.0 / (width as f64).sqrt();
    let scales_first = g.chance(25);
    let queries = match scales_first {
        true => map(g, &queries, |g, query| with(g, "mulf", query, scale)),
        false => queries,
    };
    let columns = transpose(g, &keys, &[0, 1, 3, 2]);
    let mut scores = multiply(g, &queries, &columns);
    if !scales_first {
        let (op, by) = g.pick(&[("mulf", scale), ("divf", 1.0 / scale)]);
        let by = weights::random(g, g.element, &[], by..by);
        scores = combine(g, op, &scores, (by, Vec::new()));
    }
    let scores = mask(g, &scores, cached);
    let shares = match g.chance(50) {
        true => softmax(g, &scores),
        false => {
            let (rows, parts) = (collapse(g, &scores, 0, 3), sizes(g, &scores));
            let shares = softmax(g, &rows);
            expand(g, &shares, 0, &parts[..3])
        }
    };
    if g.chance(8) {
        g.leave(&shares.name, &shares.ty);
    }
    let mixed = multiply(g, &shares, &values);
    let by_position = transpose(g, &mixed, &[0, 2, 1, 3]);
    x.with(collapse(g, &by_position, 2, 2))
}

/// Keys or values after those of earlier calls.
fn after_cache(g: &mut Generator, new: &Tensor, cached: i64) -> Tensor {
    let mut sizes = sizes(g, new);
    sizes[2] = Size::fixed(cached);
    let mut ty = type_of(new.ty.element, &sizes);
    ty.dynamic[2] = new.ty.dynamic.contains(&true);
    let cache = weights::argument(g, &ty).unwrap_or_else(|| weights::any(g, ty.element, &sizes));
    let all = concat(g, [&cache, new], 2);
    if g.chance(50) {
        g.leave(&all.name, &all.ty);
    }
    all
}

/// The product of each head's matrices.
fn multiply(g: &mut Generator, a: &Tensor, b: &Tensor) -> Tensor {
    let (parts, factors) = (sizes(g, a), [a, b].map(|factor| collapse(g, factor, 0, 2)));
    let sizes = [size(g, &factors[0], 0), parts[2].clone(), size(g, b, 3)];
    let zero = constant(g, 0.0, a.ty.element);
    let zeros = filled(g, a.ty.element, &sizes, &zero.name);
    let text = format!("linalg.batch_matmul ins({}) outs({zeros}) ->", typed_list(&factors));
    let products = g.typed(text, zeros.ty);
    expand(g, &products, 0, &parts[..2])
}

fn mask(g: &mut Generator, scores: &Tensor, cached: i64) -> Tensor {
    let (element, mut sizes, (_, mut dims)) = (scores.ty.element, sizes(g, scores), whole(scores));
    let shared: &[usize] = g.pick(&[&[1, 2][..], &[0, 1], &[0, 1, 2], &[1]]);
    shared.iter().for_each(|&dim| (sizes[dim], dims[dim]) = (Size::fixed(1), UNIT));
    let hidden = g.pick(&[f64::NEG_INFINITY, -3.402823e38, -1e4]);
    let hide = |g: &mut Generator, is_seen: &Number, score: &Number| {
        let hidden = constant(g, hidden, element);
        select(g, is_seen, score, &hidden)
    };
    match g.rng.u8(..10) {
        0..3 => scores.clone(),
        3..6 => {
            let addends = weights::any(g, element, &sizes);
            combine(g, "addf", scores, (addends, dims))
        }
        6..9 => map(g, scores, |g, score| {
            let [query, key] = [2, 3].map(|dim| g.loop_index(dim));
            let last = with(g, "addi", &query, cached as f64);
            let is_seen = compare(g, "cmpi sle,", &key, &last);
            hide(g, &is_seen, score)
        }),
        _ => match weights::argument(g, &type_of(BOOL, &sizes)) {
            Some(seen) => {
                map_to(g, element, (scores, &[(seen, dims)]), |g, it| hide(g, &it[1], &it[0]))
            }
            None => scores.clone(),
        },
    }
}

/// Along the last dimension. The search for the greatest also finds its place, which nothing reads.
fn softmax(g: &mut Generator, x: &Tensor) -> Tensor {
    let (element, sizes, last) = (x.ty.element, sizes(g, x), x.ty.rank() - 1);
    let starts = [(f64::NEG_INFINITY, element), (0.0, I64)].map(|(value, element)| {
        let value = constant(g, value, element);
        whole(&filled(g, element, &sizes[..last], &value.name))
    });
    let greatest = g.generic(last + 1, (vec![whole(x)], starts.to_vec()), |g, scalars| {
        let index = g.loop_index(last);
        let index = g.cast_number("index_cast", &index, I64);
        let greater = arith(g, "maximumf", &scalars[0], &scalars[1]);
        let is_new = compare(g, "cmpf ogt,", &scalars[0], &scalars[1]);
        vec![greater, select(g, &is_new, &index, &scalars[2])]
    });
    let greatest = expand(g, &greatest[0], last - 1, &[sizes[last - 1].clone(), Size::fixed(1)]);
    let lowered = combine(g, "subf", x, (greatest, (0..last).chain([UNIT]).collect()));
    let powers = map(g, &lowered, |g, x| math(g, "exp", x));
    let totals = sum(g, &powers, &[last]);
    combine(g, "divf", &powers, totals)
}
