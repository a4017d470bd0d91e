//! Builds what the feature `bundle` needs.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(in_bundle)");
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "bundle")]
    {
        println!("cargo::rerun-if-changed=src");
        translate_headers();
        build_runtime_object();
    }
}

#[cfg(feature = "bundle")]
fn variable(name: &str) -> std::ffi::OsString {
    std::env::var_os(name).expect("cargo sets it")
}

/// Turns the types in the C headers of bundles into Rust.
#[cfg(feature = "bundle")]
fn translate_headers() {
    let functions = ["signature", "open", "call", "release", "close"]
        .map(|name| format!("typedef __typeof__(NAME_{name}) *kerf_{name}_function;\n"));
    bindgen::builder()
        .headers(["src/bundle/interface.h", "src/bundle/image.h"])
        .header_contents("functions.h", &functions.concat())
        .allowlist_type("kerf_.*")
        .blocklist_type("kerf_(layout|entry)")
        .prepend_enum_name(false)
        .derive_default(true)
        .no_default("kerf_variant")
        .formatter(bindgen::Formatter::None)
        .generate()
        .expect("the headers are valid C")
        .write_to_file(std::path::Path::new(&variable("OUT_DIR")).join("headers.rs"))
        .expect("the output folder is writable");
}

/// Compiles this crate a second time, together with what it uses of `std`, into the one object
/// file that every bundle links.
#[cfg(feature = "bundle")]
fn build_runtime_object() {
    // The user's RUSTFLAGS stay out: this code must start on any processor, to say what it lacks.
    // Only when it links does rustc merge `std` into the object; the archive itself goes unused.
    let status = std::process::Command::new(variable("RUSTC"))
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
