//! Lifts branches to `scf`. Upstream does the lifting, of graphs that are first rid of what it
//! can't lift or gets wrong.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Block, Builder, Module, Op, Region, Result, Type, Value};
use petgraph::algo::condensation;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use crate::decompose::reinterpret;

pub(super) fn run(module: &mut Module) -> Result<()> {
    let mut has_branches = false;
    module.op().walk(|op| {
        if op.is(Opcode::Func) || op.is(Opcode::ExecuteRegion) {
            has_branches |= prepare(op.region(0));
        }
    });
    if has_branches { module.run_upstream("lift-cf-to-scf") } else { Ok(()) }
}

/// Says whether the region has branches to lift.
fn prepare(region: Region<'_>) -> bool {
    region.erase_unreachable_blocks();
    let mut has_branches = false;
    for end in region.blocks().filter_map(Block::terminator) {
        has_branches |= end.dialect() == "cf";
        match end.opcode() {
            Opcode::Switch => number_cases(end),
            Opcode::Unreachable => fail_and_leave(end),
            _ => {}
        }
    }
    if has_branches {
        endless_loops(region).into_iter().for_each(add_idle_exit);
    }
    has_branches
}

/// Makes a switch go by the number of the first case that matches. Upstream would cut the values
/// to 64 bits, and takes neither equal ones nor signed or unsigned types.
fn number_cases(op: Op<'_>) {
    let Some(switch) = cf::Switch::of(op) else { return };
    let Some(values) = switch.case_values() else {
        let number = Builder::before(op).int(Type::int(switch.context(), 32), 0);
        return switch.set(number, None);
    };
    let (builder, flag) = (Builder::before(op), switch.flag());
    let signless = Type::int(switch.context(), flag.ty().bits().unwrap_or(64));
    let (flag, i32) = (reinterpret(builder, flag, signless), Type::int(switch.context(), 32));
    let count = switch.successors().len() - 1;
    let number = (0..count as i64).rev().fold(builder.int(i32, -1), |otherwise, case| {
        let value = values.element(&[case]).expect("the verifier wants a value for each case");
        let value = value.to_bits().map_or(value, |bits| Attribute::from_bits(signless, bits));
        let matches = builder.compare(flag, Compare::Eq, builder.constant(value));
        builder.select(matches, builder.int(i32, case), otherwise)
    });
    let numbers: Vec<u64> = (0..count as u64).collect();
    switch.set(number, Some(Attribute::dense(Type::vector(count, i32), &numbers)));
}

/// Upstream joins only exits of one kind, so this one becomes an error and an ordinary exit.
fn fail_and_leave(unreachable: Op<'_>) {
    let (builder, context) = (Builder::before(unreachable), unreachable.context());
    let condition = builder.int(Type::int(context, 1), 0);
    cf::NewAssert { condition, message: "`ub.unreachable` was reached" }.build(builder);
    leave(builder);
    unreachable.erase();
}

/// A block of each loop that has no way out.
fn endless_loops<'m>(region: Region<'m>) -> Vec<Block<'m>> {
    let successors = |block: Block<'m>| block.terminator().map(Op::successors).unwrap_or_default();
    let mut graph = DiGraph::<Block, ()>::new();
    let nodes: FxHashMap<_, _> =
        region.blocks().map(|block| (block, graph.add_node(block))).collect();
    for block in region.blocks() {
        for next in successors(block) {
            graph.add_edge(nodes[&block], nodes[&next], ());
        }
    }
    let components = condensation(graph, true);
    let last = components.externals(petgraph::Outgoing).map(|node| components[node][0]);
    last.filter(|&block| !successors(block).is_empty()).collect()
}

/// Gives a block a way out that is never taken. Upstream can make one up only in a function.
fn add_idle_exit(block: Block<'_>) {
    let Some(branch) = block.terminator() else { return };
    let [rest, exit] = [(); 2].map(|()| block.region().add_block(&[]));
    branch.move_to_end(rest);
    leave(Builder::at_end(exit));
    let builder = Builder::at_end(block).located(branch.location());
    let always = builder.int(Type::int(builder.context(), 1), 1);
    cf::NewCondBranch { condition: always, targets: [rest, exit], if_true: &[], if_false: &[] }
        .build(builder);
}

/// Leaves a function or an `scf.execute_region` with values that are never read.
fn leave(builder: Builder<'_>) {
    let owner = builder.block().parent();
    let (exit, types) = match owner.signature() {
        Some((_, results)) => (Opcode::Return, results),
        None => (Opcode::Yield, owner.result_types().to_vec()),
    };
    let poison = |ty| builder.value(Opcode::Poison, &[], ty);
    builder
        .op(exit.name())
        .operands(&types.into_iter().map(poison).collect::<Vec<Value>>())
        .build();
}
