use kerf_ir::{Builder, Context, Module, Op, Result};

use crate::{Decline, Driver, Observer, Outcome, Pattern, Rewriter, pattern, require};

fn subtract_self<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.operand(0) == op.operand(1), "the operands differ")?;
    let zero = rewriter.begin().index(0);
    rewriter.replace(zero)
}

fn add_zero<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.operand(1).constant_int() == Some(0), Decline::Mismatch)?;
    rewriter.replace(op.operand(0))
}

const SIMPLIFY: [Pattern; 2] =
    [pattern!(subtract_self, ["arith.subi"]), pattern!(add_zero, ["arith.addi"])];

fn function(body: &str) -> Module {
    let context = Context::new();
    context.allow_unregistered_dialects(true);
    let arguments = "%a: index, %b: index, %c: i1, %m: memref<index>, %t: tensor<4xindex>";
    Module::parse(&context, "test.mlir", format!("func.func @f({arguments}) {{\n{body}\nreturn }}"))
        .unwrap()
}

/// The names of the ops that `patterns` leave in the function, without their dialects.
fn left_by(patterns: &[Pattern], body: &str) -> String {
    let module = function(body);
    Driver::new(patterns.iter().copied()).run(module.op()).unwrap();
    module.verify().unwrap();
    let ops = module.functions()[0].descendants();
    let names = ops[1..ops.len() - 1].iter().map(|op| op.name().split_once('.').unwrap().1);
    names.collect::<Vec<_>>().join(" ")
}

const NEEDS_MERGING: &str = r#"
    %x = arith.muli %a, %b : index
    %y = arith.muli %a, %b : index
    %z = arith.subi %x, %y : index
    %r = arith.addi %a, %z : index
    %s = arith.subi %r, %b : index
    "x.use"(%s) : (index) -> ()"#;

#[test]
fn patterns_merging_and_erasing_feed_each_other() {
    assert_eq!(left_by(&SIMPLIFY, NEEDS_MERGING), "subi use");
}

#[test]
fn effects_stay_and_loads_are_not_merged() {
    let body = r#"
        %unused = memref.load %m[] : memref<index>
        %x = memref.load %m[] : memref<index>
        scf.if %c { memref.store %a, %m[] : memref<index> }
        scf.if %c { %dead = arith.addi %a, %b : index }
        %y = memref.load %m[] : memref<index>
        %unknown = "x.use"(%x, %y) : (index, index) -> index"#;
    assert_eq!(left_by(&[], body), "load if store yield load use");
}

#[test]
fn only_a_dominating_op_stands_in() {
    let used = |name: &str| {
        format!("%{name} = arith.muli %a, %b : index\n\"x.use\"(%{name}) : (index) -> ()\n")
    };
    let (x, y) = (used("x"), used("y"));
    assert_eq!(left_by(&[], &format!("{x} scf.if %c {{ {y} }}")), "muli use if use yield");
    assert_eq!(left_by(&[], &format!("scf.if %c {{ {x} }} {y}")), "if muli use yield muli use");
    let unknown = format!("{x} \"x.region\"() ({{ {y} }}) : () -> ()");
    assert_eq!(left_by(&[], &unknown), "muli use region muli use");
}

#[test]
fn bodies_are_compared_and_updated_buffers_are_not_shared() {
    let generated = |name: &str, element: &str| {
        format!(
            "%{name} = tensor.generate {{ ^bb0(%i: index): tensor.yield {element} : index }}
                : tensor<4xindex>
            \"x.use\"(%{name}) : (tensor<4xindex>) -> ()\n"
        )
    };
    let count = |body: String| left_by(&[], &body).matches("generate").count();
    assert_eq!(count(generated("x", "%i") + &generated("y", "%i")), 1);
    assert_eq!(count(generated("x", "%i") + &generated("y", "%a")), 2);
    let update = "%u = tensor.insert %a into %y[%b] : tensor<4xindex>
        \"x.use\"(%u) : (tensor<4xindex>) -> ()";
    assert_eq!(count(generated("x", "%i") + &generated("y", "%i") + update), 2);
}

