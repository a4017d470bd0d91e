//! The ops of the `memref` dialect.

use kerf_dialect::groups_of;
use kerf_ir::{Attribute, DYNAMIC, List, Op, Result, Signedness, Type, TypeKind, Value};

use super::code::Service;
use super::types::{element_bytes, vector_like};
use super::view::{View, row_major};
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

    fn access(&mut self, op: Op<'m>) -> Result<()> {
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

    fn window(&self, op: Op<'m>) -> [List<Value<'m>>; 3] {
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

    fn subview(&mut self, op: Op<'m>) -> View<'m> {
        let source = self.view(op.operand(0));
        let [offsets, sizes, steps] = self.window(op);
        for axis in (0..sizes.len()).filter(|_| !source.is_trusted) {
            self.check_window(axis, [offsets[axis], sizes[axis], steps[axis], source.sizes[axis]]);
        }
        let code = &self.code;
        let mut wanted = op.result(0).ty().shape().unwrap_or_default().into_iter().peekable();
        let written = op.ints("static_sizes").unwrap_or_default();
        // Which of several unit dimensions is dropped makes no difference to any address.
        let kept: List<usize> = (0..sizes.len())
            .filter(|&axis| {
                wanted.next_if(|extent| extent.unwrap_or(DYNAMIC) == written[axis]).is_some()
            })
            .collect();
        View {
            offset: source.position(code, &offsets),
            sizes: kept.iter().map(|&axis| sizes[axis]).collect(),
            strides: kept.iter().map(|&axis| code.mul(source.strides[axis], steps[axis])).collect(),
            ..source
        }
    }

    fn cast(&mut self, op: Op<'m>) -> View<'m> {
        let mut view = self.view(op.operand(0));
        for (axis, extent) in op.result(0).ty().shape().unwrap_or_default().into_iter().enumerate()
        {
            let Some(extent) = extent.map(|extent| self.code.index(extent)) else { continue };
            let actual = std::mem::replace(&mut view.sizes[axis], extent);
            let message = format!("false cast: dimension {axis} has extent {{0}}, not {{1}}");
            self.fail_if(
                self.code.compare(actual, Compare::Ne, extent),
                &message,
                &[actual, extent],
            );
        }
        let known = op.result(0).ty().layout().expect("the type was checked").strides;
        for (stride, known) in view.strides.iter_mut().zip(known) {
            *stride = known.map_or(*stride, |known| self.code.index(known));
        }
        view
    }

    fn collapse(&self, op: Op<'m>) -> View<'m> {
        let (code, source) = (&self.code, self.view(op.operand(0)));
        let (mut sizes, mut strides) = (List::new(), List::new());
        for group in groups_of(op) {
            sizes.push(
                group.clone().fold(code.index(1), |size, axis| code.mul(size, source.sizes[axis])),
            );
            let innermost = group.clone().rfind(|&axis| code.known(source.sizes[axis]) != Some(1));
            strides.push(source.strides[innermost.unwrap_or(group.start)]);
        }
        View { sizes, strides, ..source }
    }

    fn expand(&mut self, op: Op<'m>) -> View<'m> {
        let source = self.view(op.operand(0));
        let sizes = self.mixed(op, "static_output_shape", &op.operands()[1..]);
        let mut strides = List::new();
        for (axis, group) in groups_of(op).into_iter().enumerate() {
            let parts: List<Value> = group.map(|part| sizes[part]).collect();
            let (product, extent) = (self.checked_product(&parts, 1, "tensor"), source.sizes[axis]);
            let message =
                format!("dimension {axis} has extent {{0}} and can't expand to {{1}} elements");
            self.fail_if(
                self.code.compare(product, Compare::Ne, extent),
                &message,
                &[extent, product],
            );
            strides.extend(row_major(&self.code, &parts, source.strides[axis]));
        }
        strides.resize(sizes.len(), self.code.index(1));
        // A size that the type states may still be an operand.
        let mut view = View { sizes, strides, ..source };
        for (axis, extent) in op.result(0).ty().shape().unwrap_or_default().into_iter().enumerate()
        {
            let Some(extent) = extent.map(|extent| self.code.index(extent)) else { continue };
            let given = std::mem::replace(&mut view.sizes[axis], extent);
            let is_wrong = self.code.compare(given, Compare::Ne, extent);
            self.fail_if(is_wrong, "the size is {0} where the type says {1}", &[given, extent]);
        }
        view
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
        self.define(op.result(0), code.resize(stored, code.lower_type(ty), false));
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
