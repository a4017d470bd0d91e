//! `cond_if` and `while_loop`.

use super::only;
use crate::data::Data;
use crate::fault::Result;
use crate::ops::{Action, general};

fn holds(condition: &Data) -> Result<bool> {
    Data::from(only("the condition", condition.array()?)?).condition()
}

pub(super) fn branch() -> Action {
    general(|machine, op, mut operands| {
        let region = if holds(&operands.remove(0))? { 0 } else { 1 };
        machine.run(&op.regions[region], operands)
    })
}

pub(super) fn repeat() -> Action {
    general(|machine, op, mut values| {
        while holds(&machine.run(&op.regions[0], values.clone())?[0])? {
            values = machine.run(&op.regions[1], values)?;
        }
        Ok(values)
    })
}
