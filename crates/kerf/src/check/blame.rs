//! Finds the one application of a pattern that made a difference, by replaying the pass and
//! stopping it ever nearer to the fault.

use kerf_ir::{Diagnostic, Module, Op, PrintOptions, Result, Severity};
use kerf_rewrite::{Observer, Step};

/// A function with more lines than this is shown as a diff.
const MAX_LINES_IN_FULL: usize = 40;

/// An application of a pattern, before which a function was still right and after which it is not.
#[derive(Debug)]
#[non_exhaustive]
pub struct Culprit {
    /// The pattern's name.
    pub pattern: String,
    /// Which of the pass's rewrites it was, counting from 1.
    pub number: usize,
    /// The module just before it.
    pub before: Module,
    /// The module just after it.
    pub after: Module,
    /// A note at the op that the pattern matched.
    place: Diagnostic,
}

pub(super) fn find(
    step: &Step,
    start: &Module,
    is_wrong: impl Fn(&Module) -> bool,
) -> Option<Culprit> {
    if step.is_upstream() {
        return None;
    }
    let replay = |stop: usize| {
        let (mut module, mut replay) = (start.clone(), Replay { stop, seen: 0, last: None });
        // The observer ends the pass with an error.
        drop(step.run(&mut module, &mut replay));
        (module, replay)
    };
    let (mut right, mut wrong) = (0, replay(usize::MAX).1.seen);
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        *(if is_wrong(&replay(middle).0) { &mut wrong } else { &mut right }) = middle;
    }
    let (after, Replay { last, .. }) = replay(wrong);
    let (pattern, place, before) = last?;
    let is_to_blame = !is_wrong(&before) && is_wrong(&after);
    is_to_blame.then(|| Culprit::new(&pattern, wrong, &place, before, after))
}

/// Stops a pass after a number of rewrites, and remembers the last one.
struct Replay {
    stop: usize,
    seen: usize,
    last: Option<(String, Diagnostic, Module)>,
}

impl Observer for Replay {
    fn before_rewrite(&mut self, pattern: &str, op: Op<'_>) {
        self.seen += 1;
        if self.seen == self.stop {
            self.last =
                Some((pattern.into(), op.diagnostic(Severity::Note, ""), op.module().clone()));
        }
    }

    fn after_rewrite(&mut self, _: &str, _: &Module) -> Result<()> {
        if self.seen < self.stop { Ok(()) } else { Err(Diagnostic::error("the replay ends here")) }
    }
}

impl Culprit {
    /// `place` is any diagnostic at the op that the pattern matched.
    pub(crate) fn new(
        pattern: &str,
        number: usize,
        place: &Diagnostic,
        before: Module,
        after: Module,
    ) -> Self {
        let note = format!("the pattern `{pattern}` did it, in rewrite {number}, on this op");
        Self {
            pattern: pattern.to_owned(),
            number,
            before,
            after,
            place: place.clone().with_message(note),
        }
    }

    /// Names the pattern, and shows the function that it changed, or else `function`.
    pub(super) fn notes(&self, function: &str) -> Vec<Diagnostic> {
        let mut options = PrintOptions::default();
        (options.local_scope, options.elide_elements_above) = (true, Some(64));
        let pairs = self.before.functions().into_iter().zip(self.after.functions());
        let texts =
            pairs.map(|(old, new)| (old.symbol_name(), old.print(&options), new.print(&options)));
        let changed = texts.filter(|(_, old, new)| old != new);
        let shown = changed.min_by_key(|(name, ..)| *name != Some(function));
        let listings = shown.map_or_else(Vec::new, |(_, old, new)| {
            if old.lines().count().max(new.lines().count()) <= MAX_LINES_IN_FULL {
                return vec![format!("before it:\n{old}"), format!("after it:\n{new}")];
            }
            let diff = similar::TextDiff::from_lines(&old, &new);
            vec![format!("before and after it:\n{}", diff.unified_diff())]
        });
        let listings =
            listings.into_iter().map(|text| Diagnostic::new(Severity::Note, text.trim_end()));
        std::iter::once(self.place.clone()).chain(listings).collect()
    }
}
