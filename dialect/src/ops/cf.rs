//! Assertions and branches.

use kerf_ir::{Attribute, Block, Value};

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

view! {
    /// `cf.switch`: a jump to the block of the first case that equals a number.
    Switch: Switch
}

impl<'m> Switch<'m> {
    /// The number.
    pub fn flag(self) -> Value<'m> {
        self.operand(0)
    }

    /// A dense constant with the value of each case, unless there are none.
    pub fn case_values(self) -> Option<Attribute<'m>> {
        self.attribute("case_values")
    }

    /// Gives it another number, and case values of that type.
    pub fn set(self, flag: Value<'m>, case_values: Option<Attribute<'m>>) {
        self.set_operand(0, flag);
        case_values.into_iter().for_each(|values| self.set_attribute("case_values", values));
    }
}
