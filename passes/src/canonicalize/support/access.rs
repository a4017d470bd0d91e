//! Reads and writes of a window or of one element, which most patterns treat alike.

use std::ops::Deref;

use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, Expr, Extract, ExtractSlice, Footprint, Range, Size, Sizes, Window};
use kerf_dialect::{Insert, InsertSlice, destination};
use kerf_ir::{Builder, List, Op, Use, Value};
use kerf_rewrite::{Outcome, Rewriter, require};
use rustc_hash::FxHashSet;

use super::{can_cast, replace_cast, with_unit_dims};
use crate::marks;

/// How many uses are followed in search of a write-back before one is assumed.
const WRITE_BACK_SEARCH: usize = 128;

macro_rules! access {
    ($(#[$doc:meta])* $view:ident: $slice:expr, $element:expr, indices from $first:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $view<'m>(Op<'m>);

        impl<'m> $view<'m> {
            pub const NAMES: &'static [&'static str] = &[$slice.name(), $element.name()];

            pub fn of(op: Op<'m>) -> Option<Self> {
                let may_fold = || op.attribute(marks::KEEPS_CHECKS).is_none();
                (op.is($slice) || op.is($element) && may_fold()).then_some(Self(op))
            }

            pub fn defining(value: Value<'m>) -> Option<Self> {
                Self::of(value.defining_op()?)
            }

            pub fn is_element(self) -> bool {
                self.is($element)
            }

            /// The tensor that is read from; the tensor or scalar that is written.
            pub fn source(self) -> Value<'m> {
                self.operand(0)
            }

            pub fn window(self) -> Window<'m> {
                match self.is_element() {
                    true => self.operands().into_iter().skip($first).map(Range::point).collect(),
                    false => Window::of(*self).expect("the op is valid"),
                }
            }

            pub fn footprint(self) -> Footprint<'m> {
                Footprint::of(*self).expect("the op is valid")
            }
        }

        impl<'m> Deref for $view<'m> {
            type Target = Op<'m>;

            fn deref(&self) -> &Op<'m> {
                &self.0
            }
        }
    };
}

access! {
    /// `tensor.extract_slice` or `tensor.extract`.
    Read: Opcode::ExtractSlice, Opcode::Extract, indices from 1
}

access! {
    /// `tensor.insert_slice` or `tensor.insert`.
    Write: Opcode::InsertSlice, Opcode::Insert, indices from 2
}

fn indices<'m>(builder: Builder<'m>, window: &Window<'m>) -> List<Value<'m>> {
    window.ranges.iter().map(|range| range.offset.materialize(builder)).collect()
}

impl<'m> Write<'m> {
    pub fn destination(self) -> Value<'m> {
        self.operand(1)
    }

    /// The same write, attributes and all, to `window` of `tensor`.
    pub fn repeat(self, builder: Builder<'m>, tensor: Value<'m>, window: Window<'m>) -> Value<'m> {
        let builder = builder.located(self.location());
        let result = match self.is_element() {
            true => Insert::build(builder, self.source(), tensor, &indices(builder, &window)),
            false => {
                let window = window.made_valid(builder, tensor.ty());
                InsertSlice::build(builder, self.source(), tensor, &window)
            }
        };
        let copy = result.defining_op().expect("the op was just built");
        self.discardable_attributes().iter().for_each(|&(name, a)| copy.set_attribute(name, a));
        result
    }
}

