//! The `arith` and `index` dialects.
//!
//! Overflow and fast-math flags are dropped, and what may still be poison is frozen: a bounds check
//! on a poison index would otherwise prove nothing.

use kerf_dialect::Opcode::*;
use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Op, Result, Type, TypeKind, Value};

use super::code::Code;
use super::types::vector_like;
use super::{Lowered, Lowering};

impl<'m> Code<'m> {
    /// The IEEE maximum or minimum, which passes on a NaN and puts -0 below +0.
    ///
    /// Comparing both ways and merging the bits does that in half the instructions of LLVM's own.
    pub(super) fn extreme(&self, a: Value<'m>, b: Value<'m>, is_maximum: bool) -> Value<'m> {
        let bits = self.ints_like(a.ty(), a.ty().element().bits().unwrap_or(32));
        let how = if is_maximum { FloatCompare::Greater } else { FloatCompare::Less };
        let pick = |x, y| self.bitcast(self.select(self.compare_floats(x, how, y), x, y), bits);
        let merged = match is_maximum {
            false => self.or(pick(a, b), pick(b, a)),
            true => {
                let is_nan = self.compare_floats(a, FloatCompare::Unordered, b);
                self.or(self.and(pick(a, b), pick(b, a)), self.resize(is_nan, bits, true))
            }
        };
        self.bitcast(merged, a.ty())
    }

    /// The same where one side is a constant `number`, which takes one instruction or two.
    fn bounded(
        &self,
        x: Value<'m>,
        (bound, number): (Value<'m>, f64),
        is_maximum: bool,
    ) -> Value<'m> {
        // Of two zeros, the bound wins if it has the sign that is sought.
        let wins_ties = number == 0.0 && number.is_sign_positive() == is_maximum;
        let how = match (is_maximum, wins_ties) {
            (true, true) => FloatCompare::AtLeast,
            (true, false) => FloatCompare::Greater,
            (false, true) => FloatCompare::AtMost,
            (false, false) => FloatCompare::Less,
        };
        self.select(self.compare_floats(bound, how, x), bound, x)
    }
}

