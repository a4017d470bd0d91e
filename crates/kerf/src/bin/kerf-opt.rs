//! `mlir-opt` with Kerf's passes.

#![forbid(unsafe_code)]

/// It also serves MLIR and LLVM, which spend a tenth of their time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    kerf::opt::main(&[])
}
