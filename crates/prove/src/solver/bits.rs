//! Writes terms as bit vectors, each no wider than its range and its users need.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::Euclid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Query, connective};
use crate::term::{Bitwise, FloatOp, Format, Id, Node, Range, Rounding, Terms, power_of_two};

struct Writer<'a> {
    terms: &'a Terms,
    script: &'a mut String,
    /// How many low bits of each integer are computed.
    widths: FxHashMap<Id, u32>,
    /// The width of the arguments of each unknown function.
    argument_widths: FxHashMap<String, u32>,
    declared: FxHashSet<String>,
    has_exact_floats: bool,
}

/// Defines each part of the query, and gives the strategy that suits them.
pub(super) fn write(
    query: &Query<'_>,
    has_exact_floats: bool,
    script: &mut String,
) -> &'static str {
    let (widths, argument_widths, declared) = Default::default();
    let mut writer =
        Writer { terms: query.terms, script, widths, argument_widths, declared, has_exact_floats };
    query.wanted.iter().for_each(|&id| writer.need(id, u32::MAX));
    query.parts.iter().rev().for_each(|&id| writer.need_parts_of(id));
    query.parts.iter().for_each(|&id| writer.define(id));
    "(then simplify fpa2bv simplify propagate-values solve-eqs elim-uncnstr (or-else ackermannize_bv skip) \
     simplify (cond is-qfbv (then max-bv-sharing bit-blast sat) smt))"
}

fn literal(number: &BigInt, width: u32) -> String {
    format!("(_ bv{} {width})", number.rem_euclid(&power_of_two(width)))
}

/// A bit vector of another width, with the same value if that fits.
fn resized(text: &str, from: u32, to: u32) -> String {
    match to.checked_sub(from) {
        Some(0) => text.to_owned(),
        Some(more) => format!("((_ sign_extend {more}) {text})"),
        None => format!("((_ extract {} 0) {text})", to - 1),
    }
}

fn function_name(node: &Node) -> Option<String> {
    match node {
        Node::Apply(symbol, _) => Some(format!("f{}", symbol.0)),
        Node::Float(op, format, _) => Some(format!("{op:?} {format:?}")),
        _ => None,
    }
}

