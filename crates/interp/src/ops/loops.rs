//! The loops of `scf`.

use kerf_ir::Op;

use super::window::{Slice, Window};
use super::{Action, as_arguments, effect, general, ints, unknown};
use crate::data::{Data, Element, Extents, Scalar, Values, mask, shape, signed};
use crate::fault::{Cause, Fault, Result, expect_at_least};
use crate::machine::Machine;

/// A write that one iteration of `scf.forall` makes to a shared output.
pub(crate) struct ParallelInsert {
    output: usize,
    window: Window,
    source: Data,
}

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    Ok(match op.name() {
        "scf.for" => counted(op)?,
        "scf.while" => conditional(op),
        "scf.parallel" => parallel(op),
        "scf.forall" => forall(op),
        "scf.forall.in_parallel" => general(|machine, op, none| machine.run(&op.regions[0], none)),
        _ => parallel_insert(op)?,
    })
}

/// A loop that only computes values never ends once a trip has changed none. That is looked for
/// now and then, so that an input on which it happens does not use up the steps of a whole search.
fn conditional(op: Op<'_>) -> Action {
    let only_computes = op.descendants().into_iter().all(|op| {
        matches!(op.dialect(), "arith" | "index" | "linalg" | "math" | "scf" | "tensor")
            && op.operands().iter().all(|operand| !operand.ty().is_memref())
    });
    let is_same = |(a, b): (&Data, &Data)| {
        a.elements() == b.elements()
            && a.array().ok().map(|it| &it.shape) == b.array().ok().map(|it| &it.shape)
    };
    general(move |machine, op, mut carried| {
        for trip in 1u64.. {
            let is_watched = only_computes && trip >= 256 && trip.is_power_of_two();
            let before = is_watched.then(|| carried.clone());
            let mut forwarded = machine.run(&op.regions[0], carried)?;
            if !forwarded.remove(0).condition()? {
                return Ok(forwarded);
            }
            carried = machine.run(&op.regions[1], forwarded)?;
            if before.is_some_and(|before| before.iter().zip(&carried).all(is_same)) {
                break;
            }
        }
        let message = "the loop never ends, so it exceeds any limit of steps (--max-steps)";
        Err(Fault::new(Cause::Limit, message))
    })
}

fn counted(op: Op<'_>) -> Result<Action> {
    let width = Element::of(op.operand(0).ty())?.bits();
    let is_unsigned = op.attribute("unsignedCmp").is_some();
    let bound = move |data: &Data| -> Result<i128> {
        let bits = data.scalar()?.decisive("a loop bound")?;
        Ok(if is_unsigned { bits.into() } else { signed(bits, width).into() })
    };
    Ok(general(move |machine, op, mut operands| {
        let (mut at, end, step) =
            (bound(&operands[0])?, bound(&operands[1])?, bound(&operands[2])?);
        expect_at_least("the step", step.min(1) as i64, 1)?;
        let mut carried: Values = operands.drain(3..).collect();
        while at < end {
            carried.insert(0, Scalar::new(at as u64 & mask(width)).into());
            carried = machine.run(&op.regions[0], carried)?;
            at += step;
        }
        Ok(carried)
    }))
}

/// The iterations of a parallel loop, which may run in any order.
pub(super) struct Grid {
    starts: Extents,
    trips: Extents,
    steps: Extents,
}

impl Grid {
    pub fn new(starts: Extents, ends: &[i64], steps: Extents) -> Result<Self> {
        steps.iter().try_for_each(|&step| expect_at_least("the step", step, 1))?;
        let trips = |dim: usize| {
            let span = ends[dim].saturating_sub(starts[dim]).max(0);
            (span as u64).div_ceil(steps[dim] as u64) as i64
        };
        Ok(Self { trips: (0..ends.len()).map(trips).collect(), starts, steps })
    }

    pub fn iterations(&self) -> f64 {
        self.trips.iter().map(|&trips| trips as f64).product()
    }

    /// Runs the iterations of `op`. Those of a reduction keep their order.
    pub fn run<'p, 'm>(
        &self,
        machine: &mut Machine<'p, 'm>,
        op: Op<'m>,
        reduces: bool,
        mut visit: impl FnMut(&mut Machine<'p, 'm>, Values) -> Result<()>,
    ) -> Result<()> {
        if !machine.mode.runs_backwards {
            return self.each(false, |point| visit(machine, point));
        }
        let races = &machine.budget.races;
        let (outcome, has_race) = races.watch(|| {
            self.each(!reduces, |point| {
                races.tick();
                visit(machine, point)
            })
        });
        if has_race {
            machine.program.trace.borrow_mut().race.get_or_insert(op);
        }
        outcome
    }

