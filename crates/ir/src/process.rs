//! What a command-line tool built on MLIR needs from the operating system: a report when C++
//! crashes, and a quick exit. Libraries have no use for this.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use libc::c_int;

/// Reports a crash, given its cause.
type Reporter = Box<dyn Fn(&str) + Send>;

static REPORTER: Mutex<Option<Reporter>> = Mutex::new(None);
static CLEAN_UP: OnceLock<fn()> = OnceLock::new();

const FATAL_SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
];
const HANDLER_STACK_BYTES: usize = 1 << 18;
/// The crashed code may hold a lock that the report needs, such as the allocator's.
const REPORT_SECONDS: u32 = 10;

/// From now on a crash, or an overflow of this thread's stack, calls what [`on_crash`] was last
/// given, then `clean_up`, and exits with status 1.
pub fn catch_crashes(clean_up: fn()) {
    CLEAN_UP.get_or_init(|| clean_up);
    let stack = Vec::<u8>::with_capacity(HANDLER_STACK_BYTES).leak();
    let stack = libc::stack_t {
        ss_sp: stack.as_mut_ptr().cast(),
        ss_size: HANDLER_STACK_BYTES,
        ss_flags: 0,
    };
    // SAFETY: the stack is never freed, and nothing else uses it.
    unsafe { libc::sigaltstack(&raw const stack, std::ptr::null_mut()) };
    FATAL_SIGNALS.iter().for_each(|&(signal, _)| handle(signal, crashed));
}

/// Says how to report a crash from now on; see [`catch_crashes`].
pub fn on_crash(report: impl Fn(&str) + Send + 'static) {
    if let Ok(mut current) = REPORTER.lock() {
        *current = Some(Box::new(report));
    }
}

fn handle(signal: c_int, handler: extern "C" fn(c_int)) {
    // SAFETY: all zeros is an action with no flags and an empty mask.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = handler as usize;
    action.sa_flags = libc::SA_ONSTACK | libc::SA_NODEFER;
    // SAFETY: without `SA_SIGINFO` a handler takes the signal's number, as this one does.
    unsafe { libc::sigaction(signal, &raw const action, std::ptr::null_mut()) };
}

extern "C" fn crashed(signal: c_int) {
    static REPORTING: AtomicBool = AtomicBool::new(false);
    if REPORTING.swap(true, Ordering::SeqCst) {
        // Another thread ran into the same fault; the first one, or its alarm, ends the process.
        loop {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    }
    handle(libc::SIGALRM, give_up);
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(REPORT_SECONDS) };
    let name = FATAL_SIGNALS.iter().find(|entry| entry.0 == signal).map_or("", |entry| entry.1);
    crash(name)
}

/// Reports a crash as [`on_crash`] was told to, and exits with status 1.
pub fn crash(cause: &str) -> ! {
    if let Some(report) = REPORTER.try_lock().ok().and_then(|mut slot| slot.take()) {
        report(cause);
    }
    CLEAN_UP.get().inspect(|clean_up| clean_up());
    exit_at_once(1)
}

/// Whether the process was started with `signal` ignored, as under `nohup`.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid action, and a null one only asks for the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends the process as `signal` would have without a handler.
pub fn die_of(signal: c_int) -> ! {
    // SAFETY: the default action may be set and raised at any time.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    // The first process of a container survives that.
    exit_at_once(128 + signal as u8)
}

extern "C" fn give_up(_signal: c_int) {
    exit_at_once(1)
}

fn exit_at_once(status: u8) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}

/// Ends the process, if possible without running MLIR's and LLVM's thousands of destructors.
pub fn exit(status: u8) -> ! {
    let _ = std::io::Write::flush(&mut std::io::stdout());
    if crate::upstream::REGISTRATION.is_completed() {
        // An upstream pass may have printed to LLVM's buffered stream, which a destructor flushes.
        std::process::exit(status.into());
    }
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    exit_at_once(status)
}
