//! Layers that slide a window: convolutions of every kind, and pooling.

use super::maps::{constant, map, mean, tabulate, with};
use super::precision::{Precision, Product, dequantized};
use super::shapes::{self, collapse, empty, expand, filled, pad, scaled, sizes};
use super::{Features, MAX_CHANNELS, filters};
use crate::generate::Generator;
use crate::generate::types::{Number, Size, Tensor, list};

/// A named op, the dimensions of its operands, and whether it has a form for zero points.
///
/// The letters are those of the op's name, but the kernel has `k` and `l` for `h` and `w`.
type Convolution = (&'static str, [&'static str; 3], bool);

const FULL: &[Convolution] = &[
    ("conv_1d_ncw_fcw", ["ncw", "fcl", "nfw"], false),
    ("conv_1d_nwc_wcf", ["nwc", "lcf", "nwf"], false),
    ("conv_2d_nchw_fchw", ["nchw", "fckl", "nfhw"], true),
    ("conv_2d_nhwc_hwcf", ["nhwc", "klcf", "nhwf"], true),
    ("conv_2d_nhwc_fhwc", ["nhwc", "fklc", "nhwf"], true),
];
const DEPTHWISE: &[Convolution] = &[
    ("depthwise_conv_1d_ncw_cw", ["ncw", "cl", "ncw"], false),
    ("depthwise_conv_1d_nwc_wc", ["nwc", "lc", "nwc"], false),
    ("depthwise_conv_1d_nwc_wcm", ["nwc", "lcm", "nwcm"], false),
    ("depthwise_conv_2d_nchw_chw", ["nchw", "ckl", "nchw"], false),
    ("depthwise_conv_2d_nhwc_hwc", ["nhwc", "klc", "nhwc"], true),
    ("depthwise_conv_2d_nhwc_hwcm", ["nhwc", "klcm", "nhwcm"], true),
];
const GROUPED: &[Convolution] = &[
    ("conv_2d_ngchw_gfchw", ["ngchw", "gfckl", "ngfhw"], true),
    ("conv_2d_nhwgc_gfhwc", ["nhwgc", "gfklc", "nhwgf"], true),
];

/// How a window moves along one dimension.
#[derive(Clone, Copy)]
struct Slide {
    taps: i64,
    stride: i64,
    dilation: i64,
    /// The padding before and after.
    pads: [i64; 2],
}

impl Slide {
    fn span(self) -> i64 {
        (self.taps - 1) * self.dilation + 1
    }
}

pub(super) fn convolution(g: &mut Generator, precision: Precision, x: &Features) -> Features {
    let slides = slides(g, x, &[1, 1, 2, 3, 3, 3, 3, 3, 5, 7]);
    convolve(g, precision, x, FULL, (&slides, 1))
}

pub(super) fn depthwise(g: &mut Generator, precision: Precision, x: &Features) -> Features {
    let usual: &[_] = if x.tensor.ty.rank() == 4 { &[3, 3, 3, 4, 5, 5, 7] } else { &[4, 7, 9, 15] };
    let slides = slides(g, x, usual);
    convolve(g, precision, x, DEPTHWISE, (&slides, 1))
}

pub(super) fn grouped(g: &mut Generator, precision: Precision, x: &Features) -> Features {
    let slides = slides(g, x, &[1, 3, 3, 3, 5]);
    convolve(g, precision, x, if slides.len() == 2 { GROUPED } else { FULL }, (&slides, 1))
}

/// A convolution of flipped weights with an input that has zeros between its elements.
pub(super) fn transposed(g: &mut Generator, precision: Precision, x: &Features) -> Features {
    let count = x.tensor.ty.rank() - 2;
    let spread = if count == 1 { g.pick(&[2, 2, 3, 4, 8]) } else { g.pick(&[2, 2, 2, 3]) };
    if x.tensor.ty.count() * i64::pow(spread, count as u32) > 6 * g.limit {
        return convolution(g, precision, x);
    }
    let taps = g.pick(&[spread, spread + 1, 2 * spread, 3]);
    let (low, extra) = (g.rng.i64(taps / 2..taps), g.pick(&[0, 0, 1]));
    let slide = Slide { taps, stride: 1, dilation: 1, pads: [low, low + extra] };
    convolve(g, precision, x, FULL, (&vec![slide; count], spread))
}

