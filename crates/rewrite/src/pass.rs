//! What a pass is, and what it is given when it runs.

use std::collections::BTreeMap;
use std::fmt;

use kerf_ir::{Block, Diagnostic, Module, Op, Result};

use crate::Observer;
use crate::suggest::did_you_mean;

/// The work of a pass. It may leave the module half-changed when it fails.
pub type PassFn = fn(&mut Module, &mut PassContext<'_>) -> Result<()>;

/// A named transformation of a module, or a named sequence of them.
///
/// ```text
/// const TILE: Pass = Pass::new("tile", "Tile loops", tile)
///     .with_options(&[PassOption::integer("size", "8", "The edge of a tile")]);
/// const ALL: Pass = Pass::sequence("all", "Tile, then lower", &[TILE, LOWER]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    options: &'static [PassOption],
    pub(crate) body: Body,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Body {
    Function(PassFn),
    Sequence(&'static [Pass]),
}

impl Pass {
    /// A pass that is `--name` on the command line and `name` in a pipeline.
    pub const fn new(name: &'static str, summary: &'static str, run: PassFn) -> Self {
        Self { name, summary, options: &[], body: Body::Function(run) }
    }

    /// A name for `stages` in order, each of which is printed, timed and checked singly.
    /// It takes the options of all its stages, and hands each to those that declare it.
    pub const fn sequence(
        name: &'static str,
        summary: &'static str,
        stages: &'static [Pass],
    ) -> Self {
        Self { name, summary, options: &[], body: Body::Sequence(stages) }
    }

    /// The same pass, accepting `options`.
    #[must_use]
    pub const fn with_options(mut self, options: &'static [PassOption]) -> Self {
        self.options = options;
        self
    }

    /// The name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// One line for `--help`.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The passes that do its work: itself, unless it is a sequence.
    pub fn stages(&self) -> Vec<Pass> {
        match self.body {
            Body::Function(_) => vec![*self],
            Body::Sequence(stages) => stages.iter().flat_map(Self::stages).collect(),
        }
    }

    /// The options that it accepts.
    pub fn options(&self) -> Vec<&'static PassOption> {
        let mut options = Vec::<&PassOption>::new();
        for option in self.stages().iter().flat_map(|stage| stage.options) {
            if options.iter().all(|known| known.name != option.name) {
                options.push(option);
            }
        }
        options
    }

    /// Checks `name=value` settings against the options that it declares.
    pub fn configure(&self, settings: &[(&str, &str)]) -> Result<Options> {
        let declared = self.options();
        let mut options = Options::default();
        for &(name, value) in settings {
            let Some(option) = declared.iter().find(|option| option.name == name) else {
                let hint = did_you_mean(name, declared.iter().map(|option| option.name));
                let pass = self.name;
                return Err(Diagnostic::error(format!("`{pass}` has no option `{name}`{hint}")));
            };
            option.check(value).map_err(|reason| {
                Diagnostic::error(format!("option `{name}` of `{}`: {reason}", self.name))
            })?;
            options.0.insert(option.name, value.to_owned());
        }
        Ok(options)
    }

    /// Runs the pass with `name=value` settings and nobody watching. It does not verify the result.
    pub fn run(&self, module: &mut Module, settings: &[(&str, &str)]) -> Result<Statistics> {
        self.run_with(module, &self.configure(settings)?, &[], &mut ())
    }

    pub(crate) fn run_with(
        &self,
        module: &mut Module,
        options: &Options,
        nesting: &[String],
        observer: &mut dyn Observer,
    ) -> Result<Statistics> {
        let statistics = Statistics::default();
        let mut context = PassContext { declared: &[], options, nesting, observer, statistics };
        for stage in self.stages() {
            if let Body::Function(run) = stage.body {
                context.declared = stage.options;
                run(module, &mut context)?;
                module.free_erased();
            }
        }
        Ok(context.statistics)
    }
}

/// An option that a [`Pass`] declares. Values are checked before any pass runs.
#[derive(Clone, Copy, Debug)]
pub struct PassOption {
    name: &'static str,
    default: &'static str,
    help: &'static str,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Flag,
    Integer,
    Text,
    Choice(&'static [&'static str]),
    Names(fn() -> Vec<&'static str>),
}

impl PassOption {
    /// `name`, `name=true` or `name=false`; false unless given.
    pub const fn flag(name: &'static str, help: &'static str) -> Self {
        Self { name, default: "false", help, kind: Kind::Flag }
    }

    /// A number from zero up.
    pub const fn integer(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self { name, default, help, kind: Kind::Integer }
    }

    /// Any text.
    pub const fn text(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self { name, default, help, kind: Kind::Text }
    }

    /// One of `choices`; the first unless given.
    pub const fn choice(
        name: &'static str,
        choices: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self { name, default: choices[0], help, kind: Kind::Choice(choices) }
    }

    /// Some of the names that `known` returns, with commas between them; none unless given.
    pub const fn names(
        name: &'static str,
        known: fn() -> Vec<&'static str>,
        help: &'static str,
    ) -> Self {
        Self { name, default: "", help, kind: Kind::Names(known) }
    }

    /// The name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The value that it has unless given.
    pub fn default(&self) -> &'static str {
        self.default
    }

    /// One line for `--help`.
    pub fn help(&self) -> &'static str {
        self.help
    }

    fn check(&self, value: &str) -> Result<(), String> {
        match self.kind {
            Kind::Flag if as_flag(value).is_none() => {
                Err(format!("`{value}` is neither true nor false"))
            }
            Kind::Integer if value.parse::<usize>().is_err() => {
                Err(format!("`{value}` is not a number from zero up"))
            }
            Kind::Choice(choices) if !choices.contains(&value) => {
                Err(format!("`{value}` is not one of {}", choices.join(", ")))
            }
            Kind::Names(known) => {
                let known = known();
                as_names(value).find(|name| !known.contains(name)).map_or(Ok(()), |name| {
                    Err(format!("unknown name `{name}`{}", did_you_mean(name, known)))
                })
            }
            _ => Ok(()),
        }
    }
}

