//! What programs copy, allocate and launch.

use super::programs::*;
use super::*;

fn counts(function: &Function) -> [u64; 4] {
    ["allocations", "copies", "kernels", "arena bytes"].map(|name| function.statistic(name))
}

fn bytes_copied(source: &str, inputs: &[Tensor]) -> u64 {
    let function = compile_with(source, |options| options.profile = true);
    function.call(&views(inputs)).unwrap();
    function.take_profile().iter().map(|kernel| kernel.copied_bytes).sum()
}

#[test]
fn a_chain_of_slices_allocates_nothing_but_its_result() {
    let function = assert_agrees(CROPS, &[floats(&[3, 40, 50]), index(2)]);
    assert_eq!(counts(&function), [1, 1, 1, 0]);
    assert_eq!(function.memory().system_allocations, 1);
}

#[test]
fn the_work_of_tiles_follows_their_dynamic_extents() {
    let source = "
      func.func @main(%a: tensor<16x4x32xf32>, %b: tensor<16x32x?xf32>, %c: tensor<16x4x?xf32>) -> tensor<16x4x?xf32> {
        %s = linalg.batch_matmul ins(%a, %b : tensor<16x4x32xf32>, tensor<16x32x?xf32>) outs(%c : tensor<16x4x?xf32>) -> tensor<16x4x?xf32>
        %r = arith.mulf %s, %s : tensor<16x4x?xf32>
        return %r : tensor<16x4x?xf32>
      }";
    let function = compile_with(source, |options| options.profile = true);
    for columns in [7, 300] {
        let inputs = [floats(&[16, 4, 32]), floats(&[16, 32, columns]), floats(&[16, 4, columns])];
        function.call(&views(&inputs)).unwrap();
        let profile = function.take_profile();
        assert!(profile.iter().any(|kernel| kernel.kind == "tiles"));
        let operations: u64 = profile.iter().map(|kernel| kernel.operations).sum();
        assert_eq!(operations, 16 * 4 * columns as u64 * (2 * 32 + 1));
    }
}

#[test]
fn a_short_last_block_counts_as_what_it_is() {
    let source = "
      func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
        %r = arith.mulf %x, %x : tensor<?x?xf32>
        return %r : tensor<?x?xf32>
      }";
    let function = compile_with(source, |options| options.profile = true);
    for shape in [[0, 5], [1, 1], [3, 4099], [1, 20_001]] {
        function.call(&[&floats(&shape)]).unwrap();
        let operations: u64 = function.take_profile().iter().map(|kernel| kernel.operations).sum();
        assert_eq!(operations as usize, shape[0] * shape[1]);
    }
}

#[test]
fn a_short_last_tile_counts_as_what_it_is() {
    let source = "
      func.func @main(%a: tensor<?x4x32xf32>, %b: tensor<?x32x9xf32>, %c: tensor<?x4x9xf32>) -> tensor<?x4x9xf32> {
        %s = linalg.batch_matmul ins(%a, %b : tensor<?x4x32xf32>, tensor<?x32x9xf32>) outs(%c : tensor<?x4x9xf32>) -> tensor<?x4x9xf32>
        %r = arith.mulf %s, %s : tensor<?x4x9xf32>
        return %r : tensor<?x4x9xf32>
      }";
    let function = compile_with(source, |options| options.profile = true);
    for batch in [1, 101, 1009] {
        let inputs = [floats(&[batch, 4, 32]), floats(&[batch, 32, 9]), floats(&[batch, 4, 9])];
        function.call(&views(&inputs)).unwrap();
        let operations: u64 = function.take_profile().iter().map(|kernel| kernel.operations).sum();
        assert_eq!(operations as usize, batch * 4 * 9 * (2 * 32 + 1));
    }
}

#[test]
fn products_of_integers_count_as_operations() {
    let source = "
      func.func @main(%a: tensor<48x64xi8>, %b: tensor<64x64xi8>, %c: tensor<48x64xi32>) -> tensor<48x64xi32> {
        %r = linalg.matmul ins(%a, %b : tensor<48x64xi8>, tensor<64x64xi8>) outs(%c : tensor<48x64xi32>) -> tensor<48x64xi32>
        return %r : tensor<48x64xi32>
      }";
    let function = compile_with(source, |options| {
        (options.profile, options.planned_target) = (true, Some(kerf::engine::Target::Avx2))
    });
    let [a, b] = [[48, 64], [64, 64]].map(|shape| varied(ElementKind::I8, &shape));
    function.call(&[&a, &b, &varied(ElementKind::I32, &[48, 64])]).unwrap();
    let operations: u64 = function.take_profile().iter().map(|kernel| kernel.operations).sum();
    assert_eq!(operations / (48 * 64 * 64), 2);
}

#[test]
fn an_elementwise_chain_is_one_kernel() {
    let source = "
      func.func @main(%x: tensor<8x100xf32>, %row: tensor<100xf32>) -> tensor<8x100xf32> {
        %two = arith.constant dense<2.0> : tensor<8x100xf32>
        %rows = linalg.broadcast ins(%row : tensor<100xf32>) outs(%x : tensor<8x100xf32>) dimensions = [0]
        %sum = arith.addf %x, %rows : tensor<8x100xf32>
        %square = arith.mulf %sum, %sum : tensor<8x100xf32>
        %r = arith.subf %square, %two : tensor<8x100xf32>
        return %r : tensor<8x100xf32>
      }";
    assert_eq!(counts(&assert_agrees(source, &[floats(&[8, 100]), floats(&[100])])), [1, 0, 1, 0]);
}

