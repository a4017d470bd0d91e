//! Whole programs: generated ones, long chains, many functions.

use std::fmt::Write;

use super::{Watch, parse, run};
use crate::canonicalize::Canonicalizer;

#[test]
fn generated_programs_stay_valid_and_equal_and_settle_in_one_run() {
    for seed in 0..60 {
        run(&Canonicalizer::default(), &kerf_interp::generate(seed, 64), &mut Watch::default());
    }
}

/// Each step reads one of `tiles(step)`, adds it to a running sum and writes that to the other.
fn chain(
    steps: usize,
    place: impl Fn(usize) -> String,
    tiles: impl Fn(usize) -> [usize; 2],
) -> String {
    let (ty, tile) = ("tensor<600xi32>", "tensor<2xi32>");
    let mut text = format!("func.func @main(%v0: {ty}, %s0: {tile}) -> {ty} {{\n");
    for (step, next) in (0..steps).zip(1..) {
        let [read, written] = tiles(step).map(&place);
        writeln!(text, "%r{step} = tensor.extract_slice %v{step}{read} : {ty} to {tile}").unwrap();
        writeln!(text, "%s{next} = arith.addi %r{step}, %s{step} : {tile}").unwrap();
        writeln!(
            text,
            "%v{next} = tensor.insert_slice %s{next} into %v{step}{written} : {tile} into {ty}"
        )
        .unwrap();
    }
    text + &format!("return %v{steps} : {ty}\n}}")
}

#[test]
fn reads_pass_any_number_of_inserts_in_any_order() {
    let contiguous = |tile: usize| format!("[{}] [2] [1]", 2 * tile);
    let interleaved = |tile: usize| format!("[{tile}] [2] [300]");
    for place in [&contiguous as &dyn Fn(usize) -> String, &interleaved] {
        // Scattered writes, each tile twice; reads of tiles that are, were or will be written.
        let tiles = |step: usize| [step * 101 % 283, step * 37 % 150 * 2];
        let after = run(&Canonicalizer::default(), &chain(300, place, tiles), &mut ()).after;
        let ops = after.op().descendants();
        let mut reads = ops.iter().filter(|op| op.is("tensor.extract_slice"));
        assert!(reads.all(|read| read.operand(0).defining_op().is_none()));
        assert_eq!(ops.iter().filter(|op| op.is("tensor.insert_slice")).count(), 150);
    }
}

#[test]
fn extents_and_inputs_are_found_however_far_away() {
    let mut text = String::from(
        "func.func @main(%v0: tensor<?xf32>, %x: f32, %i: index, %p: tensor<2xf32>, %q: tensor<2xf32>) -> (index, tensor<2xf32>) {\n",
    );
    for (step, next) in (0..500).zip(1..) {
        writeln!(text, "%v{next} = tensor.insert %x into %v{step}[%i] : tensor<?xf32>").unwrap();
    }
    let (inputs, types) = ("%p, ".repeat(99), "tensor<2xf32>, ".repeat(99));
    text += &format!(
        "%c0 = arith.constant 0 : index
        %n = tensor.dim %v500, %c0 : tensor<?xf32>
        %all = tensor.concat dim(0) {inputs}%q : ({types}tensor<2xf32>) -> tensor<200xf32>
        %last = tensor.extract_slice %all[198] [2] [1] : tensor<200xf32> to tensor<2xf32>
        return %n, %last : index, tensor<2xf32> }}"
    );
    let after = run(&Canonicalizer::default(), &text, &mut ()).after;
    let body = after.functions()[0].body();
    assert_eq!(body.yielded()[0].defined_by("tensor.dim").unwrap().operand(0), body.argument(0));
    assert_eq!(body.yielded()[1], body.argument(4));
}

#[test]
fn threads_do_not_change_the_output() {
    let function = |seed| format!("module {{ {} }}\n", kerf_interp::generate(seed, 64));
    let text: String = (0..40).map(function).collect();
    let [alone, together] = [false, true].map(|threads| {
        let mut module = parse(&text);
        module.context().enable_threads(threads);
        Canonicalizer::default().run(&mut module).unwrap();
        module.verify().unwrap();
        module.to_string()
    });
    assert_ne!(alone, parse(&text).to_string());
    assert_eq!(alone, together);
}

#[test]
fn a_callback_chooses_the_constants_to_fold() {
    let mut module = parse(
        "func.func @main() -> (tensor<2xi32>, tensor<2xi32>) {
          %c = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
          %a = tensor.extract_slice %c[0] [2] [1] {keep} : tensor<3xi32> to tensor<2xi32>
          %b = tensor.extract_slice %c[1] [2] [1] : tensor<3xi32> to tensor<2xi32>
          return %a, %b : tensor<2xi32>, tensor<2xi32>
        }",
    );
    let choosy = Canonicalizer::default().fold_constants_if(|op, _| op.attribute("keep").is_none());
    choosy.run(&mut module).unwrap();
    let results = module.functions()[0].body().yielded();
    assert!(results[0].defined_by("tensor.extract_slice").is_some());
    assert_eq!(results[1].constant().unwrap().to_string(), "dense<[2, 3]> : tensor<2xi32>");
}

#[test]
fn extreme_constants_leave_ir_that_reads_back() {
    let pad = |from, to| {
        format!(
            "%{to} = tensor.pad %{from} low[{}] high[0] {{ ^bb0(%i: index): tensor.yield %x : f32 }}
                : tensor<?xf32> to tensor<?xf32>\n",
            i64::MAX
        )
    };
    for (body, ty) in [
        ("%r = tensor.empty(%big, %big) : tensor<?x?xf32>", "tensor<?x?xf32>"),
        (
            "%r = tensor.extract_slice %t[0] [3] [%big] : tensor<?xf32> to tensor<3xf32>",
            "tensor<3xf32>",
        ),
        ("%r = index.castu %big : index to ui32", "ui32"),
        (&(pad("t", "p") + &pad("p", "r")), "tensor<?xf32>"),
    ] {
        let text = format!(
            "func.func @main(%t: tensor<?xf32>, %x: f32) -> {ty} {{
                %big = arith.constant 4611686018427387904 : index\n{body}\nreturn %r : {ty} }}"
        );
        let after = run(&Canonicalizer::default(), &text, &mut Watch::default()).after;
        assert!(!after.to_string().contains("low[-"), "{after}");
    }
}

#[test]
fn the_search_for_a_write_back_visits_each_value_once() {
    let ty = "tensor<2xf32>";
    let mut text = format!(
        "func.func @main(%t: tensor<8xf32>, %c: i1) -> {ty} {{
        %half = tensor.extract_slice %t[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
        %r0 = tensor.extract_slice %half[0] [2] [1] : tensor<4xf32> to {ty}\n"
    );
    for (step, next) in (0..60).zip(1..) {
        let arm = format!("{{ scf.yield %r{step} : {ty} }}");
        writeln!(text, "%r{next} = scf.if %c -> {ty} {arm} else {arm}").unwrap();
    }
    let after =
        run(&Canonicalizer::default(), &format!("{text} return %r60 : {ty} }}"), &mut ()).after;
    assert_eq!(after.functions()[0].body().ops().count(), 2);
}
