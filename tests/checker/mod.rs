//! What the checker accepts, what it rejects, and what it says that it could not decide.

mod evidence;
mod inputs;
mod memory;
mod paths;
mod pipelines;

use kerf::check::{Baseline, CheckOptions, Memory, Report};
use kerf::ir::{Context, Module};

use crate::support::{KERF, Scratch, kerf_opt, run};

fn check_with(before: &str, after: &str, memory: Memory) -> Report {
    let parse = |name, text| Module::parse(&Context::new(), name, text).unwrap();
    let baseline =
        Baseline::record(parse("before.mlir", before), &CheckOptions::default()).unwrap();
    baseline.check(&parse("after.mlir", after), memory)
}

/// A function whose body makes `%r`.
fn function(arguments: &str, result: &str, body: &str) -> String {
    format!("func.func @f({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}\n")
}

/// Compares two bodies of one function.
fn check(arguments: &str, result: &str, before: &str, after: &str) -> Report {
    let [before, after] = [before, after].map(|body| function(arguments, result, body));
    check_with(&before, &after, Memory::Lenient)
}

#[track_caller]
fn assert_passes(report: Report) {
    assert!(report.passed(), "{report:?}");
}

#[track_caller]
fn assert_differs(report: Report, text: &str) {
    let message = report.difference.as_ref().map_or("", |it| it.diagnostic.message());
    assert!(message.contains(text), "{report:?}");
}

#[track_caller]
fn assert_not_checked(report: Report, text: &str) {
    let says_so = report.unchecked.iter().any(|warning| warning.message().contains(text));
    assert!(says_so && report.difference.is_none(), "{report:?}");
}

#[test]
fn special_values_expose_false_identities() {
    let same = "%r = arith.bitcast %x : f32 to f32";
    let with = |op, constant| {
        format!("%c = arith.constant {constant} : f32\n%r = arith.{op} %x, %c : f32")
    };
    assert_differs(check("%x: f32", "f32", &with("addf", "0.0"), same), "was 0.0, and is now -0.0");
    assert_differs(check("%x: f32", "f32", &with("maxnumf", "0xFF800000"), same), "is now NaN");
    assert_passes(check("%x: f32", "f32", &with("addf", "-0.0"), same));
    let careless = with("addf", "0.0").replace("%c : f32", "%c fastmath<nsz> : f32");
    assert_passes(check("%x: f32", "f32", &careless, same));
}

#[test]
fn undefined_elements_and_errors_may_only_go_away() {
    let (empty, splat) =
        ("%r = tensor.empty() : tensor<2xi32>", "%r = tensor.splat %x : tensor<2xi32>");
    assert_not_checked(check("%x: i32", "tensor<2xi32>", empty, splat), "result 0 is undefined");
    let first_of = |whole: &str| {
        let put = "%r = tensor.insert %x into %all[%i] : tensor<2xi32>";
        format!("{}\n%i = arith.constant 0 : index\n{put}", whole.replace("%r", "%all"))
    };
    assert_passes(check("%x: i32", "tensor<2xi32>", &first_of(empty), splat));
    assert_differs(check("%x: i32", "tensor<2xi32>", splat, empty), "is now undefined");
    let dividing = format!("%unused = arith.divui %x, %x : i32\n{splat}");
    assert_passes(check("%x: i32", "tensor<2xi32>", &dividing, splat));
    assert_differs(
        check("%x: i32", "tensor<2xi32>", splat, &dividing),
        "new error: division by zero",
    );
}

