//! The innermost loop of a matrix product: a tile of sums held in registers.
//!
//! Operands are reached through tables of offsets. That costs two scalar loads per step, which
//! hide behind the multiplications, and lets one kernel read packed copies and any layout in place.

use super::element::Accumulator;
use super::vector::{Vector, prefetch};

/// The rows of a register tile.
pub const HEIGHT: usize = 6;

/// A few rows of `a`, to be multiplied with each of `panels`.
pub struct Strip<'a, T> {
    pub height: usize,
    pub a: [*const T; HEIGHT],
    pub out: [*mut T; HEIGHT],
    /// The offset in a row of `a` of each step in depth.
    pub depth: &'a [isize],
    pub panels: &'a [Panel<T>],
    pub accumulate: bool,
}

/// As many columns of `b` as a tile is wide, or the rest. They lie side by side, in whole vectors.
pub struct Panel<T> {
    pub data: *const T,
    /// The offset from `data` of each step in depth.
    pub depth: *const isize,
    /// The offset of each column in a row of the result.
    pub out_columns: *const isize,
    pub width: usize,
    /// Whether those offsets are consecutive.
    pub out_is_run: bool,
}

/// Multiplies `strip`, whose tables must stay in bounds, in tiles of up to `VECTORS` vectors.
#[inline(always)]
pub unsafe fn multiply<V: Vector, const VECTORS: usize>(strip: &Strip<V::Element>) {
    // SAFETY: the caller's promise.
    unsafe {
        match strip.height {
            1 => multiply_rows::<V, 1, VECTORS>(strip),
            2 => multiply_rows::<V, 2, VECTORS>(strip),
            3 => multiply_rows::<V, 3, VECTORS>(strip),
            4 => multiply_rows::<V, 4, VECTORS>(strip),
            5 => multiply_rows::<V, 5, VECTORS>(strip),
            _ => multiply_rows::<V, HEIGHT, VECTORS>(strip),
        }
    }
}

#[inline(always)]
unsafe fn multiply_rows<V: Vector, const ROWS: usize, const VECTORS: usize>(
    strip: &Strip<V::Element>,
) {
    for panel in strip.panels {
        // SAFETY: the panel has this many vectors.
        unsafe {
            match panel.width.div_ceil(V::LANES) {
                1 => tile::<V, ROWS, 1>(strip, panel),
                2 if VECTORS > 2 => tile::<V, ROWS, 2>(strip, panel),
                3 if VECTORS > 3 => tile::<V, ROWS, 3>(strip, panel),
                _ => tile::<V, ROWS, VECTORS>(strip, panel),
            }
        }
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
unsafe fn tile<V: Vector, const ROWS: usize, const VECTORS: usize>(
    strip: &Strip<V::Element>,
    panel: &Panel<V::Element>,
) {
    // SAFETY: every address comes from the tables, which the caller keeps in bounds.
    unsafe {
        let first_column = *panel.out_columns;
        for row in 0..ROWS {
            prefetch(strip.out[row].offset(first_column).wrapping_add(VECTORS * V::LANES - 1));
        }
        let mut sums = [[V::zero(); VECTORS]; ROWS];
        for (step, &a_offset) in strip.depth.iter().enumerate() {
            let from = panel.data.wrapping_offset(*panel.depth.add(step));
            let mut b = [V::zero(); VECTORS];
            for vector in 0..VECTORS {
                b[vector] = V::load(from.add(vector * V::LANES));
            }
            for row in 0..ROWS {
                let a = V::splat(*strip.a[row].wrapping_offset(a_offset));
                for vector in 0..VECTORS {
                    sums[row][vector] = sums[row][vector].plus_product(a, b[vector]);
                }
            }
        }
        if panel.out_is_run && panel.width == VECTORS * V::LANES {
            for row in 0..ROWS {
                let out = strip.out[row].offset(first_column);
                for vector in 0..VECTORS {
                    sums[row][vector].write_to(out.add(vector * V::LANES), strip.accumulate);
                }
            }
        } else {
            let spilled = sums;
            scatter(spilled.as_ptr().cast(), VECTORS * V::LANES, strip, panel);
        }
    }
}

/// Writes a tile, whose rows are `pitch` apart in `sums`, one element at a time.
#[inline(never)]
unsafe fn scatter<T: Accumulator>(
    sums: *const T,
    pitch: usize,
    strip: &Strip<T>,
    panel: &Panel<T>,
) {
    for (row, out) in strip.out[..strip.height].iter().enumerate() {
        for column in 0..panel.width {
            // SAFETY: the row and the column are the tile's.
            unsafe {
                let sum = *sums.add(row * pitch + column);
                sum.write_to(out.offset(*panel.out_columns.add(column)), strip.accumulate);
            }
        }
    }
}
