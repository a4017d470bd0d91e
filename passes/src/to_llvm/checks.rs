//! Run-time checks, and how they fail.

use std::mem::offset_of;

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, List, Op, Result, Value};
use kerf_kernel_rt::abi::Context;

use super::Lowering;
use crate::marks;

/// The two sides of the comparison that an assertion quotes. It needs them like operands.
pub(super) fn quoted(op: Op<'_>) -> Option<List<Value<'_>>> {
    let assertion =
        cf::Assert::of(op).filter(|op| op.attribute(marks::QUOTES_COMPARISON).is_some())?;
    Some(arith::CmpI::defining(assertion.condition())?.operands())
}

impl<'m> Lowering<'m, '_> {
    /// Fails at the current op where `is_wrong` holds. `message` quotes `numbers` as `{0}` to `{3}`.
    pub(super) fn fail_if(&mut self, is_wrong: Value<'m>, message: &str, numbers: &[Value<'m>]) {
        if self.code.known(is_wrong) == Some(0) {
            return;
        }
        let site = self.program.failures.len() as i64;
        self.program.failures.push((self.code.location(), message.to_owned()));
        let code = &self.code;
        self.leave_if(is_wrong, || {
            let number =
                |at| numbers.get(at).map_or(code.index(0), |&n| code.resize(n, code.i64, true));
            let site = self.first_site.map_or(code.index(site), |first| {
                code.add(code.load(code.parameter(1), code.i64), code.index(site - first))
            });
            let arguments = [site, number(0), number(1), number(2), number(3)];
            code.call_runtime(offset_of!(Context, fail), &arguments, &[]);
        });
    }

    /// Passes on the failure of a function that returned `status`.
    pub(super) fn propagate(&self, status: Value<'m>) {
        let code = &self.code;
        self.leave_if(code.compare(status, Compare::Ne, code.int(code.i32, 0)), || {});
    }

    /// The runtime frees what a failed call leaves behind, so failing is just returning.
    fn leave_if(&self, is_wrong: Value<'m>, report: impl FnOnce()) {
        let code = &self.code;
        let (failed, passed) = (code.new_block(&[]), code.new_block(&[]));
        let branch = code.branch_if(is_wrong, (failed, &[]), (passed, &[]));
        branch.set_attribute("branch_weights", Attribute::i32_array(code.context(), &[1, 1 << 20]));
        code.enter(failed);
        report();
        code.finish(1);
        code.enter(passed);
    }

    pub(super) fn assertion(&mut self, op: cf::Assert<'m>) -> Result<()> {
        let message = op.message();
        let is_wrong = self.code.xor(self.plain(op.condition()), self.code.truth(true));
        match quoted(*op) {
            Some(numbers) => self.fail_if(is_wrong, message, &self.plains(&numbers)),
            None => {
                let message = format!("assertion failed: {}", message.replace('{', "{{"));
                self.fail_if(is_wrong, &message, &[]);
            }
        }
        Ok(())
    }

    /// Checks one dimension of a window. If that has no elements, it may lie anywhere.
    pub(super) fn check_window(
        &mut self,
        axis: usize,
        numbers: [Value<'m>; 4],
        is_empty: Value<'m>,
    ) {
        let [offset, size, stride, extent] = numbers;
        let code = &self.code;
        let zero = code.index(0);
        let (reach, overflows) = code.mul_checked(code.sub(size, code.index(1)), stride);
        let outside = |position| code.compare(position, Compare::Uge, extent);
        let is_whole =
            code.known(offset) == Some(0) && code.known(stride) == Some(1) && size == extent;
        let leaves = code.or(code.or(outside(offset), outside(code.add(offset, reach))), overflows);
        let is_negative = code.compare(size, Compare::Slt, zero);
        let is_wrong = code.or(is_negative, code.select(is_empty, code.truth(false), leaves));
        if !is_whole {
            let message = format!(
                "slice out of bounds in dimension {axis}: \
                 offset {{0}}, size {{1}} and stride {{2}} in an extent of {{3}}"
            );
            self.fail_if(is_wrong, &message, &numbers);
        }
    }

    /// Whether any lane of a condition holds.
    pub(super) fn any(&self, condition: Value<'m>) -> Value<'m> {
        match condition.ty().is_vector() {
            true => self.code.convert(Opcode::LlvmReduceOr, condition, self.code.i1),
            false => condition,
        }
    }
}
