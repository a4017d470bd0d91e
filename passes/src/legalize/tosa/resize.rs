//! Resampling an image.

use kerf_dialect::Size;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Result, Type, Value};

use super::loops::{Iteration, tabulate};
use super::number::{Number, accumulator};
use super::operator::Operator;
use super::shapes::exact_quotient;

const MAX_EXTENT: i64 = 16383;
const MAX_NUMERATOR: i64 = 2048;

/// Output `i` samples the input at `(i · denominator + offset) / numerator`.
struct Axis<'m> {
    input: Size<'m>,
    output: Size<'m>,
    numerator: Size<'m>,
    denominator: Size<'m>,
    offset: Size<'m>,
}

/// A position between two neighbours in the input.
struct Sample<'m> {
    neighbours: [Number<'m>; 2],
    /// How far it is past the first, where the second is `unit` away.
    distance: Number<'m>,
    unit: Number<'m>,
}

impl<'m> Axis<'m> {
    fn new(op: Operator<'m>, input: Size<'m>, parameters: [Size<'m>; 4]) -> Result<Self> {
        let (builder, [numerator, denominator, offset, border]) = (op.builder, parameters);
        let within = |name: &str, size, least: Size<'m>, greatest: Size<'m>| {
            op.require(size, Compare::Sge, least, &format!("{name} is {{0}}, below {{1}}"))?;
            op.require(size, Compare::Sle, greatest, &format!("{name} is {{0}}, above {{1}}"))
        };
        let times = |factor: i64| numerator.times(builder, factor);
        let below = |factor| times(factor).minus(builder, 1);
        within("the input's extent", input, 1.into(), MAX_EXTENT.into())?;
        within("the scale's numerator", numerator, 1.into(), MAX_NUMERATOR.into())?;
        within("the scale's denominator", denominator, 1.into(), below(16))?;
        within("the offset", offset, times(-1), below(16))?;
        within("the border", border, times(-16), below(1))?;

        let span = input.minus(builder, 1).times(builder, numerator);
        let span = span.minus(builder, offset).plus(builder, border);
        op.require(span, Compare::Sge, 0, "the offset and the border leave no pixel")?;
        let output =
            exact_quotient(op, span, denominator, "the scale's denominator")?.plus(builder, 1);
        within("the result's extent", output, 1.into(), MAX_EXTENT.into())?;
        Ok(Self { input, output, numerator, denominator, offset })
    }

    fn sample(&self, each: &Iteration<'m>, dim: usize) -> Sample<'m> {
        // One pixel is added so that the division, which must round down, sees nothing negative.
        let counter = each.counter(dim).to(Type::int(each.builder.context(), 32));
        let unit = counter.like(self.numerator);
        let position = counter * self.denominator + self.offset + unit;
        let after = position.combine(Opcode::DivUI, unit);
        let last = counter.like(self.input) - 1;
        let neighbours = [(after - 1).max(0).min(last), after.min(last)];
        Sample { neighbours, distance: position - after * unit, unit }
    }
}

impl<'m> Sample<'m> {
    fn nearest(&self) -> Number<'m> {
        (self.distance * 2).is_less(self.unit).select(self.neighbours[0], self.neighbours[1])
    }

    /// The neighbours' weights. They add up to 1 for floats, and to `unit` for integers.
    fn weights(&self, ty: Type<'m>) -> [Number<'m>; 2] {
        let (distance, unit) = (self.distance.to(ty), self.unit.to(ty));
        if ty.is_float() {
            let fraction = distance / unit;
            [fraction.like(1) - fraction, fraction]
        } else {
            [unit - distance, distance]
        }
    }
}

pub(super) fn resize<'m>(
    op: Operator<'m>,
    [scale, offset, border]: [&[Size<'m>]; 3],
) -> Result<Value<'m>> {
    let input = op.input(0, 4)?;
    let mut sizes = op.sizes(input);
    let axis = |at: usize| {
        Axis::new(op, sizes[at + 1], [scale[2 * at], scale[2 * at + 1], offset[at], border[at]])
    };
    let (rows, columns) = (axis(0)?, axis(1)?);
    for (dim, axis) in [(1, &rows), (2, &columns)] {
        // MLIR lets an extent of 1 broadcast to whatever the result's type says.
        let declared = op.result(0).ty().extent(dim).filter(|_| axis.input == 1.into());
        sizes[dim] = declared.map_or(axis.output, Size::from);
    }
    let total = accumulator(op.builder, &[input.ty(), op.element()]);
    Ok(tabulate(op.builder, &[], &sizes, op.element(), |each| {
        let (y, x) = (rows.sample(each, 1), columns.sample(each, 2));
        let pixel = |y, x| each.read(input, &[each.counter(0), y, x, each.counter(3)]);
        if !op.has_mode("mode", "BILINEAR") {
            return pixel(y.nearest(), x.nearest());
        }
        let (of_y, of_x) = (y.weights(total), x.weights(total));
        let term = |i: usize, j: usize| {
            pixel(y.neighbours[i], x.neighbours[j]).to(total) * of_y[i] * of_x[j]
        };
        term(0, 0) + term(0, 1) + term(1, 0) + term(1, 1)
    }))
}
