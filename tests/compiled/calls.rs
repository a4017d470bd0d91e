//! The ways of calling a compiled function.

use kerf::Argument;
use kerf::passes::PASSES;
use kerf::rewrite::Pipeline;

use super::programs::*;
use super::*;

fn append_inputs() -> [Tensor; 3] {
    [floats(&[64, 32]), floats(&[32]), index(5)]
}

#[test]
fn a_donated_input_is_updated_in_place() {
    let [cache, row, at] = append_inputs();
    let address = cache.as_ptr();
    let results = compile(APPEND)
        .call_with([Argument::Donated(cache), Argument::View(&row), Argument::View(&at)])
        .unwrap();
    assert_eq!(results[0].as_ptr(), address);
    assert_same(&results, &interpret(APPEND, &append_inputs()).unwrap(), Tolerance::EXACT);
}

#[test]
fn other_inputs_are_never_written() {
    let inputs = append_inputs();
    assert_agrees(APPEND, &inputs);
    assert_same(&inputs, &append_inputs(), Tolerance::EXACT);
}

#[test]
fn results_go_straight_into_the_callers_dense_buffers() {
    let (function, inputs) = (compile(APPEND), append_inputs());
    let mut result = floats(&[64, 32]);
    function.call_into(&views(&inputs), &mut [&mut result]).unwrap();
    assert_eq!(function.memory().system_allocations, 0);
    assert_same(&[result], &interpret(APPEND, &inputs).unwrap(), Tolerance::EXACT);
}

#[test]
fn results_are_copied_into_strided_buffers() {
    let inputs = append_inputs();
    let mut storage = floats(&[32, 64]);
    let mut transposed = storage.view_mut().permute(&[1, 0]).unwrap();
    compile(APPEND).call_into(&views(&inputs), &mut [&mut transposed]).unwrap();
    assert_same(
        &[transposed.to_dense().unwrap()],
        &interpret(APPEND, &inputs).unwrap(),
        Tolerance::EXACT,
    );
}

#[test]
fn arguments_and_result_buffers_are_checked() {
    let (function, [cache, row, at]) = (compile(APPEND), append_inputs());
    let message =
        |arguments: &[&TensorRef]| function.call(arguments).unwrap_err().message().to_owned();
    assert_eq!(message(&[&cache]), "the function has 3 arguments, but the call has 1");
    assert_eq!(
        message(&[&cache, &cache, &at]),
        "argument 1: expected `tensor<32xf32>`, found `64x32xf32`"
    );
    assert_eq!(message(&[&cache, &row, &floats(&[])]), "argument 2: expected `index`, found `f32`");
    let error = function.call_into(&[&cache, &row, &at], &mut [&mut floats(&[3])]).unwrap_err();
    assert_eq!(error.message(), "result 0: expected `tensor<64x32xf32>`, found `3xf32`");
}

#[test]
fn threads_share_one_function_and_results_outlive_it() {
    let function = compile(STENCIL);
    let inputs = |sweeps| [floats(&[34, 66]), index(sweeps)];
    let results = std::thread::scope(|scope| {
        let shared = &function;
        [1, 2, 3, 4]
            .map(|sweeps| scope.spawn(move || shared.call(&views(&inputs(sweeps))).unwrap()))
            .map(|call| call.join().unwrap())
    });
    std::thread::spawn(move || drop(function)).join().unwrap();
    for (sweeps, result) in (1..).zip(results) {
        assert_same(&result, &interpret(STENCIL, &inputs(sweeps)).unwrap(), Tolerance::EXACT);
    }
}

#[test]
fn an_unranked_argument_takes_the_rank_of_each_input() {
    let source = "
      func.func @main(%x: tensor<*xf32>) -> (tensor<*xf32>, index) {
        %r = arith.negf %x : tensor<*xf32>
        %rank = tensor.rank %r : tensor<*xf32>
        return %r, %rank : tensor<*xf32>, index
      }";
    let function = compile(source);
    for shape in [&[][..], &[7], &[2, 0, 3], &[2, 3, 4]] {
        let inputs = [floats(shape)];
        assert_same(
            &function.call(&views(&inputs)).unwrap(),
            &interpret(source, &inputs).unwrap(),
            Tolerance::EXACT,
        );
    }
}

