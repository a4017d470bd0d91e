//! The pass manager: Kerf's passes and upstream's in one pipeline.

mod hook;
mod step;
mod syntax;
#[cfg(test)]
mod tests;
mod upstream;

use std::time::Instant;

use kerf_ir::{Diagnostic, Module, Result};

use self::hook::Broadcast;
pub use self::hook::{Hook, PassReport};
use self::step::MODULE;
pub use self::step::Step;
use self::syntax::Element;
pub use self::upstream::UpstreamPass;
use crate::{Observer, Pass, did_you_mean};

/// Passes in order, with their options checked. It can run on any number of modules.
///
/// Each pass runs on all the ops that it is nested on before the next one starts, so hooks see the
/// whole module between any two.
#[derive(Clone, Debug)]
pub struct Pipeline {
    available: Vec<Pass>,
    steps: Vec<Step>,
    /// The top-level op that `--pass-pipeline` named.
    anchor: Option<String>,
    /// The steps as they nest, with upstream's named pipelines expanded.
    outline: Vec<Element>,
    verifies_each: bool,
}

impl Pipeline {
    /// An empty pipeline that can take upstream's passes and those that are `available`.
    pub fn new(available: &[Pass]) -> Self {
        let available = available.to_vec();
        Self { available, steps: vec![], anchor: None, outline: vec![], verifies_each: true }
    }

    /// Parses a list of passes such as `kerf-canonicalize,func.func(cse)`. As with flags, a pass
    /// that only runs on functions is nested for you.
    pub fn parse(available: &[Pass], text: &str) -> Result<Self> {
        let mut pipeline = Self::new(available);
        let mut elements = syntax::parse(text)?;
        if let [Element::Nest { anchor, elements: inner }] = elements.as_mut_slice()
            && anchor == MODULE
        {
            elements = std::mem::take(inner);
        }
        pipeline.outline = pipeline.add_all(elements, None, &[])?;
        Ok(pipeline)
    }

    /// Parses the value of `--pass-pipeline`, which names the top-level op: `builtin.module(cse)`.
    pub fn parse_anchored(available: &[Pass], text: &str) -> Result<Self> {
        let Ok([Element::Nest { anchor, elements }]) = <[_; 1]>::try_from(syntax::parse(text)?)
        else {
            return Err(Diagnostic::error(
                "expected pass pipeline to be wrapped with the anchor operation type, \
                 e.g. 'builtin.module(...)'",
            ));
        };
        let mut pipeline = Self::new(available);
        pipeline.outline = pipeline.add_all(elements, Some(&anchor), &[])?;
        pipeline.anchor = Some(anchor);
        Ok(pipeline)
    }

    /// Appends a pass as the flag `--name=options` does.
    pub fn push(&mut self, name: &str, options: &str) -> Result<()> {
        let added = self.add(name, options, None, &[])?;
        self.outline.extend(added);
        Ok(())
    }

    /// Whether to verify the module after each of Kerf's passes, as it does unless told otherwise.
    /// Upstream's passes are never given invalid IR.
    pub fn verify_each(&mut self, verify: bool) {
        self.verifies_each = verify;
    }

