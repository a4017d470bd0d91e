//! Loops and branches. Each carries the slots from outside that it writes.

use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, Dim};
use kerf_ir::{Result, Value};

use super::{Contents, Held, Slot, Tracer};
use crate::Scalar;

impl<'m> Tracer<'m> {
    pub fn check_loop(&mut self, step: &Scalar, copies: i64) -> Result<()> {
        ensure!(copies > 0, "a loop needs at least one copy of its body");
        self.require(&step.gt(0), || format!("a loop's step must be positive, not {step}"))
    }

    /// Returns the loop's index.
    pub fn open_loop(&mut self, [begin, end, step]: &[Scalar; 3]) -> Result<Scalar> {
        let last = match (begin.constant(), step.constant()) {
            (Some(_), Some(_)) => begin + (end.bounds().1.saturating_sub(1) - begin) / step * step,
            _ => end - 1,
        };
        let bounds = (begin.bounds().0, last.bounds().1.max(begin.bounds().0));
        self.open(true)?;
        let index = self.builder()?.block().add_argument(self.index_type());
        let loops = self.scopes.iter().filter(|scope| scope.is_loop).count();
        Ok(self.name_value(format!("i{}", loops - 1), bounds, index))
    }

    pub fn close_loop(&mut self, range: &[Scalar; 3]) -> Result<()> {
        let outside = self.depth() - 1;
        let bounds = self.at_depth(outside, |outer| outer.lower_all(range))?;
        let (mut carried, mut initial, mut yielded) = (Vec::new(), Vec::new(), Vec::new());
        for slot in self.assigned()? {
            let Some(first) = self.at_depth(outside, |outer| outer.fetch_if_filled(slot))? else {
                self.arguments().partly_assigned.push(slot);
                continue;
            };
            let mut next = self.scope().held[&slot].clone();
            let is_observed = self.scope().observed.contains(&slot);
            let joined = self.join(slot, &first.contents, &mut next, is_observed)?;
            initial.push(self.at_depth(outside, |outer| outer.retyped(first.value, &joined))?);
            yielded.push(self.retyped(next.value, &joined)?);
            carried.push((slot, joined));
        }
        scf::NewYield { values: &yielded }.build(self.builder()?);

        let scope = self.scopes.pop().expect("the loop is open");
        let [start, end, step] = [bounds[0], bounds[1], bounds[2]];
        let op = scf::NewFor { start, end, step, is_unsigned: false, initial: &initial }
            .build(self.builder()?);
        let body = op.add_body();
        scope.block().argument(0).replace_uses_with(op.counter());
        for (&slot, incoming) in &scope.incoming {
            incoming.replace_uses_with(match carried.iter().position(|(each, _)| *each == slot) {
                Some(position) => op.carried()[position],
                None => self.fetch(slot)?.value,
            });
        }
        scope.move_to(body);
        self.write_results(carried, &op.results())
    }

    pub fn open_arm(&mut self) -> Result<()> {
        self.builder()?;
        self.open(false)
    }

    /// Opens the `else` arm. It keeps the `then` arm, out of sight, until the branch closes.
    pub fn open_other_arm(&mut self) -> Result<()> {
        let then = self.scopes.pop().expect("the arm is open");
        self.open(false)?;
        self.scope().other_arm = Some(Box::new(then));
        Ok(())
    }

    pub fn close_branch(&mut self, condition: &Scalar) -> Result<()> {
        let outside = self.depth() - 1;
        let condition = self.at_depth(outside, |outer| outer.lower_condition(condition))?;
        let mut slots = [self.in_arm(0, |arm| arm.assigned())?, self.assigned()?].concat();
        slots.sort_unstable();
        slots.dedup();
        let (mut carried, mut yielded) = (Vec::new(), [Vec::new(), Vec::new()]);
        for slot in slots {
            let [then, otherwise] =
                [0, 1].map(|arm| self.in_arm(arm, |arm| arm.fetch_if_filled(slot)));
            let (Some(then), Some(mut otherwise)) = (then?, otherwise?) else {
                self.arguments().partly_assigned.push(slot);
                continue;
            };
            let joined =
                self.in_arm(1, |arm| arm.join(slot, &then.contents, &mut otherwise, false))?;
            for (arm, value) in [then.value, otherwise.value].into_iter().enumerate() {
                yielded[arm].push(self.in_arm(arm, |arm| arm.retyped(value, &joined))?);
            }
            carried.push((slot, joined));
        }

        let mut otherwise = self.scopes.pop().expect("the arm is open");
        let arms = [*otherwise.other_arm.take().expect("both arms were traced"), otherwise];
        let types: Vec<_> = yielded[0].iter().map(|value| value.ty()).collect();
        let op = scf::NewIf { condition, types: &types }.build(self.builder()?);
        for ((arm, yielded), region) in arms.into_iter().zip(yielded).zip(op.regions()) {
            scf::NewYield { values: &yielded }.build(self.builder_in(arm.block()));
            arm.move_to(region.add_block(&[]));
        }
        self.write_results(carried, &op.results())
    }

