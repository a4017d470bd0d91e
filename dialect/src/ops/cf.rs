//! Assertions and branches.

use kerf_ir::{Block, Value};

op! {
    /// `cf.assert`: an error unless a condition holds.
    Assert(Assert) from NewAssert<'m, 'a> {
        /// What must hold.
        condition: Value<'m>,
        /// What the error says.
        message: &'a str = "msg",
    }

    /// `cf.cond_br`: a jump to one of two blocks.
    CondBranch(CondBranch) from NewCondBranch<'m, 'a> {
        /// Whether to take the first block.
        condition: Value<'m>,
        /// The two blocks.
        targets: [Block<'m>; 2],
        /// The arguments of the first.
        if_true: &'a [Value<'m>],
        /// The arguments of the second.
        if_false: &'a [Value<'m>],
    }
}
