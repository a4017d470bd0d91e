//! `mlir-opt` with Kerf's passes.

#![forbid(unsafe_code)]

fn main() {
    kerf::opt::main(&[])
}