#[test]
fn weights_reach_every_variant_as_buffers() {
    let source = r#"
      func.func @main(%x: tensor<2xf16>) -> tensor<2xf16> {
        %w = arith.constant dense_resource<w> : tensor<2xf16>
        %r = arith.mulf %x, %w : tensor<2xf16>
        return %r : tensor<2xf16>
      }
      {-# dialect_resources: { builtin: { w: "0x0200000000400042" } } #-}"#;
    let x = varied(ElementKind::F16, &[2]);
    let reversed = x.view().reverse(0).unwrap();
    let function = assert_agrees(source, &[x.to_dense().unwrap()]);
    let wanted = interpret(source, &[reversed.to_dense().unwrap()]).unwrap();
    assert_same(&function.call(&[&reversed]).unwrap(), &wanted, Tolerance::EXACT);
}

#[test]
fn undefined_elements_never_show_an_earlier_call() {
    let source = "
      func.func @main(%x: tensor<?xf32>) -> tensor<64xf32> {
        %c0 = arith.constant 0 : index
        %n = tensor.dim %x, %c0 : tensor<?xf32>
        %e = tensor.empty() : tensor<64xf32>
        %r = tensor.insert_slice %x into %e[0] [%n] [1] : tensor<?xf32> into tensor<64xf32>
        return %r : tensor<64xf32>
      }";
    let function = compile(source);
    drop(function.call(&[&floats(&[64])]).unwrap());
    assert_eq!(function.call(&[&floats(&[0])]).unwrap()[0].to_vec::<f32>().unwrap(), [0.0; 64]);
}

#[test]
fn recursion_passes_tensors() {
    let source = "
      func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %n = tensor.dim %x, %c0 : tensor<?xf32>
        %is_short = arith.cmpi sle, %n, %c1 : index
        %r = scf.if %is_short -> tensor<?xf32> {
          scf.yield %x : tensor<?xf32>
        } else {
          %m = arith.subi %n, %c1 : index
          %head = tensor.extract_slice %x[0] [1] [1] : tensor<?xf32> to tensor<1xf32>
          %tail = tensor.extract_slice %x[1] [%m] [1] : tensor<?xf32> to tensor<?xf32>
          %rest = func.call @main(%tail) : (tensor<?xf32>) -> tensor<?xf32>
          %all = tensor.concat dim(0) %rest, %head : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
          scf.yield %all : tensor<?xf32>
        }
        return %r : tensor<?xf32>
      }";
    let x = floats(&[100]);
    let reversed = x.view().reverse(0).unwrap().to_dense().unwrap();
    assert_same(&compile(source).call(&[&x]).unwrap(), &[reversed], Tolerance::EXACT);
}

#[test]
fn from_text_to_a_result() -> Result<(), Box<dyn std::error::Error>> {
    const SOURCE: &str = "
      func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
        %r = arith.mulf %x, %x : tensor<2x2xf32>
        return %r : tensor<2x2xf32>
      }";
    let mut module = Module::parse(&Context::new(), "square.mlir", SOURCE)?;
    Pipeline::parse(PASSES, "kerf-canonicalize,cse")?.run(&mut module)?;
    let square = Function::compile(module, &Options::default())?;

    let x = Tensor::from_slice(&[2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
    let transposed = x.view().permute(&[1, 0])?;
    let results = square.call(&[&transposed])?;
    assert_eq!(results[0].to_vec::<f32>()?, [1.0, 9.0, 4.0, 16.0]);
    Ok(())
}

#[test]
fn branches_between_blocks_compile() {
    let source = "
      func.func @main(%x: tensor<?xf32>, %times: index) -> tensor<?xf32> {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        cf.br ^test(%c0, %x : index, tensor<?xf32>)
      ^test(%i: index, %t: tensor<?xf32>):
        %goes_on = arith.cmpi slt, %i, %times : index
        cf.cond_br %goes_on, ^double, ^done
      ^double:
        %next = arith.addi %i, %c1 : index
        %twice = arith.addf %t, %t : tensor<?xf32>
        cf.br ^test(%next, %twice : index, tensor<?xf32>)
      ^done:
        return %t : tensor<?xf32>
      }";
    assert_agrees(source, &[floats(&[9]), index(3)]);
}
