//! The inputs that the rounds of a search start from.

use fastrand::Rng;

use super::input::{InputSpace, InputSpec, Parameter};
use super::values::{Distribution, SPECIALS, special_integer};

pub(super) fn starting_point(space: &InputSpace, round: usize, rng: &mut Rng) -> InputSpec {
    let special = round / 4 * 2 + round % 2;
    let distribution = match round % 4 {
        0 => Distribution::Counting,
        1 => Distribution::Moderate,
        _ if special > 2 * SPECIALS => Distribution::Wide,
        _ if special == 1 || special > SPECIALS => Distribution::Mixed,
        _ => Distribution::Special(special.saturating_sub(1)),
    };
    let count = space.parameters.len();
    let mut distinct: Vec<i64> = (2..).take(count).collect();
    rng.shuffle(&mut distinct);
    let odd_one = rng.usize(..count.max(1));
    let is_crowded = space.extents().len() > 8;
    let value = |(number, &parameter): (usize, &Parameter)| {
        let (distinct, is_odd) = (distinct[number], number == odd_one);
        let fresh = match (parameter, round % 7) {
            (Parameter::Modulus, _) => 0,
            (Parameter::Rank, _) => (round as i64 + 2) % 5,
            (Parameter::Flag, _) if round < 2 => 1 - round as i64,
            (Parameter::Flag, _) => rng.i64(0..2),
            (Parameter::Extent, 3) => 1,
            (Parameter::Extent, 4) if is_odd => 0,
            (Parameter::Extent, 5) if is_odd => rng.i64(17..40),
            (Parameter::Extent, 6) => rng.i64(1..5),
            (Parameter::Extent, _) if is_crowded => distinct % 6 + 2,
            (Parameter::Extent, _) => distinct + round as i64 % 3,
            (Parameter::Integer(bits), _) if round % 4 == 2 => {
                special_integer(bits, round / 4 + number)
            }
            (_, 0) => distinct % 3 + 1,
            (_, 1) => rng.i64(0..5),
            (_, 3) if round == 3 => 1,
            (_, 4) if round == 4 => 0,
            _ if rng.bool() => rng.i64(-1..6),
            _ => space.constants.near_integer(rng),
        };
        let is_varied = round > 0 && (parameter == Parameter::Flag || round >= 3 && is_odd);
        space.examples[number].filter(|_| !is_varied).unwrap_or(parameter.clamp(fresh))
    };
    let values = space.parameters.iter().enumerate().map(value).collect();
    InputSpec { values, distribution, seed: rng.u64(..), is_perturbed: round % 2 != round / 4 % 2 }
}
