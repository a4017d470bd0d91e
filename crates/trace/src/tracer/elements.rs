//! The IR for one element: its type, constants, conversions and arithmetic.

use std::cmp::Ordering;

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

fn compare<'m>(
    builder: Builder<'m>,
    name: &str,
    predicate: usize,
    operands: [Value<'m>; 2],
) -> Value<'m> {
    let predicate = Attribute::int(Type::int(builder.context(), 64), predicate as i64);
    let op = builder.op(name).attribute("predicate", predicate);
    op.operands(&operands).value(Type::int(builder.context(), 1))
}

pub(super) fn compare_integers<'m>(
    builder: Builder<'m>,
    predicate: &str,
    a: Value<'m>,
    b: Value<'m>,
) -> Value<'m> {
    const NAMES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
    let number = NAMES.iter().position(|&name| name == predicate).expect("arith has the predicate");
    compare(builder, "arith.cmpi", number, [a, b])
}

fn compare_floats<'m>(
    builder: Builder<'m>,
    predicate: &str,
    a: Value<'m>,
    b: Value<'m>,
) -> Value<'m> {
    const NUMBERS: [(&str, usize); 4] = [("oeq", 1), ("olt", 4), ("ole", 5), ("une", 13)];
    let found = NUMBERS.iter().find(|(name, _)| *name == predicate).expect("it is in the table");
    compare(builder, "arith.cmpf", found.1, [a, b])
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
    let name = match (from.is_float(), to.is_float(), width(from).cmp(&width(to))) {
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
        (true, true, Ordering::Less) => "arith.extf",
        (true, true, Ordering::Greater) => "arith.truncf",
        (true, false, _) => by_sign(to, "arith.fptosi", "arith.fptoui"),
        (false, true, _) => by_sign(from, "arith.sitofp", "arith.uitofp"),
        (false, false, Ordering::Less) => by_sign(from, "arith.extsi", "arith.extui"),
        (false, false, _) => "arith.trunci",
    };
    Ok(builder.value(name, &[value], ty))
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
    let op = |name, a: Value<'m>, b| builder.value(name, &[a, b], a.ty());
    let choose =
        |condition, a: Value<'m>, b| builder.value("arith.select", &[condition, a, b], a.ty());
    let shift = op("arith.muli", builder.value("arith.index_cast", &[half], byte.ty()), int(4)?);
    let code = op("arith.shrui", byte, shift);
    let steps = convert(builder, op("arith.andi", code, int(7)?), U8, F32)?;
    let magnitude = if matches!(kind, F4E1M2 | F4E1M2X2) {
        op("arith.mulf", steps, float(0.25)?)
    } else {
        // 0, 0.5, 1, 1.5, 2, 3, 4, 6 is the upper envelope of three lines.
        let line = |slope, at_zero| {
            Ok::<_, Diagnostic>(op(
                "arith.addf",
                op("arith.mulf", steps, float(slope)?),
                float(at_zero)?,
            ))
        };
        op(
            "arith.maximumf",
            op("arith.maximumf", line(0.5, 0.0)?, line(1.0, -2.0)?),
            line(2.0, -8.0)?,
        )
    };
    let is_positive = compare_integers(builder, "eq", op("arith.andi", code, int(8)?), int(0)?);
    Ok(choose(is_positive, magnitude, builder.value("arith.negf", &[magnitude], magnitude.ty())))
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Unary {
    Negate,
    Abs,
    /// An op of the `math` dialect, on floats.
    Math(&'static str),
}

impl Unary {
    pub(super) fn build<'m>(
        self,
        builder: Builder<'m>,
        kind: ElementKind,
        a: Value<'m>,
    ) -> Result<Value<'m>> {
        let name = match (self, kind.is_float(), kind.is_signed()) {
            (Self::Negate, true, _) => "arith.negf",
            (Self::Negate, _, true) => {
                return Binary::Subtract.build(
                    builder,
                    kind,
                    constant(builder, kind, Number::Int(0))?,
                    a,
                );
            }
            (Self::Abs, true, _) => "math.absf",
            (Self::Abs, _, true) => "math.absi",
            (Self::Math(name), true, _) => name,
            (Self::Math(name), ..) => {
                return Err(Diagnostic::error(format_args!("{name} needs floats, not {kind}")));
            }
            _ => return Err(Diagnostic::error(format_args!("{kind} has no sign"))),
        };
        Ok(builder.value(name, &[a], a.ty()))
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
        let [float, signed, unsigned] = match self {
            Self::Add => ["addf", "addi", "addi"],
            Self::Subtract => ["subf", "subi", "subi"],
            Self::Multiply => ["mulf", "muli", "muli"],
            Self::Divide => ["divf", "floordivsi", "divui"],
            Self::Minimum => ["minimumf", "minsi", "minui"],
            Self::Maximum => ["maximumf", "maxsi", "maxui"],
            Self::Equal => ["oeq", "eq", "eq"],
            Self::NotEqual => ["une", "ne", "ne"],
            Self::Less => ["olt", "slt", "ult"],
            Self::LessOrEqual => ["ole", "sle", "ule"],
        };
        let is_arithmetic =
            matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide);
        ensure!(kind != Bool || !is_arithmetic, "bools have no arithmetic; cast them first");
        let name = if kind.is_float() {
            float
        } else if kind.is_signed() {
            signed
        } else {
            unsigned
        };
        Ok(match (self.compares(), kind.is_float()) {
            (true, true) => compare_floats(builder, name, a, b),
            (true, false) => compare_integers(builder, name, a, b),
            (false, _) => builder.value(&format!("arith.{name}"), &[a, b], a.ty()),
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
