//! Shrinks a program, always valid, while it still shows some failure.

mod edits;
mod shapes;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use kerf_ir::{Context, Module, Op, PrintOptions};

use self::edits::{EDITS, Edit};
use crate::tool::Failure;

/// Says whether a valid program, given as text and parsed, still shows the failure.
/// Each one that does is the best so far.
pub(crate) type Test<'a> = dyn FnMut(&str, &Module) -> Result<bool, Failure> + 'a;

/// The smallest variant of `module` that passes `test`, as text. `module` itself is not tested.
pub(crate) fn shrink(module: &Module, test: &mut Test<'_>) -> Result<String, Failure> {
    let (tried, hasher) = (HashSet::new(), RandomState::new());
    let mut search = Search { best: text_of(module), test, tried, hasher };
    loop {
        let before = search.best.clone();
        EDITS.iter().try_for_each(|edit| search.apply(edit))?;
        // Numbers are many, so they wait until few ops are left.
        if search.best == before && !search.shrink_numbers()? {
            return Ok(search.best);
        }
    }
}

/// The text that tests are shown. Values keep their names, so that the user knows them again.
pub(crate) fn text_of(module: &Module) -> String {
    let mut options = PrintOptions::default();
    options.stable_names = true;
    module.op().print(&options)
}

fn parse(text: &str) -> kerf_ir::Result<Module> {
    let context = Context::new();
    context.allow_unregistered_dialects(true);
    Module::parse(&context, "candidate.mlir", text)
}

struct Search<'a, 't> {
    best: String,
    test: &'a mut Test<'t>,
    tried: HashSet<u64>,
    hasher: RandomState,
}

impl Search<'_, '_> {
    /// Makes `edit` at all its places at once, then at half of them, and so on down to each one.
    fn apply(&mut self, edit: &Edit) -> Result<(), Failure> {
        let count_places = |text: &str| parse(text).map(|module| places(edit, &module).len());
        let mut count = count_places(&self.best)?;
        let mut width = count;
        while width > 0 {
            let mut start = 0;
            while start < count {
                match self.apply_at(edit, start..count.min(start + width))? {
                    true => count = count_places(&self.best)?,
                    false => start += width,
                }
            }
            width = if width == 1 { 0 } else { width.div_ceil(2).min(count) };
        }
        Ok(())
    }

    fn apply_at(&mut self, edit: &Edit, range: Range<usize>) -> Result<bool, Failure> {
        let module = parse(&self.best)?;
        let mut changed = false;
        for &(op, index) in &places(edit, &module)[range] {
            changed |= !op.is_erased() && (edit.apply)(op, index);
        }
        Ok(changed && module.verify().is_ok() && self.attempt(text_of(&module))?)
    }

    /// Says whether anything shrank.
    fn shrink_numbers(&mut self) -> Result<bool, Failure> {
        let (mut skipped, mut has_shrunk) = (0, false);
        loop {
            let Some(candidate) = shapes::candidate(&self.best, skipped) else {
                return Ok(has_shrunk);
            };
            match self.attempt(candidate)? {
                true => has_shrunk = true,
                false => skipped += 1,
            }
        }
    }

    fn attempt(&mut self, candidate: String) -> Result<bool, Failure> {
        let is_new = candidate != self.best && self.tried.insert(self.hasher.hash_one(&candidate));
        let Some(Ok(module)) = is_new.then(|| parse(&candidate)) else { return Ok(false) };
        let shows_failure = (self.test)(&candidate, &module)?;
        if shows_failure {
            self.best = candidate;
        }
        Ok(shows_failure)
    }
}

/// From the end backwards, so that an edit has dealt with users before it comes to a definition.
fn places<'m>(edit: &Edit, module: &'m Module) -> Vec<(Op<'m>, usize)> {
    let ops = module.op().descendants().into_iter().skip(1).rev();
    ops.flat_map(|op| (0..(edit.count)(op)).rev().map(move |index| (op, index))).collect()
}
