//! Times contractions on their own: `cargo bench -p kerf-kernel-rt [-- PART_OF_A_NAME…]`.

use std::time::{Duration, Instant};

use kerf_kernel_rt::abi::{Context, Contraction, Kind};
use kerf_kernel_rt::{Call, Program, ThreadPool};

/// A loop as `[extent, lhs stride, rhs stride, out stride]`.
type Nest = Vec<[i64; 4]>;

struct Case {
    name: String,
    nest: Nest,
    kinds: [Kind; 3],
    constant: i64,
}

impl Case {
    fn new(name: String, nest: Nest) -> Self {
        Self { name, nest, kinds: [Kind::F32; 3], constant: 0 }
    }

    fn with_weight(self, operand: u8) -> Self {
        Self { name: self.name + ", weight", constant: 1 << operand, ..self }
    }

    fn of(self, kinds: [Kind; 3]) -> Self {
        Self { name: format!("{}, {:?} by {:?}", self.name, kinds[0], kinds[1]), kinds, ..self }
    }
}

/// `batch` products of `m × k` by `k × n`. `layout` says of each if it is normal or transposed.
fn matmul(layout: &str, batch: i64, [m, k, n]: [i64; 3]) -> Case {
    let (a_row, a_step) = if layout.starts_with('t') { (1, m) } else { (k, 1) };
    let (b_step, b_column) = if layout.ends_with('t') { (1, k) } else { (n, 1) };
    let nest = vec![
        [batch, m * k, k * n, m * n],
        [m, a_row, 0, n],
        [n, 0, b_column, 1],
        [k, a_step, b_step, 0],
    ];
    Case::new(format!("{layout} {batch}x{m}x{k}x{n}"), nest)
}

/// A `window`² convolution from `c` channels to `f`, with a result of `size`².
fn convolution(layout: &str, [size, window, step, c, f]: [i64; 5]) -> Case {
    let input = (size - 1) * step + window;
    let (area, taps) = (input * input, window * window);
    let (pixel, tap, result, channels) = match layout {
        "nhwc" => (c, c * f, f, vec![[c, 1, f, 0], [f, 0, 1, 1]]),
        "nchw" => (1, 1, 1, vec![[c, area, taps, 0], [f, 0, c * taps, size * size]]),
        "depthwise nhwc" => (c, c, c, vec![[c, 1, 1, 1]]),
        _ => (1, 1, 1, vec![[c, area, taps, size * size]]),
    };
    let mut nest = channels;
    nest.extend([[size, step * input * pixel, 0, size * result], [size, step * pixel, 0, result]]);
    nest.extend([[window, input * pixel, window * tap, 0], [window, pixel, tap, 0]]);
    Case::new(format!("{layout} {size}² by {window}²/{step}, {c} to {f}"), nest)
}

fn cases() -> Vec<Case> {
    use Kind::{F16, F32, F64, I8, I32};
    let mut cases = Vec::new();
    for size in
        [[1024; 3], [197, 769, 1531], [256; 3], [8, 1024, 1024], [1024, 1024, 8], [32, 8192, 32]]
    {
        cases.extend(["nn", "nt", "tn"].map(|layout| matmul(layout, 1, size)));
    }
    for size in
        [[3072, 1024, 1], [1, 1024, 3072], [4, 1024, 3072], [1, 1 << 20, 1], [2048, 16, 2048]]
    {
        cases.push(matmul("nn", 1, size));
    }
    for size in [[128, 384, 384], [128, 384, 1536], [128, 1536, 384], [1, 768, 3072]] {
        cases.push(matmul("nn", 1, size).with_weight(1));
    }
    cases.extend([
        matmul("nt", 12, [128, 32, 128]),
        matmul("nn", 12, [128, 128, 32]),
        matmul("nt", 12, [256, 64, 256]),
        matmul("nn", 12, [256, 256, 64]),
        matmul("nt", 12, [1, 64, 512]),
        matmul("nn", 12, [1, 512, 64]),
        matmul("nn", 4096, [4; 3]),
        matmul("nn", 1, [16; 3]),
        matmul("nn", 1, [512; 3]).of([F64; 3]),
        matmul("nn", 1, [512; 3]).of([F16, F16, F32]),
        matmul("nn", 1, [512; 3]).of([I8, I8, I32]),
        matmul("nn", 1, [3072, 1024, 1]).of([F16, F32, F32]),
        matmul("nn", 1, [1, 1024, 3072]).of([F32, F16, F32]),
        convolution("nhwc", [56, 3, 1, 64, 64]),
        convolution("nhwc", [28, 3, 2, 64, 128]),
        convolution("nhwc", [112, 7, 2, 3, 64]),
        convolution("nchw", [56, 3, 1, 64, 64]),
        convolution("nchw", [28, 3, 2, 64, 128]).with_weight(1),
        convolution("depthwise nhwc", [56, 3, 1, 128, 128]),
        convolution("depthwise nchw", [56, 3, 1, 128, 128]),
    ]);
    cases
}

/// The shortest of many runs, which a busy machine disturbs least.
fn time(case: &Case, pool: &ThreadPool) -> Duration {
    #[repr(C)]
    struct WithLoops(Contraction, [[i64; 4]; 8]);

    let program = Program::default();
    let mut call = Call::new(&program, pool);
    let measure = |context: *const Context| {
        let [lhs, rhs, out] = [1, 2, 3].map(|array| {
            let last: i64 = case.nest.iter().map(|each| (each[0] - 1) * each[array]).sum();
            let bytes = (last + 1) * if case.kinds[2] == Kind::F64 { 8 } else { 4 };
            // SAFETY: the context is live. These bytes are an ordinary number in every kind.
            unsafe {
                let buffer = ((*context).allocate)(context, bytes, -1);
                buffer.write_bytes(0x3c, bytes as usize);
                buffer
            }
        });
        let ([lhs_kind, rhs_kind, out_kind], constant) = (case.kinds, case.constant);
        let loop_count = case.nest.len() as i64;
        let header: Contraction = Contraction {
            lhs,
            rhs,
            out,
            lhs_kind,
            rhs_kind,
            out_kind,
            accumulate: 0,
            constant,
            loop_count,
        };
        let mut whole = WithLoops(header, [[0; 4]; 8]);
        whole.1[..case.nest.len()].copy_from_slice(&case.nest);
        let (began, mut best) = (Instant::now(), Duration::MAX);
        while began.elapsed() < Duration::from_millis(150) {
            let start = Instant::now();
            // SAFETY: the buffers are sized by the nest.
            assert_eq!(unsafe { ((*context).contract)(context, (&raw const whole).cast()) }, 0);
            best = best.min(start.elapsed());
        }
        best
    };
    call.run(measure).expect("nothing here records a failure")
}

fn main() {
    let filters: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let pools = [ThreadPool::limited_to(1), ThreadPool::default()];
    println!("{:44}{:>26}{:>18} threads", "", "1 thread", pools[1].threads());
    for case in cases() {
        if filters.is_empty() || filters.iter().any(|filter| case.name.contains(filter)) {
            let operations = 2.0 * case.nest.iter().map(|each| each[0] as f64).product::<f64>();
            print!("{:44}", case.name);
            for seconds in pools.iter().map(|pool| time(&case, pool).as_secs_f64()) {
                print!("{:9.1} µs {:5.1} GFLOP/s", seconds * 1e6, operations / seconds / 1e9);
            }
            println!();
        }
    }
}
