//! `kerf-fuse`: fewer passes over memory.
//!
//! - `prepare` puts generics into the form that the rest looks for;
//! - `interleave` turns inserts that alternate along a row into one generic;
//! - `plan` decides which producers are computed inside their consumers, and `merge` does that;
//! - `pieces` moves elementwise ops inside a pad or concat that they read;
//! - `half_sums` sums half floats in `f32`, and `reductions` splits long ones for threads;
//! - `rows` groups what is left of a chain, and `tiles` runs it on a few rows that stay in cache.

mod half_sums;
mod interleave;
mod merge;
mod pieces;
mod plan;
mod prepare;
mod reductions;
mod rows;
mod tiles;
mod views;

use kerf_dialect::linalg::Generic;
use kerf_ir::{Op, Result};
use kerf_rewrite::remove_dead_and_duplicate_ops;

/// How many pads and concats inside each other an elementwise op moves into.
const MAX_NESTING: usize = 2;

/// What fusing came to.
#[derive(Default)]
pub(crate) struct Counts {
    pub inlined: usize,
    pub row_groups: usize,
}

pub(crate) fn run(function: Op<'_>) -> Result<Counts> {
    let generics = || function.descendants().into_iter().filter_map(Generic::of);
    crate::decompose::run(function)?;
    function.descendants().into_iter().for_each(interleave::rewrite);
    generics().for_each(|generic| half_sums::widen(&generic));
    prepare::detach(function);
    generics().for_each(|generic| crate::contraction::decide(&generic));
    remove_dead_and_duplicate_ops(function);
    let mut inlined = merge::run(&plan::Plan::of(function));
    for _ in 0..MAX_NESTING {
        if generics().filter(pieces::distribute).count() == 0 {
            break;
        }
        remove_dead_and_duplicate_ops(function);
        inlined += merge::run(&plan::Plan::of(function));
    }
    generics().for_each(|generic| reductions::split(&generic));
    prepare::sink_fills(function);
    let row_groups = rows::run(function);
    remove_dead_and_duplicate_ops(function);
    // That has merged the fills again.
    prepare::sink_fills(function);
    Ok(Counts { inlined, row_groups })
}
