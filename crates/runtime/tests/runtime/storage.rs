use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

use kerf_runtime::ElementKind::{F32, String as Text, U8};
use kerf_runtime::*;

use crate::support::{bits, counting, fails, largest_allocation, tensor, ty};

/// Counts the blocks that are out.
#[derive(Default)]
struct Counted(AtomicIsize);

// SAFETY: every block is the system allocator's.
unsafe impl Allocator for Counted {
    fn allocate(&self, bytes: usize) -> Option<NonNull<u8>> {
        self.0.fetch_add(1, SeqCst);
        SystemAllocator { debug_fill: Some(0xab) }.allocate(bytes)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize) {
        self.0.fetch_sub(1, SeqCst);
        // SAFETY: the block came from the system allocator.
        unsafe { SystemAllocator::default().free(block, bytes) }
    }

    fn memory_info(&self) -> MemoryInfo {
        MemoryInfo { memory_type: MemoryType::CpuInput, ..MemoryInfo::CPU }
    }
}

#[test]
fn allocation_is_aligned_fallible_and_skipped_for_nothing() {
    for len in [1, 63, 100_000] {
        assert_eq!(Tensor::zeros(U8, &[len]).unwrap().as_ptr().addr() % 64, 0);
    }
    assert_eq!(largest_allocation(|| drop(Tensor::zeros(F32, &[5, 0]))), 0);
    fails(Tensor::zeros(U8, &[1 << 60]), "out of memory");
}

#[test]
fn memory_is_adopted_and_given_up_without_allocating() {
    let allocator = Arc::new(Counted::default());
    let block = allocator.allocate(6).unwrap();
    let largest = largest_allocation(|| {
        // SAFETY: the block is the allocator's, and its debug fill has initialised it.
        let buffer = unsafe { Buffer::adopt(block, 6, allocator.clone()) };
        let tensor = Tensor::from_buffer(TensorType::new(U8, &[2, 3]).unwrap(), buffer).unwrap();
        assert_eq!(tensor.view().reverse(1).unwrap().get::<u8>(&[1, 2]).unwrap(), 0xab);
        assert_eq!(tensor.memory_info().memory_type, MemoryType::CpuInput);
        let (start, len, owner) = tensor.into_buffer().into_raw_parts().unwrap();
        assert_eq!((start, len, allocator.0.load(SeqCst)), (block, 6, 1));
        // SAFETY: these are the parts just taken out.
        drop(unsafe { Buffer::adopt(start, len, owner) });
    });
    assert_eq!((largest, allocator.0.load(SeqCst), Arc::strong_count(&allocator)), (0, 0, 1));
}

#[test]
fn a_deleter_runs_even_when_adoption_fails() {
    let token = Arc::new(());
    let adopt = |text| {
        let (mut values, token) = (vec![1u32, 2], token.clone());
        let start = NonNull::new(values.as_mut_ptr().cast()).unwrap();
        // SAFETY: the deleter owns the vector's eight bytes.
        Tensor::from_buffer(ty(text), unsafe {
            Buffer::adopt_with_deleter(start, 8, || drop((values, token)))
        })
    };
    fails(adopt("3xu32"), "expected 12 bytes, found 8");
    let adopted = adopt("2xu32").unwrap();
    assert_eq!((bits(&adopted), Arc::strong_count(&token)), (vec![1, 2], 2));
    assert_eq!((adopted.release(), Arc::strong_count(&token)), (ty("2xu32"), 1));
}

#[test]
fn reset_keeps_a_matching_buffer_and_the_allocator() {
    let allocator = Arc::new(Counted::default());
    let mut owned = Tensor::new_in(ty("2xu8"), allocator.clone()).unwrap();
    owned.fill(7u8).unwrap();
    owned.reset(ty("2xu8")).unwrap();
    assert_eq!(bits(&owned), [7, 7]);
    owned.reset(ty("3xu8")).unwrap();
    assert_eq!((bits(&owned), allocator.0.load(SeqCst)), (vec![0; 3], 1));
    assert_ne!(owned.memory_info(), MemoryInfo::CPU);
}

#[test]
fn an_owner_can_read_its_buffer_otherwise() {
    let mut owned = counting(ty("2x3xu16"));
    fails(owned.retype(ty("2x3xu32")), "expected 12 bytes, found 24");
    fails(owned.retype(ty("6xi16")), "expected shape [2, 3]");
    owned.retype(ty("2x3xi16")).unwrap();
    owned.reshape(&[3, 2]).unwrap();
    assert_eq!(owned.strides(), [2, 1]);
    fails(owned.reshape(&[5]), "5 elements");
    owned.set_layout(&[2], &[-2]).unwrap();
    owned.set_byte_offset(6).unwrap();
    fails(owned.set_byte_offset(8), "expected 14 bytes, found 12");
    fails(owned.set_byte_offset(1), "aligned to 2");
    fails(owned.set_layout(&[4], &[1]), "expected 14 bytes, found 12");
    assert_eq!((owned.byte_offset(), owned), (6, tensor("2xi16=5,3")));
}