    fn each(&self, backwards: bool, mut visit: impl FnMut(Values) -> Result<()>) -> Result<()> {
        shape::each_index(&self.trips, |index| {
            let coordinate = |dim: usize| {
                let trip = if backwards { self.trips[dim] - 1 - index[dim] } else { index[dim] };
                self.starts[dim].wrapping_add(trip * self.steps[dim])
            };
            visit(as_arguments(&(0..index.len()).map(coordinate).collect::<Extents>()))
        })
    }
}

fn parallel(op: Op<'_>) -> Action {
    let rank = op.body().argument_count();
    general(move |machine, op, operands| {
        let group = |number: usize| shape::indices(&operands[number * rank..][..rank]);
        let grid = Grid::new(group(0)?, &group(1)?, group(2)?)?;
        let mut totals = Values::from(&operands[3 * rank..]);
        let reduce = op.regions[0][0].instructions.last().expect("the body has a terminator");
        let outer_terms = std::mem::replace(&mut machine.terms, grid.iterations());
        grid.run(machine, op.op, !totals.is_empty(), |machine, point| {
            let terms = machine.run(&op.regions[0], point)?;
            for ((total, term), combiner) in totals.iter_mut().zip(terms).zip(&reduce.regions) {
                let pair = [total.clone(), term].into_iter().collect();
                *total = machine.run(combiner, pair)?.swap_remove(0);
            }
            Ok(())
        })?;
        machine.terms = outer_terms;
        Ok(totals)
    })
}

/// Every iteration sees the outputs as they were before the loop.
fn forall(op: Op<'_>) -> Action {
    let bounds = ["staticLowerBound", "staticUpperBound", "staticStep"].map(|name| ints(op, name));
    general(move |machine, op, operands| {
        let mut rest = operands.iter();
        let [starts, ends, steps] = bounds.each_ref().map(|known| shape::resolve(known, &mut rest));
        let (grid, shared) = (Grid::new(starts?, &ends?, steps?)?, rest.as_slice());
        let mut results = Values::from(shared);
        let unwritten = |output: &Data| Ok(vec![false; output.array()?.elements.len()]);
        let mut written = shared.iter().map(unwritten).collect::<Result<Vec<_>>>()?;
        grid.run(machine, op.op, false, |machine, mut arguments| {
            arguments.extend(shared.iter().cloned());
            machine.run(&op.regions[0], arguments)?;
            std::mem::take(&mut machine.inserts).iter().try_for_each(|insert| {
                if insert.apply(
                    &mut results[insert.output],
                    &mut written[insert.output],
                    machine,
                )? {
                    machine.program.trace.borrow_mut().race.get_or_insert(op.op);
                }
                Ok(())
            })
        })?;
        Ok(results)
    })
}

impl ParallelInsert {
    /// An element that gets two different values is undefined, since their order is. Tells whether
    /// there is one.
    fn apply(
        &self,
        to: &mut Data,
        written: &mut [bool],
        machine: &Machine<'_, '_>,
    ) -> Result<bool> {
        let mut has_race = false;
        let (source, result) = (self.source.array()?, to.array_mut(machine.budget)?);
        self.window.each_position(&result.shape.clone(), machine.budget, |number, position| {
            let (old, new) = (result.elements[position], source.elements[number]);
            let races = std::mem::replace(&mut written[position], true) && old != new;
            result.elements[position] = if races { Scalar::UNDEFINED } else { new };
            has_race |= races;
        })?;
        Ok(has_race)
    }
}

fn parallel_insert(op: Op<'_>) -> Result<Action> {
    let forall = op.ancestors().nth(2).filter(|parent| parent.is("scf.forall"));
    let forall = forall.ok_or_else(|| unknown(op))?;
    let shared = &forall.body().arguments()[ints(forall, "staticStep").len()..];
    let output =
        shared.iter().position(|&each| each == op.operand(1)).ok_or_else(|| unknown(op))?;
    let slice = Slice::of(op, op.operand(0).ty())?;
    Ok(effect(move |machine, mut operands| {
        let window = slice.written(&operands)?;
        machine.inserts.push(ParallelInsert { output, window, source: operands.swap_remove(0) });
        Ok(())
    }))
}
