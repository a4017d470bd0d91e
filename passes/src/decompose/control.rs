//! Choices become `scf.if`.

use kerf_ir::{Builder, Op, Result, Type, Value};

use crate::scalar::{Compare, Scalars};

fn branch<'m>(builder: Builder<'m>, condition: Value<'m>, results: &[Type<'m>]) -> Op<'m> {
    builder.op("scf.if").operands(&[condition]).results(results).regions(2).build()
}

/// One condition picks between whole tensors, which may differ in shape.
pub(super) fn select<'m>(builder: Builder<'m>, op: Op<'m>) -> Value<'m> {
    let choice = branch(builder, op.operand(0), &op.result_types());
    for (region, &picked) in choice.regions().zip(&op.operands()[1..]) {
        Builder::at_end(region.add_block(&[])).op("scf.yield").operands(&[picked]).build();
    }
    choice.result(0)
}

pub(super) fn index_switch(op: Op<'_>) -> Result<()> {
    let cases = op.ints("cases").unwrap_or_default();
    let (mut builder, mut outermost) = (Builder::before(op), None);
    for (case, region) in cases.into_iter().zip(op.regions().skip(1)) {
        let choice = branch(
            builder,
            builder.compare(op.operand(0), Compare::Eq, builder.index(case)),
            &op.result_types(),
        );
        choice.region(0).take_blocks(region);
        if *outermost.get_or_insert(choice) != choice {
            builder.op("scf.yield").operands(&choice.results()).build();
        }
        builder = Builder::at_end(choice.region(1).add_block(&[]));
    }
    let Some(outermost) = outermost else { return execute_region(op) };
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
