//! With the feature `bundle`, compiles this crate a second time, together with what it uses of
//! `std`, into the one object file that every bundle links.

use std::env;

use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(in_bundle)");
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_BUNDLE").is_none() {
        return;
    }
    println!("cargo::rerun-if-changed=src");
    let variable = |name| env::var_os(name).expect("cargo sets it");
    // The user's RUSTFLAGS stay out: this code must start on any processor, to say what it lacks.
    // Only when it links does rustc merge `std` into the object; the archive itself goes unused.
    let status = Command::new(variable("RUSTC"))
        .args(["src/lib.rs", "--crate-name=runtime", "--crate-type=staticlib", "--edition=2024"])
        .args([
            "--cfg=in_bundle",
            "--cfg=feature=\"bundle\"",
            "--emit=obj,link",
            "--cap-lints=allow",
        ])
        .args([
            "-Copt-level=3",
            "-Clto=fat",
            "-Ccodegen-units=1",
            "-Cpanic=abort",
            "-Crelocation-model=pic",
        ])
        .arg("--target")
        .arg(variable("TARGET"))
        .arg("--out-dir")
        .arg(variable("OUT_DIR"))
        .status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "rustc could not build the runtime of bundles"
    );
}
