//! Choices become `scf.if`.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Op, Result, Value};

/// One condition picks between whole tensors, which may differ in shape.
pub(super) fn select<'m>(builder: Builder<'m>, op: arith::Select<'m>) -> Value<'m> {
    builder.if_else(op.condition(), |_| op.if_true(), |_| op.if_false())
}

pub(super) fn index_switch(op: scf::IndexSwitch<'_>) -> Result<()> {
    let (mut builder, mut outermost) = (Builder::before(*op), None);
    for (case, region) in op.cases().into_iter().zip(op.regions().skip(1)) {
        let condition = builder.compare(op.selector(), Compare::Eq, builder.index(case));
        let choice = scf::NewIf { condition, types: &op.result_types() }.build(builder);
        choice.region(0).take_blocks(region);
        if *outermost.get_or_insert(choice) != choice {
            scf::NewYield { values: &choice.results() }.build(builder);
        }
        builder = Builder::at_end(choice.region(1).add_block(&[]));
    }
    let Some(outermost) = outermost else { return execute_region(*op) };
    op.body().ops().for_each(|inner| builder.take(inner));
    op.replace_with(&outermost.results());
    Ok(())
}

/// The ops of its first region take its place.
pub(super) fn execute_region(op: Op<'_>) -> Result<()> {
    let Some(body) = crate::only_block(op.region(0))? else { return Ok(()) };
    body.ops().filter(|inner| inner.next().is_some()).for_each(|inner| inner.move_before(op));
    op.replace_with(&body.yielded());
    Ok(())
}
