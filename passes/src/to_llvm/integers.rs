//! Integer arithmetic and comparisons that fold where their operands are known.

use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_ir::{Type, Value};

use super::code::Code;

impl<'m> Code<'m> {
    fn fold(
        &self,
        opcode: Opcode,
        (a, b): (Value<'m>, Value<'m>),
        identity: i64,
        apply: fn(i64, i64) -> i64,
    ) -> Value<'m> {
        match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => self.int(a.ty(), apply(x, y)),
            (_, Some(y)) if y == identity => a,
            (Some(x), _) if x == identity && opcode != Opcode::LlvmSub => b,
            _ => self.apply(opcode, &[a, b]),
        }
    }

    pub fn add(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmAdd, (a, b), 0, i64::wrapping_add)
    }

    pub fn sub(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmSub, (a, b), 0, i64::wrapping_sub)
    }

    pub fn mul(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let zero = [a, b].into_iter().find(|&factor| self.known(factor) == Some(0));
        zero.unwrap_or_else(|| self.fold(Opcode::LlvmMul, (a, b), 1, i64::wrapping_mul))
    }

    pub fn and(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let zero = [a, b].into_iter().find(|&mask| self.known(mask) == Some(0));
        zero.unwrap_or_else(|| self.fold(Opcode::LlvmAnd, (a, b), -1, |x, y| x & y))
    }

    pub fn or(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmOr, (a, b), 0, |x, y| x | y)
    }

    pub fn xor(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmXor, (a, b), 0, |x, y| x ^ y)
    }

    /// `a * b`, and whether that overflows.
    pub fn mul_checked(&self, a: Value<'m>, b: Value<'m>) -> (Value<'m>, Value<'m>) {
        let overflows = match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => Some(x.checked_mul(y).is_none()),
            (Some(0 | 1), _) | (_, Some(0 | 1)) => Some(false),
            _ => None,
        };
        if let Some(overflows) = overflows {
            return (self.mul(a, b), self.truth(overflows));
        }
        let pair = Type::parse(self.context(), "!llvm.struct<(i64, i1)>").expect("a struct type");
        let container = llvm::NewCheckedMul { lhs: a, rhs: b, ty: pair }.value(self.builder());
        let field =
            |at, ty| llvm::NewExtractValue { container, position: &[at], ty }.value(self.builder());
        (field(0, self.i64), field(1, self.i1))
    }

    pub fn truth(&self, holds: bool) -> Value<'m> {
        self.int(self.i1, holds.into())
    }

    pub fn compare(&self, a: Value<'m>, how: Compare, b: Value<'m>) -> Value<'m> {
        match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => self.truth(how.holds(x, y)),
            _ if a == b && !a.ty().is_vector() => self.truth(how.holds(0, 0)),
            _ => llvm::NewICmp { lhs: a, predicate: how, rhs: b }.value(self.builder()),
        }
    }

    pub fn compare_floats(&self, a: Value<'m>, how: FloatCompare, b: Value<'m>) -> Value<'m> {
        llvm::NewFCmp { lhs: a, predicate: how, rhs: b }.value(self.builder())
    }

    pub fn select(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        match self.known(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => llvm::NewSelect { condition, if_true: yes, if_false: no }.value(self.builder()),
        }
    }
}
