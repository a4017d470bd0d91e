//! A safe layer over MLIR: handles, builders, diagnostics, reading and printing.
