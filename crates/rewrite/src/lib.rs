//! Patterns, the worklist driver and the pass manager.

#![forbid(unsafe_code)]

mod observer;
mod pass;
mod pipeline;
mod suggest;

pub use observer::Observer;
pub use pass::{Options, Pass, PassContext, PassFn, PassOption, Statistics};
pub use pipeline::{Hook, PassReport, Pipeline, Step, UpstreamPass};
pub use suggest::did_you_mean;
