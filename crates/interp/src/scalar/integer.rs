//! Integer arithmetic of any width, worked out without overflow and then cut to size.

use super::{Function, Outcome, Signature};
use crate::data::{Element, mask, signed};

pub(super) const PREDICATES: [&str; 10] =
    ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

/// The `arith` op that means the same as an `index` op.
pub(super) fn arith_twin(name: &str) -> &str {
    const TWINS: [&str; 21] = [
        "addi",
        "subi",
        "muli",
        "divsi",
        "divui",
        "ceildivsi",
        "ceildivui",
        "floordivsi",
        "remsi",
        "remui",
        "maxsi",
        "maxui",
        "minsi",
        "minui",
        "shli",
        "shrsi",
        "shrui",
        "andi",
        "ori",
        "xori",
        "cmpi",
    ];
    match name {
        "casts" => "index_cast",
        "castu" => "index_castui",
        _ => TWINS.into_iter().find(|twin| twin.strip_suffix('i') == Some(name)).unwrap_or(name),
    }
}

/// The number that `arith.cmpi` has for `#index<cmp_predicate slt>` and the like.
pub(super) fn predicate_number(text: &str) -> i64 {
    let word = text.trim_end_matches('>').rsplit([' ', '<']).next();
    PREDICATES.iter().position(|&name| Some(name) == word).map_or(-1, |number| number as i64)
}

pub(super) fn divides(name: &str) -> bool {
    (name.contains("div") || name.starts_with("rem")) && name.ends_with('i')
}

/// An operand under both readings of its bits.
#[derive(Clone, Copy)]
struct Int {
    s: i128,
    u: i128,
}

impl Int {
    fn new(bits: u64, width: u32) -> Self {
        Self { s: signed(bits, width).into(), u: bits.into() }
    }
}

fn binary(width: u32, function: impl Fn(Int, Int) -> Outcome + 'static) -> Function {
    Box::new(move |[a, b, _]| function(Int::new(a, width), Int::new(b, width)))
}

fn wrap(value: i128, width: u32) -> u64 {
    value as u64 & mask(width)
}

pub(super) fn function(op: &Signature<'_>) -> Option<Function> {
    let &Element::Int(width) = op.operands.first()? else { return None };
    let total = |function: fn(Int, Int, u32) -> i128| {
        binary(width, move |a, b| Outcome::Value(wrap(function(a, b, width), width)))
    };
    Some(match (op.name, op.number) {
        ("addi", _) => overflowing(op, width, i128::wrapping_add),
        ("subi", _) => overflowing(op, width, i128::wrapping_sub),
        ("muli", _) => overflowing(op, width, i128::wrapping_mul),
        ("andi", _) => total(|a, b, _| a.u & b.u),
        ("ori", _) if op.has("isDisjoint") => {
            binary(width, |a, b| (a.u & b.u == 0).then_some((a.u | b.u) as u64).into())
        }
        ("ori", _) => total(|a, b, _| a.u | b.u),
        ("xori", _) => total(|a, b, _| a.u ^ b.u),
        ("maxsi", _) => total(|a, b, _| a.s.max(b.s)),
        ("minsi", _) => total(|a, b, _| a.s.min(b.s)),
        ("maxui", _) => total(|a, b, _| a.u.max(b.u)),
        ("minui", _) => total(|a, b, _| a.u.min(b.u)),
        ("addui_extended", 0) => total(|a, b, _| a.u + b.u),
        ("addui_extended", _) => total(|a, b, width| (a.u + b.u) >> width),
        ("mulsi_extended" | "mului_extended", 0) => total(|a, b, _| a.s * b.s),
        ("mulsi_extended", _) => total(|a, b, width| (a.s * b.s) >> width),
        ("mului_extended", _) => total(|a, b, width| a.u.wrapping_mul(b.u) >> width),
        ("absi" | "ctlz" | "cttz", _) if op.has("poisons_edge") => {
            let edge = if op.name == "absi" { 1 << (width - 1) } else { 0 };
            let plain = function(&Signature::plain(op.name, 1, op.result))?;
            Box::new(move |bits| if bits[0] == edge { Outcome::Poison } else { plain(bits) })
        }
        ("sadd.sat", _) => {
            total(|a, b, width| (a.s + b.s).clamp(-1 << (width - 1), (1 << (width - 1)) - 1))
        }
        ("ssub.sat", _) => {
            total(|a, b, width| (a.s - b.s).clamp(-1 << (width - 1), (1 << (width - 1)) - 1))
        }
        ("uadd.sat", _) => total(|a, b, width| (a.u + b.u).min((1 << width) - 1)),
        ("usub.sat", _) => total(|a, b, _| (a.u - b.u).max(0)),
        ("bswap", _) => total(|a, _, width| a.u.swap_bytes() >> (128 - width)),
        ("bitreverse", _) => total(|a, _, width| a.u.reverse_bits() >> (128 - width)),
        ("absi", _) => total(|a, _, _| a.s.abs()),
        ("ctpop", _) => total(|a, _, _| a.u.count_ones().into()),
        ("ctlz", _) => total(|a, _, width| (a.u.leading_zeros() + width - 128).into()),
        ("cttz", _) => total(|a, _, width| a.u.trailing_zeros().min(width).into()),
        ("ipowi", _) => binary(width, move |a, b| power(a.s, b.s, width)),
        ("cmpi", _) => comparison(PREDICATES.get(usize::try_from(op.variant).ok()?)?, width),
        ("shli" | "shrsi" | "shrui", _) => shift(op, width),
        _ => division(op, width)?,
    })
}

