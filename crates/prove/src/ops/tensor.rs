//! The `tensor` dialect, less its slices and reshapes.

use kerf_ir::Op;

use super::constant::pick;
use super::{Results, captured, int, ints, one};
use crate::data::{Data, Gap, Kind, Number, Result, Tensor, cover, dense_strides, position};
use crate::encoder::{Encoder, Steps};
use crate::term::Int;

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    cover(op.result_count() == 1)?;
    let (terms, ty) = (encoder.terms, op.result(0).ty());
    let kind = Kind::of(ty.element());
    let unranked = operands
        .first()
        .and_then(|it| it.number().ok())
        .filter(|_| op.operand(0).ty().is_unranked_tensor());
    match (op.name().split_once('.').unwrap_or_default().1, unranked) {
        ("cast", Some(unranked)) if let Some(rank) = ty.rank() => {
            let (has_rank, tensor) = encoder.ranked(unranked, kind, rank)?;
            encoder.require(has_rank);
            one(tensor)
        }
        ("cast", _) => one(operands[0].clone()),
        ("rank", Some(unranked)) => one(Number::index(encoder.rank_of(unranked))),
        ("rank", None) => one(Number::index(terms.number(operands[0].shape()?.len()))),
        ("dim", Some(unranked)) => {
            let axis = encoder.decisive(&operands[1])?;
            encoder.require(axis.is_index_below(encoder.rank_of(unranked)));
            one(Number::index(encoder.extent_of(unranked, axis)))
        }
        ("dim", None) => {
            let (shape, axis) = (operands[0].shape()?, encoder.decisive(&operands[1])?);
            encoder.require(axis.is_index_below(shape.len() as i64));
            let chosen = |rest: Int<'a>, (at, &extent): (i64, &Int<'a>)| {
                axis.equals(at).choose(extent, rest)
            };
            one(Number::index((0..).zip(shape).fold(terms.number(0), chosen)))
        }
        ("empty", _) => {
            let is_sparse =
                ty.encoding().is_some_and(|it| it.to_string().starts_with("#sparse_tensor."));
            cover(!is_sparse || kind != Kind::Other)?;
            let shape = encoder.extents(ty, operands)?;
            one(encoder.filled(
                shape,
                Number::new(kind, terms.number(0)).provided(terms.truth(is_sparse)),
            )?)
        }
        ("splat", _) => {
            let shape = encoder.extents(ty, &operands[1..])?;
            one(encoder.filled(shape, operands[0].number()?)?)
        }
        ("from_elements", _) => from_elements(encoder, op, operands),
        ("generate", _) => {
            let (shape, body) = (encoder.extents(ty, operands)?, body(encoder, op)?);
            one(encoder.define(shape, body)?)
        }
        ("extract", _) if ty == ty.element() => {
            let index = encoder.indices(&operands[1..])?;
            one(encoder.read_inside(&operands[0].tensor()?, &index)?)
        }
        ("insert", _) => {
            let (tensor, index) = (operands[1].tensor()?, encoder.indices(&operands[2..])?);
            encoder.require(terms.is_inside(&index, &tensor.shape));
            one(encoder.replaced(tensor, index, operands[0].number()?)?)
        }
        ("pad", _) => pad(encoder, op, operands),
        ("concat", _) => concat(encoder, int(op, "dim")? as usize, operands),
        ("gather", _) => gather(encoder, op, operands),
        ("scatter", _) => scatter(encoder, op, operands),
        _ => Err(Gap::not_covered()),
    }
}

fn from_elements<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let (terms, ty) = (encoder.terms, op.result(0).ty());
    let (shape, mut elements) =
        (encoder.extents(ty, &[])?, operands.iter().map(Data::number).collect::<Result<Vec<_>>>()?);
    elements.extend(elements.is_empty().then(|| Number::undefined(Kind::of(ty.element()), terms)));
    let strides = dense_strides(&shape);
    one(encoder.define(shape, move |_, index| {
        Ok(pick(
            position(terms.number(0), index, &strides),
            0..elements.len(),
            &|at| elements[at],
            &Number::choose,
        ))
    })?)
}

