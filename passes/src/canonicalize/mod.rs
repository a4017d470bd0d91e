//! `--kerf-canonicalize`: folds tensor code, and the loops and indices around it, to its simplest form.
//!
//! Each file holds one family of patterns. A pattern's comment is its entry in docs/patterns.md,
//! and its examples, with one for each of its guards, are in `examples/`.

mod affine_maps;
mod assertions;
mod branches;
mod carried;
mod casts;
mod computed_reads;
mod concats;
mod constants;
mod control;
mod dims;
mod generics;
mod integers;
mod movements;
mod packs;
mod pads;
mod ranges;
mod reads;
mod reshaped_reads;
mod reshapes;
mod runs;
mod scalars;
mod short_loops;
mod sources;
mod static_shapes;
mod support;
#[cfg(test)]
mod tests;
mod transfers;
mod writes;

use std::sync::Arc;

use kerf_ir::{Module, Op, Result};
use kerf_rewrite::{Applied, Driver, Pass, PassContext, PassOption, Pattern};

use constants::Policy;

/// The pass, with its options.
pub const PASS: Pass = Pass::new(
    "kerf-canonicalize",
    "Fold tensor code, and the loops and indices around it",
    run_pass,
)
.with_options(&[
    PassOption::names("disable-patterns", pattern_names, "Patterns not to apply"),
    PassOption::integer("max-constant-elements", "256", "The largest constant to create"),
]);

/// The families of patterns, by file, in the order in which they are tried.
const FAMILIES: &[(&str, &[Pattern])] = &[
    ("casts", casts::PATTERNS),
    ("static_shapes", static_shapes::PATTERNS),
    ("branches", branches::PATTERNS),
    ("short_loops", short_loops::PATTERNS),
    ("control", control::PATTERNS),
    ("carried", carried::PATTERNS),
    ("reads", reads::PATTERNS),
    ("sources", sources::PATTERNS),
    ("constants", constants::PATTERNS),
    ("writes", writes::PATTERNS),
    ("runs", runs::PATTERNS),
    ("reshapes", reshapes::PATTERNS),
    ("reshaped_reads", reshaped_reads::PATTERNS),
    ("pads", pads::PATTERNS),
    ("concats", concats::PATTERNS),
    ("movements", movements::PATTERNS),
    ("generics", generics::PATTERNS),
    ("packs", packs::PATTERNS),
    ("computed_reads", computed_reads::PATTERNS),
    ("transfers", transfers::PATTERNS),
    ("dims", dims::PATTERNS),
    ("scalars", scalars::PATTERNS),
    ("integers", integers::PATTERNS),
    ("ranges", ranges::PATTERNS),
    ("affine_maps", affine_maps::PATTERNS),
    ("assertions", assertions::PATTERNS),
];

/// The dialects of the ops that the patterns create.
const DIALECTS: &[&str] = &["affine", "arith", "complex", "linalg", "scf", "tensor", "vector"];

/// Every pattern of the pass, to run beside your own in a [`Driver`].
pub fn patterns() -> impl Iterator<Item = Pattern> {
    FAMILIES.iter().flat_map(|(_, patterns)| patterns.iter().copied())
}

fn pattern_names() -> Vec<&'static str> {
    patterns().map(|pattern| pattern.name()).collect()
}

/// The pass with settings that are made in Rust.
#[derive(Clone, Default)]
pub struct Canonicalizer {
    disabled: Vec<String>,
    constants: Policy,
}

impl Canonicalizer {
    /// Leaves out the patterns with these names. An unknown name is an error with a suggestion.
    pub fn without(mut self, names: &[&str]) -> Result<Self> {
        PASS.configure(&[("disable-patterns", &names.join(","))])?;
        self.disabled.extend(names.iter().map(|&name| name.to_owned()));
        Ok(self)
    }

    /// Lets `allow` decide, in place of the size limit, whether an op becomes a new constant with
    /// that many elements. A splat counts as one element.
    #[must_use]
    pub fn fold_constants_if(
        mut self,
        allow: impl Fn(Op<'_>, usize) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.constants = Policy(Arc::new(allow));
        self
    }

    /// Canonicalizes `module`. If its context has threads enabled, functions run in parallel, with
    /// the same result.
    pub fn run(&self, module: &mut Module) -> Result<()> {
        match self.run_in_parallel(module) {
            Some(applied) => applied.map(drop),
            None => self.driver().run(module.op()).map(drop),
        }
    }

    fn run_in_parallel(&self, module: &mut Module) -> Option<Result<Vec<Applied>>> {
        let new_worker = || {
            let driver = self.driver();
            move |function: &Module| driver.run(function.op())
        };
        let applied = module.map_functions_in_parallel(DIALECTS, new_worker);
        applied.map(|applied| applied.into_iter().collect())
    }

    fn driver(&self) -> Driver {
        Driver::new(patterns()).without(&self.disabled).with_state(self.constants.clone())
    }
}

fn run_pass(module: &mut Module, context: &mut PassContext<'_>) -> Result<()> {
    let canonicalizer = Canonicalizer {
        disabled: context.names("disable-patterns").into_iter().map(str::to_owned).collect(),
        constants: Policy::up_to(context.integer("max-constant-elements")),
    };
    let may_spread = !context.observer().is_watching() && context.roots(module) == [module.op()];
    let Some(applied) = may_spread.then(|| canonicalizer.run_in_parallel(module)).flatten() else {
        return canonicalizer.driver().run_pass(module, context);
    };
    applied?.into_iter().flatten().for_each(|(pattern, count)| context.count(pattern, count));
    Ok(())
}
