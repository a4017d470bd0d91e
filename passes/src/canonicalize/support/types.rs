//! Changing types while every use stays valid.

use kerf_dialect::casts::{join, uncast};
use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, ExpandShape, Expr, Groups, Size, Sizes};
use kerf_ir::{Builder, Op, Type, Value};
use kerf_rewrite::{Outcome, Rewriter, require};

/// Whether a cast between the types is valid and keeps the encoding.
pub fn can_cast(from: Type<'_>, to: Type<'_>) -> bool {
    from == to || join(from, to).is_some()
}

/// Replaces the result of `op`, which is being rewritten, with `value` cast to its type.
pub fn replace_cast<'m>(op: Op<'m>, value: Value<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let ty = op.result(0).ty();
    require(can_cast(value.ty(), ty), "the types differ in encoding or contradict each other")?;
    let value = Cast::build(rewriter.begin(), value, ty);
    rewriter.replace(value)
}

/// Commits to a rewrite that changes `op`, which need not be the op that the pattern was called on.
pub fn begin_before<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Builder<'m> {
    let builder = rewriter.begin();
    if op.is(Opcode::ParallelInsertSlice) { builder } else { Builder::before(op) }
}

/// `value` as type `ty`, without a cast if it is one from that type.
pub fn convert<'m>(builder: Builder<'m>, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
    if uncast(value).ty() == ty { uncast(value) } else { Cast::build(builder, value, ty) }
}

/// Gives `value` the type `ty`, and its users a cast back to the type that they know.
pub fn retype<'m>(value: Value<'m>, ty: Type<'m>) {
    let (old, mut uses) = (value.ty(), value.uses());
    if old == ty {
        return;
    }
    value.set_type(ty);
    let builder = match value.argument_of() {
        Some(block) => Builder::at_start(block),
        None => Builder::after(value.defining_op().expect("the value is a result")),
    };
    // A parallel insert must name the loop's argument itself.
    uses.retain(|each| !(each.op.is(Opcode::ParallelInsertSlice) && each.index == 1));
    let cast = Cast::build(builder, value, old);
    uses.iter().for_each(|each| each.op.set_operand(each.index, cast));
}

/// `value` with a new unit dimension wherever `sizes` has `None`. The rest are its own sizes.
pub fn with_unit_dims<'m>(
    builder: Builder<'m>,
    value: Value<'m>,
    sizes: &[Option<Size<'m>>],
) -> Value<'m> {
    let own: Vec<usize> = (0..sizes.len()).filter(|&axis| sizes[axis].is_some()).collect();
    if own.len() == sizes.len() {
        return value;
    }
    let start = |at: usize| if at == 0 { 0 } else { own.get(at).copied().unwrap_or(sizes.len()) };
    let groups: Groups = (0..own.len()).map(|at| start(at)..start(at + 1)).collect();
    let sizes: Sizes<'m> = sizes.iter().map(|size| size.unwrap_or(Size::Constant(1))).collect();
    ExpandShape::build(builder, value, &groups, &sizes)
}

/// `extents` as the sizes of a new tensor of type `ty`: values exactly where that is dynamic.
pub fn sizes_as<'m>(builder: Builder<'m>, extents: &[Expr<'m>], ty: Type<'m>) -> Sizes<'m> {
    let value = |extent: &Expr<'m>| extent.materialize(builder).materialize(builder).into();
    let known = ty.shape().unwrap_or_default().into_iter();
    known
        .zip(extents)
        .map(|(known, extent)| known.map_or_else(|| value(extent), Size::Constant))
        .collect()
}
