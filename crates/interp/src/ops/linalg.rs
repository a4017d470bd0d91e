//! Structured `linalg` ops, generic or named, by their maps and regions; and softmax.

use kerf_ir::{AffineMap, Op};

use super::half_sums::WideTotals;
use super::products::Contraction;
use super::{Action, access, direct, general, int, unknown};
use crate::data::{Data, Element, Extents, Format, Scalar, Values, affine, shape};
use crate::fault::{Fault, Result, expect_equal, expect_shape};
use crate::machine::{Machine, Mode};
use crate::program::Region;
use crate::scalar::{EITHER_ZERO, ErrorBounds, ScalarOp, Signature};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    match op.name() {
        "linalg.index" => {
            let dim = int(op, "dim")? as usize;
            let outside = Fault::unsupported("`linalg.index` outside a structured op");
            Ok(direct(move |machine, _| {
                machine
                    .point
                    .get(dim)
                    .map(|&at| Scalar::new(at as u64))
                    .ok_or_else(|| outside.clone())
            }))
        }
        "linalg.softmax" => softmax(op),
        _ => structured(op),
    }
}

fn structured(op: Op<'_>) -> Result<Action> {
    let maps = (op.region_count() == 1).then(|| op.indexing_maps()).flatten();
    let maps = maps.filter(|maps| maps.len() == op.operand_count()).ok_or_else(|| unknown(op))?;
    if op.operands().iter().any(|operand| operand.ty().is_vector()) {
        return Err(Fault::unsupported("a vector as an operand of a structured op"));
    }
    let inputs = maps.len() - op.body().yielded().len();
    let half_sum = |(operand, map): (usize, &AffineMap)| {
        let is_reduced =
            map.results.len() < map.dims && !op.body().argument(operand).ty().is_vector();
        let output = operand.checked_sub(inputs).filter(|_| is_reduced)?;
        WideTotals::format_of(op.body(), operand, output)
    };
    let half_sums = maps.iter().enumerate().map(half_sum).collect();
    let contraction = Contraction::of(op, &maps);
    let holds_vectors = op.body().arguments().iter().any(|it| access::is_shaped(it.ty()));
    let racing = racing_loops(op, &maps[inputs..]);
    let nest = Nest { maps, inputs, half_sums, holds_vectors };
    Ok(general(move |machine, op, mut operands| {
        let extents = nest.extents(&operands)?;
        if machine.mode.tracks_error_bounds && racing.iter().any(|&dim| extents[dim] > 1) {
            machine.doubt(op.op, "several steps of a parallel loop write one element");
        }
        if contraction.as_ref().map_or(Ok(false), |it| it.run(machine, &extents, &mut operands))? {
            machine.enter(&op.regions[0][0]);
        } else {
            let terms = std::mem::replace(&mut machine.terms, nest.terms(&extents));
            let point = std::mem::replace(&mut machine.point, extents.clone());
            nest.run(machine, &op.regions[0], &extents, &mut operands)?;
            (machine.terms, machine.point) = (terms, point);
        }
        if extents.contains(&0) && machine.mode.tracks_error_bounds {
            nest.open_zeros(machine, op.op, &mut operands)?;
        }
        Ok(operands.drain(nest.inputs..).filter(|data| matches!(data, Data::Array(_))).collect())
    }))
}

/// The loops that are said to be parallel, and on which some output does not depend.
fn racing_loops(op: Op<'_>, outputs: &[AffineMap]) -> Vec<usize> {
    let kinds = op.attribute("iterator_types").map(|it| it.to_string()).unwrap_or_default();
    let is_omitted =
        |&dim: &usize| outputs.iter().any(|map| !map.results.iter().any(|it| it.mentions(dim)));
    kinds
        .split(',')
        .enumerate()
        .filter(|it| it.1.contains("parallel"))
        .map(|it| it.0)
        .filter(is_omitted)
        .collect()
}

/// The loops of a structured op.
struct Nest {
    maps: Vec<AffineMap>,
    /// The number of operands before the outputs.
    inputs: usize,
    /// For each operand, its format if it is a sum of half floats.
    half_sums: Vec<Option<Format>>,
    /// Whether the elements of some operand are vectors.
    holds_vectors: bool,
}

impl Nest {
    /// The trip count of each loop. All operand dimensions that a loop indexes alone must agree.
    fn extents(&self, operands: &[Data]) -> Result<Extents> {
        let mut extents = vec![None; self.maps.first().map_or(0, |map| map.dims)];
        for (number, (map, operand)) in self.maps.iter().zip(operands).enumerate() {
            for (axis, (result, &extent)) in map.results.iter().zip(operand.shape()).enumerate() {
                if let Some(dim) = result.as_dim() {
                    let what = format_args!("dimension {axis} of operand {number}");
                    expect_equal(what, extent, *extents[dim].get_or_insert(extent))
                        .map_err(|fault| fault.after(axis).after(number))?;
                }
            }
        }
        let extents = extents.into_iter().collect::<Option<_>>();
        extents.ok_or_else(|| Fault::unsupported("a loop whose extent no operand gives"))
    }

    /// The most iterations that go into one element of an output.
    fn terms(&self, extents: &[i64]) -> f64 {
        let of_output = |map: &AffineMap| -> f64 {
            let is_reduced = |&dim: &usize| !map.results.iter().any(|each| each.mentions(dim));
            (0..extents.len()).filter(is_reduced).map(|dim| extents[dim] as f64).product()
        };
        self.maps[self.inputs..].iter().map(of_output).fold(1.0, f64::max)
    }