pub(super) fn pool(g: &mut Generator, _: Precision, x: &Features) -> Features {
    let (input, is_max) = (dequantized(g, &x.tensor), g.chance(60));
    let (element, slides) = (input.ty.element, slides(g, x, &[2, 2, 3, 3, 5]));
    let neutral = constant(g, if is_max { f64::NEG_INFINITY } else { 0.0 }, element).name;
    let padded = padded(g, &x.with(input), &slides, &neutral);
    let taps: Vec<_> = slides.iter().map(|slide| Size::fixed(slide.taps)).collect();
    let (window, sizes) = (empty(g, element, &taps), result_sizes(g, &padded, &slides));
    let start = filled(g, element, &sizes, &neutral);
    let (layout, kind) = (layout(x), if is_max { "max" } else { "sum" });
    let Tensor { name, ty, .. } = padded.tensor;
    let text = format!(
        "linalg.pooling_{layout}_{kind} {} ins({name}, {} : {ty}, {}) outs({start}) ->",
        attributes(&slides),
        window.name,
        window.ty
    );
    let pooled = g.typed(text, start.ty);
    let divide = |g: &mut Generator, sum: &Number| with(g, "divf", sum, window.ty.count() as f64);
    x.with(if is_max { pooled } else { map(g, &pooled, divide) })
}

/// One row for each image.
pub(super) fn global_mean(g: &mut Generator, _: Precision, x: &Features) -> Features {
    let input = dequantized(g, &x.tensor);
    let (means, _) = mean(g, &input, &spatial(x));
    Features { tensor: collapse(g, &means, 1, means.ty.rank() - 1), axis: 1 }
}

fn layout(x: &Features) -> &'static str {
    [["ncw", "nwc"], ["nchw", "nhwc"]][x.tensor.ty.rank() - 3][usize::from(x.is_channels_last())]
}

fn spatial(x: &Features) -> Vec<usize> {
    (1..x.tensor.ty.rank()).filter(|&dim| dim != x.axis).collect()
}

/// A way to slide over each spatial dimension, usually the same, with room for one window at least.
fn slides(g: &mut Generator, x: &Features, usual_taps: &[i64]) -> Vec<Slide> {
    let any = |g: &mut Generator| {
        let (taps, stride) = (g.pick(usual_taps), g.pick(&[1, 1, 1, 1, 1, 2, 2, 3]));
        let dilation = g.pick(&[1, 1, 1, 1, 1, 1, 2, 3]);
        let reach = (taps - 1) * dilation;
        let pads = match g.rng.u8(..10) {
            0..7 => [reach / 2, reach - reach / 2],
            7..9 => [0, 0],
            _ => [g.rng.i64(0..=reach), g.rng.i64(0..=reach + 1)],
        };
        Slide { taps, stride, dilation, pads }
    };
    let usual = any(g);
    let fitted = |dim: usize| {
        let mut slide = if g.chance(85) { usual } else { any(g) };
        let lack = slide.span() - x.tensor.ty.shape[dim] - slide.pads[0] - slide.pads[1];
        slide.pads = slide.pads.map(|pad| pad + (lack.max(0) + 1) / 2);
        slide
    };
    spatial(x).into_iter().map(fitted).collect()
}

fn attributes(slides: &[Slide]) -> String {
    let vector = |field: fn(&Slide) -> i64| {
        format!("dense<[{}]> : vector<{}xi64>", list(slides.iter().map(field)), slides.len())
    };
    format!("{{dilations = {}, strides = {}}}", vector(|it| it.dilation), vector(|it| it.stride))
}

fn padded(g: &mut Generator, x: &Features, slides: &[Slide], value: &str) -> Features {
    let mut amounts = vec![[0, 0]; x.tensor.ty.rank()];
    spatial(x).into_iter().zip(slides).for_each(|(dim, slide)| amounts[dim] = slide.pads);
    x.with(pad(g, &x.tensor, &amounts, value))
}

/// The same with the elements `distance` apart.
fn spread(
    g: &mut Generator,
    x: &Features,
    slides: &[Slide],
    distance: i64,
    value: &str,
) -> Features {
    let inner = sizes(g, &x.tensor);
    let (mut outer, mut offsets, mut strides) =
        (inner.clone(), vec![0; inner.len()], vec![1; inner.len()]);
    for (dim, Slide { pads: [low, high], .. }) in spatial(x).into_iter().zip(slides) {
        outer[dim] = scaled(g, &inner[dim], [distance, 1 - distance + low + high, 1]);
        (offsets[dim], strides[dim]) = (*low, distance);
    }
    let (Tensor { name, ty, .. }, inner) = (&x.tensor, list(inner));
    let zeros = filled(g, ty.element, &outer, value);
    let window = format!("{offsets:?} [{inner}] {strides:?}");
    x.with(g.typed(
        format!("tensor.insert_slice {name} into {}{window} : {ty} into", zeros.name),
        zeros.ty,
    ))
}

