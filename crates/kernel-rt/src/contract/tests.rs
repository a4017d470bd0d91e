//! Contractions against the loops that define them.
//!
//! Operands are small integers, so every order of summation gives the same exact result.

use super::*;
use crate::target::{Target, host_has};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A loop as `[extent, lhs stride, rhs stride, out stride]`.
type Nest = Vec<[i64; 4]>;

const F32: [Kind; 3] = [Kind::F32; 3];
const KINDS: [[Kind; 3]; 7] = [
    F32,
    [Kind::F64; 3],
    [Kind::I32; 3],
    [Kind::F16, Kind::BF16, Kind::F32],
    [Kind::F32, Kind::F16, Kind::F32],
    [Kind::I8, Kind::U8, Kind::I32],
    [Kind::I16, Kind::I8, Kind::I32],
];

fn encode(value: i32, kind: Kind) -> [u8; 8] {
    let float = (value as f32).to_bits();
    let bits = match kind {
        Kind::F32 => float.into(),
        Kind::F64 => f64::from(value).to_bits(),
        Kind::F16 if value == 0 => 0,
        Kind::F16 => (float >> 16 & 0x8000 | (((float & 0x7fff_ffff) >> 13) - (112 << 10))).into(),
        Kind::BF16 => (float >> 16).into(),
        _ => value as u64,
    };
    bits.to_le_bytes()
}

/// Exactly the elements that a nest spans in one operand.
struct Array {
    values: Vec<i32>,
    origin: i64,
    kind: Kind,
}

impl Array {
    fn new(nest: &Nest, column: usize, kind: Kind, random: &mut Random) -> Self {
        let spans = || nest.iter().map(|each| (each[0] - 1).max(0) * each[column]);
        let (origin, length) =
            (-spans().map(|s| s.min(0)).sum::<i64>(), spans().map(i64::abs).sum::<i64>());
        let lowest = if kind == Kind::U8 { 125 } else { -4 };
        Self {
            values: (0..=length).map(|_| lowest + random.below(9) as i32).collect(),
            origin,
            kind,
        }
    }

    fn at(&mut self, offset: i64) -> &mut i32 {
        &mut self.values[(self.origin + offset) as usize]
    }

    fn encoded(&self) -> Box<[u8]> {
        self.values
            .iter()
            .flat_map(|&v| encode(v, self.kind).into_iter().take(self.kind.bytes()))
            .collect()
    }

    fn element_zero(&self, bytes: &mut [u8]) -> *mut u8 {
        bytes.as_mut_ptr().wrapping_add(self.origin as usize * self.kind.bytes())
    }
}

fn each_iteration(nest: &[[i64; 4]], at: [i64; 3], body: &mut impl FnMut([i64; 3])) {
    let Some((&[extent, lhs, rhs, out], inner)) = nest.split_first() else { return body(at) };
    for i in 0..extent {
        each_iteration(inner, [at[0] + i * lhs, at[1] + i * rhs, at[2] + i * out], body);
    }
}

/// Runs a contraction as compiled code does.
fn contract(header: Contraction, nest: &Nest, program: &Program, pool: &ThreadPool) {
    #[repr(C)]
    struct WithLoops(Contraction, [[i64; 4]; 16]);
    let mut whole = WithLoops(header, [[0; 4]; 16]);
    whole.1[..nest.len()].copy_from_slice(nest);
    // SAFETY: the tests size their arrays by the nest.
    let call = |context: *const crate::abi::Context| unsafe {
        ((*context).contract)(context, (&raw const whole).cast())
    };
    assert_eq!(crate::Call::new(program, pool).run(call), Ok(0));
}

fn header(pointers: [*mut u8; 3], kinds: [Kind; 3], nest: &Nest) -> Contraction {
    let ([lhs, rhs, out], [lhs_kind, rhs_kind, out_kind]) = (pointers, kinds);
    let loop_count = nest.len() as i64;
    Contraction {
        lhs,
        rhs,
        out,
        lhs_kind,
        rhs_kind,
        out_kind,
        accumulate: 0,
        constant: 0,
        loop_count,
    }
}

