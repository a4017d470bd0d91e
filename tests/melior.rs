//! Modules that come from melior and go back to it.

#[allow(dead_code, reason = "its `main` only prints")]
#[path = "../examples/from_melior.rs"]
mod example;

use kerf::melior::dialect::DialectRegistry;
use kerf::melior::ir::operation::{OperationLike, OperationPrintingFlags};
use kerf::passes::PASSES;
use kerf::rewrite::Pipeline;
use kerf::{Context, Module, melior};

fn melior_context() -> melior::Context {
    let registry = DialectRegistry::new();
    melior::utility::register_all_dialects(&registry);
    melior::Context::new_with_registry(&registry, false)
}

fn with_locations(module: &melior::ir::Module<'_>) -> String {
    let flags = OperationPrintingFlags::new().enable_debug_info(true, false);
    module.as_operation().to_string_with_flags(flags).unwrap()
}

#[test]
fn the_example_simplifies_runs_and_comes_back() {
    let printed = example::round_trip().unwrap();
    assert!(printed.starts_with("[-1.0, -2.0, -3.0]\n"), "{printed}");
    assert!(printed.contains("arith.negf %arg0") && !printed.contains("cast"), "{printed}");
}

#[test]
fn locations_resources_and_unregistered_ops_survive() {
    let source = r#"func.func @f() -> !my.handle<7> {
      %w = arith.constant dense_resource<w> : tensor<2xf16> loc(fused["a.py":1:2, "weights"])
      %h = "my.load"(%w) <{mode = #my.fast}> : (tensor<2xf16>) -> !my.handle<7>
      return %h : !my.handle<7>
    }
    {-# dialect_resources: { builtin: { w: "0x40000000003C00C0" } } #-}"#;
    let (from, to, context) = (melior_context(), melior_context(), Context::new());
    from.set_allow_unregistered_dialects(true);
    let original = melior::ir::Module::parse(&from, source).unwrap();
    let refusal = Module::from_melior(&context, &original).unwrap_err();
    assert!(refusal.message().contains("unregistered dialect"), "{refusal}");

    let context = Context::new();
    context.allow_unregistered_dialects(true);
    let mut module = Module::from_melior(&context, &original).unwrap();
    Pipeline::parse(PASSES, "kerf-canonicalize").unwrap().run(&mut module).unwrap();
    let refusal = module.to_melior(&melior_context()).unwrap_err();
    assert!(refusal.message().contains("unregistered dialect"), "{refusal}");
    to.set_allow_unregistered_dialects(true);
    let returned = with_locations(&module.to_melior(&to).unwrap());
    assert_eq!(returned, with_locations(&original));
    assert!(returned.contains("003C00C0") && returned.contains("\"a.py\":1:2"), "{returned}");
}

#[test]
fn an_op_of_the_users_own_dialect_is_registered_again_when_it_comes_back() {
    let from = melior_context();
    let definition = "irdl.dialect @my { irdl.operation @twice {
      %t = irdl.is f32
      irdl.operands(x: %t)
      irdl.results(y: %t)
    } }";
    let definition = melior::ir::Module::parse(&from, definition).unwrap();
    assert!(melior::utility::load_irdl_dialects(&definition));
    let source = r#"func.func @f(%x: f32) -> f32 {
      %y = "my.twice"(%x) : (f32) -> f32
      return %y : f32
    }"#;
    let original = melior::ir::Module::parse(&from, source).unwrap();

    let context = Context::with_dialects(&DialectRegistry::new());
    context.allow_unregistered_dialects(true);
    let module = Module::from_melior(&context, &original).unwrap();
    assert_eq!(with_locations(&module.to_melior(&from).unwrap()), with_locations(&original));

    let twice = module.functions()[0].body().first().unwrap();
    twice.set_operands(&[twice.operand(0); 2]);
    assert!(module.to_melior(&from).is_err(), "the dialect's own verifier has the last word");
}

#[test]
fn an_invalid_module_is_an_error_at_the_users_location() {
    use melior::ir::operation::OperationBuilder;
    use melior::ir::{BlockLike, Location};
    let from = melior_context();
    let location = Location::new(&from, "model.py", 3, 4);
    let module = melior::ir::Module::new(location);
    module.body().append_operation(OperationBuilder::new("arith.addf", location).build().unwrap());
    let error = Module::from_melior(&Context::new(), &module).unwrap_err();
    assert!(error.to_string().starts_with("model.py:3:4: error: 'arith.addf' op"), "{error}");
}
