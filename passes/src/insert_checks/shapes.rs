//! Extents must agree with each other, and with what types state.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::LinearExpr;
use kerf_dialect::prelude::*;
use kerf_dialect::{Concat, ExpandShape, Expr, Extract, FromElements, Pad, Size};
use kerf_ir::{AffineMap, Builder, List, Value};

use super::{Checks, saturating_product};
use crate::scalar::Checked;
use crate::structured::check_range;

const FALSE_RESHAPE: &str = "{0} elements can't be reshaped to {1}";

impl<'m> Checks<'m, '_> {
    /// `dynamic` are the sizes that the type of a new tensor leaves open.
    pub(super) fn sizes(&mut self, dynamic: &[Value<'m>]) -> Option<()> {
        for &size in dynamic {
            self.require(&size.into(), Compare::Sge, &0.into(), "negative size {0}");
        }
        let sizes = Size::merge(self.op.result(0).ty().shape()?, dynamic.iter().copied());
        self.require_room(&sizes.into_iter().map(Expr::from).collect::<Vec<_>>());
        Some(())
    }

    /// Folds rely on memory's limit to a tensor's size, even if that tensor is never allocated.
    fn require_room(&mut self, extents: &[Expr<'m>]) {
        let limit = Expr::MAX_ELEMENTS;
        let count = extents.iter().fold(Expr::from(1), |all, extent| all * extent);
        let is_count_of = |(tensor, _): (Value<'m>, usize)| {
            Expr::dims(tensor).iter().fold(Expr::from(1), |all, it| all * it).same_as(&count)
        };
        let is_known = count.is_at_most(&limit.into()).is_yes()
            || extents.iter().filter_map(Expr::as_extent).any(is_count_of);
        let key = (self.builder.block(), extents.iter().map(Expr::key).collect());
        if !is_known && self.known.fitting.insert(key) {
            let sizes: Vec<Size> = extents.iter().map(|extent| self.size(extent)).collect();
            let message = "the tensor is too large: no memory holds more than {1} elements";
            self.builder.require(
                self.saturating_count(&sizes),
                Compare::Ule,
                limit.into(),
                message,
            );
        }
    }

    pub(super) fn cast(&mut self) -> Option<()> {
        let (rank, extents) = (self.op.result(0).ty().rank()?, self.extents(self.op.operand(0))?);
        let [found, wanted] = [extents.len(), rank].map(|rank| Expr::from(rank as i64));
        self.require(&found, Compare::Eq, &wanted, "false cast: the rank is {0}, not {1}");
        self.result_has(&extents, "false cast")
    }

    pub(super) fn pad(&mut self) -> Option<()> {
        let pad = Pad::of(self.op)?;
        let mut extents = self.extents(pad.source())?;
        for side in [pad.low(), pad.high()] {
            for (extent, padding) in extents.iter_mut().zip(side.into_iter().map(Expr::from)) {
                self.require(&padding, Compare::Sge, &0.into(), "negative padding {0}");
                *extent = self.longer(extent, &padding);
            }
        }
        self.require_room(&extents);
        self.result_has(&extents, "false result type")
    }

    pub(super) fn concat(&mut self) -> Option<()> {
        let (along, inputs) = (Concat::of(self.op)?.axis(), self.op.operands());
        let mut extents = self.extents(inputs[0])?;
        for (operand, &input) in inputs.iter().enumerate().skip(1) {
            for (axis, extent) in self.extents(input)?.iter().enumerate() {
                if axis != along {
                    self.require_extent((operand, axis), extent, &extents[axis], "operand 0");
                } else {
                    extents[axis] = self.longer(&extents[axis], extent);
                }
            }
        }
        self.require_room(&extents);
        self.result_has(&extents, "false result type")
    }

    /// The sum of two sizes, which must not wrap around.
    fn longer(&mut self, extent: &Expr<'m>, by: &Expr<'m>) -> Expr<'m> {
        let sum = self.sum(extent, by);
        if !by.is(0) && !sum.cannot_wrap() {
            self.require(
                &sum,
                Compare::Sge,
                &0.into(),
                "the tensor is too large: an extent overflows",
            );
        }
        sum
    }

    pub(super) fn expand(&mut self) -> Option<()> {
        let expand = ExpandShape::of(self.op)?;
        let (extents, sizes) = (self.extents(expand.source())?, expand.sizes());
        for (axis, group) in expand.groups().into_iter().enumerate() {
            let message =
                format!("dimension {axis} has extent {{0}} and can't expand to {{1}} elements");
            self.require_product(&extents[axis], &sizes[group], &message);
        }
        self.result_has(&sizes.into_iter().map(Expr::from).collect::<Vec<_>>(), "false result type")
    }

    pub(super) fn reshape(&mut self) -> Option<()> {
        let (builder, shape) = (self.builder, self.op.operand(1));
        let extents = self.extents(unreshaped(self.op.operand(0)))?;
        let count = self.product(&extents);
        let Some(rank) = shape.ty().element_count() else {
            builder.require(
                self.size(&count),
                Compare::Eq,
                listed_count(builder, shape),
                FALSE_RESHAPE,
            );
            return Some(());
        };
        let size = |axis: i64| {
            let listed = FromElements::defining(shape).map(|list| list.operand(axis as usize));
            let size =
                listed.unwrap_or_else(|| Extract::build(builder, shape, &[builder.index(axis)]));
            Size::from(builder.to_index(size))
        };
        let sizes: Vec<Size> = (0..rank).map(size).collect();
        self.require_product(&count, &sizes, FALSE_RESHAPE);
        self.result_has(&sizes.into_iter().map(Expr::from).collect::<Vec<_>>(), "false result type")
    }

    pub(super) fn elementwise(&mut self) -> Option<()> {
        let extents = self.extents(*self.op.operands().first()?)?;
        self.loops(&vec![AffineMap::identity(extents.len()); self.op.operand_count()])?;
        self.result_has(&extents, "false result type")
    }

    pub(super) fn structured(&mut self) -> Option<()> {
        let is_dynamic = |it: &Value<'m>| it.ty().is_tensor() && it.ty().static_shape().is_none();
        let has_body = self.op.region_count() == 1;
        (has_body && self.op.operands().iter().any(is_dynamic)).then_some(())?;
        self.loops(&self.op.indexing_maps()?)
    }

    /// The dimensions that one loop runs over must have one extent, the last operand's, and any
    /// other index must stay within its dimension.
    fn loops(&mut self, maps: &[AffineMap]) -> Option<()> {
        let (mut spanned, mut indexed) = (Vec::new(), Vec::new());
        for (operand, (tensor, map)) in self.op.operands().into_iter().zip(maps).enumerate() {
            let extents = self.extents(tensor).unwrap_or_default();
            for (axis, (index, extent)) in map.results.iter().zip(extents).enumerate() {
                match (index.as_dim(), LinearExpr::of(index, map.dims)) {
                    (Some(dim), _) => spanned.push((dim, (operand, axis), extent)),
                    (None, Some(index)) => indexed.push((index, (operand, axis), extent)),
                    (None, None) => {}
                }
            }
        }
        let mut of_loops = vec![None; maps.first()?.dims];
        spanned.iter().for_each(|(dim, _, extent)| of_loops[*dim] = Some(extent));
        let of_loops: Vec<&Expr> = of_loops.into_iter().collect::<Option<_>>()?;
        for (dim, place, extent) in &spanned {
            self.require_extent(*place, extent, of_loops[*dim], "its loop");
        }
        for (index, (operand, axis), extent) in indexed {
            let counts: Vec<Size> = of_loops.iter().map(|count| self.size(count)).collect();
            let what = format!("dimension {axis} of operand {operand}");
            check_range(self.builder, &index.into_sized(), &counts, self.size(&extent), &what);
        }
        Some(())
    }

    fn require_extent(
        &mut self,
        (operand, axis): (usize, usize),
        found: &Expr<'m>,
        wanted: &Expr<'m>,
        whose: &str,
    ) {
        let what = format!("dimension {axis} of operand {operand}");
        let message = format!("shapes differ: {what} has extent {{0}}, but {whose} has {{1}}");
        self.require(found, Compare::Eq, wanted, &message);
    }

    /// The extents that the result's type states must be these.
    fn result_has(&mut self, extents: &[Expr<'m>], fault: &str) -> Option<()> {
        let stated = self.op.result(0).ty().shape()?;
        for (axis, (extent, stated)) in extents.iter().zip(stated).enumerate() {
            let Some(stated) = stated else { continue };
            let message = format!("{fault}: dimension {axis} has extent {{0}}, not {{1}}");
            self.require(extent, Compare::Eq, &stated.into(), &message);
        }
        Some(())
    }

    /// `sizes` must multiply to `total`, without wrapping around.
    fn require_product(&mut self, total: &Expr<'m>, sizes: &[Size<'m>], message: &str) {
        let factors: Vec<Expr> = sizes.iter().map(|&size| size.into()).collect();
        for factor in &factors {
            self.require(factor, Compare::Sge, &0.into(), "negative size {0}");
        }
        let are_exact = total.cannot_wrap() && factors.iter().all(Expr::cannot_wrap);
        if !are_exact || !self.product(&factors).same_as(total) {
            self.builder.require(
                self.size(total),
                Compare::Eq,
                self.saturating_count(sizes),
                message,
            );
        }
    }

    fn saturating_count(&self, sizes: &[Size<'m>]) -> Size<'m> {
        sizes.iter().fold(1.into(), |all, &size| saturating_product(self.builder, all, size))
    }
}

/// The earliest tensor that has the elements of `tensor`, if that has no rank.
fn unreshaped(tensor: Value<'_>) -> Value<'_> {
    let source = tensor.defined_by(Opcode::Reshape).or(tensor.defined_by(Opcode::TensorCast));
    source.filter(|_| tensor.ty().rank().is_none()).map_or(tensor, |op| unreshaped(op.operand(0)))
}

/// The product of the sizes in a list of dynamic length.
fn listed_count<'m>(builder: Builder<'m>, shape: Value<'m>) -> Size<'m> {
    let steps = scf::Steps::up_to(Size::dim(builder, shape, 0));
    let each = scf::For::build(builder, steps, &[builder.index(1)], |body, axis, all| {
        let size = body.to_index(Extract::build(body, shape, &[axis])).into();
        body.require(size, Compare::Sge, 0.into(), "negative size {0}");
        List::from_slice(&[saturating_product(body, all[0].into(), size).materialize(body)])
    });
    each.result(0).into()
}
