//! Gives a product the shape of its register tile, and packs its right operand to match.
//!
//! A packed operand is a panel for each `width` lanes, in which the vectors follow each other in
//! the order that the tile reads them. The packing is a generic like any other: its producers fuse
//! into it, and for weights the engine computes it once.

use kerf_dialect::linalg::LinearExpr;
use kerf_dialect::{InsertSlice, Range, Size, Window};
use kerf_ir::{AffineExpr, AffineOp, Builder, Value};
use rustc_hash::FxHashMap;

use super::draft::{Draft, Indexed, plus_term, with_operands};
use super::roles::Roles;
use crate::contraction::{BATCH, COLUMNS, Dot, ROWS, Tile, has_small_bytes};
use crate::machine::Machine;

/// More rows would need more addresses than there are registers for.
const MAX_HEIGHT: i64 = 8;
const MAX_VECTORS: i64 = 8;
/// Two multiplications start in each cycle, but a sum takes a new term only every four.
const SUMS_IN_FLIGHT: i64 = 8;

/// The packed forms of weights so far, by the weight and by how each form takes its elements.
pub(super) type PackedWeights<'m> = FxHashMap<(Value<'m>, Vec<i64>), Value<'m>>;

pub(super) fn tile<'m>(roles: &Roles<'m>, machine: Machine, weights: &mut PackedWeights<'m>) {
    let (product, vector_loop) = (&roles.product, roles.vector_loop);
    let (generic, right) = (&product.generic, product.operands[1]);
    let (mut draft, mut operands) = (Draft::of(generic), Indexed::operands(generic));
    let mut depth = roles.depth_loops();
    let dot = Some(Dot::of(machine.target, product)).filter(|&dot| suits(roles, &depth, dot));
    let (group, temporaries) = dot.map_or((1, 0), |dot| (dot.group, dot.temporaries));
    let lanes = (machine.vector_bytes * 8
        / product.tensor(2).ty().element().bits().unwrap_or(32) as usize)
        .max(2);
    let (height, vectors) =
        shape(roles, lanes as i64, (machine.target.registers() - temporaries) as i64);
    let tile = Tile {
        right,
        vector_loop,
        height,
        width: vectors * lanes,
        lanes,
        group,
        is_small: has_small_bytes(product.tensor(1)),
    };

    let mut within = Vec::new();
    if let (Some(&inner), 2..) = (depth.last(), group as i64) {
        within.push(draft.add_loop(group as i64));
        draft.extents[inner] =
            crate::scalar::quotient(draft.builder, draft.extents[inner], group as i64);
        let mut counters = draft.counters();
        counters[inner] = plus_term(inner, group as i64, AffineExpr::Dim(within[0]));
        operands = operands.iter().map(|operand| operand.substituted(&counters)).collect();
    }
    let mut outer = [product.loops(BATCH), product.loops(COLUMNS)].concat();
    outer.retain(|&dim| dim != vector_loop);
    // Loops of one iteration may have no other operand that lends them an extent.
    let is_unit =
        |&dim: &usize| generic.static_extents()[dim] == Some(1) && operands[right].mentions(dim);
    depth.splice(..0, (0..generic.loop_count()).filter(is_unit));

    let (loop_count, source) = (draft.extents.len(), &operands[right]);
    let mut panels = Panels { draft, outer, depth, within, tile };
    let tensor = match source.tensor.defining_op().filter(|_| roles.has_weights) {
        // Next to the weight, one packed form serves all of its products, wherever they are.
        Some(weight) => {
            panels.draft.builder = Builder::after(weight).located(generic.op.location());
            *weights
                .entry((source.tensor, panels.fingerprint(source)))
                .or_insert_with(|| panels.pack(source))
        }
        None => panels.pack(source),
    };
    operands[right] = Indexed { tensor, indices: panels.indices() };
    let new = with_operands(generic, loop_count, &operands);
    tile.record(new);
    generic.op.replace_with(&new.results());
}

/// Whether `dot` can compute the product. What it takes at once must be neighbours in the left operand.
fn suits(roles: &Roles<'_>, depth: &[usize], dot: Dot) -> bool {
    let (product, generic) = (&roles.product, &roles.product.generic);
    let indices = &generic.maps[product.operands[0]].results;
    let innermost =
        (0..indices.len()).rfind(|&axis| product.tensor(0).ty().extent(axis) != Some(1));
    let is_run = depth.last().zip(innermost).is_some_and(|(&dim, axis)| {
        generic.linear_map(product.operands[0]).is_some_and(|linear| linear[axis].factors[dim] == 1)
            && generic.static_extents()[dim].is_some_and(|extent| extent % dot.group as i64 == 0)
    });
    is_run && !roles.is_lanewise() && dot.takes(product)
}

