//! The elements of generated inputs.

use fastrand::Rng;

use super::constants::Constants;
use crate::data::{Element, Extents, Format, mask, signed};

/// How many kinds of special value each type has.
pub(super) const SPECIALS: usize = 9;
/// From this many terms on, the error bound of a sum may hide one of them.
pub(super) const LONG: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Distribution {
    /// 1, 2, 3, … through all the arguments, so that each element tells where it came from.
    Counting,
    /// Moderate values of both signs, with every bit of a mantissa in use.
    Moderate,
    /// Zeros, NaN, infinities and extremes in rotation, starting with this one.
    Special(usize),
    /// Moderate values among special ones and the program's constants.
    Mixed,
    /// The same rotation, but each argument starts further on, so that unlike scalars meet.
    Staggered(usize),
    /// Zeros, and a 1 or a 2 at one place in so many. Long sums of these stay exact.
    Sparse(u32),
    /// Ones where the coordinates add up to `phase`, modulo `period`, and otherwise zeros. Over all
    /// phases each term of a sum or a dot product is a 1 once.
    Comb { period: u32, phase: u32 },
    /// Floats between 0 and 1, and integers below 8.
    Unit,
    /// Floats of both signs up to this power of two, and integers of about as many bits.
    Scaled(i32),
    /// Every bit width and magnitude, element by element.
    Wide,
    /// This number, with a few others among it. Long products and conjunctions don't end at zero.
    Outliers(i8),
}

impl Distribution {
    /// Whether most programs are meant for such data, so that what they give on it is typical.
    pub fn is_ordinary(self) -> bool {
        matches!(self, Self::Counting | Self::Moderate)
    }

    pub fn random(rng: &mut Rng) -> Self {
        match rng.u8(..16) {
            0 => Self::Moderate,
            1 => Self::Mixed,
            2 => Self::Unit,
            3 => Self::Sparse(1 << rng.u8(1..9)),
            4 | 5 => Self::Outliers(rng.i8(-1..2)),
            6..=8 => Self::Scaled(rng.i32(-16..32)),
            _ => Self::Wide,
        }
    }
}

pub(crate) struct Sampler<'a> {
    distribution: Distribution,
    rng: Rng,
    constants: &'a Constants,
    count: u64,
    argument: usize,
    shape: Extents,
    /// The number of elements in the argument.
    length: usize,
    previous: f64,
}

impl<'a> Sampler<'a> {
    pub fn new(distribution: Distribution, rng: Rng, constants: &'a Constants) -> Self {
        Self {
            distribution,
            rng,
            constants,
            count: 0,
            argument: 0,
            shape: Extents::new(),
            length: 1,
            previous: 1.0,
        }
    }

    pub fn start_argument(&mut self, shape: &[i64]) {
        let length =
            shape.iter().fold(1, |all: usize, &extent| all.saturating_mul(extent as usize));
        (self.argument, self.shape, self.length) = (self.argument + 1, shape.into(), length);
    }

    /// The bits of the element with this row-major number.
    pub fn next(&mut self, element: Element, number: usize) -> u64 {
        self.count += 1;
        let special = match self.distribution {
            // Each argument rotates at its own pace, so that many pairs meet.
            Distribution::Special(first) => Some((first + number * self.argument) % SPECIALS),
            Distribution::Staggered(first) => Some((first + number + 2 * self.argument) % SPECIALS),
            Distribution::Mixed if self.rng.u8(..3) == 0 => Some(self.rng.usize(..SPECIALS)),
            Distribution::Wide if self.rng.u8(..16) == 0 => Some(self.rng.usize(..SPECIALS)),
            _ => None,
        };
        match (element, special) {
            (Element::Int(1), _) => match self.distribution {
                Distribution::Outliers(usual) => u64::from((usual != 0) != self.is_outlier()),
                _ => self.rng.u64(..2),
            },
            (Element::Int(bits), Some(which)) => special_integer(bits, which) as u64 & mask(bits),
            (Element::Int(bits), None) => self.integer(bits, number) as u64 & mask(bits),
            (Element::Float(format), Some(which)) => special_float(format, which),
            (Element::Float(format), None) => {
                self.previous = self.float(format, number);
                format.encode(self.previous).unwrap_or(0)
            }
        }
    }

    pub fn next_below(&mut self, modulus: i64, number: usize) -> u64 {
        match self.distribution {
            Distribution::Counting => (modulus - 1 - number as i64 % modulus) as u64,
            _ => self.rng.u64(..modulus as u64),
        }
    }

