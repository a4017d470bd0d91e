//! Works on the functions of a module from several threads.

use std::mem::ManuallyDrop;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use mlir_sys::MlirOperation;

use crate::{Block, Context, Module, Op};

/// Walks recurse once per level of nesting. Only the pages that they touch cost memory.
const STACK_BYTES: usize = 128 << 20;
const MAX_THREADS: usize = 16;

/// What the threads share.
struct Job<'a> {
    context: &'a Context,
    dialects: &'static [&'static str],
    functions: Vec<MlirOperation>,
}

// SAFETY: the threads only use `context` to make their own limited handle, and MLIR locks what
// they share through that because threading is enabled. Each function goes to one thread.
unsafe impl Sync for Job<'_> {}

impl Module {
    /// Runs a worker on each function, as a module of its own, with one worker per thread.
    /// The answers come in the order of the functions, whatever the number of threads.
    ///
    /// A function is any op with regions in the module's body. A worker sees nothing outside it,
    /// can create ops of `dialects` only, and panics if it parses text or runs an upstream pass.
    ///
    /// `None`, and nothing runs, unless [`Context::enable_threads`] is on, there are several cores
    /// and several functions, and no value or branch crosses the border of a function.
    pub fn map_functions_in_parallel<T: Send, Worker: FnMut(&Module) -> T>(
        &mut self,
        dialects: &'static [&'static str],
        new_worker: impl Fn() -> Worker + Sync,
    ) -> Option<Vec<T>> {
        let body = self.body().filter(|_| self.context().may_share())?;
        let ops: Vec<_> = body.ops().collect();
        let functions: Vec<_> =
            ops.iter().filter(|op| op.region_count() > 0).map(|op| op.raw).collect();
        let stands_alone =
            |op: &Op<'_>| op.operand_count() + op.result_count() == 0 && op.successors().is_empty();
        let threads =
            thread::available_parallelism().ok()?.get().min(MAX_THREADS).min(functions.len());
        let is_loaded = |dialect: &&str| self.context().load_dialect(dialect);
        if threads < 2 || !ops.iter().all(stands_alone) || !dialects.iter().all(is_loaded) {
            return None;
        }

        // MLIR reads the ops around one that it prints or verifies. A detached function has none.
        self.will_change();
        ops.iter().for_each(|op| mlir!(mlirOperationRemoveFromParent(op.raw)));
        let _detached = Detached { body, ops };
        let job = Job { context: self.context(), dialects, functions };
        let all_isolated = job.run(threads, &|| is_isolated)?.into_iter().all(|is| is);
        all_isolated.then(|| job.run(threads, &new_worker))?
    }
}

/// Puts the ops back, even after a panic.
struct Detached<'m> {
    body: Block<'m>,
    ops: Vec<Op<'m>>,
}

impl Drop for Detached<'_> {
    fn drop(&mut self) {
        self.ops.iter().for_each(|op| mlir!(mlirBlockAppendOwnedOperation(self.body.raw, op.raw)));
    }
}

impl Job<'_> {
    /// `None` if no thread could be started.
    fn run<T: Send, Worker: FnMut(&Module) -> T>(
        &self,
        threads: usize,
        new_worker: &(impl Fn() -> Worker + Sync),
    ) -> Option<Vec<T>> {
        let next = AtomicUsize::new(0);
        let work = || self.work(&next, new_worker());
        let outcomes: Vec<_> = thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
            let started: Vec<_> = (0..threads).filter_map(spawn).collect();
            started.into_iter().map(|thread| thread.join()).collect()
        });
        let answers =
            outcomes.into_iter().flat_map(|each| each.unwrap_or_else(|p| resume_unwind(p)));
        let mut answers: Vec<_> = answers.collect();
        answers.sort_by_key(|answer| answer.0);
        (!answers.is_empty()).then(|| answers.into_iter().map(|answer| answer.1).collect())
    }

    fn work<T>(&self, next: &AtomicUsize, mut worker: impl FnMut(&Module) -> T) -> Vec<(usize, T)> {
        let context = self.context.for_worker(self.dialects);
        let mut answers = Vec::new();
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(&function) = self.functions.get(at) else { return answers };
            let borrowed = Borrowed(ManuallyDrop::new(Module::adopt(&context, function)));
            answers.push((at, worker(&borrowed.0)));
        }
    }
}

/// A module whose top-level op belongs to another.
struct Borrowed(ManuallyDrop<Module>);

impl Drop for Borrowed {
    fn drop(&mut self) {
        // Dropping a module destroys its op, so it is given one that nobody needs.
        let placeholder = mlir!(mlirModuleCreateEmpty(self.0.op().location().raw));
        self.0.root = mlir!(mlirModuleGetOperation(placeholder));
        // SAFETY: the module is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) }
    }
}

/// Whether all that `function` refers to is inside it. Only reads, and follows no use list.
fn is_isolated(function: &Module) -> bool {
    let mut is_isolated = true;
    let root = function.op();
    root.walk(|op| {
        let is_inside =
            |block: Block<'_>| Some(block) == op.block() || root.contains(block.parent());
        is_isolated &= (0..op.operand_count())
            .all(|at| op.operand(at).block().is_some_and(is_inside))
            && op.successors().into_iter().all(is_inside);
    });
    is_isolated
}
