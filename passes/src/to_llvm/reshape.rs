//! The ops of the `memref` dialect that give another view of the same memory, with their checks.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;

use kerf_ir::{List, Op, Value};

use super::Lowering;
use super::view::{View, row_major};

impl<'m> Lowering<'m, '_> {
    pub(super) fn subview(&mut self, op: memref::Subview<'m>) -> View<'m> {
        let source = self.view(op.source());
        let [offsets, sizes, steps] =
            [op.offsets(), op.sizes(), op.strides()].map(|list| self.numbers(&list));
        if !source.is_in_bounds {
            let code = &self.code;
            let is_zero = |&size| code.compare(size, Compare::Eq, code.index(0));
            let is_empty = sizes.iter().map(is_zero).fold(code.truth(false), |a, b| code.or(a, b));
            for (axis, &extent) in source.sizes.iter().enumerate() {
                self.check_window(
                    axis,
                    [offsets[axis], sizes[axis], steps[axis], extent],
                    is_empty,
                );
            }
        }
        let code = &self.code;
        let mut wanted = op.result(0).ty().shape().unwrap_or_default().into_iter().peekable();
        let written = op.sizes();
        // Which of several unit dimensions is dropped makes no difference to any address.
        let kept: List<usize> = (0..sizes.len())
            .filter(|&axis| wanted.next_if(|extent| *extent == written[axis].extent()).is_some())
            .collect();
        View {
            offset: source.position(code, &offsets),
            sizes: kept.iter().map(|&axis| sizes[axis]).collect(),
            strides: kept.iter().map(|&axis| code.mul(source.strides[axis], steps[axis])).collect(),
            ..source
        }
    }

    pub(super) fn cast(&mut self, op: Op<'m>) -> View<'m> {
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

    pub(super) fn collapse(&self, op: memref::CollapseShape<'m>) -> View<'m> {
        let (code, source) = (&self.code, self.view(op.source()));
        let (mut sizes, mut strides) = (List::new(), List::new());
        for group in op.groups() {
            sizes.push(
                group.clone().fold(code.index(1), |size, axis| code.mul(size, source.sizes[axis])),
            );
            let innermost = group.clone().rfind(|&axis| code.known(source.sizes[axis]) != Some(1));
            strides.push(source.strides[innermost.unwrap_or(group.start)]);
        }
        View { sizes, strides, ..source }
    }

    pub(super) fn expand(&mut self, op: memref::ExpandShape<'m>) -> View<'m> {
        let source = self.view(op.source());
        let sizes = self.numbers(&op.sizes());
        let mut strides = List::new();
        for (axis, group) in op.groups().into_iter().enumerate() {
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
}