#[test]
fn only_reductions_and_fastmath_may_regroup() {
    let arguments = "%v: tensor<40xf32>, %start: tensor<f32>";
    let sum = |from, count, stride| {
        format!(
            "%w = tensor.extract_slice %v[{from}] [{count}] [{stride}]
                : tensor<40xf32> to tensor<{count}xf32>
            %r = linalg.reduce {{ arith.addf }} ins(%w : tensor<{count}xf32>)
                outs(%start : tensor<f32>) dimensions = [0]"
        )
    };
    assert_passes(check(arguments, "tensor<f32>", &sum(0, 40, 1), &sum(39, 40, -1)));
    let short = check(arguments, "tensor<f32>", &sum(0, 40, 1), &sum(1, 39, 1));
    assert_differs(short, "was 861.0, and is now 860.0");
    let of_roots = |sum: String| {
        format!("%roots = math.sqrt %v : tensor<40xf32>\n{}", sum.replace("%v[", "%roots["))
    };
    let [all, short] = [sum(0, 40, 1), sum(1, 39, 1)].map(of_roots);
    assert_differs(check(arguments, "tensor<f32>", &all, &short), "±");

    // -∞ + max + max is NaN if the last two meet first.
    let extremes = |order: &str| {
        format!(
            "%w = arith.constant dense<[{order}]> : tensor<3xf32>
            %r = linalg.reduce {{ arith.addf }} ins(%w : tensor<3xf32>)
                outs(%start : tensor<f32>) dimensions = [0]"
        )
    };
    let orders = ["0xFF800000, 3.0e38, 3.0e38", "3.0e38, 3.0e38, 0xFF800000"].map(extremes);
    let report = check(arguments, "tensor<f32>", &orders[0], &orders[1]);
    assert!(report.difference.is_none(), "{report:?}");

    let grouped = |[a, b, c]: [&str; 3], flags: &str| {
        format!("%s = arith.addf %{a}, %{b} {flags} : f32\n%r = arith.addf %s, %{c} {flags} : f32")
    };
    let regroup = |flags| {
        let [before, after] = [["a", "b", "c"], ["b", "c", "a"]].map(|order| grouped(order, flags));
        check("%a: f32, %b: f32, %c: f32", "f32", &before, &after)
    };
    assert_differs(regroup(""), "result 0 was");
    assert_passes(regroup("fastmath<reassoc>"));
}

#[test]
fn a_transcendental_may_be_a_few_units_off() {
    let scaled = |by| {
        format!(
            "%e = math.exp %x : f32\n%c = arith.constant {by} : f32\n%r = arith.mulf %e, %c : f32"
        )
    };
    assert_passes(check("%x: f32", "f32", "%r = math.exp %x : f32", &scaled("1.0000002")));
    assert_differs(check("%x: f32", "f32", "%r = math.exp %x : f32", &scaled("1.00001")), "±");
}

#[test]
fn the_search_meets_casts_slices_and_rare_branches() {
    let arguments = "%a: tensor<?x?xi32>, %b: tensor<?xi32>, %row: index, %n: index, %mode: i32";
    let body = |rare| {
        format!(
            "%fixed = tensor.cast %a : tensor<?x?xi32> to tensor<37x?xi32>
            %put = tensor.insert_slice %b into %fixed[%row, 11] [1, %n] [1, 3]
                : tensor<?xi32> into tensor<37x?xi32>
            %magic = arith.constant 4711 : i32
            %is_rare = arith.cmpi eq, %mode, %magic : i32
            %r = scf.if %is_rare -> tensor<37x?xi32> {{ scf.yield {rare} : tensor<37x?xi32> }}
                else {{ scf.yield %put : tensor<37x?xi32> }}"
        )
    };
    let same = check(arguments, "tensor<37x?xi32>", &body("%put"), &body("%put"));
    assert!(same.passed() && same.unreached == 0, "{same:?}");
    let found =
        check(arguments, "tensor<37x?xi32>", &body("%put"), &body("%fixed")).difference.unwrap();
    let shapes: Vec<_> = found.inputs[..2].iter().map(|input| input.shape()).collect();
    assert_eq!(shapes, [&[37, 12][..], &[1]]);
    assert_eq!(found.inputs[4].to_vec::<i32>().unwrap(), [4711]);
}

#[test]
fn memrefs_are_compared_with_tensors() {
    let before = function(
        "%v: tensor<2xf32>, %x: f32",
        "tensor<2xf32>",
        "%r = tensor.splat %x : tensor<2xf32>",
    );
    let check = |result: &str, memory| {
        let body = format!("{result}\nlinalg.fill ins(%x : f32) outs(%r : memref<2xf32>)");
        check_with(&before, &function("%v: memref<2xf32>, %x: f32", "memref<2xf32>", &body), memory)
    };
    let (fresh, in_place) = (
        "%r = memref.alloc() : memref<2xf32>",
        "%r = memref.cast %v : memref<2xf32> to memref<2xf32>",
    );
    let leaking = format!("%lost = memref.alloc() : memref<2xf32>\n{fresh}");
    assert_passes(check(fresh, Memory::Strict));
    assert_passes(check(in_place, Memory::Lenient));
    assert_differs(check(in_place, Memory::Strict), "argument 0 is overwritten");
    let filling = format!("{in_place}\nlinalg.fill ins(%x : f32) outs(%r : memref<2xf32>)");
    let donated = function("%v: memref<2xf32> {kerf.donated}, %x: f32", "memref<2xf32>", &filling);
    assert_passes(check_with(&before, &donated, Memory::Strict));
    assert_differs(check(&leaking, Memory::Strict), "neither freed nor returned");
}