/// Checks `nest` on each target, twice so that packed weights are both made and reused.
fn check(nest: &Nest, kinds: [Kind; 3], pool: &ThreadPool, random: &mut Random) {
    let [mut lhs, mut rhs, mut out] = [0, 1, 2].map(|i| Array::new(nest, i + 1, kinds[i], random));
    let (accumulate, constant) = (random.pick(&[0, 1]), random.pick(&[0, 0, 0, 1, 2, 3]));
    let (mut left, mut right, initial) = (lhs.encoded(), rhs.encoded(), out.encoded());
    if accumulate == 0 {
        let results: Nest = nest.iter().copied().filter(|each| each[3] != 0).collect();
        each_iteration(&results, [0; 3], &mut |[_, _, o]| *out.at(o) = 0);
    }
    each_iteration(nest, [0; 3], &mut |[l, r, o]| *out.at(o) += *lhs.at(l) * *rhs.at(r));
    let expected = out.encoded();
    let mut compare = |name: &str, run: &dyn Fn(Contraction)| {
        let mut actual = initial.clone();
        let pointers = [
            lhs.element_zero(&mut left),
            rhs.element_zero(&mut right),
            out.element_zero(&mut actual),
        ];
        run(Contraction { accumulate, constant, ..header(pointers, kinds, nest) });
        assert!(
            actual == expected,
            "{name} {kinds:?} {nest:?}, accumulate {accumulate}, constant {constant}"
        );
    };
    for target in Target::ALL.into_iter().filter(|target| target.runs_with(host_has)) {
        let program = Program { target, ..Program::default() };
        for pool in [pool, ThreadPool::serial()] {
            compare(&format!("{target:?}"), &|header| contract(header, nest, &program, pool));
        }
    }
    if kinds[2] == Kind::F32 {
        let to_loop = |&[extent, lhs_stride, rhs_stride, out_stride]: &[i64; 4]| Loop {
            extent,
            lhs_stride,
            rhs_stride,
            out_stride,
        };
        let loops: Vec<_> = nest.iter().map(to_loop).collect();
        let machine = Machine {
            kernels: &kernels::WIDEST_TILES,
            pool,
            weights: &WeightCache::default(),
            heap: &Heap::default(),
        };
        // SAFETY: the arrays are sized by the nest.
        compare("widest tiles", &|header| unsafe { run_as(&header, &loops, machine) }.unwrap());
    }
}

/// The nest of an einsum such as `"mk,kn,mn"` over dense arrays, with extents in alphabetical order.
fn einsum(spec: &str, extents: &[i64]) -> Nest {
    let mut letters: Vec<_> = spec.chars().filter(char::is_ascii_alphabetic).collect();
    letters.sort_unstable();
    letters.dedup();
    let mut nest: Nest = extents.iter().map(|&extent| [extent, 0, 0, 0]).collect();
    for (array, indices) in spec.split(',').enumerate() {
        let mut stride = 1;
        for index in indices.chars().rev().map(|letter| letters.binary_search(&letter).unwrap()) {
            nest[index][array + 1] = stride;
            stride *= extents[index].max(1);
        }
    }
    nest
}

#[test]
fn matrix_products_of_every_layout_and_size() {
    let (pool, mut random) = (ThreadPool::limited_to(3), Random(1));
    let sizes = [
        [1, 1, 1],
        [0, 5, 7],
        [5, 0, 7],
        [9, 7, 17],
        [64, 32, 64],
        [530, 13, 150],
        [37, 200, 70],
        [300, 1, 270],
        [300, 270, 1],
        [70, 3, 2100],
        [4200, 9, 2],
        [70_000, 1, 1],
        [9000, 7, 20],
        [1, 40, 40],
        [20, 300, 5],
        [5000, 20, 33],
        [90, 2, 4500],
    ];
    for spec in ["mk,kn,mn", "mk,nk,mn", "km,kn,mn", "km,nk,mn", "mk,kn,nm"] {
        for extents in sizes {
            for kinds in [F32, random.pick(&KINDS)] {
                check(&einsum(spec, &extents), kinds, &pool, &mut random);
            }
        }
    }
}

#[test]
fn batched_products_with_the_batch_anywhere() {
    let (pool, mut random) = (ThreadPool::limited_to(3), Random(6));
    for spec in ["bmk,bkn,bmn", "mkb,knb,mnb", "bkm,nbk,nbm"] {
        for extents in
            [[3, 4100, 9, 5], [1100, 40, 3, 1], [43, 9, 1, 70], [20, 9000, 1, 1], [5, 4, 4, 4]]
        {
            check(&einsum(spec, &extents), F32, &pool, &mut random);
        }
    }
}

#[test]
fn convolutions() {
    let (pool, mut random) = (ThreadPool::limited_to(2), Random(2));
    for (step, channels, filters) in [(1, 16, 24), (2, 3, 32), (2, 20, 7), (1, 37, 1)] {
        let (c, f, size) = (channels, filters, 23);
        let n = (size - 3) / step + 1;
        let windows = |x: i64, kernel_x: i64, out_x: i64| {
            let rows = [[n, step * size * x, 0, n * out_x], [3, size * x, 3 * kernel_x, 0]];
            [rows, [[n, step * x, 0, out_x], [3, x, kernel_x, 0]]].concat()
        };
        let nhwc = [windows(c, c * f, f), vec![[c, 1, f, 0], [f, 0, 1, 1]]];
        let nchw = [windows(1, 1, 1), vec![[c, size * size, 9, 0], [f, 0, 9 * c, n * n]]];
        let depthwise_nhwc = [windows(c, c, c), vec![[c, 1, 1, 1]]];
        let depthwise_nchw = [windows(1, 1, 1), vec![[c, size * size, 9, n * n]]];
        for nest in [nhwc, nchw, depthwise_nhwc, depthwise_nchw] {
            for kinds in [F32, F32, random.pick(&KINDS)] {
                check(&nest.concat(), kinds, &pool, &mut random);
            }
        }
    }
}

