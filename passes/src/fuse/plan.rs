//! Decides which producers are computed where they are read, instead of being stored.
//!
//! Consumers come before their producers, so a producer knows every *site* where it would be
//! computed: a stored generic, and the element wanted in each of that one's iterations.
//!
//! - A view or a fill costs nothing, and goes to every site.
//! - Arithmetic goes if all its uses are sites, none wants an element twice (no `tanh` under a
//!   broadcast), and there is one site or it is trivial.
//! - What follows a product goes to one site at most, since as an epilogue it costs next to nothing.
//! - A product takes only views, widening, zero points and dequantized weights, and none once it is tiled.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{AffineExpr, AffineMap, List, Op, Value};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::fill_value;
use super::integers::only_shifts;
use super::roles::Roles;
use super::views;
use crate::constants::Constants;
use crate::contraction::{DEPTH, Product, Tile, only_widens};
use crate::scalar::{is_total, weight};

/// Arithmetic up to this weight is cheaper to repeat than to store and load.
const MAX_REPEATED_WEIGHT: usize = 2;
const MAX_SITES: usize = 3;
const MAX_DEQUANTIZING_WEIGHT: usize = 6;
/// Limits on a fused body, beyond which registers spill and compiling slows down.
const MAX_FUSED_WEIGHT: usize = 256;
const MAX_FUSED_INPUTS: usize = 24;
/// How far back a site is looked for before it counts as new.
const RECENT_SITES: usize = MAX_FUSED_INPUTS;

/// The generics and views of a function. An edge leads from a producer to the input that reads it.
pub(super) struct Plan<'m> {
    pub graph: DiGraph<Node<'m>, Input>,
}

pub(super) struct Input {
    operand: usize,
    is_inlined: bool,
}

pub(super) struct Node<'m> {
    pub op: Op<'m>,
    /// A view has none: its loops are its result's dimensions, and it yields its input.
    pub generic: Option<Generic<'m>>,
    pub inputs: List<Value<'m>>,
    input_maps: Vec<AffineMap>,
    pub is_stored: bool,
    weight: usize,
    kind: Kind,
    /// The operands of a product; else the input that is converted, if others only hold parameters.
    main_inputs: Vec<usize>,
    /// Whether it is all that is done with a product's result so far.
    follows_product: bool,
    /// Whether it makes weights from narrower ones, in a few steps.
    dequantizes: bool,
    sites: Vec<Site>,
    /// Whether it is computed at several sites, which its own producers then must not be.
    is_repeated: bool,
    /// The weight and inputs that fusing has brought it so far.
    load: (usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    /// A product that the runtime will compute.
    Product,
    /// A product that will be tiled.
    Tileable,
    Tiled,
}

#[derive(Clone, PartialEq)]
struct Site {
    root: NodeIndex,
    /// The node's loop counters in terms of the root's.
    counters: Vec<AffineExpr>,
    /// Whether the root is a product, and the node one of its operands, perhaps converted.
    is_operand: bool,
}

/// Whether an op in a body only computes, or checks.
pub(super) fn is_plain(op: Op<'_>) -> bool {
    matches!(op.dialect(), "arith" | "math" | "index" | "affine") && op.region_count() == 0
        || matches!(
            op.opcode(),
            Opcode::LinalgIndex
                | Opcode::LinalgYield
                | Opcode::Extract
                | Opcode::Dim
                | Opcode::Assert
                | Opcode::UnrealizedCast
        )
}

/// Whether a product stays one that its kernel can compute, with `node` in place of an operand.
fn keeps_product<'m>(node: &Node<'m>, root: &Node<'m>, site: &Site) -> bool {
    let Some((generic, product)) = node.generic.as_ref().zip(Product::of(root.op)) else {
        return false;
    };
    let is_parameter = |input: usize| {
        let indices = node.indices(input, &site.counters);
        let moves = |&dim: &usize| indices.iter().any(|index| index.mentions(dim));
        fill_value(node.inputs[input]).is_some() || !product.loops(DEPTH).iter().any(moves)
    };
    let is_conversion = (node.dequantizes || only_shifts(generic))
        && generic.body().ops().all(|op| op.next().is_none() || is_total(op))
        && !node.inputs.is_empty()
        && (0..node.inputs.len()).all(|input| generic.linear_map(input).is_some())
        && (0..node.inputs.len())
            .all(|input| node.main_inputs.contains(&input) || is_parameter(input));
    only_widens(generic) || root.kind == Kind::Tileable && is_conversion
}

