//! The ops of the `memref` dialect that make a memref.

use kerf_ir::{Attribute, DYNAMIC, List, Op, Result, Type, Value};

use super::code::Service;
use super::types::element_bytes;
use super::view::View;
use super::{Lowered, Lowering};
use crate::marks;
use crate::scalar::Compare;

/// A task keeps scratch buffers up to this size on its stack.
const MAX_STACK_BYTES: i64 = 64 << 10;

impl<'m> Lowering<'m, '_> {
    pub(super) fn memory(&mut self, op: Op<'m>) -> Result<()> {
        let view = match op.name() {
            "memref.alloc" => self.allocate(op),
            "memref.get_global" => self.weight(op),
            "memref.subview" => self.subview(op),
            "memref.cast" => self.cast(op),
            "memref.collapse_shape" => self.collapse(op),
            "memref.expand_shape" => self.expand(op),
            "memref.view" => {
                let (arena, ty) = (self.view(op.operand(0)), op.result(0).ty());
                let base = arena.address(&self.code, &[self.plain(op.operand(1))]);
                View::dense(&self.code, ty, base, self.sizes(ty, &op.operands()[2..]))
            }
            "memref.reinterpret_cast" => {
                let [offsets, sizes, strides] = self.window(op);
                let is_trusted = op.attribute(marks::IN_BOUNDS).is_some();
                View { offset: offsets[0], sizes, strides, is_trusted, ..self.view(op.operand(0)) }
            }
            _ => return self.access(op),
        };
        self.values.insert(op.result(0), Lowered::View(view));
        Ok(())
    }

    /// The entries of a static attribute, with `dynamic` in the place of each `?`.
    pub(super) fn mixed(&self, op: Op<'m>, name: &str, dynamic: &[Value<'m>]) -> List<Value<'m>> {
        let entries = op.ints(name).unwrap_or_default();
        self.fill_in(entries.into_iter().map(|entry| (entry != DYNAMIC).then_some(entry)), dynamic)
    }

    fn sizes(&self, ty: Type<'m>, dynamic: &[Value<'m>]) -> List<Value<'m>> {
        self.fill_in(ty.shape().unwrap_or_default().into_iter(), dynamic)
    }

    fn fill_in(
        &self,
        known: impl Iterator<Item = Option<i64>>,
        dynamic: &[Value<'m>],
    ) -> List<Value<'m>> {
        let mut dynamic = self.plains(dynamic).into_iter();
        known
            .filter_map(|known| known.map(|k| self.code.index(k)).or_else(|| dynamic.next()))
            .collect()
    }

    pub(super) fn window(&self, op: Op<'m>) -> [List<Value<'m>>; 3] {
        [(1, "static_offsets"), (2, "static_sizes"), (3, "static_strides")]
            .map(|(group, name)| self.mixed(op, name, &op.operand_group(group)))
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

    fn allocate(&mut self, op: Op<'m>) -> View<'m> {
        let ty = op.result(0).ty();
        let sizes = self.sizes(ty, &op.operand_group(0));
        let bytes = self.checked_product(&sizes, element_bytes(ty), "tensor");
        let code = &self.code;
        let is_scratch = self.is_task()
            && code.known(self.depth).is_some()
            && op
                .result(0)
                .users()
                .any(|user| user.is("memref.dealloc") && user.block() == op.block());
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
        let base = code.request(Service::Allocate, &[bytes, result], &[code.pointer]).result(0);
        let is_null =
            code.compare(base, Compare::Eq, code.op("llvm.mlir.zero").value(code.pointer));
        self.fail_if(is_null, "out of memory: cannot allocate {0} bytes", &[bytes]);
        View::dense(&self.code, ty, base, sizes)
    }

    fn weight(&self, op: Op<'m>) -> View<'m> {
        let (code, ty) = (&self.code, op.result(0).ty());
        let name = op.attribute("name").and_then(Attribute::as_str).unwrap_or_default();
        let entry =
            code.word(code.service(Service::Constants), self.program.constant_numbers[name]);
        let base = code.load(entry, code.pointer);
        View { is_constant: true, ..View::dense(code, ty, base, self.sizes(ty, &[])) }
    }
}

/// The number of the function result that a buffer is, perhaps under another shape.
fn returned_as(buffer: Value<'_>) -> Option<usize> {
    buffer.uses().into_iter().find_map(|each| match each.op.name() {
        "func.return" => Some(each.index),
        "memref.cast" | "memref.collapse_shape" | "memref.expand_shape" => {
            returned_as(each.op.result(0))
        }
        _ => None,
    })
}
