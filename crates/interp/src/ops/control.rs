//! Branches and assertions.

use kerf_ir::{Attribute, Op};

use super::{Action, effect, general, ints, unknown};
use crate::data::Values;
use crate::fault::{Fault, Result};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    Ok(match op.name() {
        "scf.execute_region" => {
            general(|machine, op, _| machine.run(&op.regions[0], Values::new()))
        }
        "scf.if" => general(|machine, op, operands| {
            let region = if operands[0].condition()? { 0 } else { 1 };
            machine.run(&op.regions[region], Values::new())
        }),
        "scf.index_switch" => {
            let cases = ints(op, "cases");
            general(move |machine, op, operands| {
                let selector = operands[0].index()?;
                let case = cases.iter().position(|&case| case == selector);
                machine.run(&op.regions[case.map_or(0, |case| case + 1)], Values::new())
            })
        }
        "cf.assert" => {
            let message = op.attribute("msg").and_then(Attribute::as_str).unwrap_or_default();
            let failure = Fault::undefined(format!("assertion failed: {message}"));
            effect(move |_, operands| operands[0].condition()?.then_some(()).ok_or(failure.clone()))
        }
        "ub.unreachable" | "llvm.unreachable" => {
            effect(|_, _| Err(Fault::undefined("an unreachable point was reached")))
        }
        "cf.br" | "llvm.br" => branch(op, 0, &[op.operand_count() as i64], |_| 0),
        "cf.cond_br" | "llvm.cond_br" => {
            branch(op, 1, &ints(op, "operandSegmentSizes")[1..], |bits| 1 - bits as usize)
        }
        "cf.switch" | "llvm.switch" => {
            let values = op.attribute("case_values").and_then(Attribute::elements);
            let cases: Vec<u64> =
                values.iter().flat_map(|all| (0..all.len()).map(|case| all.bits(case))).collect();
            let mut counts = ints(op, "case_operand_segments");
            counts.insert(0, ints(op, "operandSegmentSizes")[1]);
            branch(op, 1, &counts, move |bits| {
                cases.iter().position(|&case| case == bits).map_or(0, |case| case + 1)
            })
        }
        _ => return Err(unknown(op)),
    })
}

/// A jump to the successor that `choose` picks by the first operand. The successors' arguments
/// start at operand `first`, and each has as many as `counts` says.
fn branch(
    op: Op<'_>,
    first: usize,
    counts: &[i64],
    choose: impl Fn(u64) -> usize + 'static,
) -> Action {
    let mut start = first;
    let targets: Vec<_> = (op.successors().into_iter().zip(counts))
        .map(|(block, &count)| {
            start += count as usize;
            let number = block.region().blocks().take_while(|&other| other != block).count();
            (number, start - count as usize..start)
        })
        .collect();
    Action::Branch(Box::new(move |operands| {
        let selector =
            if first == 0 { 0 } else { operands[0].scalar()?.decisive("the condition")? };
        let (block, arguments) = targets[choose(selector)].clone();
        Ok((block, operands[arguments].into()))
    }))
}