#[test]
fn cyclic_blocks_are_left_alone() {
    let cyclic = "%z = arith.constant 0 : index\n%x = arith.addi %x, %z : index";
    let graph = format!("\"x.graph\"() ({{ {cyclic} }}) : () -> ()");
    assert_eq!(left_by(&SIMPLIFY, &graph), "graph constant addi");
    assert_eq!(left_by(&SIMPLIFY, &format!("return\n^never:\n{cyclic}")), "return constant addi");
}

fn error_of(patterns: &[Pattern]) -> String {
    let module = function(NEEDS_MERGING);
    Driver::new(patterns.iter().copied()).run(module.op()).unwrap_err().to_string()
}

fn rename<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>, name: &str) -> Outcome {
    let renamed = rewriter.begin().value(name, &op.operands(), op.result(0).ty());
    rewriter.replace(renamed)
}

#[test]
fn a_cycle_is_an_error_that_names_its_patterns() {
    let there = Pattern::new("there", &["arith.addi"], |op, r| rename(op, r, "arith.ori"));
    let back = Pattern::new("back", &["arith.ori"], |op, r| rename(op, r, "arith.addi"));
    for patterns in [[SIMPLIFY[0], there, back], [SIMPLIFY[0], there.late(), back.late()]] {
        let error = error_of(&patterns);
        assert!(error.starts_with("test.mlir:6:"), "{error}");
        assert!(error.contains("still apply: `back`, `there`\n"), "{error}");
    }
}

#[test]
fn a_pattern_that_breaks_the_rules_is_named() {
    let idle = Pattern::new("idle", &["arith"], |_, _| Ok(()));
    assert!(error_of(&[idle]).contains("`idle` succeeded without changing anything"));
    let fickle = Pattern::new("fickle", &["arith"], |_, rewriter| {
        rewriter.begin().index(0);
        Err("on second thought".into())
    });
    assert!(error_of(&[fickle]).contains("`fickle` declined after it had begun"));
    let hasty = Pattern::new("hasty", &["arith"], |op, rewriter| {
        rewriter.replace(Builder::before(op).index(0))
    });
    assert!(error_of(&[hasty]).contains("`hasty` changed the IR before"));
}

#[test]
fn a_new_op_inherits_location_and_discardable_attributes() {
    let module = function("%z = arith.subi %a, %a {tag} : index\n\"x.use\"(%z) : (index) -> ()");
    Driver::new(SIMPLIFY).run(module.op()).unwrap();
    let zero = module.functions()[0].body().first().unwrap();
    assert!(zero.is("arith.constant") && zero.attribute("tag").is_some());
    assert_eq!(zero.location().position().unwrap().line, 2);
}

#[test]
fn the_observer_hears_of_rewrites_and_guards() {
    struct Log(Vec<String>);
    impl Observer for Log {
        fn before_rewrite(&mut self, pattern: &str, op: Op<'_>) {
            self.0.push(format!("{pattern} {}", op.name()));
        }
        fn after_rewrite(&mut self, _: &str, module: &Module) -> Result<()> {
            module.verify()
        }
        fn wants_declines(&self) -> bool {
            true
        }
        fn declined(&mut self, pattern: &str, _: Op<'_>, reason: &dyn std::fmt::Display) {
            self.0.push(format!("{pattern}: {reason}"));
        }
    }
    let (module, mut log) = (function(NEEDS_MERGING), Log(Vec::new()));
    Driver::new(SIMPLIFY).run_observed(module.op(), &mut log).unwrap();
    let expected = [
        "merge_duplicate arith.muli",
        "subtract_self arith.subi",
        "add_zero arith.addi",
        "subtract_self: the operands differ",
    ];
    assert_eq!(log.0, expected);
}
