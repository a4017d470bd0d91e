//! Other people's tools and lit suites.

use kerf::ir::{Context, Module};
use kerf_interp::Dialect;

use super::TO_LLVM;
use crate::support::{Scratch, kerf_opt, llvm_tool, project};

#[test]
fn generated_programs_are_valid_and_cover_their_dialects() {
    let dialects = [
        (Dialect::Affine, "apply for if load parallel store vector_load vector_store yield"),
        (
            Dialect::MemRef,
            "alloc alloca atomic_rmw cast collapse_shape copy dim expand_shape load store subview transpose",
        ),
        (
            Dialect::Vector,
            "broadcast constant_mask contract create_mask expandload extract extract_strided_slice gather insert \
         insert_strided_slice interleave load mask maskedload multi_reduction outerproduct reduction scan shape_cast shuffle \
         transfer_read transfer_write transpose",
        ),
    ];
    let context = Context::new();
    for (dialect, ops) in dialects {
        let programs: Vec<_> =
            (0..400).map(|seed| dialect.generate(seed, [1, 30, 1000][seed as usize % 3])).collect();
        for program in &programs {
            Module::parse(&context, "f.mlir", program.clone())
                .unwrap_or_else(|error| panic!("{error}\n{program}"));
        }
        let text = programs.concat();
        assert_eq!(
            ops.split(' ').find(|op| !text.contains(&format!("{}.{op}", dialect.name()))),
            None
        );
    }
}

#[test]
fn generated_programs_keep_their_meaning_down_to_llvm() {
    let passes = format!(
        "--passes=convert-linalg-to-loops,memref-expand,{}",
        TO_LLVM[1..].join(",").replace("--", "")
    );
    for dialect in ["--dialect=affine", "--dialect=memref"] {
        let summary = Scratch::new()
            .kerf(&["fuzz", dialect, "--count=25", "--max-elements=40", &passes])
            .succeeds();
        let agreed: usize = summary.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert!(agreed >= 23, "{summary}");
    }
}

#[test]
fn any_tool_is_fuzzed_and_its_failure_is_shrunk() {
    let (scratch, mlir_opt) = (Scratch::new(), llvm_tool("mlir-opt"));
    let fuzz = |command: &[&str]| {
        scratch.kerf(
            &[&["fuzz", "--dialect=affine", "--count=12", "-j1", "-o", "found", "--"], command]
                .concat(),
        )
    };
    assert!(fuzz(&[mlir_opt.to_str().unwrap(), "--cse", "{}"]).succeeds().contains(" 0 fail"));
    fuzz(&["no-such-tool", "{}"]).fails(1, "no-such-tool");

    let report = fuzz(&["sed", "/affine.store/d", "{}"]).fails(3, "the command changes @main");
    let saved = report.lines().last().unwrap().split(' ').nth(2).unwrap();
    assert!(scratch.read(saved).lines().count() < 12, "{}", scratch.read(saved));
    scratch
        .kerf(&["fuzz", saved, "--", "sed", "/affine.store/d"])
        .fails(3, "the command changes @main");
}

#[test]
fn flags_come_from_response_files() {
    let scratch = Scratch::with("a b.mlir", "func.func private @unused()");
    scratch.write("outer.txt", "'a b.mlir'\r\n@inner.txt\n");
    scratch.write("inner.txt", "--symbol-dce");
    assert!(!scratch.kerf_opt(&["@outer.txt"]).succeeds().contains("unused"));
    scratch.write("inner.txt", "@outer.txt");
    scratch.kerf_opt(&["@outer.txt"]).fails(2, "outer.txt");
}

#[test]
fn ops_are_verified_by_an_irdl_file() {
    let dialect = "irdl.dialect @my {
      irdl.operation @negate {
        %type = irdl.is i32
        irdl.operands(x: %type)
        irdl.results(r: %type)
      }
    }";
    let source = r#"func.func @f(%x: i32) -> i32 {
      %r = "my.negate"(%x) : (i32) -> i32
      return %r : i32
    }"#;
    let scratch = Scratch::with("my.irdl", dialect);
    scratch.write("good.mlir", source);
    scratch.write("bad.mlir", source.replace("i32", "f32"));
    scratch
        .kerf_opt(&[
            "good.mlir",
            "--irdl-file=my.irdl",
            "--cse",
            "--check-semantics",
            "--require-checked",
        ])
        .succeeds();
    scratch
        .kerf_opt(&["bad.mlir", "--irdl-file=my.irdl"])
        .fails(1, "bad.mlir:2:12: error: expected 'i32'");
}

#[test]
fn dumps_go_into_the_same_tree_as_upstreams() {
    let scratch = Scratch::with("f.mlir", "func.func @a() { return }\nfunc.func @b() { return }");
    let files = |tool: &std::path::Path, folder: &str| {
        let flags = [
            "f.mlir",
            "--pass-pipeline=builtin.module(symbol-dce,func.func(cse))",
            "--mlir-print-ir-after-all",
        ];
        crate::support::run(
            scratch.command(tool, &flags).arg(format!("--mlir-print-ir-tree-dir={folder}")),
            "",
        )
        .succeeds();
        crate::support::run(
            &mut scratch.command("sh", &["-c", &format!("cd {folder} && find . -type f | sort")]),
            "",
        )
        .succeeds()
    };
    let ours = files(crate::support::KERF_OPT.as_ref(), "ours");
    assert_eq!(ours.lines().count(), 3);
    assert_eq!(ours, files(&llvm_tool("mlir-opt"), "theirs"));
}

#[test]
fn expected_diagnostics_take_posix_expressions() {
    let source = |expression: &str| {
        format!(
            "// expected-error-re@below {{{{undeclared {{{{{expression}}}}} value}}}}\nfunc.func @f() {{ return %x : i32 }}"
        )
    };
    kerf_opt(&["--verify-diagnostics"], source("[][:upper:]]+")).succeeds();
    kerf_opt(&["--verify-diagnostics"], source("[[:lower:]]+")).fails(1, "unexpected error");
}

#[test]
fn an_unknown_location_stays_unknown() {
    let printed = kerf_opt(
        &["--mlir-print-debuginfo", "--mlir-print-local-scope"],
        "func.func private @f() loc(unknown)",
    )
    .succeeds();
    assert!(printed.contains("@f() loc(unknown)"), "{printed}");
}

#[test]
fn what_replays_a_difference_is_kept_in_the_reproducer_folder() {
    let scratch =
        Scratch::with("pad.mlir", std::fs::read(project().join("examples/pad.mlir")).unwrap());
    for batch in [&[][..], &["--report=report.json"]] {
        let flags = ["pad.mlir", "--canonicalize", "--check-semantics", "--reproducer-dir=kept"];
        let said = scratch.kerf_opt(&[&flags[..], batch].concat()).fails(3, "kerf check ");
        let replay: Vec<_> = said
            .lines()
            .find(|it| it.starts_with("kerf check "))
            .unwrap()
            .split(' ')
            .skip(1)
            .collect();
        assert!(replay[1].contains("kept/") && replay[2].contains("kept/"), "{said}");
        scratch.kerf(&replay).fails(3, "@main differs");
    }
}
