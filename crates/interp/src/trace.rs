//! Which way a run went at its branches, and how close it came to going another.

use kerf_ir::{Block, List, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::data::{Data, Element, Scalar, signed};
use crate::fault::Fault;
use crate::program::Instruction;

/// The most values that are looked at to find the comparisons behind a condition.
const MAX_CONDITION_VALUES: usize = 32;

/// The most values that are kept of those that one way of a branch hands on.
const MAX_SAMPLES: usize = 32;

/// The control flow of one run.
#[derive(Default)]
pub(crate) struct Trace<'m> {
    /// The blocks that it entered.
    pub entered: FxHashSet<Block<'m>>,
    /// For each branch or loop, the comparison that decided it the last time.
    pub decisions: FxHashMap<Op<'m>, Decision>,
    /// The values that each condition had. With each are the first numbers that the op then gave,
    /// and which of its results they were.
    pub outcomes: FxHashMap<(Op<'m>, bool), Vec<(usize, Scalar)>>,
    /// Why another run may differ from this one although both are right.
    pub doubt: Option<Fault>,
    /// A `vector.create_mask` that was asked for more lanes than it has.
    pub cut_mask: Option<Op<'m>>,
    /// A parallel loop of which two iterations met in one place.
    pub race: Option<Op<'m>>,
    /// The op that stopped it.
    pub failed: Option<Op<'m>>,
    /// What decided the last condition that went into or out of a function, or to another block.
    passed_on: Option<Decision>,
}

impl<'m> Trace<'m> {
    /// Notes which way an op is about to go, and gives what decides that.
    pub fn approach(
        &mut self,
        instruction: &Instruction<'m>,
        guard: &Guard,
        slots: &[Data],
    ) -> Option<Decision> {
        let (op, mut decision) = (instruction.op, guard.decision(slots));
        if let Guard::Condition { role, comparisons, .. } = guard {
            decision = if comparisons.is_empty() { self.passed_on } else { decision };
            match role {
                Role::PassedOn => self.passed_on = decision,
                Role::Selects => {
                    self.add_selection(op, [0, 1, 2].map(|n| &slots[instruction.operands[n]]))
                }
                Role::Branches => {
                    _ = self.outcomes.entry((op, guard.condition(slots)?)).or_default()
                }
            }
        }
        self.decisions.extend(decision.map(|decision| (op, decision)));
        decision
    }

    /// Notes the numbers among the results of an op whose condition had the value `holds`.
    pub fn add_results<'d>(
        &mut self,
        op: Op<'m>,
        holds: bool,
        results: impl Iterator<Item = &'d Data>,
    ) {
        let samples = self.outcomes.entry((op, holds)).or_default();
        if samples.len() < MAX_SAMPLES {
            samples.extend(
                results.enumerate().filter_map(|(n, it)| Some((n, *it.elements().first()?))),
            );
        }
    }

    fn add_selection(&mut self, op: Op<'m>, [conditions, yes, no]: [&Data; 3]) {
        for (holds, chosen) in [(true, yes), (false, no)] {
            let pairs = conditions.elements().iter().enumerate();
            let mut pairs =
                pairs.filter(|(_, condition)| (condition.bits != 0) == holds).peekable();
            if pairs.peek().is_some() {
                let samples = self.outcomes.entry((op, holds)).or_default();
                let settled = pairs.filter(|(_, condition)| condition.error_bound == 0.0);
                let values =
                    settled.filter_map(|(number, _)| Some((0, *chosen.elements().get(number)?)));
                samples.extend(values.take(MAX_SAMPLES.saturating_sub(samples.len())));
            }
        }
    }
}

/// A number that decided a branch, and one that would have decided it the other way.
#[derive(Clone, Copy)]
pub(crate) struct Decision {
    /// Which of the condition's comparisons it was.
    pub comparison: usize,
    pub found: i64,
    pub wanted: i64,
}

impl Decision {
    /// The branch distance: less is closer to the other way.
    pub fn distance(self) -> (isize, u64) {
        (-(self.comparison as isize), self.found.wrapping_sub(self.wanted).unsigned_abs())
    }
}

/// The slots that decide a branch, a loop, a select or an assertion.
pub(crate) enum Guard {
    Condition { slot: usize, comparisons: Vec<Comparison>, role: Role },
    Loop { lower: Number, upper: Number },
    Switch(Number),
}

/// What an op does with a condition.
pub(crate) enum Role {
    Branches,
    Selects,
    /// It is an argument or a result, and some other op will branch on it.
    PassedOn,
}

pub(crate) struct Comparison {
    result: usize,
    operands: [Number; 2],
    /// That of an `arith.cmpi`. Other comparisons are taken for tests of equality.
    predicate: i64,
}

pub(crate) struct Number {
    slot: usize,
    bits: u32,
}

