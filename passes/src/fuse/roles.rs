//! Decides whether a product is computed in register tiles, and which operand and loop go where.

use kerf_ir::Op;
use kerf_kernel_rt::Target;

use super::draft::is_on_plain_tensors;
use crate::constants::Constants;
use crate::contraction::{BATCH, COLUMNS, DEPTH, Product, ROWS};

/// With fewer lanes to fill, the depth is the better loop to vectorize.
const MIN_LANES: i64 = 4;
const MIN_LANES_FOR_LONG_SUMS: i64 = 8;
const LONG_SUM: i64 = 256;
/// Packing at run time pays if this many rows use the copy,
const MIN_ROWS: i64 = 16;
/// or else costs next to nothing if it is of this many elements.
const MAX_FREE_ELEMENTS: i64 = 1024;
/// Longer sums into few results are better cut up for the threads, as the runtime does.
const MAX_UNSHARED_DEPTH: i64 = 8192;
const MIN_SHARED_RESULTS: i64 = 4096;

/// A product whose right operand is to be packed.
pub(super) struct Roles<'m> {
    pub product: Product<'m>,
    /// The loop whose iterations lie side by side in a vector.
    pub vector_loop: usize,
    /// Whether the right operand is a constant.
    pub has_weights: bool,
}

impl<'m> Roles<'m> {
    pub fn of(op: Op<'m>, constants: &Constants<'m>) -> Option<Self> {
        let product = Product::of(op).filter(Product::has_reuse)?;
        let (generic, extents) = (&product.generic, product.generic.static_extents());
        let classified: usize =
            [BATCH, ROWS, COLUMNS, DEPTH].map(|kind| product.loops(kind).len()).iter().sum();
        let is_plain = generic.outputs.len() == 1
            && is_on_plain_tensors(generic)
            && (0..generic.maps.len()).all(|operand| generic.linear_map(operand).is_some())
            && classified == extents.iter().filter(|&&extent| extent != Some(1)).count()
            && !extents.contains(&Some(0));
        let kept = generic.spanning_loops(product.operands[2]).filter(|_| is_plain)?;
        let innermost = kept.into_iter().flatten().last();
        // Weights are packed only once, and a window is better read where it lies.
        let preference = |it: &Product<'m>| {
            (
                constants.contains(it.tensor(1)),
                it.is_windowed(0),
                innermost.is_some_and(|dim| it.loops(COLUMNS).contains(&dim)),
            )
        };
        let product = [product.swapped(), product].into_iter().max_by_key(preference)?;

        let longest = |kind| {
            let is_long = |&dim: &usize| extents[dim] >= Some(MIN_LANES);
            product.loops(kind).into_iter().filter(is_long).max_by_key(|&dim| extents[dim])
        };
        // The channels of a depthwise convolution are a batch.
        let vector_loop =
            longest(COLUMNS).or_else(|| longest(BATCH).filter(|_| product.is_windowed(0)))?;
        let (columns, depth) = (product.extent(COLUMNS)?, product.extent(DEPTH)?);
        let least_rows = product
            .loops(ROWS)
            .into_iter()
            .filter_map(|dim| extents[dim])
            .fold(1, i64::saturating_mul);
        let [batch, rows] =
            [BATCH, ROWS].map(|kind| product.extent(kind).unwrap_or(Target::TYPICAL_EXTENT));
        let packing_pays = least_rows >= MIN_ROWS
            || product.is_windowed(0)
            || columns.saturating_mul(depth) <= MAX_FREE_ELEMENTS && rows >= MIN_ROWS;
        let has_work_for_threads = depth <= MAX_UNSHARED_DEPTH
            || batch.saturating_mul(rows).saturating_mul(columns) >= MIN_SHARED_RESULTS;
        let has_weights = constants.contains(product.tensor(1));
        let is_better_in_depth =
            columns < MIN_LANES_FOR_LONG_SUMS && depth >= LONG_SUM && !product.is_windowed(0);
        let is_worthwhile =
            !is_better_in_depth && (has_weights || packing_pays && has_work_for_threads);
        (is_worthwhile && !product.is_windowed(1)).then_some(Self {
            product,
            vector_loop,
            has_weights,
        })
    }

    /// Whether the left operand has lanes too, as in a depthwise convolution.
    pub fn is_lanewise(&self) -> bool {
        self.product.loops(BATCH).contains(&self.vector_loop)
    }

    /// The loops in depth, the one with the shortest steps through the left operand last.
    pub fn depth_loops(&self) -> Vec<usize> {
        let (mut loops, generic) = (self.product.loops(DEPTH), &self.product.generic);
        let indices = generic.linear_map(self.product.operands[0]).unwrap_or_default();
        loops.sort_by_key(|&dim| {
            let axis = indices.iter().rposition(|index| index.factors[dim] != 0);
            (axis, axis.map(|axis| std::cmp::Reverse(indices[axis].factors[dim].unsigned_abs())))
        });
        loops
    }
}