impl<'m> Node<'m> {
    fn of(op: Op<'m>, constants: &Constants<'m>) -> Option<Self> {
        let generic = Generic::of(op)
            .filter(|generic| op.result_count() == generic.outputs.len() && op.result_count() > 0);
        let (inputs, input_maps) = match &generic {
            Some(generic) => {
                (generic.inputs.clone(), generic.maps[..generic.inputs.len()].to_vec())
            }
            None => {
                views::index_map(op).map(|map| (List::from_slice(&[op.operand(0)]), vec![map]))?
            }
        };
        let counts = |inner: Op<'m>| weight(inner).max(usize::from(inner.is(Opcode::LinalgIndex)));
        let weight = op.descendants().into_iter().skip(1).map(counts).sum();
        let product = Product::of(op).filter(Product::has_reuse);
        let kind = match product {
            _ if Tile::of(op).is_some() => Kind::Tiled,
            Some(_) if Roles::of(op, constants).is_some() => Kind::Tileable,
            Some(_) => Kind::Product,
            None => Kind::Plain,
        };
        let whole =
            generic.iter().flat_map(|it| (0..inputs.len()).find(|&input| it.visits_once(input)));
        let main_inputs = match product {
            Some(product) => product.operands[..2].to_vec(),
            None => vec![whole.last().unwrap_or(0)],
        };
        let bits = |tensor: &Value<'m>| tensor.ty().element().bits();
        let dequantizes = weight <= MAX_DEQUANTIZING_WEIGHT
            && constants.contains(op.result(0))
            && inputs.get(main_inputs[0]).is_some_and(|input| bits(input) < bits(&op.result(0)));
        let load = (weight, inputs.len());
        Some(Self {
            op,
            generic,
            inputs,
            input_maps,
            is_stored: true,
            weight,
            kind,
            main_inputs,
            follows_product: false,
            dequantizes,
            sites: Vec::new(),
            is_repeated: false,
            load,
        })
    }

    /// Whether one element of its result can be computed on its own.
    fn is_pointwise(&self) -> bool {
        self.generic.as_ref().is_none_or(|generic| {
            generic.outputs.len() == 1
                && generic.overwrites(generic.inputs.len())
                && generic.body().ops().all(is_plain)
        })
    }

    /// Whether it only rearranges one input.
    fn is_view(&self) -> bool {
        self.generic.as_ref().is_none_or(|generic| {
            generic.inputs.len() == 1
                && generic.copied_input().is_some()
                && generic.linear_map(0).is_some()
        })
    }

    /// Its loop counters for the element of its result at `indices`.
    pub fn counters_at(&self, indices: Vec<AffineExpr>) -> Vec<AffineExpr> {
        let Some(dims) =
            self.generic.as_ref().and_then(|generic| generic.output_maps()[0].as_projection())
        else {
            return indices;
        };
        let mut counters = indices.clone();
        dims.into_iter().zip(indices).for_each(|(dim, index)| counters[dim] = index);
        counters
    }

    /// The element of an input that it reads for these counters.
    pub fn indices(&self, operand: usize, counters: &[AffineExpr]) -> Vec<AffineExpr> {
        self.input_maps[operand].results.iter().map(|index| index.substitute(counters)).collect()
    }
}

impl<'m> Plan<'m> {
    pub fn of(function: Op<'m>) -> Self {
        let (mut graph, mut producers) = (DiGraph::new(), FxHashMap::default());
        let is_outside_bodies =
            |op: &Op<'m>| op.ancestors().skip(1).all(|outer| outer.dialect() != "linalg");
        let (constants, mut after_products) = (Constants::of(function), FxHashSet::default());
        for mut node in function
            .descendants()
            .into_iter()
            .filter_map(|op| Node::of(op, &constants))
            .filter(|node| is_outside_bodies(&node.op))
        {
            let (inputs, is_pointwise, result) =
                (node.inputs.clone(), node.is_pointwise(), node.op.result(0));
            let continues =
                |input: &Value<'m>| after_products.contains(input) && input.only_use().is_some();
            node.follows_product = is_pointwise && inputs.iter().any(continues);
            if node.follows_product || matches!(node.kind, Kind::Tileable | Kind::Tiled) {
                after_products.insert(result);
            }
            let id = graph.add_node(node);
            for (operand, input) in inputs.iter().enumerate() {
                if let Some(&producer) = producers.get(input) {
                    graph.add_edge(producer, id, Input { operand, is_inlined: false });
                }
            }
            producers.extend(is_pointwise.then_some((result, id)));
        }
        let mut plan = Self { graph };
        plan.graph.node_indices().rev().for_each(|id| plan.decide(id));
        plan
    }

    /// The producer that is computed in place of an input.
    pub fn inlined(&self, consumer: NodeIndex, operand: usize) -> Option<NodeIndex> {
        let mut edges = self.graph.edges_directed(consumer, Direction::Incoming);
        edges
            .find(|edge| edge.weight().operand == operand && edge.weight().is_inlined)
            .map(|edge| edge.source())
    }

