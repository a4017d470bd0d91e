//! Ops that give the same elements another shape.

use kerf_ir::{Attribute, Op};

use super::{Results, ints, one};
use crate::data::{Data, Gap, MemRef, Result, Tensor, coordinates, cover, dense_strides, position};
use crate::encoder::Encoder;
use crate::term::Int;

/// The most extents that a `tensor.reshape` reads.
const MAX_RANK: i64 = 64;

#[derive(Clone)]
pub(crate) struct Reshape<'a> {
    source: Tensor<'a>,
    /// Pairs of dimensions, of the source and of the result, before which both have as many elements.
    cuts: Vec<(usize, usize)>,
}

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    let (terms, old) = (encoder.terms, operands[0].shape()?);
    let groups = op.attribute("reassociation").and_then(Attribute::as_array).unwrap_or_default();
    let groups: Vec<_> = groups
        .into_iter()
        .map(Attribute::as_ints)
        .collect::<Option<_>>()
        .ok_or_else(Gap::not_covered)?;
    cover(groups.iter().all(|group| !group.is_empty()))?;
    let products = |shape: &[Int<'a>]| -> Vec<_> {
        groups
            .iter()
            .map(|group| terms.product(&shape[group[0] as usize..][..group.len()]))
            .collect()
    };
    let starts = groups.iter().map(|group| group[0] as usize).enumerate().skip(1);
    let (shape, cuts): (_, Vec<_>) = match op.name() {
        "tensor.reshape" => (listed_extents(encoder, &operands[1].tensor()?)?, Vec::new()),
        name if name.ends_with("collapse_shape") => {
            (products(old), starts.map(|(few, many)| (many, few)).collect())
        }
        _ => {
            let shape =
                encoder.resolve(&ints(op, "static_output_shape"), &mut operands[1..].iter())?;
            encoder.require(terms.equal(&products(&shape), old));
            (shape, starts.collect())
        }
    };
    if !op.name().ends_with("collapse_shape") {
        encoder.require(terms.all(shape.iter().map(|extent| extent.at_least(0))));
    }
    if groups.is_empty() {
        encoder.require(terms.product(&shape).equals(terms.product(old)));
    }
    match &operands[0] {
        Data::MemRef(memref) if op.operand(0).ty().is_dense_memref() => {
            one(MemRef { strides: dense_strides(&shape), shape, is_whole: false, ..memref.clone() })
        }
        source => one(reshaped(encoder, Reshape { source: source.tensor()?, cuts }, shape)?),
    }
}

fn listed_extents<'a>(encoder: &mut Encoder<'a>, list: &Tensor<'a>) -> Result<'a, Vec<Int<'a>>> {
    let rank =
        list.shape[0].as_i64().filter(|&rank| rank <= MAX_RANK).ok_or_else(Gap::not_covered)?;
    let extent = |axis: i64| {
        let extent = encoder.read(list, &[encoder.terms.number(axis)])?;
        encoder.decisive(&extent.into())
    };
    (0..rank).map(extent).collect()
}

/// A reshape of a reshape reads the first one's source, which spares the solver a division.
fn reshaped<'a>(
    encoder: &mut Encoder<'a>,
    mut reshape: Reshape<'a>,
    shape: Vec<Int<'a>>,
) -> Result<'a, Tensor<'a>> {
    if let Some(earlier) = encoder.reshapes.get(&reshape.source.elements) {
        let common = |&(from, middle): &(usize, usize)| {
            Some((from, reshape.cuts.iter().find(|cut| cut.0 == middle)?.1))
        };
        reshape = Reshape {
            source: earlier.source.clone(),
            cuts: earlier.cuts.iter().filter_map(common).collect(),
        };
    }
    let (source, own) = (reshape.source.clone(), shape.clone());
    let cuts = [&[(0, 0)], &reshape.cuts[..], &[(source.shape.len(), shape.len())]].concat();
    let result = encoder.define(shape, move |encoder, index| {
        let group = |ends: &[(usize, usize)]| {
            let (from, to) = (ends[0].0..ends[1].0, ends[0].1..ends[1].1);
            same_element(&index[to.clone()], &own[to], &source.shape[from])
        };
        encoder.read(&source, &cuts.windows(2).flat_map(group).collect::<Vec<_>>())
    })?;
    encoder.reshapes.insert(result.elements, reshape);
    Ok(result)
}

/// The index in `other` of the element that has `index` in `shape`.
fn same_element<'a>(index: &[Int<'a>], shape: &[Int<'a>], other: &[Int<'a>]) -> Vec<Int<'a>> {
    let Some(terms) = other.first().map(|it| it.terms) else { return Vec::new() };
    let is_long = |extent: &Int<'a>| extent.as_i64() != Some(1);
    let (index, shape): (Vec<_>, Vec<_>) =
        index.iter().zip(shape).filter(|it| is_long(it.1)).unzip();
    let long: Vec<_> = other.iter().copied().filter(is_long).collect();
    let divided = coordinates(position(terms.number(0), &index, &dense_strides(&shape)), &long);
    let is_alike = terms.equal(&shape, &long);
    let mut found = divided
        .into_iter()
        .enumerate()
        .map(|(axis, at)| index.get(axis).map_or(at, |&own| is_alike.choose(own, at)));
    other
        .iter()
        .map(|extent| is_long(extent).then(|| found.next()).flatten().unwrap_or(terms.number(0)))
        .collect()
}
