//! Strided tensors, views, pools, devices and tensor files.
//!
//! A [`Tensor`] owns its elements; a [`TensorView`] or [`TensorViewMut`] borrows them under any
//! strides. All three dereference to [`TensorRef`], which has the operations.
//!
//! ```
//! use kerf_runtime::Tensor;
//!
//! let matrix = Tensor::from_slice(&[2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let last_column = matrix.view().select(1, 2)?.reverse(0)?;
//! assert_eq!(last_column.to_vec::<f32>()?, [6.0, 3.0]);
//! # Ok::<(), kerf_runtime::Error>(())
//! ```

#[doc(hidden)]
pub mod cleanup;
mod device;
mod error;
mod exchange;
mod files;
mod ops;
pub mod runner;
mod storage;
mod text;
mod types;
mod view;

pub use device::*;
pub use error::{Error, Result};
pub use exchange::dlpack;
pub use files::*;
pub use half::{bf16, f16};
pub use kerf_kernel_rt::quota::memory_limit;
pub use ops::*;
pub use storage::*;
pub use types::*;
pub use view::*;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/runtime.md")]
struct Manual;
