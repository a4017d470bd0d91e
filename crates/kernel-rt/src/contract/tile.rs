//! The innermost loop of a matrix product: a tile of sums held in registers.
//!
//! Operands are reached through tables of offsets, which lets one kernel read packed copies and any
//! layout in place. The commonest layout does without the two loads per step that they cost.

use super::element::Accumulator;
use super::vector::{Vector, prefetch, prefetch_far};

/// The rows of a register tile.
pub const HEIGHT: usize = 6;
/// Steps in depth per iteration of the loop. Each one prefetches one line of `a` and one of `b`.
pub const UNROLL: usize = 4;

/// A few rows of `a`, to be multiplied with each of `spans`.
pub struct Strip<'a, T> {
    pub a: [*const T; HEIGHT],
    pub out: [*mut T; HEIGHT],
    /// The offset in a row of `a` of each step in depth.
    pub depth: &'a [isize],
    pub spans: &'a [Span<T>],
    /// Whether every span is packed, and the steps of each iteration are consecutive in `a`.
    pub is_regular: bool,
    pub accumulate: bool,
    /// The rows of the strip that comes next.
    pub next_a: [*const T; HEIGHT],
    /// How far from the elements of `b` those lie that this strip should prefetch.
    pub next_b: isize,
}

/// Columns of `b` in evenly spaced panels. Within a panel they lie side by side, in whole vectors.
pub struct Span<T> {
    pub data: *const T,
    pub panel_step: usize,
    /// The offset from a panel's start of each step in depth.
    pub depth: *const isize,
    pub columns: usize,
    /// The offset of each column in a row of the result.
    pub out_columns: *const isize,
    /// Whether those offsets are consecutive.
    pub out_is_run: bool,
}

/// Multiplies `ROWS` rows with panels of `WIDTH` vectors. The tables must stay in bounds.
#[inline(always)]
pub unsafe fn multiply<V: Vector, const ROWS: usize, const WIDTH: usize>(
    strip: &Strip<V::Element>,
) {
    let width = WIDTH * V::LANES;
    for span in strip.spans {
        let (mut panel, whole) = (0, span.columns / width);
        // SAFETY: each tile covers only vectors that the span has.
        unsafe {
            // With few rows it takes several panels to have eight independent sums.
            while ROWS * WIDTH <= 4 && panel + 8 / (ROWS * WIDTH).min(8) <= whole {
                match ROWS {
                    1 => tile::<V, ROWS, 8, WIDTH>(strip, span, panel),
                    _ => tile::<V, ROWS, 4, WIDTH>(strip, span, panel),
                }
                panel += 8 / (ROWS * WIDTH);
            }
            while panel * width < span.columns {
                match (span.columns - panel * width).div_ceil(V::LANES) {
                    1 => tile::<V, ROWS, 1, WIDTH>(strip, span, panel),
                    2 if WIDTH > 2 => tile::<V, ROWS, 2, WIDTH>(strip, span, panel),
                    3 if WIDTH > 3 => tile::<V, ROWS, 3, WIDTH>(strip, span, panel),
                    _ => tile::<V, ROWS, WIDTH, WIDTH>(strip, span, panel),
                }
                panel += 1;
            }
        }
    }
}

/// The `ROWS × VECTORS` sums that start at `panel`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
unsafe fn tile<V: Vector, const ROWS: usize, const VECTORS: usize, const WIDTH: usize>(
    strip: &Strip<V::Element>,
    span: &Span<V::Element>,
    panel: usize,
) {
    let column = panel * WIDTH * V::LANES;
    let b = span.data.wrapping_add(panel * span.panel_step);
    let a = strip.a;
    let (next_a, next_b) = (strip.next_a[panel % HEIGHT], b.wrapping_offset(strip.next_b));
    // SAFETY: every address comes from the tables, which the caller keeps in bounds.
    unsafe {
        let out_columns = span.out_columns.add(column);
        for row in 0..ROWS {
            prefetch(strip.out[row].offset(*out_columns).wrapping_add(VECTORS * V::LANES - 1));
        }
        let mut sums = [[V::zero(); VECTORS]; ROWS];
        let (turns, rest) = strip.depth.as_chunks::<UNROLL>();
        let mut b_depth = span.depth;
        if ROWS > 2 && strip.is_regular {
            let (mut b, width) = (b, WIDTH * V::LANES);
            for &[first, ..] in turns {
                prefetch_far(next_a.wrapping_offset(first));
                prefetch_far(b.wrapping_offset(strip.next_b));
                for at in 0..UNROLL as isize {
                    step::<V, ROWS, VECTORS, WIDTH>(&mut sums, &a, first + at, b, span);
                    b = b.add(width);
                }
            }
            b_depth = b_depth.add(turns.len() * UNROLL);
        } else {
            for turn in turns {
                if ROWS > 2 {
                    prefetch_far(next_a.wrapping_offset(turn[0]));
                    prefetch_far(next_b.wrapping_offset(*b_depth));
                }
                for &in_a in turn {
                    let b = b.wrapping_offset(*b_depth);
                    step::<V, ROWS, VECTORS, WIDTH>(&mut sums, &a, in_a, b, span);
                    b_depth = b_depth.add(1);
                }
            }
        }
        for &in_a in rest {
            step::<V, ROWS, VECTORS, WIDTH>(&mut sums, &a, in_a, b.wrapping_offset(*b_depth), span);
            b_depth = b_depth.add(1);
        }
        let columns = (span.columns - column).min(VECTORS * V::LANES);
        if span.out_is_run && columns == VECTORS * V::LANES {
            let (first, accumulate) = (*out_columns, strip.accumulate);
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    sums[row][vector]
                        .write_to(strip.out[row].offset(first).add(vector * V::LANES), accumulate);
                }
            }
        } else {
            let spilled = sums;
            let out_columns = std::slice::from_raw_parts(out_columns, columns);
            scatter(
                spilled.as_ptr().cast(),
                VECTORS * V::LANES,
                &strip.out[..ROWS],
                out_columns,
                strip.accumulate,
            );
        }
    }
}

/// Adds the products of one step in depth.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
unsafe fn step<V: Vector, const ROWS: usize, const VECTORS: usize, const WIDTH: usize>(
    sums: &mut [[V; VECTORS]; ROWS],
    a: &[*const V::Element; HEIGHT],
    in_a: isize,
    b: *const V::Element,
    span: &Span<V::Element>,
) {
    // SAFETY: the caller passes a step of the strip and the span.
    unsafe {
        let mut vectors = [V::zero(); VECTORS];
        for vector in 0..VECTORS {
            vectors[vector] =
                V::load(b.add(vector / WIDTH * span.panel_step + vector % WIDTH * V::LANES));
        }
        for row in 0..ROWS {
            let a = V::splat(*a[row].wrapping_offset(in_a));
            for vector in 0..VECTORS {
                sums[row][vector] = sums[row][vector].plus_product(a, vectors[vector]).pinned();
            }
        }
    }
}

/// Writes a tile, whose rows are `pitch` apart in `sums`, one element at a time.
#[inline(never)]
unsafe fn scatter<T: Accumulator>(
    sums: *const T,
    pitch: usize,
    rows: &[*mut T],
    columns: &[isize],
    accumulate: bool,
) {
    for (row, out) in rows.iter().enumerate() {
        for (column, &offset) in columns.iter().enumerate() {
            // SAFETY: the row and the column are the tile's.
            unsafe { (*sums.add(row * pitch + column)).write_to(out.offset(offset), accumulate) };
        }
    }
}
