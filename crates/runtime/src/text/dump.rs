//! Fixed-format dumps, and pictures.

use std::cmp::Ordering;

use crate::error::ensure;
use crate::{Number, Result, TensorRef};

/// The character of values beyond each threshold, furthest first.
const BRIGHT: [(f32, char); 7] =
    [(2.0, '@'), (1.5, '0'), (1.0, 'O'), (0.8, 'o'), (0.6, ':'), (0.4, ','), (0.2, '.')];
const DARK: [(f32, char); 4] = [(-1.0, '#'), (-0.4, '='), (-0.2, '~'), (-0.1, '-')];

fn shade(value: f32) -> char {
    let bright = BRIGHT.iter().find(|(threshold, _)| value > *threshold);
    let dark = DARK.iter().find(|(threshold, _)| value < *threshold);
    bright.or(dark).map_or(' ', |&(_, shade)| shade)
}

fn three_decimals(value: Number) -> String {
    match value {
        Number::Int(value) => format!("{value}.000"),
        Number::Float(value) => format!("{value:.3}"),
    }
}

impl TensorRef {
    /// The shape, as in `shape: ( 2 2 )`.
    pub fn dump_shape(&self) -> String {
        let extents: String = self.shape().iter().map(|extent| format!("{extent} ")).collect();
        format!("shape: ( {extents})")
    }

    /// The shape, the extremes and the first 100 stored values, to three decimals.
    pub fn dump(&self) -> Result<String> {
        self.dump_at_most(100)
    }

    /// Like [`dump`](Self::dump), with at most `limit` values.
    pub fn dump_at_most(&self, limit: usize) -> Result<String> {
        let shape = self.dump_shape();
        if self.is_empty() {
            return Ok(format!("{shape}\n[ tensor has no elements ]\n"));
        }
        let max = three_decimals(self.extreme(Ordering::Greater)?.1);
        let min = three_decimals(self.extreme(Ordering::Less)?.1);
        if self.rank() == 0 {
            return Ok(format!("[ Scalar containing: {max} ]\n"));
        }
        if self.numbers()?.all(|value| value == Number::Int(0)) {
            return Ok(format!("{shape}\n[ Zero tensor ]\n"));
        }
        let mut text = format!("{shape}\nmax: {max}  min: {min}\n[");
        for (number, value) in self.numbers()?.take(limit).enumerate() {
            let (opened, closed) =
                (self.slices_starting_at(number), self.slices_starting_at(number + 1));
            let (open, close) = ("[".repeat(opened), "]".repeat(closed));
            text += &format!("{open}{}{close}, {}", three_decimals(value), "\n".repeat(closed));
        }
        Ok(text + if self.len() > limit { "...]\n" } else { "]\n" })
    }

    /// How many rows, planes and so on begin with the element of this row-major number.
    fn slices_starting_at(&self, number: usize) -> usize {
        let sizes = self.shape()[1..].iter().rev().scan(1, |size, extent| {
            *size *= extent;
            Some(*size)
        });
        sizes.take_while(|&size| number.is_multiple_of(size)).count()
    }

    /// Draws a matrix with one character for each value, or each last-axis channel of rank 3.
    pub fn picture(&self) -> Result<String> {
        ensure!(matches!(self.rank(), 2 | 3), "rank 2 or 3 for a picture", "{}", self.rank());
        let reals = self.convert(crate::ElementKind::F32)?;
        let (columns, channels) = (reals.shape()[1], reals.shape().get(2).copied().unwrap_or(1));
        let (values, mut text) = (reals.as_slice::<f32>()?, String::new());
        for channel in 0..if values.is_empty() { 0 } else { channels } {
            if channels > 1 {
                text.push('\n');
            }
            for row in values.chunks(columns * channels) {
                text.extend(row[channel..].iter().step_by(channels).map(|&value| shade(value)));
                text.push('\n');
            }
        }
        Ok(text)
    }
}
