//! Dot products of a few small integers in each lane.
//!
//! They are written with plain ops, which `kerf-to-llvm` replaces by one instruction where the
//! target has it.

use kerf_dialect::prelude::*;
use kerf_dialect::vector::{lanes, vector_like};
use kerf_ir::{Attribute, Builder, Type, Value};

use super::Kernel;
use crate::emit_kernels::access::{lane, shuffle, spread};
use crate::marks;

/// The elements of `group`, which make up 32 bits, in each of `count` lanes of 32 bits.
pub(super) fn repeated<'m>(builder: Builder<'m>, group: Value<'m>, count: usize) -> Value<'m> {
    let (word, length) = (Type::int(builder.context(), 32), lanes(group.ty()).unwrap_or(1));
    let one =
        lane(builder, builder.value(Opcode::VectorBitcast, &[group], Type::vector(1, word)), 0);
    let ty = Type::vector(count * length, group.ty().element());
    builder.value(Opcode::VectorBitcast, &[spread(builder, one, count)], ty)
}

/// Adds to each lane of `sum` the products of the next few elements of both `operands`.
pub(super) fn add<'m>(
    builder: Builder<'m>,
    kernel: &Kernel<'m>,
    sum: Value<'m>,
    operands: [Value<'m>; 2],
) -> Value<'m> {
    let [left, right] = [0, 1].map(|which| {
        let extension =
            kernel.product.factors[which].defining_op().expect("a factor is a widened element");
        builder.convert(
            extension.opcode(),
            operands[which],
            vector_like(operands[which].ty(), sum.ty().element()),
        )
    });
    let products = builder.muli(left, right);
    let [all, count] = [products, sum].map(|vector| lanes(vector.ty()).unwrap_or(1));
    let terms = (0..all / count)
        .map(|first| shuffle(builder, products, products, (first..all).step_by(all / count)));
    let terms = terms.reduce(|sum, term| builder.addi(term, sum)).expect("a group has elements");
    let total = builder.addi(sum, terms);
    let is_small = Attribute::int(Type::int(builder.context(), 1), kernel.tile.is_small.into());
    total.defining_op().inspect(|op| op.set_attribute(marks::DOT, is_small));
    total
}
