//! The ops of `arith`, `math` and `index` on single numbers.

mod convert;
mod error_bound;
mod float;
mod integer;
pub(crate) mod llvm;
mod sum;
pub(crate) mod wide;

use kerf_ir::{List, Op};

use self::error_bound::Relaxations;
pub(crate) use self::error_bound::{
    EITHER_ZERO, ErrorBounds, depends_on, error_bound_hides_value, within_error_bound,
};
pub(crate) use self::sum::{FloatSum, Real};
use crate::data::{Element, Scalar, State};
use crate::fault::{Fault, Result};

/// What an op makes of the bits of defined operands.
enum Outcome {
    Value(u64),
    Poison,
    /// Undefined behaviour.
    Trap(&'static str),
}

impl From<Option<u64>> for Outcome {
    fn from(bits: Option<u64>) -> Self {
        bits.map_or(Self::Poison, Self::Value)
    }
}

type Function = Box<dyn Fn([u64; 3]) -> Outcome>;

/// Everything that picks a scalar function. `index` and `llvm` ops go by the names of their `arith` twins.
pub(crate) struct Signature<'a> {
    /// The op's own name, for messages.
    pub op: &'a str,
    /// The name without its dialect.
    pub name: &'a str,
    pub operands: List<Element>,
    pub result: Element,
    /// Which result, of an op that has two.
    pub number: usize,
    /// The words of the overflow and fastmath flags, and `exact`.
    pub flags: String,
    /// The predicate of a comparison, or a rounding mode.
    pub variant: i64,
}

impl<'a> Signature<'a> {
    /// An op without flags whose operands and result have one type.
    pub fn plain(name: &'a str, arity: usize, element: Element) -> Self {
        let operands = List::from_elem(element, arity);
        Self {
            op: name,
            name,
            operands,
            result: element,
            number: 0,
            flags: String::new(),
            variant: 0,
        }
    }

    fn of(op: Op<'a>, number: usize) -> Result<Self> {
        let operands = op.operands().into_iter().map(|value| Element::of(value.ty()));
        Ok(Self {
            op: op.name(),
            name: name_of(op),
            operands: operands.collect::<Result<_>>()?,
            result: Element::of(op.result(number).ty())?,
            number,
            flags: flags_of(op),
            variant: variant_of(op),
        })
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.split(',').any(|word| word.trim() == flag)
    }

    fn is_fast(&self, flag: &str) -> bool {
        self.has(flag) || self.has("fast")
    }
}

fn name_of(op: Op<'_>) -> &str {
    let name = op.name().split_once('.').map_or("", |(_, name)| name);
    match op.dialect() {
        "index" => integer::arith_twin(name),
        "llvm" => llvm::twin(op.name()).unwrap_or(name),
        _ => name,
    }
}

fn variant_of(op: Op<'_>) -> i64 {
    let variant = ["predicate", "roundingmode", "bit"].iter().find_map(|name| op.attribute(name));
    match op.attribute("pred") {
        Some(predicate) => integer::predicate_number(&predicate.to_string()),
        None => variant.and_then(|variant| variant.as_int()).unwrap_or(0),
    }
}

/// The flags of an op, separated by commas.
pub(crate) fn flags_of(op: Op<'_>) -> String {
    let listed =
        ["fastmath", "fastmathFlags", "overflowFlags"].iter().find_map(|name| op.attribute(name));
    let listed = listed.map(|flags| flags.to_string()).unwrap_or_default();
    let words = listed.split(['<', '>']).nth(1).unwrap_or_default();
    let exact = if op.attribute("isExact").is_some() { "exact" } else { "" };
    format!("{words},{exact},{}", llvm::flags(op))
}

pub(crate) fn has_no_flags(op: Op<'_>) -> bool {
    flags_of(op).split(',').all(|flag| matches!(flag.trim(), "" | "none"))
}

/// One result of an op on numbers.
pub(crate) struct ScalarOp {
    /// `None` for `select`, which passes on an operand as it is.
    function: Option<Function>,
    operands: List<Element>,
    result: Element,
    divides: bool,
    relaxations: Relaxations,
}

