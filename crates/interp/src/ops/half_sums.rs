//! Sums of `f16` and `bf16` in a structured op, which are rounded once at the end.

use kerf_ir::{Block, Value};
use rustc_hash::FxHashMap;

use crate::data::{Element, Extents, Format, Scalar};
use crate::scalar::depends_on;

/// The totals of one output, kept beside it in full precision.
pub(super) struct WideTotals {
    format: Format,
    totals: FxHashMap<Extents, f64>,
}

impl WideTotals {
    /// The format of argument `operand`, if `body` only adds terms to it to give result `output`.
    pub fn format_of(body: Block<'_>, operand: usize, output: usize) -> Option<Format> {
        let total = body.argument(operand);
        let Ok(Element::Float(format)) = Element::of(total.ty()) else { return None };
        // Each version of the total, with how many of its uses lead on to the result.
        let mut leading = FxHashMap::from_iter([(body.yielded_at(output), 1)]);
        let mut pending = vec![body.yielded_at(output)];
        while let Some(value) = pending.pop() {
            for earlier in if value == total { Vec::new() } else { predecessors(value, total)? } {
                let uses = leading.entry(earlier).or_insert(0);
                *uses += 1;
                pending.extend((*uses == 1).then_some(earlier));
            }
        }
        let is_unseen = leading.iter().all(|(value, &uses)| value.uses().len() == uses);
        (format.bits() == 16 && is_unseen).then_some(format)
    }

    pub fn new(format: Format) -> Self {
        Self { format, totals: FxHashMap::default() }
    }

    /// What the body gets in place of the total, so that it gives just its terms.
    pub fn nothing(&self) -> Scalar {
        self.rounded(-0.0)
    }

    /// Adds `terms` to the total at `index`, which reads as `stored`, and gives what to store.
    pub fn add(&mut self, index: &[i64], stored: Scalar, terms: Scalar) -> Scalar {
        if !stored.is_defined() || !terms.is_defined() {
            return Scalar { state: stored.state.max(terms.state), ..Scalar::UNDEFINED };
        }
        let total = self.totals.entry(index.into()).or_insert(self.format.decode(stored.bits));
        *total += self.format.decode(terms.bits);
        let total = *total;
        self.rounded(total)
    }

    fn rounded(&self, value: f64) -> Scalar {
        self.format.encode(value).map_or(Scalar::POISON, Scalar::new)
    }
}

/// The versions of `total` that `value` continues, if it is one itself.
fn predecessors<'m>(value: Value<'m>, total: Value<'m>) -> Option<Vec<Value<'m>>> {
    let op = value.defining_op()?;
    Some(match op.name() {
        "arith.addf" => vec![op.operand(usize::from(!depends_on(op.operand(0), &[total])))],
        "arith.subf" => vec![op.operand(0)],
        "math.fma" => vec![op.operand(2)],
        "arith.select" => op.operands()[1..].to_vec(),
        "scf.if" => op.blocks().map(|arm| arm.yielded_at(value.index())).collect(),
        _ => return None,
    })
}
