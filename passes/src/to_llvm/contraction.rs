//! Contractions go to the runtime's packed, register-tiled kernels, described loop by loop.

use std::mem::offset_of;

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, LinearExpr};
use kerf_ir::{Op, Result, Value};
use kerf_kernel_rt::abi::{self, Context};

use super::Lowering;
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
        let [lhs, rhs, out] = [0, 1, 2].map(|at| {
            let first = weighted(&views[at], &maps[at], &|index| index.constant);
            code.advance(views[at].address(code, &[]), first, views[at].element)
        });
        let [lhs_kind, rhs_kind, out_kind] = contraction.kinds.map(|kind| code.index(kind as i64));
        let constant = i64::from(views[0].is_constant) | i64::from(views[1].is_constant) << 1;
        let header = abi::Contraction {
            lhs,
            rhs,
            out,
            lhs_kind,
            rhs_kind,
            out_kind,
            accumulate: code.index((contraction.initial == Initial::Output).into()),
            constant: code.index(constant),
            loop_count: code.index(generic.loop_count() as i64),
        };
        let mut words: Vec<Value> = header.into_words();
        for dim in 0..generic.loop_count() {
            let (operand, axis) =
                generic.extent_source(dim).ok_or_else(|| crate::unsupported(op))?;
            let extent = self.view(op.operand(operand)).sizes[axis];
            let [lhs_stride, rhs_stride, out_stride] =
                [0, 1, 2].map(|at| weighted(&views[at], &maps[at], &|index| index.factors[dim]));
            words
                .append(&mut abi::Loop { extent, lhs_stride, rhs_stride, out_stride }.into_words());
        }
        let status = code
            .call_runtime(offset_of!(Context, contract), &[code.spill(&words)], &[code.i32])
            .result(0);
        let has_failed = code.compare(status, Compare::Ne, code.int(code.i32, 0));
        self.fail_if(has_failed, "out of memory: cannot allocate room to pack the operands", &[]);
        Ok(())
    }
}