    fn integer(&mut self, bits: u32, number: usize) -> i64 {
        let distribution = self.distribution;
        match distribution {
            Distribution::Counting => self.count as i64,
            Distribution::Moderate => self.rng.i64(-999..1000) | i64::from(self.rng.u8(..50) == 0),
            Distribution::Sparse(_) | Distribution::Comb { .. } => self.sparse(number).into(),
            Distribution::Unit => self.rng.i64(0..8),
            Distribution::Scaled(power) => signed(self.rng.u64(..), power.unsigned_abs() + 2),
            Distribution::Outliers(usual) if !self.is_outlier() => usual.into(),
            Distribution::Wide | Distribution::Outliers(_) => {
                wide_integer(&mut self.rng, bits, self.constants)
            }
            _ if self.rng.bool() => self.constants.near_integer(&mut self.rng),
            _ => self.rng.u64(..) as i64,
        }
    }

    fn float(&mut self, format: Format, number: usize) -> f64 {
        let (distribution, constants) = (self.distribution, &self.constants.floats);
        match distribution {
            // Narrow formats count as far as they can tell numbers apart.
            Distribution::Counting => (self.count - 1) as f64 % (2.0 / format.epsilon()) + 1.0,
            Distribution::Sparse(_) | Distribution::Comb { .. } => self.sparse(number).into(),
            Distribution::Unit => self.rng.f64(),
            Distribution::Scaled(power) => self.scaled(power),
            Distribution::Outliers(usual) if !self.is_outlier() => usual.into(),
            Distribution::Wide => self.wide_float(format),
            Distribution::Mixed if !constants.is_empty() && self.rng.bool() => {
                let constant = constants[self.rng.usize(..constants.len())];
                constant * [0.5, 1.0, 1.0, 2.0][self.rng.usize(..4)]
            }
            _ => self.rng.f64() * 8.0 - 4.0,
        }
    }

    fn wide_float(&mut self, format: Format) -> f64 {
        let ulps = 1.0 + format.epsilon() * f64::from(self.rng.i8(-1..2));
        let sign = if self.rng.u8(..4) == 0 { -1.0 } else { 1.0 };
        match self.rng.u8(..10) {
            0..=2 => format.decode(self.rng.u64(..) & mask(format.bits())),
            // Whole numbers and halves, where roundings and conversions turn.
            3 | 4 => wide_integer(&mut self.rng, 64, self.constants) as f64 / 2.0 * ulps,
            5 => self.rng.choice(&self.constants.floats).unwrap_or(&1.0) * ulps * sign,
            6 => self.previous * sign,
            _ => {
                let power = self.rng.i32(-16..24);
                self.scaled(power)
            }
        }
    }

    fn scaled(&mut self, power: i32) -> f64 {
        (self.rng.f64() * 2.0 - 1.0) * libm::exp2(power.into())
    }

    /// The ends of a long argument are never zero, since that is where a loop tends to lose a term.
    fn sparse(&mut self, number: usize) -> u8 {
        let is_end = self.length >= LONG && (number == 0 || number + 1 == self.length);
        match self.distribution {
            Distribution::Comb { period, phase } => {
                u8::from(is_end || self.coordinate_sum(number) % period as usize == phase as usize)
            }
            Distribution::Sparse(spacing) if is_end || self.rng.u32(..spacing) == 0 => {
                self.rng.u8(1..3)
            }
            _ => 0,
        }
    }

    fn coordinate_sum(&self, number: usize) -> usize {
        let step =
            |(rest, sum), &extent: &i64| (rest / extent as usize, sum + rest % extent as usize);
        self.shape.iter().rev().fold((number, 0), step).1
    }

    fn is_outlier(&mut self) -> bool {
        self.rng.usize(..self.length.max(4)) < 2
    }
}

/// An integer of at most this many bits, where each width is about as likely as any other.
pub(super) fn wide_integer(rng: &mut Rng, bits: u32, constants: &Constants) -> i64 {
    let width = rng.u32(1..=bits);
    match rng.u8(..10) {
        0..=2 => signed(rng.u64(..), bits),
        3 | 4 => signed(rng.u64(..), width),
        5 | 6 => signed(rng.u64(..) & mask(width), bits),
        7 => signed((1u64 << (width - 1)).wrapping_add_signed(rng.i64(-1..2)), bits),
        8 => special_integer(bits, rng.usize(..SPECIALS)),
        _ => constants.near_integer(rng),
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
