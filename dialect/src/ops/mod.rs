//! Typed views of ops, and builders for them, by dialect.
//!
//! A view is a `Copy` handle that dereferences to its [`Op`](kerf_ir::Op), and names its operands
//! and attributes. It expects an op that has passed the verifier. `of` recognizes an op, and
//! `defining` the op behind a value.
//!
//! A struct whose name starts with `New` creates an op from fields of the same names, so there is no
//! order to get wrong. Arithmetic has methods instead: see [`Instructions`](crate::Instructions).
//!
//! ```
//! use kerf_dialect::{Instructions, memref, scf};
//! use kerf_ir::{Builder, Context, Module};
//!
//! let source = "func.func @f(%m: memref<?xf32>, %n: index) { return }";
//! let module = Module::parse(&Context::new(), "f.mlir", source)?;
//! let body = module.functions()[0].body();
//! let (memref, end) = (body.argument(0), body.argument(1));
//!
//! let builder = Builder::at_start(body);
//! let repeat = scf::For::build(builder, scf::Steps::up_to(end), &[], |body, at, _| {
//!     let old = memref::NewLoad { memref, indices: &[at] }.value(body);
//!     memref::NewStore { value: body.negf(old), memref, indices: &[at] }.build(body);
//!     Default::default()
//! });
//! assert_eq!(repeat.end(), end);
//! module.verify()?;
//! # Ok::<(), kerf_ir::Diagnostic>(())
//! ```

#[macro_use]
mod define;

pub mod affine;
pub mod arith;
pub mod cf;
pub mod func;
pub mod linalg;
pub mod llvm;
pub mod memref;
pub mod scf;
pub mod tensor;
pub mod tosa;
pub mod vector;

pub use define::{Bit, Symbol};
pub use tensor::*;