#[test]
fn open_strides_are_not_taken_for_dense() {
    let arguments = "%v: memref<2xf32, strided<[?]>>";
    let load =
        "%i = arith.constant 1 : index\n%r = memref.load %v[%i] : memref<2xf32, strided<[?]>>";
    let flat = "%i = arith.constant 1 : index
        %w = memref.reinterpret_cast %v to offset: [0], sizes: [2], strides: [1]
            : memref<2xf32, strided<[?]>> to memref<2xf32>
        %r = memref.load %w[%i] : memref<2xf32>";
    assert_differs(check(arguments, "f32", load, flat), "is now undefined");
}

#[test]
fn what_cannot_run_is_never_passed() {
    let huge = "tensor<100000x100000xf32>";
    for (source, reason) in [
        (function("%r: f128", "f128", ""), "`f128`"),
        (
            function(
                "%x: i32",
                "i32",
                "%z = arith.subi %x, %x : i32\n%r = arith.divui %x, %z : i32",
            ),
            "no valid input",
        ),
        (function(&format!("%r: {huge}"), huge, ""), "too large"),
    ] {
        let flag = "--allow-unregistered-dialect";
        Scratch::with("f.mlir", &source)
            .kerf(&["check", flag, "f.mlir", "f.mlir"])
            .fails(4, reason);
        kerf_opt(&[flag, "--cse", "--check-semantics"], &source).fails(0, "@f is not checked");
        kerf_opt(&[flag, "--cse", "--check-semantics", "--require-checked"], &source)
            .fails(4, reason);
    }
}

#[test]
fn a_difference_is_repeatable_and_its_command_replays_it() {
    let name = "@\"it's $(odd)\"";
    let program = |op| {
        let body = format!("%r = arith.{op} %a, %b : tensor<?x200xf16>");
        function("%a: tensor<?x200xf16>, %b: tensor<?x200xf16>", "tensor<?x200xf16>", &body)
            .replace("@f", name)
    };
    let scratch = Scratch::with("a.mlir", program("maximumf"));
    scratch.write("b b.mlir", program("maxnumf"));
    let check = || scratch.kerf(&["check", "a.mlir", "b b.mlir"]).fails(3, "was NaN, and is now");
    let (first, second) = (check(), check());
    assert_eq!(first.lines().next(), second.lines().next());
    let command = first.lines().last().unwrap().replacen("kerf", "\"$0\"", 1);
    run(&mut scratch.command("sh", &["-c", &command, KERF]), "")
        .fails(3, first.lines().next().unwrap());
    let agreeing = ["check", "a.mlir", "b b.mlir", "--input", "1x200=-1", "--input", "1x200=2"];
    assert!(scratch.kerf(&agreeing).succeeds().contains("1 function on 1 input (200 elements"));
    let around = ["a.mlir", "--cse", "--check-semantics", "--input", "1x200=-1", "--input=1x200=2"];
    scratch.kerf_opt(&around).fails(0, "`cse` keeps the results of 1 function on 1 input");
    scratch.kerf(&agreeing[..5]).fails(1, "takes 2 argument");
}

#[test]
fn agreeing_on_nan_alone_is_no_evidence() {
    let ty = "tensor<4xf8E4M3FN>";
    let softmax =
        format!("%r = linalg.softmax dimension(0) ins(%x : {ty}) outs(%x : {ty}) -> {ty}");
    let always_nan = format!("%r = arith.constant dense<0x7F> : {ty}");
    assert!(!check(&format!("%x: {ty}"), ty, &softmax, &always_nan).passed());
}

#[test]
fn a_long_sum_of_half_floats_is_not_lost_in_its_error_bound() {
    for (element, depth) in [("bf16", 64), ("f16", 1024)] {
        let [left, right, result] =
            [(4, depth), (depth, 4), (4, 4)].map(|(m, n)| format!("tensor<{m}x{n}x{element}>"));
        let scaled = |factor| {
            format!(
                "%zeros = arith.constant dense<0.0> : {result}
                %product = linalg.matmul ins(%a, %b : {left}, {right}) outs(%zeros : {result}) -> {result}
                %factor = arith.constant dense<{factor}> : {result}
                %r = arith.mulf %product, %factor : {result}"
            )
        };
        let against = |factor| {
            check(&format!("%a: {left}, %b: {right}"), &result, &scaled("1.0"), &scaled(factor))
        };
        assert_passes(against("1.0"));
        ["0.0", "2.0", "1.0625"]
            .into_iter()
            .for_each(|factor| assert_differs(against(factor), "result 0"));
    }
}

