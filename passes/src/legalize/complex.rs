//! A `complex<f32>` becomes an `i64` that holds both parts, as it does in memory. Whatever only
//! moves elements then works as it is.
//!
//! A public function takes and returns the parts in a last dimension of 2.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Extract, FromElements, Size};
use kerf_ir::{AffineExpr, AffineMap, Attribute, Builder, Module, Op, Result, Type, Value};

/// Named ops say what they compute by their types. Upstream's formulas leave only `create`, `re` and `im`.
const TO_PARTS: &str =
    "linalg-generalize-named-ops,convert-complex-to-standard{complex-range=improved}";

/// Whether it is a `complex<f32>`, or a tensor of them.
pub fn is_packable_complex(ty: Type<'_>) -> bool {
    let is_single =
        ty.element().complex_part().is_some_and(|part| part.bits() == Some(32) && part.is_float());
    is_single && (ty == ty.element() || ty.is_tensor() && ty.rank().is_some())
}

fn values(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.results().into_iter().chain(op.blocks().flat_map(|block| block.arguments()))
}

pub(super) fn run(module: &mut Module) -> Result<()> {
    let (mut has_single, mut has_other) = (false, false);
    module.op().walk(|op| {
        for ty in values(op).map(Value::ty).filter(|ty| ty.element().complex_part().is_some()) {
            *if is_packable_complex(ty) { &mut has_single } else { &mut has_other } = true;
        }
    });
    if !has_single || has_other {
        return Ok(());
    }
    module.run_upstream(TO_PARTS)?;
    let called: Vec<_> = module
        .op()
        .descendants()
        .iter()
        .filter_map(|op| op.attribute("callee")?.as_str())
        .collect();
    let is_entry = |op: &Op<'_>| op.symbol_name().is_some_and(|name| !called.contains(&name));
    let (entries, inner): (Vec<_>, Vec<_>) = module.functions().into_iter().partition(is_entry);
    for op in module.op().descendants() {
        if op.dialect() == "complex"
            || op.is(Opcode::Constant) && is_packable_complex(op.result(0).ty())
        {
            op.replace_with(&[lower(op).ok_or_else(|| crate::unsupported(op))?]);
        } else {
            values(op).for_each(|value| value.set_type(packed(value.ty(), op)));
        }
    }
    for function in inner {
        let (arguments, results) = function.signature().unwrap_or_default();
        let [arguments, results]: [Vec<_>; 2] = [arguments, results]
            .map(|all| all.into_iter().map(|ty| packed(ty, function)).collect());
        function.set_signature(&arguments, &results);
    }
    entries.into_iter().for_each(take_and_give_parts);
    Ok(())
}

fn packed<'m>(ty: Type<'m>, op: Op<'m>) -> Type<'m> {
    let word = Type::int(op.context(), 64);
    match ty.shape() {
        _ if !is_packable_complex(ty) => ty,
        Some(shape) => Type::tensor(&shape, word, ty.encoding()),
        None => word,
    }
}

/// What stands for the result of an op whose operands are packed already.
fn lower(op: Op<'_>) -> Option<Value<'_>> {
    let (builder, ty) = (Builder::before(op), packed(op.result(0).ty(), op));
    Some(match op.name() {
        "complex.create" => join(builder, [op.operand(0), op.operand(1)]),
        "complex.re" => part(builder, op.operand(0), 0),
        "complex.im" => part(builder, op.operand(0), 1),
        "complex.bitcast" => builder.value(Opcode::Bitcast, &op.operands(), ty),
        "complex.constant" => {
            builder.constant(Attribute::from_bits(ty, word(op.attribute("value")?)?))
        }
        "arith.constant" => builder.constant(op.attribute("value")?.with_same_bits(ty)?),
        _ => return None,
    })
}

/// The bits of `[real, imaginary]`.
fn word(pair: Attribute<'_>) -> Option<u64> {
    let pair = pair.as_array()?;
    Some(pair[0].to_bits()? | pair[1].to_bits()? << 32)
}

fn join<'m>(builder: Builder<'m>, parts: [Value<'m>; 2]) -> Value<'m> {
    let [half, word] = [32, 64].map(|bits| Type::int(builder.context(), bits));
    let [low, high] =
        parts.map(|part| builder.extui(builder.value(Opcode::Bitcast, &[part], half), word));
    builder.ori(low, builder.shli(high, builder.int(word, 32)))
}

fn part<'m>(builder: Builder<'m>, word: Value<'m>, number: i64) -> Value<'m> {
    let low = builder.shrui(word, builder.int(word.ty(), 32 * number));
    let half = builder.trunci(low, Type::int(builder.context(), 32));
    builder.value(Opcode::Bitcast, &[half], Type::f32(builder.context()))
}

fn take_and_give_parts(function: Op<'_>) {
    let (mut arguments, mut results) = function.signature().unwrap_or_default();
    let Some(body) = function.region(0).entry() else { return };
    let of_parts = |ty: Type<'_>| {
        let shape = [&ty.shape().unwrap_or_default()[..], &[Some(2)]].concat();
        Type::tensor(&shape, Type::f32(function.context()), None)
    };
    for (ty, argument) in
        arguments.iter_mut().zip(body.arguments()).filter(|it| is_packable_complex(*it.0))
    {
        let (uses, words) = (argument.uses(), argument.ty());
        *ty = of_parts(*ty);
        argument.set_type(*ty);
        let joined = join_each(Builder::at_start(body), argument, words);
        uses.into_iter().for_each(|it| it.op.set_operand(it.index, joined));
    }
    for (number, ty) in results.iter_mut().enumerate().filter(|it| is_packable_complex(*it.1)) {
        *ty = of_parts(*ty);
        for exit in
            function.blocks().filter_map(|it| it.terminator()).filter(|it| it.is(Opcode::Return))
        {
            exit.set_operand(number, split_each(Builder::before(exit), exit.operand(number), *ty));
        }
    }
    function.set_signature(&arguments, &results);
}

fn join_each<'m>(builder: Builder<'m>, parts: Value<'m>, ty: Type<'m>) -> Value<'m> {
    let Some(rank) = ty.rank() else {
        return join(
            builder,
            [0, 1].map(|at| Extract::build(builder, parts, &[builder.index(at)])),
        );
    };
    let at = |last| {
        AffineMap::new(rank, (0..rank).map(AffineExpr::Dim).chain([AffineExpr::Constant(last)]))
    };
    let (maps, output) = (
        [at(0), at(1), AffineMap::identity(rank)],
        Empty::build(builder, &Size::dims(builder, parts)[..rank], ty),
    );
    Generic::build(builder, &[parts; 2], &[output], &maps, |body, x| vec![join(body, [x[0], x[1]])])
        .result(0)
}

fn split_each<'m>(builder: Builder<'m>, words: Value<'m>, ty: Type<'m>) -> Value<'m> {
    let Some(rank) = words.ty().rank() else {
        return FromElements::build(
            builder,
            &[0, 1].map(|number| part(builder, words, number)),
            ty,
        );
    };
    let sizes = [&Size::dims(builder, words)[..], &[2.into()]].concat();
    let maps =
        [AffineMap::new(rank + 1, (0..rank).map(AffineExpr::Dim)), AffineMap::identity(rank + 1)];
    let split = Generic::build(
        builder,
        &[words],
        &[Empty::build(builder, &sizes, ty)],
        &maps,
        |body, x| {
            let is_real = body.compare(Index::build(body, rank), Compare::Eq, body.index(0));
            vec![body.select(is_real, part(body, x[0], 0), part(body, x[0], 1))]
        },
    );
    split.result(0)
}
