//! Lets Kerf build on a machine without Z3.
//!
//! `z3-sys` asks the linker for the library, but Kerf only loads that when a proof needs it. An
//! archive without members satisfies the linker.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-search=native={}", folder.display());
    std::fs::write(folder.join("libz3.a"), "!<arch>\n")
}