/// The sizes of what sliding over a padded input gives, with the input's channels.
fn result_sizes(g: &mut Generator, padded: &Features, slides: &[Slide]) -> Vec<Size> {
    let mut sizes = sizes(g, &padded.tensor);
    for (dim, slide) in spatial(padded).into_iter().zip(slides) {
        sizes[dim] = scaled(g, &sizes[dim], [1, slide.stride - slide.span(), slide.stride]);
    }
    sizes
}

/// One of `ops` that suits the layout of `x`, whose elements are first set `distance` apart.
fn convolve(
    g: &mut Generator,
    precision: Precision,
    x: &Features,
    ops: &[Convolution],
    (slides, distance): (&[Slide], i64),
) -> Features {
    let mut ops = ops.to_vec();
    ops.retain(|(_, [input, ..], _)| input.replace('g', "") == layout(x));
    let (name, [of_input, of_kernel, of_result], has_quantized_op) = g.pick(&ops);
    let product = Product::new(g, precision, &x.tensor, has_quantized_op);
    let mut input = match (x.with(product.input.clone()), distance) {
        (input, 1) => padded(g, &input, slides, &product.zero),
        (input, _) => spread(g, &input, slides, distance, &product.zero),
    };
    let mut sizes = result_sizes(g, &input, slides);

    // A depthwise convolution has a group for each channel.
    let mut divisors: Vec<_> = (2..=x.channels()).filter(|it| x.channels() % it == 0).collect();
    divisors.retain(|_| of_input.contains('g'));
    let is_depthwise = of_result.contains('c');
    let groups = if is_depthwise { x.channels() } else { g.rng.choice(divisors).unwrap_or(1) };
    let channels = x.channels() / groups;
    let depth = channels * slides.iter().map(|slide| slide.taps).product::<i64>();
    let positions = shapes::type_of(g.element, &sizes).count() / x.channels();
    let per_group = match is_depthwise && !of_result.contains('m') {
        true => 1,
        false => {
            filters(g, positions * groups, depth, channels).min(2 * MAX_CHANNELS / groups).max(1)
        }
    };
    let extent = |letter| match letter {
        'c' if !is_depthwise => channels,
        'c' | 'g' => groups,
        'k' => slides[0].taps,
        'l' => slides[slides.len() - 1].taps,
        _ => per_group,
    };
    if of_input.contains('g') {
        input.tensor = expand(g, &input.tensor, x.axis, &[groups, channels].map(Size::fixed));
    }
    let of_filters: Vec<_> = of_result.chars().filter(|&letter| !"nhw".contains(letter)).collect();
    sizes.splice(x.axis..=x.axis, of_filters.iter().map(|&letter| Size::fixed(extent(letter))));
    let axes: Vec<_> = (x.axis..x.axis + of_filters.len()).collect();

    let is_flipped = distance > 1 && g.chance(80);
    let stored = if is_flipped { ["cfl", "cfkl"][slides.len() - 1] } else { of_kernel };
    let shape: Vec<_> = stored.chars().map(extent).collect();
    let mut weights = product.weights(g, &shape, stored.find(of_filters[0]).unwrap_or(0), depth);
    if is_flipped {
        weights = flip(g, &weights, stored, of_kernel);
    }

    let suffix = if product.is_quantized_op() { "_q" } else { "" };
    let head = format!("{name}{suffix} {}", attributes(slides));
    let mut sums = product.apply(g, &head, [&input.tensor, &weights], (&sizes, &axes));
    if axes.len() > 1 {
        sums = collapse(g, &sums, x.axis, axes.len());
    }
    product.finish(g, x.with(sums), depth)
}

/// Weights in another order of dimensions, with their taps reversed.
fn flip(g: &mut Generator, weights: &Tensor, from: &str, to: &str) -> Tensor {
    let place = |layout: &str, letter| layout.find(letter).expect("both have the same letters");
    let extent = |letter| weights.ty.shape[place(from, letter)];
    let sizes: Vec<_> = to.chars().map(|letter| Size::fixed(extent(letter))).collect();
    let element = weights.ty.element;
    tabulate(g, (element, &sizes), Vec::new(), |g, _| {
        let position = list(from.chars().map(|letter| {
            let index = g.loop_index(place(to, letter)).name;
            if !"kl".contains(letter) {
                return index;
            }
            let last = g.constant_index(extent(letter) - 1);
            g.op(format!("arith.subi {last}, {index} : index"))
        }));
        let name = g.op(format!("tensor.extract {}[{position}] : {}", weights.name, weights.ty));
        Number { name, element }
    })
}
