//! How far a correct compiler may move each float.
//!
//! Most ops have one right result, and so an error bound of 0. Reductions, transcendentals and
//! `fastmath` add to the bound, and every later op propagates it by being tried at both ends of its
//! operands' ranges. A tolerance thus follows cancellation, and only the elements that depend on such
//! an op get one. An infinite bound means any value; an integer's bound is that or 0.
//!
//! Whole numbers of one sign add up to the same in every order, for as long as their total has all
//! its digits. Such a sum's bound is waived, and applies only if the sum goes into an inexact one.

use half::bf16;
use kerf_ir::{Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Function, Outcome, ScalarOp, Signature, float};
use crate::data::{Element, Format, Scalar};

/// The error of a transcendental, in multiples of epsilon times the result.
const TRANSCENDENTAL: f64 = 8.0;
/// The error of an op that may be regrouped or fused, in multiples of epsilon times its terms.
const REGROUPED: f64 = 2.0;
/// The error bound that lets a zero change its sign.
pub(crate) const EITHER_ZERO: f32 = f32::from_bits(1);

/// Whether a run works out error bounds.
#[derive(Clone, Copy)]
pub(crate) enum ErrorBounds {
    Ignored,
    Tracked {
        /// The number of terms in the reduction that is running.
        terms: f64,
    },
}

impl ErrorBounds {
    /// The same within a reduction of this many terms.
    pub fn over(self, terms: f64) -> Self {
        match self {
            Self::Ignored => Self::Ignored,
            Self::Tracked { .. } => Self::Tracked { terms },
        }
    }
}

/// The ways in which a compiler may depart from an op's exact result.
#[derive(Clone, Copy, Default)]
pub(super) struct Relaxations {
    is_transcendental: bool,
    is_regrouped: bool,
    is_sum: bool,
    is_product: bool,
    /// The operand that holds a reduction's running value.
    accumulator: Option<usize>,
    /// The terms of a contraction that may take this sum's other operand as its start.
    joined_terms: f64,
    ignores_zero_signs: bool,
    picks_either_zero: bool,
    /// The result shows the sign or payload of a NaN, which are not fixed.
    exposes_nan: bool,
    /// The ends of a wide range say nothing about its middle.
    is_periodic: bool,
}

impl Relaxations {
    pub fn of(op: &Signature<'_>) -> Self {
        let is_arithmetic = matches!(op.name, "addf" | "subf" | "mulf" | "divf" | "sqrt" | "fma");
        let may_regroup = ["reassoc", "contract", "arcp", "afn"].iter().any(|f| op.is_fast(f));
        Self {
            is_transcendental: op.name == "fpowi" || float::transcendental(op.name, 0).is_some(),
            is_regrouped: may_regroup && (is_arithmetic || matches!(op.name, "extf" | "truncf")),
            is_sum: matches!(op.name, "addf" | "subf" | "fma"),
            is_product: op.name == "mulf",
            accumulator: None,
            joined_terms: 0.0,
            ignores_zero_signs: op.is_fast("nsz"),
            picks_either_zero: matches!(op.name, "maxnumf" | "minnumf" | "clampf"),
            exposes_nan: matches!(op.name, "bitcast" | "copysign"),
            is_periodic: matches!(op.name, "sin" | "cos" | "sincos" | "tan" | "remf"),
        }
    }

    pub fn reducing(self, accumulator: Option<usize>) -> Self {
        if self.is_sum || self.is_product {
            Self { is_regrouped: true, accumulator, ..self }
        } else {
            self
        }
    }

    /// Whether whole operands and a whole result make the op exact in every grouping.
    fn keeps_counts(self, operands: [f64; 3], result: f64) -> bool {
        match self.accumulator.map(|number| operands[number]) {
            Some(running) => self.is_sum && (result - running) * running >= 0.0,
            None => self.is_product || self.is_sum && !self.is_regrouped,
        }
    }

