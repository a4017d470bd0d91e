//! `kerf compile`, and its libraries as C, Python and `kerf run` use them.
#![cfg(target_os = "linux")]

use crate::support::{Finished, KERF, Scratch, project, run};

const LAYER: &str = include_str!("bundles/layer.mlir");

#[cfg(target_arch = "x86_64")]
const BYTES: &str = "!x = tensor<64x64xi8>
func.func @main(%x: !x, %y: tensor<64x64xi32>) -> tensor<64x64xi32> {
  %r = linalg.matmul ins(%x, %x : !x, !x) outs(%y : tensor<64x64xi32>) -> tensor<64x64xi32>
  return %r : tensor<64x64xi32>
}";

fn with_example() -> Scratch {
    Scratch::with("model.mlir", include_str!("../examples/bundle/model.mlir"))
}

/// Runs a command whose words are separated by spaces.
fn shell(scratch: &Scratch, line: &str) -> Finished {
    let words: Vec<_> = line.split(' ').collect();
    let program = match words[0] {
        "kerf" => KERF.into(),
        local if local.starts_with("./") => scratch.path(local),
        tool => tool.into(),
    };
    run(&mut scratch.command(program, &words[1..]), "")
}

const CC: &str = "cc -std=c99 -Wall -Wextra -Werror -pedantic -I.";

#[test]
fn c_calls_a_shared_library_that_needs_only_the_c_library() {
    let scratch = with_example();
    scratch.write("main.c", std::fs::read(project().join("examples/bundle/main.c")).unwrap());
    shell(&scratch, "kerf compile model.mlir -o model.so").succeeds();
    shell(&scratch, &format!("{CC} main.c ./model.so -o main")).succeeds();
    assert_eq!(shell(&scratch, "./main 1 2").succeeds(), "654 -1\n987 -1\n");
    let complaint = shell(&scratch, "./main 2 2").fails(1, "model.mlir:5:11: slice out of bounds");
    assert!(complaint.contains("offset 2, size 2"), "{complaint}");

    let dynamic_section = shell(&scratch, "readelf -d model.so").succeeds();
    let needed: Vec<_> = dynamic_section.lines().filter(|line| line.contains("NEEDED")).collect();
    let system = ["[libc.", "[libm.", "[libdl.", "[libpthread.", "[libgcc_s.", "[ld-linux"];
    assert!(
        !needed.is_empty()
            && needed.iter().all(|line| system.iter().any(|name| line.contains(name))),
        "{needed:?}"
    );
}

#[test]
fn two_archives_link_together_and_refuse_wrong_calls() {
    let scratch = with_example();
    scratch.write("interface.c", include_str!("bundles/interface.c"));
    shell(&scratch, "kerf compile model.mlir -o one.a").succeeds();
    shell(&scratch, "kerf compile model.mlir -o two.a").succeeds();
    shell(&scratch, &format!("{CC} interface.c one.a two.a -lm -lpthread -ldl -o interface"))
        .succeeds();
    shell(&scratch, "./interface").succeeds();
    shell(&scratch, "c++ -fsyntax-only -Wall -Werror -xc++ one.h").succeeds();
    shell(&scratch, "kerf run one.a").fails(1, "cannot load one.a as a bundle: it is an archive");
}

#[test]
#[cfg_attr(not(feature = "test-numpy"), ignore = "needs NumPy; `./x test` runs it")]
fn python_calls_a_bundle_on_numpy_arrays() {
    let scratch = Scratch::with("layer.mlir", LAYER);
    scratch.write("kerf_bundle.py", include_str!("../examples/bundle/kerf_bundle.py"));
    scratch.write("from_numpy.py", include_str!("bundles/from_numpy.py"));
    shell(&scratch, "kerf compile layer.mlir -o model.so").succeeds();
    let python = std::env::var_os("KERF_PYTHON").unwrap_or_else(|| "python3".into());
    run(&mut scratch.command(&python, &["from_numpy.py"]), "").succeeds();

    scratch.write("model.mlir", include_str!("../examples/bundle/model.mlir"));
    scratch.write("main.py", include_str!("../examples/bundle/main.py"));
    shell(&scratch, "kerf compile model.mlir -o model.so").succeeds();
    let done = run(&mut scratch.command(&python, &["main.py"]), "");
    assert_eq!(done.stdout, "[111.   0.]\n", "{}", done.stderr);
}

