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
    let prefix = PathBuf::from(env::var_os("MLIR_SYS_220_PREFIX")?).canonicalize().ok()?;
    let answer = Command::new("cc").arg("-print-file-name=libstdc++.a").output().ok()?;
    let archive = String::from_utf8(answer.stdout).ok()?.trim_end().to_owned();
    (prefix.starts_with("/usr/lib") && archive.starts_with("/usr/lib")).then_some(archive)
}
