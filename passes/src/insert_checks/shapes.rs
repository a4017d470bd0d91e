//! Extents must agree with each other, and with what types state.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Concat, ExpandShape, Expr, Extract, FromElements, Pad, Size};
use kerf_ir::{AffineMap, Value};

use super::{Checks, saturating_product};
use crate::scalar::Checked;

impl<'m> Checks<'m, '_> {
    pub(super) fn sizes(&mut self, sizes: &[Value<'m>]) -> Option<()> {
        for &size in sizes {
            self.require(&size.into(), Compare::Sge, &0.into(), "negative size {0}");
        }
        Some(())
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
                *extent = &*extent + &padding;
            }
        }
        self.result_has(&extents, "false result type")
    }

    pub(super) fn concat(&mut self) -> Option<()> {
        let (along, inputs) = (Concat::of(self.op)?.axis(), self.op.operands());
        let mut extents = self.extents(inputs[0])?;
        let is_stated = self.op.result(0).ty().extent(along).is_some();
        for (operand, &input) in inputs.iter().enumerate().skip(1) {
            for (axis, extent) in self.extents(input)?.iter().enumerate() {
                if axis != along {
                    self.require_extent((operand, axis), extent, &extents[axis], "operand 0");
                } else if is_stated {
                    extents[axis] = &extents[axis] + extent;
                }
            }
        }
        self.result_has(&extents, "false result type")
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
        let count = product(self.extents(self.op.operand(0))?);
        let size = |axis: i64| {
            let listed = FromElements::defining(shape).map(|list| list.operand(axis as usize));
            let size =
                listed.unwrap_or_else(|| Extract::build(builder, shape, &[builder.index(axis)]));
            Size::from(builder.to_index(size))
        };
        let sizes: Vec<Size> = (0..shape.ty().element_count()?).map(size).collect();
        self.require_product(&count, &sizes, "{0} elements can't be reshaped to {1}");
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

    /// The dimensions that one loop runs over must have one extent: the last operand's.
    fn loops(&mut self, maps: &[AffineMap]) -> Option<()> {
        let mut spanned = Vec::new();
        for (operand, (tensor, map)) in self.op.operands().into_iter().zip(maps).enumerate() {
            let extents = self.extents(tensor).unwrap_or_default();
            for (axis, (index, extent)) in map.results.iter().zip(extents).enumerate() {
                spanned.extend(index.as_dim().map(|dim| (dim, (operand, axis), extent)));
            }
        }
        let mut of_loops = vec![None; maps.first()?.dims];
        spanned.iter().for_each(|(dim, _, extent)| of_loops[*dim] = Some(extent));
        for (dim, place, extent) in &spanned {
            self.require_extent(*place, extent, of_loops[*dim]?, "its loop");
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
        if are_exact && product(factors).same_as(total) || total.is_lost() {
            return;
        }
        let times = |all, &size| saturating_product(self.builder, all, size);
        let count = sizes.iter().fold(Size::from(1), times);
        self.builder.require(self.size(total), Compare::Eq, count, message);
    }
}

fn product(factors: Vec<Expr<'_>>) -> Expr<'_> {
    factors.iter().fold(1.into(), |all, factor| all * factor)
}
