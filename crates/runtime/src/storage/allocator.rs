//! Sources of host memory, and what they say about it.

use std::alloc::{self, Layout};
use std::borrow::Cow;
use std::ptr::NonNull;

/// The alignment in bytes of every allocation.
pub const ALIGNMENT: usize = 64;

/// A source of memory that the host can address.
///
/// # Safety
///
/// A block from `allocate` must be [`ALIGNMENT`]-aligned, valid for reads and writes of the size
/// asked for, and used by nothing else until it is freed. One from `allocate_zeroed` must also
/// be all zero.
pub unsafe trait Allocator: Send + Sync {
    /// An uninitialised block, or `None` when memory runs out. Tensors never ask for zero bytes.
    fn allocate(&self, bytes: usize) -> Option<NonNull<u8>>;

    /// A block of zeros.
    fn allocate_zeroed(&self, bytes: usize) -> Option<NonNull<u8>> {
        let block = self.allocate(bytes)?;
        // SAFETY: the trait's contract makes the block writable for `bytes`.
        unsafe { block.write_bytes(0, bytes) };
        Some(block)
    }

    /// Takes a block back.
    ///
    /// # Safety
    ///
    /// The block came from this allocator with this size, and is not used again.
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize);

    /// Where the blocks lie.
    fn memory_info(&self) -> MemoryInfo {
        MemoryInfo::CPU
    }
}

/// Rust's global allocator.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemAllocator {
    /// A byte to fill uninitialised blocks with, so that reading one too early shows.
    pub debug_fill: Option<u8>,
}

impl SystemAllocator {
    /// Aligns by hand, keeping the shift in the byte before the block: only an unaligned request
    /// reaches `calloc`, which leaves large blocks untouched until they are used.
    fn aligned(bytes: usize, source: unsafe fn(Layout) -> *mut u8) -> Option<NonNull<u8>> {
        let layout = Layout::array::<u8>(bytes.checked_add(ALIGNMENT)?).ok()?;
        if !kerf_kernel_rt::quota::has_room_for(bytes) {
            return None;
        }
        // SAFETY: the layout isn't empty, and the shift of 1 to `ALIGNMENT` bytes leaves `bytes`
        // after the block's start and one before it.
        unsafe {
            let start = NonNull::new(source(layout))?;
            advise_huge_pages(start, bytes);
            let shift = ALIGNMENT - start.addr().get() % ALIGNMENT;
            start.add(shift - 1).write(shift as u8);
            Some(start.add(shift))
        }
    }
}

/// With small pages, a pass over a large tensor keeps waiting for addresses to be translated.
#[cfg(target_os = "linux")]
fn advise_huge_pages(block: NonNull<u8>, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = block.align_offset(HUGE_PAGE);
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        let start = block.as_ptr().wrapping_add(skipped).cast();
        // SAFETY: the range lies in the block, and this advice changes no contents.
        _ = unsafe { rustix::mm::madvise(start, length, rustix::mm::Advice::LinuxHugepage) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_block: NonNull<u8>, _bytes: usize) {}

// SAFETY: `aligned` returns aligned, disjoint parts of the global allocator's blocks.
unsafe impl Allocator for SystemAllocator {
    fn allocate(&self, bytes: usize) -> Option<NonNull<u8>> {
        let block = Self::aligned(bytes, alloc::alloc)?;
        if let Some(byte) = self.debug_fill {
            // SAFETY: the block has `bytes` bytes.
            unsafe { block.write_bytes(byte, bytes) };
        }
        Some(block)
    }

    fn allocate_zeroed(&self, bytes: usize) -> Option<NonNull<u8>> {
        Self::aligned(bytes, alloc::alloc_zeroed)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize) {
        // SAFETY: the block came from `aligned`, so this recovers its start and layout.
        unsafe {
            let start = block.sub(block.sub(1).read().into());
            alloc::dealloc(start.as_ptr(), Layout::from_size_align_unchecked(bytes + ALIGNMENT, 1));
        }
    }
}

/// Where memory lies and how it is managed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemoryInfo {
    /// The allocator's name.
    pub name: Cow<'static, str>,
    /// How blocks are obtained.
    pub allocator_type: AllocatorType,
    /// What the memory is for.
    pub memory_type: MemoryType,
    /// The device that it belongs to.
    pub device: Device,
}

impl MemoryInfo {
    /// Ordinary host memory.
    pub const CPU: Self = Self {
        name: Cow::Borrowed("Cpu"),
        allocator_type: AllocatorType::Device,
        memory_type: MemoryType::Default,
        device: Device { device_type: DeviceType::Cpu, pinned: false, number: 0 },
    };
}

/// How an allocator obtains its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AllocatorType {
    /// Each from the device.
    Device,
    /// From memory that it keeps.
    Arena,
}

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryType {
    /// The device's own work.
    Default,
    /// Input that the host writes for a device.
    CpuInput,
    /// Output that the host reads from a device.
    CpuOutput,
}

/// One device of a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    /// What it is.
    pub device_type: DeviceType,
    /// Whether the memory is host memory locked for transfers.
    pub pinned: bool,
    /// Which of its type.
    pub number: u32,
}

/// The type of a [`Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum DeviceType {
    Cpu,
    Gpu,
    Fpga,
    Npu,
}
