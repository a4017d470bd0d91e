//! Reductions whose order is free, and folding the lanes of their accumulators.

use kerf_ir::{Attribute, Builder, Type, Value};

use super::access::{lane, shuffle};
use crate::scalar::{Scalars, lanes};

/// The associative and commutative op by which an output takes in each element.
#[derive(Clone, Copy)]
pub(crate) struct Combiner<'m> {
    name: &'m str,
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
        let identity = match op.name() {
            "arith.addf" => float(-0.0),
            "arith.mulf" => float(1.0),
            "arith.maximumf" => float(f64::NEG_INFINITY),
            "arith.minimumf" => float(f64::INFINITY),
            "arith.maxnumf" | "arith.minnumf" => float(f64::NAN),
            "arith.addi" | "arith.ori" | "arith.xori" | "arith.maxui" => int(0),
            "arith.muli" => int(1),
            "arith.andi" | "arith.minui" => int(-1),
            "arith.maxsi" => int(i64::MIN >> (64 - bits)),
            "arith.minsi" => int(i64::MAX >> (64 - bits)),
            _ => None,
        };
        let combiner = Self { name: op.name(), identity: identity? };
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
        builder.same(self.name, &[a, b])
    }

    /// Combines `total` with every lane of `vector`, halving it step by step.
    pub fn fold(
        self,
        builder: Builder<'m>,
        mut total: Value<'m>,
        mut vector: Value<'m>,
    ) -> Value<'m> {
        let combine = |a, b| self.combine(builder, a, b);
        loop {
            let count = lanes(vector.ty()).unwrap_or(1);
            if count % 2 == 1 {
                total = combine(total, lane(builder, vector, count - 1));
            }
            let half = count / 2;
            if half == 0 {
                return total;
            }
            let [low, high] =
                [0, half].map(|start| shuffle(builder, vector, vector, start..start + half));
            vector = combine(low, high);
        }
    }
}
