//! One decoding step of attention over a paged cache, traced and in plain Rust.
//!
//! All query heads of a sequence share one head of keys and values. These lie in pages of `PAGE`
//! tokens; row `s` of the block table lists the pages of sequence `s`, in order.

use kerf::runtime::{self, Generator};
use kerf::trace::ElementKind::{F32, I32};
use kerf::trace::{DYNAMIC, Program, Result, Scalar, dims};

pub const HEADS: i64 = 4;
pub const WIDTH: i64 = 32;
pub const PAGE: i64 = 16;

/// Adds `@attention(queries, keys, values, block_table, lengths)`, for any batch and cache size.
pub fn trace(program: &Program<'_>) -> Result<()> {
    let (batch, pages) = (Scalar::symbol("batch"), Scalar::symbol("pages"));
    let queries = program.input("queries", F32, dims![batch, HEADS, WIDTH])?;
    let keys = program.input("keys", F32, dims![pages, PAGE, WIDTH])?;
    let values = program.input("values", F32, dims![pages, PAGE, WIDTH])?;
    let block_table = program.input("block_table", I32, dims![batch, DYNAMIC])?;
    let lengths = program.input("lengths", I32, dims![batch])?;
    let output = program.handle("output");

    program.function("attention", || {
        output.assign(&program.zeros(F32, &queries.shape())?)?;
        program.for_each(0, &batch, 1, |sequence| {
            let query = queries.select(0, sequence)?.div((WIDTH as f64).sqrt())?;
            let length = lengths.element(dims![sequence])?;

            // The softmax is taken page by page, and rescaled whenever the peak score rises.
            let peak = program.full(F32, dims![HEADS, 1], f32::NEG_INFINITY)?;
            let total = program.zeros(F32, dims![HEADS, 1])?;
            let mixed = program.zeros(F32, dims![HEADS, WIDTH])?;
            program.for_each(0, &length, PAGE, |token| {
                let page = block_table.element(dims![sequence, token / PAGE])?;
                let keys = keys.select(0, &page)?.limit(0, &length - token)?;
                let values = values.select(0, &page)?.limit(0, &length - token)?;

                let scores = query.matmul(&keys.permute(&[1, 0])?)?;
                let new_peak = scores.max(-1)?.maximum(&peak)?;
                let (weights, fade) = (scores.sub(&new_peak)?.exp()?, peak.sub(&new_peak)?.exp()?);
                total.assign(&total.mul(&fade)?.add(&weights.sum(-1)?)?)?;
                mixed.assign(&mixed.mul(&fade)?.add(&weights.matmul(&values)?)?)?;
                peak.assign(&new_peak)?;
                program.when(token.is_last(), || {
                    output.assemble(dims![sequence, 0, 0], &mixed.div(&total)?)
                })
            })
        })
    })
}

/// Random inputs for sequences of these lengths, whose pages are interleaved in the cache.
pub fn inputs(lengths: &[i32]) -> runtime::Result<[runtime::Tensor; 5]> {
    let [heads, width, page] = [HEADS, WIDTH, PAGE].map(|extent| extent as usize);
    let (batch, longest) = (lengths.len(), lengths.iter().copied().max().unwrap_or(0));
    let per_sequence = (longest as usize).div_ceil(page);
    let pages = batch * per_sequence;
    let table: Vec<_> = (0..pages)
        .map(|at| (pages - 1 - at % per_sequence * batch - at / per_sequence) as i32)
        .collect();
    let mut generator = Generator::new(1);
    let mut random = |shape: &[usize]| {
        let mut tensor = runtime::Tensor::zeros(F32, shape)?;
        tensor.randomize(-2.0, 2.0, &mut generator).map(|()| tensor)
    };
    Ok([
        random(&[batch, heads, width])?,
        random(&[pages, page, width])?,
        random(&[pages, page, width])?,
        runtime::Tensor::from_slice(&[batch, per_sequence], &table)?,
        runtime::Tensor::from_slice(&[batch], lengths)?,
    ])
}

/// The same attention in plain Rust, with one softmax over each whole sequence.
pub fn reference(inputs: &[runtime::Tensor; 5]) -> runtime::Result<runtime::Tensor> {
    let [queries, keys, values, block_table, lengths] = inputs;
    let [heads, width, page] = [HEADS, WIDTH, PAGE].map(|extent| extent as usize);
    let (keys, values) = (keys.as_slice::<f32>()?, values.as_slice::<f32>()?);
    let mut output = Vec::new();
    for (number, query) in queries.as_slice::<f32>()?.chunks(width).enumerate() {
        let sequence = number / heads;
        let (mut total, mut mixed) = (0.0, vec![0.0; width]);
        for token in 0..lengths.get::<i32>(&[sequence])? as usize {
            let page_number = block_table.get::<i32>(&[sequence, token / page])? as usize;
            let start = (page_number * page + token % page) * width;
            let score: f64 = query.iter().zip(&keys[start..]).map(|(q, k)| f64::from(q * k)).sum();
            let weight = (score / (width as f64).sqrt()).exp();
            total += weight;
            mixed
                .iter_mut()
                .zip(&values[start..])
                .for_each(|(sum, &v)| *sum += weight * f64::from(v));
        }
        output.extend(mixed.iter().map(|sum| if total > 0.0 { (sum / total) as f32 } else { 0.0 }));
    }
    runtime::Tensor::from_slice(queries.shape(), &output)
}
