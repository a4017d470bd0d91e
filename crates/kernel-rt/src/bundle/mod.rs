//! The part of a bundle that is the same for every program: it checks the processor and the
//! arguments, calls the compiled function, and turns failures into messages.

mod abi;
mod exports;
mod instance;
mod processor;
mod strided;

pub use abi::{ABI_VERSION, Array, Descriptor, ErrorText, Layout, Signature, Type};
pub use processor::checked_features;

/// This crate as an object file that needs only the C library. It defines the functions that a
/// bundle's `glue.c` calls.
#[cfg(not(in_bundle))]
pub static RUNTIME_OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));

/// A status for the caller, and its message.
struct Error(abi::Status, String);

fn wrong_call(message: String) -> Error {
    Error(abi::Status::WrongCall, message)
}

/// A string in the bundle's static data.
unsafe fn text(string: *const std::ffi::c_char) -> std::borrow::Cow<'static, str> {
    // SAFETY: the caller passes a static C string.
    unsafe { std::ffi::CStr::from_ptr(string) }.to_string_lossy()
}
