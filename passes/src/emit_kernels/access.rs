//! Loads and stores of vectors at any stride, with shuffles where neighbours allow.

use kerf_dialect::prelude::*;
use kerf_dialect::vector::lanes;
use kerf_dialect::{Bit, Size};
use kerf_ir::{Builder, Type, Value};

use super::nest::Stream;
use crate::combiner::Combiner;

/// Up to this stride, reading every element and shuffling beats reading lane by lane.
pub(super) const MAX_SHUFFLED_STRIDE: u64 = 4;

/// How far ahead of a load a prefetch goes.
const PREFETCH_BYTES: usize = 1024;

/// The elements of a stream that one step touches: `rows` vectors of `width` lanes.
pub(super) struct Tile<'m, 's> {
    pub builder: Builder<'m>,
    pub stream: &'s Stream<'m>,
    pub position: Size<'m>,
    pub width: usize,
    pub lane_stride: Size<'m>,
    pub rows: usize,
    pub row_stride: Size<'m>,
}

impl<'m> Tile<'m, '_> {
    /// One value per row: a scalar where all lanes are the same element.
    pub fn load(&self) -> Vec<Value<'m>> {
        let (builder, rows, width) = (self.builder, self.rows, self.width);
        // Rows that run backwards, like the channels from RGB to BGR, are neighbours all the same.
        if rows > 1 && self.row_stride == (-1).into() {
            let forwards = Tile { position: self.at(rows - 1, 0), row_stride: 1.into(), ..*self };
            return forwards.load().into_iter().rev().collect();
        }
        if self.stream.is_streamed && self.stream.output().is_none() {
            self.prefetch();
        }
        if self.is_interleaved() {
            let all = self.run(self.position, rows * width);
            return (0..rows)
                .map(|row| shuffle(builder, all, all, (0..width).map(|lane| lane * rows + row)))
                .collect();
        }
        let is_far = self
            .lane_stride
            .extent()
            .is_none_or(|stride| stride.unsigned_abs() > MAX_SHUFFLED_STRIDE);
        if self.rows_are_adjacent()
            && is_far
            && rows.is_power_of_two()
            && width.is_multiple_of(rows)
        {
            return self.transposed();
        }
        match self.row_stride {
            Size::Constant(0) => vec![self.load_row(self.position); rows],
            _ => (0..rows).map(|row| self.load_row(self.at(row, 0))).collect(),
        }
    }

    /// Stores one value of `width` lanes per row.
    pub fn store(&self, values: &[Value<'m>]) {
        let (builder, rows, width) = (self.builder, self.rows, self.width);
        if self.is_interleaved() {
            let all = concatenate(builder, values);
            let mixed = shuffle(
                builder,
                all,
                all,
                (0..rows * width).map(|at| at % rows * width + at / rows),
            );
            return self.write(self.position, mixed);
        }
        for (row, &value) in values.iter().enumerate() {
            match self.lane_stride {
                _ if width == 1 => self.write(self.at(row, 0), value),
                Size::Constant(1) => self.write(self.at(row, 0), value),
                Size::Constant(-1) => self.write(
                    self.at(row, width - 1),
                    shuffle(builder, value, value, (0..width).rev()),
                ),
                _ => {
                    (0..width).for_each(|at| self.write(self.at(row, at), lane(builder, value, at)))
                }
            }
        }
    }

    fn rows_are_adjacent(&self) -> bool {
        self.rows > 1
            && self.width > 1
            && self.stream.memory.is_some()
            && self.row_stride == 1.into()
    }

    /// Whether the rows together are one contiguous run.
    fn is_interleaved(&self) -> bool {
        self.rows_are_adjacent() && self.lane_stride == (self.rows as i64).into()
    }

    fn at(&self, row: usize, lane: usize) -> Size<'m> {
        let builder = self.builder;
        let step = self
            .row_stride
            .times(builder, row as i64)
            .plus(builder, self.lane_stride.times(builder, lane as i64));
        self.position.plus(builder, step)
    }

    fn load_row(&self, position: Size<'m>) -> Value<'m> {
        let (builder, width) = (self.builder, self.width);
        match self.lane_stride {
            stride if width == 1 || stride == 0.into() => self.element(position),
            _ if self.stream.memory.is_none() => {
                let first = spread(builder, position.materialize(builder), width);
                let steps = vector::step(builder, width);
                builder.addi(first, steps)
            }
            Size::Constant(1) => self.run(position, width),
            Size::Constant(stride) if stride.unsigned_abs() <= MAX_SHUFFLED_STRIDE => {
                self.picked(position, stride)
            }
            stride => {
                let element =
                    |at| self.element(position.plus(builder, stride.times(builder, at as i64)));
                from_lanes(builder, &(0..width).map(element).collect::<Vec<_>>())
            }
        }
    }

    /// Reads from the lowest lane to the highest in two runs that may overlap, so as to touch
    /// nothing beyond either, and picks the lanes out.
    fn picked(&self, position: Size<'m>, stride: i64) -> Value<'m> {
        let (builder, width, step) = (self.builder, self.width, stride.unsigned_abs() as usize);
        let span = (width - 1) * step + 1;
        let lowest = position.plus(builder, (stride * (width as i64 - 1)).min(0));
        let half = (width * step).div_ceil(2);
        let low = self.run(lowest, half);
        let high = self.run(lowest.plus(builder, (span - half) as i64), half);
        let offset = |lane: usize| if stride < 0 { span - 1 - lane * step } else { lane * step };
        let mask =
            (0..width).map(offset).map(|at| if at < half { at } else { at + 2 * half - span });
        shuffle(builder, low, high, mask)
    }

    /// Reads a short run per lane, and turns each square of them by zipping.
    fn transposed(&self) -> Vec<Value<'m>> {
        let (builder, side, width) = (self.builder, self.rows, self.width);
        let joined = |first: usize| {
            let runs: Vec<Value> =
                (first..width).step_by(side).map(|lane| self.run(self.at(0, lane), side)).collect();
            concatenate(builder, &runs)
        };
        let mut vectors: Vec<Value> = (0..side).map(joined).collect();
        for _ in 0..side.ilog2() {
            let zipped = |number: usize| {
                let source = |at: usize| {
                    at / side * side + number % 2 * side / 2 + at % side / 2 + at % 2 * width
                };
                shuffle(
                    builder,
                    vectors[number / 2],
                    vectors[number / 2 + side / 2],
                    (0..width).map(source),
                )
            };
            vectors = (0..side).map(zipped).collect();
        }
        vectors
    }

    fn element(&self, position: Size<'m>) -> Value<'m> {
        let index = position.materialize(self.builder);
        let load = |memref| memref::NewLoad { memref, indices: &[index] }.value(self.builder);
        self.stream.memory.map_or(index, load)
    }

    fn run(&self, position: Size<'m>, length: usize) -> Value<'m> {
        let indices = &[position.materialize(self.builder)];
        let ty = Type::vector(length, self.stream.element.ty());
        vector::NewLoad { memref: self.memory(), indices, ty }.value(self.builder)
    }

    fn write(&self, position: Size<'m>, value: Value<'m>) {
        let (memref, indices) = (self.memory(), &[position.materialize(self.builder)]);
        let op = match value.ty().is_vector() {
            true => *vector::NewStore { value, memref, indices }.build(self.builder),
            false => *memref::NewStore { value, memref, indices }.build(self.builder),
        };
        if self.stream.is_streamed {
            memref::set_nontemporal(op);
        }
    }

    fn prefetch(&self) {
        let ahead =
            self.position.plus(self.builder, (PREFETCH_BYTES / self.stream.element_bytes()) as i64);
        let (memref, indices) = (self.memory(), &[ahead.materialize(self.builder)]);
        memref::NewPrefetch {
            memref,
            indices,
            is_write: Bit(false),
            locality: 3,
            is_data: Bit(true),
        }
        .build(self.builder);
    }

    fn memory(&self) -> Value<'m> {
        self.stream.memory.expect("a counter is only read, and lane by lane")
    }
}

/// `value` in each of `width` lanes, unless it has them already or `width` is 1.
pub(super) fn spread<'m>(builder: Builder<'m>, value: Value<'m>, width: usize) -> Value<'m> {
    if width == 1 || value.ty().is_vector() {
        return value;
    }
    let ty = Type::vector(width, value.ty());
    match value.constant() {
        Some(constant) => builder.splat(ty, constant),
        None => builder.broadcast(value, ty),
    }
}

/// One lane of a vector; a scalar is the same in all.
pub(super) fn lane<'m>(builder: Builder<'m>, value: Value<'m>, lane: usize) -> Value<'m> {
    if !value.ty().is_vector() {
        return value;
    }
    vector::NewExtract { vector: value, position: &[(lane as i64).into()] }.value(builder)
}

/// `count` lanes of `value` from `first` on. One lane is a number, and a number is the same in all.
pub(super) fn some_lanes<'m>(
    builder: Builder<'m>,
    value: Value<'m>,
    first: usize,
    count: usize,
) -> Value<'m> {
    match count {
        1 => lane(builder, value, first),
        _ if lanes(value.ty()).is_none_or(|all| all == count) => value,
        _ => shuffle(builder, value, value, first..first + count),
    }
}