impl ScalarOp {
    pub fn new(signature: &Signature<'_>) -> Result<Self> {
        let function = match signature.name {
            "select" => None,
            _ => Some(
                (convert::function(signature))
                    .or_else(|| integer::function(signature))
                    .or_else(|| float::function(signature))
                    .ok_or_else(|| Fault::unsupported(format_args!("the op `{}`", signature.op)))?,
            ),
        };
        Ok(Self {
            function: function.map(|function| float::with_promises(signature, function)),
            operands: signature.operands.clone(),
            result: signature.result,
            divides: integer::divides(signature.name),
            relaxations: Relaxations::of(signature),
        })
    }

    pub fn of(op: Op<'_>, number: usize) -> Result<Self> {
        let scalar = Self::new(&Signature::of(op, number)?)?;
        Ok(Self { relaxations: scalar.relaxations.at(op), ..scalar })
    }

    /// The same op as a step of a reduction whose running value is the first operand.
    pub fn reducing(self) -> Self {
        Self { relaxations: self.relaxations.reducing(Some(0)), ..self }
    }

    /// The step of a reduction, by a name that `vector`, `memref` or LLVM gives to its kind.
    pub fn combining(kind: &str, element: Element, flags: &str) -> Result<Self> {
        let is_float = matches!(element, Element::Float(_));
        let name = match kind {
            "add" | "mul" | "sub" if is_float => &format!("{kind}f"),
            "add" | "mul" | "sub" | "and" | "or" | "xor" | "maxs" | "maxu" | "mins" | "minu" => {
                &format!("{kind}i")
            }
            "fadd" | "fmul" | "fsub" | "fmaximum" | "fminimum" => &format!("{}f", &kind[1..]),
            "fmax" | "fmin" => &format!("{}numf", &kind[1..]),
            "smax" | "smin" | "umax" | "umin" => &format!("{}{}i", &kind[1..], &kind[..1]),
            _ => kind,
        };
        Self::new(&Signature { flags: flags.to_owned(), ..Signature::plain(name, 2, element) })
    }

    /// The conversion that makes `from` a `to` of the same kind, unless they are the same.
    pub fn widening(from: Element, to: Element, is_signed: bool) -> Result<Option<Self>> {
        let name = match from {
            _ if from == to => return Ok(None),
            Element::Float(_) => "extf",
            Element::Int(_) if is_signed => "extsi",
            Element::Int(_) => "extui",
        };
        Self::new(&Signature { result: to, ..Signature::plain(name, 1, from) }).map(Some)
    }

    /// Operands that the op does not have must be defined and exact.
    #[inline]
    pub fn apply(&self, operands: [Scalar; 3], error_bound: ErrorBounds) -> Result<Scalar> {
        let Some(function) = &self.function else { return Ok(select(operands)) };
        let [a, b, c] = operands;
        if self.divides {
            b.decisive("the divisor")?;
            // A dividend without a value may be the least integer, which −1 does not divide.
            let least = 1 << (self.result.bits() - 1);
            if let (false, Outcome::Trap(message)) = (a.is_defined(), function([least, b.bits, 0]))
            {
                return Err(Fault::undefined(message));
            }
        }
        let outcome = function([a.bits, b.bits, c.bits]);
        Ok(match (outcome, a.state.max(b.state).max(c.state), error_bound) {
            (Outcome::Trap(message), ..) => return Err(Fault::undefined(message)),
            // The error bound tells the checker that work went into it, unlike into `tensor.empty`.
            (_, State::Undefined, ErrorBounds::Tracked { .. }) => {
                Scalar { error_bound: f32::INFINITY, ..Scalar::UNDEFINED }
            }
            (_, State::Undefined, _) => Scalar::UNDEFINED,
            (Outcome::Poison, ..) | (_, State::Poison, _) => Scalar::POISON,
            (Outcome::Value(bits), _, ErrorBounds::Ignored) => Scalar::new(bits),
            (Outcome::Value(bits), _, ErrorBounds::Tracked { terms }) => {
                self.with_error_bound(function, operands, bits, terms)
            }
        })
    }

    pub fn apply_to_pair(&self, a: Scalar, b: Scalar, error_bound: ErrorBounds) -> Result<Scalar> {
        self.apply([a, b, Scalar::new(0)], error_bound)
    }
}

fn select([condition, yes, no]: [Scalar; 3]) -> Scalar {
    let chosen = if condition.bits != 0 { yes } else { no };
    if !condition.is_defined() {
        condition
    } else if condition.error_bound > 0.0 && yes != no {
        Scalar { error_bound: f32::INFINITY, ..chosen }
    } else {
        chosen
    }
}
