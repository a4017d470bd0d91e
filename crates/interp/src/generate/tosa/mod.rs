//! Writes `tosa` programs. They are short, because each op that may overflow or round leaves less
//! of the results to compare.

mod control;
mod elementwise;
mod layout;
mod operands;
mod quantized;
mod sums;
mod values;

use fastrand::Rng;

use super::types::Tensor;
use super::{Generator, Production};

const PRODUCTIONS: &[(u32, Production)] = &[
    (10, elementwise::of_floats),
    (8, elementwise::arithmetic),
    (6, elementwise::bitwise),
    (4, elementwise::shift),
    (2, elementwise::divide),
    (7, elementwise::multiply),
    (3, elementwise::negate),
    (4, elementwise::extreme),
    (6, elementwise::clamp),
    (5, elementwise::compare),
    (3, elementwise::select),
    (10, elementwise::cast),
    (6, quantized::rescale),
    (1, quantized::apply_scale),
    (2, quantized::table),
    (8, sums::convolution),
    (3, sums::matmul),
    (6, sums::pool),
    (8, sums::reduce),
    (3, sums::argmax),
    (4, sums::resize),
    (2, sums::fft),
    (3, layout::concat),
    (3, layout::pad),
    (3, layout::reshape),
    (2, layout::reverse),
    (4, layout::slice),
    (2, layout::tile),
    (3, layout::transpose),
    (3, layout::gather_or_scatter),
    (1, layout::identity),
    (2, control::branch),
    (2, control::repeat),
];

pub(super) fn generate(seed: u64, max_elements: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let limit = match rng.u8(..100) {
        0..70 => 60,
        70..97 => 300,
        _ => 2000,
    };
    let mut g = Generator::new(rng, limit.min(max_elements), values::ELEMENTS);
    g.constant_percent = g.pick(&[10, 30, 30, 60, 100]);
    let shape = g.tosa_shape(0..=4);
    let mut tensor = g.operand(g.element, &shape);
    for _ in 0..g.rng.usize(1..=4) {
        // A result that only ever feeds another op may be hidden by it.
        tensor = step(&mut g, tensor);
        g.remember(&tensor);
        let is_hidden = g.chance(60);
        g.function.tensors.last_mut().into_iter().for_each(|last| last.1 = is_hidden);
    }
    g.remember(&tensor);
    g.finish()
}

fn step(g: &mut Generator, source: Tensor) -> Tensor {
    let mut result = g.produce(PRODUCTIONS, source);
    while result.ty.count() > 4 * g.limit {
        result = layout::slice(g, result);
    }
    result
}
