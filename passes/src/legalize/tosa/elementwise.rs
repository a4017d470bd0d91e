//! The operators that work on one element of each operand.

use kerf_dialect::arith::FloatCompare;
use kerf_dialect::prelude::*;
use kerf_dialect::tosa::Tosa;
use kerf_ir::{Attribute, Result, Type, Value};

use super::broadcast::{common_sizes, stretch};
use super::loops::tabulate;
use super::number::{Number, bits, int_range, is_unsigned};
use super::operator::{Operator, refined};

pub(super) fn lower<'m>(op: Operator<'m>) -> Result<Value<'m>> {
    if op.operand_count() == 0 || op.result_count() != 1 {
        return Err(op.unsupported());
    }
    let ty = op.input_element(0);
    let unary = |each: &dyn Fn(Number<'m>) -> Number<'m>| broadcast(op, |[x]| each(x));
    let binary =
        |each: fn(Number<'m>, Number<'m>) -> Number<'m>| broadcast(op, |[a, b]| each(a, b));
    let (floats, integers) = (ty.is_float(), !ty.is_float());
    match op.kind {
        Tosa::Add => binary(|a, b| a + b),
        Tosa::Sub => binary(|a, b| a - b),
        Tosa::Mul => multiply(op),
        Tosa::Intdiv => binary(|a, b| a / b),
        Tosa::Maximum => broadcast(op, |[a, b]| maximum(a, b, op.ignores_nan(ty))),
        Tosa::Minimum => broadcast(op, |[a, b]| minimum(a, b, op.ignores_nan(ty))),
        Tosa::Equal => binary(Number::equals),
        Tosa::Greater => binary(Number::is_greater),
        Tosa::GreaterEqual => binary(Number::is_at_least),
        Tosa::Select => broadcast(op, |[condition, yes, no]| condition.select(yes, no)),
        Tosa::Cast => unary(&|x| x),
        Tosa::Clamp => clamp(op),
        Tosa::Negate => negate(op),

        Tosa::Abs if floats => unary(&|x| x.apply(Opcode::AbsF)),
        Tosa::Abs => unary(&|x| if is_unsigned(ty) { x } else { x.max(x.like(0) - x) }),
        Tosa::BitwiseAnd | Tosa::LogicalAnd if integers => binary(|a, b| a & b),
        Tosa::BitwiseOr | Tosa::LogicalOr if integers => binary(|a, b| a | b),
        Tosa::BitwiseXor | Tosa::LogicalXor if integers => binary(|a, b| a ^ b),
        Tosa::BitwiseNot | Tosa::LogicalNot if integers => unary(&|x| x ^ -1),
        Tosa::Clz if integers => unary(&|x| x.apply(Opcode::Ctlz)),
        Tosa::LogicalLeftShift if integers => binary(|a, b| a << b.as_shift_of(a)),
        Tosa::LogicalRightShift if integers => {
            binary(|a, b| a.combine(Opcode::ShrUI, b.as_shift_of(a)))
        }
        Tosa::ArithmeticRightShift if integers && op.flag("round") => binary(shift_rounding),
        Tosa::ArithmeticRightShift if integers => binary(|a, b| a >> b.as_shift_of(a)),

        Tosa::Ceil if floats => unary(&|x| x.apply(Opcode::Ceil)),
        Tosa::Cos if floats => unary(&|x| x.apply(Opcode::Cos)),
        Tosa::Erf if floats => unary(&|x| x.apply(Opcode::Erf)),
        Tosa::Exp if floats => unary(&|x| x.apply(Opcode::Exp)),
        Tosa::Floor if floats => unary(&|x| x.apply(Opcode::Floor)),
        Tosa::Log if floats => unary(&|x| x.apply(Opcode::Log)),
        Tosa::Rsqrt if floats => unary(&|x| x.apply(Opcode::Rsqrt)),
        Tosa::Sin if floats => unary(&|x| x.apply(Opcode::Sin)),
        Tosa::Tanh if floats => unary(&|x| x.apply(Opcode::Tanh)),
        Tosa::Pow if floats => binary(|a, b| a.combine(Opcode::PowF, b)),
        Tosa::Reciprocal if floats => unary(&|x| x.like(1) / x),
        // In a narrow type, the power would overflow while the result is still above zero.
        Tosa::Sigmoid if floats => unary(&|x| {
            let x = x.widened();
            x.like(1) / (x.apply(Opcode::NegF).apply(Opcode::Exp) + 1)
        }),

        Tosa::Other => Err(op.unsupported()),
        _ => Err(op.unsupported_type(ty)),
    }
}

