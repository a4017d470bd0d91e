//! The reference interpreter and the equivalence checker.
//!
//! [`run`] is the plain statement of what each op means. It shares no code with the passes, so a
//! fault in them can't hide from it. A [`Baseline`] records what a module's functions do on
//! generated inputs, and checks that another module, or compiled code, does the same.

#![forbid(unsafe_code)]

mod arguments;
mod check;
mod convention;
mod data;
mod events;
mod exchange;
mod fault;
mod function;
mod generate;
mod global;
mod literal;
mod machine;
mod made_up;
mod meanings;
mod ops;
mod origin;
mod overlap;
mod program;
mod run;
mod scalar;
mod stack;
mod trace;

pub use check::{
    Baseline, CheckOptions, Difference, FunctionId, Memory, PartialInput, Referee, Report, Verdict,
    complete_inputs,
};
pub use exchange::element_type;
pub use function::declared_types;
pub use generate::{Dialect, generate};
pub use meanings::Meanings;
pub use run::{Limits, Outputs, RunOptions, Stopped, run, run_with};
