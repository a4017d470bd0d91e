//! Asks Z3 whether conditions can hold together.
//!
//! The same terms can be written in several theories. Integers suit offsets and extents, whose
//! products no bit-level circuit decides, and bit vectors suit masks and shifts. Floats are first
//! unknown functions, which is enough where they are only moved about.

mod bits;
mod integers;
#[allow(unsafe_code)]
mod z3;

use std::fmt::Write;

use num_bigint::BigInt;
use rustc_hash::FxHashSet;

pub use self::z3::SOLVER_FOLDER;
pub(crate) use self::z3::load;
use crate::term::{Bool, Id, Int, Node, Terms};

/// What a question is put in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theory {
    /// Ops on bits and on floats are unknown functions.
    Integers,
    /// Ops on floats are.
    Bits,
    /// Nothing is.
    Floats,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Impossible,
    /// With the values that were asked for.
    Possible(Vec<BigInt>),
    Unknown,
}

/// The share of all steps that one question may take in each theory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// For a guess, which a proof can do without. Floats stay unknown functions.
    Little = 100,
    Full = 6,
}

pub(crate) struct Solver {
    context: Option<z3::Context>,
    /// How much of Z3's count of its own steps is left. Unlike time, that is alike on every machine.
    left: u64,
    /// How many there were at first.
    total: u64,
    /// The one theory to use, for the tests of each.
    theory: Option<Theory>,
}

/// Conditions, with all the terms that they are made of.
struct Query<'a> {
    terms: &'a Terms,
    conditions: Vec<Id>,
    wanted: Vec<Id>,
    /// In an order in which they can be defined.
    parts: Vec<Id>,
}

impl Solver {
    pub fn new(steps: u64, theory: Option<Theory>) -> Self {
        Self { context: None, left: steps, total: steps, theory }
    }

    pub fn check<'a>(
        &mut self,
        conditions: &[Bool<'a>],
        wanted: &[Int<'a>],
        effort: Effort,
    ) -> Answer {
        let terms = conditions[0].terms;
        if conditions.iter().any(|it| it.known() == Some(false)) {
            return Answer::Impossible;
        }
        let conditions: Vec<_> = conditions.iter().map(|it| it.id).collect();
        let wanted: Vec<_> = wanted.iter().map(|it| it.id).collect();
        let parts =
            terms.reachable(&[&conditions[..], &wanted].concat(), &mut FxHashSet::default());
        let has = |is_it: fn(&Node) -> bool| parts.iter().any(|&id| is_it(&terms.get(id).node));
        let (has_bits, has_floats) =
            (has(|it| matches!(it, Node::Bitwise(..))), has(|it| matches!(it, Node::Float(..))));
        let query = Query { terms, conditions, wanted, parts };
        if let Some(theory) = self.theory {
            return self.ask(&query, theory, effort);
        }
        let mut answer = self.ask(&query, Theory::Integers, effort);
        if answer == Answer::Unknown && effort == Effort::Full
            || has_bits && answer != Answer::Impossible
        {
            answer = self.ask(&query, Theory::Bits, effort);
        }
        if has_floats && answer != Answer::Impossible {
            answer = if effort == Effort::Full {
                self.ask(&query, Theory::Floats, effort)
            } else {
                Answer::Unknown
            };
        }
        answer
    }

    fn ask(&mut self, query: &Query<'_>, theory: Theory, effort: Effort) -> Answer {
        let effort = self.left.min(self.total / effort as u64).min(u32::MAX.into());
        if self.context.is_none() && effort > 0 {
            self.context = z3::Context::new().ok();
        }
        let Some(context) = self.context.as_mut().filter(|_| effort > 0) else {
            return Answer::Unknown;
        };
        let mut script = format!("(reset)(set-option :rlimit {effort})\n");
        // Z3's default strategies have limits in seconds.
        let strategy = match theory {
            Theory::Integers => integers::write(query, &mut script),
            _ => bits::write(query, theory == Theory::Floats, &mut script),
        };
        query.conditions.iter().for_each(|id| _ = writeln!(script, "(assert t{id})"));
        _ = writeln!(script, "(check-sat-using {strategy})");
        let start = steps(context);
        let verdict = context.run(&script);
        let spent = steps(context).saturating_sub(start) + query.parts.len() as u64;
        self.left = self.left.saturating_sub(spent);
        // Anything more than the verdict is an error, after which that may be about another formula.
        match verdict.trim() {
            "unsat" => Answer::Impossible,
            "sat" => {
                let value =
                    |id: &Id| number(&context.run(&format!("(eval t{id} :completion true)")));
                query
                    .wanted
                    .iter()
                    .map(value)
                    .collect::<Option<_>>()
                    .map_or(Answer::Unknown, Answer::Possible)
            }
            _ => Answer::Unknown,
        }
    }
}

fn steps(context: &mut z3::Context) -> u64 {
    context
        .run("(get-info :rlimit)")
        .trim_matches(|it: char| !it.is_ascii_digit())
        .parse()
        .unwrap_or(0)
}

/// Reads `7`, `(- 7)`, or a signed bit vector such as `#b1001` or `#xf9`.
fn number(text: &str) -> Option<BigInt> {
    let signed = |digits: &str, bits_per_digit: u32| {
        let value = BigInt::parse_bytes(digits.as_bytes(), 1 << bits_per_digit)?;
        let bits = digits.len() as u64 * u64::from(bits_per_digit);
        Some(if value.bit(bits - 1) { value - (BigInt::from(1) << bits) } else { value })
    };
    match text.trim().split_at_checked(2) {
        Some(("#b", digits)) => signed(digits, 1),
        Some(("#x", digits)) => signed(digits, 4),
        _ => text.replace(['(', ')', ' ', '\n'], "").parse().ok(),
    }
}

/// The names of terms, with spaces between them.
fn names(ids: &[Id]) -> String {
    ids.iter().map(|id| format!("t{id}")).collect::<Vec<_>>().join(" ")
}

/// A condition that is made of other conditions, which is alike in every theory.
fn connective(node: &Node) -> Option<String> {
    match node {
        Node::True => Some("true".into()),
        Node::Not(id) => Some(format!("(not t{id})")),
        Node::And(all) => Some(format!("(and {})", names(all))),
        _ => None,
    }
}
