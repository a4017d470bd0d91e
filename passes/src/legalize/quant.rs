//! Quantized types become their integer codes, and `quant`'s casts arithmetic on them.
//!
//! Upstream's `lower-quant-ops` truncates and doesn't always clamp. Here each step is rounded to
//! the expressed type, a code to nearest even, and NaN gets the zero point.

use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size};
use kerf_ir::{
    AffineExpr, AffineMap, AffineOp, Attribute, Builder, Context, Module, Op, Quantized,
    QuantizedAxis, Result, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::scalar::{Checked, relabel};

pub(super) fn run(module: &Module) -> Result<()> {
    let mut casts = Vec::new();
    let mut stripper = Stripper { context: module.context(), known: FxHashMap::default() };
    module.op().walk(|op| {
        if op.dialect() == "quant" {
            let sides = [op.operand(0), op.result(0)];
            casts.push((op, sides.iter().find_map(|side| side.ty().element().quantized())));
        }
    });
    let mut relabels = Vec::new();
    for op in module.op().descendants() {
        stripper.retype(op);
        // Lowering `tosa` leaves casts between quantized types and their codes.
        if op.is(Opcode::UnrealizedCast) {
            relabels.push(op);
        }
    }
    for op in relabels {
        if op.operands().iter().map(|operand| operand.ty()).eq(op.result_types()) {
            op.replace_with(&op.operands());
        }
    }
    for (op, quantized) in casts {
        let quantized = quantized.ok_or_else(|| crate::unsupported(op))?;
        op.replace_with(&[lower(op, &quantized)?]);
    }
    Ok(())
}

/// The type of the codes of a quantized element type. Any other is its own storage.
pub(super) fn storage_type<'c>(context: &'c Context, element: Type<'c>) -> Type<'c> {
    let Some(Quantized { bits, is_signed, .. }) = element.quantized() else { return element };
    let codes = format!("{}i{bits}", if is_signed { "" } else { "u" });
    Type::parse(context, &codes).unwrap_or(element)
}

struct Stripper<'c> {
    context: &'c Context,
    known: FxHashMap<Type<'c>, Type<'c>>,
}

impl<'c> Stripper<'c> {
    fn retype(&mut self, op: Op<'c>) {
        for value in op.results().into_iter().chain(op.blocks().flat_map(|block| block.arguments()))
        {
            let stripped = self.strip(value.ty());
            if stripped != value.ty() {
                value.set_type(stripped);
            }
        }
        let typed = match op.opcode() {
            Opcode::Func => "function_type",
            Opcode::Global => "type",
            _ => return,
        };
        if let Some(ty) = op.attribute(typed).and_then(Attribute::as_type) {
            op.set_attribute(typed, Attribute::of_type(self.strip(ty)));
        }
    }

