//! Runs, checks, reduces and compiles tensor programs.

#![forbid(unsafe_code)]

/// It also serves MLIR and LLVM, which spend a tenth of their time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    _ = kerf::host::RELEASE_MEMORY.set(|| mimalloc::collect(true));
    kerf::cli::main()
}
