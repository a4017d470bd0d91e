//! Rebuilds each stored generic with the producers that the plan puts inside it.

use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, ExtractSlice, Size, Window};
use kerf_ir::{AffineExpr, AffineMap, Block, Builder, Op, Type, Value};
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::scalar::Checked;

/// Gives the number of producers that were inlined.
pub(super) fn run(plan: &Plan<'_>) -> usize {
    let (mut inlined, mut replacements) = (0, Vec::new());
    for id in plan.graph.node_indices() {
        let node = &plan.graph[id];
        let takes_producers =
            (0..node.inputs.len()).any(|operand| plan.inlined(id, operand).is_some());
        if let Some(root) = node.generic.as_ref().filter(|_| node.is_stored && takes_producers) {
            let (fused, count) = fuse(plan, id, root);
            replacements.push((root.op, fused));
            inlined += count;
        }
    }
    // Only now, since a stored producer's old body may be inlined elsewhere too.
    replacements.into_iter().for_each(|(old, new)| old.replace_with(&new.results()));
    for node in plan.graph.node_indices().rev().map(|id| &plan.graph[id]) {
        if !node.is_stored && !node.op.is_used() {
            node.op.erase();
        }
    }
    inlined
}

fn fuse<'m>(plan: &Plan<'m>, id: NodeIndex, root: &Generic<'m>) -> (Op<'m>, usize) {
    let builder = Builder::before(root.op);
    // The body comes first, and finds the operands; a stand-in op holds it until then.
    let holder = scf::NewExecuteRegion { types: &[] }.build(builder);
    let body = holder.region(0).add_block(&[]);
    let mut fusion = Fusion {
        plan,
        root,
        body,
        loops: root.loop_count(),
        inputs: Vec::new(),
        computed: FxHashMap::default(),
    };
    let outputs: Vec<Value> =
        root.outputs.iter().map(|output| body.add_argument(output.ty().element())).collect();
    let yielded =
        fusion.evaluate(id, &(0..fusion.loops).map(AffineExpr::Dim).collect::<Vec<_>>(), &outputs);
    linalg::NewYield { values: &yielded }.build(Builder::at_end(body));
    fusion.keep_extents();

    let inputs: Vec<Value> = fusion.inputs.iter().map(|input| input.tensor).collect();
    let maps: Vec<AffineMap> =
        fusion.inputs.iter().map(|input| &input.map).chain(root.output_maps()).cloned().collect();
    let fused = Generic::create(builder, &inputs, &root.outputs, &maps);
    let block = fused.region(0).add_block(&[]);
    body.ops().for_each(|op| op.move_to_end(block));
    for element in fusion.inputs.iter().map(|input| input.element).chain(outputs) {
        element.replace_uses_with(block.add_argument(element.ty()));
    }
    holder.erase();
    (fused, fusion.computed.len())
}

struct Input<'m> {
    /// The tensor and indices as they were asked for.
    wanted: (Value<'m>, AffineMap),
    tensor: Value<'m>,
    map: AffineMap,
    element: Value<'m>,
}

struct Fusion<'m, 'p> {
    plan: &'p Plan<'m>,
    root: &'p Generic<'m>,
    body: Block<'m>,
    loops: usize,
    inputs: Vec<Input<'m>>,
    computed: FxHashMap<(NodeIndex, Vec<AffineExpr>), Value<'m>>,
}

