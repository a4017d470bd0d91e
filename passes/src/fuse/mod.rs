//! `kerf-fuse`: fewer passes over memory.
//!
//! - `prepare` puts generics into the form that the rest looks for;
//! - `interleave` turns inserts that alternate along a row into one generic;
//! - `plan` decides which producers are computed inside their consumers, and `merge` does that;
//! - `reductions` splits long ones for threads, and sums half floats in `f32`;
//! - `rows` runs what is left of a chain row by row, so that a row stays in cache.

mod interleave;
mod merge;
mod plan;
mod prepare;
mod reductions;
mod rows;
mod views;

use kerf_ir::{Op, Result};
use kerf_rewrite::remove_dead_and_duplicate_ops;

use crate::structured::Generic;

/// What fusing came to.
#[derive(Default)]
pub(crate) struct Counts {
    pub inlined: usize,
    pub row_groups: usize,
}

pub(crate) fn run(function: Op<'_>) -> Result<Counts> {
    crate::decompose::run(function)?;
    function.descendants().into_iter().for_each(interleave::rewrite);
    function
        .descendants()
        .into_iter()
        .filter_map(Generic::of)
        .for_each(|generic| reductions::widen(&generic));
    prepare::detach(function);
    remove_dead_and_duplicate_ops(function);
    let inlined = merge::run(&plan::Plan::of(function));
    function
        .descendants()
        .into_iter()
        .filter_map(Generic::of)
        .for_each(|generic| reductions::split(&generic));
    prepare::sink_fills(function);
    let row_groups = rows::run(function);
    remove_dead_and_duplicate_ops(function);
    // That has merged the fills again.
    prepare::sink_fills(function);
    Ok(Counts { inlined, row_groups })
}
