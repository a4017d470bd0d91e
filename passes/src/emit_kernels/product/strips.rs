//! Cuts the rows of a product into strips, each as high as a register tile.
//!
//! A strip lies along one loop. The other loops over rows count *lines*, and strips are numbered
//! through all lines.

use kerf_dialect::Size;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::Builder;

use super::At;
use crate::emit_kernels::nest::Loop;
use crate::scalar::quotient;

pub(super) struct Strips<'m> {
    pub rows: Loop<'m>,
    lines: Vec<Loop<'m>>,
    per_line: Size<'m>,
    /// In all lines.
    pub count: Size<'m>,
    /// The greatest height.
    pub tall: usize,
    /// How many strips of a static line have it. The others have one row less.
    tall_per_line: i64,
}

/// Where a strip starts, and how many rows it has.
pub(super) struct Strip<'m> {
    pub at: At<'m>,
    pub height: Size<'m>,
}

impl<'m> Strips<'m> {
    pub fn new(builder: Builder<'m>, rows: Loop<'m>, lines: Vec<Loop<'m>>, most: usize) -> Self {
        let per_line = quotient(builder, rows.extent.plus(builder, most as i64 - 1), most as i64);
        let (tall, tall_per_line) = match rows.extent.extent().zip(per_line.extent()) {
            Some((extent, strips)) => ((extent - 1) / strips + 1, (extent - 1) % strips + 1),
            None => (most as i64, 0),
        };
        let count = lines.iter().fold(per_line, |count, each| count.times(builder, each.extent));
        Self { rows, lines, per_line, count, tall: tall as usize, tall_per_line }
    }

    pub fn is_dynamic(&self) -> bool {
        self.rows.extent.extent().is_none()
    }

    /// The strip with this number, from the first row at `at`.
    pub fn locate(&self, at: &At<'m>, number: Size<'m>) -> Strip<'m> {
        let (builder, mut at, mut rest) = (at.builder, at.clone(), number);
        let mut take = |extent: Size<'m>, is_last: bool| -> Size<'m> {
            if is_last || extent == 1.into() {
                return if is_last { rest } else { 0.into() };
            }
            let [whole, extent] = [rest, extent].map(|size| size.materialize(builder));
            rest = builder.divui(whole, extent).into();
            builder.remui(whole, extent).into()
        };
        let within = take(self.per_line, self.lines.is_empty());
        for (level, each) in self.lines.iter().enumerate().rev() {
            at = at.moved(each, take(each.extent, level == 0));
        }

        let tall = self.tall as i64;
        let (first, height) = match self.per_line.extent() {
            Some(strips) if strips == self.tall_per_line => {
                (within.times(builder, tall), tall.into())
            }
            Some(_) => {
                let [within, tall_ones] =
                    [within, self.tall_per_line.into()].map(|it| it.materialize(builder));
                let is_tall = builder.compare(within, Compare::Slt, tall_ones);
                let first = Size::from(within)
                    .times(builder, tall - 1)
                    .plus(builder, builder.minsi(within, tall_ones));
                (
                    first,
                    builder.select(is_tall, builder.index(tall), builder.index(tall - 1)).into(),
                )
            }
            None => {
                let first = within.times(builder, tall);
                let left = self.rows.extent.minus(builder, first).materialize(builder);
                (first, builder.minsi(builder.index(tall), left).into())
            }
        };
        Strip { at: at.moved(&self.rows, first), height }
    }

    /// Calls `tile` with the start of each row, once for each height that needs code of its own.
    ///
    /// A dynamic strip of several rows always has the greatest height, and repeats its last row.
    pub fn for_each_height(&self, strip: &Strip<'m>, tile: impl Fn(&[At<'m>])) {
        let builder = strip.at.builder;
        let rows = |inside: Builder<'m>, count: usize| {
            let row = |row: usize| {
                let row = match self.is_dynamic() && row > 1 {
                    true => inside
                        .minsi(
                            inside.index(row as i64),
                            strip.height.minus(inside, 1).materialize(inside),
                        )
                        .into(),
                    false => Size::from(row as i64),
                };
                strip.at.within(inside).moved(&self.rows, row)
            };
            tile(&(0..count).map(row).collect::<Vec<_>>());
        };
        let short = if self.is_dynamic() { 1 } else { self.tall - 1 };
        let Size::Value(height) = strip.height else { return rows(builder, self.tall) };
        if short == self.tall {
            return rows(builder, short);
        }
        let is_tall = builder.compare(height, Compare::Sgt, builder.index(short as i64));
        builder.either(is_tall, |inside, is_tall| {
            rows(inside, if is_tall { self.tall } else { short })
        });
    }
}
