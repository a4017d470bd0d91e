//! The `math` dialect: intrinsics where they are exact, and the C library for the rest.

use kerf_ir::{Attribute, Op, Result, Type, Value};

use super::Lowering;
use super::control::Range;
use super::types::{lanes, vector_like};
use crate::scalar::{Compare, FloatCompare};

const LIBRARY: [&str; 23] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf",
    "erfc", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "sin", "sinh", "tan", "tanh",
];

/// The C function on `double` that computes an op.
pub(super) fn library_name(op_name: &str) -> Option<&str> {
    match op_name.strip_prefix("math.")? {
        "powf" | "fpowi" => Some("pow"),
        name => LIBRARY.contains(&name).then_some(name),
    }
}

impl<'m> Lowering<'m, '_> {
    pub(super) fn math(&mut self, op: Op<'m>) -> Result<()> {
        let operands = self.widened_operands(op);
        let results = match (op.name(), library_name(op.name())) {
            ("math.sincos", _) => {
                ["sin", "cos"].map(|name| self.library_call(name, &operands)).to_vec()
            }
            ("math.ipowi", _) => vec![self.per_lane(&operands, Self::integer_power)?],
            ("math.fpowi", _) => {
                let double = vector_like(operands[0].ty(), Type::f64(op.context()));
                let base = self.code.convert("llvm.fpext", operands[0], double);
                let exponent = self.code.convert("llvm.sitofp", operands[1], double);
                let power = self.library_call("pow", &[base, exponent]);
                // As a double, a large exponent is always even.
                let code = &self.code;
                let is_odd = code.resize(operands[1], code.ints_like(double, 1), false);
                vec![code.select(is_odd, code.same("llvm.intr.copysign", &[power, base]), power)]
            }
            (_, Some(name)) => vec![self.library_call(name, &operands)],
            (name, None) => vec![
                self.exact(op, &name["math.".len()..], &operands)
                    .ok_or_else(|| crate::unsupported(op))?,
            ],
        };
        for (result, value) in op.results().into_iter().zip(results) {
            self.define(result, self.code.narrow(value, result.ty()));
        }
        Ok(())
    }

    fn exact(&self, op: Op<'m>, name: &str, operands: &[Value<'m>]) -> Option<Value<'m>> {
        let (code, x) = (&self.code, *operands.first()?);
        let intrinsic = |name: &str| code.same(&format!("llvm.intr.{name}"), operands);
        let defined_everywhere = |name, flag| {
            code.op(name).operands(&[x]).attribute(flag, Attribute::int(code.i1, 0)).value(x.ty())
        };
        let magnitude_is =
            |how, bound| code.compare_floats(intrinsic("fabs"), how, code.float(x.ty(), bound));
        Some(match name {
            "ceil" | "floor" | "round" | "roundeven" | "trunc" | "sqrt" | "copysign" | "ctpop" => {
                intrinsic(name)
            }
            "absf" => intrinsic("fabs"),
            // Rounding first to `f32` and then to a narrow type would be wrong near ties.
            "fma" if op.operand(0).ty().element().bits()? < 32 => {
                let double = vector_like(x.ty(), Type::f64(op.context()));
                let wide: Vec<_> =
                    operands.iter().map(|&v| code.convert("llvm.fpext", v, double)).collect();
                code.sum_rounded_to_odd(code.same("llvm.fmul", &wide[..2]), wide[2])
            }
            "fma" => intrinsic("fma"),
            "rsqrt" => code.same("llvm.fdiv", &[code.float(x.ty(), 1.0), intrinsic("sqrt")]),
            "clampf" => code.extreme(code.extreme(x, operands[2], false), operands[1], true),
            "absi" => defined_everywhere("llvm.intr.abs", "is_int_min_poison"),
            "ctlz" => defined_everywhere("llvm.intr.ctlz", "is_zero_poison"),
            "cttz" => defined_everywhere("llvm.intr.cttz", "is_zero_poison"),
            "isnan" => code.compare_floats(x, FloatCompare::Unordered, x),
            "isinf" => magnitude_is(FloatCompare::Equal, f64::INFINITY),
            "isfinite" => magnitude_is(FloatCompare::Less, f64::INFINITY),
            "isnormal" => {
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
            let is_set = code.resize(code.same("llvm.lshr", &[exponent, bit]), code.i1, false);
            Ok(vec![code.select(is_set, code.mul(power, square), power), code.mul(square, square)])
        })?;
        let code = &self.code;
        let reciprocal = code.select(is_unit, results[0], zero);
        Ok(code.resize(code.select(is_negative, reciprocal, results[0]), ty, true))
    }
}