/// Applies `element` to the first `N` operands, stretched to one shape.
pub(super) fn broadcast<'m, const N: usize>(
    op: Operator<'m>,
    element: impl FnOnce([Number<'m>; N]) -> Number<'m>,
) -> Result<Value<'m>> {
    let rank = (0..N).find_map(|operand| refined(op.operand(operand)).ty().rank());
    let rank = rank.map_or_else(|| op.rank(0), Ok)?;
    let tensors = (0..N).map(|operand| op.input(operand, rank)).collect::<Result<Vec<_>>>()?;
    let sizes = common_sizes(op, &tensors);
    let inputs = tensors.iter().map(|&tensor| stretch(op, tensor, &sizes));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    Ok(tabulate(op.builder, &inputs, &sizes, op.element(), |each| {
        element(std::array::from_fn(|operand| each.inputs[operand]))
    }))
}

/// The specification's `apply_max`, which gives the first of two zeros.
pub(super) fn maximum<'m>(a: Number<'m>, b: Number<'m>, ignores_nan: bool) -> Number<'m> {
    if a.is_float() { pick(a.is_at_least(b), a, b, ignores_nan) } else { a.max(b) }
}

/// The specification's `apply_min`, which gives the second of two zeros.
fn minimum<'m>(a: Number<'m>, b: Number<'m>, ignores_nan: bool) -> Number<'m> {
    if a.is_float() { pick(a.is_less(b), a, b, ignores_nan) } else { a.min(b) }
}

/// `a` if it wins the comparison, or if a NaN decides for it.
fn pick<'m>(wins: Number<'m>, a: Number<'m>, b: Number<'m>, ignores_nan: bool) -> Number<'m> {
    (wins | if ignores_nan { b.is_nan() } else { a.is_nan() }).select(a, b)
}

/// `value / 2^amount`, with halves rounded up. Adding the half first could overflow.
fn shift_rounding<'m>(value: Number<'m>, amount: Number<'m>) -> Number<'m> {
    if bits(value.ty) == 1 {
        return value;
    }
    let amount = amount.as_shift_of(value);
    (value >> amount) + (((value << 1) >> amount) & 1)
}

fn multiply(op: Operator<'_>) -> Result<Value<'_>> {
    let ty = op.element();
    match op.scalar_unless_zero(2)?.filter(|_| !ty.is_float()) {
        None => broadcast(op, |[a, b]| a.to(ty) * b),
        Some(shift) => broadcast(op, |[a, b]| {
            let wide = Type::int(op.context(), 64);
            let product = a.to(wide) * b;
            let product = product.read_as(if is_unsigned(a.ty) { op.unsigned(wide) } else { wide });
            shift_rounding(product, product.like(shift))
        }),
    }
}

fn negate(op: Operator<'_>) -> Result<Value<'_>> {
    let ty = op.element();
    let zero_points = [op.zero_point(1, op.input_element(0))?, op.zero_point(2, ty)?];
    broadcast(op, |[x]| match () {
        () if x.is_float() => x.apply(Opcode::NegF),
        () if bits(ty) >= 32 && is_unsigned(ty) => x.like(0),
        () if bits(ty) >= 32 => x.like(0) - x,
        () => {
            let x = x.to(Type::int(op.context(), 32));
            zero_points
                .into_iter()
                .flatten()
                .fold(x.like(0) - x, |sum, zero| sum + zero)
                .saturate(ty)
        }
    })
}

fn clamp(op: Operator<'_>) -> Result<Value<'_>> {
    let ty = op.input_element(0);
    let bounds = ["min_val", "max_val"].map(|name| op.attribute(name));
    if let [Some(low), Some(high)] = bounds.map(|bound| bound.and_then(Attribute::as_float)) {
        // No bound is NaN, so each comparison can say what becomes of one.
        let below =
            if op.ignores_nan(ty) { FloatCompare::UnorderedOrLess } else { FloatCompare::Less };
        return broadcast(op, |[x]| {
            let x = x.compare_floats(below, low).select(x.like(low), x);
            x.is_at_least(high).select(x.like(high), x)
        });
    }
    let [Some(low), Some(high)] = bounds.map(|bound| bound.and_then(Attribute::as_int)) else {
        return Err(op.unsupported_type(ty));
    };
    // The attributes of a quantized type are signless, whatever its codes are.
    let above_least = |bound: i64| (i128::from(bound) - int_range(ty).0).rem_euclid(1 << bits(ty));
    if above_least(low) > above_least(high) {
        return Err(op.error("`min_val` is greater than `max_val`"));
    }
    broadcast(op, |[x]| x.max(low).min(high))
}
