//! Who owns memory: allocators, buffers and the tensors over them.

mod allocator;
mod buffer;
mod tensor;

pub use allocator::{
    ALIGNMENT, Allocator, AllocatorType, Device, DeviceType, MemoryInfo, MemoryType,
    SystemAllocator,
};
pub use buffer::Buffer;
pub(crate) use buffer::NOWHERE;
pub use tensor::Tensor;
