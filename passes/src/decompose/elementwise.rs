//! Computation in all its spellings becomes `linalg.generic`.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size};
use kerf_ir::{AffineMap, Attribute, Builder, Op, Result, Type, Value};

use super::{inline, ranked, replace};
use crate::structured::filled;

/// A named op becomes the generic with its maps and body, and scalar inputs move into the body.
pub(super) fn generalize(op: Op<'_>) -> Result<()> {
    let Some(maps) = (op.region_count() == 1).then(|| op.indexing_maps()).flatten() else {
        return Ok(());
    };
    let (operands, body) = (op.operands(), op.body());
    let inputs = operands.len() - body.yielded().len();
    let is_kept = |&operand: &usize| operand >= inputs || operands[operand].ty().rank().is_some();
    let kept: Vec<usize> = (0..operands.len()).filter(is_kept).collect();
    if op.is(Opcode::Generic) && kept.len() == operands.len() {
        return Ok(());
    }
    let values: Vec<Value> = kept.iter().map(|&operand| operands[operand]).collect();
    let maps: Vec<AffineMap> = kept.iter().map(|&operand| maps[operand].clone()).collect();
    let (new_inputs, outputs) = values.split_at(values.len() - body.yielded().len());
    let generic =
        Generic::build(Builder::before(op), new_inputs, outputs, &maps, |builder, elements| {
            let mut arguments = operands.clone();
            kept.iter().zip(elements).for_each(|(&operand, &element)| arguments[operand] = element);
            inline(builder, body, &arguments)
        });
    // The bodies of named ops come from no line of the source.
    generic.walk(|inner| {
        if inner.location().position().is_none() {
            inner.set_location(op.location());
        }
    });
    op.replace_with(&generic.results());
    Ok(())
}

/// An op that works on scalars too, applied to each element.
pub(super) fn map(op: Op<'_>) -> Result<()> {
    let builder = Builder::before(op);
    let inputs: Option<Vec<Value>> = op.operands().into_iter().map(ranked).collect();
    let Some(inputs @ [_, ..]) = inputs.as_deref() else {
        return Err(op.error(format!(
            "`{}` needs the rank of its operands; cast them to ranked types",
            op.name()
        )));
    };
    let types = inputs.iter().map(|input| input.ty()).chain(op.result_types());
    let shapes: Vec<_> = types.filter_map(Type::shape).collect();
    if !shapes.iter().all(|a| shapes.iter().all(|b| crate::shapes_agree(a, b))) {
        return Err(
            op.error(format!("the operands and results of `{}` differ in shape", op.name()))
        );
    }
    let sizes = Size::dims(builder, inputs[0]);
    let outputs: Vec<Value> =
        op.result_types().into_iter().map(|ty| Empty::build(builder, &sizes, ty)).collect();
    let maps = vec![AffineMap::identity(sizes.len()); inputs.len() + outputs.len()];
    let generic = Generic::build(builder, inputs, &outputs, &maps, |body, elements| {
        let types: Vec<Type> = op.result_types().into_iter().map(Type::element).collect();
        if op.is(Opcode::TensorBitcast) {
            return vec![reinterpret(body, elements[0], types[0])];
        }
        let scalar =
            body.op(op.name()).operands(&elements[..inputs.len()]).attributes(&op.attributes());
        scalar.results(&types).build().results().to_vec()
    });
    replace(op, &generic.results());
    Ok(())
}

/// `arith.bitcast` takes only signless integers.
pub(crate) fn reinterpret<'m>(builder: Builder<'m>, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
    let signless = Type::int(builder.context(), ty.bits().unwrap_or(64));
    let convert = |value: Value<'m>, to: Type<'m>| match () {
        () if value.ty() == to => value,
        () if value.ty().is_float() || to.is_float() => builder.bitcast(value, to),
        () => builder.unrealized_cast(value, to),
    };
    convert(convert(value, signless), ty)
}

/// A constant of one value is a fill, which costs no memory once it is fused.
pub(super) fn splat_constant<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let (scalar, ty) = (op.result(0).constant()?.as_splat()?, op.result(0).ty());
    let sizes: Vec<Size> = ty.static_shape()?.into_iter().map(Size::from).collect();
    Some(filled(builder, constant(builder, ty.element(), scalar.to_bits()?), &sizes, ty))
}

/// The number of type `ty` that has these bits.
pub(crate) fn constant<'m>(builder: Builder<'m>, ty: Type<'m>, bits: u64) -> Value<'m> {
    if ty.is_float() || ty.is_index() {
        return builder.constant(Attribute::from_bits(ty, bits));
    }
    // `arith.constant` takes only signless integers.
    let signless = Type::int(builder.context(), ty.bits().unwrap_or(64));
    reinterpret(builder, builder.int(signless, bits as i64), ty)
}

/// `exp(x - max(x)) / sum(exp(x - max(x)))` along one dimension.
pub(super) fn softmax<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let op = linalg::Softmax::of(op)?;
    let (input, output) = (op.input(), op.output());
    let (rank, axis) = (input.ty().rank()?, op.axis());
    let element = Some(input.ty().element())
        .filter(|&element| element.is_float() && element == output.ty().element())?;
    let all = AffineMap::identity(rank);
    let others = AffineMap::projection(rank, (0..rank).filter(|&dim| dim != axis));
    let mut sizes = Size::dims(builder, input);
    let whole = Empty::build(builder, &sizes, input.ty());
    sizes.remove(axis);

    // A long row's sum may be past the range of a narrow format, though no result is.
    let wide = if element.bits()? < 32 { Type::f32(builder.context()) } else { element };
    let resized = |body: Builder<'m>, opcode, x: Value<'m>, ty| match x.ty() == ty {
        true => x,
        false => body.convert(opcode, x, ty),
    };
    let reduce = |opcode, start: Value<'m>, tensor: Value<'m>| {
        let initial = filled(builder, start, &sizes, start.ty());
        let maps = [all.clone(), others.clone()];
        Generic::build(builder, &[tensor], &[initial], &maps, |body, x| {
            vec![body.apply(opcode, &[resized(body, Opcode::ExtF, x[0], start.ty()), x[1]])]
        })
        .result(0)
    };
    let combine =
        |inputs: [Value<'m>; 2], output, each: &dyn Fn(Builder<'m>, &[Value<'m>]) -> Value<'m>| {
            let maps = [all.clone(), others.clone(), all.clone()];
            Generic::build(builder, &inputs, &[output], &maps, |body, x| vec![each(body, &x[..2])])
                .result(0)
        };
    let least = builder.float(element, crate::scalar::float_range(element).0);
    let largest = reduce(Opcode::MaximumF, least, input);
    let powers = combine([input, largest], whole, &|body, x| body.exp(body.apply(Opcode::SubF, x)));
    let sums = reduce(Opcode::AddF, builder.float(wide, 0.0), powers);
    Some(combine([powers, sums], output, &|body, x| {
        let share = body.apply(Opcode::DivF, &[resized(body, Opcode::ExtF, x[0], wide), x[1]]);
        resized(body, Opcode::TruncF, share, element)
    }))
}