/// The element that the body of an op yields for an index.
fn body<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
) -> Result<'a, impl Fn(&mut Encoder<'a>, &[Int<'a>]) -> Result<'a, Number<'a>> + use<'a>> {
    let values = captured(encoder, op)?;
    Ok(move |encoder: &mut Encoder<'a>, index: &[Int<'a>]| {
        let index: Vec<_> = index.iter().map(|&at| Number::index(at).into()).collect();
        encoder.with_values(values.clone(), |encoder| encoder.run(op.body(), &index))?[0].number()
    })
}

fn pad<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let (terms, source, mut rest) = (encoder.terms, operands[0].tensor()?, operands[1..].iter());
    let low = encoder.resolve(&ints(op, "static_low"), &mut rest)?;
    let high = encoder.resolve(&ints(op, "static_high"), &mut rest)?;
    let shape: Vec<_> =
        (0..low.len()).map(|axis| source.shape[axis] + low[axis] + high[axis]).collect();
    encoder.require(terms.all(
        low.iter().chain(&high).map(|it| it.at_least(0)).chain(shape.iter().map(|it| it.fits(64))),
    ));
    let border = body(encoder, op)?;
    one(encoder.define(shape, move |encoder, index| {
        let inner: Vec<_> = index.iter().zip(&low).map(|(&at, &low)| at - low).collect();
        let is_inside = terms.is_inside(&inner, &source.shape);
        let border = encoder.under(!is_inside, |encoder| border(encoder, index))?;
        Ok(Number::choose(is_inside, encoder.read(&source, &inner)?, border))
    })?)
}

fn concat<'a>(encoder: &mut Encoder<'a>, axis: usize, operands: &[Data<'a>]) -> Results<'a> {
    let (terms, mut shape, mut parts) = (encoder.terms, operands[0].shape()?.to_vec(), Vec::new());
    let mut total = terms.number(0);
    for part in operands {
        let part = part.tensor()?;
        shape[axis] = part.shape[axis];
        encoder.require(terms.equal(&part.shape, &shape));
        parts.push((total, part));
        total = total + shape[axis];
    }
    shape[axis] = total;
    encoder.require(total.fits(64));
    one(encoder.define(shape, move |encoder, index| {
        let mut element = None;
        for (start, part) in &parts {
            let (mut inner, has_begun) = (index.to_vec(), index[axis].at_least(*start));
            inner[axis] = index[axis] - *start;
            let own = encoder.read(part, &inner)?;
            element = Some(element.map_or(own, |earlier| Number::choose(has_begun, own, earlier)));
        }
        element.ok_or_else(Gap::not_covered)
    })?)
}

/// How a tensor of coordinates picks slices of a whole tensor.
#[derive(Clone)]
struct Picking<'a> {
    /// The dimensions that the coordinates are for.
    axes: Vec<usize>,
    indices: Tensor<'a>,
    whole: Vec<Int<'a>>,
    /// Whether the slices keep those dimensions, with an extent of 1.
    keeps_units: bool,
}

