//! Proves a goal from what is known.
//!
//! Leaving a fact out can only lose a proof. So the solver first gets what is near the goal, which
//! keeps the rest of a long function from slowing it, and then more.

use rustc_hash::FxHashSet;

use super::Encoder;
use crate::data::Gap;
use crate::solver::{Answer, Effort};
use crate::term::{Bool, Id, Node};

/// How far from a goal facts are gathered.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// How many tensors that both versions use are looked into, one behind the other.
    shared_tensors: usize,
    /// How often facts are added that have an unknown in common with the others.
    rounds: usize,
    effort: Effort,
}

impl Reach {
    const NEAR: Self = Self { shared_tensors: 1, rounds: 1, effort: Effort::Little };
    const FURTHER: Self = Self { shared_tensors: 4, rounds: 3, effort: Effort::Little };
    pub const ALL: Self =
        Self { shared_tensors: usize::MAX, rounds: usize::MAX, effort: Effort::Full };
}

struct Fact<'a> {
    condition: Bool<'a>,
    /// The unknown functions and variables in it.
    unknowns: std::cell::OnceCell<Vec<usize>>,
    /// Whether it is rarely needed, and slows the solver.
    is_costly: bool,
}

#[derive(Default)]
pub(super) struct Facts<'a> {
    all: Vec<Fact<'a>>,
    known: FxHashSet<Bool<'a>>,
}

impl<'a> Facts<'a> {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn add(&mut self, condition: Bool<'a>) {
        self.push(condition, false);
    }

    pub fn add_costly(&mut self, condition: Bool<'a>) {
        self.push(condition, true);
    }

    fn push(&mut self, condition: Bool<'a>, is_costly: bool) {
        if !condition.is_true() && self.known.insert(condition) {
            self.all.push(Fact { condition, unknowns: Default::default(), is_costly });
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.all.drain(len..).for_each(|fact| _ = self.known.remove(&fact.condition));
    }

    pub fn into_conditions(self) -> Vec<Bool<'a>> {
        self.all.into_iter().map(|fact| fact.condition).collect()
    }
}

fn unknowns_in(parts: &[Id], terms: &crate::term::Terms) -> Vec<usize> {
    let unknown = |&id: &Id| {
        if let Node::Apply(symbol, _) = terms.get(id).node { Some(symbol.0) } else { None }
    };
    parts.iter().filter_map(unknown).collect()
}

/// A goal that was not proved.
pub(super) struct Doubt<'a> {
    goal: Bool<'a>,
    is_over_limit: bool,
}

impl<'a> Doubt<'a> {
    pub fn gap(self, failure: String) -> Gap<'a> {
        let reason = match self.is_over_limit {
            true => format!(
                "the solver could not rule out that {failure} within its limit, which --max-solver-steps raises"
            ),
            false => failure,
        };
        Gap { goal: Some(self.goal), ..Gap::new(reason) }
    }
}

impl<'a> Encoder<'a> {
    /// Proves each goal, and keeps it as a fact.
    pub(super) fn prove_all(&mut self, goals: &[Bool<'a>]) -> Result<(), Doubt<'a>> {
        let open: Vec<_> = goals.iter().copied().filter(|it| !self.is_known(*it)).collect();
        let are_easy = open.len() > 1
            && self.decide(self.terms.all(open.iter().copied()), &[Reach::NEAR]).is_ok();
        for goal in open {
            if !are_easy {
                self.decide(goal, &[Reach::NEAR, Reach::FURTHER, Reach::ALL])?;
            }
            self.facts.add(goal);
        }
        Ok(())
    }

    fn is_known(&self, goal: Bool<'a>) -> bool {
        goal.is_true() || self.facts.known.contains(&goal)
    }

    /// Whether `condition` is proved to hold here.
    pub(super) fn holds(&mut self, condition: Bool<'a>) -> bool {
        let goals: Vec<_> =
            condition.conjuncts().iter().map(|&it| self.place.guard.implies(it)).collect();
        self.prove_all(&goals).is_ok()
    }

    /// The same, if little effort will do.
    pub(super) fn plainly_holds(&mut self, condition: Bool<'a>) -> bool {
        condition.known() != Some(false)
            && condition.conjuncts().into_iter().all(|part| {
                let goal = self.place.guard.implies(part);
                self.decide(goal, &[Reach::NEAR, Reach::FURTHER])
                    .map(|()| self.facts.add(goal))
                    .is_ok()
            })
    }

    fn decide(&mut self, goal: Bool<'a>, reaches: &[Reach]) -> Result<(), Doubt<'a>> {
        if self.is_known(goal) {
            return Ok(());
        }
        let (mut answer, mut asked) = (Answer::Unknown, 0);
        for &reach in reaches {
            let (conditions, _) = self.gather(&[!goal], reach, false);
            if conditions.len() > asked || answer == Answer::Unknown && reach.effort == Effort::Full
            {
                asked = conditions.len();
                answer = self.solver.check(&conditions, &[], reach.effort);
            }
            if answer == Answer::Impossible {
                return Ok(());
            }
        }
        Err(Doubt { goal, is_over_limit: answer == Answer::Unknown })
    }

    /// The conditions, with the facts and definitions within reach of them, and all their terms.
    pub(super) fn gather(
        &mut self,
        conditions: &[Bool<'a>],
        reach: Reach,
        wants_every_fact: bool,
    ) -> (Vec<Bool<'a>>, Vec<Id>) {
        let (terms, mut all) = (self.terms, conditions.to_vec());
        let (mut seen, mut unknowns, mut parts) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        let mut is_taken = vec![false; self.facts.len()];
        let mut pending: std::collections::VecDeque<_> = all.iter().map(|&it| (it, 0)).collect();
        for round in 0.. {
            while let Some((condition, depth)) = pending.pop_front() {
                let new = terms.reachable(&[condition.id], &mut seen);
                unknowns.extend(unknowns_in(&new, terms));
                for &term in &new {
                    let Some((elements, index)) = self.as_element(term) else { continue };
                    let depth = depth + usize::from(self.is_shared(elements));
                    if depth <= reach.shared_tensors {
                        let facts = self.facts_about(elements, &index);
                        pending.extend(facts.iter().map(|&fact| (fact, depth)));
                        all.extend(facts);
                    }
                }
                parts.extend(new);
            }
            for (fact, is_taken) in
                self.facts.all.iter().zip(&mut is_taken).filter(|it| !*it.1 && round < reach.rounds)
            {
                let own = fact.unknowns.get_or_init(|| {
                    unknowns_in(
                        &terms.reachable(&[fact.condition.id], &mut FxHashSet::default()),
                        terms,
                    )
                });
                let is_near = wants_every_fact
                    || own.is_empty()
                    || own.iter().any(|it| unknowns.contains(it));
                if is_near && (!fact.is_costly || reach.rounds == usize::MAX) {
                    *is_taken = true;
                    all.push(fact.condition);
                    pending.push_back((fact.condition, 0));
                }
            }
            if pending.is_empty() {
                break;
            }
        }
        (all, parts)
    }
}
