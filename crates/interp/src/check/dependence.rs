//! What a function's inputs may influence, read from its text.
//!
//! The answer errs on the side of "may". It tells a branch that is dead from one that is only rarely
//! taken, which no number of runs can.

use kerf_ir::{Block, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::version::Version;
use crate::global::is_mutable_global;
use crate::ops::has_known_dialect;
use crate::program::is_function;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'m> {
    Contents(Value<'m>),
    Shape(Value<'m>),
    /// Which way an op goes, or how often it runs its body.
    Choice(Op<'m>),
    /// All that is written to any buffer.
    Memory,
    /// The mutable globals, as a call finds them, and what code outside gives.
    State,
    /// The bounds of loops, the windows of slices and masks, and the operands of affine maps.
    Addressing,
}

/// A graph with an edge from each node to those that it influences directly.
pub(super) struct Dependence<'m> {
    function: Op<'m>,
    ops: Vec<Op<'m>>,
    edges: FxHashMap<Node<'m>, Vec<Node<'m>>>,
    /// The calls of each function.
    calls: FxHashMap<Op<'m>, Vec<Op<'m>>>,
}

impl<'m> Dependence<'m> {
    pub fn of(version: &Version<'_, 'm>) -> Self {
        let (symbols, function) = (version.symbols, version.function.op);
        let mut graph = Self {
            function,
            ops: Vec::new(),
            edges: FxHashMap::default(),
            calls: FxHashMap::default(),
        };
        let ops: Vec<_> = symbols.ops(function).collect();
        for &op in &ops {
            let Some(symbol) = symbols.named_by(op) else { continue };
            if op.name().ends_with(".call") && symbol.blocks().next().is_some() {
                graph.calls.entry(symbol).or_default().push(op);
                graph.pass(&op.operands(), &entry_arguments(symbol, 0));
            } else if op.name().ends_with(".call") {
                graph.add_outside(op);
            } else if is_function(symbol) {
                graph.decide(Node::State, &entry_arguments(symbol, 0));
            } else if is_mutable_global(symbol) {
                graph.edge(Node::State, Node::Memory);
                graph.decide(Node::Memory, &op.results());
            }
        }
        for argument in entry_arguments(function, 0)
            .into_iter()
            .filter(|it| it.ty().is_memref() || function.is("llvm.func"))
        {
            graph.edge(Node::Memory, Node::Contents(argument));
        }
        ops.iter().for_each(|&op| graph.add(op));
        Self { ops, ..graph }
    }

    /// The branches, loops and selects that an input may steer; and the ops for which no input
    /// changes an operand that they may fail on.
    pub fn steering(&self) -> (FxHashSet<Op<'m>>, FxHashSet<Op<'m>>) {
        let inputs = entry_arguments(self.function, 0).into_iter().flat_map(aspects);
        let reached = self.reach(inputs.chain([Node::State]));
        let is_fixed = |op: &Op<'m>| {
            let is_only_moved = |value: Value<'m>| {
                op.attribute("static_offsets").is_some() && !value.ty().is_index()
            };
            let is_fixed = |value: Value<'m>| {
                !(has_dynamic_shape(value) && reached.contains(&Node::Shape(value)))
                    && (is_only_moved(value) || !reached.contains(&Node::Contents(value)))
            };
            op.region_count() == 0 && op.operands().into_iter().all(is_fixed)
        };
        let steered = self.ops.iter().filter(|&&op| reached.contains(&Node::Choice(op)));
        (steered.copied().collect(), self.ops.iter().copied().filter(is_fixed).collect())
    }

    /// Whether an argument's value may end up in a loop bound, a size, a window or an affine map.
    pub fn is_used_for_addressing(&self, argument: usize) -> bool {
        let reached = self.reach([Node::Contents(self.function.body().argument(argument))]);
        reached.iter().any(|node| matches!(node, Node::Addressing | Node::Shape(_)))
    }

    fn reach(&self, start: impl IntoIterator<Item = Node<'m>>) -> FxHashSet<Node<'m>> {
        let (mut pending, mut reached) = (Vec::from_iter(start), FxHashSet::default());
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(self.edges.get(&node).into_iter().flatten());
            }
        }
        reached
    }

    fn add(&mut self, op: Op<'m>) {
        match (op.dialect(), op.name()) {
            _ if !has_known_dialect(op) => self.add_outside(op),
            (_, "func.call_indirect") => self.add_outside(op),
            (_, "llvm.call") if op.attribute("callee").is_none() => self.add_outside(op),
            (
                _,
                "func.func" | "llvm.func" | "func.call" | "llvm.call" | "cf.assert"
                | "memref.dealloc",
            ) => {}
            (
                _,
                "func.return"
                | "llvm.return"
                | "scf.yield"
                | "scf.condition"
                | "tosa.yield"
                | "affine.yield"
                | "vector.yield"
                | "memref.alloca_scope.return",
            ) => self.add_exit(op),
            (_, "linalg.yield" | "tensor.yield") => self.add_element_yield(op),
            (_, "linalg.index") => {
                let nest = op.ancestors().find(|&it| it != op && it.dialect() == "linalg");
                nest.into_iter().for_each(|it| self.decide(Node::Choice(it), &op.results()));
            }
            (_, "tensor.dim" | "memref.dim" | "tensor.rank" | "memref.rank") => self.add_query(op),
            // These give the same for any value that meets itself.
            (_, "arith.cmpi" | "index.cmp" | "arith.subi" | "arith.xori")
                if op.operand(0) == op.operand(1) => {}
            _ if !op.successors().is_empty() => self.add_jump(op),
            ("scf" | "tosa" | "affine", _) if op.region_count() > 0 => {
                self.add_structured_control(op)
            }
            _ => {
                self.add_computation(op);
                if op.blocks().next().is_some() && matches!(op.dialect(), "linalg" | "tensor") {
                    self.add_element_body(op);
                }
            }
        }
    }

    fn add_outside(&mut self, op: Op<'m>) {
        self.decide(Node::State, &op.results());
        if op.operands().iter().any(|it| it.ty().is_memref()) {
            self.edge(Node::State, Node::Memory);
        }
    }

    /// Any operand may influence the contents of a result. Only shapes and sizes influence its shape.
    fn add_computation(&mut self, op: Op<'m>) {
        let results = op.results();
        let takes_no_sizes = op.dialect() == "linalg" || op.is("tensor.insert");
        let is_window = op.attribute("static_offsets").is_some();
        let is_masking = op.is("vector.create_mask") || op.name().starts_with("vector.transfer_");
        for (number, operand) in op.operands().into_iter().enumerate() {
            let is_index = operand.ty().is_index();
            let is_size = match op.name() {
                "tensor.reshape" | "memref.reshape" => number == 1,
                "tensor.splat" => number > 0,
                "arith.select" => number == 0 && operand.ty().rank().is_none(),
                _ => is_index && !takes_no_sizes,
            };
            for &result in &results {
                self.edge(Node::Contents(operand), Node::Contents(result));
                self.edge(Node::Shape(operand), Node::Shape(result));
                if is_size {
                    self.edge(Node::Contents(operand), Node::Shape(result));
                }
            }
            if results.is_empty() || op.name().contains("atomic") {
                self.edge(Node::Contents(operand), Node::Memory);
            }
            if is_index && (is_window || op.dialect() == "affine" || is_masking) {
                self.edge(Node::Contents(operand), Node::Addressing);
            }
        }
        match op.name() {
            "arith.select" => self.edge(Node::Contents(op.operand(0)), Node::Choice(op)),
            "memref.alloc" | "memref.alloca" | "llvm.alloca" | "bufferization.to_buffer" => {
                self.edge(Node::Memory, Node::Contents(results[0]));
            }
            _ => {}
        }
    }

    fn add_query(&mut self, op: Op<'m>) {
        let (source, axis) = (op.operand(0), op.operands().get(1).copied());
        let is_static = match axis {
            None => source.ty().rank().is_some(),
            Some(axis) => (axis.constant_int().zip(source.ty().shape()))
                .is_some_and(|(axis, shape)| matches!(shape.get(axis as usize), Some(Some(_)))),
        };
        if !is_static {
            self.decide(Node::Shape(source), &op.results());
            axis.into_iter().for_each(|axis| self.decide(Node::Contents(axis), &op.results()));
        }
    }

    /// The body of a `linalg` op, `tensor.generate` or `tensor.pad`, which runs for each element.
    fn add_element_body(&mut self, op: Op<'m>) {
        let (operands, arguments) = (op.operands(), entry_arguments(op, 0));
        let is_empty =
            |value: &Value<'m>| value.ty().shape().is_some_and(|it| it.contains(&Some(0)));
        let mut counts = Vec::new();
        if op.dialect() == "linalg" {
            self.pass(&operands[..arguments.len().min(operands.len())], &arguments);
            counts.extend(operands.iter().map(|&it| Node::Shape(it)));
        } else {
            counts.extend(
                operands.iter().filter(|it| it.ty().is_index()).map(|&it| Node::Contents(it)),
            );
            self.decide(Node::Shape(op.result(0)), &arguments);
        }
        let is_padded = op.is("tensor.pad");
        if !(op.results().iter().any(is_empty) || !is_padded && operands.iter().any(is_empty)) {
            counts.into_iter().for_each(|count| self.edge(count, Node::Choice(op)));
        }
    }

    fn add_element_yield(&mut self, op: Op<'m>) {
        let Some(parent) = op.parent() else { return };
        let (yielded, results) = (op.operands(), parent.results());
        if parent.dialect() == "linalg" {
            self.pass(&yielded, &entry_arguments(parent, 0));
        }
        self.pass(&yielded, &results);
        if results.is_empty() {
            yielded.into_iter().for_each(|it| self.edge(Node::Contents(it), Node::Memory));
        }
    }

    fn add_structured_control(&mut self, op: Op<'m>) {
        let (operands, results) = (op.operands(), op.results());
        let is_counted =
            matches!(op.name(), "scf.for" | "scf.forall" | "scf.parallel" | "affine.for");
        let (steering, carried) = operands.split_at(match op.name() {
            "scf.if" | "scf.index_switch" | "tosa.cond_if" => 1,
            "affine.if" | "affine.parallel" => operands.len(),
            _ if is_counted => operands.len() - results.len(),
            _ => 0,
        });
        for &operand in steering {
            self.edge(Node::Contents(operand), Node::Choice(op));
            if is_counted || op.dialect() == "affine" {
                self.edge(Node::Contents(operand), Node::Addressing);
            }
        }
        self.edge(Node::Choice(op), Node::Memory);
        self.decide(Node::Choice(op), &results);
        for region in 0..op.region_count() {
            let arguments = entry_arguments(op, region);
            if !op.is("tosa.cond_if") {
                self.decide(Node::Choice(op), &arguments);
            }
            if region == 0 || op.dialect() == "tosa" {
                self.pass(carried, &arguments);
            }
        }
        if is_counted || op.is("tosa.while_loop") {
            self.pass(carried, &results);
        }
        // What parallel iterations insert or reduce is counted as going through memory.
        let combined = match op.name() {
            "scf.forall" | "scf.parallel" => results.to_vec(),
            "scf.reduce" => op.blocks().flat_map(Block::arguments).collect(),
            _ => Vec::new(),
        };
        combined.into_iter().for_each(|it| self.edge(Node::Memory, Node::Contents(it)));
        if op.is("scf.reduce") {
            self.add_computation(op);
        }
    }

    /// A terminator that hands its operands to the op around it, or to the callers.
    fn add_exit(&mut self, op: Op<'m>) {
        let Some(parent) = op.parent() else { return };
        let is_in_first_region = op.block() == parent.region(0).entry();
        let mut operands = op.operands();
        if op.is("scf.condition") || parent.is("tosa.while_loop") && is_in_first_region {
            let condition = Node::Contents(operands.remove(0));
            [op, parent].into_iter().for_each(|it| self.edge(condition, Node::Choice(it)));
            self.pass(&operands, &entry_arguments(parent, 1));
        } else if parent.is("scf.while") {
            return self.pass(&operands, &entry_arguments(parent, 0));
        } else if matches!(parent.name(), "scf.for" | "affine.for" | "tosa.while_loop") {
            (0..parent.region_count())
                .for_each(|it| self.pass(&operands, &entry_arguments(parent, it)));
        }
        self.receivers(parent).into_iter().for_each(|it| self.pass(&operands, &it.results()));
    }

    fn add_jump(&mut self, op: Op<'m>) {
        let Some(parent) = op.parent() else { return };
        let mut operands = op.operands();
        for successor in op.successors().into_iter().rev() {
            self.pass(&operands, &successor.arguments());
            operands.truncate(operands.len() - successor.argument_count());
        }
        let Some(&selector) = operands.first() else { return };
        self.edge(Node::Contents(selector), Node::Choice(op));
        // One jump may decide which values arrive anywhere else among the op's blocks.
        let path = Node::Choice(parent);
        let is_first_jump = !self.edges.contains_key(&path) || !is_function(parent);
        self.edge(Node::Choice(op), path);
        if is_first_jump {
            self.edge(path, Node::Memory);
            parent.blocks().skip(1).for_each(|block| self.decide(path, &block.arguments()));
            self.receivers(parent).into_iter().for_each(|it| self.decide(path, &it.results()));
        }
    }

    /// The ops whose results are what the regions of `op` give.
    fn receivers(&self, op: Op<'m>) -> Vec<Op<'m>> {
        self.calls.get(&op).cloned().unwrap_or_else(|| vec![op])
    }

    /// The last values of `from` become the last of `to`.
    fn pass(&mut self, from: &[Value<'m>], to: &[Value<'m>]) {
        for (&from, &to) in from.iter().rev().zip(to.iter().rev()) {
            self.edge(Node::Contents(from), Node::Contents(to));
            self.edge(Node::Shape(from), Node::Shape(to));
        }
    }

    fn decide(&mut self, cause: Node<'m>, values: &[Value<'m>]) {
        values.iter().copied().flat_map(aspects).for_each(|aspect| self.edge(cause, aspect));
    }

    fn edge(&mut self, from: Node<'m>, to: Node<'m>) {
        let is_fixed = |node| matches!(node, Node::Shape(value) if !has_dynamic_shape(value));
        if !is_fixed(from) && !is_fixed(to) {
            self.edges.entry(from).or_default().push(to);
        }
    }
}

fn aspects(value: Value<'_>) -> [Node<'_>; 2] {
    [Node::Contents(value), Node::Shape(value)]
}

fn has_dynamic_shape(value: Value<'_>) -> bool {
    let ty = value.ty();
    (ty.is_tensor() || ty.is_memref()) && ty.static_shape().is_none()
}

fn entry_arguments(op: Op<'_>, region: usize) -> Vec<Value<'_>> {
    op.region(region).entry().into_iter().flat_map(Block::arguments).collect()
}