impl<'a> Picking<'a> {
    fn new(
        encoder: &mut Encoder<'a>,
        axes: &[i64],
        indices: &Data<'a>,
        whole: &Data<'a>,
        rank: Option<usize>,
    ) -> Result<'a, Self> {
        let (indices, whole) = (indices.tensor()?, whole.shape()?.to_vec());
        let count = *indices.shape.last().ok_or_else(Gap::not_covered)?;
        encoder.require(count.equals(axes.len() as i64));
        let keeps_units = rank == Some(indices.shape.len() - 1 + whole.len());
        Ok(Self {
            axes: axes.iter().map(|&axis| axis as usize).collect(),
            indices,
            whole,
            keeps_units,
        })
    }

    fn batch(&self) -> &[Int<'a>] {
        &self.indices.shape[..self.indices.shape.len() - 1]
    }

    /// An index or a shape of all the slices, from one of the batch and one of the whole tensor.
    fn joined(&self, batch: &[Int<'a>], whole: &[Int<'a>], picked: i64) -> Vec<Int<'a>> {
        let entry = |(axis, &own): (usize, &Int<'a>)| match self.axes.contains(&axis) {
            true => self.keeps_units.then(|| own.terms.number(picked)),
            false => Some(own),
        };
        batch.iter().copied().chain(whole.iter().enumerate().filter_map(entry)).collect()
    }

    /// The coordinates of one slice, which must lie in the whole tensor.
    fn coordinates(
        &self,
        encoder: &mut Encoder<'a>,
        batch: &[Int<'a>],
    ) -> Result<'a, Vec<Int<'a>>> {
        let coordinate = |(number, &axis): (usize, &usize)| {
            let element =
                encoder.read(&self.indices, &[batch, &[encoder.terms.number(number)]].concat())?;
            let coordinate = encoder.decisive(&element.into())?;
            encoder.require(coordinate.is_index_below(self.whole[axis]));
            Ok(coordinate)
        };
        self.axes.iter().enumerate().map(coordinate).collect()
    }
}

fn gather<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let picking = Picking::new(
        encoder,
        &ints(op, "gather_dims"),
        &operands[1],
        &operands[0],
        op.result(0).ty().rank(),
    )?;
    let source = operands[0].tensor()?;
    one(encoder.define(
        picking.joined(picking.batch(), &picking.whole, 1),
        move |encoder, index| {
            let (batch, within) = index.split_at(picking.batch().len());
            let mut place = within.to_vec();
            for (&axis, coordinate) in picking.axes.iter().zip(picking.coordinates(encoder, batch)?)
            {
                place.splice(axis..axis + usize::from(picking.keeps_units), [coordinate]);
            }
            encoder.read(&source, &place)
        },
    )?)
}

/// A loop over the slices, which also carries the coordinates that are used up.
fn scatter<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let (terms, source) = (encoder.terms, operands[0].tensor()?);
    let picking = Picking::new(
        encoder,
        &ints(op, "scatter_dims"),
        &operands[2],
        &operands[1],
        Some(source.shape.len()),
    )?;
    encoder
        .require(terms.equal(&source.shape, &picking.joined(picking.batch(), &picking.whole, 1)));
    let has_elements = terms.has_elements(&source.shape);
    let unused = encoder.filled(
        picking.axes.iter().map(|&axis| picking.whole[axis]).collect(),
        Number::flag(terms.truth(false)),
    )?;
    let write = |encoder: &mut Encoder<'a>, batch: &[Int<'a>], carried: &[Data<'a>]| {
        let (old, used) = (carried[0].tensor()?, carried[1].tensor()?);
        let coordinates =
            encoder.under(has_elements, |encoder| picking.coordinates(encoder, batch))?;
        let is_new = encoder.read(&used, &coordinates)?.value.equals(0);
        encoder.require(has_elements.implies(is_new));
        let used = encoder.replaced(used, coordinates.clone(), Number::flag(terms.truth(true)))?;
        let (picking, source, batch) = (picking.clone(), source.clone(), batch.to_vec());
        let new = encoder.define(old.shape.clone(), move |encoder, index| {
            let own: Vec<_> = picking.axes.iter().map(|&axis| index[axis]).collect();
            let written = encoder.read(&source, &picking.joined(&batch, index, 0))?;
            Ok(Number::choose(terms.equal(&own, &coordinates), written, encoder.read(&old, index)?))
        })?;
        Ok((terms.truth(true), vec![new.into(), used.into()]))
    };
    let grid: Vec<_> = picking.batch().iter().map(|&extent| Steps::up_to(extent)).collect();
    one(encoder
        .iterate(Some(&grid), vec![operands[1].clone(), unused.into()], true, &write)?
        .swap_remove(0))
}