    fn strip(&mut self, ty: Type<'c>) -> Type<'c> {
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let stripped = if let Some((inputs, results)) = ty.signature() {
            let [inputs, results]: [Vec<_>; 2] =
                [inputs, results].map(|all| all.into_iter().map(|each| self.strip(each)).collect());
            Type::function(self.context, &inputs, &results)
        } else if ty.element().quantized().is_some() {
            // By text, which keeps whatever else the type has: rank, layout, encoding.
            let codes = storage_type(self.context, ty.element()).to_string();
            let text = ty.to_string().replacen(&ty.element().to_string(), &codes, 1);
            Type::parse(self.context, &text).unwrap_or(ty)
        } else {
            ty
        };
        self.known.insert(ty, stripped);
        stripped
    }
}

/// The cast's result. Its operand and result already have their stripped types.
fn lower<'m>(op: Op<'m>, quantized: &Quantized<'m>) -> Result<Value<'m>> {
    let (builder, source, ty) = (Builder::before(op), op.operand(0), op.result(0).ty());
    if op.is(Opcode::SCast) {
        return Ok(relabel(builder, source, ty));
    }
    let convert = if op.is(Opcode::QCast) { quantize } else { dequantize };
    let convert = |body, x: &[Value<'m>]| {
        relabel(body, convert(body, quantized, [x[0], x[1], x[2]]), ty.element())
    };
    let scales = quantized.parameters.iter().map(|&(scale, _)| scale).collect::<Vec<_>>();
    let zeros = quantized.parameters.iter().map(|&(_, zero)| zero as f64).collect::<Vec<_>>();
    if !ty.is_tensor() {
        let [scale, zero] =
            [scales[0], zeros[0]].map(|each| builder.float(quantized.expressed, each));
        return Ok(convert(builder, &[source, scale, zero]));
    }

    let unranked = || op.error(format!("`{}` needs a ranked tensor to be compiled", op.name()));
    let source = crate::decompose::ranked(source).ok_or_else(unranked)?;
    let rank = source.ty().rank().ok_or_else(unranked)?;
    let sizes = Size::dims(builder, source);
    let mut indices = Vec::new();
    for &QuantizedAxis { axis, block_size, blocks } in &quantized.axes {
        let extent = *sizes.get(axis).ok_or_else(|| crate::unsupported(op))?;
        let by_block = |op| match block_size {
            1 => AffineExpr::Dim(axis),
            _ => AffineExpr::binary(op, AffineExpr::Dim(axis), AffineExpr::Constant(block_size)),
        };
        let found = builder.affine(&by_block(AffineOp::CeilDiv), &vec![extent; rank], &[]);
        builder.require(
            found,
            Compare::Eq,
            blocks.into(),
            "the tensor has {0} channels, but its type has {1}",
        );
        indices.push(by_block(AffineOp::FloorDiv));
    }
    let (all, by_block) = (AffineMap::identity(rank), AffineMap::new(rank, indices));
    let inputs = [source, table(builder, quantized, &scales), table(builder, quantized, &zeros)];
    let maps = [all.clone(), by_block.clone(), by_block, all];
    let output = Empty::build(builder, &sizes, ty);
    let converted =
        Generic::build(builder, &inputs, &[output], &maps, |body, x| vec![convert(body, x)]);
    Ok(kerf_dialect::Cast::build(builder, converted.result(0), ty))
}

/// One number for each block: a scalar if there is just the one.
fn table<'m>(builder: Builder<'m>, quantized: &Quantized<'m>, numbers: &[f64]) -> Value<'m> {
    if quantized.axes.is_empty() {
        return builder.float(quantized.expressed, numbers[0]);
    }
    let shape: Vec<_> = quantized.axes.iter().map(|each| Some(each.blocks)).collect();
    let numbers: Vec<_> =
        numbers.iter().map(|&each| Attribute::float(quantized.expressed, each)).collect();
    let ty = Type::tensor(&shape, quantized.expressed, None);
    builder.constant(Attribute::dense_of(ty, &numbers).expect("there is a number for each block"))
}

/// `clamp(roundeven(real / scale + zero))`
fn quantize<'m>(
    body: Builder<'m>,
    quantized: &Quantized<'m>,
    [real, scale, zero]: [Value<'m>; 3],
) -> Value<'m> {
    let context = body.context();
    let code = body.addf(body.divf(real, scale), zero);
    let code = body.select(body.compare_floats(code, FloatCompare::Unordered, code), zero, code);

    // The bounds must be exact, which `f32` manages up to 24 bits.
    let is_wide = quantized.bits > 24 || code.ty().bits() > Some(32);
    let (float, width) = if is_wide { (Type::f64(context), 64) } else { (Type::f32(context), 32) };
    let code = if code.ty().bits() < float.bits() { body.extf(code, float) } else { code };
    let code = body.roundeven(code);
    let code = body.maximumf(code, body.float(code.ty(), quantized.range.0 as f64));
    let code = body.minimumf(code, body.float(code.ty(), quantized.range.1 as f64));
    let code = body.fptosi(code, Type::int(context, width));
    body.trunci(code, Type::int(context, quantized.bits))
}

/// `(code − zero) · scale`
fn dequantize<'m>(
    body: Builder<'m>,
    quantized: &Quantized<'m>,
    [code, scale, zero]: [Value<'m>; 3],
) -> Value<'m> {
    let code = relabel(body, code, Type::int(body.context(), quantized.bits));
    let to_float = if quantized.is_signed { Opcode::SIToFP } else { Opcode::UIToFP };
    let code = body.value(to_float, &[code], quantized.expressed);
    body.mulf(body.subf(code, zero), scale)
}
