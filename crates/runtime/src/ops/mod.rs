//! The operations of [`TensorRef`](crate::TensorRef).

mod compare;
mod copy;
mod loops;

pub use compare::{Comparison, Mismatch, Tolerance};
