//! The IR for one element: its type, constants, conversions and arithmetic.

use std::cmp::Ordering;

use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Context, Diagnostic, Result, Type, Value};
use kerf_runtime::ElementKind::{self, *};
use kerf_runtime::Number;

pub(super) fn is_fp4(kind: ElementKind) -> bool {
    matches!(kind, F4E2M1 | F4E1M2 | F4E2M1X2 | F4E1M2X2)
}

/// How many of the elements that a shape counts share one of the IR's.
pub(super) fn per_byte(kind: ElementKind) -> i64 {
    if kind.is_sub_byte() { 2 } else { 1 }
}

/// Integers are signless, as `arith` wants them.
pub(super) fn element_type(context: &Context, kind: ElementKind) -> Result<Type<'_>> {
    match kind {
        F16 | BF16 | F32 | F64 => Type::parse(context, kind.name()),
        Bool => Ok(Type::int(context, 1)),
        I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => Ok(Type::int(context, kind.bits() as u32)),
        _ if is_fp4(kind) => Ok(Type::int(context, 8)),
        _ => Err(Diagnostic::error(format_args!("tensors of {kind} can't be traced"))),
    }
}

/// A function's result says that it is unsigned, so that the caller gets the right kind.
pub(super) fn result_type<'m>(
    context: &'m Context,
    ty: Type<'m>,
    kind: ElementKind,
) -> Result<Type<'m>> {
    if !kind.is_integer() || kind.is_signed() {
        return Ok(ty);
    }
    let element = Type::parse(context, &format!("ui{}", kind.bits()))?;
    Ok(Type::tensor(&ty.shape().unwrap_or_default(), element, None))
}

pub(super) fn constant(
    builder: Builder<'_>,
    kind: ElementKind,
    number: Number,
) -> Result<Value<'_>> {
    let ty = element_type(builder.context(), kind)?;
    let bits = kind.encode(number).map_err(Diagnostic::error)?;
    ensure!(kind.is_float() || kind.decode(bits) == number, "{number} is no value of {kind}");
    Ok(builder.constant(match kind.decode(bits) {
        Number::Float(value) => Attribute::float(ty, value),
        Number::Int(value) => Attribute::int(ty, value as i64),
    }))
}

/// As Rust's `as`, except that a float out of an integer's range gives an undefined value.
pub(super) fn convert<'m>(
    builder: Builder<'m>,
    value: Value<'m>,
    from: ElementKind,
    to: ElementKind,
) -> Result<Value<'m>> {
    let ty = element_type(builder.context(), to)?;
    let width = |kind: ElementKind| if kind == Bool { 1 } else { kind.bits() };
    let by_sign =
        |kind: ElementKind, signed, unsigned| if kind.is_signed() { signed } else { unsigned };
    let opcode = match (from.is_float(), to.is_float(), width(from).cmp(&width(to))) {
        _ if ty == value.ty() => return Ok(value),
        _ if to == Bool => {
            return Binary::NotEqual.build(
                builder,
                from,
                value,
                constant(builder, from, Number::Int(0))?,
            );
        }
        (true, true, Ordering::Equal) => {
            return convert(builder, convert(builder, value, from, F32)?, F32, to);
        }
        (true, true, Ordering::Less) => Opcode::ExtF,
        (true, true, Ordering::Greater) => Opcode::TruncF,
        (true, false, _) => by_sign(to, Opcode::FPToSI, Opcode::FPToUI),
        (false, true, _) => by_sign(from, Opcode::SIToFP, Opcode::UIToFP),
        (false, false, Ordering::Less) => by_sign(from, Opcode::ExtSI, Opcode::ExtUI),
        (false, false, _) => Opcode::TruncI,
    };
    Ok(builder.convert(opcode, value, ty))
}

