//! Branches, loops, calls and assertions.

use kerf_ir::{Attribute, Op, Region};

use super::window::Window;
use super::{Results, ints};
use crate::data::{Buffer, Data, Gap, Kind, Number, Result, cover};
use crate::encoder::{Encoder, Steps};
use crate::term::{Bool, Int};

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    match op.name() {
        "cf.assert" => {
            let holds = encoder.condition(&operands[0])?;
            encoder.require(holds);
            Ok(Vec::new())
        }
        "func.call" => call(encoder, op, operands),
        "scf.execute_region" => run(encoder, op.region(0)),
        "scf.if" => {
            let condition = encoder.condition(&operands[0])?;
            branch(encoder, &[(condition, op.region(0))], op.region(1))
        }
        "scf.index_switch" => {
            let selector = encoder.decisive(&operands[0])?;
            let cases: Vec<_> = ints(op, "cases")
                .iter()
                .map(|&case| selector.equals(case))
                .zip(op.regions().skip(1))
                .collect();
            branch(encoder, &cases, op.region(0))
        }
        "scf.for" => counted(encoder, op, operands),
        "scf.while" => conditional(encoder, op, operands),
        "scf.forall" => forall(encoder, op, operands),
        _ => Err(Gap::not_covered()),
    }
}

fn call<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let callee = op
        .attribute("callee")
        .and_then(Attribute::as_str)
        .and_then(|it| encoder.symbols.get(it, encoder.place.side));
    let callee =
        callee.filter(|it| !encoder.place.calls.contains(it)).ok_or_else(Gap::not_covered)?;
    let body = callee.region(0).entry().ok_or_else(Gap::not_covered)?;
    // What a callee's arguments promise, such as to lie apart, its callers would have to keep.
    let promises = |number: usize| {
        ["llvm.noalias", "kerf.donated"]
            .iter()
            .any(|it| callee.argument_attribute(number, it).is_some())
    };
    cover(!(0..operands.len()).any(promises))?;
    encoder.with_values(Default::default(), |encoder| {
        encoder.within(|place| place.calls.push(callee), |encoder| encoder.run(body, operands))
    })
}

fn run<'a>(encoder: &mut Encoder<'a>, region: Region<'a>) -> Results<'a> {
    region.entry().map_or(Ok(Vec::new()), |block| encoder.run(block, &[]))
}

/// Runs the first region whose condition holds, or else the last.
fn branch<'a>(
    encoder: &mut Encoder<'a>,
    cases: &[(Bool<'a>, Region<'a>)],
    otherwise: Region<'a>,
) -> Results<'a> {
    let Some((&(condition, region), rest)) = cases.split_first() else {
        return run(encoder, otherwise);
    };
    match condition.known() {
        Some(true) => return run(encoder, region),
        Some(false) => return branch(encoder, rest, otherwise),
        None => {}
    }
    let mut start = encoder.world.clone();
    let mut yes = encoder.under(condition, |encoder| run(encoder, region))?;
    // What one side allocates keeps its number, and is not there on the other.
    let absent = |it: &Buffer<'a>| Buffer { is_alive: encoder.terms.truth(false), ..it.clone() };
    start.buffers.extend(encoder.world.buffers[start.buffers.len()..].iter().map(absent));
    yes.push(std::mem::replace(&mut encoder.world, start).into());
    let mut no = encoder.under(!condition, |encoder| {
        stacker::maybe_grow(256 << 10, 8 << 20, || branch(encoder, rest, otherwise))
    })?;
    no.push(encoder.world.clone().into());
    let mut merged = no
        .iter()
        .zip(&yes)
        .map(|(no, yes)| encoder.merge(!condition, no, yes))
        .collect::<Result<Vec<_>>>()?;
    encoder.world = merged.pop().expect("the world is merged too").world()?;
    Ok(merged)
}

fn counted<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let (kind, mut bounds) = (operands[0].number()?.kind, encoder.indices(&operands[..3])?);
    if op.attribute("unsignedCmp").is_some() {
        bounds.iter_mut().for_each(|bound| *bound = bound.unsigned(kind.bits()));
    }
    let (steps, is_pure) =
        (Steps { start: bounds[0], end: bounds[1], step: bounds[2] }, encoder.is_pure(op));
    encoder.require(steps.step.at_least(1));
    encoder.iterate(
        Some(&[steps]),
        operands[3..].to_vec(),
        is_pure,
        &|encoder, counter, carried| {
            let counter = Number::new(kind, counter[0].wrap(kind.bits())).into();
            Ok((
                encoder.terms.truth(true),
                encoder.run(op.body(), &[&[counter], carried].concat())?,
            ))
        },
    )
}

