//! Types and tensors as text, and back.

mod dump;
mod literal;
mod print;
mod type_text;

pub(crate) use print::format_element;
