//! The reference interpreter and the equivalence checker.
//!
//! [`run`] is the plain statement of what each op means. It shares no code with the passes, so a
//! fault in them can't hide from it. A [`Baseline`] records what a module's functions do on
//! generated inputs, and checks that another module, or compiled code, does the same.

#![forbid(unsafe_code)]

mod arguments;
mod check;
mod data;
mod exchange;
mod fault;
mod generate;
mod machine;
mod ops;
mod program;
mod run;
mod scalar;
mod stack;
mod trace;

pub use check::{Baseline, CheckOptions, Difference, FunctionId, Memory, Report, Verdict};
pub use exchange::element_type;
pub use generate::{Dialect, generate};
pub use run::{Limits, Outputs, run};
