//! Changes an input so that a number that was wrong moves towards one that would have done.

use fastrand::Rng;

use super::constants::MAX_SIZE;
use super::input::{InputSpace, InputSpec, Parameter};
use super::values::Distribution;

/// A guess at a better input. The hint holds the number that was found, and the one wanted.
pub(super) fn mutate(
    space: &InputSpace,
    mut spec: InputSpec,
    hint: Option<(i64, i64)>,
    rng: &mut Rng,
) -> InputSpec {
    if spec.values.is_empty() {
        return InputSpec { distribution: Distribution::random(rng), seed: rng.u64(..), ..spec };
    }
    let mut number = rng.usize(..spec.values.len());
    let old = spec.values[number];
    let value = match (hint, rng.u8(..15)) {
        (Some((_, wanted)), _) if space.parameters[number] == Parameter::Modulus => {
            spec.distribution = if old > 0 { Distribution::Counting } else { spec.distribution };
            wanted.saturating_add(1)
        }
        (Some((found, wanted)), 0..=3) => {
            // The parameter that holds one of the two numbers is likely to be where it came from.
            let swaps =
                [(found, wanted), (wanted, found), (wanted.wrapping_add(1), found.wrapping_add(1))];
            let holders = spec.values.iter().enumerate().flat_map(|(number, &value)| {
                swaps.iter().filter(move |swap| swap.0 == value).map(move |it| (number, it.1))
            });
            let value;
            (number, value) = rng.choice(holders.collect::<Vec<_>>()).unwrap_or((number, wanted));
            value
        }
        (Some((found, wanted)), 4 | 5) => old.saturating_add(wanted.saturating_sub(found)),
        (Some((found, wanted)), 6) => old.saturating_add(found.saturating_sub(wanted)),
        (Some((found, wanted)), 7) => old.saturating_mul(wanted).checked_div(found).unwrap_or(1),
        (Some((found, wanted)), 12) => old.saturating_mul(found).checked_div(wanted).unwrap_or(1),
        (Some((found, wanted)), 8) => {
            // The parameter may count many times over, so try a part of the way.
            let distance = found.abs_diff(wanted).max(1);
            let step = (distance >> rng.u32(..=distance.ilog2())) as i64;
            if rng.bool() { old.saturating_add(step) } else { old.saturating_sub(step) }
        }
        (None, 0..=2) => return InputSpec { distribution: Distribution::Counting, ..spec },
        (_, 9) => space.constants.near_integer(rng),
        (_, 10 | 11) => return with_related_size(space, spec, number, rng),
        _ => rng.i64(0..5),
    };
    spec.values[number] = space.parameters[number].clamp(value);
    spec
}

/// Makes a parameter a multiple of a constant, or derives it from the others. Those that were equal
/// to it may follow, since the program may need them to be.
fn with_related_size(
    space: &InputSpace,
    mut spec: InputSpec,
    number: usize,
    rng: &mut Rng,
) -> InputSpec {
    let (old, size) = (spec.values[number], space.constants.size(rng));
    let [first, second] = [(); 2].map(|()| spec.values[rng.usize(..spec.values.len())]);
    let value = match rng.u8(..8) {
        0..=2 => size,
        3 => size * rng.i64(2..4),
        4 => old.saturating_mul(size),
        5 => first.saturating_mul(size),
        6 => first.saturating_mul(second),
        _ => first.saturating_add(second),
    };
    if value > MAX_SIZE {
        return spec;
    }
    let moves_equals = rng.bool();
    for (other, (each, parameter)) in spec.values.iter_mut().zip(&space.parameters).enumerate() {
        if other == number || moves_equals && *each == old && *parameter == Parameter::Extent {
            *each = parameter.clamp(value);
        }
    }
    spec
}
