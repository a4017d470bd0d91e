//! Inlining, and the calls that stay.

use kerf::Argument;

use super::*;

const ROW: &str = "tensor<4xi64>";

fn row(elements: &[i64]) -> [Tensor; 1] {
    [Tensor::from_slice(&[elements.len()], elements).unwrap()]
}

/// `@f0` doubles `%x`. Each function above it is `body`, in which `CALL` calls the one below.
fn tower(height: usize, ty: &str, body: &str) -> String {
    let mut text = String::new();
    for level in 0..=height {
        let name = if level == height { "@main".into() } else { format!("private @f{level}") };
        let body = match level.checked_sub(1) {
            Some(below) => body.replace("CALL", &format!("func.call @f{below}")),
            None => "%r = arith.addi %x, %x : TYPE".into(),
        };
        text += &format!("func.func {name}(%x: TYPE) -> TYPE {{\n{body}\nreturn %r : TYPE\n}}\n");
    }
    text.replace("TYPE", ty)
}

const CHAIN: &str = "%a = CALL(%x) : (TYPE) -> TYPE\n%r = arith.addi %a, %x : TYPE";
const TREE: &str = "%a = CALL(%x) : (TYPE) -> TYPE\n%r = CALL(%a) : (TYPE) -> TYPE";

/// Two calls at each level, of which one runs.
const CHOICE: &str = "%c0 = arith.constant 0 : index
    %row = tensor.cast %x : TYPE to tensor<4xi64>
    %first = tensor.extract %row[%c0] : tensor<4xi64>
    %odd = arith.trunci %first : i64 to i1
    %a = scf.if %odd -> TYPE {
      %yes = CALL(%x) : (TYPE) -> TYPE
      scf.yield %yes : TYPE
    } else {
      %no = CALL(%x) : (TYPE) -> TYPE
      scf.yield %no : TYPE
    }
    %r = arith.addi %a, %x : TYPE";

#[test]
fn a_chain_is_inlined_whole() {
    let module = legalized(&tower(500, ROW, CHAIN));
    assert_eq!((module.functions().len(), count(&module, "arith.addi")), (1, 501));
}

#[test]
fn many_calls_of_a_large_layer_are_inlined_whole() {
    let steps = |count, op: &str| -> String {
        (0..count)
            .map(|n| format!("%v{} = {}\n", n + 1, op.replace('$', &format!("%v{n}"))))
            .collect()
    };
    let module = legalized(&format!(
        "func.func private @layer(%v0: i64) -> i64 {{\n{} return %v100 : i64\n}}
        func.func @main(%v0: i64) -> i64 {{\n{} return %v300 : i64\n}}",
        steps(100, "arith.muli $, %v0 : i64"),
        steps(300, "func.call @layer($) : (i64) -> i64"),
    ));
    assert_eq!((count(&module, "func.call"), count(&module, "arith.muli")), (0, 30_000));
}

#[test]
fn trees_and_public_chains_grow_in_proportion() {
    let ops = |source: String| legalized(&source).op().descendants().len();
    assert!(ops(tower(80, ROW, TREE)) < 2000);
    for height in [200, 1000] {
        assert!(ops(tower(height, ROW, CHAIN).replace("private", "")) < 50 * height);
    }
}

#[test]
fn calls_that_stay_give_the_same_results() {
    for ty in [ROW, "tensor<?xi64>", "tensor<*xi64>"] {
        let source = tower(40, ty, CHOICE);
        assert!(count(&legalized(&source), "func.call") > 0);
        assert_gives(&source, &row(&[1, 2, 3, 4]), &[42, 84, 126, 168]);
    }
}

#[test]
fn calls_inside_regions_do_not_nest_without_end() {
    let body = CHOICE.replace("%no = CALL(%x) : (TYPE) -> TYPE", "%no = arith.muli %x, %x : TYPE");
    let module = legalized(&tower(600, ROW, &body));
    assert!(module.op().descendants().into_iter().all(|op| op.ancestors().count() < 40));
}

