//! Regions and their blocks.

use mlir_sys::{MlirBlock, MlirRegion};
use rustc_hash::FxHashSet;

use crate::ffi::checked;
use crate::{Builder, List, Module, Op, Type, Value};

/// A region of an [`Op`].
#[derive(Clone, Copy)]
pub struct Region<'m> {
    pub(crate) raw: MlirRegion,
    pub(crate) owner: Op<'m>,
}

identity_by_address!(Region);

impl<'m> Region<'m> {
    /// The op that has it.
    pub fn parent(self) -> Op<'m> {
        self.owner
    }

    /// The first block, unless the region is empty.
    pub fn entry(self) -> Option<Block<'m>> {
        Block::wrap(mlir!(mlirRegionGetFirstBlock(self.raw)), self.owner.module)
    }

    /// The blocks in order.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        std::iter::successors(self.entry(), |block| {
            Block::wrap(mlir!(mlirBlockGetNextInRegion(block.raw)), block.module)
        })
    }

    /// The blocks that can run, the entry first.
    pub fn reachable_blocks(self) -> Vec<Block<'m>> {
        let mut blocks: Vec<_> = self.blocks().collect();
        if blocks.len() > 1 {
            let mut reached = FxHashSet::from_iter([blocks[0]]);
            let mut pending = vec![blocks[0]];
            while let Some(block) = pending.pop() {
                let targets = block.ops().last().map(Op::successors).unwrap_or_default();
                pending.extend(targets.into_iter().filter(|&target| reached.insert(target)));
            }
            blocks.retain(|block| reached.contains(block));
        }
        blocks
    }

    /// Erases the blocks that can't run.
    pub fn erase_unreachable_blocks(self) {
        let Some(entry) = self.entry().filter(|_| self.blocks().nth(1).is_some()) else { return };
        let reachable = FxHashSet::from_iter(self.reachable_blocks());
        let dead: Vec<_> = self.blocks().filter(|block| !reachable.contains(block)).collect();
        // Only ops can be erased without freeing them, so the blocks move into one first.
        let module = self.owner.module;
        let block = entry.raw_in(module);
        module.will_change();
        let holder = mlir!(mlirModuleCreateEmpty(self.owner.location().raw));
        let holder = Builder::at_start(entry).insert(block, mlir!(mlirModuleGetOperation(holder)));
        for block in dead {
            mlir!(mlirBlockDetach(block.raw));
            mlir!(mlirRegionAppendOwnedBlock(holder.region(0).raw, block.raw));
        }
        holder.erase();
    }

    /// Appends a block with arguments of these types.
    #[track_caller]
    pub fn add_block(self, arguments: &[Type<'_>]) -> Block<'m> {
        self.owner.assert_live_in(self.owner.module);
        self.owner.module.will_change();
        let raw = mlir!(mlirBlockCreate(0, std::ptr::null(), std::ptr::null()));
        mlir!(mlirRegionAppendOwnedBlock(self.raw, raw));
        let block = Block { raw, module: self.owner.module };
        for &ty in arguments {
            block.add_argument(ty);
        }
        block
    }

    /// Moves the blocks of `other` into this empty region.
    #[track_caller]
    pub fn take_blocks(self, other: Region<'m>) {
        self.owner.assert_live_in(self.owner.module);
        other.owner.assert_live_in(self.owner.module);
        assert!(self.entry().is_none(), "the region is not empty");
        assert!(!other.owner.contains(self.owner), "a region can't move into itself");
        self.owner.module.will_change();
        mlir!(mlirRegionTakeBody(self.raw, other.raw));
    }
}

/// A list of ops with arguments.
#[derive(Clone, Copy)]
pub struct Block<'m> {
    pub(crate) raw: MlirBlock,
    pub(crate) module: &'m Module,
}

identity_by_address!(Block);

impl std::fmt::Debug for Block<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a block of `{}`", self.parent().name())
    }
}

impl<'m> Block<'m> {
    pub(crate) fn wrap(raw: MlirBlock, module: &'m Module) -> Option<Self> {
        (!raw.ptr.is_null()).then_some(Self { raw, module })
    }

    /// The op that has it.
    pub fn parent(self) -> Op<'m> {
        Op { raw: mlir!(mlirBlockGetParentOperation(self.raw)), module: self.module }
    }

    /// The region that holds it.
    pub fn region(self) -> Region<'m> {
        Region { raw: mlir!(mlirBlockGetParentRegion(self.raw)), owner: self.parent() }
    }

    /// The number of arguments.
    pub fn argument_count(self) -> usize {
        mlir!(mlirBlockGetNumArguments(self.raw)) as usize
    }

    /// One argument.
    #[track_caller]
    pub fn argument(self, index: usize) -> Value<'m> {
        let index = checked(index, self.argument_count(), "argument");
        Value { raw: mlir!(mlirBlockGetArgument(self.raw, index)), module: self.module }
    }

    /// The arguments.
    pub fn arguments(self) -> List<Value<'m>> {
        (0..self.argument_count()).map(|index| self.argument(index)).collect()
    }

    /// Appends an argument. To remove one, move the ops to a new block.
    #[track_caller]
    pub fn add_argument(self, ty: Type<'_>) -> Value<'m> {
        self.module.will_change();
        let (ty, location) = (ty.raw_in(self.module.context()), self.parent().location().raw);
        Value { raw: mlir!(mlirBlockAddArgument(self.raw, ty, location)), module: self.module }
    }

    /// The first op.
    pub fn first(self) -> Option<Op<'m>> {
        Op::wrap(mlir!(mlirBlockGetFirstOperation(self.raw)), self.module)
    }

    /// The ops in order. The one just returned may be erased or moved.
    pub fn ops(self) -> impl Iterator<Item = Op<'m>> {
        // `successors` looks one op ahead, which is what allows that.
        std::iter::successors(self.first(), |op| op.next())
    }

    /// The last op, if it is a terminator.
    pub fn terminator(self) -> Option<Op<'m>> {
        self.first()?;
        Op::wrap(mlir!(mlirBlockGetTerminator(self.raw)), self.module)
    }

    /// The operands of the terminator.
    pub fn yielded(self) -> List<Value<'m>> {
        self.terminator().map(Op::operands).unwrap_or_default()
    }

    /// One operand of the terminator, in constant time.
    #[track_caller]
    pub fn yielded_at(self, index: usize) -> Value<'m> {
        self.terminator().expect("the block has a terminator").operand(index)
    }

    /// The block of each branch that leads to it.
    pub fn predecessors(self) -> impl Iterator<Item = Block<'m>> {
        (0..mlir!(mlirBlockGetNumPredecessors(self.raw))).filter_map(move |index| {
            Self::wrap(mlir!(mlirBlockGetPredecessor(self.raw, index)), self.module)
        })
    }

    #[track_caller]
    pub(crate) fn raw_in(self, module: &Module) -> MlirBlock {
        self.parent().assert_live_in(module);
        self.raw
    }
}
