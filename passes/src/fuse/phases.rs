//! A transposed convolution as importers write it: a plain one over an input that was spread out
//! among zeros.
//!
//! With a spread of `s`, every `s`-th result meets the input with the same taps of the filter, and
//! zeros with all others. So each such *phase* becomes a convolution of its own, with just its taps.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Index, LinearExpr};
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, ExtractSlice, InsertSlice, Range, Size, Sizes, Window};
use kerf_ir::{AffineExpr, Value};

use super::draft::{Draft, Indexed, fill_value, is_on_plain_tensors};
use crate::contraction::{DEPTH, Product, ROWS};
use crate::inline;
use crate::structured::{filled, is_zero};

/// Each phase is a kernel to compile.
const MAX_PHASES: i64 = 64;

/// A dimension along which the input is spread: element `i` lies at `offset + step * i`.
struct Spread {
    /// The dimension in the input, the filter and the result.
    axes: [usize; 3],
    /// The loops over the results and over the taps, whose counters add up to the index.
    loops: [usize; 2],
    offset: i64,
    step: i64,
}

impl Spread {
    /// The first tap that meets the input in `phase`, and the element that it meets first.
    fn start(&self, phase: i64) -> (i64, i64) {
        let tap = (self.offset - phase).rem_euclid(self.step);
        (tap, (phase + tap - self.offset) / self.step)
    }
}

struct Convolution<'m> {
    product: Product<'m>,
    draft: Draft<'m>,
    insert: InsertSlice<'m>,
    spreads: Vec<Spread>,
}

pub(super) fn separate(product: Product<'_>) {
    let Some(found) = [product.swapped(), product].into_iter().find_map(Convolution::of) else {
        return;
    };
    let (op, builder, sum) =
        (found.product.generic.op, found.draft.builder, found.product.tensor(2));
    let (input, skipped) = (found.padded_input(), found.products_with_zero());
    let mut result = Empty::build(builder, &Size::dims(builder, sum), sum.ty());
    for mut number in 0..found.spreads.iter().map(|spread| spread.step).product() {
        let mut next = |spread: &Spread| {
            let phase = number % spread.step;
            number /= spread.step;
            phase
        };
        let phase: Vec<i64> = found.spreads.iter().map(&mut next).collect();
        result = found.add_phase(&phase, input, skipped.as_ref(), result);
    }
    op.replace_with(&[result]);
}

impl<'m> Convolution<'m> {
    fn of(product: Product<'m>) -> Option<Self> {
        let generic = &product.generic;
        let insert = InsertSlice::defining(product.tensor(0))?;
        let is_plain = fill_value(insert.destination()).is_some_and(is_zero)
            && fill_value(product.tensor(2)).is_some_and(is_zero)
            && generic.inputs.len() == 2
            && generic.outputs.len() == 1
            && is_on_plain_tensors(generic)
            && product.factors[0] == generic.body().argument(product.operands[0])
            && generic.maps[product.operands[1]].as_projection().is_some()
            && generic.output_maps()[0].as_projection().is_some()
            && !insert.window().dropped().contains(&true);
        let indices = generic.linear_map(product.operands[0]).filter(|_| is_plain)?;
        let mut spreads = Vec::new();
        for (axis, range) in insert.window().ranges.into_iter().enumerate() {
            if range.stride != 1.into() {
                spreads.push(Self::spread(&product, axis, range, &indices[axis])?);
            }
        }
        let phases = spreads.iter().try_fold(1, |all: i64, spread| all.checked_mul(spread.step))?;
        (2..=MAX_PHASES).contains(&phases).then(|| Self {
            draft: Draft::of(generic),
            product: product.clone(),
            insert,
            spreads,
        })
    }

    fn spread(
        product: &Product<'m>,
        axis: usize,
        range: Range<'m>,
        index: &LinearExpr,
    ) -> Option<Spread> {
        let (generic, extents) = (&product.generic, product.generic.static_extents());
        let counted = |kind| product.loops(kind).into_iter().find(|&dim| index.factors[dim] == 1);
        let loops = [counted(ROWS)?, counted(DEPTH)?];
        let axis_in = |which: usize, dim| {
            let indices = &generic.maps[product.operands[which]].results;
            indices.iter().position(|index| index.as_dim() == Some(dim))
        };
        let (offset, step) = (range.offset.extent()?, range.stride.extent().filter(|&it| it > 1)?);
        let others = generic.maps[product.operands[0]].results.iter().enumerate();
        let is_plain = index.constant == 0
            && index.factors.iter().filter(|&&factor| factor != 0).count() == 2
            && others
                .filter(|&(at, _)| at != axis)
                .all(|(_, it)| loops.iter().all(|&dim| !it.mentions(dim)))
            && extents[loops[1]].is_some()
            && (0..1 << 16).contains(&offset);
        let axes = [axis, axis_in(1, loops[1])?, axis_in(2, loops[0])?];
        is_plain.then_some(Spread { axes, loops, offset, step })
    }

    /// The zeros that the input needs before its first element along a spread dimension.
    fn margin(spread: &Spread) -> i64 {
        spread.offset / spread.step
    }

