//! What a tensor holds and how it is laid out. Nothing here touches memory.

mod element;
mod element_type;
mod kind;
mod named;
mod number;
mod quantization;
pub mod shapes;
mod tensor_type;

pub use element::Element;
pub use element_type::ElementType;
pub use kind::ElementKind;
pub use number::Number;
pub use quantization::Quantization;
pub use tensor_type::{Shape, Strides, TensorType};