    /// Whether it depends on the grouping if something overflows, or a product underflows.
    fn may_leave_range(self, format: Format, operands: [f64; 3], result: f64, terms: f64) -> bool {
        if !result.is_finite() && operands.iter().all(|operand| operand.is_finite()) {
            return true;
        }
        let Some(accumulator) = self.accumulator.filter(|_| !result.is_nan()) else { return false };
        // Another order may bring the running value and many terms like this one together.
        let extreme = |(number, operand): (usize, &f64)| {
            let (size, times) =
                (operand.abs(), if number == accumulator { 2.0 } else { terms + 1.0 });
            let together = if self.is_sum { size * times } else { size.powf(times) };
            let underflows = self.is_product && together < format.least_normal();
            size != 0.0 && size.is_finite() && (together > format.greatest() || underflows)
        };
        operands.iter().enumerate().any(extreme)
    }

    /// Adds the freedom that `op` has if it lies in the body of a reduction.
    pub fn at(self, op: Op<'_>) -> Self {
        let running = if self.is_sum || self.is_product { running_values(op) } else { Vec::new() };
        if running.is_empty() {
            let joined = joined_terms(op);
            return joined.map_or(self, |joined_terms| Self {
                is_regrouped: true,
                joined_terms,
                ..self
            });
        }
        self.reducing(op.operands().iter().position(|&value| depends_on(value, &running)))
    }
}

/// Upstream folds an addition into the start of the contraction before it. This gives about the most
/// terms that the contraction has, if `op` is such an addition.
fn joined_terms(op: Op<'_>) -> Option<f64> {
    let sum = op.parent().filter(|it| it.is("linalg.add")).or(op.is("arith.addf").then_some(op))?;
    let is_contraction = |it: &Op<'_>| {
        it.is("vector.contract")
            || it.dialect() == "linalg"
                && (it.name().contains("matmul") || it.is("linalg.contract"))
    };
    let contraction =
        sum.operands().into_iter().filter_map(Value::defining_op).find(is_contraction)?;
    let extents = contraction.operand(0).ty().shape()?;
    Some(extents.into_iter().flatten().max().unwrap_or(1) as f64)
}

/// The block arguments that hold running values, if `op` lies in the body of a reduction.
fn running_values(op: Op<'_>) -> Vec<Value<'_>> {
    let outside_branches = op.ancestors().find(|op| !op.parent().is_some_and(|it| it.is("scf.if")));
    let Some(block) = outside_branches.and_then(Op::block) else { return Vec::new() };
    if block.parent().is("scf.reduce") {
        return vec![block.argument(0)];
    }
    let maps = block.parent().indexing_maps().unwrap_or_default();
    let outputs = maps.iter().zip(block.arguments()).rev().take(block.yielded().len());
    let omits = |map: &kerf_ir::AffineMap, dim| !map.results.iter().any(|each| each.mentions(dim));
    let reduced = outputs.filter(|(map, _)| (0..map.dims).any(|dim| omits(map, dim)));
    reduced.map(|(_, argument)| argument).collect()
}

/// Whether `value` is computed from one of `roots`, which are arguments of one block.
pub(crate) fn depends_on<'m>(value: Value<'m>, roots: &[Value<'m>]) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if roots.contains(&value) {
            return true;
        }
        let is_inside = |op: &Op<'m>| op.ancestors().any(|op| op.block() == roots[0].block());
        if let Some(op) = value.defining_op().filter(is_inside).filter(|_| seen.insert(value)) {
            pending.extend(op.operands());
            let arms = op.blocks().filter(|_| op.is("scf.if"));
            pending.extend(arms.map(|arm| arm.yielded_at(value.index())));
        }
    }
    false
}

