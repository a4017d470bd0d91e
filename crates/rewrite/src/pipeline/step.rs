//! One pass with its options and its place in a pipeline.

use std::fmt;

use kerf_dialect::Opcode;
use kerf_ir::{Diagnostic, Module, Op, Result, expand_upstream};

use super::UpstreamPass;
use super::syntax::{pass_text, settings};
use crate::pass::nested_ops;
use crate::{Observer, Options, Pass, Statistics, did_you_mean};

pub(super) const MODULE: &str = Opcode::Module.name();

/// One pass of a [`Pipeline`](super::Pipeline), Kerf's or upstream's. It prints as pipeline text.
#[derive(Clone, Debug)]
pub struct Step {
    name: String,
    /// The pass or sequence that the user named.
    requested: String,
    options: String,
    action: Action,
    /// The names of the ops on the way down from the top-level op.
    nesting: Vec<String>,
    /// Whether the user left it to us to nest the pass.
    is_implicit: bool,
}

#[derive(Clone, Debug)]
enum Action {
    Own(Pass, Options),
    Upstream(Option<UpstreamPass>),
}

impl Step {
    /// The stages of `pass`, each with those of the `options` that it declares.
    pub(super) fn own(pass: &Pass, options: &str, nesting: &[String]) -> Result<Vec<Self>> {
        let settings = settings(options);
        pass.configure(&settings)?;
        let step = |stage: Pass| {
            let declared = |name| stage.options().iter().any(|option| option.name() == name);
            let own: Vec<_> =
                settings.iter().copied().filter(|&(name, _)| declared(name)).collect();
            let texts: Vec<_> =
                own.iter().map(|&(name, value)| setting_text(name, value)).collect();
            Ok(Self {
                name: stage.name().to_owned(),
                requested: pass.name().to_owned(),
                options: texts.join(" "),
                action: Action::Own(stage, stage.configure(&own)?),
                nesting: nesting.to_vec(),
                is_implicit: false,
            })
        };
        pass.stages().into_iter().map(step).collect()
    }

    /// An upstream pass on ops named `anchor`, or on those that it needs if that is `None`.
    /// Also returns what it expands to.
    pub(super) fn upstream(
        name: &str,
        options: &str,
        anchor: Option<&str>,
        nesting: &[String],
    ) -> Result<(Self, String)> {
        let known = UpstreamPass::find(name);
        known.map_or(Ok(()), |pass| check_option_names(pass, options))?;
        let needed = known.and_then(|pass| pass.anchor).filter(|_| anchor.is_none());
        let on = anchor.or(needed).unwrap_or(MODULE);
        let expanded = expand_upstream(on, &pass_text(name, options))?;
        let step = Self {
            name: name.to_owned(),
            requested: name.to_owned(),
            options: options.to_owned(),
            action: Action::Upstream(known),
            nesting: needed.map_or_else(|| nesting.to_vec(), |op| vec![op.to_owned()]),
            is_implicit: needed.is_some(),
        };
        Ok((step, expanded))
    }

    /// The pass's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether `name` is its own, or that of the sequence that it is a stage of.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.requested == name
    }

    /// Its options, as they were written.
    pub fn options(&self) -> &str {
        &self.options
    }

    /// What upstream's dumps of the IR call the pass; for Kerf's, the name.
    pub fn title(&self) -> &str {
        match &self.action {
            Action::Upstream(Some(pass)) => pass.title,
            _ => &self.name,
        }
    }

    /// Whether the pass is MLIR's own.
    pub fn is_upstream(&self) -> bool {
        matches!(self.action, Action::Upstream(_))
    }

    /// The ops that it runs on.
    pub fn roots<'m>(&self, module: &'m Module) -> Vec<Op<'m>> {
        nested_ops(module, self.nesting_in(module))
    }

    /// The names of the ops on the way down from the top-level op to its [`Self::roots`].
    pub fn nesting_in(&self, module: &Module) -> &[String] {
        let is_there_already = self.is_implicit && module.op().is(&self.nesting[0]);
        &self.nesting[usize::from(is_there_already)..]
    }

    /// The pass with its nesting, as pipeline text.
    pub(super) fn nested_in(&self, module: &Module) -> String {
        self.nesting_in(module)
            .iter()
            .rfold(self.to_string(), |inner, anchor| format!("{anchor}({inner})"))
    }

    /// Runs the pass alone: a hook can replay it on a copy of the module with its own observer.
    pub fn run(&self, module: &mut Module, observer: &mut dyn Observer) -> Result<Statistics> {
        let nesting = self.nesting_in(module);
        match &self.action {
            Action::Own(pass, options) => pass.run_with(module, options, nesting, observer),
            Action::Upstream(_) => {
                module.run_upstream(&self.nested_in(module))?;
                Ok(Statistics::new())
            }
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&pass_text(&self.name, &self.options))
    }
}

fn setting_text(name: &str, value: &str) -> String {
    match value.contains(char::is_whitespace) {
        true => format!("{name}={{{value}}}"),
        false => format!("{name}={value}"),
    }
}

fn check_option_names(pass: UpstreamPass, options: &str) -> Result<()> {
    for (name, _) in settings(options) {
        if !pass.options().any(|option| option == name) {
            let hint = did_you_mean(name, pass.options());
            return Err(Diagnostic::error(format!("`{}` has no option `{name}`{hint}", pass.name)));
        }
    }
    Ok(())
}