#[test]
fn producers_write_straight_into_a_pad_inside_a_concat() {
    let source = "
      func.func @main(%x: tensor<20x64xf32>, %edge: f32) -> tensor<22x128xf32> {
        %negated = arith.negf %x : tensor<20x64xf32>
        %padded = tensor.pad %negated low[1, 0] high[1, 0] {
        ^bb0(%i: index, %j: index):
          tensor.yield %edge : f32
        } : tensor<20x64xf32> to tensor<22x64xf32>
        %right = tensor.splat %edge : tensor<22x64xf32>
        %r = tensor.concat dim(1) %padded, %right : (tensor<22x64xf32>, tensor<22x64xf32>) -> tensor<22x128xf32>
        return %r : tensor<22x128xf32>
      }";
    let function = assert_agrees(source, &[floats(&[20, 64]), floats(&[])]);
    assert_eq!(counts(&function), [1, 0, 4, 0]);
}

#[test]
fn a_stencil_alternates_two_buffers_and_copies_only_its_border() {
    let inputs = [floats(&[34, 66]), index(9)];
    assert_eq!(assert_agrees(STENCIL, &inputs).memory().system_allocations, 2);
    let (grid, inside) = (34 * 66 * 4, 32 * 64 * 4);
    assert_eq!(bytes_copied(STENCIL, &inputs), grid + 9 * (grid - inside));
}

#[test]
fn softmax_keeps_only_a_tile_of_rows() {
    let function = compile(&softmax("512x1024"));
    assert_eq!(function.statistic("row groups"), 1);
    assert_eq!(function.statistic("copies"), 0);
    // Two rows of exponentials, and a line for their maxima or sums.
    assert_eq!(function.statistic("arena bytes"), 2 * 1024 * 4 + 64);
}

#[test]
fn an_insert_after_a_read_of_another_window_is_in_place() {
    let source = "
      func.func @main(%x: tensor<64xf32>, %y: tensor<8xf32>) -> (tensor<64xf32>, f32) {
        %c3 = arith.constant 3 : index
        %own = arith.negf %x : tensor<64xf32>
        %r = tensor.insert_slice %y into %own[8] [8] [1] : tensor<8xf32> into tensor<64xf32>
        %old = tensor.extract %own[%c3] : tensor<64xf32>
        return %r, %old : tensor<64xf32>, f32
      }";
    let inputs = [floats(&[64]), floats(&[8])];
    assert_eq!(assert_agrees(source, &inputs).statistic("allocations"), 1);
    let overlapping = source.replace("constant 3", "constant 9");
    assert_agrees(&overlapping, &inputs);
}

#[test]
fn ten_thousand_calls_hold_no_more_than_one_whether_they_fail_or_not() {
    for at in [3, 1000] {
        let (function, inputs) = (compile(GROWING), [floats(&[5]), index(at)]);
        let call = || assert_eq!(function.call(&views(&inputs)).is_ok(), at == 3);
        call();
        let after_one = function.memory();
        (0..10_000).for_each(|_| call());
        assert_eq!(function.memory(), after_one);
    }
}

#[test]
fn a_long_chain_of_inserts_shares_one_buffer() {
    let insert = |i: usize| {
        format!(
            "%s{i} = tensor.extract_slice %v{i}[{}] [2] [1] : tensor<1200xf32> to tensor<2xf32>
             %v{} = tensor.insert_slice %s{i} into %v{i}[{}] [2] [1] : tensor<2xf32> into tensor<1200xf32>\n",
            3 * i + 600,
            i + 1,
            3 * i
        )
    };
    let body: String = (0..200).map(insert).collect();
    let source = format!(
        "func.func @main(%v0: tensor<1200xf32>) -> tensor<1200xf32> {{ {body} return %v200 : tensor<1200xf32> }}"
    );
    assert_eq!(assert_agrees(&source, &[floats(&[1200])]).statistic("allocations"), 1);
}

#[test]
fn a_pad_or_concat_folds_into_its_elementwise_consumer() {
    let source = "
      func.func @main(%x: tensor<32x64xf32>, %y: tensor<34x128xf32>, %edge: f32) -> tensor<34x128xf32> {
        %negated = arith.negf %x : tensor<32x64xf32>
        %wide = tensor.concat dim(1) %negated, %x : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<32x128xf32>
        %scaled = arith.addf %wide, %wide : tensor<32x128xf32>
        %padded = tensor.pad %scaled low[1, 0] high[1, 0] {
        ^bb0(%i: index, %j: index):
          tensor.yield %edge : f32
        } : tensor<32x128xf32> to tensor<34x128xf32>
        %r = arith.mulf %padded, %y : tensor<34x128xf32>
        return %r : tensor<34x128xf32>
      }";
    let function = assert_agrees(source, &[floats(&[32, 64]), floats(&[34, 128]), floats(&[])]);
    assert_eq!([function.statistic("copies"), function.statistic("arena bytes")], [0, 0]);
}

#[test]
fn a_copy_in_blocks_is_counted_exactly() {
    let source = "func.func @main(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
        %r = tensor.extract_slice %x[0] [%n] [2] : tensor<?xf32> to tensor<?xf32>
        return %r : tensor<?xf32>
    }";
    let copied = |count| bytes_copied(source, &[floats(&[200_000]), index(count)]) / 4;
    assert_eq!(copied(10), 10);
    assert_eq!(copied(100_000), 100_000);
}
