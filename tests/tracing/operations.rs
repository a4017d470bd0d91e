use kerf::ir::Module;
use kerf::trace::ElementKind::*;
use kerf::trace::{DYNAMIC, Result, Scalar, Tensor, dims};

use super::{fails, gives, tensors, traced, traps};

type Body = for<'m> fn(&[Tensor<'m>]) -> Result<Tensor<'m>>;

/// `@f` for inputs like these. With `dynamic`, every extent but 1 is left to the caller.
#[track_caller]
fn function(inputs: &[&str], dynamic: bool, body: Body) -> Module {
    traced(|program| {
        let extent =
            |&extent: &usize| if dynamic && extent != 1 { DYNAMIC } else { extent as i64 }.into();
        let declare = |input: kerf::runtime::Tensor| {
            program.input("x", input.kind(), &input.shape().iter().map(extent).collect::<Vec<_>>())
        };
        let inputs = tensors(inputs).into_iter().map(declare).collect::<Result<Vec<_>>>()?;
        program.function("f", || body(&inputs)).map(drop)
    })
}

#[track_caller]
fn check(inputs: &[&str], body: Body, expected: &str) {
    for dynamic in [false, true] {
        gives(&function(inputs, dynamic, body), inputs, &[expected]);
    }
}

const MATRIX: &str = "2x3xf32=1,2,3,4,5,6";

#[test]
fn elementwise_ops_broadcast() {
    check(
        &[MATRIX, "2x1xf32=1,2", "3xf32=0,1,2"],
        |x| x[0].mul(&x[1])?.sub(&x[2]),
        "2x3xf32=1,1,1,8,9,10",
    );
    check(&["2xf64=4,9"], |x| x[0].sqrt()?.add(&x[0].log()?.exp()?)?.neg()?.div(2), "2xf64=-3,-6");
    check(&["2xi32=-7,7"], |x| x[0].div(2)?.abs()?.neg(), "2xi32=-4,-3");
    check(&["2xu8=200,3"], |x| x[0].div(2)?.maximum(&x[0].minimum(130)?), "2xu8=130,3");
    check(&["3xf32=1,nan,3"], |x| x[0].keep_where(&x[0].gt(2)?, -1), "3xf32=-1,-1,3");
    check(&["3xf32=1,nan,3"], |x| x[0].differs_from(3)?.minimum(&x[0].ge(1)?), "3xbool=1,0,0");
}

#[test]
fn casts_follow_signedness() {
    check(&["2xu8=255,0"], |x| x[0].cast(F16)?.cast(BF16)?.cast(I64), "2xi64=255,0");
    check(&["2xi8=-1,2"], |x| x[0].cast(U16), "2xu16=65535,2");
    check(&["3xi32=256,0,-1"], |x| x[0].cast(Bool)?.cast(F32), "3xf32=1,0,1");
}

#[test]
fn reductions_and_products() {
    check(&[MATRIX], |x| x[0].sum(0), "1x3xf32=5,7,9");
    check(&[MATRIX], |x| x[0].neg()?.max(-1), "2x1xf32=-1,-4");
    check(
        &["2xu8=200,255", "2xi8=-128"],
        |x| x[0].min(0)?.cast(I32)?.add(&x[1].max(0)?.cast(I32)?),
        "1xi32=72",
    );
    check(&[MATRIX], |x| x[0].matmul(&x[0].permute(&[1, 0])?), "2x2xf32=14,32,32,77");
    check(&["2x1x2xi32=1,2,3,4", "2x2x1xi32=1,1,0,2"], |x| x[0].matmul(&x[1]), "2x1x1xi32=3,8");
    check(&["2x1x2xi32=1,2,3,4", "2x1xi32=1,10"], |x| x[0].matmul(&x[1]), "2x1x1xi32=21,43");
    check(&["1x2x3xi8=1,2,3,4,5,6"], |x| x[0].permute(&[2, 0, 1]), "3x1x2xi8=1,4,2,5,3,6");
}