/// The rows, and the vectors in each, with which the product takes the fewest cycles.
fn shape(roles: &Roles<'_>, lanes: i64, registers: i64) -> (usize, usize) {
    let (product, extents) = (&roles.product, roles.product.generic.static_extents());
    let vectors_in_all = (extents[roles.vector_loop].unwrap_or(1) + lanes - 1) / lanes;
    // A tile's rows are neighbours along one loop. Loops join only where nothing has a border.
    let kept = product.generic.spanning_loops(product.operands[2]).unwrap_or_default();
    let line = kept.into_iter().flatten().rfind(|dim| product.loops(ROWS).contains(dim));
    let rows = line.map_or(Some(1), |dim| extents[dim]).unwrap_or(1 << 10);

    let height_for =
        |vectors: i64| ((registers - 1 - vectors) / vectors).clamp(1, MAX_HEIGHT).min(rows);
    // Half cycles for one step in depth of a whole strip.
    let step = |height: i64, vectors: i64| {
        let loads = if roles.is_lanewise() { (height + 1) * vectors } else { height + vectors };
        (height * vectors).max(SUMS_IN_FLIGHT).max(loads).max(3 * vectors) * i64::from(vectors > 0)
    };
    let cycles = |&vectors: &i64| {
        let strips = (rows + height_for(vectors) - 1) / height_for(vectors);
        let (short, tall_strips) = (rows / strips, rows % strips);
        let panel = |vectors| {
            tall_strips * step(short + 1, vectors) + (strips - tall_strips) * step(short, vectors)
        };
        let total = (vectors_in_all / vectors) as f64 * panel(vectors) as f64
            + panel(vectors_in_all % vectors) as f64;
        // Other things being equal, few loads and whole cache lines are better.
        let loads = (height_for(vectors) + vectors) as f64 / (height_for(vectors) * vectors) as f64;
        let straddles = vectors < vectors_in_all && vectors * lanes % 16 != 0;
        (total * (1.0 + 0.05 * loads + if straddles { 0.03 } else { 0.0 }) * 64.0) as u64
    };
    let vectors = (1..=MAX_VECTORS.min(vectors_in_all)).min_by_key(cycles).unwrap_or(1);
    (height_for(vectors) as usize, vectors as usize)
}

/// The layout of a packed operand: `outer` loops, panels, `depth` loops, lanes, `within` a dot product.
struct Panels<'m> {
    draft: Draft<'m>,
    outer: Vec<usize>,
    depth: Vec<usize>,
    within: Vec<usize>,
    tile: Tile,
}

impl<'m> Panels<'m> {
    /// The loop for each dimension. The one over the panels is new, and so has the next number.
    fn loops(&self) -> Vec<usize> {
        let [panel, lane] = [self.draft.extents.len(), self.tile.vector_loop];
        [&self.outer[..], &[panel], &self.depth, &[lane], &self.within].concat()
    }

    /// Numbers that are equal exactly if two packed forms of a static `source` are.
    fn fingerprint(&self, source: &Indexed<'m>) -> Vec<i64> {
        let (loops, panel) = (self.loops(), self.draft.extents.len());
        let extent = |&dim: &usize| {
            if dim == panel { -1 } else { self.draft.extents[dim].extent().unwrap_or(0) }
        };
        let indices = source.indices.iter().filter_map(|index| LinearExpr::of(index, panel + 1));
        let steps = indices.flat_map(|index| {
            loops.iter().map(|&dim| index.factors[dim]).chain([index.constant]).collect::<Vec<_>>()
        });
        [self.tile.width as i64, self.within.len() as i64]
            .into_iter()
            .chain(loops.iter().map(extent))
            .chain(steps)
            .collect()
    }

    fn pack(&self, source: &Indexed<'m>) -> Value<'m> {
        let (builder, width, lane) =
            (self.draft.builder, self.tile.width as i64, self.tile.vector_loop);
        let columns = self.draft.extents[lane].extent().expect("the vector loop is static");
        let (whole, rest) = (columns / width, columns % width);
        let (element, panel) = (source.tensor.ty().element(), self.draft.extents.len());
        let loops = self.loops();
        let draft_of = |panels: i64, lanes: i64| {
            let mut draft = self.draft.clone();
            draft.add_loop(panels);
            draft.extents[lane] = lanes.into();
            draft
        };
        let copy = |first: i64, draft: &Draft<'m>| {
            let mut counters = draft.counters();
            let within = AffineExpr::binary(
                AffineOp::Add,
                AffineExpr::Dim(lane),
                AffineExpr::Constant(first * width),
            );
            counters[lane] = plus_term(panel, width, within);
            draft
                .compute(&[source.substituted(&counters)], draft.empty(&loops, element), |_, x| {
                    x[0]
                })
                .tensor
        };
        let insert = |part: Value<'m>, into: Value<'m>, first_panel: i64, first_lane: i64| {
            let start = |dim| {
                if dim == panel {
                    first_panel
                } else if dim == lane {
                    first_lane
                } else {
                    0
                }
            };
            let ranges = loops.iter().zip(Size::dims(builder, part));
            let window: Window =
                ranges.map(|(&dim, size)| Range::new(start(dim), size, 1)).collect();
            InsertSlice::build(builder, part, into, &window)
        };
        let mut tensor = match rest {
            0 => copy(0, &draft_of(whole, width)),
            _ => draft_of(whole + 1, width).empty(&loops, element).tensor,
        };
        if rest > 0 {
            if whole > 0 {
                tensor = insert(copy(0, &draft_of(whole, width)), tensor, 0, 0);
            }
            tensor = insert(copy(whole, &draft_of(1, rest)), tensor, whole, 0);
            tensor = insert(
                draft_of(1, width - rest).zeros(&loops, element).tensor,
                tensor,
                whole,
                rest,
            );
        }
        tensor
    }

    /// The element of the packed form that an iteration of the product reads.
    fn indices(&self) -> Vec<AffineExpr> {
        let (panel, lane, width) =
            (self.draft.extents.len(), self.tile.vector_loop, self.tile.width as i64);
        let split = |op| AffineExpr::binary(op, AffineExpr::Dim(lane), AffineExpr::Constant(width));
        let index = |&dim: &usize| match dim {
            _ if dim == panel => split(AffineOp::FloorDiv),
            _ if dim == lane => split(AffineOp::Mod),
            _ => AffineExpr::Dim(dim),
        };
        self.loops().iter().map(index).collect()
    }
}