/// The `f32` of one half of a byte of FP4: the high one where `half` is 1.
pub(super) fn decode_fp4<'m>(
    builder: Builder<'m>,
    kind: ElementKind,
    byte: Value<'m>,
    half: Value<'m>,
) -> Result<Value<'m>> {
    let int = |value: u8| constant(builder, U8, value.into());
    let float = |value: f32| constant(builder, F32, value.into());

    let shift = builder.muli(builder.index_cast(half, byte.ty()), int(4)?);
    let code = builder.shrui(byte, shift);
    let steps = convert(builder, builder.andi(code, int(7)?), U8, F32)?;
    let magnitude = if matches!(kind, F4E1M2 | F4E1M2X2) {
        builder.mulf(steps, float(0.25)?)
    } else {
        // 0, 0.5, 1, 1.5, 2, 3, 4, 6 is the upper envelope of three lines.
        let line = |slope, at_zero| {
            Ok::<_, Diagnostic>(builder.addf(builder.mulf(steps, float(slope)?), float(at_zero)?))
        };
        builder.maximumf(builder.maximumf(line(0.5, 0.0)?, line(1.0, -2.0)?), line(2.0, -8.0)?)
    };
    let is_positive = builder.compare(builder.andi(code, int(8)?), Compare::Eq, int(0)?);
    Ok(builder.select(is_positive, magnitude, builder.negf(magnitude)))
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Unary {
    Negate,
    Abs,
    /// An op of the `math` dialect, on floats.
    Math(Opcode),
}

impl Unary {
    pub(super) fn build<'m>(
        self,
        builder: Builder<'m>,
        kind: ElementKind,
        a: Value<'m>,
    ) -> Result<Value<'m>> {
        let opcode = match (self, kind.is_float(), kind.is_signed()) {
            (Self::Negate, true, _) => Opcode::NegF,
            (Self::Negate, _, true) => {
                return Binary::Subtract.build(
                    builder,
                    kind,
                    constant(builder, kind, Number::Int(0))?,
                    a,
                );
            }
            (Self::Abs, true, _) => Opcode::AbsF,
            (Self::Abs, _, true) => Opcode::AbsI,
            (Self::Math(opcode), true, _) => opcode,
            (Self::Math(opcode), ..) => {
                let name = opcode.name();
                return Err(Diagnostic::error(format_args!("{name} needs floats, not {kind}")));
            }
            _ => return Err(Diagnostic::error(format_args!("{kind} has no sign"))),
        };
        Ok(builder.apply(opcode, &[a]))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

impl Binary {
    pub(super) fn compares(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Less | Self::LessOrEqual)
    }

    pub(super) fn build<'m>(
        self,
        builder: Builder<'m>,
        kind: ElementKind,
        a: Value<'m>,
        b: Value<'m>,
    ) -> Result<Value<'m>> {
        use Opcode::*;
        let is_arithmetic =
            matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide);
        ensure!(kind != Bool || !is_arithmetic, "bools have no arithmetic; cast them first");
        let apply = |float, signed, unsigned| {
            let integer = if kind.is_signed() { signed } else { unsigned };
            builder.apply(if kind.is_float() { float } else { integer }, &[a, b])
        };
        let compare = |float, signed, unsigned| match kind.is_float() {
            true => builder.compare_floats(a, float, b),
            false => builder.compare(a, if kind.is_signed() { signed } else { unsigned }, b),
        };
        Ok(match self {
            Self::Add => apply(AddF, AddI, AddI),
            Self::Subtract => apply(SubF, SubI, SubI),
            Self::Multiply => apply(MulF, MulI, MulI),
            Self::Divide => apply(DivF, FloorDivSI, DivUI),
            Self::Minimum => apply(MinimumF, MinSI, MinUI),
            Self::Maximum => apply(MaximumF, MaxSI, MaxUI),
            Self::Equal => compare(FloatCompare::Equal, Compare::Eq, Compare::Eq),
            Self::NotEqual => compare(FloatCompare::UnorderedOrUnequal, Compare::Ne, Compare::Ne),
            Self::Less => compare(FloatCompare::Less, Compare::Slt, Compare::Ult),
            Self::LessOrEqual => compare(FloatCompare::AtMost, Compare::Sle, Compare::Ule),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reduction {
    Sum,
    Min,
    Max,
}

impl Reduction {
    /// The op that combines two elements, and the result for none.
    pub(super) fn parts(self, kind: ElementKind) -> (Binary, Number) {
        let bits = if kind == Bool { 1 } else { kind.bits() - usize::from(kind.is_signed()) };
        let greatest = (1i128 << bits) - 1;
        let least = if kind.is_signed() { -greatest - 1 } else { 0 };
        match (self, kind.is_float()) {
            (Self::Sum, _) => (Binary::Add, Number::Int(0)),
            (Self::Min, true) => (Binary::Minimum, Number::Float(f64::INFINITY)),
            (Self::Max, true) => (Binary::Maximum, Number::Float(f64::NEG_INFINITY)),
            (Self::Min, false) => (Binary::Minimum, Number::Int(greatest)),
            (Self::Max, false) => (Binary::Maximum, Number::Int(least)),
        }
    }
}