impl<'m> Lowering<'m, '_> {
    pub(super) fn arith(&mut self, op: Op<'m>) -> Result<()> {
        let is_plain = |value: &Value<'m>| {
            value.constant().is_some() || matches!(self.values[value], Lowered::Plain(_))
        };
        let results = match op.operands().iter().all(is_plain) && op.result_count() > 0 {
            true => self.arith_results(op, op.opcode().as_arith()),
            false => None,
        };
        let results = results.filter(|results| results.len() == op.result_count());
        for (result, lowered) in
            op.results().into_iter().zip(results.ok_or_else(|| crate::unsupported(op))?)
        {
            self.define(result, lowered);
        }
        Ok(())
    }

    fn arith_results(&mut self, op: Op<'m>, opcode: Opcode) -> Option<Vec<Value<'m>>> {
        let operands = self.plains(&op.operands());
        let ty = self.code.lower_type(op.result(0).ty());
        if let Some(results) = self.extended(opcode, &operands) {
            return Some(results);
        }
        let result = match (opcode, &operands[..]) {
            (Poison, []) => self.code.int(ty, 0),
            (Constant, []) => self.code.constant_from(op.attribute("value")?),
            (IndexSizeOf, []) => self.code.index(64),
            (Select, &[condition, yes, no]) => self.code.select(condition, yes, no),
            (_, &[value]) if opcode != NegF => self.conversion(op, opcode, value)?,
            _ if op.operands().first()?.ty().element().is_float() => self.float(op, opcode)?,
            (CmpI, &[a, b]) => self.code.compare(a, Compare::of(op)?, b),
            (_, &[a, b]) if opcode.divides() => self.division(opcode, a, b)?,
            (_, &[a, b]) => self.integer(opcode, a, b)?,
            _ => return None,
        };
        Some(vec![result])
    }

    fn integer(&self, opcode: Opcode, a: Value<'m>, b: Value<'m>) -> Option<Value<'m>> {
        let code = &self.code;
        let shift = |opcode| code.llvm_freeze(code.apply(opcode, &[a, b]));
        Some(match opcode {
            AddI => code.add(a, b),
            SubI => code.sub(a, b),
            MulI => code.mul(a, b),
            AndI => code.and(a, b),
            OrI => code.or(a, b),
            XorI => code.xor(a, b),
            ShlI => shift(LlvmShl),
            ShrSI => shift(LlvmAShr),
            ShrUI => shift(LlvmLShr),
            MaxSI => code.llvm_smax(a, b),
            MaxUI => code.llvm_umax(a, b),
            MinSI => code.llvm_smin(a, b),
            MinUI => code.llvm_umin(a, b),
            _ => return None,
        })
    }

    fn division(&mut self, opcode: Opcode, a: Value<'m>, b: Value<'m>) -> Option<Value<'m>> {
        let (ty, is_signed) = (a.ty(), matches!(opcode, DivSI | RemSI | CeilDivSI | FloorDivSI));
        let constant = |lowering: &Self, value| lowering.code.int(ty, value);
        let (zero, one, minus_one) = (constant(self, 0), constant(self, 1), constant(self, -1));
        self.fail_if(self.any(self.code.compare(b, Compare::Eq, zero)), "division by zero", &[]);
        let negates = self.code.compare(b, Compare::Eq, minus_one);
        if is_signed && opcode != RemSI {
            let smallest = constant(self, 1 << (ty.element().bits()? - 1));
            let overflows = self.code.and(negates, self.code.compare(a, Compare::Eq, smallest));
            self.fail_if(self.any(overflows), "signed division overflows", &[]);
        }
        let code = &self.code;
        let quotient = || code.apply(if is_signed { LlvmSDiv } else { LlvmUDiv }, &[a, b]);
        // The truncated quotient, moved by `step` where it is inexact and `applies`.
        let adjusted = |applies: Option<Compare>, step| {
            let quotient = quotient();
            let inexact = code.compare(code.mul(quotient, b), Compare::Ne, a);
            let sign = |how| code.and(inexact, code.compare(code.xor(a, b), how, zero));
            code.select(applies.map_or(inexact, sign), code.add(quotient, step), quotient)
        };
        Some(match opcode {
            DivSI | DivUI => quotient(),
            RemUI => code.llvm_urem(a, b),
            // The processor traps on the smallest number and -1, whose remainder is just 0.
            RemSI => code.llvm_srem(a, code.select(negates, one, b)),
            CeilDivUI => adjusted(None, one),
            CeilDivSI => adjusted(Some(Compare::Sge), one),
            FloorDivSI => adjusted(Some(Compare::Slt), minus_one),
            _ => return None,
        })
    }

    fn extended(&self, opcode: Opcode, operands: &[Value<'m>]) -> Option<Vec<Value<'m>>> {
        let (code, &[a, b]) = (&self.code, operands) else { return None };
        match opcode {
            AddUIExtended => {
                let sum = code.add(a, b);
                Some(vec![sum, code.compare(sum, Compare::Ult, a)])
            }
            MulSIExtended | MulUIExtended => {
                let bits = a.ty().element().bits()?;
                let widen = |value| {
                    code.resize(value, code.ints_like(a.ty(), 2 * bits), opcode == MulSIExtended)
                };
                let product = code.llvm_mul(widen(a), widen(b));
                let amount = code.resize(code.int(a.ty(), bits.into()), product.ty(), false);
                let high = code.llvm_lshr(product, amount);
                Some([product, high].map(|half| code.resize(half, a.ty(), false)).to_vec())
            }
            _ => None,
        }
    }

    fn float(&self, op: Op<'m>, opcode: Opcode) -> Option<Value<'m>> {
        let (code, operands) = (&self.code, self.widened_operands(op));
        let opcode = match opcode {
            CmpF => {
                let predicate = arith::CmpF::of(op)?.predicate();
                return Some(code.compare_floats(operands[0], predicate, operands[1]));
            }
            NegF => LlvmFNeg,
            AddF => LlvmFAdd,
            SubF => LlvmFSub,
            MulF => LlvmFMul,
            DivF => LlvmFDiv,
            RemF => LlvmFRem,
            MaximumF | MinimumF => {
                let bound = |side: usize| {
                    let constant = op.operand(side).constant()?;
                    Some((
                        side,
                        constant
                            .as_splat()
                            .unwrap_or(constant)
                            .as_float()
                            .filter(|it| !it.is_nan())?,
                    ))
                };
                let result = match bound(1).or(bound(0)) {
                    Some((side, number)) => code.bounded(
                        operands[1 - side],
                        (operands[side], number),
                        opcode == MaximumF,
                    ),
                    None => code.extreme(operands[0], operands[1], opcode == MaximumF),
                };
                return Some(code.narrow(result, op.result(0).ty()));
            }
            MaxNumF | MinNumF => {
                // LLVM's `maxnum` gives NaN for a signalling NaN, where the other operand should win.
                let (a, b) = (operands[0], operands[1]);
                let how =
                    if opcode == MaxNumF { FloatCompare::Greater } else { FloatCompare::Less };
                let best = code.select(code.compare_floats(b, how, a), b, a);
                let result =
                    code.select(code.compare_floats(a, FloatCompare::Unordered, a), b, best);
                return Some(code.narrow(result, op.result(0).ty()));
            }
            _ => return None,
        };
        Some(code.narrow(code.apply(opcode, &operands), op.result(0).ty()))
    }

    /// The operands, with narrow floats as `f32`.
    pub(super) fn widened_operands(&self, op: Op<'m>) -> Vec<Value<'m>> {
        op.operands().iter().map(|&value| self.code.widen(self.plain(value), value.ty())).collect()
    }

    fn conversion(&self, op: Op<'m>, opcode: Opcode, value: Value<'m>) -> Option<Value<'m>> {
        let code = &self.code;
        let (from, to) = (op.operand(0).ty(), op.result(0).ty());
        let lowered = code.lower_type(to);
        let rounds_to_nearest =
            op.attribute("roundingmode").and_then(Attribute::as_int).unwrap_or(0) == 0;
        Some(match opcode {
            ExtSI | IndexCast => code.resize(value, lowered, true),
            ExtUI | IndexCastUI | TruncI => code.resize(value, lowered, false),
            Bitcast => code.bitcast(value, lowered),
            UnrealizedCast if value.ty() == lowered && !to.is_memref() => value,
            ExtF | TruncF if rounds_to_nearest => code.narrow(code.widen(value, from), to),
            FPToSI | FPToUI => {
                let integer = code.convert(
                    if opcode == FPToSI { LlvmFPToSI } else { LlvmFPToUI },
                    code.widen(value, from),
                    lowered,
                );
                code.llvm_freeze(integer)
            }
            SIToFP | UIToFP => {
                let (single, double) = (Type::f32(code.context()), Type::f64(code.context()));
                let (value, float) = match to.element().kind() {
                    TypeKind::F32 | TypeKind::F64 => (value, to.element()),
                    // Rounding twice is harmless where the first step is exact or both overflow.
                    kind if kind == TypeKind::F16 || from.element().bits()? <= 24 => {
                        (value, single)
                    }
                    _ => (code.fit_in_double(value, opcode == SIToFP), double),
                };
                code.narrow(
                    code.convert(
                        if opcode == SIToFP { LlvmSIToFP } else { LlvmUIToFP },
                        value,
                        vector_like(to, float),
                    ),
                    to,
                )
            }
            _ => return None,
        })
    }
}