/// Whether a result keeps the promises `nsw` and `nuw`, given its true values.
pub(super) fn keeps_promises(op: &Signature<'_>) -> impl Fn(i128, i128) -> bool + use<> {
    let (nsw, nuw, width) = (op.has("nsw"), op.has("nuw"), op.result.bits());
    move |s, u| {
        (!nsw || s == signed(s as u64, width).into()) && (!nuw || u == wrap(u, width).into())
    }
}

fn overflowing(op: &Signature<'_>, width: u32, function: fn(i128, i128) -> i128) -> Function {
    let keeps_promises = keeps_promises(op);
    binary(width, move |a, b| {
        let (s, u) = (function(a.s, b.s), function(a.u, b.u));
        keeps_promises(s, u).then(|| wrap(u, width)).into()
    })
}

fn shift(op: &Signature<'_>, width: u32) -> Function {
    let keeps_promises = keeps_promises(op);
    let (is_left, is_signed, is_exact) = (op.name == "shli", op.name == "shrsi", op.has("exact"));
    binary(width, move |a, by| {
        if by.u >= width.into() {
            Outcome::Poison
        } else if is_left {
            keeps_promises(a.s << by.u, a.u << by.u).then(|| wrap(a.u << by.u, width)).into()
        } else if is_exact && a.u & ((1 << by.u) - 1) != 0 {
            Outcome::Poison
        } else {
            Outcome::Value(wrap(if is_signed { a.s } else { a.u } >> by.u, width))
        }
    })
}

fn division(op: &Signature<'_>, width: u32) -> Option<Function> {
    fn floor(a: i128, b: i128) -> i128 {
        (a * b.signum()).div_euclid(b.abs())
    }
    let function: fn(i128, i128) -> i128 = match op.name {
        "divsi" | "divui" => |a, b| a / b,
        "remsi" | "remui" => |a, b| a % b,
        "floordivsi" => floor,
        "ceildivsi" | "ceildivui" => |a, b| -floor(-a, b),
        _ => return None,
    };
    let (is_signed, is_exact) = (op.name.ends_with("si"), op.has("exact"));
    let shares_overflow = op.op == "llvm.srem";
    Some(binary(width, move |a, b| {
        let (a, b) = if is_signed { (a.s, b.s) } else { (a.u, b.u) };
        if b == 0 {
            return Outcome::Trap("division by zero");
        }
        match function(a, b) {
            result
                if is_signed
                    && (if shares_overflow { a / b } else { result }) == 1 << (width - 1) =>
            {
                Outcome::Trap("signed division overflows")
            }
            _ if is_exact && a % b != 0 => Outcome::Poison,
            result => Outcome::Value(wrap(result, width)),
        }
    }))
}

fn comparison(predicate: &str, width: u32) -> Function {
    let is_signed = predicate.starts_with('s');
    let holds = super::float::relation(predicate.trim_start_matches(['s', 'u']));
    binary(width, move |a, b| {
        Outcome::Value(holds(if is_signed { a.s.cmp(&b.s) } else { a.u.cmp(&b.u) }).into())
    })
}

fn power(base: i128, exponent: i128, width: u32) -> Outcome {
    if exponent < 0 && base.abs() != 1 {
        return (base != 0).then_some(0).into();
    }
    let bits = (0..64).rev().map(|bit| exponent.abs() >> bit & 1 == 1);
    let step =
        |result: i128, bit| result.wrapping_mul(result).wrapping_mul(if bit { base } else { 1 });
    Outcome::Value(wrap(bits.fold(1, step), width))
}
