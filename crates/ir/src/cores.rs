//! Makes LLVM count only the cores that a container's quota pays for.

/// Runs `size_pool`, in which LLVM sizes a thread pool by the cores that this thread may run on.
/// LLVM knows no quota and the C API takes no number, so the thread has fewer cores meanwhile.
pub(crate) fn within_quota(size_pool: impl FnOnce()) {
    on_cores(std::thread::available_parallelism().map_or(1, usize::from), size_pool);
}

#[cfg(target_os = "linux")]
fn on_cores(count: usize, work: impl FnOnce()) {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros is an empty set, each call is given its size, and each core is within it.
    unsafe {
        let mut all: libc::cpu_set_t = std::mem::zeroed();
        if libc::sched_getaffinity(0, size, &raw mut all) != 0 {
            return work();
        }
        let mut few = all;
        let cores = (0..8 * size).filter(|&core| libc::CPU_ISSET(core, &all));
        cores.skip(count).for_each(|core| libc::CPU_CLR(core, &mut few));
        libc::sched_setaffinity(0, size, &raw const few);
        work();
        libc::sched_setaffinity(0, size, &raw const all);
    }
}

#[cfg(not(target_os = "linux"))]
fn on_cores(_count: usize, work: impl FnOnce()) {
    work();
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn the_thread_gets_its_cores_back() {
        let cores = || std::thread::available_parallelism().unwrap().get();
        let before = cores();
        super::on_cores(1, || assert_eq!(cores(), 1));
        assert_eq!(cores(), before);
    }
}
