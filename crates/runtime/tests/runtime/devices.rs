use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;

use kerf_runtime::*;

use crate::support::{fails, padded, tensor};

/// A device of 64 bytes per location, whose uploads finish on another thread.
#[derive(Default)]
struct Remote(Arc<Mutex<HashMap<Location, Vec<u8>>>>);

impl TransferManager for Remote {
    fn memory_info(&self) -> MemoryInfo {
        MemoryInfo { name: "Remote".into(), ..MemoryInfo::CPU }
    }

    fn upload(&self, mut transfer: Transfer, location: Option<Location>) {
        let memory = self.0.clone();
        thread::spawn(move || {
            let bytes = transfer.bytes().unwrap().to_vec();
            if bytes.len() <= 64 {
                let mut memory = memory.lock().unwrap();
                let free = (0..).map(Location).find(|location| !memory.contains_key(location));
                let location = location.or(free).unwrap();
                memory.insert(location, bytes);
                transfer.finish(Ok(location));
            }
        });
    }

    fn download(&self, mut transfer: Transfer, location: Location) {
        transfer.bytes().unwrap().copy_from_slice(&self.0.lock().unwrap()[&location]);
        transfer.finish(Ok(location));
    }

    fn release(&self, location: Location) -> Result<()> {
        self.0.lock().unwrap().remove(&location).expect("a location is released once");
        Ok(())
    }
}

fn exercise(manager: Arc<dyn TransferManager>, live: impl Fn() -> usize) {
    let (before, after) = ("2x3xf32=1,2,3,4,5,6", "2x3xf32=6,5,4,3,2,1");
    let mut first = DeviceTensor::from(padded(before, "float<2:8 x 3>"));
    first.upload(manager.clone(), None).unwrap();
    fails(first.host(), "found it resident on");
    fails(first.upload(manager.clone(), None), "found it resident on");
    assert_eq!(first.memory_info(), manager.memory_info());
    assert_eq!((first.download().unwrap(), live()), (tensor(before), 1));

    let row = first.view().slice(&[1, 1], &[1, 2], &[1, 1]).unwrap();
    assert_eq!((row.residency(), row.byte_offset().unwrap()), (first.residency(), 36));
    fails(row.host(), "found it resident on");

    let mut second = DeviceTensor::from(Tensor::new(first.ty().clone()).unwrap());
    second.upload(manager.clone(), None).unwrap();
    second.overwrite(&tensor(before)).unwrap();
    assert_ne!(first, second);
    drop(second);
    assert_eq!(live(), 1);

    // A tensor of zeros takes over the location, so what it brings home comes from the device.
    first.overwrite(&tensor(after)).unwrap();
    let mut heir = DeviceTensor::from(Tensor::new(first.ty().clone()).unwrap());
    heir.mark_resident(first.residency().unwrap().clone()).unwrap();
    assert_eq!(first, heir);
    first.unmark();
    drop(first);
    for _ in 0..2 {
        assert_eq!((&*heir.bring_home().unwrap(), live()), (&tensor(after), 0));
    }

    let mut empty = DeviceTensor::from(Tensor::default());
    empty.upload(manager, None).unwrap();
    assert_eq!((empty.into_host().unwrap(), live()), (Tensor::default(), 0));
}

#[test]
fn residency_on_an_asynchronous_device() {
    let remote = Arc::new(Remote::default());
    exercise(remote.clone(), || remote.0.lock().unwrap().len());
}

#[test]
fn a_dropped_transfer_leaves_the_tensor_at_home() {
    let mut large = DeviceTensor::from(tensor("65xu8=7"));
    fails(large.upload(Arc::new(Remote::default()), None), "one that was dropped");
    assert_eq!(*large.host().unwrap(), tensor("65xu8=7"));
}

#[cfg(feature = "opencl")]
#[test]
fn residency_on_opencl() {
    let device = Arc::new(OpenCl::open(0).expect("install pocl-opencl-icd"));
    exercise(device.clone(), || device.live_locations());

    let mut small = DeviceTensor::from(tensor("2xu8=1"));
    small.upload(device.clone(), None).unwrap();
    let taken = small.residency().map(|residency| residency.location);
    let (context, queue) = device.raw_context_and_queue();
    let buffer = device.raw_buffer(taken.unwrap()).unwrap();
    assert!(!context.is_null() && !queue.is_null() && !buffer.is_null());
    fails(device.raw_buffer(Location(999)), "a live location");
    let mut large = DeviceTensor::from(tensor("3xu8=1"));
    fails(large.upload(device.clone(), taken), "expected 3 bytes, found 2");
    fails(large.upload(device, Some(Location(999))), "a live location");
    fails(OpenCl::open(999).map(drop), "found 999");
}
