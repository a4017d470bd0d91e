//! The structures of a bundle's C interface. The engine's `interface.h` declares and documents the same ones.

use std::ffi::{c_char, c_int, c_void};

use crate::Context;

/// Changes whenever a caller of the old interface would misuse the new one.
pub const ABI_VERSION: u32 = 1;

/// `kerf_status`: why a function of the bundle failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    WrongVersion = 1,
    WrongProcessor = 2,
    WrongCall = 3,
    Failed = 4,
}

/// `kerf_error`.
#[repr(C)]
pub struct ErrorText(pub [u8; 1024]);

/// `kerf_tensor`: a strided view of an argument or a result.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Descriptor {
    /// Element zero.
    pub data: *mut u8,
    /// ONNX's code for the element type.
    pub element: i32,
    /// The number of dimensions.
    pub rank: i32,
    /// `rank` extents.
    pub shape: *const i64,
    /// `rank` steps in elements, or null for row-major order.
    pub strides: *const i64,
    /// What holds a result that the bundle allocated.
    pub owner: *mut c_void,
}

/// `kerf_type`: what an argument or a result must be.
#[repr(C)]
pub struct Type {
    /// As MLIR spells it.
    pub text: *const c_char,
    /// ONNX's code for the element type.
    pub element: i32,
    /// A code that is also accepted: the unsigned type's for a signless integer, else the same.
    pub other_element: i32,
    /// The size of one element.
    pub element_bytes: i32,
    /// The width of a plain number, which callers pass like a tensor of rank 0; else 0.
    pub scalar_bits: i32,
    /// The number of dimensions.
    pub rank: i32,
    /// `rank` extents, -1 where any will do.
    pub shape: *const i64,
}

impl Type {
    /// Whether an element code is that of a signed integer.
    pub(super) fn is_signed(element: i32) -> bool {
        [3, 5, 6, 7].contains(&element)
    }
}

/// `kerf_signature`.
#[repr(C)]
pub struct Signature {
    /// The [`ABI_VERSION`] of the bundle.
    pub abi_version: u32,
    /// The name of the compiled function.
    pub function: *const c_char,
    /// The processor that it was compiled for.
    pub cpu: *const c_char,
    /// Its arguments.
    pub arguments: Array<Type>,
    /// Its results.
    pub results: Array<Type>,
}

/// A count, then a pointer.
#[repr(C)]
pub struct Array<T> {
    count: usize,
    items: *const T,
}

impl<T> std::ops::Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: only a bundle's static data holds arrays.
        unsafe { slice(self.items, self.count) }
    }
}

/// Like `from_raw_parts`, but C may pass null for no items.
pub(super) unsafe fn slice<'a, T>(items: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller passes `count` items.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } }
}

/// All that the runtime knows of a compiled function. Private to a bundle, whose `glue.c` fills it.
#[repr(C)]
pub(super) struct Image {
    pub signature: Signature,
    /// For each argument, the bits of its type if its elements have more, and otherwise 0.
    pub narrow_bits: Array<u32>,
    /// What the processor must have, by LLVM's names.
    pub features: Array<*const c_char>,
    /// From the one that assumes most about the arguments to the one that assumes least.
    pub variants: Array<Variant>,
}

/// The code for one layout of all arguments.
#[repr(C)]
pub(super) struct Variant {
    pub layout: Layout,
    pub entry: unsafe extern "C" fn(*const Context, *const u64, *mut u64, depth: i64) -> c_int,
    pub constants: Array<Array<u8>>,
    /// A message for each failure site.
    pub failures: Array<*const c_char>,
}

/// What code assumes about a view. Each is a special case of the next.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    /// Row-major order without gaps.
    Dense,
    /// The last stride is 1.
    Rows,
    /// Nothing.
    Strided,
}
