//! The ops of the `memref` dialect that use a memref: loads, stores, copies and questions.

use kerf_ir::{Attribute, List, Op, Result, Signedness, TypeKind, Value};

use super::code::Service;
use super::types::{element_bytes, vector_like};
use super::view::View;
use super::{Lowered, Lowering};
use crate::scalar::Compare;

impl<'m> Lowering<'m, '_> {
    pub(super) fn access(&mut self, op: Op<'m>) -> Result<()> {
        let operands = op.operands();
        match op.name() {
            "memref.load" => self.load(op, operands[0], &operands[1..]),
            "memref.store" => self.store(op, operands[0], operands[1], &operands[2..]),
            "memref.dim" => self.dim(op),
            "memref.copy" => return self.copy(op),
            "memref.prefetch" => {
                let code = &self.code;
                let address = self.view(operands[0]).address(code, &self.plains(&operands[1..]));
                let int = |value| Attribute::int(code.i32, value);
                let hints = [("rw", int(0)), ("hint", int(3)), ("cache", int(1))];
                code.op("llvm.intr.prefetch").operands(&[address]).attributes(&hints).build();
            }
            "memref.dealloc" => {
                let base = self.view(operands[0]).base;
                if base.defined_by("llvm.alloca").is_none() {
                    self.code.request(Service::Release, &[base], &[]);
                }
            }
            "memref.extract_strided_metadata" => {
                let view = self.view(operands[0]);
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
            if !view.is_trusted {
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
        let store = code.store(
            address,
            code.resize(self.plain(value), code.storage_type(value.ty()), is_signed),
        );
        if op.attribute("nontemporal").and_then(Attribute::as_int).is_some_and(|flag| flag != 0) {
            store.set_attribute("nontemporal", Attribute::unit(op.context()));
        }
    }

    /// `kerf-emit-kernels` leaves only copies of contiguous runs.
    fn copy(&mut self, op: Op<'m>) -> Result<()> {
        let code = &self.code;
        let (from, to) = (self.view(op.operand(0)), self.view(op.operand(1)));
        let is_run = |view: &View<'m>| view.is_trusted && view.strides[..] == [code.index(1)];
        if !is_run(&from) || !is_run(&to) {
            return Err(crate::unsupported(op));
        }
        let bytes = code.mul(from.sizes[0], code.index(element_bytes(from.element)));
        code.op("llvm.intr.memcpy")
            .operands(&[to.address(code, &[]), from.address(code, &[]), bytes])
            .attribute("isVolatile", Attribute::int(code.i1, 0))
            .build();
        Ok(())
    }
}
