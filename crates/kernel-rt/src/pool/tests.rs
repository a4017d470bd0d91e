use std::collections::HashSet;
use std::sync::{Barrier, Mutex};

use super::job::MAX_SHARES;
use super::*;

const COSTLY: u64 = 1 << 20;

/// Handles on workers that no other test uses.
fn private<const N: usize>(cores: usize, limits: [usize; N]) -> [ThreadPool; N] {
    let workers = Arc::new(Workers::new(cores));
    limits.map(|threads| ThreadPool { threads, workers: Some(Arc::clone(&workers)) })
}

fn started(pool: &ThreadPool) -> usize {
    pool.workers.as_ref().unwrap().slots.iter().filter_map(OnceLock::get).count()
}

fn assert_each_iteration_runs_once(pool: &ThreadPool, count: usize) {
    let visits: Vec<_> = (0..count).map(|_| AtomicU32::new(0)).collect();
    pool.for_each(count, 50_000, &|range| {
        visits[range].iter().for_each(|visits| _ = visits.fetch_add(1, Relaxed));
    });
    assert!(visits.iter().all(|visits| visits.load(Relaxed) == 1), "{count} iterations");
}

#[test]
fn every_iteration_runs_once() {
    for pool in [0, 2, 3, MAX_SHARES + 2].map(ThreadPool::limited_to) {
        for count in [0, 1, 2, 7, 63, 64, 5000] {
            assert_each_iteration_runs_once(&pool, count);
        }
    }
}

#[test]
fn all_handles_have_the_same_workers() {
    let [one, other] = [2, 5].map(|threads| ThreadPool::limited_to(threads).workers.unwrap());
    assert!(Arc::ptr_eq(&one, &other));
}

#[test]
fn concurrent_loops_start_no_more_threads_than_cores() {
    let pools = private(3, [2, 2, 3, 3]);
    thread::scope(|scope| {
        for pool in &pools {
            scope.spawn(|| (0..200).for_each(|count| assert_each_iteration_runs_once(pool, count)));
        }
    });
    assert_eq!(started(&pools[0]), 2);
}

#[test]
fn concurrent_loops_get_different_workers() {
    let (pools, all_four) = (private(4, [2, 2]), Barrier::new(4));
    thread::scope(|scope| {
        for pool in &pools {
            scope.spawn(|| pool.for_each(2, COSTLY, &|_| _ = all_four.wait()));
        }
    });
    assert_eq!(started(&pools[0]), 2);
}

#[test]
fn a_limit_holds_while_more_workers_are_idle() {
    let ([wide, narrow], all_five) = (private(2, [5, 2]), Barrier::new(5));
    wide.for_each(5, COSTLY, &|_| _ = all_five.wait());
    let seen = Mutex::new(HashSet::new());
    narrow.for_each(32, COSTLY, &|_| {
        seen.lock().unwrap().insert(thread::current().id());
        thread::sleep(SPIN);
    });
    assert!(seen.lock().unwrap().len() <= 2);
}

#[test]
fn workers_take_part_again_after_sleeping() {
    let ([pool], all_three) = (private(8, [3]), Barrier::new(3));
    for _ in 0..2 {
        pool.for_each(3, COSTLY, &|_| _ = all_three.wait());
        thread::sleep(10 * SPIN);
    }
    assert_eq!(started(&pool), 2);
}

#[test]
fn small_loops_start_no_thread() {
    let [pool] = private(4, [4]);
    pool.for_each(100, 10, &|range| assert_eq!(range, 0..100));
    assert_eq!(started(&pool), 0);
}
