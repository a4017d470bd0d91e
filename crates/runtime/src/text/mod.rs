//! Types and tensors as text, and back.

mod dump;
mod lists;
mod literal;
mod print;
mod type_text;

pub(crate) use literal::parse_literal;
pub(crate) use print::format_element;
