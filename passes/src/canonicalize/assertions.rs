//! Assertions.

use kerf_dialect::prelude::*;
use kerf_ir::Op;
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use crate::marks;

pub const PATTERNS: &[Pattern] = &[pattern!(true_assertion, cf::Assert)];

/// An assertion of a constant true goes.
fn true_assertion<'m>(op: cf::Assert<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.condition().constant_int().is_some_and(|holds| holds != 0), Mismatch)?;
    rewriter.begin();
    rewriter.erase()
}

/// Declines to replace a comparison by false if an assertion's message needs its operands.
pub fn require_unquoted(comparison: Op<'_>, holds: bool) -> Outcome {
    let quotes = |user: Op<'_>| user.attribute(marks::QUOTES_COMPARISON).is_some();
    let is_quoted = !holds && comparison.result(0).users().any(quotes);
    require(!is_quoted, "an assertion that fails will quote the operands")
}
