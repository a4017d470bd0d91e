//! Skips the writes that miss a window, in logarithmic time however long their chain is.
//!
//! Each write gets a node that sums up a stretch of the writes before it, as in a skew-binary
//! list. A node says "this result equals that one outside these bounds", which stays true through
//! every rewrite that keeps the meaning of both. One that doesn't must call [`forget`].

use std::cell::OnceCell;

use kerf_dialect::Footprint;
use kerf_ir::{Id, Value};
use kerf_rewrite::Rewriter;
use rustc_hash::FxHashMap;

use super::{Bases, Bounds, Tree, Write};

/// Most chains are shorter than this, and need no index.
const PLAIN_STEPS: usize = 2;
/// A stretch this long is sorted by position if its hull does not rule it out.
const SORTED_LENGTH: usize = 31;

/// The earliest version of `tensor` that has the same elements at `footprint`.
pub fn skip_disjoint_writes<'m>(
    tensor: Value<'m>,
    footprint: &Footprint<'m>,
    rewriter: &Rewriter<'m>,
) -> Value<'m> {
    latest_write(tensor, footprint, rewriter).0
}

/// Like [`skip_disjoint_writes`]. If that version is the result of a write, adds its footprint.
pub fn latest_write<'m>(
    mut tensor: Value<'m>,
    footprint: &Footprint<'m>,
    rewriter: &Rewriter<'m>,
) -> (Value<'m>, Option<Footprint<'m>>) {
    let mut steps = 0;
    while let Some(write) = Write::defining(tensor) {
        let written = write.footprint();
        if !written.is_disjoint(footprint).is_yes() {
            return (tensor, Some(written));
        }
        (tensor, steps) = (write.destination(), steps + 1);
        if let Some(write) = Write::defining(tensor).filter(|_| steps >= PLAIN_STEPS) {
            tensor = rewriter.state::<Chains>().leap(write, footprint, rewriter).unwrap_or(tensor);
        }
    }
    (tensor, None)
}

/// Says that the result of `write` is about to get other elements.
pub fn forget(write: Write<'_>, rewriter: &Rewriter<'_>) {
    rewriter.state::<Chains>().by_op.remove(&write.id());
}

#[derive(Default)]
struct Chains {
    nodes: Vec<Node>,
    by_op: FxHashMap<Id, usize>,
    bases: Bases,
    /// Leaps that ended at a write which is gone. Enough of them pay for starting afresh.
    failures: usize,
}

struct Node {
    op: Id,
    own: Bounds,
    previous: Link,
    /// The stretch of `length` writes from this one back, its hull, and what comes before it.
    length: usize,
    hull: Bounds,
    beyond: Link,
    sorted: OnceCell<Tree>,
}

#[derive(Clone, Copy)]
enum Link {
    Node(usize),
    /// The tensor that the chain starts from, and the first write to it.
    Start {
        tensor: Id,
        first: Id,
    },
}

impl Chains {
    fn leap<'m>(
        &mut self,
        from: Write<'m>,
        footprint: &Footprint<'m>,
        rewriter: &Rewriter<'m>,
    ) -> Option<Value<'m>> {
        let bounds = self.bases.bounds(footprint);
        let mut link = self.index(from);
        while let Link::Node(at) = link {
            let node = &self.nodes[at];
            if node.own.meets(&bounds) {
                break;
            }
            link = if self.stretch_meets(at, &bounds) { node.previous } else { node.beyond };
        }
        let found = match link {
            Link::Node(at) => Some(self.nodes[at].op)
                .filter(|op| self.by_op.get(op) == Some(&at))
                .and_then(|op| Some(rewriter.find(op)?.result(0))),
            Link::Start { tensor, first } => {
                rewriter.find(first).map(|first| first.operand(1)).filter(|now| now.id() == tensor)
            }
        };
        let found = found.filter(|found| found.ty() == from.result(0).ty());
        self.failures += usize::from(found.is_none());
        if self.failures > self.nodes.len() {
            *self = Self::default();
        }
        found
    }

    fn stretch_meets(&self, at: usize, bounds: &Bounds) -> bool {
        let node = &self.nodes[at];
        let sort = || {
            let previous = |node: &&Node| self.node(node.previous);
            let stretch = std::iter::successors(Some(node), previous).take(node.length);
            Tree::new(&mut stretch.map(|node| &node.own).enumerate().collect::<Vec<_>>())
        };
        node.hull.meets(bounds)
            && (node.length < SORTED_LENGTH
                || node.sorted.get_or_init(sort).meeting(bounds, 0).next().is_some())
    }

    /// The node of `write`, made along with those before it that are missing.
    fn index(&mut self, mut write: Write<'_>) -> Link {
        let mut missing = Vec::new();
        let start = loop {
            if let Some(&at) = self.by_op.get(&write.id()) {
                break Link::Node(at);
            }
            missing.push(write);
            match Write::defining(write.destination()) {
                Some(previous) => write = previous,
                None => break Link::Start { tensor: write.destination().id(), first: write.id() },
            }
        };
        missing.into_iter().rev().fold(start, |previous, write| self.add(write, previous))
    }

    fn add(&mut self, write: Write<'_>, previous: Link) -> Link {
        let own = self.bases.bounds(&write.footprint());
        let (mut hull, mut length, mut beyond) = (own.clone(), 1, previous);
        if let Some(near) = self.node(previous)
            && let Some(far) = self.node(near.beyond).filter(|far| far.length == near.length)
        {
            hull.include(&near.hull);
            hull.include(&far.hull);
            (length, beyond) = (1 + 2 * near.length, far.beyond);
        }
        let (op, sorted) = (write.id(), OnceCell::new());
        self.by_op.insert(op, self.nodes.len());
        self.nodes.push(Node { op, own, previous, length, hull, beyond, sorted });
        Link::Node(self.nodes.len() - 1)
    }

    fn node(&self, link: Link) -> Option<&Node> {
        if let Link::Node(at) = link { Some(&self.nodes[at]) } else { None }
    }
}
