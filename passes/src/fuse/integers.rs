//! Puts products of quantized integers into the form that the processor's dot products take.
//!
//! Importers widen both operands, subtract their zero points, and may sum in 64 bits. All of that
//! wraps around, so in 32 bits `Σ (a + α)(b + β) = Σ ab + α Σ (b + β) + β Σ a` exactly. The first
//! sum is of bytes, and for weights the second is a constant.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size};
use kerf_ir::{AffineExpr, Block, Builder, Type, Use, Value};
use kerf_kernel_rt::Target;
use kerf_kernel_rt::abi::Kind;
use rustc_hash::FxHashMap;

use super::draft::{Draft, Indexed, fill_value, is_on_plain_tensors};
use crate::contraction::{COLUMNS, DEPTH, Dot, Product, arguments_behind, ops_behind};
use crate::structured::filled;

/// How many ops deep a factor is read.
const MAX_DEPTH: usize = 8;
const MAX_READERS: usize = 8;

/// Whether a generic only widens integers and adds others to them.
pub(super) fn only_shifts(generic: &Generic<'_>) -> bool {
    use Opcode::*;
    generic.outputs[0].ty().element().bits() >= Some(16)
        && generic.body().ops().all(|op| matches!(op.opcode(), ExtSI | ExtUI | SubI | LinalgYield))
}

/// Sums in 32 bits where no reader takes more.
pub(super) fn narrow<'m>(product: Product<'m>) {
    let (generic, sum) = (&product.generic, product.tensor(2));
    let is_truncated = |each: &Use<'_>| {
        let reader = Generic::of(each.op).filter(|reader| each.index < reader.inputs.len());
        let is_short =
            |op: kerf_ir::Op<'_>| op.is(Opcode::TruncI) && op.result(0).ty().bits() <= Some(32);
        reader.is_some_and(|reader| reader.body().argument(each.index).users().all(is_short))
    };
    let (builder, wide) = (Builder::before(generic.op), sum.ty().element());
    let is_plain = wide == Type::int(builder.context(), 64) && generic.outputs.len() == 1;
    let Some(start) = fill_value(sum).filter(|_| is_plain && is_on_plain_tensors(generic)) else {
        return;
    };
    let uses = generic.op.result(0).some_uses(MAX_READERS);
    if uses.len() == MAX_READERS || !uses.iter().all(is_truncated) {
        return;
    }
    let (int, sizes) = (Type::int(builder.context(), 32), Size::dims(builder, sum));
    let start = start
        .constant_int()
        .map_or_else(|| builder.trunci(start, int), |it| builder.int(int, it as i32 as i64));
    let starts = filled(builder, start, &sizes, int);
    let short = Generic::build(builder, &generic.inputs, &[starts], &generic.maps, |inside, x| {
        let [a, b] = product.factors.map(|factor| {
            let factor = evaluate(inside, generic.body(), factor, x);
            match extended(factor) {
                Some((source, _)) if source.ty() == int => source,
                _ => inside.trunci(factor, int),
            }
        });
        vec![inside.addi(x[generic.inputs.len()], inside.muli(a, b))]
    });
    let widen = |inside: Builder<'m>, x: &[Value<'m>]| inside.extsi(x[0], wide);
    let result =
        Generic::elementwise(builder, &short.results(), Empty::build(builder, &sizes, wide), widen);
    generic.op.replace_with(&result.results());
}

/// A copy of what `body` computes `value` by, with `arguments` for its own.
fn evaluate<'m>(
    builder: Builder<'m>,
    body: Block<'m>,
    value: Value<'m>,
    arguments: &[Value<'m>],
) -> Value<'m> {
    let mut copies: FxHashMap<_, _> =
        body.arguments().into_iter().zip(arguments.iter().copied()).collect();
    for op in ops_behind(body, value) {
        let copy = builder.copy_mapped(op, |value| *copies.get(&value).unwrap_or(&value));
        copies.extend(op.results().into_iter().zip(copy.results()));
    }
    *copies.get(&value).unwrap_or(&value)
}

