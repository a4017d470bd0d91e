//! Scalar arithmetic that picks its ops by type: float, signed or unsigned.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

use kerf_dialect::Size;
use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_dialect::vector::vector_like;
use kerf_ir::{Builder, Signedness, Type, TypeKind, Value};

use crate::scalar::relabel;

/// A scalar, and the place where arithmetic on it goes.
#[derive(Clone, Copy)]
pub(super) struct Number<'m> {
    builder: Builder<'m>,
    /// Signless, as `arith` needs it.
    pub value: Value<'m>,
    pub ty: Type<'m>,
}

/// Booleans count, since true is 1.
pub(super) fn is_unsigned(ty: Type<'_>) -> bool {
    matches!(
        ty.element().kind(),
        TypeKind::Integer(1, _) | TypeKind::Integer(_, Signedness::Unsigned)
    )
}

pub(super) fn bits(ty: Type<'_>) -> u32 {
    ty.element().bits().expect("the operator's elements are numbers")
}

/// The least and the greatest value of an integer type.
pub(super) fn int_range(ty: Type<'_>) -> (i128, i128) {
    let count = 1i128 << bits(ty);
    if is_unsigned(ty) { (0, count - 1) } else { (-count / 2, count / 2 - 1) }
}

/// The type in which sums of these types are made: `f32`, `f64`, `i32` or `i64`.
pub(super) fn accumulator<'m>(builder: Builder<'m>, types: &[Type<'m>]) -> Type<'m> {
    let context = builder.context();
    let is_wide = types.iter().any(|&ty| bits(ty) + u32::from(is_unsigned(ty)) > 32);
    match (types.iter().any(|ty| ty.element().is_float()), is_wide) {
        (true, false) => Type::f32(context),
        (true, true) => Type::f64(context),
        (false, _) => Type::int(context, if is_wide { 64 } else { 32 }),
    }
}

fn signless<'m>(builder: Builder<'m>, ty: Type<'m>) -> Type<'m> {
    match ty.element().kind() {
        TypeKind::Integer(bits, _) => vector_like(ty, Type::int(builder.context(), bits)),
        _ => ty,
    }
}

/// What can stand to the right of a [`Number`], and takes its type.
pub(super) trait Operand<'m> {
    fn beside(self, left: Number<'m>) -> Value<'m>;
}

impl<'m> Operand<'m> for Number<'m> {
    fn beside(self, left: Number<'m>) -> Value<'m> {
        Self { builder: left.builder, ..self }.to(left.ty).value
    }
}

impl<'m> Operand<'m> for Value<'m> {
    fn beside(self, left: Number<'m>) -> Value<'m> {
        Number::of(left.builder, self).to(left.ty).value
    }
}

impl<'m> Operand<'m> for Size<'m> {
    fn beside(self, left: Number<'m>) -> Value<'m> {
        match self {
            Self::Constant(constant) => constant.beside(left),
            Self::Value(value) => value.beside(left),
        }
    }
}

impl<'m> Operand<'m> for i64 {
    fn beside(self, left: Number<'m>) -> Value<'m> {
        Number::constant(left.builder, left.ty, self).value
    }
}

impl<'m> Operand<'m> for f64 {
    fn beside(self, left: Number<'m>) -> Value<'m> {
        left.builder.float(left.ty, self)
    }
}

impl<'m> Number<'m> {
    pub fn of(builder: Builder<'m>, value: Value<'m>) -> Self {
        let ty = value.ty();
        Self { builder, value: relabel(builder, value, signless(builder, ty)), ty }
    }

    pub fn constant(builder: Builder<'m>, ty: Type<'m>, number: i64) -> Self {
        let value = match ty.element().is_float() {
            true => builder.float(ty, number as f64),
            false => builder.int(signless(builder, ty), number),
        };
        Self { builder, value, ty }
    }

    /// The value under its own type, as a tensor holds it.
    pub fn stored(self) -> Value<'m> {
        relabel(self.builder, self.value, self.ty)
    }

    /// `other` in this number's type.
    pub fn like(self, other: impl Operand<'m>) -> Self {
        Self { value: other.beside(self), ..self }
    }

    pub fn is_float(self) -> bool {
        self.ty.element().is_float()
    }

    /// The same bits as another integer type.
    pub fn read_as(self, ty: Type<'m>) -> Self {
        Self { ty, ..self }
    }

    /// The result of this op.
    pub fn apply(self, opcode: Opcode) -> Self {
        Self { value: self.builder.apply(opcode, &[self.value]), ..self }
    }

    /// The result of this op on both.
    pub fn combine(self, opcode: Opcode, other: impl Operand<'m>) -> Self {
        Self { value: self.builder.apply(opcode, &[self.value, other.beside(self)]), ..self }
    }

    fn by_type<T>(self, float: T, signed: T, unsigned: T) -> T {
        match (self.is_float(), is_unsigned(self.ty)) {
            (true, _) => float,
            (false, false) => signed,
            (false, true) => unsigned,
        }
    }

    pub fn compare_floats(self, how: FloatCompare, other: impl Operand<'m>) -> Self {
        Self::of(self.builder, self.builder.compare_floats(self.value, how, other.beside(self)))
    }

    fn compare(self, float: FloatCompare, int: [Compare; 2], other: impl Operand<'m>) -> Self {
        let Some(how) = self.by_type(None, Some(int[0]), Some(int[1])) else {
            return self.compare_floats(float, other);
        };
        Self::of(self.builder, self.builder.compare(self.value, how, other.beside(self)))
    }

    pub fn equals(self, other: impl Operand<'m>) -> Self {
        self.compare(FloatCompare::Equal, [Compare::Eq; 2], other)
    }

    /// Unlike the other comparisons, this holds for a NaN.
    pub fn differs(self, other: impl Operand<'m>) -> Self {
        self.compare(FloatCompare::UnorderedOrUnequal, [Compare::Ne; 2], other)
    }

    pub fn is_less(self, other: impl Operand<'m>) -> Self {
        self.compare(FloatCompare::Less, [Compare::Slt, Compare::Ult], other)
    }

    pub fn is_greater(self, other: impl Operand<'m>) -> Self {
        self.compare(FloatCompare::Greater, [Compare::Sgt, Compare::Ugt], other)
    }

    pub fn is_at_least(self, other: impl Operand<'m>) -> Self {
        self.compare(FloatCompare::AtLeast, [Compare::Sge, Compare::Uge], other)
    }

    pub fn is_nan(self) -> Self {
        self.compare_floats(FloatCompare::Unordered, self)
    }

    /// `yes` where this condition holds, and otherwise `no`.
    pub fn select(self, yes: Self, no: impl Operand<'m>) -> Self {
        let yes = Self { builder: self.builder, ..yes };
        Self { value: self.builder.select(self.value, yes.value, no.beside(yes)), ..yes }
    }

    /// The greater of two integers.
    pub fn max(self, other: impl Operand<'m>) -> Self {
        self.combine(if is_unsigned(self.ty) { Opcode::MaxUI } else { Opcode::MaxSI }, other)
    }

    /// The lesser of two integers.
    pub fn min(self, other: impl Operand<'m>) -> Self {
        self.combine(if is_unsigned(self.ty) { Opcode::MinUI } else { Opcode::MinSI }, other)
    }

    /// The nearest value of the integer type `ty`, whose range this number's type includes.
    pub fn saturate(self, ty: Type<'m>) -> Self {
        let (least, greatest) = int_range(ty);
        self.max(least as i64).min(greatest.min(i64::MAX.into()) as i64).to(ty)
    }

    /// The number of binary digits of an integer that is not negative.
    pub fn bit_length(self) -> Self {
        let wide = self.to(Type::int(self.builder.context(), 64));
        (wide.like(64) - wide.apply(Opcode::Ctlz)).to(self.ty)
    }

    /// The number as an amount by which `shifted` can be shifted without poison.
    pub fn as_shift_of(self, shifted: Self) -> Self {
        shifted.like(self).combine(Opcode::MinUI, i64::from(bits(shifted.ty)) - 1)
    }

    /// The specification's `CAST`: integers wrap, floats round to nearest even and then saturate.
    pub fn to(self, element: Type<'m>) -> Self {
        let (from, to) = (self.ty.element(), element.element());
        let ty = vector_like(self.ty, to);
        let (extend, index_cast, to_float) = match is_unsigned(from) {
            true => (Opcode::ExtUI, Opcode::IndexCastUI, Opcode::UIToFP),
            false => (Opcode::ExtSI, Opcode::IndexCast, Opcode::SIToFP),
        };
        let opcode = match (from.is_float(), to.is_float()) {
            _ if from == to => return self,
            // Not every narrow float has a zero.
            (true, _) if bits(to) == 1 => return self.widened().differs(0),
            _ if bits(to) == 1 => return self.differs(0).read_as(ty),
            (true, false) => return self.rounded(ty),
            (true, true) if bits(from).max(bits(to)) < 32 => return self.widened().to(to),
            (true, true) if bits(from) < bits(to) => Opcode::ExtF,
            (true, true) => Opcode::TruncF,
            (false, true) if from.is_index() => {
                return self.to(Type::int(self.builder.context(), 64)).to(to);
            }
            (false, true) => to_float,
            _ if from.is_index() || to.is_index() => index_cast,
            _ if bits(from) < bits(to) => extend,
            _ if bits(from) > bits(to) => Opcode::TruncI,
            _ => return self.read_as(ty),
        };
        self.converted(opcode, ty)
    }

    /// The number in a type of at least 32 bits.
    pub fn widened(self) -> Self {
        self.to(accumulator(self.builder, &[self.ty]))
    }

    fn converted(self, opcode: Opcode, ty: Type<'m>) -> Self {
        let value = self.builder.convert(opcode, self.value, signless(self.builder, ty));
        Self { value, ty, ..self }
    }

    /// The nearest integer of type `ty`, and 0 for NaN.
    fn rounded(self, ty: Type<'m>) -> Self {
        let (real, (least, greatest)) = (self.widened(), int_range(ty));
        // The greatest integer may have more digits than the float.
        let digits = if bits(real.ty) == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let (least, top) = (least as f64, (greatest - (greatest >> digits)) as f64);
        let inside = real.is_nan().select(real.like(0), real);
        let inside = inside.is_greater(least).select(inside, least);
        let inside = inside.is_less(top).select(inside, top);
        let opcode = if is_unsigned(ty) { Opcode::FPToUI } else { Opcode::FPToSI };
        let integer = inside.apply(Opcode::RoundEven).converted(opcode, ty);
        match greatest >> digits {
            0 => integer,
            _ => real.is_greater(top).select(integer.like(greatest as i64), integer),
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $float:ident $signed:ident $unsigned:ident;)*) => {$(
        impl<'m, Right: Operand<'m>> $trait<Right> for Number<'m> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.combine(self.by_type(Opcode::$float, Opcode::$signed, Opcode::$unsigned), right)
            }
        }
    )*};
}

operators! {
    Add add: AddF AddI AddI;
    Sub sub: SubF SubI SubI;
    Mul mul: MulF MulI MulI;
    Div div: DivF DivSI DivUI;
    Shl shl: ShlI ShlI ShlI;
    Shr shr: ShrSI ShrSI ShrUI;
    BitAnd bitand: AndI AndI AndI;
    BitOr bitor: OrI OrI OrI;
    BitXor bitxor: XorI XorI XorI;
}