impl Guard {
    pub fn of<'m>(op: Op<'m>, mut slot: impl FnMut(Value<'m>) -> usize) -> Option<Self> {
        let mut number = |value: Value<'m>| {
            Some(Number { slot: slot(value), bits: Element::of(value.ty()).ok()?.bits() })
        };
        let (condition, role) = match op.name() {
            "scf.for" => {
                return Some(Self::Loop {
                    lower: number(op.operand(0))?,
                    upper: number(op.operand(1))?,
                });
            }
            "scf.index_switch" | "cf.switch" | "llvm.switch" => {
                return Some(Self::Switch(number(op.operand(0))?));
            }
            "scf.if" | "scf.condition" | "cf.cond_br" | "llvm.cond_br" | "cf.assert" => {
                (op.operand(0), Role::Branches)
            }
            "arith.select" => (op.operand(0), Role::Selects),
            "func.call" | "func.return" | "cf.br" | "scf.yield" => {
                let is_condition =
                    |it: &Value<'m>| Element::of(it.ty()).is_ok_and(|it| it.bits() == 1);
                (
                    op.operands()
                        .into_iter()
                        .filter(|it| it.ty().is_int_or_index())
                        .find(is_condition)?,
                    Role::PassedOn,
                )
            }
            _ => return None,
        };
        let comparisons = comparisons_behind(condition).into_iter().filter_map(|compare| {
            let predicate = compare.attribute("predicate").and_then(|it| it.as_int());
            Some(Comparison {
                result: number(compare.result(0))?.slot,
                operands: [number(compare.operand(0))?, number(compare.operand(1))?],
                predicate: predicate
                    .filter(|_| compare.is("arith.cmpi") || compare.is("llvm.icmp"))
                    .unwrap_or(0),
            })
        });
        let comparisons = comparisons.collect();
        Some(Self::Condition { slot: number(condition)?.slot, comparisons, role })
    }

    /// The value of a branch's condition.
    pub fn condition(&self, slots: &[Data]) -> Option<bool> {
        let Self::Condition { slot, role: Role::Branches, .. } = self else { return None };
        Some(slots[*slot].scalar().ok()?.bits != 0)
    }

    fn decision(&self, slots: &[Data]) -> Option<Decision> {
        let holds = |slot: usize| slots[slot].scalar().is_ok_and(|it| it.bits != 0);
        let read = |it: &Number| Some(signed(slots[it.slot].scalar().ok()?.bits, it.bits));
        let (comparison, found, wanted) = match self {
            Self::Loop { lower, upper } => (0, read(upper)?, read(lower)?.wrapping_add(1)),
            Self::Switch(selector) => (0, read(selector)?, 0),
            Self::Condition { slot, comparisons, .. } => {
                let agreeing = comparisons.iter().position(|it| holds(it.result) == holds(*slot));
                let number = agreeing.unwrap_or(0);
                let Comparison { result, operands: [left, right], predicate } =
                    comparisons.get(number)?;
                let (left, right) = (read(left)?, read(right)?);
                // After `eq` and `ne` come <, ≤, > and ≥, signed and then unsigned.
                let beyond = match (predicate, holds(*result)) {
                    (0 | 1, _) => i64::from(left == right),
                    (2 | 6, false) | (5 | 9, true) => -1,
                    (3 | 7, true) | (4 | 8, false) => 1,
                    _ => 0,
                };
                (number, left, right.wrapping_add(beyond))
            }
        };
        Some(Decision { comparison, found, wanted })
    }
}

/// Whether a condition tests an integer for one particular value, which random inputs would miss.
/// Tests for 0, 1, −1 and the least integer are left out: they guard against inputs that are invalid.
pub(crate) fn tests_for_rare_value(condition: Value<'_>) -> bool {
    let is_rare = |value: Value<'_>| {
        let constant = value.defining_op().and_then(|op| op.attribute("value")?.as_int());
        constant.is_some_and(|it| it > 1 || it < 0 && !it.unsigned_abs().is_power_of_two())
    };
    comparisons_behind(condition).into_iter().any(|compare| {
        let predicate = compare.attribute("predicate").and_then(|it| it.as_int());
        compare.is("arith.cmpi")
            && predicate < Some(2)
            && compare.operands().into_iter().any(is_rare)
    })
}

/// The comparisons that a condition combines, from left to right.
fn comparisons_behind(condition: Value<'_>) -> List<Op<'_>> {
    let (mut pending, mut comparisons) = (vec![condition], List::new());
    for _ in 0..MAX_CONDITION_VALUES {
        let Some(value) = pending.pop() else { break };
        let Some(op) = value.defining_op() else { continue };
        match op.name() {
            "arith.cmpi" | "arith.cmpf" | "index.cmp" | "llvm.icmp" => comparisons.push(op),
            "arith.andi" | "arith.ori" | "arith.xori" | "arith.select" => {
                pending.extend(op.operands().into_iter().rev());
            }
            _ => {}
        }
    }
    comparisons
}
