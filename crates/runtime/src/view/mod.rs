//! Borrowed elements: how views are made, narrowed and read.

mod access;
mod borrowed;
mod iter;
mod layout;
mod raw;
mod tensor_ref;

pub(crate) use access::bytes_of;
pub use borrowed::{Exclusive, Shared, TensorView, TensorViewMut, View};
pub use iter::Elements;
pub(crate) use raw::Raw;
pub use tensor_ref::TensorRef;
