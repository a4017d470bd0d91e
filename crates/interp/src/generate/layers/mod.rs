//! Writes short chains of network layers, in the ops that importers use for them.
//!
//! Most layers have enough products for the compiler's kernels to take them, and few enough for the
//! interpreter to run each stage.

mod attention;
mod dense;
mod epilogues;
mod maps;
mod precision;
mod shapes;
mod weights;
mod windows;

use fastrand::Rng;

use self::precision::Precision;
use super::Generator;
use super::types::{Element, F32, F64, Tensor, Type};

/// A layer gets enough filters for this many products, if [`MAX_CHANNELS`] allows.
const MIN_PRODUCTS: i64 = 2048;
const MAX_CHANNELS: i64 = 70;
/// The products and the weights that a layer may have for each element that a tensor may.
const PRODUCTS_PER_ELEMENT: i64 = 30;
const WEIGHTS_PER_ELEMENT: i64 = 5;
/// A chain ends at a smaller tensor, unless that goes into a dense layer.
const MIN_ELEMENTS: i64 = 100;

const I8: Element = Element::Int(8);

/// What flows from one layer to the next: floats, or bytes that are quantized.
#[derive(Clone)]
struct Features {
    tensor: Tensor,
    /// The dimension of the channels: the second, or the last.
    axis: usize,
}

impl Features {
    fn channels(&self) -> i64 {
        self.tensor.ty.shape[self.axis]
    }

    fn is_channels_last(&self) -> bool {
        self.axis + 1 == self.tensor.ty.rank()
    }

    fn with(&self, tensor: Tensor) -> Self {
        Self { tensor, axis: self.axis }
    }
}

type Layer = fn(&mut Generator, Precision, &Features) -> Features;

const OF_ROWS: &[(u32, Layer)] = &[(1, dense::dense)];
const OF_SEQUENCES: &[(u32, Layer)] = &[
    (9, dense::dense),
    (8, attention::attention),
    (2, windows::convolution),
    (1, windows::depthwise),
    (1, windows::pool),
];
const OF_IMAGES: &[(u32, Layer)] = &[
    (10, windows::convolution),
    (6, windows::depthwise),
    (3, windows::grouped),
    (3, windows::transposed),
    (3, windows::pool),
    (1, windows::global_mean),
];

pub(super) fn generate(seed: u64, max_elements: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let limit = match rng.u16(..200) {
        0..184 => 500,
        184..199 => 1500,
        _ => 8000,
    };
    let floats = [F32, F32, F32, F32, F32, F32, F32, F32, F32, F64];
    let mut g = Generator::new(rng, limit.min(max_elements), &floats);
    let output = chain(&mut g);
    g.remember(&output);
    g.finish()
}

fn chain(g: &mut Generator) -> Tensor {
    g.constant_percent = g.pick(&[100, 100, 100, 70, 0]);
    let precision = Precision::any(g);
    let mut features = input(g, precision);
    for number in 0..g.pick(&[1, 1, 1, 1, 1, 2, 2, 2, 3]) {
        let ty = &features.tensor.ty;
        if number > 0 && ty.rank() > 2 && ty.count() < MIN_ELEMENTS {
            break;
        }
        let layers = match ty.rank() {
            2 => OF_ROWS,
            3 if features.is_channels_last() => OF_SEQUENCES,
            _ => OF_IMAGES,
        };
        let output = g.pick_weighted(layers)(g, precision, &features);
        features = epilogues::some(g, output, &features);
        if g.chance(6) {
            features = shapes::change_layout(g, &features);
        }
    }
    features.tensor
}

/// Rows, a sequence, a signal or an image.
fn input(g: &mut Generator, precision: Precision) -> Features {
    let (rank, axis) =
        g.pick_weighted(&[(3, (2, 1)), (5, (3, 2)), (2, (3, 1)), (7, (4, 1)), (3, (4, 3))]);
    let batch = if rank == 2 { 1 } else { g.pick(&[1, 1, 1, 2, 3]) };
    let channels = match (g.chance(if g.limit > 1000 { 35 } else { 3 }), rank) {
        (false, _) => channels(g, 1, MAX_CHANNELS),
        // With a window of 3 by 3, these too make sums of over 1,000 terms.
        (true, 4) => g.rng.i64(112..140),
        (true, _) => g.rng.i64(1001..1300),
    };
    let is_deep = channels > MAX_CHANNELS;
    let elements = g.rng.i64(g.limit / 2..=g.limit) * if is_deep { 4 } else { 1 };
    let positions = (elements / (batch * channels)).max(1);
    let mut shape = match rank {
        2 if g.chance(15) => vec![1],
        2 => vec![positions],
        3 if axis == 2 => vec![batch, if g.chance(15) { 1 } else { positions.min(MAX_CHANNELS) }],
        3 => vec![batch, positions],
        _ => {
            let height = g.rng.i64((positions.isqrt() / 2).max(1)..=positions.isqrt() + 1);
            vec![batch, height, (positions + height - 1) / height]
        }
    };
    shape.insert(axis, channels);

    let is_dynamic = g.chance(25);
    let element = if precision.is_integer() && g.chance(60) { I8 } else { g.element };
    let dims = shape.iter().enumerate();
    let dims = dims.map(|(dim, &extent)| (extent, is_dynamic && dim != axis && g.chance(60)));
    let ty = Type::new(element, dims);
    let tensor = weights::argument(g, &ty).expect("the first argument has room");
    Features { tensor, axis }
}

/// Any number in the range, but often a whole number of vectors, or one beside that.
fn channels(g: &mut Generator, least: i64, most: i64) -> i64 {
    let round = g.pick(&[8, 16, 24, 32, 48, 64]) + g.pick(&[0, 0, 0, 1, -1]);
    if g.chance(30) && (least..=most).contains(&round) { round } else { g.rng.i64(least..=most) }
}

/// The number of filters for a layer that makes each of `positions` from `depth` products.
/// `usual` is the number that would allow a residual.
fn filters(g: &mut Generator, positions: i64, depth: i64, usual: i64) -> i64 {
    let least = ((MIN_PRODUCTS - 1) / (positions * depth) + 1).min(MAX_CHANNELS);
    let most = (2 * g.limit / positions)
        .min(PRODUCTS_PER_ELEMENT * g.limit / (positions * depth))
        .min(WEIGHTS_PER_ELEMENT * g.limit / depth.min(250))
        .clamp(least, MAX_CHANNELS);
    if g.chance(30) && (least..=most).contains(&usual) { usual } else { channels(g, least, most) }
}
