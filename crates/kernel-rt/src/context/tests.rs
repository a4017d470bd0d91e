//! The services, used as compiled code uses them.

use std::sync::Arc;

use super::*;
use crate::{Detached, Program};

/// Calls a service of the context, as compiled code does.
macro_rules! service {
    ($context:ident . $name:ident ($($argument:expr),*)) => {
        // SAFETY: each test passes the context of a running call.
        unsafe { ((*$context).$name)($context, $($argument),*) }
    };
}

const COSTLY: i64 = 1 << 20;

#[test]
fn empty_requests_succeed_and_impossible_ones_give_null() {
    let program = Program::default();
    let mut call = Call::new(&program, ThreadPool::serial());
    let mut allocate = |bytes| call.run(|context| service!(context.allocate(bytes, -1))).unwrap();
    assert!(!allocate(0).is_null());
    assert_eq!(allocate(1).addr() % 64, 0);
    assert!([4 << 40, i64::MAX, -1].into_iter().all(|bytes| allocate(bytes).is_null()));
    assert_eq!(program.heap_stats().system_allocations, 2);
}

#[test]
fn an_offer_is_taken_only_for_its_result_and_size_and_by_one_holder() {
    let (program, mut storage) = (Program::default(), [0u8; 64]);
    let offered = storage.as_mut_ptr();
    let mut call = Call::new(&program, ThreadPool::serial());
    // SAFETY: `storage` outlives the call.
    unsafe { call.offer(1, offered, 64) };
    let outcome = call.run(|context| {
        let is_offered = |bytes, result| service!(context.allocate(bytes, result)) == offered;
        assert!(!is_offered(64, 0) && !is_offered(64, -1) && !is_offered(32, 1));
        assert!(is_offered(64, 1) && !is_offered(64, 1));
        service!(context.release(offered));
        assert!(is_offered(64, 1));
    });
    assert!(outcome.is_ok());
    assert!(matches!(call.detach(offered), Some(Detached::Offered(1))));
}

#[test]
fn a_donated_buffer_is_released_returned_or_dropped_with_the_call() {
    let (program, owner, mut storage) = (Program::default(), Arc::new(()), [0u8; 3]);
    let [released, returned, forgotten] = storage.each_mut().map(std::ptr::from_mut);
    let mut call = Call::new(&program, ThreadPool::serial());
    for buffer in [released, returned, forgotten] {
        call.adopt(buffer, Box::new(Arc::clone(&owner)));
    }
    call.run(|context| service!(context.release(released))).unwrap();
    assert_eq!(Arc::strong_count(&owner), 3);
    let kept = call.detach(returned);
    drop(call);
    assert_eq!(Arc::strong_count(&owner), 2);
    assert!(matches!(kept, Some(Detached::Donated(_))));
}

#[test]
fn a_detached_buffer_outlives_its_call_and_its_program() {
    let program = Program::default();
    let result = || {
        let mut call = Call::new(&program, ThreadPool::serial());
        let buffer = call.run(|context| service!(context.allocate(128, 0))).unwrap();
        call.detach(buffer).unwrap()
    };
    let (first, second) = (result(), result());
    assert_eq!(program.heap_stats().live_bytes, 256);
    std::thread::spawn(|| drop(first)).join().unwrap();
    assert_eq!(program.heap_stats().live_bytes, 128);
    drop(program);
    drop(second);
}

/// Leaks a buffer in each iteration, and fails in every 97th from the 200th on.
unsafe extern "C" fn failing(context: *const Context, _: *const u8, begin: i64, end: i64) -> i32 {
    for iteration in begin..end {
        service!(context.allocate(64, -1));
        if iteration >= 200 && iteration % 97 == 0 {
            service!(context.fail(7, iteration, 2, 3, 4));
            return 5;
        }
    }
    0
}

unsafe extern "C" fn nesting(context: *const Context, env: *const u8, _: i64, _: i64) -> i32 {
    service!(context.parallel(failing, env, 1000, COSTLY))
}

#[test]
fn the_lowest_failing_iteration_is_reported_and_nothing_leaks() {
    let program = Program::default();
    for (task, count) in [(failing as Task, 1000), (nesting, 4), (nesting, 1)] {
        for pool in [1, 2, 5].map(ThreadPool::limited_to) {
            for _ in 0..10 {
                let outcome = Call::new(&program, &pool).run(|context| {
                    assert_eq!(
                        service!(context.parallel(task, std::ptr::null(), count, COSTLY)),
                        5
                    );
                    service!(context.fail(8, 0, 0, 0, 0));
                });
                assert_eq!(outcome, Err(Failure { site: 7, values: [291, 2, 3, 4] }));
                assert_eq!(program.heap_stats().live_bytes, 0);
            }
        }
    }
}

#[test]
fn a_message_quotes_the_numbers_but_not_escaped_braces() {
    let failure = Failure { site: 0, values: [7, -1, 0, 6] };
    assert_eq!(failure.describe("{0} of {3}, {{1} {{{1}}"), "7 of 6, {1} {-1}");
}
