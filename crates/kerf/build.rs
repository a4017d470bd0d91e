//! Links the binaries so that they start quickly.
//!
//! MLIR and LLVM hold hundreds of thousands of pointers. The loader has to patch each one whose
//! target has no fixed address, which takes longer than optimizing a small file.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    let target = env::var("TARGET").unwrap_or_default();
    if !target.ends_with("linux-gnu") || env::var("HOST") != Ok(target) {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // Keeps the hundreds of static constructors on few pages.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,keep-text-section-prefix");
    if let Some(archive) = static_cxx_library() {
        // The shared library is named earlier, and only a definition that is linked in overrides it.
        for argument in ["-Wl,--whole-archive", &archive, "-Wl,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
        // The allocator, which comes first, defines `operator new` too.
        println!("cargo::rustc-link-arg-bins=-Wl,--allow-multiple-definition");
    }
}

/// The system's libstdc++.a, if it has one and MLIR is the system's too: any other may need a newer.
fn static_cxx_library() -> Option<String> {
    // Outside a checkout, MLIR is that of the `llvm-config` on the path.
    let prefix = env::var("MLIR_SYS_220_PREFIX").ok().or_else(|| answer("llvm-config", "--prefix"));
    let prefix = PathBuf::from(prefix?).canonicalize().ok()?;
    let archive = answer("cc", "-print-file-name=libstdc++.a")?;
    (prefix.starts_with("/usr/lib") && archive.starts_with("/usr/lib")).then_some(archive)
}

fn answer(tool: &str, question: &str) -> Option<String> {
    let output = Command::new(tool).arg(question).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim_end().to_owned())
}
