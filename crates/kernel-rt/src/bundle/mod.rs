//! The part of a bundle that is the same for every program: it checks the processor and the
//! arguments, calls the compiled function, and turns failures into messages.

mod exports;
mod instance;
mod strided;

/// The types of [`INTERFACE_HEADER`] and [`IMAGE_HEADER`], which bindgen translates.
#[allow(missing_docs, non_camel_case_types, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod c {
    use crate::abi::{Entry as kerf_entry, Layout as kerf_layout};

    include!(concat!(env!("OUT_DIR"), "/headers.rs"));
}

/// The version of the C interface. It changes whenever a caller of the old one would misuse the new.
pub const ABI_VERSION: u32 = 1;

/// The C interface. `NAME` stands for the bundle's name, and `VERSION_NUMBER` for [`ABI_VERSION`].
pub const INTERFACE_HEADER: &str = include_str!("interface.h");

/// The C types of the tables that describe a bundle's function to this runtime.
pub const IMAGE_HEADER: &str = include_str!("image.h");

/// This crate as an object file that needs only the C library. It defines the functions that a
/// bundle's `glue.c` calls.
#[cfg(not(in_bundle))]
pub static RUNTIME_OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));

/// A status for the caller, and its message.
struct Error(c::kerf_status, String);

fn wrong_call(message: String) -> Error {
    Error(c::KERF_WRONG_CALL, message)
}

/// A string in the bundle's static data.
unsafe fn text(string: *const std::ffi::c_char) -> std::borrow::Cow<'static, str> {
    // SAFETY: the caller passes a static C string.
    unsafe { std::ffi::CStr::from_ptr(string) }.to_string_lossy()
}

/// Like `from_raw_parts`, but C may pass null for no items.
///
/// # Safety
///
/// `count` items must lie at `items`, unchanged for as long as the slice lives.
pub unsafe fn slice<'a, T>(items: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } }
}
