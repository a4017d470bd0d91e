//! Machine code for Kerf programs, and calls to it on the runtime's tensors.
//!
//! | Step | Module |
//! |---|---|
//! | pick the entry function, and set its weights aside | `legalized`, `weights` |
//! | turn mutable globals into arguments | `state` |
//! | fuse, and compute what follows from weights alone | `lower`, `narrow`, `fold` |
//! | run the rest of the pipeline for the arguments' layouts | `lower` |
//! | make an object file for a processor | `llvm`, `processor`, `byte_vectors` |
//! | link it into this process | `jit` |
//! | or into a library with a C interface | `bundle` |
//! | compile what is below tensors, with upstream's passes | `upstream` |
//! | check arguments, call, and take the results | `signature`, `invoke`, `function`, `variants`, `fork` |

mod bundle;
mod byte_vectors;
mod comparisons;
mod fold;
mod fork;
mod function;
mod invoke;
mod jit;
mod legalized;
mod llvm;
mod lower;
mod narrow;
mod processor;
mod profile;
mod signature;
mod state;
#[doc(hidden)]
pub mod upstream;
mod variants;
mod weights;

pub use bundle::{Bundle, BundleOptions, Library, LibraryKind, LoadedBundle};
pub use function::{Argument, Function, Memory, Options};
#[doc(hidden)]
pub use kerf_kernel_rt::Target;
pub use legalized::entry_function;
pub use profile::KernelProfile;
pub use signature::{Signature, ValueType};
pub use weights::{attach_weights, load_model};