impl ScalarOp {
    /// The result that has these `bits`.
    pub(super) fn with_error_bound(
        &self,
        function: &Function,
        of: [Scalar; 3],
        bits: u64,
        terms: f64,
    ) -> Scalar {
        let Element::Float(format) = self.result else {
            return Scalar {
                error_bound: self.inherited_error_bound(function, of, bits) as f32,
                ..Scalar::new(bits)
            };
        };
        let (relaxations, result) = (self.relaxations, format.decode(bits));
        let values = std::array::from_fn(|number| match self.operands.get(number) {
            Some(Element::Float(format)) => format.decode(of[number].bits),
            _ => 0.0,
        });
        let is_exact = relaxations.keeps_counts(values, result)
            && is_count(format, result, 0.0)
            && (0..3).all(|number| is_count(format, values[number], of[number].error_bound));
        let due = of.map(|it| Scalar { error_bound: it.error_bound + it.waived.to_f32(), ..it });
        if is_exact && result != 0.0 {
            // It has no more terms that are not zero than its own size.
            let own = if relaxations.accumulator.is_some() { terms.min(result.abs()) } else { 0.0 };
            let own = REGROUPED * format.epsilon() * own * result.abs();
            let waived = bf16::from_f64(own.max(self.inherited_error_bound(function, due, bits)));
            return Scalar { waived, ..Scalar::new(bits) };
        }
        let may_join_sums = !is_exact && (relaxations.is_regrouped || relaxations.is_sum);
        let mut error_bound =
            self.inherited_error_bound(function, if may_join_sums { due } else { of }, bits);
        error_bound += match is_exact {
            true if relaxations.is_regrouped && relaxations.is_sum
                || relaxations.ignores_zero_signs =>
            {
                EITHER_ZERO.into()
            }
            true => 0.0,
            false => self.own_error_bound(format, values, result, terms),
        };
        // An operand that may be either zero may be the one that is picked.
        if self.relaxations.picks_either_zero
            && result == 0.0
            && of.iter().any(|operand| operand.error_bound > 0.0)
        {
            error_bound = error_bound.max(EITHER_ZERO.into());
        }
        with_bound(format, bits, error_bound)
    }

    /// What the op itself adds.
    fn own_error_bound(&self, format: Format, operands: [f64; 3], result: f64, terms: f64) -> f64 {
        let relaxations = self.relaxations;
        let [a, b, _] = operands;
        if relaxations.is_regrouped && relaxations.may_leave_range(format, operands, result, terms)
        {
            return f64::INFINITY;
        }
        if !result.is_finite() {
            return 0.0;
        }
        if relaxations.is_transcendental {
            // In a format of a few bits that many would allow any result.
            let epsilons = if format.bits() < 16 { 1.0 } else { TRANSCENDENTAL };
            return epsilons * format.epsilon() * result.abs() + format.least_normal();
        }
        if relaxations.is_regrouped {
            // In another order, each term may pass through every addition of the sum.
            let size = match relaxations.accumulator.map(|number| operands[number]) {
                _ if !relaxations.is_sum => result.abs(),
                Some(running) => running.abs() + terms * (result - running).abs(),
                None => (result.abs() + a.abs() + b.abs()) * (1.0 + relaxations.joined_terms),
            };
            return REGROUPED * format.epsilon() * (size + format.least_normal());
        }
        let zeros_differ = a == 0.0 && b == 0.0 && a.to_bits() != b.to_bits();
        let is_either =
            relaxations.ignores_zero_signs || relaxations.picks_either_zero && zeros_differ;
        if result == 0.0 && is_either { EITHER_ZERO.into() } else { 0.0 }
    }

    /// How far the result moves as the operands move within their error bounds.
    fn inherited_error_bound(&self, function: &Function, operands: [Scalar; 3], bits: u64) -> f64 {
        let widest = operands.iter().map(|operand| operand.error_bound).fold(0.0, f32::max);
        if widest == 0.0 && !self.relaxations.exposes_nan && !self.relaxations.ignores_zero_signs {
            return 0.0;
        }
        if widest == f32::INFINITY || self.relaxations.is_periodic && widest > 0.25 {
            return f64::INFINITY;
        }
        let [first, second, third] = std::array::from_fn(|n| self.candidates(operands, n));
        let mut error_bound = 0f64;
        for &a in &first {
            for &b in &second {
                for &c in &third {
                    error_bound = error_bound.max(match function([a, b, c]) {
                        Outcome::Value(other) => distance(self.result, bits, other),
                        _ => f64::INFINITY,
                    });
                }
            }
        }
        error_bound
    }

