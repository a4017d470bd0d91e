//! Input as people save it, and input that is broken.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Scratch, kerf_opt};

const ROW: &str = "// une rangée
func.func @row(%m: tensor<6x4xf32>, %i: index) -> tensor<4xf32> {
  %r = tensor.extract_slice %m[%i, 0] [1, 4] [1, 1] : tensor<6x4xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}
";

fn as_people_save(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.trim_end().into(),
        text.chars().map(|c| c as u8).collect(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn every_encoding_gives_the_clean_result() {
    let clean = kerf_opt(&["--stable-names"], ROW).succeeds();
    assert!(clean.contains("%r = tensor.extract_slice %m[%i, 0]"));
    for bytes in as_people_save(ROW) {
        let scratch = Scratch::with("mes données/à lire.mlir", &bytes);
        assert_eq!(
            scratch.kerf_opt(&["mes données/à lire.mlir", "--stable-names"]).succeeds(),
            clean
        );
        assert_eq!(kerf_opt(&["--stable-names"], bytes).succeeds(), clean);
    }
}

#[test]
fn every_encoding_runs() {
    let values = (0..24).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    let inputs = ["--input", &format!("6x4xf32={values}"), "--input", "i64=2"];
    let expected = ["--expect", "4xf32=8,9,10,11", "--engine=interp", "--entry=row"];
    for bytes in as_people_save(ROW) {
        let scratch = Scratch::with("à lire.mlir", bytes);
        scratch.kerf(&[&["run", "à lire.mlir"][..], &inputs, &expected].concat()).succeeds();
    }
}

#[test]
fn every_encoding_gives_the_clean_error() {
    let broken = ROW.replace("[1, 4]", "[1, 4");
    let error = |bytes| Scratch::with("f.mlir", bytes).kerf_opt(&["f.mlir"]).fails(1, "f.mlir:3:");
    let clean = error(broken.clone().into());
    assert!(clean.contains("\n  %r = tensor.extract_slice %m[%i, 0] [1, 4 [1, 1]"));
    as_people_save(&broken).into_iter().for_each(|bytes| assert_eq!(error(bytes), clean));
}

#[test]
fn broken_input_gets_a_short_located_error() {
    let huge = "tensor<4294967296x4294967296xf32>";
    let wrapping = ROW.replace("[1, 4] [1, 1]", "[1, 4] [1, 6148914691236517206]");
    let cases: [(Vec<u8>, &str); 8] = [
        (ROW.replace("%r =", "%\0r =").into(), "f.mlir:3:"),
        (ROW.replace("%r =", "\x1b[2J%r =").into(), "\u{fffd}[2J"),
        (b"ML\xefR\x0dMLIR22".into(), "f.mlir:0:0: error: cannot read the bytecode"),
        ("module {".repeat(100_000).into(), "f.mlir:1:4104: error: brackets and regions nest"),
        (format!("#a = {}", "[".repeat(100_000)).into(), "the limit of 512"),
        (
            format!("%e = tensor.empty() : {huge}").into(),
            "f.mlir:1:6: error: the number of elements",
        ),
        (wrapping.into(), "f.mlir:3:8: error: the slice is out of bounds"),
        (
            "func.func @f(%m: memref<5xi8, strided<[4611686018427387904]>>) { return }".into(),
            "strides",
        ),
    ];
    for (bytes, message) in cases {
        let error = Scratch::with("f.mlir", bytes).kerf_opt(&["f.mlir"]).fails(1, message);
        assert!(error.len() < 600, "{error}");
    }
    Scratch::new().kerf_opt(&["absent.mlir"]).fails(1, "cannot read absent.mlir");
}

#[test]
fn nesting_up_to_the_limit_works() {
    let nested = "module {".repeat(512) + &"}".repeat(512);
    let printed = kerf_opt(&["--kerf-canonicalize", "--stable-names"], nested).succeeds();
    assert_eq!(printed.matches("module").count(), 512);
}

#[test]
fn a_file_beyond_the_limit_is_refused_unread() {
    let scratch = Scratch::with("f.mlir", ROW);
    let file = std::fs::File::options().write(true).open(scratch.path("f.mlir")).unwrap();
    file.set_len(65 << 30).unwrap();
    scratch.kerf_opt(&["f.mlir"]).fails(1, "larger than the limit of 64 GiB");
}

#[test]
fn a_crash_in_upstream_names_the_pass_and_leaves_a_reproducer() {
    let scratch = Scratch::with("it's $x.mlir", crate::batch::LOOP);
    let run = scratch.kerf_opt(&["it's $x.mlir", "-p", crate::batch::CRASHING, "-o", "out.mlir"]);
    let report = run.fails(1, "upstream's pass `affine-loop-tile` crashed (SIG");
    assert!(!scratch.path("out.mlir").exists());

    let replay = report.split_once("to replay it: ").unwrap().1;
    let again = crate::support::run(&mut scratch.command("sh", &["-c", replay]), "");
    again.fails(1, "upstream's pass `affine-loop-tile` crashed");
}

#[test]
fn an_overflow_of_the_stack_is_an_error_too() {
    let source = format!("#map = affine_map<(d0) -> ({}d0)>", "-".repeat(10_000_000));
    kerf_opt(&[], source).fails(1, "<stdin>: error: upstream's parser or verifier crashed");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(300) })]

    /// Whatever survives an edit keeps its meaning under stable names; the rest gets a place.
    #[test]
    fn edited_text_parses_or_is_located(at in 0..ROW.len(), edit in r#"[%:,= \n"/\\<>{0-2a\x00é]{1,2}"#) {
        let at = ROW.floor_char_boundary(at);
        let source = format!("{}{edit}{}", &ROW[..at], &ROW[at..]);
        let parse = |text: &str| kerf::ir::Module::parse(&kerf::ir::Context::new(), "f", text);
        match kerf::snapshot(&[], "", &source) {
            Ok(named) => prop_assert_eq!(parse(&named)?.to_string(), parse(&source)?.to_string()),
            Err(error) => prop_assert!(error.position().is_some_and(|it| it.file == "input.mlir")),
        }
    }
}
