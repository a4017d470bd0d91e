//! Pairs an op of AFTER with the same op of BEFORE.
//!
//! Every op gives refined results for refined operands, and no new error. So an op whose operands
//! are proved to refine those of its twin can take the twin's results. That keeps a proof about the
//! part of a function that has changed, and it is all that an op without an encoding needs.

use std::rc::Rc;

use kerf_ir::Op;
use rustc_hash::FxHashMap;

use super::{Encoder, Loops, Role};
use crate::data::{Data, Result};
use crate::ops;
use crate::symbols::{Outline, Side};
use crate::term::Bool;

/// How many ops of BEFORE with other operands are tried for one of AFTER.
const MAX_CANDIDATES: usize = 3;

/// One run of an op of BEFORE.
struct Instance<'a> {
    op: Op<'a>,
    outline: Rc<Outline>,
    guard: Bool<'a>,
    /// The operands and all that its regions use. The world comes last, if the op has side effects.
    inputs: Vec<Data<'a>>,
    outputs: Vec<Data<'a>>,
    is_matched: bool,
    /// Whether the outputs are unknowns, which nothing but a match can give.
    is_opaque: bool,
}

#[derive(Default)]
pub(super) struct Instances<'a> {
    all: Vec<Instance<'a>>,
    by_outline: FxHashMap<Rc<Outline>, Vec<usize>>,
    outlines: FxHashMap<(Op<'a>, Side), Rc<Outline>>,
    is_pure: FxHashMap<Op<'a>, bool>,
}

impl Instances<'_> {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn truncate(&mut self, len: usize) {
        for instance in self.all.drain(len..) {
            self.by_outline.get_mut(&instance.outline).and_then(Vec::pop);
        }
    }
}

impl<'a> Encoder<'a> {
    pub(super) fn match_or_encode(&mut self, op: Op<'a>) -> Result<'a, Vec<Data<'a>>> {
        let (outline, is_pure) = (self.outline(op), self.is_pure(op));
        let mut inputs =
            ops::uses(op).into_iter().map(|it| self.data(it)).collect::<Result<Vec<_>>>()?;
        if op.region_count() > 0 {
            inputs.extend(
                self.place.point.iter().map(|&at| Data::from(crate::data::Number::index(at))),
            );
        }
        inputs.extend((!is_pure).then(|| self.world.clone().into()));
        let mut outputs = match self.find(op, &outline, &inputs)? {
            Some(outputs) => outputs,
            None => {
                let (mut outputs, is_opaque) = match self.attempt(|this| this.encode(op)) {
                    Ok(results) => (results, false),
                    Err(_) if self.place.role == Role::Assume => (self.opaque(op, is_pure)?, true),
                    Err(gap) => return Err(gap),
                };
                outputs.extend((!is_pure).then(|| self.world.clone().into()));
                if self.place.role == Role::Assume {
                    let (guard, all) = (self.place.guard, &mut self.instances.all);
                    self.instances.by_outline.entry(outline.clone()).or_default().push(all.len());
                    all.push(Instance {
                        op,
                        outline,
                        guard,
                        inputs,
                        outputs: outputs.clone(),
                        is_matched: false,
                        is_opaque,
                    });
                }
                outputs
            }
        };
        if let Some(world) = outputs.pop_if(|_| !is_pure) {
            self.world = world.world()?;
        }
        // The types of a `linalg` op are no part of its outline.
        outputs.iter().zip(op.result_types()).for_each(|(result, ty)| self.expect_type(result, ty));
        Ok(outputs)
    }

    fn outline(&mut self, op: Op<'a>) -> Rc<Outline> {
        let make = || Rc::new(self.symbols.outline(op, self.place.side));
        self.instances.outlines.entry((op, self.place.side)).or_insert_with(make).clone()
    }

    /// Whether all that an op does is to give its results or to fail.
    pub fn is_pure(&mut self, op: Op<'a>) -> bool {
        let work_out = || self.symbols.is_pure(op, self.place.side);
        *self.instances.is_pure.entry(op).or_insert_with(work_out)
    }

    /// Any results, and any change to the world.
    fn opaque(&mut self, op: Op<'a>, is_pure: bool) -> Result<'a, Vec<Data<'a>>> {
        self.has_unknown_views |= ops::uses(op).iter().any(|it| it.ty().is_memref());
        if !is_pure {
            self.world = self.any_like(&self.world.clone().into(), Vec::new()).world()?;
        }
        let mut results: Vec<_> =
            op.result_types().into_iter().map(|ty| self.any_of(ty, false)).collect();
        if let (true, [Data::Tensor(result)]) = (op.is("linalg.softmax"), &mut results[..]) {
            let operands = self.operands(op)?;
            result.shape = operands[1].shape()?.to_vec();
            self.suppose(self.terms.equal(operands[0].shape()?, &result.shape));
        }
        Ok(results)
    }

    /// The outputs of a twin that runs whenever this op does.
    fn find(
        &mut self,
        op: Op<'a>,
        outline: &Rc<Outline>,
        inputs: &[Data<'a>],
    ) -> Result<'a, Option<Vec<Data<'a>>>> {
        let (all, guard) = (&self.instances.all, self.place.guard);
        let mut twins = self.instances.by_outline.get(outline).cloned().unwrap_or_default();
        let runs_too = |other: Bool<'a>| {
            other == guard || other.conjuncts().iter().all(|it| guard.conjuncts().contains(it))
        };
        let mut found =
            twins.iter().copied().find(|&it| all[it].inputs == inputs && runs_too(all[it].guard));
        if self.place.role == Role::Assume {
            return Ok(found.map(|it| all[it].outputs.clone()));
        }
        // A pattern leaves the other ops where they were written.
        twins.retain(|&it| all[it].is_opaque || self.loops == Loops::Paired && !all[it].is_matched);
        twins.sort_by_key(|&it| (all[it].is_matched, all[it].op.location() != op.location()));
        for twin in twins.into_iter().take(MAX_CANDIDATES) {
            if found.is_none() && self.is_refined_by(twin, inputs)? {
                found = Some(twin);
                self.worth_trying = self.worth_trying.max(Loops::Unrolled);
            }
        }
        let Some(twin) = found.map(|it| &mut self.instances.all[it]) else { return Ok(None) };
        twin.is_matched = true;
        let outputs = twin.outputs.clone();
        outputs.iter().for_each(|output| self.share_all(output));
        Ok(Some(outputs))
    }

    fn is_refined_by(&mut self, twin: usize, inputs: &[Data<'a>]) -> Result<'a, bool> {
        let twin = &self.instances.all[twin];
        let (is_needed, old) = (twin.is_opaque, twin.inputs.clone());
        let mut goal = twin.guard & self.terms.truth(old.len() == inputs.len());
        for (old, new) in old.iter().zip(inputs) {
            goal = goal & self.refines(old, new)?;
        }
        Ok(if is_needed {
            goal.known() != Some(false) && self.holds(goal)
        } else {
            self.plainly_holds(goal)
        })
    }
}
