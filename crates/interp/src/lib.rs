//! The reference interpreter and the equivalence checker.
//!
//! [`run`] is the plain statement of what each op means. It shares no code with the passes, so a
//! fault in them can't hide from it.

#![forbid(unsafe_code)]

mod data;
mod exchange;
mod fault;
mod machine;
mod ops;
mod program;
mod run;
mod scalar;

pub use exchange::element_kind;
pub use run::{Limits, Outputs, run};
