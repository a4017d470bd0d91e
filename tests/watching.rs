//! Seeing what passes and patterns do.

use crate::support::kerf_opt;

const WINDOWS: &str =
    "func.func @first(%v: tensor<8xf32>) -> tensor<8xf32> { return %v : tensor<8xf32> }
func.func @second(%v: tensor<8xf32>, %i: index) -> tensor<2xf32> {
  %whole = tensor.extract_slice %v[0] [8] [1] : tensor<8xf32> to tensor<8xf32>
  %part = tensor.extract_slice %whole[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %part : tensor<2xf32>
}";

fn log(flags: &[&str]) -> String {
    let done = kerf_opt(flags, WINDOWS);
    assert_eq!(done.stdout, kerf_opt(&["--kerf-canonicalize"], WINDOWS).succeeds());
    done.stderr
}

#[test]
fn a_trace_shows_each_rewrite_and_statistics_count_it() {
    let trace = log(&["--kerf-canonicalize", "--trace-rewrites"]);
    let (heading, diff) = trace.split_once('\n').unwrap();
    let pattern = heading.strip_prefix("<stdin>:3:12: ").unwrap().split(' ').next().unwrap();
    insta::assert_snapshot!(diff, @r"
    -  %whole = tensor.extract_slice %v[0] [8] [1] : tensor<8xf32> to tensor<8xf32>
    -  %part = tensor.extract_slice %whole[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    +  %part = tensor.extract_slice %v[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    ");
    let nested = "builtin.module(func.func(kerf-canonicalize))";
    let statistics = log(&["-p", nested, "--mlir-pass-statistics"]);
    assert!(
        statistics.contains(&format!("kerf-canonicalize\n  (S) 1 {pattern}\n")),
        "{statistics}"
    );
}

#[test]
fn only_what_remains_is_explained() {
    let explanation = log(&["--kerf-canonicalize", "--explain"]);
    let heading = "<stdin>:4:11: remark: tensor.extract_slice remains after kerf-canonicalize";
    assert!(explanation.starts_with(heading) && explanation.contains("slice_of_constant"));
    assert_eq!(explanation.matches("remark:").count(), 1);
}

#[test]
fn diffs_are_coloured_on_request() {
    let plain = log(&["--kerf-canonicalize", "--cse", "--diff-passes"]);
    assert!(plain.starts_with("kerf-canonicalize changed:\n@@") && !plain.contains('\x1b'));
    assert!(plain.ends_with("\ncse changed nothing\n"));
    let coloured = log(&["--kerf-canonicalize", "--diff-passes", "--color"]);
    assert!(coloured.contains("\x1b[31m-    %whole = "));
}

#[test]
fn timing_has_a_row_for_each_stage() {
    let report = log(&["--kerf-canonicalize", "--cse", "--mlir-timing"]);
    let rows: Vec<_> = report.lines().filter_map(|line| Some(line.split_once("%)  ")?.1)).collect();
    assert_eq!(rows, ["Parser", "kerf-canonicalize", "CSE", "Output", "Rest", "Total"]);
}
