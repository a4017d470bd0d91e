//! Each way of walking memory, at each vector width, with tails.

use ElementKind::{BF16, F16, F32, F64, I8, I16, I32};

use super::programs::*;
use super::*;

/// Checks `y += x` with static and with dynamic types, for registers of 16, 32 and 64 bytes.
#[track_caller]
fn check(kind: ElementKind, (x, x_map): (&[usize], &str), (y, y_map): (&[usize], &str)) {
    let inputs = [varied(kind, x), varied(kind, y)];
    let mut wanted = None;
    for is_dynamic in [false, true] {
        let extent =
            |extent: &usize| if is_dynamic { "?x".to_owned() } else { format!("{extent}x") };
        let ty =
            |shape: &[usize]| format!("{}{kind}", shape.iter().map(extent).collect::<String>());
        let source = accumulate((&ty(x), x_map), (&ty(y), y_map));
        let wanted = wanted.get_or_insert_with(|| interpret(&source, &inputs).unwrap());
        for bytes in [16, 32, 64] {
            let function = compile_with(&source, |options| options.vector_bytes = Some(bytes));
            assert_same(&function.call(&views(&inputs)).unwrap(), wanted, Tolerance::EXACT);
        }
    }
}

#[test]
fn rows_and_broadcasts() {
    check(F32, (&[5, 77], "i, j"), (&[5, 77], "i, j"));
    check(F64, (&[5], "i"), (&[5, 19], "i, j"));
    check(I16, (&[20_011], "i"), (&[20_011], "i"));
}

#[test]
fn strided_and_reversed_reads() {
    for stride in [2, 3, 4, 7] {
        check(F32, (&[42 * stride + 1], &format!("i * {stride}")), (&[43], "i"));
    }
    check(I8, (&[200], "199 - i * 2"), (&[100], "i"));
    check(I8, (&[100, 3], "i, 2 - j"), (&[100, 3], "i, j"));
    check(F32, (&[37, 44], "j, 43 - i"), (&[44, 37], "i, j"));
    check(F32, (&[9], "i mod 9"), (&[50], "i"));
}

#[test]
fn transpositions() {
    check(F32, (&[37, 45], "j, i"), (&[45, 37], "i, j"));
    check(F64, (&[3, 9, 21], "i, k, j"), (&[3, 21, 9], "i, j, k"));
    check(I8, (&[70, 67], "j, i"), (&[67, 70], "i, j"));
}

#[test]
fn interleaved_channels() {
    check(I8, (&[100, 3], "j, i"), (&[3, 100], "i, j"));
    check(I8, (&[2, 20], "j, i"), (&[20, 2], "i, j"));
    check(F32, (&[2, 75], "j, i"), (&[75, 2], "i, j"));
}

#[test]
fn inner_outer_and_whole_reductions() {
    check(F32, (&[5, 109], "i, j"), (&[5], "i"));
    check(I32, (&[11, 139], "j, i"), (&[139], "i"));
    check(F32, (&[7, 45], "i, j"), (&[], ""));
    check(F32, (&[4, 0], "i, j"), (&[4], "i"));
}

#[test]
fn contractions_of_each_element_type() {
    for (operand, result) in [(F32, F32), (F64, F64), (F16, F32), (BF16, F32), (I8, I32)] {
        let inputs =
            [varied(operand, &[19, 21]), varied(operand, &[21, 35]), varied(result, &[19, 35])];
        let function = assert_agrees(&matmul([19, 21, 35], operand.name(), result.name()), &inputs);
        assert_eq!(function.statistic("contractions"), 1);
    }
}

#[test]
fn a_half_contraction_sums_in_single_precision() {
    let mut ones = [[2, 4096], [4096, 2]].map(|shape| Tensor::zeros(F16, &shape).unwrap());
    ones.iter_mut().for_each(|tensor| tensor.fill(kerf::runtime::f16::ONE).unwrap());
    let zeros = Tensor::zeros(F16, &[2, 2]).unwrap();
    let results =
        compile(&matmul([2, 4096, 2], "f16", "f16")).call(&[&ones[0], &ones[1], &zeros]).unwrap();
    assert_eq!(results[0].get::<kerf::runtime::f16>(&[1, 1]).unwrap().to_f32(), 4096.0);
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let uneven = |shape: &[usize]| {
        let mut tensor = floats(shape);
        tensor.map_in_place(|x: f32| x / 7.0).unwrap();
        tensor
    };
    let cases = [
        (softmax("?x?"), vec![uneven(&[300, 517])]),
        (accumulate(("512x600xf32", "i, j"), ("f32", "")), vec![uneven(&[512, 600]), uneven(&[])]),
        (
            accumulate(("512x600xf32", "j, i"), ("600xf32", "i")),
            vec![uneven(&[512, 600]), uneven(&[600])],
        ),
        (
            matmul([70, 300, 90], "f32", "f32"),
            vec![uneven(&[70, 300]), uneven(&[300, 90]), uneven(&[70, 90])],
        ),
    ];
    for (source, inputs) in cases {
        let [one, two, five] = [1, 2, 5].map(|threads| {
            compile_with(&source, |options| options.threads = Some(threads))
                .call(&views(&inputs))
                .unwrap()
        });
        assert_same(&two, &one, Tolerance::EXACT);
        assert_same(&five, &one, Tolerance::EXACT);
        assert_same(&one, &interpret(&source, &inputs).unwrap(), Tolerance::close(1e-3, 1e-3));
    }
}
