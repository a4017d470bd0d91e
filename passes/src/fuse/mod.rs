//! `kerf-fuse`: fewer passes over memory, and products in the form that their kernels want.
//!
//! - `pads`, `reshapes` and `prepare` put tensor code into the form that the rest looks for;
//! - `interleave` turns inserts that alternate along a row into one generic;
//! - `plan` decides which producers are computed inside their consumers, and `merge` does that;
//! - `pieces` moves elementwise ops inside a pad or concat that they read;
//! - `half_sums` sums half floats in `f32`, and `reductions` splits long ones for threads;
//! - `phases` and `integers` rid transposed convolutions of their zeros, and bytes of their zero points;
//! - `roles` picks the products to tile, `layout` and `packing` arrange their operands, and
//!   `epilogues` moves what follows into them;
//! - `rows` groups what is left of a chain, and `tiles` runs it on a few rows that stay in cache.

mod draft;
mod epilogues;
mod half_sums;
mod integers;
mod interleave;
mod layout;
mod merge;
mod packing;
mod pads;
mod phases;
mod pieces;
mod plan;
mod prepare;
mod reductions;
mod reshapes;
mod roles;
mod rows;
mod tiles;
mod views;

use kerf_dialect::linalg::Generic;
use kerf_ir::{Op, Result};
use kerf_rewrite::remove_dead_and_duplicate_ops;

use self::roles::Roles;
use crate::constants::Constants;
use crate::contraction::{Contraction, Product, Tile, forget_decision};
use crate::machine::Machine;

/// How many pads and concats inside each other an elementwise op moves into.
const MAX_NESTING: usize = 2;

/// What fusing came to.
#[derive(Default)]
pub(crate) struct Counts {
    pub inlined: usize,
    pub row_groups: usize,
}

pub(crate) fn run(function: Op<'_>, machine: Machine) -> Result<Counts> {
    function.descendants().into_iter().for_each(pads::share);
    crate::decompose::run(function)?;
    function.descendants().into_iter().for_each(interleave::rewrite);
    for generic in generics(function) {
        forget_decision(generic.op);
        prepare::drop_unused_outputs(&generic);
    }
    generics(function).for_each(|generic| half_sums::widen(&generic));
    reshapes::sink(function);
    products(function).for_each(|product| prepare::start_from_zero(&product));
    products(function).for_each(phases::separate);

    let mut inlined = merge_producers(function);
    if products(function).next().is_some() {
        inlined += tile_products(function, machine);
    }
    for _ in 0..MAX_NESTING {
        if generics(function).filter(pieces::distribute).count() == 0 {
            break;
        }
        inlined += merge_producers(function);
    }
    inlined += epilogues::run(function);
    for product in products(function).filter(|product| Tile::of(product.generic.op).is_none()) {
        Contraction::for_product(&product).inspect(|it| it.record(product.generic.op));
    }

    generics(function).for_each(|generic| reductions::split(&generic));
    prepare::sink_fills(function);
    let row_groups = rows::run(function);
    remove_dead_and_duplicate_ops(function);
    // That has merged the fills again.
    prepare::sink_fills(function);
    Ok(Counts { inlined, row_groups })
}

fn generics(function: Op<'_>) -> impl Iterator<Item = Generic<'_>> {
    function.descendants().into_iter().filter_map(Generic::of)
}

fn products(function: Op<'_>) -> impl Iterator<Item = Product<'_>> {
    function.descendants().into_iter().filter_map(Product::of).filter(Product::has_reuse)
}

/// The products to tile, the last one first: rewriting one then changes no operand of those to come.
fn tileable(function: Op<'_>) -> impl Iterator<Item = Roles<'_>> {
    let constants = Constants::of(function);
    let roles = function.descendants().into_iter().filter_map(|op| Roles::of(op, &constants));
    roles.collect::<Vec<_>>().into_iter().rev()
}

/// Gives the number of producers that were inlined.
fn merge_producers(function: Op<'_>) -> usize {
    prepare::detach(function);
    remove_dead_and_duplicate_ops(function);
    merge::run(&plan::Plan::of(function))
}

/// The same for the steps that only products need.
fn tile_products(function: Op<'_>, machine: Machine) -> usize {
    // A conversion of several steps has only now become one generic, which a product can take.
    let mut inlined = merge_producers(function);
    products(function).for_each(integers::narrow);
    tileable(function)
        .for_each(|roles| integers::separate_zero_points(&roles.product, machine.target));
    remove_dead_and_duplicate_ops(function);
    layout::run(function);
    prepare::detach(function);
    remove_dead_and_duplicate_ops(function);
    let mut weights = packing::PackedWeights::default();
    tileable(function).for_each(|roles| packing::tile(&roles, machine, &mut weights));
    inlined += merge_producers(function);
    inlined
}
