//! A safe layer over MLIR: handles, builders, diagnostics, reading and printing.
//!
//! [`Op`], [`Block`], [`Region`] and [`Value`] are `Copy` handles that borrow their [`Module`] and
//! edit it through a shared reference. No sequence of safe calls touches freed IR:
//!
//! - An erased op is only unlinked. Its memory stays until the module is next borrowed mutably,
//!   which no handle survives, and [`Op::is_erased`] tells it apart.
//! - Whatever may free IR, such as an upstream pass, takes `&mut Module`.
//! - Linking to erased IR, or to another module's or context's, panics. That is a fault in a pass,
//!   never something that input can cause.
//!
//! Nor does invalid IR reach code in MLIR that takes validity for granted. A module knows whether it
//! has changed since it was verified; if it has, such calls verify it first. Types and attributes
//! are checked when they are made, and bad arguments panic.

#[macro_use]
mod ffi;

mod affine;
mod attribute;
mod block;
mod booleans;
mod builder;
mod context;
mod cores;
mod diagnostic;
mod edit;
mod elements;
mod function;
mod journal;
mod limits;
mod literals;
mod location;
mod melior_interop;
mod module;
mod names;
mod nesting;
mod op;
mod parallel;
mod print;
#[doc(hidden)]
pub mod process;
mod quantized;
mod read;
mod resource;
mod source;
mod sources;
mod types;
mod upstream;
mod value;
mod verify;
mod wording;

pub use affine::{AffineExpr, AffineMap, AffineOp, IntegerSet};
pub use attribute::Attribute;
pub use block::{Block, Region};
pub use builder::{Builder, OpBuilder};
pub use context::Context;
pub use diagnostic::{Diagnostic, Result, Severity};
pub use elements::Elements;
pub use journal::Id;
#[doc(hidden)]
pub use journal::{Change, Journal};
#[doc(hidden)]
pub use literals::Storage;
pub use location::{Location, Position};
pub use melior;
pub use module::Module;
pub use op::{Op, OpName};
pub use print::PrintOptions;
pub use quantized::{Quantized, QuantizedAxis};
pub use read::ParseOptions;
pub use source::Source;
#[doc(hidden)]
pub use sources::Sources;
pub use types::{DYNAMIC, Extent, Layout, Shape, Signedness, Type, TypeKind};
#[doc(hidden)]
pub use upstream::expand_upstream;
pub use value::{Use, Value};
pub use wording::{counted, one_line};

/// A short list of handles, usually without a heap allocation.
pub type List<T> = smallvec::SmallVec<[T; 4]>;

#[cfg(test)]
mod tests;
