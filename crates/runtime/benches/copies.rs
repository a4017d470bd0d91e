//! Times copies, transpositions and conversions beside `memcpy`, `ndarray` and plain loops.
//!
//! `cargo bench -p kerf-runtime --features ndarray`

use std::hint::black_box;
use std::time::Instant;

use kerf_runtime::{Element, ElementKind, Generator, Result, Tensor, f16};

const MIB: usize = 1 << 20;

/// The least time of one call, in microseconds: noise only ever adds.
fn time(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let (start, mut best) = (Instant::now(), f64::INFINITY);
    while start.elapsed().as_millis() < 250 {
        let before = Instant::now();
        black_box(&mut work)()?;
        best = best.min(before.elapsed().as_secs_f64() * 1e6);
    }
    Ok(best)
}

fn random(kind: ElementKind, shape: &[usize]) -> Result<Tensor> {
    let mut tensor = Tensor::zeros(kind, shape)?;
    tensor.randomize(0, 100, &mut Generator::new(1))?;
    Ok(tensor)
}

fn window_copy(row_bytes: usize, total_bytes: usize) -> Result<()> {
    let (rows, columns) = (total_bytes / row_bytes, row_bytes / 4);
    let source = random(ElementKind::F32, &[rows, columns + 16])?;
    let mut target = Tensor::zeros(ElementKind::F32, &[rows, columns])?;
    let memcpy = time(|| target.copy_raw_bytes(source.raw_bytes()?))?;
    let kerf = time(|| target.copy_window_from(&source, &[0, 16]))?;
    let window = source.view().narrow(1, 16, columns)?;
    let ndarray = time(|| {
        matrix(target.as_ndarray_mut::<f32>()?).assign(&matrix(window.as_ndarray::<f32>()?));
        Ok(())
    })?;
    let case = format!("{} KiB in rows of {row_bytes}", total_bytes / 1024);
    println!("{case:<30}{kerf:>10.1}{memcpy:>10.1}{ndarray:>10.1}{:>8.2}", kerf / memcpy);
    Ok(())
}

/// `ndarray` is at its fastest with a static rank.
fn matrix<S: ndarray::RawData>(
    array: ndarray::ArrayBase<S, ndarray::IxDyn>,
) -> ndarray::ArrayBase<S, ndarray::Ix2> {
    array.into_dimensionality().expect("the benchmarks use matrices")
}

fn transposition<T: Element>(rows: usize, columns: usize) -> Result<()> {
    let source = random(T::KIND, &[rows, columns])?;
    let mut target = Tensor::zeros(T::KIND, &[columns, rows])?;
    let memcpy = time(|| target.copy_raw_from(&source))?;
    let kerf = time(|| target.transpose_from(&source, &[1, 0]))?;
    let ndarray = time(|| {
        matrix(target.as_ndarray_mut::<T>()?).assign(&matrix(source.as_ndarray::<T>()?).t());
        Ok(())
    })?;
    let case = source.ty().compact();
    println!("{case:<30}{kerf:>10.1}{memcpy:>10.1}{ndarray:>10.1}{:>8.2}", ndarray / kerf);
    Ok(())
}

fn conversion<From: Element, To: Element>(len: usize, one: impl Fn(From) -> To) -> Result<()> {
    let (source, mut target) = (random(From::KIND, &[len])?, Tensor::zeros(To::KIND, &[len])?);
    let kerf = time(|| target.convert_from(&source))?;
    let plain = time(|| {
        let pairs = target.as_mut_slice()?.iter_mut().zip(source.as_slice()?);
        pairs.for_each(|(to, &from)| *to = one(from));
        Ok(())
    })?;
    let case = format!("{} to {}", source.ty().compact(), To::KIND);
    println!("{case:<30}{kerf:>10.1}{plain:>10.1}{:>18.2}", plain / kerf);
    Ok(())
}

fn main() -> Result<()> {
    println!("{:<30}      kerf    memcpy   ndarray  kerf / memcpy", "window copy, µs");
    for total in [MIB / 8, 4 * MIB, 64 * MIB] {
        [256, 1024, 16384].into_iter().try_for_each(|row| window_copy(row, total))?;
    }
    println!("\n{:<30}      kerf    memcpy   ndarray  ndarray / kerf", "transposition, µs");
    for (rows, columns) in [(100, 100), (256, 256), (1000, 1000), (1024, 1024), (3000, 4099)] {
        transposition::<f32>(rows, columns)?;
    }
    transposition::<u8>(1000, 1000)?;
    transposition::<f16>(1000, 1000)?;
    transposition::<f64>(1000, 1000)?;
    println!("\n{:<30}      kerf    scalar            scalar / kerf", "conversion, µs");
    conversion(MIB / 16, f16::from_f32)?;
    conversion(MIB / 16, f16::to_f32)
}
