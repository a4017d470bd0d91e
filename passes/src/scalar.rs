//! Builders for arithmetic, checks and loops.

use kerf_dialect::{Expr, Size};
use kerf_ir::{AffineExpr, AffineOp, Attribute, Builder, List, Op, Type, Value};

use crate::marks;

/// The predicates of `arith.cmpi`, in its numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compare {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl Compare {
    /// The predicate of an `arith.cmpi` or `index.cmp`.
    pub fn of(op: Op<'_>) -> Option<Self> {
        use Compare::*;
        let all = [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge];
        match op.attribute("predicate") {
            Some(number) => all.get(number.as_int()? as usize).copied(),
            None => {
                let text = op.attribute("pred")?.to_string();
                all.into_iter().find(|how| text.ends_with(&format!(" {how:?}>").to_lowercase()))
            }
        }
    }

    /// Whether it holds for two sign-extended numbers.
    pub fn holds(self, a: i64, b: i64) -> bool {
        let (signed, unsigned) = (a.cmp(&b), (a as u64).cmp(&(b as u64)));
        match self {
            Self::Eq => signed.is_eq(),
            Self::Ne => signed.is_ne(),
            Self::Slt => signed.is_lt(),
            Self::Sle => signed.is_le(),
            Self::Sgt => signed.is_gt(),
            Self::Sge => signed.is_ge(),
            Self::Ult => unsigned.is_lt(),
            Self::Ule => unsigned.is_le(),
            Self::Ugt => unsigned.is_gt(),
            Self::Uge => unsigned.is_ge(),
        }
    }
}

/// Some predicates of `arith.cmpf`, in its numbering. Only the unordered ones hold for a NaN.
#[derive(Clone, Copy)]
pub(crate) enum FloatCompare {
    Equal = 1,
    Greater = 2,
    AtLeast = 3,
    Less = 4,
    UnorderedOrGreater = 9,
    UnorderedOrLess = 11,
    UnorderedOrUnequal = 13,
    Unordered = 14,
}

/// The least and the greatest value of a float type. Some narrow ones have no infinity.
pub(crate) fn float_range(ty: Type<'_>) -> (f64, f64) {
    let Some(bits @ ..=8) = ty.bits() else { return (f64::NEG_INFINITY, f64::INFINITY) };
    let values = (0..1 << bits).filter_map(|code| Attribute::from_bits(ty, code).as_float());
    values.fold((f64::NAN, f64::NAN), |(least, most), value| (least.min(value), most.max(value)))
}

/// The number of lanes of a vector type.
pub(crate) fn lanes(ty: Type<'_>) -> Option<usize> {
    ty.is_vector().then(|| ty.element_count())?.map(|count| count as usize)
}

/// `element`, in a vector of `ty`'s length if that is one.
pub(crate) fn vector_like<'m>(ty: Type<'m>, element: Type<'m>) -> Type<'m> {
    lanes(ty).map_or(element, |lanes| Type::vector(lanes, element))
}

/// The same bits under a type of another signedness or quantization.
pub(crate) fn relabel<'m>(builder: Builder<'m>, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
    const CAST: &str = "builtin.unrealized_conversion_cast";
    match value.defined_by(CAST).map(Op::operands).as_deref() {
        _ if value.ty() == ty => value,
        Some(&[original]) if original.ty() == ty => original,
        _ => builder.value(CAST, &[value], ty),
    }
}

