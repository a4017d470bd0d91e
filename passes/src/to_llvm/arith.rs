//! The `arith` and `index` dialects.
//!
//! Overflow and fast-math flags are dropped, and what may still be poison is frozen: a bounds check
//! on a poison index would otherwise prove nothing.

use kerf_ir::{Attribute, Op, Result, Type, TypeKind, Value};

use super::code::Code;
use super::types::vector_like;
use super::{Lowered, Lowering};
use crate::scalar::{Compare, FloatCompare};

/// The name of an `arith` op, or of the one that an `index` op equals, without the dialect.
fn arith_name(op: Op<'_>) -> String {
    match op.name().split_once('.') {
        Some(("index", "casts")) => "index_cast".to_owned(),
        Some(("index", "castu")) => "index_castui".to_owned(),
        Some(("index", name)) => format!("{name}i"),
        Some((_, name)) => name.to_owned(),
        None => String::new(),
    }
}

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
}

impl<'m> Lowering<'m, '_> {
    pub(super) fn arith(&mut self, op: Op<'m>) -> Result<()> {
        let is_plain = |value: &Value<'m>| {
            value.constant().is_some() || matches!(self.values[value], Lowered::Plain(_))
        };
        let results = match op.operands().iter().all(is_plain) && op.result_count() > 0 {
            true => self.arith_results(op, &arith_name(op)),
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

    fn arith_results(&mut self, op: Op<'m>, name: &str) -> Option<Vec<Value<'m>>> {
        let operands = self.plains(&op.operands());
        let ty = self.code.lower_type(op.result(0).ty());
        if let Some(results) = self.extended(name, &operands) {
            return Some(results);
        }
        let result = match (name, &operands[..]) {
            ("poison", []) => self.code.int(ty, 0),
            ("bool.constanti", []) => self.code.constant_from(op.attribute("value")?),
            ("sizeofi", []) => self.code.index(64),
            ("select", &[condition, yes, no]) => self.code.select(condition, yes, no),
            (_, &[value]) if name != "negf" => self.conversion(op, name, value)?,
            _ if op.operands().first()?.ty().element().is_float() => self.float(op, name)?,
            ("cmpi", &[a, b]) => self.code.compare(a, Compare::of(op)?, b),
            (_, &[a, b]) if name.contains("div") || name.starts_with("rem") => {
                self.division(name, a, b)?
            }
            (_, &[a, b]) => self.integer(name, a, b)?,
            _ => return None,
        };
        Some(vec![result])
    }

    fn integer(&self, name: &str, a: Value<'m>, b: Value<'m>) -> Option<Value<'m>> {
        let code = &self.code;
        let shift = |name| code.same("llvm.freeze", &[code.same(name, &[a, b])]);
        Some(match name {
            "addi" => code.add(a, b),
            "subi" => code.sub(a, b),
            "muli" => code.mul(a, b),
            "andi" => code.and(a, b),
            "ori" => code.or(a, b),
            "xori" => code.xor(a, b),
            "shli" => shift("llvm.shl"),
            "shrsi" => shift("llvm.ashr"),
            "shrui" => shift("llvm.lshr"),
            "maxsi" => code.same("llvm.intr.smax", &[a, b]),
            "maxui" => code.same("llvm.intr.umax", &[a, b]),
            "minsi" => code.same("llvm.intr.smin", &[a, b]),
            "minui" => code.same("llvm.intr.umin", &[a, b]),
            _ => return None,
        })
    }

    fn division(&mut self, name: &str, a: Value<'m>, b: Value<'m>) -> Option<Value<'m>> {
        let (ty, is_signed) = (a.ty(), name.ends_with("si"));
        let constant = |lowering: &Self, value| lowering.code.int(ty, value);
        let (zero, one, minus_one) = (constant(self, 0), constant(self, 1), constant(self, -1));
        self.fail_if(self.any(self.code.compare(b, Compare::Eq, zero)), "division by zero", &[]);
        let negates = self.code.compare(b, Compare::Eq, minus_one);
        if is_signed && name != "remsi" {
            let smallest = constant(self, 1 << (ty.element().bits()? - 1));
            let overflows = self.code.and(negates, self.code.compare(a, Compare::Eq, smallest));
            self.fail_if(self.any(overflows), "signed division overflows", &[]);
        }
        let code = &self.code;
        let quotient = || code.same(if is_signed { "llvm.sdiv" } else { "llvm.udiv" }, &[a, b]);
        // The truncated quotient, moved by `step` where it is inexact and `applies`.
        let adjusted = |applies: Option<Compare>, step| {
            let quotient = quotient();
            let inexact = code.compare(code.mul(quotient, b), Compare::Ne, a);
            let sign = |how| code.and(inexact, code.compare(code.xor(a, b), how, zero));
            code.select(applies.map_or(inexact, sign), code.add(quotient, step), quotient)
        };
        Some(match name {
            "divsi" | "divui" => quotient(),
            "remui" => code.same("llvm.urem", &[a, b]),
            // The processor traps on the smallest number and -1, whose remainder is just 0.
            "remsi" => code.same("llvm.srem", &[a, code.select(negates, one, b)]),
            "ceildivui" => adjusted(None, one),
            "ceildivsi" => adjusted(Some(Compare::Sge), one),
            "floordivsi" => adjusted(Some(Compare::Slt), minus_one),
            _ => return None,
        })
    }

    fn extended(&self, name: &str, operands: &[Value<'m>]) -> Option<Vec<Value<'m>>> {
        let (code, &[a, b]) = (&self.code, operands) else { return None };
        match name {
            "addui_extended" => {
                let sum = code.add(a, b);
                Some(vec![sum, code.compare(sum, Compare::Ult, a)])
            }
            "mulsi_extended" | "mului_extended" => {
                let bits = a.ty().element().bits()?;
                let widen = |value| {
                    code.resize(value, code.ints_like(a.ty(), 2 * bits), name == "mulsi_extended")
                };
                let product = code.same("llvm.mul", &[widen(a), widen(b)]);
                let amount = code.resize(code.int(a.ty(), bits.into()), product.ty(), false);
                let high = code.same("llvm.lshr", &[product, amount]);
                Some([product, high].map(|half| code.resize(half, a.ty(), false)).to_vec())
            }
            _ => None,
        }
    }

    fn float(&self, op: Op<'m>, name: &str) -> Option<Value<'m>> {
        let (code, operands) = (&self.code, self.widened_operands(op));
        let name = match name {
            "cmpf" => {
                let predicate = op.attribute("predicate")?.as_int()?;
                return Some(code.comparison("llvm.fcmp", predicate, operands[0], operands[1]));
            }
            "negf" => "llvm.fneg",
            "addf" => "llvm.fadd",
            "subf" => "llvm.fsub",
            "mulf" => "llvm.fmul",
            "divf" => "llvm.fdiv",
            "remf" => "llvm.frem",
            "maximumf" | "minimumf" => {
                let result = code.extreme(operands[0], operands[1], name == "maximumf");
                return Some(code.narrow(result, op.result(0).ty()));
            }
            "maxnumf" | "minnumf" => {
                // LLVM's `maxnum` gives NaN for a signalling NaN, where the other operand should win.
                let (a, b) = (operands[0], operands[1]);
                let how =
                    if name == "maxnumf" { FloatCompare::Greater } else { FloatCompare::Less };
                let best = code.select(code.compare_floats(b, how, a), b, a);
                let result =
                    code.select(code.compare_floats(a, FloatCompare::Unordered, a), b, best);
                return Some(code.narrow(result, op.result(0).ty()));
            }
            _ => return None,
        };
        Some(code.narrow(code.same(name, &operands), op.result(0).ty()))
    }

    /// The operands, with narrow floats as `f32`.
    pub(super) fn widened_operands(&self, op: Op<'m>) -> Vec<Value<'m>> {
        op.operands().iter().map(|&value| self.code.widen(self.plain(value), value.ty())).collect()
    }

    fn conversion(&self, op: Op<'m>, name: &str, value: Value<'m>) -> Option<Value<'m>> {
        let code = &self.code;
        let (from, to) = (op.operand(0).ty(), op.result(0).ty());
        let lowered = code.lower_type(to);
        let rounds_to_nearest =
            op.attribute("roundingmode").and_then(Attribute::as_int).unwrap_or(0) == 0;
        Some(match name {
            "extsi" | "index_cast" => code.resize(value, lowered, true),
            "extui" | "index_castui" | "trunci" => code.resize(value, lowered, false),
            "bitcast" => code.bitcast(value, lowered),
            "unrealized_conversion_cast" if value.ty() == lowered && !to.is_memref() => value,
            "extf" | "truncf" if rounds_to_nearest => code.narrow(code.widen(value, from), to),
            "fptosi" | "fptoui" => {
                let integer =
                    code.convert(&format!("llvm.{name}"), code.widen(value, from), lowered);
                code.same("llvm.freeze", &[integer])
            }
            "sitofp" | "uitofp" => {
                let (single, double) = (Type::f32(code.context()), Type::f64(code.context()));
                let (value, float) = match to.element().kind() {
                    TypeKind::F32 | TypeKind::F64 => (value, to.element()),
                    // Rounding twice is harmless where the first step is exact or both overflow.
                    kind if kind == TypeKind::F16 || from.element().bits()? <= 24 => {
                        (value, single)
                    }
                    _ => (code.fit_in_double(value, name == "sitofp"), double),
                };
                code.narrow(
                    code.convert(&format!("llvm.{name}"), value, vector_like(to, float)),
                    to,
                )
            }
            _ => return None,
        })
    }
}
