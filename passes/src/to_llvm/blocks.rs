//! Blocks, and the branches between them.

use std::cell::{Cell, RefCell};

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::words::words_in;

/// LLVM's instruction selection is superlinear in the length of a block.
const OPS_PER_BLOCK: usize = 400;

/// More arguments than this are passed on the stack, since all of them would be alive together.
const MAX_ARGUMENTS: usize = 128;

/// The blocks of the function that a [`Code`] fills.
pub(super) struct Blocks<'m> {
    /// Those that were entered, which happens in the order of the source. The last is being filled.
    entered: RefCell<Vec<Block<'m>>>,
    ops_in_last: Cell<usize>,
    /// For a block whose arguments are on the stack, their address and types.
    on_stack: RefCell<FxHashMap<Block<'m>, (Value<'m>, Vec<Type<'m>>)>>,
}

impl<'m> Blocks<'m> {
    pub fn starting_with(first: Block<'m>) -> Self {
        Self { entered: vec![first].into(), ops_in_last: 0.into(), on_stack: RefCell::default() }
    }

    /// The block for one more op.
    pub fn next_op(&self) -> Block<'m> {
        self.ops_in_last.update(|count| count + 1);
        *self.entered.borrow().last().expect("there is a first block")
    }

    pub fn in_order(&self) -> Vec<Block<'m>> {
        self.entered.borrow().clone()
    }
}

impl<'m> Code<'m> {
    pub(super) fn new_block(&self, arguments: &[Type<'m>]) -> Block<'m> {
        if arguments.len() <= MAX_ARGUMENTS {
            return self.function.region(0).add_block(arguments);
        }
        let words = arguments.iter().map(|&ty| words_in(ty)).sum();
        let block = self.new_block(&[]);
        self.blocks.on_stack.borrow_mut().insert(block, (self.stack(words, 8), arguments.to_vec()));
        block
    }

    /// Goes on in `block`, and gives its arguments.
    pub(super) fn enter(&self, block: Block<'m>) -> Vec<Value<'m>> {
        self.blocks.entered.borrow_mut().push(block);
        self.blocks.ops_in_last.set(0);
        match self.blocks.on_stack.borrow().get(&block) {
            Some((address, types)) => self.read_words(*address, types),
            None => block.arguments().to_vec(),
        }
    }

    pub(super) fn end_long_block(&self) {
        if self.blocks.ops_in_last.get() > OPS_PER_BLOCK && !self.has_loop.get() {
            let next = self.new_block(&[]);
            self.jump(next, &[]);
            self.enter(next);
        }
    }

    pub(super) fn jump(&self, target: Block<'m>, arguments: &[Value<'m>]) {
        let arguments = self.pass(target, arguments);
        llvm::NewBranch { targets: [target], arguments }.build(self.builder());
    }

    /// Goes to `yes` or `no`, each with its arguments.
    pub(super) fn branch_if(
        &self,
        condition: Value<'m>,
        yes: (Block<'m>, &[Value<'m>]),
        no: (Block<'m>, &[Value<'m>]),
    ) -> Op<'m> {
        let (if_true, if_false) = (self.pass(yes.0, yes.1), self.pass(no.0, no.1));
        *llvm::NewCondBranch { condition, targets: [yes.0, no.0], if_true, if_false }
            .build(self.builder())
    }

    pub(super) fn finish(&self, status: i64) {
        llvm::NewReturn { values: &[self.int(self.i32, status)] }.build(self.builder());
    }

    /// The operands for a branch to `target`, after storing those that go on the stack.
    fn pass<'a>(&self, target: Block<'m>, arguments: &'a [Value<'m>]) -> &'a [Value<'m>] {
        let Some(&(address, _)) = self.blocks.on_stack.borrow().get(&target) else {
            return arguments;
        };
        self.write_words(address, arguments);
        &[]
    }
}
