//! Structured `linalg` ops, generic or named, by their maps and regions.

use std::rc::Rc;

use kerf_ir::{AffineExpr, AffineMap, Op};

use super::{Results, affine, captured, int, memory, one};
use crate::data::{Data, Gap, Number, Result, cover};
use crate::encoder::{Encoder, Loops, Steps};
use crate::term::Int;

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    if op.is("linalg.index") {
        let at = encoder.place.point.get(int(op, "dim")? as usize);
        return one(Number::index(*at.ok_or_else(Gap::not_covered)?));
    }
    let nest = Nest::new(encoder, op, operands)?;
    let (outputs, is_pure) = (nest.inputs..operands.len(), encoder.is_pure(op));
    let has_effects = op
        .blocks()
        .flat_map(|body| body.ops())
        .any(|it| it.dialect() != "linalg" && !encoder.is_pure(it));
    let kinds = op.attribute("iterator_types").map(|it| it.to_string()).unwrap_or_default();
    for (dim, _) in kinds.split(',').enumerate().filter(|it| it.1.contains("parallel")) {
        // The steps of a parallel loop may run at once, so AFTER must not have them write one element.
        let separates = |map: &AffineMap| map.results.iter().any(|it| it.as_dim() == Some(dim));
        if has_effects || !nest.maps[outputs.clone()].iter().all(separates) {
            encoder.demand(nest.extents.get(dim).ok_or_else(Gap::not_covered)?.at_most(1));
        }
    }
    if let Some(reduced) = nest.reduced_loops().filter(|it| {
        is_pure && (it.is_empty() || encoder.loops > Loops::Paired || encoder.place.bodies > 0)
    }) {
        let grid: Vec<_> = reduced.iter().map(|&dim| Steps::up_to(nest.extents[dim])).collect();
        if let Some(trips) = encoder.trips(&grid) {
            return nest.by_element(encoder, reduced, grid, trips);
        }
    }
    for output in outputs {
        operands
            .iter()
            .for_each(|other| memory::demand_no_overlap(encoder, &operands[output], other));
        // Equal views only meet element for element if they are walked alike.
        let is_walked_alike = |(other, map): (&Data<'a>, &AffineMap)| {
            *other != operands[output] || other.memref().is_err() || *map == nest.maps[output]
        };
        encoder.demand(encoder.terms.truth(operands.iter().zip(&nest.maps).all(is_walked_alike)));
    }
    nest.in_order(encoder, is_pure)
}

struct Nest<'a> {
    op: Op<'a>,
    operands: Vec<Data<'a>>,
    maps: Vec<AffineMap>,
    /// The number of operands before the outputs.
    inputs: usize,
    extents: Vec<Int<'a>>,
}

impl<'a> Nest<'a> {
    /// All operand dimensions that a loop indexes alone must agree.
    fn new(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Result<'a, Self> {
        let maps = op
            .indexing_maps()
            .filter(|maps| maps.len() == operands.len())
            .ok_or_else(Gap::not_covered)?;
        let is_plain = |(data, value): (&Data<'a>, kerf_ir::Value<'a>)| {
            let ty = value.ty();
            !ty.is_vector()
                && ty.element() == ty.element().element()
                && (data.shape().is_ok() || ty == ty.element())
        };
        cover(
            operands.iter().zip(op.operands()).all(is_plain)
                && maps.iter().all(|map| map.symbols == 0),
        )?;
        let mut extents: Vec<Option<Int<'a>>> = vec![None; maps.first().map_or(0, |map| map.dims)];
        for (map, operand) in maps.iter().zip(operands) {
            for (result, &extent) in map.results.iter().zip(operand.shape().unwrap_or_default()) {
                let Some(dim) = result.as_dim() else { continue };
                let first = *extents[dim].get_or_insert(extent);
                encoder.require(first.equals(extent));
                extents[dim] = Some(if extent.known().is_some() { extent } else { first });
            }
        }
        let extents = extents.into_iter().collect::<Option<_>>().ok_or_else(Gap::not_covered)?;
        Ok(Self {
            op,
            operands: operands.to_vec(),
            inputs: maps.len() - op.body().yielded().len(),
            maps,
            extents,
        })
    }

    /// The loops that index no output, if each of the others runs along one dimension of each output.
    fn reduced_loops(&self) -> Option<Vec<usize>> {
        let loops_of = |output: usize| {
            let mut loops = Vec::new();
            for (index, extent) in
                self.maps[output].results.iter().zip(self.operands[output].shape().ok()?)
            {
                match *index {
                    AffineExpr::Dim(dim) if !loops.contains(&dim) => loops.push(dim),
                    AffineExpr::Constant(0) if extent.as_i64() == Some(1) => {}
                    _ => return None,
                }
            }
            Some((0..self.extents.len()).filter(|dim| !loops.contains(dim)).collect::<Vec<_>>())
        };
        let first = loops_of(self.inputs.min(self.maps.len().checked_sub(1)?))?;
        (self.inputs < self.maps.len()
            && (self.inputs..self.maps.len()).all(|it| loops_of(it).as_ref() == Some(&first)))
        .then_some(first)
    }

