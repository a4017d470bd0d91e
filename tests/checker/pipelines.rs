//! Checks across the stages of a pipeline that the interpreter can't run.

use kerf::check::{CheckError, CheckSemantics};
use kerf::ir::{Attribute, Context, Module, Result};
use kerf::rewrite::{Pass, Pipeline};

use super::function;
use crate::support::kerf_opt;

/// Sets an attribute of the one constant.
fn set_value(module: &Module, text: &str) -> Result<()> {
    let constant = module.functions()[0].body().first().unwrap();
    constant.set_attribute("value", Attribute::parse(module.context(), text)?);
    Ok(())
}

/// The interpreter can't read a resource that has no data.
const PASSES: [Pass; 3] = [
    Pass::new("hide", "", |module, _| set_value(module, "dense_resource<lost> : tensor<i32>")),
    Pass::new("restore", "", |module, _| set_value(module, "dense<1> : tensor<i32>")),
    Pass::new("spoil", "", |module, _| set_value(module, "dense<2> : tensor<i32>")),
];

fn findings(passes: &str, requires_all: bool) -> Result<Vec<String>, CheckError> {
    let source = function("", "tensor<i32>", "%r = arith.constant dense<1> : tensor<i32>");
    let mut module = Module::parse(&Context::new(), "f.mlir", source)?;
    let mut check = CheckSemantics::default().requiring_all(requires_all);
    Pipeline::parse(&PASSES, passes)?.run_with::<CheckError>(&mut module, &mut [&mut check])?;
    Ok(check.take_findings().iter().map(|finding| finding.message().to_owned()).collect())
}

#[test]
fn the_last_runnable_version_is_compared_with_the_next() {
    let said = findings("hide,cse,restore", true).unwrap();
    let span = "the sequence `hide`, `cse`, `restore` keeps the results of 1 function";
    assert!(said.len() == 1 && said[0].starts_with(span), "{said:?}");
    let error = findings("cse,hide,cse,spoil,cse", false).unwrap_err().to_string();
    let span = "the sequence `hide`, `cse`, `spoil` changes @f: result 0 was 1, and is now 2";
    assert!(error.contains(span), "{error}");
}

#[test]
fn a_function_that_is_never_compared_again_is_not_checked() {
    let said = findings("hide,cse", false).unwrap();
    assert!(
        said[0].starts_with("around the sequence `hide`, `cse`, @f is not checked"),
        "{said:?}"
    );
    assert_eq!(said[1..], ["not checked: @f"]);
    assert!(matches!(findings("hide,cse", true), Err(CheckError::Undecided(_))));
}

#[test]
fn a_pipeline_in_which_nothing_is_compared_is_not_checked() {
    let flags = ["--check-semantics", "--require-checked"];
    kerf_opt(&flags, "func.func @main() { return }").fails(4, "the pipeline is not checked");
}
