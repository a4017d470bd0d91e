//! The state behind a program and its handles: the slots, and a stack of the open scopes.
//!
//! A scope's ops are built in a scratch block, because what the scope takes and gives is known
//! only when it ends. Then they move into the real `func.func`, `scf.for` or `scf.if`.

mod compute;
mod contents;
mod elements;
mod flow;
mod function;
mod generic;
mod lower;
mod slots;
mod windows;

use std::collections::BTreeMap;

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Builder, Diagnostic, Location, Module, Op, Position, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::compute::Input;
pub use self::contents::{CachePolicy, Format, Storage};
pub(crate) use self::contents::{Contents, Held};
pub(crate) use self::elements::{Binary, Reduction, Unary};
pub use self::slots::{Slot, Usage};
use crate::{Scalar, Signature};

pub(crate) struct Tracer<'m> {
    module: &'m Module,
    slots: Vec<slots::Record>,
    /// What each slot holds between functions.
    declared: BTreeMap<Slot, Contents>,
    /// The function, then the loops and branches inside it.
    scopes: Vec<Scope<'m>>,
    /// The open function, with its arguments so far.
    function: Option<function::Open<'m>>,
    pub signatures: Vec<Signature>,
    pub warnings: Vec<Diagnostic>,
    /// The user's call in progress.
    pub position: Option<Position>,
}

struct Scope<'m> {
    scratch: Op<'m>,
    is_loop: bool,
    /// Slots from this one on were made inside the scope.
    first_slot: Slot,
    held: FxHashMap<Slot, Held<'m>>,
    written: std::collections::BTreeSet<Slot>,
    /// The slots whose contents on entry were looked at, if only for their shape.
    observed: FxHashSet<Slot>,
    /// In a loop, what stands for each slot's value at the start of an iteration.
    incoming: BTreeMap<Slot, Value<'m>>,
    scalars: FxHashMap<Scalar, Value<'m>>,
    /// In an `else` arm, the finished `then` arm.
    other_arm: Option<Box<Self>>,
}

impl<'m> Scope<'m> {
    fn block(&self) -> Block<'m> {
        self.scratch.body()
    }

    /// Moves the ops to the end of `block`.
    fn move_to(self, block: Block<'m>) {
        self.block().ops().collect::<Vec<_>>().into_iter().for_each(|op| op.move_to_end(block));
        self.discard();
    }

    fn discard(self) {
        self.other_arm.into_iter().for_each(|arm| arm.discard());
        self.scratch.erase();
    }
}

impl<'m> Tracer<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            slots: Vec::new(),
            declared: BTreeMap::new(),
            scopes: Vec::new(),
            function: None,
            signatures: Vec::new(),
            warnings: Vec::new(),
            position: None,
        }
    }

    fn builder_in(&self, block: Block<'m>) -> Builder<'m> {
        let context = self.module.context();
        Builder::at_end(block).located(match &self.position {
            Some(Position { file, line, column }) => Location::new(context, file, *line, *column),
            None => Location::unknown(context),
        })
    }

    fn builder(&self) -> Result<Builder<'m>> {
        let scope = self.scopes.last();
        let scope =
            scope.ok_or_else(|| Diagnostic::error("this can only be done inside a function"))?;
        Ok(self.builder_in(scope.block()))
    }

    fn module_builder(&self) -> Result<Builder<'m>> {
        let body = self.module.body().filter(|_| self.module.op().is(Opcode::Module));
        Ok(self.builder_in(body.ok_or_else(|| Diagnostic::error("expected a builtin.module"))?))
    }

    fn index_type(&self) -> Type<'m> {
        Type::index(self.module.context())
    }

    fn open(&mut self, is_loop: bool) -> Result<()> {
        let scratch = *scf::NewExecuteRegion { types: &[] }.build(self.module_builder()?);
        scratch.region(0).add_block(&[]);
        self.scopes.push(Scope {
            scratch,
            is_loop,
            first_slot: Slot(self.slots.len()),
            held: FxHashMap::default(),
            written: Default::default(),
            observed: FxHashSet::default(),
            incoming: BTreeMap::new(),
            scalars: FxHashMap::default(),
            other_arm: None,
        });
        Ok(())
    }

    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    /// Forgets the scopes beyond `depth` and all that was written in them, after a failure.
    pub fn abandon(&mut self, depth: usize) {
        self.scopes.drain(depth.min(self.scopes.len())..).rev().for_each(Scope::discard);
        if self.scopes.is_empty() {
            self.function = None;
        }
    }

    /// Does `work` as if only the outermost `depth` scopes were open.
    fn at_depth<R>(&mut self, depth: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let inner = self.scopes.split_off(depth);
        let result = work(self);
        self.scopes.extend(inner);
        result
    }

    fn scope(&mut self) -> &mut Scope<'m> {
        self.scopes.last_mut().expect("a scope is open")
    }
}