#[test]
fn a_renamed_bundle_runs_like_its_source_and_holds_each_weight_once() {
    const COUNT: usize = 100_000;
    let weight: String =
        (0..COUNT as u32).map(|value| format!("{:08x}", value.swap_bytes())).collect();
    let source = format!(
        r#"func.func @main(%x: tensor<2x2xi8>, %at: index, %odd: i5)
            -> (tensor<3xi32>, tensor<2x2xi8>, tensor<2x2xi8>, i5, i1, tensor<0xf16>) {{
          %weight = arith.constant dense<"0x{weight}"> : tensor<{COUNT}xi32>
          %part = tensor.extract_slice %weight[%at] [3] [7] : tensor<{COUNT}xi32> to tensor<3xi32>
          %twice = arith.addi %odd, %odd : i5
          %less = arith.cmpi slt, %twice, %odd : i5
          %none = tensor.empty() : tensor<0xf16>
          return %part, %x, %x, %twice, %less, %none
            : tensor<3xi32>, tensor<2x2xi8>, tensor<2x2xi8>, i5, i1, tensor<0xf16>
        }}"#
    );
    let scratch = Scratch::with("weights.mlir", source);
    shell(&scratch, "kerf compile weights.mlir -o 1st-try.so").succeeds();
    std::fs::rename(scratch.path("1st-try.so"), scratch.path("renamed")).unwrap();
    let results = |file: &str| {
        shell(
            &scratch,
            &format!("kerf run {file} --input 2x2xu8=1,2,3,200 --input 99000 --input -3"),
        )
        .succeeds()
    };
    assert_eq!(results("renamed"), results("weights.mlir"));
    assert!(results("renamed").contains("99014"));

    let library = std::fs::read(scratch.path("renamed")).unwrap();
    let stretch: Vec<u8> = (50_000u32..50_004).flat_map(u32::to_le_bytes).collect();
    assert_eq!(library.windows(stretch.len()).filter(|bytes| *bytes == stretch).count(), 1);
    let timing =
        shell(&scratch, "kerf bench renamed --json --input 2x2xi8=1,2,3,4 --input 0 --input 0");
    assert!(timing.succeeds().contains("median_ms"));
    shell(&scratch, "kerf run renamed --input 1").fails(1, "has 3 arguments");
    shell(&scratch, "kerf run renamed --engine interp").fails(2, "bundle");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_target_decides_the_instructions() {
    let scratch = Scratch::with("layer.mlir", LAYER);
    for (cpu, widest, too_wide) in
        [("x86-64", "%xmm", "%ymm"), ("x86-64-v3", "%ymm", "%zmm"), ("x86-64-v4", "%zmm", "%tmm")]
    {
        let assembly =
            shell(&scratch, &format!("kerf compile layer.mlir --emit asm --target-cpu {cpu}"))
                .succeeds();
        assert!(assembly.contains(widest) && !assembly.contains(too_wide), "{cpu}:\n{assembly}");
    }
    shell(&scratch, "kerf compile layer.mlir --emit llvm --target-cpu haswell -o layer.ll")
        .succeeds();
    assert!(scratch.read("layer.ll").contains("fadd <8 x float>"));
    for (cpu, instruction) in
        [("haswell", "vpmaddwd"), ("alderlake", "vpdpbusd"), ("cascadelake", "vpdpbusd")]
    {
        scratch.write("bytes.mlir", BYTES);
        let assembly =
            shell(&scratch, &format!("kerf compile bytes.mlir --emit asm --target-cpu {cpu}"))
                .succeeds();
        assert!(assembly.contains(instruction), "{cpu}:\n{assembly}");
    }
    shell(&scratch, "kerf compile layer.mlir --emit asm --target-cpu haswel").fails(1, "haswell");
    shell(&scratch, "kerf compile layer.mlir --emit asm --target-cpu i686").fails(1, "64-bit");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn bytes_are_interleaved_without_the_shuffles_that_llvm_hangs_on() {
    let scratch = Scratch::with("pairs.mlir", include_str!("bundles/interleave.mlir"));
    let emit = |form| {
        let line = format!("kerf compile pairs.mlir --target-cpu x86-64-v4 --emit {form}");
        shell(&scratch, &line).succeeds()
    };
    // First, so that the test fails before it would hang.
    assert!(emit("llvm").contains(r#""min-legal-vector-width"="256""#));
    assert!(!emit("asm").contains("%zmm"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_bundle_refuses_a_processor_that_lacks_its_features() {
    // No processor has both AVX-512 and AMD's discontinued TBM.
    let (cpu, feature) = if is_x86_feature_detected!("avx512f") {
        ("bdver2", "tbm")
    } else {
        ("x86-64-v4", "avx512f")
    };
    let scratch = with_example();
    shell(&scratch, &format!("kerf compile model.mlir -o model.so --target-cpu {cpu}")).succeeds();
    let complaint = shell(&scratch, "kerf run model.so").fails(1, &format!("compiled for {cpu}"));
    assert!(complaint.contains(feature), "{complaint}");
}

#[test]
fn names_and_messages_stay_text() {
    let source = r#"func.func @"*/ \E2\80\AE int\0A#error NAME \\"(%ok: i1) {
      cf.assert %ok, "\22); ??/ {0} \\ é"
      return
    }"#;
    let scratch = Scratch::with("{0}.mlir", source);
    shell(&scratch, "kerf compile {0}.mlir -o odd.so").succeeds();
    shell(&scratch, &format!("{CC} -fsyntax-only odd.h")).succeeds();
    shell(&scratch, "kerf run odd.so --input 1").succeeds();
    shell(&scratch, "kerf run odd.so --input 0")
        .fails(1, r#"{0}.mlir:2:7: assertion failed: "); ??/ {0} \ é"#);
}

#[test]
fn a_failed_compile_leaves_earlier_files_alone() {
    let scratch = with_example();
    scratch.write("unranked.mlir", "func.func @main(%x: tensor<*xf32>) { return }");
    let earlier = "/* */\n#ifndef KERF_BUNDLE_earlier";
    ["model.so", "model.h"].iter().for_each(|file| scratch.write(file, earlier));
    shell(&scratch, "kerf compile unranked.mlir -o model.so").fails(1, "unranked.mlir:1:1");
    shell(&scratch, "kerf compile model.mlir -o model.so --name a;b").fails(1, "no C identifier");
    shell(&scratch, "kerf compile model.mlir -o model.h").fails(2, ".so or .a");
    let mut without_compiler = scratch.command(KERF, &["compile", "model.mlir", "-o", "model.so"]);
    run(without_compiler.env("CC", "no-such-compiler"), "")
        .fails(1, "cannot run `no-such-compiler`");
    assert_eq!([scratch.read("model.so"), scratch.read("model.h")], [earlier; 2]);
}

#[test]
fn a_header_of_the_users_own_is_not_replaced() {
    let scratch = with_example();
    scratch.write("util.h", "int mine;");
    shell(&scratch, "kerf compile model.mlir -o util.so")
        .fails(1, "util.h was not written by Kerf");
    assert_eq!(scratch.read("util.h"), "int mine;");
}

#[test]
fn the_c_compiler_may_have_a_relative_path() {
    let scratch = with_example();
    scratch.write("my-cc", "#!/bin/sh\nexec cc \"$@\"\n");
    let script = "cp my-cc wrapper && chmod +x wrapper && CC=./wrapper \"$0\" compile model.mlir -o model.so";
    run(&mut scratch.command("sh", &["-c", script, KERF]), "").succeeds();
}

#[test]
fn opening_a_path_again_runs_what_is_there_now() {
    let scratch = Scratch::new();
    // A signless integer takes either sign.
    let three: kerf::Tensor = "1xu8=3".parse().unwrap();
    for (op, expected) in [("addi", 6), ("muli", 9)] {
        let ty = "tensor<1xi8>";
        let body = format!("%r = arith.{op} %x, %x : {ty}\nreturn %r : {ty}");
        scratch.write("f.mlir", format!("func.func @f(%x: {ty}) -> {ty} {{ {body} }}"));
        shell(&scratch, "kerf compile f.mlir -o f.so").succeeds();
        // SAFETY: Kerf has just made the file, and replaces it only by a rename.
        let bundle =
            unsafe { kerf::engine::LoadedBundle::open(&scratch.path("f.so"), None) }.unwrap();
        assert_eq!(bundle.call(&[&three]).unwrap()[0].to_vec::<i8>().unwrap(), [expected]);
    }
}

#[test]
fn c_may_pass_any_byte_as_a_bool_but_no_integer_beyond_its_width() {
    let source =
        "func.func @main(%a: tensor<?xi1>, %b: i1, %c: tensor<?xi4>) -> (tensor<?xi1>, i1) {
      return %a, %b : tensor<?xi1>, i1
    }";
    let scratch = Scratch::with("narrow.mlir", source);
    scratch.write("narrow.c", include_str!("bundles/narrow.c"));
    shell(&scratch, "kerf compile narrow.mlir -o narrow.so").succeeds();
    shell(&scratch, &format!("{CC} narrow.c ./narrow.so -o narrow")).succeeds();
    shell(&scratch, "./narrow").succeeds();
}