pub(super) fn from_lanes<'m>(builder: Builder<'m>, values: &[Value<'m>]) -> Value<'m> {
    vector::NewFromElements { elements: values }.value(builder)
}

pub(super) fn shuffle<'m>(
    builder: Builder<'m>,
    left: Value<'m>,
    right: Value<'m>,
    mask: impl Iterator<Item = usize>,
) -> Value<'m> {
    let mask: Vec<i64> = mask.map(|lane| lane as i64).collect();
    vector::NewShuffle { left, right, mask: &mask }.value(builder)
}

pub(super) fn concatenate<'m>(builder: Builder<'m>, vectors: &[Value<'m>]) -> Value<'m> {
    if let [only] = vectors {
        return *only;
    }
    let (left, right) = vectors.split_at(vectors.len().div_ceil(2));
    let [left, right] = [left, right].map(|half| concatenate(builder, half));
    let length = [left, right].iter().filter_map(|half| lanes(half.ty())).sum();
    shuffle(builder, left, right, 0..length)
}

/// Combines `total` with every lane of `vector`, halving it step by step.
pub(super) fn fold_lanes<'m>(
    builder: Builder<'m>,
    combiner: Combiner<'m>,
    mut total: Value<'m>,
    mut vector: Value<'m>,
) -> Value<'m> {
    let combine = |a, b| combiner.combine(builder, a, b);
    loop {
        let count = lanes(vector.ty()).unwrap_or(1);
        if count % 2 == 1 {
            total = combine(total, lane(builder, vector, count - 1));
        }
        let half = count / 2;
        if half == 0 {
            return total;
        }
        // The last step is on numbers. If it were on vectors, LLVM 22 would turn a whole sum of bytes
        // into `psadbw` or `vpdpbusd` on x86-64, and add up too few lanes of that.
        let [low, high] = [0, half].map(|start| some_lanes(builder, vector, start, half));
        vector = combine(low, high);
    }
}
