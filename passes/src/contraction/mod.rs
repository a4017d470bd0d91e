//! Matrix products and convolutions, which the runtime's kernels compute.
//!
//! `kerf-fuse` decides which generics are such, and records that in an attribute. Later stages
//! never decide again; `kerf-emit-kernels` only adds that a sum starts from zero. The attribute
//! is a dictionary, so that it can say more as the kernels learn more:
//!
//! ```text
//! kerf.contraction = {operands = array<i64: 0, 1, 2>, kinds = ["f32", "f32", "f32"], initial = "zero"}
//! ```

mod recognize;

use kerf_dialect::linalg::Generic;
use kerf_ir::{Attribute, List, Op};
use kerf_kernel_rt::abi::Kind;

pub(crate) use self::recognize::only_widens;
use crate::marks;

/// How the attribute spells a kind.
fn spelled(kind: Kind) -> String {
    format!("{kind:?}").to_lowercase()
}

/// What the sum starts from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Initial {
    /// The elements that the output has.
    Output,
    /// Zero. The fill that says so is [absorbed](marks::ABSORBED), since the kernel can overwrite.
    Zero,
}

/// A generic that means `output += left * right`, with enough reuse that packing pays.
pub(crate) struct Contraction {
    /// The operand numbers of left, right and output. Other operands only lend their extents.
    pub operands: [usize; 3],
    pub kinds: [Kind; 3],
    pub initial: Initial,
}

/// Records whether `generic` is a contraction, in place of any earlier decision.
pub(crate) fn decide(generic: &Generic<'_>) {
    match recognize::contraction(generic) {
        Some(contraction) => contraction.record(generic.op),
        None => drop(generic.op.remove_attribute(marks::CONTRACTION)),
    }
}

impl Contraction {
    /// What is recorded on `op`.
    pub fn of(op: Op<'_>) -> Option<Self> {
        let entries = op.attribute(marks::CONTRACTION)?.as_dictionary()?;
        let entry = |key: &str| entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
        let operand =
            |number: i64| usize::try_from(number).ok().filter(|&n| n < op.operand_count());
        let kind = |name: Attribute<'_>| {
            Kind::ALL.into_iter().find(|&kind| name.as_str() == Some(&spelled(kind)))
        };
        let operands: List<_> =
            entry("operands")?.as_ints()?.into_iter().map(operand).collect::<Option<_>>()?;
        let kinds: List<_> =
            entry("kinds")?.as_array()?.into_iter().map(kind).collect::<Option<_>>()?;
        let initial =
            if entry("initial")?.as_str()? == "zero" { Initial::Zero } else { Initial::Output };
        Some(Self {
            operands: operands[..].try_into().ok()?,
            kinds: kinds[..].try_into().ok()?,
            initial,
        })
    }

    pub fn record(&self, op: Op<'_>) {
        let context = op.context();
        let kinds = self.kinds.map(|kind| Attribute::string(context, &spelled(kind)));
        let initial = if self.initial == Initial::Zero { "zero" } else { "output" };
        let entries = [
            ("operands", Attribute::i64_array(context, &self.operands.map(|number| number as i64))),
            ("kinds", Attribute::array(context, &kinds)),
            ("initial", Attribute::string(context, initial)),
        ];
        op.set_attribute(marks::CONTRACTION, Attribute::dictionary(context, &entries));
    }

    /// The product of the extents of the loops that index just these of the three operands, unless
    /// one is dynamic.
    pub fn extent(&self, generic: &Generic<'_>, indexed: [bool; 3]) -> Option<i64> {
        let mentions = |dim, operand: usize| {
            generic.maps[operand].results.iter().any(|index| index.mentions(dim))
        };
        let mut loops = generic
            .static_extents()
            .into_iter()
            .enumerate()
            .filter(|&(dim, _)| self.operands.map(|operand| mentions(dim, operand)) == indexed);
        loops.try_fold(1, |all: i64, (_, extent)| Some(all.saturating_mul(extent?)))
    }
}

// The kinds of loop, by whether one indexes the left operand, the right one and the output.
pub(crate) const ROWS: [bool; 3] = [true, false, true];
pub(crate) const COLUMNS: [bool; 3] = [false, true, true];
pub(crate) const DEPTH: [bool; 3] = [true, true, false];
