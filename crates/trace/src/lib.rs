//! Builds tensor programs from Rust, with symbolic shapes.
//!
//! A [`Program`] adds functions to a module. Their bodies are closures that compute on [`Tensor`]
//! handles and [`Scalar`]s. What a closure reads and assigns decides the function's inputs and
//! outputs, and the values that a loop or branch carries. Ops and errors are located at the Rust
//! line that caused them.

#![forbid(unsafe_code)]

/// Returns an error unless the condition holds. [`Program`] gives it the caller's position.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(kerf_ir::Diagnostic::error(format_args!($($message)+)));
        }
    };
}

mod control;
mod program;
mod scalar;
mod tensor;
mod tracer;

pub use control::Index;
pub use kerf_ir::{Diagnostic, Result};
pub use kerf_runtime::ElementKind;
pub use program::{DYNAMIC, Parameter, Program, Signature};
pub use scalar::Scalar;
pub use tensor::{Operand, Tensor};
pub use tracer::{CachePolicy, Format, Slot, Storage, Usage};

/// An array of [`Scalar`]s from any mix of integers, scalars and loop indices, which it borrows:
/// `dims![batch, 64]`.
#[macro_export]
macro_rules! dims {
    ($($scalar:expr),* $(,)?) => { &[$($crate::Scalar::from(&$scalar)),*] };
}
