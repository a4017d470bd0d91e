//! The `math` dialect: intrinsics where they are exact, and the C library for the rest.

use kerf_dialect::Bit;
use kerf_dialect::Opcode::*;
use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_ir::{Op, Result, Type, Value};

use super::Lowering;
use super::control::Range;
use super::types::{lanes, vector_like};

/// The C function on `double` that computes an op.
pub(super) fn library_name(opcode: Opcode) -> Option<&'static str> {
    match opcode {
        PowF | FPowI => Some("pow"),
        Acos | Acosh | Asin | Asinh | Atan | Atan2 | Atanh | Cbrt | Cos | Cosh | Erf | Erfc
        | Exp | Exp2 | ExpM1 | Log | Log10 | Log1p | Log2 | Sin | Sinh | Tan | Tanh => {
            opcode.name().strip_prefix("math.")
        }
        _ => None,
    }
}

impl<'m> Lowering<'m, '_> {
    pub(super) fn math(&mut self, op: Op<'m>) -> Result<()> {
        let operands = self.widened_operands(op);
        let results = match (op.opcode(), library_name(op.opcode())) {
            (SinCos, _) => ["sin", "cos"].map(|name| self.library_call(name, &operands)).to_vec(),
            (IPowI, _) => vec![self.per_lane(&operands, Self::integer_power)?],
            (FPowI, _) => {
                let double = vector_like(operands[0].ty(), Type::f64(op.context()));
                let base = self.code.convert(LlvmFPExt, operands[0], double);
                let exponent = self.code.convert(LlvmSIToFP, operands[1], double);
                let power = self.library_call("pow", &[base, exponent]);
                // As a double, a large exponent is always even.
                let code = &self.code;
                let is_odd = code.resize(operands[1], code.ints_like(double, 1), false);
                vec![code.select(is_odd, code.llvm_copysign(power, base), power)]
            }
            (_, Some(name)) => vec![self.library_call(name, &operands)],
            (_, None) => vec![self.exact(op, &operands).ok_or_else(|| crate::unsupported(op))?],
        };
        for (result, value) in op.results().into_iter().zip(results) {
            self.define(result, self.code.narrow(value, result.ty()));
        }
        Ok(())
    }

    fn exact(&self, op: Op<'m>, operands: &[Value<'m>]) -> Option<Value<'m>> {
        let (code, x) = (&self.code, *operands.first()?);
        let (input, may_poison) = (x, Bit(false));
        let magnitude_is =
            |how, bound| code.compare_floats(code.llvm_fabs(x), how, code.float(x.ty(), bound));
        Some(match op.opcode() {
            Ceil => code.llvm_ceil(x),
            Floor => code.llvm_floor(x),
            Round => code.llvm_round(x),
            RoundEven => code.llvm_roundeven(x),
            Trunc => code.llvm_ftrunc(x),
            Sqrt => code.llvm_sqrt(x),
            CopySign => code.apply(LlvmCopySign, operands),
            CtPop => code.llvm_ctpop(x),
            AbsF => code.llvm_fabs(x),
            // Rounding first to `f32` and then to a narrow type would be wrong near ties.
            Fma if op.operand(0).ty().element().bits()? < 32 => {
                let double = vector_like(x.ty(), Type::f64(op.context()));
                let wide: Vec<_> =
                    operands.iter().map(|&v| code.convert(LlvmFPExt, v, double)).collect();
                code.sum_rounded_to_odd(code.apply(LlvmFMul, &wide[..2]), wide[2])
            }
            Fma => code.apply(LlvmFma, operands),
            Rsqrt => code.llvm_fdiv(code.float(x.ty(), 1.0), code.llvm_sqrt(x)),
            ClampF => code.extreme(code.extreme(x, operands[2], false), operands[1], true),
            AbsI => llvm::NewAbs { input, may_poison }.value(code.builder()),
            Ctlz => llvm::NewCtlz { input, may_poison }.value(code.builder()),
            Cttz => llvm::NewCttz { input, may_poison }.value(code.builder()),
            IsNan => code.compare_floats(x, FloatCompare::Unordered, x),
            IsInf => magnitude_is(FloatCompare::Equal, f64::INFINITY),
            IsFinite => magnitude_is(FloatCompare::Less, f64::INFINITY),
            IsNormal => {
                let is_tiny = magnitude_is(
                    FloatCompare::Less,
                    super::narrow_float::smallest_normal(op.operand(0).ty()),
                );
                code.and(
                    magnitude_is(FloatCompare::Less, f64::INFINITY),
                    code.xor(is_tiny, code.int(is_tiny.ty(), 1)),
                )
            }
            _ => return None,
        })
    }

    fn library_call(&mut self, name: &str, operands: &[Value<'m>]) -> Value<'m> {
        let ty = operands[0].ty().element();
        let name = format!("{name}{}", if ty.bits() == Some(32) { "f" } else { "" });
        self.declare(&name, &format!("{ty} ({})", vec![ty.to_string(); operands.len()].join(", ")));
        self.per_lane(operands, |lowering, lane| {
            Ok(lowering.code.call(Some(&name), lane, &[ty]).result(0))
        })
        .expect("a call always lowers")
    }

    fn per_lane(
        &mut self,
        operands: &[Value<'m>],
        mut scalar: impl FnMut(&mut Self, &[Value<'m>]) -> Result<Value<'m>>,
    ) -> Result<Value<'m>> {
        let ty = operands[0].ty();
        let Some(count) = lanes(ty) else { return scalar(self, operands) };
        let mut results = Vec::new();
        for lane in 0..count {
            let values: Vec<Value> =
                operands.iter().map(|&vector| self.code.lane(vector, lane)).collect();
            results.push(scalar(self, &values)?);
        }
        Ok(self.code.gather_lanes(ty, &results))
    }

    /// Squares and multiplies. A negative exponent gives the truncated reciprocal.
    fn integer_power(&mut self, operands: &[Value<'m>]) -> Result<Value<'m>> {
        let (ty, code) = (operands[0].ty(), &self.code);
        let [base, exponent] = [0, 1].map(|index| code.resize(operands[index], code.i64, true));
        let (zero, one) = (code.index(0), code.index(1));
        let is_negative = code.compare(exponent, Compare::Slt, zero);
        let is_unit = code.compare(code.add(base, one), Compare::Ule, code.index(2));
        let range = Range { start: zero, end: code.index(64), step: one, is_unsigned: false };
        let divides_by_zero = code.and(is_negative, code.compare(base, Compare::Eq, zero));
        self.fail_if(divides_by_zero, "division by zero: zero to a negative power", &[]);
        let results = self.counted_loop(range, &[one, base], |lowering, bit, carried| {
            let (code, power, square) = (&lowering.code, carried[0], carried[1]);
            let is_set = code.resize(code.llvm_lshr(exponent, bit), code.i1, false);
            Ok(vec![code.select(is_set, code.mul(power, square), power), code.mul(square, square)])
        })?;
        let code = &self.code;
        let reciprocal = code.select(is_unit, results[0], zero);
        Ok(code.resize(code.select(is_negative, reciprocal, results[0]), ty, true))
    }
}