    fn decide(&mut self, id: NodeIndex) {
        let node = &self.graph[id];
        let (mut edges, mut sites, mut is_repeated) = (Vec::new(), Vec::<Site>::new(), false);
        for edge in self.graph.edges(id) {
            let (consumer, operand) = (&self.graph[edge.target()], edge.weight().operand);
            let site = |outer: &Site| Site {
                root: outer.root,
                counters: node.counters_at(consumer.indices(operand, &outer.counters)),
                is_operand: outer.is_operand && consumer.main_inputs.contains(&operand),
            };
            let mut wanted: Vec<Site> = consumer.sites.iter().map(site).collect();
            // A stored view needs its source in memory.
            let can_take = consumer.generic.is_some() || !consumer.is_stored;
            if can_take && wanted.iter().all(|site| self.admits(node, site)) {
                edges.push(edge.id());
                is_repeated |= consumer.is_repeated;
                wanted.retain(|site| {
                    !sites.iter().rev().take(RECENT_SITES).any(|known| known == site)
                });
                sites.extend(wanted);
            }
        }
        let is_stored =
            edges.is_empty() || node.op.result(0).some_uses(edges.len() + 1).len() > edges.len();
        let is_cheap = node.weight <= MAX_REPEATED_WEIGHT && !node.follows_product;
        // A product converts each operand as it loads it, or gets rid of the conversion.
        let may_repeat = is_cheap && sites.len() <= MAX_SITES && !is_repeated
            || sites.iter().all(|site| site.is_operand);
        if node.weight > 0 && (is_stored || sites.len() > 1 && !may_repeat) {
            (edges, sites) = Default::default();
        }

        let (weight, inputs) = (node.weight.max(1), node.inputs.len().saturating_sub(1));
        for site in &sites {
            let load = &mut self.graph[site.root].load;
            *load = (load.0 + weight, load.1 + inputs);
        }
        edges.iter().for_each(|&edge| self.graph[edge].is_inlined = true);
        let node = &mut self.graph[id];
        node.is_repeated = sites.len() > 1 && (is_repeated || node.weight > 0);
        node.is_stored = is_stored || edges.is_empty();
        if let Some(generic) = node.generic.as_ref().filter(|_| node.is_stored) {
            sites.push(Site {
                root: id,
                counters: (0..generic.loop_count()).map(AffineExpr::Dim).collect(),
                is_operand: node.kind != Kind::Plain,
            });
        }
        node.sites = sites;
    }

    fn admits(&self, node: &Node<'m>, site: &Site) -> bool {
        let root = &self.graph[site.root];
        if root.kind == Kind::Tiled
            || root.load.0 + node.weight > MAX_FUSED_WEIGHT
            || root.load.1 + node.inputs.len() > MAX_FUSED_INPUTS
        {
            return false;
        }
        // `(2 * i) floordiv 2` would become a bare `i`, with an extent that is only right if the loops run.
        let rounds = node.generic.as_ref().is_some_and(|generic| {
            (0..node.inputs.len()).any(|input| generic.linear_map(input).is_none())
        });
        if rounds && site.counters.iter().any(|counter| counter.as_dim().is_none()) {
            return false;
        }
        if node.weight == 0 && node.is_view() {
            return true;
        }
        let consumer = root.generic.as_ref().expect("only generics are roots");
        if node.weight == 0 {
            // A fill reads nothing against which an index such as `2 * i` could be checked later.
            let is_checked = |(counter, extent): (&AffineExpr, Option<i64>)| match counter {
                AffineExpr::Dim(_) => true,
                AffineExpr::Constant(_) => extent.is_some(),
                _ => extent.is_some() && consumer.iteration_count().is_some(),
            };
            let extents = node.generic.iter().flat_map(Generic::static_extents);
            return !site.is_operand && site.counters.iter().zip(extents).all(is_checked);
        }
        let extents = consumer.static_extents();
        let picked: Vec<Option<usize>> = site.counters.iter().map(AffineExpr::as_dim).collect();
        let times_picked =
            |dim: usize| picked.iter().filter(|&&counter| counter == Some(dim)).count();
        let never_repeats =
            (0..extents.len()).all(|dim| times_picked(dim) > 0 || extents[dim] == Some(1));
        let visits_all =
            picked.iter().all(|counter| counter.is_some_and(|dim| times_picked(dim) == 1));
        let counts = consumer.iteration_count().zip(node.op.result(0).ty().element_count());
        let has_check = node.op.body().ops().any(|op| op.is(Opcode::Assert));
        if root.kind != Kind::Plain {
            return site.is_operand && keeps_product(node, root, site);
        }
        root.op.block() == node.op.block()
            && (never_repeats || counts.is_some_and(|(wanted, all)| wanted <= all))
            && (!has_check || never_repeats && visits_all)
    }
}
