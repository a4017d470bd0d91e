//! The iterations of an `scf.forall` whose windows overlap, or that read each other's.

use super::*;

/// Iteration `%i` writes what `tile` makes to the four rows from `offset` on.
fn forall(init: &str, offset: &str, tile: &str) -> String {
    let text = format!(
        "func.func @main(%x: ALL) -> ALL {{
           %one = arith.constant dense<1.0> : TILE
           %empty = tensor.empty() : ALL
           %copy = arith.addf %x, %x : ALL
           %r = scf.forall (%i) in (15) shared_outs(%out = {init}) -> ALL {{
             %at = affine.apply affine_map<(i) -> ({offset})>(%i)
             %next = affine.apply affine_map<(i) -> ({offset} + 4)>(%i)
             {tile}
             scf.forall.in_parallel {{
               tensor.parallel_insert_slice %tile into %out[%at, 0] [4, 512] [1, 1] : TILE into ALL
             }}
           }}
           return %r : ALL
         }}"
    );
    text.replace("ALL", "tensor<64x512xf32>").replace("TILE", "tensor<4x512xf32>")
}

fn updated(tensor: &str, at: &str) -> String {
    format!(
        "%old = tensor.extract_slice {tensor}[{at}, 0] [4, 512] [1, 1] : ALL to TILE
         %tile = linalg.add ins(%old, %one : TILE, TILE) outs(%old : TILE) -> TILE"
    )
}

#[test]
fn each_iteration_sees_the_output_as_it_was() {
    for (offset, at) in
        [("i * 4", "%at"), ("i * 2", "%at"), ("i * 4", "%next"), ("i floordiv 2", "%at")]
    {
        assert_agrees(&forall("%copy", offset, &updated("%out", at)), &[floats(&[64, 512])]);
    }
}

#[test]
fn only_finished_elements_reach_a_window_that_others_write_too() {
    let tile = "%rows = tensor.extract_slice %x[%at, 0] [4, 512] [1, 1] : ALL to TILE
        %weights = arith.constant dense<2.0> : tensor<512x512xf32>
        %tile = linalg.matmul ins(%rows, %weights : TILE, tensor<512x512xf32>) outs(%one : TILE) -> TILE";
    let (source, inputs) = (forall("%empty", "i", tile), [floats(&[64, 512])]);
    let (function, wanted) = (compile(&source), interpret(&source, &inputs).unwrap());
    let mut other = floats(&[64, 512]);
    other.fill(7777.0f32).unwrap();
    for _ in 0..5 {
        drop(function.call(&[&other]).unwrap());
        assert_same(&function.call(&views(&inputs)).unwrap(), &wanted, Tolerance::EXACT);
    }
}

#[test]
fn tiles_that_stay_apart_are_updated_in_place() {
    let copies =
        |offset| compile(&forall("%copy", offset, &updated("%out", "%at"))).statistic("copies");
    assert_eq!((copies("i * 4"), copies("56 - i * 4")), (0, 0));
    assert!(copies("i * 3") > 0);
}
