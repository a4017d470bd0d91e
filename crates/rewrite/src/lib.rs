//! Patterns, the worklist driver and the pass manager.

#![forbid(unsafe_code)]

mod driver;
mod duplicates;
mod observer;
mod pass;
mod pattern;
mod pipeline;
mod suggest;

pub use driver::{Applied, Driver, remove_dead_and_duplicate_ops};
pub use kerf_dialect::{Effect, effect_of};
pub use observer::Observer;
pub use pass::{Options, Pass, PassContext, PassFn, PassOption, Statistics};
pub use pattern::{Decline, Outcome, Pattern, Rewriter, require};
pub use pipeline::{Hook, PassReport, Pipeline, Step, UpstreamPass};
#[doc(hidden)]
pub use suggest::did_you_mean;