/// What `value` is an extension of, and whether that is taken as signed.
fn extended(value: Value<'_>) -> Option<(Value<'_>, bool)> {
    let op = arith::Unary::defining(value)?;
    matches!(op.opcode(), Opcode::ExtSI | Opcode::ExtUI).then(|| (op.input(), op.is(Opcode::ExtSI)))
}

/// A factor that is a byte plus something that stays the same throughout a sum.
#[derive(Clone, Copy)]
struct Shifted {
    is_signed: bool,
    /// What is added, if it is a constant.
    offset: Option<i64>,
    /// Whether only bytes were subtracted. So few of them can't overflow 16 bits.
    is_short: bool,
}

impl Shifted {
    /// Reads the low 32 bits of `value` in terms of `byte`.
    fn of<'m>(value: Value<'m>, byte: Value<'m>, depth: usize) -> Option<Self> {
        let (op, depth, body) = (value.defining_op()?, depth.checked_sub(1)?, byte.block()?);
        let bits = value.ty().bits()?;
        if let Some((source, is_signed)) = extended(value) {
            if source == byte {
                return (byte.ty().bits() == Some(8)).then_some(Self {
                    is_signed,
                    offset: Some(0),
                    is_short: true,
                });
            }
            let (inner, source_bits) = (Self::of(source, byte, depth)?, source.ty().bits()?);
            return (source_bits >= 32 || source_bits >= 16 && is_signed && inner.is_short)
                .then_some(inner);
        }
        if op.is(Opcode::TruncI) && bits >= 32 {
            return Self::of(op.operand(0), byte, depth);
        }
        let difference = arith::Binary::of(op).filter(|op| op.is(Opcode::SubI))?;
        let inner = Self::of(difference.lhs(), byte, depth)?;
        let offset =
            inner.offset.zip(constant(difference.rhs())).and_then(|(a, b)| a.checked_sub(b));
        let offset = offset.filter(|offset| i32::try_from(*offset).is_ok());
        let is_byte = constant(difference.rhs()).is_some_and(|number| number.unsigned_abs() <= 256)
            || extended(difference.rhs()).is_some_and(|(source, _)| source.ty().bits() <= Some(8));
        (!arguments_behind(body, difference.rhs()).contains(&byte.index())).then_some(Self {
            offset,
            is_short: inner.is_short && is_byte,
            ..inner
        })
    }
}

fn constant(value: Value<'_>) -> Option<i64> {
    match extended(value) {
        Some((source, is_signed)) => {
            source.constant_int().filter(|&number| is_signed || number >= 0)
        }
        None => value.constant_int(),
    }
}

/// One side of a product, stored as the dot product wants it.
struct Side<'m> {
    stored: Indexed<'m>,
    is_signed: bool,
    /// What storing has added to each element.
    shift: i64,
    /// Whether the factor is just what is stored.
    is_exact: bool,
}

impl<'m> Side<'m> {
    fn new(product: &Product<'m>, which: usize, found: Shifted, kind: Kind) -> Self {
        let (builder, tensor) = (Builder::before(product.generic.op), product.tensor(which));
        let (byte, short) = (tensor.ty().element(), Type::int(builder.context(), 16));
        let shift = match (kind, found.is_signed) {
            (Kind::I16, _) => found.offset.filter(|offset| offset.abs() <= 256).unwrap_or(0),
            (Kind::U8, true) => 128,
            (Kind::I8, false) => -128,
            _ => 0,
        };
        let mut stored = Indexed::operands(&product.generic).swap_remove(product.operands[which]);
        if kind == Kind::I16 || shift != 0 {
            let sizes = Size::dims(builder, tensor);
            let empty = Empty::build(builder, &sizes, if kind == Kind::I16 { short } else { byte });
            let convert = |inside: Builder<'m>, x: &[Value<'m>]| match kind {
                Kind::I16 => inside
                    .addi(widened(inside, x[0], found.is_signed, short), inside.int(short, shift)),
                _ => inside.xori(x[0], inside.int(byte, -128)),
            };
            stored.tensor = Generic::elementwise(builder, &[tensor], empty, convert).result(0);
        }
        Self { stored, is_signed: kind != Kind::U8, shift, is_exact: found.offset == Some(shift) }
    }

    fn widened(&self, builder: Builder<'m>, element: Value<'m>) -> Value<'m> {
        widened(builder, element, self.is_signed, Type::int(builder.context(), 32))
    }
}