/// Each array has a random subset of the loops in a random order, with gaps and reversals.
fn random_nest(random: &mut Random) -> Nest {
    let mut nest = Nest::new();
    for _ in 0..random.below(7) {
        let extent = random.pick(&[1, 2, 2, 3, 5, 8, 16, 19, 33, 70]);
        if nest.iter().map(|each| each[0]).product::<i64>() * extent < 40_000 {
            nest.push([extent, 0, 0, 0]);
        }
    }
    for array in 1..4 {
        let mut stride = random.pick(&[1, 1, 1, 1, 2]);
        let mut order: Vec<_> = (0..nest.len()).collect();
        order.sort_by_cached_key(|_| random.below(100));
        for index in order {
            if random.below(3) > 0 {
                nest[index][array] = stride * random.pick(&[1, 1, 1, 1, 1, -1]);
                // Now and then the next loop overlaps this one.
                stride = stride * nest[index][0] + random.pick(&[0, 0, 0, 0, 0, 1, 3, -1]);
            }
        }
    }
    nest
}

#[test]
fn random_nests() {
    let (pool, mut random) = (ThreadPool::limited_to(3), Random(3));
    for _ in 0..1500 {
        check(&random_nest(&mut random), random.pick(&KINDS), &pool, &mut random);
    }
}

#[test]
fn more_loops_than_a_group_holds() {
    let nest = einsum("abcdefghijkl,lkjihgfedcba,", &[2; 12]);
    check(&nest, F32, ThreadPool::serial(), &mut Random(4));
}

fn product<T: Accumulator>(
    nest: &Nest,
    lhs: &mut [T],
    rhs: &mut [T],
    out: &mut [T],
    threads: usize,
) {
    let pointers = [lhs, rhs, out].map(|array| array.as_mut_ptr().cast());
    contract(
        header(pointers, [T::KIND; 3], nest),
        nest,
        &Program::default(),
        &ThreadPool::limited_to(threads),
    );
}

#[test]
fn rounding_does_not_depend_on_the_number_of_threads() {
    let mut random = Random(5);
    for [k, m, n] in
        [[600, 101, 203], [700, 333, 1], [700, 2, 333], [200_000, 1, 1], [20_000, 8, 16]]
    {
        let mut values =
            |count| (0..count).map(|_| random.below(2001) as f32 / 999.0 - 1.0).collect::<Vec<_>>();
        let (mut lhs, mut rhs) = (values(m * k), values(k * n));
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let mut out = vec![f32::NAN; (m * n) as usize];
            product(&einsum("mk,kn,mn", &[k, m, n]), &mut lhs, &mut rhs, &mut out, threads);
            out
        });
        assert!(one == two && one == five, "{m}×{k}×{n}");
    }
}

#[test]
fn integer_sums_wrap() {
    for [k, m, n] in [[40, 1, 1], [40, 7, 20]] {
        let (mut lhs, mut rhs, mut out) =
            ([i32::MAX; 280], [77_777; 800], vec![0; (m * n) as usize]);
        product(&einsum("mk,kn,mn", &[k, m, n]), &mut lhs, &mut rhs, &mut out, 1);
        assert!(out.iter().all(|&sum| sum == i32::MAX.wrapping_mul(77_777 * 40)));
    }
}

#[test]
fn a_weight_is_packed_once_for_any_number_of_rows() {
    let (mut lhs, mut rhs, mut out) =
        (vec![1f32; 50 * 64], vec![1f32; 64 * 64], vec![0f32; 50 * 64]);
    let program = Program::default();
    let packed_bytes = [20, 50, 33].map(|rows| {
        let nest = einsum("mk,kn,mn", &[64, rows, 64]);
        let pointers = [&mut lhs, &mut rhs, &mut out].map(|array| array.as_mut_ptr().cast());
        contract(
            Contraction { constant: 2, ..header(pointers, F32, &nest) },
            &nest,
            &program,
            ThreadPool::serial(),
        );
        program.packed_weight_bytes()
    });
    assert!(packed_bytes[0] >= 64 * 64 * 4);
    assert_eq!(packed_bytes, [packed_bytes[0]; 3]);
}
