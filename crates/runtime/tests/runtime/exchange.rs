use std::ptr::{self, NonNull};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use kerf_runtime::dlpack::*;

use crate::support::{bits, counting, fails, tensor, ty};

#[test]
fn dlpack_exports_without_a_copy() {
    let source = counting(ty("uint16<2@-3 x 3>"));
    let address = source.as_ptr();
    let managed = source.into_dlpack().unwrap();
    // SAFETY: the structure has just been exported, and is consumed once.
    let imported = unsafe {
        let described = managed.as_ref().dl_tensor;
        assert_eq!(described.dtype, DLDataType { code: 1, bits: 16, lanes: 1 });
        assert_eq!(slice::from_raw_parts(described.shape, 2), [2, 3]);
        assert_eq!(slice::from_raw_parts(described.strides, 2), [-3, 1]);
        Imported::new(managed).unwrap()
    };
    let legacy = imported.into_tensor().unwrap().into_legacy_dlpack().unwrap();
    // SAFETY: as above.
    let back = unsafe { Imported::from_legacy(legacy) }.unwrap().into_tensor().unwrap();
    assert_eq!((back.as_ptr(), bits(&back)), (address, vec![0, 1, 2, 3, 4, 5]));
    fails(tensor("2xhf8=0").into_dlpack(), "a kind that DLPack has");
}

#[cfg(target_pointer_width = "64")]
#[test]
fn dlpack_structures_have_the_c_layout() {
    assert_eq!((size_of::<DLTensor>(), size_of::<DLManagedTensor>()), (48, 64));
    assert_eq!(std::mem::offset_of!(DLManagedTensorVersioned, dl_tensor), 32);
}

#[test]
fn dlpack_imports_are_checked_and_deleted_once() {
    static DELETED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn delete(_: *mut DLManagedTensorVersioned) {
        DELETED.fetch_add(1, SeqCst);
    }
    let import = |change: fn(&mut DLManagedTensorVersioned)| {
        let (mut values, mut shape) = ([9i32, 1, 2], [2i64]);
        let mut managed = DLManagedTensorVersioned {
            version: DLPackVersion { major: 1, minor: 0 },
            manager_ctx: ptr::null_mut(),
            deleter: Some(delete),
            flags: 0,
            dl_tensor: DLTensor {
                data: values.as_mut_ptr().cast(),
                device: DLDevice { device_type: 1, device_id: 0 },
                ndim: 1,
                dtype: DLDataType { code: 0, bits: 32, lanes: 1 },
                shape: shape.as_mut_ptr(),
                strides: ptr::null_mut(),
                byte_offset: 4,
            },
        };
        change(&mut managed);
        // SAFETY: everything that the structure points to outlives the import.
        unsafe { Imported::new(NonNull::from(&mut managed)) }?.view_mut()?.to_vec::<i32>()
    };
    assert_eq!(import(|_| {}).unwrap(), [1, 2]);
    fails(import(|managed| managed.flags = 1), "read-only");
    fails(import(|managed| managed.version.major = 2), "version 1, found 2");
    fails(import(|managed| managed.dl_tensor.device.device_type = 2), "host memory");
    fails(import(|managed| managed.dl_tensor.dtype.lanes = 4), "a supported element type");
    fails(import(|managed| managed.dl_tensor.ndim = -1), "rank -1");
    fails(import(|managed| managed.dl_tensor.byte_offset = 1), "aligned to 4");
    fails(import(|managed| managed.dl_tensor.data = ptr::null_mut()), "a null pointer");
    assert_eq!(DELETED.load(SeqCst), 8);
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_go_both_ways() {
    use kerf_runtime::{TensorView, TensorViewMut};
    use ndarray::{array, s};

    let mut array = array![[1, 2, 3], [4, 5, 6]];
    let view = TensorView::try_from(array.slice(s![..;-1, ..;2])).unwrap();
    assert_eq!(*view, *tensor("2x2xi32=4,6,1,3"));
    assert_eq!(view.as_ndarray::<i32>().unwrap(), array![[4, 6], [1, 3]].into_dyn());
    fails(view.as_ndarray::<f32>(), "found i32");
    let wide = view.select(0, 0).unwrap().broadcast_to(&[3, 2]).unwrap();
    assert_eq!(wide.as_ndarray::<i32>().unwrap().sum(), 30);

    let mut column = TensorViewMut::try_from(array.slice_mut(s![..;-1, 1])).unwrap();
    column.as_ndarray_mut::<i32>().unwrap()[[0]] = 0;
    assert_eq!(array, array![[1, 2, 3], [4, 0, 6]]);
    assert_eq!(tensor("2x0xi32=").as_ndarray::<i32>().unwrap().shape(), [2, 0]);
    assert!(tensor("2x0xi32=").as_ndarray_mut::<i32>().unwrap().is_empty());
}