    /// The values of one operand at which a result can be extreme.
    fn candidates(&self, operands: [Scalar; 3], number: usize) -> SmallVec<[u64; 6]> {
        let Scalar { bits, error_bound, .. } = operands[number];
        let Some(&Element::Float(format)) = self.operands.get(number) else {
            return SmallVec::from_elem(bits, 1);
        };
        let (value, error_bound) = (format.decode(bits), f64::from(error_bound));
        let mut values = SmallVec::<[f64; 6]>::new();
        if value.is_nan() && self.relaxations.exposes_nan {
            return SmallVec::from_slice(&[bits, bits ^ (1 << (format.bits() - 1))]);
        } else if value.is_finite() && (error_bound > 0.0 || self.relaxations.ignores_zero_signs) {
            values.extend([value - error_bound, value + error_bound]);
            if value.abs() <= error_bound {
                values.extend([0.0, -0.0]);
            }
            // A comparison turns where its operands meet.
            if self.result == Element::Int(1) && number < 2 {
                let other = format.decode(operands[1 - number].bits);
                values.extend(
                    other
                        .is_finite()
                        .then(|| other.clamp(value - error_bound, value + error_bound)),
                );
            }
        } else {
            return SmallVec::from_elem(bits, 1);
        }
        values.into_iter().filter_map(|value| format.encode(value)).collect()
    }
}

/// A float with this error bound, or with any value if the bound reaches past the finite ones.
pub(super) fn with_bound(format: Format, bits: u64, error_bound: f64) -> Scalar {
    let value = format.decode(bits);
    let error_bound = match error_bound {
        0.0 => 0.0,
        _ if value.is_finite() && value.abs() + error_bound > format.greatest() => f32::INFINITY,
        _ => (error_bound as f32).next_up(),
    };
    Scalar { error_bound, ..Scalar::new(bits) }
}

/// Whether a value is a whole number that has all its digits, and is exact but for a zero's sign.
pub(super) fn is_count(format: Format, value: f64, error_bound: f32) -> bool {
    let is_settled = error_bound == 0.0 || value == 0.0 && error_bound < f32::MIN_POSITIVE;
    is_settled && value.fract() == 0.0 && value.abs() < 2.0 / format.epsilon()
}

/// Whether an element's error bound would hide that it has been halved or doubled.
pub(crate) fn error_bound_hides_value(element: Element, scalar: Scalar) -> bool {
    let error_bound = f64::from(scalar.error_bound);
    match element {
        Element::Int(_) => error_bound > 0.0,
        Element::Float(format) => {
            let negligible = 2.0 * format.least_normal().max(f32::MIN_POSITIVE.into());
            error_bound.is_infinite()
                || error_bound > negligible && error_bound >= format.decode(scalar.bits).abs() / 2.0
        }
    }
}

/// Zero only for the same bits, or for two NaNs.
fn distance(element: Element, a: u64, b: u64) -> f64 {
    match element {
        _ if a == b => 0.0,
        Element::Int(_) => f64::INFINITY,
        Element::Float(format) => match (format.decode(a), format.decode(b)) {
            (a, b) if a.is_nan() && b.is_nan() => 0.0,
            (a, b) if a.is_nan() || b.is_nan() => f64::INFINITY,
            (a, b) => (a - b).abs().max(EITHER_ZERO.into()),
        },
    }
}

/// Whether a correct compiler may give `found` for `expected`.
pub(crate) fn within_error_bound(element: Element, expected: Scalar, found: u64) -> bool {
    distance(element, expected.bits, found) <= expected.error_bound.into()
}