#[test]
fn a_partial_tensor_is_never_read_past_its_end() {
    let owner = counting(ty("7xu16"));
    let partial = PartialTensor::new(ty("uint16<4:3 x 2>"), owner.as_bytes().unwrap()).unwrap();
    assert_eq!((partial.unpadded_size(), partial.get::<u16>(&[2, 0]).unwrap()), (14, 6));
    fails(partial.get::<u16>(&[2, 1]), "expected 16 bytes, found 14");
    assert_eq!(bits(&partial.present().unwrap()), [0, 1, 3, 4]);
    assert_eq!(bits(&partial.to_tensor().unwrap()), [0, 1, 3, 4, 6, 0, 0, 0]);

    let mut owned = PartialTensor::zeros(ty("4xu8"), 2).unwrap();
    owned.present_mut().unwrap().fill(1u8).unwrap();
    owned.reset(ty("4xu8"), 2).unwrap();
    assert_eq!(owned.raw_bytes(), [1, 1]);
    owned.reset(ty("4xu8"), 3).unwrap();
    assert_eq!(owned.raw_bytes(), [0; 3]);
    fails(owned.reset(ty("4xu8"), 5), "at most 4 bytes");
}

#[test]
fn strings_belong_to_their_owner() {
    let mut words = Tensor::zeros(Text, &[2, 2]).unwrap();
    words.string_mut(&[0, 1]).unwrap().push_str("kerf");
    let transposed = words.transpose(&[1, 0]).unwrap();
    assert_ne!(words, transposed);
    fails(words.raw_bytes(), "found strings");
    fails(words.get_bits(&[0, 0]), "found strings");
    fails(words.set_layout(&[1], &[1]), "found strings");
    words.zero().unwrap();
    assert_eq!(words.string(&[0, 1]).unwrap(), "");
    assert!(words.into_buffer().is_empty());
    assert!(transposed.strings().unwrap().eq(["", "", "kerf", ""]));
}

#[test]
fn values_wrap_tensors_and_sequences() {
    let mut sequence = TensorSequence::new(F32);
    sequence.push(tensor("1.0")).unwrap();
    sequence.insert(0, tensor("2.0,3.0")).unwrap();
    fails(sequence.push(tensor("1")), "found i64");
    fails(sequence.remove(2), "below 2");
    let (removed, value) = (sequence.remove(1).unwrap(), Value::from(sequence));
    assert!(value.owns_data() && value.sequence().unwrap()[0].len() == 2);
    fails(value.tensor(), "found a sequence");
    let borrowed = Value::from(removed.view());
    assert!(!borrowed.owns_data() && *borrowed.tensor().unwrap() == *removed);
}

#[test]
fn the_pool_counts() {
    let (pool, ty) = (TensorPool::new(), ty("2x3xf32"));
    pool.reserve(&ty, 2).unwrap();
    let taken = [(); 3].map(|()| pool.get(&ty).unwrap().unwrap());
    assert_eq!(taken[0].memory_info().allocator_type, AllocatorType::Arena);
    pool.clear();
    taken.into_iter().try_for_each(|tensor| pool.reclaim(tensor)).unwrap();
    fails(pool.reclaim(tensor("2x3xf32=0")), "a tensor of this pool");
    fails(pool.reclaim(TensorPool::new().get(&ty).unwrap().unwrap()), "a tensor of this pool");
    assert_eq!(pool.counters().available, 3);
    pool.clear();
    let expected = PoolCounters {
        types: 1,
        available: 0,
        allocations: 3,
        inline_allocations: 1,
        gets: 3,
        reclaims: 3,
        frees: 3,
    };
    assert_eq!(pool.counters(), expected);
}

#[test]
fn a_warm_pool_allocates_nothing_on_any_thread() {
    let (pool, dense) = (TensorPool::new().without_inline_allocation(), ty("2x3xf32"));
    pool.reserve(&dense, 4).unwrap();
    assert!(pool.get(&ty("float<2:8 x 3>")).unwrap().is_none());
    let cycle = || (0..200).for_each(|_| pool.reclaim(pool.get(&dense).unwrap().unwrap()).unwrap());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(largest_allocation(cycle), 0));
        }
    });
    assert_eq!((pool.counters().available, pool.counters().reclaims), (4, 800));
}
