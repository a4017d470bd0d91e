//! Plumbing for MLIR's C API.

use std::ffi::c_void;

use mlir_sys::{MlirStringCallback, MlirStringRef};

/// Calls a function of the C API.
///
/// Callers check kinds and bounds first, since release builds of MLIR don't.
macro_rules! mlir {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let function = mlir_sys::$function;
        // SAFETY: a handle borrows the module or context that keeps its object alive (see the
        // crate's documentation), and slices passed as pointers outlive the call.
        #[allow(unused_unsafe)]
        unsafe { function($($argument),*) }
    }};
}

/// Compares and hashes a handle by the address in its `raw` field.
macro_rules! identity_by_address {
    ($handle:ident) => {
        impl PartialEq for $handle<'_> {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.raw.ptr, other.raw.ptr)
            }
        }

        impl Eq for $handle<'_> {}

        impl std::hash::Hash for $handle<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.raw.ptr.hash(state);
            }
        }
    };
}

macro_rules! debug_as_display {
    ($($ty:ty),*) => {$(
        impl std::fmt::Debug for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

/// Implements `Display` and `Debug` through one of MLIR's print functions.
macro_rules! display_by {
    ($handle:ident, $print:ident) => {
        impl std::fmt::Display for $handle<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&$crate::ffi::text(|sink, data| mlir!($print(self.raw, sink, data))))
            }
        }

        debug_as_display!($handle<'_>);
    };
}

pub(crate) fn string_ref(text: &(impl AsRef<[u8]> + ?Sized)) -> MlirStringRef {
    let bytes = text.as_ref();
    MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() }
}

/// # Safety
///
/// The string must stay alive and unchanged for `'a`.
pub(crate) unsafe fn bytes_of<'a>(string: MlirStringRef) -> &'a [u8] {
    if string.length == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(string.data.cast(), string.length) }
}

/// The text of an identifier, or U+FFFD if it isn't UTF-8. `'a` must not outlive the context.
pub(crate) fn identifier<'a>(raw: mlir_sys::MlirIdentifier) -> &'a str {
    // SAFETY: the context interns identifiers and never frees them.
    let bytes = unsafe { bytes_of(mlir!(mlirIdentifierStr(raw))) };
    // Ops are told apart by name, so this is hot, and the general check is slow on short strings.
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return unsafe { std::str::from_utf8_unchecked(bytes) };
    }
    std::str::from_utf8(bytes).unwrap_or("\u{fffd}")
}

/// Collects what `write` sends to the callback that it is given.
pub(crate) fn bytes(write: impl FnOnce(MlirStringCallback, *mut c_void)) -> Vec<u8> {
    unsafe extern "C" fn append(chunk: MlirStringRef, output: *mut c_void) {
        // SAFETY: `output` is the vector below, and MLIR keeps `chunk` alive during the callback.
        unsafe { (*output.cast::<Vec<u8>>()).extend_from_slice(bytes_of(chunk)) }
    }
    let mut output = Vec::new();
    write(Some(append), (&raw mut output).cast());
    output
}

pub(crate) fn text(write: impl FnOnce(MlirStringCallback, *mut c_void)) -> String {
    String::from_utf8(bytes(write))
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// `index` as the C API wants it.
#[track_caller]
pub(crate) fn checked(index: usize, count: usize, what: &str) -> isize {
    assert!(index < count, "{what} {index} of {count} does not exist");
    index as isize
}
