//! The operations of [`TensorRef`](crate::TensorRef).

mod copy;
mod loops;