#[test]
fn only_recursion_has_a_depth_limit() {
    let wide = format!("{CHAIN}\n%w = tensor.concat dim(0) %r, %r : (TYPE, TYPE) -> tensor<8xi64>");
    let source = tower(30, ROW, &wide)
        .replace(&format!("-> {ROW} {{"), &format!("-> {ROW} attributes {{no_inline}} {{"));
    let mut module = parse(&source);
    for stage in kerf::passes::PIPELINE.stages() {
        stage.run(&mut module, &[]).unwrap();
    }
    assert!(!module.to_string().contains("recursion"));
    assert_gives(&source, &row(&[1, 2, 3, 4]), &[32, 64, 96, 128]);
}

const COUNTDOWN: &str = "func.func @main(%x: tensor<4xi64>) -> tensor<4xi64> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i64
  %n = tensor.extract %x[%c0] : tensor<4xi64>
  %more = arith.cmpi sge, %n, %one : i64
  %r = scf.if %more -> tensor<4xi64> {
    %less = arith.subi %n, %one : i64
    %next = tensor.insert %less into %x[%c0] : tensor<4xi64>
    %any = tensor.cast %next : tensor<4xi64> to tensor<*xi64>
    %rest = func.call @again(%any) : (tensor<*xi64>) -> tensor<4xi64>
    %sum = arith.addi %rest, %x : tensor<4xi64>
    scf.yield %sum : tensor<4xi64>
  } else {
    scf.yield %x : tensor<4xi64>
  }
  return %r : tensor<4xi64>
}
func.func @again(%any: tensor<*xi64>) -> tensor<4xi64> {
  %x = tensor.cast %any : tensor<*xi64> to tensor<4xi64>
  %r = func.call @main(%x) : (tensor<4xi64>) -> tensor<4xi64>
  return %r : tensor<4xi64>
}";

#[test]
fn recursion_takes_unranked_strided_and_donated_tensors() {
    let expected = [6, 4, 8, 12];
    assert_gives(COUNTDOWN, &row(&[3, 1, 2, 3]), &expected);
    let (function, [donated], [backwards]) =
        (compile(COUNTDOWN), row(&[3, 1, 2, 3]), row(&[3, 2, 1, 3]));
    assert_eq!(numbers(function.call_with([Argument::Donated(donated)]).unwrap()), expected);
    assert_eq!(numbers(function.call(&[&backwards.view().reverse(0).unwrap()]).unwrap()), expected);
}

#[test]
fn inlining_folds_nothing_and_errors_keep_the_callees_line() {
    let source = "func.func private @ratio(%a: i64, %b: i64) -> i64 {
      %r = arith.divsi %a, %b : i64
      return %r : i64
    }
    func.func @main(%x: i64) -> i64 {
      %r = call @ratio(%x, %x) : (i64, i64) -> i64
      return %r : i64
    }";
    assert_eq!(count(&legalized(source), "arith.divsi"), 1);
    let line = |source: &str| {
        let error = compile(source).call(&views(&scalars(&[0]))).unwrap_err();
        error.position().unwrap().line
    };
    assert_eq!(line(source), 2);
    assert_eq!(line(&source.replace("%b : i64\n", "%b : i64 loc(unknown)\n")), 6);
}

#[test]
fn private_functions_stay_only_while_something_names_them() {
    let module = legalized(
        "func.func private @unused() { return }
        func.func private @inlined() { return }
        func.func private @pointed_at() { return }
        func.func private @marked() { return }
        module @inner {
          func.func private @inlined() attributes {no_inline} { return }
          func.func @other() { call @inlined() : () -> () \n return }
        }
        func.func @main() attributes {test.hooks = [{exit = @marked}]} {
          %f = constant @pointed_at : () -> ()
          call @pointed_at() : () -> ()
          call @inlined() : () -> ()
          return
        }",
    );
    let names: Vec<_> = module.functions().into_iter().filter_map(|f| f.symbol_name()).collect();
    assert_eq!(names, ["pointed_at", "marked", "inlined", "other", "main"]);
    assert_eq!(count(&module, "func.call"), 1);
}
