//! Reductions whose order is free.

use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Type, Value};

/// The associative and commutative op by which an output takes in each element.
#[derive(Clone, Copy)]
pub(crate) struct Combiner<'m> {
    opcode: Opcode,
    identity: Attribute<'m>,
}

impl<'m> Combiner<'m> {
    /// If `yielded` combines, its op also loses its flags: a promise such as `nsw` holds only for
    /// the order that was written.
    pub fn take(accumulator: Value<'m>, yielded: Value<'m>) -> Option<Self> {
        let op = yielded
            .defining_op()
            .filter(|&op| accumulator.only_use().is_some_and(|only| only.op == op))?;
        let ty = yielded.only_use().map(|_| yielded.ty())?;
        let bits = ty.bits().filter(|bits| (1..=64).contains(bits))?;
        // Formats below 16 bits may lack the infinities and the negative zero.
        let float = |value| (bits >= 16).then(|| Attribute::float(ty, value));
        let int = |value| Some(Attribute::int(ty, value));
        let identity = match op.opcode() {
            Opcode::AddF => float(-0.0),
            Opcode::MulF => float(1.0),
            Opcode::MaximumF => float(f64::NEG_INFINITY),
            Opcode::MinimumF => float(f64::INFINITY),
            Opcode::MaxNumF | Opcode::MinNumF => float(f64::NAN),
            Opcode::AddI | Opcode::OrI | Opcode::XorI | Opcode::MaxUI => int(0),
            Opcode::MulI => int(1),
            Opcode::AndI | Opcode::MinUI => int(-1),
            Opcode::MaxSI => int(i64::MIN >> (64 - bits)),
            Opcode::MinSI => int(i64::MAX >> (64 - bits)),
            _ => None,
        };
        let combiner = Self { opcode: op.opcode(), identity: identity? };
        for (name, none) in
            [("overflowFlags", "#arith.overflow<none>"), ("fastmath", "#arith.fastmath<none>")]
        {
            if op.attribute(name).is_some() {
                op.set_attribute(name, Attribute::parse(op.context(), none).ok()?);
            }
        }
        Some(combiner)
    }

    /// A number or vector that changes nothing when it is combined with another.
    pub fn neutral(self, builder: Builder<'m>, ty: Type<'m>) -> Value<'m> {
        builder.splat(ty, self.identity)
    }

    pub fn combine(self, builder: Builder<'m>, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        builder.apply(self.opcode, &[a, b])
    }
}
