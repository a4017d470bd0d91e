//! `affine.for`, `affine.if` and `affine.parallel`.

use kerf_ir::{AffineMap, Attribute, Op};

use super::access::UPDATES;
use super::loops::Grid;
use super::{Action, general, int, ints, map, unknown};
use crate::data::{Data, Element, Extents, Scalar, Values, affine, mask, shape};
use crate::fault::{Result, expect_at_least};
use crate::scalar::ScalarOp;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    match op.name() {
        "affine.for" => counted(op),
        "affine.if" => branch(op),
        _ => parallel(op),
    }
}

/// The results of a loop's two maps, and the operands that are left.
fn bounds(maps: &[AffineMap; 2], operands: &mut Values) -> Result<[Extents; 2]> {
    let [lower, upper] = maps.each_ref().map(|map| {
        let inputs: Values = operands.drain(..map.dims + map.symbols).collect();
        affine::apply(map, &shape::indices(&inputs)?)
    });
    Ok([lower?, upper?])
}

fn counted(op: Op<'_>) -> Result<Action> {
    let (maps, step) = ([map(op, "lowerBoundMap")?, map(op, "upperBoundMap")?], int(op, "step")?);
    Ok(general(move |machine, op, mut carried| {
        let [lower, upper] = bounds(&maps, &mut carried)?;
        expect_at_least("the step", step, 1)?;
        let (start, end) =
            (lower.into_iter().max().unwrap_or(0), upper.into_iter().min().unwrap_or(0));
        for at in (start..end).step_by(step as usize) {
            carried.insert(0, at.into());
            carried = machine.run(&op.regions[0], carried)?;
        }
        Ok(carried)
    }))
}

fn branch(op: Op<'_>) -> Result<Action> {
    let set =
        op.attribute("condition").and_then(Attribute::as_integer_set).ok_or_else(|| unknown(op))?;
    Ok(general(move |machine, op, operands| {
        let sides = affine::apply(&set.sides, &shape::indices(&operands)?)?;
        let holds = sides
            .iter()
            .zip(&set.are_equalities)
            .all(|(&side, &is_equality)| side == 0 || side > 0 && !is_equality);
        if machine.mode.is_traced {
            machine.program.trace.borrow_mut().outcomes.entry((op.op, holds)).or_default();
        }
        machine.run(&op.regions[usize::from(!holds)], Values::new())
    }))
}

fn parallel(op: Op<'_>) -> Result<Action> {
    let (maps, steps) =
        ([map(op, "lowerBoundsMap")?, map(op, "upperBoundsMap")?], ints(op, "steps"));
    let groups = ["lowerBoundsGroups", "upperBoundsGroups"].map(|name| {
        let sizes = op.attribute(name).and_then(Attribute::elements);
        sizes
            .iter()
            .flat_map(|all| (0..all.len()).map(|at| all.bits(at) as usize))
            .collect::<Vec<_>>()
    });
    let reduction = |(kind, ty): (i64, kerf_ir::Type<'_>)| {
        let (kind, element) =
            (*UPDATES.get(kind as usize).ok_or_else(|| unknown(op))?, Element::of(ty)?);
        (ty == ty.element()).then_some(()).ok_or_else(|| unknown(op))?;
        Ok((ScalarOp::combining(kind, element, "")?.reducing(), identity(kind, element)))
    };
    let reductions = ints(op, "reductions").into_iter().zip(op.result_types()).map(reduction);
    let reductions = reductions.collect::<Result<Vec<_>>>()?;
    Ok(general(move |machine, op, mut operands| {
        let [lower, upper] = bounds(&maps, &mut operands)?;
        let grid = Grid::new(
            picked(&lower, &groups[0], i64::max),
            &picked(&upper, &groups[1], i64::min),
            steps[..].into(),
        )?;
        let mut totals: Vec<Scalar> = reductions.iter().map(|it| it.1).collect();
        let error_bound = machine.error_bound().over(grid.iterations());
        grid.run(machine, op.op, !totals.is_empty(), |machine, point| {
            let terms = machine.run(&op.regions[0], point)?;
            for ((total, term), (combine, _)) in totals.iter_mut().zip(terms).zip(&reductions) {
                *total = combine.apply_to_pair(*total, term.scalar()?, error_bound)?;
            }
            Ok(())
        })?;
        Ok(totals.into_iter().map(Data::from).collect())
    }))
}

/// One bound for each group of results.
fn picked(mut results: &[i64], groups: &[usize], pick: fn(i64, i64) -> i64) -> Extents {
    let bound = |&size: &usize| {
        results.split_off(..size).and_then(|group| group.iter().copied().reduce(pick))
    };
    groups.iter().map(bound).map(Option::unwrap_or_default).collect()
}

/// What a reduction of no terms gives.
fn identity(kind: &str, element: Element) -> Scalar {
    let all = mask(element.bits());
    let float = |value| element.format().ok().and_then(|format| format.encode(value)).unwrap_or(0);
    Scalar::new(match kind {
        "mulf" => float(1.0),
        "maximumf" => float(f64::NEG_INFINITY),
        "minimumf" => float(f64::INFINITY),
        "maxnumf" | "minnumf" => float(f64::NAN),
        "muli" => 1,
        "andi" | "minu" => all,
        "mins" => all >> 1,
        "maxs" => all ^ (all >> 1),
        _ => 0,
    })
}
