mod misuse;
mod random_calls;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::*;

const LOOP: &str = "func.func @f(%x: index) -> index {
  %r = scf.for %i = %x to %x step %x iter_args(%a = %x) -> index {
    %s = arith.addi %a, %i : index
    scf.yield %s : index
  }
  return %r : index
}";

fn parse(text: &str) -> Module {
    Module::parse(&Context::new(), "t.mlir", text).unwrap()
}

fn find<'m>(module: &'m Module, name: &str) -> Op<'m> {
    module.op().descendants().into_iter().find(|op| op.is(name)).unwrap()
}

fn panics<T>(misuse: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(misuse)).is_err()
}

#[test]
fn handles_into_an_erased_op_stay_readable() {
    let mut module = parse(LOOP);
    let (looping, add) = (find(&module, "scf.for"), find(&module, "arith.addi"));
    let (x, counter) = (looping.operand(0), looping.body().argument(0));
    looping.replace_with(&[x]);
    assert!(looping.is_erased() && add.is_erased());
    assert_eq!((add.name(), add.operand_count(), add.parent()), ("arith.addi", 0, None));
    assert!(counter.ty().is_index() && !counter.is_used());
    assert!(add.to_string().contains("arith.addi"));
    assert_eq!(x.uses().len(), 1);
    module.free_erased();
    module.verify().unwrap();
}

#[test]
fn links_that_could_dangle_are_refused() {
    let (module, other) = (parse(LOOP), parse(LOOP));
    let (looping, add) = (find(&module, "scf.for"), find(&module, "arith.addi"));
    let ret = find(&module, "func.return");
    assert!(panics(|| looping.erase()));
    assert!(panics(|| looping.move_before(add)));
    assert!(panics(|| ret.set_operand(0, find(&other, "scf.for").result(0))));
    assert!(panics(|| add.result(0).set_type(Type::f32(other.context()))));
    assert!(panics(|| add.operand(2)));

    let x = looping.operand(0);
    ret.set_operand(0, add.result(0));
    assert!(panics(|| looping.erase()), "a value from inside is used outside");
    ret.set_operand(0, x);
    looping.erase();
    assert!(panics(|| ret.set_operand(0, add.result(0))));
    assert!(panics(|| Builder::before(add).index(0)));
    assert!(panics(|| Builder::at_end(looping.body()).index(0)));
    module.verify().unwrap();
}

#[test]
fn diagnostics_quote_the_source_line() {
    let error = Module::parse(&Context::new(), "t.mlir", "func.func @f() {\n  return %x : i32\n}");
    assert_eq!(
        error.unwrap_err().to_string(),
        "t.mlir:2:10: error: use of undeclared SSA value name\n  return %x : i32\n         ^"
    );
    assert_eq!(
        find(&parse(LOOP), "arith.addi").error("no").to_string(),
        "t.mlir:3:10: error: no\n    %s = arith.addi %a, %i : index\n         ^"
    );
}

#[test]
fn building_an_op_loads_its_dialect() {
    let module = parse("func.func @f() { return }");
    let builder = Builder::before(find(&module, "func.return"));
    let ty = Type::tensor(&[None, Some(2)], Type::f32(module.context()), None);
    builder.value("tensor.empty", &[builder.index(3)], ty);
    module.verify().unwrap();
    assert!(module.to_string().contains("tensor.empty(%c3) : tensor<?x2xf32>"));
}

#[test]
fn dense_elements_round_trip() {
    let context = Context::new();
    for (ty, bits, text) in [
        ("tensor<9xi1>", &[1, 0, 0, 0, 0, 0, 0, 0, 1][..], "[true, false, false"),
        ("tensor<3xi1>", &[1], "dense<true>"),
        ("tensor<2xi4>", &[15, 3], "[-1, 3]"),
        ("tensor<2xbf16>", &[0x3f80, 0xc000], "[1.000000e+00, -2.000000e+00]"),
    ] {
        let attribute = Attribute::dense(Type::parse(&context, ty).unwrap(), bits);
        assert!(attribute.to_string().contains(text), "{attribute}");
        let elements = attribute.elements().unwrap();
        assert!((0..elements.len()).all(|i| elements.bits(i) == bits[i % bits.len()]));
    }
    let negative_zero = Attribute::from_bits(Type::f32(&context), 1 << 31);
    assert_eq!(negative_zero.to_bits(), Some(1 << 31));
}

#[test]
fn resources_are_read_only_if_they_fit_their_type() {
    let elements = |name: &str, ty: &str| {
        let module = parse(&format!(
            "%w = arith.constant dense_resource<{name}> : {ty}
             {{-# dialect_resources: {{ builtin: {{ w: \"0x40000000003C00C0\" }} }} #-}}"
        ));
        let elements = find(&module, "arith.constant").result(0).constant()?.elements()?;
        Some((0..elements.len()).map(|i| elements.bits(i)).collect::<Vec<_>>())
    };
    assert_eq!(elements("w", "tensor<2xf16>"), Some(vec![0x3c00, 0xc000]));
    assert_eq!(elements("w", "tensor<3xf16>"), None);
    assert_eq!(elements("missing", "tensor<2xf16>"), None);
}

#[test]
fn upstream_passes_run_and_report() {
    let mut module = parse("func.func @f() { %c = arith.constant 1 : i32\n return }");
    module.run_upstream("func.func(cse)").unwrap();
    assert!(!module.to_string().contains("arith.constant"));
    assert!(module.run_upstream("no-such-pass").unwrap_err().message().contains("no-such-pass"));
}
