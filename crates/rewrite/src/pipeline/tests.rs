use kerf_ir::{Attribute, Context, Diagnostic, Module, Result};

use super::*;
use crate::{PassContext, PassOption};

const MARK: Pass = Pass::new("mark", "", mark).with_options(&[PassOption::text("as", "a", "")]);
const BREAK: Pass = Pass::new("break", "", |module, _| {
    module.functions()[0]
        .set_attribute("sym_visibility", Attribute::string(module.context(), "odd"));
    Ok(())
});
const IDLE: Pass = Pass::new("idle", "", |_, _| Ok(()));
const PASSES: &[Pass] = &[MARK, BREAK, Pass::sequence("both", "", &[IDLE, MARK])];

fn mark(module: &mut Module, context: &mut PassContext<'_>) -> Result<()> {
    for root in context.roots(module) {
        root.set_attribute("my.mark", Attribute::string(module.context(), context.text("as")));
        context.count("marked", 1);
    }
    Ok(())
}

#[derive(Default)]
struct Log(Vec<String>);

impl Hook for Log {
    fn after_pass(&mut self, step: &Step, _: &Module, report: &PassReport) -> Result<()> {
        self.0.push(format!("{step} {:?}", report.statistics));
        Ok(())
    }

    fn after_failure(&mut self, step: &Step, _: &Module) {
        self.0.push(format!("{step} failed"));
    }
}

fn run(pipeline: &str) -> (Vec<String>, Result<String, Diagnostic>) {
    let source = "func.func @f() { return }\nfunc.func private @g() { return }";
    let (mut module, mut log) =
        (Module::parse(&Context::new(), "f", source).unwrap(), Log::default());
    let outcome =
        Pipeline::parse(PASSES, pipeline).and_then(|it| it.run_with(&mut module, &mut [&mut log]));
    (log.0, outcome.map(|()| module.to_string()))
}

#[test]
fn a_sequence_runs_stage_by_stage_among_upstream_passes() {
    let (log, text) = run("func.func(mark),symbol-dce,both{as='b c'}");
    assert_eq!(
        log,
        [r#"mark {"marked": 2}"#, "symbol-dce {}", "idle {}", r#"mark{as={b c}} {"marked": 1}"#]
    );
    let text = text.unwrap();
    assert!(text.starts_with(r#"module attributes {my.mark = "b c"}"#) && !text.contains("@g"));
    assert!(text.contains(r#"@f() attributes {my.mark = "a"}"#));
}

#[test]
fn invalid_ir_is_blamed_on_its_pass_and_stops_the_rest() {
    let (log, outcome) = run("break,mark");
    assert_eq!(log, ["break failed"]);
    assert!(outcome.unwrap_err().to_string().ends_with("note: `break` left the IR invalid"));
}

#[test]
fn a_wrong_option_is_found_before_anything_runs() {
    let (log, outcome) = run("mark,both{at=b}");
    assert_eq!(log, [""; 0]);
    assert_eq!(outcome.unwrap_err().message(), "`both` has no option `at`; did you mean `as`?");
}