    /// A sum of no terms may be padded with zeros, which changes the sign of a zero that it starts from.
    fn open_zeros(
        &self,
        machine: &Machine<'_, '_>,
        op: Op<'_>,
        operands: &mut [Data],
    ) -> Result<()> {
        for (number, yielded) in (self.inputs..).zip(op.body().yielded()) {
            let is_sum = yielded.defining_op().is_some_and(|it| it.is("arith.addf"))
                && !yielded.ty().is_vector();
            let Some(format) =
                Element::of(yielded.ty()).and_then(Element::format).ok().filter(|_| is_sum)
            else {
                continue;
            };
            let output = &mut operands[number];
            shape::each_index(&Extents::from(output.shape()), |index| {
                machine.budget.step(1)?;
                let start = output.read(index)?;
                match start.is_defined()
                    && format.decode(start.bits).to_bits() == (-0.0f64).to_bits()
                {
                    true => output.write(
                        index,
                        Scalar { error_bound: start.error_bound.max(EITHER_ZERO), ..start },
                        machine.budget,
                    ),
                    false => Ok(()),
                }
            })?;
        }
        Ok(())
    }

    fn run<'m>(
        &self,
        machine: &mut Machine<'_, 'm>,
        body: &Region<'m>,
        extents: &[i64],
        operands: &mut [Data],
    ) -> Result<()> {
        let mut indices: Vec<_> = self.maps.iter().map(|map| vec![0; map.results.len()]).collect();
        let (widens, type_of) =
            (machine.mode.widens_half_sums, |number| body[0].source.argument(number).ty());
        let mut wide: Vec<_> =
            self.half_sums.iter().map(|sum| sum.filter(|_| widens).map(WideTotals::new)).collect();
        shape::each_index(extents, |point| {
            let mut arguments = Values::new();
            for (number, (map, index)) in self.maps.iter().zip(&mut indices).enumerate() {
                for (coordinate, result) in index.iter_mut().zip(&map.results) {
                    *coordinate = affine::evaluate(result, point, &[])?;
                }
                let element = operands[number].read(index)?;
                let element = wide[number].as_ref().map_or(element, WideTotals::nothing);
                arguments.push(if self.holds_vectors {
                    access::open(machine, element, type_of(number))?
                } else {
                    element.into()
                });
            }
            machine.point.copy_from_slice(point);
            let yielded = machine.run(body, arguments)?;
            for (number, element) in (self.inputs..).zip(&yielded) {
                let index = &indices[number];
                let mut element = if self.holds_vectors {
                    access::close(machine, element, type_of(number))?
                } else {
                    element.scalar()?
                };
                if let Some(totals) = &mut wide[number] {
                    element = totals.add(index, operands[number].read(index)?, element);
                }
                operands[number].write(index, element, machine.budget)?;
            }
            Ok(())
        })
    }
}

/// `exp(x − max) / Σ exp(x − max)` along one dimension.
fn softmax(op: Op<'_>) -> Result<Action> {
    let (axis, element) = (int(op, "dimension")? as usize, Element::of(op.operand(0).ty())?);
    let scalar = |name, arity| ScalarOp::new(&Signature::plain(name, arity, element));
    let (max, subtract, exp) = (scalar("maxnumf", 2)?, scalar("subf", 2)?, scalar("exp", 1)?);
    // A compiler may also multiply by the reciprocal of the sum.
    let divide = Signature { flags: "arcp".into(), ..Signature::plain("divf", 2, element) };
    let (add, divide) = (scalar("addf", 2)?.reducing(), ScalarOp::new(&divide)?);
    let of_row = move |row: Vec<Scalar>, mode: Mode, error_bound: ErrorBounds| -> Result<Vec<_>> {
        let fold = |op: &ScalarOp, row: &[Scalar]| {
            row[1..].iter().try_fold(row[0], |a, &b| op.apply_to_pair(a, b, error_bound))
        };
        let map = |op: &ScalarOp, row: Vec<Scalar>, b| -> Result<Vec<_>> {
            row.into_iter().map(|a| op.apply_to_pair(a, b, error_bound)).collect()
        };
        let greatest = fold(&max, &row)?;
        let powers = map(&exp, map(&subtract, row, greatest)?, Scalar::new(0))?;
        if let Element::Float(format) = element
            && format.bits() < 32
            && mode.widens_half_sums
            && powers.iter().all(|power| power.is_defined())
        {
            let sum: f64 = powers.iter().map(|power| format.decode(power.bits)).sum();
            let share = |power: &Scalar| format.encode(format.decode(power.bits) / sum);
            return Ok(powers
                .iter()
                .map(|it| share(it).map_or(Scalar::POISON, Scalar::new))
                .collect());
        }
        let sum = fold(&add, &powers)?;
        map(&divide, powers, sum)
    };
    Ok(general(move |machine, op, mut operands| {
        let (mut output, input) = (operands.swap_remove(1), &operands[0]);
        expect_shape("the output", output.shape(), input.shape())?;
        machine.budget.step((shape::count(input.shape())? as u64).saturating_mul(5))?;
        let mut rows = Extents::from(input.shape());
        let length = rows[axis];
        rows[axis] = length.min(1);
        let error_bound = machine.error_bound().over(length as f64);
        shape::each_index(&rows, |start| {
            let at = |step: i64| {
                let mut index = Extents::from(start);
                index[axis] = step;
                index
            };
            let row = (0..length).map(|step| input.read(&at(step))).collect::<Result<_>>()?;
            let mut results = (0..).zip(of_row(row, machine.mode, error_bound)?);
            results.try_for_each(|(step, result)| output.write(&at(step), result, machine.budget))
        })?;
        Ok(op.results.iter().map(|_| output.clone()).collect())
    }))
}
