//! Programs with so many live tensors that LLVM must not see them as one function.

use super::*;

const ROW: &str = "tensor<?xi64>";

/// A loop carries `count` tensors, and on each trip adds to each its neighbour.
fn carried(count: usize) -> String {
    let list = |item: &dyn Fn(usize) -> String, between| {
        (0..count).map(item).collect::<Vec<_>>().join(between)
    };
    let types = list(&|_| ROW.into(), ", ");
    format!(
        "func.func @main(%x: {ROW}, %y: {ROW}, %trips: index) -> ({ROW}, {ROW}) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %r:{count} = scf.for %i = %c0 to %trips step %c1 iter_args({}) -> ({types}) {{
            {}
            scf.yield {} : {types}
          }}
          return %r#0, %r#{} : {ROW}, {ROW}
        }}",
        list(&|n| format!("%a{n} = %{}", if n + 1 < count { "x" } else { "y" }), ", "),
        list(&|n| format!("%b{n} = arith.addi %a{n}, %a{} : {ROW}", (n + 1) % count), "\n"),
        list(&|n| format!("%b{n}"), ", "),
        count - 3,
    )
}

const COUNT: usize = 200;

#[test]
fn many_carried_tensors_keep_their_values_and_checks() {
    let function = compile(&carried(COUNT));
    let call = |y: &[i64]| {
        let rows = [&[1, 2], y].map(|row| Tensor::from_slice(&[row.len()], row).unwrap());
        function.call(&[&rows[0], &rows[1], &scalars(&[2])[0]])
    };
    assert_eq!(numbers(call(&[10, 20]).unwrap()), [4, 8, 13, 26]);
    let error = call(&[10, 20, 30]).unwrap_err();
    assert_eq!(error.position().unwrap().line as usize, COUNT + 3, "{error}");
}

#[test]
fn most_of_a_very_large_function_is_in_pieces_with_few_live_values() {
    let mut module = parse(&carried(COUNT));
    for stage in kerf::passes::PIPELINE.stages() {
        stage.run(&mut module, &[]).unwrap();
    }
    let functions: Vec<_> = module.body().unwrap().ops().collect();
    let calls =
        |op: kerf::ir::Op<'_>| op.descendants().iter().filter(|op| op.is("llvm.call")).count();
    assert!(functions.iter().all(|&function| 3 * calls(function) < calls(module.op())));
    for function in functions {
        let blocks: Vec<_> = function.blocks().skip(1).collect();
        assert!(blocks.iter().all(|block| block.argument_count() <= 128));
    }
}
