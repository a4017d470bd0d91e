//! Has upstream convert `tosa`, and corrects what that gets wrong.
//!
//! The conversion takes unsigned integers for signed, and starts a maximum at the least finite
//! float. The ops that it makes keep their source's location, so a name on that finds them again.

use kerf_ir::{Attribute, Builder, Module, Op, Result, Signedness, Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::scalar::float_range;

const PASSES: &str = "tosa-to-scf,func.func(tosa-optional-decompositions,tosa-infer-shapes,\
    tosa-make-broadcastable,tosa-to-linalg-named,tosa-to-linalg),tosa-to-tensor,\
    tosa-to-arith{include-apply-rescale}";

/// The ops that only move bits, ignore the sign, or are converted with care for it.
const RIGHT_WHEN_UNSIGNED: &str = "add bitwise_and bitwise_not bitwise_or bitwise_xor cast clamp \
    concat cond_if const equal gather identity logical_left_shift logical_right_shift pad \
    reduce_sum rescale reshape reverse scatter select slice sub tile transpose while_loop yield";

const SUSPECT: &str = "kerf.suspect";

pub(super) fn run(module: &mut Module) -> Result<()> {
    // The module can't stay borrowed while upstream runs, but its context can.
    let context = module.context().clone();
    let mut originals = FxHashMap::default();
    for op in module.op().descendants().into_iter().filter(|op| op.dialect() == "tosa") {
        check_signs(op)?;
        if needs_correction(op) {
            let original = op.location().in_context(&context);
            op.set_location(original.named(SUSPECT));
            originals.insert(original.named(SUSPECT), original);
        }
    }
    module.run_upstream(PASSES)?;
    for op in module.op().descendants() {
        if let Some(&original) = originals.get(&op.location().in_context(&context)) {
            op.set_location(original);
            correct(op);
        } else if op.is("tosa.const_shape") && !op.is_used() {
            // Shapes were only ever read by the ops that are now gone.
            op.erase();
        }
    }
    Ok(())
}

fn is_unsigned(ty: Type<'_>) -> bool {
    matches!(ty.element().kind(), TypeKind::Integer(_, Signedness::Unsigned))
}

fn check_signs(op: Op<'_>) -> Result<()> {
    let mut values = op.operands().into_iter().chain(op.results());
    let is_right = match op.name().trim_start_matches("tosa.") {
        "cast" if op.operand(0).ty().element().is_float() => false,
        name => RIGHT_WHEN_UNSIGNED.split_whitespace().any(|known| known == name),
    };
    match is_right || !values.any(|value| is_unsigned(value.ty())) {
        true => Ok(()),
        false => Err(op.error(format!(
            "`{}` can't be compiled with unsigned integers: go through a wider signless type",
            op.name()
        ))),
    }
}

fn needs_correction(op: Op<'_>) -> bool {
    match op.name() {
        "tosa.cast" => is_unsigned(op.operand(0).ty()),
        "tosa.argmax" | "tosa.max_pool2d" | "tosa.reduce_max" | "tosa.reduce_min" => {
            op.operand(0).ty().element().is_float()
        }
        _ => false,
    }
}

fn correct(op: Op<'_>) {
    if op.is("arith.extsi") {
        let ty = op.result(0).ty();
        op.replace_with(&[Builder::before(op).value("arith.extui", &op.operands(), ty)]);
    } else if op.is("arith.constant")
        && let Some(start) = op.attribute("value").and_then(Attribute::as_float)
        && start.abs() > 1.0
    {
        let ty = op.result(0).ty();
        let (least, greatest) = float_range(ty);
        let extreme = if start < 0.0 { least } else { greatest };
        op.set_attribute("value", Attribute::float(ty, extreme));
    }
}
