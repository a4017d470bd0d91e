//! Filling with zeros, one value, or random ones. Fused trailers stay as they are.

use std::fmt;

use crate::error::ensure;
use crate::{ElementKind, Error, Number, Result, TensorRef, Trailer};

/// A deterministic source of random numbers: MT19937.
#[derive(Clone)]
pub struct Generator(rand_mt::Mt);

impl Generator {
    /// The same seed gives the same tensors.
    pub fn new(seed: u32) -> Self {
        Self(rand_mt::Mt::new(seed))
    }

    /// Uniform in `[0, 1)`.
    fn fraction(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `low..=high`, which has at most 2^64 values.
    fn integer(&mut self, low: i128, high: i128) -> i128 {
        let count = high - low + 1;
        let unbiased = (1 << 64) / count * count;
        loop {
            let drawn = i128::from(self.0.next_u64());
            if drawn < unbiased {
                return low + drawn % count;
            }
        }
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Generator")
    }
}

impl TensorRef {
    /// Stores the code of zero, which for a fused row must be in range, or empties strings.
    pub fn zero(&mut self) -> Result<()> {
        let kind = self.kind();
        ensure!(kind != ElementKind::F8E8M0, "a kind that has a zero", "{kind}");
        if kind == ElementKind::String {
            let empty = crate::Tensor::zeros(kind, &[])?;
            return self.copy_from(&empty.view().broadcast_to(self.shape())?);
        }
        if !kind.is_fused() {
            return self.fill_value(self.ty().quantization().map_or(0, |map| map.offset()));
        }
        let codes = (0..self.shape()[0]).map(|row| {
            let Trailer { scale, offset } = self.trailer(row)?;
            ensure!(scale != 0.0, "a nonzero scale in row {row}", "0");
            fused_code(kind, Number::Float((-offset / scale).round_ties_even().into()))
        });
        let codes: Vec<u8> = codes.collect::<Result<_>>()?;
        codes.iter().enumerate().try_for_each(|(row, &code)| self.fill_codes(row, &mut || code))
    }

    /// Like [`zero`](Self::zero), after giving each fused row scale 1 and offset 0.
    pub fn zero_resetting_rows(&mut self) -> Result<()> {
        for row in 0..if self.kind().is_fused() { self.shape()[0] } else { 0 } {
            self.set_trailer(row, Trailer { scale: 1.0, offset: 0.0 })?;
        }
        self.zero()
    }

    /// Stores `value` in every element of any kind. For a quantized or fused kind it is the code.
    pub fn fill_value(&mut self, value: impl Into<Number>) -> Result<()> {
        let value = value.into();
        self.fill_numbers(&mut || value)
    }

    /// Uniform random stored values: floats in `[low, high)`, integers and codes in `[low, high]`.
    pub fn randomize<T: Into<Number>>(
        &mut self,
        low: T,
        high: T,
        generator: &mut Generator,
    ) -> Result<()> {
        if self.kind().is_float() {
            self.random_floats(low.into().to_f64(), high.into().to_f64(), generator)
        } else {
            self.random_integers(low.into(), high.into(), generator)
        }
    }

    /// Uniform random floats within `±√(3 / fan_in)`.
    pub fn xavier(&mut self, fan_in: usize, generator: &mut Generator) -> Result<()> {
        ensure!(self.kind().is_float(), "a float kind", "{}", self.kind());
        ensure!(fan_in > 0, "a positive fan-in", "0");
        let bound = (3.0 / fan_in as f64).sqrt();
        self.random_floats(-bound, bound, generator)
    }

    fn random_floats(&mut self, low: f64, high: f64, generator: &mut Generator) -> Result<()> {
        let kind = self.kind();
        let rounded =
            move |value| Ok::<_, Error>(kind.decode(kind.encode(Number::Float(value))?).to_f64());
        let inside =
            move |value: f64| rounded(value).is_ok_and(|value| (low..high).contains(&value));
        // Of a wide kind, the value nearest to `low` or to the middle is in range if any is.
        let codes = if kind.bits() <= 16 { 0..1 << kind.bits() } else { 0..0 };
        let every_value = codes.map(|code| kind.decode(code).to_f64());
        let mut candidates = [low, low.midpoint(high)].into_iter().chain(every_value);
        let fallback = candidates.find(|&value| inside(value));
        let Some(fallback) = fallback.filter(|_| low.is_finite() && high.is_finite()) else {
            let expected = format_args!("a finite range that holds a value of {kind}");
            return Err(Error::invalid(expected, format_args!("[{low}, {high})")));
        };
        self.fill_numbers(&mut || {
            // Rounding can carry a sample out of the range.
            let samples = (0..64).map(|_| generator.fraction());
            let mut samples = samples.map(|share| low * (1.0 - share) + high * share);
            Number::Float(samples.find(|&value| inside(value)).unwrap_or(fallback))
        })
    }

    fn random_integers(
        &mut self,
        low: Number,
        high: Number,
        generator: &mut Generator,
    ) -> Result<()> {
        let kind = self.kind();
        let codes =
            if kind.is_fused() { 0..=kind.largest_code().into() } else { kind.code_range() };
        let whole = |bound: Number, round: fn(f64) -> f64| match bound {
            Number::Int(bound) => bound,
            Number::Float(bound) => round(bound) as i128,
        };
        let (least, greatest) = (whole(low, f64::ceil), whole(high, f64::floor));
        ensure!(
            low <= high && least <= greatest && codes.contains(&least) && codes.contains(&greatest),
            "a range of integers within {codes:?} for {kind}",
            "[{low}, {high}]"
        );
        self.fill_numbers(&mut || Number::Int(generator.integer(least, greatest)))
    }

    /// Stores values of which all fit the kind, or none.
    fn fill_numbers(&mut self, next: &mut dyn FnMut() -> Number) -> Result<()> {
        let kind = self.kind();
        if !kind.is_fused() {
            return self.fill_bits_with(&mut || kind.encode(next()));
        }
        for row in 0..self.shape()[0] {
            let mut first = Some(fused_code(kind, next())?);
            self.fill_codes(row, &mut || first.take().unwrap_or_else(|| next().to_f64() as u8))?;
        }
        Ok(())
    }
}

fn fused_code(kind: ElementKind, value: Number) -> Result<u8> {
    match kind.encode(value)? as u8 {
        code if code <= kind.largest_code() => Ok(code),
        _ => Err(Error::Range { kind, value: value.to_string() }),
    }
}
