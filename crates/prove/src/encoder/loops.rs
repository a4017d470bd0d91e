//! Loops and reductions: trip by trip, or by induction over a pair of loops.
//!
//! For induction, BEFORE's body is encoded once, for any trip that really happens. A loop of AFTER
//! with the same bounds runs its body on the same unknowns. If it starts with refined values and
//! each trip gives refined ones, it ends with refined ones.

use super::{Encoder, Loops, Role};
use crate::data::{Data, Gap, Result, cover};
use crate::term::{Bool, Int, Range};

/// The most trips of a loop nest that is unrolled.
const MAX_TRIPS: i64 = 256;
/// The trips of a loop that are looked at if their number is unknown.
pub(crate) const BOUND: i64 = 4;
/// How many ways are tried to pair the values that two loops carry.
const MAX_PAIRINGS: usize = 4;

/// A counter takes the values `start`, `start + step`, … below `end`.
#[derive(Clone, Copy)]
pub(crate) struct Steps<'a> {
    pub start: Int<'a>,
    pub end: Int<'a>,
    pub step: Int<'a>,
}

impl<'a> Steps<'a> {
    pub fn up_to(end: Int<'a>) -> Self {
        Self { start: end.terms.number(0), end, step: end.terms.number(1) }
    }

    fn trips(self) -> Option<i64> {
        let distance = self.end - self.start;
        let is_empty = distance.at_most(0).is_true() || self.step.at_most(0).is_true();
        if is_empty { Some(0) } else { distance.quotient_up(self.step).as_i64() }
    }
}

/// Takes the counters and the carried values. Gives whether the trip takes place, and the next values.
pub(crate) type Trip<'t, 'a> =
    &'t dyn Fn(&mut Encoder<'a>, &[Int<'a>], &[Data<'a>]) -> Result<'a, (Bool<'a>, Vec<Data<'a>>)>;

/// A loop of BEFORE, in terms of one of its trips.
#[derive(Clone)]
pub(super) struct Summary<'a> {
    guard: Bool<'a>,
    /// `None` for a loop that runs while a condition holds.
    grid: Option<Vec<Steps<'a>>>,
    /// Whether the counters and the carried values are those of a trip that happens.
    is_reached: Bool<'a>,
    counters: Vec<Int<'a>>,
    goes_on: Bool<'a>,
    initial: Vec<Data<'a>>,
    carried: Vec<Data<'a>>,
    next: Vec<Data<'a>>,
    last: Vec<Data<'a>>,
    /// Whether the encoder is in a body that is paired with it. A loop in there needs other unknowns.
    is_taken: bool,
}

/// What is taken to hold for a carried value on every trip, until a trip is seen to break it.
#[derive(Clone, PartialEq)]
struct Invariant {
    is_constant: bool,
    /// The first carried value that it equals.
    leader: usize,
    keeps_extent: Vec<bool>,
}

