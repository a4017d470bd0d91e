//! Sharing elements with other libraries, without a copy.

pub mod dlpack;
mod dlpack_abi;
#[cfg(feature = "ndarray")]
mod ndarray;
