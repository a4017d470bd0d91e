//! The elements that a window selects, and how two such sets lie to each other.

use kerf_ir::{Builder, Op, Value};

use super::facts::Facts;
use super::{Answer, Expr, Span};
use crate::prelude::*;
use crate::{Range, Window};

/// A [`Window`] in the terms of the algebra: one [`Span`] per dimension of the tensor.
///
/// Methods that take two footprints expect both to be of tensors of one shape. A footprint without
/// elements may lie anywhere.
#[derive(Clone, Debug)]
pub struct Footprint<'m> {
    /// The spans, dropped ones too.
    pub spans: Vec<Span<'m>>,
}

impl<'m> FromIterator<Span<'m>> for Footprint<'m> {
    fn from_iter<I: IntoIterator<Item = Span<'m>>>(spans: I) -> Self {
        Self { spans: spans.into_iter().collect() }
    }
}

impl<'m> From<&Window<'m>> for Footprint<'m> {
    fn from(window: &Window<'m>) -> Self {
        window.ranges.iter().map(Span::from).collect()
    }
}

impl<'m> Footprint<'m> {
    /// What an op with a [`Window`], a `tensor.extract` or a `tensor.insert` reads or writes.
    pub fn of(op: Op<'m>) -> Option<Self> {
        let point = |first: usize| op.operands().into_iter().skip(first).map(Span::point).collect();
        let (footprint, tensor): (Self, _) = match op.opcode() {
            Opcode::Extract => (point(1), 0),
            Opcode::Insert => (point(2), 1),
            Opcode::InsertSlice | Opcode::ParallelInsertSlice => ((&Window::of(op)?).into(), 1),
            Opcode::ExtractSlice | Opcode::Subview => ((&Window::of(op)?).into(), 0),
            _ => return Some((&Window::of(op)?).into()),
        };
        let tensor = op.operand(tensor);
        Some(footprint.within((0..).map(|axis| Expr::dim(tensor, axis))))
    }

    /// All of a ranked tensor or memref.
    #[track_caller]
    pub fn whole(shaped: Value<'m>) -> Self {
        Self::of_extents(Expr::dims(shaped))
    }

    /// All of a tensor with these extents.
    pub fn of_extents(extents: impl IntoIterator<Item = Expr<'m>>) -> Self {
        extents.into_iter().map(Span::whole).collect()
    }

    /// The same footprint, known to be in a tensor with these extents.
    #[must_use]
    pub fn within(mut self, extents: impl IntoIterator<Item = Expr<'m>>) -> Self {
        self.spans.iter_mut().zip(extents).for_each(|(span, extent)| span.extent = Some(extent));
        self
    }

