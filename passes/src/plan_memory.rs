//! `kerf-plan-memory`: temporaries of static size share one arena.
//!
//! Two temporaries interfere if both are alive at some op. The largest is placed first, each at the
//! lowest offset that none of its placed neighbours takes. The body of a parallel loop has an arena
//! of its own, since each thread needs one. Dynamic sizes stay with the runtime's pool.

use std::ops::Range;

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Builder, Op, Type};
use petgraph::graph::UnGraph;
use rustc_hash::FxHashMap;

use crate::contraction::is_private_sum;

const ALIGNMENT: i64 = 64;

/// Larger requests keep their own allocation, so that a failure names their line and a branch that
/// is not taken costs nothing.
const MAX_PLANNED_BYTES: i64 = 1 << 28;

/// With more than this alive at once, later ones keep their allocation, to bound the planning time.
const MAX_ALIVE: usize = 256;

struct Temporary<'m> {
    alloc: Op<'m>,
    dealloc: Op<'m>,
    bytes: i64,
    offset: Option<i64>,
}

/// Gives the bytes in the function's arenas.
pub(crate) fn run(function: Op<'_>) -> usize {
    let is_region =
        |op: &Op<'_>| matches!(op.opcode(), Opcode::Func | Opcode::Forall | Opcode::Parallel);
    let regions = function.descendants().into_iter().filter(is_region);
    regions
        .filter_map(|op| op.region(0).entry().filter(|_| op.blocks().count() == 1))
        .map(plan)
        .sum()
}

fn plan(body: Block<'_>) -> usize {
    let mut planner = Planner::default();
    planner.scan(body);
    let mut graph = planner.graph;
    let Some(end) = body.terminator().filter(|_| graph.node_count() > 0) else { return 0 };

    let mut order: Vec<_> = graph.node_indices().collect();
    order.sort_by_key(|&node| std::cmp::Reverse(graph[node].bytes));
    let mut size = 0;
    for node in order {
        let placed =
            |other: &Temporary<'_>| other.offset.map(|offset| offset..offset + other.bytes);
        let taken = graph.neighbors(node).filter_map(|other| placed(&graph[other])).collect();
        let offset = first_gap(taken, graph[node].bytes);
        graph[node].offset = Some(offset);
        size = size.max(offset + graph[node].bytes);
    }

    let builder = Builder::at_start(body);
    let ty = Type::memref(&[Some(size)], Type::int(builder.context(), 8), None);
    let arena = memref::NewAlloc { sizes: &[], symbols: &[], ty }.value(builder);
    memref::NewDealloc { memref: arena }.build(Builder::before(end));
    for Temporary { alloc, dealloc, offset, .. } in graph.node_weights() {
        let builder = Builder::before(*alloc);
        let (byte_offset, ty) = (builder.index(offset.unwrap_or(0)), alloc.result(0).ty());
        let view = memref::NewView { source: arena, byte_offset, sizes: &[], ty }.value(builder);
        dealloc.erase();
        alloc.replace_with(&[view]);
    }
    size as usize
}

fn first_gap(mut taken: Vec<Range<i64>>, bytes: i64) -> i64 {
    taken.sort_by_key(|range| range.start);
    taken.into_iter().fold(0, |offset, range| {
        if offset + bytes <= range.start { offset } else { offset.max(range.end) }
    })
}

#[derive(Default)]
struct Planner<'m> {
    graph: UnGraph<Temporary<'m>, ()>,
    /// By the op that frees them.
    alive: FxHashMap<Op<'m>, petgraph::graph::NodeIndex>,
}

impl<'m> Planner<'m> {
    fn scan(&mut self, block: Block<'m>) {
        for op in block.ops() {
            self.alive.remove(&op);
            if let Some(temporary) = temporary(op).filter(|_| self.alive.len() < MAX_ALIVE) {
                let dealloc = temporary.dealloc;
                let node = self.graph.add_node(temporary);
                for &other in self.alive.values() {
                    self.graph.add_edge(node, other, ());
                }
                self.alive.insert(dealloc, node);
            } else if matches!(op.opcode(), Opcode::For | Opcode::If | Opcode::While) {
                op.blocks().for_each(|inner| self.scan(inner));
            }
        }
    }
}

/// An allocation of static size that its own block frees.
fn temporary(alloc: Op<'_>) -> Option<Temporary<'_>> {
    let buffer = alloc
        .is(Opcode::Alloc)
        .then(|| alloc.result(0))
        .filter(|&buffer| buffer.ty().is_dense_memref() && !is_private_sum(buffer))?;
    let bytes =
        buffer.ty().element_count()?.checked_mul(buffer.ty().element().storage_bytes()? as i64)?;
    let dealloc =
        buffer.users().find(|user| user.is(Opcode::Dealloc) && user.block() == alloc.block())?;
    (bytes <= MAX_PLANNED_BYTES).then(|| Temporary {
        alloc,
        dealloc,
        bytes: (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT,
        offset: None,
    })
}