/// Ops on numbers, or lane by lane on vectors.
pub(crate) trait Scalars<'m>: Copy {
    fn builder(self) -> Builder<'m>;

    /// An op whose result has the type of its first operand.
    fn same(self, name: &str, operands: &[Value<'m>]) -> Value<'m> {
        self.builder().value(name, operands, operands[0].ty())
    }

    /// A constant of type `ty`, which may be a vector of `scalar`.
    fn splat(self, ty: Type<'m>, scalar: Attribute<'m>) -> Value<'m> {
        self.builder().constant(if ty.is_vector() { Attribute::splat(ty, scalar) } else { scalar })
    }

    fn int(self, ty: Type<'m>, value: i64) -> Value<'m> {
        self.splat(ty, Attribute::int(ty.element(), value))
    }

    fn float(self, ty: Type<'m>, value: f64) -> Value<'m> {
        self.splat(ty, Attribute::float(ty.element(), value))
    }

    fn compare(self, a: Value<'m>, how: Compare, b: Value<'m>) -> Value<'m> {
        comparison(self.builder(), "arith.cmpi", how as i64, [a, b])
    }

    fn compare_floats(self, a: Value<'m>, how: FloatCompare, b: Value<'m>) -> Value<'m> {
        comparison(self.builder(), "arith.cmpf", how as i64, [a, b])
    }

    fn select(self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        self.builder().value("arith.select", &[condition, yes, no], yes.ty())
    }

    /// An integer as an `index`.
    fn to_index(self, value: Value<'m>) -> Value<'m> {
        let index = Type::index(self.builder().context());
        if value.ty() == index {
            value
        } else {
            self.builder().value("arith.index_cast", &[value], index)
        }
    }

    /// Fails at run time unless `a how b`, with a message that may quote them as `{0}` and `{1}`.
    fn require(self, a: Size<'m>, how: Compare, b: Size<'m>, message: &str) {
        let builder = self.builder();
        let holds = match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => how.holds(a, b),
            _ => how.holds(0, 0) && (a == b || Expr::from(a).same_as(&b.into())),
        };
        if !holds {
            let condition = self.compare(a.materialize(builder), how, b.materialize(builder));
            builder
                .op("cf.assert")
                .operands(&[condition])
                .attribute("msg", Attribute::string(builder.context(), message))
                .attribute(marks::QUOTES_COMPARISON, Attribute::unit(builder.context()))
                .build();
        }
    }

    /// The value of an affine expression whose dimensions and symbols are these.
    fn affine(self, expression: &AffineExpr, dims: &[Size<'m>], symbols: &[Size<'m>]) -> Size<'m> {
        let builder = self.builder();
        let (op, a, b) = match expression {
            AffineExpr::Dim(at) => return dims[*at],
            AffineExpr::Symbol(at) => return symbols[*at],
            AffineExpr::Constant(constant) => return (*constant).into(),
            AffineExpr::Binary(op, a, b) => {
                (op, self.affine(a, dims, symbols), self.affine(b, dims, symbols))
            }
        };
        if !matches!(op, AffineOp::Add | AffineOp::Mul) {
            self.require(b, Compare::Sge, 1.into(), "the divisor is {0}, but must be at least {1}");
        }
        let divided =
            |name| Size::from(self.same(name, &[a, b].map(|side| side.materialize(builder))));
        match op {
            AffineOp::Add => a.plus(builder, b),
            AffineOp::Mul => a.times(builder, b),
            AffineOp::FloorDiv => divided("arith.floordivsi"),
            AffineOp::CeilDiv => divided("arith.ceildivsi"),
            AffineOp::Mod => a.minus(builder, divided("arith.floordivsi").times(builder, b)),
        }
    }

    /// An `scf.if` whose branches give one value each, of the same type.
    fn if_else(
        self,
        condition: Value<'m>,
        yes: impl FnOnce(Builder<'m>) -> Value<'m>,
        no: impl FnOnce(Builder<'m>) -> Value<'m>,
    ) -> Value<'m> {
        // The result's type is only known once a branch is built.
        let op = self.builder().op("scf.if").operands(&[condition]).results(&[condition.ty()]);
        let op = op.regions(2).build();
        let branches = [0, 1].map(|at| Builder::at_end(op.region(at).add_block(&[])));
        for (branch, value) in branches.into_iter().zip([yes(branches[0]), no(branches[1])]) {
            branch.op("scf.yield").operands(&[value]).build();
            op.result(0).set_type(value.ty());
        }
        op.result(0)
    }

    /// An `scf.for` over `start..end`. Gives the values that `body` carried out of the last trip.
    fn for_loop(
        self,
        [start, end, step]: [Size<'m>; 3],
        initial: &[Value<'m>],
        body: impl FnOnce(Builder<'m>, Value<'m>, &[Value<'m>]) -> List<Value<'m>>,
    ) -> List<Value<'m>> {
        let builder = self.builder();
        let bounds = [start, end, step].map(|bound| bound.materialize(builder));
        let types: Vec<Type> = bounds[..1].iter().chain(initial).map(|value| value.ty()).collect();
        let op = builder.op("scf.for").operands(&bounds).operands(initial).results(&types[1..]);
        let op = op.regions(1).build();
        let block = op.region(0).add_block(&types);
        let carried = body(Builder::at_end(block), block.argument(0), &block.arguments()[1..]);
        Builder::at_end(block).op("scf.yield").operands(&carried).build();
        op.results()
    }
}

impl<'m> Scalars<'m> for Builder<'m> {
    fn builder(self) -> Builder<'m> {
        self
    }
}

fn comparison<'m>(
    builder: Builder<'m>,
    name: &str,
    predicate: i64,
    sides: [Value<'m>; 2],
) -> Value<'m> {
    let context = builder.context();
    let predicate = Attribute::int(Type::int(context, 64), predicate);
    let ty = vector_like(sides[0].ty(), Type::int(context, 1));
    builder.op(name).operands(&sides).attribute("predicate", predicate).value(ty)
}
