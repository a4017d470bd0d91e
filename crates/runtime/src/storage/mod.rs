//! Who owns memory: allocators, buffers and the tensors over them.

mod allocator;
mod buffer;
mod partial;
mod pool;
mod tensor;
mod value;

pub use allocator::{
    ALIGNMENT, Allocator, AllocatorType, Device, DeviceType, MemoryInfo, MemoryType,
    SystemAllocator,
};
pub use buffer::Buffer;
pub(crate) use buffer::NOWHERE;
pub use partial::PartialTensor;
pub use pool::{PoolCounters, TensorPool};
pub use tensor::Tensor;
pub use value::{TensorSequence, Value};
