//! What MLIR's verifier lets through: sizes that wrap around in 64 bits, and bytecode that nests
//! more deeply than text may.

use rustc_hash::FxHashSet;

use crate::nesting::MAX_DEPTH;
use crate::{DYNAMIC, Module, Op, Result, Type};

pub(crate) fn check(module: &Module) -> Result<()> {
    Checker::default().visit(module.op(), 0)
}

#[derive(Default)]
struct Checker<'m> {
    /// A module has many values and few types.
    seen: FxHashSet<Type<'m>>,
}

impl<'m> Checker<'m> {
    fn visit(&mut self, op: Op<'m>, depth: usize) -> Result<()> {
        (0..op.result_count()).try_for_each(|index| self.check_type(op, op.result(index).ty()))?;
        check_slice(op)?;
        for block in op.blocks() {
            if depth > MAX_DEPTH {
                return Err(op.error(format!("regions nest deeper than the limit of {MAX_DEPTH}")));
            }
            block.arguments().iter().try_for_each(|value| self.check_type(op, value.ty()))?;
            block.ops().try_for_each(|inner| self.visit(inner, depth + 1))?;
        }
        Ok(())
    }

    fn check_type(&mut self, op: Op<'m>, ty: Type<'m>) -> Result<()> {
        let Some(shape) = self.seen.insert(ty).then(|| ty.static_shape()).flatten() else {
            return Ok(());
        };
        if ty.element_count().is_none() {
            return Err(op.error(format!("the number of elements of {ty} overflows 64 bits")));
        }
        let fits = ty.layout().filter(|_| !shape.contains(&0)).is_none_or(|layout| {
            let mut axes = shape.iter().zip(layout.strides);
            axes.try_fold(layout.offset.unwrap_or(0), |offset, (&size, stride)| {
                last_index(offset, size, stride.unwrap_or(0))
            })
            .is_some()
        });
        fits.then_some(()).ok_or_else(|| op.error(format!("the strides of {ty} overflow 64 bits")))
    }
}

/// Any op of `tensor` or `memref` that has strides takes a slice.
fn check_slice(op: Op<'_>) -> Result<()> {
    let ints = |name| op.ints(name).unwrap_or_default();
    let strides = match op.dialect() {
        "tensor" | "memref" => ints("static_strides"),
        _ => return Ok(()),
    };
    if strides.iter().all(|&stride| stride == 1) {
        return Ok(());
    }
    let axes = ints("static_offsets").into_iter().zip(ints("static_sizes")).zip(strides);
    for (axis, ((offset, size), stride)) in axes.enumerate() {
        let offset = if offset == DYNAMIC { 0 } else { offset };
        if size > 0 && stride != DYNAMIC && last_index(offset, size, stride).is_none() {
            return Err(op.error(format!(
                "the slice is out of bounds: in dimension {axis}, size {size} with stride {stride} \
                 overflows 64 bits"
            )));
        }
    }
    Ok(())
}

fn last_index(offset: i64, size: i64, stride: i64) -> Option<i64> {
    (size - 1).checked_mul(stride)?.checked_add(offset)
}
