//! Runs the tests of the Python package on the module that cargo has just built.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

#[test]
#[cfg_attr(
    not(feature = "test-python"),
    ignore = "needs pytest and the importers; `./x test` runs it"
)]
fn the_package_passes_its_tests() {
    let (sources, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../python"), tempfile::tempdir().unwrap());
    let package = folder.path().join("kerf");
    std::fs::create_dir(&package).unwrap();
    for file in std::fs::read_dir(sources.join("kerf")).unwrap().map(Result::unwrap) {
        if file.path().extension().is_some_and(|it| it == "py") {
            symlink(file.path(), package.join(file.file_name())).unwrap();
        }
    }
    let module = std::env::current_exe()
        .unwrap()
        .with_file_name(format!("lib_native{}", std::env::consts::DLL_SUFFIX));
    symlink(module, package.join("_native.abi3.so")).unwrap();
    let mut pytest =
        Command::new(std::env::var_os("KERF_PYTHON").unwrap_or_else(|| "python3".into()));
    pytest
        .args(["-B", "-m", "pytest", "-q", "-n2", "-p", "no:cacheprovider"])
        .arg(sources.join("tests"));
    assert!(
        pytest.env("PYTHONPATH", folder.path()).current_dir(&folder).status().unwrap().success()
    );
}