    /// The passes, with sequences expanded.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The names of all the passes that it can take.
    pub fn known_names(&self) -> impl Iterator<Item = &'static str> {
        self.available.iter().map(Pass::name).chain(UpstreamPass::all().map(|pass| pass.name))
    }

    /// One pass a line, as `--dump-pass-pipeline` prints it.
    pub fn outline(&self) -> String {
        let anchor = self.anchor.as_deref().unwrap_or(MODULE).to_owned();
        let text = syntax::outline(&Element::Nest { anchor, elements: self.outline.clone() }, 0);
        format!("Pass Manager with {} passes:\n{text}\n", self.outline.len())
    }

    /// Runs the passes.
    pub fn run(&self, module: &mut Module) -> Result<()> {
        self.run_with(module, &mut [])
    }

    /// Runs the passes, with `hooks` called in order around each.
    pub fn run_with<E: From<Diagnostic>>(
        &self,
        module: &mut Module,
        hooks: &mut [&mut dyn Hook<E>],
    ) -> Result<(), E> {
        let root = module.op();
        if let Some(anchor) = self.anchor.as_ref().filter(|&op| op != "any" && !root.is(op)) {
            let message = format!("can't run '{anchor}' pass manager on '{}' op", root.name());
            return Err(root.error(message).into());
        }
        if self.verifies_each {
            module.verify()?;
        }
        // A pass may create ops of a dialect that only a later one declares.
        let upstream = self.steps.iter().filter(|step| step.is_upstream());
        if let passes @ [_, _, ..] =
            &upstream.map(|step| step.nested_in(module)).collect::<Vec<_>>()[..]
        {
            module.context().load_dialects_of(&passes.join(","));
        }
        for step in &self.steps {
            hooks.iter_mut().try_for_each(|hook| hook.before_pass(step, module))?;
            match self.run_step(step, module, hooks) {
                Ok(report) => {
                    hooks.iter_mut().try_for_each(|hook| hook.after_pass(step, module, &report))?;
                }
                Err(error) => {
                    hooks.iter_mut().for_each(|hook| hook.after_failure(step, module));
                    return Err(error.into());
                }
            }
        }
        hooks.iter_mut().try_for_each(|hook| hook.after_pipeline(module))
    }

    fn run_step<E>(
        &self,
        step: &Step,
        module: &mut Module,
        hooks: &mut [&mut dyn Hook<E>],
    ) -> Result<PassReport> {
        let start = Instant::now();
        let mut all = Broadcast(hooks.iter_mut().filter_map(|hook| hook.observer()).collect());
        let nobody: &mut dyn Observer = &mut ();
        let statistics = step.run(module, if all.0.is_empty() { nobody } else { &mut all })?;
        if self.verifies_each && !step.is_upstream() {
            let blame = || Diagnostic::error(format!("`{}` left the IR invalid", step.name()));
            module.verify().map_err(|error| error.with_note(blame()))?;
        }
        Ok(PassReport { time: start.elapsed(), statistics })
    }

    /// Adds `elements`, which run on ops named `anchor` if the user said so, and outlines them.
    fn add_all(
        &mut self,
        elements: Vec<Element>,
        anchor: Option<&str>,
        nesting: &[String],
    ) -> Result<Vec<Element>> {
        let mut outline = Vec::new();
        for element in elements {
            match element {
                Element::Pass { name, options } => {
                    outline.extend(self.add(&name, &options, anchor, nesting)?);
                }
                Element::Nest { anchor, elements } => {
                    let nesting = [nesting, std::slice::from_ref(&anchor)].concat();
                    let elements = self.add_all(elements, Some(&anchor), &nesting)?;
                    outline.push(Element::Nest { anchor, elements });
                }
            }
        }
        Ok(outline)
    }

    fn add(
        &mut self,
        name: &str,
        options: &str,
        anchor: Option<&str>,
        nesting: &[String],
    ) -> Result<Vec<Element>> {
        let outlined = |step: &Step| Element::Pass {
            name: step.name().into(),
            options: step.options().into(),
        };
        if let Some(pass) = self.available.iter().find(|pass| pass.name() == name) {
            let steps = Step::own(pass, options, nesting)?;
            let outline = steps.iter().map(outlined).collect();
            self.steps.extend(steps);
            return Ok(outline);
        }
        // MLIR has the last word on names, in case its version has a pass that the table lacks.
        let (step, expanded) = Step::upstream(name, options, anchor, nesting).map_err(|error| {
            match error.message().contains("does not refer to a registered pass") {
                true if UpstreamPass::find(name).is_none() => self.unknown(name),
                _ => error,
            }
        })?;
        let outline = match syntax::parse(&expanded).ok().and_then(|mut whole| whole.pop()) {
            Some(Element::Nest { anchor: on, elements }) if anchor.is_some() || on == MODULE => {
                elements
            }
            other => vec![other.unwrap_or_else(|| outlined(&step))],
        };
        self.steps.push(step);
        Ok(outline)
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        let hint = match name.starts_with("test-") {
            true => "; upstream's test passes are not part of its library".to_owned(),
            false => did_you_mean(name, self.known_names()),
        };
        Diagnostic::error(format!("unknown pass `{name}`{hint}"))
    }
}
