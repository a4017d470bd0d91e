//! Which function calls which.

use kerf_dialect::prelude::*;
use kerf_ir::{Module, Op};
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};
use rustc_hash::{FxHashMap, FxHashSet};

/// The functions of a module, with an edge for each `func.call` that was in them when it was made.
#[derive(Default)]
pub struct CallGraph<'m> {
    graph: DiGraph<Op<'m>, Op<'m>>,
    nodes: FxHashMap<Op<'m>, NodeIndex>,
    /// By the module that has them, and their name.
    symbols: FxHashMap<(Op<'m>, &'m str), Op<'m>>,
    /// The strongly connected components, callees first.
    components: Vec<Vec<NodeIndex>>,
    component_of: FxHashMap<Op<'m>, usize>,
}

impl<'m> CallGraph<'m> {
    /// The calls between the functions of `module`.
    pub fn of(module: &'m Module) -> Self {
        let (functions, mut graph) = (module.functions(), DiGraph::new());
        let nodes: FxHashMap<_, _> = functions.iter().map(|&f| (f, graph.add_node(f))).collect();
        let named =
            |&function: &Op<'m>| Some(((function.parent()?, function.symbol_name()?), function));
        let symbols = functions.iter().filter_map(named).collect();
        for caller in functions {
            caller.walk(|call| {
                if let Some(callee) = resolve(&symbols, call) {
                    graph.add_edge(nodes[&caller], nodes[&callee], call);
                }
            });
        }
        let components = kosaraju_scc(&graph);
        let mut component_of = FxHashMap::default();
        for (number, component) in components.iter().enumerate() {
            component_of.extend(component.iter().map(|&node| (graph[node], number)));
        }
        Self { graph, nodes, symbols, components, component_of }
    }

    /// The function that `op` calls, if it is a call.
    pub fn callee(&self, op: Op<'m>) -> Option<Op<'m>> {
        resolve(&self.symbols, op)
    }

    /// Every function, each after those that it calls, but for recursion.
    pub(crate) fn callees_first(&self) -> impl Iterator<Item = Op<'m>> {
        self.components.iter().flatten().map(|&node| self.graph[node])
    }

    /// Each call in `function`, with its callee.
    pub(crate) fn calls_in(&self, function: Op<'m>) -> impl Iterator<Item = (Op<'m>, Op<'m>)> {
        let edges = self.graph.edges(self.nodes[&function]);
        edges.map(|edge| (*edge.weight(), self.graph[edge.target()]))
    }

    /// The calls of `function`.
    pub(crate) fn calls_of(&self, function: Op<'m>) -> impl Iterator<Item = Op<'m>> {
        let edges = self.graph.edges_directed(self.nodes[&function], Direction::Incoming);
        edges.map(|edge| *edge.weight())
    }

    /// Whether a call from `caller` to `callee` can lead back to `caller`.
    pub(crate) fn is_recursive_call(&self, caller: Op<'m>, callee: Op<'m>) -> bool {
        self.component_of[&caller] == self.component_of[&callee]
    }

    /// Whether `function` can call itself, directly or not.
    pub(crate) fn is_recursive(&self, function: Op<'m>) -> bool {
        self.calls_in(function).any(|(_, callee)| self.is_recursive_call(function, callee))
    }

    /// These functions, and all that they can call.
    pub fn reachable_from(&self, roots: impl IntoIterator<Item = Op<'m>>) -> FxHashSet<Op<'m>> {
        let mut search = Dfs::empty(&self.graph);
        search.stack.extend(roots.into_iter().map(|root| self.nodes[&root]));
        std::iter::from_fn(|| search.next(&self.graph)).map(|node| self.graph[node]).collect()
    }
}

/// A call names a function of the nearest module around it.
fn resolve<'m>(symbols: &FxHashMap<(Op<'m>, &'m str), Op<'m>>, op: Op<'m>) -> Option<Op<'m>> {
    let name = func::Call::of(op)?.callee();
    let module = op.ancestors().find(|outer| outer.name().ends_with(".module"))?;
    symbols.get(&(module, name)).copied()
}