impl<'a> Encoder<'a> {
    /// The values that a loop ends with. Without a `grid` it runs until `trip` says no.
    pub fn iterate(
        &mut self,
        grid: Option<&[Steps<'a>]>,
        mut initial: Vec<Data<'a>>,
        is_pure: bool,
        trip: Trip<'_, 'a>,
    ) -> Result<'a, Vec<Data<'a>>> {
        if !is_pure {
            initial.push(self.world.clone().into());
            let trip_in_world = |this: &mut Self, counters: &[Int<'a>], carried: &[Data<'a>]| {
                let (world, carried) = carried.split_last().expect("the world is carried");
                this.world = world.world()?;
                let (goes_on, mut next) = trip(this, counters, carried)?;
                next.push(this.world.clone().into());
                Ok((goes_on, next))
            };
            let mut last = self.iterate(grid, initial, true, &trip_in_world)?;
            self.world = last.pop().expect("the world is carried").world()?;
            return Ok(last);
        }
        let can_pair = self.place.bodies == 0;
        let mut paired = Err(Gap::new("a loop or a reduction has changed, and is not small"));
        if can_pair && self.place.role == Role::Prove {
            match self.pair(grid, &initial, trip)? {
                Some(Ok(last)) => return Ok(last),
                failed => paired = failed.unwrap_or(paired),
            }
        }
        let unrolled = match grid {
            Some(grid) => {
                self.trips(grid).map(|trips| self.unroll(grid, &trips, initial.clone(), trip))
            }
            None => self.unroll_while(&initial, trip).transpose(),
        };
        match unrolled {
            Some(last) => last,
            None if can_pair && self.place.role == Role::Assume => {
                self.summarize(grid, initial, trip)
            }
            None => paired,
        }
    }

    /// How many trips of each counter to unroll, if the loop is to be unrolled.
    pub fn trips(&mut self, grid: &[Steps<'a>]) -> Option<Vec<i64>> {
        let known: Vec<_> = grid.iter().map(|steps| steps.trips()).collect();
        if known.contains(&Some(0)) {
            return Some(vec![0; grid.len()]);
        }
        let trips: Vec<_> = known.iter().map(|trips| trips.unwrap_or(BOUND)).collect();
        let total = trips
            .iter()
            .try_fold(1i64, |all, &next| all.checked_mul(next))
            .filter(|&it| it <= MAX_TRIPS)?;
        let needed = match known.contains(&None) {
            true if self.place.bodies > 0 => return None,
            true => Loops::Bounded,
            false if total > 1 && self.place.bodies == 0 => Loops::Unrolled,
            false => Loops::Paired,
        };
        self.worth_trying = self.worth_trying.max(needed);
        if needed > self.loops {
            return None;
        }
        for (steps, _) in grid.iter().zip(known).filter(|it| it.1.is_none()) {
            self.bound(steps.end.at_most(steps.start + steps.step * BOUND));
        }
        Some(trips)
    }

    /// Leaves out the runs in which a loop is longer than `is_short` says, if there may be any.
    fn bound(&mut self, is_short: Bool<'a>) {
        if !self.plainly_holds(is_short) {
            self.is_bounded = true;
            self.assume(is_short);
        }
    }

    pub fn unroll(
        &mut self,
        grid: &[Steps<'a>],
        trips: &[i64],
        mut carried: Vec<Data<'a>>,
        trip: Trip<'_, 'a>,
    ) -> Result<'a, Vec<Data<'a>>> {
        for number in 0..trips.iter().product() {
            let counter = |axis: usize| {
                let later: i64 = trips[axis + 1..].iter().product();
                grid[axis].start + grid[axis].step * (number / later % trips[axis])
            };
            let counters: Vec<_> = (0..grid.len()).map(counter).collect();
            let happens =
                self.terms.all(counters.iter().zip(grid).map(|(at, steps)| at.less(steps.end)));
            let (_, next) = self.under(happens, |this| trip(this, &counters, &carried))?;
            carried = self.merge_all(happens, &next, &carried)?;
        }
        Ok(carried)
    }

    fn unroll_while(
        &mut self,
        initial: &[Data<'a>],
        trip: Trip<'_, 'a>,
    ) -> Result<'a, Option<Vec<Data<'a>>>> {
        self.worth_trying = Loops::Bounded;
        if self.loops == Loops::Paired || self.place.bodies > 0 {
            return Ok(None);
        }
        let mut is_long = false;
        let last = self.attempt(|this| {
            let (mut carried, mut runs, mut unsure) = (initial.to_vec(), this.terms.truth(true), 0);
            for _ in 0..MAX_TRIPS {
                let (goes_on, next) = this.under(runs, |this| trip(this, &[], &carried))?;
                runs = runs & goes_on;
                unsure += i64::from(runs.known().is_none());
                if unsure > 0 && this.loops < Loops::Bounded {
                    break;
                } else if runs.known() == Some(false) || unsure > BOUND {
                    this.bound(!runs);
                    return Ok(carried);
                }
                carried = this.merge_all(runs, &next, &carried)?;
            }
            is_long = true;
            Err(Gap::not_covered())
        });
        if is_long { Ok(None) } else { last.map(Some) }
    }

    fn merge_all(
        &mut self,
        condition: Bool<'a>,
        yes: &[Data<'a>],
        no: &[Data<'a>],
    ) -> Result<'a, Vec<Data<'a>>> {
        cover(yes.len() == no.len())?;
        yes.iter().zip(no).map(|(yes, no)| self.merge(condition, yes, no)).collect()
    }

    fn summarize(
        &mut self,
        grid: Option<&[Steps<'a>]>,
        initial: Vec<Data<'a>>,
        trip: Trip<'_, 'a>,
    ) -> Result<'a, Vec<Data<'a>>> {
        let hoped = |value: &Data<'a>| Invariant {
            is_constant: true,
            leader: initial.iter().position(|other| other == value).expect("it is one of them"),
            keeps_extent: vec![true; value.tensor().map_or(0, |it| it.shape.len())],
        };
        let mut invariants: Vec<_> = initial.iter().map(hoped).collect();
        loop {
            let tried = invariants.clone();
            let summary = self.attempt(|this| {
                let summary = this.any_trip(grid, &initial, &tried, trip)?;
                invariants = this.under(summary.is_reached & summary.goes_on, |this| {
                    this.kept(&tried, &summary)
                })?;
                cover(invariants == tried).map(|()| summary)
            });
            if invariants == tried {
                self.summaries.push(summary.clone()?);
                return Ok(summary?.last);
            }
        }
    }

    /// Values that keep to the invariants, and may be anything otherwise.
    fn any_state(&mut self, initial: &[Data<'a>], invariants: &[Invariant]) -> Vec<Data<'a>> {
        let mut state: Vec<Data<'a>> = Vec::new();
        for (initial, invariant) in initial.iter().zip(invariants) {
            let extents = initial.shape().unwrap_or_default().iter().zip(&invariant.keeps_extent);
            let shape = extents
                .map(|(&first, &is_kept)| if is_kept { first } else { self.any_extent() })
                .collect();
            state.push(match state.get(invariant.leader) {
                _ if invariant.is_constant => initial.clone(),
                Some(leader) => leader.clone(),
                None => self.any_like(initial, shape),
            });
        }
        state
    }

    fn any_trip(
        &mut self,
        grid: Option<&[Steps<'a>]>,
        initial: &[Data<'a>],
        invariants: &[Invariant],
        trip: Trip<'_, 'a>,
    ) -> Result<'a, Summary<'a>> {
        let (terms, is_reached) = (self.terms, self.terms.flag());
        let (carried, mut last) =
            (self.any_state(initial, invariants), self.any_state(initial, invariants));
        let steps = grid.unwrap_or_default();
        let counters: Vec<_> = steps
            .iter()
            .map(|it| it.start + it.step * terms.variable(Range::unsigned(64)))
            .collect();
        let (goes_on, next) = self.under(is_reached, |this| {
            counters
                .iter()
                .zip(steps)
                .for_each(|(at, steps)| this.assume(at.less(steps.end) & at.at_least(steps.start)));
            carried.iter().flat_map(Data::shape).for_each(|shape| this.suppose_in_memory(shape));
            trip(this, &counters, &carried)
        })?;
        cover(next.len() == carried.len())?;
        let runs = terms.all(steps.iter().map(|it| it.start.less(it.end)));
        for (last, initial) in last.iter_mut().zip(initial).filter(|it| it.1.memref().is_err()) {
            *last = self.merge(runs, last, initial)?;
        }
        let (guard, grid, initial) = (self.place.guard, grid.map(<[_]>::to_vec), initial.to_vec());
        Ok(Summary {
            guard,
            grid,
            is_reached,
            counters,
            goes_on,
            initial,
            carried,
            next,
            last,
            is_taken: false,
        })
    }

    /// Those of the invariants that a trip keeps.
    fn kept(
        &mut self,
        invariants: &[Invariant],
        summary: &Summary<'a>,
    ) -> Result<'a, Vec<Invariant>> {
        let Summary { initial, next, .. } = summary;
        let mut kept = Vec::new();
        for (slot, old) in invariants.iter().enumerate() {
            let is_constant = old.is_constant && next[slot] == initial[slot];
            let is_equal = |&other: &usize| {
                invariants[other].leader == old.leader && next[other] == next[slot]
            };
            let leader = (0..slot).find(is_equal).unwrap_or(slot);
            let mut keeps_extent = old.keeps_extent.clone();
            if let Data::Tensor(first) = &initial[slot] {
                let shape = next[slot].tensor()?.shape;
                cover(shape.len() == first.shape.len())?;
                for (axis, is_kept) in keeps_extent.iter_mut().enumerate() {
                    *is_kept =
                        *is_kept && self.plainly_holds(shape[axis].equals(first.shape[axis]));
                }
            }
            kept.push(Invariant { is_constant, leader, keeps_extent });
        }
        Ok(kept)
    }

    /// The end of a loop of BEFORE that this one refines, or why the likeliest one is not refined.
    fn pair(
        &mut self,
        grid: Option<&[Steps<'a>]>,
        initial: &[Data<'a>],
        trip: Trip<'_, 'a>,
    ) -> Result<'a, Option<Result<'a, Vec<Data<'a>>>>> {
        let numbers = |grid: Option<&[Steps<'a>]>| -> Vec<Int<'a>> {
            grid.unwrap_or_default().iter().flat_map(|it| [it.start, it.end, it.step]).collect()
        };
        let mut failure = None;
        let mut order: Vec<_> = (0..self.summaries.len()).collect();
        order.sort_by_key(|&it| {
            initial.iter().filter(|value| !self.summaries[it].initial.contains(value)).count()
        });
        for number in order {
            let old = &self.summaries[number];
            if old.is_taken || old.grid.is_some() != grid.is_some() {
                continue;
            }
            let (old, has_bounds) =
                (old.clone(), self.terms.equal(&numbers(old.grid.as_deref()), &numbers(grid)));
            if !self.plainly_holds(has_bounds & old.guard) {
                continue;
            }
            for slots in self.pairings(&old.initial, initial)? {
                let of = |all: &[Data<'a>]| {
                    slots.iter().map(|&slot| all[slot].clone()).collect::<Vec<_>>()
                };
                let induct = |this: &mut Self| {
                    let (goes_on, next) = trip(this, &old.counters, &of(&old.carried))?;
                    this.demand(goes_on.equals(old.goes_on));
                    for (old, new) in of(&old.next).iter().zip(&next) {
                        let is_refined = this.refines(old, new)?;
                        this.under(goes_on, |this| this.demand(is_refined));
                    }
                    this.settle(|| "a trip of a loop may give other values".into())
                };
                self.summaries[number].is_taken = true;
                let outcome = self.attempt(|this| this.under(old.is_reached, induct));
                self.summaries[number].is_taken = false;
                match outcome {
                    Ok(()) => return Ok(Some(Ok(of(&old.last)))),
                    Err(gap) => _ = failure.get_or_insert(gap),
                }
            }
        }
        Ok(failure.map(Err))
    }

    /// Ways to find, for each value that AFTER starts with, one of BEFORE's that it refines.
    fn pairings(&mut self, old: &[Data<'a>], new: &[Data<'a>]) -> Result<'a, Vec<Vec<usize>>> {
        let mut pairings = vec![Vec::new()];
        for (place, value) in new.iter().enumerate() {
            let mut slots: Vec<_> = (0..old.len()).filter(|&slot| old[slot] == *value).collect();
            // Values keep their order, so only those of BEFORE that are gone can lie between.
            for slot in (place..old.len()).take(old.len().saturating_sub(new.len()) + 1) {
                let is_refined = self.refines(&old[slot], value)?;
                if !slots.contains(&slot) && self.plainly_holds(is_refined) {
                    slots.push(slot);
                }
            }
            let longer = |start: &Vec<usize>| {
                slots.iter().map(|&slot| [&start[..], &[slot]].concat()).collect::<Vec<_>>()
            };
            pairings = pairings.iter().flat_map(longer).collect();
            pairings
                .sort_by_key(|slots| slots.windows(2).filter(|pair| pair[0] >= pair[1]).count());
            pairings.truncate(MAX_PAIRINGS);
        }
        Ok(pairings)
    }
}
