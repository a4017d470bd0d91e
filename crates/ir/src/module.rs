//! The owner of a tree of ops.

use std::cell::{Cell, LazyCell, RefCell};
use std::fmt;
use std::iter::zip;

use mlir_sys::{MlirBlock, MlirOperation};
use rustc_hash::FxHashMap;

use crate::journal::Entry;
use crate::{Block, Context, Location, Op};

/// A top-level op, usually `builtin.module`, with everything in it. Handles borrow it.
pub struct Module {
    pub(crate) root: MlirOperation,
    /// Unlinked ops, inner ones before those that held them.
    pub(crate) erased: RefCell<Vec<MlirOperation>>,
    /// Where erased branches lead, so that no live block counts them as predecessors.
    pub(crate) dummy_successor: MlirBlock,
    pub(crate) journal: RefCell<Option<Vec<Entry>>>,
    /// Whether it has passed the verifier, and has not changed since.
    pub(crate) is_verified: Cell<bool>,
    /// Whether MLIR is walking it while the caller's writer runs.
    pub(crate) is_printing: Cell<bool>,
    context: Context,
}

impl Module {
    /// An empty `builtin.module`.
    pub fn new(context: &Context) -> Self {
        let module = mlir!(mlirModuleCreateEmpty(Location::unknown(context).raw));
        Self::adopt(context, mlir!(mlirModuleGetOperation(module)))
    }

    /// Takes ownership of a detached op.
    pub(crate) fn adopt(context: &Context, root: MlirOperation) -> Self {
        let dummy_successor = mlir!(mlirBlockCreate(0, std::ptr::null(), std::ptr::null()));
        let (erased, journal, is_verified, is_printing) = Default::default();
        let context = context.clone();
        Self { root, erased, dummy_successor, journal, is_verified, is_printing, context }
    }

    /// The context that owns the module's types and attributes.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The top-level op.
    pub fn op(&self) -> Op<'_> {
        Op { raw: self.root, module: self }
    }

    /// The block that holds the module's functions, if the top-level op has one.
    pub fn body(&self) -> Option<Block<'_>> {
        self.op().regions().next()?.entry()
    }

    /// Every `func.func`, those of nested modules too, in order.
    pub fn functions(&self) -> Vec<Op<'_>> {
        fn collect<'m>(op: Op<'m>, functions: &mut Vec<Op<'m>>) {
            if op.is_function() {
                functions.push(op);
            } else if op.is_module() {
                op.blocks().flat_map(Block::ops).for_each(|inner| collect(inner, functions));
            }
        }
        let mut functions = Vec::new();
        collect(self.op(), &mut functions);
        functions
    }

    /// Frees the ops that were erased.
    pub fn free_erased(&mut self) {
        for op in self.erased.get_mut().drain(..) {
            mlir!(mlirOperationDestroy(op));
        }
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        let copy = Self::adopt(&self.context, mlir!(mlirOperationClone(self.root)));
        relink(self.op(), copy.op());
        copy.is_verified.set(self.is_verified.get());
        copy
    }
}

/// MLIR copies regions in order. A use of a value or block from a region that it has not come to
/// yet still refers to `original`, and would dangle once that is dropped.
fn relink<'m>(original: Op<'m>, copy: Op<'m>) {
    let (olds, news) = (original.descendants(), copy.descendants());
    let twins = LazyCell::new(|| FxHashMap::from_iter(zip(olds.clone(), news.clone())));
    let twin_block = |block: Block<'m>| {
        let mut pairs = zip(block.parent().blocks(), twins[&block.parent()].blocks());
        pairs.find(|pair| pair.0 == block).expect("the copy has the same blocks").1
    };
    for (old, new) in zip(&olds, &news) {
        // The copy of an op that must not have operands has none.
        for index in (0..new.operand_count()).filter(|&at| old.operand(at) == new.operand(at)) {
            let value = old.operand(index);
            let twin = match value.argument_of() {
                Some(block) => twin_block(block).argument(value.index()),
                None => twins[&value.owner()].result(value.index()),
            };
            new.set_operand(index, twin);
        }
        for (index, (target, copied)) in (0..).zip(zip(old.successors(), new.successors())) {
            if target == copied {
                mlir!(mlirOperationSetSuccessor(new.raw, index, twin_block(target).raw));
            }
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // MLIR unlinks uses region by region, which is not enough if a faulty pass left a use
        // outside the region of its definition.
        self.op().walk(|op| op.unlink_operands());
        self.free_erased();
        mlir!(mlirOperationDestroy(self.root));
        mlir!(mlirBlockDestroy(self.dummy_successor));
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op().fmt(f)
    }
}
