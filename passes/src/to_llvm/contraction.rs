//! Contractions go to the runtime's packed, register-tiled kernels, described loop by loop.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, LinearExpr};
use kerf_ir::{Op, Result, Value};

use super::Lowering;
use super::code::Service;
use super::view::View;
use crate::contraction::{Contraction, Initial};

impl<'m> Lowering<'m, '_> {
    pub(super) fn contraction(&mut self, op: Op<'m>) -> Result<()> {
        let generic = Generic::of(op).ok_or_else(|| crate::unsupported(op))?;
        let contraction = Contraction::of(op).ok_or_else(|| crate::unsupported(op))?;

        let code = &self.code;
        let views = contraction.operands.map(|operand| self.view(op.operand(operand)));
        let maps =
            contraction.operands.map(|operand| generic.linear_map(operand).unwrap_or_default());
        let weighted = |view: &View<'m>, map: &[LinearExpr], pick: &dyn Fn(&LinearExpr) -> i64| {
            let terms = map.iter().zip(&view.strides);
            terms.fold(code.index(0), |sum, (index, &stride)| {
                code.add(sum, code.mul(code.index(pick(index)), stride))
            })
        };
        let mut words: Vec<Value> = Vec::new();
        for (view, map) in views.iter().zip(&maps) {
            let first = weighted(view, map, &|index| index.constant);
            words.push(code.advance(view.address(code, &[]), first, view.element));
        }
        words.extend(contraction.kinds.map(|kind| code.index(kind as i64)));
        let constant = i64::from(views[0].is_constant) | i64::from(views[1].is_constant) << 1;
        words.extend(
            [
                (contraction.initial == Initial::Output).into(),
                constant,
                generic.loop_count() as i64,
            ]
            .map(|n| code.index(n)),
        );
        for dim in 0..generic.loop_count() {
            let (operand, axis) =
                generic.extent_source(dim).ok_or_else(|| crate::unsupported(op))?;
            words.push(self.view(op.operand(operand)).sizes[axis]);
            let stride = |(view, map): (&View<'m>, &Vec<_>)| {
                weighted(view, map, &|index| index.factors[dim])
            };
            words.extend(views.iter().zip(&maps).map(stride));
        }
        let status = code.request(Service::Contract, &[code.spill(&words)], &[code.i32]).result(0);
        let has_failed = code.compare(status, Compare::Ne, code.int(code.i32, 0));
        self.fail_if(has_failed, "out of memory: cannot allocate room to pack the operands", &[]);
        Ok(())
    }
}
