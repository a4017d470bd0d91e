//! Fixed-point arithmetic.

use super::operands::fixed;
use super::values::{BYTES, I8, I16, I48, Q8, Q16, QU8, U8, U16};
use crate::generate::Generator;
use crate::generate::types::{Element, I32, Tensor};

fn is_unsigned(element: Element) -> bool {
    *element.range().start() == 0
}

/// The multiplier and the shift of a scale under which `source` stays in range.
fn scale(g: &mut Generator, source: Tensor, factor: Element, shape: &[i64]) -> [Tensor; 3] {
    let (bits, scale_bits) = (i128::from(source.ty.element.bits()), i128::from(factor.bits()) - 1);
    let least = g.rng.i128(scale_bits - 4..scale_bits + bits.min(24) - 4);
    let source = match least + 31 - scale_bits - 2 {
        room if room < bits => g.tame(source, (1 << room) - 1),
        _ => source,
    };
    let half = 1 << (scale_bits - 1);
    // A power of two makes ties common.
    let multipliers =
        g.pick(&[half..=half, half..=2 * half - 1, half..=2 * half - 1, 0..=2 * half - 1]);
    [source, g.bounded(factor, shape, multipliers), g.bounded(I8, shape, least..=least + 3)]
}

fn rounding_mode(g: &mut Generator, factor: Element) -> String {
    let mode = match g.rng.u8(..10) {
        0..5 if factor == I32 => "DOUBLE",
        9 => "INEXACT",
        _ => "SINGLE",
    };
    format!("rounding_mode = {mode}_ROUND")
}

pub(super) fn rescale(g: &mut Generator, source: Tensor) -> Tensor {
    let source = g.as_one_of(source, &[I8, I8, I16, I32, I32, I32, I48, U8, U16, Q8, QU8, Q16]);
    let from = source.ty.element;
    let reads_unsigned = is_unsigned(from) || matches!(from, I8 | I16) && g.chance(25);
    let to = match () {
        () if reads_unsigned => g.pick(&[I8, I16, Q8]),
        () if from.bits() > 16 => g.pick(&[I8, I8, I16, I32, Q8]),
        () => g.pick(&[I8, I8, I16, I32, U8, U16, Q8, QU8]),
    };
    let may_write_unsigned = !reads_unsigned && from.bits() <= 16 && matches!(to, I8 | I16);
    let writes_unsigned = is_unsigned(to) || may_write_unsigned && g.chance(25);
    let factor = if from == I48 || g.chance(25) { I16 } else { I32 };
    let is_fixed = source.ty.dynamic.last() == Some(&false);
    let channels = source.ty.shape.last().copied().filter(|_| is_fixed && g.chance(50));
    let [source, multiplier, shift] = scale(g, source, factor, &[channels.unwrap_or(1)]);
    let [input_zero, output_zero] =
        [(from, reads_unsigned), (to, writes_unsigned)].map(|(ty, is_unsigned)| {
            if ty.bits() == 16 && is_unsigned && g.chance(60) {
                let middle = if ty == U16 { "32768" } else { "-32768" };
                g.tosa_constant(ty, &[1], middle)
            } else {
                g.zero_point(ty)
            }
        });
    let attributes = format!(
        "scale32 = {}, {}, per_channel = {}, input_unsigned = {reads_unsigned}, \
        output_unsigned = {writes_unsigned}",
        factor == I32,
        rounding_mode(g, factor),
        channels.is_some()
    );
    g.alike("rescale", &[&source, &multiplier, &shift, &input_zero, &output_zero], &attributes, to)
}

pub(super) fn apply_scale(g: &mut Generator, source: Tensor) -> Tensor {
    let source = g.as_one_of(source, &[I32]);
    let shape = source.ty.shape.clone();
    let source = g.with_type(source, &fixed(I32, &shape));
    let ([source, multiplier, shift], mode) =
        (scale(g, source, I32, &shape), rounding_mode(g, I32));
    g.alike("apply_scale", &[&source, &multiplier, &shift], &mode, I32)
}

pub(super) fn table(g: &mut Generator, source: Tensor) -> Tensor {
    let is_wide = source.ty.element.bits() > 8 && g.chance(60);
    let source = g.as_one_of(source, if is_wide { &[I16, Q16] } else { BYTES });
    let element = source.ty.element;
    // The slope between two entries must fit in 16 bits.
    let (table, result) = match is_wide {
        true => (g.bounded(element, &[513], -16384..=16383), I32),
        false => (g.bounded(element, &[256], element.range()), element),
    };
    g.alike("table", &[&source, &table], "", result)
}
