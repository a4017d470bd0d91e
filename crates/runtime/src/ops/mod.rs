//! The operations of [`TensorRef`](crate::TensorRef).

mod admit;
mod compare;
mod convert;
mod copy;
mod fill;
mod fused;
mod inspect;
mod kernels;
mod loops;
mod nz;
mod windows;

pub use compare::{Comparison, Mismatch, Tolerance};
pub use fill::Generator;
pub use fused::Trailer;
pub use nz::NzLayout;
