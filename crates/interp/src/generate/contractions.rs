//! Matrix products, convolutions and pooling.

use super::Generator;
use super::structured::affine_map;
use super::types::{Element, F32, I32, Tensor, typed_list};

/// A named op, and the loops of its three operands.
const PRODUCTS: &[(&str, [&[usize]; 3])] = &[
    ("dot", [&[0], &[0], &[]]),
    ("vecmat", [&[1], &[1, 0], &[0]]),
    ("matvec", [&[0, 1], &[1], &[0]]),
    ("matmul", [&[0, 2], &[2, 1], &[0, 1]]),
    ("matmul", [&[0, 2], &[2, 1], &[0, 1]]),
    ("matmul", [&[0, 2], &[1, 2], &[0, 1]]),
    ("matmul", [&[2, 0], &[2, 1], &[0, 1]]),
    ("batch_matvec", [&[0, 1, 2], &[0, 2], &[0, 1]]),
    ("batch_matmul", [&[0, 1, 3], &[0, 3, 2], &[0, 1, 2]]),
    ("batch_matmul", [&[0, 1, 3], &[0, 2, 3], &[0, 1, 2]]),
    ("batch_reduce_matmul", [&[0, 1, 3], &[0, 3, 2], &[1, 2]]),
];

/// A named op, and the dimensions of its operands: batch, channel, filter, and `h` and `w` of the
/// image, `k` and `l` of the kernel, `y` and `x` of the result.
const WINDOWED: &[(&str, [&str; 3])] = &[
    ("conv_2d_nhwc_hwcf", ["nhwc", "klcf", "nyxf"]),
    ("conv_2d_nhwc_hwcf", ["nhwc", "klcf", "nyxf"]),
    ("conv_2d_nhwc_fhwc", ["nhwc", "fklc", "nyxf"]),
    ("conv_2d_nchw_fchw", ["nchw", "fckl", "nfyx"]),
    ("depthwise_conv_2d_nhwc_hwc", ["nhwc", "klc", "nyxc"]),
    ("conv_1d_nwc_wcf", ["nwc", "lcf", "nxf"]),
    ("pooling_nhwc_max", ["nhwc", "kl", "nyxc"]),
    ("pooling_nchw_sum", ["nchw", "kl", "ncyx"]),
];

impl Generator {
    /// Narrow operands often have a wide sum.
    fn sum_type(&mut self, element: Element) -> Element {
        match element {
            _ if element.bits() >= 32 || self.chance(30) => element,
            Element::Float(..) => F32,
            _ => I32,
        }
    }

    pub(super) fn contraction(&mut self, source: Tensor) -> Tensor {
        let mut products = PRODUCTS.to_vec();
        products.retain(|(_, dims)| dims[0].len() == source.ty.rank());
        let product = self.rng.choice(products).filter(|_| source.ty.element.is_arithmetic());
        let Some((name, dims)) = product else { return self.reduce(source) };
        let (element, rank) = (source.ty.element, dims.concat().into_iter().max().unwrap_or(0) + 1);
        let room = (6 * self.limit / source.ty.count().max(1)).clamp(2, self.limit.max(2));
        let mut extents = vec![self.extent(room); rank];
        dims[0].iter().zip(&source.ty.shape).for_each(|(&dim, &extent)| extents[dim] = extent);
        let shape = |dims: &[usize]| dims.iter().map(|&dim| extents[dim]).collect::<Vec<_>>();
        let (right, sum) = (self.tensor(element, &shape(dims[1])), self.sum_type(element));
        let ty = self.any_type(sum, &shape(dims[2]));
        let into = self.accumulator(&ty);
        if self.chance(70) {
            let maps = dims.map(|dims| affine_map(rank, dims)).join(", ");
            let takes_maps = matches!(name, "matmul" | "batch_matmul");
            let maps =
                if takes_maps { format!("indexing_maps = [{maps}] ") } else { String::new() };
            let ins = typed_list(&[source, right]);
            return self.typed(format!("linalg.{name} {maps}ins({ins}) outs({into}) ->"), ty);
        }
        let [a, b, c] = dims.map(<[usize]>::to_vec);
        let mut results = self.generic(
            rank,
            (vec![(source, a), (right, b)], vec![(into, c)]),
            |this, scalars| {
                let [multiply, add] = if sum.is_float() {
                    ["arith.mulf", "arith.addf"]
                } else {
                    ["arith.muli", "arith.addi"]
                };
                let [a, b] = [0, 1].map(|number| this.convert(scalars[number].clone(), sum));
                let product = this.binary(multiply, &a, &b);
                vec![this.binary(add, &scalars[2], &product)]
            },
        );
        results.swap_remove(0)
    }

    /// The source is the image if it can be; otherwise `@main` still returns it.
    pub(super) fn convolution(&mut self, source: Tensor) -> Tensor {
        let (name, layouts) = self.pick(WINDOWED);
        let fits = source.ty.rank() == layouts[0].len() && source.ty.count() > 0;
        let image = if fits && source.ty.element.is_arithmetic() {
            source
        } else {
            self.leave(&source.name, &source.ty);
            let element = if source.ty.element.is_arithmetic() { source.ty.element } else { F32 };
            let rank = layouts[0].len();
            let shape: Vec<_> =
                self.shape(rank..=rank).into_iter().map(|extent| extent.max(1)).collect();
            self.tensor(element, &shape)
        };
        let given = |letter| layouts[0].find(letter).map_or(1, |dim| image.ty.shape[dim]);
        let (stride, dilation) = (self.pick(&[1, 1, 2]), self.pick(&[1, 1, 1, 2]));
        let [k, l] =
            ['h', 'w'].map(|letter| self.rng.i64(1..=3).min((given(letter) - 1) / dilation + 1));
        let filters = self.extent(20).max(1);
        let extent = |letter| match letter {
            'k' => k,
            'l' => l,
            'f' => filters,
            'y' => (given('h') - 1 - (k - 1) * dilation) / stride + 1,
            'x' => (given('w') - 1 - (l - 1) * dilation) / stride + 1,
            _ => given(letter),
        };
        let [_, of_kernel, of_result] =
            layouts.map(|layout| layout.chars().map(extent).collect::<Vec<_>>());
        let (kernel, sum) =
            (self.tensor(image.ty.element, &of_kernel), self.sum_type(image.ty.element));
        let (ty, spatial) = (self.any_type(sum, &of_result), layouts[0].len() - 2);
        let vector = |value| format!("dense<{value}> : tensor<{spatial}xi64>");
        let head = format!(
            "linalg.{name} {{dilations = {}, strides = {}}}",
            vector(dilation),
            vector(stride)
        );
        let (ins, into) = (typed_list(&[image, kernel]), self.accumulator(&ty));
        self.typed(format!("{head} ins({ins}) outs({into}) ->"), ty)
    }
}