fn as_flag(value: &str) -> Option<bool> {
    match value {
        "" | "1" | "true" | "True" | "TRUE" => Some(true),
        "0" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn as_names(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// The option values that were given to a pass; see [`Pass::configure`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options(pub(crate) BTreeMap<&'static str, String>);

/// Named counters, which `--mlir-pass-statistics` prints.
pub type Statistics = BTreeMap<String, u64>;

/// What a running pass can ask for. Reading an option that the pass did not declare panics.
pub struct PassContext<'a> {
    declared: &'static [PassOption],
    options: &'a Options,
    nesting: &'a [String],
    observer: &'a mut dyn Observer,
    statistics: Statistics,
}

impl<'a> PassContext<'a> {
    /// The value of any option, as it was written.
    #[track_caller]
    pub fn text(&self, name: &str) -> &'a str {
        let option = self.declared.iter().find(|option| option.name == name);
        let option = option.unwrap_or_else(|| panic!("the pass declares no option `{name}`"));
        self.options.0.get(name).map_or(option.default, String::as_str)
    }

    /// The value of a [`PassOption::flag`].
    #[track_caller]
    pub fn flag(&self, name: &str) -> bool {
        as_flag(self.text(name)).expect("the option is a flag")
    }

    /// The value of a [`PassOption::integer`], or of a choice of numbers.
    #[track_caller]
    pub fn integer(&self, name: &str) -> usize {
        self.text(name).parse().expect("the option is an integer")
    }

    /// The value of a [`PassOption::names`].
    #[track_caller]
    pub fn names(&self, name: &str) -> Vec<&'a str> {
        as_names(self.text(name)).collect()
    }

    /// Adds `amount` to a statistic.
    pub fn count(&mut self, name: impl fmt::Display, amount: usize) {
        *self.statistics.entry(name.to_string()).or_default() += amount as u64;
    }

    /// Whom to tell about patterns.
    pub fn observer(&mut self) -> &mut dyn Observer {
        self.observer
    }

    /// The ops to work inside: the top-level op, or each function for `func.func(the-pass)`.
    pub fn roots<'m>(&self, module: &'m Module) -> Vec<Op<'m>> {
        nested_ops(module, self.nesting)
    }
}

/// The ops that are reached from the top-level op through ops with these names.
pub(crate) fn nested_ops<'m>(module: &'m Module, nesting: &[String]) -> Vec<Op<'m>> {
    nesting.iter().fold(vec![module.op()], |outer, anchor| {
        let inner = outer.into_iter().flat_map(Op::blocks).flat_map(Block::ops);
        inner.filter(|op| op.is(anchor) || (anchor == "any" && op.region_count() > 0)).collect()
    })
}