    /// The element of an operand at a point, and its index.
    fn element(
        &self,
        encoder: &mut Encoder<'a>,
        number: usize,
        operand: &Data<'a>,
        point: &[Int<'a>],
    ) -> Result<'a, (Data<'a>, Vec<Int<'a>>)> {
        let index = affine::apply(encoder, &self.maps[number], point);
        let element = match operand {
            Data::Tensor(tensor)
                if self.maps[number].results.iter().all(|it| it.as_dim().is_some()) =>
            {
                encoder.read(tensor, &index)?
            }
            Data::Tensor(tensor) => encoder.read_inside(tensor, &index)?,
            Data::MemRef(memref) => memory::load(encoder, memref, &index)?,
            scalar => scalar.number()?,
        };
        Ok((element.into(), index))
    }

    /// What the body yields at a point, given the elements of the outputs.
    fn step(
        &self,
        encoder: &mut Encoder<'a>,
        point: &[Int<'a>],
        outputs: &[Data<'a>],
    ) -> Results<'a> {
        let input =
            |number: usize| Ok(self.element(encoder, number, &self.operands[number], point)?.0);
        let inputs = (0..self.inputs).map(input).collect::<Result<Vec<_>>>()?;
        let arguments = [&inputs, outputs].concat();
        encoder.within(
            |place| place.point = point.to_vec(),
            |encoder| encoder.run(self.op.body(), &arguments),
        )
    }

    /// Each element of a result is worked out by itself, in so many `trips` of the `reduced` loops.
    fn by_element(
        self,
        encoder: &mut Encoder<'a>,
        reduced: Vec<usize>,
        grid: Vec<Steps<'a>>,
        trips: Vec<i64>,
    ) -> Results<'a> {
        let (values, outputs) = (captured(encoder, self.op)?, self.inputs..self.operands.len());
        let shared = Rc::new((self, values, reduced, grid, trips));
        let result = |output: usize| {
            let (shape, shared) = (shared.0.operands[output].shape()?.to_vec(), shared.clone());
            let element = move |encoder: &mut Encoder<'a>, index: &[Int<'a>]| {
                let (nest, values, reduced, grid, trips) = &*shared;
                let mut point = vec![encoder.terms.number(0); nest.extents.len()];
                for (result, &at) in nest.maps[output].results.iter().zip(index) {
                    result.as_dim().inspect(|&dim| point[dim] = at);
                }
                let start = |number: usize| {
                    Ok(nest.element(encoder, number, &nest.operands[number], &point)?.0)
                };
                let initial =
                    (nest.inputs..nest.operands.len()).map(start).collect::<Result<_>>()?;
                let trip =
                    |encoder: &mut Encoder<'a>, counters: &[Int<'a>], totals: &[Data<'a>]| {
                        let mut point = point.clone();
                        reduced.iter().zip(counters).for_each(|(&dim, &at)| point[dim] = at);
                        Ok((encoder.terms.truth(true), nest.step(encoder, &point, totals)?))
                    };
                encoder.with_values(values.clone(), |encoder| {
                    encoder.unroll(grid, trips, initial, &trip)
                })?[output - nest.inputs]
                    .number()
            };
            Ok(encoder.define(shape, element)?.into())
        };
        outputs.map(result).collect()
    }

    /// A loop over all points, which carries the outputs that are tensors.
    fn in_order(&self, encoder: &mut Encoder<'a>, is_pure: bool) -> Results<'a> {
        let outputs = &self.operands[self.inputs..];
        let trip = |encoder: &mut Encoder<'a>, point: &[Int<'a>], tensors: &[Data<'a>]| {
            let mut tensors = tensors.iter();
            let outputs: Vec<_> = outputs
                .iter()
                .map(|it| it.tensor().ok().and_then(|_| tensors.next()).unwrap_or(it))
                .collect();
            let element = |(number, output): (usize, &&Data<'a>)| {
                self.element(encoder, number, output, point)
            };
            let (old, indices): (Vec<_>, Vec<_>) =
                (self.inputs..).zip(&outputs).map(element).collect::<Result<_>>()?;
            let mut next = Vec::new();
            for ((output, index), new) in
                outputs.iter().zip(indices).zip(self.step(encoder, point, &old)?)
            {
                match output {
                    Data::MemRef(memref) => memory::store(encoder, memref, &index, new.number()?)?,
                    tensor => {
                        next.push(encoder.replaced(tensor.tensor()?, index, new.number()?)?.into())
                    }
                }
            }
            Ok((encoder.terms.truth(true), next))
        };
        let grid: Vec<_> = self.extents.iter().map(|&extent| Steps::up_to(extent)).collect();
        encoder.worth_trying = encoder.worth_trying.max(Loops::Unrolled);
        encoder.iterate(
            Some(&grid),
            outputs.iter().filter(|it| it.tensor().is_ok()).cloned().collect(),
            is_pure,
            &trip,
        )
    }
}
