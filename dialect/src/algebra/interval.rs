//! The numbers that an integer can be.

use kerf_ir::{AffineExpr, AffineOp, Op, Type, Value};

use super::{Expr, gcd};
use crate::affine::MapOp;
use crate::{HasOpcode, Opcode, Size, linalg, scf};

/// How many values one question looks at. What lies beyond them may be anything.
const FUEL: u32 = 48;

/// The signed numbers `low`, `low + step`, … up to `high`. Where a value is poison, it says nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The least.
    pub low: i128,
    /// The greatest.
    pub high: i128,
    /// Zero if there is only one.
    step: u64,
}

impl From<i64> for Interval {
    fn from(number: i64) -> Self {
        Self { low: number.into(), high: number.into(), step: 0 }
    }
}

impl Interval {
    /// That of an integer of at most 64 bits, or of an index.
    pub fn of(value: Value<'_>) -> Option<Self> {
        Reader { fuel: FUEL }.value(value)
    }

    /// That of an offset, a size or a bound.
    pub fn of_size(size: Size<'_>) -> Option<Self> {
        Reader { fuel: FUEL }.size(size)
    }

    /// That of an affine expression, and whether it may wrap around on the way to a quotient or a remainder.
    pub fn of_affine(expr: &AffineExpr, dims: &[Value<'_>], symbols: &[Value<'_>]) -> (Self, bool) {
        let mut rounds_wrapped = false;
        (Reader { fuel: FUEL }.affine(expr, dims, symbols, &mut rounds_wrapped), rounds_wrapped)
    }

    /// The number, if there is only one.
    pub fn constant(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low as i64)
    }

    /// Whether a signed integer of so many bits can hold all of it.
    pub fn fits(self, bits: u32) -> bool {
        -(1 << (bits - 1)) <= self.low && self.high < 1 << (bits - 1)
    }

    /// Whether it has no number in common with `other`.
    pub fn misses(self, other: Self) -> bool {
        let step = u128::from(gcd(self.step, other.step));
        self.high < other.low
            || other.high < self.low
            || !self.low.abs_diff(other.low).is_multiple_of(step)
    }

    fn new(low: i128, high: i128, step: u128) -> Self {
        let step = u64::try_from(step).unwrap_or(1).max(1);
        let high = high.max(low);
        let high = high - (high.abs_diff(low) % u128::from(step)) as i128;
        Self { low, high, step: if low == high { 0 } else { step } }
    }

    fn all(bits: u32) -> Self {
        Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1, 1)
    }

    /// Its numbers from `low` to `high`. If there are none, the code does not run and any will do.
    fn within(self, low: i128, high: i128) -> Self {
        let step = i128::from(self.step.max(1));
        let first = if low > self.low { low + (self.low - low).rem_euclid(step) } else { self.low };
        if first > high.min(self.high) {
            self
        } else {
            Self::new(first, high.min(self.high), step as u128)
        }
    }

    /// What is left of it in so many bits. Only a step that is a power of two survives wrapping.
    fn wrapped(self, bits: u32) -> Self {
        let (all, step) = (Self::all(bits), 1i128 << self.step.trailing_zeros().min(bits));
        if self.fits(bits) {
            self
        } else {
            Self::new(
                all.low + (self.low.rem_euclid(step) - all.low).rem_euclid(step),
                all.high,
                step as u128,
            )
        }
    }

    fn either(self, other: Self) -> Self {
        let step = gcd(gcd(self.step, other.step), self.low.abs_diff(other.low) as u64);
        Self::new(self.low.min(other.low), self.high.max(other.high), step.into())
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high, gcd(self.step, other.step).into())
    }

    fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    fn times(self, other: Self) -> Self {
        let ends = [
            self.low * other.low,
            self.low * other.high,
            self.high * other.low,
            self.high * other.high,
        ];
        let step = match (self.step, other.step) {
            (0, step) => self.low.unsigned_abs() * u128::from(step),
            (step, 0) => other.low.unsigned_abs() * u128::from(step),
            _ => 1,
        };
        Self::new(
            ends.into_iter().fold(i128::MAX, i128::min),
            ends.into_iter().fold(i128::MIN, i128::max),
            step,
        )
    }

    /// `by` must be positive, here and in [`Self::modulo`].
    fn floor_divided(self, by: Self) -> Self {
        let ends = |end: i128| [end.div_euclid(by.low), end.div_euclid(by.high)];
        let is_exact = by.step == 0 && i128::from(self.step) % by.low == 0;
        let step = if is_exact { i128::from(self.step) / by.low } else { 1 };
        let ([a, b], [c, d]) = (ends(self.low), ends(self.high));
        Self::new(a.min(b), c.max(d), step as u128)
    }

    fn modulo(self, by: Self) -> Self {
        match self.floor_divided(by).constant() {
            Some(whole) if whole == 0 || by.step == 0 => {
                self.plus(by.times(whole.into()).negated())
            }
            _ => {
                let step = if by.step == 0 { gcd(self.step, by.low as u64) } else { 1 };
                Self::new(self.low.rem_euclid(step.into()), by.high - 1, step.into())
            }
        }
    }

    fn least(self, other: Self) -> Self {
        match () {
            () if self.high <= other.low => self,
            () if other.high <= self.low => other,
            () => self.either(other).within(i128::MIN, self.high.min(other.high)),
        }
    }

    fn greatest(self, other: Self) -> Self {
        self.negated().least(other.negated()).negated()
    }
}

