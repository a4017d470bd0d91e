//! The inner loops of copies, compiled once for each element width.
//!
//! Every function here has the same contract: its loops visit aligned elements, readable from
//! `from` and writable from `to`, and the two sets don't overlap.

use super::loops::{self, Loop, Loops};

/// The rows of a transposition's tile. It is only a cache line or two wide, so that the source
/// lines in use don't evict each other when their stride is a power of two.
const TILE_ROWS: usize = 128;

pub(super) unsafe fn copy(mut nest: Loops, size: usize, to: *mut u8, from: *const u8) {
    let columns = nest.pop().unwrap_or(Loop::ONCE);
    // Where an outer loop reads more closely than the innermost does, this is a transposition.
    let distance = |each: &Loop| each.from.unsigned_abs();
    let closest = (0..nest.len())
        .filter(|&at| (1..distance(&columns)).contains(&distance(&nest[at])))
        .min_by_key(|&at| distance(&nest[at]));
    let rows = closest.map(|at| nest.remove(at)).or_else(|| nest.pop()).unwrap_or(Loop::ONCE);
    let plane = match size {
        1 => plane_for::<u8>,
        2 => plane_for::<u16>,
        4 => plane_for::<u32>,
        _ => plane_for::<u64>,
    }(columns, closest.is_some());
    // SAFETY: the module's contract, for one plane of the nest.
    loops::run(&nest, to, from, &mut |to, from| unsafe { plane(rows, columns, to, from) });
}

type Plane = unsafe fn(Loop, Loop, *mut u8, *const u8);

fn plane_for<T: Copy>(columns: Loop, transposes: bool) -> Plane {
    let size = size_of::<T>() as isize;
    match (columns.to, columns.from) {
        _ if transposes => tiled::<T>,
        steps if steps == (size, size) => runs::<T>,
        steps if steps == (size, 0) => repeated::<T>,
        _ => scattered::<T>,
    }
}

unsafe fn runs<T>(rows: Loop, columns: Loop, to: *mut u8, from: *const u8) {
    for row in 0..rows.count {
        let (to, from) = rows.advance(row, to, from);
        // SAFETY: the module's contract, for a contiguous row.
        unsafe { to.cast::<T>().copy_from_nonoverlapping(from.cast(), columns.count) };
    }
}

unsafe fn repeated<T: Copy>(rows: Loop, columns: Loop, to: *mut u8, from: *const u8) {
    for row in 0..rows.count {
        let (to, from) = rows.advance(row, to, from);
        // SAFETY: the module's contract, for a contiguous row that takes one value.
        unsafe {
            let value = from.cast::<T>().read();
            (0..columns.count).for_each(|column| to.cast::<T>().add(column).write(value));
        }
    }
}

#[inline]
unsafe fn scattered<T>(rows: Loop, columns: Loop, to: *mut u8, from: *const u8) {
    for row in 0..rows.count {
        let (to, from) = rows.advance(row, to, from);
        for column in 0..columns.count {
            let (to, from) = columns.advance(column, to, from);
            // SAFETY: the module's contract.
            unsafe { to.cast::<T>().write(from.cast::<T>().read()) };
        }
    }
}

unsafe fn tiled<T>(rows: Loop, columns: Loop, to: *mut u8, from: *const u8) {
    let width = match size_of::<T>() {
        // Writing long rows suits these best, unless the source's lines compete for a few cache sets.
        8 if columns.from % 512 != 0 => 1024,
        size => 64 / size,
    };
    for row in (0..rows.count).step_by(TILE_ROWS) {
        let (to, from) = rows.advance(row, to, from);
        for column in (0..columns.count).step_by(width) {
            let (to, from) = columns.advance(column, to, from);
            let rows = rows.times(TILE_ROWS.min(rows.count - row));
            let columns = columns.times(width.min(columns.count - column));
            // SAFETY: the module's contract, for a part of the plane.
            unsafe { tile::<T>(rows, columns, to, from) };
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
use scattered as tile;

/// Transposes squares of one vector's width in registers, and the edges one by one.
#[cfg(target_arch = "x86_64")]
#[inline]
unsafe fn tile<T>(rows: Loop, columns: Loop, to: *mut u8, from: *const u8) {
    let (size, side) = (size_of::<T>() as isize, 16 / size_of::<T>());
    let whole = |count: usize| {
        if rows.from == size && columns.to == size { count / side * side } else { 0 }
    };
    let (height, width) = (whole(rows.count), whole(columns.count));
    // SAFETY: the module's contract; the squares and the two edges partition the tile.
    unsafe {
        for row in (0..height).step_by(side) {
            let (to, from) = rows.advance(row, to, from);
            for column in (0..width).step_by(side) {
                let (to, from) = columns.advance(column, to, from);
                square::<T>(to, rows.to, from, columns.from);
            }
        }
        let (right_to, right_from) = columns.advance(width, to, from);
        scattered::<T>(
            rows.times(height),
            columns.times(columns.count - width),
            right_to,
            right_from,
        );
        let (below_to, below_from) = rows.advance(height, to, from);
        scattered::<T>(rows.times(rows.count - height), columns, below_to, below_from);
    }
}

/// Interleaving the upper half of n vectors with the lower, log₂ n times over, transposes them.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn square<T>(to: *mut u8, to_step: isize, from: *const u8, from_step: isize) {
    use std::arch::x86_64::*;

    let side = 16 / size_of::<T>();
    // SAFETY: every x86-64 has SSE2, and each vector covers one line of the square.
    unsafe {
        let mut lines = [_mm_setzero_si128(); 16];
        for (at, line) in lines[..side].iter_mut().enumerate() {
            *line = _mm_loadu_si128(from.offset(at as isize * from_step).cast());
        }
        for _ in 0..side.ilog2() {
            let before = lines;
            for at in 0..side / 2 {
                let (a, b) = (before[at], before[at + side / 2]);
                (lines[2 * at], lines[2 * at + 1]) = match size_of::<T>() {
                    1 => (_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)),
                    2 => (_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)),
                    4 => (_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)),
                    _ => (_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)),
                };
            }
        }
        for (at, &line) in lines[..side].iter().enumerate() {
            _mm_storeu_si128(to.offset(at as isize * to_step).cast(), line);
        }
    }
}
