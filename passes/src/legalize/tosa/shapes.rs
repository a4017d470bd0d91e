//! Values of type `!tosa.shape`, as lists of numbers that are constants wherever they can be.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::tosa::Tosa;
use kerf_dialect::{Size, Sizes};
use kerf_ir::{Attribute, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::number::Number;
use super::operator::{Operator, constant_bits, refined};

#[derive(Default)]
pub(super) struct Shapes<'m> {
    known: FxHashMap<Value<'m>, Sizes<'m>>,
    /// Each op comes after those that it uses.
    ops: Vec<Op<'m>>,
}

impl<'m> Shapes<'m> {
    pub fn of(&mut self, shape: Value<'m>) -> Result<Sizes<'m>> {
        if let Some(sizes) = self.known.get(&shape) {
            return Ok(sizes.clone());
        }
        let op = shape.defining_op().expect("the verifier wants each shape to come from an op");
        let sizes = self.evaluate(Operator::new(op)?)?;
        self.known.insert(shape, sizes.clone());
        self.ops.push(op);
        Ok(sizes)
    }

    pub fn erase_unused(self) {
        self.ops.into_iter().rev().filter(|op| !op.is_used()).for_each(Op::erase);
    }

    fn evaluate(&mut self, op: Operator<'m>) -> Result<Sizes<'m>> {
        let shapes = op.operands().into_iter().filter(|operand| !operand.ty().is_tensor());
        let shapes = shapes.map(|shape| self.of(shape)).collect::<Result<Vec<_>>>()?;
        match (op.kind, &shapes[..]) {
            (Tosa::ConstShape, _) => {
                let values = op.attribute("values").and_then(Attribute::elements);
                let values = values.ok_or_else(|| op.unsupported())?;
                Ok((0..values.len()).map(|at| Size::from(values.bits(at) as i64)).collect())
            }
            (Tosa::Dim, _) => {
                let rank = refined(op.operand(0)).ty().rank().ok_or_else(|| op.unranked())?;
                Ok(Sizes::from_slice(&[Size::dim(op.builder, op.input(0, rank)?, op.axis(rank)?)]))
            }
            (Tosa::ConcatShape, _) => Ok(shapes.into_iter().flatten().collect()),
            (Tosa::SliceShape, [all]) => {
                let [start, size] = [1, 2].map(|operand| constant_bits(op.operand(operand)));
                let part = start
                    .zip(size)
                    .and_then(|(at, size)| all.get(at as usize..(at + size) as usize));
                let message = "`tosa.slice_shape` needs a constant start and size inside its shape";
                part.map(Sizes::from_slice).ok_or_else(|| op.error(message))
            }
            (_, [only]) => only.iter().map(|&size| unary(op, size)).collect(),
            (_, [left, right]) => left.iter().zip(right).map(|(&a, &b)| binary(op, a, b)).collect(),
            _ => Err(op.unsupported()),
        }
    }
}

fn unary<'m>(op: Operator<'m>, size: Size<'m>) -> Result<Size<'m>> {
    if op.kind == Tosa::Exp2Shape {
        op.require(size, Compare::Ult, 63, "2 to the power of {0} is no extent")?;
        return Ok(folded(op, Opcode::ShlI, [1.into(), size], |a, b| a << b));
    }
    op.require(size, Compare::Sgt, 0, "{0} has no logarithm")?;
    match op.kind {
        Tosa::Log2CeilShape => Ok(bit_length(op, size.minus(op.builder, 1))),
        Tosa::Log2FloorShape => Ok(bit_length(op, size).minus(op.builder, 1)),
        _ => Err(op.unsupported()),
    }
}

fn binary<'m>(op: Operator<'m>, a: Size<'m>, b: Size<'m>) -> Result<Size<'m>> {
    let divided = |opcode, fold| {
        op.require(a, Compare::Sge, 0, "a negative extent {0} can't be divided")?;
        op.require(b, Compare::Sgt, 0, "an extent can't be divided by {0}")?;
        Ok(folded(op, opcode, [a, b], fold))
    };
    match op.kind {
        Tosa::AddShape => Ok(a.plus(op.builder, b)),
        Tosa::SubShape => Ok(a.minus(op.builder, b)),
        Tosa::MulShape => Ok(a.times(op.builder, b)),
        Tosa::MaxShape => Ok(folded(op, Opcode::MaxSI, [a, b], i64::max)),
        Tosa::MinShape => Ok(folded(op, Opcode::MinSI, [a, b], i64::min)),
        Tosa::DivFloorShape => divided(Opcode::DivUI, |a, b| a / b),
        Tosa::DivCeilShape => divided(Opcode::CeilDivUI, |a, b| a / b + i64::from(a % b != 0)),
        Tosa::ModShape => divided(Opcode::RemUI, |a, b| a % b),
        _ => Err(op.unsupported()),
    }
}

/// This op on two sizes, or `fold` if both are constants.
pub(super) fn folded<'m>(
    op: Operator<'m>,
    opcode: Opcode,
    sizes: [Size<'m>; 2],
    fold: fn(i64, i64) -> i64,
) -> Size<'m> {
    match sizes.map(Size::constant) {
        [Some(a), Some(b)] => fold(a, b).into(),
        _ => op.builder.apply(opcode, &sizes.map(|size| size.materialize(op.builder))).into(),
    }
}

/// The number of binary digits of a size that is not negative.
pub(super) fn bit_length<'m>(op: Operator<'m>, size: Size<'m>) -> Size<'m> {
    match size {
        Size::Constant(constant) => i64::from(64 - constant.leading_zeros()).into(),
        Size::Value(value) => Number::of(op.builder, value).bit_length().value.into(),
    }
}

/// The specification's `idiv_check`, for a `dividend` that is not negative.
pub(super) fn exact_quotient<'m>(
    op: Operator<'m>,
    dividend: Size<'m>,
    divisor: Size<'m>,
    divisor_name: &str,
) -> Result<Size<'m>> {
    if divisor == 1.into() {
        return Ok(dividend);
    }
    op.require(divisor, Compare::Sgt, 0, &format!("{divisor_name} is {{0}}"))?;
    let quotient = folded(op, Opcode::DivUI, [dividend, divisor], |a, b| a / b);
    let message = format!("{divisor_name} must divide {{0}}, but covers only {{1}}");
    op.require(dividend, Compare::Eq, quotient.times(op.builder, divisor), &message)?;
    Ok(quotient)
}
