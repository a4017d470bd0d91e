//! Integer arithmetic, worked out without overflow and then cut to size.

use kerf_ir::Op;

use super::flags;
use crate::data::{Kind, Number};
use crate::encoder::Encoder;
use crate::term::{Bitwise, Bool, Int, Range, power_of_two};

const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

/// The name that an op has in `index`, which is that in `arith` or `math` less a last `i`.
fn short_name(op: Op<'_>) -> &str {
    match op.name().split_once('.').unwrap_or_default() {
        ("index", name) => name,
        (_, "index_cast" | "extsi") => "casts",
        (_, "index_castui" | "extui") => "castu",
        (_, name) => name.strip_suffix('i').unwrap_or(name),
    }
}

pub(super) fn divides(op: Op<'_>) -> bool {
    matches!(
        short_name(op),
        "divs" | "divu" | "rems" | "remu" | "ceildivs" | "ceildivu" | "floordivs"
    )
}

/// The result for defined operands, if it is an op on integers that has an encoding.
pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    result: usize,
    kind: Kind,
    operands: &[Number<'a>],
) -> Option<Number<'a>> {
    let (first, last) = (*operands.first()?, *operands.last()?);
    let (Kind::Integer(bits), Kind::Integer(result_bits)) = (first.kind, kind) else { return None };
    let (terms, name) = (encoder.terms, short_name(op));
    let (a, b, ua, ub) =
        (first.value, last.value, first.value.unsigned(bits), last.value.unsigned(bits));
    let (always, overflow) = (terms.truth(true), flags(op, "overflowFlags"));
    let promise = |flag: &str, holds: Bool<'a>| {
        terms.truth(overflow.iter().any(|it| it == flag)).implies(holds)
    };
    let checked = |signed: Int<'a>, unsigned: Int<'a>| {
        (
            signed,
            promise("nsw", signed.fits(result_bits))
                & promise("nuw", unsigned.is_index_below(power_of_two(result_bits))),
        )
    };
    let if_exact = |loses_nothing: Bool<'a>| {
        terms.truth(op.attribute("isExact").is_some()).implies(loses_nothing)
    };
    let shift = |how: Bitwise, number: Int<'a>| number.bitwise(how, bits, b);
    let bit = |number: u32| ua.quotient(power_of_two(number)).remainder(2);
    let count = |holds: &dyn Fn(u32) -> Bool<'a>| {
        (0..bits).fold(terms.number(0), |sum, it| sum + holds(it).choose(1, 0))
    };
    let (value, is_defined) = match (name, result) {
        ("add", _) => checked(a + b, ua + ub),
        ("sub", _) => checked(a - b, ua - ub),
        ("mul", _) => checked(a * b, ua * ub),
        ("trunc", _) => checked(a, ua),
        ("casts", _) => (a, always),
        ("castu", _) => (ua, always),
        ("and", _) => (a.bitwise(Bitwise::And, bits, b), always),
        ("or", _) => (a.bitwise(Bitwise::Or, bits, b), always),
        ("xor", _) => (a.bitwise(Bitwise::Xor, bits, b), always),
        ("maxs", _) => (a.max(b), always),
        ("mins", _) => (a.min(b), always),
        ("maxu", _) => (ua.at_most(ub).choose(b, a), always),
        ("minu", _) => (ua.at_most(ub).choose(a, b), always),
        ("abs", _) => (a.abs(), always),
        ("addui_extended", 0) => (a + b, always),
        ("addui_extended", _) => ((ua + ub).quotient(power_of_two(bits)), always),
        ("mulsi_extended" | "mului_extended", 0) => (a * b, always),
        ("mulsi_extended", _) => ((a * b).quotient(power_of_two(bits)), always),
        ("mului_extended", _) => ((ua * ub).quotient(power_of_two(bits)), always),
        ("ctpop", _) => (count(&|it| bit(it).equals(1)), always),
        ("ctlz", _) => (count(&|it| ua.less(power_of_two(it))), always),
        ("cttz", _) => (count(&|it| a.unsigned(it + 1).equals(0)), always),
        ("cmp", _) => (compare(op, [a, b], [ua, ub])?.choose(-1, 0), always),
        ("shl", _) => {
            let shifted = shift(Bitwise::ShiftLeft, a);
            let comes_back = |how| shift(how, shifted).equals(a);
            let keeps_promises = promise("nsw", comes_back(Bitwise::ShiftRightSigned))
                & promise("nuw", comes_back(Bitwise::ShiftRightUnsigned));
            (shifted, b.is_index_below(i64::from(bits)) & keeps_promises)
        }
        ("shrs" | "shru", _) => {
            let shifted = shift(
                if name == "shrs" {
                    Bitwise::ShiftRightSigned
                } else {
                    Bitwise::ShiftRightUnsigned
                },
                a,
            );
            (
                shifted,
                b.is_index_below(i64::from(bits))
                    & if_exact(shift(Bitwise::ShiftLeft, shifted).equals(a)),
            )
        }
        _ if divides(op) => {
            encoder.require(last.is_defined & !b.equals(0));
            if name.ends_with("divs") {
                encoder.require(
                    b.equals(-1).implies(first.is_defined & !a.equals(Range::signed(bits).low)),
                );
            }
            let (a, b) = if name.ends_with('s') { (a, b) } else { (ua, ub) };
            (divide(name, a, b), if_exact(a.remainder(b).equals(0)))
        }
        _ => return None,
    };
    Some(Number::new(kind, value.wrap(result_bits)).provided(is_defined))
}

fn divide<'a>(name: &str, a: Int<'a>, b: Int<'a>) -> Int<'a> {
    let floor = |a: Int<'a>| b.at_least(0).choose(a.quotient(b), (-a).quotient(-b));
    match name {
        "divs" | "divu" => a.at_least(0).choose(a.quotient(b), -(-a).quotient(b)),
        "rems" | "remu" => a.at_least(0).choose(a.remainder(b), -(-a).remainder(b)),
        "floordivs" => floor(a),
        _ => -floor(-a),
    }
}

fn compare<'a>(op: Op<'a>, signed: [Int<'a>; 2], unsigned: [Int<'a>; 2]) -> Option<Bool<'a>> {
    let predicate = match op.attribute("pred") {
        Some(named) => {
            PREDICATES.into_iter().find(|it| named.to_string().ends_with(&format!(" {it}>")))?
        }
        None => PREDICATES.get(usize::try_from(op.attribute("predicate")?.as_int()?).ok()?)?,
    };
    let [a, b] = if predicate.starts_with('u') { unsigned } else { signed };
    Some(match predicate.trim_start_matches(['s', 'u']) {
        "eq" => a.equals(b),
        "ne" => !a.equals(b),
        "lt" => a.less(b),
        "le" => a.at_most(b),
        "gt" => b.less(a),
        _ => b.at_most(a),
    })
}