#[test]
fn inputs_aim_at_ties_and_at_the_constants_of_the_program() {
    let binary = |op| format!("%r = arith.{op} %x, %y : f32");
    assert_differs(
        check("%x: f32, %y: f32", "f32", &binary("maximumf"), &binary("maxnumf")),
        "was NaN",
    );
    let ty = "tensor<64xf32>";
    let unary = |op| format!("%r = math.{op} %x : {ty}");
    assert_differs(
        check(&format!("%x: {ty}"), ty, &unary("round"), &unary("roundeven")),
        "result 0",
    );
    for (element, limit, ops) in
        [("i32", "100", ["cmpi sge", "cmpi sgt"]), ("f32", "0.3", ["cmpf oge", "cmpf ogt"])]
    {
        let ty = format!("tensor<64x{element}>");
        let [before, after] = ops.map(|op| {
            format!("%c = arith.constant dense<{limit}> : {ty}\n%r = arith.{op}, %x, %c : {ty}")
        });
        assert_differs(check(&format!("%x: {ty}"), "tensor<64xi1>", &before, &after), "was true");
    }
}

#[test]
fn what_a_function_leaves_in_a_global_counts() {
    let program = |body: &str| {
        format!(
            "memref.global @total : memref<i32> = dense<0>\nfunc.func @f(%x: i32) {{\n{body}\nreturn }}"
        )
    };
    let storing =
        program("%g = memref.get_global @total : memref<i32>\nmemref.store %x, %g[] : memref<i32>");
    assert_passes(check_with(&storing, &storing, Memory::Strict));
    assert_differs(
        check_with(&storing, &program(""), Memory::Strict),
        "@total was 1, and is now 0",
    );
    assert_differs(
        check_with(&program(""), &storing, Memory::Strict),
        "@total was 0, and is now 1",
    );
}

#[test]
fn a_replay_needs_no_more_than_its_command() {
    let program = |number| {
        let body = format!("%r = arith.constant {{mark = #other.mark}} {number} : i32");
        function("", "i32", &body).replace("@f", r#"@"two\0Alines""#)
    };
    let scratch = Scratch::with("-a.mlir", program(1));
    let words = ["check", "--allow-unregistered-dialect", "--", "-a.mlir", "-"];
    let found =
        run(&mut scratch.command(KERF, &words), program(2)).fails(3, r"@two\nlines differs");
    assert!(!found.contains("\nlines"), "{found}");
    let command = found.lines().last().unwrap().replacen("kerf", "\"$0\"", 1);
    run(&mut scratch.command("sh", &["-c", &command, KERF]), "").fails(3, "was 1, and is now 2");
}

#[test]
fn a_check_that_would_check_nothing_is_a_wrong_call() {
    let scratch = Scratch::with("f.mlir", "func.func @main() { return }");
    scratch.kerf_opt(&["f.mlir", "--cse", "--trials=3"]).fails(2, "--check-semantics");
    scratch.kerf(&["run", "f.mlir", "--max-steps=1"]).fails(2, "--engine interp");
    scratch.kerf(&["run", "f.mlir", "--atol=nan"]).fails(2, "from zero up");
    scratch.kerf(&["fuzz", "--trials=0"]).fails(2, "--trials");
    scratch.kerf(&["fuzz", "--passes="]).fails(2, "needs a pass to test");
    scratch.kerf(&["fuzz", "--dialect=affine"]).fails(2, "give --passes or a command");
}

#[test]
fn doubt_about_one_part_does_not_hide_a_difference_in_another() {
    let unknown = "func.func @f(%x: f80) -> f80 { return %x : f80 }";
    let both = format!("{unknown}\n// -----\n{}", include_str!("../../examples/pad.mlir"));
    let flags = ["--split-input-file", "--canonicalize", "--check-semantics", "--require-checked"];
    kerf_opt(&flags, unknown).fails(4, "not fully checked");
    kerf_opt(&flags, both).fails(3, "`canonicalize` changes @main");
}

#[test]
fn an_exact_sum_may_join_one_that_is_not() {
    let sum = |name, input: &str, from, to, dimensions| {
        format!(
            "%{name}_start = arith.constant dense<0.0> : tensor<{to}bf16>
            %{name} = linalg.reduce {{ arith.addf }} ins(%{input} : tensor<{from}bf16>)
                outs(%{name}_start : tensor<{to}bf16>) dimensions = [{dimensions}]\n"
        )
    };
    let by_rows = sum("rows", "x", "4x400x", "4x", "1") + &sum("r", "rows", "4x", "", "0");
    let flat = sum("r", "x", "4x400x", "", "0, 1");
    assert_passes(check("%x: tensor<4x400xbf16>", "tensor<bf16>", &by_rows, &flat));
}