fn width(ty: Type<'_>) -> Option<u32> {
    ty.is_int_or_index().then(|| ty.bits())?.filter(|bits| (1..=64).contains(bits))
}

/// The bounds of the loop whose counter `value` is.
fn steps_of(value: Value<'_>) -> Option<scf::Steps<'_>> {
    let op = value.argument_of()?.parent();
    let is_signed = !scf::For::of(op).is_some_and(scf::For::is_unsigned);
    scf::Steps::of(op).filter(|_| is_signed)?.get(value.index()).copied()
}

struct Reader {
    fuel: u32,
}

impl Reader {
    fn size(&mut self, size: Size<'_>) -> Option<Interval> {
        match size {
            Size::Constant(number) => Some(number.into()),
            Size::Value(value) => self.value(value),
        }
    }

    fn value(&mut self, value: Value<'_>) -> Option<Interval> {
        let bits = width(value.ty())?;
        let known = value.constant_int().map(Interval::from).or_else(|| {
            self.fuel = self.fuel.checked_sub(1)?;
            match value.defining_op() {
                Some(op) => self.result(op, bits),
                None => self.counter(steps_of(value)?),
            }
        });
        Some(known.map_or(Interval::all(bits), |known| known.wrapped(bits)))
    }

    fn counter(&mut self, steps: scf::Steps<'_>) -> Option<Interval> {
        let (start, end, step) =
            (self.size(steps.start)?, self.size(steps.end)?, self.size(steps.step)?);
        let step = gcd(start.step, gcd(step.step, step.low.unsigned_abs() as u64));
        Some(Interval::new(start.low, end.high - 1, step.into()))
    }

    /// The exact result, before it is cut to so many bits.
    fn result(&mut self, op: Op<'_>, bits: u32) -> Option<Interval> {
        use Opcode::*;
        if let Some(op) = MapOp::of(op) {
            let (map, operands) = (op.map(), op.operands());
            let (dims, symbols) = operands.split_at(map.dims);
            let results =
                map.results.iter().map(|result| self.affine(result, dims, symbols, &mut false));
            return results.reduce(if op.is(AffineMax) {
                Interval::greatest
            } else {
                Interval::least
            });
        }
        let opcode = op.opcode().as_arith();
        match opcode {
            Dim | MemRefDim => {
                let extent = Expr::from(op.result(0));
                let known = extent
                    .value()
                    .filter(|&size| size != op.result(0))
                    .and_then(|size| self.value(size));
                return Some(known.unwrap_or(Interval::all(64)).within(0, i64::MAX.into()));
            }
            LinalgIndex => {
                let extent = linalg::Generic::of(op.parent()?)?
                    .static_extents()
                    .get(linalg::Index::of(op)?.dim())
                    .copied()?;
                return Some(Interval::new(0, i128::from(extent.unwrap_or(i64::MAX)) - 1, 1));
            }
            Select => return Some(self.value(op.operand(1))?.either(self.value(op.operand(2))?)),
            _ if op.result_count() != 1
                || !matches!(op.operand_count(), 1 | 2)
                || !matches!(op.dialect(), "arith" | "index") =>
            {
                return None;
            }
            _ => {}
        }
        let a = self.value(op.operand(0))?;
        let b = if op.operand_count() == 2 { self.value(op.operand(1))? } else { a };
        let power = b
            .constant()
            .filter(|by| (0..i64::from(bits.min(63))).contains(by))
            .map(|by| Interval::from(1 << by));
        let are_natural = a.low >= 0 && b.low >= 0;
        Some(match opcode {
            ExtSI | TruncI | IndexCast => a,
            ExtUI | IndexCastUI if a.low >= 0 => a,
            ExtUI | IndexCastUI => Interval::new(0, (1 << width(op.operand(0).ty())?) - 1, 1),
            AddI => a.plus(b),
            SubI if op.result(0).ty().is_index() => {
                self.ahead_of_counter(a.plus(b.negated()).wrapped(64), &Expr::from(op.result(0)))
            }
            SubI => a.plus(b.negated()),
            MulI => a.times(b),
            ShlI => a.times(power?),
            ShrSI => a.floor_divided(power?),
            ShrUI if are_natural => a.floor_divided(power?),
            FloorDivSI if b.low > 0 => a.floor_divided(b),
            DivSI | DivUI if are_natural && b.low > 0 => a.floor_divided(b),
            CeilDivSI | CeilDivUI if are_natural && b.low > 0 => {
                a.negated().floor_divided(b).negated()
            }
            RemSI | RemUI if are_natural && b.low > 0 => a.modulo(b),
            RemUI if b.low >= 0 => Interval::new(0, b.high - 1, 1),
            AndI if b.low >= 0 => Interval::new(0, b.high, 1),
            AndI if a.low >= 0 => Interval::new(0, a.high, 1),
            MinSI => a.least(b),
            MaxSI => a.greatest(b),
            MinUI if are_natural => a.least(b),
            MaxUI if are_natural => a.greatest(b),
            MinUI if b.low >= 0 => Interval::new(0, b.high, 1),
            _ => return None,
        })
    }

    fn affine<'m>(
        &mut self,
        expr: &AffineExpr,
        dims: &[Value<'m>],
        symbols: &[Value<'m>],
        rounds_wrapped: &mut bool,
    ) -> Interval {
        let interval = self.exact(expr, dims, symbols, rounds_wrapped).0;
        if !dims.iter().chain(symbols).any(|&input| {
            input.argument_of().is_some_and(|it| it.parent().dialect() == "scf")
                || input.defined_by(Opcode::AffineApply).is_some()
        }) {
            return interval;
        }
        let read = |inputs: &[Value<'m>]| {
            inputs.iter().map(|&input| Expr::from(input)).collect::<Vec<_>>()
        };
        Expr::affine(expr, &read(dims), &read(symbols))
            .map_or(interval, |sum| self.ahead_of_counter(interval, &sum))
    }

    /// An expression's interval, and whether it may have wrapped around since the last division.
    fn exact(
        &mut self,
        expr: &AffineExpr,
        dims: &[Value<'_>],
        symbols: &[Value<'_>],
        rounds_wrapped: &mut bool,
    ) -> (Interval, bool) {
        let all = Interval::all(64);
        let (op, a, b) = match expr {
            AffineExpr::Dim(at) => return (self.value(dims[*at]).unwrap_or(all), false),
            AffineExpr::Symbol(at) => return (self.value(symbols[*at]).unwrap_or(all), false),
            AffineExpr::Constant(number) => return ((*number).into(), false),
            AffineExpr::Binary(op, a, b) => (op, a, b),
        };
        let [(a, a_wraps), (b, b_wraps)] =
            [a, b].map(|side| self.exact(side, dims, symbols, rounds_wrapped));
        let result = match op {
            AffineOp::Add => a.plus(b),
            AffineOp::Mul => a.times(b),
            _ if b.low <= 0 => all,
            AffineOp::Mod => a.modulo(b),
            AffineOp::FloorDiv => a.floor_divided(b),
            AffineOp::CeilDiv => a.negated().floor_divided(b).negated(),
        };
        let rounds = !matches!(op, AffineOp::Add | AffineOp::Mul);
        // Wrapping does not change the low bits.
        let takes_low_bits =
            *op == AffineOp::Mod && b.constant().is_some_and(|it| it > 0 && it.count_ones() == 1);
        *rounds_wrapped |= rounds && !takes_low_bits && (a_wraps || b_wraps);
        (result.wrapped(64), !rounds && (a_wraps || b_wraps || !result.fits(64)))
    }

    /// Narrows the interval of an index that is what a loop has left to do, less a constant.
    fn ahead_of_counter<'m>(&mut self, interval: Interval, index: &Expr<'m>) -> Interval {
        let bounds = |counter: Value<'m>| {
            let steps = steps_of(counter)?;
            let more = index.distance_from(&(Expr::from(steps.end) - &Expr::from(counter)))?;
            let (start, end) = (self.size(steps.start)?, self.size(steps.end)?);
            Some(Interval::new(1, end.high - start.low, 1).plus(more.into()))
                .filter(|it| it.fits(64))
        };
        index
            .symbols()
            .find_map(bounds)
            .map_or(interval, |left| interval.within(left.low, left.high))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Interval;

    /// An interval, and one of its numbers.
    fn member() -> impl Strategy<Value = (Interval, i128)> {
        (-40..40i128, 1..9i128, 0..6i128, 0..6i128).prop_map(|(low, step, before, after)| {
            (Interval::new(low, low + step * (before + after), step as u128), low + step * before)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::with_cases(4000) })]

        #[test]
        fn a_result_lies_in_the_interval_of_the_results((xs, x) in member(), (ys, y) in member()) {
            let mut results = vec![
                (xs.plus(ys), x + y),
                (xs.times(ys), x * y),
                (xs.either(ys), y),
                (xs.least(ys), x.min(y)),
                (xs.greatest(ys), x.max(y)),
                (xs.within(x.min(y), x.max(y)), x),
                (xs.times(ys).wrapped(8), i128::from((x * y) as i8)),
            ];
            if ys.low > 0 {
                results.extend([(xs.floor_divided(ys), x.div_euclid(y)), (xs.modulo(ys), x.rem_euclid(y))]);
            }
            for (interval, result) in results {
                prop_assert!(!interval.misses((result as i64).into()), "{interval:?} lacks {result}");
            }
            prop_assert!(x != y || !xs.misses(ys));
        }
    }
}