impl<'m> Fusion<'m, '_> {
    /// What a node yields when its loops are at `counters`.
    fn evaluate(
        &mut self,
        id: NodeIndex,
        counters: &[AffineExpr],
        outputs: &[Value<'m>],
    ) -> Vec<Value<'m>> {
        let node = &self.plan.graph[id];
        let Some(generic) = &node.generic else { return vec![self.element(id, 0, counters)] };
        let (builder, body) = (Builder::at_end(self.body), generic.body());
        let mut values: FxHashMap<Value, Value> = FxHashMap::default();
        for operand in (0..node.inputs.len()).filter(|&operand| generic.reads(operand)) {
            values.insert(body.argument(operand), self.element(id, operand, counters));
        }
        values.extend(
            body.arguments()[node.inputs.len()..].iter().copied().zip(outputs.iter().copied()),
        );
        for op in body.ops().filter(|op| op.next().is_some()) {
            let results = match Index::of(op).map(Index::dim) {
                Some(dim) => {
                    let all: Vec<Size> =
                        (0..self.loops).map(|dim| Index::build(builder, dim).into()).collect();
                    vec![builder.affine(&counters[dim], &all, &[]).materialize(builder)]
                }
                None => builder
                    .copy_mapped(op, |value| values.get(&value).copied().unwrap_or(value))
                    .results()
                    .to_vec(),
            };
            values.extend(op.results().into_iter().zip(results));
        }
        body.yielded()
            .into_iter()
            .map(|value| values.get(&value).copied().unwrap_or(value))
            .collect()
    }

    /// The element of one of a node's inputs: computed here, or read from memory.
    fn element(&mut self, id: NodeIndex, operand: usize, counters: &[AffineExpr]) -> Value<'m> {
        let node = &self.plan.graph[id];
        let indices = node.indices(operand, counters);
        let Some(producer) = self.plan.inlined(id, operand) else {
            return self.input(node.inputs[operand], indices);
        };
        let key = (producer, self.plan.graph[producer].counters_at(indices));
        if let Some(&element) = self.computed.get(&key) {
            return element;
        }
        let element = self.evaluate(producer, &key.1, &[])[0];
        self.computed.insert(key, element);
        element
    }

    fn input(&mut self, mut tensor: Value<'m>, indices: Vec<AffineExpr>) -> Value<'m> {
        let builder = Builder::before(self.body.parent());
        let written = AffineMap::new(self.loops, indices);
        let wanted = (tensor, written.clone());
        if let Some(known) = self.inputs.iter().find(|input| input.wanted == wanted) {
            return known.element;
        }
        let map = written
            .to_attribute(builder.context())
            .as_affine_map()
            .expect("the attribute is a map");
        // MLIR simplifies `d0 * 1 + 0` to `d0`, which also says that the loop has the operand's extent.
        let became_bare = |axis: usize| {
            map.results[axis].as_dim().filter(|_| written.results[axis].as_dim().is_none())
        };
        if (0..map.results.len()).any(|axis| became_bare(axis).is_some()) {
            let size = |axis| {
                became_bare(axis)
                    .map_or_else(|| Size::dim(builder, tensor, axis), |dim| self.extent(dim))
            };
            let start = Window::whole(&(0..map.results.len()).map(size).collect::<Vec<_>>());
            tensor = ExtractSlice::build(builder, tensor, &start.made_valid(builder, tensor.ty()));
        }

        let element = self.body.add_argument(tensor.ty().element());
        self.inputs.push(Input { wanted, tensor, map, element });
        element
    }

    fn extent(&self, dim: usize) -> Size<'m> {
        let (operand, axis) = self.root.extent_source(dim).expect("some operand spans each loop");
        Size::dim(Builder::before(self.body.parent()), self.root.op.operand(operand), axis)
    }

    /// A loop takes its extent from an operand that it indexes. Where that was inlined away, an
    /// empty tensor that nothing reads stands in.
    fn keep_extents(&mut self) {
        let (builder, root) = (Builder::before(self.body.parent()), self.root);
        for dim in 0..self.loops {
            let mut maps = self.inputs.iter().map(|input| &input.map).chain(root.output_maps());
            if !maps.any(|map| map.results.contains(&AffineExpr::Dim(dim))) {
                let extent = self.extent(dim);
                self.input(
                    Empty::build(builder, &[extent], Type::int(builder.context(), 1)),
                    vec![AffineExpr::Dim(dim)],
                );
            }
        }
    }
}
