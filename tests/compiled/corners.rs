//! Programs at the edges of what is valid, which generated ones seldom reach.

use super::*;
use crate::support::kerf_opt;

#[test]
fn a_slice_whose_elements_share_an_address_is_not_updated_in_place() {
    let inputs = [floats(&[4]), index(0), Tensor::scalar(0.5f32).unwrap(), index(2)];
    assert_agrees(include_str!("corners/zero_stride.mlir"), &inputs);
}

#[test]
fn an_empty_loop_touches_nothing_out_of_bounds() {
    assert_agrees(
        include_str!("corners/invariant_load.mlir"),
        &[floats(&[0]), floats(&[4]), index(1 << 40), floats(&[])],
    );
    assert_agrees(include_str!("corners/invariant_store.mlir"), &[floats(&[0]), floats(&[2])]);
    assert_agrees(include_str!("corners/rounded_index.mlir"), &[floats(&[2]), floats(&[5, 0])]);
}

#[test]
fn products_that_wrap_around_are_errors() {
    let bytes = |count| varied(ElementKind::I8, &[count]);
    let error = compile(include_str!("corners/wrapping_index.mlir"))
        .call(&[&bytes(2), &bytes(5)])
        .unwrap_err();
    assert_eq!(error.message(), "the index overflows in dimension 0 of operand 0");
    let holds = Tensor::scalar(true).unwrap();
    let error = compile(include_str!("corners/huge_forall.mlir"))
        .call(&[&index(1 << 32), &holds])
        .unwrap_err();
    assert_eq!(error.message(), "the loop is too large: its size overflows 64 bits");
}

#[test]
fn an_insert_spares_the_window_that_is_set_aside_for_another() {
    kerf_opt(
        &["--kerf-bufferize", "--check-semantics", "--require-checked"],
        include_str!("corners/two_inserts.mlir"),
    )
    .succeeds();
}

#[test]
fn a_generic_without_outputs_still_runs() {
    let function = compile(include_str!("corners/no_outputs.mlir"));
    let succeeds =
        |count| function.call(&[&floats(&[count]), &Tensor::scalar(false).unwrap()]).is_ok();
    assert_eq!([succeeds(0), succeeds(2)], [true, false]);
}

#[test]
fn a_large_constant_may_have_an_encoding() {
    let (ty, elements) = (r#"tensor<5000xi32, "banked">"#, (0..5000).collect::<Vec<_>>());
    let source = format!(
        "func.func @main(%i: index) -> i32 {{
           %table = arith.constant dense<{elements:?}> : {ty}
           %r = tensor.extract %table[%i] : {ty}
           return %r : i32
         }}"
    );
    assert_agrees(&source, &[index(4200)]);
}

#[test]
fn a_task_can_quote_a_comparison_from_outside() {
    let inputs = [floats(&[2]), floats(&[8]), index(3), index(3)];
    assert_agrees(include_str!("corners/shared_check.mlir"), &inputs);
}
