//! Which way a run went at its branches, and how close it came to going another.

use kerf_ir::{Block, List, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::data::{Data, Element, signed};

/// The most values that are looked at to find the comparisons behind a condition.
const MAX_CONDITION_VALUES: usize = 32;

/// The control flow of one run.
#[derive(Default)]
pub(crate) struct Trace<'m> {
    /// The blocks of functions, branches and loops that it entered.
    pub entered: FxHashSet<Block<'m>>,
    /// For each branch or loop, the comparison that decided it the last time.
    pub decisions: FxHashMap<Op<'m>, Decision>,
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

/// The slots that decide a branch, a loop or an assertion.
pub(crate) enum Guard {
    Condition { slot: usize, comparisons: Vec<Comparison> },
    Loop { lower: Number, upper: Number },
    Switch(Number),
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
        Some(match op.name() {
            "scf.for" => {
                Self::Loop { lower: number(op.operand(0))?, upper: number(op.operand(1))? }
            }
            "scf.index_switch" | "cf.switch" => Self::Switch(number(op.operand(0))?),
            "scf.if" | "scf.condition" | "cf.cond_br" | "cf.assert" => {
                let comparisons = comparisons_behind(op.operand(0)).into_iter().map(|compare| {
                    let predicate = compare.attribute("predicate").and_then(|it| it.as_int());
                    Some(Comparison {
                        result: number(compare.result(0))?.slot,
                        operands: [number(compare.operand(0))?, number(compare.operand(1))?],
                        predicate: predicate.filter(|_| compare.is("arith.cmpi")).unwrap_or(0),
                    })
                });
                let comparisons = comparisons.collect::<Option<_>>()?;
                Self::Condition { slot: number(op.operand(0))?.slot, comparisons }
            }
            _ => return None,
        })
    }

    pub fn decision(&self, slots: &[Data]) -> Option<Decision> {
        let holds = |slot: usize| slots[slot].scalar().is_ok_and(|it| it.bits != 0);
        let read = |it: &Number| Some(signed(slots[it.slot].scalar().ok()?.bits, it.bits));
        let (comparison, found, wanted) = match self {
            Self::Loop { lower, upper } => (0, read(upper)?, read(lower)?.wrapping_add(1)),
            Self::Switch(selector) => (0, read(selector)?, 0),
            Self::Condition { slot, comparisons } => {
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

/// The comparisons that a condition combines, from left to right.
fn comparisons_behind(condition: Value<'_>) -> List<Op<'_>> {
    let (mut pending, mut comparisons) = (vec![condition], List::new());
    for _ in 0..MAX_CONDITION_VALUES {
        let Some(value) = pending.pop() else { break };
        let Some(op) = value.defining_op() else { continue };
        match op.name() {
            "arith.cmpi" | "arith.cmpf" | "index.cmp" => comparisons.push(op),
            "arith.andi" | "arith.ori" | "arith.xori" | "arith.select" => {
                pending.extend(op.operands().into_iter().rev());
            }
            _ => {}
        }
    }
    comparisons
}
