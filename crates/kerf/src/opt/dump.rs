//! `--mlir-print-ir-before`, `-after` and their kin.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use kerf_ir::{Module, Op, PrintOptions};
use kerf_rewrite::{Hook, PassReport, Step};

use super::flags::DumpFlags;
use crate::tool::{self, Failure, Output};

/// Prints the IR around passes in `mlir-opt`'s format and order.
pub(super) struct Dumper<'a> {
    flags: &'a DumpFlags,
    options: PrintOptions,
    hasher: RandomState,
    /// A hash of each op that the running pass is nested on, to tell whether it changed.
    before: Vec<u64>,
    /// Upstream finishes one function before it starts the next, so dumps of later ones wait
    /// until the passes with this nesting end.
    nesting: Vec<String>,
    waiting: Vec<(usize, String)>,
    /// The number of the last file in each folder of the tree.
    last_files: HashMap<PathBuf, usize>,
}

impl<'a> Dumper<'a> {
    pub fn new(flags: &'a DumpFlags, options: PrintOptions) -> Self {
        let hasher = RandomState::new();
        let (before, nesting, waiting, last_files) = Default::default();
        Self { flags, options, hasher, before, nesting, waiting, last_files }
    }

    fn is_wanted_after(&self, step: &Step) -> bool {
        let flags = self.flags;
        let names = &flags.mlir_print_ir_after;
        let is_implied = flags.mlir_print_ir_after_change || flags.mlir_print_ir_after_failure;
        flags.mlir_print_ir_after_all
            || names.iter().any(|name| step.is_called(name))
            || (is_implied && names.is_empty())
    }

    fn hash(&self, op: Op<'_>) -> u64 {
        let mut exact = PrintOptions::default();
        (exact.generic, exact.debug_info, exact.local_scope) = (true, true, true);
        self.hasher.hash_one(op.print(&exact))
    }

    fn dump(
        &mut self,
        heading: &str,
        step: &Step,
        index: usize,
        root: Op<'_>,
    ) -> Result<(), Failure> {
        let mut options = self.options.clone();
        let (scope, shown) = if self.flags.mlir_print_ir_module_scope {
            let symbol = root.symbol_name().map(|name| format!(": @{}", name.escape_debug()));
            let scope = format!(" ('{}' operation{})", root.name(), symbol.unwrap_or_default());
            (scope, root.module().op())
        } else {
            options.local_scope |= root.parent().is_some();
            (String::new(), root)
        };
        let (name, ir) = (step.name(), shown.print(&options));
        let text = format!("// -----// IR Dump {heading} ({name}){scope} //----- //\n{ir}\n");
        match (&self.flags.mlir_print_ir_tree_dir, index) {
            (Some(tree), _) => Output::save(&self.next_file(tree, root, name)?, text + "\n")?,
            (None, 0) => tool::report(text),
            (None, _) => self.waiting.push((index, text)),
        }
        Ok(())
    }

    /// Its name has the number of the last file in each folder on the way, so that names sort by time.
    fn next_file(&mut self, tree: &Path, root: Op<'_>, pass: &str) -> Result<PathBuf, Failure> {
        let (mut folder, mut name) = (tree.to_owned(), String::new());
        for op in root.ancestors().collect::<Vec<_>>().into_iter().rev() {
            let own = format!(
                "{}_{}",
                op.name().replace('.', "_"),
                op.symbol_name().unwrap_or("no-symbol-name")
            );
            folder.push(own.replace(['/', '\\', '\0'], "_"));
            let last = self
                .last_files
                .entry(folder.clone())
                .and_modify(|last| *last += usize::from(op == root));
            name += &format!("{}_", last.or_default());
        }
        tool::create_folder(&folder).map(|()| folder.join(format!("{name}{pass}.mlir")))
    }

    fn flush(&mut self) {
        self.waiting.sort_by_key(|&(index, _)| index);
        self.waiting.drain(..).for_each(|(_, text)| tool::report(text));
    }
}

impl Hook<Failure> for Dumper<'_> {
    fn before_pass(&mut self, step: &Step, module: &Module) -> Result<(), Failure> {
        if self.nesting != step.nesting_in(module) {
            self.flush();
            self.nesting = step.nesting_in(module).to_vec();
        }
        if self.flags.mlir_print_ir_after_change && self.is_wanted_after(step) {
            self.before = step.roots(module).into_iter().map(|root| self.hash(root)).collect();
        }
        let names = &self.flags.mlir_print_ir_before;
        if self.flags.mlir_print_ir_before_all || names.iter().any(|name| step.is_called(name)) {
            for (index, root) in step.roots(module).into_iter().enumerate() {
                self.dump(&format!("Before {}", step.title()), step, index, root)?;
            }
        }
        Ok(())
    }

    fn after_pass(&mut self, step: &Step, module: &Module, _: &PassReport) -> Result<(), Failure> {
        if self.is_wanted_after(step) && !self.flags.mlir_print_ir_after_failure {
            for (index, root) in step.roots(module).into_iter().enumerate() {
                if self.before.get(index).is_none_or(|&hash| hash != self.hash(root)) {
                    self.dump(&format!("After {}", step.title()), step, index, root)?;
                }
            }
        }
        Ok(())
    }

    fn after_failure(&mut self, step: &Step, module: &Module) {
        if self.is_wanted_after(step) {
            for (index, root) in step.roots(module).into_iter().enumerate() {
                let title = format!("After {} Failed", step.title());
                _ = self.dump(&title, step, index, root).map_err(Failure::report);
            }
        }
    }
}

impl Drop for Dumper<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}