    /// The spans of the slice's own dimensions.
    pub fn kept(&self) -> impl Iterator<Item = &Span<'m>> {
        self.spans.iter().filter(|span| !span.dropped)
    }

    /// The extents of the slice.
    pub fn extents(&self) -> Vec<Expr<'m>> {
        self.kept().map(|span| span.size.clone()).collect()
    }

    /// The number of elements in the slice.
    pub fn volume(&self) -> Expr<'m> {
        self.spans.iter().fold(1.into(), |volume, span| volume * &span.size)
    }

    /// Whether it is known to be all of its tensor, in order.
    pub fn is_whole(&self) -> bool {
        self.spans.iter().all(Span::is_whole)
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> Answer {
        let sizes = || self.spans.iter().map(|span| &span.size);
        Answer::from_proofs(sizes().any(|size| size.is(0)), || {
            sizes().all(|size| Facts::about([size]).less(&0.into(), size))
        })
    }

    /// Whether both have the same sizes and select the same elements in the same order.
    /// Which dimensions they drop does not matter.
    pub fn equals(&self, other: &Self) -> Answer {
        let same_sizes = || self.pairs(other).all(|(a, b)| a.size.same_as(&b.size));
        let same = self.pairs(other).all(|(a, b)| a.same_as(b))
            || self.is_empty().is_yes() && same_sizes();
        Answer::from_proofs(same, || {
            let (facts, filled) = (Self::facts_about([self, other]), self.is_empty().is_no());
            self.pairs(other).any(|(a, b)| {
                let steps_differ =
                    || facts.less(&1.into(), &a.size) && facts.differ(&a.stride, &b.stride);
                facts.differ(&a.size, &b.size)
                    || filled && (facts.differ(&a.offset, &b.offset) || steps_differ())
            })
        })
    }

    /// Whether no element is in both.
    pub fn is_disjoint(&self, other: &Self) -> Answer {
        self.is_disjoint_given(other, Self::facts_about([self, other]))
    }

    pub(super) fn is_disjoint_given(&self, other: &Self, mut facts: Facts<'m>) -> Answer {
        if self.is_empty().is_yes() || other.is_empty().is_yes() {
            return Answer::Yes;
        }
        self.assume_in_bounds(&mut facts);
        other.assume_in_bounds(&mut facts);
        let mut meet = true;
        for (a, b) in self.pairs(other) {
            match a.is_disjoint(b, &facts) {
                Answer::Yes => return Answer::Yes,
                answer => meet &= answer.is_no(),
            }
        }
        Answer::from_proofs(false, || meet && self.is_empty().is_no() && other.is_empty().is_no())
    }

    /// Whether every element of `inner` is in this one.
    pub fn contains(&self, inner: &Self) -> Answer {
        if inner.is_empty().is_yes() {
            return Answer::Yes;
        }
        let mut facts = Self::facts_about([self, inner]);
        inner.assume_in_bounds(&mut facts);
        let answers = || self.pairs(inner).map(|(outer, inner)| outer.contains(inner, &facts));
        Answer::from_proofs(answers().all(Answer::is_yes), || {
            inner.is_empty().is_no() && answers().any(Answer::is_no)
        })
    }

    /// The footprint, in this one's tensor, of what `inner` selects from this one's slice.
    /// `None` if the arithmetic overflows.
    #[track_caller]
    pub fn compose(&self, inner: &Self) -> Option<Self> {
        assert_eq!(self.kept().count(), inner.spans.len(), "one span per dimension of the slice");
        let mut inner = inner.spans.iter();
        let span = |outer: &Span<'m>| {
            let span = if outer.dropped { outer.clone() } else { outer.compose(inner.next()?) };
            (!span.is_lost()).then_some(span)
        };
        self.spans.iter().map(span).collect()
    }

    /// Where these elements are in the slice of `outer`, if that is known to have them all.
    ///
    /// This undoes [`Footprint::compose`], except that the result lacks any unit dimension that
    /// this one keeps and `outer` drops.
    pub fn relative_to(&self, outer: &Self) -> Option<Self> {
        // If it is empty, any place will do.
        let mut facts = Self::facts_about([self, outer]);
        self.assume_in_bounds(&mut facts);
        let mut spans = Vec::with_capacity(self.spans.len());
        for (inner, outer) in self.pairs(outer) {
            let relative = inner.relative_to(outer, &facts).filter(|span| !span.is_lost())?;
            if !outer.dropped {
                spans.push(relative);
            } else if !relative.size.is(1) {
                return None;
            }
        }
        Some(Self { spans })
    }

    /// The footprint whose slice is this one's and then `next`'s along dimension `axis` of the
    /// tensor, if the two line up.
    pub fn followed_by(&self, next: &Self, axis: usize) -> Option<Self> {
        let span = |(at, (a, b)): (usize, (&Span<'m>, &Span<'m>))| match at == axis {
            true => a.followed_by(b),
            false => a.same_as(b).then(|| a.clone()),
        };
        self.pairs(next).enumerate().map(span).collect()
    }

    /// Creates the arithmetic for its offsets, sizes and strides; see [`Expr::materialize`].
    /// [`Window::made_valid`] prepares the result for the verifier.
    #[track_caller]
    pub fn materialize(&self, builder: Builder<'m>) -> Window<'m> {
        let range = |span: &Span<'m>| Range {
            offset: span.offset.materialize(builder),
            size: match span.size.constant() {
                Some(negative @ ..0) => builder.index(negative).into(),
                _ => span.size.materialize(builder),
            },
            stride: span.stride.materialize(builder),
            dropped: span.dropped,
        };
        self.spans.iter().map(range).collect()
    }

    pub(super) fn facts_about<'a>(footprints: impl IntoIterator<Item = &'a Self>) -> Facts<'m>
    where
        'm: 'a,
    {
        Facts::about(footprints.into_iter().flat_map(|each| &each.spans).flat_map(Span::exprs))
    }

    fn assume_in_bounds(&self, facts: &mut Facts<'m>) {
        self.spans.iter().for_each(|span| span.assume_in_bounds(facts));
    }

    #[track_caller]
    fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Span<'m>, &'a Span<'m>)> {
        assert_eq!(self.spans.len(), other.spans.len(), "the tensors differ in rank");
        self.spans.iter().zip(&other.spans)
    }
}
