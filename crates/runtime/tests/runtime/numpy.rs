//! Files against NumPy's reading and writing of them.

use std::process::Command;

use kerf_runtime::ElementKind::*;
use kerf_runtime::*;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::{counting, seeded};

const CASES: usize = 150;

fn python() -> std::ffi::OsString {
    let has_numpy = |python: &&str| {
        Command::new(python)
            .args(["-c", "import numpy"])
            .output()
            .is_ok_and(|run| run.status.success())
    };
    (std::env::var_os("KERF_PYTHON"))
        .or_else(|| ["python3", "/usr/bin/python3"].into_iter().find(has_numpy).map(Into::into))
        .expect("install NumPy, or point KERF_PYTHON at a Python that has it")
}

fn cases() -> Vec<Tensor> {
    let kinds =
        prop::sample::select(&[I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, Bool][..]);
    let strategy = (kinds, prop::collection::vec(0..5usize, 0..5));
    let mut runner = TestRunner::new(seeded(1));
    let mut case = || {
        let (kind, shape) = strategy.new_tree(&mut runner).unwrap().current();
        let numbers = counting(TensorType::new(U8, &shape).unwrap());
        let mut numbers = numbers.convert(I32).unwrap();
        numbers.map_in_place(|number: i32| number % 100).unwrap();
        numbers.convert(kind).unwrap()
    };
    let mut words = Tensor::zeros(String, &[2, 2]).unwrap();
    words.string_mut(&[0, 1]).unwrap().push_str("größe");
    std::iter::repeat_with(&mut case).take(CASES).chain([words]).collect()
}

#[test]
fn numpy_reads_our_files_and_we_read_its() {
    let (folder, cases) = (tempfile::tempdir().unwrap(), cases());
    let names: Vec<_> = (0..)
        .zip(&cases)
        .map(|(number, case)| format!("{number}-{}", case.ty().compact()))
        .collect();
    let members: Vec<_> = names.iter().zip(&cases).map(|(name, case)| (&**name, &**case)).collect();
    write_npz(folder.path().join("ours.npz"), &members).unwrap();
    write_safetensors(folder.path().join("ours.safetensors"), &members[..CASES]).unwrap();
    for (name, case) in &members {
        write_npy(folder.path().join(format!("{name}.npy")), case).unwrap();
    }

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runtime/numpy_peer.py");
    let run = Command::new(python()).args(["-I", script]).current_dir(&folder).output().unwrap();
    assert!(run.status.success(), "{}", std::string::String::from_utf8_lossy(&run.stderr));

    for (name, case) in members {
        for file in ["v1.npy", "v2.npy", "v3.npy", "stored.npz", "deflated.npz"] {
            let read = read_npy(folder.path().join(format!("{name}.{file}"))).unwrap();
            assert_eq!(*read, *case, "{name}.{file}");
        }
    }
}
