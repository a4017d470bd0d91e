//! The ops of the `memref` dialect that use a memref: loads, stores, copies and questions.

use std::mem::offset_of;

use kerf_dialect::Bit;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{List, Op, Result, Signedness, TypeKind, Value};
use kerf_kernel_rt::abi::Context;

use super::types::{element_bytes, vector_like};
use super::view::View;
use super::{Lowered, Lowering};
use crate::viewed;

impl<'m> Lowering<'m, '_> {
    pub(super) fn access(&mut self, op: Op<'m>) -> Result<()> {
        match op.opcode() {
            Opcode::Load => {
                let load = viewed(memref::Load::of(op));
                self.load(op, load.memref(), &load.indices());
            }
            Opcode::Store => {
                let store = viewed(memref::Store::of(op));
                self.store(op, store.value(), store.memref(), &store.indices());
            }
            Opcode::MemRefDim => self.dim(op),
            Opcode::Copy => return self.copy(viewed(memref::Copy::of(op))),
            Opcode::Prefetch => {
                let (code, prefetch) = (&self.code, viewed(memref::Prefetch::of(op)));
                let address =
                    self.view(prefetch.memref()).address(code, &self.plains(&prefetch.indices()));
                llvm::NewPrefetch {
                    address,
                    is_write: 0,
                    locality: prefetch.locality(),
                    is_data: 1,
                }
                .build(code.builder());
            }
            Opcode::Dealloc => {
                let base = self.view(viewed(memref::Dealloc::of(op)).memref()).base;
                if base.defined_by(Opcode::LlvmAlloca).is_none() {
                    self.code.call_runtime(offset_of!(Context, release), &[base], &[]);
                }
            }
            Opcode::ExtractStridedMetadata => {
                let view = self.view(viewed(memref::Metadata::of(op)).source());
                for (&result, part) in op.results().iter().zip(view.parts()).skip(1) {
                    self.define(result, part);
                }
                let (sizes, strides, offset) = (List::new(), List::new(), self.code.index(0));
                self.values
                    .insert(op.result(0), Lowered::View(View { offset, sizes, strides, ..view }));
            }
            _ => return Err(crate::unsupported(op)),
        }
        Ok(())
    }

    fn dim(&mut self, op: Op<'m>) {
        let (sizes, axis) = (self.view(op.operand(0)).sizes, self.plain(op.operand(1)));
        let rank = self.code.index(sizes.len() as i64);
        let is_wrong = self.code.compare(axis, Compare::Uge, rank);
        self.fail_if(is_wrong, "dimension {0} is out of bounds for rank {1}", &[axis, rank]);
        let code = &self.code;
        let size = (0..).zip(sizes).fold(rank, |other, (number, size)| {
            code.select(code.compare(axis, Compare::Eq, code.index(number)), size, other)
        });
        self.define(op.result(0), size);
    }

    /// The address of `count` elements along the last dimension, which must be in bounds.
    fn checked_address(
        &mut self,
        memref: Value<'m>,
        indices: &[Value<'m>],
        count: i64,
    ) -> Value<'m> {
        let (view, indices) = (self.view(memref), self.plains(indices));
        for (axis, (&index, &size)) in indices.iter().zip(&view.sizes).enumerate() {
            if !view.is_in_bounds {
                let code = &self.code;
                let mut is_wrong = code.compare(index, Compare::Uge, size);
                if count > 1 && axis + 1 == indices.len() {
                    let end = code.add(index, code.index(count));
                    is_wrong = code.or(is_wrong, code.compare(end, Compare::Ugt, size));
                }
                let message =
                    format!("index {{0}} is out of bounds in dimension {axis} of extent {{1}}");
                self.fail_if(is_wrong, &message, &[index, size]);
            }
        }
        view.address(&self.code, &indices)
    }

    pub(super) fn load(&mut self, op: Op<'m>, memref: Value<'m>, indices: &[Value<'m>]) {
        let ty = op.result(0).ty();
        let address = self.checked_address(memref, indices, ty.element_count().unwrap_or(1));
        let code = &self.code;
        let stored = code.load(address, vector_like(ty, self.view(memref).element));
        // Any byte but zero is a true `i1`.
        let value = match ty.element().bits() {
            Some(1) => code.compare(stored, Compare::Ne, code.int(stored.ty(), 0)),
            _ => code.resize(stored, code.lower_type(ty), false),
        };
        self.define(op.result(0), value);
    }

    pub(super) fn store(
        &mut self,
        op: Op<'m>,
        value: Value<'m>,
        memref: Value<'m>,
        indices: &[Value<'m>],
    ) {
        let address =
            self.checked_address(memref, indices, value.ty().element_count().unwrap_or(1));
        let code = &self.code;
        let is_signed = matches!(
            value.ty().element().kind(),
            TypeKind::Integer(2.., Signedness::Signless | Signedness::Signed)
        );
        let stored = code.resize(self.plain(value), code.storage_type(value.ty()), is_signed);
        code.store_with(address, stored, memref::is_nontemporal(op));
    }

    /// `kerf-emit-kernels` leaves only copies of contiguous runs.
    fn copy(&mut self, op: memref::Copy<'m>) -> Result<()> {
        let code = &self.code;
        let (from, to) = (self.view(op.source()), self.view(op.target()));
        let is_run = |view: &View<'m>| view.is_in_bounds && view.strides[..] == [code.index(1)];
        if !is_run(&from) || !is_run(&to) {
            return Err(crate::unsupported(*op));
        }
        let bytes = code.mul(from.sizes[0], code.index(element_bytes(from.element)));
        let (target, source) = (to.address(code, &[]), from.address(code, &[]));
        llvm::NewMemcpy { target, source, bytes, is_volatile: Bit(false) }.build(code.builder());
        Ok(())
    }
}
