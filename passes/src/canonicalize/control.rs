//! Static shapes in branches and loops.

use kerf_dialect::casts::{join, uncast};
use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Window};
use kerf_ir::{Block, Builder, List, Op, Shape, Type, Value};
use kerf_rewrite::Decline::{Because, Mismatch};
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::carried::{carried, is_parallel_write};
use super::support::{begin_before, convert, keeps_extent, retype};

pub const PATTERNS: &[Pattern] = &[
    pattern!(constant_bounds, scf::Forall),
    pattern!(static_if, scf::If),
    pattern!(static_for, scf::For),
    pattern!(static_forall, scf::Forall),
];

/// Constant bounds and steps move into a parallel loop.
fn constant_bounds<'m>(op: scf::Forall<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let old = scf::Steps::of(*op).ok_or(Mismatch)?;
    let folded = |it: &scf::Steps<'m>| {
        let [start, end, step] = [it.start, it.end, it.step].map(Size::folded);
        scf::Steps { start, end, step }
    };
    let new: List<_> = old.iter().map(folded).collect();
    let verifies = new.iter().all(|it| it.step.extent().is_none_or(|step| step > 0));
    require(new != old && verifies, Mismatch)?;

    rewriter.begin();
    op.set_steps(&new);
    Ok(())
}

/// A result of a branch has the extents on which both sides agree.
fn static_if<'m>(op: scf::If<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine_if(op, &op.result_types(), rewriter)
}

/// A tensor that a loop carries has the extents of its initial value that every trip keeps.
fn static_for<'m>(op: scf::For<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine_for(op, &op.result_types(), rewriter)
}

/// An output of a parallel loop has the type of its initial value.
fn static_forall<'m>(op: scf::Forall<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine_forall(op, &op.result_types(), rewriter)
}

/// Makes `op` more static, given that its results are `known` to be of these types.
pub fn refine<'m>(op: Op<'m>, known: &[Type<'m>], rewriter: &mut Rewriter<'m>) -> Outcome {
    match op.opcode() {
        Opcode::If => refine_if(scf::If::of(op).ok_or(Mismatch)?, known, rewriter),
        Opcode::For => refine_for(scf::For::of(op).ok_or(Mismatch)?, known, rewriter),
        Opcode::Forall => refine_forall(scf::Forall::of(op).ok_or(Mismatch)?, known, rewriter),
        _ => Err(Mismatch),
    }
}

fn refine_if<'m>(op: scf::If<'m>, known: &[Type<'m>], rewriter: &mut Rewriter<'m>) -> Outcome {
    let sides: List<_> = op.blocks().map(Block::yielded).collect();
    let refined = |(index, &known): (usize, &Type<'m>)| {
        let [a, b] = [0, 1].map(|side| uncast(sides[side][index]).ty());
        let common =
            a.shape().zip(b.shape()).filter(|(a, b)| a.len() == b.len()).map(|(a, b)| {
                a.iter().zip(&b).map(|(&a, &b)| a.filter(|_| a == b)).collect::<Shape>()
            });
        let common = common.filter(|_| known.is_tensor()).map(|shape| a.with_shape(&shape));
        common.and_then(|common| join(common, known)).unwrap_or(known)
    };
    let types: List<_> = known.iter().enumerate().map(refined).collect();
    require(types != op.result_types(), Mismatch)?;

    rewriter.begin();
    op.blocks().for_each(|side| convert_yielded(side, &types));
    op.results().into_iter().zip(types).for_each(|(result, ty)| retype(result, ty));
    Ok(())
}

fn refine_for<'m>(op: scf::For<'m>, known: &[Type<'m>], rewriter: &mut Rewriter<'m>) -> Outcome {
    let (mut types, mut otherwise) = (op.result_types(), Mismatch);
    for (index, ty) in types.iter_mut().enumerate() {
        // What is known of the result holds on earlier trips only where they keep the extent too.
        let hoped = join(uncast(op.slot(index).initial).ty(), known[index]);
        let (Some(mut shape), Some(hoped)) = (ty.shape(), hoped.and_then(Type::shape)) else {
            continue;
        };
        for axis in (0..hoped.len()).filter(|&axis| hoped[axis].is_some()) {
            if shape[axis].is_some() || keeps_extent(op, index, axis, rewriter) {
                shape[axis] = hoped[axis];
            } else {
                otherwise = Because("the shape may change from one trip to the next");
            }
        }
        *ty = ty.with_shape(&shape);
    }
    require(types != op.result_types(), otherwise)?;

    retype_carried(*op, &types, rewriter);
    convert_yielded(op.body(), &types);
    Ok(())
}

fn refine_forall<'m>(
    op: scf::Forall<'m>,
    known: &[Type<'m>],
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let initial = op.outputs().into_iter();
    let refined = |(initial, &known)| join(uncast(initial).ty(), known).unwrap_or(known);
    let types: List<_> = initial.zip(known).map(refined).collect();
    require(types != op.result_types(), Mismatch)?;
    let writes_fit = |(output, &ty): (Value<'m>, &Type<'m>)| {
        let mut writes = output.uses().into_iter().filter(is_parallel_write);
        writes.all(|write| Window::of(write.op).is_some_and(|window| window.verifies_in(ty)))
    };
    require(op.shared().into_iter().zip(&types).all(writes_fit), "a write would be out of bounds")?;

    retype_carried(*op, &types, rewriter);
    Ok(())
}

fn retype_carried<'m>(op: Op<'m>, types: &[Type<'m>], rewriter: &mut Rewriter<'m>) {
    let builder = begin_before(op, rewriter);
    let first = op.operand_count() - op.result_count();
    for (index, (argument, &ty)) in carried(op).zip(types).enumerate() {
        if argument.ty() != ty {
            op.set_operand(first + index, convert(builder, op.operand(first + index), ty));
            retype(argument, ty);
            retype(op.result(index), ty);
        }
    }
}

fn convert_yielded<'m>(block: Block<'m>, types: &[Type<'m>]) {
    let terminator = block.terminator().expect("the op is valid");
    for (index, (value, &ty)) in terminator.operands().into_iter().zip(types).enumerate() {
        if value.ty() != ty {
            terminator.set_operand(index, convert(Builder::before(terminator), value, ty));
        }
    }
}
