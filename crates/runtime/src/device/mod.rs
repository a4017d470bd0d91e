//! Tensors whose elements may lie in a device's memory.

#[cfg(feature = "opencl")]
mod opencl;
mod resident;
mod transfer;

#[cfg(feature = "opencl")]
pub use opencl::OpenCl;
pub use resident::{DeviceTensor, DeviceView};
pub use transfer::{Location, Residency, Transfer, TransferManager};
