//! Calls that MLIR itself would crash on.

use super::{LOOP, find, panics, parse};
use crate::*;

const GENERIC: &str = "func.func @f(%x: tensor<4xindex>) -> tensor<4xindex> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = [\"parallel\"]}
      outs(%x : tensor<4xindex>) {
  ^bb0(%old: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  } -> tensor<4xindex>
  return %r : tensor<4xindex>
}";

#[test]
fn a_half_built_op_has_no_indexing_maps() {
    let module = parse(LOOP);
    let builder = Builder::before(find(&module, "func.return"));
    for name in ["linalg.transpose", "linalg.reduce", "linalg.conv_2d", "linalg.generic"] {
        assert_eq!(builder.op(name).build().indexing_maps(), None);
        assert_eq!(builder.op(name).regions(1).build().indexing_maps(), None);
    }
    assert!(module.verify().is_err());
}

#[test]
fn a_valid_op_has_its_maps_in_an_invalid_module() {
    let module = parse(
        "func.func @f(%x: tensor<2x2xf32>) {
           %t = linalg.transpose ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) permutation = [1, 0]
           return
         }",
    );
    let maps = find(&module, "linalg.transpose").indexing_maps();
    find(&module, "func.return").erase();
    assert!(maps.is_some() && find(&module, "linalg.transpose").indexing_maps() == maps);
}

#[test]
fn ops_that_crash_their_own_verifier_are_errors() {
    let sample = parse(include_str!("sample.mlir"));
    for name in ["linalg.reduce", "linalg.matmul", "linalg.add", "tensor.parallel_insert_slice"] {
        let module = sample.clone();
        find(&module, name).set_operands(&[]);
        assert!(module.verify().unwrap_err().message().starts_with(&format!("'{name}' op needs")));
    }
    let unranked = parse("func.func @f(%x: tensor<*xf32>) { return }");
    let body = unranked.functions()[0].body();
    Builder::at_start(body).value("arith.bitcast", &body.arguments(), body.argument(0).ty());
    assert_eq!(unranked.verify().unwrap_err().message(), "'arith.bitcast' op needs a rank");
}

#[test]
fn an_erased_op_prints_without_its_parent() {
    let module = parse(GENERIC);
    let index = find(&module, "linalg.index");
    index.replace_with(&[index.parent().unwrap().body().argument(0)]);
    module.verify().unwrap();
    let stable = PrintOptions { stable_names: true, ..PrintOptions::default() };
    for text in [index.to_string(), index.result(0).to_string(), index.print(&stable)] {
        assert!(text.contains("\"linalg.index\"()"), "{text}");
    }
}

#[test]
fn an_op_is_not_verified_against_a_broken_parent() {
    let module = parse(GENERIC);
    let index = find(&module, "linalg.index");
    let generic = index.parent().unwrap();
    let bare = Builder::before(generic).op(generic.name()).regions(1).build();
    bare.region(0).take_blocks(generic.region(0));
    assert!(!index.accepts(&[], &index.result_types()));
    let local = PrintOptions { local_scope: true, ..PrintOptions::default() };
    assert!(index.print(&local).contains("\"linalg.index\"()"));
}

#[test]
fn a_clone_shares_nothing_with_its_original() {
    let branching = "func.func @b() { cf.br ^next\n ^next: return }";
    let module = parse(&format!("{branching}\n{}\n{LOOP}", LOOP.replace("@f", "@g")));
    let &[first, second, third] = &module.functions()[..] else { unreachable!() };
    let looping = third.body().first().unwrap();
    second.body().first().unwrap().set_operands(&[looping.result(0), looping.body().argument(1)]);
    Builder::at_end(first.body()).op("cf.br").successors(&[looping.body()]).build();
    let (text, clone) = (module.to_string(), module.clone());
    assert_eq!(looping.result(0).uses().len(), 2);
    drop(module);
    assert_eq!(clone.to_string(), text);
}

#[test]
fn a_use_above_a_broken_or_cyclic_definition_is_an_error() {
    let module = parse(
        "func.func @f(%x: tensor<4xf32>, %n: index) {
           scf.for %i = %n to %n step %n { %a = affine.apply affine_map<()[s] -> (s)>()[%n] }
           %d = tensor.dim %x, %n : tensor<4xf32>
           return
         }",
    );
    let (dim, apply) = (find(&module, "tensor.dim"), find(&module, "affine.apply"));
    let valueless = Builder::after(dim).value("arith.constant", &[], dim.result(0).ty());
    for (op, index, value) in [(dim, 1, valueless), (apply, 0, apply.result(0))] {
        op.set_operand(index, value);
        let error = module.verify().unwrap_err();
        assert_eq!(error.message(), format!("operand #{index} does not dominate this use"));
    }
}

#[test]
fn valid_forward_uses_verify() {
    let module = parse(
        "%early = arith.addi %late, %late : i32
         %late = arith.constant 1 : i32
         func.func @f() -> i32 {
           cf.br ^define
         ^use:
           return %c : i32
         ^define:
           %c = arith.constant 1 : i32
           cf.br ^use
         }",
    );
    Builder::at_start(module.functions()[0].body()).index(0);
    module.verify().unwrap();
}

#[test]
fn an_attribute_of_the_wrong_kind_is_refused() {
    let module = parse(LOOP);
    let (add, unit) = (find(&module, "arith.addi"), Attribute::unit(module.context()));
    let text = module.to_string();
    assert!(panics(|| add.set_attribute("overflowFlags", unit)));
    let twin = Builder::before(add).op(add.name()).operands(&add.operands());
    assert!(panics(|| twin.attribute("overflowFlags", unit).value(add.result(0).ty())));
    assert_eq!(module.to_string(), text);
}

#[test]
fn invalid_types_and_attributes_are_refused() {
    let context = &Context::new();
    let (f32, unit) = (Type::f32(context), Attribute::unit(context));
    let function = Type::function(context, &[], &[]);
    let narrow = Type::parse(context, "f4E2M1FN").unwrap();
    assert!(panics(|| Type::int(context, u32::MAX)));
    assert!(panics(|| Type::tensor(&[Some(-1)], f32, None)));
    assert!(panics(|| Type::tensor(&[], function, None)));
    assert!(panics(|| Type::memref(&[Some(-1)], f32, None)));
    assert!(panics(|| Type::vector(0, f32)));
    assert!(panics(|| Attribute::dictionary(context, &[("a", unit), ("a", unit)])));
    assert!(panics(|| Attribute::float(narrow, f64::NAN)));
    assert_eq!(Attribute::float(narrow, f64::NEG_INFINITY).as_float(), Some(-6.0));
    assert!(panics(|| AffineMap::projection(1, [1]).to_attribute(context)));
    assert!(Type::parse(context, &"tuple<".repeat(100_000)).is_err());
    assert!(Attribute::parse(context, &"[".repeat(100_000)).is_err());
    assert!(context.take_diagnostics().is_empty());
}
