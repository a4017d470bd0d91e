//! A tensor that moves between the host and a device.

use std::sync::{Arc, mpsc};
use std::{fmt, mem};

use crate::{
    Error, Location, MemoryInfo, Residency, Result, Tensor, TensorRef, TensorType, TensorView,
    Transfer, TransferManager,
};

/// A tensor that may be resident on a device, during which host access is an error. Dropping it
/// releases the device's memory.
pub struct DeviceTensor {
    /// Stale while there is a residency.
    host: Tensor,
    residency: Option<Residency>,
}

/// Starts a transfer of `tensor`, and waits for it.
fn transfer(tensor: &mut Tensor, start: impl FnOnce(Transfer)) -> Result<Location> {
    tensor.kind().require_plain_data()?;
    let (sender, receiver) = mpsc::sync_channel(1);
    start(Transfer::new(mem::take(tensor), move |tensor, outcome| {
        // The receiver is gone only if its thread is unwinding.
        let _ = sender.send((tensor, outcome));
    }));
    let outcome;
    (*tensor, outcome) = receiver.recv().expect("a transfer reports even when it is dropped");
    outcome
}

fn require_home(residency: Option<&Residency>) -> Result<()> {
    match residency {
        Some(residency) => {
            Err(Error::Resident { device: residency.manager.memory_info().name.into() })
        }
        None => Ok(()),
    }
}

impl DeviceTensor {
    /// The type, wherever the elements are.
    pub fn ty(&self) -> &TensorType {
        self.host.ty()
    }

    /// Where the elements are, unless they are on the host.
    pub fn residency(&self) -> Option<&Residency> {
        self.residency.as_ref()
    }

    /// The memory that the elements are in now.
    pub fn memory_info(&self) -> MemoryInfo {
        self.residency().map_or_else(|| self.host.memory_info(), |at| at.manager.memory_info())
    }

    /// The tensor, unless it is resident.
    pub fn host(&self) -> Result<&Tensor> {
        require_home(self.residency()).map(|()| &self.host)
    }

    /// The tensor to write, unless it is resident.
    pub fn host_mut(&mut self) -> Result<&mut Tensor> {
        require_home(self.residency()).map(|()| &mut self.host)
    }

    /// A view that shares this tensor's residency.
    pub fn view(&self) -> DeviceView<'_> {
        DeviceView { owner: self, layout: self.host.view() }
    }

    /// Moves the elements from the host to `location`, which the tensor then owns, or to a new one.
    pub fn upload(
        &mut self,
        manager: Arc<dyn TransferManager>,
        location: Option<Location>,
    ) -> Result<()> {
        let location = transfer(self.host_mut()?, |transfer| manager.upload(transfer, location))?;
        self.mark_resident(Residency { manager, location })
    }

    /// Declares that the elements are at a location, which the tensor then owns. Nothing is copied.
    pub fn mark_resident(&mut self, residency: Residency) -> Result<()> {
        self.host()?.kind().require_plain_data()?;
        self.residency = Some(residency);
        Ok(())
    }

    /// Forgets the residency without freeing it. The host has the elements that it had before.
    pub fn unmark(&mut self) -> Option<Residency> {
        self.residency.take()
    }

    /// Downloads the elements and releases the device's memory, if they are resident.
    pub fn bring_home(&mut self) -> Result<&mut Tensor> {
        if let Some(Residency { manager, location }) = self.residency.clone() {
            transfer(&mut self.host, |transfer| manager.download(transfer, location))?;
            self.residency = None;
            manager.release(location)?;
        }
        Ok(&mut self.host)
    }

    /// The tensor, [brought home](Self::bring_home).
    pub fn into_host(mut self) -> Result<Tensor> {
        self.bring_home().map(mem::take)
    }

    /// A copy on the host. The device keeps its own.
    pub fn download(&self) -> Result<Tensor> {
        let Some(Residency { manager, location }) = self.residency() else {
            return self.host.try_clone();
        };
        let mut copy = Tensor::new(self.ty().clone())?;
        transfer(&mut copy, |transfer| manager.download(transfer, *location))?;
        Ok(copy)
    }

    /// Replaces the elements, wherever they are.
    pub fn overwrite(&mut self, source: &TensorRef) -> Result<()> {
        self.host.copy_from(source)?;
        if let Some(Residency { manager, location }) = &self.residency {
            transfer(&mut self.host, |transfer| manager.upload(transfer, Some(*location)))?;
        }
        Ok(())
    }
}

impl From<Tensor> for DeviceTensor {
    fn from(host: Tensor) -> Self {
        Self { host, residency: None }
    }
}

/// Tensors on the host compare by value, and resident ones by type and residency.
impl PartialEq for DeviceTensor {
    fn eq(&self, other: &Self) -> bool {
        match (&self.residency, &other.residency) {
            (None, None) => self.host == other.host,
            (ours, theirs) => ours == theirs && self.ty() == other.ty(),
        }
    }
}

impl Drop for DeviceTensor {
    fn drop(&mut self) {
        if let Some(Residency { manager, location }) = self.residency.take() {
            // There is nobody to tell; `bring_home` reports this failure.
            let _ = manager.release(location);
        }
    }
}

impl fmt::Debug for DeviceTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.residency() {
            Some(residency) => write!(f, "{} at {residency:?}", self.ty().compact()),
            None => self.host.fmt(f),
        }
    }
}

/// A part of a [`DeviceTensor`], which is where its owner is.
#[derive(Clone)]
pub struct DeviceView<'a> {
    owner: &'a DeviceTensor,
    layout: TensorView<'a>,
}

impl<'a> DeviceView<'a> {
    /// The type of the part.
    pub fn ty(&self) -> &TensorType {
        self.layout.ty()
    }

    /// The owner's residency.
    pub fn residency(&self) -> Option<&'a Residency> {
        self.owner.residency()
    }

    /// How far into the owner's location element zero lies.
    pub fn byte_offset(&self) -> Result<usize> {
        if self.layout.is_empty() {
            return Ok(0);
        }
        crate::error::ensure!(
            !self.layout.raw().high_nibble,
            "a first element at a byte's start",
            "a high nibble"
        );
        Ok(self.layout.as_ptr().addr() - self.owner.host.raw_bytes()?.as_ptr().addr())
    }

    /// See [`View::slice`](crate::View::slice).
    pub fn slice(self, offsets: &[usize], sizes: &[usize], steps: &[isize]) -> Result<Self> {
        Ok(Self { layout: self.layout.slice(offsets, sizes, steps)?, ..self })
    }

    /// See [`View::reshape`](crate::View::reshape).
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Ok(Self { layout: self.layout.reshape(shape)?, ..self })
    }

    /// The elements, unless they are resident.
    pub fn host(self) -> Result<TensorView<'a>> {
        require_home(self.residency()).map(|()| self.layout)
    }
}