impl Writer<'_> {
    fn full_width(&self, id: Id) -> u32 {
        self.terms.range(id).bits()
    }

    fn need(&mut self, id: Id, bits: u32) {
        if let Some(range) = &self.terms.get(id).range {
            let width = self.widths.entry(id).or_default();
            *width = bits.min(range.bits()).max(*width);
        }
    }

    /// `k`, if the term is 2 to the power of `k`.
    fn exponent(&self, id: Id) -> Option<u32> {
        let Range { low, high } = self.terms.range(id);
        let exponent = low.trailing_zeros()? as u32;
        (exponent > 0 && low == high && low == power_of_two(exponent)).then_some(exponent)
    }

    /// The low bits of a sum or a product only depend on the low bits of its parts.
    fn need_parts_of(&mut self, id: Id) {
        let node = &self.terms.get(id).node;
        let bits = match *node {
            Node::Sum(..) | Node::Product(_) | Node::Choice(..) | Node::Wrap(..) => {
                self.widths[&id]
            }
            Node::Remainder(_, b) => self.exponent(b).unwrap_or(u32::MAX),
            _ => u32::MAX,
        };
        node.parts().into_iter().for_each(|part| self.need(part, bits));
        if let Some(name) = function_name(node) {
            let widest =
                node.parts().into_iter().map(|part| self.full_width(part)).max().unwrap_or(0);
            let width = self.argument_widths.entry(name).or_default();
            *width = widest.max(*width);
            self.need(id, u32::MAX);
        }
    }

    fn at(&self, id: Id, width: u32) -> String {
        resized(&format!("t{id}"), self.widths[&id], width)
    }

    fn define(&mut self, id: Id) {
        let entry = self.terms.get(id);
        let comparison = |op: &str, a: Id, b: Id| {
            let width = self.full_width(a).max(self.full_width(b));
            format!("({op} {} {})", self.at(a, width), self.at(b, width))
        };
        let (sort, text) = match (&entry.node, connective(&entry.node)) {
            (_, Some(text)) => ("Bool".into(), text),
            (&Node::Equal(a, b), _) => ("Bool".into(), comparison("=", a, b)),
            (&Node::AtMost(a, b), _) => ("Bool".into(), comparison("bvsle", a, b)),
            (node, _) => {
                (format!("(_ BitVec {})", self.widths[&id]), self.integer(node, self.widths[&id]))
            }
        };
        _ = writeln!(self.script, "(define-fun t{id} () {sort} {text})");
        if let (Node::Apply(..), Some(range)) = (&entry.node, &entry.range) {
            let [low, high] = [&range.low, &range.high].map(|end| literal(end, range.bits()));
            _ = writeln!(self.script, "(assert (and (bvsle {low} t{id}) (bvsle t{id} {high})))");
        }
    }

    fn integer(&mut self, node: &Node, width: u32) -> String {
        match node {
            Node::Sum(constant, parts) => {
                parts.iter().fold(literal(constant, width), |sum, (id, factor)| {
                    format!(
                        "(bvadd {sum} (bvmul {} {}))",
                        literal(factor, width),
                        self.at(*id, width)
                    )
                })
            }
            Node::Product(factors) => {
                format!(
                    "(bvmul {})",
                    factors.iter().map(|&id| self.at(id, width) + " ").collect::<String>()
                )
            }
            &Node::Remainder(a, b) if let Some(bits) = self.exponent(b) => {
                resized(&format!("(concat #b0 {})", self.at(a, bits)), bits + 1, width)
            }
            &Node::Quotient(a, b) => self.division(a, b, true, width),
            &Node::Remainder(a, b) => self.division(a, b, false, width),
            &Node::Wrap(_, a) => self.at(a, width),
            &Node::Choice(condition, yes, no) => {
                format!("(ite t{condition} {} {})", self.at(yes, width), self.at(no, width))
            }
            &Node::Bitwise(op, bits, a, b) => {
                let name = match op {
                    Bitwise::And => "bvand",
                    Bitwise::Or => "bvor",
                    Bitwise::Xor => "bvxor",
                    Bitwise::ShiftLeft => "bvshl",
                    Bitwise::ShiftRightSigned => "bvashr",
                    Bitwise::ShiftRightUnsigned => "bvlshr",
                };
                resized(&format!("({name} {} {})", self.at(a, bits), self.at(b, bits)), bits, width)
            }
            Node::Float(op, format, operands) if self.has_exact_floats => {
                let any = self.unknown(node, width);
                self.float(*op, *format, operands, &any)
            }
            _ => self.unknown(node, width),
        }
    }

    fn unknown(&mut self, node: &Node, width: u32) -> String {
        let name = function_name(node).expect("the rest are functions");
        let (arguments, bits) = (node.parts(), self.argument_widths[&name]);
        if self.declared.insert(name.clone()) {
            let sorts = format!("(_ BitVec {bits})").repeat(arguments.len());
            _ = writeln!(self.script, "(declare-fun |{name}| ({sorts}) (_ BitVec {width}))");
        }
        let arguments: String =
            arguments.iter().map(|&id| format!(" {}", self.at(id, bits))).collect();
        if arguments.is_empty() { format!("|{name}|") } else { format!("(|{name}|{arguments})") }
    }

    /// Divides magnitudes. A negative dividend is its complement's mirror image.
    fn division(&self, a: Id, b: Id, is_quotient: bool, width: u32) -> String {
        let bits = self.full_width(a).max(self.full_width(b)) + 1;
        let zero = literal(&BigInt::ZERO, bits);
        let signed =
            |id: Id, natural: &str, negative: String| match self.terms.range(id).is_natural() {
                true => natural.to_owned(),
                false => format!("(ite (bvslt {} {zero}) {negative} {natural})", self.at(id, bits)),
            };
        let (x, y) = (self.at(a, bits), self.at(b, bits));
        let (size, by) =
            (signed(a, &x, format!("(bvnot {x})")), signed(b, &y, format!("(bvneg {y})")));
        let result = if is_quotient {
            let plain = format!("(bvudiv {size} {by})");
            let rounded = signed(a, &plain, format!("(bvnot {plain})"));
            signed(b, &rounded, format!("(bvneg {rounded})"))
        } else {
            let plain = format!("(bvurem {size} {by})");
            signed(a, &plain, format!("(bvadd {by} (bvnot {plain}))"))
        };
        resized(&format!("(ite (= {y} {zero}) {zero} {result})"), bits, width)
    }

    /// `any` gives the bits that IEEE 754 leaves open: the sign and payload of a NaN.
    fn float(&self, op: FloatOp, format: Format, operands: &[Id], any: &str) -> String {
        let to = |format: Format| format!("(_ to_fp {} {})", format.exponent, format.fraction + 1);
        let read = |format: Format| -> String {
            operands
                .iter()
                .map(|&id| format!(" ({} {})", to(format), self.at(id, format.bits())))
                .collect()
        };
        let mode = |rounding: Rounding| match rounding {
            Rounding::NearestEven => "RNE",
            Rounding::Down => "RTN",
            Rounding::Up => "RTP",
            Rounding::TowardZero => "RTZ",
            Rounding::NearestAway => "RNA",
        };
        let result = match op {
            FloatOp::Add => format!("(fp.add RNE{})", read(format)),
            FloatOp::Multiply => format!("(fp.mul RNE{})", read(format)),
            FloatOp::Divide => format!("(fp.div RNE{})", read(format)),
            FloatOp::SquareRoot => format!("(fp.sqrt RNE{})", read(format)),
            FloatOp::MultiplyAdd => format!("(fp.fma RNE{})", read(format)),
            FloatOp::Round(how) => format!("(fp.roundToIntegral {}{})", mode(how), read(format)),
            FloatOp::Convert(from, how) => format!("({} {}{})", to(format), mode(how), read(from)),
            FloatOp::FromInteger => {
                format!(
                    "({} RNE {})",
                    to(format),
                    self.at(operands[0], self.full_width(operands[0]).max(2))
                )
            }
            FloatOp::ToInteger(bits) => {
                return format!("((_ fp.to_sbv {bits}) RTZ{})", read(format));
            }
        };
        let quiet = (power_of_two(format.exponent + 1) - 1) << (format.fraction - 1);
        let nan = format!("(bvor {any} {})", literal(&quiet, format.bits()));
        format!("(let ((r {result})) (ite (fp.isNaN r) {nan} (fp.to_ieee_bv r)))")
    }
}
