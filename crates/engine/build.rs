//! Compiles the little C++ that asks LLVM about processors.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    const SOURCE: &str = "src/processor.cpp";
    const PREFIX: &str = "MLIR_SYS_220_PREFIX";
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rerun-if-env-changed={PREFIX}");
    // The LLVM that mlir-sys links: the one under the prefix, or else the one on the PATH.
    let folder = std::env::var_os(PREFIX).map(|prefix| PathBuf::from(prefix).join("bin"));
    let llvm_config = folder.unwrap_or_default().join("llvm-config");
    let headers =
        Command::new(llvm_config).arg("--includedir").output().expect("cannot run llvm-config");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .define("NDEBUG", None)
        .flags(["-fno-exceptions", "-fno-rtti", "-isystem"])
        .flag(String::from_utf8_lossy(&headers.stdout).trim())
        .file(SOURCE)
        .compile("kerf_processor");
}