/// The results are what the first region makes of the values that the last trip leaves.
fn conditional<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let test = |encoder: &mut Encoder<'a>, carried: &[Data<'a>]| {
        let mut forwarded = encoder.run(op.body(), carried)?;
        Ok((encoder.condition(&forwarded.remove(0))?, forwarded))
    };
    let (body, is_pure) = (op.region(1).entry().ok_or_else(Gap::not_covered)?, encoder.is_pure(op));
    let last = encoder.iterate(None, operands.to_vec(), is_pure, &|encoder, _, carried| {
        let (goes_on, forwarded) = test(encoder, carried)?;
        match goes_on.known() {
            Some(false) => Ok((goes_on, carried.to_vec())),
            _ => Ok((goes_on, encoder.under(goes_on, |encoder| encoder.run(body, &forwarded))?)),
        }
    })?;
    let (goes_on, results) = test(encoder, &last)?;
    encoder.suppose(!goes_on);
    Ok(results)
}

/// Every iteration sees the outputs as they were before the loop. Beside each result goes a mask of
/// what is written, since an element that gets two different values is undefined.
fn forall<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let (terms, mut rest) = (encoder.terms, operands.iter());
    let [starts, ends, steps] = ["staticLowerBound", "staticUpperBound", "staticStep"]
        .map(|name| encoder.resolve(&ints(op, name), &mut rest));
    let grid: Vec<_> = starts?
        .into_iter()
        .zip(ends?)
        .zip(steps?)
        .map(|((start, end), step)| Steps { start, end, step })
        .collect();
    encoder.require(terms.all(grid.iter().map(|it| it.step.at_least(1))));
    let (outputs, mut initial) = (rest.as_slice(), Vec::new());
    for output in outputs {
        initial.extend([
            output.clone(),
            encoder.filled(output.shape()?.to_vec(), Number::flag(terms.truth(false)))?.into(),
        ]);
    }
    let shared = &op.body().arguments()[grid.len()..];
    let trip = |encoder: &mut Encoder<'a>, counters: &[Int<'a>], carried: &[Data<'a>]| {
        let counters = counters.iter().map(|&at| Number::index(at).into());
        encoder.run(op.body(), &counters.chain(outputs.iter().cloned()).collect::<Vec<_>>())?;
        let mut next = carried.to_vec();
        for write in op.body().terminator().iter().flat_map(|it| it.body().ops()) {
            cover(write.is("tensor.parallel_insert_slice"))?;
            let output = shared
                .iter()
                .position(|&it| it == write.operand(1))
                .ok_or_else(Gap::not_covered)?;
            write_in_parallel(encoder, write, &mut next[2 * output..][..2])?;
        }
        Ok((terms.truth(true), next))
    };
    // The order of side effects would be open.
    cover(encoder.is_pure(op))?;
    Ok(encoder.iterate(Some(&grid), initial, true, &trip)?.into_iter().step_by(2).collect())
}

/// Updates a result and its mask.
fn write_in_parallel<'a>(
    encoder: &mut Encoder<'a>,
    write: Op<'a>,
    pair: &mut [Data<'a>],
) -> Result<'a, ()> {
    let operands = encoder.operands(write)?;
    let (window, source) = (Window::written(encoder, write, &operands)?, operands[0].tensor()?);
    let (result, mask) = (pair[0].tensor()?, pair[1].tensor()?);
    let (shape, old_mask, own_window) = (result.shape.clone(), mask.clone(), window.clone());
    pair[0] = encoder
        .define(shape.clone(), move |encoder, place| {
            let ((is_inside, index), old) = (own_window.find(place), encoder.read(&result, place)?);
            let (new, is_first) =
                (encoder.read(&source, &index)?, encoder.read(&old_mask, place)?.value.equals(0));
            Ok(Number::choose(
                is_inside,
                new.provided(is_first | (old.is_defined & old.value.equals(new.value))),
                old,
            ))
        })?
        .into();
    pair[1] = encoder
        .define(shape, move |encoder, place| {
            Ok(Number::choose(
                window.find(place).0,
                Number::new(Kind::FLAG, encoder.terms.number(-1)),
                encoder.read(&mask, place)?,
            ))
        })?
        .into();
    Ok(())
}
