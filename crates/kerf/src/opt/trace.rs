//! `--trace-rewrites`, `--diff-passes` and `--explain`.

use std::fmt;

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Diagnostic, Id, Module, Op, PrintOptions, Severity};
use kerf_rewrite::{Hook, Observer, PassReport, Step};

use super::diff::Style;
use crate::tool::{self, Failure, quote};

/// The IR as diffs show it: a change moves no other line, and weights are left out.
fn text_of(op: Op<'_>) -> String {
    let mut options = PrintOptions::default();
    (options.stable_names, options.local_scope) = (true, true);
    options.elide_elements_above = Some(64);
    op.print(&options) + "\n"
}

/// Shows each application of a pattern.
pub(super) struct Tracer {
    style: Style,
    /// Where the op being rewritten is, and its name.
    place: String,
    op_name: String,
    /// The function around it, as an index in each module on the way down, and as text.
    path: Vec<usize>,
    text: Option<String>,
}

impl Tracer {
    pub fn new(is_coloured: bool) -> Self {
        let (style, place, op_name) = (Style { context: 0, is_coloured }, "".into(), "".into());
        Self { style, place, op_name, path: Vec::new(), text: None }
    }

    fn function<'m>(&self, module: &'m Module) -> Op<'m> {
        let child = |op: Op<'m>, &index| children(op).nth(index).unwrap_or(op);
        self.path.iter().fold(module.op(), child)
    }
}

fn children(op: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    op.blocks().flat_map(Block::ops)
}

impl Observer for Tracer {
    fn before_rewrite(&mut self, _pattern: &str, op: Op<'_>) {
        let outer: Vec<_> = op.ancestors().skip(1).collect();
        let path: Vec<_> = (outer.windows(2).rev())
            .take_while(|pair| pair[1].is(Opcode::Module))
            .filter_map(|pair| children(pair[1]).position(|child| child == pair[0]))
            .collect();
        if path != self.path || self.text.is_none() {
            self.path = path;
            self.text = Some(text_of(self.function(op.module())));
        }
        let position = op.location().position();
        self.place = position.map_or_else(|| "<unknown>".to_owned(), |place| place.to_string());
        op.name().clone_into(&mut self.op_name);
    }

    fn after_rewrite(&mut self, pattern: &str, module: &Module) -> kerf_ir::Result<()> {
        let after = text_of(self.function(module));
        let diff = self.style.diff(self.text.as_deref().unwrap_or_default(), &after);
        let heading = format!("{}: {pattern} rewrote {}", self.place, self.op_name);
        tool::report(quote::one_line(&heading) + &diff);
        self.text = Some(after);
        Ok(())
    }
}

impl Hook<Failure> for Tracer {
    fn observer(&mut self) -> Option<&mut dyn Observer> {
        Some(self)
    }

    fn before_pass(&mut self, _: &Step, _: &Module) -> Result<(), Failure> {
        self.text = None;
        Ok(())
    }
}

/// Shows what each pass changed.
pub(super) struct Differ {
    style: Style,
    text: Option<String>,
}

impl Differ {
    pub fn new(is_coloured: bool) -> Self {
        Self { style: Style { context: 2, is_coloured }, text: None }
    }
}

impl Hook<Failure> for Differ {
    fn before_pass(&mut self, _: &Step, module: &Module) -> Result<(), Failure> {
        self.text.get_or_insert_with(|| text_of(module.op()));
        Ok(())
    }

    fn after_pass(&mut self, step: &Step, module: &Module, _: &PassReport) -> Result<(), Failure> {
        let after = text_of(module.op());
        let diff = self.style.diff(self.text.as_deref().unwrap_or_default(), &after);
        let verdict = if diff.is_empty() { "changed nothing" } else { "changed:" };
        tool::report(format_args!("{} {verdict}{diff}", step.name()));
        self.text = Some(after);
        Ok(())
    }
}

/// Says why the patterns of each pass left the ops with certain names.
pub(super) struct Explainer<'a> {
    op_names: &'a [String],
    remaining: Vec<Remaining>,
}

struct Remaining {
    op: Id,
    /// Points at the op, and has its name as the message.
    remark: Diagnostic,
    /// The patterns for each reason.
    declines: Vec<(String, Vec<String>)>,
}

impl<'a> Explainer<'a> {
    pub fn new(op_names: &'a [String]) -> Self {
        Self { op_names, remaining: Vec::new() }
    }
}

impl Observer for Explainer<'_> {
    fn wants_declines(&self) -> bool {
        true
    }

    fn declined(&mut self, pattern: &str, op: Op<'_>, reason: &dyn fmt::Display) {
        if !self.op_names.iter().any(|name| op.is(name)) {
            return;
        }
        if self.remaining.last().is_none_or(|last| last.op != op.id()) {
            let remark = op.diagnostic(Severity::Remark, op.name());
            self.remaining.push(Remaining { op: op.id(), remark, declines: Vec::new() });
        }
        let Some(Remaining { declines, .. }) = self.remaining.last_mut() else { return };
        let reason = reason.to_string();
        match declines.iter_mut().find(|(earlier, _)| *earlier == reason) {
            Some((_, patterns)) => patterns.push(pattern.to_owned()),
            None => declines.push((reason, vec![pattern.to_owned()])),
        }
    }
}

impl Hook<Failure> for Explainer<'_> {
    fn observer(&mut self) -> Option<&mut dyn Observer> {
        Some(self)
    }

    fn after_pass(&mut self, step: &Step, _: &Module, _: &PassReport) -> Result<(), Failure> {
        for Remaining { remark, mut declines, .. } in self.remaining.drain(..) {
            let message = format!("{} remains after {}", remark.message(), step.name());
            tool::report(remark.with_message(message));
            // A reason that many patterns share says the least.
            declines.sort_by_key(|(_, patterns)| patterns.len());
            for (reason, patterns) in declines {
                tool::report(quote::one_line(&format!("  {reason}: {}", patterns.join(", "))));
            }
        }
        Ok(())
    }
}