#[test]
fn only_valid_elements_count() {
    check(&[MATRIX], |x| x[0].view(dims![1, 1], dims![2, 3])?.pad(9), "2x3xf32=5,6,9,9,9,9");
    check(&[MATRIX], |x| x[0].limit(1, 2)?.view(dims![0, 1], dims![2, 2])?.sum(1), "2x1xf32=2,5");
    check(&[MATRIX], |x| x[0].view(dims![0, 3], dims![2, 2])?.max(1), "2x1xf32=-inf");
    check(&[MATRIX], |x| x[0].select(-1, 2)?.unsqueeze(1), "2x1xf32=3,6");
}

#[test]
fn shapes_that_differ_at_run_time_are_errors() {
    let sum = function(&["2xf32=0", "2xf32=0"], true, |x| x[0].add(&x[1]));
    traps(&sum, &["2xf32=0", "1xf32=0"], "the operands' shapes differ");
    let product = function(&[MATRIX, MATRIX], true, |x| x[0].matmul(&x[1]));
    traps(&product, &[MATRIX, MATRIX], "can't multiply");
}

#[test]
fn single_elements_have_their_rules() {
    let inputs = ["2xu8=1,255", "1x2xbool=0,1", "2xi32=0"];
    let body: Body = |x| {
        x[2].set_element(dims![x[1].element(dims![0, 1])?], x[0].element(dims![1])?)?;
        x[2].add(x[2].element(dims![1])?)
    };
    gives(&function(&inputs, true, body), &inputs, &["2xi32=0,255", "2xi32=255,510"]);

    function(&[MATRIX, "2xi64=0", "i32=0", "2xi32=0"], false, |x| {
        fails(x[0].element(dims![0, 0]), "this is f32");
        fails(x[1].neg()?.element(dims![0]), "this is i64");
        fails(x[1].set_element(dims![0], 1), "written to i32 tensors");
        fails(x[2].element(dims![]), "rank 1 to 4");
        fails(x[3].element(dims![0, 0]), "expected 1 indices");
        fails(x[3].element(dims![2]), "don't fit in the 2 of axis 0");
        fails(x[3].assemble(dims![1], &x[3]), "2 elements from 1 on");
        fails(x[3].add(0.5), "0.5 is no value of i32");
        fails(x[3].add(&x[1]), "expected i32 elements, found i64");
        fails(x[0].add(&x[0].permute(&[1, 0])?), "shapes differ");
        fails(x[0].view(dims![-1, 0], dims![1, 1]), "from -1 on");
        fails(x[0].permute(&[1, 1]), "no permutation");
        x[0].add(Scalar::from(1))
    });
}

#[test]
fn each_function_of_one_operand_is_the_one_that_it_names() {
    let one = &["1xf32=0.25"];
    check(one, |x| x[0].rsqrt(), "1xf32=2");
    check(one, |x| x[0].tanh(), "1xf32=0.24491866");
    check(one, |x| x[0].sin(), "1xf32=0.24740396");
    check(one, |x| x[0].cos(), "1xf32=0.9689124");
    check(one, |x| x[0].erf(), "1xf32=0.2763264");
    check(one, |x| x[0].neg()?.floor(), "1xf32=-1");
    let block = "2x8xf32=1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16";
    gives(&function(&[block], false, |x| x[0].to_nz()?.to_nd()), &[block], &[block]);
}

#[test]
fn a_scalar_operand_must_fit_the_kind() {
    let module = function(&["2xu8=0"], false, |x| x[0].lt(Scalar::symbol("n")));
    gives(&module, &["2xu8=254,255", "i64=255"], &["2xbool=1,0"]);
    for wrong in ["i64=256", "i64=-1"] {
        traps(&module, &["2xu8=254,255", wrong], "n must fit in u8");
    }
}
