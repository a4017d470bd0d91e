//! Which op made each element. An op that only moves an element leaves its origin alone.

use half::bf16;
use kerf_ir::Op;
use rustc_hash::FxHashMap;

use crate::data::{Budget, Data, Scalar};
use crate::fault::Result;

/// An element holds the number of its origin, from 1, in place of a waived error bound.
#[derive(Default)]
pub(crate) struct Origins<'m> {
    ops: Vec<Op<'m>>,
    numbers: FxHashMap<Op<'m>, u16>,
}

impl<'m> Origins<'m> {
    /// Makes `op` the origin of the elements of its result that have none.
    pub fn note(&mut self, op: Op<'m>, result: &mut Data, budget: &Budget) -> Result<()> {
        budget.step(result.elements().len() as u64 / 16)?;
        let is_new = |element: &Scalar| element.waived.to_bits() == 0;
        if !result.elements().iter().any(is_new) {
            return Ok(());
        }
        // The body of a named op is not in the text.
        let is_named = |it: &Op<'m>| it.dialect() == "linalg" && !it.is("linalg.generic");
        let op = op.parent().filter(is_named).unwrap_or(op);
        let number = *self.numbers.entry(op).or_insert_with(|| {
            self.ops.push(op);
            self.ops.len().try_into().unwrap_or(0)
        });
        let elements = match result {
            Data::Scalar(scalar) => std::slice::from_mut(scalar),
            array => &mut array.array_mut(budget)?.elements,
        };
        elements
            .iter_mut()
            .filter(|it| is_new(it))
            .for_each(|it| it.waived = bf16::from_bits(number));
        Ok(())
    }

    pub fn of(&self, element: Scalar) -> Option<Op<'m>> {
        self.ops.get(usize::from(element.waived.to_bits()).checked_sub(1)?).copied()
    }
}
