//! What the stages plan for.

use kerf_kernel_rt::Target;
use kerf_rewrite::{PassContext, PassOption};

/// A family of processors, and the size of its vectors.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    pub target: Target,
    pub vector_bytes: usize,
}

const TARGET_NAMES: [&str; Target::ALL.len() + 1] = {
    let (mut names, mut at) = (["host"; Target::ALL.len() + 1], 0);
    while at < Target::ALL.len() {
        names[at + 1] = Target::ALL[at].name();
        at += 1;
    }
    names
};

pub(crate) const TARGET: PassOption =
    PassOption::choice("target", &TARGET_NAMES, "The family of processors to plan for");

pub(crate) const VECTOR_BYTES: PassOption = PassOption::choice(
    "vector-bytes",
    &["0", "8", "16", "32", "64", "128"],
    "The size of a vector register; 0 is the target's",
);

/// The value of [`TARGET`].
pub(crate) fn target(context: &PassContext<'_>) -> Target {
    let named = Target::ALL.into_iter().find(|target| target.name() == context.text(TARGET.name()));
    named.unwrap_or_else(Target::host)
}

impl Machine {
    /// What a pass with both options was told.
    pub fn of(context: &PassContext<'_>) -> Self {
        let target = target(context);
        let vector_bytes = match context.integer(VECTOR_BYTES.name()) {
            0 => target.vector_bytes(),
            bytes => bytes,
        };
        Self { target, vector_bytes }
    }
}