impl<'m> Read<'m> {
    /// The extents of the slice.
    pub fn sizes(self) -> Sizes<'m> {
        self.window().kept().map(|range| range.size).collect()
    }

    /// Makes it read the same elements from `tensor`, where they are at `footprint`.
    pub fn redirect(
        self,
        tensor: Value<'m>,
        footprint: &Footprint<'m>,
        rewriter: &mut Rewriter<'m>,
    ) -> Outcome {
        let is_all = !self.is_element()
            && footprint.is_whole()
            && can_cast(tensor.ty(), self.result(0).ty())
            && footprint.spans.iter().zip(self.sizes()).all(|(a, b)| a.size.same_as(&b.into()));
        if is_all {
            return replace_cast(*self, tensor, rewriter);
        }
        let has_encoding = self.result(0).ty().encoding().is_some();
        require(
            !has_encoding || self.keeps_rank(footprint),
            "the encoding may not suit another rank",
        )?;
        let window = footprint.materialize(rewriter.begin());
        self.redirect_to_window(tensor, window, rewriter)
    }

    /// Whether `footprint` has a place for each unit dimension of the slice.
    fn keeps_rank(self, footprint: &Footprint<'m>) -> bool {
        let sizes = self.sizes();
        let wanted = sizes.split(|&size| !Expr::from(size).is(1));
        let places = footprint.spans.split(|span| !span.size.is(1));
        wanted.zip(places).all(|(wanted, places)| wanted.len() <= places.len())
    }

    /// Like [`Read::redirect`]. The window has the read's sizes, give or take unit dimensions.
    pub fn redirect_to_window(
        self,
        tensor: Value<'m>,
        window: Window<'m>,
        rewriter: &mut Rewriter<'m>,
    ) -> Outcome {
        let builder = rewriter.begin();
        let Some(slice) = ExtractSlice::of(*self) else {
            let element = Extract::build(builder, tensor, &indices(builder, &window));
            return rewriter.replace(element);
        };
        let (window, sizes) = respell(window, &self.sizes());
        let window = window.made_valid(builder, tensor.ty());
        if sizes.iter().all(Option::is_some) {
            slice.set(tensor, &window);
            return Ok(());
        }
        let ty = self.result(0).ty();
        let lower =
            ExtractSlice::build_as(builder, tensor, &window, ty.with_shape(&window.shape()));
        rewriter.replace(Cast::build(builder, with_unit_dims(builder, lower, &sizes), ty))
    }

    /// Declines if the slice is updated in place and then written back to the same window, as a
    /// tiled loop does. That costs no copy only while the slice is a view of the same buffer.
    pub fn require_no_write_back(self) -> Outcome {
        require(!self.is_written_back(), "the slice is updated in place and written back")
    }

    fn is_written_back(self) -> bool {
        let is_same_window = |op: Op<'m>| {
            let (own, other) = (self.footprint(), Footprint::of(op).expect("the op is valid"));
            own.spans.len() == other.spans.len() && own.equals(&other).is_yes()
        };
        let mut pending: List<_> = [(self.result(0), false)].into_iter().collect();
        let (mut budget, mut seen) = (WRITE_BACK_SEARCH, FxHashSet::default());
        while let Some((value, is_updated)) = pending.pop().filter(|_| !self.is_element()) {
            for each in value.some_uses(WRITE_BACK_SEARCH / 4) {
                let is_inserted = each.index == 0
                    && matches!(
                        each.op.opcode(),
                        Opcode::InsertSlice | Opcode::ParallelInsertSlice
                    );
                if is_updated && (budget == 0 || is_inserted && is_same_window(each.op)) {
                    return true;
                }
                budget = budget.saturating_sub(1);
                let next = same_buffer(each).map(|(next, writes)| (next, is_updated || writes));
                pending.extend(next.filter(|&next| seen.insert(next)));
            }
        }
        false
    }
}

/// The value that goes on in the buffer of a use, and whether the use writes to that buffer.
fn same_buffer(Use { op, index }: Use<'_>) -> Option<(Value<'_>, bool)> {
    match op.opcode() {
        Opcode::TensorCast | Opcode::CollapseShape | Opcode::ExpandShape => {
            Some((op.result(0), false))
        }
        Opcode::Yield => Some((op.parent().filter(|op| op.is(Opcode::If))?.result(index), false)),
        Opcode::For => Some((scf::For::of(op)?.result_for(index)?, true)),
        _ => {
            let destinations = destination::operands(op).filter(|range| range.contains(&index))?;
            Some((op.result(index - destinations.start), true))
        }
    }
}

/// Spells the sizes of `window` as `wanted` does and drops its other unit dimensions. Also returns
/// `wanted` with `None` for the unit dimensions that the window has no place for.
fn respell<'m>(mut window: Window<'m>, wanted: &[Size<'m>]) -> (Window<'m>, Vec<Option<Size<'m>>>) {
    let is_unit = |size: &Size<'m>| Expr::from(*size).is(1);
    let mut wanted = wanted.iter().copied().peekable();
    let mut placed = Vec::new();
    for range in &mut window.ranges {
        let size = if is_unit(&range.size) {
            wanted.next_if(is_unit)
        } else {
            placed.extend(std::iter::from_fn(|| wanted.next_if(is_unit)).map(|_| None));
            Some(wanted.next().expect("the window has the read's sizes"))
        };
        (range.size, range.dropped) = (size.unwrap_or(Size::Constant(1)), size.is_none());
        placed.extend(size.map(Some));
    }
    placed.extend(wanted.map(|_| None));
    (window, placed)
}
