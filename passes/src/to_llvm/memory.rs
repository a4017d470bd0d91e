//! The ops of the `memref` dialect that make a memref.

use std::mem::offset_of;

use kerf_dialect::Size;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{List, Op, Result, Type, Value};
use kerf_kernel_rt::abi::Context;

use super::types::element_bytes;
use super::view::View;
use super::{Lowered, Lowering};
use crate::{marks, viewed};

/// A task keeps scratch buffers up to this size on its stack.
const MAX_STACK_BYTES: i64 = 64 << 10;

impl<'m> Lowering<'m, '_> {
    pub(super) fn memory(&mut self, op: Op<'m>) -> Result<()> {
        let view = match op.opcode() {
            Opcode::Alloc => self.allocate(viewed(memref::Alloc::of(op))),
            Opcode::GetGlobal => self.weight(viewed(memref::GetGlobal::of(op))),
            Opcode::Subview => self.subview(viewed(memref::Subview::of(op))),
            Opcode::MemRefCast => self.cast(op),
            Opcode::MemRefCollapseShape => self.collapse(viewed(memref::CollapseShape::of(op))),
            Opcode::MemRefExpandShape => self.expand(viewed(memref::ExpandShape::of(op))),
            Opcode::View => {
                let op = viewed(memref::View::of(op));
                let base =
                    self.view(op.source()).address(&self.code, &[self.plain(op.byte_offset())]);
                View::dense(&self.code, op.ty(), base, self.sizes(op.ty(), &op.sizes()))
            }
            Opcode::ReinterpretCast => {
                let op = viewed(memref::ReinterpretCast::of(op));
                let [offsets, sizes, strides] =
                    [op.offsets(), op.sizes(), op.strides()].map(|list| self.numbers(&list));
                let is_in_bounds = op.attribute(marks::IN_BOUNDS).is_some();
                View { offset: offsets[0], sizes, strides, is_in_bounds, ..self.view(op.source()) }
            }
            _ => return self.access(op),
        };
        self.values.insert(op.result(0), Lowered::View(view));
        Ok(())
    }

    pub(super) fn numbers(&self, sizes: &[Size<'m>]) -> List<Value<'m>> {
        sizes.iter().map(|&size| self.number(size)).collect()
    }

    pub(super) fn number(&self, size: Size<'m>) -> Value<'m> {
        match size {
            Size::Constant(constant) => self.code.index(constant),
            Size::Value(value) => self.plain(value),
        }
    }

    fn sizes(&self, ty: Type<'m>, dynamic: &[Value<'m>]) -> List<Value<'m>> {
        self.numbers(&Size::merge(ty.shape().unwrap_or_default(), dynamic.iter().copied()))
    }

    /// Fails where a size is negative or the product of `sizes` and `unit` overflows.
    pub(super) fn checked_product(
        &mut self,
        sizes: &[Value<'m>],
        unit: i64,
        what: &str,
    ) -> Value<'m> {
        let zero = self.code.index(0);
        for &size in sizes {
            self.fail_if(self.code.compare(size, Compare::Slt, zero), "negative size {0}", &[size]);
        }
        let code = &self.code;
        let (mut product, mut overflows) = (code.index(unit), code.truth(false));
        let mut has_elements = code.truth(true);
        for &size in sizes {
            let step = code.mul_checked(product, size);
            (product, overflows) = (step.0, code.or(overflows, step.1));
            has_elements = code.and(has_elements, code.compare(size, Compare::Ne, zero));
        }
        let is_wrong = code.and(overflows, has_elements);
        self.fail_if(
            is_wrong,
            &format!("the {what} is too large: its size overflows 64 bits"),
            &[],
        );
        product
    }

    fn allocate(&mut self, op: memref::Alloc<'m>) -> View<'m> {
        let ty = op.result(0).ty();
        let sizes = self.sizes(ty, &op.sizes());
        let bytes = self.checked_product(&sizes, element_bytes(ty), "tensor");
        let code = &self.code;
        let is_scratch = self.is_task()
            && code.known(self.depth).is_some()
            && op
                .result(0)
                .users()
                .any(|user| user.is(Opcode::Dealloc) && user.block() == op.block());
        if let Some(bytes @ 0..=MAX_STACK_BYTES) = code.known(bytes).filter(|_| is_scratch) {
            return View::dense(code, ty, code.stack((bytes as usize).div_ceil(8), 64), sizes);
        }
        // Only the outermost call's results are the caller's.
        let result = code.index(returned_as(op.result(0)).map_or(-1, |index| index as i64));
        let result = match code.known(result) {
            Some(-1) => result,
            _ => code.select(
                code.compare(self.depth, Compare::Eq, code.index(0)),
                result,
                code.index(-1),
            ),
        };
        let base = code
            .call_runtime(offset_of!(Context, allocate), &[bytes, result], &[code.pointer])
            .result(0);
        let is_null = code.compare(
            base,
            Compare::Eq,
            llvm::NewZero { ty: code.pointer }.value(code.builder()),
        );
        self.fail_if(is_null, "out of memory: cannot allocate {0} bytes", &[bytes]);
        View::dense(&self.code, ty, base, sizes)
    }

    fn weight(&self, op: memref::GetGlobal<'m>) -> View<'m> {
        let (code, ty) = (&self.code, op.result(0).ty());
        let base = code.constant_address(self.program.constant_numbers[op.global()]);
        View { is_constant: true, ..View::dense(code, ty, base, self.sizes(ty, &[])) }
    }
}

/// The number of the function result that a buffer is, perhaps under another shape.
fn returned_as(buffer: Value<'_>) -> Option<usize> {
    buffer.uses().into_iter().find_map(|each| match each.op.opcode() {
        Opcode::Return => Some(each.index),
        Opcode::MemRefCast | Opcode::MemRefCollapseShape | Opcode::MemRefExpandShape => {
            returned_as(each.op.result(0))
        }
        _ => None,
    })
}
