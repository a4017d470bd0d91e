//! Values that a loop passes from step to step for nobody.

use kerf_ir::{Op, Value};
use kerf_rewrite::{Effect, effect_of};
use rustc_hash::FxHashSet;

/// For each result of a loop or a generic, whether neither it nor the argument of the body that
/// `carries` it leads to anything that is used.
pub fn dead_slots<'m>(op: Op<'m>, carries: &[Value<'m>]) -> Vec<bool> {
    let mut is_dead: Vec<_> = op.results().iter().map(|result| !result.is_used()).collect();
    if !is_dead.iter().zip(carries).any(|(&is_unused, carried)| is_unused && carried.is_used()) {
        return is_dead;
    }
    let (body, mut seen) = (op.body(), FxHashSet::default());
    let inputs = |inner: Op<'m>| inner.descendants().into_iter().flat_map(Op::operands);
    let effects = body
        .ops()
        .filter(|&inner| Some(inner) != body.terminator() && effect_of(inner) == Effect::Any);
    let results = body.yielded().into_iter().zip(&is_dead).filter(|it| !it.1).map(|it| it.0);
    let mut pending: Vec<_> = effects.flat_map(inputs).chain(results).collect();
    let first = body.argument_count() - carries.len();
    while let Some(value) = pending.pop() {
        match value.defining_op() {
            _ if value.block() != Some(body) => {}
            Some(inner) if seen.insert(inner) => pending.extend(inputs(inner)),
            None if let Some(slot) =
                value.index().checked_sub(first).filter(|&slot| is_dead[slot]) =>
            {
                is_dead[slot] = false;
                pending.push(body.yielded_at(slot));
            }
            _ => {}
        }
    }
    is_dead
}