fn widened<'m>(builder: Builder<'m>, value: Value<'m>, is_signed: bool, ty: Type<'m>) -> Value<'m> {
    builder.convert(if is_signed { Opcode::ExtSI } else { Opcode::ExtUI }, value, ty)
}

/// Takes the zero points out of a product of bytes, whose right operand is the one to pack.
pub(super) fn separate_zero_points<'m>(product: &Product<'m>, target: Target) {
    let (generic, body) = (&product.generic, product.generic.body());
    let int = Type::int(generic.op.context(), 32);
    let read = |which: usize| {
        Shifted::of(product.factors[which], body.argument(product.operands[which]), MAX_DEPTH)
    };
    let is_plain = product.tensor(2).ty().element() == int && !product.loops(COLUMNS).is_empty();
    let Some((left, right)) = read(0).zip(read(1)).filter(|_| is_plain) else { return };
    let sides = [
        Side::new(product, 0, left, Dot::of(target, product).left),
        Side::new(product, 1, right, Kind::I8),
    ];

    let (draft, operands) = (Draft::of(generic), Indexed::operands(generic));
    let (stored, sum) =
        (sides.each_ref().map(|side| side.stored.clone()), &operands[product.operands[2]]);
    let products = draft.compute(&stored, sum.clone(), |inside, x| {
        let [a, b] = [0, 1].map(|which| sides[which].widened(inside, x[which]));
        inside.addi(x[2], inside.muli(a, b))
    });
    if sides.iter().all(|side| side.is_exact) {
        return generic.op.replace_with(&[products.tensor]);
    }

    // The total of each side is needed unless the other one is exact.
    let totals = [0, 1].into_iter().filter(|which| !sides[1 - which].is_exact).map(|which| {
        let side = &sides[which];
        let mut loops: Vec<usize> = sum.indices.iter().filter_map(AffineExpr::as_dim).collect();
        loops.retain(|&dim| side.stored.mentions(dim));
        let zeros = draft.zeros(&loops, int);
        draft.compute(&stored[which..=which], zeros, |inside, x| {
            inside.addi(x[1], side.widened(inside, x[0]))
        })
    });
    // The other inputs hold the zero points, which no loop in depth moves.
    let is_parameter = |input: &usize| !product.operands.contains(input) && generic.reads(*input);
    let parameters: Vec<usize> = (0..generic.inputs.len()).filter(is_parameter).collect();
    let mut inputs: Vec<Indexed> =
        parameters.iter().map(|&input| operands[input].clone()).collect();
    inputs.push(products);
    inputs.extend(totals);
    let empty = Empty::build(draft.builder, &Size::dims(draft.builder, sum.tensor), int);
    let result = draft.compute(&inputs, Indexed { tensor: empty, ..sum.clone() }, |inside, x| {
        let mut arguments = vec![inside.int(Type::int(inside.context(), 8), 0); operands.len()];
        parameters.iter().zip(x).for_each(|(&input, &element)| arguments[input] = element);
        let [alpha, beta] = [0, 1].map(|which| {
            (!sides[which].is_exact).then(|| {
                let at_zero = evaluate(inside, body, product.factors[which], &arguments);
                inside.subi(at_zero, inside.int(int, sides[which].shift))
            })
        });
        let (mut sum, totals) = (x[parameters.len()], &x[parameters.len() + 1..inputs.len()]);
        if let Some(beta) = beta {
            sum = inside.addi(sum, inside.muli(beta, totals[0]));
        }
        if let Some(alpha) = alpha {
            let depth = product.extent(DEPTH).expect("a packed operand is static");
            let (depth, total) = (inside.int(int, (depth as i32).into()), totals[totals.len() - 1]);
            let total = beta.map_or(total, |beta| inside.addi(total, inside.muli(beta, depth)));
            sum = inside.addi(sum, inside.muli(alpha, total));
        }
        sum
    });
    generic.op.replace_with(&[result.tensor]);
}
