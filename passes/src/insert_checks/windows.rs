//! Windows and elements must lie within their tensors.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Expr, Range, Size, Window};
use kerf_ir::{Builder, Value};

use super::{Checks, saturating_product};
use crate::scalar::Checked;

impl<'m> Checks<'m, '_> {
    /// The op's window of `tensor` must be in bounds, or have no elements.
    pub(super) fn window(&mut self, tensor: Value<'m>) -> Option<()> {
        let (window, extents) = (Window::of(self.op)?, self.extents(tensor)?);
        for size in window.sizes() {
            self.require(&size.into(), Compare::Sge, &0.into(), "negative size {0}");
        }
        let builder = self.builder;
        // If the op survives, its own check comes first: that can quote the whole range.
        let next = self.op.next().filter(|next| next.block() == Some(builder.block()));
        let after = next.map_or(builder, |next| Builder::before(next).located(builder.location()));
        let emptiness = std::cell::LazyCell::new(|| Emptiness::of(builder, &window));
        for (axis, (range, extent)) in window.ranges.iter().zip(&extents).enumerate() {
            if is_inside(range, extent) || matches!(*emptiness, Emptiness::Always) {
                continue;
            }
            let message = format!(
                "slice out of bounds in dimension {axis}: position {{0}} in an extent of {{1}}"
            );
            let extent = emptiness.or_else(builder, 1, self.size(extent));
            let mut ends = vec![range.offset, last_position(builder, range)];
            ends.dedup();
            for end in ends {
                let end = emptiness.or_else(builder, 0, end);
                after.require(end, Compare::Ult, extent, &message);
            }
        }
        Some(())
    }

    pub(super) fn insert_slice(&mut self) -> Option<()> {
        let insert = kerf_dialect::SliceWrite::of(self.op)?;
        self.window(insert.destination())?;
        let (window, extents) = (insert.window(), self.extents(insert.source())?);
        require_distinct_positions(self.builder, &window);
        for (axis, (extent, range)) in extents.iter().zip(window.kept()).enumerate() {
            let message = format!(
                "dimension {axis} of the inserted tensor has extent {{0}}, but the window has {{1}}"
            );
            self.require(extent, Compare::Eq, &range.size.into(), &message);
        }
        Some(())
    }

    /// The operands after number `tensor` must be indices into that one.
    pub(super) fn element(&mut self, tensor: usize) -> Option<()> {
        let (extents, operands) = (self.extents(self.op.operand(tensor))?, self.op.operands());
        for (axis, (&index, extent)) in operands[tensor + 1..].iter().zip(&extents).enumerate() {
            if is_inside(&Range::point(index), extent) {
                continue;
            }
            if self.op.is(Opcode::Extract) && self.runs_per_element() {
                return self.keep_own_checks();
            }
            let message =
                format!("index {{0}} is out of bounds in dimension {axis} of extent {{1}}");
            self.require(&index.into(), Compare::Ult, extent, &message);
        }
        Some(())
    }
}

/// Fails at run time if a stride of zero has an insert write one element several times.
pub(crate) fn require_distinct_positions<'m>(builder: Builder<'m>, window: &Window<'m>) {
    for range in window.ranges.iter().filter(|range| range.may_repeat()) {
        let stands_still =
            builder.compare(range.stride.materialize(builder), Compare::Eq, builder.index(0));
        let size = Emptiness::of(builder, window).or_else(builder, 0, range.size);
        let writes = builder.select(stands_still, size.materialize(builder), builder.index(1));
        let message = "a stride of 0 writes one element {0} times";
        builder.require(writes.into(), Compare::Sle, 1.into(), message);
    }
}

/// Whether a range is known to stay within `extent`, given that its size is not negative.
fn is_inside<'m>(range: &Range<'m>, extent: &Expr<'m>) -> bool {
    let [first, size, stride] = [range.offset, range.size, range.stride].map(Expr::from);
    if first.is(0) && stride.is(1) && size.same_as(extent) {
        return true;
    }
    let (zero, last) = (Expr::from(0), &first + &((&size - 1) * &stride));
    let is_natural = |at: &Expr<'m>| zero.is_at_most(at).is_yes();
    let is_below = |at: &Expr<'m>| (at + 1).is_at_most(extent).is_yes();
    size.cannot_wrap()
        && match stride.constant() {
            Some(0..) => is_natural(&first) && is_below(&last),
            Some(_) => is_natural(&last) && is_below(&first),
            None => false,
        }
}

/// The last position of a range that has one. It is out of any bounds if it overflows.
fn last_position<'m>(builder: Builder<'m>, range: &Range<'m>) -> Size<'m> {
    let reach = |step| saturating_product(builder, range.size.minus(builder, 1), step);
    match range.stride.constant() {
        _ if range.size.constant() == Some(1) => range.offset,
        Some(stride @ 0..) => range.offset.plus(builder, reach(stride.into())),
        Some(stride) => range.offset.minus(builder, reach(stride.saturating_neg().into())),
        None => {
            let (stride, zero) = (range.stride.materialize(builder), builder.index(0));
            let descends = builder.compare(stride, Compare::Slt, zero);
            let signed = |number| builder.select(descends, builder.subi(zero, number), number);
            // The least stride has no opposite.
            let step = builder.minui(signed(stride), builder.index(i64::MAX));
            range.offset.plus(builder, signed(reach(step.into()).materialize(builder)))
        }
    }
}

/// When a window has no elements.
enum Emptiness<'m> {
    Always,
    Never,
    If(Value<'m>),
}

impl<'m> Emptiness<'m> {
    fn of(builder: Builder<'m>, window: &Window<'m>) -> Self {
        let sizes = window.sizes();
        if sizes.iter().any(|size| size.constant() == Some(0)) {
            return Self::Always;
        }
        let dynamic = sizes.into_iter().filter(|size| size.constant().is_none());
        let is_zero = dynamic
            .map(|size| builder.compare(size.materialize(builder), Compare::Eq, builder.index(0)));
        is_zero.reduce(|a, b| builder.ori(a, b)).map_or(Self::Never, Self::If)
    }

    /// `if_empty` for a window without elements, and `otherwise` for any other.
    fn or_else(&self, builder: Builder<'m>, if_empty: i64, otherwise: Size<'m>) -> Size<'m> {
        match *self {
            Self::If(is_empty) if otherwise.constant() != Some(if_empty) => {
                let otherwise = otherwise.materialize(builder);
                builder.select(is_empty, builder.index(if_empty), otherwise).into()
            }
            Self::Always => if_empty.into(),
            _ => otherwise,
        }
    }
}
