//! Run-time checks, and what several stages do with numbers.

use kerf_dialect::arith::Compare;
use kerf_dialect::cf::NewAssert;
use kerf_dialect::prelude::*;
use kerf_dialect::{Expr, Size};
use kerf_ir::{AffineExpr, AffineOp, Attribute, Builder, Op, Type, Value};

use crate::marks;

/// The least and the greatest value of a float type. Some narrow ones have no infinity.
pub(crate) fn float_range(ty: Type<'_>) -> (f64, f64) {
    let Some(bits @ ..=8) = ty.bits() else { return (f64::NEG_INFINITY, f64::INFINITY) };
    let values = (0..1 << bits).filter_map(|code| Attribute::from_bits(ty, code).as_float());
    values.fold((f64::NAN, f64::NAN), |(least, most), value| (least.min(value), most.max(value)))
}

/// The same bits under a type of another signedness or quantization.
pub(crate) fn relabel<'m>(builder: Builder<'m>, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
    match value.defined_by(Opcode::UnrealizedCast).map(Op::operands).as_deref() {
        _ if value.ty() == ty => value,
        Some(&[original]) if original.ty() == ty => original,
        _ => builder.unrealized_cast(value, ty),
    }
}

/// Builds what may fail at run time.
pub(crate) trait Checked<'m> {
    /// Fails at run time unless `a how b`, with a message that may quote them as `{0}` and `{1}`.
    fn require(self, a: Size<'m>, how: Compare, b: Size<'m>, message: &str);

    /// The value of an affine expression whose dimensions and symbols are these.
    fn affine(self, expression: &AffineExpr, dims: &[Size<'m>], symbols: &[Size<'m>]) -> Size<'m>;
}

impl<'m> Checked<'m> for Builder<'m> {
    fn require(self, a: Size<'m>, how: Compare, b: Size<'m>, message: &str) {
        let holds = match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => how.holds(a, b),
            _ => how.holds(0, 0) && (a == b || Expr::from(a).same_as(&b.into())),
        };
        if !holds {
            let condition = self.compare(a.materialize(self), how, b.materialize(self));
            let assertion = NewAssert { condition, message }.build(self);
            assertion.set_attribute(marks::QUOTES_COMPARISON, Attribute::unit(self.context()));
        }
    }

    fn affine(self, expression: &AffineExpr, dims: &[Size<'m>], symbols: &[Size<'m>]) -> Size<'m> {
        let (op, a, b) = match expression {
            AffineExpr::Dim(at) => return dims[*at],
            AffineExpr::Symbol(at) => return symbols[*at],
            AffineExpr::Constant(constant) => return (*constant).into(),
            AffineExpr::Binary(op, a, b) => {
                (op, self.affine(a, dims, symbols), self.affine(b, dims, symbols))
            }
        };
        let divided = |opcode| {
            self.require(b, Compare::Sge, 1.into(), "the divisor is {0}, but must be at least {1}");
            Size::from(self.apply(opcode, &[a, b].map(|side| side.materialize(self))))
        };
        match op {
            AffineOp::Add => a.plus(self, b),
            AffineOp::Mul => a.times(self, b),
            AffineOp::FloorDiv => divided(Opcode::FloorDivSI),
            AffineOp::CeilDiv => divided(Opcode::CeilDivSI),
            AffineOp::Mod => a.minus(self, divided(Opcode::FloorDivSI).times(self, b)),
        }
    }
}

/// Roughly the instructions that an op becomes.
pub(crate) fn weight(op: Op<'_>) -> usize {
    match op.opcode() {
        Opcode::Constant | Opcode::LinalgYield | Opcode::LinalgIndex => 0,
        Opcode::AbsF | Opcode::Fma | Opcode::Sqrt | Opcode::Rsqrt => 2,
        _ if op.dialect() == "math" => 20,
        _ => 1,
    }
}

/// Whether an op only computes numbers from numbers, and never fails.
pub(crate) fn is_total(op: Op<'_>) -> bool {
    let may_fail = op.opcode().divides() || op.is(Opcode::IPowI);
    matches!(op.dialect(), "arith" | "math")
        && !may_fail
        && op.result_types().iter().all(|ty| ty.bits().is_some_and(|bits| bits <= 64))
}

/// `extent / divisor`, rounded down.
pub(crate) fn quotient<'m>(builder: Builder<'m>, extent: Size<'m>, divisor: i64) -> Size<'m> {
    match extent {
        _ if divisor == 1 => extent,
        Size::Constant(extent) => (extent / divisor).into(),
        Size::Value(extent) => builder.divui(extent, builder.index(divisor)).into(),
    }
}
