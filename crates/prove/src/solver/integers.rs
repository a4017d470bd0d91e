//! Writes terms in the theory of integers.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::Signed;
use rustc_hash::FxHashSet;

use super::{Query, connective, names};
use crate::term::{Id, Node, Range, power_of_two};

fn literal(number: &BigInt) -> String {
    if number.is_negative() { format!("(- {})", -number) } else { number.to_string() }
}

fn within(id: Id, range: &Range) -> String {
    format!("(<= {} t{id} {})", literal(&range.low), literal(&range.high))
}

/// Defines each part of the query, and gives the strategy that suits them.
pub(super) fn write(query: &Query<'_>, script: &mut String) -> &'static str {
    let mut declared = FxHashSet::default();
    for &id in &query.parts {
        let entry = query.terms.get(id);
        let mut is_unknown = false;
        let mut unknown = |name: String, arguments: &[Id]| {
            is_unknown = true;
            if declared.insert(name.clone()) {
                _ = writeln!(
                    script,
                    "(declare-fun |{name}| ({}) Int)",
                    "Int ".repeat(arguments.len())
                );
            }
            if arguments.is_empty() {
                format!("|{name}|")
            } else {
                format!("(|{name}| {})", names(arguments))
            }
        };
        let divide = |op: &str, a: &Id, b: &Id| match query.terms.range(*b).low.is_positive() {
            true => format!("({op} t{a} t{b})"),
            false => format!("(ite (= t{b} 0) 0 ({op} t{a} t{b}))"),
        };
        let text = match &entry.node {
            Node::Equal(a, b) => format!("(= t{a} t{b})"),
            Node::AtMost(a, b) => format!("(<= t{a} t{b})"),
            Node::Sum(constant, parts) if parts.is_empty() => literal(constant),
            Node::Sum(constant, parts) => {
                let parts =
                    parts.iter().map(|(id, factor)| format!(" (* {} t{id})", literal(factor)));
                format!("(+ {}{})", literal(constant), parts.collect::<String>())
            }
            Node::Product(factors) => format!("(* {})", names(factors)),
            Node::Quotient(a, b) => divide("div", a, b),
            Node::Remainder(a, b) => divide("mod", a, b),
            &Node::Wrap(bits, a) => {
                let (half, all) = (power_of_two(bits - 1), power_of_two(bits));
                format!(
                    "(ite {} t{a} (- (mod (+ t{a} {half}) {all}) {half}))",
                    within(a, &Range::signed(bits))
                )
            }
            Node::Choice(condition, yes, no) => format!("(ite t{condition} t{yes} t{no})"),
            &Node::Bitwise(op, bits, a, b) => unknown(format!("{op:?} {bits}"), &[a, b]),
            Node::Float(op, format, operands) => unknown(format!("{op:?} {format:?}"), operands),
            Node::Apply(symbol, arguments) => unknown(format!("f{}", symbol.0), arguments),
            other => connective(other).expect("the rest are connectives"),
        };
        let sort = if entry.range.is_some() { "Int" } else { "Bool" };
        _ = writeln!(script, "(define-fun t{id} () {sort} {text})");
        if let Some(range) = entry.range.as_ref().filter(|_| is_unknown) {
            _ = writeln!(script, "(assert {})", within(id, range));
        }
    }
    "(then simplify propagate-values solve-eqs smt)"
}