    /// Does `work` in the `then` arm (0) or the `else` arm (1), with the other out of sight.
    fn in_arm<R>(&mut self, arm: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        if arm == 1 {
            return work(self);
        }
        let then = self.scope().other_arm.take().expect("both arms were traced");
        let otherwise = std::mem::replace(self.scope(), *then);
        let result = work(self);
        let then = std::mem::replace(self.scope(), otherwise);
        self.scope().other_arm = Some(Box::new(then));
        result
    }

    /// The live slots that the current scope wrote, all of which must come from outside it.
    fn assigned(&self) -> Result<Vec<Slot>> {
        let scope = &self.scopes[self.depth() - 1];
        let alive = scope.written.iter().copied().filter(|slot| self.slots[slot.0].is_alive);
        let alive: Vec<_> = alive.collect();
        if let Some(slot) = alive.last() {
            ensure!(
                *slot < scope.first_slot,
                "{} outlives the loop or branch that made it; `assign` it to a handle from outside",
                self.slots[slot.0].label()
            );
        }
        Ok(alive)
    }

    fn fetch_if_filled(&mut self, slot: Slot) -> Result<Option<Held<'m>>> {
        self.peek(slot).map(|_| self.fetch(slot)).transpose()
    }

    /// Contents that describe both `first` and `second`, which is in the current scope. Where
    /// their extents differ the result has a new symbol, unless they must agree.
    fn join(
        &mut self,
        slot: Slot,
        first: &Contents,
        second: &mut Held<'m>,
        must_agree: bool,
    ) -> Result<Contents> {
        let (label, other) = (self.slots[slot.0].label(), second.contents.clone());
        let describe = |c: &Contents| format!("{} {:?} in {:?}", c.kind, c.shape, c.format);
        ensure!(
            (first.kind, first.format, first.rank()) == (other.kind, other.format, other.rank()),
            "{label} is {} on one path and {} on another",
            describe(first),
            describe(&other)
        );
        let storage =
            if first.storage.cache_policy().is_some() { &first.storage } else { &other.storage };
        let mut joined = Contents { storage: storage.clone(), is_input: false, ..first.clone() };
        if must_agree || !first.is_plain() {
            *second =
                self.conform(second, &first.valid, &format!("{label} must keep its shape"))?;
        }
        for axis in (0..first.rank()).filter(|_| !must_agree) {
            if first.valid[axis] != other.valid[axis] && first.is_plain() {
                let name = format!("extent({label}, {axis})");
                joined.valid[axis] = Scalar::unique(name, (0, i64::MAX));
            }
            if first.shape[axis] != other.shape[axis] {
                joined.shape[axis] = joined.valid[axis].clone();
            }
        }
        Ok(joined)
    }

    pub(super) fn retyped(&mut self, value: Value<'m>, like: &Contents) -> Result<Value<'m>> {
        let ty = like.ty(self.module.context())?;
        Ok(if ty == value.ty() { value } else { Cast::build(self.builder()?, value, ty) })
    }

    /// Assigns an op's results, whose extents define the symbols that [`join`](Self::join) made.
    fn write_results(&mut self, slots: Vec<(Slot, Contents)>, results: &[Value<'m>]) -> Result<()> {
        for ((slot, contents), &value) in slots.into_iter().zip(results) {
            for (axis, extent) in contents.stored_shape().into_iter().enumerate() {
                if extent.is_symbol() && self.lowered(&extent).is_none() {
                    let found = Dim::at(self.builder()?, value, axis);
                    self.scope().scalars.insert(extent, found);
                }
            }
            self.write(slot, Held { contents, value });
        }
        Ok(())
    }
}
