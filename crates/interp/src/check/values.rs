//! The elements of generated inputs.

use fastrand::Rng;

use super::landmarks::Landmarks;
use crate::data::{Element, Format, mask};

/// How many kinds of special value each type has.
pub(super) const SPECIALS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavour {
    /// 1, 2, 3, … through all the arguments, so that each element tells where it came from.
    Counting,
    /// Moderate values of both signs, with every bit of a mantissa in use.
    Random,
    /// Zeros, NaN, infinities and extremes in rotation, starting with this one.
    Special(usize),
    /// Random values among special ones.
    Mixed,
    /// The same rotation, but each argument starts further on, so that unlike scalars meet.
    Staggered(usize),
    /// Zeros, and a 1 or a 2 at one place in so many. Long sums of these stay exact.
    Sparse(u32),
}

pub(super) struct Filler<'a> {
    flavour: Flavour,
    rng: Rng,
    landmarks: &'a Landmarks,
    count: u64,
    argument: usize,
}

impl<'a> Filler<'a> {
    pub fn new(flavour: Flavour, rng: Rng, landmarks: &'a Landmarks) -> Self {
        Self { flavour, rng, landmarks, count: 0, argument: 0 }
    }

    pub fn start_argument(&mut self) {
        self.argument += 1;
    }

    /// The bits of the element with this row-major number.
    pub fn next(&mut self, element: Element, number: usize) -> u64 {
        self.count += 1;
        let special = match self.flavour {
            // Each argument rotates at its own pace, so that many pairs meet.
            Flavour::Special(first) => Some((first + number * self.argument) % SPECIALS),
            Flavour::Staggered(first) => Some((first + number + 2 * self.argument) % SPECIALS),
            Flavour::Mixed if self.rng.u8(..3) == 0 => Some(self.rng.usize(..SPECIALS)),
            _ => None,
        };
        match (element, special) {
            (Element::Int(1), _) => self.rng.u64(..2),
            (Element::Int(bits), Some(which)) => special_integer(bits, which) as u64 & mask(bits),
            (Element::Int(bits), None) => self.integer() & mask(bits),
            (Element::Float(format), Some(which)) => special_float(format, which),
            (Element::Float(format), None) => format.encode(self.float(format)).unwrap_or(0),
        }
    }

    pub fn next_below(&mut self, modulus: i64, number: usize) -> u64 {
        match self.flavour {
            Flavour::Counting => (modulus - 1 - number as i64 % modulus) as u64,
            _ => self.rng.u64(..modulus as u64),
        }
    }

    fn integer(&mut self) -> u64 {
        match self.flavour {
            Flavour::Counting => self.count,
            Flavour::Random => self.rng.i64(-999..1000) as u64 | u64::from(self.rng.u8(..50) == 0),
            Flavour::Sparse(spacing) => self.sparse(spacing).into(),
            _ if self.rng.bool() => {
                let landmark = self.rng.choice(&self.landmarks.integers).copied().unwrap_or(0);
                landmark.wrapping_add([0, 0, 1, -1][self.rng.usize(..4)]) as u64
            }
            _ => self.rng.u64(..),
        }
    }

    fn sparse(&mut self, spacing: u32) -> u8 {
        if self.rng.u32(..spacing) == 0 { self.rng.u8(1..3) } else { 0 }
    }

    fn float(&mut self, format: Format) -> f64 {
        match self.flavour {
            // Narrow formats count as far as they can tell numbers apart.
            Flavour::Counting => (self.count - 1) as f64 % (2.0 / format.epsilon()) + 1.0,
            Flavour::Sparse(spacing) => self.sparse(spacing).into(),
            Flavour::Mixed if !self.landmarks.floats.is_empty() && self.rng.bool() => {
                let landmark = self.landmarks.floats[self.rng.usize(..self.landmarks.floats.len())];
                landmark * [0.5, 1.0, 1.0, 2.0][self.rng.usize(..4)]
            }
            _ => self.rng.f64() * 8.0 - 4.0,
        }
    }
}

pub(super) fn special_integer(bits: u32, which: usize) -> i64 {
    let greatest = (mask(bits) >> 1) as i64;
    [0, -1, 1, greatest, -greatest - 1, 2, -7, bits.into(), greatest / 2 + 1][which % SPECIALS]
}

fn special_float(format: Format, which: usize) -> u64 {
    let (tiny, greatest) = (format.least_normal() / 2.0, format.greatest());
    let values: [f64; SPECIALS] =
        [-0.0, f64::NAN, 0.0, f64::INFINITY, -2.5, f64::NEG_INFINITY, tiny, 1.0, greatest];
    format.encode(values[which]).unwrap_or(0)
}