    /// The input with its border of zeros, but without those between its elements.
    fn padded_input(&self) -> Value<'m> {
        let (builder, whole) = (self.draft.builder, self.insert.destination());
        let (mut sizes, mut window) = (Size::dims(builder, whole), self.insert.window());
        for spread in &self.spreads {
            let (axis, first) = (spread.axes[0], spread.offset % spread.step);
            sizes[axis] = self.count(sizes[axis], first, spread.step);
            window.ranges[axis] = Range::new(Self::margin(spread), window.ranges[axis].size, 1);
        }
        let zero = fill_value(whole).expect("the destination is a fill");
        let zeros = filled(builder, zero, &sizes, whole.ty());
        InsertSlice::build(
            builder,
            self.insert.source(),
            zeros,
            &window.made_valid(builder, zeros.ty()),
        )
    }

    /// How many of `first`, `first + step`, … lie below `extent`.
    fn count(&self, extent: Size<'m>, first: i64, step: i64) -> Size<'m> {
        let builder = self.draft.builder;
        crate::scalar::quotient(builder, extent.plus(builder, step - 1 - first), step)
    }

    /// For floats, the sum of zero times the weights at each tap: NaN if one of them is not finite.
    fn products_with_zero(&self) -> Option<Indexed<'m>> {
        let (product, element) = (&self.product, self.product.tensor(2).ty().element());
        let filter = Indexed::operands(&product.generic).swap_remove(product.operands[1]);
        let sum = Indexed::operands(&product.generic).swap_remove(product.operands[2]);
        let is_kept = |&dim: &usize| {
            filter.mentions(dim)
                && (sum.mentions(dim) || self.spreads.iter().any(|it| it.loops[1] == dim))
        };
        let kept: Vec<usize> = (0..self.draft.extents.len()).filter(is_kept).collect();
        element.is_float().then(|| {
            self.draft.compute(&[filter], self.draft.zeros(&kept, element), |inside, x| {
                let mut elements = [inside.float(element, 0.0); 2];
                elements[product.operands[1]] = x[0];
                inline(inside, product.generic.body(), &[elements[0], elements[1], x[1]])[0]
            })
        })
    }

    /// What the taps that `phase` leaves out add to each of its results.
    fn skipped_in(&self, phase: &[i64], at_taps: &Indexed<'m>) -> Indexed<'m> {
        let loops: Vec<usize> = at_taps.indices.iter().filter_map(AffineExpr::as_dim).collect();
        let mut kept = loops.clone();
        kept.retain(|&dim| self.spreads.iter().all(|spread| spread.loops[1] != dim));
        let zeros = self.draft.zeros(&kept, at_taps.tensor.ty().element());
        self.draft.compute(std::slice::from_ref(at_taps), zeros, |inside, x| {
            let with_term = inside.addf(x[1], x[0]);
            self.spreads.iter().zip(phase).fold(x[1], |others, (spread, &phase)| {
                let tap = Index::build(inside, loops.partition_point(|&dim| dim < spread.loops[1]));
                let (within, first) =
                    (inside.remui(tap, inside.index(spread.step)), spread.start(phase).0);
                inside.select(
                    inside.compare(within, Compare::Eq, inside.index(first)),
                    others,
                    with_term,
                )
            })
        })
    }

    /// `result` with the elements of one phase.
    fn add_phase(
        &self,
        phase: &[i64],
        input: Value<'m>,
        skipped: Option<&Indexed<'m>>,
        result: Value<'m>,
    ) -> Value<'m> {
        let (product, builder, mut draft) = (&self.product, self.draft.builder, self.draft.clone());
        let tensors = [input, product.tensor(1), result];
        let mut windows = tensors.map(|tensor| Window::whole(&Size::dims(builder, tensor)));
        for (spread, &phase) in self.spreads.iter().zip(phase) {
            let ((tap, element), [results, taps]) = (spread.start(phase), spread.loops);
            for (which, dim, first) in [(1, taps, tap), (2, results, phase)] {
                draft.extents[dim] = self.count(draft.extents[dim], first, spread.step);
                windows[which].ranges[spread.axes[which]] =
                    Range::new(first, draft.extents[dim], spread.step);
            }
            let (range, first) =
                (&mut windows[0].ranges[spread.axes[0]], element + Self::margin(spread));
            let rest = match range.size.minus(builder, first) {
                Size::Value(rest) => builder.maxsi(rest, builder.index(0)).into(),
                known => known,
            };
            *range = Range::new(first, rest, 1);
        }
        let mut operands = Indexed::operands(&product.generic);
        let loops: Vec<usize> = operands[2].indices.iter().filter_map(AffineExpr::as_dim).collect();
        let (sizes, element): (Sizes, _) = (windows[2].sizes(), result.ty().element());
        if sizes.contains(&0.into()) {
            return result;
        }
        let mut part = draft.zeros(&loops, element);
        if !windows[1].sizes().contains(&0.into()) {
            for which in 0..2 {
                let window = windows[which].clone().made_valid(builder, tensors[which].ty());
                operands[product.operands[which]].tensor =
                    ExtractSlice::build(builder, tensors[which], &window);
            }
            part = draft.compute(&operands[..2], part, |inside, x| {
                inline(inside, product.generic.body(), x)[0]
            });
        }
        if let Some(skipped) = skipped {
            let inputs = [part, self.skipped_in(phase, skipped)];
            part = draft.compute(&inputs, draft.empty(&loops, element), |inside, x| {
                inside.addf(x[0], x[1])
            });
        }
        InsertSlice::build(
            builder,
            part.tensor,
            result,
            &windows[2].clone().made_valid(builder, result.ty()),
        )
    }
}
