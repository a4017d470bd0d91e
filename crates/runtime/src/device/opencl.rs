//! A transfer manager on OpenCL.

use std::collections::HashMap;
use std::fmt::Display;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, get_all_devices,
};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use crate::error::enough_bytes;
use crate::{Device, DeviceType, Error, Location, MemoryInfo, Result, Transfer, TransferManager};

/// One OpenCL device. The library is loaded when the first is opened.
pub struct OpenCl {
    info: MemoryInfo,
    buffers: Mutex<Buffers>,
    queue: CommandQueue,
    context: Context,
}

#[derive(Default)]
struct Buffers {
    /// Each buffer with its length. A location is never given out twice.
    live: HashMap<Location, (Buffer<u8>, usize)>,
    issued: u64,
}

fn failure(message: impl Display) -> Error {
    Error::Device { device: "OpenCL".to_owned(), message: message.to_string() }
}

impl OpenCl {
    /// Opens a device, counting through all platforms from 0.
    pub fn open(number: u32) -> Result<Self> {
        // Some drivers, PoCL among them, don't expect threads to race through their start-up.
        static OPENING: Mutex<()> = Mutex::new(());
        let _alone = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        let devices = get_all_devices(CL_DEVICE_TYPE_ALL).map_err(|error| {
            failure(format_args!("expected a loader and a driver such as PoCL, found {error}"))
        })?;
        let device = devices.get(number as usize).ok_or_else(|| {
            failure(format_args!("expected a device below {}, found {number}", devices.len()))
        })?;
        let device = opencl3::device::Device::new(*device);
        let device_type = match device.dev_type().map_err(failure)? {
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceType::Cpu,
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceType::Gpu,
            _ => DeviceType::Npu,
        };
        let info = MemoryInfo {
            name: format!("OpenCL {}", device.name().map_err(failure)?).into(),
            device: Device { device_type, pinned: false, number },
            ..MemoryInfo::CPU
        };
        let context = Context::from_device(&device).map_err(failure)?;
        let queue = CommandQueue::create_default(&context, 0).map_err(failure)?;
        Ok(Self { info, buffers: Mutex::default(), queue, context })
    }

    /// The number of locations that have not been released.
    pub fn live_locations(&self) -> usize {
        self.buffers().live.len()
    }

    /// The `cl_mem` of a location, for kernels of your own. It is valid until released.
    pub fn raw_buffer(&self, location: Location) -> Result<*mut std::ffi::c_void> {
        Ok(self.buffers().get(location, 0)?.get())
    }

    /// The `cl_context` and `cl_command_queue` that the buffers belong to.
    pub fn raw_context_and_queue(&self) -> (*mut std::ffi::c_void, *mut std::ffi::c_void) {
        (self.context.get(), self.queue.get())
    }

    fn buffers(&self) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, buffer: &mut Buffer<u8>, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            // SAFETY: the call blocks until it is done with `bytes`, and checks the buffer's size.
            unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }
                .map_err(failure)?;
        }
        Ok(())
    }

    fn store(&self, bytes: &[u8], location: Option<Location>) -> Result<Location> {
        if let Some(location) = location {
            return self
                .write(self.buffers().get(location, bytes.len())?, bytes)
                .map(|()| location);
        }
        // OpenCL has no empty buffers.
        let len = bytes.len().max(1);
        // SAFETY: no host memory is involved.
        let mut buffer =
            unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, len, ptr::null_mut()) }
                .map_err(failure)?;
        self.write(&mut buffer, bytes)?;
        let mut buffers = self.buffers();
        buffers.issued += 1;
        let location = Location(buffers.issued);
        buffers.live.insert(location, (buffer, bytes.len()));
        Ok(location)
    }

    fn load(&self, bytes: &mut [u8], location: Location) -> Result<Location> {
        let mut buffers = self.buffers();
        let buffer = buffers.get(location, bytes.len())?;
        if !bytes.is_empty() {
            // SAFETY: the call blocks until it is done with `bytes`, and the buffer is long enough.
            unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }
                .map_err(failure)?;
        }
        Ok(location)
    }
}

impl Buffers {
    fn get(&mut self, location: Location, needed: usize) -> Result<&mut Buffer<u8>> {
        let (buffer, len) = self.live.get_mut(&location).ok_or_else(|| unknown(location))?;
        enough_bytes(needed, *len).map(|()| buffer)
    }
}

fn unknown(location: Location) -> Error {
    failure(format_args!("expected a live location, found {location:?}"))
}

impl TransferManager for OpenCl {
    fn memory_info(&self) -> MemoryInfo {
        self.info.clone()
    }

    fn upload(&self, mut transfer: Transfer, location: Option<Location>) {
        let outcome = transfer.bytes().and_then(|bytes| self.store(bytes, location));
        transfer.finish(outcome);
    }

    fn download(&self, mut transfer: Transfer, location: Location) {
        let outcome = transfer.bytes().and_then(|bytes| self.load(bytes, location));
        transfer.finish(outcome);
    }

    fn release(&self, location: Location) -> Result<()> {
        self.buffers().live.remove(&location).map(drop).ok_or_else(|| unknown(location))
    }
}
